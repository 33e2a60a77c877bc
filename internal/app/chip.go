package app

import (
	"context"
	"io"

	"steersman/internal/chip"
	"steersman/internal/perk"
)

// Chip returns the chip in dir, on the caller's word. With no dir, it is the
// built-in chip and the repository's own.
func (s *Session) Chip(_ context.Context, dir string) (*chip.Chip, error) {
	if dir != "" {
		return chip.Open(dir)
	}
	repo, err := s.Repo()
	if err != nil {
		return chip.Builtin(), nil
	}
	return chip.Builtin().WithRepository(repo.Root, func(string, string) bool { return false })
}

// RunStep runs one step of a built-in perk in this process. It is no operation:
// it has only the rights of whoever starts it, and so is never forwarded.
func RunStep(ctx context.Context, tool string, more map[string]perk.Tool, stdout, stderr io.Writer) error {
	return perk.Run(ctx, tool, more, stdout, stderr)
}
