package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// newGuarded is newGated with two more approvers, whose keys are here too, and a rule for modules.
func newGuarded(t *testing.T, tasks int, modules string) *world {
	t.Helper()
	w := newGated(t, tasks)
	w.atTerminal(slices.Concat(enrols, signs), "approver", "add", "finance").exits(0)
	w.atTerminal(slices.Concat(enrols, signs), "approver", "add", "security", "--as", "mai").exits(0)
	w.write("steer.yaml", w.read("steer.yaml")+"modules:\n  "+modules+"\n")
	w.sign("approve", "policy", "--as", "mai").exits(0).neverSays("seconded")
	w.commit("Say who signs")
	w.git("tag", "-f", "base")
	return w
}

func TestAModuleTakesTwoOfItsNamedApprovers(t *testing.T) {
	t.Parallel()
	long(t)
	w := newGuarded(t, 2, "list: {approvers: [finance, security], signatures: 2}")
	w.toGate(1)
	w.steer("review", taskID(1)).says("needs the signature of finance and security")
	w.atTerminal(nil, "approve", taskID(1), "--as", "mai").exits(1).says("finance and security")
	w.sign("approve", taskID(1), "--both", "--as", "finance").exits(0).says("needs the signature of security")
	w.atTerminal(nil, "approve", taskID(1), "--as", "finance").exits(1)
	w.steer("ship", taskID(1)).exits(3).says("gate 1")
	w.steer("review", taskID(1)).says("finance has approved it")
	w.sign("approve", taskID(1)).exits(0).says("has passed gate 1") // one key is left that counts
	w.steer("ship", taskID(1)).exits(3).says("gate 2")
	w.land(1)
	if message := w.git("log", "-1", "--format=%B"); !strings.Contains(message, "Reviewed-by: finance, security") {
		t.Fatal(message)
	}
	w.verifies("base").exits(0)

	var receipt map[string]any
	must(t, json.Unmarshal([]byte(w.read(receiptFile(1))), &receipt))
	receipt["verdicts"] = receipt["verdicts"].([]any)[:3]
	short, err := json.Marshal(receipt)
	must(t, err)
	w.write(receiptFile(1), string(short))
	w.git("commit", "-qa", "--amend", "--no-edit")
	w.verifies("base").exits(1).says("unbacked", "needs the signature of security")
	if !w.card(1).Unbacked {
		t.Fatal("one signature backs the task")
	}

	w.atTerminal(nil, "approver", "remove", "finance").exits(1).says("modules.list names")

	// An override passes gates too.
	w.sign("task", "set", taskID(2), "done", "--reason", "elsewhere", "--as", "security").exits(3).says("signature of finance")
	w.isAt(2, "ready_to_implement")
	w.sign("task", "set", taskID(2), "done", "--reason", "elsewhere").exits(0)
	w.isAt(2, "done")
}

func TestAModulesRuleFollowsItsFilesAndOutlastsOneSignature(t *testing.T) {
	t.Parallel()
	long(t)
	w := newGuarded(t, 1, "books: {signatures: 2, paths: [LIST.txt]}")
	w.workByHand(1) // a task of another module
	w.steer("task", "submit", taskID(1)).exits(3)
	w.sign("approve", taskID(1), "--both", "--as", "mai").exits(0).says("1 of finance, security")

	// One approver's signature is for the change that they saw.
	w.replace("list.txt", "line 99\n", "slipped in\n")
	w.steer("task", "submit", taskID(1)).exits(3)
	w.sign("approve", taskID(1), "--both", "--as", "finance").exits(0).says("1 of mai, security")
	w.isAt(1, "reviewing")
	w.sign("approve", taskID(1), "--both", "--as", "security").exits(0)
	w.isAt(1, "done")
	done := w.commit("The task")
	w.verifies("base").exits(0)

	w.replace("steer.yaml", "signatures: 2, paths: [LIST.txt]", "signatures: 1")
	w.sign("approve", "policy", "--as", "mai").exits(0).says("seconded")
	loosened := w.commit("Loosen the rule")
	w.verifies(done).exits(0)
	w.steer("review", "policy").exits(0).says("-  books: {signatures: 2", "1 of finance, security")
	w.replace("list.txt", "line 98\n", "no task\n")
	w.commit("An edit with no task")
	w.verifies(loosened).exits(1).says("list.txt", "the module books needs")

	w.git("reset", "-q", "--hard", loosened)
	w.sign("approve", "policy", "--as", "finance").exits(0).neverSays("only once")
	seconded := w.commit("Second it")
	w.replace("list.txt", "line 98\n", "no task\n")
	w.commit("An edit with no task")
	w.verifies(seconded).exits(0)

	for rule, complaint := range map[string]string{
		"signatures: 4": "3 can sign", "approvers: [nobody]": "not an approver", "paths: ['a/**']": "has the path",
	} {
		w.git("checkout", "steer.yaml")
		w.replace("steer.yaml", "signatures: 1", rule)
		w.atTerminal(nil, "approve", "policy").exits(2).says(complaint)
	}
}

func TestWaiversAndRenewalsTakeAModulesSignatures(t *testing.T) {
	t.Parallel()
	long(t)
	w := newGuarded(t, 1, "list: {approvers: [finance, security], signatures: 2, paths: [tests/]}")
	w.write("tests/old.sh", "true\n")
	base := w.commit("Add a test")

	t.Log("a waiver with no task")
	w.git("rm", "-q", "tests/old.sh")
	for _, name := range []string{"finance", "finance", "mai"} {
		w.sign("waive", "F04", "--reason", "obsolete", "--as", name).exits(0).says("signature of security")
		w.steer("check").exits(1).says("F04")
	}
	w.sign("waive", "F04", "--reason", "obsolete", "--as", "security").exits(0).neverSays("others")
	w.steer("check").exits(0)
	w.git("reset", "-q", "--hard", base)
	w.git("clean", "-qfd", "docs")

	t.Log("a waiver for a task")
	w.workByHand(1)
	w.git("rm", "-q", "tests/old.sh")
	w.steer("task", "submit", taskID(1)).exits(1).says("F04")
	w.sign("waive", "F04", taskID(1), "--reason", "obsolete", "--as", "finance").exits(0).says("signature of security")
	w.steer("task", "submit", taskID(1)).exits(1).says("F04")
	w.sign("waive", "F04", taskID(1), "--reason", "obsolete", "--as", "security").exits(0).neverSays("others")
	w.steer("task", "submit", taskID(1)).exits(3)
	w.sign("approve", taskID(1), "--both", "--as", "finance").exits(0)
	w.sign("approve", taskID(1), "--both", "--as", "security").exits(0)
	w.commit("The task")
	w.verifies(base, "--rerun").exits(0)

	t.Log("a renewal")
	w.replace("list.txt", "line 70\n", "seventy\n")
	w.commit("A reviewer's wish")
	w.steer("task", "submit", taskID(1)).says("F04") // an edit ends a waiver
	w.sign("waive", "F04", taskID(1), "--reason", "obsolete", "--as", "finance").exits(0)
	w.sign("waive", "F04", taskID(1), "--reason", "obsolete", "--as", "security").exits(0)
	w.steer("task", "submit", taskID(1)).exits(3).says("renewal")
	w.sign("approve", taskID(1), "--as", "finance").exits(0).says("signature of security")
	w.git("add", "-A")
	w.git("commit", "-qm", "Half a renewal", "--allow-empty")
	w.verifies(base).exits(1).says(taskID(1))
	w.sign("approve", taskID(1), "--as", "security").exits(0).says("+seventy")
	w.commit("Renew")
	w.verifies(base, "--rerun").exits(0).says("renewal")
}
