package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestRandomKillsAmongWritersLoseNothingAcknowledged(t *testing.T) {
	t.Parallel()
	const writers = 4
	goal := int64(25)
	if *everything {
		goal = 1000
	}
	w := newRepo(t, nil)
	w.steer("memory", "init").exits(0)

	var kills atomic.Int64
	var all sync.WaitGroup
	acknowledged := make([]map[int]string, writers) // what was put, by seq
	for writer := range writers {
		acknowledged[writer] = map[int]string{}
		all.Go(func() {
			dice := rand.New(rand.NewPCG(1, uint64(writer)))
			life := 10 * time.Millisecond // follows how long a put takes, so that kills fall all over it
			for n := 0; kills.Load() < goal || len(acknowledged[writer]) == 0; n++ {
				body := fmt.Sprintf("writer %d, put %d. ", writer, n) + strings.Repeat("More. ", dice.IntN(2000))
				cmd := w.command(binary, "memory", "put", fmt.Sprintf("memories/facts/%d.md", dice.IntN(8)), "-", "--json")
				var stdout, stderr strings.Builder
				cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(body), &stdout, &stderr
				if err := cmd.Start(); err != nil {
					t.Error(err)
					return
				}
				timer := time.AfterFunc(time.Duration(dice.Int64N(int64(2*life))), func() { _ = cmd.Process.Kill() })
				_ = cmd.Wait()
				timer.Stop()
				switch cmd.ProcessState.ExitCode() {
				case 0:
					life -= life / 10
				case -1:
					life += life / 10
					kills.Add(1)
				default:
					t.Errorf("a put failed: %s", &stderr)
					return
				}
				var row struct{ Seq int }
				if json.Unmarshal([]byte(stdout.String()), &row) == nil {
					acknowledged[writer][row.Seq] = body
				}
			}
		})
	}
	all.Wait()

	w.steer("doctor").exits(0)
	var log struct{ Rows []struct{ Path string } }
	w.steer("memory", "log", "--limit", "0", "--json").exits(0).decode(&log)
	puts := 0
	for _, bodies := range acknowledged {
		for seq, body := range bodies {
			if puts++; seq > len(log.Rows) || w.steer("memory", "view", log.Rows[seq-1].Path, "--at", fmt.Sprint(seq)).exits(0).stdout != body {
				t.Fatalf("row %d is not what was acknowledged", seq)
			}
		}
	}
	t.Logf("%d kills, and %d puts acknowledged", kills.Load(), puts)
}

// A real disk also writes part of a buffer, and lets a block be overwritten when it is full.
func TestAFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	needs(t, "unshare", "mount")
	w := newWorld(t)
	w.needsNamespaces()
	must(t, os.Mkdir(w.path("disk"), 0o755))
	w.write("body", strings.Repeat("Forty bytes that fill a disk, in time.\n\n", 500))
	w.run(w.command("unshare", "--map-root-user", "--mount", "sh", "-ec", `
		mount -t tmpfs -o size=400k tmpfs disk
		export CYBEROS_STORE=$PWD/disk/store
		steer memory init
		put() { n=$((n + 1)); { echo $n; cat body; } >v$n; steer memory put facts/$((n % 3)).md v$n >said && echo "$n $(cat said)" >>kept; }
		for size in 420 470 500 530 560 590; do
			while put; do :; done
			steer doctor
			mount -o remount,size=${size}k tmpfs disk
		done
		mount -o remount,size=9m tmpfs disk
		put
		steer doctor
		while read -r n seq; do steer memory view facts/$((n % 3)).md --at ${seq#seq=} | cmp - v$n; done <kept
		echo "all are there"`)).exits(0).says("no space left on device", "all are there")
}
