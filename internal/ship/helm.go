package ship

import (
	"cmp"
	"context"
	"path/filepath"

	"steersman/internal/check"
	"steersman/internal/evidence"
	"steersman/internal/git"
	"steersman/internal/loop"
	"steersman/internal/loop/pair"
)

// Flying returns the ids of the tasks in flight, oldest first. It reads no policy.
func (p *Project) Flying(ctx context.Context) ([]string, error) {
	marks, err := p.marks(ctx)
	return (&Board{marks: marks}).flying(), err
}

// TaskID returns the id of the task that name abbreviates, or else name.
func (p *Project) TaskID(name string) string {
	if t, err := p.tasks(p.Repo).Load(name); err == nil {
		return t.ID
	}
	return name
}

// FlyingHere is Flying without the tasks of other clones.
func (p *Project) FlyingHere(ctx context.Context) ([]string, error) {
	marks, err := p.marks(ctx)
	return p.ours(marks), err
}

// Shipped returns the task of a caller who is a shipped agent, or "".
func (p *Project) Shipped() string {
	if !p.lent() {
		return ""
	}
	return filepath.Base(filepath.Dir(p.Caller.Root))
}

// Berth returns the checkout of a task's last flight, nil if that is another clone's, and whether steer ship drives it. It reads no policy.
func (p *Project) Berth(ctx context.Context, id string) (home *git.Repo, shipped bool, err error) {
	d := &docket{Project: p, id: id, home: p.Repo}
	for row, err := range p.Ledger.Stream(ctx, stream(id), 0) {
		if err := cmp.Or(err, d.rec.reduce(row)); err != nil {
			return nil, false, err
		}
	}
	if p.Foreign(d.rec.flight.Clone) {
		return nil, d.rec.flight.Shipped, nil
	}
	err = d.findHome(ctx)
	return d.home, d.rec.flight.Shipped, err
}

// Terms returns the terms on which a tree is checked against a base that is a commit, or "".
func (p *Project) Terms(ctx context.Context, commit, tree string) (r check.Request, err error) {
	o, err := p.Objects(ctx)
	if err != nil {
		return r, err
	}
	base := o.EmptyTree()
	if commit != "" {
		if base, err = o.Tree(ctx, commit); err != nil {
			return r, err
		}
	}
	rules, err := p.Policy.Judging(ctx, o, base)
	if err != nil {
		return r, err
	}
	return p.request(ctx, rules, commit, base, tree)
}

// Reading is the gap that a task's check shows: its failing tests and its other refusals.
func Reading(found *evidence.Evidence, problems int) *loop.Reading {
	r := &loop.Reading{Tree: found.Tree, Result: found.Result, Cause: found.Cause, Evidence: found.Digest(), Sandbox: found.Sandbox, Log: found.Log}
	refusals := found.Refusals()
	if len(refusals) > 0 {
		r.Cause = "it is refused for " + refusals[0].ID
	}
	if problems > 0 {
		r.Result, r.Cause = evidence.Fail, "the agent's review was refused"
	}
	if r.Result != evidence.Inconclusive {
		gap := float64(problems + len(refusals))
		if r.Result == evidence.Fail {
			gap += float64(found.Tests.Failed)
		}
		r.Gap, r.Rough = &gap, r.Result == evidence.Fail && found.Tests == evidence.Counts{}
	}
	return r
}

// publishPair renders the task's loop. The record stands whether or not that works.
func (d *docket) publishPair() {
	if d.Foreign(d.rec.flight.Clone) {
		return
	}
	edited, err := pair.Publish(d.home, d.id, &d.loop, d.loopVersion)
	for _, name := range edited {
		d.remark("steer: %s", pair.Notice(name))
	}
	if err != nil {
		d.remark("steer: the files in %s are not up to date: %v", pair.Folder, err)
	}
}
