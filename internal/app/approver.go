package app

import (
	"context"
	"fmt"

	"golang.org/x/crypto/ssh"

	"steersman/internal/fault"
	"steersman/internal/policy"
	"steersman/internal/ship"
	"steersman/internal/verdict"
)

// amend has a human change the policy.
func amend(p *ship.Project, change func(*policy.Keeper) error) (*ship.Progress, error) {
	if p.Ledger == nil {
		return nil, fault.Input("steer is not set up in this checkout").Next("steer install")
	}
	if err := change(&policy.Keeper{InForce: p.Policy, Dir: p.Repo.Root, Ledger: p.Ledger, Desk: p.Desk}); err != nil {
		return nil, err
	}
	said := fmt.Sprintf("Version %d of the policy is in force. Commit %s and %s.", len(p.Policy.Chain), policy.File, policy.SignedFile)
	if lacks := p.Policy.Unseconded(); lacks != "" {
		said += " Who signs for a module changes only once that is seconded with `steer approve policy`: " + lacks + "."
	}
	return &ship.Progress{Card: ship.PolicyEdit(policyID).Card, Said: said}, nil
}

// Approvers lists who may sign.
type Approvers struct {
	Approvers []Approver `json:"approvers"`
	Said      string     `json:"message,omitempty"`
}

// Approver is one of them.
type Approver struct {
	policy.Approver
	Fingerprint string `json:"fingerprint"`
	Here        bool   `json:"key_on_this_machine"`
}

func approvers(p *ship.Project, amended *ship.Progress, err error) (Approvers, error) {
	list, keys := Approvers{Approvers: []Approver{}}, p.Policy.Keys()
	for _, a := range p.Policy.Approvers {
		list.Approvers = append(list.Approvers, Approver{a, ssh.FingerprintSHA256(keys[a.Name].SSH), keyring().Has(a.Name, keys[a.Name].SSH)})
	}
	if amended != nil {
		list.Said = amended.Said
	}
	return list, err
}

// ApproverList returns the approvers of the policy in force.
var ApproverList = offer(anyAgent, onProject("approver list", Anyone, func(_ context.Context, p *ship.Project, _ None) (Approvers, error) {
	return approvers(p, nil, nil)
}))

// ApproverInput names an approver.
type ApproverInput struct {
	Name string `json:"name"`
	Key  string `json:"key"`      // a key file to use, absolute; "" for one that steer makes
	Lost bool   `json:"lost_key"` // no approver can sign any more
}

// ApproverAdd signs a policy that lists one more.
var ApproverAdd = onProject("approver add", Human, func(ctx context.Context, p *ship.Project, in ApproverInput) (Approvers, error) {
	amended, err := amend(p, func(k *policy.Keeper) error { return k.Add(ctx, in.Name, in.Key, in.Lost) })
	return approvers(p, amended, err)
})

// ApproverRemove signs a policy that lists one fewer.
var ApproverRemove = onProject("approver remove", Human, func(ctx context.Context, p *ship.Project, in ApproverInput) (Approvers, error) {
	amended, err := amend(p, func(k *policy.Keeper) error { return k.Remove(ctx, in.Name) })
	return approvers(p, amended, err)
})

// PasskeyInput names a passkey of an approver's.
type PasskeyInput struct {
	Approver string          `json:"approver"`
	Passkey  verdict.Passkey `json:"passkey"`
	Remove   bool            `json:"remove"` // the one with that name
}

// PasskeyPropose edits steer.yaml to list a passkey, or not to. As with any edit, an approver must then sign it.
var PasskeyPropose = onProject("passkey propose", Anyone, func(_ context.Context, p *ship.Project, in PasskeyInput) (None, error) {
	k := &policy.Keeper{InForce: p.Policy, Dir: p.Repo.Root}
	if in.Remove {
		return None{}, k.DropPasskey(in.Approver, in.Passkey.Name)
	}
	return None{}, k.OfferPasskey(in.Approver, in.Passkey)
})
