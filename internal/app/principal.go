package app

import (
	"context"
	"crypto/ed25519"
	"path/filepath"
	"strings"
	"time"

	"steersman/internal/exod"
	"steersman/internal/fault"
	"steersman/internal/govern"
	"steersman/internal/ledger"
)

// onNodeStore defines an operation of a node's operator.
func onNodeStore[In, Out any](name string, run func(context.Context, *Session, ledger.Ledger, In) (Out, error)) *Op[In, Out] {
	return define(name, Anyone, func(ctx context.Context, s *Session, in In) (none Out, err error) {
		store, err := s.nodeLedger(ctx, name == "principal add")
		if err != nil {
			return none, err
		}
		return run(ctx, s, store, in)
	})
}

// PrincipalInput describes a new principal.
type PrincipalInput struct {
	Principal govern.Principal
	ACL       govern.ACL
	Perks     []string // SKILL/PERK
	Limits    exod.Limits
	Credits   string // "" for a principal that is not metered
	Expires   time.Duration
	Chip      string // in which the ACL's names are looked up; "" for the usual one
	KeyFile   string // a public key, in place of a token
}

// NewPrincipal holds the only copy of a token.
type NewPrincipal struct {
	Name    string `json:"name"`
	Token   string `json:"token,omitempty"`
	Subject string `json:"subject,omitempty"`
}

// acl returns nil if nothing narrows the principal.
func (in PrincipalInput) acl() (*govern.ACL, error) {
	a := in.ACL
	for _, both := range in.Perks {
		skill, perk, _ := strings.Cut(both, "/")
		if skill == "" || perk == "" {
			return nil, fault.Input("--perk takes SKILL/PERK, and %q is not that", both)
		}
		if a.Perks == nil {
			a.Perks = map[string][]string{}
		}
		a.Perks[skill] = append(a.Perks[skill], perk)
	}
	if in.Expires < 0 {
		return nil, fault.Input("--expires is in the past")
	} else if in.Expires > 0 {
		a.ExpiresAt = time.Now().Add(in.Expires).Unix()
	}
	if len(a.Skills)+len(a.Perks) > 0 {
		return &a, nil
	}
	if a.Skills = []string{"*"}; a.MaxTier+a.Cargo == "" && !a.Secrets && !a.Params && a.ExpiresAt == 0 {
		return nil, nil
	}
	return &a, nil
}

// PrincipalAdd makes a token, and records its hash.
var PrincipalAdd = onNodeStore("principal add", func(ctx context.Context, s *Session, l ledger.Ledger, in PrincipalInput) (out NewPrincipal, err error) {
	p, token := in.Principal, govern.NewToken()
	p.TokenSHA, p.Metered = govern.Digest(token), in.Credits != ""
	if p.ACL, err = in.acl(); err != nil {
		return out, err
	}
	if len(in.ACL.Skills)+len(in.Perks) > 0 {
		c, err := s.Chip(ctx, in.Chip)
		if err == nil {
			err = p.ACL.Within(c)
		}
		if err != nil {
			return out, err
		}
	}
	if in.KeyFile != "" {
		key, err := readKey(s.Path(in.KeyFile))
		if err != nil {
			return out, err
		}
		token, p.TokenSHA, p.Subject = "", govern.KeyDigest(key), exod.KeyID(key)
	}
	if own := in.Limits; len(own.Read)+len(own.Write)+len(own.Secrets)+len(own.Hosts)+len(own.Services) > 0 {
		for _, paths := range [][]string{own.Read, own.Write, own.Secrets} {
			for i, path := range paths {
				if !strings.HasPrefix(path, "~/") {
					paths[i] = filepath.Clean(s.Path(path))
				}
			}
		}
		p.Limits = &own
	}
	var credits govern.Amount
	if p.Metered {
		if credits, err = govern.ParseAmount(in.Credits); err != nil {
			return out, err
		}
	}
	if d := s.database(); d != nil && token != "" {
		token = govern.Qualify(d.tenant, token)
	}
	return NewPrincipal{p.Name, token, p.Subject}, govern.NewRegistry(l).Add(ctx, s.Actor, &p, credits)
})

// Principals lists them.
type Principals struct {
	Principals []govern.Listed `json:"principals"`
}

// PrincipalList returns every principal with its credits.
var PrincipalList = onNodeStore("principal list", func(ctx context.Context, _ *Session, l ledger.Ledger, _ None) (Principals, error) {
	all, err := govern.NewRegistry(l).Accounts(ctx)
	return Principals{all}, err
})

// PrincipalRevoke ends a token.
var PrincipalRevoke = onNodeStore("principal revoke", func(ctx context.Context, s *Session, l ledger.Ledger, in ID) (ID, error) {
	return in, govern.NewRegistry(l).Revoke(ctx, s.Actor, in.ID)
})

// ToppedUp is an account after a top-up.
type ToppedUp struct {
	Name    string        `json:"name"`
	Added   bool          `json:"added"` // false if its ref had been used
	Balance govern.Amount `json:"balance"`
}

// PrincipalTopUp adds credits.
var PrincipalTopUp = onNodeStore("principal topup", func(ctx context.Context, s *Session, l ledger.Ledger, in govern.TopUp) (ToppedUp, error) {
	account, added, err := in.Apply(ctx, l, s.Actor)
	return ToppedUp{in.Principal, added, account.Balance()}, err
})

// AttestInput asks for an issuer's word on a principal.
type AttestInput struct {
	Name       string
	IssuerFile string // a private key
	ProofFile  string // a public key, or ""
	Lasts      time.Duration
}

// PrincipalAttest signs a principal's ACL with an issuer's key.
var PrincipalAttest = onNodeStore("principal attest", func(ctx context.Context, s *Session, l ledger.Ledger, in AttestInput) (*exod.Envelope, error) {
	p, err := govern.NewRegistry(l).Named(ctx, in.Name)
	if err != nil {
		return nil, err
	}
	seed, err := readKey(s.Path(in.IssuerFile))
	var proofKey ed25519.PublicKey
	if err == nil && in.ProofFile != "" {
		proofKey, err = readKey(s.Path(in.ProofFile))
	}
	if err != nil {
		return nil, err
	}
	return p.Attest(ed25519.NewKeyFromSeed(seed), proofKey, time.Now(), in.Lasts)
})
