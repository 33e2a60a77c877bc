package ship

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"steersman/internal/check"
	"steersman/internal/evidence"
	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/loop"
	"steersman/internal/receipt"
	"steersman/internal/task"
	"steersman/internal/verdict"
)

// request returns what it takes to check w.
func (d *docket) request(ctx context.Context, w *work) (check.Request, error) {
	rules, err := d.bind(ctx, w)
	if err != nil {
		return check.Request{}, err
	}
	r, err := d.Project.request(ctx, rules, w.Commit, w.Base, w.Tree)
	r.LendFrom, r.Task, r.Criteria = d.home.Root, d.id, receipt.Criteria(d.task)
	if err != nil || !d.rec.Flying || d.rec.flight.Shipped { // a shipped agent's edits of its task are dropped
		return r, err
	}
	text, err := d.Ledger.Body(ctx, d.rec.started)
	if errors.Is(err, ledger.ErrPurged) {
		return r, nil
	} else if err != nil {
		return r, err
	}
	began, err := task.Parse(d.rec.flight.Path, text)
	if err == nil {
		r.Began = receipt.Criteria(began)
	}
	return r, err
}

// stillApproved returns the work that gate 1 passed in this flight, if its verdict holds for w.
func (d *docket) stillApproved(ctx context.Context, w *work) (*work, error) {
	review := d.standing().Review
	if review == nil || d.rec.approved.Seq == 0 {
		return nil, nil
	}
	approved, err := body[work](ctx, d.Ledger, d.rec.approved)
	if err != nil || approved.Digest() != review.Subject[receipt.KeyChange] || approved.textDigest() != w.textDigest() || approved.Rules != w.Rules {
		return nil, err
	}
	o, err := d.Objects(ctx)
	if err != nil {
		return nil, err
	}
	if holds, err := receipt.Holds(ctx, o, approved.Change, w.Change); !holds {
		return nil, err
	}
	return approved, nil
}

// waived returns the keys of the findings that a human has waived for these works.
func (d *docket) waived(works ...*work) []string {
	var keys []string
	for _, w := range works {
		if w != nil {
			keys = append(keys, d.weigh(d.rec.verdicts, w.Files).Waived(w.Digest())...)
		}
	}
	return keys
}

// judge records w, checks it, and takes the task as far as that allows: to its
// next gate, or back to the backlog if the breaker trips.
func (d *docket) judge(ctx context.Context, w *work) (*evidence.Evidence, error) {
	request, err := d.request(ctx, w)
	if err != nil {
		return nil, err
	}
	submitted, err := json.Marshal(w)
	if err != nil {
		return nil, err
	}
	same := d.unchanged()
	err = d.transact(ctx, func() error {
		d.note(opSubmitted, because(fmt.Sprintf("tree %.12s", w.Tree), detail{}), submitted)
		return cmp.Or(same(), d.do(loop.Event{Kind: loop.Offer, Candidate: w.candidate()}), d.renewClaim())
	})
	if err != nil {
		return nil, err
	}
	same = d.unchanged()
	found, err := check.Run(ctx, request)
	if err != nil {
		return nil, err
	}
	approved, err := d.stillApproved(ctx, w)
	if err != nil {
		return nil, err
	}
	found = found.Waive(d.waived(w, approved))
	seen, err := json.Marshal(found)
	if err != nil {
		return nil, err
	}
	result, problems := found.Result, []string(nil)
	if result == evidence.Pass {
		if problems = d.reviewProblems(w.Review, found.HasTest); len(problems) > 0 {
			result = evidence.Fail
		}
	}
	share, err := d.parcel(ctx, w)
	if err != nil {
		return nil, err
	}
	err = d.transact(ctx, func() error {
		share()
		d.note(opChecked, because(string(result), detail{Result: result, Problems: problems}), seen)
		observed := &loop.Observation{Candidate: w.candidate(), Result: result, Evidence: found.Digest()}
		if err := cmp.Or(same(), d.do(loop.Event{Kind: loop.Observe, Observation: observed}, loop.Event{Kind: loop.Sense, Reading: Reading(found, len(problems))})); err != nil {
			return err
		}
		switch {
		case result == evidence.Pass:
			return cmp.Or(d.carryOver(approved != nil), d.approach())
		case d.loop.Spent() == loop.FailureLimit && !d.rec.flight.Renewal:
			return d.routeBack(task.ReadyToImplement, BreakerReason)
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case !d.rec.Flying:
		return found, d.publishRouteBack(ctx)
	}
	return found, d.publish(ctx, "")
}

// reviewProblems says what is wrong with the agent's review. To give none is allowed.
func (d *docket) reviewProblems(source string, testExists func(string) bool) []string {
	if source == "" {
		return nil
	}
	review, err := task.ParseReview([]byte(source))
	if err != nil {
		return []string{err.Error()}
	}
	return review.Check(d.task, testExists)
}

func refuseReview(id string, problems []string) error {
	return fault.Refuse("the review of %s is refused:\n  %s", id, strings.Join(problems, "\n  ")).
		Next("mend it and submit again, or `steer task handback %s --reason R`", id)
}

// carryOver queues, for the new candidate, the verdicts that hold for it.
func (d *docket) carryOver(holds bool) error {
	standing := d.standing()
	for kind, s := range []*verdict.Statement{standing.Review, standing.Accept} {
		if name := d.loop.Contract.Verdicts[kind]; holds && s != nil && d.loop.Approved[name] != d.loop.Candidate {
			if err := d.do(loop.Event{Kind: loop.Approve, Verdict: name, Candidate: d.loop.Candidate}); err != nil {
				return err
			}
		}
	}
	return nil
}

// due returns the verdict that the candidate lacks first, or "".
func (d *docket) due() verdict.Kind {
	standing := d.standing()
	has := func(kind verdict.Kind, s *verdict.Statement) bool {
		return s != nil && d.loop.Approved[string(kind)] == d.loop.Candidate
	}
	switch {
	case has(verdict.Review, standing.Review) && has(verdict.Accept, standing.Accept):
		return ""
	case has(verdict.Review, standing.Review):
		return verdict.Accept
	case standing.Accept != nil || d.rec.flight.Renewal:
		return verdict.Renewal
	}
	return verdict.Review
}

// gate returns the verdict that a human could give now, or "".
func (d *docket) gate() verdict.Kind {
	if !d.rec.Flying || !d.loop.Green() || d.loop.State == loop.Verifying {
		return ""
	}
	return d.due()
}

// approach queues the steps of green work up to its next gate, and the wait there.
func (d *docket) approach() error {
	due := d.due()
	for _, step := range []struct{ from, to task.Status }{
		{task.Implementing, task.ReadyToReview}, {task.ReadyToReview, task.Reviewing}, {task.ReadyToTest, task.Testing},
	} {
		if d.card.Status == step.from && (step.to != task.Testing || due == verdict.Accept) {
			if err := d.move(step.to, task.ByAgent, "the checks pass"); err != nil {
				return err
			}
		}
	}
	if due == "" || d.loop.Waiting() {
		return nil
	}
	return d.do(loop.Event{Kind: loop.Pause, Wait: &loop.Wait{State: loop.WaitingHuman, On: "the verdict " + string(due)}})
}

// gateName says what a verdict of that kind is, for people.
func gateName(kind verdict.Kind) string {
	return map[verdict.Kind]string{
		verdict.Review: "gate 1 (review)", verdict.Accept: "gate 2 (final acceptance)",
		verdict.Renewal: "the renewal of both gates", verdict.Policy: "a signature", verdict.Override: "a decision on trying again",
		verdict.Run: "the approval of a destructive run",
	}[kind]
}

// waiting is the outcome of a task that stands at a gate.
func (d *docket) waiting() error {
	next := fmt.Sprintf("a human runs `steer review %[1]s`, then `steer approve %[1]s` or `steer reject %[1]s --reason R`", d.id)
	if len(d.Policy.Chain) == 0 {
		next = "`steer approver add NAME`; then " + next
	}
	return fault.Wait("%s waits for %s", d.id, gateName(d.gate())).Next("%s", next)
}

// complete queues the end of a flight that has passed both gates.
func (d *docket) complete(reason string, at *landing) error {
	if due := d.due(); due != "" {
		return fault.Refuse("%s lacks a valid verdict for %s", d.id, gateName(due))
	}
	if !d.rec.flight.Renewal {
		if err := task.CheckMove(d.card.Status, task.Done, task.ByVerdict); err != nil {
			return err
		}
	}
	d.note(opDone, because(reason, detail{Status: task.Done, Ends: true, Landing: at}), nil)
	return d.do(loop.Event{Kind: loop.Complete})
}

// finishByHand marks an accepted task done in its checkout. The files come
// first, so that a crash leaves the flight open and this is done again.
func (d *docket) finishByHand(ctx context.Context) error {
	if err := d.loop.Finished(); err != nil {
		return err
	}
	if err := d.writeReceipt(ctx); err != nil {
		return err
	}
	if err := d.tasks(d.home).Update(d.id, d.update(task.Done)); err != nil {
		return err
	}
	same := d.unchanged()
	if err := d.transact(ctx, func() error { return cmp.Or(same(), d.complete("accepted", nil)) }); err != nil {
		return err
	}
	return d.readTask(ctx)
}
