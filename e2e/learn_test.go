package e2e

import (
	byteorder "encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func (w *world) learned(name, status string) (matter string) {
	w.t.Helper()
	var l struct{ Status, Matter string }
	r := w.steer("learn", "show", name, "--json").exits(0)
	if r.decode(&l); l.Status != status {
		r.fatalf("it is %s, want %s", l.Status, status)
	}
	return l.Matter
}

func noVerifyRule() []string {
	return []string{
		"learn", "propose", "no-verify", "--claim", "commits skip the lint", "--command", "git commit --no-verify", "--instead", "fix what the lint reports",
		"--stops", "git commit -m x --no-verify", "--allows", "git commit -m x", "--rollback", "retire it", "--review", time.Now().AddDate(0, 0, 5).Format(time.DateOnly),
	}
}

func (w *world) seenTwice(name string) {
	w.t.Helper()
	for n := range 2 {
		w.steer("learn", "observe", name, "--in", taskID(n+1), "--what", "it happened").exits(0)
	}
}

func writes(path, content string) string {
	return fmt.Sprintf(`,"tool_name":"Write","tool_input":{"file_path":%q,"content":%q}`, path, content)
}

// K43
func TestARecurringFailureBecomesARule(t *testing.T) {
	t.Parallel()
	w := newGated(t, 3)
	const sleepy = agent + "; echo 'sleep 0 # let it settle' >wait.sh"
	for n := 1; n <= 2; n++ {
		w.steer("review").exits(0).neverSays("rule")
		w.steer("ship", taskID(n), "--agent-cmd", sleepy).exits(3)
		w.sign("reject", taskID(n), "--reason", fmt.Sprintf("a `sleep` hides race %d", n)).exits(0)
	}
	w.steer("review").exits(0).says("adopt the rule no-sleep", taskID(1), taskID(2), "It stops    sleep 0", "Rollback", "Look again")

	w.write("wait.sh", "sleep 0\n")
	w.steer("check").exits(0) // a proposal is no rule
	c := chat{w, "one"}
	c.event("PreToolUse", writes(w.path("new.sh"), "sleep 1\n")).is(silence)
	w.steer("approve").exits(3)
	w.sign("approve").exits(0).says("steer.rules.json")

	w.steer("check").exits(1).says("F21", "no-sleep", "wait.sh:1")
	c.event("PreToolUse", writes(w.path("new.sh"), "sleep 1\n")).is(toolRefused).says("no-sleep")
	c.event("PreToolUse", bash("echo 'sleep 1' >>run-tests.sh")).is(toolRefused)
	c.event("PreToolUse", writes(w.path("new.sh"), "asleep=1\n")).is(silence)
	c.event("PreToolUse", writes(w.path("notes.md"), "sleep well\n")).is(silence)
	c.event("PreToolUse", writes(w.path("steer.rules.json"), "{}")).is(toolRefused)
	c.event("SessionStart", "").says("Rule no-sleep")

	w.git("clean", "-f", "wait.sh")
	ruled := w.commit("Adopt a rule")
	w.steer("ship", taskID(3), "--agent-cmd", `grep 'Rule no-sleep' && `+sleepy+`; steer check || steer task handback $STEER_TASK --reason "it is ruled out"`).
		says("Rule no-sleep", "F21", "it is ruled out")

	// The file carries the rule to other clones, and an edit of it lifts nothing.
	w.write("wait.sh", "sleep 0\n")
	w.commit("Wait")
	w.verifies(ruled, "--rerun").exits(1).says("no-sleep")
	w.git("rm", "-q", "steer.rules.json")
	w.commit("Drop the rule")
	w.steer("check", "--base", ruled).exits(1).says("F21")
	w.verifies(ruled).exits(1).says("drops a verdict on the rule no-sleep")
}

// K43
func TestOneMildFailureStaysAnObservation(t *testing.T) {
	t.Parallel()
	w := newGated(t, 0)
	for range 2 {
		w.steer("learn", "observe", "no-verify", "--in", taskID(1), "--what", "it skipped the lint").exits(0)
	}
	w.learned("no-verify", "observation")
	w.steer(noVerifyRule()...).exits(1).says("one mild failure")
	w.steer("review").exits(0).says("Nothing waits")

	w.steer("learn", "observe", "key-in-log", "--in", taskID(1), "--what", "a key was logged", "--severe").exits(0).says("Nothing would enforce")
	w.sign("reject", w.learned("key-in-log", "proposed"), "--reason", "out of proportion").exits(0)
	w.seenTwice("key-in-log")
	w.learned("key-in-log", "rejected")
	w.lacks("steer.rules.json")
}

// K44
func TestARuleNeedsItsWholeGate(t *testing.T) {
	t.Parallel()
	w := newGated(t, 0)
	w.seenTwice("no-verify")
	whole := noVerifyRule()
	for i := 3; i < len(whole); i += 2 {
		w.steer(slices.Delete(slices.Clone(whole), i, i+2)...).exits(2).says("lacks", whole[i])
	}
	w.steer(append(noVerifyRule(), "--stops", "git commit -n")...).exits(1).says("validation failed", "does not stop")
	w.steer(append(noVerifyRule(), "--command", "git commit")...).exits(1).says("validation failed", "also stops")
	w.steer(append(noVerifyRule(), "--review", "2001-01-01")...).exits(2).says("not a date to come")
	bare := slices.Delete(slices.Clone(whole), 5, 7)
	w.steer(append(bare, "--finding", "F05")...).exits(2).says("not a finding that the check can flag")
	w.steer(append(bare, "--line", "no-verify", "--in", "*.{sh,md}")...).exits(2).says("would match nothing")
	w.steer(whole...).exits(3)

	c := chat{w, "one"}
	skips := bash(`cd tests && sh -c 'git commit --no-verify -am x'`)
	c.event("PreToolUse", skips).is(silence)
	w.sign("approve").exits(0)
	c.event("PreToolUse", skips).is(toolRefused).says("commits skip the lint", "fix what the lint reports")
	c.event("PreToolUse", bash("git commit -m x")).is(silence)

	// A rule that was edited after it was signed holds nowhere.
	w.replace("steer.rules.json", `"git commit --no-verify"`, `"git status"`)
	w.commit("Edit the rule")
	w.stranger().steer("learn").exits(0).neverSays("no-verify")

	w.steer("learn", "retire", "no-verify", "--reason", "the lint is gone").exits(3)
	c.event("PreToolUse", skips).is(toolRefused)
	w.sign("approve").exits(0).says("retired")
	c.event("PreToolUse", skips).is(silence)
	w.steer("learn", "show", "no-verify").says("retired", "adopt ", "retire ")
}

func TestAnEditLiftsNoRuleInAnotherClone(t *testing.T) {
	t.Parallel()
	long(t)
	w := newGated(t, 0)
	w.seenTwice("no-verify")
	w.steer(noVerifyRule()...).exits(3)
	w.sign("approve").exits(0)
	w.commit("Adopt a rule")
	other := w.stranger()
	other.steer("install").exits(0)
	other.steer("status").exits(0)
	other.steer("sandbox", "--", "rm", "steer.rules.json").exits(1)
	other.git("rm", "-q", "steer.rules.json")
	other.learned("no-verify", "promoted")
}

// daysLater returns the same user in a time zone whose date is that far ahead.
func (w *world) daysLater(days uint32) *world {
	zone := append([]byte("TZif"), make([]byte, 16)...)
	for _, field := range []uint32{0, 0, 0, 0, 1, 4, days * 24 * 3600} { // the counts, then the one offset
		zone = byteorder.BigEndian.AppendUint32(zone, field)
	}
	path := filepath.Join(w.home, fmt.Sprint("zone", days))
	w.write(path, string(zone)+"\x00\x00FAR\x00")
	return w.with("TZ=" + path)
}

// K44
func TestAnAgedRuleIsReopened(t *testing.T) {
	t.Parallel()
	long(t)
	w := newGated(t, 0)
	w.seenTwice("generated")
	w.steer("learn", "propose", "generated", "--claim", "generated files are edited", "--path", "gen/", "--instead", "edit the schema", "--stops", "gen/a.go",
		"--allows", "general.go", "--rollback", "retire it", "--review", time.Now().AddDate(0, 0, 5).Format(time.DateOnly)).exits(3)
	w.sign("approve").exits(0)
	w.daysLater(2).steer("review").says("Nothing waits")

	later, edit := w.daysLater(7), writes(w.path("gen/a.go"), "package gen\n")
	later.steer("review").says("renew the rule generated")
	chat{w, "one"}.event("PreToolUse", edit).is(toolRefused)
	later.sign("approve").exits(0)
	later.steer("review").says("Nothing waits")
	w.write("gen/a.go", "package gen\n")
	w.steer("check").exits(1).says("F21", "gen/a.go")

	w.daysLater(100).sign("reject", "--reason", "nothing is generated now").exits(0).says("retired")
	chat{w, "one"}.event("PreToolUse", edit).is(silence)
	w.steer("check").exits(0)
	w.steer("learn", "show", "generated").says("retired", "renew  approved", "renew  rejected")
}
