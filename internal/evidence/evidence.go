// Package evidence is what the machine saw: the result of a check that steer
// ran itself, bound to a tree and to the check's definition.
package evidence

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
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
	Cause      string      `json:"cause,omitempty"` // why it is inconclusive
	Tree       string      `json:"tree"`
	Base       string      `json:"base"`
	Definition string      `json:"definition"` // digest of what was asked
	Sandbox    string      `json:"sandbox"`    // the level that really held
	Steps      []Step      `json:"steps"`
	Tests      Counts      `json:"tests"`
	Criteria   []Criterion `json:"criteria"`
	Findings   []Finding   `json:"findings"`
}

// Step is one command that steer ran.
type Step struct {
	Name    string `json:"name"` // build, lint, test or coverage
	Command string `json:"command"`
	Exit    int    `json:"exit"`
}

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
}

// Digest is what a verdict signs.
func (e *Evidence) Digest() string {
	data, _ := json.Marshal(e) // holds only strings and numbers
	return fmt.Sprintf("%x", sha256.Sum256(data))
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
