// Package loop is the governor. A loop is a contract and what has happened
// under it; its rules say what may happen next, and only fresh passing evidence
// and the verdicts that are due complete it.
//
// The rules are plain functions: the caller brings the clock and the ledger.
// Package ship drives the loops of tasks, and package helm those of other goals.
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

// The states. All but the last three can be left again.
const (
	Designing    State = "designing" // the contract is incomplete
	Active       State = "active"
	Verifying    State = "verifying"  // a candidate awaits its check
	Recovering   State = "recovering" // the record and the machine disagree
	WaitingHuman State = "waiting_human"
	WaitingTime  State = "waiting_time"
	WaitingEvent State = "waiting_event"
	Blocked      State = "blocked_terminal" // it can only be superseded
	Completed    State = "completed"
	Superseded   State = "superseded"
)

// Wait is a recoverable pause, which lets the agent's turn end.
type Wait struct {
	State State     `json:"state"`
	On    string    `json:"on"`              // the answer or event that ends it
	Until time.Time `json:"until,omitzero"`  // for an event, its deadline
	Probe string    `json:"probe,omitempty"` // a command that passes once the event has come
	Then  string    `json:"then,omitempty"`  // what to do first afterwards
	For   Cause     `json:"for,omitempty"`
}

// Cause is why the governor itself began a wait. Only the thing named ends such a one.
type Cause string

// The causes.
const (
	ForVerdict   Cause = "verdict"
	ForAmendment Cause = "amendment"
	ForRisk      Cause = "risk"      // an amendment of the boundary
	ForAdmission Cause = "admission" // of a child's report
	ForSuccessor Cause = "successor"
)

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

// Origin is where a goal's loop began. A task's has none.
type Origin struct {
	Checkout string `json:"checkout"` // from the main one
	Clone    string `json:"clone,omitempty"`
	Commit   string `json:"commit,omitempty"`
	Tree     string `json:"tree"`
	Pins     Pins   `json:"pins"`
}

// Pins says which files are the verifier's, besides the tests. It runs with them as Tree has them.
type Pins struct {
	Tree  string   `json:"tree"`
	Files []string `json:"files,omitempty"` // that the commands run
}

// Proof is the sight of one command of the verifier failing.
type Proof struct {
	Command string   `json:"command"`
	How     string   `json:"how"`
	Tree    string   `json:"tree"`
	Tests   []string `json:"tests,omitempty"`    // that failed, and must be seen to pass
	Broken  bool     `json:"broken,omitempty"`   // on purpose
	ByMaker bool     `json:"by_maker,omitempty"` // it took tests that were written during the loop
}

// Amendment is a change of the contract that waits for the owner.
type Amendment struct {
	Contract Contract `json:"contract"`
	Pins     *Pins    `json:"pins,omitempty"` // nil if the verifier stays
	Reason   string   `json:"reason"`
}

// Decision is what an owner said.
type Decision struct {
	On       Cause  `json:"on"`
	Status   string `json:"status"` // accepted or rejected
	Approver string `json:"approver"`
	Reason   string `json:"reason"`
	Matter   string `json:"matter"` // where the signature is kept
}

// Loop is the fold of its events. The zero Loop has never been started. Its
// size does not grow with the number of its events.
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

	Origin *Origin `json:"origin,omitempty"`
	// Revision rises with each amendment, admitted report and change of lead.
	// Amended is its value after the last amendment.
	Revision int        `json:"revision"`
	Amended  int        `json:"amended,omitempty"`
	Unfit    string     `json:"unfit,omitempty"` // why the verifier is not admissible
	Proofs   []Proof    `json:"proofs,omitempty"`
	Course   Course     `json:"course,omitzero"`
	Proposed *Amendment `json:"proposed,omitempty"`
	Risk     string     `json:"risk,omitempty"` // a new fact that the boundary does not cover yet
	Decided  *Decision  `json:"decided,omitempty"`
	Lease    *Lease     `json:"lease,omitempty"` // of a child
	Report   *Report    `json:"report,omitempty"`
	Children []Child    `json:"children,omitempty"` // that are open
	Closeout *Closeout  `json:"closeout,omitempty"` // the last
	Journal  []Note     `json:"journal,omitempty"`  // the last few
	Unknown  string     `json:"unknown,omitempty"`  // a kind of event that this release cannot read

	Started time.Time     `json:"started,omitzero"`
	Updated time.Time     `json:"updated,omitzero"`
	Worked  time.Duration `json:"worked,omitempty"` // up to Updated, outside of waits
}

// Open reports whether the loop has started and not ended.
func (l *Loop) Open() bool { return l.State != "" && l.State != Completed && l.State != Superseded }

// Waiting reports whether the loop is in a wait.
func (l *Loop) Waiting() bool { return l.Wait != nil }

// WaitsFor returns the cause of a wait that the governor began, or "".
func (l *Loop) WaitsFor() Cause {
	switch {
	case !l.Waiting():
		return ""
	case l.Origin == nil && l.State == WaitingHuman && l.Green(): // a task at its gate
		return ForVerdict
	}
	return l.Wait.For
}

// Overdue reports whether a wait has reached its time or its deadline.
func (l *Loop) Overdue(now time.Time) bool {
	return l.Waiting() && !l.Wait.Until.IsZero() && !now.Before(l.Wait.Until)
}

// Frozen says why no work may be done under the loop, or is "".
func (l *Loop) Frozen() string {
	switch {
	case l.Unknown != "":
		return "its record holds " + l.Unknown + ", which this release of steer does not know"
	case l.State == Designing && len(l.Contract.Missing()) > 0:
		return "the contract lacks: " + strings.Join(l.Contract.Missing(), ", ")
	case l.State == Designing:
		return "the verifier is not admissible: " + l.Unfit
	case l.State == Recovering:
		return "its checkout is gone"
	case l.State == Blocked:
		return "it is blocked for good"
	case l.Risk != "":
		return "its boundary does not cover a new risk: " + l.Risk
	case l.Proposed != nil:
		return "a change of its contract waits for the owner"
	case l.WaitsFor() == ForSuccessor:
		return "it waits for its next lead"
	}
	return ""
}

// Limit is a part of the budget that has run out.
type Limit string

// The limits.
const (
	FailureLimit Limit = "failures"
	AttemptLimit Limit = "attempts"
	CheckLimit   Limit = "checks"
	TimeLimit    Limit = "time"
	HorizonLimit Limit = "time to the horizon"
)

// Spent returns the limit that forbids another attempt, or "".
func (l *Loop) Spent() Limit {
	switch b := l.Contract.Budget; {
	case b.Failures > 0 && l.Failures >= b.Failures:
		return FailureLimit
	case b.Attempts > 0 && l.Attempts >= b.Attempts:
		return AttemptLimit
	case b.Checks > 0 && l.Course.Checks >= b.Checks:
		return CheckLimit
	}
	return ""
}

// SpentAt is Spent with the limits that the clock reaches.
func (l *Loop) SpentAt(now time.Time) Limit {
	switch c := l.Contract; {
	case c.Horizon > 0 && !now.Before(l.Started.Add(c.Horizon)):
		return HorizonLimit
	case c.Budget.Time > 0 && l.workedBy(now) >= c.Budget.Time:
		return TimeLimit
	}
	return l.Spent()
}

func (l *Loop) workedBy(now time.Time) time.Duration {
	if l.State != Active && l.State != Verifying || l.Updated.IsZero() || l.Owner.Left {
		return l.Worked
	}
	return l.Worked + max(now.Sub(l.Updated), 0)
}

// ProofOf returns the sight of a command failing, or nil.
func (l *Loop) ProofOf(command string) *Proof {
	if i := slices.IndexFunc(l.Proofs, func(p Proof) bool { return p.Command == command }); i >= 0 {
		return &l.Proofs[i]
	}
	return nil
}

// Unproven returns the commands of the verifier that have never been seen to fail.
func (l *Loop) Unproven() []string {
	return slices.DeleteFunc(slices.Clone(l.Contract.Commands), func(command string) bool { return l.ProofOf(command) != nil })
}

// SelfChecked reports whether the verifier's power to fail rests on the maker's own tests.
func (l *Loop) SelfChecked() bool {
	return slices.ContainsFunc(l.Proofs, func(p Proof) bool { return p.ByMaker })
}

// Green reports whether the present candidate has passed.
func (l *Loop) Green() bool {
	return l.Last != nil && l.Last.Candidate == l.Candidate && l.Last.Result == evidence.Pass
}

// Untouched reports whether work that would pass from the start has changed no file, as it was last checked.
func (l *Loop) Untouched() bool {
	r := l.Course.Latest()
	return l.Contract.Keeps && l.Contract.Model != Maintenance && l.Origin != nil && r != nil && r.Tree == l.Origin.Tree && r.Result == evidence.Pass
}

// Due returns the verdicts that the present candidate lacks.
func (l *Loop) Due() []string {
	due := slices.Clone(l.Contract.Verdicts)
	if len(due) == 0 && l.SelfChecked() && l.Contract.Variety != Low && l.Lease == nil {
		due = []string{OwnerVerdict}
	}
	return slices.DeleteFunc(due, func(kind string) bool { return l.Candidate != "" && l.Approved[kind] == l.Candidate })
}

// Finished says what stands between the loop and its completion, or nil.
func (l *Loop) Finished() error {
	switch {
	case l.Contract.Model == Maintenance:
		return fault.Refuse("upkeep is never complete: a healthy check is one good window")
	case !l.Green():
		return fault.Refuse("the work as it stands has no passing evidence")
	case l.Untouched():
		return fault.Refuse("%s", untouched)
	case len(l.Unproven()) > 0:
		return fault.Refuse("`%s` has never been seen to fail", l.Unproven()[0])
	case len(l.Children) > 0:
		return fault.Refuse("its child %s is still open", l.Children[0].ID)
	}
	if due := l.Due(); len(due) > 0 {
		return fault.Wait("the work as it stands lacks a verdict: %s", strings.Join(due, ", "))
	}
	return nil
}
