package evidence

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"path"
	"slices"
	"strings"
)

// Test identifies one test in a report.
type Test struct {
	// Suite is the path of its file from the top of the repository. A Go
	// package is its folder and a slash. Where a runner names no file, it is
	// the runner's own word for the group, such as a Java class.
	Suite string `json:"s,omitempty"`
	// Name is the test as its source declares it, after the classes, modules
	// or describe blocks around it. It is empty for the suite as a whole.
	Name string `json:"n,omitempty"`
	// Case tells a subtest or a set of parameters from the others, with its
	// separator: "/empty", "[1-2]".
	Case string `json:"c,omitempty"`
}

// Parent returns the test that t is a case of, or t.
func (t Test) Parent() Test { return Test{Suite: t.Suite, Name: t.Name} }

func (t Test) String() string {
	suite := strings.TrimSuffix(t.Suite, "/")
	switch {
	case t.Name == "" && suite == ".":
		return "the top package"
	case t.Name == "":
		return suite
	case suite == "" || suite == ".":
		return t.Name + t.Case
	}
	return suite + "::" + t.Name + t.Case
}

// Is reports whether name means t or a group that holds t. A name is
// "file::Name" or "Name", with as many of the enclosing groups as its writer
// cares to give; a file alone means all of its tests.
func (t Test) Is(name string) bool {
	if t.Name == "" {
		return false
	}
	name = strings.TrimSpace(name)
	if file, rest, ok := strings.Cut(name, "::"); ok && t.In(file) && t.called(rest) {
		return true
	}
	return t.called(name) || strings.Contains(name, ".") && strings.HasSuffix("/"+t.Suite, "/"+name)
}

// In reports whether file can be the one that declares t.
func (t Test) In(file string) bool {
	file = path.Clean(file)
	endsWith := func(whole, part string) bool { return strings.HasSuffix("/"+whole, "/"+part) }
	if dir, ok := strings.CutSuffix(t.Suite, "/"); ok { // Go reports packages, not files
		if strings.HasSuffix(file, ".go") {
			return path.Dir(file) == "." || endsWith(dir, path.Dir(file))
		}
		return endsWith(dir, file) || strings.HasPrefix(file, t.Suite)
	}
	stem := strings.TrimSuffix(file, path.Ext(file))
	if path.Ext(file) == ".rs" && !strings.Contains("/"+file, "/tests/") { // Rust reports a crate's root file
		return strings.HasSuffix(t.Suite, ".rs") && (endsWith(t.Suite, file) || strings.Contains("::"+t.Name, "::"+path.Base(strings.TrimSuffix(stem, "/mod"))+"::"))
	}
	class := strings.ReplaceAll(t.Suite, ".", "/")
	return t.Suite == "" || endsWith(t.Suite, file) || endsWith(stem, class) || endsWith(class, stem)
}

// called compares names, whatever separates their parts.
func (t Test) called(name string) bool {
	want := levels(name)
	if len(want) == 0 {
		return false
	}
	groups := levels(t.Name)
	have := slices.Concat(groups, levels(t.Case))
	if class := strings.TrimPrefix(path.Ext("."+t.Suite), "."); len(want) > 1 && want[0] == class && !slices.Contains(groups, class) {
		want = want[1:] // CalcTest#adds
	}
	// Runners write spaces as underscores, and join describe blocks with spaces.
	flat := func(parts []string) string { return strings.ReplaceAll(strings.Join(parts, "_"), " ", "_") }
	sought := flat(want)
	for from := range have {
		// A bare word is too weak to name a subtest without its parent, unless that is a title too.
		if from >= len(groups) && !strings.HasPrefix(t.Case, " > ") {
			break
		}
		for to := from + 1; to <= len(have); to++ {
			if flat(have[from:to]) == sought {
				return true
			}
		}
	}
	return false
}

func levels(name string) []string {
	name = strings.TrimSuffix(name, "()")
	for _, separator := range []string{"::", " > ", " › "} {
		name = strings.ReplaceAll(name, separator, "/")
	}
	return strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("/.#[]", r) })
}

// Seen is a test that appeared in a run. One that was skipped is neither.
type Seen struct {
	Test
	Green bool `json:"g,omitempty"`
	Red   bool `json:"r,omitempty"`
}

// SetTests records which tests appeared in the run.
func (e *Evidence) SetTests(tests []Seen) {
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, flate.BestSpeed) // the level is valid, and a buffer cannot fail
	_ = json.NewEncoder(w).Encode(tests)
	_ = w.Close()
	e.Ran = packed.Bytes()
}

// HasTest reports whether a test of that name appeared in the run, whatever its result.
func (e *Evidence) HasTest(name string) bool {
	return slices.ContainsFunc(e.Seen(), func(t Seen) bool { return t.Is(name) })
}

// Seen returns what SetTests recorded.
func (e *Evidence) Seen() (tests []Seen) {
	_ = json.NewDecoder(flate.NewReader(bytes.NewReader(e.Ran))).Decode(&tests) // none may have been recorded
	return tests
}
