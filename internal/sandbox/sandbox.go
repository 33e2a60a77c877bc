// Package sandbox is the one way to run anything that an agent wrote or chose.
package sandbox

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"time"

	"steersman/internal/fault"
)

// Level names the protection that really held for a run.
type Level string

// Unconfined is no protection at all.
const Unconfined Level = "unconfined"

// Command is a process to run, and what it may touch.
type Command struct {
	Args           []string
	Dir            string
	Env            []string // NAME=value, on top of what is passed on from this process
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Timeout        time.Duration // 0 for none
	Unconfined     bool
}

// Result says how a command ended.
type Result struct {
	Exit     int
	TimedOut bool
	Level    Level
}

// Run runs c to its end. An error means that it could not be started, or that
// ctx ended; a command that fails is a Result.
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
