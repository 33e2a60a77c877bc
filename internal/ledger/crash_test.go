package ledger

import (
	"bufio"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Each case is the disk after a power cut at one point of a three-row commit.
func TestACrashKeepsAllOfAnAppendOrNone(t *testing.T) {
	f := newFixture(t)
	f.append(put("memories/a.md", "acknowledged"))
	before, seen := f.files(), f.read(witness)
	f.append(put("memories/a.md", "one"), put("memories/b.md", "two"), put("memories/c.md", "three"))
	after := f.files()
	log, pack := after[activeFile], after[packFile]
	row := (len(log) - len(before[activeFile])) / 3

	for point, c := range map[string]struct {
		written map[string]string
		rows    uint64
	}{
		"in a body":           {map[string]string{packFile: pack[:len(pack)-2]}, 1},
		"rows before bodies":  {map[string]string{activeFile: log}, 1},
		"between two rows":    {map[string]string{packFile: pack, activeFile: log[:len(log)-row]}, 1},
		"in a row":            {map[string]string{packFile: pack, activeFile: log[:len(log)-9]}, 1},
		"length before bytes": {map[string]string{activeFile: before[activeFile] + strings.Repeat("\x00", 900)}, 1},
		"before HEAD":         {map[string]string{packFile: pack, activeFile: log}, 1},
		"after HEAD":          {map[string]string{packFile: pack, activeFile: log, headFile: after[headFile]}, 4},
		"in the peaks":        {map[string]string{packFile: pack, activeFile: log, headFile: after[headFile], peaksFile: after[peaksFile] + "old"}, 4},
		"before the copies":   {map[string]string{packFile: pack, activeFile: log, headFile: after[headFile], checkpointFile: after[checkpointFile]}, 4},
	} {
		t.Log(point)
		disk := maps.Clone(before)
		maps.Copy(disk, c.written)
		f.restore(disk)
		f.write(witness, seen)

		f.sound(c.rows)
		want := map[uint64]string{1: "acknowledged", 4: "three"}[c.rows]
		if got := must(f.body(c.rows)); got != want {
			t.Fatalf("the last body is %q", got)
		}
		f.append(put("memories/d.md", "next"))
		f.sound(c.rows + 1)
		tail, aside := disk[activeFile][len(before[activeFile]):], f.aside()
		if c.rows == 1 && tail != "" && !slices.Contains(aside, tail) || c.rows == 4 && (len(aside) > 0 || f.read("memories/a.md") != "one") {
			t.Fatalf("set aside: %q", aside)
		}
	}
}

const victimVariable = "LEDGER_TEST_VICTIM"

// appendUntilKilled prints the last row of each append that was acknowledged.
func appendUntilKilled(dir string) {
	s := must(Open(dir))
	for w := range 4 {
		go func() {
			for n := 0; ; n++ {
				body := fmt.Sprint(os.Getpid(), w, n)
				rows := must(s.Append(context.Background(), nil, append(steps(2), put(fmt.Sprintf("memories/%d.md", n%5), body))...))
				fmt.Println(rows[2].Seq, body)
			}
		}()
	}
	time.Sleep(time.Minute)
	os.Exit(1)
}

func TestKilledWritersLoseNothingAcknowledged(t *testing.T) {
	f := newFixture(t)
	var acknowledged sync.Map
	var all sync.WaitGroup
	for p := range 3 {
		all.Go(func() {
			random := rand.New(rand.NewPCG(uint64(p), 0))
			for range 6 {
				victim := exec.Command(os.Args[0])
				victim.Env, victim.Stderr = append(os.Environ(), victimVariable+"="+f.paths.dir), os.Stderr
				lines := bufio.NewScanner(must(victim.StdoutPipe()))
				check(victim.Start())
				for n, limit := 0, random.IntN(30); lines.Scan(); n++ {
					seq, body, _ := strings.Cut(lines.Text(), " ")
					if _, twice := acknowledged.Swap(seq, body); twice {
						t.Errorf("row %s was acknowledged twice", seq)
					}
					if n == limit {
						time.Sleep(time.Duration(random.IntN(1500)) * time.Microsecond)
						check(victim.Process.Kill())
					}
				}
				if _ = victim.Wait(); victim.ProcessState.Exited() {
					t.Error("a writer failed before it was killed")
				}
			}
		})
	}
	all.Wait()

	size := f.report().Size
	if f.sound(size); size == 0 || size%3 != 0 {
		t.Errorf("%d rows are not a number of whole appends", size)
	}
	f.with(func(s *Store) {
		for row, err := range s.Scan(t.Context(), "memories/", 0) {
			if want, ok := acknowledged.LoadAndDelete(fmt.Sprint(must(row, err).Seq)); ok && string(must(s.Body(t.Context(), row))) != want {
				t.Errorf("row %d is not the one that was acknowledged", row.Seq)
			}
		}
	})
	for seq := range acknowledged.Range {
		t.Errorf("row %s was acknowledged and is gone", seq)
	}
	f.append(steps(1)...)
	f.sound(size + 1)
}

func TestMonthsAreSealed(t *testing.T) {
	f := newFixture(t)
	f.append(steps(200)...)
	january := f.read(activeFile)
	f.now = f.now.AddDate(0, 2, 0)
	f.append(steps(200)...)
	f.now = f.now.AddDate(0, -2, 0) // a wrong clock must not reorder the files
	f.append(steps(1)...)
	f.now = f.now.AddDate(0, 3, 0)
	f.append(steps(1)...)
	f.now = f.now.AddDate(0, 1, 0)
	f.append(put("memories/a.md", "May"))
	if f.sound(403); f.read("audit/2027-01.binlog") != january || f.read("audit/2027-04.binlog") == "" {
		t.Error("January's and April's rows are not in their files")
	}
	if must(f.body(3)) != "step 2" || strings.Count(f.read(activeFile), `"actor"`) != 1 {
		t.Error("the active file must hold just May's row, and old rows stay readable")
	}

	// A crash in the midst of sealing leaves no active file, or an empty one.
	check(os.Rename(f.path(activeFile), f.path("audit/2027-05.binlog")))
	f.sound(403)
	f.append(steps(1)...)
	if f.sound(404); strings.Count(f.read(activeFile), `"actor"`) != 2 {
		t.Error("the unfinished seal was not undone")
	}

	check(os.Remove(f.path("audit/2027-01.binlog")))
	f.finds(Lost, "rows before it are missing")
	f.frozen()
}
