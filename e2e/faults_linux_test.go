package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"steersman/internal/ledger"

	"golang.org/x/sys/unix"
)

// ordeal is a command that is struck at each of its file system calls in turn.
type ordeal struct {
	args  []string
	signs bool
	// after checks the world that a strike left. The command's result is in struck.
	after func(w *world, struck result)
}

// strike is one way to go wrong, at the nth call that is like one.
type strike struct {
	how, like string
	nth       int
}

// rereads is how many times a call that changes nothing is failed on one file.
const rereads = 4

// chance matches the parts of a file's name that differ from run to run.
var chance = regexp.MustCompile(`[0-9]+-[A-Z2-7]{10}|[A-Z2-7]{10,}|[0-9a-f]{2}/[0-9a-f]{38}|[0-9a-f]{16,}|[0-9]{6,}`)

// aSkill matches a skill's folder. Install copies hundreds in the same way, so they count as one.
var aSkill = regexp.MustCompile(`/skills/[^/]+`)

func (c stoppedCall) likeness() string {
	return c.name + " " + aSkill.ReplaceAllString(chance.ReplaceAllString(c.path, "*"), "/skills/*")
}

// endure runs o from the same start once for each strike: killed at a call that changes
// a file, with the disk full from such a call on, and with any one call failing.
func (w *world) endure(o ordeal) {
	t, base, saved := w.t, filepath.Dir(w.home), w.t.TempDir()
	w.needsNamespaces() // in steer's own sandbox, calls are stopped already
	copyWorld := func(from, to string) {
		for _, part := range []string{"repo", "home"} {
			must(t, os.RemoveAll(filepath.Join(to, part)))
		}
		must(t, exec.Command("cp", "-a", from+"/repo", from+"/home", to).Run())
	}
	copyWorld(base, saved)
	try := func(w *world, decide func(stoppedCall) unix.Errno) result {
		copyWorld(saved, base)
		cmd, wait := w.stopped(decide, o.args...)
		defer wait()
		if o.signs {
			r, _ := w.converse(cmd, signs)
			return r
		}
		return w.run(cmd)
	}

	var strikes []strike
	seen := map[string]int{}
	o.after(w, try(w, func(c stoppedCall) unix.Errno {
		if like := c.likeness(); c.own {
			seen[like]++
			for how, applies := range map[string]bool{"kill": c.changes, "fill": c.grows, "fail": c.changes || seen[like] <= rereads} {
				if applies && (seen[like] <= 2 || !strings.Contains(like, "/skills")) {
					strikes = append(strikes, strike{how, like, seen[like]})
				}
			}
		}
		return 0
	}).exits(0))
	slices.SortStableFunc(strikes, func(a, b strike) int { return strings.Compare(a.how, b.how) })

	tried, hit := 0, 0
	for i, s := range strikes {
		if !*everything && i%(len(strikes)/3) != len(strikes)/4 {
			continue
		}
		t.Run(fmt.Sprintf("%s at %s %d", s.how, strings.ReplaceAll(s.like, "/", ":"), s.nth), func(t *testing.T) {
			here, n := *w, 0
			here.t = t
			struck := try(&here, func(c stoppedCall) unix.Errno {
				now := c.own && c.likeness() == s.like
				if now {
					n++
				}
				switch now = now && n == s.nth; {
				case s.how == "fill" && n >= s.nth && c.grows:
					return unix.ENOSPC
				case s.how == "kill" && now:
					_ = unix.Kill(c.steer, unix.SIGKILL) // it cannot have gone: it waits for this answer
					return unix.EIO
				case now:
					return unix.EIO
				}
				return 0
			})
			if tried++; n >= s.nth {
				hit++
			}
			defer func() {
				if t.Failed() {
					t.Logf("the struck command exited with %d:\n%s%s", struck.code, struck.stdout, struck.stderr)
				}
			}()
			o.after(&here, struck.neverSays("panic:", "goroutine "))
		})
	}
	// A few calls, such as those that wait for a lock, are not made in every run.
	if t.Logf("%d strikes of %d tried, and %d hit", tried, len(strikes), hit); hit*3 < tried*2 {
		t.Error("too few strikes hit")
	}
}

// putting checks a put of a second version of one memory, beside another that must stay.
func putting(w *world) ordeal {
	w.write("new.txt", "second")
	return ordeal{args: []string{"memory", "put", "memories/facts/a.md", "new.txt"}, after: func(w *world, struck result) {
		w.steer("doctor").exits(0)
		got := w.steer("memory", "view", "memories/facts/a.md").exits(0).stdout
		if acknowledged := struck.code == 0 || strings.Contains(struck.stdout, "seq="); got != "second" && (acknowledged || got != "first") {
			w.t.Fatalf("the memory is %q", got)
		}
		w.remember("memories/facts/c.md", "later").exits(0)
		w.steer("memory", "view", "memories/facts/a.md", "--at", "2").exits(0).says("first")
		w.steer("memory", "view", "memories/facts/b.md").exits(0).says("kept")
		w.steer("doctor").exits(0)
	}}
}

func TestFaultsInAPut(t *testing.T) {
	t.Parallel()
	w := newRepo(t, nil).withOwnCache()
	w.steer("memory", "init").exits(0)
	w.remember("memories/facts/a.md", "first").exits(0)
	w.remember("memories/facts/b.md", "kept").exits(0)
	w.endure(putting(w))
}

// The store's rows are years old, so the put seals their month, and compresses it.
func TestFaultsInASeal(t *testing.T) {
	w := newRepo(t, nil).withOwnCache()
	for name, dir := range map[string]string{"CONFIG": ".config", "STATE": ".local/state", "CACHE": ".cache"} {
		t.Setenv("XDG_"+name+"_HOME", filepath.Join(w.home, dir))
	}
	synctest.Test(t, func(t *testing.T) { // whose clock starts in the year 2000
		store, err := ledger.Create(w.path(ledger.UsualDir))
		must(t, err)
		_, err = store.Append(context.Background(), nil,
			ledger.Entry{Actor: "tester", Op: "put", Path: "memories/facts/a.md", Body: []byte("first")},
			ledger.Entry{Actor: "tester", Op: "put", Path: "memories/facts/b.md", Body: []byte("kept")})
		must(t, err)
		must(t, store.Close())
	})
	o := putting(w)
	sound := o.after
	o.after = func(w *world, struck result) {
		sound(w, struck)
		if sealed, _ := filepath.Glob(w.path(ledger.UsualDir + "/audit/2000-01.binlog*")); len(sealed) == 0 {
			w.t.Fatal("the month was not sealed")
		}
	}
	w.endure(o)
}

func TestFaultsInAnApproval(t *testing.T) {
	t.Parallel()
	long(t)
	w := newGated(t, 1).withOwnCache()
	w.toGate(1)
	approve := []string{"approve", taskID(1), "--both"}
	w.endure(ordeal{args: approve, signs: true, after: func(w *world, struck result) {
		w.steer("doctor").exits(0)
		if shipped := w.steer("ship", taskID(1)); shipped.code == 3 && struck.code != 0 {
			w.land(1)
		} else {
			shipped.exits(0)
		}
		w.hasLanded()
	}})
}

func TestFaultsInALanding(t *testing.T) {
	t.Parallel()
	long(t)
	w := newGated(t, 1).withOwnCache()
	w.toGate(1)
	w.sign("approve", taskID(1), "--both").exits(0)
	w.endure(ordeal{args: []string{"ship", taskID(1)}, after: func(w *world, struck result) {
		if struck.code != 0 {
			w.steer("ship", taskID(1)).exits(0)
		}
		w.steer("doctor").exits(0)
		w.hasLanded()
	}})
}

// hasLanded checks that task 1 is done, in one commit that verifies.
func (w *world) hasLanded() {
	w.t.Helper()
	w.isAt(1, "done")
	w.isClean()
	if got := w.git("rev-list", "--count", "base.."); got != "1" {
		w.t.Fatalf("%s commits for one task", got)
	}
	w.steer("verify", "--base", "base").exits(0).says("1 task")
}

func TestFaultsInAnInstall(t *testing.T) {
	t.Parallel()
	long(t)
	w := newRepo(t, theirSettings()).withOwnCache()
	install := []string{"install", "--agents", "claude,codex"}
	w.endure(ordeal{args: install, after: func(w *world, struck result) {
		if struck.code != 0 {
			w.steer(install...).exits(0)
		}
		w.steer(append(install, "--check")...).exits(0)
		w.steer("doctor").exits(0)
		w.steer("uninstall").exits(0)
		w.leavesOnlyThePolicy()
	}})
}
