package learn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"steersman/internal/constraint"
	"steersman/internal/fault"
	"steersman/internal/guard"
	"steersman/internal/matter"
	"steersman/internal/secret"
	"steersman/internal/text"
	"steersman/internal/verdict"
)

const (
	// recurs is in how many places a mild failure must have been seen.
	recurs = 2
	// reviewAfter is how long a rule that steer drafts or renews goes without a look.
	reviewAfter = 90 * 24 * time.Hour
	// maxRules and maxField keep the hook quick, and its rules within one variable.
	maxRules = 100
	maxField = 300
	// maxCited is how many observations and examples a proposal holds.
	maxCited = 10
)

// Observation is one failure.
type Observation struct {
	Where  string `json:"where"` // a task or a loop
	What   string `json:"what"`
	Severe bool   `json:"severe,omitempty"` // it touched security, privacy or data, so once is enough
}

// Proposal is a rule with all that a human needs in order to adopt it.
type Proposal struct {
	constraint.Rule
	Evidence []Observation `json:"evidence"`
	Stops    []string      `json:"stops,omitempty"`  // examples that the rule must stop
	Allows   []string      `json:"allows,omitempty"` // and ones that it must let pass
	Rollback string        `json:"rollback"`
	Review   string        `json:"review"` // the date on which it is put to the approvers again

	Action Action `json:"action"`
	Ends   string `json:"ends,omitempty"`   // the digest of the verdict that it supersedes
	Reason string `json:"reason,omitempty"` // for retiring it
}

// Recurs reports whether the observations are enough for a rule.
func Recurs(seen []Observation) bool {
	places := map[string]bool{}
	for _, o := range seen {
		if places[strings.ToLower(o.Where)] = true; o.Severe {
			return true
		}
	}
	return len(places) >= recurs
}

// CheckName refuses what cannot name a class of failure, and so its rule.
func CheckName(name string) error {
	if name == "" || len(name) > 64 || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return fault.Input("%q cannot name a rule: use up to 64 small letters, digits and dashes, as in no-verify", name)
	}
	return nil
}

// Check is the gate to promotion, short of the verdict: it names what the
// proposal lacks, and runs its validation.
func (p Proposal) Check(now time.Time) error {
	if err := CheckName(p.Name); err != nil {
		return err
	}
	var lacks []string
	for _, field := range []struct {
		absent  bool
		example string
	}{
		{blank(p.Claim), `--claim "commits skip the lint hook"`},
		{blank(p.Match), `one of --line REGEXP, --finding F13, --path 'gen/**', --command 'git commit --no-verify', or --prose "why no check can hold it"`},
		{blank(p.Instead), `--instead "fix what the hook reports"`},
		{p.Form != constraint.Prose && len(p.Stops) == 0, `--stops 'git commit --no-verify -m x' (an example that it must stop)`},
		{p.Form != constraint.Prose && len(p.Allows) == 0, `--allows 'git commit -m x' (an example that it must let pass)`},
		{blank(p.Rollback), `--rollback "retire it if it stops a release commit"`},
		{blank(p.Review), "--review " + now.Add(reviewAfter).Format(time.DateOnly) + " (a date to look again)"},
	} {
		if field.absent {
			lacks = append(lacks, field.example)
		}
	}
	if len(lacks) > 0 {
		return fault.Input("the proposal lacks %s", strings.Join(lacks, "; "))
	}
	words := slices.Concat([]string{p.Claim, p.Match, p.In, p.Instead, p.Rollback}, p.Stops, p.Allows)
	date, dateErr := time.Parse(time.DateOnly, p.Review)
	switch ruleErr := p.Rule.Check(); {
	case slices.ContainsFunc(words, func(s string) bool { return len(s) > maxField }) || len(p.Stops)+len(p.Allows) > 2*maxCited:
		return fault.Input("a rule is short: up to %d bytes a field, and %d examples", maxField, 2*maxCited)
	case len(secret.Scan(strings.Join(words, "\n"))) > 0:
		return fault.Refuse("the proposal holds what looks like a secret, and would be committed").Next("use a made-up value in its place")
	case ruleErr != nil:
		return fault.Input("the rule cannot be used: %w", ruleErr)
	case p.In != "" && p.Form != constraint.Line:
		return fault.Input("--in goes only with --line")
	case dateErr != nil || !date.After(now):
		return fault.Input("--review: %q is not a date to come, such as %s", p.Review, now.Add(reviewAfter).Format(time.DateOnly))
	case !Recurs(p.Evidence):
		return fault.Refuse("one mild failure is an observation, and makes no rule").
			Next("`steer learn observe %s --in TASK --what TEXT` for each place that it was seen; add --severe if it touched security, privacy or data", p.Name)
	}
	return p.Validate()
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }

// Validate tries the examples on the code that will enforce the rule.
func (p Proposal) Validate() error {
	if p.Form == constraint.Prose {
		return nil
	}
	for _, example := range p.Stops {
		if !Stops(p.Rule, example) {
			return fault.Refuse("the validation failed: the rule does not stop %q", example).Next("widen --%s", p.Form)
		}
	}
	for _, example := range p.Allows {
		if Stops(p.Rule, example) {
			return fault.Refuse("the validation failed: the rule also stops %q", example).Next("narrow --%s", p.Form)
		}
	}
	return nil
}

// Stops reports whether r stops an example: a line, a finding's id, a path or a command.
func Stops(r constraint.Rule, example string) bool {
	switch r.Form {
	case constraint.Line:
		return r.Lines()(example)
	case constraint.Finding:
		return strings.EqualFold(example, r.Match)
	case constraint.Command:
		return guard.Breaks(r, example)
	}
	return r.StopsPath(strings.TrimPrefix(example, "./"))
}

// Enforcement says in words what a rule does.
func Enforcement(r constraint.Rule) string {
	switch r.Form {
	case constraint.Line:
		return fmt.Sprintf("the check and the hook refuse a new line in %s that matches %s", cmp.Or(r.In, "any file"), r.Match)
	case constraint.Finding:
		return "the check refuses a change that it would flag with " + r.Match
	case constraint.Path:
		return "the check and the hook refuse a change to " + r.Match
	case constraint.Command:
		return "the hook refuses `" + r.Match + "`"
	}
	return "briefs carry it, and nothing enforces it, since " + r.Match
}

// Lesson is a rule as an agent is told it.
func Lesson(r constraint.Rule) string {
	return fmt.Sprintf("Rule %s: %s. Instead: %s. How it holds: %s.", r.Name, strings.TrimSuffix(r.Claim, "."), strings.TrimSuffix(r.Instead, "."), Enforcement(r))
}

// Text is the proposal as a human reads it.
func (p Proposal) Text() string {
	var b strings.Builder
	switch p.Action {
	case Renew:
		b.WriteString("This rule is in force, and its date has come. Approving keeps it; rejecting retires it.\n\n")
	case Retire:
		b.WriteString("Approving retires this rule, because: " + text.Line(p.Reason) + "\n\n")
	case Adopt:
		if p.Ends != "" {
			b.WriteString("This replaces the rule of the same name that is in force.\n\n")
		}
	}
	return b.String() + p.Terms()
}

// Terms is the rule with its evidence, validation, rollback and date.
func (p Proposal) Terms() string {
	var b strings.Builder
	row := func(label, value string) { fmt.Fprintf(&b, "%-12s%s\n", label, text.Line(value)) }
	row("Failure", p.Claim)
	for _, o := range p.Evidence {
		row(map[bool]string{false: "Seen in", true: "Severe, in"}[o.Severe], o.Where+": "+o.What)
	}
	row("Rule", Enforcement(p.Rule))
	row("Instead", p.Instead)
	for _, example := range p.Stops {
		row("It stops", example)
	}
	for _, example := range p.Allows {
		row("It allows", example)
	}
	row("Rollback", p.Rollback+" (steer learn retire "+p.Name+")")
	row("Look again", p.Review)
	return b.String()
}

// Question is what the approvers are asked.
func (p Proposal) Question() matter.Question {
	return matter.Question{
		Kind: matter.Rule, About: p.Name, Title: string(p.Action) + " the rule " + p.Name,
		Subject: verdict.Subject{"proposal": p.digest()}, Text: p.Text(),
	}
}
