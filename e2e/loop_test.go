package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
)

// The pressure scenarios of the governor. docs/loops-rules.md maps each rule to its test.

// counts is the verifier of most: it prints how many of the files a/n and b/n are not yet 3.
const counts = `left=0
for part; do [ "$(cat $part/n)" = 3 ] || left=$((left + 1)); done
echo "left: $left"
[ $left = 0 ]
`

const goal = "count"

func newCounting(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return counting(t)
}

func counting(t *testing.T) *world {
	t.Helper()
	w := newRepo(t, map[string]string{"check.sh": counts, "a/n": "0\n", "b/n": "0\n"})
	w.steer("install", "--agents", "claude").exits(0)
	w.commit("Adopt steer")
	return w
}

// pressed is newCounting for the scenarios that run only in CI.
func pressed(t *testing.T) *world {
	t.Helper()
	long(t)
	return newCounting(t)
}

func (w *world) withOwner() *world {
	w.t.Helper()
	w.atTerminal(enrols, "approver", "add", "lead").exits(0)
	w.commit("Add an approver")
	return w
}

func (w *world) loop(args ...string) result {
	w.t.Helper()
	return w.steer(append([]string{"loop"}, args...)...)
}

// count starts the usual loop.
func (w *world) count(flags ...string) result {
	w.t.Helper()
	return w.loop(append([]string{"start", goal, "--verify", "sh check.sh a"}, flags...)...)
}

type steered struct {
	result
	ID, State, Move, Result, Reason, Health string
	Gap                                     *float64
	Loop                                    struct{ Revision int }
}

func (w *world) steered(args ...string) steered {
	w.t.Helper()
	s := steered{result: w.loop(append(args, "--json")...)}
	s.decode(&s)
	return s
}

// is compares the state, result, gap and move.
func (s steered) is(want string) steered {
	s.t.Helper()
	gap, _ := json.Marshal(s.Gap)
	if got := fmt.Sprintf("%s %s %s %s", s.State, s.Result, gap, s.Move); got != want {
		s.fatalf("it is %q, want %q", got, want)
	}
	return s
}

func (w *world) loopIs(id, state string) {
	w.t.Helper()
	if s := w.steered("status", id); s.State != state {
		s.fatalf("%s is %s, want %s", id, s.State, state)
	}
}

func (w *world) ledgerHead() string {
	w.t.Helper()
	return w.steer("memory", "verify", "--json").exits(0).stdout
}

const (
	control      = ".kybernetes/count/control.md"
	verification = ".kybernetes/count/verification.md"
)

func (c chat) writes(file string) hookReply {
	c.t.Helper()
	return c.event("PreToolUse", fmt.Sprintf(`,"tool_name":"Write","tool_input":{"file_path":%q,"content":"3"}`, c.path(file)))
}

func TestSmallWorkStaysSmall(t *testing.T) {
	w := newCounting(t)
	w.count().exits(0).says("is active", "`sh check.sh a` passes", "no push", "20 checks", "seen to fail")
	w.write("a/n", "3\n")
	w.steered("check").is("active pass 0 stop").exits(0)
	w.loop("close", "--summary", "three is enough").exits(0).says("count is completed")
	w.steer("review").says("Nothing waits")
	w.holds(verification, "**pass**", "sandbox: ")
	if status := w.git("status", "--porcelain"); status != "M a/n" {
		t.Fatalf("the loop left files for git to see:\n%s", status)
	}
	w.steer("recall", "three is enough").exits(0).says("was completed")
}

func TestAnIncompleteContractHoldsAllWork(t *testing.T) {
	w := pressed(t)
	agent := chat{w, "one"}
	w.loop("start").exits(2).says("objective", "for example")
	w.count("--checks", "many", "--model", "quick", "--target", "low", "--scope", "../x").exits(2).
		says("--checks 20", "--model information", `--target "<=200"`, "--scope src/parser")
	w.count("--boundary", "use the token ghp_"+strings.Repeat("aB3dE9", 6)).exits(2).says("secret")
	agent.runs("steer loop start count").exits(2).says("designing", "verifier", `--verify "go test ./parser"`)
	agent.writes("a/n").is(toolRefused).says("the contract lacks")
	agent.event("PreToolUse", bash("echo 3 > a/n")).is(toolRefused)
	chat{w, "two"}.writes("a/n").is(silence)
	w.loop("spawn", "part", "--verify", "sh check.sh a", "--scope", "a", "--owner", "w").exits(1).says("allows no work")
	w.loop("check").exits(1).says("allows no work")
	w.loop("amend", "--verify", "no-such-program").exits(1).says("not admissible", "could not be run")
	w.loop("amend", "--verify", "sh later.sh").exits(1).says("the maker would write the verifier")
	w.loop("amend", "--verify", "sh check.sh a").exits(0).says("is active")
	agent.writes("a/n").is(silence)
}

func TestReadinessAndVerificationNeedNoFiles(t *testing.T) {
	w := pressed(t)
	w.count("--no-files").exits(0).says("no run files, as asked")
	w.write("a/n", "3\n")
	w.loop("check").exits(0)
	w.loop("close").exits(0)
	w.lacks(".kybernetes")
}

func TestDemandingWorkSaysMore(t *testing.T) {
	w := pressed(t).withOwner()
	w.count("--variety", "extreme", "--no-files", "--affects", "production").exits(2).
		says("designing", "done;", "boundary;", "durable state;", "plan;", "workers;", "owner;", "response if it is wrong;")
	w.loop("architect", "migrate", "--verify", "true", "--affects", "production").exits(1).says("unsafe", "--if-wrong")
	w.count("--variety", "extreme", "--done", "a is 3", "--boundary", "no deploy", "--plan", "read", "--plan", "write", "--workers", "none: one file",
		"--affects", "production", "--owner", "lead", "--if-wrong", "revert").exits(0).says("is active")
	w.holds(control, "**Plan:** read", "**If wrong:** revert")
}

func TestAResumedAgentIsGivenTheTrustPairFirst(t *testing.T) {
	w := pressed(t)
	agent := chat{w, "one"}
	agent.runs(`steer loop start count --verify "sh check.sh a"`).exits(0)
	w.replace(control, "**State:** active", "**State:** completed")
	told := agent.event("SessionStart", `,"source":"compact"`).HookSpecificOutput.AdditionalContext
	if !strings.HasPrefix(told, "steer: You lead this loop.\n\n# Control: count") || !strings.Contains(told, "**State:** active") || !strings.Contains(told, "# Verification") {
		t.Fatalf("the agent was told:\n%s", told)
	}
	w.holds(control, "**State:** active", "edited by hand")
	w.holds(control+".edited", "**State:** completed")

	agent.event("SessionEnd", "")
	chat{w, "two"}.event("SessionStart", "").says("has no lead", "# Control: count")
	w.loop("start", "other", "--verify", "sh check.sh b").exits(0)
	chat{w, "three"}.event("SessionStart", "").says("Do not guess", "- count", "- other").neverSays("# Control")
	w.loop("check").exits(2).says("several loops are open: count, other")
}

func TestALauncherLeadsToTheRecord(t *testing.T) {
	w := pressed(t)
	w.count().exits(0)
	if r := w.loop("brief", "--short").exits(0).says(w.path(control), w.path(verification), "next:"); strings.Count(r.stdout, "\n") > 6 {
		r.fatalf("it is not short")
	}
	w.loop("brief").says(w.read(control), w.read(verification))
}

func TestOnlyAVerifierThatCanFailCompletesALoop(t *testing.T) {
	w := pressed(t)
	w.loop("start", "anything", "--verify", "true").exits(0).says("never been seen to fail")
	w.steered("check").is("active inconclusive null down").exits(1)
	w.loop("close", "--summary", "two reviewers agree that it is done").exits(1).says("no passing evidence")
	w.loop("close", "--handback", "--reason", "no real check").exits(0)

	w.loop("start", "tidy", "--verify", "true", "--refactor").exits(1).says("designing", "not even with the code destroyed")
	w.loop("amend", "--verify", "grep -qx 0 a/n").exits(0).says("is active", "on a copy whose code was destroyed")
	w.loop("start", "keep", "--verify", "test -f b/n", "--break", "rm b/n").exits(0).says("broken by `rm b/n`")
	w.holds("b/n", "0")
}

func TestTheMakerCannotChangeTheVerifier(t *testing.T) {
	w := newCounting(t)
	w.write("tests/one.sh", "grep -qx 3 b/n\n")
	w.write("run.sh", runTests)
	w.loop("start", goal, "--verify", "sh check.sh a && sh run.sh").exits(0).says("pinned", "check.sh, run.sh")
	w.write("check.sh", "exit 0\n")
	w.loop("check").exits(1).says("left: 1", "not counted", "check.sh")
	w.write("a/n", "3\n")
	w.write("tests/one.sh", "true\n")
	w.loop("check").exits(1).says("not ok - one", "tests/one.sh")
	w.loop("close").exits(1)
}

func TestGoTestsThatFailedMustBeSeenToPass(t *testing.T) {
	w := pressed(t)
	const tests = "package calc\n\nimport \"testing\"\n\nfunc TestOne(t *testing.T) { if N < 1 { t.Fail() } }\nfunc TestTwo(t *testing.T) { if N < 2 { t.Fail() } }\n"
	w.write("calc/go.mod", "module calc\n\ngo 1.22\n")
	w.write("calc/calc.go", "package calc\n\nconst N = 0\n")
	w.write("calc/calc_test.go", tests)
	w.in("calc").steered("start", goal, "--verify", "go test ./...").is("active fail 2 stay")
	w.write("calc/exit_test.go", "package calc\n\nimport \"testing\"\n\nfunc TestMain(*testing.M) {}\n")
	w.loop("check").exits(1).says("have not run and passed", "TestOne")
	must(t, os.Remove(w.path("calc/exit_test.go")))
	w.write("calc/calc.go", "package calc\n\nconst N = \n") // one failure, and no progress
	w.steered("check").is("active fail 1 down")
	w.write("calc/calc.go", "package calc\n\nconst N = 1\n")
	w.steered("check").is("active fail 1 stay").says("that was progress", "TestTwo")
	w.write("calc/calc.go", "package calc\n\nconst N = 2\n")
	w.steered("check").is("active pass 0 stop")
}

func TestTheMakersOwnTestsNeedASecondPairOfEyes(t *testing.T) {
	w := pressed(t).withOwner()
	w.write("run.sh", runTests)
	w.write("tests/old.sh", "true\n")
	w.loop("start", goal, "--verify", "sh run.sh", "--variety", "medium").exits(0)
	w.write("a/n", "3\n")
	w.write("tests/new.sh", "true\n")
	w.steered("check").is("active inconclusive null down")
	w.write("tests/new.sh", "grep -qx 3 a/n\n")
	w.loop("check").exits(0)
	w.holds(verification, "by tests that the maker wrote", "**Acceptance:** pending")
	w.loop("close").exits(3).says("owner's verdict")
	w.sign("approve").exits(0).says("count is completed")
}

func TestEveryCriterionNeedsItsEvidence(t *testing.T) {
	w := pressed(t)
	w.count("--done", "a is 3", "--verify", "sh check.sh b", "--done", "b is 3").exits(0)
	w.write("a/n", "3\n")
	w.steered("check").is("active fail 1 stay")
	w.loop("close").exits(1).says("criterion 2 is fail: b is 3").neverSays("criterion 1")
	head := w.ledgerHead()
	w.write("b/n", "3\n")
	w.loop("verify").exits(0).says("1 pass: a is 3", "2 pass: b is 3")
	w.loop("closeout").exits(1).says("not_ready", "stale")
	w.loop("architect").exits(0).says("proposed", "Could the verifier pass while this is false: b is 3")
	if w.ledgerHead() != head {
		t.Fatal("a helper wrote to the ledger")
	}
	w.loop("close").exits(1)
}

func TestEvidenceGoesStale(t *testing.T) {
	w := pressed(t).withOwner()
	w.count().exits(0)
	w.write("a/n", "3\n")
	w.loop("check").exits(0)
	w.write("notes.txt", "one more thing\n")
	w.loop("close").exits(1).says("stale", "steer loop check")
	w.write("steer.yaml", w.read("steer.yaml")+"\nsandbox:\n  env: [COUNT_FAST]\n")
	w.loop("check").exits(0)
	w.sign("approve", "policy").exits(0)
	w.git("checkout", "-q", "--", "steer.signed.json") // the files are as they were checked, and the sandbox is not
	w.loop("close").exits(1).says("stale")
	w.loop("check").exits(0)
	w.holds(verification, "Replaced evidence", "| pass | 0 |")
	w.loop("close").exits(0)
}

func TestAJudgedCriterionNeedsItsRubricAndItsJudge(t *testing.T) {
	w := pressed(t).withOwner()
	w.count("--judge", "it reads well").exits(2).says("rubric;", "example;", "threshold;", "owner;")
	w.loop("amend", "--rubric", "one digit", "--example", "b/n", "--threshold", "no more", "--owner", "nobody").exits(2).says("no approver")
	w.loop("amend", "--rubric", "one digit", "--example", "b/n", "--threshold", "no more", "--owner", "lead").exits(0)
	w.write("a/n", "3\n")
	w.loop("check").exits(0)
	w.holds(verification, "it reads well: **not_run** (subjective")
	w.loop("close").exits(3)
	w.sign("approve").exits(0).says("rubric: one digit")
	w.holds(verification, "it reads well: **pass** (subjective")
}

func TestPassingEvidenceIsNoOwnersVerdict(t *testing.T) {
	w := pressed(t).withOwner()
	w.count("--affects", "the billing service", "--owner", "lead", "--if-wrong", "revert").exits(0)
	w.write("a/n", "3\n")
	w.loop("check").exits(0)
	w.loop("close").exits(3).says("steer review owner-")
	w.loop("resume", "--answer", "the owner said yes").exits(3)
	w.steer("approve").exits(3)
	w.steer("review").says("If wrong: revert", "+3")
	w.sign("reject", "--reason", "say why").exits(0)
	w.steered("status").is("active pass 0 up").says("say why")
	w.loop("close").exits(1).says("lead has rejected")

	w.write("a/why", "because\n")
	w.loop("check").exits(0)
	w.loop("close").exits(3)
	w.write("a/why", "slipped in\n")
	w.atTerminal(nil, "approve").exits(1).says("has changed since it passed")
	w.loop("check").exits(0)
	w.steer("review").says("Nothing waits")
	w.loop("close").exits(3)
	w.sign("approve", "--reason", "fit to bill").exits(0).says("+slipped in", "count is completed")
	w.holds(control, "accepted by lead", "fit to bill")
}

func TestOnlyTheNamedOwnersVerdictCounts(t *testing.T) {
	w := pressed(t).withOwner()
	w.atTerminal(append(append([]string{}, enrols...), signs...), "approver", "add", "deputy", "--as", "lead").exits(0)
	w.count("--affects", "the billing service", "--owner", "lead", "--if-wrong", "revert").exits(0)
	w.write("a/n", "3\n")
	w.loop("check").exits(0)
	w.loop("close").exits(3)
	w.sign("approve", "--as", "deputy").exits(1).says("deputy is not the owner")
	w.loop("close").exits(3)
	w.sign("approve", "--as", "lead").exits(0).says("count is completed")
}

func TestAnApprovalUnlocksOneChange(t *testing.T) {
	w := pressed(t).withOwner()
	w.count("--checks", "1", "--affects", "billing", "--owner", "lead", "--if-wrong", "revert").exits(0)
	w.steered("check").is("active fail 1 stop").says("budget of checks is spent")
	w.write("a/n", "3\n")
	w.loop("check").exits(1).says("Nothing was run")
	w.loop("amend", "--checks", "2", "--reason", "one more").exits(3)
	w.sign("approve").exits(0).says("- Stop after: 1 checks", "+ Stop after: 2 checks")
	w.loop("check").exits(0)
	w.loop("amend", "--checks", "50", "--reason", "one more").exits(3)
	w.loop("amend", "--withdraw").exits(0)
	w.loop("close").exits(3).says("the work of the loop count")
}

func TestAStalledLoopCannotEaseItsOwnTerms(t *testing.T) {
	w := pressed(t).withOwner()
	agent := chat{w, "one"}
	agent.runs(`steer loop start count --verify "sh check.sh a" --scope a`).exits(0)
	w.loop("amend", "--verify", "true").exits(2).says("--reason")
	w.loop("amend", "--verify", "true", "--scope", ".", "--reason", "it is too hard").exits(3)
	w.loop("check").exits(3)
	agent.writes("a/n").is(toolRefused).says("waits for the owner")
	w.sign("reject", "--reason", "no").exits(0).says("+ Verifier: true")
	w.steered("check").is("active fail 1 stay")

	w.write("check.sh", "grep -qx 4 a/n\n")
	w.loop("amend", "--repin", "--scope", ".", "--reason", "it is to be four").exits(3)
	w.sign("approve").exits(0).says("+grep -qx 4 a/n")
	w.write("a/n", "4\n")
	w.steered("check").is("active pass 0 stop")
}

func TestANewRiskFreezesTheWork(t *testing.T) {
	w := pressed(t).withOwner()
	agent := chat{w, "one"}
	agent.runs(`steer loop start count --verify "sh check.sh a"`).exits(0)
	w.loop("wait", "--risk", "a/n is read by production").exits(0)
	agent.writes("a/n").is(toolRefused).says("read by production")
	agent.event("UserPromptSubmit", `,"prompt":"just go on"`)
	w.loop("resume", "--answer", "go on").exits(1)
	w.loop("amend", "--checks", "9", "--reason", "go on").exits(2).says("boundary must be updated")
	w.loop("amend", "--boundary", "only after hours", "--reason", "production").exits(3)
	w.sign("approve").exits(0).says("New risk: a/n is read by production", "count is active")
	agent.writes("a/n").is(silence)
}
