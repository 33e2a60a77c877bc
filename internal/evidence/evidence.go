// Package evidence is what the machine saw: the result of a check that steer
// ran itself, bound to a tree and to the check's definition.
package evidence

import (
	"slices"

	"steersman/internal/sandbox"
	"steersman/internal/text"
)

// Result is the answer of a check. Only Pass supports completion.
type Result string

// The results.
const (
	Pass         Result = "pass"
	Fail         Result = "fail"
	Inconclusive Result = "inconclusive"
)

// Action is what a finding does to the result.
type Action string

// The actions.
const (
	Refuse Action = "refuse" // fails the check, until a human waives it
	Flag   Action = "flag"   // passes, and leads the review packet
)

// Evidence is one check of one tree.
type Evidence struct {
	Result     Result      `json:"result"`
	Cause      string      `json:"cause,omitempty"` // why it is inconclusive, or would be without its refusals
	Tree       string      `json:"tree"`
	Base       string      `json:"base"`
	Definition string      `json:"definition"` // digest of what was asked
	Sandbox    string      `json:"sandbox"`    // the level that really held
	Steps      []Step      `json:"steps"`
	Tests      Counts      `json:"tests"`
	Criteria   []Criterion `json:"criteria"`
	Findings   []Finding   `json:"findings"`

	Gaps     []string         `json:"gaps,omitempty"` // what that level could not enforce
	Grants   sandbox.Grants   `json:"grants,omitzero"`
	Lent     []string         `json:"lent,omitempty"` // ignored files and folders that the commands could read
	Denials  []sandbox.Denial `json:"denials,omitempty"`
	Coverage *Coverage        `json:"coverage,omitempty"` // nil if no changed line was measured
	// Log names the commands' full output, which is kept in the user's cache.
	Log string `json:"log,omitempty"`
	// Ran is the packed list of tests, for HasTest. It is no part of the
	// digest, so it can be left out where the evidence is only shown.
	Ran []byte `json:"ran,omitempty"`
}

// Step is one command that steer ran.
type Step struct {
	Name    string `json:"name"` // setup, build, lint, test or coverage
	Command string `json:"command"`
	Exit    int    `json:"exit"`
	Project string `json:"project,omitempty"` // its folder, unless that is the top
}

// Coverage counts the changed lines that hold code, and those that a test ran.
type Coverage struct {
	Changed int     `json:"changed"`
	Covered int     `json:"covered"`
	Floor   float64 `json:"floor,omitempty"`
	// Untested holds, by file, the changed lines that no test ran.
	Untested map[string][]int `json:"untested,omitempty"`
}

// Percent is the covered share, rounded down to a tenth so that it never
// seems to reach a floor that it misses.
func (c Coverage) Percent() float64 { return float64(c.Covered*1000/max(c.Changed, 1)) / 10 }

// Counts sums up the tests.
type Counts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

// Criterion is one acceptance criterion, and what became of its tests.
type Criterion struct {
	ID      string   `json:"id"`
	Text    string   `json:"text"`
	Tests   []string `json:"tests,omitempty"`
	Manual  string   `json:"manual,omitempty"`  // a check that the human confirms
	Keeps   bool     `json:"keeps,omitempty"`   // it keeps behaviour, so its test may pass on the base
	Outcome string   `json:"outcome,omitempty"` // filled in by the check, for people
}

// Finding is one thing that a check noticed.
type Finding struct {
	ID      string `json:"id"`
	Action  Action `json:"action"`
	Message string `json:"message"`
	// Key names this finding in every run on the same change, on any machine.
	Key    string `json:"key"`
	Waived bool   `json:"waived,omitempty"`
	Detail string `json:"detail,omitempty"` // the gist of the output, or the lines in question
}

// Digest is what a verdict signs.
func (e *Evidence) Digest() string {
	signed := *e
	signed.Ran = nil
	return text.Digest(signed)
}

// Waive returns e with the findings of those keys waived, and its result anew.
func (e *Evidence) Waive(keys []string) *Evidence {
	waived := *e
	waived.Findings = slices.Clone(e.Findings)
	for i, f := range waived.Findings {
		waived.Findings[i].Waived = f.Action == Refuse && slices.Contains(keys, f.Key)
	}
	switch {
	case len(waived.Refusals()) > 0:
		waived.Result = Fail
	case waived.Cause != "":
		waived.Result = Inconclusive
	default:
		waived.Result = Pass
	}
	return &waived
}

// Refusals returns the findings that fail the check.
func (e *Evidence) Refusals() []Finding {
	return slices.DeleteFunc(slices.Clone(e.Findings), func(f Finding) bool { return f.Action != Refuse || f.Waived })
}
