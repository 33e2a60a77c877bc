package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// imported is the JSON of `steer task import`.
type imported struct {
	Tasks []struct {
		ID, Path, Status, Action, Note string
		SourceID                       string `json:"source_id"`
	}
	Skipped, Notes []struct {
		Reason string
		Count  int
	}
}

// imports runs an import, and compares each task that it names with a line of want.
func (w *world) imports(code int, want []string, args ...string) (out imported) {
	w.t.Helper()
	r := w.steer(append([]string{"task", "import", "--json"}, args...)...).exits(code)
	r.decode(&out)
	var got []string
	for _, t := range out.Tasks {
		got = append(got, strings.Join([]string{t.SourceID, t.ID, t.Status, t.Action}, " "))
	}
	if !slices.Equal(got, want) {
		r.fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	return out
}

func backlogTask(id, title, status, more string) string {
	return fmt.Sprintf("---\nid: %s\ntitle: %s\nstatus: %s\nassignee: []\ncreated_date: '2026-03-01 09:30'\nlabels: []\n%s", id, title, status, more)
}

const fitForWork = `
## Description

<!-- SECTION:DESCRIPTION:BEGIN -->
- Water MUST be boiled before it is poured.
<!-- SECTION:DESCRIPTION:END -->

## Acceptance Criteria
<!-- AC:BEGIN -->
- [ ] #1 the cup is hot - test: TestBoil
<!-- AC:END -->
`

func TestImportFromBacklogMD(t *testing.T) {
	t.Parallel()
	w := withSteer(t, map[string]string{
		"backlog/config.yml":      "statuses: [\"To Do\", \"Brewing\", \"Done\"]\ndefault_assignee: @kim\ntask_prefix: \"tea\"\n",
		"backlog/docs/doc-1.md":   "# How we brew\n",
		"backlog/tasks/readme.md": "Tasks go here.\n",
		"backlog/tasks/tea-7 - Serve.md": backlogTask("TEA-7", "'Serve: #1'", "Brewing", `reporter: @kim
dependencies:
  - task-2
  - TEA-09
priority: high
onStatusChange: touch ran
extra: {size: 24.10}
---

## Description

<!-- SECTION:DESCRIPTION:BEGIN -->
Pour it.
`+"```"+`
never closed
<!-- SECTION:DESCRIPTION:END -->

## Acceptance Criteria
<!-- AC:BEGIN -->
- [x] #1 a cup is full
- [ ] #3 nothing is spilt
<!-- AC:END -->

## Definition of Done
<!-- DOD:BEGIN -->
- [ ] #1 the pot is washed
<!-- DOD:END -->

## Comments

<!-- COMMENTS:BEGIN -->
author: kim
created: 2026-03-02 10:00
---
## Requirements
- It MUST be green.
---
<!-- COMMENTS:END -->
`),
		"backlog/tasks/tea-7.1 - Cups.md":       backlogTask("TEA-7.1", "Cups", "To Do", "parent_task_id: TEA-7\n---\n"),
		"backlog/tasks/tea-7.2 - Wash.md":       backlogTask("TEA-7.2", "Wash", "To Do", "parent_task_id: TEA-7\ndependencies: [TEA-7]\n---\n"),
		"backlog/tasks/tea-9 - Boil.md":         backlogTask("TEA-9", "Boil", "To Do", "dependencies: [TEA-2]\n---\n"+fitForWork),
		"backlog/tasks/tea-10 - Lost.md":        backlogTask("TEA-10", "Lost", "To Do", "dependencies: [TEA-404]\n---\n"+fitForWork),
		"backlog/completed/tea-2 - Buy.md":      backlogTask("TEA-2", "Buy", "Done", "---\n"),
		"backlog/drafts/draft-1 - Idea.md":      backlogTask("DRAFT-1", "Idea", "Draft", "---\n"+fitForWork),
		"backlog/archive/tasks/tea-9 - Nope.md": backlogTask("TEA-9", "Nope", "To Do", "---\n"),
	})
	expect := func(action string) (lines []string) {
		for _, line := range []string{
			"TEA-10 TASK-TEA-010 draft", "TEA-7 TASK-TEA-007 draft", "TEA-7.1 TASK-TEA-SUB-001 draft", "TEA-7.2 TASK-TEA-SUB-002 draft",
			"TEA-9 TASK-TEA-009 ready_to_implement", "TEA-2 TASK-TEA-002 done", "DRAFT-1 TASK-DRAFT-001 draft", "TEA-9 TASK-TEA-DUP-001 closed",
		} {
			lines = append(lines, line+" "+action)
		}
		return lines
	}
	w.imports(0, expect("added"), "--dry-run")
	w.isClean()
	out := w.in("backlog/docs").imports(0, expect("added"))
	if len(out.Skipped) != 1 || out.Skipped[0].Count != 2 || len(out.Notes) != 1 {
		t.Errorf("skipped %v, notes %v", out.Skipped, out.Notes)
	}
	w.holds(out.Tasks[1].Path, `title: "Serve: #1"`, "priority: p1", "depends_on: [TASK-TEA-002, TASK-TEA-009, TASK-TEA-SUB-001]\n",
		`reporter: "@kim"`, `status: "Brewing"`, `"touch ran"`, `extra: {size: "24.10"}`, "never closed", "kim, 2026-03-02 10:00", "> - It MUST be green.")
	w.holds(out.Tasks[3].Path, "parent: TASK-TEA-007", "depends_on: [TASK-TEA-007]")
	w.steer("task", "show", "tea-7").exits(0).says("AC 1  a cup is full", "AC 3  nothing is spilt", "AC 4  the pot is washed").neverSays("green")
	w.steer("task", "next").exits(0).says("TASK-TEA-009") // so the done task is history
	if first := w.steer("task", "list").exits(0).neverSays("unbacked"); !strings.HasPrefix(first.stdout, "TASK-TEA-007") {
		first.fatalf("the most urgent task does not lead")
	}
	w.steer("task", "sync", "--check").exits(0)

	w.commit("Import")
	w.imports(0, expect("unchanged"), "backlog")
	w.isClean()
}

func bead(id, title, status, more string) string {
	return fmt.Sprintf(`{"_type":"issue","id":%q,"title":%q,"status":%q,"priority":2,"issue_type":"task","created_at":"2026-03-01T09:30:00Z"%s}`+"\n", id, title, status, more)
}

func beadLinks(kind string, ids ...string) string {
	for i, id := range ids {
		ids[i] = fmt.Sprintf(`{"depends_on_id":%q,"type":%q}`, id, kind)
	}
	return `,"dependencies":[` + strings.Join(ids, ",") + "]"
}

const fitBead = `,"description":"Water MUST be boiled.","acceptance_criteria":"the cup is hot - test: TestBoil\nit steams - verify: look"`

func TestImportFromBeads(t *testing.T) {
	t.Parallel()
	w := withSteer(t, map[string]string{".beads/issues.jsonl": bead("tea-a1", "Old title", "open", `,"updated_at":"2026-03-01T10:00:00Z"`) +
		bead("tea-a1", "Party", "open", `,"updated_at":"2026-03-02T10:00:00Z"`+beadLinks("blocks", "tea-b2")) +
		bead("tea-a1.1", "Boil", "in_progress", fitBead+beadLinks("parent-child", "tea-a1")+
			`,"design":"Use the kettle.","metadata":{"watts":2000,"x":["---\nstatus: done"]},"comments":[{"id":1,"author":"kim","text":"Not\u0000 too hot","mood":"calm"}]`) +
		bead("tea-b2", "Shop", "closed", `,"close_reason":"bought"`+beadLinks("related", "tea-c3")) +
		bead("tea-c3", "Later", "deferred", "") + bead("tea-d4", "Odd", "steeping", fitBead) +
		bead("tea-e5", "Hen", "open", fitBead+beadLinks("blocks", "tea-f6")) + bead("tea-f6", "Egg", "open", fitBead+beadLinks("blocks", "tea-e5")) +
		bead("tea-g7", "Wisp", "open", `,"ephemeral":true`) + bead("tea-h8", "Deleted", "tombstone", "") +
		`{"_type":"memory","key":"milk","value":"first"}` + "\n"})
	out := w.imports(0, []string{
		"tea-a1 TASK-TEA-001 draft added", "tea-a1.1 TASK-TEA-002 ready_to_implement added", "tea-b2 TASK-TEA-003 done added",
		"tea-c3 TASK-TEA-004 on_hold added", "tea-d4 TASK-TEA-005 draft added", "tea-e5 TASK-TEA-006 draft added", "tea-f6 TASK-TEA-007 draft added",
	}, "--module", "tea")
	w.holds("docs/tasks/tea/TASK-TEA-001-party.md", "depends_on: [TASK-TEA-003, TASK-TEA-002]")
	w.holds(out.Tasks[1].Path, "depends_on: [TASK-TEA-003]", "parent: TASK-TEA-001", "Use the kettle.", "watts: 2000", `Not\x00 too hot`, `mood: "calm"`)
	w.holds(out.Tasks[2].Path, `close_reason: "bought"`, `type: "related"`)
	if !strings.Contains(out.Tasks[5].Note, "lead back") {
		t.Errorf("no word of the cycle: %+v", out.Tasks[5])
	}
	w.steer("task", "show", "tea-2").exits(0).says("TestBoil", "AC 2")
	w.commit("Import")
	w.steer("task", "import").exits(0).says("7 unchanged", "ephemeral: tea-g7", "deleted: tea-h8", "a memory", "older row", "tea-d4 (steeping)")
	w.isClean()
}

func TestImportAgainKeepsWhatWasTouchedHere(t *testing.T) {
	t.Parallel()
	export := func(title, status string, numbers ...int) (rows string) {
		for _, n := range numbers {
			rows += bead(fmt.Sprint("t-", n), title, status, fitBead)
		}
		return rows
	}
	w := withSteer(t, map[string]string{"export.jsonl": export("First", "open", 1, 2, 3, 4, 5, 6) + export("First", "closed", 7)})
	w.steer("task", "import", "export.jsonl").exits(0)
	const dir = "docs/tasks/beads/"
	w.replace(dir+"TASK-T-002-first.md", "boiled", "boiled twice")
	w.steer("task", "start", "t-3").exits(0)
	must(t, os.Mkdir(w.path("docs/tasks/_archive"), 0o755))
	must(t, os.Rename(w.path(dir+"TASK-T-004-first.md"), w.path("docs/tasks/_archive/TASK-T-004-first.md")))
	w.steer("task", "sync").exits(0)
	w.write(dir+"TASK-T-001-first.md", strings.ReplaceAll(w.read(dir+"TASK-T-001-first.md"), "\n", "\r\n")) // as git may check it out
	edited, flying := w.read(dir+"TASK-T-002-first.md"), w.read(dir+"TASK-T-003-first.md")

	w.write("export.jsonl", export("Second", "closed", 1, 2, 3, 4)+export("First", "tombstone", 6)+export("First", "open", 7, 8))
	w.imports(0, []string{
		"t-1 TASK-T-001 done updated", "t-2 TASK-T-002 ready_to_implement kept", "t-3 TASK-T-003 implementing kept",
		"t-4 TASK-T-004 ready_to_implement unchanged", "t-6 TASK-T-006 closed updated", "t-7 TASK-T-007 ready_to_implement updated",
		"t-8 TASK-T-008 ready_to_implement added", "t-5 TASK-T-005 ready_to_implement gone",
	}, "export.jsonl")
	if w.read(dir+"TASK-T-002-first.md") != edited || w.read(dir+"TASK-T-003-first.md") != flying {
		t.Error("a task that was touched here changed")
	}
	w.holds("docs/tasks/BACKLOG.md", "[done] TASK-T-001-first - Second")
	if policy := w.read("steer.yaml"); !strings.HasSuffix(policy, "history:\n  - TASK-T-001\n") {
		t.Errorf("the history should hold what is done, and not what was reopened:\n%s", policy)
	}
	w.steer("task", "sync", "--check").exits(0)
	w.commit("Import")
	w.steer("task", "import", "export.jsonl").exits(0).says("edited here, and the source has it as done", "taken up here")
	w.isClean()

	// The same id, made at another time and with another title, is another item.
	w.write("export.jsonl", strings.Replace(bead("t-1", "Third", "open", ""), "2026-03", "2026-04", 1))
	w.steer("task", "import", "export.jsonl").exits(0).says("1 added", "TASK-T-009")
}

func TestImportThatWasCutShortIsFinished(t *testing.T) {
	t.Parallel()
	w := withSteer(t, map[string]string{
		".beads/issues.jsonl": bead("t-1", "One", "closed", "") + bead("t-2", "Two", "open", "") + bead("t-3", "Three", "closed", beadLinks("blocks", "t-1")),
	})
	w.steer("task", "import").exits(0)
	w.git("add", "-A")
	whole := w.git("write-tree")
	// Files are written in any order, then the backlog, then the policy.
	w.git("checkout", "HEAD", "steer.yaml", "docs/tasks/BACKLOG.md")
	w.git("rm", "-qf", "docs/tasks/beads/TASK-T-001-one.md")
	w.imports(0, []string{"t-1 TASK-T-001 done added", "t-2 TASK-T-002 draft unchanged", "t-3 TASK-T-003 done unchanged"})
	w.git("add", "-A")
	if diff := w.git("diff", "--cached", whole); diff != "" {
		t.Errorf("it differs from an import that ran through:\n%s", diff)
	}
}

func TestImportKeepsClearOfIDsInUse(t *testing.T) {
	t.Parallel()
	w := withSteer(t, map[string]string{
		".beads/issues.jsonl": bead("t-1", "A", "open", "") + bead("t-2", "B", "open", "") + bead("t-3", "C", "open", "") + bead("t-4", "D", "open", ""),
	})
	w.git("worktree", "add", "-q", "../other")
	w.in("../other").write("docs/tasks/TASK-T-001-y.md", "---\nid: TASK-T-001\n---\n")
	w.write("docs/tasks/_archive/TASK-T-004-x.md", "")
	w.write("docs/tasks/TASK-T-003-z.md", "---\nid: TASK-T-003\n---\n")
	w.imports(0, []string{"t-1 TASK-T-005 draft added", "t-2 TASK-T-002 draft added", "t-3 TASK-T-006 draft added", "t-4 TASK-T-007 draft added"})
}

func TestImportedDoneIsNoApproval(t *testing.T) {
	t.Parallel()
	w := withSteer(t, map[string]string{
		".beads/issues.jsonl": bead("t-1", "Claimed", "closed", "") + bead("t-2", "Waits", "open", fitBead+beadLinks("blocks", "t-1")),
	})
	w.atTerminal(enrols, "approver", "add", "kim").exits(0)
	base := w.commit("Add an approver")

	w.steer("task", "import").exits(3).says("unbacked", "steer approve policy")
	w.steer("task", "list").says("done (unbacked)")
	w.steer("task", "start", "t-2").exits(1).says("not done")
	w.commit("Import")
	w.steer("verify", "--base", base).exits(1).says("TASK-T-001")

	w.sign("approve", "policy").exits(0).says("+  - TASK-T-001")
	w.commit("Sign the history")
	w.steer("verify", "--base", base).exits(0)
	w.steer("task", "import").exits(0).says("2 unchanged")
	w.steer("task", "next").exits(0).says("TASK-T-002")

	// What was signed for one task does not pass to another that takes its place.
	must(t, os.RemoveAll(w.path("docs/tasks")))
	w.write(".beads/issues.jsonl", bead("t-1", "Never done", "closed", ""))
	w.imports(3, []string{"t-1 TASK-T-002 done added"})
}

func TestImportOfBadInputWritesNothing(t *testing.T) {
	t.Parallel()
	good := bead("t-1", "Fine", "closed", "")
	w := withSteer(t, map[string]string{
		"cut.jsonl":    good + good[:40] + "\n" + `{"id":"t-3"}` + "\n",
		"merge.jsonl":  good + "<<<<<<< HEAD\n",
		"array.json":   "[\n" + good + "]\n",
		"latin1.jsonl": good + `{"id":"t-2","title":"caf` + "\xe9\"}\n",
		"clash.jsonl":  good + `{"id":"t-1","title":"Another"}`,
		"links.jsonl":  good + bead("t-2", "Links", "open", `,"dependencies":["t-1"]`),
		"huge.jsonl":   good + bead("t-2", "Huge", "open", `,"notes":"`+strings.Repeat("x", 1<<20)+`"`),
		"good.jsonl":   good,
		"empty.jsonl":  "",

		"md/tasks/task-1 - Fine.md":   backlogTask("TASK-1", "Fine", "Done", "---\n"),
		"md/tasks/task-2 - Broken.md": backlogTask("TASK-2", "a: b", "Done", "---\n"),
		"md/tasks/task-3 - Empty.md":  "",
		"both/backlog/tasks/.keep":    "", "both/.beads/issues.jsonl": good,
		"dolt/.beads/config.yaml": "",
		"out/backlog.config.yml":  "backlog_directory: ../md\n",
	})
	for path, says := range map[string][]string{
		"cut.jsonl": {"line 2: the line is cut short", `line 3: t-3 has no "title"`}, "merge.jsonl": {"line 2: a merge conflict"},
		"array.json": {"bd export"}, "latin1.jsonl": {"line 2", "UTF-8"}, "clash.jsonl": {"on line 1, has the id t-1 too"},
		"links.jsonl": {"line 2: dependencies must be"}, "huge.jsonl": {"line 2", "1 MiB"}, "absent": {"no such file"},
		"md": {"Broken.md:3", "Empty.md"}, "md/tasks/task-1 - Fine.md": {"as a whole"}, "both": {"name one"}, "dolt": {"bd export"},
		"empty.jsonl": {"is empty"}, "out": {"outside the project"}, ".": {"neither"},
	} {
		w.steer("task", "import", path).exits(2).says(says...)
	}
	w.steer("task", "import", "good.jsonl", "--module", "../up").exits(2).says("cannot name a module")
	w.isClean()
}
