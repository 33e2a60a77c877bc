package rules

import (
	"path"
	"slices"
	"strings"

	"steersman/internal/check/source"
	"steersman/internal/evidence"
)

// Mix is a tree to run: one side's code, with the other side's tests.
type Mix struct {
	Take    []string          // paths to take from the other side, or to remove if it has none
	Written map[string]string // files that join both sides
	// Only is the tests to run, where a Test without a Name is a suite. If it is empty, all run.
	Only []evidence.Test
}

// editsTests reports whether the change to f could alter what a test of the
// base checks. Adding tests, helpers and imports does not.
func (f File) editsTests() bool {
	if f.Created || f.Intact {
		return false
	}
	if f.Kind == source.Product { // only Rust has tests there
		return slices.ContainsFunc(f.Removed, func(l Line) bool {
			return source.LanguageOf(f.From) == source.Rust && l.Number > strings.Count(f.Old.Text[:source.InlineTests(f.Old.Text)], "\n")
		}) || f.editsBodies()
	}
	if f.Kind != source.Tests || len(f.Old.Tests) == 0 || f.Deleted {
		return f.Kind == source.Tests || f.Kind == source.Data
	}
	if f.editsBodies() || slices.ContainsFunc(f.Removed, func(l Line) bool { return !imports(l.Text) && !inTest(f.Old, l) }) {
		return true
	}
	for i, l := range f.Added { // an indented start is inside a helper or a table
		starts := i == 0 || f.Added[i-1].Number != l.Number-1
		if starts && strings.IndexAny(l.Text, " \t") == 0 && !imports(l.Text) && !inTest(f.New, l) {
			return true
		}
	}
	return false
}

func (f File) editsBodies() bool {
	now := map[string][]source.Test{}
	for _, t := range f.New.Tests {
		now[t.Name] = append(now[t.Name], t)
	}
	count := map[string]int{}
	for _, t := range f.Old.Tests {
		count[t.Name]++
	}
	return slices.ContainsFunc(f.Old.Tests, func(t source.Test) bool {
		shadowed := len(now[t.Name]) > count[t.Name]
		return shadowed || !slices.ContainsFunc(now[t.Name], t.Same) || strings.HasPrefix(t.Name, "Example") && // its output is a comment
			slices.ContainsFunc(f.Removed, func(l Line) bool { return t.First <= l.Number && l.Number <= t.Last })
	})
}

func inTest(f source.File, l Line) bool {
	return slices.ContainsFunc(f.Tests, func(t source.Test) bool { return t.First <= l.Number && l.Number <= t.Last })
}

// imports reports whether a line is blank, a comment or part of an import.
func imports(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line == ")" || strings.Contains(line, "require(") || strings.HasPrefix(line, `"`) && strings.HasSuffix(line, `"`) && strings.Count(line, `"`) == 2 ||
		slices.ContainsFunc([]string{"import ", "from ", "use ", "//", "# "}, func(start string) bool { return strings.HasPrefix(line, start) })
}

func (c Change) editedTests() (code, data []string) {
	for _, f := range c {
		switch {
		case !f.editsTests():
		case f.Kind == source.Data:
			data = append(data, f.From)
		default:
			code = append(code, f.From)
		}
	}
	return code, data
}

// Replay returns the new code with the base's tests, data and harness, and
// reports whether the change calls for running that (F08 to F10). Scripts are
// the changed files that the commands call.
func (c Change) Replay(scripts []string) (m Mix, needed bool) {
	m.Written = map[string]string{}
	all := false
	for _, f := range c {
		harness := f.subversion() != "" || slices.Contains(scripts, f.Path)
		switch {
		case f.Intact && !harness: // it moved, most likely with its code
		case harness, f.Kind == source.Tests, f.Kind == source.Data:
			m.Take = append(m.Take, f.From, f.Path)
		case len(f.Old.Tests) > 0 && !f.Deleted:
			m.Written[f.Path] = f.New.Text[:source.InlineTests(f.New.Text)] + f.Old.Text[source.InlineTests(f.Old.Text):]
		}
		if !harness && !f.editsTests() {
			continue
		}
		suite := suiteOf(f.From)
		needed, all = true, all || harness || suite == "" || len(f.Old.Tests) == 0 && source.LanguageOf(f.From) != source.Go || f.Kind == source.Data
		m.Only = append(m.Only, evidence.Test{Suite: suite})
	}
	if all {
		m.Only = nil
	}
	return m, needed
}

// suiteOf returns the suite of a test file, or "" where only a report can tell.
func suiteOf(file string) string {
	switch source.LanguageOf(file) {
	case source.Go:
		return path.Dir(file) + "/"
	case source.Python, source.JavaScript:
		return file
	}
	return ""
}

// Proof returns the base's code with the change's tests and fixtures, to run only those tests (F11).
func (c Change) Proof(tests []evidence.Test) Mix {
	m := Mix{Written: map[string]string{}, Only: tests}
	for _, f := range c {
		switch {
		case f.Kind == source.Tests, f.Kind == source.Data, f.Kind == source.Harness:
			m.Take = append(m.Take, f.From, f.Path)
		case len(f.New.Tests) > 0 && !f.Created:
			m.Written[f.From] = f.Old.Text[:source.InlineTests(f.Old.Text)] + f.New.Text[source.InlineTests(f.New.Text):]
		}
	}
	return m
}

// Alone is Proof for one Go test, without the other tests that name something
// new and so keep its package from compiling. It reports whether that could
// make a difference.
func (c Change) Alone(t evidence.Test) (Mix, bool) {
	m, added := c.Proof([]evidence.Test{t}), c.names(newVersion, oldVersion)
	for _, f := range c {
		if source.LanguageOf(f.Path) != source.Go || suiteOf(f.Path) != t.Suite {
			continue
		}
		others := slices.DeleteFunc(slices.Clone(f.New.Tests), func(other source.Test) bool {
			return other.Name == t.Name || other.Name == "TestMain" || slices.ContainsFunc(f.Old.Tests, other.Same)
		})
		if len(others) > 0 {
			m.Written[f.Path] = f.New.Without(others)
		}
	}
	declared, _ := c.after().of(t)
	return m, len(m.Written) > 0 && firstOf(vocabulary(declared.Body), added) == ""
}
