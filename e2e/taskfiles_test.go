package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

const backlogFile = "docs/tasks/BACKLOG.md"

type drafted struct{ ID, Title, Status, Class, Module, Path string }

func (w *world) draft(args ...string) (d drafted) {
	w.t.Helper()
	w.steer(append([]string{"task", "new", "--json"}, args...)...).exits(0).decode(&d)
	return d
}

func TestTaskNewWritesADraftAndItsRow(t *testing.T) {
	t.Parallel()
	w := newRepo(t, nil)
	w.steer("task", "new", "Add two numbers", "--module", "calc").exits(0).
		says("docs/tasks/calc/TASK-CALC-001-add-two-numbers.md", "steer task audit TASK-CALC-001")
	got := w.in("docs").draft("Tidy", "--class", "improvement", "--depends-on", "calc-1", "--clause", "A, B MUST agree.")
	if want := (drafted{"TASK-GENERAL-001", "Tidy", "draft", "improvement", "general", "docs/tasks/general/TASK-GENERAL-001-tidy.md"}); got != want {
		t.Fatalf("got %+v, want %+v", got, want)
	}
	for name, parts := range map[string][]string{
		got.Path:    {"depends_on: [TASK-CALC-001]", "- 1.1 A, B MUST agree."},
		backlogFile: {"Totals: 2 draft", "## calc  (1 draft)", "- [draft] TASK-GENERAL-001-tidy - Tidy (improvement)"},
	} {
		for _, part := range parts {
			if !strings.Contains(w.read(name), part) {
				t.Errorf("%s lacks %q:\n%s", name, part, w.read(name))
			}
		}
	}
	w.steer("task", "sync", "--check").exits(0).says("in step")
}

func TestTaskNewRefusesBadInput(t *testing.T) {
	t.Parallel()
	w := newRepo(t, nil)
	for want, args := range map[string][]string{
		"needs a title":        {" "},
		"cannot name a module": {"x", "--module", "../../up"},
		"is not a class":       {"x", "--class", "chore"},
		"is not a priority":    {"x", "--priority", "now"},
		"there is no task":     {"x", "--depends-on", "TASK-X-001"},
		"must be UTF-8":        {"caf\xe9"},
	} {
		w.steer(append([]string{"task", "new"}, args...)...).exits(2).says(want)
	}
	if status := w.git("status", "--porcelain"); status != "" {
		t.Errorf("a refusal left files behind: %s", status)
	}
	newWorld(t).steer("task", "new", "x").exits(2).says("git init")
}

func TestTaskTitlesStayText(t *testing.T) {
	t.Parallel()
	w := newRepo(t, nil)
	for _, title := range []string{
		"x\nstatus: done\n---", `"quoted" \ 'and' #hash: [a](b) {c} &d *e`, "null", "<!-- open", "esc\x1b[2J \u202e \ufeff 🙂", "ends (improvement)",
	} {
		if d := w.draft(title); d.Title != strings.ReplaceAll(title, "\n", " ") || d.Status != "draft" || d.Class != "product" {
			t.Errorf("%q became %+v", title, d)
		}
	}
	w.steer("task", "sync", "--check").exits(0)
	if backlog := w.read(backlogFile); strings.Count(backlog, "\n- [draft]") != 6 || strings.Contains(backlog, "\x1b") || strings.Contains(backlog, " <!--") {
		t.Errorf("the backlog is:\n%s", backlog)
	}
}

func TestRacersAndWorktreesGetDifferentIDs(t *testing.T) {
	t.Parallel()
	w := newRepo(t, nil)
	w.git("worktree", "add", "-q", "../other")
	other := w.in("../other")
	other.write("docs/tasks/m/TASK-M-005-by-hand.md", "---\ntitle: By hand\n---\n")
	var racers []*exec.Cmd
	for i := range 16 {
		racer := []*world{w, other}[i%2].command(binary, "task", "new", "Race", "--module", "m")
		must(t, racer.Start())
		racers = append(racers, racer)
	}
	for _, racer := range racers {
		must(t, racer.Wait())
	}
	both := w.read(backlogFile) + other.read(backlogFile)
	for n := 6; n <= 21; n++ {
		if strings.Count(both, fmt.Sprintf("TASK-M-%03d-race", n)) != 1 {
			t.Fatalf("number %d was not given exactly once:\n%s", n, both)
		}
	}

	w.git("clean", "-fdq")
	other.git("clean", "-fdq")
	if d := w.draft("On another branch", "--module", "m"); d.ID != "TASK-M-022" {
		t.Errorf("%s was given before", d.ID)
	}
}

func TestSyncMendsAMergeOfTwoClones(t *testing.T) {
	t.Parallel()
	for _, style := range []string{"merge", "diff3"} {
		ours := newRepo(t, nil)
		ours.draft("First", "--module", "calc")
		ours.commit("First")
		ours.git("clone", "-q", ".", "../clone")
		theirs := ours.in("../clone")
		for side, w := range map[string]*world{"ours": ours, "theirs": theirs} {
			d := w.draft("From "+side, "--module", "calc")
			w.draft("Only "+side, "--module", side)
			w.write(backlogFile, w.read(backlogFile)+"\nA note of "+side+".\n")
			if w == theirs {
				w.write(strings.TrimSuffix(d.Path, ".md")+".receipt.json", "{}")
			}
			w.commit("More")
		}
		ours.run(ours.command("git", "-c", "merge.conflictStyle="+style, "pull", "--no-rebase", theirs.dir)).exits(1).says("CONFLICT")

		conflicted := ours.read(backlogFile)
		ours.steer("task", "sync", "--check").exits(1).says("TASK-CALC-002", "next: steer task sync")
		if ours.read(backlogFile) != conflicted {
			t.Fatal("--check changed the backlog")
		}
		ours.steer("task", "sync").exits(0).says("TASK-CALC-003: renumber docs/tasks/calc/TASK-CALC-002-from-ours.md")
		ours.steer("task", "sync", "--check").exits(0)
		mended := ours.read(backlogFile)
		for _, part := range []string{
			"Totals: 5 draft", "## calc  (3 draft)", "TASK-CALC-002-from-theirs", "TASK-CALC-003-from-ours",
			"## theirs  (1 draft)", "## ours  (1 draft)", "A note of ours.", "A note of theirs.",
		} {
			if strings.Count(mended, part) != 1 || strings.ContainsAny(mended, "<=|>") {
				t.Fatalf("%s: want %q once, and no markers:\n%s", style, part, mended)
			}
		}
	}
}

func TestSyncNamesAnUnreadableTaskAndMendsTheRest(t *testing.T) {
	t.Parallel()
	w := newRepo(t, map[string]string{
		"docs/tasks/TASK-001-good.md": "---\ntitle: Good\nstatus: on_hold\n---\n",
		"docs/tasks/TASK-002-bad.md":  "---\nstatus: draft\ntitle: Bad: colon\n---\n",
	})
	w.steer("task", "sync").exits(1).says("docs/tasks/TASK-002-bad.md:3:", "double quotes")
	if backlog := w.read(backlogFile); !strings.Contains(backlog, "- [on_hold] TASK-001-good - Good") {
		t.Errorf("the backlog is:\n%s", backlog)
	}
}
