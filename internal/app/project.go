package app

import (
	"context"
	"errors"
	"path/filepath"

	"steersman/internal/home"
	"steersman/internal/install"
	"steersman/internal/ledger"
	"steersman/internal/policy"
	"steersman/internal/sandbox"
	"steersman/internal/ship"
	"steersman/internal/verdict"
)

// ledgerIfAny is Ledger for operations that also work with no store, as in a fresh clone.
func (s *Session) ledgerIfAny() (ledger.Ledger, error) {
	l, err := s.Ledger()
	if errors.Is(err, ledger.ErrNoStore) {
		return nil, nil
	}
	return l, err
}

// policy returns the policy in force.
func (s *Session) policy(ctx context.Context) (*policy.InForce, error) {
	repo, err := s.home()
	if err != nil {
		return nil, err
	}
	l, err := s.ledgerIfAny()
	if err != nil {
		return nil, err
	}
	if s.window != nil && s.Person == nil && l != nil { // whoever signs looks afresh
		return s.window.policy(ctx, repo.Root, l)
	}
	return policy.Load(ctx, repo.Root, l)
}

func keyring() verdict.Keyring { return verdict.Keyring(filepath.Join(home.Config(), "approvers")) }

// desk returns where the caller signs, or nil if they are no person.
func (s *Session) desk() *verdict.Desk {
	if s.Person == nil {
		return nil
	}
	return &verdict.Desk{Person: s.Person, Keys: keyring(), As: s.As}
}

// project returns the caller's checkout with its store and policy.
func (s *Session) project(ctx context.Context) (p *ship.Project, err error) {
	p = &ship.Project{Objects: s.objects, Actor: s.Actor, Remarks: s.Remarks, Desk: s.desk()}
	if p.Policy, err = s.policy(ctx); err != nil {
		return nil, err
	}
	// Each of these has just succeeded.
	p.Caller, _ = s.Repo()
	p.Repo, _ = s.home()
	p.Ledger, _ = s.ledgerIfAny()
	p.Store, _ = s.storeDir()
	if l, _ := s.teamLedger(); l != nil {
		p.Actor, p.Team = s.Actor, l.URL
	}
	if runs, err := s.runStore(ledger.Open); err != nil {
		return nil, err
	} else if runs != nil {
		p.OwnRuns = runs
	}
	p.Supervise = supervisor(p)
	p.Customs = func(hosts []string) *sandbox.Customs { return s.customs(hosts, true) }
	if s.window != nil && s.Person == nil { // whoever signs looks afresh
		p.Share(&s.window.folders)
	}
	if p.Ledger != nil {
		_ = install.Heal(p.Repo) // nothing here needs those files, and the checkout may be read-only
	}
	return p, nil
}

// onProject defines an operation that one method of the project does.
func onProject[In, Out any](name string, role Role, run func(context.Context, *ship.Project, In) (Out, error)) *Op[In, Out] {
	return define(name, role, func(ctx context.Context, s *Session, in In) (none Out, err error) {
		p, err := s.project(ctx)
		if err != nil {
			return none, err
		}
		if c, ok := any(in).(interface{ asked() (bool, error) }); ok {
			if p.Unconfined, err = c.asked(); err != nil {
				return none, err
			}
		}
		return run(ctx, p, in)
	})
}

// Confinement is part of the input of every operation that runs checks.
type Confinement struct {
	Unconfined bool `json:"unconfined"`
}

func (c Confinement) asked() (bool, error) { return sandbox.UnconfinedAsked(c.Unconfined) }
