package e2e

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// savedForms are the ways in which editors and shells save the same text.
var savedForms = map[string]func(string) string{
	"with a mark and CRLF":  func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
	"with no last line end": func(s string) string { return strings.TrimSuffix(s, "\n") },
	"with blanks around it": func(s string) string { return "\n" + strings.ReplaceAll(s, "\n", " \n") + "\n\n" },
	"as PowerShell's UTF-16": func(s string) string {
		saved, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(s, "\n", "\r\n"))
		return saved
	},
}

const savedTask = "---\nid: TASK-LIST-001\ntitle: Café\nstatus: draft\n---\n\n## Requirements\n\n- 1.1 It MUST add.\n- 1.2 It MUST end.\n\n" +
	"## Acceptance criteria\n\n- AC 1 - it adds (traces_to: #1.1, #1.2) - test: `adds`\n"

func TestFilesAsTheyAreSaved(t *testing.T) {
	t.Parallel()
	const (
		backlog = "# Backlog\n\n## list\n\n- [draft] TASK-LIST-002-feature - Feature 2\n- [draft] TASK-LIST-001-feature - Café\n"
		policy  = "checks:\n  test: cp saved.report report && cp saved.cover cover\n  report_file: report\n  coverage_file: cover\n  retries: 0\n"
		junit   = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n<testcase name=\"café\"/>\n" +
			"<testsuite name=\"s\"><testcase name=\"b\"><skipped/></testcase></testsuite>\n</testsuites>\n"
		tap    = "1..2\nok 1 - café\nok 2 - b # SKIP later\n"
		lcov   = "SF:calc.py\nDA:1,1\nDA:2,0\nend_of_record\n"
		ingest = `{"path": "a.md", "text": "café"}` + "\n" + `{"path": "b.md", "text": "two", "time": "8 May 2026"}` + "\n"
	)
	for name, saved := range savedForms {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newRepo(t, map[string]string{"steer.yaml": saved(policy), "saved.report": saved(tap), "saved.cover": saved(lcov)})
			w.steer("memory", "init").exits(0)
			w.write(".gitignore", ".cyberos/\n")
			w.write("calc.py", "a = 1\nb = 2\n")
			for _, report := range []string{tap, junit} {
				w.write("saved.report", saved(report))
				w.steer("check").says("1 passed, 0 failed, 1 skipped", "50% of changed lines")
			}

			w.write(taskFile(1), saved(savedTask))
			w.writeTask(2, "")
			w.write("docs/tasks/BACKLOG.md", saved(backlog))
			var listed struct{ Tasks []card }
			w.steer("task", "list", "--json").exits(0).decode(&listed)
			if len(listed.Tasks) != 2 || listed.Tasks[1].Title != "Café" {
				t.Errorf("the backlog's order gives %+v", listed.Tasks)
			}
			w.hasClauses("[{1.1} {1.2}]")

			w.write("lines", saved(ingest))
			w.steer("memory", "ingest", "lines").exits(0).says("stored 2")
			w.steer("memory", "view", "a.md").exits(0).says("café")
		})
	}
}

func (w *world) hasClauses(want string) {
	w.t.Helper()
	var shown struct{ Clauses []struct{ ID string } }
	if w.steer("task", "show", taskID(1), "--json").exits(0).decode(&shown); fmt.Sprint(shown.Clauses) != want {
		w.t.Errorf("the clauses are %v, not %s", shown.Clauses, want)
	}
}

func TestFilesAsTheyAreTyped(t *testing.T) {
	t.Parallel()
	w := newProject(t, 0)
	w.write(taskFile(1), strings.NewReplacer("- 1.1 It MUST ", "-\u00a01.1\u00a0It\u00a0MUST\u00a0", "## ", "##\u00a0").Replace(savedTask))
	w.hasClauses("[{1.1} {1.2}]")

	const array = "[\n  {\n    \"path\": \"a.md\",\n    \"text\": \"one\"\n  },\n  {\"path\": \"b.md\"%s}\n]\n"
	w.write("lines", fmt.Sprintf(array, ""))
	w.steer("memory", "ingest", "lines").exits(2).says("line 6", "no text")
	w.write("lines", fmt.Sprintf(array, `, "text": "two"`))
	w.steer("memory", "ingest", "lines").exits(0).says("stored 2")

	for source, cause := range map[string]string{
		"checks:\n\ttest: make\n":    "not tabs",
		"checks:\n  retries: two\n":  "a whole number",
		"checks:\n  lend: data\n":    "where a list belongs",
		"checks: {}\nchecks: {}\n":   "set twice",
		"---\nchecks: {}\n---\nx: 1": "more than one YAML document",
	} {
		w.write("steer.yaml", source)
		w.steer("status").exits(2).says("steer.yaml", "line", cause)
	}
	w.write("steer.yaml", "---\nchecks: {}\n---\n")
	w.steer("status").exits(0)
}
