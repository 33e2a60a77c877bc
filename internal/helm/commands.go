package helm

import (
	"context"
	"os"
	"slices"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/loop"
	"steersman/internal/ship"
)

// Any member of a team can write a loop's rows, and name any clone in them. So a
// clone notes each command that it is given, and on a shared ledger runs no other.

func (h *Helm) commandNote(command string) string { return h.Repo.Private("commands", digest(command)) }

// given notes a command that the caller has brought.
func (h *Helm) given(command string) error { return disk.Write(h.commandNote(command), nil, 0o600) }

// with returns c under the caller's terms, and notes the commands that they add.
func (h *Helm) with(c loop.Contract, terms loop.Terms) (loop.Contract, error) {
	had := append(slices.Clone(c.Commands), c.Break, "")
	c, err := c.With(terms)
	for _, command := range append(slices.Clone(c.Commands), c.Break) {
		if err == nil && !slices.Contains(had, command) {
			err = h.given(command)
		}
	}
	return c, err
}

// mayRun refuses a command that another machine may have put in a loop's rows.
func (h *Helm) mayRun(ctx context.Context, commands ...string) error {
	for _, command := range commands {
		if _, err := os.Stat(h.commandNote(command)); err == nil || command == "" {
			continue
		}
		if joined, err := h.Ledger.Last(ctx, ship.Members, ledger.Latest); err != nil || joined.Seq == 0 {
			return err
		}
		return fault.Refuse("the loop has the command %.200q, which nobody gave in this clone", command).
			Next("`steer loop close ID --handback --reason R`, and start it again")
	}
	return nil
}
