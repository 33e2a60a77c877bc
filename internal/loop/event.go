package loop

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"steersman/internal/evidence"
	"steersman/internal/ledger"
)

// Kind is the kind of an event, and the op of its row.
type Kind string

// The kinds, with the field that each uses.
const (
	Start     Kind = "loop.start"     // Contract; for a goal Origin, with Lease, Course, and Reason if its verifier is unfit
	Take      Kind = "loop.claim"     // Claim; Ousts if the holder is known to be dead
	Release   Kind = "loop.release"   //
	Attempt   Kind = "loop.attempt"   //
	Prove     Kind = "loop.prove"     // Proof
	Offer     Kind = "loop.offer"     // Candidate
	Observe   Kind = "loop.observe"   // Observation
	Sense     Kind = "loop.sense"     // Reading
	Steer     Kind = "loop.move"      // Move and Reason, and Strategy if there is a new one
	Stick     Kind = "loop.stuck"     // Alarm
	Pause     Kind = "loop.wait"      // Wait
	Resume    Kind = "loop.resume"    // Reason
	Approve   Kind = "loop.approve"   // Verdict and Candidate; for a goal, Decision
	Propose   Kind = "loop.propose"   // Amendment
	Amend     Kind = "loop.amend"     // Decision
	Decline   Kind = "loop.decline"   // Decision, or Reason if the question was withdrawn
	Diverge   Kind = "loop.diverge"   //
	Rebind    Kind = "loop.rebind"    // Origin
	Remark    Kind = "loop.remark"    // Reason
	CloseOut  Kind = "loop.closeout"  // Closeout
	Succeed   Kind = "loop.succeed"   // Revision
	Block     Kind = "loop.block"     // Reason
	Complete  Kind = "loop.complete"  // for a goal, the Candidate that stands in its checkout
	Supersede Kind = "loop.supersede" // Reason
)

// Event is one step of a loop.
type Event struct {
	Kind        Kind         `json:"-"`
	At          time.Time    `json:"at,omitzero"`     // Do sets it
	By          string       `json:"by,omitempty"`    // the child loop whose worker asks, if one does
	Fence       uint64       `json:"fence,omitempty"` // of the writer's claim, if it holds one
	Contract    *Contract    `json:"contract,omitempty"`
	Origin      *Origin      `json:"origin,omitempty"`
	Course      *Course      `json:"course,omitempty"` // of an earlier loop with the same verifier
	Claim       *Claim       `json:"claim,omitempty"`
	Ousts       bool         `json:"ousts,omitempty"`
	Candidate   string       `json:"candidate,omitempty"`
	Proof       *Proof       `json:"proof,omitempty"`
	Observation *Observation `json:"observation,omitempty"`
	Reading     *Reading     `json:"reading,omitempty"`
	Move        Move         `json:"move,omitempty"`
	Strategy    *Strategy    `json:"strategy,omitempty"`
	Alarm       *Alarm       `json:"alarm,omitempty"`
	Wait        *Wait        `json:"wait,omitempty"`
	Verdict     string       `json:"verdict,omitempty"`
	Amendment   *Amendment   `json:"amendment,omitempty"`
	Decision    *Decision    `json:"decision,omitempty"`
	Child       *Child       `json:"child,omitempty"`
	Lease       *Lease       `json:"lease,omitempty"`
	Report      *Report      `json:"report,omitempty"`
	Closeout    *Closeout    `json:"closeout,omitempty"`
	Lesson      *Lesson      `json:"lesson,omitempty"`
	Revision    int          `json:"revision,omitempty"`
	Reason      string       `json:"reason,omitempty"`
	Turn        *Turn        `json:"turn,omitempty"`
}

// ErrFenced means that the writer's claim has ended or been taken over.
var ErrFenced = errors.New("the claim on this work has ended")

// Prefix starts the name of every loop's stream.
const Prefix = "meta/loops/"

// Stream names a loop's rows in the ledger.
func Stream(id string) string { return Prefix + id + ".json" }

// Do applies e if the rules allow it, and returns the row that records it.
func (l *Loop) Do(id, actor string, now time.Time, e Event) (ledger.Entry, error) {
	e.At = now.UTC().Truncate(time.Millisecond)
	if err := l.allows(id, e, now); err != nil {
		return ledger.Entry{}, err
	}
	l.apply(e)
	return ledger.Entry{Actor: actor, Op: string(e.Kind), Path: Stream(id), Extra: e}, nil
}

// Read returns the event that a row records. A malformed row is only a remark:
// a log only grows, so an error here would be for good.
func Read(row ledger.Row) Event {
	at := time.Unix(0, row.Time).UTC()
	e := Event{Kind: Kind(row.Op), At: at}
	if !ledger.Details(row, &e) || e.whole() != nil {
		return Event{Kind: Remark, At: at, Reason: fmt.Sprintf("row %d is malformed, and counts for nothing", row.Seq)}
	}
	return e
}

// Reduce folds one row of the loop's stream into l, as ledger.Fold wants it. It never fails.
func Reduce(l *Loop, row ledger.Row) error {
	l.apply(Read(row))
	return nil
}

func (e Event) whole() error {
	if e.Kind == Start && e.Contract == nil || e.Kind == Take && e.Claim == nil || e.Kind == Prove && e.Proof == nil ||
		e.Kind == Observe && e.Observation == nil || e.Kind == Sense && e.Reading == nil || e.Kind == Stick && e.Alarm == nil ||
		e.Kind == Pause && e.Wait == nil || e.Kind == Propose && e.Amendment == nil || e.Kind == Amend && e.Decision == nil ||
		e.Kind == Rebind && e.Origin == nil || e.Kind == CloseOut && e.Closeout == nil || e.Kind == Renew && e.Lease == nil ||
		(e.Kind == Spawn || e.Kind == Admit || e.Kind == Dismiss) && e.Child == nil || (e.Kind == Submit || e.Kind == Quarantine) && e.Report == nil {
		return fmt.Errorf("the event %s is incomplete", e.Kind)
	}
	return nil
}

func (l *Loop) apply(e Event) {
	l.Worked = l.workedBy(e.At)
	l.Owner.applyTurn(e)
	switch e.Kind {
	case Start:
		*l = Loop{Contract: *e.Contract, Fence: l.Fence, Origin: e.Origin, Lease: e.Lease, Unfit: e.Reason, Revision: 1, Amended: 1, Started: e.At}
		if l.Course = *cmp.Or(e.Course, &Course{}); len(l.Contract.Missing()) > 0 || l.Unfit != "" {
			l.State = Designing
		} else {
			l.State = Active
		}
	case Take:
		claim := *e.Claim
		if e.Fence == 0 { // else the holder renews its lease
			l.Fence++
		}
		claim.Fence = l.Fence
		l.Claim = &claim
	case Release:
		l.Claim = nil
	case Attempt:
		l.State = Active
		l.Attempts++
	case Prove:
		l.Proofs = append(slices.Clip(l.Proofs), *e.Proof)
	case Offer:
		if l.Decided != nil && l.Decided.On == ForVerdict && e.Candidate != l.Candidate {
			l.Decided = nil // it was about other work
		}
		l.State, l.Wait, l.Candidate = Verifying, nil, e.Candidate
	case Observe:
		l.State, l.Last = Active, e.Observation
		switch e.Observation.Result {
		case evidence.Pass:
			l.Failures = 0
		case evidence.Fail:
			l.Failures++
		}
	case Sense:
		l.sense(*e.Reading, e.At)
	case Steer:
		l.Course.steer(e)
	case Stick:
		l.Course.stick(*e.Alarm)
	case Pause:
		if l.State, l.Wait = e.Wait.State, e.Wait; e.Wait.For == ForRisk {
			l.Risk = e.Wait.On
		}
	case Resume:
		l.wake()
	case Approve:
		approved := map[string]string{}
		maps.Copy(approved, l.Approved) // copies of l must not share it
		approved[e.Verdict] = e.Candidate
		l.Approved, l.Decided = approved, e.Decision
		l.wake()
	case Propose:
		l.Proposed = e.Amendment
		l.State, l.Wait = WaitingHuman, &Wait{State: WaitingHuman, On: "the owner's verdict on a change of the contract", For: ForAmendment}
	case Amend:
		l.amend(e)
	case Decline:
		l.Proposed, l.Decided = nil, cmp.Or(e.Decision, l.Decided)
		l.wake()
	case Diverge:
		l.State = Recovering
	case Rebind:
		if l.Origin, l.Last, l.State = e.Origin, nil, Active; l.Waiting() {
			l.State = l.Wait.State
		}
	case CloseOut:
		l.Closeout = e.Closeout
	case Succeed:
		l.Revision++
		l.wake()
	case Block:
		l.State, l.Wait = Blocked, nil
	case Complete:
		l.State, l.Wait, l.Claim = Completed, nil, nil
	case Supersede:
		l.State, l.Wait, l.Claim, l.Proposed, l.Children = Superseded, nil, nil, nil, nil
	case Spawn, Admit, Dismiss, Renew, Submit, Quarantine:
		l.applyFamily(e)
	case Remark, Own, Leave, Hold, Unverified:
	default:
		l.Unknown = string(e.Kind)
	}
	if l.Updated = e.At; e.Kind != Sense && e.Text() != "" {
		l.Journal = last(l.Journal, Note{e.At, e.Text()}, keptNotes)
	}
}

// wake ends a wait, unless a risk still holds the loop.
func (l *Loop) wake() {
	if l.State, l.Wait = Active, nil; l.Risk != "" {
		l.State, l.Wait = WaitingHuman, &Wait{State: WaitingHuman, On: l.Risk, For: ForRisk}
	}
}

// amend puts the proposed contract in force. No evidence or verdict outlives it.
func (l *Loop) amend(e Event) {
	a := cmp.Or(l.Proposed, &Amendment{Contract: l.Contract})
	if a.Pins != nil && l.Origin != nil {
		origin := *l.Origin
		origin.Pins = *a.Pins
		l.Origin, l.Proofs, l.Course.Best, l.Course.Tried = &origin, nil, nil, nil
	}
	l.Revision++
	l.Contract, l.Amended, l.Decided = a.Contract, l.Revision, e.Decision
	l.Proposed, l.Risk, l.Last, l.Approved = nil, "", nil, nil
	l.wake()
}

// last returns a new list of the latest items, with one more.
func last[T any](items []T, item T, most int) []T {
	return append(slices.Clone(items[max(0, len(items)+1-most):]), item)
}
