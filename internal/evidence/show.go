package evidence

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"steersman/internal/text"
)

// A summary goes into an agent's context, so it shows only so much.
const (
	summaryFindings = 8
	summaryDetails  = 3
)

// sheet collects lines. Text from tests and diffs cannot start one of its own.
type sheet struct{ text.Sheet }

func (s *sheet) quote(block string) {
	for line := range strings.Lines(block) {
		s.Line("      %s", strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "  "))
	}
}

// Summary leads with what to do next, and is short enough for an agent's brief.
func (e *Evidence) Summary() string {
	var s sheet
	refusals := len(e.Refusals())
	switch e.Result {
	case Fail:
		s.Line("fail: mend the %s below, then run `steer check` again.", text.Count(refusals, "refusal"))
		s.Line("If that cannot be done honestly, say so: `steer task handback ID --reason R`.")
	case Inconclusive:
		s.Line("inconclusive: %s", e.Cause)
	default:
		s.Line("pass: nothing to mend.")
	}
	if e.Tree == e.Base {
		s.Line("Nothing differs from the base, so no change was judged; for work that is committed, name an earlier one with --base.")
	}
	findings := e.byWeight()
	for i, f := range findings[:min(len(findings), summaryFindings)] {
		s.finding(f, i < summaryDetails && (i < refusals || refusals == 0))
	}
	if more := len(findings) - summaryFindings; more > 0 {
		s.Line("  and %d more: `steer check --report` lists them", more)
	}
	e.denials(&s)
	facts := []string{"tests: " + e.Tests.String()}
	if e.Coverage != nil {
		facts = append(facts, "coverage: "+e.Coverage.String())
	}
	s.Line("%s; sandbox: %s", strings.Join(facts, "; "), cmp.Or(e.Sandbox, "not needed"))
	if e.Log != "" && (e.Result != Pass || e.Tests.Failed > 0) {
		s.Line("full output: steer check --log %s", e.Log)
	}
	return s.String()
}

// Report is all that a human needs to weigh the tests of a change.
func (e *Evidence) Report() string {
	var s sheet
	s.Line("Result: %s (tree %.12s, base %.12s)", e.Result, e.Tree, e.Base)
	if e.Cause != "" {
		s.Line("  %s", e.Cause)
	}
	for _, f := range e.byWeight() {
		s.finding(f, true)
	}
	e.denials(&s)
	s.Line("Commands:")
	for _, step := range e.Steps {
		outcome, where := "ok", ""
		if step.Exit != 0 {
			outcome = fmt.Sprintf("exit %d", step.Exit)
		}
		if step.Project != "" {
			where = " (in " + step.Project + ")"
		}
		s.Line("  %-8s %-7s %s%s", step.Name, outcome, step.Command, where)
	}
	s.Line("Tests: %s", e.Tests)
	if e.Coverage != nil {
		s.Line("Coverage: %s", e.Coverage)
	} else {
		s.Line("Coverage: no changed line was measured")
	}
	if len(e.Criteria) > 0 {
		s.Line("Criteria:")
	}
	for _, c := range e.Criteria {
		s.Line("  %s: %s", c.ID, c.Text)
		s.Line("      %s: %s", cmp.Or(strings.Join(c.Tests, ", "), c.Manual, "no test"), c.Outcome)
	}
	s.Line("Sandbox: %s", cmp.Or(e.Sandbox, "not needed"))
	list := func(label string, items []string) {
		if len(items) > 0 {
			s.Line("  %s: %s", label, strings.Join(items, ", "))
		}
	}
	list("not enforced", e.Gaps)
	list("hosts", e.Grants.Hosts)
	list("services", e.Grants.Services)
	list("variables", e.Grants.Env)
	list("read-only", slices.Concat(e.Lent, e.Grants.Read))
	list("writable", e.Grants.Write)
	if e.Log != "" {
		s.Line("Full output: steer check --log %s", e.Log)
	}
	return s.String()
}

// byWeight puts refusals first, then waived refusals, then flags.
func (e *Evidence) byWeight() []Finding {
	weight := func(f Finding) int { return slices.Index([]string{"refuse", "waived", "flag"}, f.label()) }
	return slices.SortedStableFunc(slices.Values(e.Findings), func(a, b Finding) int { return weight(a) - weight(b) })
}

func (f Finding) label() string {
	if f.Waived {
		return "waived"
	}
	return string(f.Action)
}

func (s *sheet) finding(f Finding, detailed bool) {
	key := ""
	if f.Action == Refuse {
		key = " [" + f.Key + "]"
	}
	s.Line("  %s %s: %s%s", f.label(), f.ID, f.Message, key)
	if detailed {
		s.quote(f.Detail)
	}
}

func (e *Evidence) denials(s *sheet) {
	for _, d := range e.Denials[:min(len(e.Denials), summaryDetails)] {
		s.Line("  sandbox: %s", d.Message)
		if d.Fix != "" {
			s.Line("    to allow it, add to steer.yaml:")
			s.quote(d.Fix)
		}
	}
}

func (c Counts) String() string {
	return fmt.Sprintf("%d passed, %d failed, %d skipped", c.Passed, c.Failed, c.Skipped)
}

func (c Coverage) String() string {
	s := fmt.Sprintf("%g%% of changed lines (%d of %d)", c.Percent(), c.Covered, c.Changed)
	if c.Floor > 0 {
		s += fmt.Sprintf(", floor %g%%", c.Floor)
	}
	return s
}
