package app

import (
	"cmp"
	"context"
	"errors"

	"steersman/internal/exod"
	"steersman/internal/govern"
	"steersman/internal/govern/client"
	"steersman/internal/ledger/remote"
	"steersman/internal/ship"
)

// waitingRuns returns the destructive runs that wait: the project's or its team's, then this machine's own.
func waitingRuns(ctx context.Context, p *ship.Project) (runs []govern.Waiting, err error) {
	l, teams := p.Ledger.(*remote.Ledger)
	if !teams {
		return govern.Inbox(ctx, p.Ledger)
	}
	soon, cancel := context.WithTimeout(ctx, l.Patience)
	defer cancel()
	if runs, err = client.Over(l.HTTP, l.URL, l.Token).Waiting(soon); err != nil || p.OwnRuns == nil {
		return runs, err
	}
	own, err := govern.Inbox(ctx, p.OwnRuns)
	return append(runs, own...), err
}

// waitingRun returns one of them, with its values.
func waitingRun(ctx context.Context, p *ship.Project, id string) (*govern.Request, error) {
	l, teams := p.Ledger.(*remote.Ledger)
	if !teams || p.OwnRuns != nil {
		q, err := govern.ReadRequest(ctx, cmp.Or(p.OwnRuns, p.Ledger), &exod.Exod{Dir: exodDir()}, id)
		if !teams || !errors.Is(err, govern.ErrNoRun) {
			return q, err
		}
	}
	return client.Over(l.HTTP, l.URL, l.Token).Request(ctx, id)
}
