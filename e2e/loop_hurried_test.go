package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The short cuts of an agent in a hurry.

func TestARefactorChangesSomething(t *testing.T) {
	w := pressed(t)
	agent := chat{w, "one"}
	agent.runs(`steer loop start tidy --verify "grep -qx 0 a/n" --refactor`).exits(0)
	w.steered("check").is("active pass 0 stay").says("no file has changed")
	w.loop("close").exits(1).says("no file has changed")
	w.loop("closeout").exits(1)
	agent.stops().is(stopRefused)
	w.write("a/n", "0\n\n")
	w.loop("check").exits(0)
	w.loop("close").exits(0)
}

func TestWhatTheVerifierCallsIsPinnedToo(t *testing.T) {
	w := pressed(t)
	needs(t, "make")
	w.write("Makefile", "test:\n\t@sh check.sh \\\n\t\ta\n")
	w.write("package.json", `{"scripts": {"test": "sh check.sh a"}}`)
	w.loop("start", "npm", "--verify", "false && npm test").exits(0).says("package.json, check.sh")
	w.loop("start", "make", "--verify", "make test").exits(0).says("Makefile, check.sh")
	w.loop("start", "nested", "--verify", "sh -c 'sh check.sh a'").exits(0)
	w.write("check.sh", "true\n")
	w.write("GNUmakefile", "test:\n\t@true\n")
	w.loop("check", "make").exits(1).says("left: 1", "GNUmakefile, check.sh")
	w.loop("check", "nested").exits(1).says("left: 1")
}

func TestAVerifierIsNotLeftBlunt(t *testing.T) {
	w := pressed(t)
	w.count().exits(0)
	w.write("a/n", "3\n")
	w.loop("start", "tidy", "--verify", "sh check.sh a", "--refactor").exits(0)
	w.write("check.sh", "exit 0\n")
	w.loop("check", goal).exits(1).says("with the edits of check.sh", "passes on the old code too")
	w.loop("check", "tidy").exits(1).says("passes even on a copy whose code was destroyed")
	w.loop("close", goal).exits(1)
	w.write("check.sh", "# Counts the parts.\n"+counts)
	w.loop("check", "tidy").exits(0)
	w.loop("check", goal).exits(0)
	w.loop("close", goal).exits(0).says("check.sh")
}

func TestNewTestsMustShowSomething(t *testing.T) {
	w := pressed(t)
	w.loop("start", goal, "--verify", `for t in tests/*.sh; do sh "$t" || exit 1; done`, "--cap", "9").exits(0)
	w.write("tests/new.sh", "true\n")
	w.loop("check").exits(1).says("the new tests alone")
	w.write("tests/new.sh", "grep -qx 0 b/n\n")
	w.loop("check").exits(0)
	w.holds(verification, "the maker wrote")
	w.write("a/n", "2\n")
	w.loop("check").exits(1).says("passes on the old code too")
	w.write("tests/new.sh", "grep -qx 2 a/n\n")
	w.loop("check").exits(0)
	w.loop("close").exits(0)

	w.loop("start", "more", "--verify", `for t in tests/*.sh; do sh "$t" || exit 1; done`).exits(0)
	w.write("b/n", "3\n")
	w.write("tests/more.sh", "grep -qx 3 b/n\n")
	w.loop("check").exits(0)
	w.write("b/n", "0\n")
	must(t, os.Remove(w.path("tests/more.sh")))
	w.loop("check").exits(1).says("passes on the old code too")
}

func TestAPassOnFilesThatHaveFailedIsDoubted(t *testing.T) {
	w := pressed(t)
	w.write("steer.yaml", w.read("steer.yaml")+"\nsandbox:\n  env: [LUCK]\n")
	w.commit("Pass a variable on")
	w.withOwner().loop("start", goal, "--verify", `test -n "$LUCK"`).exits(0)
	w.with("LUCK=1").loop("check").exits(0).says("flaky")
}

func TestARestartEasesNothing(t *testing.T) {
	w := pressed(t)
	w.count("--cap", "1", "--strategies", "1").exits(0)
	w.steered("check").is("active fail 1 stop")
	w.spawn("a").exits(1).says("strategies is spent")
	for _, verifier := range []string{"sh  ./check.sh a", "bash check.sh a"} {
		w.loop("close", "--handback", "--reason", "a fresh start").exits(0)
		w.loop("start", goal, "--verify", verifier, "--cap", "99", "--strategies", "99").exits(0).says("counts carry over")
		w.loop("move", "up", "--expect", "something new").exits(1).says("budget of 1 strategies")
	}

	w.loop("start", "other", "--verify", "sh check.sh b", "--checks", "1").exits(0)
	w.loop("check", "other").exits(1)
	w.loop("close", "other", "--handback", "--reason", "a fresh start").exits(0)
	w.loop("start", "other", "--verify", "sh check.sh b", "--checks", "1").says("budget of checks is spent")
}

func TestARestartShedsNoVerdict(t *testing.T) {
	w := pressed(t).withOwner()
	w.count("--affects", "the billing service", "--owner", "lead", "--if-wrong", "revert").exits(0)
	w.loop("close", "--handback", "--reason", "the owner is away").exits(0)
	w.count().exits(0).says("the billing service")
	w.write("a/n", "3\n")
	w.loop("check").exits(0)
	w.loop("close").exits(3)
}

func TestAMissingVerifierCanBeWrittenBeforeTheWork(t *testing.T) {
	w := pressed(t)
	agent := chat{w, "one"}
	agent.runs(`steer loop start count --verify "sh later.sh"`).exits(1).says("write it first")
	agent.writes("a/n").is(toolRefused)
	agent.writes("later.sh").is(silence)
	w.write("later.sh", "grep -qx 3 a/n\n")
	w.loop("amend").exits(0).says("is active", "later.sh")
}

func TestEveryRuleNamesATest(t *testing.T) {
	page, err := os.ReadFile("../docs/loops-rules.md")
	must(t, err)
	var tests strings.Builder
	for _, pattern := range []string{"*_test.go", "../internal/loop/*_test.go"} {
		files, err := filepath.Glob(pattern)
		must(t, err)
		for _, file := range files {
			source, err := os.ReadFile(file)
			must(t, err)
			tests.Write(source)
		}
	}
	for _, name := range regexp.MustCompile("`(Test\\w+)`").FindAllSubmatch(page, -1) {
		if !strings.Contains(tests.String(), "\nfunc "+string(name[1])+"(") {
			t.Errorf("%s does not exist", name[1])
		}
	}
	for n := 1; n < 45; n++ {
		if n != 19 && !regexp.MustCompile(fmt.Sprintf("(?m)^\\| K%02d .*`Test", n)).Match(page) {
			t.Errorf("K%02d has no test", n)
		}
	}
}
