package app

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"steersman/internal/git"
	"steersman/internal/perk"
	"steersman/internal/ship"
)

// RunStep runs one step of a built-in perk in this process. It is no operation:
// it has only the rights of whoever starts it, and so is never forwarded.
func RunStep(ctx context.Context, tool string, stdout, stderr io.Writer) error {
	return perk.Run(ctx, tool, map[string]perk.Tool{"codebaseqc_check": checkStep}, stdout, stderr)
}

// checkStep is `steer check` on a repository that it may only read.
func checkStep(ctx context.Context, c *perk.Call) (err error) {
	repo, err := git.Find(c.Values["PROJECT_DIR"])
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "steer-check-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	s := &Session{Dir: repo.Root, Store: filepath.Join(scratch, "no-store"), Remarks: c.Stderr}
	defer func() { err = errors.Join(err, s.Close()) }()
	if s.repo, err = perk.Shadow(repo, filepath.Join(scratch, "git")); err != nil {
		return err
	}
	p, err := s.project(ctx)
	if err != nil {
		return err
	}
	checked, err := p.Check(ctx, ship.CheckOptions{Base: c.Values["BASE"]})
	if err != nil {
		return err
	}
	c.Report["result"], c.Report["tree"], c.Report["base"], c.Report["sandbox"] = checked.Result, checked.Tree, checked.BaseChoice, checked.Sandbox
	c.Report["tests"], c.Report["findings"], c.Report["summary"] = checked.Tests, checked.Findings, checked.Summary()
	return c.Save(checked.Outcome())
}
