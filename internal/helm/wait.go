package helm

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"steersman/internal/check"
	"steersman/internal/evidence"
	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/loop"
)

const (
	eventDeadline = 24 * time.Hour
	firstPoll     = time.Second
	lastPoll      = time.Minute
)

// Pause is a wait as a caller words it.
type Pause struct {
	ID    string `json:"id"`
	Human string `json:"human"` // the question
	Risk  string `json:"risk"`  // a new fact that the boundary does not cover
	Event string `json:"event"`
	Probe string `json:"probe"`
	For   string `json:"for"`
	Until string `json:"until"`
	Then  string `json:"then"`
}

func (in Pause) wait(now time.Time) (*loop.Wait, error) {
	if err := loop.Words("a wait", in.Human, in.Risk, in.Event, in.Probe, in.Then); err != nil {
		return nil, err
	}
	w := &loop.Wait{Probe: in.Probe, Then: strings.TrimSpace(in.Then)}
	if span, ok := loop.Span(in.For); ok && in.Until == "" {
		w.Until = now.Add(span).UTC()
	} else if in.For != "" {
		return nil, fault.Input("--for %q is no length of time, or stands beside --until; for example: --for 10m", in.For)
	}
	if in.Until != "" {
		for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
			if until, err := time.ParseInLocation(layout, strings.TrimSpace(in.Until), time.Local); err == nil {
				w.Until = until.UTC()
			}
		}
		if !w.Until.After(now) {
			return nil, fault.Input("--until %q is no time in the future; for example: --until %q", in.Until, now.Add(time.Hour).Format("2006-01-02 15:04"))
		}
	}
	event := cmp.Or(in.Event, in.Probe)
	switch causes := slices.DeleteFunc([]string{in.Human, in.Risk, event}, func(s string) bool { return strings.TrimSpace(s) == "" }); {
	case len(causes) > 1 || len(causes) == 0 && w.Until.IsZero() || in.Risk != "" && !w.Until.IsZero():
		return nil, fault.Input("a wait names the one thing that ends it").
			Next(`--human "which region?", --for 10m, --event "CI is green" --probe CMD, or --risk "the table is in production"`)
	case in.Risk != "":
		w.State, w.On, w.For = loop.WaitingHuman, in.Risk, loop.ForRisk
	case in.Human != "":
		w.State, w.On = loop.WaitingHuman, in.Human
	case event != "":
		w.State, w.On, w.Until = loop.WaitingEvent, event, cmp.Or(w.Until, now.Add(eventDeadline).UTC())
	default:
		w.State, w.On = loop.WaitingTime, "the clock"
	}
	return w, nil
}

// Wait begins a recoverable wait, which lets the agent's turn end.
func (h *Helm) Wait(ctx context.Context, in Pause) (*Status, error) {
	w, err := in.wait(time.Now())
	if err != nil {
		return nil, err
	}
	r, err := h.open(ctx, in.ID)
	if err == nil {
		err = r.workable(ctx)
	}
	switch {
	case err != nil:
		return nil, err
	case r.shipped(ctx) || r.Origin == nil && w.For == loop.ForRisk:
		return nil, r.goal("say what it needs: steer task handback ID --reason R")
	case r.Lease != nil && w.For == loop.ForRisk:
		return nil, fault.Refuse("a child's boundary is its parent's to change").Next(`steer loop report %s --summary "how far you got" --conflicts "the risk"`, r.id)
	case w.Then == "" && r.Contract.Variety.Demanding():
		return nil, fault.Input(`demanding work must say how it goes on after a wait; for example: --then "deploy to staging, and check", or --then none`)
	}
	w.Then = cmp.Or(w.Then, "steer loop check "+r.id)
	if w.Probe != "" {
		if err := h.given(w.Probe); err != nil {
			return nil, err
		}
		switch probed, err := r.probe(ctx, w.Probe); {
		case err != nil:
			return nil, err
		case probed.Result == evidence.Pass:
			return r.status(ctx, "The probe passes already, so there is nothing to wait for.", nil), nil
		case probed.Result == evidence.Inconclusive || len(probed.Denials) > 0:
			if len(probed.Denials) > 0 {
				probed.Cause = probed.Denials[0].Message
			}
			return nil, fault.Refuse("the probe cannot tell when the event has come: %s", probed.Cause).Next("mend it, or wait for a time instead: steer loop wait %s --for 10m", r.id)
		}
	}
	if err := r.record(ctx, loop.Event{Kind: loop.Pause, Wait: w}); err != nil {
		return nil, err
	}
	return r.status(ctx, "", nil), nil
}

func (r *run) probe(ctx context.Context, command string) (*check.Probed, error) {
	if err := r.notHere(ctx); err != nil {
		return nil, err
	}
	state := r.Loop
	s, _, err := r.h.newSensor(ctx, r.checkout(ctx), &state)
	if err != nil {
		return nil, err
	}
	s.terms.Progress = io.Discard
	return check.Probe(ctx, s.terms, command)
}

func (r *run) then() string {
	if r.Wait.Then == "" {
		return ""
	}
	return "; then: " + r.Wait.Then
}

// wake is settle for the waits that take more than a look at the clock: for a verdict, and for an event with a probe.
func (r *run) wake(ctx context.Context) error {
	if err := r.settle(ctx); err != nil || !r.Waiting() || r.State == loop.Recovering || r.elsewhere(ctx) {
		return err
	}
	if r.Origin != nil && (r.Wait.For == loop.ForVerdict || r.Wait.For == loop.ForAmendment) {
		return r.heed(ctx)
	}
	if r.Wait.Probe == "" || r.h.mayRun(ctx, r.Wait.Probe) != nil { // the wait then ends at its deadline
		return nil
	}
	wait := *r.Wait
	if probed, err := r.probe(ctx, wait.Probe); err != nil || probed.Result != evidence.Pass {
		return err
	}
	return r.commit(ctx, func(ledger.Expect) error {
		if !r.Waiting() || r.Wait.Probe != wait.Probe {
			return nil
		}
		return r.rule(loop.Event{Kind: loop.Resume, Reason: "the probe saw " + wait.On + r.then()})
	})
}

// Tick ends every wait that is over, and returns those loops.
func (h *Helm) Tick(ctx context.Context) (resumed []string, err error) {
	if h.Ledger == nil {
		return nil, nil
	}
	ids, err := h.ids(ctx, false)
	for _, id := range ids {
		r, loadErr := h.load(ctx, id)
		if err = errors.Join(err, loadErr); loadErr == nil && r.Waiting() {
			if err = errors.Join(err, r.wake(ctx)); !r.Waiting() {
				resumed = append(resumed, id)
			}
		}
	}
	return resumed, err
}

// Resumption says how a loop goes on.
type Resumption struct {
	ID       string `json:"id"`
	Answer   string `json:"answer"`   // the human's
	Event    string `json:"event"`    // that has come
	Revision int    `json:"revision"` // which a new lead has read
	Lease    string `json:"lease"`    // a child's new one
	Block    bool   `json:"block"`    // until the wait is over
}

// Resume ends a wait, takes a loop over, or moves it to the caller's checkout.
func (h *Helm) Resume(ctx context.Context, in Resumption) (*Status, error) {
	if err := loop.Words("an answer", in.Answer, in.Event); err != nil {
		return nil, err
	}
	r, err := h.find(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	wait := r.Wait
	if err := r.wake(ctx); err != nil {
		return nil, err
	}
	switch {
	case in.Lease != "":
		err = r.renew(ctx, in.Lease)
	case r.State == loop.Recovering:
		origin := *r.Origin
		origin.Checkout = h.here()
		if err = r.notHere(ctx); err == nil {
			err = r.record(ctx, loop.Event{Kind: loop.Rebind, Origin: &origin})
		}
	case r.WaitsFor() == loop.ForSuccessor:
		err = r.record(ctx, loop.Event{Kind: loop.Succeed, Revision: in.Revision})
	case !r.Waiting():
	case r.shipped(ctx):
		err = r.goal("steer ship ID")
	case in.Event != "" && (r.State != loop.WaitingEvent || !strings.EqualFold(in.Event, r.Wait.On) || r.Wait.Probe != ""):
		err = fault.Refuse("%s waits on %s, and the word that %q has come does not end that", r.id, r.Wait, in.Event)
	case in.Event != "":
		err = r.record(ctx, loop.Event{Kind: loop.Resume, Reason: "it was told of " + in.Event + r.then()})
	case in.Answer != "" && r.State == loop.WaitingHuman:
		err = r.record(ctx, loop.Event{Kind: loop.Resume, Reason: "the answer is: " + in.Answer + r.then()})
	case in.Block:
		err = r.outwait(ctx)
	}
	if err != nil {
		return nil, err
	}
	s := r.status(ctx, "", nil)
	if r.Waiting() {
		s.outcome = fault.Wait("%s waits on %s", r.id, r.Wait).Next("%s", s.Next)
	} else if wait != nil && wait.Then != "" {
		s.Said = "The wait is over. You meant to go on with: " + wait.Then
	}
	return s, nil
}

// outwait returns when the wait is over. It looks less and less often.
func (r *run) outwait(ctx context.Context) error {
	for pause := firstPoll; r.Waiting(); pause = min(2*pause, lastPoll) {
		sleep := pause
		if !r.Wait.Until.IsZero() {
			sleep = min(pause, max(time.Until(r.Wait.Until), firstPoll/20))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(sleep):
		}
		if err := cmp.Or(r.read(ctx), r.wake(ctx)); err != nil {
			return err
		}
	}
	return nil
}
