// Package rubric reads Markdown documents and audits them against rubrics,
// which are data.
//
// A rubric is a YAML file of rules. Each rule has one check, named by its kind:
//
//	name: plan
//	lists:
//	  risks: {sections: [risks]}
//	rules:
//	  - id: QA-001
//	    severity: error
//	    check: {items: {list: risks, field: owner, required: true}}
//	    message: "the risk {risk} has no owner"
//	    fix: name one person
//
// A new kind of check is a struct with a Run method, and a line in kinds.
//
// A rubric may also give the document a Form: typed frontmatter and tables. Its
// rules can then be expressions over them, as docs/rubrics.md describes:
//
//   - {id: carried, each: weeks, must: opening == prev.closing, says: …, fix: …}
package rubric

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"steersman/internal/text"
)

// Severity says what an issue does to the verdict.
type Severity string

// The severities.
const (
	Error    Severity = "error"    // fails the audit
	Judgment Severity = "judgment" // no machine can decide, so a person must
	Warning  Severity = "warning"  // changes nothing
)

// Verdict is the outcome of an audit.
type Verdict string

// The verdicts.
const (
	Pass       Verdict = "pass"
	Fail       Verdict = "fail"
	NeedsHuman Verdict = "needs_human"
)

// Report is the result of an audit. Its issues are in the order of their lines.
type Report struct {
	Verdict Verdict `json:"verdict"`
	Issues  []Issue `json:"issues"`
}

// Issue is one place where a document breaks a rule.
type Issue struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Line     int      `json:"line"`
	Message  string   `json:"message"`
	Fix      string   `json:"fix"`
}

// Rubric is a set of rules for one kind of document.
type Rubric struct {
	Name string
	Form `yaml:",inline"`
	// Program names Go code that reads the document, where a Form cannot. It supplies
	// lists, and a rule with no check raises an issue for each item of the list of its id.
	Program string
	// Against says what a reviewer compares the document with.
	Against string
	// Given lists the facts that hold for the worked example, such as "exists go.mod".
	Given []string
	Lists map[string]List // lists that the engine finds in the document itself
	Rules []Rule
}

// Rule raises an issue for each finding of its check.
type Rule struct {
	ID       string
	Severity Severity
	When     AnyCheck // the rule applies only if this finds nothing wrong
	Unless   AnyCheck // the rule applies only if this finds something wrong
	Check    AnyCheck // a judgment rule may have none, and then always asks
	// Message and Fix may hold {name}, for a field of the finding.
	Message, Fix string

	// In place of a check, a rule may have expressions, and then {these} are expressions too.
	Says     string   // the rule, in a sentence
	Each     string   // the table whose rows it is about
	If, Must string   // a judgment rule may have only If, and asks when that holds
	Break    Edits    // what makes the worked example break the rule
	Also     []string // the other rules that those edits cannot help breaking
	demand   *demand
}

// Edits are replacements, each written "old => new".
type Edits []string

// UnmarshalYAML takes one edit, or a list.
func (e *Edits) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind == yaml.ScalarNode {
		*e = Edits{n.Value}
		return nil
	}
	return n.Decode((*[]string)(e))
}

// Apply makes the edits. The text must hold each old part exactly once.
func (e Edits) Apply(text string) (string, error) {
	for _, edit := range e {
		old, replacement, ok := strings.Cut(edit, " =>")
		if n := strings.Count(text, old); !ok {
			return "", fmt.Errorf("%q is not of the form \"old => new\"", edit)
		} else if n != 1 {
			return "", fmt.Errorf("the example holds %q %d times, not once", old, n)
		}
		text = strings.Replace(text, old, strings.TrimPrefix(replacement, " "), 1)
	}
	return text, nil
}

// List says where a list's items are. A list item has the field text; a table
// row has a field for each column, and text for its first cell.
type List struct{ Sections []string }

// Item is an entry of a list, or a finding. Each field has any number of values.
type Item struct {
	Line   int
	Fields map[string][]string
}

// with returns a copy of the item that has one more field.
func (it Item) with(field string, values ...string) Item {
	fields := map[string][]string{}
	maps.Copy(fields, it.Fields)
	fields[field] = values
	return Item{it.Line, fields}
}

// Subject is what an audit looks at.
type Subject struct {
	*Document
	// Lists holds what only the caller can know: facts about the repository, or
	// items that take more than a List to find.
	Lists map[string][]Item
	Facts Facts
}

// Check is one kind of test. Run returns a finding for each place that fails it.
type Check interface{ Run(s *Subject) []Item }

// AnyCheck is a Check as a rubric writes it: {kind: {its settings}}.
type AnyCheck struct{ Check }

// UnmarshalYAML refuses an unknown kind or setting. It has this form, because
// decoding from a *yaml.Node would let unknown keys pass.
func (a *AnyCheck) UnmarshalYAML(decode func(any) error) error {
	var written map[string]yaml.Node
	if err := decode(&written); err != nil {
		return err
	}
	named := slices.Sorted(maps.Keys(written))
	if len(named) != 1 || kinds[named[0]] == nil {
		return fmt.Errorf("a check has one kind, out of %s; this has %q", strings.Join(slices.Sorted(maps.Keys(kinds)), ", "), named)
	}
	typed := reflect.New(reflect.MapOf(reflect.TypeFor[string](), reflect.TypeOf(kinds[named[0]])))
	if err := decode(typed.Interface()); err != nil {
		return err
	}
	settings := typed.Elem().MapIndex(reflect.ValueOf(named[0]))
	if !settings.IsValid() || settings.IsNil() {
		return fmt.Errorf("the %s check has no settings", named[0])
	}
	a.Check = settings.Interface().(Check)
	return nil
}

// Load reads a rubric. given names the lists that the caller will put in each
// Subject, so that a rule about a misspelt list is an error, not a silent pass.
func Load(data []byte, given ...string) (*Rubric, error) {
	r := &Rubric{}
	if err := text.StrictYAML(string(data), r); err != nil {
		return nil, fmt.Errorf("rubric: %w", err)
	}
	known := slices.AppendSeq(slices.Clone(given), maps.Keys(r.Lists))
	seen := map[string]bool{}
	if err := r.prepare(); err != nil {
		return nil, fmt.Errorf("rubric %s: %w", r.Name, err)
	}
	for i := range r.Rules {
		rule := &r.Rules[i]
		rule.Severity = cmp.Or(rule.Severity, Error)
		err := rule.validate(known, r.Program != "")
		if err == nil && rule.Must+rule.If != "" {
			rule.demand, err = r.compile(*rule)
		}
		if seen[rule.ID] {
			err = errors.New("its id is used twice")
		}
		if err != nil {
			return nil, fmt.Errorf("rubric %s: rule %q: %w", r.Name, rule.ID, err)
		}
		seen[rule.ID] = true
	}
	return r, nil
}

func (r Rule) validate(lists []string, programmed bool) error {
	switch {
	case r.ID == "" || r.Message+r.Says == "" || r.Fix == "":
		return errors.New("it needs an id, a message or what it says, and a fix")
	case r.Must+r.If+r.Each != "" && (r.Must+r.If == "" || r.Check.Check != nil || r.When.Check != nil || r.Unless.Check != nil):
		return errors.New("each, if and must do not go with check, when and unless")
	case r.Severity != Error && r.Severity != Warning && r.Severity != Judgment:
		return errors.New("its severity must be error, warning or judgment")
	case r.Check.Check == nil && r.Must == "" && r.Severity != Judgment && !programmed:
		return errors.New("only a judgment rule can do without a check")
	}
	for _, c := range []Check{r.When.Check, r.Unless.Check, r.Check.Check} {
		if user, ok := c.(interface{ lists() []string }); ok {
			for _, name := range user.lists() {
				if !slices.Contains(lists, name) {
					return fmt.Errorf("there is no list named %q", name)
				}
			}
		}
	}
	return nil
}

// Audit applies every rule. It does not change s.
func (r *Rubric) Audit(s Subject) Report {
	lists := map[string][]Item{}
	for name, list := range r.Lists {
		lists[name] = list.find(s.Document)
	}
	maps.Copy(lists, s.Lists)
	s.Lists = lists

	reading := r.read(&s)
	for _, rule := range r.Rules {
		if rule.demand != nil {
			reading.apply(rule)
			continue
		}
		for _, found := range rule.run(&s, r.Program != "") {
			reading.issues = append(reading.issues,
				Issue{rule.ID, rule.Severity, max(found.Line, 1), found.fill(cmp.Or(rule.Message, rule.Says)), found.fill(rule.Fix)})
		}
	}
	return Judge(reading.issues)
}

// Judge gives the verdict that the issues add up to.
func Judge(issues []Issue) Report {
	report := Report{Verdict: Pass, Issues: append([]Issue{}, slices.Compact(issues)...)} // several values of one item can say the same
	for _, issue := range report.Issues {
		if issue.Severity == Error {
			report.Verdict = Fail
		} else if issue.Severity == Judgment && report.Verdict == Pass {
			report.Verdict = NeedsHuman
		}
	}
	slices.SortStableFunc(report.Issues, func(a, b Issue) int { return cmp.Compare(a.Line, b.Line) })
	return report
}

func (r Rule) run(s *Subject, programmed bool) []Item {
	switch {
	case r.When.Check != nil && len(r.When.Run(s)) > 0, r.Unless.Check != nil && len(r.Unless.Run(s)) == 0:
		return nil
	case r.Check.Check == nil && programmed:
		return s.Lists[r.ID]
	case r.Check.Check == nil:
		return []Item{{}}
	}
	return r.Check.Run(s)
}

// fill puts the item's fields into a message, each cut to a readable length.
func (it Item) fill(message string) string {
	var pairs []string
	for name, values := range it.Fields {
		if slot := "{" + name + "}"; strings.Contains(message, slot) {
			pairs = append(pairs, slot, fmt.Sprintf("%.200s", strings.Join(values, ", ")))
		}
	}
	return strings.NewReplacer(pairs...).Replace(message)
}

func (l List) find(d *Document) (items []Item) {
	for _, b := range d.Blocks(names(l.Sections)...) {
		if b.Kind == ListItem {
			items = append(items, Item{Line: b.Line}.with("text", b.Prose()))
		}
		for _, row := range b.Rows {
			item := Item{Line: row.Line}.with("text", row.Cell(0))
			for i, cell := range row.Cells[:min(len(row.Cells), len(b.Columns))] {
				item.Fields[b.Columns[i]] = []string{cell}
			}
			items = append(items, item)
		}
	}
	return items
}

func names(headings []string) []string {
	out := make([]string, len(headings))
	for i, h := range headings {
		out[i] = Name(h)
	}
	return out
}
