package policy

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"steersman/internal/fault"
	"steersman/internal/text"
	"steersman/internal/verdict"
)

func (a Approver) checkPasskeys() error {
	for i, k := range a.Passkeys {
		if n := utf8.RuneCountInString(k.Name); n == 0 || n > 64 || k.Name != text.Line(k.Name) {
			return fmt.Errorf("a passkey of %s needs a name of up to 64 plain characters", a.Name)
		}
		if err := k.Validate(); err != nil {
			return fmt.Errorf("the passkey %q of %s: %w", k.Name, a.Name, err)
		}
		if slices.ContainsFunc(a.Passkeys[:i], func(other verdict.Passkey) bool { return other.Name == k.Name || other.ID == k.ID }) {
			return fmt.Errorf("%s has two passkeys with the name or id of %q", a.Name, k.Name)
		}
	}
	return nil
}

// newPasskeys tells the signer of source what each passkey that it brings in can do.
func (f *InForce) newPasskeys(source string) string {
	next, err := Parse(source)
	if err != nil {
		return "" // it cannot be signed
	}
	var said strings.Builder
	before := f.Keys()
	for _, a := range next.Approvers {
		for _, k := range a.Passkeys {
			if !slices.Contains(before[a.Name].Passkeys, k) {
				fmt.Fprintf(&said, "\nThe passkey %q will sign as %s at %s.\nIts fingerprint is %s\nSign only if the console showed %[2]s the same when they made it.\n",
					k.Name, a.Name, k.Origin, k.Fingerprint())
			}
		}
	}
	return said.String()
}

// OfferPasskey lists a passkey in steer.yaml. It can sign once an approver has signed that edit.
func (k *Keeper) OfferPasskey(approver string, key verdict.Passkey) error {
	return k.editPasskeys(approver, func(keys []verdict.Passkey) []verdict.Passkey { return append(keys, key) })
}

// DropPasskey takes one out of steer.yaml. It can sign until an approver has signed that edit.
func (k *Keeper) DropPasskey(approver, name string) error {
	return k.editPasskeys(approver, func(keys []verdict.Passkey) []verdict.Passkey {
		return slices.DeleteFunc(keys, func(key verdict.Passkey) bool { return key.Name == name })
	})
}

func (k *Keeper) editPasskeys(approver string, edit func([]verdict.Passkey) []verdict.Passkey) error {
	if err := k.settled(); err != nil {
		return err
	}
	approvers := slices.Clone(k.Approvers)
	i := slices.IndexFunc(approvers, func(a Approver) bool { return a.Name == approver })
	if i < 0 {
		return fault.Input("%q is not an approver", approver).Next("steer approver add NAME")
	}
	a := &approvers[i]
	switch edited := edit(slices.Clone(a.Passkeys)); len(edited) {
	case len(a.Passkeys):
		return fault.Input("%s has no such passkey", approver)
	case 0:
		a.Passkeys = nil // as it reads back
	default:
		a.Passkeys = edited
	}
	if err := a.checkPasskeys(); err != nil {
		return fault.Input("%w", err)
	}
	source, err := withApprovers(k.current(), approvers)
	if err != nil {
		return err
	}
	return k.write(File, []byte(source))
}
