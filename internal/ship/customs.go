package ship

import (
	"context"
	"strings"

	"steersman/internal/ledger"
	"steersman/internal/loop"
	"steersman/internal/matter"
	"steersman/internal/release"
	"steersman/internal/sandbox"
)

// Releases returns the project's office of external releases.
func (p *Project) Releases() release.Office {
	return release.Office{Box: matter.Box{Ledger: p.Ledger, Policy: p.Policy}, Actor: p.Actor, Loops: p.OpenLoops}
}

// Customs holds what an agent sends to granted hosts.
func (p *Project) Customs(hosts []string) *sandbox.Customs {
	return &sandbox.Customs{Hosts: hosts, Clear: p.Releases().Clear}
}

// OpenLoops returns the ids of the open loops, and for each whether it is a task's.
func (p *Project) OpenLoops(ctx context.Context) (isTask map[string]bool, err error) {
	if p.Ledger == nil {
		return nil, p.installed()
	}
	loops, err := ledger.Fold(ctx, p.Ledger, "loops for releases 1", "meta/loops/", loop.Reduce)
	isTask = map[string]bool{}
	for path, l := range loops {
		if id := strings.TrimSuffix(strings.TrimPrefix(path, "meta/loops/"), ".json"); l.Open() {
			row, err := p.Ledger.Last(ctx, stream(id), ledger.Latest)
			if err != nil {
				return nil, err
			}
			isTask[id] = row.Seq > 0
		}
	}
	return isTask, err
}
