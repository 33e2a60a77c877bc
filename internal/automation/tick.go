package automation

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/matter"
	"steersman/internal/text"
)

// Report is one thing that happened to an automation.
type Report struct {
	Name       string      `json:"name"`
	Said       string      `json:"said"`
	Trouble    bool        `json:"trouble"` // a human should look
	Activation *Activation `json:"activation,omitempty"`
}

// Event is one delivery of the event that fires an automation.
type Event struct {
	ID      string `json:"id"`
	Payload []byte `json:"payload"`
}

// shift is one process's turn with one automation. It holds that one's lock.
type shift struct {
	*bench
	r       *Record
	reports []Report
}

func (s *shift) say(trouble bool, format string, args ...any) {
	s.reports = append(s.reports, Report{Name: s.contract.Name, Said: fmt.Sprintf(format, args...), Trouble: trouble})
}

func (s *shift) report(a Activation) {
	said := fmt.Sprintf("%s: %s", a.ID, a.Result)
	if a.Recovered {
		said += ", after it was cut off"
	}
	if a.Detail != "" {
		said += "; " + a.Detail
	}
	s.say(a.Result == Failed || a.Result == Unknown || a.Result == Quarantined, "%s", said)
	s.reports[len(s.reports)-1].Activation = &a
}

// take runs work on an automation under its lock.
func (g Registry) take(ctx context.Context, name string, lock func(string) (func(), error), work func(*shift) error) ([]Report, error) {
	r, err := g.record(ctx, name)
	if err != nil {
		return nil, err
	}
	unlock, err := lock(filepath.Join(g.bench(r.Contract).folder, "lock"))
	if err != nil {
		return nil, err
	}
	defer unlock()
	if r, err = g.record(ctx, name); err != nil {
		return nil, err
	}
	s := &shift{bench: g.bench(r.Contract), r: r}
	err = work(s)
	return s.reports, err
}

// Tick settles what was cut off, runs what is due, and retires what is spent. Any
// number of processes may tick at once. Slots that were missed run as one.
func (g Registry) Tick(ctx context.Context) ([]Report, error) {
	records, err := g.records(ctx)
	all := []Report{}
	for _, stream := range slices.Sorted(maps.Keys(records)) {
		name := records[stream].Contract.Name
		if records[stream].Retired != "" {
			continue
		}
		reports, err := g.take(ctx, name, disk.TryLock, func(s *shift) error {
			if err := s.ready(ctx); err != nil {
				return err
			}
			if slot := s.contract.next(s.r.Last, s.r.Idle); !slot.IsZero() && !slot.After(time.Now()) {
				return s.activate(ctx, slot.UTC().Format(time.RFC3339), nil)
			}
			return nil
		})
		all = append(all, reports...)
		switch _, stands := errors.AsType[standing](err); {
		case ctx.Err() != nil:
			return all, ctx.Err()
		case err != nil && !stands && !errors.Is(err, disk.ErrLocked) && !errors.Is(err, ledger.ErrConflict):
			all = append(all, Report{Name: name, Said: err.Error(), Trouble: true}) // the others still get their turn
		}
	}
	return all, err
}

// Start does what a yes calls for at once: it tests the notification, and starts the clock.
func (g Registry) Start(ctx context.Context, name string) error {
	_, err := g.take(ctx, name, disk.Lock, func(s *shift) error { _, err := s.authorise(ctx); return err })
	return err
}

// Fire delivers an event. One that was delivered before has no effect, unless its run failed and may be tried again.
func (g Registry) Fire(ctx context.Context, name string, e Event) ([]Report, error) {
	if blank(e.ID) || len(e.ID) > 200 || text.Line(e.ID) != e.ID {
		return nil, fault.Input("an event needs an id of up to 200 plain characters, the same each time that it is delivered").Next("add --id deploy-2041")
	}
	if len(e.Payload) > MaxInput {
		return nil, fault.Input("a payload takes at most %d bytes", MaxInput)
	}
	reports, err := g.take(ctx, name, disk.Lock, func(s *shift) error {
		if s.contract.Event == "" {
			return fault.Refuse("%s names no event, so only its schedule starts it", name)
		}
		notReady := s.ready(ctx)
		last, err := g.Ledger.Last(ctx, s.delivery(eventID+e.ID), ledger.Latest)
		if err != nil {
			return err
		}
		var n note
		_ = json.Unmarshal(last.Extra, &n) // then no payload is the same
		if same := n.Payload == hash(e.Payload); last.Seq > 0 && s.r.Claim == nil && (last.Op != opReturned || !same) {
			return s.redelivered(ctx, e, same)
		}
		if notReady != nil {
			return notReady
		}
		return s.activate(ctx, eventID+e.ID, &e)
	})
	if errors.Is(err, ledger.ErrConflict) {
		err = fault.Refuse("%s changed meanwhile", name).Next("deliver the event again; it has its effect once")
	}
	return reports, err
}

func (s *shift) delivery(id string) string {
	return deliveryPrefix + s.contract.Name + "/" + hash([]byte(id))[:32]
}

func (s *shift) redelivered(ctx context.Context, e Event, same bool) error {
	a := Activation{ID: eventID + e.ID, Revision: s.r.Revision, Event: hash(e.Payload), Started: time.Now().UTC(), Result: Duplicate}
	if !same {
		a.Result, a.Detail = Quarantined, "it was delivered before with another payload"
		if err := s.write(ctx, s.r, s.entry(s.r, opQuarantined, note{Activation: &a})); err != nil {
			return err
		}
	}
	s.report(a)
	return nil
}

// standing says why an automation does not run now, which is no news to a tick.
type standing struct{ error }

func (s standing) Unwrap() error { return s.error }

// ready brings the automation up to date, and returns nil if it may have a new effect.
func (s *shift) ready(ctx context.Context) error {
	if s.r.Retired != "" {
		return standing{s.r.refusal()}
	}
	host, _ := os.Hostname() // with none, the lease alone decides
	// On this machine, to hold the lock shows that the claimant is dead.
	if claim := s.r.Claim; claim != nil && (claim.Host != host || host == "") && time.Now().Before(claim.Lease) {
		return standing{fault.Refuse("%s is running on %s", s.contract.Name, claim.Host).Next("try again after %s", claim.Lease.Format(time.RFC3339))}
	}
	m, unauthorised := s.authorise(ctx)
	if _, stands := errors.AsType[standing](unauthorised); unauthorised != nil && !stands {
		return unauthorised
	}
	if reason, err := s.spent(ctx); err != nil {
		return err
	} else if reason != "" {
		if s.r.Claim != nil {
			reason += "; " + s.r.Claim.ID + " was cut off, and may have had its effect"
		}
		return s.end(ctx, reason, unauthorised == nil)
	}
	if unauthorised != nil {
		return unauthorised
	}
	if s.r.Claim != nil {
		if err := s.recover(ctx); err != nil {
			return err
		}
		return s.ready(ctx)
	}
	if review := span(s.contract.Review); review > 0 && time.Since(m.Answer.Time) >= review {
		return s.pause(ctx, fmt.Sprintf("its review is due, after %s", text.Count(s.r.Activations, "activation")))
	}
	return nil
}

// authorise checks the verdict, and gives effect to one that is new.
func (s *shift) authorise(ctx context.Context) (*matter.Matter, error) {
	m, err := s.ask(ctx, s.r)
	switch {
	case err != nil:
		return nil, err
	case m.Outcome() != nil:
		return m, standing{m.Outcome()}
	case s.r.Verdict == m.Verdict.Digest():
		return m, nil
	}
	if err := s.notify(ctx, "is activated; this tests its notification"); err != nil {
		return m, err
	}
	return m, s.write(ctx, s.r, s.entry(s.r, opActivated, note{Verdict: m.Verdict.Digest()}))
}

// spent returns why the automation must retire, or "". While its loop is frozen, that is its standing.
func (s *shift) spent(ctx context.Context) (string, error) {
	c := s.contract
	pins, err := s.pins(s.r)
	for _, m := range mentions(s.Repo.Root, c.Verify) {
		if pins[m.name] == gone {
			return "verifier_lost: " + m.name + " is gone", nil
		}
	}
	if c.Loop != "" && err == nil {
		var open bool
		var frozen string
		if open, frozen, err = s.Loop(ctx, c.Loop); err == nil && !open {
			return LoopEnded(c.Loop), nil
		} else if frozen != "" {
			err = standing{frozenLoop(c.Loop, frozen)}
		}
	}
	if !time.Now().Before(c.end()) {
		return "expired: it was to run until " + c.Until, nil
	}
	return "", err
}

// notify tells whoever the contract names. A notification that fails retires the automation.
func (s *shift) notify(ctx context.Context, message string) error {
	if blank(s.contract.Notify) {
		return nil
	}
	r, err := s.sh(ctx, "notify", s.contract.Notify, "STEER_MESSAGE="+s.contract.Name+" "+text.Line(message))
	switch {
	case err != nil || r.exit == 0:
		return err
	case s.r.Retired != "":
		s.say(true, "nobody was told: %s", r.detail)
		return nil
	}
	return s.end(ctx, "notification_lost: "+r.detail, false)
}

// end retires the automation, and returns its standing.
func (s *shift) end(ctx context.Context, reason string, tell bool) error {
	if err := s.write(ctx, s.r, s.entry(s.r, opRetired, note{Reason: reason})); err != nil {
		return err
	}
	return s.announce(ctx, tell)
}

// announce makes known that the record has just been retired or paused, and returns its standing.
func (s *shift) announce(ctx context.Context, tell bool) (err error) {
	id, stands := matter.ID(matter.Automation, s.contract.Name), s.r.refusal()
	cause, _, _ := strings.Cut(s.r.Retired, ":")
	said, planned := "is retired: "+s.r.Retired, cause != "" && !strings.HasSuffix(cause, "_lost")
	if s.r.Retired != "" {
		err = s.Withdraw(ctx, s.Actor, id, s.r.Retired)
	} else {
		m, err := s.ask(ctx, s.r)
		if err != nil {
			return err
		}
		said, stands = fmt.Sprintf("is paused: %s; %s; steer review %s", s.r.Paused, s.contract.Escalation, id), m.Outcome()
	}
	if s.say(!planned, "%s", said); tell && err == nil {
		err = s.notify(ctx, said)
	}
	return cmp.Or[error](err, standing{stands})
}

func (s *shift) pause(ctx context.Context, reason string) error {
	if err := s.write(ctx, s.r, s.entry(s.r, opPaused, note{Reason: reason})); err != nil {
		return err
	}
	return s.announce(ctx, true)
}
