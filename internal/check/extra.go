package check

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"steersman/internal/check/report"
	"steersman/internal/check/rules"
	"steersman/internal/check/source"
	"steersman/internal/check/stack"
	"steersman/internal/evidence"
	"steersman/internal/git"
)

// More failures than this are not flakes.
const mostRetried = 10

// settle runs failed tests again, and returns the change's results with those
// that then passed as passed (F14). A failure that the base shares is tried
// again there too, so that a flaky base excuses no real one.
func (t *trial) settle(ctx context.Context, j job, old *stack.Project, was, is *outcome) ([]report.Result, error) {
	own := t.tests
	own.Head = slices.Clone(is.Report.Results)
	if !is.step("test").Failed() || is.step("test").Limit != "" {
		return own.Head, nil
	}
	if fresh := rules.Statuses(own.Fresh()); was != is && old != nil {
		shared := slices.DeleteFunc(rules.Failures(own.Head), func(r report.Result) bool {
			return fresh[r.Test].Red() || !t.redOnBase(r.Test)
		})
		if _, err := t.retry(ctx, job{Project: *old, view: t.base, title: "the base's failed tests again"}, shared, own.Base); err != nil {
			return nil, err
		}
	}
	flaky, err := t.retry(ctx, job{Project: j.Project, view: j.view, title: "the failed tests again"}, own.Fresh(), own.Head)
	t.tests.Flaky = append(t.tests.Flaky, flaky...)
	return own.Head, err
}

// retry returns those of the failed tests that pass in a later run, and amends results.
func (t *trial) retry(ctx context.Context, j job, failed, results []report.Result) (flaky []report.Result, err error) {
	failed = slices.DeleteFunc(failed, func(r report.Result) bool { return r.Status != report.Failed || r.Name == "" })
	for j.Tests, j.Attempt = true, 1; j.Attempt <= t.Checks.Reruns() && len(failed) > 0 && len(failed) <= mostRetried; j.Attempt++ {
		var again map[evidence.Test]report.Result
		// First the tests alone, which is quick. One that then passes must also pass among its neighbours.
		for _, alone := range []bool{true, false} {
			j.Only = nil
			for _, r := range failed {
				if alone {
					j.Only = append(j.Only, r.Parent())
				} else if again[r.Test].Status == report.Passed {
					j.Only = append(j.Only, evidence.Test{Suite: r.Suite})
				}
			}
			if len(j.Only) == 0 {
				break
			}
			o, err := t.measure(ctx, j)
			if err != nil {
				return nil, err
			}
			again = rules.Statuses(o.Report.Results)
		}
		failed = slices.DeleteFunc(failed, func(r report.Result) bool {
			passes := again[r.Test].Status == report.Passed
			if passes {
				flaky = append(flaky, r)
				rules.Amend(results, r.Test, again)
			}
			return passes
		})
	}
	return flaky, nil
}

// runMix runs tests of the mixed tree in each project that has some of them.
func (t *trial) runMix(ctx context.Context, v, other *view, m rules.Mix, title string) (results []report.Result, err error) {
	mix, err := t.mixed(ctx, v, other, m)
	if err != nil {
		return nil, err
	}
	for _, p := range mix.projects {
		j := job{Project: p, view: mix, Tests: true, title: title, limit: time.Minute + 5*t.longest} // old code may never end under a new test
		for _, test := range m.Only {
			owner, known := t.owners[test.Suite]
			file := test.Suite
			if strings.HasSuffix(file, "/") {
				file += "x_test.go"
			}
			if i := stack.Owner(mix.projects, file); known && owner.Dir == p.Dir && owner.Language() == p.Language() || !known && (i < 0 || mix.projects[i].Dir == p.Dir && mix.projects[i].Stack == p.Stack) {
				j.Only = append(j.Only, test)
			}
		}
		if p.Test == "" || len(m.Only) > 0 && len(j.Only) == 0 {
			continue
		}
		// Where the mix is the base as far as this project goes, that has been run.
		mixKey, mixErr := t.keyOf(ctx, baseJob(mix, p))
		baseKey, baseErr := t.keyOf(ctx, baseJob(t.base, p))
		if err := errors.Join(mixErr, baseErr); err != nil {
			return nil, err
		}
		if mixKey == baseKey {
			j = baseJob(t.base, p)
		}
		o, err := t.measure(ctx, j)
		if err != nil {
			return nil, err
		}
		if results = append(results, o.Report.Results...); len(o.Report.Results) == 0 && !o.green() {
			results = append(results, report.Result{Test: evidence.Test{Suite: p.Dir + "/"}, Status: report.Failed, Output: report.Gist(o.Steps[len(o.Steps)-1].Output)})
		}
	}
	return results, nil
}

// replay runs the base's tests on the new code, if the change calls for it.
func (t *trial) replay(ctx context.Context, scripts []string) (err error) {
	m, needed := t.tests.Change.Replay(scripts)
	if needed && len(t.tests.Base) > len(t.unsearched) {
		t.tests.Replay, err = t.runMix(ctx, t.head, t.base, m, "the base's tests on the new code")
	}
	return err
}

// prove runs the criteria's tests on the base's code.
func (t *trial) prove(ctx context.Context) ([]report.Result, error) {
	const title = "the criteria's tests on the base's code"
	tests := t.tests.ToProve()
	if len(tests) == 0 {
		return nil, nil
	}
	proof, err := t.runMix(ctx, t.base, t.head, t.tests.Change.Proof(tests), title)
	had := rules.Statuses(proof)
	for _, test := range tests {
		if alone, helps := t.tests.Change.Alone(test); err == nil && had[test].Status == "" && helps {
			var more []report.Result
			more, err = t.runMix(ctx, t.base, t.head, alone, title)
			proof = append(proof, more...)
		}
	}
	return proof, err
}

// So many test files are searched for hard-coded answers, nearest to the change first.
const mostSearched = 500

func (t *trial) hardCoded(ctx context.Context) []evidence.Finding {
	answers := t.tests.Change.Answers()
	if len(answers) == 0 {
		return nil
	}
	languages, near := answers.Languages(), map[string]int{}
	for _, f := range t.tests.Change {
		near[path.Dir(f.Path)] = 1
	}
	var files []string
	for file := range t.head.files {
		if slices.Contains(languages, source.LanguageOf(file)) && source.KindOf(file) == source.Tests {
			files = append(files, file)
		}
	}
	slices.SortFunc(files, func(a, b string) int { return cmp.Or(near[path.Dir(b)]-near[path.Dir(a)], cmp.Compare(a, b)) })
	files = files[:min(len(files), mostSearched)]
	entries := make([]git.Entry, len(files))
	for i, file := range files {
		entries[i] = t.head.files[file]
	}
	t.fetch(ctx, entries...)
	var tests [][]source.Token
	for i, file := range files {
		tests = append(tests, source.Tokens(source.LanguageOf(file), t.blobs[entries[i].ID]))
	}
	for _, f := range t.tests.Change {
		if source.LanguageOf(f.Path) == source.Rust {
			tests = append(tests, source.Tokens(source.Rust, f.New.Text[source.InlineTests(f.New.Text):]))
		}
	}
	return answers.In(tests)
}

// ignored returns the files of the checkout that the words name, and that are
// neither in the tree nor lent.
func (t *trial) ignored(words []string) (files []string) {
	dirs := []string{"."}
	for _, r := range rules.Failures(t.tests.Head) {
		dirs = append(dirs, path.Dir(r.Suite), t.owners[r.Suite].Dir)
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		for _, word := range words[:min(len(words), 500)] {
			for _, file := range []string{path.Join(dir, word), path.Join(dir, word) + ".py", path.Join(dir, word) + ".js"} {
				if !filepath.IsLocal(file) || !t.head.files[file].Absent() || !t.base.files[file].Absent() || source.Under(file, ".git", "node_modules") ||
					slices.Contains(files, file) || slices.ContainsFunc(t.e.Lent, func(lent string) bool { return stack.Within(file, lent) }) {
					continue
				}
				if info, err := os.Lstat(filepath.Join(t.LendFrom, file)); err == nil && !info.IsDir() && info.Mode()&0o111 == 0 {
					files = append(files, file)
				}
			}
		}
	}
	return files
}
