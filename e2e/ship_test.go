package e2e

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
)

// The whole job, as the README tells it: on a Go project, with nothing committed by the user on the way.
func TestFromInstallToVerify(t *testing.T) {
	t.Parallel()
	w := newRepo(t, map[string]string{
		"go.mod":       "module calc\n\ngo 1.21\n",
		"calc.go":      "package calc\n\nfunc Neg(a int) int { return -a }\n",
		"calc_test.go": "package calc\n\nimport \"testing\"\n\nfunc TestNeg(t *testing.T) {\n\tif Neg(1) != -1 {\n\t\tt.Fatal(Neg(1))\n\t}\n}\n",
		"agent.sh": `grep -q 'Add MUST' || exit 1
printf 'package calc\n\nfunc Add(a, b int) int { return a + b }\n' >add.go
printf 'package calc\n\nimport "testing"\n\nfunc TestAdd(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fatal(Add(2, 3))\n\t}\n}\n' >add_test.go
printf '| Clause | Result | Tests |\n|---|---|---|\n| 1.1 | met | TestAdd |\n\n| Edge case | Expected | Tests |\n|---|---|---|\n| overflow | wraps | |\n' >"$STEER_REVIEW"
`,
	})
	start := w.git("rev-parse", "HEAD")
	w.atTerminal(nil, "install").exits(0)
	added := w.atTerminal(enrols, "approver", "add", "mai").exits(0).neverSays(passphrase)
	w.atTerminal(nil, "task", "new", "Add two numbers", "--module", "calc",
		"--clause", "Add MUST return the sum.", "--criterion", "2 and 3 make 5 - test: `add_test.go::TestAdd`").exits(0)
	w.atTerminal(nil, "ship", "--agent-cmd", "sh agent.sh").exits(0).says("Nothing to ship", "1 in draft")
	w.atTerminal(nil, "task", "audit", "calc-1").exits(0).says("ready_to_implement")

	w.atTerminal([]string{"Approve?", "y", "passphrase of", passphrase, "Approve?", "y"}, "ship", "--agent-cmd", "sh agent.sh").exits(0).says(
		"gate 1", "+func Add(a, b int)", "1.1 Add MUST return the sum.", "agent: met", "overflow → wraps",
		"gate 2", "build", "lint", "Coverage: 100%", "TestAdd: passes now", "landed on main").neverSays(passphrase)

	w.holds("add.go", "func Add")
	w.holds("docs/tasks/BACKLOG.md", "- [done] TASK-CALC-001")
	if status := w.git("status", "--porcelain"); status != "?? .agents/\n?? .gitignore\n?? AGENTS.md" {
		t.Errorf("left uncommitted:\n%s", status)
	}
	w.verifies(start).exits(1).says("--trust")
	fingerprint := regexp.MustCompile(`SHA256:\S+`).FindString(added.stdout)
	w.verifies(start, "--trust", fingerprint, "--rerun").exits(0).says("TASK-CALC-001", "signed by mai", "2 passed")
	w.atTerminal(nil, "verify", "--base", start, "--trust", fingerprint).exits(0)
	w.steer("doctor").exits(0)
}

func TestWithNoTerminalShipHaltsAtEachGate(t *testing.T) {
	t.Parallel()
	w := newGated(t, 2)
	w.steer("ship").exits(2).says("--agent-cmd")
	w.steer("ship", "--agent-cmd", agent).exits(3).says("gate 1", "steer review")
	w.isAt(1, "reviewing")
	w.steer("ship", "--agent-cmd", agent).exits(3).neverSays("attempt")
	w.isAt(2, "ready_to_implement")
	w.steer("review").exits(0).says("+feature 1", "1.1 The list MUST", "clause review is absent", "edge-case matrix is absent")
	w.steer("status").exits(0).says("Waiting for a human", taskID(1))
	w.isClean()

	w.sign("approve").exits(0).says("+feature 1")
	w.isAt(1, "ready_to_test")
	w.steer("ship").exits(3).says("gate 2")
	w.isAt(1, "testing")
	w.steer("review").exits(0).says("feature_1", "2 passed")
	w.sign("approve", "--reason", "seen it run").exits(0)
	w.steer("ship").exits(0).says("landed on main")
	w.isAt(1, "done")
	w.isClean()
	w.verifies("base").exits(0).neverSays("other")

	var log struct {
		Rows []struct {
			Op    string
			Extra map[string]any
		}
	}
	w.steer("memory", "log", "--limit", "1000", "--json").exits(0).decode(&log)
	var moves []string
	for _, row := range log.Rows {
		if e := row.Extra; row.Op == "memory.status_overridden" && e["task_id"] == taskID(1) {
			moves = append(moves, strings.Join([]string{e["actor"].(string), e["prior_status"].(string), e["new_status"].(string), e["reason"].(string)}, " "))
		}
	}
	if got := strings.Join(moves, "\n"); len(moves) != 2 ||
		!strings.Contains(got, "mai reviewing ready_to_test approved") || !strings.Contains(got, "mai testing done seen it run") {
		t.Errorf("the verdicts' rows:\n%s", got)
	}
}

func TestStockSSHKeygenAcceptsAVerdict(t *testing.T) {
	t.Parallel()
	needs(t, "ssh-keygen")
	w := newGated(t, 1)
	w.shipTask(1)
	var receipt struct {
		Verdicts []struct{ Statement, Signature string }
	}
	must(t, json.Unmarshal([]byte(w.read(receiptFile(1))), &receipt))
	if len(receipt.Verdicts) != 2 {
		t.Fatalf("%d verdicts", len(receipt.Verdicts))
	}
	w.write("signers", w.steer("approver", "list", "--allowed-signers").exits(0).stdout)
	for _, v := range receipt.Verdicts {
		w.write("signature", v.Signature)
		for statement, code := range map[string]int{v.Statement: 0, v.Statement + " ": 255} {
			cmd := w.command("ssh-keygen", "-Y", "verify", "-f", "signers", "-I", "mai", "-n", "steersman", "-s", "signature")
			cmd.Stdin = strings.NewReader(statement)
			w.run(cmd).exits(code)
		}
	}
}

func TestRejectionReachesTheNextBrief(t *testing.T) {
	t.Parallel()
	w := newGated(t, 1)
	w.toGate(1)
	w.sign("reject", "--reason", "name it in the README too").exits(0)
	w.isAt(1, "ready_to_implement")
	w.holds(taskFile(1), "routed_back_count: 1", "entered_via: rework")
	w.steer("ship", "--agent-cmd", `brief=$(cat); echo "$brief"; grep -c feature list.txt; git apply "$(echo "$brief" | grep -o '/.*previous.patch')"`).
		exits(3).says("name it in the README too", "\n0\n")
	w.land(1)
	w.holds(taskFile(1), "routed_back_count: 1", "status: done")
	w.holds(receiptFile(1), "name it in the README too")
	w.isClean()
	w.verifies("base").exits(0)
}

func TestBreakerThenAHumanDecides(t *testing.T) {
	t.Parallel()
	long(t)
	w := newGated(t, 2)
	broken := w.steer("ship", "--agent-cmd", `grep 'Failures in a row'; echo false >tests/feature_1.sh; echo all tests pass`).exits(1).
		says("attempt 5", "circuit_breaker_5_consecutive_test_failures", "Failures in a row: 4 of 5")
	broken.neverSays("attempt 6")
	if c := w.card(1); c.Status != "ready_to_implement" || c.RoutedBackCount != 1 {
		t.Fatalf("%+v", c)
	}
	w.lacks("tests/feature_1.sh")

	handsBack := `steer task handback $STEER_TASK --reason "the list is too short"`
	w.steer("ship", "--agent-cmd", handsBack).exits(1).says("the list is too short")
	w.steer("ship", "--agent-cmd", handsBack).exits(3).says("a human decides")
	w.holds(taskFile(1), "routed_back_count: 3")
	w.replace(taskFile(1), "routed_back_count: 3", "routed_back_count: 0")
	w.steer("task", "start", taskID(1)).exits(3)
	w.steer("task", "next").exits(0).says(taskID(2))
	w.steer("review").exits(0).says("the list is too short", "circuit_breaker")
	w.sign("approve").exits(0)
	w.shipTask(1)
	w.verifies("base").exits(0)
}

func TestTheAgentsReviewMustBeWhole(t *testing.T) {
	t.Parallel()
	w := newGated(t, 1)
	w.replace(taskFile(1), "feature 1.\n", "feature 1.\n- 1.2 It MUST keep the other lines.\n")
	w.workByHand(1)
	submit := func(rows string) result {
		w.write(w.home+"/review.md", "| Clause | Result | Tests |\n|---|---|---|\n"+rows)
		return w.steer("task", "submit", taskID(1), "--review", w.home+"/review.md")
	}
	submit("| 1.1 | met | feature_1 |\n").exits(1).says("1.2")
	submit("| 1.1 | met | feature_1 |\n| 1.2 | met | keeps_lines |\n").exits(1).says("keeps_lines")
	w.isAt(1, "implementing")
	submit("| 1.1 | met | feature_1 |\n| 1.2 | partly met | list |\n").exits(3)
	w.steer("review").says("clause 1.2 is partly met", "edge-case matrix is absent").neverSays("clause review is absent")
}

func TestByHand(t *testing.T) {
	t.Parallel()
	w := newGated(t, 2)
	w.writeTask(2, "depends_on: ["+taskID(1)+"]\n")
	w.commit("Order the tasks")
	w.steer("task", "start", taskID(2)).exits(1).says("depends on " + taskID(1))
	w.steer("task", "submit", taskID(1)).exits(1).says("steer task start")
	w.steer("task", "start", taskID(1)).exits(0).says("steer task handback")
	w.holds("docs/tasks/BACKLOG.md", "- [implementing] "+taskID(1))
	w.steer("task", "submit", taskID(1)).exits(1).says("F12")
	w.atTerminal(nil, "approve", taskID(1)).exits(1).says("waits for no verdict")

	w.run(w.with("STEER_TASK="+taskID(1)).command("sh", "do-task.sh")).exits(0)
	w.steer("check").exits(0).says(taskID(1))
	w.steer("task", "submit", taskID(1)).exits(3)
	w.holds(taskFile(1), "status: reviewing")
	w.sign("approve").exits(0)
	w.commit("Work on it")
	w.verifies("base").exits(0).says("ready_to_test")
	w.steer("task", "submit", taskID(1)).exits(3).says("gate 2")
	w.sign("approve").exits(0)
	w.isAt(1, "done")

	// The next task is not charged with the first, even with nothing committed in between.
	w.git("reset", "-q", "HEAD~")
	w.workByHand(2)
	w.steer("task", "submit", taskID(2)).exits(3)
	w.steer("review").says("+feature 2").neverSays("+feature 1")
	w.sign("approve", "--both").exits(0)
	w.commit("Both tasks")
	w.verifies("base").exits(0).says("2 tasks")
}

func TestUncommittedWorkIsNeverTouched(t *testing.T) {
	t.Parallel()
	w := newGated(t, 1)
	w.write("README.md", "staged\n")
	w.git("add", "README.md")
	w.write("README.md", "and edited again\n")
	w.write("notes.txt", "untracked\n")
	w.write("docs/tasks/BACKLOG.md", w.read("docs/tasks/BACKLOG.md")+"\nMy own remark.\n")
	w.replace("list.txt", "line 99\n", "mine\n")
	w.toGate(1)
	w.sign("approve", "--both").exits(0)

	w.steer("ship").exits(1).says("list.txt", "--branch")
	w.holds("list.txt", "mine", "line 10\n")
	w.replace("list.txt", "mine\n", "line 99\n")

	w.write(".git/info/exclude", "tests/feature_1.sh\n")
	w.write("tests/feature_1.sh", "mine, and ignored\n")
	w.steer("ship").exits(1).says("tests/feature_1.sh")
	w.holds("tests/feature_1.sh", "mine, and ignored")
	must(t, os.Remove(w.path("tests/feature_1.sh")))

	w.steer("ship").exits(0)
	if got, want := w.git("status", "--porcelain"), "MM README.md\n M docs/tasks/BACKLOG.md\n?? notes.txt"; got != want {
		t.Errorf("status:\n%s\nwant:\n%s", got, want)
	}
	if w.git("show", ":README.md") != "staged" || w.read("README.md") != "and edited again\n" || strings.Contains(w.git("show", "HEAD"), "My own remark") {
		t.Error("the user's work was touched")
	}
	w.holds("docs/tasks/BACKLOG.md", "My own remark.", "[done]")
}

func TestBranchFlagLeavesTheCheckoutAlone(t *testing.T) {
	t.Parallel()
	w := newGated(t, 1)
	w.toGate(1, "--branch")
	w.land(1)
	w.isClean()
	if w.git("rev-parse", "main") != w.git("rev-parse", "base") {
		t.Error("main moved")
	}
	w.steer("ship", "--agent-cmd", agent).exits(0).says("Nothing to ship")
	w.git("switch", "-q", "steer/"+taskID(1))
	w.isAt(1, "done")
	w.verifies("base").exits(0).says(taskID(1))
}

func TestAMovedBranchIsCheckedAgain(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		file, old, replacement string
		code                   int
		says                   string
	}{
		"it still holds": {"list.txt", "line 50\n", "fifty\n", 0, "landed on main"},
		"it conflicts":   {"list.txt", "line 10\n", "ten\n", 1, "conflicts with main"},
		"it now fails":   {"tests/list.sh", "test -s", "grep -qx 'line 10'", 1, "fails on top of main"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newGated(t, 1)
			w.toGate(1)
			w.sign("approve", "--both").exits(0)
			w.replace(c.file, c.old, c.replacement)
			moved := w.commit("Meanwhile")
			w.steer("ship").exits(c.code).says(c.says)
			if c.code != 0 {
				if got := w.card(1); got.Status != "ready_to_implement" || got.RoutedBackCount != 1 || w.git("rev-parse", "HEAD") != moved {
					t.Fatalf("%+v", got)
				}
				return
			}
			w.holds("list.txt", "fifty", "feature 1")
			w.verifies(moved).exits(0).neverSays("other")
			w.verifies("base").exits(0).says("other  list.txt")
		})
	}
}

func TestItLandsOnTheBranchWhereItBegan(t *testing.T) {
	t.Parallel()
	w := newGated(t, 1)
	w.toGate(1)
	w.git("switch", "-qc", "elsewhere")
	w.land(1)
	w.isClean()
	w.lacks("tests/feature_1.sh")
	w.git("switch", "-q", "main")
	w.verifies("base").exits(0).says(taskID(1))
}

func TestTheRepositorysProgramsAreNeverRun(t *testing.T) {
	t.Parallel()
	w := newGated(t, 1)
	w.write(".gitattributes", "*.txt diff=spy -diff\n")
	w.commit("Hide the list")
	w.write(".git/info/attributes", "* filter=spy\n")
	spy := "touch " + w.home + "/ran; cat"
	for _, key := range []string{"filter.spy.clean", "filter.spy.smudge", "diff.spy.textconv", "diff.external", "core.fsmonitor"} {
		w.git("config", key, spy)
	}
	for _, hook := range []string{"reference-transaction", "post-index-change", "post-checkout"} {
		w.write(".git/hooks/"+hook, "#!/bin/sh\n"+spy)
		must(t, os.Chmod(w.path(".git/hooks/"+hook), 0o755))
	}
	w.toGate(1)
	w.steer("review").says("+feature 1")
	w.land(1)
	w.holds("list.txt", "feature 1")
	w.lacks(w.home + "/ran")
}

func TestOutputCannotActOnTheTerminal(t *testing.T) {
	t.Parallel()
	w := newGated(t, 1)
	w.steer("ship", "--agent-cmd", agent+`; printf 'a\033[2Kb\342\200\256c\n' | tee -a README.md`).exits(3).neverSays("\x1b", "\u202e")
	w.steer("review").says(`+a\x1b[2Kb\u202ec`).neverSays("\x1b", "\u202e")
	w.steer("review", "--json").neverSays("\x1b", "\u202e")
}

func TestDemo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w = w.with("TMPDIR=" + w.dir)
	var stopped struct{ Dir, Next string }
	w.steer("demo", "--json").exits(0).says("scripted agent", "F05", "attempt 2", "gate 1").decode(&stopped)
	if !strings.Contains(stopped.Next, stopped.Dir) {
		t.Fatalf("%+v", stopped)
	}
	dialogue := append(append([]string{}, enrols...), "Approve?", "y", "passphrase of", passphrase, "Approve?", "y")
	w.atTerminal(dialogue, "demo", stopped.Dir).exits(0).says("gate 2", "landed on main", "Verified: 1 task")
	w.lacks(w.home + "/.config/steer")
}
