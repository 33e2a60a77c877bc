package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"steersman/internal/ledger"
)

func TestTheCapOutlivesRestartsAndNewNames(t *testing.T) {
	w := pressed(t)
	agent := chat{w, "one"}
	agent.runs(`steer loop start count --verify "sh check.sh a" --fallback "ask the parser" --strategies 2`).exits(0)
	for n, move := range []string{"stay", "down", "up"} {
		w.write("notes.txt", fmt.Sprintln("attempt", n))
		w.steered("check").is("active fail 1 " + move)
	}
	w.steered("status").says(`"health":"unhealthy"`, "ask the parser")
	w.loop("move", "stay").exits(1).says("stay is refused", "S5")
	agent.writes("a/n").is(toolRefused).says("its cap is 3")
	w.loop("move", "up", "--strategy", "second wind").exits(0).says("keeps its count of 3")
	w.loop("close", "--handback", "--reason", "a fresh start").exits(0)
	w.loop("start", "count again", "--verify", "sh check.sh a", "--strategies", "2").exits(0).says("counts carry over")
	w.loop("move", "stay").exits(1)

	w.loop("move", "up", "--strategy", "parser", "--expect", "the parser reads three").exits(0)
	w.loop("move", "stay").exits(0)
	w.loop("check").exits(1)
	w.loop("move", "up", "--strategy", "reader", "--expect", "The parser reads three!").exits(0).says("keeps its count of 1")
	w.loop("move", "up", "--strategy", "third", "--expect", "something else entirely").exits(1).says("budget of 2 strategies")
	w.loop("check").exits(1)
	w.steered("check").is("active fail 1 stop").says("neither success nor")
}

func TestOnlyTheDeclaredMetricIsProgress(t *testing.T) {
	w := pressed(t)
	w.write("report.txt", "sent: 5, replies: 0, took 12 ms\n")
	w.steered("start", goal, "--verify", "cat report.txt", "--target", "replies>=1,000").exits(2)
	w.steered("start", goal, "--verify", "cat report.txt", "--target", "replies>=10", "--min-delta", "2").is("active fail 10 stay")
	for _, step := range [][2]string{
		{"sent: 5,000, replies: 0", "fail 10 stay"}, {"sent: 9,000, replies: 1", "fail 9 down"}, {"4 replies", "fail 6 stay"},
		{"the service is down", "inconclusive null down"}, {`{"replies": 1200}`, "pass 0 stop"},
	} {
		w.write("report.txt", step[0]+"\n")
		if s := w.steered("check").is("active " + step[1]); (s.Gap == nil) != (s.Health == "unknown") {
			s.fatalf("its health is %s", s.Health)
		}
	}
}

func TestInformationIsProgressOnlyWhenItIsNew(t *testing.T) {
	w := pressed(t)
	w.loop("start", goal, "--verify", "cat a/n; false", "--model", "information").exits(2).says("--question")
	w.loop("amend", "--question", "is it a?", "--question", "is it b?").exits(0)
	w.loop("check", "--answers", "1").says("1 check that settled nothing")
	w.write("a/n", "1\n")
	w.loop("check", "--answers", "1").says("that was progress")
	w.write("a/n", "2\n")
	w.loop("check", "--answers", "1").says("1 check that settled nothing")
	w.loop("check", "--answers", "3").exits(2)
}

// outlast returns once a loop's status says something that only takes time.
func (w *world) outlast(id, words string) {
	w.t.Helper()
	for range 600 {
		if strings.Contains(w.loop("status", id).stdout, words) {
			return
		}
		time.Sleep(200 * time.Millisecond)
	}
	w.loop("status", id).says(words)
}

func TestUpkeepIsNeverComplete(t *testing.T) {
	w := pressed(t)
	upkeep := []string{"--verify", "grep -qx 0 a/n", "--model", "maintenance"}
	w.loop(append([]string{"start", "keep"}, upkeep...)...).exits(2).says("--horizon 7d")
	w.loop("amend", "--horizon", "7d").exits(0)
	for range 4 {
		w.steered("check").is("active pass 0 stay").says(`"health":"healthy"`)
	}
	w.loop("close").exits(1).says("never complete")

	w.loop(append([]string{"start", "brief", "--horizon", "1s"}, upkeep...)...).exits(0)
	w.outlast("brief", "stop: the budget of time to the horizon is spent")
}

func TestNoChangeCountsOnlyOnceTheEvidenceIsStale(t *testing.T) {
	w := pressed(t)
	w.loop("start", "keep", "--verify", "grep -qx 0 a/n", "--model", "maintenance", "--horizon", "7d", "--window", "300ms").exits(0)
	w.outlast("keep", "without a healthy check, and its cap is 3")
	w.steered("status", "keep").says(`"health":"unknown"`)

	w.loop("start", "watch", "--verify", "test -f came || sh -c \"$(cat a/n)\"", "--model", "event_wait", "--horizon", "1d").exits(1)
	w.write("a/n", "false\n")
	w.loop("amend", "watch", "--cap", "2").exits(0)
	for range 3 {
		w.steered("check", "watch").is("active fail 1 stay").says(`"health":"healthy"`)
	}
	w.write("a/n", "no-such-sensor\n")
	w.loop("check", "watch").exits(1)
	w.steered("check", "watch").is("active inconclusive null up").says("dead sensor")
}

func TestAWaitLetsTheTurnEndAndResumesByItself(t *testing.T) {
	w := newCounting(t)
	agent := chat{w, "one"}
	agent.runs(`steer loop start count --verify "sh check.sh a"`).exits(0)
	agent.stops().is(stopRefused).says("count is not verified", "1 of 2", "--handback")
	chat{w, "two"}.stops().is(silence)

	w.loop("wait", "--human", "three or four?", "--then", "write the digit").exits(0).says("waiting_human")
	agent.stops().is(onlyNotice).says("three or four?").neverSays("block")
	w.loop("check").exits(3)
	w.loop("close", "--blocked", "--reason", "nobody answers").exits(1).says("not blocked for good")
	agent.event("UserPromptSubmit", `,"prompt":"three"`).says("is over", "write the digit")

	w.loop("wait", "--for", "300ms").exits(0)
	w.loop("resume", "--block").exits(0).says("is active")
	agent.stops().is(stopRefused).says("1 of 2")
	agent.stops().is(stopRefused).says("2 of 2")
	agent.stops().is(onlyNotice).says("not verified")
	w.holds(control, "stopped unverified (S7)")
}

func TestBlockedTakesProof(t *testing.T) {
	w := pressed(t).withOwner()
	w.count("--checks", "1").exits(0)
	w.loop("check").exits(1)
	w.loop("close", "--blocked", "--reason", "spent").exits(1)
	w.loop("amend", "--checks", "9", "--reason", "more").exits(3)
	w.sign("reject", "--reason", "enough").exits(0)
	w.loop("close", "--blocked", "--reason", "spent").exits(0).says("blocked_terminal")
	w.loop("check").exits(1)
	w.loop("close", "--handback", "--reason", "spent").exits(0).says("superseded")
}

func TestAProbeIsTriedBeforeItIsReliedOn(t *testing.T) {
	w := pressed(t)
	w.count().exits(0)
	w.loop("wait", "--event", "the build", "--probe", "documented-but-absent").exits(1).says("could not be run", "--for 10m")
	w.loop("wait", "--event", "the build", "--probe", "test -f built").exits(0).says("waiting_event")
	w.loop("resume", "--event", "the build").exits(1)
	w.loop("resume").exits(3)
	w.write("built", "")
	w.steered("check").is("active fail 1 stay")
	w.holds(control, "the probe saw the build")
	w.loop("wait", "--event", "a letter", "--for", "200ms").exits(0)
	w.outlast(goal, "is active")
	w.holds(control, "the deadline passed without a letter")
}

func TestAWaitOrHandOffSaysWhatComesNext(t *testing.T) {
	w := pressed(t)
	w.count("--variety", "high", "--done", "a is 3", "--boundary", "no push").exits(0)
	w.loop("wait").exits(2).says("--human")
	w.loop("wait", "--until", "yesterday").exits(2).says("for example")
	w.loop("wait", "--for", "1h").exits(2).says("--then none")
	w.loop("close", "--mode", "handoff").exits(2).says("--next none")
	w.loop("wait", "--for", "1h", "--then", "none").exits(0)
	w.holds(control, "**After the wait:** none")
}

func TestALoopOutlivesItsCheckout(t *testing.T) {
	w := pressed(t)
	w.git("worktree", "add", "-q", "../side")
	w.in("../side").count().exits(0)
	w.in("../side").loop("check").exits(1)
	w.git("worktree", "remove", "--force", "../side")
	w.steered("status").is("recovering fail 1 stop")
	w.loop("check").exits(1).says("checkout is gone")
	w.loop("resume").exits(0).says("is active", "gap 1 → 1")
	w.write("a/n", "3\n")
	w.loop("check").exits(0)
	w.loop("close").exits(0)
}

func TestDerivedFilesAreRebuiltAndAnUnknownRecordFreezes(t *testing.T) {
	long(t)
	w := counting(t)
	w.count().exits(0)
	old := w.read(control)
	w.loop("check").exits(1)
	current := w.read(control)
	for _, damage := range []func(){
		func() { w.write(control, old) },
		func() { must(t, os.RemoveAll(w.path(".kybernetes"))) },
	} {
		damage()
		w.loop("status").exits(0)
		w.holds(control, current[strings.Index(current, "## Where"):strings.Index(current, "## Journal")])
	}
	for name, dir := range map[string]string{"CONFIG": ".config", "STATE": ".local/state", "CACHE": ".cache"} {
		t.Setenv("XDG_"+name+"_HOME", filepath.Join(w.home, dir))
	}
	store, err := ledger.Open(w.path(usualStore))
	must(t, err)
	_, err = store.Append(t.Context(), nil, ledger.Entry{Actor: "a later release", Op: "loop.from_the_future", Path: "meta/loops/count.json", Extra: object{}})
	must(t, errors.Join(err, store.Close()))
	w.loop("check").exits(1).says("loop.from_the_future", "upgrade steer")
	w.loop("spawn", "part", "--verify", "sh check.sh a", "--scope", "a", "--owner", "w").exits(1)
}

func TestAHandOffTakesANewLeadWhoHasReadTheRecord(t *testing.T) {
	w := pressed(t)
	old, successor := chat{w, "one"}, chat{w, "two"}
	old.runs(`steer loop start count --verify "sh check.sh a"`).exits(0)
	w.loop("closeout", "--mode", "handoff", "--next", "write 3").exits(0).says("ready")
	old.runs(`steer loop close --mode handoff --next "write 3"`).exits(0)
	old.stops().is(onlyNotice)
	successor.event("SessionStart", "").says("revision 1", "write 3")
	successor.runs("steer loop resume").exits(1).says("must show that it has read the record")
	successor.runs("steer loop resume --revision 1").exits(0).says("write 3")
	old.writes("a/n").is(toolRefused).says("new lead")
	old.event("PreToolUse", bash("steer loop resume")).is(toolRefused)
	old.stops().is(silence)
	successor.writes("a/n").is(silence)
	successor.stops().is(stopRefused)
}

// tries is a call with the hooks around it that has this output, and runs nothing.
func (c chat) tries(command, output string, fails bool) hookReply {
	c.t.Helper()
	c.event("PreToolUse", bash(command)).is(silence)
	if fails {
		return c.event("PostToolUseFailure", bash(command)+fmt.Sprintf(`,"error":%q`, "Exit code 1\n"+output))
	}
	return c.event("PostToolUse", bash(command)+fmt.Sprintf(`,"tool_response":{"stdout":%q}`, output))
}

func TestTheHooksNoticeAStuckAgent(t *testing.T) {
	w := pressed(t)
	agent := chat{w, "one"}
	agent.runs(`steer loop start count --verify "sh check.sh a" --scope a`).exits(0)
	for n := range 5 {
		chat{w, "two"}.tries("cat a/n", "0", false).is(silence)
		if r := agent.tries("cat a/n", fmt.Sprintf("0 (%d.2s)", n), false); n < 2 {
			r.is(silence)
		} else {
			r.says("(S1)", "The goal is still: count")
		}
	}
	w.loop("move", "stay").exits(1).says("S1")
	agent.event("PreToolUse", bash("cat a/n")).is(toolRefused)
	w.loop("move", "down", "--reason", "read the script").exits(0)

	for n := range 4 {
		agent.tries(fmt.Sprint("ls ", n), "", false).is(silence)
		if r := agent.tries("make", "no rule", true); n < 2 {
			r.is(silence)
		} else {
			r.says("(S2)")
		}
	}
	w.loop("move", "stay").exits(1).says("S2")
	w.loop("move", "down").exits(0)

	var last hookReply
	for range 3 {
		agent.tries("git stash", "saved", false).is(silence)
		last = agent.tries("git stash pop", "dropped", false)
	}
	last.says("(S3)")
	for n := range 5 {
		last = agent.tries(fmt.Sprint("try ", n), "no", true)
	}
	last.says("(S4)")
	w.loop("move", "stay").exits(0)

	agent.writes("b/n").is(silence)
	w.write("b/n", "3\n")
	agent.event("PostToolUse", `,"tool_name":"Write"`).says("(S8)", "b/n")
	w.write("a/n", "3\n")
	w.steered("check").is("active fail 1 stop").says("S8")
}

func TestFilesThatComeBackAreNoticed(t *testing.T) {
	w := pressed(t)
	w.count("--cap", "9").exits(0)
	for _, step := range [][2]string{{"1", "stay"}, {"0", "down"}, {"1", "up"}} {
		w.write("a/n", step[0]+"\n")
		w.steered("check").is("active fail 1 " + step[1])
	}
	w.loop("move", "stay").exits(1).says("S6")
}

func TestPollingAndBatchEditsDrawNoAlarm(t *testing.T) {
	w := pressed(t)
	agent := chat{w, "one"}
	agent.runs(`steer loop start count --verify "sh check.sh a"`).exits(0)
	for n := range 6 {
		agent.tries("sleep 5; cat status", "pending", true).is(silence)
		agent.tries("sleep 5", "", false).is(silence)
		agent.tries("cat status", "pending", false).is(silence)
		agent.tries("curl https://api.example.com", "429 Too Many Requests", true).is(silence)
		agent.tries(fmt.Sprintf("sed -i s/x/y/ a/%d.txt", n), "", false).is(silence)
	}
	for range 6 {
		agent.event("PreToolUse", bash("cat a/n")).is(silence)
	}
	for range 6 { // side by side, they are one step
		agent.event("PostToolUse", bash("cat a/n")).is(silence)
	}
}

func (c chat) isFirstTold(words string) hookReply {
	c.t.Helper()
	r := c.event("SessionStart", `,"source":"resume"`)
	if !strings.HasPrefix(r.HookSpecificOutput.AdditionalContext, "steer: "+words) {
		r.fatalf("it does not begin with %q", words)
	}
	return r
}

func TestATaskInFlightHasTheSameGovernor(t *testing.T) {
	t.Parallel()
	w := newProject(t, 1)
	agent := chat{w, "one"}
	agent.runs("steer task start list-1").exits(0)
	page := filepath.Join(".kybernetes", taskID(1), "control.md")
	w.holds(page, "# Control: Feature 1", "it is named")
	agent.isFirstTold("You lead this loop.\n\n# Control: Feature 1").says("# Verification", "your task is")
	agent.event("SessionEnd", "")
	agent = chat{w, "two"}
	agent.isFirstTold("This loop has no lead.").says("# Control: Feature 1")
	agent.runs("steer check list-1")
	w.write("tests/feature_1.sh", "false\n")
	w.steered("check", "list-1").exits(1).says(`"move":"stay"`)
	w.steer("task", "submit", "list-1").exits(1)
	w.steered("check").exits(1).says(`"move":"down"`, "S5")
	agent.tries("cat list.txt", "", false)
	agent.tries("cat list.txt", "", false)
	agent.tries("cat list.txt", "", false).says("(S1)", "steer task handback")
	w.loop("wait", "--human", "which line?").exits(0)
	agent.stops().is(silence)
	agent.event("UserPromptSubmit", `,"prompt":"the tenth"`).says("is over")
	w.loop("close").exits(1).says("steer task submit " + taskID(1))
	w.steer("task", "handback", "list-1", "--reason", "no such line").exits(0)
	w.holds(page, "superseded", "no such line")
}

func TestALoopThroughMCP(t *testing.T) {
	w := pressed(t)
	c := w.mcpClient()
	c.call("loop", arguments{"action": "start", "text": goal, "verify": "sh check.sh a"}).says("count is active", "seen to fail")
	c.call("status", nil).says("count is active")
	c.call("loop", arguments{"action": "check"}).says("left: 1", "stay:")
	c.call("loop", arguments{"action": "close"}).says("no passing evidence")
	w.write("a/n", "3\n")
	c.call("loop", arguments{"action": "check"}).says("DONE is verified")
	c.call("loop", arguments{"action": "close"}).says("count is completed")
}

func TestAConfinedAgentIsGovernedOverItsSocket(t *testing.T) {
	long(t)
	t.Parallel()
	w := newGated(t, 1)
	const repeat = `for event in Pre Post Pre Post Pre Post; do
		printf '{"session_id":"one","hook_event_name":"%sToolUse","tool_name":"Bash","tool_input":{"command":"%s"}}' $event "ls" | steer hook
	done`
	w.steer("ship", taskID(1), "--agent-cmd", `steer loop check; steer loop start mine --verify false; steer loop wait --for 1h; `+repeat+`; `+agent).exits(3).
		says("TASK-LIST-001 is active", "the one task in its brief", "steer task handback", "(S1)", "gate 1")
	w.steer("agent", "--", "sh", "-c", `steer loop start count --verify "test -f made" && ! echo forged >`+control+` && touch made && steer loop check && steer loop close`).
		exits(0).says("count is completed")
}

func TestChecksAtOnceAreAllCounted(t *testing.T) {
	w := pressed(t)
	w.count().exits(0)
	w.run(w.command("sh", "-c", "for n in 1 2 3 4; do steer loop check & done; wait")).neverSays("edited by hand", "not up to date")
	w.loop("status").says("4 checks with no new best")
	w.holds(control, "**Checks:** 4,")
}
