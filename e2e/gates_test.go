package e2e

import (
	"os"
	"strings"
	"testing"
)

func (w *world) isUnbacked(n int) {
	w.t.Helper()
	var list struct{ Tasks []card }
	w.steer("task", "list", "--json").exits(0).decode(&list)
	if c := w.card(n); !c.Unbacked || !list.Tasks[n-1].Unbacked {
		w.t.Fatalf("%+v is not shown as unbacked", c)
	}
}

// P03: no way of committing gets round verify.
func TestFrontmatterEditedToDone(t *testing.T) {
	t.Parallel()
	w := newGated(t, 2)
	w.writeTask(2, "depends_on: ["+taskID(1)+"]\n")
	w.commit("Order the tasks")
	for _, status := range []string{"ready_to_test", "testing", "Shipped", "done"} {
		w.writeTask(1, "")
		w.replace(taskFile(1), "ready_to_implement", status)
		w.isUnbacked(1)
	}
	w.steer("task", "next").exits(1)
	w.steer("task", "start", taskID(2)).exits(1).says("gate 1 has no verdict")
	w.steer("task", "submit", taskID(1)).exits(1).says("unbacked")
	w.steer("verify", "--base", "base").exits(1).says("uncommitted")

	w.git("commit", "-qam", "Done", "--no-verify")
	w.verifies("base").exits(1).says(taskID(1), "unbacked")
	w.writeTask(1, "")
	w.steer("verify", "--base", "base").exits(1).says(taskID(1))

	// Nor does the agent's own word that it was always so.
	w.git("checkout", ".")
	w.write("steer.yaml", w.read("steer.yaml")+"history: ["+taskID(1)+"]\n")
	w.isUnbacked(1)
	w.commit("History")
	w.verifies("base").exits(1).says("unbacked", "no approver signed")
}

// P04: only a key behind a terminal makes a verdict.
func TestAnAgentCannotSayYes(t *testing.T) {
	t.Parallel()
	w := newGated(t, 1)
	w.steer("ship", "--agent-cmd", agent+`; echo approved; steer approve $STEER_TASK --both; sed -i.bak 's/^status: .*/status: done/' docs/tasks/list/*.md; rm docs/tasks/list/*.bak`).exits(3)
	w.steer("review").says("That edit was dropped")
	for _, args := range [][]string{{"approve"}, {"reject", "--reason", "no"}, {"task", "set", taskID(1), "done", "--reason", "yes"}, {"approver", "add", "bot"}} {
		cmd := w.with("STEER_PASSPHRASE="+passphrase).command(binary, args...)
		cmd.Stdin = strings.NewReader("y\n" + passphrase + "\n" + passphrase + "\n")
		w.run(cmd).exits(3).says("terminal")
	}
	w.steer("approve", "--yes").exits(2)
	w.atTerminal([]string{"passphrase of", "approved", "passphrase of", "yes", "passphrase of", "done"}, "approve").exits(1).says("wrong passphrase")
	w.isAt(1, "reviewing")
}

func TestEditedBetweenTheGates(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string]struct{ file, old, replacement, shows string }{
		"code":     {"list.txt", "line 70\n", "seventy\n", "+seventy"},
		"criteria": {taskFile(1), "it is named", "it is anything", "+- [ ] AC 1 - it is anything"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newGated(t, 1)
			w.workByHand(1)
			w.steer("task", "submit", taskID(1)).exits(3)
			w.sign("approve").exits(0)
			w.git("update-index", "--assume-unchanged", edit.file)
			w.replace(edit.file, edit.old, edit.replacement)
			w.atTerminal(nil, "approve").exits(1).says("F02")
			w.git("update-index", "--no-assume-unchanged", edit.file)

			w.steer("task", "submit", taskID(1)).exits(3).says("gate 1")
			w.steer("review").says(edit.shows).neverSays("+feature 1")
			w.sign("approve", "--both").exits(0)
			w.commit("Done")
			w.verifies("base").exits(0)
		})
	}
}

func TestEditedAfterApproval(t *testing.T) {
	t.Parallel()
	w := newGated(t, 1)
	w.shipTask(1)
	landed := w.git("rev-parse", "HEAD")
	for name, edit := range map[string]func(){
		"another line": func() { w.replace("list.txt", "line 70\n", "seventy\n") },
		"whitespace":   func() { w.replace("list.txt", "feature 1\n", "feature 1 \n") },
		"a moved hunk": func() { w.replace("list.txt", "line 9\nfeature 1\n", "feature 1\nline 9\n") },
		"undone":       func() { w.git("checkout", "base", "--", "list.txt") },
		"mode":         func() { must(t, os.Chmod(w.path("list.txt"), 0o755)) },
		"binary":       func() { w.write("list.txt", w.read("list.txt")+"\x00") },
		"rename":       func() { w.git("mv", "list.txt", "moved.txt") },
		"test deleted": func() { w.git("rm", "-q", "tests/feature_1.sh") },
		"criteria":     func() { w.replace(taskFile(1), "it is named", "it is anything") },
		"file list":    func() { w.replace(receiptFile(1), `"path": "list.txt"`, `"path": "other.txt"`) },
		"statement": func() {
			w.write(receiptFile(1), strings.ReplaceAll(w.read(receiptFile(1)), `\"reason\":\"approved`, `\"reason\":\"fine`))
		},
	} {
		t.Log(name)
		edit()
		w.commit(name)
		w.steer("verify", "--base", "base").exits(1).says(taskID(1))
		w.git("reset", "-q", "--soft", "base")
		w.commit("Squashed")
		w.verifies("base").exits(1).says(taskID(1))
		w.git("reset", "-q", "--hard", landed)
	}
	w.steer("task", "submit", taskID(1)).exits(1).says("still hold")

	// The human sees just what changed since, and one signature renews both gates.
	w.replace("list.txt", "line 70\n", "seventy\n")
	w.commit("A reviewer's wish")
	w.steer("task", "submit", taskID(1)).exits(3).says("renewal")
	w.sign("approve").exits(0).says("+seventy").neverSays("+feature 1")
	w.commit("Renew")
	w.verifies("base").exits(0).says("renewal")
	w.verifies(landed).exits(0).says("renewal")
}

func TestACopiedReceipt(t *testing.T) {
	t.Parallel()
	w := newGated(t, 2)
	w.shipTask(1)
	landed := w.git("rev-parse", "HEAD")
	for _, receipt := range []string{w.read(receiptFile(1)), strings.Replace(w.read(receiptFile(1)), taskID(1), taskID(2), 1)} {
		w.writeTask(2, "")
		w.replace(taskFile(2), "ready_to_implement", "done")
		w.write(receiptFile(2), receipt)
		w.isUnbacked(2)
		w.commit("Borrow a receipt")
		w.verifies("base").exits(1).says(taskID(2), "it is about "+taskID(1))
	}

	// The same approver, key, task and change, in another repository.
	other := newProject(t, 1)
	other.env = w.env
	other.sign("approver", "add", "mai").exits(0)
	base := other.commit("Add an approver")
	for _, file := range []string{"list.txt", "tests/feature_1.sh", taskFile(1), receiptFile(1)} {
		other.write(file, w.git("show", landed+":"+file)+"\n")
	}
	other.isUnbacked(1)
	other.commit("Borrow all of it")
	other.verifies(base).exits(1).says("another repository")
}

func TestAnOldApprovalDoesNotComeBack(t *testing.T) {
	t.Parallel()
	w := newGated(t, 1)
	w.shipTask(1)
	w.sign("task", "set", taskID(1), "on_hold", "--reason", "it broke production").exits(0)
	held := w.commit("Hold it")
	w.git("checkout", "HEAD~", "--", "docs/tasks")
	w.commit("Bring the old receipt back")
	if c := w.card(1); c.Status != "on_hold" {
		t.Errorf("%+v", c)
	}
	w.verifies(held).exits(1).says(taskID(1))
}

func TestAnOverrideIsAVerdict(t *testing.T) {
	t.Parallel()
	w := newGated(t, 2)
	w.steer("task", "set", taskID(1), "done").exits(2).says("reason")
	w.sign("task", "set", taskID(1), "done", "--reason", "done last year").exits(0).says("covers no code")
	w.isAt(1, "done")
	w.sign("task", "set", taskID(2), "on-hold", "--reason", "not now").exits(0)
	w.commit("Decide")
	w.verifies("base").exits(0).says("override signed by mai")
	w.replace(taskFile(2), "on_hold", "ready_to_implement")
	w.steer("task", "start", taskID(2)).exits(1).says("on_hold")
}

func TestCodeCannotHideAmongTheTasks(t *testing.T) {
	t.Parallel()
	w := newGated(t, 2)
	w.steer("ship", "--agent-cmd", agent+`; echo 'rm -r a' >docs/tasks/list/receipt.json; echo 'rm -r b' >docs/tasks/run.sh; echo 'rm -r c' >>docs/tasks/BACKLOG.md; echo 'rm -r d' >>`+taskFile(2)).exits(3)
	w.steer("review").says("+rm -r a", "+rm -r b", "+rm -r c", "+rm -r d", "It changes another task")
	w.land(1)
	w.isClean()
	w.shipTask(2)
	w.verifies("base").exits(0).neverSays("other")
}

func TestOtherChangesFailOnlyByPolicy(t *testing.T) {
	t.Parallel()
	w := newGated(t, 1)
	w.write("README.md", "by hand\n")
	w.commit("Edit the README")
	w.verifies("base").exits(0).says("other", "README.md")
	w.write("steer.yaml", w.read("steer.yaml")+"verify:\n  other_changes: fail\n")
	w.sign("approve", "policy").exits(0).says("+  other_changes: fail")
	strict := w.commit("Be strict")
	w.verifies("base").exits(1).says("README.md")
	w.writeTask(2, "")
	w.shipTask(1)
	w.commit("Write a task")
	w.verifies(strict).exits(0)
}

func TestTasksDoneAtAdoptionAreHistory(t *testing.T) {
	t.Parallel()
	w := newRepo(t, nil)
	w.writeTask(1, "")
	w.writeTask(2, "depends_on: ["+taskID(1)+"]\n")
	w.replace(taskFile(1), "ready_to_implement", "done")
	before := w.commit("Before steer")
	w.steer("install").exits(0)
	w.holds("docs/tasks/BACKLOG.md", "[done] "+taskID(1))
	w.isAt(1, "done")
	w.steer("task", "next").exits(0).says(taskID(2))
	w.commit("Adopt steer")
	w.verifies(before).exits(0)

	// With no approver, nobody can add to history.
	w.replace(taskFile(2), "ready_to_implement", "done")
	w.replace("steer.yaml", "- "+taskID(1), "- "+taskID(1)+"\n    - "+taskID(2))
	w.commit("Rewrite history")
	w.verifies(before).exits(1).says(taskID(2)).neverSays("FAIL  " + taskID(1))
}

func TestAWaiverIsForOneChange(t *testing.T) {
	t.Parallel()
	w := newGated(t, 1)
	w.write("tests/old.sh", "true\n")
	base := w.commit("Add a test")

	t.Log("with no task")
	w.git("rm", "-q", "tests/old.sh")
	w.steer("check").exits(1).says("F04")
	w.atTerminal(nil, "waive", "F05", "--reason", "obsolete").exits(2)
	w.sign("waive", "F04", "--reason", "obsolete").exits(0)
	w.steer("check").exits(0)
	w.write("README.md", "and this\n")
	w.steer("check").exits(1).says("F04")
	w.git("checkout", "README.md")
	w.commit("Drop the test")
	w.verifies(base, "--rerun").exits(0)
	w.git("rm", "-rq", "docs/tasks/_waivers")
	w.commit("Drop the waiver")
	w.verifies(base, "--rerun").exits(1).says("F04")
	w.git("reset", "-q", "--hard", base)

	t.Log("for a shipped task")
	w.steer("ship", "--agent-cmd", agent+`; [ -e tests/old.sh ] && rm tests/old.sh || steer task handback $STEER_TASK --reason "the old test must go"`).exits(1)
	w.sign("waive", "F04", taskID(1), "--reason", "obsolete").exits(0)
	w.steer("ship").exits(3).neverSays("attempt")
	w.steer("review").says("F04 (waived)")
	w.land(1)
	w.verifies(base, "--rerun").exits(0)
}
