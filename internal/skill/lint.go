package skill

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"unicode"

	"steersman/internal/rubric"
)

// Problem is an issue in one of a skill's files.
type Problem struct {
	Path string `json:"path"`
	rubric.Issue
}

type linter struct {
	Skill
	problems []Problem
}

func (l *linter) fail(file string, line int, rule, fix, format string, args ...any) {
	issue := rubric.Issue{Rule: rule, Severity: rubric.Error, Line: max(line, 1), Message: fmt.Sprintf(format, args...), Fix: fix}
	l.problems = append(l.problems, Problem{l.Shelf.where(file), issue})
}

func (l *linter) warn(file string, line int, rule, fix, format string, args ...any) {
	l.fail(file, line, rule, fix, format, args...)
	l.problems[len(l.problems)-1].Severity = rubric.Warning
}

func (l *linter) cannotRead(file string, err error) {
	if errors.Is(err, fs.ErrNotExist) {
		l.fail(file, 1, "missing", "write it; --fix writes an audit's SKILL.md", "there is no such file")
		return
	}
	l.problems = append(l.problems, Problem{l.Shelf.where(file), unreadable(err).Issues[0]})
}

// Lint checks skills against the standard, proves that each pair's audit can both
// pass and fail, and compares each author with the others in the library.
func (lib Library) Lint(skills []Skill) []Problem {
	problems, phrasings := []Problem{}, map[string]phrasing{}
	for _, s := range append(lib.Skills(), skills...) {
		if s.Paired {
			guide, _ := s.Guide() // its own lint says why not
			phrasings[s.Name] = phrasesOf(guide)
		}
	}
	for _, s := range skills {
		l := &linter{Skill: s}
		guide := l.standard(s.Folders()[0])
		if s.Paired {
			l.standard(s.Name + auditor)
			l.contract(guide)
			l.proof()
			l.originality(phrasings)
		}
		problems = append(problems, l.problems...)
	}
	return problems
}

func (l *linter) contract(guide *rubric.Document) {
	if guide == nil {
		return
	}
	file, card := l.guideFile(), l.Card()
	if card.Version == "" {
		l.fail(file, guide.Front.Open, "contract", `add version: "1" under metadata`, "it has no version")
	}
	if !validName(card.Pack) {
		l.fail(file, guide.Front.Open, "contract", "use lower-case letters, digits and single hyphens", "%q cannot name a pack", card.Pack)
	}
	if !strings.Contains(card.Description, "Use ") {
		l.fail(file, guide.Front.Open, "contract", `end it with "Use when …"`, "the description gives no trigger")
	}
	for _, name := range []string{"Inputs", "Output"} {
		if len(guide.Blocks(rubric.Name(name), rubric.Name(name)+"s")) == 0 {
			l.fail(file, guide.Front.Close, "contract", "add a heading `## "+name+"`", "there is no section %s", name)
		}
	}
}

// ownRules is how many rules of its own subject a rubric should have.
const ownRules = 3

func (l *linter) proof() {
	source, err := l.Shelf.read(l.rubricFile())
	if err != nil {
		l.cannotRead(l.rubricFile(), err)
		return
	}
	a, err := l.auditorOf(source)
	if err != nil {
		l.fail(l.rubricFile(), 1, "rubric", "see docs/rubrics.md in Steersman's manual", "%v", err)
		return
	}
	if a.Rubric.Against == "" {
		l.fail(l.rubricFile(), 1, "rubric", "add against:", "it does not say what a reviewer compares the document with")
	}
	generated, _ := a.Generated()
	for _, file := range slices.Sorted(maps.Keys(generated)) {
		if have, err := l.Shelf.read(file); err == nil && have != generated[file] {
			l.fail(file, 1, "generated", "run `steer skill lint --fix`", "its generated part is out of date")
		}
	}
	example, err := l.Shelf.read(l.exampleFile())
	if err != nil {
		l.cannotRead(l.exampleFile(), err)
		return
	}
	if report := a.Audit([]byte(example), a.Given()); len(report.Issues) > 0 {
		for _, issue := range report.Issues {
			l.fail(l.exampleFile(), issue.Line, issue.Rule, issue.Fix, "the example must raise no issue: %s", issue.Message)
		}
		return
	}
	if template, _ := a.Template(); a.Audit([]byte(template), a.Given()).Verdict != rubric.Fail {
		l.fail(l.rubricFile(), 1, "template", "give it fields, sections or tables", "the blank template does not fail")
	}
	strict := 0
	for _, rule := range a.Rubric.Rules {
		before, _, _ := strings.Cut(source, "id: "+rule.ID+"\n")
		if err := a.breaks(rule, example); err != nil {
			l.fail(l.rubricFile(), 1+strings.Count(before, "\n"), "break", `give break: "old => new", an edit of the example that breaks this rule alone`, "%s: %v", rule.ID, err)
		}
		if rule.Severity == rubric.Error {
			strict++
		}
	}
	if strict < ownRules {
		l.warn(l.rubricFile(), 1, "depth", "add what an expert would check first", "fewer than %d rules can fail a document", ownRules)
	}
}

// breaks shows that the rule fires on the edited example, and for its own reason.
func (a *Auditor) breaks(rule rubric.Rule, example string) error {
	if len(rule.Break) == 0 || rule.Says == "" {
		return errors.New("it needs says and break")
	}
	broken, err := rule.Break.Apply(example)
	if err != nil {
		return err
	}
	fired := map[string]bool{}
	for _, issue := range a.Audit([]byte(broken), a.Given()).Issues {
		if fired[issue.Rule] = true; issue.Rule != rule.ID && !slices.Contains(rule.Also, issue.Rule) {
			return fmt.Errorf("the edit also breaks %s, which is not under also: %s", issue.Rule, issue.Message)
		}
	}
	for _, id := range append([]string{rule.ID}, rule.Also...) {
		if !fired[id] {
			return fmt.Errorf("the edit does not break %s", id)
		}
	}
	return nil
}

// phrasing is every run of three words in a text.
type phrasing map[[3]string]bool

func phrasesOf(text string) phrasing {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	p := make(phrasing, len(words))
	for i := 3; i <= len(words); i++ {
		p[[3]string(words[i-3:i])] = true
	}
	return p
}

// shared returns the share of p that is also in other.
func (p phrasing) shared(other phrasing) float64 {
	n := 0
	for phrase := range p {
		if other[phrase] {
			n++
		}
	}
	return float64(n) / float64(max(len(p), 1))
}

func (l *linter) originality(phrasings map[string]phrasing) {
	for _, other := range slices.Sorted(maps.Keys(phrasings)) {
		if share := phrasings[l.Name].shared(phrasings[other]); other != l.Name && share >= 0.2 {
			l.warn(l.guideFile(), 1, "shared", "write what is particular to this subject", "%.0f%% of its text is also in %s-author; keep that under a fifth", 100*share, other)
			return
		}
	}
}
