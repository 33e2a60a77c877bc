package app

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"

	"steersman/internal/disk"
	"steersman/internal/home"
	"steersman/internal/policy"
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
var Sandbox = offer(onTheSpot, define("sandbox", Anyone, func(ctx context.Context, s *Session, in SandboxInput) (sandbox.Result, error) {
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
	if store, err := s.storeDir(); err == nil {
		c.Hidden = []string{store}
	}
	if c.Repo != nil {
		c.Grants, err = s.grants(ctx, c.Cache+".committed")
		c.Customs = s.customs(c.Grants.Hosts, false)
	}
	if err != nil && !sandbox.Inside() {
		return sandbox.Result{}, err
	} else if err != nil {
		fmt.Fprintf(s.Remarks, "steer: nothing is granted, since the policy cannot be read inside a sandbox: %v\n", err)
	}
	return sandbox.Run(ctx, c)
}))

// grants returns those of the signed policy or, until there is an approver, of
// the committed one. The file memo saves asking git each time.
func (s *Session) grants(ctx context.Context, memo string) (none sandbox.Grants, err error) {
	f, err := s.policy(ctx)
	if err != nil {
		return none, err
	}
	if f.Edited {
		fmt.Fprintln(s.Remarks, "steer: an edit of steer.yaml has no effect until `steer approve policy` signs it")
	}
	if len(f.Chain) > 0 || reflect.DeepEqual(f.Sandbox, none) {
		return f.Sandbox, nil
	}
	repo, _ := s.home() // the policy has just been read from it
	var seen []byte
	if moves, err := os.Stat(filepath.Join(repo.Dir, "logs", "HEAD")); err == nil { // it grows whenever HEAD moves
		seen = fmt.Appendln(nil, moves.Size(), moves.ModTime().UnixNano(), f.Source)
		if before, _ := os.ReadFile(memo); bytes.Equal(before, seen) {
			return f.Sandbox, nil
		}
	}
	committed := &policy.Policy{}
	if head, err := repo.Lookup(ctx, "HEAD"); err != nil {
		return none, err
	} else if head != "" {
		objects, err := s.objects(ctx)
		if err == nil {
			committed, err = f.Judging(ctx, objects, head)
		}
		if err != nil {
			return none, err
		}
	}
	if !reflect.DeepEqual(committed.Sandbox, f.Sandbox) {
		fmt.Fprintln(s.Remarks, "steer: your edit of the sandbox section of steer.yaml has no effect until it is committed")
	} else if seen != nil {
		_ = disk.WriteCache(memo, seen) // it only saves time
	}
	return committed.Sandbox, nil
}

// SandboxLevel says how well commands are confined on this machine.
var SandboxLevel = offer(onTheSpot, define("sandbox level", Anyone, func(ctx context.Context, _ *Session, in SandboxInput) (sandbox.Support, error) {
	if unconfined, err := sandbox.UnconfinedAsked(in.Unconfined); unconfined || err != nil {
		return sandbox.Support{Level: sandbox.Unconfined, Gaps: []string{"nothing is confined, as you or your settings asked"}}, err
	}
	return sandbox.Probe(ctx)
}))
