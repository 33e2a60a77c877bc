package app

import (
	"context"
	"fmt"
	"slices"

	"steersman/internal/constraint"
	"steersman/internal/fault"
	"steersman/internal/learn"
	"steersman/internal/matter"
	"steersman/internal/ship"
)

var _ = onVerdict(matter.Rule, matterKind{
	current: func(ctx context.Context, p *ship.Project, m *matter.Matter) (matter.Question, error) {
		return p.School().Current(ctx, m.About)
	},
	effect: func(ctx context.Context, p *ship.Project, m *matter.Matter) (string, error) {
		before, err := p.School().InForce(ctx)
		if err != nil {
			return "", err
		}
		l, err := learning(ctx, p, m.About)
		const commit = " Commit " + constraint.File + ", so that this holds in other clones."
		switch {
		case err != nil:
			return "", err
		case l.Rule != nil && m.State == matter.Approved:
			return fmt.Sprintf("Until it is retired, %s. It comes back on %s.", learn.Enforcement(l.Rule.Rule), l.Rule.Review) + commit, nil
		case l.Rule == nil && slices.ContainsFunc(before, func(r constraint.Rule) bool { return r.Name == m.About }):
			return "The rule is retired." + commit, nil
		}
		return "", nil
	},
})

// study brings the proposals up to date with the tasks' failures, the verdicts and the date.
func study(ctx context.Context, p *ship.Project) error {
	school := p.School()
	if _, err := school.Notice(ctx, p.Setbacks); err != nil {
		return err
	}
	_, err := school.Settle(ctx)
	return err
}

// Learnings is all that has been observed, proposed and adopted.
type Learnings struct {
	Learnings []*learn.Learning `json:"learnings"`
}

func learnings(ctx context.Context, p *ship.Project, _ None) (all Learnings, err error) {
	if err = study(ctx, p); err == nil {
		all.Learnings, err = p.School().List(ctx)
	}
	return all, err
}

func learning(ctx context.Context, p *ship.Project, name string) (*learn.Learning, error) {
	all, err := learnings(ctx, p, None{})
	for _, l := range all.Learnings {
		if l.Name == name {
			return l, nil
		}
	}
	if err == nil {
		err = fault.Input("nothing has been learned under the name %q", name).Next("steer learn")
	}
	return nil, err
}

// LearnList returns them.
var LearnList = offer(anyAgent, onProject("learn", Anyone, learnings))

// LearnShow returns one.
var LearnShow = offer(anyAgent, onProject("learn show", Anyone, func(ctx context.Context, p *ship.Project, in ID) (*learn.Learning, error) {
	return learning(ctx, p, in.ID)
}))

// ObserveInput is one failure of a class.
type ObserveInput struct {
	Name string `json:"name"`
	learn.Observation
}

// LearnObserve records it, and opens a proposal if it recurs.
var LearnObserve = offer(anyAgent, onProject("learn observe", Anyone, func(ctx context.Context, p *ship.Project, in ObserveInput) (*learn.Learning, error) {
	if _, err := p.School().Observe(ctx, in.Name, in.Observation); err != nil {
		return nil, err
	}
	return learning(ctx, p, in.Name)
}))

// Asked is a question that has been put to the approvers.
type Asked struct {
	*matter.Matter
}

// Outcome is a wait until they have answered.
func (a Asked) Outcome() error { return a.Matter.Outcome() }

// LearnPropose validates a rule, and puts it to the approvers.
var LearnPropose = offer(anyAgent, onProject("learn propose", Anyone, func(ctx context.Context, p *ship.Project, in learn.Proposal) (Asked, error) {
	m, err := p.School().Propose(ctx, in)
	return Asked{m}, err
}))

// RetireInput says what to end, and why.
type RetireInput struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// LearnRetire asks the approvers to lift a rule.
var LearnRetire = offer(byHand, onProject("learn retire", Anyone, func(ctx context.Context, p *ship.Project, in RetireInput) (Asked, error) {
	m, err := p.School().Retire(ctx, in.Name, in.Reason)
	return Asked{m}, err
}))
