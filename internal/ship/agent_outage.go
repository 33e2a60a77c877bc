package ship

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"steersman/internal/agent"
	"steersman/internal/fault"
	"steersman/internal/loop"
)

// errOutage means that the model could not be had for longer than steer waits.
var errOutage = errors.New("the agent's model is not available")

// The pauses of an outage double from the first to the longest, which a lease outlasts.
const (
	firstPause   = 30 * time.Second
	longestPause = 15 * time.Minute
)

const resumed = "\n## You were interrupted\n\nThe model was out of reach for a while. What you had done is still in the checkout: see `git status`.\n"

// persevere runs one attempt to its end. When the model's service cuts it short,
// the loop waits, and the same attempt goes on: in this process with the checkout
// as it was left, and in a later one with that work as a patch.
func (d *docket) persevere(ctx context.Context, l agent.Launch, brief string) (r agent.Result, err error) {
	patience := l.Rules.LongestWait()
	var giveUp time.Time
	for pause, more := min(firstPause, patience/8), ""; ; pause, more = min(2*pause, longestPause), resumed {
		if err := d.beginAttempt(ctx); err != nil {
			return r, err
		}
		l.Stdin, l.Turns = strings.NewReader(brief+more), r.Turns
		if r, err = agent.Run(ctx, l); err != nil {
			return r, err
		}
		_, _ = io.WriteString(d.Remarks, r.Explain())
		if err := d.refresh(ctx); err != nil || r.Outage+r.Rejected == "" || !d.holds() {
			return r, err
		}
		now := time.Now()
		if giveUp.IsZero() {
			giveUp = now.Add(patience)
		}
		wait := &loop.Wait{State: loop.WaitingTime, On: "the model: " + cmp.Or(r.Outage, r.Rejected), Until: now.UTC()}
		switch {
		case r.Rejected != "":
			err = fault.Input("the agent's model refuses it: %s", r.Rejected).Next("log in with the client itself, or set its API key, and run `steer ship` again")
		case !now.Before(giveUp):
			err = fault.Wait("%w after %s: %s", errOutage, patience, r.Outage).Next("run `steer ship` again later; no attempt was spent")
		default:
			wait.Until = wait.Until.Add(min(pause, giveUp.Sub(now)))
		}
		if err = cmp.Or(d.transact(ctx, func() error {
			return cmp.Or(d.do(loop.Event{Kind: loop.Pause, Wait: wait}), d.renewClaim())
		}), err); err != nil {
			return r, err
		}
	}
}

// beginAttempt records a new attempt, or sees out the wait of one that was cut short.
func (d *docket) beginAttempt(ctx context.Context) error {
	begin := loop.Attempt
	if d.loop.State == loop.WaitingTime {
		begin = loop.Resume
		if left := time.Until(d.loop.Wait.Until); left > 0 {
			d.remark("%s: waiting %s for %s", d.id, left.Round(time.Second), d.loop.Wait.On)
			select {
			case <-time.After(left + time.Millisecond):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	if err := d.transact(ctx, func() error { return cmp.Or(d.do(loop.Event{Kind: begin}), d.renewClaim()) }); err != nil {
		return err
	}
	d.remark("%s: attempt %d by the agent", d.id, d.loop.Attempts)
	return nil
}
