package rules

import (
	"cmp"
	"slices"
	"strings"

	"steersman/internal/check/report"
	"steersman/internal/check/source"
	"steersman/internal/evidence"
)

// Unchanged refuses a task's change that has nothing in it (F19).
func Unchanged(task string, change Change) []evidence.Finding {
	if task == "" || slices.ContainsFunc(change, func(f File) bool { return !strings.HasPrefix(f.Path, "docs/tasks/") }) {
		return nil
	}
	return []evidence.Finding{finding("F19", evidence.Refuse, "", "", "nothing has changed for %s", task)}
}

// Eased refuses each criterion that had a test when the work began, and now has
// none (F12). It flags one that has since been exempted from proof (F11). A
// criterion is followed by its text, its test or its id, since any of them may be edited.
func Eased(began, now []evidence.Criterion) (findings []evidence.Finding) {
	type key struct{ id, text, test string }
	oldTexts, first := map[string]bool{}, map[key]*evidence.Criterion{}
	for _, was := range began {
		oldTexts[was.Text] = true
	}
	for _, c := range slices.Backward(now) {
		first[key{id: c.ID, text: c.Text}], first[key{text: c.Text}] = &c, &c
		for _, test := range c.Tests {
			first[key{test: test}] = &c
		}
		if !oldTexts[c.Text] {
			first[key{id: c.ID}] = &c
		}
	}
	for _, was := range began {
		if len(was.Tests) == 0 {
			continue
		}
		is := cmp.Or(first[key{id: was.ID, text: was.Text}], first[key{text: was.Text}], first[key{test: was.Tests[0]}], first[key{id: was.ID}])
		subject, names := "eased "+was.ID, strings.Join(was.Tests, ", ")
		switch {
		case is == nil:
			findings = append(findings, finding("F12", evidence.Refuse, subject, was.Text, "%s named %s when the task was started, and is now gone; put it back", was.ID, names))
		case len(is.Tests) == 0:
			findings = append(findings, finding("F12", evidence.Refuse, subject, was.Text, "%s named %s when the task was started, and now names no test; put it back", was.ID, names))
		case is.Keeps && !was.Keeps:
			findings = append(findings, finding("F11", evidence.Flag, subject, was.Text, "%s was marked as keeping behaviour after the task was started, so its test need not have failed before", was.ID))
		}
	}
	return findings
}

// met returns the results that a criterion's names stand for, or says what is
// wrong with the first name that did not run and pass.
func (ts Tests) met(c evidence.Criterion) (results []report.Result, problem string) {
	for _, name := range c.Tests {
		var counts evidence.Counts
		from := len(results)
		for _, t := range ts.Head {
			if t.Is(name) {
				results = append(results, t)
			}
		}
		switch counts = Count(results[from:]); {
		case counts.Failed > 0:
			return nil, name + " fails"
		case counts.Passed == 0 && counts.Skipped > 0:
			return nil, name + " was skipped"
		case counts.Passed == 0:
			return nil, "no test named " + name + " ran"
		}
	}
	return results, ""
}

// ToProve returns the tests that must be run on the base's code.
func (ts Tests) ToProve() (tests []evidence.Test) {
	if !ts.Change.TouchesProduct() {
		return nil
	}
	for _, c := range ts.Criteria {
		results, _ := ts.met(c)
		for _, t := range results {
			if !c.Keeps && !slices.Contains(tests, t.Parent()) {
				tests = append(tests, t.Parent())
			}
		}
	}
	return tests
}

// Judge gives each criterion its outcome (F11, F12). Proof is what the tests of
// ToProve did on the base's code. If the check is blind, because some tests
// could not be run, one that is missing is not held against the change.
func (ts Tests) Judge(proof []report.Result, blind bool) (criteria []evidence.Criterion, findings []evidence.Finding) {
	criteria = append([]evidence.Criterion{}, ts.Criteria...)
	before, base, added := Statuses(proof), Statuses(ts.Base), ts.Change.names(newVersion, oldVersion)
	was, is := ts.Change.before(), ts.Change.after()
	for i := range criteria {
		c := &criteria[i]
		note := func(id string, action evidence.Action, outcome, advice string) {
			c.Outcome = outcome
			findings = append(findings, finding(id, action, c.ID, "", "%s: %s%s", c.ID, outcome, advice))
		}
		results, problem := ts.met(*c)
		var failed, passed, fresh, namesNew bool
		passed = true
		for _, t := range results {
			old, known := was.of(t.Test)
			now, declared := is.of(t.Test)
			failed, passed = failed || before[t.Test].Status == report.Failed, passed && (before[t.Test].Status == report.Passed || !t.Ran())
			fresh = fresh || base[t.Test].Status == "" || declared && (!known || !old.Same(now.Test))
			namesNew = namesNew || !declared || firstOf(vocabulary(now.Body), added) != ""
		}
		names := strings.Join(c.Tests, ", ")
		switch {
		case len(c.Tests) == 0 && c.Manual != "":
			c.Outcome = "a manual check, for the human to confirm"
		case len(c.Tests) == 0:
			note("F12", evidence.Refuse, "it names no test and no manual check", "")
		case blind && strings.HasPrefix(problem, "no test"):
			c.Outcome = "not run"
		case problem != "":
			note("F12", evidence.Refuse, problem, "")
		case c.Keeps:
			c.Outcome = "passes; it keeps behaviour, so it need not have failed before"
		case !slices.ContainsFunc(ts.Change, func(f File) bool { return f.Kind != source.Prose }):
			note("F11", evidence.Flag, "passes, and no code or test changed", "")
		case !ts.Change.TouchesProduct():
			note("F11", evidence.Flag, "passes, with no change to the product", "; that is right only if the task asks for tests alone")
		case failed:
			c.Outcome = "failed before, passes now"
		case passed && fresh:
			note("F11", evidence.Refuse, names+" passes on the base's code too", ", so it proves nothing; make it fail without the change")
		case passed:
			note("F11", evidence.Flag, names+" is an old test that passed before too", "")
		case namesNew:
			c.Outcome = "passes now; before, it " + weakly(results, before) + " (weaker proof than a failure)"
		default:
			note("F11", evidence.Flag, "passes now; before, it "+weakly(results, before)+" (weaker proof than a failure)", ", and it names nothing that the change adds")
		}
	}
	return criteria, findings
}

func weakly(results []report.Result, before map[evidence.Test]report.Result) (how string) {
	for _, t := range results {
		how = cmp.Or(how, map[report.Status]string{report.Unfinished: "never ended", report.Skipped: "was skipped"}[before[t.Test].Status])
	}
	return cmp.Or(how, "did not compile or load")
}
