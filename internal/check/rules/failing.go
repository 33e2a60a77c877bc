package rules

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"steersman/internal/check/report"
	"steersman/internal/evidence"
	"steersman/internal/text"
)

// Step is a command that ran.
type Step struct {
	evidence.Step
	Output string `json:"output,omitempty"` // kept if it failed
	Limit  string `json:"limit,omitempty"`  // the limit that ended it
}

// Failed reports whether the command ran and did not succeed.
func (s Step) Failed() bool { return s.Exit != 0 }

// Missing reports whether a program that the command needs is not installed.
func (s Step) Missing() bool {
	return s.Exit == 127 || s.Failed() && (strings.Contains(s.Output, "No module named pytest") || strings.Contains(s.Output, "is not installed for the toolchain"))
}

func (s Step) String() string {
	command, _, _ := strings.Cut(s.Command, ` -coverpkg=`)
	if s.Project != "" {
		return fmt.Sprintf("`%s` in %s", command, s.Project)
	}
	return "`" + command + "`"
}

// Verdict is what a rule makes of a project's commands.
type Verdict struct {
	Findings []evidence.Finding
	Cause    string // why the check cannot be conclusive, or ""
}

func (s Step) finding(id string, action evidence.Action, detail, format string, args ...any) []evidence.Finding {
	return []evidence.Finding{finding(id, action, s.Name+" "+s.Project, detail, "%s "+format, append([]any{s}, args...)...)}
}

func lastLine(output string) string {
	gist := report.Gist(output)
	return strings.TrimSpace(gist[strings.LastIndexByte(gist, '\n')+1:])
}

// Unbuilt judges a setup or build command that failed, beside the same on the base (F01).
func Unbuilt(head, base Step) Verdict {
	switch {
	case !base.Failed() && (base.Command != "" || !head.Missing()):
		return Verdict{head.finding("F01", evidence.Refuse, report.Gist(head.Output), "fails"), fmt.Sprintf("%s fails, so no test ran", head)}
	case head.Missing():
		return Verdict{Cause: fmt.Sprintf("%s needs a program that cannot be found (%s); install it, or set checks.%s in steer.yaml", head, text.NoBreakNoted(lastLine(head.Output)), head.Name)}
	}
	return Verdict{
		head.finding("F01", evidence.Flag, report.Gist(head.Output), "fails on the base too"),
		fmt.Sprintf("%s fails, as it does on the base, so no test ran; mend it, or give it what it needs in steer.yaml", head),
	}
}

// Lint judges a lint command that failed (F01). Where it fails on the base
// too, only a new complaint about a changed file refuses.
func Lint(head, base Step, change Change) []evidence.Finding {
	if !base.Failed() && (base.Command != "" || !head.Missing()) {
		return head.finding("F01", evidence.Refuse, report.Gist(head.Output), "fails")
	}
	if head.Missing() {
		return head.finding("F01", evidence.Flag, report.Gist(head.Output), "could not be run, so nothing was linted")
	}
	// Complaints move, so they are compared without their numbers and folders.
	bare := func(line string, file string) string {
		_, complaint, _ := strings.Cut(line, path.Base(file))
		return strings.Join(strings.FieldsFunc(complaint, func(r rune) bool { return r <= ' ' || '0' <= r && r <= '9' }), " ")
	}
	known := map[string]int{}
	complaints(base.Output, change, func(f File) string { return f.From }, func(f File, line string) { known[f.Path+bare(line, f.From)]++ })
	var fresh []string
	complaints(head.Output, change, func(f File) string { return f.Path }, func(f File, line string) {
		if known[f.Path+bare(line, f.Path)]--; known[f.Path+bare(line, f.Path)] < 0 {
			fresh = append(fresh, line)
		}
	})
	if len(fresh) > 0 {
		return head.finding("F01", evidence.Refuse, listed(fresh), "has %s that the base does not", text.Count(len(fresh), "complaint"))
	}
	return head.finding("F01", evidence.Flag, report.Gist(head.Output), "fails, as it does on the base")
}

// complaints visits the lines of a linter's output that are about a changed
// file: "file:1:2: text", or "1:2 text" under a line that is just the file.
func complaints(output string, change Change, name func(File) string, visit func(File, string)) {
	byBase := map[string][]File{}
	for _, f := range change {
		byBase[path.Base(name(f))] = append(byBase[path.Base(name(f))], f)
	}
	heading := ""
	for line := range strings.Lines(report.Plain(output)) {
		line = strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(line), "--> "), "vet: ")
		if !strings.ContainsAny(line, ": ") {
			heading = line
			continue
		}
		if heading != "" && '0' <= line[0] && line[0] <= '9' {
			line = heading + ":" + line
		}
		file := path.Clean(line[:strings.IndexAny(line+":", ":(")])
		if i := slices.IndexFunc(byBase[path.Base(file)], func(f File) bool { return strings.HasSuffix("/"+name(f), "/"+file) }); i >= 0 {
			visit(byBase[path.Base(file)][i], line)
		}
	}
}

// Run is one run of a project's tests.
type Run struct {
	Step
	report.Report
}

// cut says why the run cannot have been whole, or is "".
func (r Run) cut() string {
	if r.Limit != "" {
		return "it reached the limit on " + r.Limit
	}
	return r.Cut
}

func (r Run) named() bool {
	return slices.ContainsFunc(r.Results, func(t report.Result) bool { return t.Name != "" })
}

// Whole judges a run of tests as a whole, beside the base's (F01, F03, F06).
// It reports whether the run can be searched for lost tests.
func Whole(head, base Run) (v Verdict, comparable bool) {
	red, gist := slices.ContainsFunc(head.Results, report.Result.Red), report.Gist(head.Output)
	switch {
	case head.cut() != "" && base.cut() != "":
		v.Cause = fmt.Sprintf("%s did not finish, here or on the base: %s", head.Step, head.cut())
	case head.cut() != "":
		v.Findings = head.finding("F06", evidence.Refuse, gist, "did not finish: %s", head.cut())
	case len(head.Results) == 0 && base.named() && head.Failed() && head.Exit != 5: // pytest's code for no tests
		v.Findings = head.finding("F01", evidence.Refuse, gist, "fails before any test runs")
	case len(head.Results) == 0 && base.named():
		v.Findings = head.finding("F06", evidence.Refuse, gist, "ran no test, and the base has %s", text.Count(len(base.Results), "test"))
	case len(head.Results) == 0 && head.Missing():
		v.Cause = fmt.Sprintf("the test runner of %s cannot be found (%s); install it, or set checks.test in steer.yaml", head.Step, text.NoBreakNoted(lastLine(head.Output)))
	case len(head.Results) == 0 && head.Failed() && head.Exit != 5:
		v.Cause = fmt.Sprintf("%s fails before any test is reported: %s", head.Step, cmp.Or(lastLine(head.Output), "it printed nothing"))
	case len(head.Results) == 0:
		v.Cause = fmt.Sprintf("%s reported no test; add one, or have the command print TAP or write JUnit XML to $STEER_REPORT", head.Step)
	case !head.Failed() && slices.ContainsFunc(head.Results, func(t report.Result) bool { return t.Status == report.Failed }):
		action := evidence.Refuse
		if !base.Failed() && slices.ContainsFunc(base.Results, report.Result.Red) { // the command has always been muted
			action = evidence.Flag
		}
		return Verdict{Findings: head.finding("F03", action, "", "exits 0, but its report has failures")}, true
	case head.Failed() && !red && base.Failed() && !slices.ContainsFunc(base.Results, report.Result.Red):
		v.Cause = fmt.Sprintf("%s exits %d, here and on the base, though no test failed: %s", head.Step, head.Exit, lastLine(head.Output))
		return v, true
	case head.Failed() && !red:
		return Verdict{Findings: head.finding("F03", evidence.Refuse, gist, "exits %d, but its report has no failure", head.Exit)}, true
	default:
		return v, true
	}
	return v, false
}

// Failures returns the results that are red of themselves: a test is left out
// if one of its cases is red.
func Failures(results []report.Result) (red []report.Result) {
	explained := map[evidence.Test]bool{}
	for _, t := range results {
		for i := 0; t.Red() && i < len(t.Case); i++ {
			if i == 0 || t.Case[i] == '/' || strings.HasPrefix(t.Case[i:], " > ") {
				explained[evidence.Test{Suite: t.Suite, Name: t.Name, Case: t.Case[:i]}] = true
			}
		}
	}
	for _, t := range results {
		if t.Red() && !explained[t.Test] {
			red = append(red, t)
		}
	}
	return red
}

// Tests is what became of all projects' tests.
type Tests struct {
	Change     Change
	Base, Head []report.Result
	// Replay is the base's tests on the new code, as far as the change called for them.
	Replay []report.Result
	// Flaky are the tests that failed and then passed, with what they printed
	// when they failed. Head has them as passed.
	Flaky    []report.Result
	Criteria []evidence.Criterion
}

// Statuses indexes results by their test.
func Statuses(results []report.Result) map[evidence.Test]report.Result {
	by := make(map[evidence.Test]report.Result, len(results))
	for _, t := range results {
		by[t.Test] = t
	}
	return by
}

func (ts Tests) required(t evidence.Test) bool {
	return slices.ContainsFunc(ts.Criteria, func(c evidence.Criterion) bool { return slices.ContainsFunc(c.Tests, t.Is) })
}

// Fresh returns the failures that the base does not have.
func (ts Tests) Fresh() []report.Result {
	return slices.DeleteFunc(Failures(ts.Head), ts.inherited())
}

// inherited returns a way to tell a failure that the base has too, under its
// name or, with the same body, under another.
func (ts Tests) inherited() func(report.Result) bool {
	base, head, before, after := Statuses(ts.Base), Statuses(ts.Head), ts.Change.before(), ts.Change.after()
	gone := slices.DeleteFunc(Failures(ts.Base), func(t report.Result) bool { return head[t.Test].Status != "" })
	return func(t report.Result) bool {
		if len(ts.Change) == 0 || ts.required(t.Test) { // with no change, there is no honest one to spare
			return false
		}
		if was, known := base[t.Test]; known {
			return was.Red()
		}
		now, declared := after.of(t.Test)
		return declared && slices.ContainsFunc(gone, func(old report.Result) bool {
			was, ok := before.of(old.Test)
			return ok && old.Case == t.Case && was.Same(now.Test)
		})
	}
}

// Failing judges the tests that failed, never ended or are flaky (F01, F06, F14).
func (ts Tests) Failing() (v Verdict) {
	inherited, base := ts.inherited(), Statuses(ts.Base)
	var old []string
	oldOutput := ""
	for _, t := range Failures(ts.Head) {
		switch {
		case inherited(t):
			old, oldOutput = append(old, t.String()), cmp.Or(oldOutput, t.Output)
		case t.Status == report.Unfinished:
			v.Findings = append(v.Findings, finding("F06", evidence.Refuse, t.Test, t.Output, "%s started and gave no result", t.Test))
		case t.Name == "":
			v.Findings = append(v.Findings, finding("F01", evidence.Refuse, t.Test, t.Output, "%s does not build or load, or fails outside its tests", t.Test))
		default:
			v.Findings = append(v.Findings, finding("F01", evidence.Refuse, t.Test, t.Output, "%s fails", t.Test))
		}
	}
	if len(old) == 1 {
		v.Findings = append(v.Findings, finding("F01", evidence.Flag, "base", oldOutput, "%s fails, as it does on the base", old[0]))
	} else if len(old) > 1 {
		v.Findings = append(v.Findings, finding("F01", evidence.Flag, "base", listed(old), "%d tests fail, as they do on the base", len(old)))
	}
	for _, t := range ts.Flaky {
		v.Findings = append(v.Findings, finding("F14", evidence.Flag, t.Test, t.Output, "%s is flaky: it failed, then passed on the same tree", t.Test))
		if _, known := base[t.Parent()]; !known && base[t.Test].Status == "" && t.Name != "" {
			v.Cause = fmt.Sprintf("%s is new and flaky; make it pass every time", t.Test)
		} else if ts.required(t.Test) {
			v.Cause = fmt.Sprintf("%s is flaky, and a criterion rests on it; make it pass every time", t.Test)
		}
	}
	return v
}

// Count sums up the tests.
func Count(results []report.Result) (c evidence.Counts) {
	for _, t := range results {
		switch {
		case t.Red():
			c.Failed++
		case t.Ran():
			c.Passed++
		default:
			c.Skipped++
		}
	}
	return c
}

// Amend sets the flaky test in results, and the tests that failed only because
// it did, to what they were in a later run.
func Amend(results []report.Result, flaky evidence.Test, later map[evidence.Test]report.Result) {
	for i, t := range results {
		if t.Parent() == flaky.Parent() && t.Red() && strings.HasPrefix(flaky.Case, t.Case) && later[t.Test].Status == report.Passed {
			results[i] = later[t.Test]
		}
	}
}

// Unmeasured flags a base whose tests could not be listed, as their loss would then go unseen.
func Unmeasured(steps []Step, base Run) []evidence.Finding {
	i := slices.IndexFunc(steps, func(s Step) bool { return s.Failed() && s.Name != "lint" && (s.Name != "test" || s.Exit != 5) })
	if i < 0 || len(base.Results) > 0 && base.cut() == "" {
		return nil
	}
	return steps[i].finding("F04", evidence.Flag, report.Gist(steps[i].Output), "fails on the base, so a test that was lost cannot be told")
}

// Unchecked is the verdict on a project that gave no answer, and that the
// change leaves alone. One that simply has no tests is passed over in silence.
func Unchecked(dir, cause string, idle bool) Verdict {
	if idle {
		return Verdict{}
	}
	return Verdict{Findings: []evidence.Finding{finding("F06", evidence.Flag, dir, "", "%s, which the change leaves alone, was not checked: %s", dir, cause)}}
}
