package app

import (
	"context"
	"slices"
	"strings"
	"time"

	"steersman/internal/fault"
	"steersman/internal/govern"
	"steersman/internal/helm"
	"steersman/internal/matter"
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
	Team      string       `json:"team,omitempty"`         // the node that keeps the ledger
	Login     string       `json:"login_needed,omitempty"` // the node that the policy names, if the clone is not logged in there
	Loops     []helm.Goal  `json:"loops"`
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
var ReadStatus = offer(anyAgent, onProject("status", Anyone, func(ctx context.Context, p *ship.Project, _ None) (*Status, error) {
	overview, err := overviewOf(ctx, p)
	f := p.Policy
	status := &Status{overview, f.Adopted && p.Ledger != nil, PolicyStatus{
		Version: len(f.Chain), Approvers: len(f.Approvers), Waiting: f.Waiting(), Replaced: f.Chain.Replaced(),
	}, p.Team, p.LoginNeeded(), nil}
	if err == nil {
		status.Loops, err = helmOf(p).Goals(ctx)
	}
	if f.Fault != nil {
		status.Policy.Fault = f.Fault.Error()
	}
	return status, err
}))

// Pending is one entry of the inbox.
type Pending struct {
	ship.Flight
	Since time.Time `json:"since"`
}

// gather lists all that waits for a verdict, oldest first, given the tasks that do.
func gather(ctx context.Context, p *ship.Project, tasks []ship.Flight) ([]Pending, error) {
	all := []Pending{}
	for _, f := range tasks {
		since, err := p.LastMoved(ctx, f.ID)
		if err != nil {
			return nil, err
		}
		all = append(all, Pending{f, since})
	}
	if p.Policy.Due() {
		all = append(all, policyTray{}.entry(p))
	}
	if p.Ledger == nil {
		return all, nil
	}
	_ = study(ctx, p) // the inbox must open also where the store cannot be written; `steer learn` names the fault
	_ = automations(p).Raise(ctx)
	askAboutSkills(ctx, p)
	runs, err := waitingRuns(ctx, p)
	if err != nil {
		return nil, err
	}
	for _, w := range runs {
		all = append(all, runTray{}.entry(w.Run, w.Principal, w.Perk, time.Unix(0, w.Since).UTC()))
	}
	asked, err := matters(p).Waiting(ctx)
	for _, m := range asked {
		all = append(all, matterTray{}.entry(m))
	}
	slices.SortStableFunc(all, func(a, b Pending) int { return a.Since.Compare(b.Since) })
	return all, err
}

func inbox(ctx context.Context, p *ship.Project) ([]Pending, error) {
	overview, err := p.Overview(ctx)
	if err != nil {
		return nil, err
	}
	return gather(ctx, p, overview.Inbox)
}

// overviewOf is the project's overview, with all that waits in its inbox.
func overviewOf(ctx context.Context, p *ship.Project) (*ship.Overview, error) {
	overview, err := p.Overview(ctx)
	if err != nil {
		return nil, err
	}
	all, err := gather(ctx, p, overview.Inbox)
	overview.Inbox = Flights(all)
	return overview, err
}

// Flights is the entries without their times.
func Flights(entries []Pending) []ship.Flight {
	flights := make([]ship.Flight, len(entries))
	for i, entry := range entries {
		flights[i] = entry.Flight
	}
	return flights
}

// Item is one thing of any kind, as a human is shown it.
type Item struct {
	Pending
	Text    string          `json:"text"`
	Subject verdict.Subject `json:"subject"` // a yes to it holds at least this
	Open    bool            `json:"open"`    // a verdict is due

	// The source of the text. The policy has none.
	Packet *ship.Packet    `json:"packet,omitempty"`
	Run    *govern.Request `json:"run,omitempty"`
	Matter *matter.Matter  `json:"matter,omitempty"`
}

// ReviewOne returns one item, without reading the inbox.
var ReviewOne = offer(byHand, onProject("review one", Anyone, func(ctx context.Context, p *ship.Project, in ID) (*Item, error) {
	return trayOf(in.ID).open(ctx, p, in.ID)
}))

// Reviewed is the inbox and, if one thing was named or only one waits, that thing.
type Reviewed struct {
	*ship.Packet
	PolicyDiff string          `json:"policy_diff,omitempty"`
	Run        *govern.Request `json:"run,omitempty"`
	Matter     *matter.Matter  `json:"matter,omitempty"`
	Inbox      []Pending       `json:"inbox"`

	Page string `json:"page,omitempty"` // the thing, as a human reads it
	Due  string `json:"due,omitempty"`  // its id, if a verdict is due
}

// Review returns what a human needs in order to decide.
var Review = offer(byHand, onProject("review", Anyone, func(ctx context.Context, p *ship.Project, in ID) (r Reviewed, err error) {
	if r.Inbox, err = inbox(ctx, p); err != nil || in.ID == "" && len(r.Inbox) != 1 {
		return r, err
	}
	if in.ID == "" {
		in.ID = r.Inbox[0].ID
	}
	item, err := trayOf(in.ID).open(ctx, p, in.ID)
	if err != nil {
		return r, err
	}
	r.Page, r.Packet, r.Run, r.Matter = item.Text, item.Packet, item.Run, item.Matter
	if item.Open {
		r.Due = item.ID
	}
	if item.ID == policyID {
		r.PolicyDiff = item.Text
	}
	return r, nil
}))

// Sitting is what a human decided in one go through the inbox.
type Sitting struct {
	Decided []*ship.Progress `json:"decided"`
	Left    int              `json:"left"` // for later, of those that are not in Decided
}

// Sit takes the human through the whole inbox, with one unlock of their key.
var Sit = onProject("review --sit", Human, func(ctx context.Context, p *ship.Project, _ None) (s Sitting, err error) {
	waiting, err := inbox(ctx, p)
	if err != nil {
		return s, err
	}
	// The policy comes last, since a change of its rules would send tasks back to their checks.
	if i := slices.IndexFunc(waiting, func(w Pending) bool { return w.ID == policyID }); i >= 0 {
		waiting = slices.Concat(waiting[:i], waiting[i+1:], waiting[i:i+1])
	}
	defer p.Desk.Sit()()
	s.Decided = []*ship.Progress{}
	for _, w := range waiting {
		switch decided, err := trayOf(w.ID).decide(ctx, p, w.ID, ruling{}); {
		case err != nil:
			return s, err
		case decided == nil:
			s.Left++
		default:
			s.Decided = append(s.Decided, decided)
		}
	}
	return s, nil
})

// decide signs a ruling on id or, if that is empty, on the one thing that waits.
func decide(ctx context.Context, p *ship.Project, id string, r ruling) (*ship.Progress, error) {
	if id != "" {
		return trayOf(id).decide(ctx, p, id, r)
	}
	waiting, err := inbox(ctx, p)
	switch {
	case err != nil:
		return nil, err
	case len(waiting) == 0:
		return nil, fault.Refuse("nothing waits for a verdict").Next("steer status")
	case len(waiting) == 1:
		return decide(ctx, p, waiting[0].ID, r)
	}
	ids := make([]string, len(waiting))
	for i, w := range waiting {
		ids[i] = w.ID
	}
	return nil, fault.Input("several things wait: %s", strings.Join(ids, ", ")).Next("name one")
}

// ApproveInput is a yes.
type ApproveInput struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
	Both   bool   `json:"both"`
}

// Approve signs the verdict that something waits for. It asks no question.
var Approve = onProject("approve", Human, func(ctx context.Context, p *ship.Project, in ApproveInput) (*ship.Progress, error) {
	return decide(ctx, p, in.ID, ruling{decision: verdict.Approved, reason: in.Reason, both: in.Both})
})

// Reject signs a no, with its reason. It asks no question.
var Reject = onProject("reject", Human, func(ctx context.Context, p *ship.Project, in BackInput) (*ship.Progress, error) {
	return decide(ctx, p, in.ID, ruling{decision: verdict.Rejected, reason: in.Reason, spec: in.Spec})
})
