package helm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/loop"
	"steersman/internal/loop/pair"
	"steersman/internal/matter"
)

// Closing is a closeout as a caller words it.
type Closing struct {
	ID       string `json:"id"`
	Mode     string `json:"mode"` // none is workstream for a child, and program for any other
	Summary  string `json:"summary"`
	Next     string `json:"next"`
	Ruling   string `json:"ruling"` // on a report in quarantine
	Handback bool   `json:"handback"`
	Blocked  bool   `json:"blocked"`
	Reason   string `json:"reason"`
}

const noActivation = "none"

func (r *run) mode(in Closing) (loop.Mode, error) {
	whole := map[bool]loop.Mode{true: loop.Program, false: loop.Workstream}[r.Lease == nil]
	mode := cmp.Or(loop.Mode(strings.ToLower(in.Mode)), whole)
	switch modes := []loop.Mode{loop.Checkpoint, loop.Handoff, whole}; {
	case !slices.Contains(modes, mode):
		return "", fault.Input("--mode %q is none of %v, which %s has; for example: --mode checkpoint", in.Mode, modes, r.id)
	case (in.Handback || in.Blocked) && (mode != whole || strings.TrimSpace(in.Reason) == ""):
		return "", fault.Input(`to give up takes a reason, and no --mode; for example: --handback --reason "the API has no such field"`)
	case mode != whole && strings.TrimSpace(in.Next) == "":
		return "", fault.Input(`a %s must say how the work goes on; for example: --next "port the writers, then check", or --next none`, mode)
	}
	return mode, loop.Words("a closeout", in.Summary, in.Next, in.Ruling, in.Reason)
}

// inventory ends what is live under the loop, or with dry only lists it.
func (r *run) inventory(ctx context.Context, dry bool) ([]loop.Retired, error) {
	all := []loop.Retired{}
	below, err := r.descendants(ctx)
	for _, child := range below {
		all = append(all, loop.Retired{Object: "the child loop " + child.id, Result: "superseded"})
	}
	if r.Lease != nil {
		all = append(all, loop.Retired{Object: fmt.Sprintf("lease %d on %s", r.Lease.Number, strings.Join(r.Contract.Scope, ", ")), Result: "ended"})
	}
	if err != nil || r.h.Retire == nil {
		return all, err
	}
	others, err := r.h.Retire(ctx, r.id, dry)
	return append(all, others...), err
}

// ending returns the events that complete the loop or, with no candidate,
// supersede it. If the rules allow them, what the loop kept alive is retired first.
func (r *run) ending(ctx context.Context, in Closing, tree, candidate string) ([]loop.Event, error) {
	end, outcome := loop.Event{Kind: loop.Complete, Candidate: candidate}, "was completed"
	if candidate == "" {
		end, outcome = loop.Event{Kind: loop.Supersede, Reason: in.Reason}, "was handed back: "+in.Reason
	}
	if err := r.would(end); err != nil && (candidate == "" || r.WaitsFor() != loop.ForVerdict) {
		return nil, err
	}
	inventory, err := r.inventory(ctx, false)
	closeout := &loop.Closeout{Mode: loop.Program, Tree: tree, Summary: cmp.Or(in.Summary, in.Reason), Next: cmp.Or(in.Next, noActivation), Inventory: inventory}
	if r.Lease != nil {
		closeout.Mode = loop.Workstream
	}
	return []loop.Event{{Kind: loop.CloseOut, Closeout: closeout, Lesson: r.lesson(outcome, in.Summary)}, end}, err
}

func (r *run) lesson(outcome, summary string) *loop.Lesson {
	told := []string{fmt.Sprintf("The loop %q %s", r.Contract.Objective, outcome), summary, fmt.Sprintf("Verifier: %s, with the gaps %s", r.Contract.Verifier, pair.Gaps(&r.Loop))}
	for _, s := range r.Course.Strategies {
		if s.Expects != "" && s.Deficient > 0 {
			told = append(told, fmt.Sprintf("The strategy %q made no progress; it expected: %s", s.Name, s.Expects))
		}
	}
	return &loop.Lesson{Kind: "closeout", Text: strings.Join(slices.DeleteFunc(told, func(s string) bool { return s == "" }), ". ") + "."}
}

// Close closes a unit of work, a lead's part, a child or the whole loop. A repeat changes nothing.
func (h *Helm) Close(ctx context.Context, in Closing) (*Status, error) {
	r, err := h.open(ctx, in.ID)
	if err == nil {
		err = r.goal("`steer task submit ID`, or `steer task handback ID --reason R`")
	}
	if err != nil {
		return nil, err
	}
	mode, err := r.mode(in)
	switch {
	case err != nil:
		return nil, err
	case r.State == loop.Completed && !in.Handback || r.State == loop.Superseded && in.Handback:
		return r.status(ctx, "It was closed already.", nil), nil
	case in.Handback:
		err = r.handBack(ctx, in)
	case in.Blocked:
		err = r.record(ctx, loop.Event{Kind: loop.Block, Reason: in.Reason})
	case mode == loop.Checkpoint || mode == loop.Handoff:
		err = r.pass(ctx, mode, in)
	case mode == loop.Workstream && r.Open():
		return r.admit(ctx, in)
	default:
		return r.complete(ctx, in)
	}
	if err != nil {
		return nil, err
	}
	return r.status(ctx, "", nil), nil
}

func (r *run) handBack(ctx context.Context, in Closing) error {
	ending, err := r.ending(ctx, in, "", "")
	if err != nil {
		return err
	}
	for _, cause := range []loop.Cause{loop.ForVerdict, loop.ForAmendment} {
		if err := r.h.box().Withdraw(ctx, r.h.Actor, matter.ID(matter.Owner, about(r.id, cause)), "the loop was handed back"); err != nil {
			return err
		}
	}
	others, err := r.descendants(ctx)
	if err != nil {
		return err
	}
	below := others
	if r.Lease != nil {
		parent, err := r.parent(ctx)
		if others = append(slices.Clone(below), parent); err != nil {
			return err
		}
	}
	return r.commit(ctx, func(ledger.Expect) error {
		for _, other := range others {
			e := loop.Event{Kind: loop.Dismiss, Child: &loop.Child{ID: r.id}, Reason: in.Reason}
			if slices.Contains(below, other) {
				e = loop.Event{Kind: loop.Supersede, Reason: "its parent was handed back"}
			}
			if err := other.rule(e); err != nil && other.Open() {
				return err
			}
		}
		return r.do(ending...)
	}, others...)
}

// pass records a checkpoint or a hand-off, after which the loop goes on.
func (r *run) pass(ctx context.Context, mode loop.Mode, in Closing) error {
	s, err := r.sensor(ctx)
	if err != nil {
		return err
	}
	closeout := &loop.Closeout{Mode: mode, Tree: s.tree, Summary: in.Summary, Next: in.Next, Inventory: []loop.Retired{}}
	return r.commit(ctx, func(ledger.Expect) error {
		if r.Open() && digest(r.Closeout) == digest(closeout) && (mode == loop.Checkpoint || r.WaitsFor() == loop.ForSuccessor) {
			return nil
		}
		events := []loop.Event{{Kind: loop.CloseOut, Closeout: closeout, Lesson: r.lesson("reached a "+string(mode), in.Summary)}}
		if mode == loop.Handoff {
			if r.WaitsFor() != "" {
				return fault.Wait("%s waits on %s, and is handed off after that", r.id, r.Wait)
			}
			events = append(events, loop.Event{Kind: loop.Pause, Wait: &loop.Wait{State: loop.WaitingEvent, On: "its next lead", Then: in.Next, For: loop.ForSuccessor}})
		}
		return r.do(events...)
	})
}

func (r *run) complete(ctx context.Context, in Closing) (*Status, error) {
	if r.WaitsFor() == loop.ForVerdict {
		return r.ask(ctx)
	}
	if err := r.workable(ctx); err != nil {
		return nil, err
	}
	s, err := r.sensor(ctx)
	if err != nil {
		return nil, err
	}
	switch err := r.would(loop.Event{Kind: loop.Complete, Candidate: s.candidate()}); {
	case fault.KindOf(err) == fault.Waiting:
		wait := &loop.Wait{State: loop.WaitingHuman, On: "the verdict of " + cmp.Or(r.Contract.Owner, "an approver"), Then: "a yes completes the loop", For: loop.ForVerdict}
		if err := r.record(ctx, loop.Event{Kind: loop.Pause, Wait: wait}); err != nil {
			return nil, err
		}
		return r.ask(ctx)
	case err != nil:
		refusal := fault.Refuse("%s is not complete: %w%s", r.id, err, strings.Join(append([]string{""}, r.gaps(r.Course.Latest())...), "\n  "))
		return r.status(ctx, "", refusal.Next("%s", cmp.Or(fault.HintOf(err), r.Advise(r.id, time.Now()).Next))), nil
	}
	ending, err := r.ending(ctx, in, s.tree, s.candidate())
	if err == nil {
		err = r.record(ctx, ending...)
	}
	if err != nil {
		return nil, err
	}
	return r.status(ctx, "", nil), nil
}

// gaps lists the criteria for which a reading, which may be nil, has no passing evidence.
func (r *run) gaps(reading *loop.Reading) []string {
	gaps := []string{}
	for _, c := range r.Criteria(reading) {
		if c.Result != "pass" {
			gaps = append(gaps, fmt.Sprintf("criterion %d is %s: %s", c.ID, c.Result, c.Text))
		}
	}
	return gaps
}
