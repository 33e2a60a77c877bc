package policy

import (
	"context"
	"encoding/json"
	"maps"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/verdict"
)

// Pinned returns the policy that a ledger trusts, for a node that has no checkout.
func Pinned(ctx context.Context, l ledger.Ledger) (*InForce, error) { return peek(ctx, Files{}, l) }

// Vet refuses an entry for Stream, from someone else's machine, that would have the ledger
// trust a chain which its approvers did not sign. Only with newRoot may a key
// take the place of a lost one. It adds to expect what it has read.
func Vet(ctx context.Context, l ledger.Ledger, entry ledger.Entry, newRoot bool, expect ledger.Expect) error {
	f, err := Pinned(ctx, l)
	if err != nil {
		return err
	}
	if seen, ok := expect[Stream]; ok && seen != f.pinned {
		return ledger.ErrConflict
	}
	expect[Stream] = f.pinned
	offered, err := ParseChain(entry.Body)
	if err != nil {
		return err
	}
	shared := f.Chain.Shared(offered)
	roots, err := offered.Verify(shared)
	switch extends := shared == len(f.Chain); {
	case err != nil:
		return err
	case len(offered) == 0:
		return fault.Input("that is no signed policy")
	case len(f.Chain) == 0, extends && (len(roots) == 0 || newRoot), shared < len(offered) && f.vouches(entry, offered):
		return nil
	case extends:
		return fault.Refuse("in a team, only an owner's token can bring in a key that no approver vouches for").
			Next("have an approver sign it, or the team's owner run `steer approver add NAME --lost-key`")
	}
	return fault.Refuse("the team's policy cannot be shortened or replaced without an approver's signature")
}

// vouches reports whether the entry is an approver's verdict for the offered chain.
func (f *InForce) vouches(entry ledger.Entry, offered Chain) bool {
	var r verdict.Record
	if extra, err := json.Marshal(entry.Extra); err != nil || json.Unmarshal(extra, &r) != nil || r.Verdict == nil {
		return false
	}
	s, err := r.Verdict.Verify(f.Keys())
	return err == nil && s.Kind == verdict.Policy && s.Decision == verdict.Approved && maps.Equal(s.Subject, f.Chain.subject(offered.Last()))
}
