package exod

import (
	"slices"

	"steersman/internal/chip"
	"steersman/internal/fault"
	"steersman/internal/sandbox"
)

// Limits is the most that a principal's values may open. Entries are written
// as in the policy's sandbox section. A nil *Limits is no limit at all.
type Limits struct {
	Read     []string `json:"read,omitempty"`
	Write    []string `json:"write,omitempty"`   // may be read too
	Secrets  []string `json:"secrets,omitempty"` // only for keys that take a secret file
	Hosts    []string `json:"hosts,omitempty"`
	Services []string `json:"services,omitempty"`
}

func (l *Limits) grants() sandbox.Grants {
	return sandbox.Grants{Read: slices.Concat(l.Read, l.Secrets), Write: l.Write, Hosts: l.Hosts, Services: l.Services}
}

// Validate names every entry that cannot be understood.
func (l *Limits) Validate() error {
	if l == nil {
		return nil
	}
	return l.grants().Validate()
}

// permit names the first thing in a binding's reach that is past the limits.
func (l *Limits) permit(b *chip.Binding, loan Loan) error {
	if l == nil {
		return nil
	}
	within := func(lists ...[]string) func(string) bool {
		return func(path string) bool {
			return sandbox.Command{OnLoan: loan.Checkout}.CoversPath(slices.Concat(lists...), path)
		}
	}
	g := l.grants()
	// The perk's own hosts were reviewed with it, and no value chooses them.
	host := func(host string) bool { return slices.Contains(b.Perk.Contract.Hosts, host) || g.CoversHost(host) }
	for _, axis := range []struct {
		verb, flag, setting string
		wanted              []string
		covered             func(string) bool
	}{
		{"read", "read", "read", b.Reach.Read, within(l.Read, l.Write)},
		{"write", "write", "write", b.Reach.Write, within(l.Write)},
		{"use the secret in", "secret-file", "read", b.Reach.Secrets, within(l.Secrets, l.Read, l.Write)},
		{"reach", "host", "hosts", b.Reach.Hosts, host},
		{"look up", "host", "hosts", b.Reach.Lookups, host},
		{"reach the local service", "service", "services", b.Reach.Services, g.CoversService},
	} {
		for _, wanted := range axis.wanted {
			if !axis.covered(wanted) {
				return fault.Refuse("the perk would %s %s, which is outside the caller's limits", axis.verb, wanted).
					Next("a human can allow it: `steer principal add NAME --%s …` or, for a caller with no limits of its own, sandbox.%s in steer.yaml", axis.flag, axis.setting)
			}
		}
	}
	return nil
}
