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
// from the user's cache, which no test is let see.
func (r *runner) seedGo(ctx context.Context) error {
	p := r.job.Project
	if !slices.Contains(p.Languages, source.Go) || stack.Program("go") == "" {
		return nil
	}
	mark := r.shelf.path("go", digest(p.Dir, r.job.view.files[path.Join(p.Dir, "go.sum")], r.machine)[:16])
	if stampOf(mark) != "" {
		return nil
	}
	script := "go list -buildvcs=false -e -export -deps -test ./... runtime/coverage"
	if slices.Contains(p.Inert, "lint") {
		script += "; " + p.Lint
	}
	// What fails here fails again in its own step.
	if _, _, err := r.command(ctx, script, "compiling dependencies", borrowing); err != nil {
		return err
	}
	return disk.WriteCache(mark, nil)
}

// nature is how much of the project's own code a command runs.
type nature int

const (
	active    nature = iota // any
	inert                   // none: it only compiles
	borrowing               // none, and it may read the user's Go cache
)

// step runs one of the project's commands. For the tests, it returns their report.
func (r *runner) step(ctx context.Context, name, command string) (results report.Report, err error) {
	p, o := r.job.Project, r.outcome
	s := rules.Step{Step: evidence.Step{Name: name, Command: command}}
	if p.Dir != "." {
		s.Project = p.Dir
	}
	kind := active
	if slices.Contains(p.Inert, name) {
		kind = inert
	}
	result, output, err := r.command(ctx, r.at.Shell(command, name == "test"), s.String(), kind)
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
// if it runs the base's code, or none of the project's.
func (r *runner) command(ctx context.Context, script, what string, kind nature) (sandbox.Result, []byte, error) {
	w := r.space
	if r.ranCode { // which may have altered the export
		kind = active
	}
	r.ranCode = kind == active
	trusted := kind != active || r.job.view.id == r.Base
	self, err := os.Executable()
	// Go's cache is in layers: what only compilers wrote, what the base's tests added, and this run's own.
	compiled, tested := r.shelf.path("go", "compiled"), w.path("go-base")
	if err = errors.Join(err, os.MkdirAll(compiled, 0o700), os.MkdirAll(tested, 0o700)); err == nil && !trusted {
		err = w.seal()
	}
	if err != nil {
		return sandbox.Result{}, nil, err
	}
	output := &capture{}
	c := sandbox.Command{
		Args: []string{"sh", "-c", script}, Dir: r.at.Folder(), Checkout: w.top, Stdout: output, Stderr: output,
		Timeout: min(r.Checks.Limit(), cmp.Or(r.job.limit, r.Checks.Limit())), Unconfined: r.Unconfined, Grants: r.Grants, Repo: r.Objects.Repo(), Hidden: r.Hidden, Lent: r.loans,
		Cache: w.path("cache"), Writable: []string{w.path("out")}, Readable: []string{w.path("tools"), self},
		Unset: append([]string{"STEER_*", "GOCACHEPROG", "NODE_TEST_CONTEXT", "PYTEST_CURRENT_TEST"}, git.Steering...),
	}
	if r.Commit != "" {
		c.Readable = append(c.Readable, r.Objects.Stores()...)
	}
	layers := gocache.Layers{Top: compiled}
	switch users := gocache.Users(); {
	case kind == borrowing && users != "":
		layers.Users, layers.Borrowed, c.Readable = users, filepath.Join(w.path("out"), "borrowed"), append(c.Readable, users)
		defer layers.Adopt(compiled)
	case kind != active:
	case trusted:
		layers = gocache.Layers{Top: tested, Below: []string{compiled}}
	default:
		layers = gocache.Layers{Top: w.path("go"), Below: []string{compiled, tested}}
	}
	layers.Signpost()
	c.Writable, c.Readable = append(c.Writable, layers.Top), append(c.Readable, layers.Below...)
	c.Env = []string{"GOCACHE=" + layers.Top, "STEER_CACHE=" + w.path("cache"), "NO_COLOR=1",
		"GO_TELEMETRY_CHILD=2"} // or go, in a new home each time, starts a process to look after its counters
	if len(layers.Below) > 0 || layers.Users != "" {
		c.Env = append(c.Env, "GOCACHEPROG="+goCacheProgram(self, layers))
	}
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
