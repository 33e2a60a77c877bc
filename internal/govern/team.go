package govern

import (
	"context"
	"strconv"
	"strings"
	"time"

	"steersman/internal/chip"
	"steersman/internal/fault"
	"steersman/internal/ledger"
)

// The roles that a principal may have in a team.
const (
	Member = "member"
	Owner  = "owner"
)

// Qualify returns a secret as the holder shows it to a team's node: after its tenant and a dot.
func Qualify(tenant, secret string) string {
	if tenant == "" {
		return secret
	}
	return tenant + "." + secret
}

// SplitToken undoes Qualify. The tenant only says in which ledger to look the
// secret up, so it counts for nothing until that ledger knows the secret.
func SplitToken(token string) (tenant, secret string) {
	if tenant, secret, ok := strings.Cut(token, "."); ok {
		return tenant, secret
	}
	return "", token
}

// TokenDigest is what a ledger knows a token by. A store keeps its tokens when it moves.
func TokenDigest(token string) string {
	_, secret := SplitToken(token)
	return Digest(secret)
}

// Place is a node among others that share its ledger. It is zero for a node on its own.
type Place struct {
	Tenant   string
	Home     string // the address of its exod
	Instance string // names its process
	// Watch is called before a step is granted, so that Abandon follows if the process dies.
	Watch func(ctx context.Context, run string, step int) error
}

// Home is the address of the exod that has the run's values or files, or is "" while any may take it.
func (r *Run) Home() string {
	if granted := r.last(Granted); granted != nil {
		return granted.Home
	}
	return r.Claimed.Home
}

// Begun reports whether any step was granted.
func (r *Run) Begun() bool { return r.last(Granted) != nil }

// GrantedBy names the process that last granted a step.
func (r *Run) GrantedBy(step string) (instance string) {
	for _, e := range r.Events {
		if e.Type == Granted && e.Step == step {
			instance = e.Instance
		}
	}
	return instance
}

// Number returns the step that a message names, if the run's plan has it.
func (r *Run) Number(m Message) (step int, ok bool) {
	step, refusal := r.number(m)
	return step, refusal == ""
}

// Abandon records that nobody knows how a granted step ended, and returns the
// step's state. It is never granted again; a result that comes late still counts.
func Abandon(ctx context.Context, l ledger.Ledger, id string, step int) (state string, err error) {
	err = again(func() error {
		r, err := ReadRun(ctx, l, id)
		if err != nil {
			return err
		}
		if state = r.State(step); state != Granted {
			return nil
		}
		state = Unknown
		return r.append(ctx, l, r.entry(StepUnknown, Event{Step: strconv.Itoa(step), Status: Unknown, Reason: "its node went away before it gave a result"}))
	})
	return state, err
}

// outage is how long a result waits for a database that is away.
const outage = 2 * time.Minute

// conclude records how a granted step ended.
func (n *Node) conclude(ctx context.Context, r *Run, step int, kind string, e Event) error {
	err := n.record(ctx, r.entry(kind, e))
	for began := time.Now(); err != nil && n.Tenant != "" && time.Since(began) < outage; {
		time.Sleep(500 * time.Millisecond)
		var now *Run
		if now, err = ReadRun(ctx, n.Ledger, r.ID); err == nil { // the row may be there after all
			if state := now.State(step); state == Granted || state == Unknown {
				err = now.append(ctx, n.Ledger, r.entry(kind, e))
			}
		}
	}
	return err
}

// roams reports whether any exod can run the claim, since it needs nothing that one of them holds.
func roams(c Claim, perk *chip.Perk) bool {
	return len(c.Keys)+len(perk.Plan.Credentials) == 0 && c.Cargo == "" && !perk.Destructive
}

// Presume returns the holder of a token as the registry last knew them, or nil,
// and reads nothing. It is good only for Claim, which then fails with
// ledger.ErrConflict if any principal has changed since.
func (r *Registry) Presume(token string) *Principal {
	roll := r.known.Load()
	p := roll.byToken[TokenDigest(token)]
	if p == nil || p.Subject != "" || p.Metered {
		return nil
	}
	if known, ok := roll.presumed.Load(p); ok {
		return known.(*Principal)
	}
	presumed := *p
	presumed.asOf = ledger.Expect{principalStream: roll.version}
	roll.presumed.Store(p, &presumed)
	return &presumed
}

func checkRole(role string) error {
	if role != "" && role != Member && role != Owner {
		return fault.Input("a role in the team is %s or %s, and not %.40q", Member, Owner, role)
	}
	return nil
}
