// Package loop is the governor. A loop is a contract and what has happened
// under it; its rules say what may happen next, and only fresh passing evidence
// and the verdicts that are due complete it.
//
// The rules are plain functions: the caller brings the clock and the ledger.
package loop

import (
	"slices"
	"strings"
	"time"

	"steersman/internal/evidence"
	"steersman/internal/fault"
)

// State is where a loop stands.
type State string

// The states. All but the last two can be left again.
const (
	Designing    State = "designing" // the contract is incomplete
	Active       State = "active"
	Verifying    State = "verifying" // a candidate awaits its check
	WaitingHuman State = "waiting_human"
	WaitingTime  State = "waiting_time"
	WaitingEvent State = "waiting_event"
	Completed    State = "completed"
	Superseded   State = "superseded"
)

// Contract is what must be settled before work starts.
type Contract struct {
	Objective string   `json:"objective"`
	Done      []string `json:"done"`
	Verifier  string   `json:"verifier"`
	Actuators string   `json:"actuators"`
	Boundary  string   `json:"boundary"`
	Budget    Budget   `json:"budget"`
	Verdicts  []string `json:"verdicts,omitempty"` // what an owner must approve before completion
}

// Budget is the stop condition. A zero field sets no limit.
type Budget struct {
	Failures    int           `json:"failures,omitempty"` // failed checks in a row
	Attempts    int           `json:"attempts,omitempty"` // also those that were cut short
	AttemptTime time.Duration `json:"attempt_time,omitempty"`
}

// Missing names the parts that the contract lacks.
func (c Contract) Missing() []string {
	var missing []string
	for _, part := range []struct {
		name    string
		present bool
	}{
		{"objective", strings.TrimSpace(c.Objective) != ""}, {"done", len(c.Done) > 0}, {"verifier", c.Verifier != ""},
		{"actuators", c.Actuators != ""}, {"boundary", c.Boundary != ""}, {"stop condition", c.Budget != Budget{}},
	} {
		if !part.present {
			missing = append(missing, part.name)
		}
	}
	return missing
}

// Wait is a recoverable pause, which lets the agent's turn end.
type Wait struct {
	State State     `json:"state"`
	On    string    `json:"on"` // the answer or event that ends it
	Until time.Time `json:"until,omitzero"`
}

// Claim is one process's exclusive right to drive a loop.
type Claim struct {
	Holder  string    `json:"holder"`
	Host    string    `json:"host"`
	Expires time.Time `json:"expires"`
	Fence   uint64    `json:"fence"` // rises with each claim, so an ousted holder cannot write
}

// Observation is what the verifier said of one candidate.
type Observation struct {
	Candidate string          `json:"candidate"`
	Result    evidence.Result `json:"result"`
	Evidence  string          `json:"evidence"`
}

// Loop is the fold of its events. The zero Loop has never been started.
type Loop struct {
	State     State             `json:"state"`
	Contract  Contract          `json:"contract"`
	Wait      *Wait             `json:"wait,omitempty"`
	Claim     *Claim            `json:"claim,omitempty"`
	Fence     uint64            `json:"fence"`
	Attempts  int               `json:"attempts"`
	Failures  int               `json:"failures"`
	Candidate string            `json:"candidate,omitempty"` // digest of the work last offered
	Last      *Observation      `json:"last,omitempty"`
	Approved  map[string]string `json:"approved,omitempty"` // verdict → the candidate that it holds for
	Owner     Owner             `json:"owner,omitzero"`
}

// Open reports whether the loop has started and not ended.
func (l *Loop) Open() bool { return l.State != "" && l.State != Completed && l.State != Superseded }

// Waiting reports whether the loop is in a wait.
func (l *Loop) Waiting() bool { return l.Wait != nil }

// Limit is a part of the budget that has run out.
type Limit string

// The limits.
const (
	FailureLimit Limit = "failures"
	AttemptLimit Limit = "attempts"
)

// Spent returns the limit that forbids another attempt, or "".
func (l *Loop) Spent() Limit {
	switch b := l.Contract.Budget; {
	case b.Failures > 0 && l.Failures >= b.Failures:
		return FailureLimit
	case b.Attempts > 0 && l.Attempts >= b.Attempts:
		return AttemptLimit
	}
	return ""
}

// Green reports whether the present candidate has passed.
func (l *Loop) Green() bool {
	return l.Last != nil && l.Last.Candidate == l.Candidate && l.Last.Result == evidence.Pass
}

// Due returns the verdicts that the present candidate lacks.
func (l *Loop) Due() []string {
	return slices.DeleteFunc(slices.Clone(l.Contract.Verdicts), func(kind string) bool {
		return l.Candidate != "" && l.Approved[kind] == l.Candidate
	})
}

// Finished says what stands between the loop and its completion, or nil.
func (l *Loop) Finished() error {
	if !l.Green() {
		return fault.Refuse("the work as it stands has no passing evidence")
	}
	if due := l.Due(); len(due) > 0 {
		return fault.Wait("the work as it stands lacks a verdict: %s", strings.Join(due, ", "))
	}
	return nil
}
