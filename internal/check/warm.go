package check

import (
	"context"
	"errors"
	"path"
	"slices"

	"steersman/internal/check/report"
	"steersman/internal/check/source"
	"steersman/internal/disk"
)

// seedGo has Go's library and the project's dependencies compiled, or borrowed
// from the user's cache, which no test is let see.
func (r *runner) seedGo(ctx context.Context) error {
	p := r.job.Project
	if !slices.Contains(p.Languages, source.Go) || disk.Program("go") == "" {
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
	if _, _, err := r.start(ctx, script, borrowing).wait(r.progress, r.job.title+": compiling dependencies"); err != nil {
		return err
	}
	return disk.WriteCache(mark, nil)
}

// headStart sets Go's tests compiling while the build and the lint run, since
// those leave cores idle. Tests runs the tests, in any project; stop ends
// whatever is still under way.
//
// What a run of changed code compiles is thrown away, and measuring another set
// of packages means compiling every test again. So the first check to measure a
// set only compiles, into the cache that is kept. Later ones start the tests
// themselves, and hold each test program back until the other commands have ended.
func (r *runner) headStart(ctx context.Context) (tests func() (report.Report, error), stop func(), err error) {
	command := r.at.TestCommand()
	inTurn := func() (report.Report, error) {
		if err := errors.Join(r.space.empty("out"), r.at.ClearReports()); err != nil {
			return report.Report{}, err
		}
		return r.step(ctx, "test", command)
	}
	if !r.job.Tests || !r.job.Lint || !r.at.CompilesApart() {
		return inTurn, func() {}, nil
	}
	var early *process
	ctx, cancel := context.WithCancel(ctx)
	stop = func() {
		cancel()
		<-early.ended
	}
	compile := r.at.CompileTests()
	if mark := r.shelf.path("go", digest(r.job.Project.Dir, compile, r.Base, r.machine)[:16]); stampOf(mark) == "" {
		early = r.start(ctx, compile, inert)
		return func() (report.Report, error) {
			// What fails here fails again in the tests.
			if _, _, err := early.wait(r.progress, r.job.title+": compiling the tests"); err != nil {
				return report.Report{}, err
			}
			if err := disk.WriteCache(mark, nil); err != nil {
				return report.Report{}, err
			}
			return inTurn()
		}, stop, nil
	}
	if err := errors.Join(r.at.ClearReports(), r.at.Hold()); err != nil {
		cancel()
		return nil, nil, err
	}
	early = r.start(ctx, r.at.HeldTests(), active)
	return func() (report.Report, error) {
		if err := r.at.Release(); err != nil {
			return report.Report{}, err
		}
		r.ranCode = true
		return r.finish("test", command, early)
	}, stop, nil
}
