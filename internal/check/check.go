// Package check says whether a change is really green. It runs the project's
// commands itself, in the sandbox, on clean exports of the change and its base.
//
// This package decides what to run, runs it and keeps the results. Package
// stack knows the runners, and package rules makes the findings.
package check

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"steersman/internal/check/rules"
	"steersman/internal/constraint"
	"steersman/internal/disk"
	"steersman/internal/evidence"
	"steersman/internal/git"
	"steersman/internal/policy"
	"steersman/internal/sandbox"
	"steersman/internal/text"
)

// Request is a change to check, and the terms of the check.
type Request struct {
	Objects    *git.Objects `json:"-"`
	Base, Tree string       // tree ids; they need not be the trees of any commit
	Commit     string       // for the export's own git directory to stand on; may be ""
	LendFrom   string       // the checkout whose dependency folders and policy-named files are lent
	Checks     policy.Checks
	Grants     sandbox.Grants
	Hidden     []string // paths that tests must not reach
	Withheld   []string // the names of granted hosts that a release holds for now
	Task       string   // "" without one; with one, F19 applies
	Criteria   []evidence.Criterion
	Began      []evidence.Criterion // as they were when the task was started, if an agent could have edited them
	Learned    []constraint.Rule
	Unconfined bool
	Fresh      bool // use no kept result
	// Outlive lets the check go on if this process is killed, for the same
	// request to join.
	Outlive  bool
	Progress io.Writer `json:"-"`
}

// Run checks a change. A failed check is Evidence, not an error. The same
// request gives the same evidence for as long as that is kept, and one that is
// already being checked is waited for.
func Run(ctx context.Context, r Request) (*evidence.Evidence, error) {
	c, err := newChecker(r)
	if err != nil {
		return nil, err
	}
	c.shelf.noteAsked(c.key)
	if e := c.kept(); e != nil {
		return e, nil
	}
	if r.Outlive && !c.shelf.busy(c.key) {
		return c.detach(ctx)
	}
	return c.run(ctx, func(*evidence.Evidence) bool { return true })
}

// checker is one request on its way.
type checker struct {
	Request
	shelf shelf
	// machine is a digest of what results depend on besides the tree and the
	// watched files; key adds the request to it.
	machine, key string
	watched      stamps
	outcomes     []*outcome // in the order of their runs
	space        *workspace
	blobs        map[string]string
	readErr      error
	onBase       atomic.Bool // the base is being measured
}

func newChecker(r Request) (*checker, error) {
	if err := errors.Join(r.Checks.Validate(), r.Grants.Validate()); err != nil {
		return nil, err
	}
	if r.Progress == nil {
		r.Progress = io.Discard
	}
	if r.LendFrom == "" {
		r.LendFrom = r.Objects.Repo().Root
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	c := &checker{Request: r, shelf: shelfOf(r.Objects.Repo()), watched: stamps{}, blobs: map[string]string{}}
	c.machine = digest(stampOf(self), r.Unconfined, r.Grants, r.Checks.Lend, r.Checks.Limit(), variables(r.Grants), toolchains())
	c.key = digest(c.machine, r.LendFrom, r.Base, r.Tree, c.definition())[:32]
	return c, nil
}

func (c *checker) definition() string {
	return digest(c.Checks, c.Grants, c.Task, c.Criteria, c.Learned, rules.Eased(c.Began, c.Criteria))
}

// variables returns those that choose or steer a toolchain, and those that the policy passes on.
func variables(grants sandbox.Grants) []string {
	names := append([]string{"GOFLAGS", "GOTOOLCHAIN", "GOEXPERIMENT", "CGO_ENABLED", "VIRTUAL_ENV", "PYENV_VERSION", "RUSTUP_TOOLCHAIN", "JAVA_HOME", "CI", "TZ"}, grants.Env...)
	return slices.Sorted(slices.Values(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return !slices.ContainsFunc(names, func(name string) bool {
			prefix, wild := strings.CutSuffix(name, "*")
			return strings.HasPrefix(entry, name+"=") || wild && strings.HasPrefix(entry, prefix)
		})
	})))
}

// toolchains stamps the programs that PATH leads to. PATH itself differs from shell to shell.
func toolchains() stamps {
	found := stamps{}
	for _, name := range []string{"go", "python3", "pytest", "node", "npm", "cargo", "mvn", "java", "make", "golangci-lint", "ruff"} {
		if file := disk.Program(name); file != "" {
			found[file] = stampOf(file)
		}
	}
	return found
}

func digest(values ...any) string { return text.Digest(values) }

// answer is evidence as it is kept.
type answer struct {
	Evidence *evidence.Evidence
	Watched  stamps
	// Once marks what is not worth keeping, and only waits for an asker who was cut off.
	Once bool
}

func (c *checker) kept() *evidence.Evidence {
	var a answer
	if c.Fresh || !c.shelf.load(c.key, &a) || !a.Watched.hold() {
		return nil
	}
	if a.Once {
		c.shelf.drop(c.key)
	}
	return a.Evidence
}

// run does the check in this process, unless another finishes it first.
// Deliver hands the evidence over and reports whether anyone took it.
func (c *checker) run(ctx context.Context, deliver func(*evidence.Evidence) bool) (*evidence.Evidence, error) {
	progress, unlock, err := c.shelf.claim(ctx, c.key, c.Progress, "joining the check of this tree that is already running")
	if err != nil {
		return nil, err
	}
	defer unlock()
	if e := c.kept(); e != nil {
		deliver(e)
		return e, nil
	}
	c.shelf.drop(c.key)
	c.Progress = progress
	e, err := c.judge(ctx)
	c.space.release()
	if err == nil {
		e.Log, err = c.shelf.writeLog(c.key, c.outcomes)
	}
	if err != nil {
		return nil, err
	}
	life := lifeOfGreen
	for _, o := range c.outcomes {
		if e.Result != evidence.Pass {
			life = min(life, o.life)
		}
	}
	keep := life > 0 && e.Result != evidence.Inconclusive
	if keep {
		err = c.shelf.save(c.key, answer{Evidence: e, Watched: c.watched}, life)
	}
	if !deliver(e) && !keep {
		err = c.shelf.save(c.key, answer{Evidence: e, Watched: c.watched, Once: true}, lifeOfRed)
	}
	c.shelf.sweep(time.Now())
	return e, err
}
