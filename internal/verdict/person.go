package verdict

import (
	"slices"

	"steersman/internal/fault"
)

// Person is the human at the terminal. Nothing that an agent can write to,
// such as a flag, the environment or standard input, stands behind it.
type Person interface {
	// Show puts text before the person.
	Show(text string)
	// Ask returns the line that the person types.
	Ask(prompt string) (string, error)
	// Secret is Ask without the echo.
	Secret(prompt string) ([]byte, error)
}

// Desk is where a human signs: the person, their keys, and who they say they are.
type Desk struct {
	Person Person
	Keys   Keyring
	As     string // may be empty

	sitting bool
	held    *Signer
}

// Unlock has the person at the desk sign in as one of the approvers.
func (d *Desk) Unlock(approvers Approvers) (*Signer, error) {
	if bearer, ok := d.Person.(Bearer); ok {
		here := slices.DeleteFunc(slices.Clone(approvers[d.As].Passkeys), func(k Passkey) bool { return k.Origin != bearer.Origin() })
		if len(here) == 0 {
			return nil, fault.Refuse("%q has no passkey for %s", d.As, bearer.Origin()).Next("add one under Approvers, or sign in a terminal")
		}
		return &Signer{Name: d.As, bearer: bearer, passkeys: here}, nil
	}
	if d.held != nil {
		if keys, ok := approvers[d.held.Name]; ok && Same(keys.SSH, d.held.Key.PublicKey()) {
			return d.held, nil
		}
	}
	signer, err := d.Keys.Unlock(approvers, d.As, d.Person)
	if d.sitting {
		d.held = signer
	}
	return signer, err
}

// Sit keeps the key unlocked from its first use until rise is called. The
// caller must then get the person's word for each verdict in another way.
func (d *Desk) Sit() (rise func()) {
	if d.sitting {
		return func() {}
	}
	d.sitting = true
	return func() { d.sitting, d.held = false, nil }
}

// Unlocked reports whether the next verdict will be signed with no passphrase asked.
func (d *Desk) Unlocked() bool { return d.held != nil }
