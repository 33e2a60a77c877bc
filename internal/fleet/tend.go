package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/govern"
)

// stands reports whether the token that deployed a child is still good.
func (f *Fleet) stands(ctx context.Context, c *child) (bool, error) {
	if c.Owner == govern.Local {
		return true, nil
	}
	p, err := f.principal(ctx, c.Owner)
	return err == nil && p.TokenSHA == c.OwnerToken && p.Standing(time.Now()) == nil, err
}

// tend stops the children that have left the roster or whose owner's token has ended.
func (f *Fleet) tend(ctx context.Context) error {
	f.tending.Lock()
	defer f.tending.Unlock()
	f.mu.Lock()
	running := maps.Clone(f.running) // before the roster is read, so that each of them is on it or has left it
	f.mu.Unlock()
	if len(running) == 0 {
		return nil
	}
	entries, _, err := recorded(ctx, f.Node.Ledger)
	if err != nil {
		return err
	}
	for run, stop := range running {
		if i := slices.IndexFunc(entries, func(e entry) bool { return e.Child != nil && e.Child.Run == run }); i >= 0 {
			if stands, err := f.stands(ctx, entries[i].Child); err != nil || stands {
				continue
			}
		}
		stop()
		f.mu.Lock()
		delete(f.running, run)
		f.mu.Unlock()
	}
	return nil
}

// Raise starts the children on the roster again, and minds all children until
// ctx ends. Call it before any claim is served; wait returns when all have stopped.
func (f *Fleet) Raise(ctx context.Context, remarks io.Writer) (wait func(), err error) {
	f.life, f.running = ctx, map[string]func(){}
	if _, err := f.Peers(ctx); err != nil { // a roster that cannot be read is better found now
		return nil, err
	}
	entries, _, err := recorded(ctx, f.Node.Ledger)
	for _, e := range entries {
		if e.Child == nil {
			continue
		}
		if err := f.revive(ctx, e); err != nil && !errors.Is(err, disk.ErrLocked) {
			fmt.Fprintf(remarks, "steer: the child node %s stays down: %v\n", e.Name, err)
		}
	}
	f.children.Go(func() {
		for ticks := time.Tick(tendEvery); ctx.Err() == nil; {
			select {
			case <-ticks:
				_ = f.tend(ctx) // a store that cannot be read serves no claim either; the next tick tries again
			case <-ctx.Done():
			}
		}
	})
	return f.children.Wait, err
}

func (f *Fleet) revive(ctx context.Context, e entry) error {
	if stands, err := f.stands(ctx, e.Child); !stands {
		return cmp.Or(err, errors.New("the token that deployed it has ended"))
	}
	if err := checkTiers(f.Self.FleetTier, e.FleetTier); err != nil {
		return err
	}
	stop, err := f.start(&e)
	if err != nil {
		return err
	}
	return f.adopt(e, stop, amend(ctx, f.Node.Ledger, e.Child.Owner, opJoined, e, func(old *entry, _ int) error {
		if old == nil {
			return fault.Refuse("it has left the roster")
		}
		return nil
	}))
}
