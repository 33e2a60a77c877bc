package check

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"steersman/internal/check/report"
	"steersman/internal/check/stack"
	"steersman/internal/evidence"
	"steersman/internal/policy"
	"steersman/internal/text"
)

// Probed is one run of a command that the caller chose.
type Probed struct {
	*evidence.Evidence
	Output         string
	Passed, Failed []evidence.Test // if the command reached a runner that steer knows
}

// Probe runs a command on a clean export of r.Tree, as a check runs a project's
// tests, but always anew. The evidence passes if the command exits with 0 and
// no test fails. It is inconclusive if the command could not run to its end.
func Probe(ctx context.Context, r Request, command string) (*Probed, error) {
	given := policy.Commands{Setup: r.Checks.Setup, Build: policy.None, Lint: policy.None, Test: command}
	r.Checks.Commands, r.Checks.Projects, r.Fresh = given, nil, true
	c, err := newChecker(r)
	if err != nil {
		return nil, err
	}
	defer func() { c.space.release() }()
	v := &view{id: r.Tree}
	if v.files, err = r.Objects.List(ctx, r.Tree); err != nil {
		return nil, err
	}
	v.landmarks = stack.Landmarks(maps.Keys(v.files))
	v.projects = stack.Detect(stack.Tree{Files: v.files, Landmarks: v.landmarks, Read: c.reader(ctx, v), Host: c.LendFrom}, r.Checks)
	o, err := c.measure(ctx, job{Project: v.projects[0], Tests: true, view: v, title: "the verifier"})
	if err != nil {
		return nil, err
	}
	e := &evidence.Evidence{
		Result: evidence.Pass, Tree: r.Tree, Base: r.Base, Definition: c.definition(), Sandbox: string(o.Level),
		Gaps: o.Gaps, Grants: r.Grants, Lent: o.Lent, Denials: o.Denials, Findings: []evidence.Finding{},
	}
	p := &Probed{Evidence: e}
	for _, result := range o.Report.Results {
		switch {
		case result.Red():
			p.Failed = append(p.Failed, result.Test)
		case result.Status == report.Passed:
			p.Passed = append(p.Passed, result.Test)
		default:
			e.Tests.Skipped++
		}
	}
	e.Tests.Passed, e.Tests.Failed = len(p.Passed), len(p.Failed)
	for _, s := range o.Steps {
		e.Steps = append(e.Steps, s.Step)
	}
	last := o.Steps[len(o.Steps)-1]
	switch p.Output = report.Plain(last.Output); {
	case last.Limit != "":
		e.Result, e.Cause = evidence.Inconclusive, "it was stopped at the sandbox's limit of "+last.Limit
	case last.Name != "test":
		e.Result, e.Cause = evidence.Inconclusive, "the project's "+last.Name+" failed: "+report.Gist(p.Output)
	case slices.Contains([]int{126, 127}, last.Exit):
		e.Result, e.Cause = evidence.Inconclusive, "it could not be run: "+text.NoBreakNoted(report.Gist(p.Output))
	case !o.green():
		e.Result = evidence.Fail
	}
	if p.Output == "" && last.Name == "test" { // a step whose tests passed keeps its output only in the log
		log, err := os.ReadFile(c.shelf.path("kept", o.Key+".log"))
		if err != nil {
			return nil, err
		}
		_, p.Output, _ = strings.Cut(string(log), "$ "+last.Command+"\n")
		p.Output = p.Output[:max(strings.LastIndex(p.Output, "[exit "), 0)]
	}
	e.Log, err = c.shelf.writeLog(c.key, c.outcomes)
	return p, err
}
