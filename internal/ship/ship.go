package ship

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"steersman/internal/evidence"
	"steersman/internal/fault"
	"steersman/internal/loop"
	"steersman/internal/task"
	"steersman/internal/verdict"
)

// Options says what to ship, and how.
type Options struct {
	ID       string `json:"id"`        // "" for what is in flight, else the next task
	All      bool   `json:"all"`       // go on until nothing more can be done
	AgentCmd string `json:"agent_cmd"` // for sh -c; only needed while there is work to do
	Branch   bool   `json:"branch"`    // land on a new branch
}

// Shipment is what one run of Ship did.
type Shipment struct {
	Tasks []*Progress `json:"tasks"`
	Said  string      `json:"message,omitempty"`
}

// Outcome puts a failure before a wait.
func (s *Shipment) Outcome() error {
	var worst error
	for _, p := range s.Tasks {
		if p.outcome != nil && (worst == nil || fault.KindOf(worst) == fault.Waiting && fault.KindOf(p.outcome) != fault.Waiting) {
			worst = p.outcome
		}
	}
	return worst
}

// Ship drives a task as far as it can go without a human or, at a terminal,
// with one. Whatever stops it, the next call goes on from there.
func (p *Project) Ship(ctx context.Context, opts Options) (*Shipment, error) {
	if err := p.installed(); err != nil {
		return nil, err
	}
	if p.lent() {
		return nil, fault.Refuse("a shipped agent works on the one task in its brief")
	}
	s := &Shipment{Tasks: []*Progress{}}
	for tried := []string{}; ; {
		id, idle := opts.ID, ""
		if id == "" {
			var err error
			if id, idle, err = p.pick(ctx, tried); err != nil {
				return nil, err
			}
		}
		if id == "" {
			if len(s.Tasks) == 0 {
				s.Said = "Nothing to ship: " + idle + "."
			}
			return s, nil
		}
		tried = append(tried, id)
		progress, err := p.shipOne(ctx, id, opts)
		if errors.Is(err, errBusy) && opts.ID == "" {
			continue
		}
		if err != nil {
			return nil, err
		}
		if s.Tasks = append(s.Tasks, progress); !opts.All || opts.ID != "" {
			return s, nil
		}
		if progress.outcome != nil {
			p.remark("%v", progress.outcome)
		}
	}
}

// pick prefers work in flight to new work, and that to work that needs a decision first.
func (p *Project) pick(ctx context.Context, tried []string) (id, idle string, err error) {
	b, err := p.Board(ctx)
	if err != nil {
		return "", "", err
	}
	var moving, waiting []string
	for _, id := range b.flying() {
		d, err := p.open(ctx, id)
		switch {
		case err != nil:
			p.remark("%s is in flight, but: %v", id, err)
		case d.rec.flight.Shipped && d.loop.Waiting():
			waiting = append(waiting, id)
		case d.rec.flight.Shipped:
			moving = append(moving, id)
		}
	}
	queue := slices.Concat(moving, waiting)
	for _, c := range b.ready() {
		queue = append(queue, c.ID)
	}
	for _, c := range b.Tasks {
		if c.NeedsDecision {
			queue = append(queue, c.ID)
		}
	}
	queue = slices.DeleteFunc(queue, func(id string) bool { return slices.Contains(tried, id) })
	if len(tried) == 0 {
		for _, problem := range b.Problems {
			p.remark("skipped: %s", problem)
		}
	}
	return cmp.Or(queue...), b.idle(), nil
}

func (p *Project) shipOne(ctx context.Context, id string, opts Options) (*Progress, error) {
	d, err := p.open(ctx, id)
	if err != nil {
		return nil, err
	}
	unlock, err := d.lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	for {
		if err := d.refresh(ctx); err != nil {
			return nil, err
		}
		switch {
		case d.rec.Flying && !d.rec.flight.Shipped && d.card.Status == task.Implementing:
			return nil, fault.Refuse("%s is being worked on by hand", d.id).Next("%s", d.onward())
		case d.rec.Flying && !d.rec.flight.Shipped:
			return d.submitByHand(ctx, "", "")
		case d.card.NeedsDecision:
			return d.progress("", d.undecided()), nil
		case !d.rec.Flying && d.card.Status == task.Done && !d.card.Unbacked:
			return d.progress(d.id+" is done already.", nil), nil
		case !d.rec.Flying:
			if err := d.launch(ctx, opts); err != nil {
				return nil, err
			}
		}
		outcome := d.drive(ctx, opts)
		if kind := fault.KindOf(outcome); kind == fault.Invalid || kind == fault.Broken || ctx.Err() != nil {
			return nil, cmp.Or(outcome, ctx.Err())
		}
		if outcome == nil {
			return d.progress(d.landed(), nil), nil
		}
		if d.gate() == "" || d.Desk == nil || len(d.Policy.Chain) == 0 {
			return d.progress("", outcome), nil
		}
		if decided, err := d.ask(ctx); err != nil || !decided || !d.rec.Flying && opts.AgentCmd == "" {
			return d.progress("", cmp.Or(err, d.stopped(outcome))), nil
		}
	}
}

func (d *docket) stopped(waiting error) error {
	if d.rec.Flying {
		return waiting
	}
	return d.routedBack()
}

func errNoAgent(id string) error {
	return fault.Input("%s needs an agent to work on it", id).Next("steer ship --agent-cmd CMD")
}

// launch opens a shipped flight from the tip of the current branch.
func (d *docket) launch(ctx context.Context, opts Options) error {
	if err := d.startable(ctx); err != nil {
		return err
	}
	if opts.AgentCmd == "" && !d.rec.waived {
		return errNoAgent(d.id)
	}
	f, err := d.newFlight(ctx)
	if err != nil {
		return err
	}
	f.Shipped, f.ToBranch = true, opts.Branch
	if f.Branch, err = d.home.Branch(ctx); err != nil {
		return err
	}
	if f.Branch == "" && !f.ToBranch {
		return fault.Input("the head is detached, so there is no branch to land on").Next("switch to a branch, or add --branch")
	}
	if err := d.dependenciesLanded(ctx, f.Base); err != nil {
		return err
	}
	d.remark("%s: %s", d.id, d.task.Title)
	return d.start(ctx, f)
}

// dependenciesLanded refuses a task whose dependency is done only in
// uncommitted files, which the agent's checkout would lack.
func (d *docket) dependenciesLanded(ctx context.Context, commit string) error {
	o, err := d.Objects(ctx)
	if err != nil {
		return err
	}
	for _, id := range d.task.DependsOn {
		dependency, err := d.open(ctx, id)
		if err != nil {
			return err
		}
		if dependency.rec.approved.Seq == 0 {
			continue // it brought no change through this store
		}
		data, err := o.File(ctx, commit, dependency.task.Path)
		if err != nil {
			return err
		}
		if t, err := task.Parse(dependency.task.Path, data); err != nil || t.Status != task.Done {
			return fault.Refuse("%s depends on %s, which is done but not committed", d.id, id).Next("commit it, and run `steer ship` again")
		}
	}
	return nil
}

// drive takes steps under a claim until the task has landed, which is nil, or stops.
func (d *docket) drive(ctx context.Context, opts Options) (err error) {
	if done, err := d.resumeLanding(ctx); done || err != nil {
		return err
	}
	if d.loop.Waiting() {
		// Asking again while nothing has changed leaves no rows.
		if w, err := d.present(ctx, ""); err != nil || d.stale(w) == nil {
			return cmp.Or(err, d.waiting())
		}
	}
	if err := d.claim(ctx); err != nil {
		return err
	}
	defer func() { err = cmp.Or(d.release(ctx), err) }()
	for first := true; d.rec.Flying; first = false {
		if err := d.step(ctx, opts, first); err != nil {
			return err
		}
	}
	if d.card.Status != task.Done {
		return d.routedBack()
	}
	return nil
}

// step does the one thing that the flight calls for now.
func (d *docket) step(ctx context.Context, opts Options, first bool) error {
	if !d.rec.inFlight(d.rec.work) && !d.rec.waived {
		return d.tryAgent(ctx, opts)
	}
	w, err := body[work](ctx, d.Ledger, d.rec.work)
	if err != nil {
		return err
	}
	if _, err := d.bind(ctx, w); err != nil {
		return err
	}
	unsure := first && d.loop.Last != nil && d.loop.Last.Result == evidence.Inconclusive && opts.AgentCmd == ""
	switch {
	case d.loop.State == loop.Verifying || d.rec.waived || d.stale(w) != nil || unsure:
		return d.recheck(ctx, w, "")
	case !d.loop.Green() && d.card.Status == task.Implementing:
		return d.tryAgent(ctx, opts)
	case !d.loop.Green():
		return d.recheck(ctx, w, "")
	case d.due() == "":
		return d.land(ctx, w, opts.Branch)
	}
	if err := d.transact(ctx, d.approach); err != nil {
		return err
	}
	return d.waiting()
}

func (d *docket) tryAgent(ctx context.Context, opts Options) error {
	switch d.loop.Spent() {
	case loop.FailureLimit:
		return d.sendBack(ctx, task.ReadyToImplement, BreakerReason)
	case loop.AttemptLimit:
		return d.sendBack(ctx, task.ReadyToImplement, fmt.Sprintf("%d attempts reached no result", d.loop.Attempts))
	}
	if opts.AgentCmd == "" {
		return errNoAgent(d.id)
	}
	w, err := d.runAgent(ctx, opts.AgentCmd)
	if err != nil || w == nil {
		return err
	}
	if err := d.recheck(ctx, w, ""); d.rec.work.Seq == 0 || ctx.Err() != nil || fault.KindOf(err) == fault.Broken {
		return err // the checkout stays, in case its work was not recorded
	} else if clearErr := d.attempt().clear(); err != nil || clearErr != nil {
		return cmp.Or(err, clearErr)
	}
	return nil
}

// recheck judges w. Work that fails after it had reached a gate goes back;
// where says on what it failed.
func (d *docket) recheck(ctx context.Context, w *work, where string) error {
	d.remark("%s: checking%s", d.id, where)
	found, err := d.judge(ctx, w)
	if err != nil {
		return err
	}
	if found.Result != evidence.Pass {
		d.remark("%s", strings.TrimSpace(found.Summary()))
	}
	for _, problem := range d.rec.problems {
		d.remark("%s: the agent's review is refused: %s", d.id, problem)
	}
	switch {
	case !d.rec.Flying || d.loop.Green():
		return nil
	case found.Result == evidence.Inconclusive:
		return fault.Refuse("%w", d.judged(found)).
			Next("mend the cause and run `steer ship %s`; with --agent-cmd, the agent gets another attempt", d.id)
	case d.card.Status == task.Implementing:
		return nil
	}
	why := d.rec.problems
	for _, f := range found.Refusals() {
		why = append(why, f.ID+" "+f.Message)
	}
	return d.sendBack(ctx, task.ReadyToImplement, fmt.Sprintf("the check fails%s: %.2000s", where, strings.Join(why, "; ")))
}

// ask holds the gate at the terminal, and reports whether the human decided.
func (d *docket) ask(ctx context.Context) (bool, error) {
	packet, err := d.packet(ctx, false)
	if err != nil || packet.Stale != nil {
		return err == nil, err
	}
	person := d.Desk.Person
	person.Show("\n" + packet.Text())
	question := "Approve? [y]es, [r]eject, [l]ater: "
	if packet.Gate == verdict.Review {
		question = "Approve? [y]es, [b]oth gates, [r]eject, [l]ater: "
	}
	for {
		answer, err := person.Ask("\n" + question)
		if err != nil {
			return false, err
		}
		switch answer = strings.ToLower(answer); {
		case slices.Contains([]string{"y", "yes", "a", "approve", "approved", "done"}, answer):
			return true, d.approve(ctx, packet, "", "")
		case packet.Gate == verdict.Review && (answer == "b" || answer == "both"):
			packet.Both = true
			return true, d.approve(ctx, packet, packet.evidenceText(), "")
		case slices.Contains([]string{"r", "reject", "n", "no"}, answer):
			reason, err := person.Ask("What is wrong, in one sentence? ")
			if err != nil {
				return false, err
			}
			if needReason(reason) == nil {
				return true, d.reject(ctx, reason, false)
			}
		case answer == "" || answer == "l" || answer == "later":
			return false, nil
		}
	}
}
