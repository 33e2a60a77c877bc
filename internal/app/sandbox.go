package app

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"

	"steersman/internal/home"
	"steersman/internal/sandbox"
)

// SandboxInput is a command to run in the caller's checkout. A caller that
// speaks JSON can name only the command, so it cannot leave the sandbox.
type SandboxInput struct {
	Args           []string  `json:"args"`
	Unconfined     bool      `json:"-"`
	Stdin          io.Reader `json:"-"`
	Stdout, Stderr io.Writer `json:"-"`
}

// Sandbox runs a command with the grants of the policy in force. Outside a
// repository, the caller's folder stands for the checkout.
var Sandbox = define("sandbox", Anyone, func(ctx context.Context, s *Session, in SandboxInput) (sandbox.Result, error) {
	c := sandbox.Command{Args: in.Args, Dir: s.Dir, Checkout: s.Dir, Stdin: in.Stdin, Stdout: in.Stdout, Stderr: in.Stderr}
	var err error
	if c.Unconfined, err = sandbox.UnconfinedAsked(in.Unconfined); err != nil {
		return sandbox.Result{}, err
	}
	if repo, err := s.Repo(); err == nil {
		c.Repo, c.Checkout = repo, repo.Root
	}
	// Checks have caches of their own, so nothing run here can reach evidence.
	sum := sha256.Sum256([]byte(c.Checkout))
	c.Cache = filepath.Join(home.Cache(), "sandbox", fmt.Sprintf("%x", sum[:8]))
	return sandbox.Run(ctx, c)
})

// SandboxLevel says how well commands are confined on this machine.
var SandboxLevel = define("sandbox level", Anyone, func(ctx context.Context, _ *Session, in SandboxInput) (sandbox.Support, error) {
	if unconfined, err := sandbox.UnconfinedAsked(in.Unconfined); unconfined || err != nil {
		return sandbox.Support{Level: sandbox.Unconfined, Gaps: []string{"nothing is confined, as you or your settings asked"}}, err
	}
	return sandbox.Probe(ctx)
})
