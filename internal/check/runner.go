package check

import (
	"bytes"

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

	"steersman/internal/check/gocache"
	"steersman/internal/check/report"
	"steersman/internal/check/rules"
	"steersman/internal/check/source"
	"steersman/internal/check/stack"
	"steersman/internal/disk"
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
}

func (r *runner) run(ctx context.Context) (err error) {
	j, p, o := r.job, r.job.Project, r.outcome
	if r.space == nil {
		if r.space, err = r.shelf.workspace(filepath.Base(r.Objects.Repo().Main())); err != nil {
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
	for _, s := range []struct {
		name, command string
		wanted        bool
	}{{"setup", p.Setup, true}, {"build", p.Build, j.Build || !slices.Contains(p.Inert, "build") && p.Stack != "rust"}, {"lint", p.Lint, j.Lint}} {
		if s.wanted && s.command != "" {
			if _, err := r.step(ctx, s.name, s.command); err != nil || o.step(s.name).Failed() && s.name != "lint" {
				return err
			}
		}
	}
	if !j.Tests || p.Test == "" {
		return nil
	}
	if err := errors.Join(w.empty("out"), r.at.ClearReports()); err != nil {
		return err
	}
	if o.Report, err = r.step(ctx, "test", r.at.TestCommand()); err != nil || len(j.Cover) == 0 {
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

// seedGo has Go's library and the project's dependencies compiled, or borrowed
// from the user's cache, before any test runs with that cache out of its sight.
func (r *runner) seedGo(ctx context.Context) error {
	p := r.job.Project
	if !slices.Contains(p.Languages, source.Go) || !r.job.Tests || stack.Program("go") == "" {
		return nil
	}
	mark := r.shelf.path("go", digest(p.Dir, stampOf(stack.Program("go")), variables(r.Grants))[:16])
	if stampOf(mark) != "" {
		return nil
	}
	const compile = "go list -e -export -deps -test ./... runtime/coverage >/dev/null"
	if result, output, err := r.command(ctx, compile, "compiling dependencies", true); err != nil || result.Exit != 0 {
		fmt.Fprintf(&r.log, "$ %s\n%s[exit %d]\n\n", compile, output, result.Exit)
		return err
	}
	return disk.WriteCache(mark, nil)
}

// step runs one of the project's commands. For the tests, it returns their report.
func (r *runner) step(ctx context.Context, name, command string) (results report.Report, err error) {
	p, o := r.job.Project, r.outcome
	s := rules.Step{Step: evidence.Step{Name: name, Command: command}}
	if p.Dir != "." {
		s.Project = p.Dir
	}
	result, output, err := r.command(ctx, r.at.Shell(command, name == "test"), s.String(), slices.Contains(p.Inert, name))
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

// command runs a script in the sandbox. What it leaves in a cache is kept only
// if it runs the base's code, or is inert and runs no code of the project at all.
func (r *runner) command(ctx context.Context, script, what string, inert bool) (sandbox.Result, []byte, error) {
	w := r.space
	// Once changed code has run, it may have altered the export too.
	inert = inert && !w.sealed
	trusted := inert || r.job.view.id == r.Base
	self, err := os.Executable()
	shared, seed := r.shelf.path("go", "built"), r.shelf.path("go", "borrowed")
	if err = errors.Join(err, os.MkdirAll(shared, 0o700), os.MkdirAll(seed, 0o700)); err == nil && !trusted {
		err = w.seal()
	}
	if err != nil {
		return sandbox.Result{}, nil, err
	}
	output := &capture{}
	c := sandbox.Command{
		Args: []string{"sh", "-c", script}, Dir: r.at.Folder(), Checkout: w.top, Stdout: output, Stderr: output,
		Timeout: r.Checks.Limit(), Unconfined: r.Unconfined, Grants: r.Grants, Repo: r.Objects.Repo(), Hidden: r.Hidden, Lent: r.loans,
		Cache: w.path("cache"), Writable: []string{w.path("out"), w.path("go")}, Readable: []string{w.path("tools"), self, seed},
		Unset: append([]string{"STEER_*", "GOCACHEPROG", "NODE_TEST_CONTEXT", "PYTEST_CURRENT_TEST"}, git.Steering...),
	}
	if r.Commit != "" {
		c.Readable = append(c.Readable, r.Objects.Repo().Private("objects"))
	}
	layers := gocache.Layers{Top: shared, Below: []string{seed}}
	if trusted {
		c.Writable = append(c.Writable, shared)
	} else {
		layers, c.Readable = gocache.Layers{Top: w.path("go"), Below: []string{seed, shared}}, append(c.Readable, shared)
	}
	if users := gocache.Users(); inert && users != "" {
		layers.Users, layers.Borrowed, c.Readable = users, filepath.Join(w.path("out"), "borrowed"), append(c.Readable, users)
		defer layers.Adopt(seed)
	}
	// A go before 1.24 knows only GOCACHE.
	c.Env = []string{"GOCACHEPROG=" + goCacheProgram(self, layers), "GOCACHE=" + layers.Top, "STEER_CACHE=" + w.path("cache"), "NO_COLOR=1",
		"GO_TELEMETRY_CHILD=2"} // or go, in a new home each time, starts a process to look after its counters
	defer r.showProgress(what, output)()
	result, err := sandbox.Run(ctx, c)
	return result, output.bytes(), err
}

// showProgress says what is running once that has taken a while, until stop is called.
func (r *runner) showProgress(what string, output *capture) (stop func()) {
	done, ended, start := make(chan struct{}), make(chan struct{}), time.Now()
	go func() {
		defer close(ended)
		for wait := 2 * time.Second; ; wait = min(max(2*wait, 10*time.Second), time.Minute) {
			select {
			case <-done:
				return
			case <-time.After(wait):
			}
			fmt.Fprintf(r.progress, "%s: %s, %v so far, %d lines of output\n", r.job.title, what, time.Since(start).Round(time.Second), bytes.Count(output.bytes(), []byte("\n")))
		}
	}()
	return func() { close(done); <-ended }
}

// Output beyond this is dropped. Where the report is in it, that shows as cut short.
const mostOutput = 256 << 20

// capture collects output while progress looks at it.
type capture struct {
	mu   sync.Mutex
	data []byte
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.data = append(c.data, p[:min(len(p), mostOutput-len(c.data))]...)
	return len(p), nil
}

func (c *capture) bytes() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.data
}

func together(tasks ...func()) {
	var group sync.WaitGroup
	for _, task := range tasks {
		group.Go(task)
	}
	group.Wait()
}
