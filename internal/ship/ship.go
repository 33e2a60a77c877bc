package ship

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"steersman/internal/evidence"
	"steersman/internal/fault"
	"steersman/internal/loop"
	"steersman/internal/task"
)

// Options says what to ship, and how.
type Options struct {
	Reviewing
	ID       string `json:"id"`        // "" for what is in flight, else the next task
	All      bool   `json:"all"`       // go on until nothing more can be done
	Jobs     int    `json:"jobs"`      // how many tasks at once
	Wait     bool   `json:"wait"`      // stay for verdicts that are given elsewhere
	Agent    string `json:"agent"`     // a client that steer knows, in place of AgentCmd
	AgentCmd string `json:"agent_cmd"` // for sh -c; only needed while there is work to do
	Branch   bool   `json:"branch"`    // land on a new branch
	From     string `json:"-"`         // the folder in which AgentCmd was typed
}

// shipOne takes one task as far as it can go without a human.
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
	if err := d.refresh(ctx); err != nil {
		return nil, err
	}
	defer d.appraise(ctx, opts)
	switch {
	case d.elsewhere():
		return nil, d.notHere()
	case d.rec.Flying && !d.rec.flight.Shipped && d.card.Status == task.Implementing:
		return nil, fault.Refuse("%s is being worked on by hand", d.id).Next("%s", d.onward())
	case d.rec.Flying && !d.rec.flight.Shipped:
		return d.submitByHand(ctx, "", "")
	case d.card.NeedsDecision:
		return d.progress("", d.undecided()), nil
	case !d.rec.Flying && d.card.Status == task.Done && !d.card.settled && !d.card.Unbacked:
		return nil, fault.Refuse("%s was accepted, but %s", d.id, d.card.Note).
			Next("merge the branch that it landed on or, to do it again, `steer task set %s ready_to_implement --reason R`", d.id)
	case !d.rec.Flying && d.card.settled:
		return d.progress(d.id+" is done already.", nil), nil
	case !d.rec.Flying:
		if err := d.launch(ctx, opts); err != nil {
			return d.progress("", err), nil
		}
	}
	if err := d.drive(ctx, opts); err != nil {
		return d.progress("", err), nil
	}
	return d.progress(d.landed(), nil), nil
}

func errNoAgent(id string) error {
	return fault.Input("%s needs an agent to work on it", id).Next("steer ship --agent claude|codex|gemini, or --agent-cmd CMD")
}

// launch opens a shipped flight from the tip of the current branch.
func (d *docket) launch(ctx context.Context, opts Options) error {
	if err := d.startable(ctx); err != nil {
		return err
	}
	if !opts.hasAgent() && !d.rec.waived {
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
	if err := d.atHand(ctx); err != nil {
		return err
	}
	if done, err := d.resumeLanding(ctx); done || err != nil {
		return err
	}
	if d.loop.State == loop.WaitingHuman && d.gate() != "" {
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
	unsure := first && d.loop.Last != nil && d.loop.Last.Result == evidence.Inconclusive && !opts.hasAgent()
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
	switch spent := d.loop.Spent(); {
	case d.loop.State == loop.WaitingTime: // the last attempt is not over
	case spent == loop.FailureLimit:
		return d.sendBack(ctx, task.ReadyToImplement, BreakerReason)
	case spent == loop.AttemptLimit:
		return d.sendBack(ctx, task.ReadyToImplement, fmt.Sprintf("%d attempts reached no result", d.loop.Attempts))
	}
	if !opts.hasAgent() {
		return errNoAgent(d.id)
	}
	w, err := d.runAgent(ctx, opts)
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
			Next("mend the cause and run `steer ship %s`; with --agent or --agent-cmd, the agent gets another attempt", d.id)
	case d.card.Status == task.Implementing:
		return nil
	}
	why := d.rec.problems
	for _, f := range found.Refusals() {
		why = append(why, f.ID+" "+f.Message)
	}
	return d.sendBack(ctx, task.ReadyToImplement, fmt.Sprintf("the check fails%s: %.2000s", where, strings.Join(why, "; ")))
}
