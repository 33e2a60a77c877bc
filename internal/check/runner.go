package check

import (
	"bytes"
	"cmp"

	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"sync"
	"time"

	"steersman/internal/check/report"
	"steersman/internal/check/rules"
	"steersman/internal/check/stack"
	"steersman/internal/evidence"
	"steersman/internal/git"
	"steersman/internal/policy"
	"steersman/internal/sandbox"
)

// runner runs one job.
type runner struct {
	*checker
	job      job
	outcome  *outcome
	progress io.Writer
	at       stack.Run
	loans    []sandbox.Loan
	log      bytes.Buffer
	ranCode  bool
}

func (r *runner) run(ctx context.Context) (err error) {
	j, p, o := r.job, r.job.Project, r.outcome
	if r.space == nil {
		if r.space, err = r.shelf.workspace(filepath.Base(r.Objects.Repo().Main())); err != nil {
			return err
		}
		if err := r.space.follow(ctx, r.Objects.Repo(), cmp.Or(r.Commit, r.Base)); err != nil {
			return err
		}
	}
	w := r.space
	var exportErr error
	together(
		func() { exportErr = r.Objects.Mirror(ctx, r.Commit, j.view.id, j.view.files, w.top, w.path("index")) },
		func() { err = errors.Join(w.unseal(), w.empty("out", "go")) },
	)
	if err = errors.Join(err, exportErr); err != nil {
		return err
	}
	r.at = stack.Run{Project: p, Top: w.top, Out: w.path("out"), Tools: w.path("tools"), Cover: j.Cover, Only: j.Only}
	r.lend()
	if info, err := os.Lstat(r.at.Folder()); err != nil || !info.IsDir() {
		o.Steps = []rules.Step{{Step: evidence.Step{Name: "test", Command: p.Test, Project: p.Dir, Exit: 1}, Output: "there is no folder " + p.Dir}}
		return nil
	}
	if err := r.seedGo(ctx); err != nil {
		return err
	}
	defer func(start time.Time) { o.Took = time.Since(start) }(time.Now())
	tests, stop, err := r.headStart(ctx)
	if err != nil {
		return err
	}
	defer stop()
	for _, s := range []struct {
		name, command string
		wanted        bool
	}{{"setup", p.Setup, true}, {"build", p.Build, j.Build || !slices.Contains(p.Inert, "build") && p.Stack != "rust"}, {"lint", p.Lint, j.Lint && r.at.Lints()}} {
		if s.wanted && s.command != "" {
			if _, err := r.step(ctx, s.name, s.command); err != nil || o.step(s.name).Failed() && s.name != "lint" {
				return err
			}
		}
	}
	if !j.Tests || p.Test == "" {
		return nil
	}
	if o.Report, err = tests(); err != nil || len(j.Cover) == 0 {
		return err
	}
	if p.Coverage != "" && p.Coverage != policy.None {
		if _, err := r.step(ctx, "coverage", p.Coverage); err != nil {
			return err
		}
	}
	if o.Lines, err = r.at.Covered(r.reader(ctx, j.view)); err != nil {
		o.Unread = err.Error()
	}
	return nil
}

// lend finds what the checkout has of the project's dependency folders, its
// submodules and the files that the policy names. None may cover a part of the tree.
func (r *runner) lend() {
	names := slices.Concat(r.job.Project.Needs, r.Checks.Lend)
	for file, entry := range r.job.view.files {
		if entry.Mode == git.ModeModule {
			names = append(names, file)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		name = path.Clean(name)
		_, inTree := os.Lstat(filepath.Join(r.space.top, name))
		if from := filepath.Join(r.LendFrom, name); stampOf(from) != "" && (inTree != nil || r.job.view.files[name].Mode == git.ModeModule) {
			r.loans = append(r.loans, sandbox.Loan{From: from, At: name, Scratch: path.Base(name) == "node_modules"})
			r.outcome.Lent = append(r.outcome.Lent, name)
		}
	}
}

// step runs one of the project's commands. For the tests, it returns their report.
func (r *runner) step(ctx context.Context, name, command string) (report.Report, error) {
	kind := active
	if r.ranCode = r.ranCode || !slices.Contains(r.job.Project.Inert, name); !r.ranCode { // or the export may have been altered
		kind = inert
	}
	return r.finish(name, command, r.start(ctx, r.at.Shell(command, name == "test"), kind))
}

// finish waits for one of the project's commands, and records what it did.
func (r *runner) finish(name, command string, running *process) (results report.Report, err error) {
	p, o := r.job.Project, r.outcome
	s := rules.Step{Step: evidence.Step{Name: name, Command: command}}
	if p.Dir != "." {
		s.Project = p.Dir
	}
	result, output, err := running.wait(r.progress, r.job.title+": "+s.String())
	if err != nil {
		return results, err
	}
	shown := r.at.Tidy(string(output))
	if name == "test" {
		results, shown = r.at.Results(output)
	}
	fmt.Fprintf(&r.log, "$ %s\n%s[exit %d]\n\n", command, report.Plain(shown), result.Exit)
	if s.Exit, s.Limit = result.Exit, string(result.Limit); s.Failed() || len(results.Results) == 0 {
		s.Output = shown[max(0, len(shown)-1<<20):]
	}
	o.Steps, o.Level, o.Gaps = append(o.Steps, s), result.Level, result.Gaps
	if s.Failed() {
		o.Denials = append(o.Denials, result.Denials...)
	}
	return results, nil
}

func together(tasks ...func()) {
	var group sync.WaitGroup
	for _, task := range tasks {
		group.Go(task)
	}
	group.Wait()
}
