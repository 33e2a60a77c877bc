package helm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"steersman/internal/evidence"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/ledger"
	"steersman/internal/loop"
	"steersman/internal/ship"
	"steersman/internal/text"
)

// StepPrefix starts the verb of a ship.Step that is a loop command.
const StepPrefix = "loop "

// patience is how long a hook spends on a probe.
const patience = 8 * time.Second

// Conversation is an agent's conversation, as the hooks see it. Package ship holds it to its tasks.
type Conversation struct {
	*Helm
	turn  loop.Turn
	loops []*run // all that are open
}

// Converse reads them. A worker has its one child, however many conversations its client opens.
func (h *Helm) Converse(ctx context.Context, turn loop.Turn) (*Conversation, error) {
	c := &Conversation{Helm: h, turn: turn}
	ids, err := h.ids(ctx, false)
	if h.Worker != "" {
		c.turn.Conversation = "the worker"
	}
	for _, id := range ids {
		r, err := h.load(ctx, id)
		if err != nil {
			return nil, err
		}
		if r.Open() && !r.elsewhere(ctx) && (id == h.Worker || h.Worker == "" && r.Lease == nil) {
			c.loops = append(c.loops, r)
		}
	}
	return c, err
}

func (c *Conversation) leads(r *run) bool {
	return r.id == c.Worker || r.id == c.Shipped() || c.turn.Conversation != "" && r.Owner.Conversation == c.turn.Conversation
}

func (c *Conversation) own(ctx context.Context, r *run) error {
	if r.Owner.Conversation == c.turn.Conversation && !r.Owner.Left {
		return nil
	}
	return r.commit(ctx, func(ledger.Expect) error { return r.rule(loop.Event{Kind: loop.Own, Turn: &c.turn}) })
}

// Follow records which goals the conversation has taken up. To start or work on
// one does so if it has no lead; to resume it, in any case.
func (c *Conversation) Follow(ctx context.Context, steps []ship.Step) error {
	for _, s := range steps {
		verb := strings.TrimPrefix(s.Verb, StepPrefix)
		meant := slices.DeleteFunc(slices.Clone(c.loops), func(r *run) bool { return r.id != s.ID || verb == "start" })
		if len(meant) == 0 {
			meant = slices.DeleteFunc(slices.Clone(c.loops), func(r *run) bool {
				touched := r.Updated
				if verb == "start" {
					touched = r.Started
				}
				return r.Origin == nil || r.Origin.Checkout != c.here() || verb != "resume" && touched.Before(s.Time.Truncate(time.Millisecond))
			})
		}
		if len(meant) != 1 || c.turn.Conversation == "" || meant[0].Origin == nil {
			continue
		}
		if r := meant[0]; r.Owner.Vacant() || verb == "resume" && r.WaitsFor() != loop.ForSuccessor {
			if err := c.own(ctx, r); err != nil {
				return err
			}
		}
	}
	return nil
}

// Arrival is what an agent is given when its conversation starts, or has been cut
// short: first the trust pair of the loop that it leads, then a word on other loops.
func (c *Conversation) Arrival(ctx context.Context) (pairs, rest []string, err error) {
	var free, others []string
	var adoptable *run
	var flights []*run // that have no lead
	for _, r := range c.loops {
		if err := r.settle(ctx); err != nil {
			return nil, nil, err
		}
		switch {
		case c.leads(r):
			pairs = append(pairs, r.pair(ctx, "You lead this loop.")...)
		case r.Origin == nil: // package ship lists it
			if r.Owner.Vacant() && r.WaitsFor() == "" && !r.shipped(ctx) && r.checkout(ctx).Root == c.Repo.Root {
				flights = append(flights, r)
			}
		case r.Owner.Ousted(c.turn.Conversation):
		case r.Origin.Checkout == c.here() && (r.Owner.Vacant() || r.WaitsFor() == loop.ForSuccessor):
			free, adoptable = append(free, fmt.Sprintf("- %s has no lead: %s\n", r.id, text.Line(r.Contract.Objective))), r
		default:
			others = append(others, fmt.Sprintf("- %s is led elsewhere: %s\n", r.id, text.Line(r.Contract.Objective)))
		}
	}
	if len(pairs) == 0 && len(free)+len(flights) == 1 {
		if adoptable == nil {
			adoptable = flights[0]
		}
		pairs, free = adoptable.pair(ctx, "This loop has no lead. If the user wants it continued, take its next step."), nil
	}
	if listed := slices.Concat(free, others); len(listed) > 0 {
		rest = append(rest, "Open loops. Do not guess: if the user names one, `steer loop resume ID` takes it up, and `steer loop brief ID` prints its record.\n"+strings.Join(listed, ""))
	}
	return pairs, rest, nil
}

func (r *run) pair(ctx context.Context, role string) []string {
	b := r.brief(ctx)
	return []string{"steer: " + role + "\n\n" + b.Control, b.Verification}
}

// Prompted ends the waits that are over now that the user has written, and says how those loops go on.
func (c *Conversation) Prompted(ctx context.Context, remind bool) (sections []string, err error) {
	for _, r := range c.loops {
		if !c.leads(r) || r.shipped(ctx) {
			continue
		}
		wait := r.Wait
		if r.State == loop.WaitingHuman && r.WaitsFor() == "" {
			err = r.record(ctx, loop.Event{Kind: loop.Resume, Reason: "the user answered" + r.then()})
		} else if wait != nil {
			brief, cancel := context.WithTimeout(ctx, patience)
			if err = r.wake(brief); brief.Err() != nil {
				err = nil // it is still waiting
			}
			cancel()
		}
		switch {
		case err != nil:
			return nil, err
		case wait != nil && !r.Waiting():
			sections = append(sections, r.brief(ctx).Launcher+"Its wait on "+text.Line(wait.On)+" is over. You meant to go on with: "+text.Line(wait.Then)+"\n")
		case remind && r.Origin != nil:
			sections = append(sections, r.brief(ctx).Launcher)
		}
	}
	return sections, nil
}

// Leave records that the conversation is closed, so that the next can take its goals up.
func (c *Conversation) Leave(ctx context.Context) error {
	for _, r := range c.loops {
		if r.Origin != nil && r.Lease == nil && c.leads(r) && !r.Owner.Left {
			if err := r.record(ctx, loop.Event{Kind: loop.Leave, Turn: &c.turn}); err != nil {
				return err
			}
		}
	}
	return nil
}

// Stop rules on the end of a turn (S7). It returns why it is refused, or else what the user should know.
func (c *Conversation) Stop(ctx context.Context) (refusal, notice string, err error) {
	for _, r := range c.loops {
		if r.Origin == nil || !c.leads(r) {
			continue
		}
		if err := r.settle(ctx); err != nil {
			return "", "", err
		}
		if r.Waiting() || r.Frozen() != "" {
			notice = cmp.Or(notice, fmt.Sprintf("steer: the loop %s is %s: %s.", r.id, r.State, text.Line(r.Advise(r.id, time.Now()).Reason)))
			continue
		}
		if refusal, notice, err = c.stop(ctx, r, notice); refusal != "" || err != nil {
			return refusal, "", err
		}
	}
	return "", notice, nil
}

func (c *Conversation) stop(ctx context.Context, r *run, said string) (refusal, notice string, err error) {
	s, err := r.sensor(ctx)
	if err != nil {
		return "", "", err
	}
	var gap string
	advice := r.Advise(r.id, time.Now())
	switch latest := r.Course.Latest(); {
	case latest != nil && latest.Tree == s.tree && latest.Result != evidence.Pass:
		gap = fmt.Sprintf("its gap is %s: %s", latest.Measure(), text.Line(latest.Cause))
	case r.Contract.Model == loop.Maintenance && latest != nil && latest.Tree == s.tree:
		return "", said, nil
	case !r.Green() || r.Candidate != s.candidate():
		if gap = "the files as they are have not passed its verifier"; r.Paused(time.Now()) == "" {
			advice.Next = "steer loop check " + r.id
		}
	case r.Untouched():
		gap = "no file has changed"
	case r.Lease != nil:
		gap = "it passes, and has not been reported"
	default:
		return "", fmt.Sprintf("steer: the loop %s passes its check, and is still open: %s", r.id, advice.Next), nil
	}
	if err := c.own(ctx, r); err != nil {
		return "", "", err
	}
	var events []loop.Event
	var refused bool
	err = r.commit(ctx, func(ledger.Expect) error {
		events, refused = r.Stop(c.turn, s.candidate(), gap)
		return r.rule(events...)
	})
	switch {
	case err != nil:
	case refused:
		refusal = fmt.Sprintf("steer: the loop %s is not verified: %s. (Refusal %d of %d.)\nnext: %s\nIf it cannot be done honestly: %s.\n"+
			"If you need the user's answer: `steer loop wait %[1]s --human \"the question\"`, and then ask.\n", r.id, gap, r.Owner.Holds, loop.HoldLimit, advice.Next, r.WayOut(r.id))
	case len(events) > 0:
		said = fmt.Sprintf("steer: the agent stopped, and the loop %s is not verified: %s.", r.id, gap)
	}
	return refusal, said, err
}

// Act is a tool's call that is about to run.
type Act struct {
	Changes []string // the files of the checkout that it would change
	Steers  bool     // it is a command that would change a loop
	Repeats bool     // it has given the same result too often already
}

// Refuses says why a conversation may not do this under the loop id, or is "".
func (h *Helm) Refuses(ctx context.Context, id, conversation string, act Act) (string, error) {
	r, err := h.open(ctx, id)
	if err != nil || !r.Open() && h.Worker == "" {
		return "", err
	}
	outside := slices.DeleteFunc(slices.Clone(act.Changes), r.Contract.InScope)
	why, next := "", r.Advise(r.id, time.Now()).Next
	switch unfit := r.workable(ctx); {
	case r.Owner.Ousted(conversation) && (act.Steers || len(act.Changes) > 0):
		why, next = "you have handed the loop "+r.id+" off, and it has a new lead", "tell the user, and end your turn"
	case act.Repeats && r.Course.Stuck != nil:
		why, next = r.Course.Stuck.String(), "do something else; to go back to this call, first say what is different: `steer loop move "+r.id+" down --reason R`"
	case len(act.Changes) == 0:
	case r.State == loop.Designing && r.Origin != nil && !slices.ContainsFunc(act.Changes, func(file string) bool { return !slices.Contains(r.Origin.Pins.Files, file) }):
		// The verifier may be written or mended until the work begins.
	case unfit != nil:
		why, next = unfit.Error(), fault.HintOf(unfit)
	case r.Lease != nil && len(outside) > 0:
		why, next = outside[0]+" is outside the scope of "+r.id, "leave it, and name it in `steer loop report --summary TEXT --conflicts TEXT`"
	default:
		why = r.Paused(time.Now())
	}
	if why == "" {
		return "", nil
	}
	return "steer refused this: " + text.Line(why) + ".\nnext: " + text.Line(next), nil
}

// Tree hashes the caller's checkout, or is "" if that fails.
func (h *Helm) Tree(ctx context.Context) string {
	tree, _, _ := h.snapshot(ctx, h.Caller) // without it, no cycle is seen
	return tree
}

// Strayed returns the alarm for changes outside the scope of the goal id (S8), or nil.
func (h *Helm) Strayed(ctx context.Context, id string) (*loop.Alarm, error) {
	r, err := h.load(ctx, id)
	if err != nil || r.Origin == nil || r.Lease != nil {
		return nil, err
	}
	o, err := h.Objects(ctx)
	if err != nil {
		return nil, err
	}
	outside, err := strays(ctx, o, &r.Loop, cmp.Or(h.Tree(ctx), r.Origin.Tree))
	if len(outside) == 0 {
		return nil, err
	}
	return &loop.Alarm{Rule: "S8", Says: "files outside the scope have changed: " + strings.Join(outside, ", ")}, nil
}

// strays returns the first few files beyond a loop's scope in which tree differs from its start.
func strays(ctx context.Context, o *git.Objects, l *loop.Loop, tree string) ([]string, error) {
	changes, err := edits(ctx, o, l.Origin.Tree, tree)
	return first(slices.DeleteFunc(slices.Sorted(maps.Keys(changes)), l.Contract.InScope), fewNames), err
}

// Nudge records an alarm, and words it for the agent. A loop that waits, or has ended, raises none.
func (h *Helm) Nudge(ctx context.Context, id string, alarm loop.Alarm) (string, error) {
	r, err := h.open(ctx, id)
	if err != nil || !r.Open() || r.Waiting() || r.Frozen() != "" {
		return "", err
	}
	if err := r.commit(ctx, func(ledger.Expect) error { return r.rule(loop.Event{Kind: loop.Stick, Alarm: &alarm}) }); err != nil {
		return "", err
	}
	next := "read what you have been told, and try something that would give another result"
	switch {
	case alarm.Rule == "S8":
		next = "undo that, or ask the owner: `steer loop amend " + id + " --scope PATH --reason R`"
	case alarm.Rule == "wait":
		next = "declare the wait, and end your turn: `steer loop wait " + id + " --event NAME --probe CMD`"
	case alarm.Refuses:
		next = "stay is refused. Say what you will do differently: `steer loop move " + id + " down --reason R`, or `up --strategy NAME --expect TEXT`"
	}
	return fmt.Sprintf("steer: %s. The goal is still: %s\nnext: %s. If it cannot be done honestly: %s.\n", text.Line(alarm.String()), text.Line(r.Contract.Objective), next, r.WayOut(id)), nil
}
