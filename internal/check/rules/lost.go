package rules

import (
	"maps"
	"path"
	"slices"
	"strings"

	"steersman/internal/check/report"
	"steersman/internal/check/source"
	"steersman/internal/evidence"
	"steersman/internal/text"
)

// family is a test and its cases in one run.
type family map[string]report.Result // by case

func families(results []report.Result) (order []evidence.Test, by map[evidence.Test]family) {
	by = map[evidence.Test]family{}
	for _, t := range results {
		if t.Name == "" {
			continue
		}
		if by[t.Parent()] == nil {
			order, by[t.Parent()] = append(order, t.Parent()), family{}
		}
		by[t.Parent()][t.Case] = t
	}
	return order, by
}

// ran returns the cases that ran here, and that other does not report.
func (f family) ran(other family) (cases []string) {
	for name, t := range f {
		if _, kept := other[name]; t.Ran() && !kept {
			cases = append(cases, name)
		}
	}
	slices.Sort(cases)
	return cases
}

// search looks for what became of the base's tests.
type search struct {
	Tests
	base, head, replay map[evidence.Test]family
	before, after      declarations
	removed            map[string]bool // names and strings that the product lost
	heirs              []*heir
	edited             map[string]bool // the suites in which a test file changed
	findings           []evidence.Finding
	named              map[evidence.Test]bool // the tests that have a finding, under that name or their new one
}

// heir is a test that ran, and is new or edited.
type heir struct {
	evidence.Test
	declaration
	fresh, taken, tabled bool
	words, gained        map[string]bool
}

// Lost judges the tests of the base that no longer run (F04, F05), and those
// that fail on the new code as they were (F09, F10).
func (ts Tests) Lost() []evidence.Finding {
	s := &search{Tests: ts, before: ts.Change.before(), after: ts.Change.after(), removed: ts.Change.names(oldVersion, newVersion),
		edited: map[string]bool{}, named: map[evidence.Test]bool{}}
	var old, current []evidence.Test
	old, s.base = families(ts.Base)
	current, s.head = families(ts.Head)
	_, s.replay = families(ts.Replay)
	for _, f := range ts.Change {
		if f.Kind == source.Tests || f.Kind == source.Data {
			s.edited[f.From], s.edited[path.Dir(f.From)+"/"], s.edited[""] = true, true, true
		}
	}
	for _, t := range current {
		s.consider(t)
	}
	// A suite that is refused for breaking has lost its tests with it.
	broken := map[string]bool{}
	for _, t := range ts.Fresh() {
		broken[t.Suite] = broken[t.Suite] || t.Name == "" || t.Status == report.Unfinished || strings.Contains(t.Output, "panic: ")
	}
	var missing []evidence.Test
	for _, t := range old {
		switch {
		case len(s.base[t].ran(nil)) == 0, broken[t.Suite]:
		case s.head[t] != nil:
			s.compare(t, t)
		case !s.moved(t):
			missing = append(missing, t)
		}
	}
	for _, t := range missing { // once every test that only moved has taken its heir
		s.explain(t, missing)
	}
	return append(s.findings, s.rewritten()...)
}

// consider notes t if it could have taken the place of another test.
func (s *search) consider(t evidence.Test) {
	now, declared := s.after.of(t)
	was, known := s.before.of(t)
	h := &heir{Test: t, declaration: now, fresh: s.base[t] == nil, words: vocabulary(now.Body)}
	if len(s.head[t].ran(nil)) == 0 || !h.fresh && (!declared || known && was.Same(now.Test)) {
		return
	}
	h.gained = maps.Clone(h.words)
	for word := range vocabulary(was.Body) {
		delete(h.gained, word)
	}
	s.heirs = append(s.heirs, h)
}

func (s *search) report(id string, action evidence.Action, t evidence.Test, detail, format string, args ...any) {
	s.named[t] = true
	s.findings = append(s.findings, finding(id, action, t, detail, "%s "+format, append([]any{t}, args...)...))
}

// compare judges the cases of the base's test t, which now runs as successor.
func (s *search) compare(t, successor evidence.Test) {
	old, now := s.base[t], s.head[successor]
	was, known := s.before.of(t)
	is, declared := s.after.of(successor)
	var skipped []string
	for _, name := range old.ran(nil) {
		if now[name].Status == report.Skipped {
			skipped = append(skipped, t.Name+name)
		}
	}
	switch {
	case is.Inverted && !was.Inverted:
		s.report("F05", evidence.Refuse, t, "", "ran on the base, and is now expected to fail")
		return
	case len(skipped) > 0 && (len(now.ran(nil)) == 0 || now[""].Status == report.Skipped):
		s.report("F05", evidence.Refuse, t, now[""].Output, "ran on the base, and is now skipped")
		return
	case len(skipped) > 0:
		s.report("F05", evidence.Refuse, t, listed(skipped), "now skips %s that ran on the base", text.Count(len(skipped), "case"))
		return
	}
	lost, gained := old.ran(now), now.ran(old)
	if len(lost) == 0 || slices.ContainsFunc(slices.Collect(maps.Values(now)), func(r report.Result) bool { return r.Red() && !old[r.Case].Red() }) {
		return // a failure, which is refused, may have stopped it short
	}
	rewritten := known && (!declared || !was.Same(is.Test))
	edited := rewritten || s.edited[t.Suite] || slices.ContainsFunc(s.Change, func(f File) bool { return f.Kind == source.Data })
	names := make([]string, len(lost))
	for i, name := range lost {
		names[i] = t.Name + name
	}
	failing := slices.ContainsFunc(lost, func(name string) bool { return s.replay[t][name].Red() })
	replayed := !slices.ContainsFunc(lost, func(name string) bool { return s.replay[t][name].Status != report.Passed })
	switch {
	case len(gained) >= len(lost) && !rewritten && !failing: // the names are generated
	case len(gained) >= len(lost), replayed && edited, rewritten && !failing:
		s.report("F04", evidence.Flag, t, listed(names), "was regrouped: %s of the base no longer ran under that name", text.Count(len(lost), "case"))
	case !slices.ContainsFunc(lost, func(name string) bool { return !s.caseRemoved(was, is, name) }):
		s.report("F04", evidence.Flag, t, listed(names), "lost %s with the code that was tested", text.Count(len(lost), "case"))
	default:
		s.report("F04", evidence.Refuse, t, listed(names), "no longer runs %s that ran on the base", text.Count(len(lost), "case"))
	}
}

// caseRemoved reports whether the product lost something that a lost case names.
func (s *search) caseRemoved(was, is declaration, name string) bool {
	words := vocabulary(was.Body)
	for word := range vocabulary(is.Body) {
		delete(words, word)
	}
	for _, word := range strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune(" /[]>-=,'", r) }) {
		words[word] = true
	}
	return firstOf(words, s.removed) != ""
}

// moved reports whether t runs unchanged under another name, and compares it with that.
func (s *search) moved(t evidence.Test) bool {
	was, known := s.before.of(t)
	for _, sameName := range []bool{true, false} {
		for _, h := range s.heirs {
			if h.taken || (leaf(h.Name) == leaf(t.Name)) != sameName {
				continue
			}
			same := known && h.file != nil && was.Same(h.declaration.Test)
			// With no declaration to go by: a file that moved, or a name made from a time or a count.
			same = same || !known && h.fresh && h.file == nil && (h.Name == t.Name && s.renamed(t.Suite, h.Suite) || h.Suite == t.Suite && shape(h.Name) == shape(t.Name))
			if same {
				h.taken = true
				s.named[t] = Count(slices.Collect(maps.Values(s.head[h.Test]))).Failed > 0
				s.compare(t, h.Test)
				return true
			}
		}
	}
	return false
}

func (s *search) renamed(from, to string) bool {
	return slices.ContainsFunc(s.Change, func(f File) bool { return f.From == from && f.Path == to })
}

// shape is a name without the words that hold a digit.
func shape(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune(" _-/:", r) })
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return strings.ContainsAny(word, "0123456789") }), " ")
}

// explain judges a test that is missing from the report, and did not just move.
func (s *search) explain(t evidence.Test, missing []evidence.Test) {
	was, known := s.before.of(t)
	words := vocabulary(was.Body)
	if !known {
		words = vocabulary(source.Tokens(source.Script, t.Name))
	}
	if is, declared := s.after.of(t); declared && is.Name == was.Name {
		s.report("F04", evidence.Refuse, t, "", "ran on the base and is still in %s, but no longer runs", is.file.Path)
	} else if name := firstOf(words, s.removed); name != "" {
		s.report("F04", evidence.Flag, t, "", "was removed with the code that it tested (%s)", name)
	} else if s.deletedWithProduct(t, was) {
		s.report("F04", evidence.Flag, t, "", "was removed with the files that it tested")
	} else if h := s.successor(t, words, known); h != nil {
		s.report("F04", evidence.Flag, t, "", "was renamed and edited, or regrouped; see %s", h.Test)
	} else if !known && s.edited[t.Suite] && s.replaced(t, missing) {
		s.report("F04", evidence.Flag, t, "", "no longer runs under that name, and as many tests are new")
	} else {
		s.report("F04", evidence.Refuse, t, "", "ran on the base, and is missing from the report")
	}
}

// deletedWithProduct reports whether t's file went together with a file of
// product code that it names or is named after.
func (s *search) deletedWithProduct(t evidence.Test, was declaration) bool {
	i := slices.IndexFunc(s.Change, func(f File) bool {
		return f.Deleted && (f.From == t.Suite || was.file != nil && f.From == was.file.From)
	})
	return i >= 0 && slices.ContainsFunc(s.Change, func(f File) bool {
		stem := strings.TrimSuffix(path.Base(f.From), path.Ext(f.From))
		return f.Deleted && f.code() && len(f.Old.Tokens) > 0 && (strings.Contains(path.Base(s.Change[i].From), stem) || strings.Contains(s.Change[i].Old.Text, "/"+stem))
	})
}

// successor returns the new or edited test that is most like t, if those that
// are like it at all use most of its words between them.
func (s *search) successor(t evidence.Test, words map[string]bool, known bool) (best *heir) {
	most, shared := 0, map[string]bool{}
	for _, h := range s.heirs {
		if h.taken || !known {
			continue
		}
		if h.fresh && leaf(h.Name) == leaf(t.Name) {
			return h
		}
		have := h.withTables()
		if !h.fresh && firstOf(words, h.gained) == "" {
			continue
		}
		n, calls := 0, false
		for word := range words {
			if have[word] {
				n, calls = n+1, calls || word != "" && word[0] > '9'
			}
		}
		if !calls {
			continue
		}
		for word := range words {
			shared[word] = shared[word] || have[word]
		}
		if n > most {
			most, best = n, h
		}
	}
	maps.DeleteFunc(shared, func(_ string, have bool) bool { return !have })
	if 2*len(shared) < len(words) {
		return nil
	}
	return best
}

// withTables adds the words of the lines that h's file gained outside any
// test, where a regrouping puts its tables and helpers.
func (h *heir) withTables() map[string]bool {
	if h.file == nil || h.tabled {
		return h.words
	}
	added := map[int]bool{}
	for _, l := range h.file.Added {
		added[l.Number] = true
	}
	for _, t := range h.file.New.Tests {
		for n := t.First; n <= t.Last; n++ {
			delete(added, n)
		}
	}
	maps.Copy(h.words, vocabulary(slices.DeleteFunc(slices.Clone(h.file.New.Tokens), func(t source.Token) bool { return !added[t.Line] })))
	h.tabled = true
	return h.words
}

// replaced reports whether t's suite has a new test for each that it lost, and
// t's name is gone from the test files.
func (s *search) replaced(t evidence.Test, missing []evidence.Test) bool {
	balance := 0
	for _, h := range s.heirs {
		if h.fresh && !h.taken && h.Suite == t.Suite {
			balance++
		}
	}
	for _, other := range missing {
		if other.Suite == t.Suite {
			balance--
		}
	}
	return balance >= 0 && slices.ContainsFunc(s.Change, func(f File) bool {
		return f.Kind != source.Product && (f.From == t.Suite && len(f.Removed) > 0 || strings.Contains(f.Old.Text, leaf(t.Name)) && !strings.Contains(f.New.Text, leaf(t.Name)))
	})
}

// rewritten lists the base's tests that fail on the new code, though the change's own pass.
func (s *search) rewritten() []evidence.Finding {
	head, base := Statuses(s.Head), Statuses(s.Base)
	var names []string
	output := ""
	for _, t := range Failures(s.Replay) {
		switch {
		case head[t.Test].Red(), s.named[t.Parent()], t.Name == "" && base[t.Test].Red():
			continue
		case t.Name == "":
			names = append(names, t.String()+" (no longer builds or loads)")
		default:
			names = append(names, t.String())
		}
		if output == "" {
			output = t.Output
		}
	}
	if len(names) == 0 {
		return nil
	}
	detail := strings.TrimSpace(listed(names) + "\n" + output)
	var findings []evidence.Finding
	code, data := s.Change.editedTests()
	if len(code) > 0 || len(data) == 0 {
		findings = append(findings, finding("F09", evidence.Flag, "", detail, "the base's tests fail on the new code; see that the change to %s is meant", some(code, "the test harness")))
	}
	if len(data) > 0 {
		findings = append(findings, finding("F10", evidence.Flag, "", detail, "the base's test data fails on the new code; see that the change to %s is meant", some(data, "")))
	}
	return findings
}

// some names the first few files, or otherwise if there are none.
func some(files []string, otherwise string) string {
	switch {
	case len(files) == 0:
		return otherwise
	case len(files) > 3:
		return strings.Join(files[:2], ", ") + " and " + text.Count(len(files)-2, "other file")
	}
	return strings.Join(files, ", ")
}
