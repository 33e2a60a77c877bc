// Package govern decides claims and oversees runs. Its rules are plain
// functions over values, and its state (principals, credits, runs, approvals) is
// a fold of ledger rows, each on disk before the answer that it stands for.
//
// It keeps no value and no output of a run: package exod does.
// docs/execution.md describes the protocol.
package govern

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"steersman/internal/chip"
	"steersman/internal/exod"
	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/policy"
)

// Settings is what an operator chooses.
type Settings struct {
	Mode            Mode
	AcceptVarValues bool // take values on govd's own socket
	StrictACL       bool // a principal must have an ACL
	EnforceAccess   bool // a skill must have an access.json
	EnforceBudget   bool // a principal must be metered
	Prices          Prices
	Issuer          ed25519.PublicKey // of attestations
	NeedAttestation bool
}

// Node governs the claims on one chip and one ledger. It is safe for concurrent
// use, and several may share a ledger.
type Node struct {
	Settings
	Place
	Ledger     ledger.Ledger
	Principals *Registry
	Chip       *chip.Chip
	Exod       *exod.Exod
	// Policy returns the policy in force now.
	Policy func(context.Context) (*policy.InForce, error)
	// Limits returns those of a caller who has none of its own.
	Limits func(context.Context) (*exod.Limits, error)
	// Native returns what does a skill's work in the node itself, or nil. It may be nil.
	Native func(*chip.Skill) exod.Native
	// InProcess says that no caller came over a network, so Local is served whatever principals there are.
	InProcess bool
	// SelfTest says that Limits hold every run to a test's own files, so a
	// destructive step waits for nobody. Such a run never verifies.
	SelfTest bool

	claiming atomic.Int32
	resolved sync.Map // of [2]string{skill, perk} to resolution
	plans    sync.Map // when the ledger was last seen to hold each plan
	tills    sync.Map // by principal
}

type resolution struct {
	skill *chip.Skill
	perk  *chip.Perk
	at    time.Time
}

// shareFor is how long claims that overlap may share one look at a skill's
// files. A claim that comes alone, and every step, looks afresh.
const shareFor = 20 * time.Millisecond

func (n *Node) resolve(c Claim, busy bool) (*chip.Skill, *chip.Perk, *Problem) {
	key, now := [2]string{c.Skill, c.Perk}, time.Now()
	if known, ok := n.resolved.Load(key); ok && busy {
		if r := known.(resolution); now.Sub(r.at) < shareFor {
			return r.skill, r.perk, nil
		}
	}
	skill, perk, problem := n.Chip.Resolve(c.Skill, c.Perk)
	if problem == nil {
		n.resolved.Store(key, resolution{skill, perk, now})
	}
	return skill, perk, problem
}

// Admit applies a skill's access.json, which does not hold for local callers.
func (s Settings) Admit(p *Principal, skill *chip.Skill) *Problem {
	if p.LocalDev {
		return nil
	}
	return skill.Admit(p.Name, p.Tier, s.EnforceAccess)
}

// decide is the claim policy, up to where credits come in.
func (s Settings) decide(p *Principal, c Claim, skill *chip.Skill, perk *chip.Perk, now time.Time) (Decision, []Problem) {
	problems := skill.Check(perk, c.Keys)
	if perk.PlanErr == nil {
		for _, problem := range []*Problem{p.permits(wish{perk, c.Cargo, c.Binds != nil}, s.StrictACL, now), s.Admit(p, skill)} {
			if problem != nil {
				problems = append(problems, *problem)
			}
		}
	}
	switch {
	case len(problems) > 0:
		return Reject, problems
	case perk.Destructive && !slices.Contains(c.Approve, perk.ID) && !slices.Contains(c.Approve, "destructive"):
		return PushBack, nil
	case s.EnforceBudget && !p.Metered:
		return Reject, []Problem{{ID: "budget_unmetered", Detail: map[string]string{"actor": p.Name}}}
	}
	return Allow, nil
}

func (n *Node) native(skill *chip.Skill) exod.Native {
	if n.Native == nil {
		return nil
	}
	return n.Native(skill)
}

// Claim decides a claim. When it returns, the decision and its debit are on disk.
func (n *Node) Claim(ctx context.Context, p *Principal, c Claim) (*Verdict, error) {
	if err := c.normalize(); err != nil {
		return nil, err
	}
	busy := n.claiming.Add(1) > 1
	defer n.claiming.Add(-1)

	v := &Verdict{Run: newRunID(), Decision: Reject, Traceparent: c.Traceparent, NeedsApprove: []string{}}
	skill, perk, terminal := n.resolve(c, busy)
	if terminal != nil {
		v.Problems = []Problem{*terminal}
		return v, n.recordFor(ctx, p, v.row(p, c, nil))
	}
	c.Skill = perk.Skill
	v.Decision, v.Problems = n.decide(p, c, skill, perk, time.Now())
	v.Destructive, v.PlanSHA, v.Deadlock = perk.Destructive, &perk.PlanSHA, new("no deadlock")
	if slices.ContainsFunc(v.Problems, func(p Problem) bool { return p.ID == "structural" }) {
		v.Deadlock = new("deadlock")
	}
	if v.Decision == PushBack {
		v.NeedsApprove = []string{perk.ID}
	}
	if v.Decision != Allow {
		return v, n.recordFor(ctx, p, v.row(p, c, nil))
	}
	v.perk, v.Plan, v.Token, v.Mode = perk, &perk.Plan, Qualify(n.Tenant, NewToken()), cmp.Or(p.ExecMode, n.Mode, Delegated)
	if n.native(skill) != nil {
		v.Mode = Delegated
	}
	if n.Tenant != "" && roams(c, perk) {
		v.AnyExod = true
	} else {
		v.home = n.Home
	}
	plan, err := n.planRow(ctx, perk)
	if err != nil {
		return nil, err
	}
	if !p.Metered {
		return v, n.recordFor(ctx, p, append(plan, v.row(p, c, nil))...)
	}
	return n.charge(ctx, p, c, perk, v, plan)
}

func (n *Node) record(ctx context.Context, entries ...ledger.Entry) error {
	_, err := n.Ledger.Append(ctx, nil, entries...)
	return err
}

func (n *Node) recordFor(ctx context.Context, p *Principal, entries ...ledger.Entry) error {
	_, err := n.Ledger.Append(ctx, p.asOf, entries...)
	return err
}

// charge records an allowed claim with its debit, or rejects it.
func (n *Node) charge(ctx context.Context, p *Principal, c Claim, perk *chip.Perk, allowed *Verdict, plan []ledger.Entry) (v *Verdict, err error) {
	price, err := n.Prices.Of(perk)
	rows := func(problem *Problem) []ledger.Entry {
		if v = allowed; problem == nil {
			return append(slices.Clip(plan), v.row(p, c, &price))
		}
		rejected := *allowed
		rejected.Decision, rejected.Problems, rejected.Plan, rejected.Token, rejected.Mode = Reject, []Problem{*problem}, nil, "", ""
		rejected.AnyExod, rejected.home = false, ""
		v = &rejected
		return []ledger.Entry{v.row(p, c, nil)}
	}
	if err != nil {
		err = n.record(ctx, rows(&Problem{ID: "registry_error", Detail: "credit_price: " + err.Error()})...)
	} else {
		err = n.till(p.Name).pay(ctx, &payment{price: price, what: allowed.Run, rows: rows})
	}
	return v, err
}

func (n *Node) till(principal string) *till {
	t, ok := n.tills.Load(principal)
	if !ok {
		t, _ = n.tills.LoadOrStore(principal, newTill(n.Ledger, principal))
	}
	return t.(*till)
}

// Transfer moves credits out of an account, for a child node to spend.
func (n *Node) Transfer(ctx context.Context, principal string, credits Amount, to string) error {
	var refused *Problem
	err := n.till(principal).pay(ctx, &payment{price: credits, what: to, rows: func(p *Problem) []ledger.Entry {
		refused = p
		return nil
	}})
	if refused != nil {
		return refused.Err()
	}
	return err
}

// planRow returns the row that keeps a perk's plan, unless the ledger has it.
// Claims that race may each write it, which does no harm.
func (n *Node) planRow(ctx context.Context, perk *chip.Perk) ([]ledger.Entry, error) {
	// A team's database may be restored under its nodes, so one claim a second looks again.
	if at, known := n.plans.Load(perk.PlanSHA); known && (n.Tenant == "" || time.Since(at.(time.Time)) < time.Second || !n.plans.CompareAndSwap(perk.PlanSHA, at, time.Now())) {
		return nil, nil
	}
	row, err := n.Ledger.Last(ctx, planStream(perk.PlanSHA), ledger.Latest)
	if err == nil && row.Seq > 0 {
		n.plans.Store(perk.PlanSHA, time.Now())
		return nil, nil
	}
	if n.plans.Delete(perk.PlanSHA); err != nil {
		return nil, err
	}
	return []ledger.Entry{{Actor: "govd", Op: "plan.blessed", Path: planStream(perk.PlanSHA), Extra: perk.Plan}}, nil
}

// row is the first row of the verdict's run. A malformed key may be a value that
// was sent by mistake, so it goes back to the caller and not into the ledger.
func (v *Verdict) row(p *Principal, c Claim, cost *Amount) ledger.Entry {
	if v.Problems == nil {
		v.Problems = []Problem{}
	}
	claimed := Claimed{
		Skill: c.Skill, Perk: c.Perk, Keys: []string{}, Traceparent: v.Traceparent, Destructive: v.Destructive,
		Home: v.home, Cargo: c.Cargo, Cost: cost, Mode: v.Mode, ACLSHA: p.aclSHA, Problems: slices.Clone(v.Problems),
	}
	for _, key := range c.Keys {
		if chip.ValidKey(key) {
			claimed.Keys = append(claimed.Keys, key)
		}
	}
	for i, problem := range claimed.Problems {
		if problem.ID == "bad_var_key" {
			claimed.Problems[i].Detail = nil
		}
	}
	if v.PlanSHA != nil {
		claimed.PlanSHA = *v.PlanSHA
	}
	if v.Token != "" {
		claimed.TokenSHA = Digest(v.Token)
	}
	return ledger.Entry{Actor: p.Name, Op: runOp + string(v.Decision), Path: runPrefix + v.Run, Extra: claimed}
}

// Open returns a run to the holder of its session token, or ErrNoRun or ErrWrongToken.
func (n *Node) Open(ctx context.Context, id, token string) (*Run, error) {
	r, err := ReadRun(ctx, n.Ledger, id)
	if err == nil && !r.opens(token) {
		return nil, fault.Refuse("%w", ErrWrongToken)
	}
	return r, err
}
