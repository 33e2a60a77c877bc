// Package cli is the command line: it parses arguments, calls one operation
// of package app, and renders the result.
package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/fault"
)

// shell holds what every command shares.
type shell struct {
	database databaseChoice
	dir      string
	store    string
	as       string
	json     bool
	printed  bool // a JSON document has gone out
	running  bool // the arguments were accepted
}

// exitCode ends a command with the code of a process that it stood in for.
type exitCode int

func (exitCode) Error() string { return "the command failed" }

// Main runs steer with args, and returns its exit code.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	sh := &shell{}
	root := sh.root(args)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if err != nil && !sh.running {
		err = fault.Input("%w", err).Next("%s --help", cmd.CommandPath())
	}
	if err != nil && ctx.Err() != nil {
		err = fault.Refuse("interrupted")
	}
	if err != nil {
		sh.fail(cmd, err)
	}
	return int(fault.KindOf(err))
}

// session describes the caller to package app. Close it after use.
func (sh *shell) session() (*app.Session, error) {
	sh.running = true
	dir, err := filepath.Abs(sh.dir)
	if err == nil {
		_, err = os.Stat(dir)
	}
	if err != nil {
		return nil, fault.Input("-C: %w", err)
	}
	s := &app.Session{
		Dir:     dir,
		Store:   sh.store,
		Actor:   cmp.Or(os.Getenv("STEER_ACTOR"), os.Getenv("USER"), "agent"),
		As:      sh.as,
		Person:  findPerson(),
		Remarks: escaping{os.Stderr},
	}
	return s, sh.database.apply(s)
}

// path resolves a path on the command line.
func (sh *shell) path(name string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(sh.dir, name)
	}
	abs, _ := filepath.Abs(name) // session reports a current folder that is gone
	return abs
}

// call runs one operation and prints its output: as JSON, or through show.
func call[In, Out any](sh *shell, cmd *cobra.Command, op *app.Op[In, Out], in In, show func(*page, Out)) error {
	s, err := sh.session()
	if err != nil {
		return err
	}
	out, err := op.Call(cmd.Context(), s, in)
	if err == nil {
		err = sh.print(out, func(p *page) { show(p, out) })
	}
	if outcome, ok := any(out).(app.Outcome); ok && err == nil {
		err = outcome.Outcome()
	}
	return errors.Join(err, s.Close())
}
