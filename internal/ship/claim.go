package ship

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/loop"
)

// leaseMargin is what a lease allows beyond an attempt, for its check.
const leaseMargin = time.Hour

// errBusy means that another steer ship is driving the task.
var errBusy = errors.New("another `steer ship` is working on it")

// lock makes this process the only one here that drives the task. The system
// drops the lock when its holder dies, so a claim can be taken again at once.
func (d *docket) lock() (unlock func(), err error) {
	unlock, err = disk.TryLock(d.Repo.Private("claims", d.id))
	if errors.Is(err, disk.ErrLocked) {
		return nil, fault.Refuse("%s: %w", d.id, errBusy).Next("steer status")
	}
	return unlock, err
}

func (d *docket) newClaim() *loop.Claim {
	host, _ := os.Hostname() // only tells machines apart
	return &loop.Claim{
		Holder: fmt.Sprintf("%s (process %d)", d.Actor, os.Getpid()), Host: host,
		Expires: time.Now().Add(d.loop.Contract.Budget.AttemptTime + leaseMargin).UTC(),
	}
}

// claim records that this process drives the loop. The caller holds the lock,
// which proves that an earlier holder on this machine is dead.
func (d *docket) claim(ctx context.Context) error {
	var fence uint64
	err := d.transact(ctx, func() error {
		claim, held := d.newClaim(), d.loop.Claim
		err := d.do(loop.Event{Kind: loop.Take, Claim: claim, Ousts: held != nil && held.Host == claim.Host})
		fence = d.loop.Fence
		return err
	})
	if err == nil {
		d.fence = fence
	}
	return err
}

// renewClaim queues a longer lease, if this process has one.
func (d *docket) renewClaim() error {
	if d.fence == 0 {
		return nil
	}
	return d.do(loop.Event{Kind: loop.Take, Claim: d.newClaim()})
}

// holds reports whether this process's claim still stands.
func (d *docket) holds() bool { return d.loop.Claim != nil && d.loop.Claim.Fence == d.fence }

// release gives the claim up, also after an interrupt.
func (d *docket) release(ctx context.Context) error {
	defer func() { d.fence = 0 }()
	return d.transact(context.WithoutCancel(ctx), func() error {
		if !d.holds() {
			return nil
		}
		return d.do(loop.Event{Kind: loop.Release})
	})
}
