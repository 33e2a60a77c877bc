package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"steersman/internal/automation"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/loop"
	"steersman/internal/matter"
	"steersman/internal/ship"
)

var _ = onVerdict(matter.Automation, matterKind{
	current: func(ctx context.Context, p *ship.Project, m *matter.Matter) (matter.Question, error) {
		return automations(p).Current(ctx, m.About)
	},
	effect: func(ctx context.Context, p *ship.Project, m *matter.Matter) (said string, err error) {
		if m.State != matter.Approved {
			return "It does not run.", nil
		}
		g := automations(p)
		if g.Unconfined, err = (Confinement{}).asked(); err != nil {
			return "", err
		}
		return "`steer automation tick`, from cron or a timer, or `steer serve` now runs it.", g.Start(ctx, m.About)
	},
})

// automations run in the main checkout, whichever worktree the caller is in.
func automations(p *ship.Project) automation.Registry {
	repo := p.Repo
	if main, err := git.Find(repo.Main()); err == nil {
		repo = main
	}
	return automation.Registry{
		Box: matters(p), Repo: repo, Store: p.Store, Actor: p.Actor, Unconfined: p.Unconfined,
		Loop: func(ctx context.Context, id string) (open bool, frozen string, err error) {
			l, err := helmOf(p).Status(ctx, id)
			if err != nil {
				return false, "", err
			}
			if l.ID != id {
				return false, "", fault.Input("loop: write its whole id, %s", l.ID)
			}
			return l.Loop.Open(), l.Loop.Frozen(), nil
		},
	}
}

// Template is a contract to start from.
type Template struct {
	Contract string `json:"contract"`
}

// AutomationTemplate returns one.
var AutomationTemplate = offer(onTheSpot, define("automation template", Anyone, func(context.Context, *Session, None) (Template, error) {
	return Template{automation.Template(time.Now())}, nil
}))

// ContractInput is an automation's contract, as it was saved.
type ContractInput struct {
	Confinement
	Source []byte `json:"source"`
}

// AutomationTry makes a dry run.
var AutomationTry = onProject("automation try", Anyone, func(ctx context.Context, p *ship.Project, in ContractInput) (automation.Trial, error) {
	c, err := automation.Parse(in.Source)
	if err != nil {
		return automation.Trial{}, err
	}
	return automations(p).Try(ctx, c)
})

// AutomationAdd registers a contract, and asks for its verdict. It runs nothing.
var AutomationAdd = offer(byHand, onProject("automation add", Anyone, func(ctx context.Context, p *ship.Project, in ContractInput) (Asked, error) {
	c, err := automation.Parse(in.Source)
	if err != nil {
		return Asked{}, err
	}
	m, err := automations(p).Add(ctx, c)
	return Asked{m}, err
}))

// Automations is all of them.
type Automations struct {
	Automations []automation.Automation `json:"automations"`
}

// AutomationList returns them.
var AutomationList = offer(byHand, onProject("automation list", Anyone, func(ctx context.Context, p *ship.Project, _ None) (Automations, error) {
	all, err := automations(p).List(ctx)
	return Automations{all}, err
}))

// AutomationShow returns one.
var AutomationShow = offer(byHand, onProject("automation show", Anyone, func(ctx context.Context, p *ship.Project, in ID) (automation.Automation, error) {
	return automations(p).Show(ctx, in.ID)
}))

// AutomationRetire ends one.
var AutomationRetire = offer(byHand, onProject("automation retire", Anyone, func(ctx context.Context, p *ship.Project, in RetireInput) (automation.Automation, error) {
	return automations(p).Retire(ctx, in.Name, in.Reason)
}))

var _ = onLoopEnd(func(ctx context.Context, p *ship.Project, id string, dry bool) (inventory []loop.Retired, err error) {
	g := automations(p)
	all, err := g.List(ctx)
	for _, a := range all {
		if a.Contract.Loop != id || a.Status == automation.Retired {
			continue
		}
		result := "to be retired"
		if !dry {
			if _, err := g.Retire(ctx, a.Name, automation.LoopEnded(id)); err != nil {
				return inventory, err
			}
			result = "retired"
		}
		inventory = append(inventory, loop.Retired{Object: "automation " + a.Name, Result: result})
	}
	return inventory, err
})

// Ticked is what happened.
type Ticked struct {
	Reports []automation.Report `json:"reports"`
}

// Lines has one line for each report.
func (t *Ticked) Lines() (lines []string) {
	for _, r := range t.Reports {
		lines = append(lines, r.Name+" "+r.Said)
	}
	return lines
}

// Outcome is a refusal if a human should look.
func (t *Ticked) Outcome() error {
	for _, r := range t.Reports {
		if r.Trouble {
			return fault.Refuse("%s needs a look", r.Name).Next("steer automation show %s", r.Name)
		}
	}
	return nil
}

// TickInput says how to run what is due.
type TickInput struct{ Confinement }

// AutomationTick runs it, and ends the loops' waits that are over.
var AutomationTick = onProject("automation tick", Anyone, func(ctx context.Context, p *ship.Project, _ TickInput) (*Ticked, error) {
	reports, err := automations(p).Tick(ctx)
	if err != nil {
		return nil, err
	}
	resumed, err := helmOf(p).Tick(ctx)
	for _, id := range resumed {
		reports = append(reports, automation.Report{Name: id, Said: "has ended its wait"})
	}
	return &Ticked{reports}, err
})

// FireInput is an event for an automation.
type FireInput struct {
	Confinement
	automation.Event
	Name string `json:"name"`
}

// AutomationFire delivers it.
var AutomationFire = onProject("automation fire", Anyone, func(ctx context.Context, p *ship.Project, in FireInput) (*Ticked, error) {
	reports, err := automations(p).Fire(ctx, in.Name, in.Event)
	return &Ticked{reports}, err
})

// tickEvery is how late a server may be with an activation.
const tickEvery = 5 * time.Second

// KeepTicking ticks until ctx ends, if like's folder is a checkout with a store.
// Each tick has a session of its own, and so reads the policy anew.
func KeepTicking(ctx context.Context, like *Session, in TickInput) {
	for said := ""; ; {
		s := &Session{Dir: like.Dir, Store: like.Store, Actor: like.Actor, Remarks: like.Remarks}
		ticked, err := AutomationTick.Call(ctx, s, in)
		if err = errors.Join(err, s.Close()); err == nil {
			for _, line := range ticked.Lines() {
				fmt.Fprintln(s.Remarks, "steer:", line)
			}
		} else if fault.KindOf(err) != fault.Invalid && ctx.Err() == nil && err.Error() != said {
			said = err.Error()
			fmt.Fprintln(s.Remarks, "steer: automations cannot run:", said)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(tickEvery):
		}
	}
}
