package loop

import (
	"slices"
	"time"

	"steersman/internal/evidence"
	"steersman/internal/fault"
)

// allows says why e may not happen to the loop with this id, or is nil.
func (l *Loop) allows(id string, e Event, now time.Time) error {
	if err := e.whole(); err != nil {
		return err
	}
	if e.Fence != 0 && (l.Claim == nil || l.Claim.Fence != e.Fence) {
		return fault.Refuse("%w", ErrFenced)
	}
	if err := l.allowsWorker(id, e, now); err != nil {
		return err
	}
	switch {
	case e.Kind == Start && l.Open() && l.State != Designing:
		return fault.Refuse("the loop is open already")
	case e.Kind == Start:
		return nil
	case !l.Open():
		return fault.Refuse("the loop is not open")
	case e.Turn != nil:
		return l.allowsTurn(e)
	case l.Frozen() != "" && !l.thaws(e):
		return l.Refusal(id)
	}
	held := l.Claim != nil && now.Before(l.Claim.Expires) && e.Fence == 0
	if held && !e.Ousts && slices.Contains([]Kind{Take, Release, Attempt, Offer, Observe, Complete}, e.Kind) {
		return fault.Refuse("it is claimed by %s on %s until %s", l.Claim.Holder, l.Claim.Host, l.Claim.Expires.Format(time.RFC3339))
	}
	switch e.Kind {
	case Attempt:
		if l.Waiting() {
			return fault.Wait("the loop waits on %s", l.Wait.On)
		}
		if limit := l.Spent(); limit != "" {
			return fault.Refuse("the budget of %s is spent", limit)
		}
	case Offer:
		if l.Origin != nil && l.Waiting() {
			return fault.Wait("the loop waits on %s", l.Wait.On).Next("%s", l.awakening(id))
		}
	case Observe:
		if l.State != Verifying || e.Observation.Candidate != l.Candidate {
			return fault.Refuse("the evidence is not about the work that awaits its check")
		}
		if e.Observation.Result == evidence.Pass && len(l.Unproven()) > 0 {
			return fault.Refuse("a verifier that has never been seen to fail cannot pass")
		}
	case Steer:
		return l.allowsMove(e, now)
	case Pause, Resume, Succeed:
		return l.allowsWait(e, now)
	case Approve:
		if e.Candidate != l.Candidate || !l.Green() {
			return fault.Refuse("the verdict is not about work that has passed its check")
		}
	case Propose:
		return l.allowsAmendment(*e.Amendment)
	case Amend:
		if l.Proposed == nil {
			return fault.Refuse("no change of the contract was proposed")
		}
	case Block:
		if l.SpentAt(now) == "" && !l.Exhausted(now) || l.Decided == nil || l.Decided.On != ForAmendment || l.Decided.Status != Rejected {
			return fault.Refuse("the loop is not blocked for good: that takes a spent budget, and an owner who has refused to extend it").
				Next("`steer loop wait` for an answer, a time or an event; `steer loop amend` for more; or `steer loop close --handback --reason R`")
		}
	case Spawn, Admit, Dismiss, Renew, Submit, Quarantine:
		return l.allowsFamily(e, now)
	case Complete:
		if l.Origin != nil && l.Green() && e.Candidate != l.Candidate {
			return fault.Refuse("the evidence is stale: the files or the sandbox's settings have changed since the check").Next("steer loop check %s", id)
		}
		return l.Finished()
	}
	return nil
}

// thaws reports whether e may happen while the loop is frozen.
func (l *Loop) thaws(e Event) bool {
	switch {
	case l.Unknown != "":
		return false
	case e.Kind == Supersede || e.Kind == Remark || e.Kind == CloseOut || e.Kind == Dismiss:
		return true
	case l.State == Designing || l.State == Blocked:
		return false
	case l.State == Recovering:
		return e.Kind == Rebind
	case l.WaitsFor() == ForSuccessor:
		return e.Kind == Succeed || e.Kind == Diverge
	}
	return e.Kind == Propose || e.Kind == Amend || e.Kind == Decline || e.Kind == Diverge
}

// Refusal is the answer to work under a frozen loop.
func (l *Loop) Refusal(id string) error {
	refuse := fault.Refuse
	if l.Proposed != nil {
		refuse = fault.Wait
	}
	return refuse("%s allows no work: %s", id, l.Frozen()).Next("%s", l.thaw(id))
}

// thaw says how a frozen loop goes on.
func (l *Loop) thaw(id string) string {
	switch lacks := l.Contract.Lacks(); {
	case l.Unknown != "":
		return "upgrade steer"
	case l.State == Designing && len(lacks) > 0:
		return "steer loop amend " + id + " " + lacks[0].Example
	case l.State == Designing:
		return "steer loop amend " + id + " --verify CMD, with a command that runs here and fails on bad work"
	case l.State == Recovering:
		return "in the checkout where the work goes on: steer loop resume " + id
	case l.State == Blocked:
		return "steer loop close " + id + " --handback --reason R"
	case l.Proposed != nil:
		return "the owner runs `steer review` in their own terminal"
	case l.Risk != "":
		return "steer loop amend " + id + ` --boundary "…" --reason R, and --verify if the check must change too`
	}
	return "the next lead reads `steer loop brief " + id + "`, then runs `steer loop resume " + id + " --revision N` with the revision that it names"
}

func (l *Loop) allowsWait(e Event, now time.Time) error {
	switch {
	case e.Kind == Succeed && l.WaitsFor() != ForSuccessor:
		return fault.Refuse("the loop has not been handed off")
	case e.Kind == Succeed && e.Revision != l.Revision:
		return fault.Refuse("a new lead must show that it has read the record, by naming its revision").Next("steer loop brief")
	case e.Kind == Succeed:
	case e.Kind == Resume && l.WaitsFor() != "" && e.Fence == 0:
		return fault.Wait("the loop waits on %s, and nothing else ends that", l.Wait.On)
	case e.Kind == Resume && l.State == WaitingTime && now.Before(l.Wait.Until):
		return fault.Refuse("the loop waits until %s", l.Wait.Until.Format(time.RFC3339))
	case e.Kind == Resume:
	case !slices.Contains([]State{WaitingHuman, WaitingTime, WaitingEvent}, e.Wait.State) ||
		e.Wait.On == "" || e.Wait.State == WaitingTime && e.Wait.Until.IsZero():
		return fault.Input("a wait must say what ends it")
	case l.WaitsFor() != "" && e.Wait.For == "" && e.Fence == 0:
		return fault.Wait("the loop waits on %s already", l.Wait.On)
	}
	return nil
}

func (l *Loop) allowsAmendment(a Amendment) error {
	switch lacks := a.Contract.Lacks(); {
	case l.Origin == nil:
		return fault.Refuse("a task's contract is its file").Next("steer task handback ID --spec --reason R")
	case len(lacks) > 0:
		return fault.Input("the contract would lack: %s", lacks[0].Field).Next("add %s", lacks[0].Example)
	case l.Risk != "" && a.Contract.Boundary == l.Contract.Boundary:
		return fault.Input("the boundary must be updated for the new risk: %s", l.Risk).Next(`add --boundary "…"`)
	}
	return nil
}
