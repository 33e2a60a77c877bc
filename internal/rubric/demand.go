package rubric

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// factArity returns how many arguments a question about the repository takes, or 0
// if there is no such question. docs/rubrics.md says what each means.
func factArity(name string) int {
	switch name {
	case "exists", "commit", "changed", "changes", "passed", "is_task":
		return 1
	case "in_file", "coverage", "untested", "task_is", "clause_of", "clause_count":
		return 2
	case "in_range":
		return 3
	case "signed":
		return 4
	}
	return 0
}

// Facts answers a question about the repository. An error says why nobody can tell here, and
// leaves the question to a person.
type Facts func(name string, args ...string) (bool, error)

// fact asks about each item, if the first argument is a list.
func (r *reading) fact(name string, values []any) any {
	return strict(func([]any) any {
		var answers []any
		for _, first := range itemsOf(values[0]) {
			args := []string{show(first)}
			for _, v := range values[1:] {
				args = append(args, show(v))
			}
			question := name + " " + strings.Join(args, "\x00")
			if r.asked[question] == nil {
				r.asked[question] = r.ask(name, args)
			}
			if err, ok := r.asked[question].(error); ok {
				r.untold = err
				return unknown{}
			}
			answers = append(answers, r.asked[question])
		}
		return fold("all", answers)
	}, false, values...)
}

func (r *reading) ask(name string, args []string) any {
	if r.Facts == nil {
		return errors.New("there is no repository to look in")
	}
	answer, err := r.Facts(name, args...)
	if err != nil {
		return err
	}
	return answer
}

// demand is a compiled rule of the kind that has a Must.
type demand struct {
	sheet        *Sheet
	when, must   term
	message, fix []term
	notes        *notes
}

func (f *Form) compile(rule Rule) (d *demand, err error) {
	defer catch(&err)
	d = &demand{notes: &notes{}}
	if d.sheet, _ = f.Tables.get(rule.Each); d.sheet == nil && rule.Each != "" {
		return nil, fmt.Errorf("there is no table named %q", rule.Each)
	}
	s := scope{form: f, sheet: d.sheet, this: d.sheet, notes: d.notes}
	d.must = s.source(cmp.Or(rule.Must, "false"))
	if rule.Must != "" {
		s.notes = &notes{}
	}
	d.when = s.source(cmp.Or(rule.If, "true"))
	s.notes = &notes{}
	d.message, d.fix = s.wording(rule.Message), s.wording(rule.Fix)
	return d, nil
}

// wording compiles text with {expressions} in it.
func (s scope) wording(text string) (parts []term) {
	for text != "" {
		before, rest, _ := strings.Cut(text, "{")
		parts = append(parts, constant(before))
		source, after, found := strings.Cut(rest, "}")
		if found {
			parts = append(parts, s.source(source))
		}
		text = after
	}
	return parts
}

func say(a at, parts []term) string {
	var b strings.Builder
	for i, v := range evalAll(a, parts) {
		if i%2 == 0 {
			b.WriteString(show(v))
		} else {
			fmt.Fprintf(&b, "%.200s", show(v))
		}
	}
	return b.String()
}

// explain words an issue whose rule has no message: what the rule says, and the values at stake.
func (d *demand) explain(a at, says string) string {
	var details []string
	for _, c := range d.notes.compared {
		if v := c.Value.eval(a); v != (unknown{}) {
			details = append(details, fmt.Sprintf("%s is %.80s", c.Key, cmp.Or(show(v), "blank")))
		}
	}
	if a.row != nil {
		says = fmt.Sprintf("%.60s: %s", a.row.label, says)
	}
	if len(details) == 0 {
		return says
	}
	return fmt.Sprintf("%s (here %s)", says, strings.Join(details, "; "))
}

// apply adds the rule's issues. A rule that cannot be applied fails the audit.
func (r *reading) apply(rule Rule) {
	var err error
	defer func() {
		if err != nil {
			r.raise("rubric", 1, "mend the rubric, or split the document", "rule %s cannot be applied: %v", rule.ID, err)
		}
	}()
	defer catch(&err)
	d, rows, says := rule.demand, []any{(*record)(nil)}, strings.TrimSuffix(rule.Says, ".")
	if d.sheet != nil {
		rows = slices.DeleteFunc(slices.Clone(itemsOf(r.rows[d.sheet])), func(v any) bool { return v == unknown{} })
	}
	r.steps = 0
	told := false
	for _, row := range rows {
		a, line := at{r, row.(*record), row.(*record)}, max(r.lines[d.notes.anchor], 1)
		if a.row != nil {
			line = a.row.line
		}
		r.untold = nil
		applies := truth(d.when.eval(a))
		if applies == false {
			continue
		}
		switch holds := truth(d.must.eval(a)); {
		case holds == false && applies == true:
			r.issues = append(r.issues, Issue{rule.ID, rule.Severity, line, cmp.Or(say(a, d.message), d.explain(a, says)), say(a, d.fix)})
		case holds != true && r.untold != nil && !told:
			told = true
			r.issues = append(r.issues, Issue{rule.ID, Judgment, line, fmt.Sprintf("not checked, because %v: %s", r.untold, says), "have a reviewer check it, or audit where steer can tell"})
		}
	}
}
