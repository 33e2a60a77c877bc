package ship

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"steersman/internal/check"
	"steersman/internal/evidence"
	"steersman/internal/fault"
	"steersman/internal/loop"
	"steersman/internal/text"
)

// opUnverified is the row of a turn that ended on work with no passing evidence.
const opUnverified = "stopped_unverified"

// Conversation is an agent's conversation in its client, as the hooks see it.
type Conversation struct {
	*Project
	turn    loop.Turn
	flights []*docket // all that are open in this clone, oldest first
}

// Converse reads what a conversation can have to do with. A shipped agent has
// its one task, however many conversations its client opens.
func (p *Project) Converse(ctx context.Context, turn loop.Turn) (*Conversation, error) {
	c := &Conversation{Project: p, turn: turn}
	ids := []string{filepath.Base(filepath.Dir(p.Caller.Root))}
	if p.lent() {
		c.turn.Conversation = "steer ship"
	} else {
		marks, err := p.marks(ctx)
		if err != nil {
			return nil, err
		}
		ids = p.ours(marks)
	}
	for _, id := range ids {
		switch d, err := p.open(ctx, id); {
		case fault.KindOf(err) == fault.Broken:
			return nil, err
		case err == nil && d.rec.Flying: // status names a flight whose task is gone
			c.flights = append(c.flights, d)
		}
	}
	return c, nil
}

func (c *Conversation) owns(d *docket) bool {
	return c.lent() || c.turn.Conversation != "" && !d.rec.flight.Shipped && d.loop.Owner.Conversation == c.turn.Conversation
}

// Step is a command by which a conversation may have taken a task up.
type Step struct {
	Verb string    `json:"verb"` // start, check or submit
	ID   string    `json:"id"`   // "" if it is not known
	Time time.Time `json:"time"` // before it ran
}

// takes reports whether a step makes its conversation the owner of d. To start
// or submit does so if it succeeded; to check, only if the task has no owner.
func (c *Conversation) takes(d *docket, s Step) bool {
	named := s.ID == d.id || s.ID == "" && d.home.Root == c.Repo.Root
	if !named || !d.rec.Flying || d.rec.flight.Shipped || c.turn.Conversation == "" || c.owns(d) && !d.loop.Owner.Left {
		return false
	}
	switch s.Verb {
	case "start":
		return d.loop.Owner.Vacant() && d.rec.started.Time >= s.Time.UnixNano()
	case "submit":
		return d.rec.work.Time >= s.Time.UnixNano()
	}
	return d.loop.Owner.Vacant() && d.gate() == ""
}

// Follow records which tasks the conversation has taken up by its steps.
func (c *Conversation) Follow(ctx context.Context, steps []Step) error {
	for _, s := range steps {
		if s.ID != "" {
			if named, err := c.open(ctx, s.ID); err == nil { // an id may be abbreviated
				s.ID = named.id
			}
		}
		for _, d := range c.flights {
			if !c.takes(d, s) {
				continue
			}
			err := d.transact(ctx, func() error {
				if !c.takes(d, s) {
					return nil
				}
				return d.do(loop.Event{Kind: loop.Own, Turn: &c.turn})
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Leave records that the conversation is closed, so that the next can take its tasks up.
func (c *Conversation) Leave(ctx context.Context) error {
	for _, d := range c.flights {
		if c.owns(d) && !c.lent() && !d.loop.Owner.Left {
			if err := d.transact(ctx, func() error { return d.do(loop.Event{Kind: loop.Leave, Turn: &c.turn}) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// sight is what steer has seen of a task's work as it stands.
type sight struct {
	candidate string
	found     *evidence.Evidence // nil if it has not been checked
	gap       string             // why a turn may not end on it, or ""
}

// look hashes the work and finds its evidence. It runs no check.
func (d *docket) look(ctx context.Context) (s sight, err error) {
	w, _, err := d.workAtHand(ctx, "")
	if err != nil {
		return s, err
	}
	s.candidate = w.candidate()
	submitted := s.candidate == d.loop.Candidate && d.rec.inFlight(d.rec.evidence) && !d.lent()
	if submitted {
		s.found, err = body[evidence.Evidence](ctx, d.Ledger, d.rec.evidence)
	} else if request, requestErr := d.request(ctx, w); requestErr != nil {
		return s, requestErr
	} else if s.found, err = check.Kept(request); s.found != nil {
		s.found = s.found.Waive(d.waived(w))
	}
	switch {
	case err != nil:
	case d.gate() != "" && !submitted:
		s.gap = "the files have changed since they were submitted"
	case s.found == nil:
		s.gap = "the files as they are have not passed `steer check`"
	case s.found.Result != evidence.Pass:
		s.gap = "the check of these files did not pass"
	case submitted && len(d.rec.problems) > 0:
		s.gap = "its review was refused: " + text.Line(d.rec.problems[0])
	}
	return s, err
}

// Stop rules on the end of a turn. It returns why it is refused, for the agent,
// or else what the user should know. Busy says that the agent's commands still run.
func (c *Conversation) Stop(ctx context.Context, busy bool) (refusal, notice string, err error) {
	for _, d := range c.flights {
		if !c.owns(d) || d.loop.Waiting() && d.gate() == "" || busy && d.loop.State == loop.Verifying {
			continue
		}
		s, err := d.look(ctx)
		if err != nil {
			return "", "", err
		}
		refused, recorded, err := c.stop(ctx, d, s)
		switch {
		case err != nil:
			return "", "", err
		case refused:
			return d.held(s), "", nil
		case recorded:
			notice = fmt.Sprintf("steer: the agent stopped, and %s is not verified: %s.", d.id, s.gap)
		case s.gap == "" && d.gate() != "":
			notice = cmp.Or(notice, fmt.Sprintf("steer: %s waits for %s. In your own terminal: steer review", d.id, gateName(d.gate())))
		case s.gap == "" && !d.lent() && s.candidate != d.loop.Candidate:
			notice = cmp.Or(notice, fmt.Sprintf("steer: %[1]s passes its check, and is not submitted yet: steer task submit %[1]s", d.id))
		}
	}
	return "", notice, nil
}

// stop records the governor's ruling. Only a refusal that is on record counts,
// so a store that takes no writes holds nobody.
func (c *Conversation) stop(ctx context.Context, d *docket, s sight) (refused, unverified bool, err error) {
	if s.gap == "" {
		return false, false, nil
	}
	err = d.transact(ctx, func() error {
		if c.lent() && d.loop.Owner.Conversation != c.turn.Conversation {
			if err := d.do(loop.Event{Kind: loop.Own, Turn: &c.turn}); err != nil {
				return err
			}
		}
		var events []loop.Event
		events, refused = d.loop.Stop(c.turn, s.candidate, s.gap)
		if unverified = len(events) > 0 && !refused; unverified {
			d.note(opUnverified, because(s.gap, detail{}), nil)
		}
		return d.do(events...)
	})
	return refused, unverified, err
}

// held tells the agent why its turn may not end.
func (d *docket) held(s sight) string {
	reason := fmt.Sprintf("steer: %s is not verified: %s. (Refusal %d of %d.)\nnext: %s\n%s\n",
		d.id, s.gap, d.loop.Owner.Holds, loop.HoldLimit, d.nextStep(), d.wayOut())
	if !d.lent() {
		reason += "If you only need the user's answer, ask for it, and do not call the work done.\n"
	}
	if s.found != nil && s.found.Result != evidence.Pass {
		reason += "\n" + s.found.Summary()
	}
	return reason
}

func (d *docket) nextStep() string {
	if d.lent() {
		return "run `steer check` until it passes; your exit then submits the work."
	}
	return fmt.Sprintf("run `steer check %[1]s` until it passes, then `steer task submit %[1]s`.", d.id)
}

func (d *docket) wayOut() string {
	return fmt.Sprintf("If it cannot be done honestly: `steer task handback %s --reason R`.", d.id)
}
