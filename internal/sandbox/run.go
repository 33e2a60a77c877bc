package sandbox

import (
	"context"
	"errors"
	"os/exec"
	"time"

	"steersman/internal/fault"
)

// Run runs c to its end, at the strongest level that works here. An error
// means that it could not be started, or that ctx ended; a command that fails
// is a Result. A program that is missing gives an error that matches
// exec.ErrNotFound and ErrNotFound.
func Run(ctx context.Context, c Command) (Result, error) {
	if !c.Unconfined {
		return Result{}, fault.Break("no sandbox works here").Next("add --unconfined to go on without one")
	}
	limited, cancel := ctx, func() {}
	if c.Timeout > 0 {
		limited, cancel = context.WithTimeout(ctx, c.Timeout)
	}
	defer cancel()
	cmd := exec.CommandContext(limited, c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Dir, c.Stdin, c.Stdout, c.Stderr
	cmd.Env = append(cmd.Environ(), c.Env...)
	cmd.WaitDelay = time.Second
	if err := cmd.Run(); cmd.ProcessState == nil || ctx.Err() != nil {
		return Result{}, errors.Join(err, ctx.Err())
	}
	return Result{Exit: cmd.ProcessState.ExitCode(), TimedOut: limited.Err() != nil, Level: Unconfined}, nil
}

// ErrNotFound is in the error of a command whose program is missing.
var ErrNotFound = exec.ErrNotFound

// Probe sets a sandbox up, tries what it must refuse, and reports what held.
// Where none works, it returns the error that Run would.
func Probe(ctx context.Context) (Support, error) {
	r, err := Run(ctx, Command{Args: []string{"true"}})
	return Support{Level: r.Level, Gaps: r.Gaps}, err
}
