package task

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"steersman/internal/rubric"
	"steersman/internal/text"
)

const (
	clauseRef   = `(?:§\d+ ?#|[#§])?(?:(?:R|REQ|N?FR|C)-?)?\d+(?:\.\d+)*`
	clauseRefs  = clauseRef + `(?:(?:, ?| and | ?(?:–|\.\.) ?|[-— ])` + clauseRef + `)*`
	punctuation = " -–—:;,"
)

var (
	criterionLabel = text.Pattern(`^[*_]*(?i:AC)[ -]?#?(?:(\d+)\b|for (` + clauseRefs + `))[*_.:)]*`)
	traceMark      = text.Pattern(`[*_]?\((?i:traces?(?:[_ -]to)?):? ?([^)]*)\)[*_]?|\b(?i:traces[_ ]to): ?(` + clauseRefs + `)|\((§1 ?#` + clauseRefs + `)\)`)
	keepsMark      = text.Pattern(`(?i)[*_]?\(keeps behaviou?r\)[*_]?`)
	proofMark      = text.Pattern("(?:^|[-–—(;,.*)`] ?)[*_]*\\b(?i:(tests?|verify))[*_]*:")
	bareProofMark  = text.Pattern("\\b(?i:(tests?)): ?(?:`|Test|test_)|\\b(verify):") // with no dash before it, so a last resort
	reference      = text.Pattern(`(?:§\d+ ?#|[#§])?((?:(?:R|REQ|N?FR|C)-?)?\d+(?:\.\d+)*)(?:(?: ?(?:–|\.\.) ?|[-—])#?(\d+(?:\.\d+)*))?`)
	otherPart      = text.Pattern(`§(?:[2-9]|1\d).*|\bTASK-.*`)
	codeSpan       = text.Pattern("`+([^`]+)`+")
	// testName is how a test's name looks where nothing says that it is one.
	testName    = text.Pattern(`^(?:[^\s:]+::)?(?:Test[A-Z0-9_]\S*|test_\w+|\w+_test(?:_\w+)?|t\d+_\w+)$|^\S*(?:test|spec)\S*\.\w+::\S`)
	criteriaRef = text.Pattern(`\b(?i:ACs?)[ _-]?#?(\d+(?:(?:, ?| and | ?[-–] ?)#?\d+\b)*)`)
	testInCode  = text.Pattern(`\b(?:func|fn|def) (\w+)|\b(?:it|test)\(["']([^"']+)["']`)
)

func criteria(doc *rubric.Document, clauses []Clause) []Criterion {
	sections := part(doc, criteriaHeadings)
	found := entries(sections)
	found = append(found, tableEntries(sections, len(found) == 0)...)
	slices.SortStableFunc(found, byLine)
	if len(found) == 0 {
		found = paragraphs(sections, criterionLabel())
	}
	all := []Criterion{}
	index := indexClauses(clauses)
	var count numbering
	for _, e := range found {
		c := readCriterion(e.text(), index)
		c.ID, c.Line = "AC "+cmp.Or(c.ID, count.next(cmp.Or(c.ID, e.number))), e.line
		all = append(all, c)
	}
	named := verification(part(doc, testHeadings))
	for i, c := range all {
		all[i].Tests = distinct(slices.Concat(c.Tests, named[strings.TrimPrefix(c.ID, "AC ")]))
	}
	return all
}

// tableEntries writes each row of a table of criteria as the list item that
// says the same. Beside a list, only a table with a column of tests is one.
func tableEntries(sections []rubric.Section, alone bool) (found []entry) {
	for _, s := range sections {
		for _, b := range s.Blocks {
			if !alone && !slices.Contains(b.Columns, "test") && !slices.Contains(b.Columns, "tests") {
				continue
			}
			for _, row := range b.Rows {
				e := entry{line: row.Line}
				for i, cell := range row.Cells {
					switch column := (rubric.Row{Cells: b.Columns}).Cell(i); {
					case isBlank(cell):
					case i == 0 && strings.Trim(cell, "0123456789") == "":
						e.number = cell
					case strings.HasPrefix(column, "test"):
						e.parts = append(e.parts, "test: "+cell)
					case strings.HasPrefix(column, "verif"):
						e.parts = append(e.parts, "verify: "+cell)
					case strings.HasPrefix(column, "trace"), strings.HasPrefix(column, "clause"):
						e.parts = append(e.parts, "(traces_to: "+cell+")")
					default:
						e.parts = append(e.parts, cell)
					}
				}
				found = append(found, e)
			}
		}
	}
	return found
}

// readCriterion takes the marks out of a criterion's text. Its ID is the bare
// number of the label, if there is one.
func readCriterion(s string, clauses clauseIndex) (c Criterion) {
	var traces []string
	if label := criterionLabel().FindStringSubmatch(s); label != nil {
		c.ID, traces, s = strings.TrimLeft(label[1], "0"), []string{label[2]}, s[len(label[0]):]
	}
	var rest strings.Builder
	done := 0
	for _, at := range traceMark().FindAllStringSubmatchIndex(rubric.MaskCode(s), -1) {
		for group := 2; group < len(at); group += 2 {
			if at[group] >= 0 {
				traces = append(traces, otherPart().ReplaceAllString(s[at[group]:at[group+1]], ""))
			}
		}
		rest.WriteString(s[done:at[0]])
		done = at[1]
	}
	s = rest.String() + s[done:]
	c.TracesTo = clauses.resolve(strings.Join(traces, ", "))
	if at := keepsMark().FindStringIndex(rubric.MaskCode(s)); at != nil {
		c.Keeps, s = true, s[:at[0]]+s[at[1]:]
	}

	marks := proofMark().FindAllStringSubmatchIndex(rubric.MaskCode(s), -1)
	if marks == nil {
		marks = bareProofMark().FindAllStringSubmatchIndex(rubric.MaskCode(s), -1)
	}
	var manual []string
	var tests [][]string
	for _, at := range slices.Backward(marks) {
		start, end := max(at[2], at[len(at)-2]), max(at[3], at[len(at)-1]) // of the group that matched
		_, value, _ := strings.Cut(s[end:], ":")
		value = strings.Trim(strings.TrimLeft(value, "*_"), punctuation)
		if strings.EqualFold(s[start:end], "verify") {
			manual = append(manual, value)
		} else {
			tests = append(tests, testsIn(value))
		}
		s = strings.TrimSuffix(strings.TrimSuffix(s[:start], " **"), "(")
	}
	slices.Reverse(manual)
	slices.Reverse(tests)
	c.Tests = slices.Concat(tests...)
	c.Manual, c.Text = strings.Trim(strings.Join(manual, "; "), punctuation), rubric.Fold(strings.Trim(s, punctuation))
	if len(marks) == 0 {
		c.Tests = slices.DeleteFunc(codeSpans(s), func(name string) bool { return !testName().MatchString(name) })
	}
	return c
}

func codeSpans(s string) (spans []string) {
	for _, m := range codeSpan().FindAllStringSubmatch(s, -1) {
		spans = append(spans, strings.TrimSpace(m[1]))
	}
	return spans
}

// testsIn reads what stands where tests are named: code spans, words that look
// like tests and, if there is no code span, any word that stands alone.
func testsIn(s string) []string {
	names := codeSpans(s)
	quoted := len(names) > 0
	bare := strings.NewReplacer(" and ", ",", ";", ",", "<br>", ",").Replace(codeSpan().ReplaceAllString(s, ","))
	for phrase := range strings.SplitSeq(bare, ",") {
		words := strings.Fields(phrase)
		for _, word := range words {
			if word = strings.Trim(word, `.()*"'`); testName().MatchString(word) || len(words) == 1 && !quoted {
				names = append(names, word)
			}
		}
	}
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, "()")
	}
	return slices.DeleteFunc(names, isBlank)
}

// isBlank reports whether s is one of the ways to write nothing.
func isBlank(s string) bool {
	s = strings.ToLower(strings.Trim(s, punctuation+".…?()"))
	return s == "" || s == "none" || s == "n/a"
}

func distinct(values []string) []string {
	out, seen := []string{}, map[string]bool{}
	for _, v := range values {
		if !seen[v] {
			seen[v], out = true, append(out, v)
		}
	}
	return out
}

// clauseIndex maps each way to cite a clause to its id.
type clauseIndex map[string]string

// indexClauses lets "3" and "1.3" stand for each other, unless both exist.
func indexClauses(clauses []Clause) clauseIndex {
	index := clauseIndex{}
	for _, c := range clauses {
		index["1."+c.ID], index[strings.TrimPrefix(c.ID, "1.")] = c.ID, c.ID
	}
	for _, c := range clauses {
		index[c.ID] = c.ID
	}
	return index
}

// resolve returns the clauses that s cites. One that does not exist stays as written.
func (index clauseIndex) resolve(s string) []string {
	refs := references(s)
	for i, ref := range refs {
		refs[i] = cmp.Or(index[ref], ref)
	}
	return distinct(refs)
}

// references spells out a list of numbers and ranges: "#1.1–1.3, #2".
func references(s string) (refs []string) {
	const longestRange = 100
	for _, m := range reference().FindAllStringSubmatch(s, -1) {
		stem := strings.TrimRight(m[1], "0123456789")
		first, _ := strconv.Atoi(m[1][len(stem):])
		last, err := strconv.Atoi(strings.TrimPrefix(m[2], stem))
		refs = append(refs, m[1])
		if err == nil && first < last && last-first <= longestRange {
			for n := range last - first {
				refs = append(refs, stem+strconv.Itoa(first+n+1))
			}
		} else if m[2] != "" {
			refs = append(refs, m[2])
		}
	}
	return refs
}

// verification returns the tests that a section such as "§5 Verification"
// names for each criterion, by the criterion's number.
func verification(sections []rubric.Section) map[string][]string {
	named := map[string][]string{}
	add := func(cited string, tests []string) {
		var numbers []string
		for _, m := range criteriaRef().FindAllStringSubmatch(cited, -1) {
			numbers = append(numbers, references(strings.ReplaceAll(m[1], " - ", "-"))...)
		}
		for i, n := range numbers {
			if len(tests) == len(numbers) { // as many of each: they pair off
				named[n] = append(named[n], tests[i])
			} else if len(named[n]) < mostTests {
				named[n] = append(named[n], tests[:min(len(tests), mostTests)]...)
			}
		}
	}
	for _, s := range sections {
		for _, b := range s.Blocks {
			if b.Kind == rubric.Code {
				testsInCode(b.Text, add)
			}
			for _, row := range b.Rows {
				line := strings.Join(row.Cells, " | ")
				if b.Columns[0] == "ac" || b.Columns[0] == "criterion" {
					line = "AC " + line
				}
				add(line, testsInProse(line))
			}
			add(b.Prose(), testsInProse(b.Prose()))
		}
	}
	return named
}

// mostTests bounds what a verification section can give one criterion.
const mostTests = 50

// testsInProse finds words that look like tests. After "`file`:" they are that file's.
func testsInProse(s string) (tests []string) {
	file := ""
	for word := range strings.FieldsSeq(s) {
		name := strings.Trim(word, "`*,.;:()")
		if strings.HasSuffix(word, "`:") && strings.Contains(name, ".") && !strings.Contains(name, "::") {
			file = name + "::"
		} else if testName().MatchString(name) {
			if !strings.Contains(name, "::") {
				name = file + name
			}
			tests = append(tests, name)
		}
	}
	return tests
}

// testsInCode finds each function that cites a criterion on its first line or
// in the comment just above.
func testsInCode(code string, add func(cited string, tests []string)) {
	var above []string
	for line := range strings.Lines(code) {
		line = strings.TrimSpace(line)
		if strings.IndexAny(line, "/#*@") == 0 {
			above = append(above, line)
			continue
		}
		if m := testInCode().FindStringSubmatch(line); m != nil {
			add(strings.Join(append(above, line), " "), []string{m[1] + m[2]})
		}
		above = nil
	}
}
