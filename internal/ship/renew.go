package ship

import (
	"cmp"
	"context"
	"errors"

	"steersman/internal/fault"
	"steersman/internal/receipt"
	"steersman/internal/task"
	"steersman/internal/verdict"
)

// reopen starts the renewal of a task that was edited after it was done.
func (d *docket) reopen(ctx context.Context, base string) error {
	accepted := d.receiptOf(d.home, d.task.Summary).Accept
	if d.task.Status != task.Done || d.card.Status != task.Done || accepted == nil {
		if d.card.Unbacked {
			return d.unbacked()
		}
		err := fault.Refuse("%s is %s, and no work on it has been started here", d.id, d.card.Status)
		if d.startable(ctx) == nil {
			return err.Next("steer task start %s", d.id)
		}
		return err
	}
	f, err := d.newFlight(ctx)
	if err != nil {
		return err
	}
	f.Renewal = true
	if f.Base, err = d.renewalBase(ctx, base, accepted); err != nil {
		return err
	}
	if err := d.editedSince(ctx, f, accepted); err != nil {
		return err
	}
	same := d.unchanged()
	return d.transact(ctx, func() error { return cmp.Or(same(), d.takeOff(f, task.Done, "edited after it was accepted")) })
}

// renewalBase returns the commit that the accepted change was made on, or the nearest thing to it.
func (d *docket) renewalBase(ctx context.Context, named string, accepted *verdict.Statement) (string, error) {
	if named == "" && d.rec.approved.Seq > 0 && !d.Foreign(d.rec.flight.Clone) {
		last, err := body[work](ctx, d.Ledger, d.rec.work)
		if err != nil {
			return "", err
		}
		if base, err := d.followBase(ctx, last.Commit); err != nil || !d.holdsWork(ctx, base) {
			return base, err
		}
	}
	if named == "" {
		if commit, err := d.home.WithTree(ctx, accepted.Subject[receipt.KeyBase]); err != nil || commit != "" {
			return commit, err
		}
	}
	chosen, err := d.home.ChooseBase(ctx, named)
	if err == nil && d.holdsWork(ctx, chosen.Commit) {
		err = d.errLateBase()
	}
	return chosen.Commit, err
}

// editedSince refuses a renewal that nothing calls for.
func (d *docket) editedSince(ctx context.Context, f flight, accepted *verdict.Statement) error {
	w := &work{Commit: f.Base}
	if err := d.measureByHand(ctx, w, ""); err != nil {
		return err
	}
	holds, err := d.receiptHolds(ctx, accepted, w)
	if holds && !d.card.Unbacked {
		return errors.Join(err, fault.Refuse("%s is done, and its verdicts still hold for the files in this checkout", d.id).
			Next("if `steer verify` disagrees, commit all that was approved, or renew the earlier task that shares the file"))
	}
	return err
}

// receiptHolds reports whether w is the change that a statement in the task's receipt approved.
func (d *docket) receiptHolds(ctx context.Context, s *verdict.Statement, w *work) (bool, error) {
	data, err := readIn(d.home, task.ReceiptPath(d.task.Path))
	if err != nil {
		return false, err
	}
	r, err := receipt.Parse(data)
	if err != nil {
		return false, err
	}
	o, err := d.Objects(ctx)
	if err != nil {
		return false, err
	}
	approved, _ := r.Change(s)
	traced, err := receipt.Trace(ctx, o, receipt.History{Start: w.Base, End: w.Tree}, []receipt.Change{approved})
	return err == nil && len(traced.Differ[0]) == 0, err
}
