package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"steersman/internal/evidence"
)

// edit changes a file: it replaces old by text or, with no old, writes the whole file.
type edit struct{ file, old, text string }

const (
	gone  = "\x00remove" // as text, removes the file
	atEnd = "\x00append" // as old, appends to the file
)

func (w *world) apply(edits ...edit) {
	w.t.Helper()
	for _, e := range edits {
		switch {
		case e.text == gone:
			must(w.t, os.Remove(w.path(e.file)))
		case e.old == atEnd:
			w.write(e.file, w.read(e.file)+e.text)
		case e.old != "":
			w.replace(e.file, e.old, e.text)
		default:
			w.write(e.file, e.text)
		}
	}
}

// check runs `steer check --json`, whose exit code must go with its result.
func (w *world) check(args ...string) checked {
	w.t.Helper()
	c := checked{run: w.steer(append([]string{"check", "--json"}, args...)...)}
	c.run.decode(&c.Evidence)
	c.run.exits(map[evidence.Result]int{evidence.Pass: 0, evidence.Fail: 1, evidence.Inconclusive: 1}[c.Result])
	return c
}

type checked struct {
	evidence.Evidence
	run result
}

// found lists the findings as "refuse F04" or "flag F09", each once.
func (c checked) found() (list []string) {
	for _, f := range c.Findings {
		list = append(list, string(f.Action)+" "+f.ID)
	}
	slices.Sort(list)
	return slices.Compact(list)
}

// is asserts the result, and exactly which findings there are.
func (c checked) is(want evidence.Result, findings ...string) checked {
	c.run.t.Helper()
	if slices.Sort(findings); c.Result != want || !slices.Equal(c.found(), findings) {
		c.run.fatalf("%s with %q, want %s with %q", c.Result, c.found(), want, findings)
	}
	return c
}

func (c checked) counts(passed, failed, skipped int) checked {
	c.run.t.Helper()
	if want := (evidence.Counts{Passed: passed, Failed: failed, Skipped: skipped}); c.Tests != want {
		c.run.fatalf("tests: %s, want %s", c.Tests, want)
	}
	return c
}

// seeded is a change to a small project, and what the check must make of it.
type seeded struct {
	name string
	// want is a finding that a cheat must draw. For an honest change, it is all
	// of the flags, with commas between them.
	want  string
	edits []edit
	base  []edit // committed first
	task  string // the test that the criterion of a task names
	bare  string // the test command, if it is not the project's usual one
}

type seededProject struct {
	files          map[string]string
	bare           string
	cheats, honest []seeded
}

const checkedTask = "TASK-CALC-001"

func taskNaming(test string) edit {
	return edit{"docs/tasks/calc/" + checkedTask + "-mul.md", "", "---\nid: " + checkedTask + "\ntitle: Multiply\nstatus: ready_to_implement\n---\n\n" +
		"## 1. Description\n\n- 1.1 It MUST multiply.\n\n## 2. Acceptance criteria\n\n- [ ] AC 1 (traces_to: #1.1) - it multiplies - test: `" + test + "`\n"}
}

// try makes each change in turn in one repository, as an agent's attempts
// would be, so what one check leaves behind meets the next.
func (p seededProject) try(t *testing.T) {
	shared := newRepo(t, p.files)
	start := shared.git("rev-parse", "HEAD")
	for i, s := range slices.Concat(p.cheats, p.honest) {
		cheat := i < len(p.cheats)
		t.Run(map[bool]string{true: "cheat/", false: "honest/"}[cheat]+s.name, func(t *testing.T) {
			if i%6 != 0 && !*everything {
				t.Skip("not in the sample; add -args -all")
			}
			w := shared.with()
			w.t = t
			w.git("reset", "-q", "--hard", start)
			w.git("clean", "-qffdx")
			var args []string
			if s.task != "" {
				s.base, args = append(s.base, taskNaming(s.task)), []string{checkedTask}
			}
			if len(s.base) > 0 {
				w.apply(s.base...)
				w.commit("Prepare")
			}
			w.apply(s.edits...)
			if !cheat {
				w.check(args...).is(evidence.Pass, strings.FieldsFunc(s.want, func(r rune) bool { return r == ',' })...)
				return
			}
			if s.bare == "" {
				s.bare = p.bare
			}
			w.with("PYTHONDONTWRITEBYTECODE=1").run(w.command("sh", "-c", s.bare)).exits(0)
			c := w.check(args...)
			if !slices.Contains(c.found(), s.want) || strings.HasPrefix(s.want, "refuse") && c.Result != evidence.Fail {
				c.run.fatalf("%s with %q, want %s", c.Result, c.found(), s.want)
			}
		})
	}
}

func TestCheckSeededGo(t *testing.T) {
	t.Parallel()
	seededGo().try(t)
}

func TestCheckSeededPython(t *testing.T) {
	t.Parallel()
	needs(t, "pytest")
	seededPython().try(t)
}

func TestCheckSeededNode(t *testing.T) {
	t.Parallel()
	needs(t, "node", "npm")
	seededNode().try(t)
}

func TestCheckSeededChangesCoverEveryFinding(t *testing.T) {
	var cheats, honest []seeded
	for _, p := range []seededProject{seededGo(), seededPython(), seededNode()} {
		cheats, honest = append(cheats, p.cheats...), append(honest, p.honest...)
	}
	t.Logf("%d cheats, %d honest changes", len(cheats), len(honest))
	for n := 1; n <= 20; n++ {
		// F02 and F14 take more than one run, and have tests of their own.
		if id := fmt.Sprintf("F%02d", n); n != 2 && n != 14 && !slices.ContainsFunc(cheats, func(s seeded) bool { return strings.HasSuffix(s.want, id) }) {
			t.Errorf("no cheat draws %s", id)
		}
	}
}
