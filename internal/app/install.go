package app

import (
	"context"

	"steersman/internal/install"
	"steersman/internal/ledger"
)

// InstallInput asks, with Check, only whether anything would change.
type InstallInput struct {
	Check bool `json:"check"`
}

// Install sets the repository up.
var Install = define("install", Anyone, func(ctx context.Context, s *Session, in InstallInput) (*install.Report, error) {
	repo, err := s.home()
	if err != nil {
		return nil, err
	}
	existing, err := s.ledgerIfAny()
	if err != nil {
		return nil, err
	}
	if !in.Check {
		if _, err := s.store(ledger.Create); err != nil {
			return nil, err
		}
	}
	inForce, err := s.policy(ctx)
	if err != nil {
		return nil, err
	}
	report, err := install.Run(repo, inForce, in.Check)
	if err == nil && existing == nil {
		report.Changes = append(report.Changes, install.Change{Path: ledger.UsualDir + "/", What: "the ledger"})
	}
	return report, err
})
