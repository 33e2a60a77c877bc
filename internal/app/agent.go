package app

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"steersman/internal/agent"
	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/home"
	"steersman/internal/ship"
)

// AgentInput is a client to run in the caller's own checkout.
type AgentInput struct {
	Confinement
	Args           []string  `json:"args"`
	Stdin          io.Reader `json:"-"`
	Stdout, Stderr io.Writer `json:"-"`
}

// Agent runs it confined, and answers for steer inside.
var Agent = define("agent", Anyone, func(ctx context.Context, s *Session, in AgentInput) (r agent.Result, err error) {
	p, err := s.project(ctx)
	if err != nil {
		return r, err
	}
	switch {
	case p.Ledger == nil || !p.Policy.Adopted:
		return r, fault.Input("steer is not set up in this checkout").Next("steer install")
	case len(p.Policy.Chain) == 0:
		return r, errNoApprover()
	}
	return launch(ctx, s, p, in, func(*agent.Launch) {})
})

func errNoApprover() error {
	return fault.Refuse("there is no approver yet, so an agent in this checkout could make itself the first").Next("steer approver add NAME")
}

// launch runs an agent in the caller's checkout, once narrow has had its say.
func launch(ctx context.Context, s *Session, p *ship.Project, in AgentInput, narrow func(*agent.Launch)) (r agent.Result, err error) {
	if p.Unconfined, err = in.asked(); err != nil {
		return r, err
	}
	l := agent.Launch{
		Args: in.Args, Repo: p.Repo, Checkout: p.Repo.Root, From: s.Dir, Keep: true, Hidden: []string{p.Store}, Unconfined: p.Unconfined,
		Stdin: in.Stdin, Stdout: in.Stdout, Stderr: in.Stderr, Remarks: s.Remarks, Handler: p.Supervise(p.Repo, p.Repo.Root),
	}
	if l.Dir, err = filepath.EvalSymlinks(s.Dir); err != nil {
		return r, err
	}
	if l.Rules, err = agent.WithSettings(p.Policy.ForAgent()); err != nil {
		return r, err
	}
	folder, unlock, err := agentFolder(p)
	if err != nil {
		return r, err
	}
	defer unlock()
	l.Folder, l.Customs = folder, s.customs(p.Policy.Sandbox.Hosts, false)
	narrow(&l)
	return agent.Run(ctx, l)
}

// agentFolder takes the first of a checkout's agent homes that is not in use, so
// that a client finds its earlier conversations, and several can run at once.
func agentFolder(p *ship.Project) (folder string, unlock func(), err error) {
	for n := 1; ; n++ {
		folder = filepath.Join(home.State(), "agents", fmt.Sprintf("%.8x-%d", sha256.Sum256([]byte(p.Repo.Root)), n))
		if unlock, err = disk.TryLock(filepath.Join(folder, "lock")); !errors.Is(err, disk.ErrLocked) {
			return folder, unlock, err
		}
	}
}
