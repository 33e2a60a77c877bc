package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"steersman/internal/check/report"
	"steersman/internal/check/rules"
	"steersman/internal/check/source"
	"steersman/internal/check/stack"
	"steersman/internal/evidence"
)

// trial gathers the evidence on one change.
type trial struct {
	*checker
	base, head *view
	tests      rules.Tests
	e          *evidence.Evidence
	lines      report.Lines
	// unsearched are the base's tests in projects whose run was not whole.
	unsearched map[evidence.Test]bool
	// owners holds the head's project for each of its tests' suites.
	owners   map[string]stack.Project
	longest  time.Duration // of the change's own runs
	untested []int         // the projects that have no tests
	stopped  []rules.Stop
	blind    bool     // some tests could not be run
	failed   []string // what failed commands printed
}

func (c *checker) judge(ctx context.Context) (*evidence.Evidence, error) {
	base, head, change, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	t := &trial{checker: c, base: base, head: head, tests: rules.Tests{Change: change, Criteria: c.Criteria},
		lines: report.Lines{}, unsearched: map[evidence.Test]bool{}, owners: map[string]stack.Project{}}
	t.e = &evidence.Evidence{Tree: c.Tree, Base: c.Base, Definition: c.definition(), Grants: c.Grants, Steps: []evidence.Step{}, Findings: []evidence.Finding{}}
	t.find(rules.Unchanged(c.Task, change))
	var scripts []string
	for _, p := range slices.Concat(base.projects, head.projects) {
		scripts = append(scripts, change.Scripts(p.Dir, []string{p.Setup, p.Build, p.Lint, p.Test, p.Coverage}, c.reader(ctx, base))...)
	}
	for _, pair := range pairs(base.projects, head.projects) {
		if err := t.project(ctx, pair); err != nil {
			return nil, err
		}
	}
	t.take(t.tests.Failing())
	for _, r := range rules.Failures(t.tests.Head) {
		t.failed = append(t.failed, r.Output)
	}
	t.take(rules.Local(t.e.Findings, t.failed, t.ignored))
	t.take(change.Behind(t.stopped, t.lines))
	if !t.blind && len(t.unsearched) == 0 {
		t.find(t.tests.NeverRun())
	}
	t.find(rules.Untested(slices.DeleteFunc(change.Code(), func(file string) bool {
		owner := stack.Owner(head.projects, file)
		return owner >= 0 && !slices.Contains(t.untested, owner)
	}), t.lines, t.tests.Head))
	if err := t.replay(ctx, scripts); err != nil {
		return nil, err
	}
	searched := t.tests
	searched.Base = slices.DeleteFunc(slices.Clone(searched.Base), func(r report.Result) bool { return t.unsearched[r.Test] })
	t.find(searched.Lost())
	proof, err := t.prove(ctx)
	if err != nil {
		return nil, err
	}
	var findings []evidence.Finding
	t.e.Criteria, findings = t.tests.Judge(proof, t.blind)
	t.find(findings)
	t.find(rules.Eased(c.Began, c.Criteria))
	t.find(change.Settings(scripts))
	t.find(change.Patterns())
	t.find(t.hardCoded(ctx))
	t.e.Coverage, findings = change.Coverage(t.lines, c.Checks.CoverageFloor)
	t.find(findings)
	t.find(change.Learned(c.Learned, t.e.Findings))
	t.sumUp()
	return t.e.Waive(nil), c.readErr
}

func (t *trial) find(findings []evidence.Finding) { t.e.Findings = append(t.e.Findings, findings...) }

func (t *trial) take(v rules.Verdict) {
	t.find(v.Findings)
	t.e.Cause = cmp.Or(t.e.Cause, v.Cause)
}

func (t *trial) sumUp() {
	e := t.e
	e.Tests = rules.Count(t.tests.Head)
	names := make([]evidence.Seen, len(t.tests.Head))
	for i, r := range t.tests.Head {
		names[i] = evidence.Seen{Test: r.Test, Green: r.Ran() && !r.Red(), Red: r.Red()}
	}
	e.SetTests(names)
	switch {
	case e.Cause != "" || e.Tests.Passed > 0:
	case len(e.Steps) == 0:
		e.Cause = "no tests were found; add some, or set checks.test in steer.yaml and commit it (with an approver, sign it too)"
	default:
		e.Cause = "no test passed, so nothing shows that the code works"
	}
	slices.Sort(e.Lent)
	e.Lent = slices.Compact(e.Lent)
	slices.SortStableFunc(e.Findings, func(a, b evidence.Finding) int { return cmp.Compare(a.ID, b.ID) })
}

// pair is one project on the base and in the tree. Either may be nil.
type pair struct {
	old, now *stack.Project
	index    int // of now
}

func pairs(base, head []stack.Project) []pair {
	all, taken := make([]pair, len(head)), map[int]bool{}
	for _, moved := range []bool{false, true} {
		for i := range head {
			all[i].now, all[i].index = &head[i], i
			for k := range base {
				if all[i].old == nil && !taken[k] && base[k].Language() == head[i].Language() && (moved || base[k].Dir == head[i].Dir) {
					all[i].old, taken[k] = &base[k], true
				}
			}
		}
	}
	for k := range base {
		if !taken[k] {
			all = append(all, pair{old: &base[k]})
		}
	}
	return all
}

// baseJob lints only where that fills a cache for the change's lint.
func baseJob(v *view, p stack.Project) job {
	lint := p.Stack == "rust" || p.Stack == "go" && !slices.Contains(p.Inert, "lint")
	return job{Project: p, view: v, Tests: true, Lint: lint, Build: p.Stack == "rust", title: "the base"}
}

// touches reports whether the change has code that the project at index must answer for.
func (t *trial) touches(index int) bool {
	return slices.ContainsFunc(t.tests.Change.Code(), func(file string) bool { return stack.Owner(t.head.projects, file) == index })
}

// project runs one project's commands on the base and on the change.
func (t *trial) project(ctx context.Context, pr pair) (err error) {
	was, same := &outcome{}, false
	if pr.old != nil && pr.now != nil {
		oldKey, oldErr := t.keyOf(ctx, baseJob(t.base, *pr.old))
		newKey, newErr := t.keyOf(ctx, baseJob(t.head, *pr.now))
		if same, err = oldKey == newKey && (!t.Fresh || t.Base == t.Tree), errors.Join(oldErr, newErr); err != nil {
			return err
		}
	}
	if pr.old != nil && pr.old.Test != "" && !same {
		if was, err = t.measure(ctx, baseJob(t.base, *pr.old)); err != nil {
			return err
		}
	}
	if pr.now == nil || pr.now.Test == "" && pr.now.Stack != "" && !t.touches(pr.index) {
		t.tests.Base = append(t.tests.Base, was.Report.Results...)
		return nil
	}
	j := job{Project: *pr.now, view: t.head, Build: true, Lint: true, Tests: true, title: "the change"}
	for _, file := range t.tests.Change.Code() {
		if stack.Owner(t.head.projects, file) == pr.index && pr.now.Measures() {
			j.Cover = append(j.Cover, file)
		}
	}
	if same {
		j.view = t.base
	}
	is, err := t.measure(ctx, j)
	if err != nil {
		return err
	}
	if same {
		was = is
	}
	t.tests.Base = append(t.tests.Base, was.Report.Results...)
	t.record(is, j)
	v, whole, err := t.commands(ctx, pr, j.Cover, was, is)
	if err != nil {
		return err
	}
	// A project that gives no answer on the base either, and that the change leaves alone, does not stand in its way.
	idle := len(is.Report.Results) == 0 && is.green() && (!t.touches(pr.index) || t.Checks.CoverageFloor == 0)
	if idle {
		t.untested = append(t.untested, pr.index)
	}
	apart := len(t.tests.Change) > 0 && !slices.ContainsFunc(t.tests.Change, func(f rules.File) bool {
		return stack.Within(f.Path, j.Project.Dir) || stack.Within(f.From, j.Project.Dir)
	})
	refused := slices.ContainsFunc(v.Findings, func(f evidence.Finding) bool { return f.Action == evidence.Refuse })
	if v.Cause != "" && !refused && len(t.head.projects) > 1 && (idle || apart) {
		v = rules.Unchecked(j.Project.Dir, v.Cause, idle)
	}
	t.take(v)
	t.blind = t.blind || v.Cause != "" && !is.green()
	if !whole {
		for _, r := range was.Report.Results {
			t.unsearched[r.Test] = true
		}
	}
	results, err := t.settle(ctx, j, pr.old, was, is)
	t.tests.Head = append(t.tests.Head, results...)
	if !same {
		t.stopped = append(t.stopped, t.tests.Stops(j.Project.Test+" "+j.Project.Script, results)...)
	}
	if err != nil || !is.green() || !same && slices.ContainsFunc(t.tests.Change, dependencies) {
		return err
	}
	// This tree is likely to be the next base.
	key, err := t.keyOf(ctx, baseJob(j.view, j.Project))
	if err != nil {
		return err
	}
	return t.shelf.save(key, is, lifeOfGreen)
}

// dependencies reports whether f is one whose change the caches must catch up
// with, which takes a run of its tree as the base.
func dependencies(f rules.File) bool {
	return slices.Contains([]string{"Cargo.toml", "Cargo.lock", "pom.xml", "go.mod"}, path.Base(f.Path))
}

// record puts the change's own run into the evidence.
func (t *trial) record(o *outcome, j job) {
	e := t.e
	t.longest = max(t.longest, o.Took)
	for _, s := range o.Steps {
		if e.Steps = append(e.Steps, s.Step); s.Failed() && s.Name != "lint" {
			t.failed = append(t.failed, report.Gist(s.Output))
		}
	}
	e.Sandbox, e.Gaps, e.Lent, e.Denials = cmp.Or(string(o.Level), e.Sandbox), o.Gaps, append(e.Lent, o.Lent...), append(e.Denials, o.Denials...)
	for _, r := range o.Report.Results {
		t.owners[r.Suite] = j.Project
	}
	// A suite that broke measured nothing, and is refused for that.
	if !slices.ContainsFunc(o.Report.Results, func(r report.Result) bool { return r.Name == "" && !t.redOnBase(r.Test) }) {
		maps.Copy(t.lines, o.Lines)
	}
	if i := slices.IndexFunc(j.Cover, func(file string) bool { return o.Lines[file] == nil }); i >= 0 && t.Checks.CoverageFloor > 0 && len(o.Report.Results) > 0 {
		t.take(rules.Verdict{Cause: fmt.Sprintf("the policy has a coverage floor, and %s; install the runner's coverage tool, or set checks.coverage in steer.yaml",
			cmp.Or(o.Unread, "nothing measured "+j.Cover[i]))})
	} else if o.Unread != "" {
		t.find(rules.Unread(j.Project.Dir, o.Unread))
	}
}

func (t *trial) redOnBase(test evidence.Test) bool {
	return slices.ContainsFunc(t.tests.Base, func(r report.Result) bool { return r.Test == test && r.Red() })
}

// commands judges a project's commands, and reports whether its tests ran to their end.
func (t *trial) commands(ctx context.Context, pr pair, changed []string, was, is *outcome) (v rules.Verdict, whole bool, err error) {
	for _, name := range []string{"setup", "build", "lint"} {
		if !is.step(name).Failed() {
			continue
		}
		before := was
		if was.step(name).Command == "" && pr.old != nil && !was.step("setup").Failed() {
			j := job{Project: *pr.old, view: t.base, Build: true, Lint: name == "lint", title: "the base"}
			if pr.old.Language() == source.Python {
				j.Cover = changed
			}
			if before, err = t.measure(ctx, j); err != nil {
				return v, false, err
			}
		}
		if name != "lint" {
			return rules.Unbuilt(is.step(name), before.step(name)), false, nil
		}
		t.find(rules.Lint(is.step(name), before.step(name), t.tests.Change))
	}
	if pr.now.Test == "" {
		if t.touches(pr.index) {
			v.Cause = fmt.Sprintf("the %s code in %s has no tests; add some, or set checks.test in steer.yaml", pr.now.Language(), pr.now.Dir)
		}
		return v, true, nil
	}
	if was != is {
		t.find(rules.Unmeasured(was.Steps, was.tests()))
	}
	v, whole = rules.Whole(is.tests(), was.tests())
	return v, whole, nil
}
