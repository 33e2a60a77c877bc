package app

import (
	"context"
	"fmt"

	"steersman/internal/agent"
	"steersman/internal/ship"
	"steersman/internal/verify"
)

// ShipInput says what to ship.
type ShipInput struct {
	Confinement
	ship.Options
}

// Ship drives tasks towards done. It signs only if the caller is a person, who is then asked.
var Ship = onProject("ship", Anyone, func(ctx context.Context, p *ship.Project, in ShipInput) (*ship.Shipment, error) {
	if err := agent.CheckClient(in.Agent); err != nil && in.Agent != "" {
		return nil, err
	}
	if err := agent.CheckClient(in.Reviewer); err != nil && in.Reviewer != "" && in.Reviewer != ship.NoReviewer {
		return nil, fmt.Errorf("--reviewer: %w", err)
	}
	return p.Ship(ctx, in.Options)
})

// CheckInput says what to check.
type CheckInput struct {
	Confinement
	ship.CheckOptions
}

// CheckOutput is the evidence, and how its base was chosen.
type CheckOutput = *ship.Checked

// Check says whether the caller's files are green.
var Check = offer(anyAgent, onProject("check", Anyone, func(ctx context.Context, p *ship.Project, in CheckInput) (CheckOutput, error) {
	return p.Check(ctx, in.CheckOptions)
}))

// WaiveInput says which findings to waive.
type WaiveInput struct {
	Confinement
	ship.WaiveOptions
}

// Waive signs that findings do not stand against one change.
var Waive = onProject("waive", Human, func(ctx context.Context, p *ship.Project, in WaiveInput) (*ship.Waived, error) {
	return p.Waive(ctx, in.WaiveOptions)
})

// Verify checks a range of commits against its receipts. It opens no store.
var Verify = offer(byHand, define("verify", Anyone, func(ctx context.Context, s *Session, in verify.Options) (*verify.Report, error) {
	o, err := s.objects(ctx)
	if err != nil {
		return nil, err
	}
	store, err := s.storeDir()
	if err != nil {
		return nil, err
	}
	if in.Unconfined, err = (Confinement{in.Unconfined}).asked(); err != nil {
		return nil, err
	}
	return verify.Run(ctx, o, in, []string{store}, s.Remarks)
}))
