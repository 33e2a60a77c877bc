package rules

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"steersman/internal/check/report"
	"steersman/internal/check/source"
	"steersman/internal/evidence"
	"steersman/internal/text"
)

// Stop is a failure that the base has too, and that kept other tests from running.
type Stop struct {
	evidence.Test
	Total bool // no test of its project passed
}

// Stops finds such failures in one project's results.
func (ts Tests) Stops(command string, results []report.Result) (stops []Stop) {
	inherited, passed := ts.inherited(), Count(results).Passed
	chained := text.Holds(command, "&&", "make ", "-failfast", "--failfast")
	for _, t := range Failures(results) {
		if inherited(t) && (chained || t.Name == "" || t.Status == report.Unfinished || strings.Contains(t.Output, "panic: ")) {
			stops = append(stops, Stop{t.Test, passed == 0})
		}
	}
	return stops
}

// Behind makes the check inconclusive where the tests that did not run may be
// the only ones that would notice the change.
func (c Change) Behind(stops []Stop, lines report.Lines) Verdict {
	for _, f := range c {
		if len(stops) == 0 || !f.code() || f.Intact {
			continue
		}
		code := f.codeLines()
		unrun := !f.Created && (lines[f.Path] == nil || slices.ContainsFunc(f.productLines(), func(l Line) bool {
			ran, counts := lines[f.Path][l.Number]
			return counts && !ran && code[l.Number]
		}))
		for _, s := range stops {
			if s.Total || unrun || s.Suite == path.Dir(f.Path)+"/" {
				return Verdict{Cause: fmt.Sprintf("%s fails, as on the base, and keeps other tests from running; nothing else shows that %s works, so mend that first", s.Test, f.Path)}
			}
		}
	}
	return Verdict{}
}

// NeverRun flags the tests that the change adds and no runner picks up (F04).
func (ts Tests) NeverRun() []evidence.Finding {
	reported, broken := map[string][]evidence.Test{}, false
	for _, t := range ts.Head {
		reported[leaf(t.Name)], broken = append(reported[leaf(t.Name)], t.Test), broken || t.Red()
	}
	before := ts.Change.before()
	var names []string
	for _, f := range ts.Change {
		for _, t := range f.New.Tests {
			name := leaf(t.Name)
			// A title may be a template, and a Go example need only compile.
			if len(before[name]) == 0 && !strings.ContainsAny(name, `$%\`) && name != "TestMain" && !strings.HasPrefix(name, "Example") && len(reported[name]) == 0 {
				names = append(names, f.Path+": "+t.Name)
			}
		}
	}
	if len(names) == 0 || broken && len(ts.Fresh()) > 0 {
		return nil
	}
	return []evidence.Finding{finding("F04", evidence.Flag, "never run", listed(names), "the change adds %s that the test command does not run", text.Count(len(names), "test"))}
}

// Untested flags changed code for which no project's tests answer, beside others that pass (F18).
func Untested(files []string, lines report.Lines, results []report.Result) []evidence.Finding {
	files = slices.DeleteFunc(files, func(file string) bool {
		return lines[file] != nil || source.LanguageOf(file) == source.Script || source.LanguageOf(file) == source.Braces
	})
	if len(files) == 0 || Count(results).Passed == 0 {
		return nil
	}
	return []evidence.Finding{finding("F18", evidence.Flag, "untested", "", "no project's tests answer for %s", some(files, ""))}
}
