package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/crypto/ssh"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/verdict"
)

// Keeper changes the policy of one checkout, with a human's signature.
type Keeper struct {
	*InForce
	Dir    string
	Ledger ledger.Ledger
	Desk   *verdict.Desk

	shown string
}

// show puts text before the human, unless it is what they have just seen.
func (k *Keeper) show(text string) {
	if text != k.shown {
		k.Desk.Person.Show(text)
	}
	k.shown = text
}

// Ask shows what waits, and does as the human answers.
func (k *Keeper) Ask(ctx context.Context) error {
	k.show(k.Pending())
	answer, err := k.Desk.Person.Ask("\nApprove this change to the policy? [y]es, [r]eject, [l]ater: ")
	switch strings.ToLower(answer) {
	case "y", "yes":
		return k.Approve(ctx, "")
	case "r", "reject":
		return k.Reject(ctx, "rejected in review")
	}
	return err
}

// Waiting reports whether the files hold something for a human to decide.
func (f *InForce) Waiting() bool { return f.Edited || f.Offered != nil }

// Due reports whether anything about the policy waits for a signature, first or second.
func (f *InForce) Due() bool { return f.Waiting() || f.Unseconded() != "" }

func (f *InForce) signedText() string {
	if len(f.Chain) == 0 {
		return ""
	}
	return f.Chain.Last().Text
}

// Pending shows what waits for a decision.
func (f *InForce) Pending() string {
	if lacks := f.Unseconded(); lacks != "" && !f.Waiting() {
		return string(diff.Diff("before", []byte(f.Chain.regime().before), "signed", []byte(f.signedText()))) +
			"This changes who signs for a module, and the earlier rule stands until it is seconded: " + lacks + ".\n"
	}
	if f.Offered == nil {
		return f.diffTo(f.Source)
	}
	shown := fmt.Sprintf("%s parts from the policy that this machine trusts at version %d.\n", SignedFile, f.Chain.Shared(f.Offered)+1)
	for _, root := range f.Roots {
		shown += fmt.Sprintf("No earlier approver signed version %d. It vouches for itself, as %s with key %s.\n", root.Version, root.Name, root.Fingerprint)
	}
	return shown + f.diffTo(f.Offered.Last().Text)
}

func (f *InForce) diffTo(source string) string {
	return string(diff.Diff("in force", []byte(f.signedText()), File, []byte(source))) + f.newPasskeys(source)
}

// Subject is what the approval of the waiting change says.
func (f *InForce) Subject() verdict.Subject {
	if f.Offered != nil {
		return f.Chain.subject(f.Offered.Last())
	}
	if !f.Edited {
		return f.Chain.subject(&Version{Text: f.signedText()})
	}
	return f.Chain.subject(&Version{Text: f.Source})
}

// Add makes name an approver, with the key in file or one that steer keeps.
// With lost, the new key signs itself in and replaces any key of that name.
func (k *Keeper) Add(ctx context.Context, name, file string, lost bool) error {
	if err := cmp.Or(CheckName(name), k.settled()); err != nil {
		return err
	}
	if lost && len(k.Chain) == 0 {
		return fault.Input("there is no approver whose key could be lost").Next("steer approver add %s", name)
	}
	signer, err := k.Desk.Keys.Enrol(name, file, lost, k.Desk.Person)
	if err != nil {
		return err
	}
	if keys, ok := k.Keys()[name]; ok && !lost {
		if verdict.Same(keys.SSH, signer.Key.PublicKey()) {
			return nil
		}
		return fault.Refuse("%s is an approver already, with another key", name).
			Next("`steer approver add %s --key FILE` if that key is elsewhere, or `--lost-key` if it is gone", name)
	}
	added := Approver{Name: name, Key: strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.Key.PublicKey())))}
	source, err := withApprovers(k.current(), append(k.without(name), added))
	if err != nil {
		return err
	}
	k.Desk.Person.Show(k.diffTo(source))
	if len(k.Chain) > 0 && !lost {
		signer, err = k.Desk.Unlock(k.Keys())
	}
	if errors.Is(err, verdict.ErrNoKey) {
		return cmp.Or(k.write(File, []byte(source)), error(fault.Wait("%s now lists %s, and an approver must sign it", File, name).
			Next("commit it, and have an approver run `steer approve policy`")))
	}
	if err != nil {
		return err
	}
	return k.sign(ctx, signer, source, "add approver "+name, lost)
}

// Remove takes an approver out. What they approved before stays approved.
func (k *Keeper) Remove(ctx context.Context, name string) error {
	if err := k.settled(); err != nil {
		return err
	}
	rest := k.without(name)
	switch {
	case len(rest) == len(k.Approvers):
		return fault.Input("%q is not an approver", name).Next("steer approver list")
	case len(rest) == 0:
		return fault.Refuse("%s is the last approver", name).Next("first add another with `steer approver add NAME`")
	}
	source, err := withApprovers(k.current(), rest)
	if err != nil {
		return err
	}
	return k.propose(ctx, source, "remove approver "+name)
}

// current is the policy in force, with the file's own comments if it says the same.
func (k *Keeper) current() string {
	if p, err := Parse(k.Source); len(k.Chain) == 0 || err == nil && p.equal(k.Policy) {
		return k.Source
	}
	return k.signedText()
}

func (k *Keeper) without(name string) []Approver {
	return slices.DeleteFunc(slices.Clone(k.Approvers), func(a Approver) bool { return a.Name == name })
}

// settled refuses to build on files that hold what nobody has decided on.
func (k *Keeper) settled() error {
	switch {
	case !k.Adopted:
		return fault.Input("this repository has no %s", File).Next("steer install")
	case k.Waiting() && len(k.Chain) == 0:
		return fault.Refuse("%s lists approvers, but nobody has signed it", File).Next("set `approvers: []` there, or bring back %s", SignedFile)
	case k.Waiting():
		return fault.Refuse("an unsigned change to the policy waits").Next("`steer approve policy` or `steer reject policy --reason R`")
	}
	return nil
}

// Approve signs the edit of steer.yaml, or trusts the chain that the files offer.
func (k *Keeper) Approve(ctx context.Context, reason string) error {
	switch {
	case !k.Due():
		return fault.Refuse("no change to the policy waits")
	case !k.Waiting():
		return k.second(ctx, cmp.Or(reason, "seconded"))
	case len(k.Chain) == 0:
		return k.settled()
	case k.Offered != nil:
		return k.trust(ctx, reason)
	}
	return k.propose(ctx, k.Source, cmp.Or(reason, "approved"))
}

// second signs the latest text again, with a key that a module's rule asks for.
func (k *Keeper) second(ctx context.Context, reason string) error {
	r := k.Chain.regime()
	wanted := r.held.Wanted(r.signed, k.Keys())
	if len(wanted) == 0 {
		return fault.Refuse("%s, and they are approvers no more", k.Unseconded()).Next("add them again or, if they are gone, `steer approver add NAME --lost-key`")
	}
	k.show(k.Pending())
	signer, err := k.Desk.Unlock(wanted)
	if err != nil {
		return err
	}
	return k.sign(ctx, signer, k.signedText(), reason, false)
}

func (k *Keeper) propose(ctx context.Context, source, reason string) error {
	if _, err := Parse(source); err != nil {
		return err
	}
	k.show(k.diffTo(source))
	signer, err := k.Desk.Unlock(k.Keys())
	if err != nil {
		return err
	}
	return k.sign(ctx, signer, source, reason, false)
}

func (k *Keeper) sign(ctx context.Context, signer *verdict.Signer, source, reason string, lost bool) error {
	next := &Version{Text: source}
	subject := k.Chain.subject(next)
	if lost {
		subject["replaces"] = "a lost key"
	}
	var err error
	if next.Verdict, err = signer.Sign(k.statement(subject, verdict.Approved, reason)); err != nil {
		return err
	}
	chain := append(slices.Clone(k.Chain), next)
	if _, err := chain.Verify(len(k.Chain)); err != nil {
		return err
	}
	return k.settle(ctx, next.Verdict, chain)
}

// trust has an approver of the chain in force vouch for the offered one.
func (k *Keeper) trust(ctx context.Context, reason string) error {
	k.show(k.Pending())
	signer, err := k.Desk.Unlock(k.Keys())
	if err != nil {
		return err
	}
	v, err := signer.Sign(k.statement(k.Subject(), verdict.Approved, cmp.Or(reason, "trusted")))
	if err != nil {
		return err
	}
	return k.settle(ctx, v, k.Offered)
}

// Reject puts the signed policy back into the files.
func (k *Keeper) Reject(ctx context.Context, reason string) error {
	if !k.Due() {
		return fault.Refuse("no change to the policy waits")
	}
	if !k.Waiting() {
		return fault.Refuse("that change is signed, and the earlier rule stands unless it is seconded").
			Next("to withdraw it, edit %s back and run `steer approve policy`", File)
	}
	k.show(k.Pending())
	k.show("Rejecting it puts the policy in force back into the files.\n")
	signer, err := k.Desk.Unlock(k.Keys())
	if err != nil {
		return err
	}
	v, err := signer.Sign(k.statement(k.Chain.subject(&Version{Text: k.Source}), verdict.Rejected, reason))
	if err != nil {
		return err
	}
	// The rejected text may be a person's work, so the ledger keeps it.
	kept := ledger.Entry{Actor: signer.Name, Op: "policy_rejected", Path: "meta/steer/rejected-policy.json", Body: []byte(k.Source)}
	if _, err := k.Ledger.Append(ctx, nil, kept); err != nil {
		return err
	}
	return k.settle(ctx, v, k.Chain)
}

func (k *Keeper) statement(subject verdict.Subject, decision verdict.Decision, reason string) verdict.Statement {
	return verdict.Statement{Kind: verdict.Policy, Repository: k.Repository, Subject: subject, Decision: decision, Reason: reason}
}

// settle records v, and then makes the files show chain.
func (k *Keeper) settle(ctx context.Context, v verdict.Verdict, chain Chain) error {
	record := v.Record("policy", fmt.Sprintf("version %d", len(k.Chain)), fmt.Sprintf("version %d", len(chain)))
	err := k.pin(ctx, k.Ledger, record.Entry(Stream), chain)
	if errors.Is(err, ledger.ErrConflict) {
		return fault.Refuse("the policy changed while you were signing").Next("run the command again")
	}
	if err != nil {
		return err
	}
	k.Chain = chain
	if k.Policy, err = chain.Last().Policy(); err != nil {
		return err
	}
	if err := k.write(SignedFile, chain.Marshal()); err != nil || k.Source == k.signedText() {
		return err
	}
	return k.write(File, []byte(k.signedText()))
}

func (k *Keeper) write(name string, data []byte) error {
	root, err := os.OpenRoot(k.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return disk.WriteIn(root, name, data, 0o666)
}
