package check

import (
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"time"

	"steersman/internal/check/report"
	"steersman/internal/check/rules"
	"steersman/internal/check/stack"
	"steersman/internal/disk"
	"steersman/internal/evidence"
	"steersman/internal/sandbox"
)

// job is some of one project's commands on one tree. Its exported fields, with
// the project's scope, name its outcome.
type job struct {
	Project     stack.Project
	Lint, Tests bool
	Build       bool // a build that the tests may need is run anyway
	Cover       []string
	Only        []evidence.Test
	Attempt     int

	view  *view
	limit time.Duration // for each command, if less than the policy's
	title string        // what it is for, as progress and the log say it
}

// outcome is what a job's commands did.
type outcome struct {
	Key     string
	Steps   []rules.Step
	Report  report.Report
	Lines   report.Lines `json:",omitempty"`
	Unread  string       `json:",omitempty"` // why coverage could not be read
	Took    time.Duration
	Level   sandbox.Level
	Gaps    []string         `json:",omitempty"`
	Denials []sandbox.Denial `json:",omitempty"`
	Lent    []string         `json:",omitempty"`

	title string
	life  time.Duration // how long it may be kept
}

// step returns the command of that name, which is the zero Step if it did not run.
func (o *outcome) step(name string) rules.Step {
	if i := slices.IndexFunc(o.Steps, func(s rules.Step) bool { return s.Name == name }); i >= 0 {
		return o.Steps[i]
	}
	return rules.Step{}
}

func (o *outcome) tests() rules.Run { return rules.Run{Step: o.step("test"), Report: o.Report} }

func (o *outcome) green() bool {
	return !slices.ContainsFunc(o.Steps, rules.Step.Failed) && !slices.ContainsFunc(o.Report.Results, report.Result.Red) && o.Report.Cut == ""
}

// lifetime is 0 for a failure that the machine may well have caused.
func (c *checker) lifetime(o *outcome) time.Duration {
	switch {
	case o.green():
		return lifeOfGreen
	case len(c.Grants.Services)+len(c.Grants.Hosts) > 0, o.step("setup").Failed(), o.step("test").Failed() && len(o.Report.Results) == 0,
		slices.ContainsFunc(o.Steps, func(s rules.Step) bool { return s.Missing() || s.Limit != "" }):
		return 0
	}
	return lifeOfRed
}

// keyOf names j's outcome, and notes the files outside the tree that it depends on.
func (c *checker) keyOf(ctx context.Context, j job) (string, error) {
	watched := stamps{}
	lent := slices.Concat(j.Project.Needs, c.Checks.Lend, c.Grants.Read)
	for i, name := range lent {
		if rest, ok := strings.CutPrefix(name, "~/"); ok {
			home, _ := os.UserHomeDir() // without one there is nothing to read
			name = filepath.Join(home, rest)
		} else if !filepath.IsAbs(name) {
			name = filepath.Join(c.LendFrom, name)
		}
		// Installers leave their mark in these.
		inner, _ := filepath.Glob(filepath.Join(name, "lib", "*", "site-packages"))
		if path.Base(name) == "node_modules" && stampOf(name) != "" {
			inner = []string{filepath.Join(name, ".package-lock.json"), filepath.Join(name, ".modules.yaml"), filepath.Join(name, ".yarn-integrity")}
		}
		if i >= len(j.Project.Needs) && len(inner) == 0 {
			name += allWithin
		}
		for _, file := range append(inner, name) {
			if watched[file] = c.watched[file]; watched[file] == "" {
				watched[file] = stampOf(file)
			}
		}
	}
	maps.Copy(c.watched, watched)
	maps.DeleteFunc(watched, func(_, stamp string) bool { return stamp == "" }) // so that worktrees share results
	scope, err := c.scope(ctx, j.view, j.Project)
	return digest(c.machine, scope, j, watched)[:32], err
}

// measure returns the outcome of j: one that is kept, that another process is
// about to have, or a new one.
func (c *checker) measure(ctx context.Context, j job) (*outcome, error) {
	if j.Project.Custom { // it always runs whole
		j.Only = nil
	}
	key, err := c.keyOf(ctx, j)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(c.outcomes, func(o *outcome) bool { return o.Key == key }); i >= 0 {
		return c.outcomes[i], nil
	}
	o := &outcome{}
	if c.Fresh || !c.shelf.load(key, o) {
		progress, unlock, err := c.shelf.claim(ctx, key, c.Progress, "waiting for another check that is running "+j.title)
		if err != nil {
			return nil, err
		}
		defer unlock()
		if c.Fresh || !c.shelf.load(key, o) {
			c.onBase.Store(j.view.id == c.Base)
			defer c.onBase.Store(false)
			r := runner{checker: c, job: j, outcome: &outcome{Key: key}, progress: progress}
			if o, err = r.outcome, r.run(ctx); err != nil {
				return nil, err
			}
			if err := errors.Join(disk.WriteCache(c.shelf.path("kept", key+".log"), r.log.Bytes()), c.shelf.save(key, o, c.lifetime(o))); err != nil {
				return nil, err
			}
		}
	}
	o.title, o.life = j.title, c.lifetime(o)
	c.outcomes = append(c.outcomes, o)
	return o, nil
}
