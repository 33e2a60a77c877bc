package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

const passphrase = "a test key"

// signs is the dialogue of a command that asks for the approver's passphrase.
var signs = []string{"passphrase of", passphrase}

// enrols is the dialogue of making a key.
var enrols = []string{"New passphrase", passphrase, "again", passphrase}

// runTests speaks TAP: each script in tests/ is a test.
const runTests = `set -- tests/*.sh
echo "1..$#"
code=0
for test; do
	name=$(basename "$test" .sh)
	if sh "$test"; then echo "ok - $name"; else echo "not ok - $name"; code=1; fi
done
exit $code
`

// doTask is the whole work of task N: line 10*N of list.txt, or a file of its own, says that it is done.
const doTask = `n=$(expr "${STEER_TASK##*-}" + 0)
if [ "$1" = apart ]; then file=part$n.txt; echo "feature $n" >$file
else file=list.txt; edited=$(sed "s/^line ${n}0\$/feature $n/" $file); echo "$edited" >$file; fi
echo "grep -qx 'feature $n' $file" >tests/feature_$n.sh
`

const agent = "sh do-task.sh"

// newProject is a repository with a quick test suite, steer installed, and tasks that are ready.
func newProject(t *testing.T, tasks int) *world {
	t.Helper()
	var list strings.Builder
	for n := range 100 {
		fmt.Fprintf(&list, "line %d\n", n+1)
	}
	w := newRepo(t, map[string]string{
		"list.txt": list.String(), "run-tests.sh": runTests, "do-task.sh": doTask,
		"tests/list.sh": "test -s list.txt\n", "README.md": "# List\n",
	})
	w.steer("install").exits(0)
	w.write("steer.yaml", w.read("steer.yaml")+"\nchecks:\n  test: sh run-tests.sh\n  report: tap\n")
	for n := range tasks {
		w.writeTask(n+1, "")
	}
	w.steer("task", "sync").exits(0)
	w.commit("Adopt steer")
	return w
}

// newGated is newProject with an approver. The tag "base" names its last commit.
func newGated(t *testing.T, tasks int) *world {
	t.Helper()
	w := newProject(t, tasks)
	w.atTerminal(enrols, "approver", "add", "mai").exits(0)
	w.commit("Add an approver")
	w.git("tag", "base")
	return w
}

func taskID(n int) string   { return fmt.Sprintf("TASK-LIST-%03d", n) }
func taskFile(n int) string { return "docs/tasks/list/" + taskID(n) + "-feature.md" }
func receiptFile(n int) string {
	return strings.TrimSuffix(taskFile(n), ".md") + ".receipt.json"
}

func (w *world) writeTask(n int, frontmatter string) {
	w.t.Helper()
	w.write(taskFile(n), fmt.Sprintf("---\nid: %s\ntitle: Feature %d\nstatus: ready_to_implement\n%s---\n\n"+
		"## Requirements\n\n- 1.1 The list MUST name feature %[2]d.\n\n"+
		"## Acceptance criteria\n\n- [ ] AC 1 - it is named - test: `feature_%[2]d`\n", taskID(n), n, frontmatter))
}

// card is a task as scripts see it.
type card struct {
	ID, Title, Status, Class, Module, Path string
	RoutedBackCount                        int `json:"routed_back_count"`
	Unbacked                               bool
}

func (w *world) card(n int) (c card) {
	w.t.Helper()
	w.steer("task", "show", taskID(n), "--json").exits(0).decode(&c)
	return c
}

func (w *world) isAt(n int, status string) {
	w.t.Helper()
	if c := w.card(n); c.Status != status || c.Unbacked {
		w.t.Fatalf("%s is %s (unbacked: %v), want %s", c.ID, c.Status, c.Unbacked, status)
	}
}

func (w *world) sign(args ...string) result {
	w.t.Helper()
	return w.atTerminal(signs, args...)
}

// toGate has the scripted agent take task n to gate 1.
func (w *world) toGate(n int, flags ...string) {
	w.t.Helper()
	w.steer(append([]string{"ship", taskID(n), "--agent-cmd", agent}, flags...)...).exits(3).says("gate 1")
}

// land signs both gates of task n, and lands it.
func (w *world) land(n int) {
	w.t.Helper()
	w.sign("approve", taskID(n), "--both").exits(0)
	w.steer("ship", taskID(n)).exits(0).says("is done")
}

func (w *world) shipTask(n int) {
	w.t.Helper()
	w.toGate(n)
	w.land(n)
}

// workByHand starts task n and does its work in the checkout.
func (w *world) workByHand(n int) {
	w.t.Helper()
	w.steer("task", "start", taskID(n)).exits(0)
	by := w.with("STEER_TASK=" + taskID(n))
	by.run(by.command("sh", "do-task.sh")).exits(0)
}

func (w *world) finishByHand(n int) {
	w.t.Helper()
	w.steer("task", "submit", taskID(n)).exits(3)
	w.sign("approve", taskID(n), "--both").exits(0)
	w.isAt(n, "done")
}

// stranger has a clone of the current branch alone, with no store, key or dropped commit.
func (w *world) stranger() *world {
	w.t.Helper()
	other := newWorld(w.t)
	other.git("clone", "-q", "--no-local", "--single-branch", w.dir, ".")
	return other
}

// verifies runs verify in a stranger's clone.
func (w *world) verifies(base string, flags ...string) result {
	w.t.Helper()
	return w.stranger().steer(append([]string{"verify", "--base", w.git("rev-parse", base)}, flags...)...)
}

func (w *world) isClean() {
	w.t.Helper()
	if status := w.git("status", "--porcelain"); status != "" {
		w.t.Fatalf("the checkout is not clean:\n%s", status)
	}
}

func (w *world) lacks(name string) {
	w.t.Helper()
	if _, err := os.Lstat(w.path(name)); err == nil {
		w.t.Fatalf("%s exists", name)
	}
}

func (w *world) holds(name string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if content := w.read(name); !strings.Contains(content, part) {
			w.t.Fatalf("%s does not hold %q:\n%s", name, part, content)
		}
	}
}
