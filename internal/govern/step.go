package govern

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/rogpeppe/go-internal/diff"

	"steersman/internal/chip"
	"steersman/internal/exod"
	"steersman/internal/fault"
)

// maxWrapper is the longest plan_wrapper that is compared with the blessed one.
const maxWrapper = 64 << 10

// refusal is a "no" to a step. Its text goes into the ledger, so it holds no value.
type refusal struct {
	reason  string
	byExod  bool
	waiting bool
}

func (r *refusal) Error() string { return r.reason }

func refuse(reason string) error { return &refusal{reason: reason} }

// holder returns the principal of a run as it is now, if it is still the one that claimed.
func (n *Node) holder(ctx context.Context, r *Run) (*Principal, error) {
	if r.Principal == Local {
		if remote, err := n.Principals.Any(ctx); err != nil || remote && !n.InProcess {
			return nil, cmp.Or(err, refuse("acl:acl_revoked"))
		}
		return Nobody(), nil
	}
	p, err := n.Principals.Named(ctx, r.Principal)
	if err == nil && p.aclSHA != r.ACLSHA {
		return nil, refuse("acl:acl_revoked")
	}
	return p, err
}

// LimitsOf returns what a principal's values may open.
func (n *Node) LimitsOf(ctx context.Context, p *Principal) (*exod.Limits, error) {
	if p.Limits != nil {
		return p.Limits, nil
	}
	return n.Limits(ctx)
}

// job checks a run against its principal and its skill as they are now.
func (n *Node) job(ctx context.Context, r *Run, params bool) (j exod.Job, p *Principal, err error) {
	if p, err = n.holder(ctx, r); err != nil {
		return j, nil, err
	}
	skill, perk, problem := n.Chip.Resolve(r.Skill, r.Perk)
	if problem != nil || !skill.Verified() || perk.PlanSHA != r.PlanSHA {
		return j, nil, refuse("registry_drift: the skill is no longer as the plan has it")
	}
	if problem := p.permits(wish{perk, r.Cargo, params}, n.StrictACL, time.Now()); problem != nil {
		return j, nil, refuse("acl:" + problem.ID)
	}
	if problem := n.Admit(p, skill); problem != nil {
		return j, nil, refuse("access:" + problem.ID)
	}
	j = exod.Job{
		Run: r.ID, Principal: p.Name, Perk: perk, Keys: r.Keys, Cargo: r.Cargo,
		ValuesSHA: r.valuesSHA(), Elsewhere: r.Mode == Cooperative, Native: n.native(skill),
	}
	j.Limits, err = n.LimitsOf(ctx, p)
	return j, p, err
}

// Gate implements exod.Gate.
func (n *Node) Gate(ctx context.Context, id, token string) (exod.Job, error) {
	r, err := n.Open(ctx, id, token)
	if err != nil {
		return exod.Job{}, err
	}
	if time.Since(r.began) > Lifetime {
		return exod.Job{}, fault.Refuse("the run has expired")
	}
	j, _, err := n.job(ctx, r, false)
	if _, refused := errors.AsType[*refusal](err); refused {
		err = fault.Refuse("%w", err)
	}
	return j, err
}

// Step answers a step_request of the run with this id, whose token the caller
// has shown. In a delegated run it returns when the step has ended, and ending
// ctx ends the step. The answer is on disk first; an error means that there is none.
func (n *Node) Step(ctx context.Context, id string, m Message) (reply Message, err error) {
	var r *Run
	var step *exod.Step
	err = again(func() error {
		if r, err = ReadRun(ctx, n.Ledger, id); err != nil {
			return err
		}
		if r.closed() {
			reply, step = Message{Type: "refuse", Reason: "the run was refused too often, and is closed"}, nil
			return nil
		}
		var granted Event
		step, granted, err = n.admit(ctx, r, m)
		if no, refused := errors.AsType[*refusal](err); refused {
			step = nil
			reply, err = n.refused(ctx, r, m, no)
			return err
		} else if err != nil {
			return err
		}
		if number, _ := r.number(m); n.Watch != nil && r.Mode == Delegated {
			if err := n.Watch(ctx, r.ID, number); err != nil {
				return err
			}
		}
		reply = Message{Type: "grant", Step: m.Step, Reason: "granted"}
		return r.append(ctx, n.Ledger, r.entry(Granted, granted))
	})
	if err != nil || step == nil || r.Mode == Cooperative {
		return reply, err
	}
	return n.execute(ctx, r, step, m.Step)
}

// admit returns the grant of a step, or a refusal.
func (n *Node) admit(ctx context.Context, r *Run, m Message) (step *exod.Step, granted Event, err error) {
	number, reason := r.number(m)
	if reason = cmp.Or(reason, r.mayStart(number, time.Now())); reason != "" {
		return nil, granted, refuse(reason)
	}
	var values map[string]string
	if m.Values != nil && json.Unmarshal(m.Values, &values) != nil {
		return nil, granted, refuse("var_values must be an object of strings")
	}
	onSocket := len(values) > 0
	if onSocket && (!n.AcceptVarValues || r.Mode == Cooperative) {
		return nil, granted, refuse("var_values_refused: values go to exod, on its own channel, unless the operator passes --accept-var-values")
	}
	j, p, err := n.job(ctx, r, onSocket)
	if err != nil {
		return nil, granted, err
	}
	if err := checkAttestation(m, p, r.ID, n.Issuer, n.NeedAttestation, time.Now()); err != nil {
		return nil, granted, refuse("acl:" + err.Error())
	}
	if onSocket {
		_, err = n.Exod.Hold(j, exod.Values{Salt: n.Exod.SaltFor(r.ID), Values: values})
	}
	if err == nil && (r.Mode == Delegated || r.Destructive) {
		step, err = n.Exod.Prepare(j)
	}
	granted = Event{Step: m.Step, PlanSHA: r.PlanSHA, Span: exod.RandomHex(8), Home: n.Home, Instance: n.Instance}
	if step != nil {
		granted.ValuesSHA = step.ValuesSHA
	}
	// A cooperative caller need not show its values, and the approver is told so.
	if err != nil && (r.Mode == Delegated || exod.Tag(err) != exod.Missing) {
		return nil, granted, &refusal{reason: exod.Tag(err), byExod: r.Mode == Delegated}
	}
	if !r.Destructive {
		return step, granted, nil
	}
	granted.Approval, err = n.approval(ctx, r, step, onSocket)
	return step, granted, err
}

// refused records a refusal, unless it only repeats the last event.
func (n *Node) refused(ctx context.Context, r *Run, m Message, no *refusal) (Message, error) {
	e := Event{Reason: no.reason}
	if number, err := strconv.ParseUint(m.Step, 10, 16); err == nil { // anything else may be a value
		e.Step = strconv.FormatUint(number, 10)
	}
	kind, reply := StepRefused, Message{Type: "refuse", Step: e.Step, Reason: no.reason, Waiting: no.waiting}
	if no.byExod {
		kind, e.Status, e.Authority = DelegationRefused, "refused", ByExod
		reply.Type, reply.Status, reply.Authority = "executed", e.Status, e.Authority
	}
	if m.PlanSHA != r.PlanSHA && m.Wrapper != "" && len(m.Wrapper) <= maxWrapper {
		reply.Diff = string(diff.Diff("blessed", []byte(r.Wrapper), "yours", []byte(m.Wrapper)))
	}
	if last := len(r.Events) - 1; last >= 0 && r.Events[last].Step == e.Step && r.Events[last].Reason == e.Reason {
		return reply, nil
	}
	return reply, r.append(ctx, n.Ledger, r.entry(kind, e))
}

// execute has exod run a granted step, and records its signed result.
func (n *Node) execute(ctx context.Context, r *Run, step *exod.Step, id string) (Message, error) {
	number, _ := strconv.Atoi(id) // it was granted
	result, envelope, err := step.Run(ctx, number)
	ctx = context.WithoutCancel(ctx)
	e := Event{Step: id, Authority: ByExod}
	if err != nil {
		e.Status, e.Reason = "refused", exod.Tag(err)
		return Message{Type: "executed", Step: id, Status: e.Status, Reason: e.Reason, Authority: ByExod}, n.conclude(ctx, r, number, DelegationRefused, e)
	}
	key := n.Exod.Key.Public().(ed25519.PublicKey)
	e.Status, e.Exit, e.ValuesSHA, e.Meter = result.Status, &result.Exit, result.ValuesSHA, &result.Meter
	e.KeyID, e.Key, e.Envelope = exod.KeyID(key), key, envelope
	n.forgetIfOver(r, number, e.Status)
	reply := Message{Type: "executed", Step: id, Status: e.Status, Exit: e.Exit, Authority: ByExod, Envelope: envelope, Key: key}
	return reply, n.conclude(ctx, r, number, StepResult, e)
}

func (n *Node) forgetIfOver(r *Run, step int, status string) {
	if status != "ok" || step == len(r.Sequence) {
		n.Exod.Forget(r.ID)
	}
}

// Report answers a step_result: it records what a cooperative caller says of a
// step, and marks it as the caller's word.
func (n *Node) Report(ctx context.Context, id string, m Message) (reply Message, err error) {
	err = again(func() error {
		r, err := ReadRun(ctx, n.Ledger, id)
		if err != nil {
			return err
		}
		number, _ := r.number(m) // mayReport says why there is none
		if reason := r.mayReport(m); reason != "" {
			if reply = (Message{Type: "error", Reason: reason}); number > 0 {
				reply.Step = m.Step
			}
			return nil
		}
		n.forgetIfOver(r, number, m.Status)
		reply = Message{Type: "recorded", Step: m.Step, Index: len(r.Events) + 1}
		return r.append(ctx, n.Ledger, r.entry(StepResult, Event{Step: m.Step, Status: m.Status, Exit: m.Exit, Authority: SelfReported}))
	})
	return reply, err
}

// Sources returns the scripts of a run, if the chip still has them as they were.
func (n *Node) Sources(r *Run) chip.Files {
	if _, perk, problem := n.Chip.Resolve(r.Skill, r.Perk); problem == nil && perk.PlanSHA == r.PlanSHA {
		return perk.Sources()
	}
	return nil
}
