package ship

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"steersman/internal/check"
	"steersman/internal/evidence"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/policy"
	"steersman/internal/receipt"
	"steersman/internal/release"
)

// request returns the terms on which this project's changes are checked.
func (p *Project) request(ctx context.Context, rules *policy.Policy, commit, base, tree string) (check.Request, error) {
	learned, err := p.School().InForce(ctx)
	if err != nil {
		return check.Request{}, err
	}
	var withheld []string
	if len(rules.Sandbox.Hosts) > 0 {
		if withheld, err = (release.Office{Box: p.School().Box}).Withheld(ctx); err != nil {
			return check.Request{}, err
		}
	}
	o, err := p.Objects(ctx)
	return check.Request{
		Objects: o, Commit: commit, Base: base, Tree: tree, LendFrom: p.Repo.Root,
		Checks: rules.Checks, Learned: learned, Grants: rules.Sandbox, Withheld: withheld, Hidden: []string{p.Store},
		Unconfined: p.Unconfined, Progress: p.Remarks,
	}, err
}

// CheckOptions says what to check.
type CheckOptions struct {
	ID      string `json:"id"`   // a task, whose criteria then apply
	Base    string `json:"base"` // a revision
	Fresh   bool   `json:"fresh"`
	Outlive bool   `json:"-"`
}

// Checked is the result of a check that moves no task.
type Checked struct {
	*evidence.Evidence
	BaseChoice string `json:"base_choice"`
	Task       string `json:"task,omitempty"`
	// NoNames keeps the evidence's packed list of tests out of the JSON.
	NoNames struct{} `json:"ran,omitzero"`

	change func() (receipt.Change, error)
}

// Outcome refuses all but a pass.
func (c *Checked) Outcome() error {
	switch c.Result {
	case evidence.Pass:
		return nil
	case evidence.Inconclusive:
		return fault.Refuse("the check is inconclusive: %s", c.Cause)
	}
	return fault.Refuse("the check failed")
}

// Check says whether the caller's files, as they are, are green.
func (p *Project) Check(ctx context.Context, opts CheckOptions) (*Checked, error) {
	id, err := p.taskAtHand(ctx, opts)
	if err != nil {
		return nil, err
	}
	if id == "" {
		return p.checkChange(ctx, opts)
	}
	d, err := p.open(ctx, id)
	if err != nil {
		return nil, err
	}
	w, why, err := d.workAtHand(ctx, opts.Base)
	if err != nil {
		return nil, err
	}
	request, err := d.request(ctx, w)
	if err != nil {
		return nil, err
	}
	request.Fresh, request.Outlive = opts.Fresh, opts.Outlive
	found, err := check.Run(ctx, request)
	if err != nil {
		return nil, err
	}
	return &Checked{Evidence: found.Waive(d.waived(w)), BaseChoice: fmt.Sprintf("%s (%.12s)", why, w.Commit), Task: d.id,
		change: func() (receipt.Change, error) { return w.Change, nil }}, nil
}

// taskAtHand returns the task that was named, or else the one that the caller is evidently on.
func (p *Project) taskAtHand(ctx context.Context, opts CheckOptions) (string, error) {
	if opts.ID != "" {
		return opts.ID, nil
	}
	if p.lent() {
		return filepath.Base(filepath.Dir(p.Caller.Root)), nil
	}
	marks, err := p.marks(ctx)
	if err != nil || opts.Base != "" {
		return "", err
	}
	var here []string
	for _, id := range p.ours(marks) {
		if d, err := p.open(ctx, id); err == nil && !d.rec.flight.Shipped && d.home.Root == p.Repo.Root {
			here = append(here, id)
		}
	}
	if len(here) != 1 {
		return "", nil
	}
	return here[0], nil
}

// workAtHand measures the task's work without submitting it, and says how its base was chosen.
func (d *docket) workAtHand(ctx context.Context, base string) (w *work, why string, err error) {
	why = "the base of " + d.id
	switch shipped := d.rec.Flying && d.rec.flight.Shipped; {
	case d.elsewhere():
		return nil, "", d.notHere()
	case d.lent():
		commit, err := os.ReadFile(d.attempt().base())
		if err != nil {
			return nil, "", fault.Input("this is not the checkout of %s", d.id)
		}
		w, err = d.measureShipped(ctx, d.Caller.Root, string(commit))
		return w, why, err
	case shipped && !d.rec.inFlight(d.rec.work):
		return nil, "", fault.Refuse("the agent has submitted no work on %s yet", d.id)
	case shipped || d.rec.Flying && base == "":
		w, err = d.present(ctx, "")
		return w, why, err
	}
	chosen, err := d.home.ChooseBase(ctx, base)
	if err != nil {
		return nil, "", err
	}
	w = &work{}
	return w, chosen.Why, d.measureByHand(ctx, w, chosen.Commit)
}

// checkChange checks the checkout against a base, with no task.
func (p *Project) checkChange(ctx context.Context, opts CheckOptions) (*Checked, error) {
	// An unchanged tree is answered in a few runs of git, so they overlap.
	var (
		meanwhile sync.WaitGroup
		o         *git.Objects
		tree      string
		otherErr  error
	)
	defer meanwhile.Wait()
	meanwhile.Go(func() { o, otherErr = p.Objects(ctx) })
	chosen, err := p.Repo.ChooseBase(ctx, opts.Base)
	if meanwhile.Wait(); err != nil || otherErr != nil {
		return nil, cmp.Or(otherErr, err)
	}
	meanwhile.Go(func() { tree, otherErr = o.Snapshot(ctx, p.Repo.Root, cmp.Or(chosen.Head, o.EmptyTree())) })
	base, why := o.EmptyTree(), chosen.Why
	if chosen.Commit != "" {
		why = fmt.Sprintf("%s (%.12s)", why, chosen.Commit)
		if base, err = o.Tree(ctx, chosen.Commit); err != nil {
			return nil, err
		}
	}
	rules, err := p.Policy.Judging(ctx, o, base)
	if meanwhile.Wait(); err != nil || otherErr != nil {
		return nil, cmp.Or(otherErr, err)
	}
	request, err := p.request(ctx, rules, chosen.Commit, base, tree)
	if err != nil {
		return nil, err
	}
	request.Fresh, request.Outlive = opts.Fresh, opts.Outlive
	found, err := check.Run(ctx, request)
	if err != nil {
		return nil, err
	}
	c := &Checked{Evidence: found, BaseChoice: why, change: func() (receipt.Change, error) {
		change, _, err := receipt.Measure(ctx, o, base, tree, nil)
		return change, err
	}}
	if len(found.Refusals()) > 0 && len(p.Policy.Chain) > 0 {
		keys, err := receipt.LooseWaivers(ctx, o, receipt.History{Start: base, End: tree}, p.Policy.Chain, len(p.Policy.Chain)-1)
		c.Evidence = found.Waive(keys)
		return c, err
	}
	return c, nil
}
