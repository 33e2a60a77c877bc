package task

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"steersman/internal/rubric"
	"steersman/internal/text"
)

// The headings of each part, as rubric.Name gives them.
var (
	clauseHeadings = []string{
		"requirements", "requirement", "clauses", "normative clauses", "normative requirements", "functional requirements",
		"non functional requirements", "normative description", "specification",
	}
	descriptionHeadings = []string{"description"}
	criteriaHeadings    = []string{
		"acceptance criteria", "acceptance criterion", "acceptance", "acceptance tests", "criteria", "done when", "definition of done",
	}
	edgeHeadings = []string{"edge cases", "edge case", "edge case matrix", "failure modes", "failure modes inventory"}
	testHeadings = []string{"verification", "test plan", "tests", "testing"}
)

var (
	checkbox    = text.Pattern(`^\[[ xX]?\](?: |$)`)
	clauseLabel = text.Pattern(`^[*_]*[§#]?(\d+(?:\.\d+)+|(?:R|REQ|N?FR|C)-?\d+)[*_.:)]*(?: [-–—:])?(?: |$)`)
	normative   = text.Pattern(`(?i:\b(?:must|shall|should)\b)|\b(?:MAY|REQUIRED)\b`)
	emphatic    = text.Pattern(`\b(?:MUST|SHALL|SHOULD)\b`)
)

// part returns the sections with one of the names, and those under them that
// are not a part of their own.
func part(doc *rubric.Document, names []string) []rubric.Section {
	named, _ := doc.Split(names...)
	others := slices.DeleteFunc(slices.Concat(clauseHeadings, criteriaHeadings, edgeHeadings, testHeadings),
		func(name string) bool { return slices.Contains(names, name) })
	_, rest := (&rubric.Document{Sections: named}).Split(others...)
	return rest
}

// entry is an item of a list, with the loose bullets that follow it.
type entry struct {
	line   int
	number string // "" for a bullet
	parts  []string
}

func byLine(a, b entry) int { return a.line - b.line }

func (e entry) text() string {
	s := strings.Join(e.parts, " - ")
	return s[len(checkbox().FindString(s)):]
}

// entries returns the list items of some sections. People often leave the
// details of a numbered item unindented, so bullets that follow one belong to
// it, as do steps that count from 1 before the outer count goes on.
func entries(sections []rubric.Section) (found []entry) {
	for _, s := range sections {
		items := slices.DeleteFunc(slices.Clone(s.Blocks), func(b rubric.Block) bool { return b.Kind != rubric.ListItem })
		numbered, steps := false, 0
		for i, b := range items {
			if numbered && steps <= i && b.Number == "1" {
				steps = i + innerSteps(items[i:], found[len(found)-1])
			}
			switch prose := b.Prose(); {
			case prose == "":
			case i < steps, numbered && b.Number == "" && !checkbox().MatchString(prose):
				last := &found[len(found)-1]
				last.parts = append(last.parts, prose)
			case b.Number != "":
				numbered, found = true, append(found, runOn(b.Line, b.Number, prose)...)
			default:
				found = append(found, entry{line: b.Line, parts: []string{prose}})
			}
		}
	}
	return found
}

// innerSteps returns how many items count up from 1 before the one that follows
// outer, or 0 if they are a list of their own. Where one count runs into the
// other, only a colon at the end of outer tells.
func innerSteps(items []rubric.Block, outer entry) (steps int) {
	last, _ := strconv.Atoi(outer.number)
	next := 1
	for i, b := range items {
		switch b.Number {
		case "":
		case strconv.Itoa(next):
			if next++; next == last+2 && strings.HasSuffix(outer.parts[0], ":") {
				steps = i
			}
		case strconv.Itoa(last + 1):
			return i
		default:
			return steps
		}
	}
	return steps
}

// runOn splits a list that was written on one line: "1. **a**. 2. **b**."
func runOn(line int, number, prose string) (found []entry) {
	for n, _ := strconv.Atoi(number); ; n++ {
		first, rest, more := strings.Cut(prose, " "+strconv.Itoa(n+1)+". **")
		found = append(found, entry{line, strconv.Itoa(n), []string{first}})
		if !more {
			return found
		}
		prose = prose[len(prose)-len(rest)-len("**"):]
	}
}

// paragraphs returns the paragraphs of some sections. A line that starts with
// a label starts a new one.
func paragraphs(sections []rubric.Section, label *regexp.Regexp) (found []entry) {
	for _, s := range sections {
		for _, b := range s.Blocks {
			if b.Kind != rubric.Paragraph {
				continue
			}
			lines, start := strings.Split(b.Text, "\n"), 0
			for i := 1; i <= len(lines); i++ {
				if i == len(lines) || label.MatchString(rubric.Fold(lines[i])) {
					found = append(found, entry{line: b.Line + start, parts: []string{rubric.Fold(strings.Join(lines[start:i], " "))}})
					start = i
				}
			}
		}
	}
	return found
}

// numbering gives entries their numbers: as written, or by counting where
// there is none or, as Markdown allows, every item is "1.".
type numbering struct {
	highest int
	used    map[int]bool
}

func (c *numbering) next(written string) string {
	n, err := strconv.Atoi(written)
	if err != nil || c.used[n] {
		n = c.highest + 1
	}
	if c.used == nil {
		c.used = map[int]bool{}
	}
	c.used[n], c.highest = true, max(c.highest, n)
	return strconv.Itoa(n)
}

// clauses finds the normative statements. Under a heading such as Requirements
// every item is one; under Description, each that is numbered or says must. A
// task that has neither may say MUST anywhere.
func clauses(doc *rubric.Document) []Clause {
	listed, described := part(doc, clauseHeadings), part(doc, descriptionHeadings)
	_, loose := doc.Split(slices.Concat(criteriaHeadings, edgeHeadings, testHeadings)...)
	keep := func(found []entry, says *regexp.Regexp, numberWillDo bool) []entry {
		return slices.DeleteFunc(found, func(e entry) bool {
			numbered := e.number != "" || clauseLabel().MatchString(e.text())
			return (!numberWillDo || !numbered) && !says.MatchString(rubric.MaskCode(e.text()))
		})
	}
	found := entries(listed)
	// Beside a list of requirements, a description's numbered steps are only a story.
	found = append(found, keep(entries(described), normative(), len(found) == 0)...)
	if len(found) == 0 {
		found = keep(paragraphs(slices.Concat(listed, described), clauseLabel()), normative(), true)
	}
	if len(found) == 0 {
		found = keep(entries(loose), emphatic(), false)
	}
	if len(found) == 0 {
		found = keep(paragraphs(loose, clauseLabel()), emphatic(), false)
	}
	slices.SortStableFunc(found, byLine)

	all := []Clause{}
	var count numbering
	for _, e := range found {
		c := Clause{ID: count.next(e.number), Text: e.text(), Line: e.line}
		if label := clauseLabel().FindStringSubmatch(c.Text); label != nil {
			c.ID, c.Text = label[1], c.Text[len(label[0]):]
		}
		all = append(all, c)
	}
	return all
}

// edgeCases returns the items of that section, or the first cell of each row.
func edgeCases(doc *rubric.Document) []string {
	cases := []string{}
	sections := part(doc, edgeHeadings)
	for _, e := range entries(sections) {
		cases = append(cases, e.text())
	}
	for _, s := range sections {
		for _, b := range s.Blocks {
			column := max(0, slices.IndexFunc(b.Columns, func(name string) bool { return name != "" && name != "id" }))
			for _, row := range b.Rows {
				cases = append(cases, row.Cell(column))
			}
		}
	}
	return slices.DeleteFunc(cases, func(s string) bool { return s == "" })
}
