package automation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"steersman/internal/ledger"
	"steersman/internal/text"
)

// activate senses, claims and acts. Nothing before the claim can write.
func (s *shift) activate(ctx context.Context, id string, e *Event) error {
	a := Activation{ID: id, Revision: s.r.Revision, Started: time.Now().UTC()}
	var delivered []ledger.Entry
	var payload []byte
	if e != nil {
		payload = e.Payload
		delivered = []ledger.Entry{{Actor: s.Actor, Op: opDelivered, Path: s.delivery(id), Extra: note{Payload: hash(payload)}}}
	}
	s.env = []string{"STEER_ACTIVATION=" + id}
	if err := s.lay("STEER_EVENT", payload); err != nil {
		return err
	}
	input, err := s.read(ctx, payload)
	if err = cmp.Or(err, s.lay("STEER_INPUT", input.stdout)); err != nil {
		return err
	}
	if input.exit != 0 { // the event is not used up, so its sender can try again
		a.Result, a.Detail = Failed, input.detail
		return s.finish(ctx, a, ran{})
	}
	a.Input, a.Event = hash(input.stdout), hash(payload)
	// A job with no input has only its events to tell it from the last one.
	unchanged := s.contract.NoChange == recordAndStop && a.Input == s.r.Acted && (s.contract.reads() || len(payload) > 0)
	if unchanged || s.contract.Kind == finite {
		checked, err := s.sh(ctx, "verify", s.contract.Verify)
		switch a.Detail = checked.detail; {
		case err != nil:
			return err
		case checked.lost() || checked.exit != 0 && s.contract.Kind == continuing:
			a.Result = Failed
		case checked.exit == 0 && s.contract.Kind == finite:
			a.Result = AlreadyDone
		case unchanged:
			a.Result, a.Detail = NoChange, ""
		}
		if a.Result != "" {
			return s.finish(ctx, a, checked, delivered...)
		}
	}
	a.Detail, a.EffectKey = "", hash([]byte(s.contract.Name), []byte(id), input.stdout)[:32]
	if again := s.r.Again; again != nil && again.Input == a.Input && s.contract.NoChange == recordAndStop && len(input.stdout) > 0 {
		a.EffectKey = again.EffectKey
	}
	if err := s.claim(ctx, a, delivered...); err != nil {
		return err
	}
	return s.act(ctx, a, true)
}

// claim records that this process is about to cause the activation's effect.
func (s *shift) claim(ctx context.Context, a Activation, more ...ledger.Entry) error {
	a.Host, _ = os.Hostname() // with none, the lease alone decides
	a.Lease = time.Now().Add(3*span(s.contract.Budget.Time) + time.Minute).UTC()
	s.env = append(s.env, "STEER_EFFECT_KEY="+a.EffectKey)
	return s.write(ctx, s.r, append([]ledger.Entry{s.entry(s.r, opClaimed, note{Activation: &a})}, more...)...)
}

// act causes the effect if it is still to come, and checks it. An error leaves the claim for recover.
func (s *shift) act(ctx context.Context, a Activation, run bool) error {
	if run {
		did, err := s.sh(ctx, "run", s.contract.Run)
		if err != nil {
			return err
		}
		if did.exit != 0 {
			a.Result, a.Detail = Failed, did.detail
			return s.failed(ctx, a)
		}
	}
	checked, err := s.sh(ctx, "verify", s.contract.Verify)
	if err != nil {
		return err
	}
	if a.Result, a.Detail = Passed, checked.detail; checked.exit != 0 {
		a.Result = Failed
	}
	if a.Result == Failed && s.contract.Kind == finite && !checked.lost() {
		a.Result = NotYet
	}
	return s.finish(ctx, a, checked)
}

// failed ends an activation whose run failed. Its input gets another try only if
// the effect is known not to have happened, or may be repeated under its key.
func (s *shift) failed(ctx context.Context, a Activation) error {
	switch s.contract.Idempotency {
	case repeat:
		a.Retry = true
	case ask:
		applied, err := s.sh(ctx, "applied", s.contract.Applied)
		if err != nil {
			return err
		}
		a.Retry = applied.exit == 1
	}
	if a.Retry && strings.HasPrefix(a.ID, eventID) {
		return s.finish(ctx, a, ran{}, ledger.Entry{Actor: s.Actor, Op: opReturned, Path: s.delivery(a.ID), Extra: note{Payload: a.Event}})
	}
	return s.finish(ctx, a, ran{})
}

// recover finishes an activation whose process died, as the contract's idempotency says.
func (s *shift) recover(ctx context.Context) error {
	a := *s.r.Claim
	a.Recovered, a.Host, a.Lease = true, "", time.Time{}
	s.env = []string{"STEER_ACTIVATION=" + a.ID}
	if !s.kept("STEER_EVENT", a.Event) || !s.kept("STEER_INPUT", a.Input) {
		a.Result, a.Detail = Unknown, "its input is not on this machine"
		return s.finish(ctx, a, ran{})
	}
	if err := s.claim(ctx, a); err != nil {
		return err
	}
	switch s.contract.Idempotency {
	case repeat:
		return s.act(ctx, a, true)
	case ask:
		applied, err := s.sh(ctx, "applied", s.contract.Applied)
		if err != nil {
			return err
		}
		if a.Detail = applied.detail; applied.exit == 0 || applied.exit == 1 {
			return s.act(ctx, a, applied.exit == 1)
		}
	}
	a.Result = Unknown
	return s.finish(ctx, a, ran{})
}

// finish records how an activation ended together with what follows from that,
// so that no crash can come between the two. Checked is its verifier's run, if it had one.
func (s *shift) finish(ctx context.Context, a Activation, checked ran, more ...ledger.Entry) error {
	entries := append([]ledger.Entry{s.entry(s.r, opFinished, note{Activation: &a})}, more...)
	after := *s.r
	after.Recent = nil
	after.finish(a)
	op, reason := after.sequel(a, checked.lost())
	if op != "" {
		entries = append(entries, s.entry(s.r, op, note{Reason: reason}))
	}
	err := s.write(ctx, s.r, entries...)
	if errors.Is(err, ledger.ErrConflict) && s.r.Claim != nil { // it was retired while it ran
		if now, readErr := s.record(ctx, s.contract.Name); readErr == nil && now.Retired != "" {
			s.r, op = now, ""
			err = s.write(ctx, s.r, entries[:1+len(more)]...)
		}
	}
	if err != nil {
		return err
	}
	switch s.report(a); {
	case op != "":
		err = s.announce(ctx, true)
	case a.Result == Failed && s.r.Retired == "":
		err = s.notify(ctx, "failed: "+a.Detail)
	}
	if _, stands := errors.AsType[standing](err); stands {
		return nil
	}
	return err
}

// sequel returns the op and the reason of the row that must follow a, which r has just folded, or "".
func (r *Record) sequel(a Activation, verifierLost bool) (op, reason string) {
	switch c := r.Contract; {
	case verifierLost:
		return opRetired, "verifier_lost: " + a.Detail
	case c.Kind == finite && (a.Result == Passed || a.Result == AlreadyDone):
		return opRetired, "completed: " + text.Line(c.Done)
	case r.Activations >= c.Budget.Activations:
		return opRetired, "budget_exhausted: it has had " + text.Count(r.Activations, "activation")
	case a.Result == Unknown:
		return opPaused, a.ID + " was cut off, and may have had its effect; it will not be repeated"
	case r.Failures >= c.Budget.Failures:
		return opPaused, fmt.Sprintf("%s in a row (%s)", text.Count(r.Failures, "failure"), a.Detail)
	}
	return "", ""
}
