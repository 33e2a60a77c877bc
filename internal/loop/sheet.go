package loop

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"steersman/internal/evidence"
)

// Sheet words the contract for people, as names and values. It leaves out no term that is set.
func (c Contract) Sheet() (sheet [][2]string) {
	add := func(name string, values ...string) {
		for _, value := range values {
			if value != "" {
				sheet = append(sheet, [2]string{name, value})
			}
		}
	}
	when := func(set bool, value string) string { return map[bool]string{true: value}[set] }
	add("Objective", c.Objective)
	add("Done", c.Done...)
	if add("Verifier", c.Commands...); len(c.Commands) == 0 {
		add("Verifier", c.Verifier)
	}
	if c.Target != nil {
		add("Target", c.Target.String())
	}
	if j := c.Judged; j != (Judged{}) {
		add("Judged", fmt.Sprintf("%s (subjective; rubric: %s; example: %s; threshold: %s)", j.Criterion, j.Rubric, j.Example, j.Threshold))
	}
	add("Protected", strings.Join(c.Protect, ", "))
	add("Editable", strings.Join(c.Editable, ", "))
	add("Kind", when(c.Keeps, "it keeps behaviour, so the verifier is proven on a broken copy"))
	add("Broken by", c.Break)
	add("Actuators", c.Actuators)
	add("Scope", cmp.Or(strings.Join(c.Scope, ", "), "the whole checkout"))
	add("Boundary", c.Boundary)
	add("Progress", string(cmp.Or(c.Model, Convergence))+when(c.MinDelta > 0, ", by at least "+Number(c.MinDelta))+when(c.Window > 0, ", every "+Spell(c.Window)))
	for i, question := range c.Questions {
		add(fmt.Sprint("Question ", i+1), question)
	}
	b := c.Budget
	add("Stop after", strings.Join(slices.DeleteFunc([]string{
		when(b.Failures > 0, fmt.Sprint(b.Failures, " failed submissions in a row")), when(b.Attempts > 0, fmt.Sprint(b.Attempts, " attempts")),
		when(b.Checks > 0, fmt.Sprint(b.Checks, " checks")), when(b.Time > 0, Spell(b.Time)+" of work"), when(c.Horizon > 0, Spell(c.Horizon)+" from the start"),
		when(b.Strategies > 0, fmt.Sprintf("%d strategies, each without progress %d times", b.Strategies, b.NoProgressCap())),
	}, func(s string) bool { return s == "" }), "; or "))
	add("Fallback", c.Fallbacks...)
	add("Variety", string(c.Variety))
	add("Plan", c.Plan...)
	add("Workers", c.Workers, when(c.Delegate, "it may have children of its own"))
	add("Owner", c.Owner)
	add("Affects", c.Affects)
	add("If wrong", c.IfWrong)
	add("Verdicts due", strings.Join(c.Verdicts, ", "))
	add("State", when(c.NoFiles, "in the ledger alone, with no run files, as asked"))
	return sheet
}

// Spell writes a length of time as Span reads it.
func Spell(d time.Duration) string {
	if d%(24*time.Hour) == 0 {
		return fmt.Sprint(int64(d/(24*time.Hour)), "d")
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

func (p Pins) String() string {
	return fmt.Sprintf("%s, as the tree %.12s has them", strings.Join(append(slices.Clone(p.Files), "the tests with their data and harness"), ", "), p.Tree)
}

// Measure writes the gap.
func (r Reading) Measure() string {
	if r.Gap == nil {
		return "unmeasured"
	}
	return Number(*r.Gap)
}

// Criterion is one part of DONE, and what is known of it.
type Criterion struct {
	ID     int    `json:"id"`
	Text   string `json:"text"`
	Type   string `json:"type"` // deterministic or subjective
	Method string `json:"coverage"`
	Result string `json:"result"`
}

// NotRun is the result of a criterion that has no evidence.
const NotRun = "not_run"

// Criteria says what a reading, which may be nil, shows of each part of DONE.
func (l *Loop) Criteria(r *Reading) []Criterion {
	c, all := l.Contract, []Criterion{}
	for i, done := range c.Done {
		one := Criterion{i + 1, done, "deterministic", c.Verifier, NotRun}
		if r != nil {
			one.Result = string(r.Result)
		}
		if len(c.Commands) == len(c.Done) {
			if one.Method = c.Commands[i]; r != nil && i < len(r.Criteria) {
				one.Result = string(r.Criteria[i].Result)
			}
		}
		all = append(all, one)
	}
	if c.Judged.Criterion != "" {
		judged := Criterion{len(all) + 1, c.Judged.Criterion, "subjective", c.Owner + ", by the rubric: " + c.Judged.Rubric, NotRun}
		if l.State == Completed {
			judged.Result = string(evidence.Pass)
		}
		all = append(all, judged)
	}
	return all
}

// MakerChecker says how far the check is independent of whoever did the work.
func (l *Loop) MakerChecker() string {
	if l.SelfChecked() {
		return "steer runs the verifier, but it tells good work from bad only by tests that the maker wrote"
	}
	return "steer runs a verifier that the maker cannot change"
}

// Acceptance is not_required, pending or recorded.
func (l *Loop) Acceptance() string {
	switch {
	case len(l.Due()) > 0:
		return "pending"
	case len(l.Approved) > 0:
		return "recorded"
	}
	return "not_required"
}
