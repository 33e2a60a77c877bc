//go:build !unix

package sandbox

import (
	"context"
	"errors"
	"os/exec"
	"runtime"
	"time"
)

func run(ctx context.Context, c Command) (Result, error) {
	if !c.Unconfined {
		return Result{}, noSandbox("steer has none for " + runtime.GOOS)
	}
	if err := lendUnconfined(c); err != nil {
		return Result{}, err
	}
	limited, cancel := ctx, func() {}
	if limit := c.bounds().time; limit > 0 {
		limited, cancel = context.WithTimeout(ctx, limit)
	}
	defer cancel()
	cmd := exec.CommandContext(limited, c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Dir, c.Stdin, c.Stdout, c.Stderr
	cmd.Env = c.environment(nil)
	cmd.WaitDelay = time.Second
	if err := cmd.Run(); cmd.ProcessState == nil || ctx.Err() != nil {
		return Result{}, errors.Join(err, ctx.Err())
	}
	r := Result{Exit: cmd.ProcessState.ExitCode(), Level: Unconfined,
		Gaps: []string{"only the time limit holds, and the command's own children can outlive it"}}
	if limited.Err() != nil {
		r.TimedOut, r.Limit = true, TimeLimit
	}
	return r, nil
}
