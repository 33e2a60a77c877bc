package ship

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/task"
)

// Set signs an override: any status, from any other.
func (p *Project) Set(ctx context.Context, id, status, reason string) (*Progress, error) {
	to, err := task.ParseStatus(status)
	if err := cmp.Or(err, needReason(reason)); err != nil {
		return nil, err
	}
	d, err := p.openToChange(ctx, id)
	if err != nil {
		return nil, err
	}
	if err := d.override(ctx, to, reason); err != nil {
		return nil, err
	}
	if d.short != "" {
		return d.progress("", fault.Wait("%s", strings.TrimSuffix(d.decided(), ".")).Next("they run `steer task set %s %s --reason R`", d.id, to)), nil
	}
	return d.progress(fmt.Sprintf("%s is %s. Commit its file and its receipt.", d.id, to), nil), nil
}

func (d *docket) override(ctx context.Context, to task.Status, reason string) error {
	if err := d.readOwn(); err != nil {
		return err
	}
	from := d.card.Status
	if from != to {
		if err := task.CheckMove(from, to, task.ByOverride); err != nil {
			return err
		}
	}
	shown := fmt.Sprintf("Setting %s (%s) from %s to %s: %s\n", d.id, d.card.Title, from, to, reason)
	if to.PastGate() {
		shown += "This passes a gate with no check, and covers no code.\n"
	}
	if d.rec.Flying {
		shown += "The work in flight ends here, and will not land.\n"
	}
	same := d.unchanged()
	statement := d.overriding(to, reason)
	signer, err := d.unlockFor(statement, shown)
	if err != nil {
		return err
	}
	v, err := d.sign(signer, statement)
	if err != nil {
		return err
	}
	var f flight
	if to.InFlight() {
		if f, err = d.newFlight(ctx); err != nil {
			return err
		}
		if d.rec.Flying && !d.rec.flight.Shipped && !d.elsewhere() {
			f.Base = d.rec.flight.Base
		}
	}
	err = d.transact(ctx, func() error {
		if partial, err := d.notePartial(v); partial || err != nil {
			return cmp.Or(err, same())
		}
		d.noteVerdict(v, to, detail{Status: to, Ends: true, Decided: true})
		if err := cmp.Or(same(), d.ground(reason)); err != nil || !to.InFlight() {
			return err
		}
		return d.takeOff(f, to, "set by an approver")
	})
	if err != nil || d.short != "" {
		return err
	}
	if err := d.writeReceipt(ctx); err != nil {
		return err
	}
	return d.publish(ctx, "")
}
