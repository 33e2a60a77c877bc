package govern

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"steersman/internal/chip"
	"steersman/internal/exod"
	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/text"
)

// Local is the principal of a caller who needs no token: the user of `steer
// run`, or anyone on loopback while a node has no principals.
const Local = "local"

// ErrUnknownToken means that a token opens nothing.
var ErrUnknownToken = errors.New("missing or unknown bearer token")

// Principal is a holder of a token, and what they may claim.
type Principal struct {
	Name     string  `json:"name"`
	TokenSHA string  `json:"token_sha"`
	Subject  string  `json:"subject,omitempty"` // the id of its key, if it signs its bearers and has no token
	Rate     float64 `json:"rate"`              // claims a second; 0 is no limit
	Burst    int     `json:"burst"`
	Tier     string  `json:"tier,omitempty"`
	LocalDev bool    `json:"local_dev,omitempty"` // access.json does not apply
	ExecMode Mode    `json:"exec_mode,omitempty"`
	Metered  bool    `json:"metered,omitempty"`
	Revoked  bool    `json:"revoked,omitempty"`
	Team     string  `json:"team,omitempty"` // its role; with none, it cannot reach the team's log
	ACL      *ACL    `json:"acl,omitempty"`  // nil allows everything
	// Limits, if nil, are the node's own.
	Limits *exod.Limits `json:"limits,omitempty"`

	aclSHA string
	nonce  string        // of the signed bearer that it has just shown
	asOf   ledger.Expect // what must still hold, if it was presumed
}

// Nobody returns the principal named Local.
func Nobody() *Principal { return &Principal{Name: Local, LocalDev: true} }

// Digest is the SHA-256 of a token, in hex. Only that is ever stored.
func Digest(token string) string {
	return text.SHA256(token)
}

// NewToken returns 32 random bytes as text.
func NewToken() string {
	var b [32]byte
	_, _ = rand.Read(b[:]) // never fails
	b[0] &= 0x7f           // or the text could start with a dash, and be taken for a flag
	return base64.RawURLEncoding.EncodeToString(b[:])
}

// CheckName refuses what cannot name a principal or a node.
func CheckName(name string) error {
	const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	if name == "" || len(name) > 64 || strings.Trim(name[:1], alphanumeric) != "" || strings.Trim(name, alphanumeric+"._-") != "" {
		return fault.Input("%.80q cannot be a name: use up to 64 ASCII letters, digits and . _ -, and start with a letter or digit", name)
	}
	return nil
}

func (p *Principal) validate() error {
	switch {
	case strings.EqualFold(p.Name, Local):
		return fault.Input("%q is the name of callers without a token", Local).Next("choose another")
	case !(p.Rate >= 0) || p.Rate > 1e9 || p.Burst < 0:
		return fault.Input("a rate must be from 0 to 10^9, and a burst at least 0")
	}
	if p.Burst == 0 {
		p.Burst = int(math.Ceil(2 * p.Rate))
	}
	return errors.Join(CheckName(p.Name), checkRole(p.Team), checkTier(p.Tier), p.ExecMode.Check(), p.ACL.validate(), p.Limits.Validate())
}

const (
	principalStream = prefix + "principals"
	opAdded         = "principal.added"
	opRevoked       = "principal.revoked"
)

// roll is the principals as of one row. Once shared, it never changes.
type roll struct {
	version uint64
	chain   string // of that row
	byName  map[string]*Principal
	byToken map[string]*Principal

	presumed sync.Map // of *Principal to its copy that holds as of this roll
}

func (r *roll) reduce(row ledger.Row) error {
	p := new(Principal)
	if err := json.Unmarshal(row.Extra, p); err != nil {
		return fmt.Errorf("row %d, for %s: %w", row.Seq, row.Path, err)
	}
	p.aclSHA = chip.Digest(p.scope())
	if old := r.byName[p.Name]; old != nil {
		delete(r.byToken, old.TokenSHA)
	}
	r.version, r.chain, r.byName[p.Name], r.byToken[p.TokenSHA] = row.Seq, row.Chain, p, p
	return nil
}

// Registry is the principals of a ledger. Every call sees every change made
// before it, by any process. It is safe for concurrent use.
type Registry struct {
	// Team says that the ledger is a tenant's. Nobody is then Local, even while there is no principal.
	Team bool

	ledger ledger.Ledger
	known  atomic.Pointer[roll]
}

// NewRegistry reads nothing yet.
func NewRegistry(l ledger.Ledger) *Registry {
	r := &Registry{ledger: l}
	r.known.Store(emptyRoll())
	return r
}

func emptyRoll() *roll {
	return &roll{byName: map[string]*Principal{}, byToken: map[string]*Principal{}}
}

func (r *Registry) current(ctx context.Context) (*roll, error) {
	old := r.known.Load()
	next := old
	if r.Team { // a database can be restored under a running node, so what changed need not follow from what is known
		last, err := r.ledger.Last(ctx, principalStream, ledger.Latest)
		if err != nil || last.Chain == old.chain {
			return old, err
		}
		if last, err = r.ledger.Last(ctx, principalStream, old.version); err != nil {
			return nil, err
		} else if last.Chain != old.chain {
			next = emptyRoll()
		}
	}
	for row, err := range r.ledger.Stream(ctx, principalStream, next.version) {
		if next == old {
			next = &roll{version: old.version, chain: old.chain, byName: maps.Clone(old.byName), byToken: maps.Clone(old.byToken)}
		}
		if err == nil {
			err = next.reduce(row)
		}
		if err != nil {
			return nil, err
		}
	}
	if next != old {
		r.known.CompareAndSwap(old, next)
	}
	return next, nil
}

// Listed is a principal with its credits, if it is metered.
type Listed struct {
	*Principal
	*Account
	Balance *Amount `json:"balance,omitempty"`
}

// Accounts returns all principals by name, revoked ones too.
func (r *Registry) Accounts(ctx context.Context) ([]Listed, error) {
	roll, err := r.current(ctx)
	if err != nil {
		return nil, err
	}
	all := []Listed{}
	for _, name := range slices.Sorted(maps.Keys(roll.byName)) {
		listed := Listed{Principal: roll.byName[name]}
		if listed.Metered {
			account, _, err := ReadAccount(ctx, r.ledger, name)
			if err != nil {
				return nil, err
			}
			listed.Account, listed.Balance = &account, new(account.Balance())
		}
		all = append(all, listed)
	}
	return all, nil
}

// Any reports whether there ever was a principal. Revoking the last one does not open a node.
func (r *Registry) Any(ctx context.Context) (bool, error) {
	roll, err := r.current(ctx)
	return err != nil || roll.version > 0 || r.Team, err
}

// Named returns one principal.
func (r *Registry) Named(ctx context.Context, name string) (*Principal, error) {
	roll, err := r.current(ctx)
	if err != nil {
		return nil, err
	}
	return roll.named(name)
}

func (r *roll) named(name string) (*Principal, error) {
	if p := r.byName[name]; p != nil {
		return p, nil
	}
	return nil, fault.Input("no principal is named %.80q", name).Next("steer principal list")
}

// Authenticate returns the holder of a token, who may have been revoked, or
// ErrUnknownToken. While there are no principals, everyone is Local. Call Spend
// before acting for the holder.
func (r *Registry) Authenticate(ctx context.Context, token string) (*Principal, error) {
	roll, err := r.current(ctx)
	if err != nil {
		return nil, err
	}
	if roll.version == 0 && !r.Team {
		return Nobody(), nil
	}
	_, token = SplitToken(token)
	if p := roll.byToken[Digest(token)]; p != nil && token != "" && p.Subject == "" {
		return p, nil
	}
	return roll.signer(token, time.Now())
}

// Add records a principal, with its first credits if it is metered. The name
// of a revoked one can be given again, with a new token; its account goes on.
func (r *Registry) Add(ctx context.Context, actor string, p *Principal, credits Amount) error {
	if err := p.validate(); err != nil {
		return err
	}
	return again(func() error {
		roll, err := r.current(ctx)
		if err != nil {
			return err
		}
		for name, other := range roll.byName {
			if strings.EqualFold(name, p.Name) && (!other.Revoked || name != p.Name) {
				return fault.Refuse("there is a principal named %s already", name).Next("to replace it and its token, first `steer principal revoke %s`", name)
			}
		}
		if holder := roll.byToken[p.TokenSHA]; holder != nil {
			return fault.Refuse("that token or key is or was that of %s", holder.Name)
		}
		account, version, err := ReadAccount(ctx, r.ledger, p.Name)
		if err != nil {
			return err
		}
		entries := []ledger.Entry{{Actor: actor, Op: opAdded, Path: principalStream, Extra: p}}
		if account.Allowance = min(account.Allowance+credits, maxAmount); p.Metered {
			entries = append(entries, ledger.Entry{Actor: actor, Op: opTopUp, Path: accountStream(p.Name), Extra: movement{account, credits, "allowance"}})
		}
		_, err = r.ledger.Append(ctx, ledger.Expect{principalStream: roll.version, accountStream(p.Name): version}, entries...)
		return err
	})
}

// Revoke ends a principal's claims, and the steps of its open runs.
func (r *Registry) Revoke(ctx context.Context, actor, name string) error {
	return again(func() error {
		roll, err := r.current(ctx)
		if err != nil {
			return err
		}
		p, err := roll.named(name)
		if err != nil || p.Revoked {
			return err
		}
		revoked := *p
		revoked.Revoked = true
		_, err = r.ledger.Append(ctx, ledger.Expect{principalStream: roll.version}, ledger.Entry{Actor: actor, Op: opRevoked, Path: principalStream, Extra: revoked})
		return err
	})
}
