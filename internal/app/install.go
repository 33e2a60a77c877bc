package app

import (
	"context"

	"steersman/internal/disk"
	"steersman/internal/install"
	"steersman/internal/ledger"
)

// InstallInput names more clients to set up. With Check it asks only whether anything would change.
type InstallInput struct {
	Check  bool     `json:"check"`
	Agents []string `json:"agents"`
}

// Install sets the repository up.
var Install = define("install", Anyone, func(ctx context.Context, s *Session, in InstallInput) (*install.Report, error) {
	repo, err := s.home()
	if err != nil {
		return nil, err
	}
	if !in.Check {
		unlock, err := disk.Lock(repo.Private("install.lock"))
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	existing, err := s.ledgerIfAny()
	if err != nil {
		return nil, err
	}
	inForce, err := s.policy(ctx)
	if err != nil {
		return nil, err
	}
	plan, err := install.Install(repo, inForce, in.Agents)
	if err != nil {
		return nil, err
	}
	if existing == nil {
		plan.Changes = append(plan.Changes, install.Change{Path: ledger.UsualDir + "/", What: "the ledger", Action: install.Create})
	}
	if plan.Check = in.Check; in.Check {
		return &plan.Report, nil
	}
	if _, teams, _ := s.place(); !teams {
		if _, err := s.store(ledger.Create); err != nil {
			return nil, err
		}
	}
	if _, err := s.policy(ctx); err != nil { // a new store learns whom the policy trusts
		return nil, err
	}
	return &plan.Report, plan.Apply()
})

// Uninstall takes out what Install added, but for the store, the policy and the tasks.
var Uninstall = define("uninstall", Anyone, func(_ context.Context, s *Session, _ None) (*install.Report, error) {
	repo, err := s.home()
	if err != nil {
		return nil, err
	}
	unlock, err := disk.Lock(repo.Private("install.lock"))
	if err != nil {
		return nil, err
	}
	defer unlock()
	plan, err := install.Uninstall(repo)
	if err != nil {
		return nil, err
	}
	return &plan.Report, plan.Apply()
})
