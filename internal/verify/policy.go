package verify

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"steersman/internal/git"
	"steersman/internal/policy"
)

// checkPolicy starts from the policy of the named base, which the caller
// trusts, and takes from the range only what its approvers signed.
func (v *verifier) checkPolicy(ctx context.Context, base git.Base, trust []string) error {
	var files [3]policy.Files
	for i, commit := range []string{base.Named, base.Commit, base.Head} {
		var err error
		if files[i], err = policy.FilesAt(ctx, v.o, commit); err != nil {
			return err
		}
	}
	named, fork, head := files[0], files[1], files[2]
	trusted, err := policy.Resolve(nil, named)
	if err != nil {
		return fmt.Errorf("the base's policy: %w", err)
	}
	v.rules, v.chain, v.since = trusted.Policy, trusted.Chain, max(0, len(trusted.Chain)-1)
	if chain := v.extension(fork, head, trust); chain != nil {
		v.chain = chain
		if v.rules, err = chain.Last().Policy(); err != nil {
			return err
		}
	}
	now, err := policy.Resolve(v.chain, policy.Files{Policy: head.Policy, Signed: v.chain.Marshal()})
	edited := !bytes.Equal(head.Policy, fork.Policy)
	switch {
	case err != nil:
		v.fail(policy.File, "mend it", "%v", err)
		now = trusted
	case edited && len(v.chain) > 0 && (now.Edited && !v.isSigned(head) || head.Policy == nil):
		v.fail(policy.File, "an approver runs `steer approve policy`, or undoes the edit", "it was edited, and no approver signed that")
	case edited && len(v.chain) == 0:
		v.Notes = append(v.Notes, policy.File+" changed, and has no approver to sign it")
	}

	// An unsigned list of history counts only for what was so at the base already.
	v.history = map[string]bool{}
	for _, id := range now.History {
		v.history[id] = len(v.chain) > 0 && !slices.Contains(trusted.History, id)
	}
	if !trusted.Adopted && !now.Adopted {
		v.history = nil
	}
	return nil
}

// isSigned reports whether the head's steer.yaml is the last version that its own files hold.
func (v *verifier) isSigned(head policy.Files) bool {
	own, err := policy.Resolve(nil, head)
	return err == nil && !own.Edited && len(own.Chain) > 0 && v.chain.Shared(own.Chain) == len(own.Chain)
}

// extension returns the head's chain if it validly adds to the trusted one.
func (v *verifier) extension(fork, head policy.Files, trust []string) policy.Chain {
	const mend = "take " + policy.SignedFile + " from the base, and have an approver sign any edit again"
	chain, err := policy.ParseChain(head.Signed)
	if err != nil {
		v.fail(policy.SignedFile, mend, "%v", err)
		return nil
	}
	atFork, _ := policy.ParseChain(fork.Signed) // the range cannot help what it began with
	shared := v.chain.Shared(chain)
	switch {
	case shared < v.chain.Shared(atFork):
		v.fail(policy.SignedFile, mend, "it drops or replaces signed versions of the policy")
		return nil
	case shared == len(chain):
		return nil
	case shared < len(v.chain):
		v.fail(policy.SignedFile, mend, "the range and the base have each signed another version %d", shared+1)
		return nil
	}
	roots, err := chain.Verify(shared)
	if err != nil {
		v.fail(policy.SignedFile, mend, "%v", err)
		return nil
	}
	for _, root := range roots {
		if !slices.Contains(trust, root.Fingerprint) {
			v.fail(policy.SignedFile, fmt.Sprintf("ask %s for their key's fingerprint (`steer approver list`), and pass it with --trust", root.Name),
				"version %d brings in %s, with key %s, and no earlier approver vouches for that", root.Version, root.Name, root.Fingerprint)
			return nil
		}
	}
	v.Notes = append(v.Notes, fmt.Sprintf("the policy goes from version %d to %d", shared, len(chain)))
	return chain
}
