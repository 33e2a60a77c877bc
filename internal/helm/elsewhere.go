package helm

import (
	"context"

	"steersman/internal/fault"
)

// elsewhere reports whether the loop's work is in another clone that shares the
// ledger. Only that clone can look at it, or tell that it is gone.
func (r *run) elsewhere(ctx context.Context) bool {
	if r.Origin == nil {
		return r.State != "" && r.checkout(ctx) == nil
	}
	return r.h.Foreign(r.Origin.Clone)
}

// notHere refuses what takes the files of another clone's loop.
func (r *run) notHere(ctx context.Context) error {
	if !r.elsewhere(ctx) {
		return nil
	}
	return fault.Refuse("the work of %s is in another clone", r.id).Next("leave it to them or, if it was given up, %s", r.WayOut(r.id))
}
