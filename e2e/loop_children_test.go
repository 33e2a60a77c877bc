package e2e

import (
	"fmt"
	"testing"
)

// family starts a parent that wants both parts counted.
func family(t *testing.T, flags ...string) *world {
	t.Helper()
	w := pressed(t)
	w.loop(append([]string{"start", goal, "--verify", "sh check.sh a b", "--target", "left=0"}, flags...)...).exits(0)
	return w
}

// spawn starts the child of that name, for the folder of that name.
func (w *world) spawn(part string, flags ...string) result {
	w.t.Helper()
	return w.loop(append([]string{"spawn", part, "--verify", "sh check.sh " + part, "--scope", part, "--owner", part + "-worker"}, flags...)...)
}

func (w *world) work(child, script string) result {
	w.t.Helper()
	return w.loop("work", child, "--", "sh", "-c", script)
}

func (w *world) reports(part string) {
	w.t.Helper()
	w.write(part+"/n", "3\n")
	w.loop("report", part, "--summary", "counted").exits(0).says("taken as done")
}

func TestAChildNeedsAWholeContractAndAScopeOfItsOwn(t *testing.T) {
	w := family(t)
	w.loop("spawn", "a", "--scope", "a", "--owner", "w").exits(2).says("verifier", "for example")
	w.loop("spawn", "a", "--verify", "false", "--scope", "a").exits(2).says("--owner")
	w.loop("spawn", "a", "--verify", "false", "--owner", "w").exits(2).says("--scope")
	w.spawn("a").exits(0).says("10 checks")
	w.spawn("a/deep").exits(1).says("overlaps the scope of a")
	w.spawn(".").exits(1).says("overlaps")
	for n := range 3 {
		w.spawn(fmt.Sprint("part", n)).exits(0)
	}
	w.spawn("b").exits(1).says("4 children are open")
	w.steered("status").is("active fail 2 stack")
}

func TestAChildIsHeldToItsScopeAndItsOwnLoop(t *testing.T) {
	w := family(t)
	w.spawn("a").exits(0)
	w.work("a", `unset STEER_LOOP
		try() { "$@" >/dev/null 2>&1; echo "$2 $3: $?"; }
		try sh -c 'echo 3 >b/n'; try sh -c 'echo >new'; try sh -c 'echo >check.sh'; try sh -c 'echo >.kybernetes/count/control.md'
		echo 3 >a/n
		steer loop spawn deeper --verify false --scope a/x --owner w
		steer loop move count up --expect "anything"
		steer loop close count --handback --reason "I give up for you"
		steer loop start other --verify false
		steer memory put memories/x.md a/n
		steer loop report --summary counted
		steer loop close`).exits(1).neverSays(": 0\n").
		says("may not have children", "a cannot change count", "not for the worker", "taken as done", "neither accept its own work")
	w.holds("b/n", "0")
	w.lacks("new")
	w.loopIs("a", "waiting_event")
	w.steered("close", "a").is("active fail 1 stay")

	w.spawn("b", "--delegate", "--checks", "5").exits(0)
	worker := w.with("STEER_LOOP=b")
	chat{worker, "any"}.writes("a/n").is(toolRefused).says("outside the scope of b")
	chat{worker, "any"}.stops().is(stopRefused).says("steer loop report b")
	worker.spawn("a/x").exits(1).says("outside the parent's own scope")
	worker.spawn("b/x", "--checks", "6").exits(1).says("its own budget")
	worker.spawn("b/x", "--delegate").exits(0)
	w.with("STEER_LOOP=b-x").spawn("b/x/y").exits(1).says("depth 2")
}

func TestAScopeOpensNothingThatIsGuarded(t *testing.T) {
	w := family(t).withOwner()
	w.loop("spawn", "grab", "--verify", "false", "--owner", "w", "--scope", "steer.yaml", "--scope", ".cyberos/memory", "--scope", ".claude/settings.json", "--scope", "a").exits(0)
	w.work("grab", `for f in steer.yaml .cyberos/memory/x .claude/settings.json a/n; do (echo >>$f) 2>/dev/null && echo "wrote $f"; done`).
		says("wrote a/n").neverSays("wrote steer", "wrote .")
}

func TestAChildInAnotherCheckoutFindsItsRecord(t *testing.T) {
	w := family(t)
	w.spawn("a").exits(0)
	w.git("worktree", "add", "-q", "../side")
	side := w.in("../side").with("STEER_LOOP=a")
	side.loop("brief").exits(0).says(w.path(".kybernetes/a/control.md"), "**Parent:** count", "**Scope:** a")
	side.loop("work", "a", "--", "true").exits(1).says(w.dir)
}

func TestAReportIsAdmittedOnce(t *testing.T) {
	w := family(t)
	w.spawn("a").exits(0)
	w.spawn("b").exits(0)
	w.reports("a")
	head := w.ledgerHead()
	if w.loop("report", "a", "--summary", "counted").exits(0).says("taken already"); w.ledgerHead() != head {
		t.Fatal("a repeat was recorded")
	}
	w.reports("b") // which does not make a's stale
	w.loop("report", "b", "--summary", "counted otherwise").exits(1).says("quarantined")
	w.loop("close", "b").exits(1).says("a second report", "--ruling")
	w.loop("close", "a").exits(0).says("admitted")
	w.loop("close", "a").exits(0).says("closed already")
	if s := w.steered("status", goal); s.Loop.Revision != 2 {
		s.fatalf("the revision is %d", s.Loop.Revision)
	}
}

func TestAChildOfAnOldRevisionIsReconciled(t *testing.T) {
	w := family(t).withOwner()
	w.spawn("a").exits(0)
	w.write("a/n", "3\n")
	w.loop("check", "a").exits(0)
	w.loop("amend", "--boundary", "only digits", "--reason", "letters break it").exits(3)
	w.sign("approve").exits(0)
	w.work("a", "true").exits(1).says("contract has changed")
	w.loop("check", "a").exits(1).says("contract has changed")
	w.loop("report", "a", "--summary", "counted").exits(0)
	w.loop("close", "a").exits(1).says("quarantined", "revision 1")
	w.loop("close", "a", "--ruling", "3 is a digit").exits(0)
	w.holds(control, "admitted the report of a: 3 is a digit")
}

func TestALeaseEnds(t *testing.T) {
	w := family(t)
	w.spawn("a", "--lease", "1ms").exits(0)
	w.work("a", "echo 3 >a/n").exits(1).says("lease has expired")
	chat{w.with("STEER_LOOP=a"), "any"}.writes("a/n").is(toolRefused).says("lease has expired")
	w.loop("report", "a", "--summary", "no time").exits(0).says("taken as partial")
	w.loop("close", "a").exits(1).says("partial", "--lease 1h")
	w.with("STEER_LOOP=a").loop("resume", "--lease", "1h").exits(1)
	w.loop("resume", "a", "--lease", "2s").exits(0)
	if r := w.work("a", "sleep 120; echo 3 >a/n"); r.code == 0 {
		r.fatalf("the worker outlived its lease")
	}
	w.holds("a/n", "0")
	w.loop("resume", "a", "--lease", "1h").exits(0)
	w.loop("report", "a", "--summary", "late", "--lease", "1").exits(1).says("lease 1 has been replaced")
	w.reports("a")
}

func TestReportsThatDisagreeAreQuarantined(t *testing.T) {
	w := family(t)
	w.loop("spawn", "a", "--verify", "grep -qx 3 a/n && grep -qx 0 b/n", "--scope", "a", "--owner", "w").exits(0)
	w.spawn("b").exits(0)
	w.reports("a")
	w.write("b/n", "3\n")
	w.loop("report", "b", "--summary", "counted", "--conflicts", "a wants b to stay").exits(0)
	w.loop("close", "a", "--ruling", "it came first").exits(1).says("on the merged files")
	w.loop("close", "b").exits(1).says("a wants b to stay")
	w.loop("close", "b", "--ruling", "the goal needs b").exits(0)
	w.holds(control, "the goal needs b")
}

func TestUnattendedWorkNeedsAFallbackOrOnePath(t *testing.T) {
	w := family(t, "--variety", "high", "--done", "both are 3", "--boundary", "no push")
	w.loop("spawn", "a", "--verify", "no-such-tool", "--scope", "a", "--owner", "w").exits(1).says("not admissible")
	w.spawn("a").exits(0)
	w.work("a", "true").exits(1).says("no fallback", "--strategies 1")
	w.spawn("b", "--strategies", "1").exits(0)
	w.work("b", "true").exits(0)
}

func TestANarrowCloseoutLeavesTheLoopOpen(t *testing.T) {
	w := family(t)
	w.spawn("a").exits(0)
	w.spawn("b").exits(0)
	w.loop("close", "--mode", "checkpoint", "--next", "admit both").exits(0)
	head := w.ledgerHead()
	if w.loop("close", "--mode", "checkpoint", "--next", "admit both").exits(0); w.ledgerHead() != head {
		t.Fatal("a repeat was recorded")
	}
	w.reports("a")
	w.loop("closeout", "a").exits(0).says("workstream", "lease 1 on a")
	w.loop("close", "a", "--mode", "workstream").exits(0)
	w.loopIs("a", "completed")
	w.loopIs("b", "active")
	w.loopIs(goal, "active")
}

func TestAProgramCloseoutAccountsForEverything(t *testing.T) {
	w := family(t)
	w.spawn("a").exits(0)
	w.write("a/n", "3\n")
	w.write("b/n", "3\n")
	w.loop("check", goal).exits(0)
	w.loop("closeout").exits(1).says("not_ready", "the child loop a")
	w.loop("close").exits(1).says("its child a is still open")
	w.loop("close", "--handback", "--reason", "not wanted").exits(0)
	w.loopIs("a", "superseded")
	w.loop("closeout", goal, "--json").exits(0).says(`{"object":"the child loop a","result":"superseded"}`, `"deleted":[]`)
	w.holds("a/n", "3")
	w.holds(verification, "pass")
}
