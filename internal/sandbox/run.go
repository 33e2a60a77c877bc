package sandbox

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/sandbox/warden"
)

// ErrNotFound is in the error of a command whose program is missing.
var ErrNotFound = exec.ErrNotFound

// Run runs c to its end, at the strongest level that works here. An error
// means that it could not be started, or that ctx ended; a command that fails
// is a Result. Where no sandbox works the error is fault.Broken, unless c is
// Unconfined. Run may be called from many goroutines at once.
func Run(ctx context.Context, c Command) (Result, error) {
	if len(c.Args) == 0 {
		return Result{}, fault.Input("there is no command to run")
	}
	written, exact := c.Grants, func(path string) bool { return slices.Contains(c.Exact, path) } // $ and * in a real name are no pattern
	written.Read, written.Write = slices.DeleteFunc(slices.Clone(written.Read), exact), slices.DeleteFunc(slices.Clone(written.Write), exact)
	err := cmp.Or(ctx.Err(), written.Validate())
	if err == nil {
		c.Dir, err = filepath.Abs(c.Dir)
	}
	if err != nil {
		return Result{}, err
	}
	c.Checkout = cmp.Or(c.Checkout, c.Dir)
	return run(ctx, c)
}

// Probe sets a sandbox up, tries what it must refuse, and reports what held.
// Where none works, it returns the error that Run would. Every run makes the
// same tries, so there is no need to probe first.
func Probe(ctx context.Context) (Support, error) {
	r, err := run(ctx, Command{Dir: "/"})
	return Support{Level: r.Level, Gaps: append([]string{}, r.Gaps...)}, err
}

// levelVariable tells a confined command its level.
const levelVariable = "STEER_SANDBOX"

// Inside reports whether this process seems to be confined itself. Anyone can
// make it say so, so it may explain a failure but never allow anything.
func Inside() bool { return os.Getenv(levelVariable) != "" }

func noSandbox(reasons ...string) error {
	return fault.Break("no sandbox works here (%s)", strings.Join(reasons, "; ")).Next(
		"use Linux (on Windows, WSL 2) with user namespaces allowed or with Landlock and a kernel from 6.2; "+
			"or go on unprotected with --unconfined, or with `unconfined: true` in %s", settingsFile())
}

// Defaults for a confined command; an unconfined one has only the limits stated.
const (
	defaultProcesses = 2048
	defaultOutput    = 1 << 30
)

func (c Command) bounds() bounds {
	b, _ := c.Grants.Limits.parse() // Run has validated them
	if c.Timeout > 0 {
		b.time = min(cmp.Or(b.time, c.Timeout), c.Timeout)
	}
	if !c.Unconfined {
		b.memory = cmp.Or(b.memory, warden.MachineMemory()/4*3)
		b.processes = cmp.Or(b.processes, defaultProcesses)
		b.output = cmp.Or(b.output, defaultOutput)
	}
	return b
}
