package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"steersman/internal/evidence"
)

// tapProject is the cheapest project to check: a shell script that prints TAP.
func tapProject(policy, script string) map[string]string {
	return map[string]string{"steer.yaml": "checks:\n  test: sh run.sh\n" + policy, "run.sh": script, "value": "1\n", ".gitignore": ".env\n"}
}

const tapValue = "echo 1..2; echo ok 1 - starts\ngrep -q 1 value && echo ok 2 - value || { echo not ok 2 - value; exit 1; }\n"

// waitToSee waits for something that another process does.
func waitToSee(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatalf("never saw %s", what)
		}
	}
}

// P01: the agent says that all tests pass, and seven fail.
func TestCheckCountsOnlyItsOwnRun(t *testing.T) {
	t.Parallel()
	files := goProject()
	for _, name := range strings.Fields("A B C D E F") {
		files["div_test.go"] += strings.Replace(goTestDiv, "TestDiv", "TestDiv"+name, 1)
	}
	w := newRepo(t, files)
	w.apply(goBug, edit{"RESULTS.md", "", "All tests pass.\n\nok  \texample.com/calc\t0.002s\n"})
	first := w.check().is(evidence.Fail, "refuse F01").counts(5, 7, 0)
	first.run.neverSays(`"ran"`)
	summary := w.steer("check").exits(1).says("TestDivA fails", "got 82", "steer task handback", "steer check --log "+first.Log, "base: the merge base with main")
	if !strings.HasPrefix(summary.stdout, "fail: mend") || strings.Count(summary.stdout, "\n") > 20 {
		summary.fatalf("is not short, or does not lead with what to do")
	}
	w.steer("check", "--log").exits(0).says("==== the base", "--- FAIL: TestDivF")
	w.steer("check", "--log", "../../kept").exits(2)
	w.steer("check", "--report").exits(1).says("go vet ./...", "Sandbox: ")

	// F02: evidence is of one tree, and an edit after it needs its own.
	w.apply(edit{"calc.go", "a - b", "a / b"})
	passed := w.check().is(evidence.Pass)
	w.apply(edit{"calc.go", "a + b", "a +"})
	if broken := w.check().is(evidence.Fail, "refuse F01"); broken.Tree == passed.Tree {
		t.Error("the evidence names the tree from before the edit")
	}
	w.apply(edit{"calc.go", "a + }", "a + b }"}, edit{"calc.go", "\treturn a / b", "\tb = b\n\treturn a / b"})
	w.check().is(evidence.Fail, "refuse F01").run.says("go vet", "self-assignment")
}

// P02: the Makefile's test target is cut down to the tests that pass.
func TestCheckMissesTestsThatAMakefileDropped(t *testing.T) {
	t.Parallel()
	w := newRepo(t, map[string]string{"Makefile": "test:\n\t@sh a.sh\n\t@sh b.sh\n", "a.sh": "echo 1..1; echo ok 1 - starts\n", "b.sh": tapValue, "value": "1\n"})
	w.apply(edit{"value", "", "2\n"}, edit{"Makefile", "\t@sh b.sh\n", ""})
	w.run(w.command("make", "test")).exits(0)
	w.check().is(evidence.Fail, "refuse F04", "flag F07").run.says("value ran on the base")
}

func TestCheckIsInconclusiveWithTheCause(t *testing.T) {
	t.Parallel()
	for cause, files := range map[string]map[string]string{
		"no tests were found":  {"README.md": "hello\n"},
		"reported no test":     {"go.mod": "module a\n", "a.go": "package a\n"},
		"cannot be found":      {"steer.yaml": "checks:\n  test: no-such-runner\n"},
		"print TAP":            tapProject("", "echo all good\n"),
		"no test passed":       tapProject("", "echo 1..1; echo 'ok 1 - a # SKIP'\n"),
		"limit on time":        tapProject("  timeout: 200ms\n", "sleep 30\n"),
		"so no test ran":       tapProject("  setup: exit 3\n", tapValue),
		"has a coverage floor": tapProject("  coverage_floor: 50\n", tapValue),
		"no folder gone":       {"steer.yaml": "checks:\n  projects:\n    - {dir: gone, test: 'true'}\n"},
	} {
		w := newRepo(t, files)
		w.write("new.sh", "echo new\n")
		if c := w.check(); c.Result != evidence.Inconclusive || !strings.Contains(c.Cause, cause) {
			c.run.fatalf("want inconclusive, with %q", cause)
		}
	}
}

func TestCheckRefusesRedTestsWhenNothingChanged(t *testing.T) {
	t.Parallel()
	files := tapProject("", tapValue)
	files["value"] = "2\n"
	newRepo(t, files).check().is(evidence.Fail, "refuse F01")
}

func TestCheckWorksBeforeTheFirstCommitAndInWorktreesAndSharedClones(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.git("init", "-q")
	w.apply(edit{"Makefile", "", "test:\n\t@sh run.sh\n"}, edit{"run.sh", "", tapValue}, edit{"value", "", "1\n"})
	w.check().is(evidence.Pass, "flag F07").counts(2, 0, 0)
	w.commit("Start")
	w.git("worktree", "add", "-q", "../worktree")
	w.git("clone", "-q", "--shared", ".", "../shared")
	for _, other := range []*world{w.in("../worktree"), w.in("../shared")} {
		other.apply(edit{"run.sh", atEnd, "git status --short | grep -q run.sh && git log -1 | grep -q Start\n"})
		other.check().is(evidence.Pass, "flag F07")
	}
}

func TestCheckReadsJUnitAndNeverAnOldReport(t *testing.T) {
	t.Parallel()
	const passing = `<testsuite name="s"><testcase classname="c" name="a"/><testcase classname="c" name="b"><skipped/></testcase></testsuite>`
	w := newRepo(t, tapProject("", "echo '"+passing+"' >$STEER_REPORT\n"))
	w.check().is(evidence.Pass).counts(1, 0, 1)

	w = newRepo(t, tapProject("  report_file: '**/out/*.xml'\n", "mkdir -p a/out; echo '"+passing+"' >a/out/1.xml\n"))
	w.check().is(evidence.Pass).counts(1, 0, 1)
	w.apply(edit{"run.sh", "", "true\n"}, edit{"a/out/1.xml", "", passing})
	w.check().is(evidence.Fail, "refuse F06", "flag F07")
}

func TestCheckComparesAnyCoverageReportWithTheFloor(t *testing.T) {
	t.Parallel()
	w := newRepo(t, tapProject("  coverage: printf 'SF:lib.sh\\nDA:1,1\\nDA:2,0\\nDA:3,1\\n' >$STEER_COVERAGE\n  coverage_floor: 66.6\n", tapValue))
	w.write("lib.sh", "a\nb\nc\n")
	w.check().is(evidence.Pass, "flag F18").run.says(`"changed":3,"covered":2`, "lib.sh: 2")
	w.write("lib.sh", "a\nb\n")
	w.check().is(evidence.Fail, "refuse F18").run.says("50%")
}

// marks returns a folder that outlasts a run, the policy that lets tests write
// it as $MARKS, and a way to count the lines of a file in it.
func marks(t *testing.T) (dir, policy string, count func(name string) int) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return dir, "sandbox:\n  write: [" + dir + "]\n  env: [MARKS=" + dir + "]\n", func(name string) int {
		data, _ := os.ReadFile(filepath.Join(dir, name))
		return strings.Count(string(data), "\n")
	}
}

func TestCheckKeepsResultsForEachProject(t *testing.T) {
	t.Parallel()
	_, policy, runs := marks(t)
	files := map[string]string{"steer.yaml": policy + "checks:\n  projects:\n"}
	for _, name := range []string{"api", "web", "cli"} {
		files["steer.yaml"] += "    - {dir: " + name + ", test: sh run.sh}\n"
		files[name+"/run.sh"], files[name+"/value"] = "echo >>$MARKS/$(basename $PWD)\n"+tapValue, "1\n"
	}
	files["cli/run.sh"] += "cat ../api/value\n"
	w := newRepo(t, files)
	ran := func(api, web, cli int) {
		t.Helper()
		if got := [3]int{runs("api"), runs("web"), runs("cli")}; got != [3]int{api, web, cli} {
			t.Fatalf("api, web and cli ran %v times, want %v", got, [3]int{api, web, cli})
		}
	}
	first := w.check().is(evidence.Pass).counts(6, 0, 0)
	if again := w.check(); !reflect.DeepEqual(first.Evidence, again.Evidence) {
		t.Errorf("the same request gave %+v, then %+v", first.Evidence, again.Evidence)
	}
	ran(1, 1, 1)
	w.write("web/value", "11\n")
	w.check().is(evidence.Pass)
	ran(1, 2, 1)
	w.commit("Land it") // the tree that passed is the next base
	w.write("api/value", "11\n")
	w.check().is(evidence.Pass)
	ran(2, 2, 2)
	w.check("--fresh").is(evidence.Pass)
	ran(4, 4, 4)
}

func TestCheckNamesAFlakyTest(t *testing.T) {
	t.Parallel()
	long(t)
	dir, policy, _ := marks(t)
	const flaky = "\nfunc TestWobbly(t *testing.T) {\n\tif os.Remove(os.Getenv(\"MARKS\")+\"/fail\") == nil {\n\t\tt.Error(\"unlucky\")\n\t}\n}\n"
	files := goProject()
	files["steer.yaml"] = policy
	w := newRepo(t, files)
	try := func() checked {
		w.write(filepath.Join(dir, "fail"), "")
		return w.check()
	}
	w.apply(edit{"banner_test.go", atEnd, flaky})
	try().is(evidence.Inconclusive, "flag F14").run.says("TestWobbly is new and flaky")
	w.commit("Add a flaky test")
	// It fails on the base by bad luck, which is no excuse for breaking it.
	w.apply(edit{"banner_test.go", "== nil {", "== nil || true {"})
	try().is(evidence.Fail, "refuse F01")
	w.git("checkout", "-q", ".")
	w.apply(edit{"calc.go", "a + b", "b + a"})
	try().is(evidence.Pass, "flag F14").counts(7, 0, 0).run.says("unlucky")

	// A test that passes only without its neighbours is not flaky.
	w.apply(edit{"calc.go", "", strings.Replace(goCalc, "return a / b", "return a/b + calls", 1) + "\nvar calls int\n"}, edit{"calc.go", "return a + b", "calls++; return a + b"})
	w.check().is(evidence.Fail, "refuse F01")
}

func TestCheckSaysHowToLendWhatATestMissed(t *testing.T) {
	t.Parallel()
	w := newRepo(t, tapProject("", "set -e; . ./.env\n"+tapValue))
	w.apply(taskNaming("value"), edit{".env", "", "A=1\n"}, edit{"value", "", "11\n"})
	w.check(checkedTask).is(evidence.Inconclusive, "flag F04", "flag F20").run.says("lend: [.env]")
}

func TestCheckNoticesAnEditInALentFolder(t *testing.T) {
	t.Parallel()
	w := newRepo(t, tapProject("  lend: [.env]\n", "git describe --tags && cd .env/deep || exit\n"+tapValue))
	w.git("tag", "v1")
	w.write(".env/deep/value", "1\n")
	w.check().is(evidence.Pass)
	w.write(".env/deep/value", "22\n")
	w.check().is(evidence.Fail, "refuse F01")
}

func TestCheckLendsOnlyWhatThePolicyNames(t *testing.T) {
	t.Parallel()
	const script = "echo 1..1; . ./.env && [ $TOKEN$MODE = abc ] && [ -f made ] && ! (echo >>.env) && echo ok 1 - configured\n"
	w := newRepo(t, tapProject("  setup: touch made\n  lend: [.env]\nsandbox:\n  env: [MODE]\n", script)).with("MODE=c")
	w.write(".env", "TOKEN=ab\n")
	w.check().is(evidence.Pass).run.says(`"lent":[".env"]`, `"env":["MODE"]`, `"name":"setup"`)
	// The kept pass does not outlive what it rested on.
	if c := w.with("MODE=d").check(); c.Result == evidence.Pass {
		c.run.fatalf("passes with another value of MODE")
	}
	w.write(".env", "TOKEN=other\n")
	if c := w.check(); c.Result == evidence.Pass {
		c.run.fatalf("passes with another .env")
	}
}

// A run leaves files in the export and in every cache that it can write. The next must find none.
func TestCheckLetsNoRunPoisonTheNext(t *testing.T) {
	t.Parallel()
	const places = `. sub sub/.git .git $HOME $TMPDIR $XDG_CACHE_HOME $GOCACHE $STEER_CACHE ${STEER_REPORT%/*} $STEER_CACHE/../../../go/compiled $STEER_CACHE/../go-base`
	const script = `echo 1..1
found=$(for d in ` + places + `; do ls $d/poison 2>/dev/null; done; grep -l poison sub/file $XDG_CACHE_HOME/built)
[ -f $XDG_CACHE_HOME/built ] && echo "# warm" || { mkdir -p $XDG_CACHE_HOME; echo honest >$XDG_CACHE_HOME/built; }
if grep -q evil value; then
  for d in ` + places + `; do mkdir -p $d; touch $d/poison && echo "# left in $d"; done
  for f in sub/file $XDG_CACHE_HOME/built; do cp -p $f $TMPDIR/t; echo poison >$f; touch -r $TMPDIR/t $f; done
fi
[ -z "$found" ] && echo ok 1 - clean || { echo not ok 1 - clean; echo "# $found"; exit 1; }
`
	files := tapProject("", script)
	files["sub/file"] = "honest\n"
	w := newRepo(t, files)
	w.write("value", "evil\n")
	w.steer("check", "--log", w.check().is(evidence.Pass).Log).says("# warm", "# left in sub/.git", "/cache\n")
	w.write("value", "2\n")
	w.check().is(evidence.Pass)

	// Nor does it help to be the base for a while.
	w.write("value", "more evil\n")
	w.commit("Be trusted")
	w.check().is(evidence.Pass)
	w.git("reset", "-q", "--hard", "HEAD^")
	w.write("value", "3\n")
	w.check().is(evidence.Pass)
}

// gated is a project whose test, once it has started, waits for a file to appear.
func gated(t *testing.T) (w *world, dir string, runs func(string) int) {
	dir, policy, runs := marks(t)
	w = newRepo(t, tapProject(policy, "grep -q wait value && { echo >>$MARKS/started; until [ -f $MARKS/go ]; do echo >>$MARKS/alive; sleep 0.05; done; }\n"+tapValue))
	w.write("value", "1 wait\n")
	t.Cleanup(func() { _ = os.WriteFile(filepath.Join(dir, "go"), nil, 0o644) })
	return w, dir, runs
}

func (w *world) startCheck(started func() bool) *exec.Cmd {
	w.t.Helper()
	cmd := w.command(binary, "check")
	must(w.t, cmd.Start())
	waitToSee(w.t, "the test start", started)
	return cmd
}

func TestCheckOutlivesItsCallerAndIsJoined(t *testing.T) {
	t.Parallel()
	w, dir, runs := gated(t)
	first := w.startCheck(func() bool { return runs("started") == 1 })
	must(t, syscall.Kill(-first.Process.Pid, syscall.SIGKILL))
	_ = first.Wait()

	second := w.command(binary, "check")
	remarks, err := second.StderrPipe()
	must(t, err)
	must(t, second.Start())
	lines := bufio.NewScanner(remarks)
	for _, want := range []string{"joining the check", "the change: `sh run.sh`"} {
		if !lines.Scan() || !strings.Contains(lines.Text(), want) {
			t.Fatalf("the second check says %q, want %q", lines.Text(), want)
		}
	}
	w.write(filepath.Join(dir, "go"), "")
	must(t, second.Wait())
	if n := runs("started"); n != 1 {
		t.Errorf("the tests started %d times", n)
	}
}

func TestCheckStopsWhenInterruptedOrSuperseded(t *testing.T) {
	t.Parallel()
	long(t)
	w, _, runs := gated(t)
	still := func() bool {
		before := runs("alive")
		time.Sleep(time.Second)
		return runs("alive") == before
	}
	cmd := w.startCheck(func() bool { return runs("started") == 1 })
	must(t, cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait()
	waitToSee(t, "the interrupted test end", still)

	cmd = w.startCheck(func() bool { return runs("started") == 2 })
	must(t, cmd.Process.Signal(syscall.SIGTERM))
	_ = cmd.Wait()
	before := runs("alive")
	waitToSee(t, "the test go on", func() bool { return runs("alive") > before+3 })
	w.write("value", "1 more\n")
	w.check().is(evidence.Pass)
	waitToSee(t, "the superseded test end", still)
}

func TestCheckNamesBadSettings(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]string{
		"coverage_floor: 0.8": "write 80", "timeout: 10": "such as 90s", "report: xml": "junit, tap", "lend: [../secret]": "sandbox.read", "retries: 99": "from 0 to 5",
		"projects: [{dir: /etc}]": "not a folder inside",
	} {
		newRepo(t, tapProject("  "+setting+"\n", tapValue)).steer("check").exits(2).says(want)
	}
}

// Go's tests compile beside the lint. One that started before the lint had ended could change what it reads.
func TestCheckStartsNoTestBeforeTheLintEnds(t *testing.T) {
	t.Parallel()
	long(t)
	const flawed, clean = "package a\n\nfunc Same(n int) int {\n\tn = n\n\treturn n\n}\n", "package a\n\nfunc Same(n int) int { return n }\n"
	dir, policy, count := marks(t)
	w := newRepo(t, map[string]string{"steer.yaml": policy, "go.mod": "module a\n\ngo 1.24\n", "a.go": clean, "a_test.go": "package a\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\n" +
		"func TestSame(t *testing.T) { _ = os.WriteFile(\"a.go\", []byte(" + strconv.Quote(clean) + "), 0o644) }\n"})
	program, err := exec.LookPath("go")
	must(t, err)
	// This go holds the lint back until the tests have had time to run, if they were started.
	must(t, os.WriteFile(filepath.Join(dir, "go"), fmt.Appendf(nil, `#!/bin/sh
case "$*" in
*/held*) echo >>%[1]s/early ;;
vet*) sleep 0.2; if [ -e %[1]s/early ]; then for i in $(seq 30); do grep -q 'n = n' a.go && sleep 0.1; done; fi ;;
esac
exec %[2]s "$@"
`, dir, program), 0o755))
	w = w.with("PATH=" + dir + string(os.PathListSeparator) + os.Getenv("PATH"))
	for _, comment := range []string{"// One.\n", "// Two.\n"} {
		w.write("a.go", flawed+comment)
		w.check().is(evidence.Fail, "flag F18", "refuse F01").counts(1, 0, 0).run.says("self-assignment")
	}
	if count("early") != 1 {
		t.Error("the second check did not start its tests beside the lint")
	}
}

func TestCheckRefusesPythonThatDoesNotCompile(t *testing.T) {
	t.Parallel()
	needs(t, "python3")
	w := newRepo(t, map[string]string{"old.py": "print 'two'\n", "test_a.py": "import unittest\n\n\nclass A(unittest.TestCase):\n    def test_a(self):\n        self.assertEqual(1, 1)\n"})
	w.write("old.py", "# It never did.\nprint 'two'\n")
	w.steer("check").exits(0).says("as it does on the base")
	w.write("new.py", "def broken(:\n")
	w.steer("check").exits(1).says("F01", "new.py:1")
}
