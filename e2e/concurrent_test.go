package e2e

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// race starts n commands at once, and returns their exit codes.
func (w *world) race(n int, args func(i int) []string) []int {
	codes := make([]int, n)
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() {
			cmd := w.command(binary, args(i)...)
			_ = cmd.Run() // the exit code says enough
			codes[i] = cmd.ProcessState.ExitCode()
		})
	}
	all.Wait()
	slices.Sort(codes)
	return codes
}

// P05
func TestWorktreesShareWhatIsInFlight(t *testing.T) {
	t.Parallel()
	w := newGated(t, 2)
	w.git("worktree", "add", "-q", "../a")
	a := w.in("../a")
	a.workByHand(1)
	w.steer("task", "next").exits(0).says(taskID(2))
	w.isAt(1, "implementing")
	w.steer("task", "start", taskID(1)).exits(1).says(a.dir)

	// The human decides from their own checkout.
	a.steer("task", "submit", taskID(1)).exits(3)
	w.sign("approve", "--both").exits(0).says("+feature 1")
	w.isClean()
	a.commit("Done")
	a.verifies("base").exits(0).says(taskID(1))
}

// P07
func TestOfManyWhoStartOneTaskOneWins(t *testing.T) {
	t.Parallel()
	w := newProject(t, 1)
	codes := w.race(32, func(int) []string { return []string{"task", "start", taskID(1)} })
	if codes[0] != 0 || codes[1] != 1 || codes[31] != 1 {
		t.Fatalf("exit codes %v", codes)
	}
}

// P08
func TestManyTasksChangeAtOnce(t *testing.T) {
	t.Parallel()
	w := newProject(t, 32)
	if codes := w.race(32, func(i int) []string { return []string{"task", "start", taskID(i + 1)} }); codes[31] != 0 {
		t.Fatalf("exit codes %v", codes)
	}
	for n := range 32 {
		w.holds(taskFile(n+1), "status: implementing")
		w.holds("docs/tasks/BACKLOG.md", "- [implementing] "+taskID(n+1))
	}
	w.steer("task", "sync", "--check").exits(0)
	w.steer("doctor").exits(0)
}

// P09 and P21
func TestCachesAndIgnoredFilesCanGo(t *testing.T) {
	t.Parallel()
	w := newGated(t, 2)
	cache := t.TempDir()
	w = w.with("XDG_CACHE_HOME=" + cache)
	w.shipTask(1)
	w.toGate(2)
	before := w.steer("task", "list", "--json").stdout
	must(t, os.RemoveAll(cache))
	w.git("clean", "-qxfd")
	w.git("gc", "-q", "--prune=now")
	if after := w.steer("task", "list", "--json").stdout; after != before {
		t.Fatalf("before: %s\nafter: %s", before, after)
	}
	w.holds(".cyberos/VERSION", ".")
	w.land(2)
	w.steer("doctor").exits(0)
	w.verifies("base").exits(0).says("2 tasks")
}

// killWhen runs steer until it has said something n times, and then kills it.
func (w *world) killWhen(said string, n int, meanwhile func(), args ...string) {
	w.t.Helper()
	cmd := w.command(binary, args...)
	stderr, err := cmd.StderrPipe()
	must(w.t, err)
	must(w.t, cmd.Start())
	var heard string
	for lines := bufio.NewScanner(stderr); n > 0 && lines.Scan(); {
		if heard += lines.Text() + "\n"; strings.Contains(lines.Text(), said) {
			n--
		}
	}
	if n == 0 && meanwhile != nil {
		meanwhile()
	}
	_ = cmd.Process.Kill() // it may have ended by itself
	_ = cmd.Wait()
	if n > 0 {
		w.t.Fatalf("steer did not say %q often enough:\n%s", said, heard)
	}
}

// P10
func TestAKilledShipResumes(t *testing.T) {
	t.Parallel()
	w := newGated(t, 1)
	nap := fmt.Sprintf("86400.%d", os.Getpid())
	napping := func() bool {
		commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		return slices.ContainsFunc(commands, func(path string) bool {
			command, _ := os.ReadFile(path)
			return string(command) == "sleep\x00"+nap+"\x00"
		})
	}
	w.killWhen("half way", 1, func() {
		w.steer("ship", taskID(1), "--agent-cmd", agent).exits(1).says("another `steer ship`")
	}, "ship", "--agent-cmd", "echo half >>README.md; sleep "+nap+" & echo half way; wait")
	for deadline := time.Now().Add(time.Minute); napping(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the agent outlived its supervisor")
		}
	}
	w.isAt(1, "implementing")

	w.killWhen("checking", 1, nil, "ship", "--agent-cmd", `grep -o '/.*previous.patch' | xargs grep -q +half && `+agent)
	w.steer("ship", "--agent-cmd", agent).exits(3)
	w.steer("review").says("+feature 1").neverSays("+half")
	w.land(1)
	w.verifies("base").exits(0)
}

// A git that kills its caller stands in for a crash at each step of a landing.
func TestALandingSurvivesACrashAtEveryStep(t *testing.T) {
	t.Parallel()
	long(t)
	steps := []string{"unpack-objects", "--refresh", "read-tree -m -u", "update-ref", "ls-files --stage -z -- docs"}
	w := newGated(t, len(steps))
	shim := t.TempDir()
	w.write(shim+"/git", "#!/bin/sh\nPATH=${PATH#*:} git \"$@\"; code=$?\ncase \"$*\" in *\"$CRASH\"*) kill -9 $PPID ;; esac\nexit $code\n")
	must(t, os.Chmod(shim+"/git", 0o755))
	for i, step := range steps {
		w.toGate(i + 1)
		w.sign("approve", "--both").exits(0)
		w.with("CRASH="+step, "PATH="+shim+":"+os.Getenv("PATH")).steer("ship").exits(-1)
		w.steer("ship").exits(0).says("landed on main")
		w.isClean()
	}
	if got := w.git("rev-list", "--count", "base.."); got != fmt.Sprint(len(steps)) {
		t.Errorf("%s commits for %d tasks", got, len(steps))
	}
	w.verifies("base").exits(0).says("5 tasks")
}

func TestTwentyTasksAtFourJobsWithTwoCrashes(t *testing.T) {
	t.Parallel()
	long(t)
	const tasks = 20
	w := newGated(t, 0)
	for n := 1; n <= tasks; n++ {
		w.writeTask(n, fmt.Sprintf("new_files: [part%d.txt, tests/feature_%[1]d.sh]\n", n))
	}
	w.steer("task", "sync").exits(0)
	base := w.commit("Write the tasks")
	ship := []string{"ship", "--all", "--jobs", "4", "--agent-cmd", agent + " apart"}

	w.killWhen("checking", 7, nil, ship...)
	w.steer(ship...).exits(3).says("20 waiting")
	dialogue := []string{"Approve?", "b", "passphrase of", passphrase}
	for range tasks - 1 {
		dialogue = append(dialogue, "Approve?", "b", "Approve both", "y")
	}
	if reviewed := w.atTerminal(dialogue, "review").exits(0); strings.Count(reviewed.stdout, "passphrase") != 1 {
		reviewed.fatalf("asked for the key more than once")
	}
	w.killWhen("has landed", 6, nil, ship...)
	w.steer(ship...).exits(0)

	for n := 1; n <= tasks; n++ {
		w.isAt(n, "done")
	}
	if got := w.git("rev-list", "--count", base+".."); got != fmt.Sprint(tasks) {
		t.Errorf("%s commits for %d tasks", got, tasks)
	}
	w.isClean()
	w.steer("status").exits(0).neverSays("In flight", "Waiting")
	w.steer("task", "sync", "--check").exits(0)
	w.verifies(base).exits(0).says("20 tasks").neverSays("other")
}

func TestJobsRespectDeclaredFilesAndDependencies(t *testing.T) {
	t.Parallel()
	w := newGated(t, 0)
	w.writeTask(1, "modified_files: [list.txt]\n")
	w.writeTask(2, "modified_files: ['*.txt']\n")
	w.writeTask(3, "depends_on: ["+taskID(1)+"]\nnew_files: [docs/three]\n")
	w.writeTask(4, "new_files: [docs/four]\n")
	w.commit("Write the tasks")
	w.steer("ship", "--all", "--jobs", "4", "--agent-cmd", agent).exits(3)
	for n, status := range []string{"reviewing", "ready_to_implement", "ready_to_implement", "reviewing"} {
		w.isAt(n+1, status)
	}
	w.sign("approve", taskID(1), "--both").exits(0)
	w.steer("ship", "--all", "--jobs", "4", "--agent-cmd", agent).exits(3)
	for n, status := range []string{"done", "reviewing", "reviewing", "reviewing"} {
		w.isAt(n+1, status)
	}
}

func TestAConflictRoutesBackAndIsTriedAgain(t *testing.T) {
	t.Parallel()
	w := newGated(t, 2)
	ship := []string{"ship", "--all", "--agent-cmd", "grep conflicts; " + agent + "; echo $STEER_TASK >>README.md"}
	w.steer(ship...).exits(3)
	w.sign("approve", taskID(1), "--both").exits(0)
	w.sign("approve", taskID(2), "--both").exits(0)
	w.steer(ship...).exits(3).says("- it conflicts with main, which has moved, in README.md")
	w.land(2)
	w.holds("README.md", taskID(1)+"\n"+taskID(2))
	w.isClean()
	w.verifies("base").exits(0)
}

func TestShipAllStopsAtATaskThatNeedsADecision(t *testing.T) {
	t.Parallel()
	w := newGated(t, 0)
	w.writeTask(1, "routed_back_count: 2\n")
	w.toGate(1)
	w.sign("reject", "--reason", "not yet").exits(0)
	w.atTerminal([]string{"another try?", "l"}, "ship", "--all", "--agent-cmd", agent).exits(3)
	w.steer("ship", "--all", "--agent-cmd", agent).exits(3).says("a human decides")
}
