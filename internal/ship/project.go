// Package ship takes a task from the backlog to done: through an agent, steer's
// own checks, two human gates and the landing. It drives the task's loop, and
// keeps the ledger, the task files and git in step.
package ship

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"steersman/internal/agent"
	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/ledger"
	"steersman/internal/policy"
	"steersman/internal/sandbox"
	"steersman/internal/task"
	"steersman/internal/verdict"
)

// Project is one checkout, as one caller sees it.
type Project struct {
	Repo    *git.Repo     // whose tasks and policy apply
	Caller  *git.Repo     // where the caller is: Repo, or a shipped agent's checkout
	Ledger  ledger.Ledger // nil where there is no store
	Store   string        // its folder, which checks must not reach
	Team    string        // the address of the node that keeps the ledger, if one does
	OwnRuns ledger.Ledger // in a team, what this machine governs itself; nil if nothing
	Policy  *policy.InForce
	Objects func(context.Context) (*git.Objects, error)
	Actor   string
	Remarks io.Writer
	Desk    *verdict.Desk // nil unless a human can be asked

	Unconfined bool // run checks and agents without a sandbox
	// Supervise returns what answers an agent that works in checkout, for the user's checkout home.
	Supervise func(home *git.Repo, checkout string) agent.Handler
	// Customs returns what holds a shipped agent's requests to granted hosts for a release.
	Customs func(hosts []string) *sandbox.Customs

	folders *Folders
}

// Folders holds the tasks of each checkout. It is safe for concurrent use.
type Folders struct{ byRoot sync.Map }

// Share has p find tasks by the walks that other projects have made, and they by its.
func (p *Project) Share(folders *Folders) { p.folders = folders }

// tasks returns a checkout's tasks. Keeping the folder saves a walk for each look-up.
func (p *Project) tasks(repo *git.Repo) *task.Folder {
	if p.folders == nil {
		p.folders = &Folders{}
	}
	folder, _ := p.folders.byRoot.LoadOrStore(repo.Root, task.Open(repo.Root, repo.Private("tasks.lock")))
	return folder.(*task.Folder)
}

// lent reports whether the caller is a shipped agent.
func (p *Project) lent() bool { return p.Caller != nil && p.Caller.Root != p.Repo.Root }

func (p *Project) remark(format string, args ...any) { fmt.Fprintf(p.Remarks, format+"\n", args...) }

// LoginNeeded returns the node that the policy names, unless this clone is logged in there.
func (p *Project) LoginNeeded() string {
	if team := p.Policy.TeamURL(); team != p.Team {
		return team
	}
	return ""
}

// installed refuses to go on where a move could not be recorded.
func (p *Project) installed() error {
	if team := p.LoginNeeded(); team != "" {
		return fault.Refuse("the policy puts this repository's ledger at %s, and this clone is not logged in there", team).Next("steer login %s", team)
	}
	if p.Ledger == nil || !p.Policy.Adopted {
		return fault.Input("steer is not set up in this checkout").Next("steer install")
	}
	return nil
}

// check says who signed a verdict, under the policy's signed versions.
func (p *Project) check(v verdict.Verdict) (verdict.Statement, error) {
	return p.Policy.Chain.Check(v, 0)
}

// checkCurrent is check for a verdict that has yet to take effect: its key must
// still be an approver's.
func (p *Project) checkCurrent(v verdict.Verdict) (verdict.Statement, error) {
	return p.Policy.Chain.Check(v, len(p.Policy.Chain)-1)
}

// readIn returns a file of a checkout, or nil if it is absent. It follows no link out.
func readIn(repo *git.Repo, path string) ([]byte, error) {
	root, err := os.OpenRoot(repo.Root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	data, err := root.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

func writeIn(repo *git.Repo, path string, data []byte) error {
	root, err := os.OpenRoot(repo.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	return disk.WriteIn(root, path, data, 0o666)
}
