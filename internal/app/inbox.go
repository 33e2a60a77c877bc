package app

import (
	"context"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/govern"
	"steersman/internal/policy"
	"steersman/internal/ship"
	"steersman/internal/verdict"
)

// policyID stands for the policy where a command takes a task's id.
const policyID = "policy"

// Status is where the repository stands.
type Status struct {
	*ship.Overview
	Installed bool         `json:"installed"`
	Policy    PolicyStatus `json:"policy"`
}

// PolicyStatus is the policy's part of it.
type PolicyStatus struct {
	Version   int    `json:"version"` // 0 until an approver signs one
	Approvers int    `json:"approvers"`
	Waiting   bool   `json:"waiting"` // an unsigned change has no effect yet
	Fault     string `json:"fault,omitempty"`
	// Replaced is a key that signed itself in, as the latest version, in place of a lost one.
	Replaced *policy.Root `json:"replaced_key,omitempty"`
}

// ReadStatus returns it.
var ReadStatus = onProject("status", Anyone, func(ctx context.Context, p *ship.Project, _ None) (*Status, error) {
	overview, err := overviewOf(ctx, p)
	f := p.Policy
	status := &Status{overview, f.Adopted && p.Ledger != nil, PolicyStatus{
		Version: len(f.Chain), Approvers: len(f.Approvers), Waiting: f.Waiting(), Replaced: f.Chain.Replaced(),
	}}
	if f.Fault != nil {
		status.Policy.Fault = f.Fault.Error()
	}
	return status, err
})

// overviewOf is the project's overview, with the destructive runs that wait.
func overviewOf(ctx context.Context, p *ship.Project) (*ship.Overview, error) {
	overview, err := p.Overview(ctx)
	if err != nil {
		return nil, err
	}
	runs, err := waitingRuns(ctx, p)
	overview.Inbox = append(overview.Inbox, runs...)
	return overview, err
}

// inbox names all that waits for a verdict, oldest first.
func inbox(ctx context.Context, p *ship.Project) ([]ship.Flight, error) {
	overview, err := overviewOf(ctx, p)
	if err != nil {
		return nil, err
	}
	if p.Policy.Waiting() {
		return append(overview.Inbox, ship.PolicyEdit(policyID)), nil
	}
	return overview.Inbox, nil
}

// waitingOne returns id or, if that is empty, the id of the one thing that waits.
func waitingOne(ctx context.Context, p *ship.Project, id string) (string, error) {
	if id != "" {
		return id, nil
	}
	waiting, err := inbox(ctx, p)
	switch {
	case err != nil:
		return "", err
	case len(waiting) == 0:
		return "", fault.Refuse("nothing waits for a verdict").Next("steer status")
	case len(waiting) == 1:
		return waiting[0].ID, nil
	}
	ids := make([]string, len(waiting))
	for i, f := range waiting {
		ids[i] = f.ID
	}
	return "", fault.Input("several things wait: %s", strings.Join(ids, ", ")).Next("name one")
}

// Reviewed is the inbox and, if one thing was named or only one waits, its packet.
type Reviewed struct {
	*ship.Packet
	PolicyDiff string          `json:"policy_diff,omitempty"`
	Run        *govern.Request `json:"run,omitempty"`
	Inbox      []ship.Flight   `json:"inbox"`
}

// Review returns what a human needs in order to decide.
var Review = onProject("review", Anyone, func(ctx context.Context, p *ship.Project, in ID) (r Reviewed, err error) {
	if r.Inbox, err = inbox(ctx, p); err != nil {
		return r, err
	}
	if in.ID == "" && len(r.Inbox) == 1 {
		in.ID = r.Inbox[0].ID
	}
	switch {
	case in.ID == policyID && !p.Policy.Waiting():
		return r, fault.Refuse("no change to the policy waits")
	case in.ID == policyID:
		r.PolicyDiff = p.Policy.Pending()
	case govern.IsRunID(in.ID):
		r.Run, err = runRequest(ctx, p, in.ID)
	case in.ID != "":
		r.Packet, err = p.Packet(ctx, in.ID)
	}
	return r, err
})

// Sitting is what a human decided in one go through the inbox.
type Sitting struct {
	Decided []*ship.Progress `json:"decided"`
}

// Sit takes the human through the whole inbox, with one unlock of their key.
var Sit = onProject("review --sit", Human, func(ctx context.Context, p *ship.Project, _ None) (s Sitting, err error) {
	waiting, err := inbox(ctx, p)
	if err != nil {
		return s, err
	}
	defer p.Desk.Sit()()
	var ids []string
	var runs []*ship.Progress
	for _, f := range waiting {
		if f.Waiting == verdict.Run {
			if decided, err := decideRun(ctx, p, f.ID, "", ""); err != nil {
				return s, err
			} else if decided != nil {
				runs = append(runs, decided)
			}
		} else if f.ID != policyID {
			ids = append(ids, f.ID)
		}
	}
	// The policy comes last, since a change of its rules would send the others back to their checks.
	s.Decided, err = p.Sit(ctx, ids)
	if s.Decided = append(s.Decided, runs...); err != nil || !p.Policy.Waiting() {
		return s, err
	}
	amended, err := amend(p, func(k *policy.Keeper) error { return k.Ask(ctx) })
	s.Decided = append(s.Decided, amended)
	return s, err
})

// ApproveInput is a yes.
type ApproveInput struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
	Both   bool   `json:"both"`
}

// Approve signs the verdict that a task or the policy waits for.
var Approve = onProject("approve", Human, func(ctx context.Context, p *ship.Project, in ApproveInput) (*ship.Progress, error) {
	id, err := waitingOne(ctx, p, in.ID)
	switch {
	case err != nil:
		return nil, err
	case id == policyID:
		return amend(p, func(k *policy.Keeper) error { return k.Approve(ctx, in.Reason) })
	case govern.IsRunID(id):
		return decideRun(ctx, p, id, verdict.Approved, in.Reason)
	}
	return p.Approve(ctx, id, in.Reason, in.Both)
})

// Reject signs a no, with its reason.
var Reject = onProject("reject", Human, func(ctx context.Context, p *ship.Project, in BackInput) (*ship.Progress, error) {
	id, err := waitingOne(ctx, p, in.ID)
	switch {
	case err != nil:
		return nil, err
	case id == policyID:
		return amend(p, func(k *policy.Keeper) error { return k.Reject(ctx, in.Reason) })
	case govern.IsRunID(id):
		return decideRun(ctx, p, id, verdict.Rejected, in.Reason)
	}
	return p.Reject(ctx, id, in.Reason, in.Spec)
})
