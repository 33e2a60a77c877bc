package loop

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"steersman/internal/evidence"
	"steersman/internal/fault"
	"steersman/internal/ledger"
)

// Kind is the kind of an event, and the op of its row.
type Kind string

// The kinds, with the field that each uses.
const (
	Start     Kind = "loop.start"     // Contract
	Take      Kind = "loop.claim"     // Claim; Ousts if the holder is known to be dead
	Release   Kind = "loop.release"   //
	Attempt   Kind = "loop.attempt"   //
	Offer     Kind = "loop.offer"     // Candidate
	Observe   Kind = "loop.observe"   // Observation
	Pause     Kind = "loop.wait"      // Wait
	Approve   Kind = "loop.approve"   // Verdict and Candidate
	Resume    Kind = "loop.resume"    //
	Complete  Kind = "loop.complete"  //
	Supersede Kind = "loop.supersede" // Reason
)

// Event is one step of a loop.
type Event struct {
	Kind        Kind         `json:"-"`
	Fence       uint64       `json:"fence,omitempty"` // of the writer's claim, if it holds one
	Contract    *Contract    `json:"contract,omitempty"`
	Claim       *Claim       `json:"claim,omitempty"`
	Ousts       bool         `json:"ousts,omitempty"`
	Candidate   string       `json:"candidate,omitempty"`
	Observation *Observation `json:"observation,omitempty"`
	Wait        *Wait        `json:"wait,omitempty"`
	Verdict     string       `json:"verdict,omitempty"`
	Reason      string       `json:"reason,omitempty"`
	Turn        *Turn        `json:"turn,omitempty"`
}

// ErrFenced means that the writer's claim has ended or been taken over.
var ErrFenced = errors.New("the claim on this work has ended")

// Stream names a loop's rows in the ledger.
func Stream(id string) string { return "meta/loops/" + id + ".json" }

// Do applies e if the rules allow it, and returns the row that records it.
func (l *Loop) Do(id, actor string, now time.Time, e Event) (ledger.Entry, error) {
	if err := l.allows(e, now); err != nil {
		return ledger.Entry{}, err
	}
	l.apply(e)
	return ledger.Entry{Actor: actor, Op: string(e.Kind), Path: Stream(id), Extra: e}, nil
}

// Reduce folds one row of the loop's stream into l.
func Reduce(l *Loop, row ledger.Row) error {
	e := Event{Kind: Kind(row.Op)}
	err := json.Unmarshal(row.Extra, &e)
	if err := cmp.Or(err, e.whole()); err != nil {
		return fmt.Errorf("row %d: %w", row.Seq, err)
	}
	l.apply(e)
	return nil
}

func (e Event) whole() error {
	if e.Kind == Start && e.Contract == nil || e.Kind == Take && e.Claim == nil ||
		e.Kind == Observe && e.Observation == nil || e.Kind == Pause && e.Wait == nil {
		return fmt.Errorf("the event %s is incomplete", e.Kind)
	}
	return nil
}

func (l *Loop) allows(e Event, now time.Time) error {
	if err := e.whole(); err != nil {
		return err
	}
	if e.Fence != 0 && (l.Claim == nil || l.Claim.Fence != e.Fence) {
		return fault.Refuse("%w", ErrFenced)
	}
	switch {
	case e.Kind == Start && l.Open() && l.State != Designing:
		return fault.Refuse("the loop is open already")
	case e.Kind == Start:
		return nil
	case !l.Open():
		return fault.Refuse("the loop is not open")
	case l.State == Designing && e.Kind != Supersede:
		return fault.Refuse("the contract lacks: %s", strings.Join(l.Contract.Missing(), ", "))
	}
	held := l.Claim != nil && now.Before(l.Claim.Expires) && e.Fence == 0
	if held && !e.Ousts && slices.Contains([]Kind{Take, Release, Attempt, Offer, Observe, Complete}, e.Kind) {
		return fault.Refuse("it is claimed by %s on %s until %s", l.Claim.Holder, l.Claim.Host, l.Claim.Expires.Format(time.RFC3339))
	}
	if e.Turn != nil {
		return l.allowsTurn(e)
	}
	switch e.Kind {
	case Attempt:
		if l.Waiting() {
			return fault.Wait("the loop waits on %s", l.Wait.On)
		}
		if limit := l.Spent(); limit != "" {
			return fault.Refuse("the budget of %s is spent", limit)
		}
	case Observe:
		if l.State != Verifying || e.Observation.Candidate != l.Candidate {
			return fault.Refuse("the evidence is not about the work that awaits its check")
		}
	case Pause:
		if !slices.Contains([]State{WaitingHuman, WaitingTime, WaitingEvent}, e.Wait.State) ||
			e.Wait.On == "" || e.Wait.State == WaitingTime && e.Wait.Until.IsZero() {
			return fault.Input("a wait must say what ends it")
		}
	case Resume:
		if l.Waiting() && now.Before(l.Wait.Until) && l.State == WaitingTime {
			return fault.Refuse("the loop waits until %s", l.Wait.Until.Format(time.RFC3339))
		}
	case Approve:
		if e.Candidate != l.Candidate || !l.Green() {
			return fault.Refuse("the verdict is not about work that has passed its check")
		}
	case Complete:
		return l.Finished()
	}
	return nil
}

func (l *Loop) apply(e Event) {
	l.Owner.applyTurn(e)
	switch e.Kind {
	case Start:
		*l = Loop{State: Active, Contract: *e.Contract, Fence: l.Fence}
		if len(l.Contract.Missing()) > 0 {
			l.State = Designing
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
	case Offer:
		l.State, l.Wait, l.Candidate = Verifying, nil, e.Candidate
	case Observe:
		l.State, l.Last = Active, e.Observation
		switch e.Observation.Result {
		case evidence.Pass:
			l.Failures = 0
		case evidence.Fail:
			l.Failures++
		}
	case Pause:
		l.State, l.Wait = e.Wait.State, e.Wait
	case Approve:
		approved := map[string]string{}
		maps.Copy(approved, l.Approved) // copies of l must not share it
		approved[e.Verdict] = e.Candidate
		l.State, l.Wait, l.Approved = Active, nil, approved
	case Resume:
		l.State, l.Wait = Active, nil
	case Complete:
		l.State, l.Wait, l.Claim = Completed, nil, nil
	case Supersede:
		l.State, l.Wait, l.Claim = Superseded, nil, nil
	}
}
