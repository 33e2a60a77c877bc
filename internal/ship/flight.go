package ship

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"time"

	"steersman/internal/fault"
	"steersman/internal/loop"
	"steersman/internal/task"
	"steersman/internal/verdict"
)

// The budget of one flight.
const (
	failureLimit = 5
	attemptLimit = 10
	attemptTime  = time.Hour
)

// BreakerReason is the reason of a route-back by the circuit breaker.
const BreakerReason = "circuit_breaker_5_consecutive_test_failures"

// contract derives the loop's contract from the task.
func (d *docket) contract(f flight) *loop.Contract {
	c := &loop.Contract{
		Objective: cmp.Or(d.task.Title, d.id),
		Done:      []string{"the project's checks pass"},
		Verifier:  "steer check " + d.id,
		Actuators: "edits in the checkout where the task was started",
		Boundary:  "no verdict, no policy change, no push",
		Budget:    loop.Budget{Failures: failureLimit},
		Verdicts:  []string{string(verdict.Review), string(verdict.Accept)},
	}
	for _, criterion := range d.task.Criteria {
		c.Done = append(c.Done, criterion.Text)
	}
	if f.Shipped {
		c.Actuators = "an agent in a checkout of its own"
		c.Budget.Attempts, c.Budget.AttemptTime = attemptLimit, cmp.Or(d.Policy.Ship.AttemptTime, attemptTime)
	}
	return c
}

// newFlight describes one that would begin at the head of the task's checkout.
func (d *docket) newFlight(ctx context.Context) (f flight, err error) {
	if f.Checkout, err = filepath.Rel(d.Repo.Main(), d.home.Root); err != nil {
		return f, err
	}
	f.Path = d.task.Path
	f.Base, err = d.home.Resolve(ctx, "HEAD")
	return f, cmp.Or(err, d.stamp(&f))
}

// takeOff queues the rows that open a flight, with the task at status.
func (d *docket) takeOff(f flight, status task.Status, reason string) error {
	d.note(opStarted, because(reason, detail{Status: status, Flight: &f}), []byte(d.task.Text))
	return d.do(loop.Event{Kind: loop.Start, Contract: d.contract(f)})
}

// startable says why the task cannot be started, if it cannot.
func (d *docket) startable(ctx context.Context) error {
	switch c := d.card; {
	case d.elsewhere():
		return d.notHere()
	case d.rec.Flying:
		return fault.Refuse("%s is %s already, in %s", d.id, c.Status, filepath.Join(d.Repo.Main(), d.rec.flight.Checkout)).
			Next("`steer task next` for another; if that work was given up, `steer task handback %s --reason R`", d.id)
	case c.Unbacked:
		return d.unbacked()
	case c.NeedsDecision:
		return d.undecided()
	}
	// One that another tool or clone began, and nothing here holds, can be taken over.
	if err := task.CheckMove(d.card.Status, task.Implementing, task.ByAgent); err != nil && !d.card.Status.InFlight() {
		return d.named(err)
	}
	for _, id := range d.task.DependsOn {
		dependency, err := d.open(ctx, id)
		if err != nil {
			return fault.Refuse("%s depends on %s: %w", d.id, id, err)
		}
		if c := dependency.card; !c.settled {
			return fault.Refuse("%s depends on %s, which is not done: %s", d.id, c.ID, cmp.Or(c.Note, "it is "+string(c.Status))).Next("steer task next")
		}
	}
	return nil
}

// named puts the task's id into a refusal of the transition table.
func (d *docket) named(err error) error {
	return fault.Refuse("%s: %w", d.id, err).Next("%s", strings.ReplaceAll(fault.HintOf(err), " ID", " "+d.id))
}

func (d *docket) unbacked() error {
	return fault.Refuse("%s is unbacked: %s", d.id, d.card.Note).
		Next("undo that edit of %s, or have an approver run `steer task set %s STATUS --reason R`", d.task.Path, d.id)
}

func (d *docket) undecided() error {
	return fault.Wait("%s was %s", d.id, d.card.Note).
		Next("`steer approve %s` to try again, or `steer task set %s on_hold --reason R`", d.id, d.id)
}

func (d *docket) start(ctx context.Context, f flight) error {
	return d.transact(ctx, func() error {
		if err := d.startable(ctx); err != nil {
			return err
		}
		return d.takeOff(f, task.Implementing, map[bool]string{true: "started by steer ship", false: "started by hand"}[f.Shipped])
	})
}

// Started is a task that is now being worked on by hand.
type Started struct {
	Card
	Brief string `json:"brief"`
}

// Start opens a flight by hand, in the current checkout and branch. Of many
// callers, exactly one succeeds.
func (p *Project) Start(ctx context.Context, id string) (*Started, error) {
	d, err := p.openToChange(ctx, id)
	if err != nil {
		return nil, err
	}
	if p.lent() {
		return nil, fault.Refuse("a shipped agent works on the one task in its brief")
	}
	f, err := d.newFlight(ctx)
	if err != nil {
		return nil, err
	}
	// What an earlier pass committed here is still the task's, and must be reviewed.
	if last := d.rec.flight; d.rec.started.Seq > 0 && !last.Shipped && !p.Foreign(last.Clone) && d.rec.cameBack.After(time.Unix(0, d.rec.started.Time)) && last.Base != f.Base {
		if committed, err := d.home.CommittedBy(ctx, last.Base, d.rec.cameBack); err != nil {
			return nil, err
		} else if committed {
			f.Base = last.Base
		}
	}
	if err := d.start(ctx, f); err != nil {
		return nil, err
	}
	if err := d.publish(ctx, ""); err != nil {
		return nil, err
	}
	return &Started{d.card, d.brief(ctx, briefing{recalled: d.recalled(ctx, false)})}, nil
}

// openToChange is open for a caller who is going to add rows.
func (p *Project) openToChange(ctx context.Context, id string) (*docket, error) {
	if err := p.installed(); err != nil {
		return nil, err
	}
	return p.open(ctx, id)
}

// routeBack queues the end of the flight. No failure is final: the task is
// ready again or, if its text is at fault, a draft.
func (d *docket) routeBack(to task.Status, reason string) error {
	from := d.card.Status
	if d.rec.Flying && d.rec.flight.Renewal {
		from = task.Testing // it stands before gate 2 again
	}
	if err := task.CheckMove(from, to, task.ByRouteBack); err != nil {
		return d.named(err)
	}
	d.card.RoutedBackCount++
	d.note(opRoutedBack, because(reason, detail{Status: to, Ends: true}), nil)
	return d.ground(reason)
}

// ground queues the end of the loop, if one is open.
func (d *docket) ground(reason string) error {
	if !d.loop.Open() {
		return nil
	}
	return d.do(loop.Event{Kind: loop.Supersede, Reason: reason})
}

// sendBack routes the task back now.
func (d *docket) sendBack(ctx context.Context, to task.Status, reason string) error {
	same := d.unchanged()
	if err := d.transact(ctx, func() error { return cmp.Or(same(), d.routeBack(to, reason)) }); err != nil {
		return err
	}
	return d.publishRouteBack(ctx)
}

func (d *docket) publishRouteBack(ctx context.Context) error {
	if d.rec.Status == task.Draft {
		return d.publish(ctx, task.ViaSpecRejected)
	}
	return d.publish(ctx, task.ViaRework)
}

// Handback is the honest way out: the task goes back with the reason, to draft
// if its text is at fault.
func (p *Project) Handback(ctx context.Context, id, reason string, spec bool) (Card, error) {
	if err := needReason(reason); err != nil {
		return Card{}, err
	}
	d, err := p.openToChange(ctx, id)
	if err != nil {
		return Card{}, err
	}
	if d.rec.Flying && d.rec.flight.Renewal { // it stays done, by the verdicts that it has
		same := d.unchanged()
		err := d.transact(ctx, func() error {
			d.note(opMoved, because(reason, detail{Ends: true}), nil)
			return cmp.Or(same(), d.ground(reason))
		})
		return d.card, err
	}
	if !d.rec.Flying && (d.card.Unbacked || !d.card.Status.InFlight()) {
		return Card{}, fault.Refuse("%s is %s, so there is nothing to hand back", d.id, d.card.Status)
	}
	to := task.ReadyToImplement
	if spec {
		to = task.Draft
	}
	err = d.sendBack(ctx, to, reason)
	return d.card, err
}

// maxReason is far above a sentence; a reason stands in the ledger for good.
const maxReason = 8 << 10

func needReason(reason string) error {
	switch {
	case strings.TrimSpace(reason) == "":
		return fault.Input("a reason is needed").Next(`add --reason "one sentence"`)
	case len(reason) > maxReason:
		return fault.Input("the reason is longer than %d KiB", maxReason>>10)
	}
	return nil
}
