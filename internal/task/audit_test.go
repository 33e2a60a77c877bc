package task

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"steersman/internal/fault"
	"steersman/internal/rubric"
)

func TestEachRuleFires(t *testing.T) {
	others := []Summary{
		{ID: "TASK-A-001", Status: Done},
		{ID: "TASK-A-002", Status: Closed},
		{ID: "TASK-A-003", DependsOn: []string{"TASK-A-001", "TASK-A-004"}},
		{ID: "TASK-A-004", DependsOn: []string{"TASK-A-003", "task-calc-1"}},
	}
	const (
		clause    = "- Add MUST return the sum.\n"
		criterion = "- 2 + 3 gives 5 - test: `TestAdd`\n"
		traced    = "- (traces_to: #1) sums - test: `TestAdd`\n"
		heading   = "## Acceptance criteria\n"
		status    = "status: draft\n"
	)
	fired := map[string]bool{}
	for _, c := range []struct{ old, new, want string }{
		{clause, clause, "pass"},
		{status, status + "depends_on: [task-a-1]\n", "pass"},
		{clause, "- TODO items MUST be listed fast, and `etc` MUST work for any path.\n", "pass"},
		{clause, "- Add MUST be fast, under 5 ms.\n", "pass"},
		{heading + criterion, "- Add MAY log.\n" + heading + traced, "pass"},
		{"title: Add\n", "", "fail FM-001@1"},
		{"title: Add", "title: " + strings.Repeat("é", 73), "pass FM-002@3"},
		{status, status + "class: chore\n", "fail FM-003@5"},
		{status, status + "priority: urgent\n", "pass FM-004@5"},
		{"CALC-001", "CALC-002", "pass FM-005@2"},
		{status, status + "depends_on: [TASK-A-009]\n", "fail FM-006@5"},
		{status, status + "depends_on: [TASK-A-003]\n", "fail FM-007@5"},
		{status, status + "depends_on: [TASK-CALC-001]\n", "fail FM-007@5"},
		{status, status + "depends_on: [TASK-A-002]\n", "pass FM-008@5"},
		{"title: Add", "title: Fix #12", "pass FM-009@3"},
		{clause, "", "fail SEC-001@6"},
		{criterion, "", "fail SEC-002@6"},
		{clause, strings.Repeat(clause, 5), "pass TRACE-004@8"},
		{clause, strings.Repeat(clause, 6), "pass TRACE-004@8 SEC-003@12"},
		{status, status + "type: bug\n", "pass SEC-004@7"},
		{criterion, criterion + "\n<<<<<<< HEAD\n", "fail SEC-005@11"},
		{clause, "- Sums.\n", "fail QA-001@7"},
		{clause, "- Add **MUST** be fast and robust.\n", "fail QA-002@7"},
		{clause, "- Add MUST handle overflow gracefully.\n", "pass QA-003@7"},
		{clause, "- Add MUST return TBD.\n", "fail QA-004@7"},
		{"`TestAdd`", "`TODO`", "fail QA-005@9"},
		{criterion, "- TODO - test: `TODO`\n", "fail QA-005@9"},
		{criterion, criterion + "## Edge cases\n- TODO\n", "fail QA-006@11"},
		{clause, "- 1.1 A MUST x.\n- 1.1 B MUST y.\n", "fail QA-007@8 TRACE-004@8"},
		{criterion, "- AC 1 - a - test: `TestA`\n- AC 1 - b - test: `TestB`\n", "fail QA-008@10"},
		{criterion, criterion + "## Open questions\n- [x] a\n- [ ] b\n", "pass QA-009@12"},
		{heading + criterion, "- Add SHOULD log.\n" + heading + traced, "fail TRACE-001@8"},
		{" - test: `TestAdd`", " - verify:", "fail TRACE-002@9"},
		{criterion, strings.Replace(traced, "#1", "#1, #2", 1), "fail TRACE-003@9"},
		{"test: `TestAdd`", "verify: by hand", "pass TRACE-005@6"},
		{status, status + "# UNREVIEWED: set by a script\n", "needs_human HUMAN-001@5"},
		{status, status + "eu_ai_act_risk_class: high\n", "needs_human HUMAN-002@5"},
	} {
		report := Audit(must(Parse(addPath, []byte(strings.Replace(addFront+addBody, c.old, c.new, 1)))), others)
		got := string(report.Verdict)
		for _, issue := range report.Issues {
			fired[issue.Rule] = true
			got += fmt.Sprintf(" %s@%d", issue.Rule, issue.Line)
			if strings.Contains(issue.Message+issue.Fix, "{") {
				t.Errorf("a field is not filled in: %+v", issue)
			}
		}
		same(t, c.new, got, c.want)
	}
	for _, rule := range taskRubric().Rules {
		if !fired[rule.ID] {
			t.Errorf("no example breaks %s", rule.ID)
		}
	}
}

func TestTemplateFailsUntilItIsFilledIn(t *testing.T) {
	audit := func(o Outline) rubric.Report {
		return Audit(must(Parse(addPath, must(o.tidy()).render("TASK-CALC-001", time.Time{}))), nil)
	}
	clauses, criteria := []string{"Add MUST sum."}, []string{"2 + 3 gives 5 - test: TestAdd"}
	same(t, "no clause", audit(Outline{Title: "Add", Criteria: criteria}).Verdict, rubric.Fail)
	same(t, "no criterion", audit(Outline{Title: "Add", Clauses: clauses}).Verdict, rubric.Fail)
	same(t, "both", audit(Outline{Title: "Add", Clauses: clauses, Criteria: criteria}), rubric.Report{Verdict: rubric.Pass, Issues: []rubric.Issue{}})
}

func TestReview(t *testing.T) {
	task := withBody("## Requirements\n- 1.1 `a | b` MUST sum\n- 1.2 B MUST not panic\n## Edge cases\n- zero\n- overflow\n")
	check := func(review string) string {
		return strings.Join(must(ParseReview([]byte(review))).Check(task, func(name string) bool { return name == "TestAdd" }), "\n")
	}
	blank := ReviewTemplate(task)
	filled := strings.NewReplacer("sum |  |  |  |", "sum | Met | calc.go:3 | `TestAdd` |",
		"panic |  |  |  |", "panic | ❌ not met | no time | - |", "| zero |  |  |", "| zero | 0 | TestAdd |").Replace(blank)
	for form, save := range savings {
		same(t, form, must(ParseReview(save(filled))), &Review{
			Clauses: []ClauseReview{{"1.1", Met, "calc.go:3", []string{"TestAdd"}}, {"1.2", NotMet, "no time", []string{}}},
			Edges:   []EdgeCase{{"zero", "0", []string{"TestAdd"}}},
		})
	}
	for _, c := range []struct{ review, want string }{
		{filled, ""},
		{"", ""},
		{"Test | Case\n--|--\nTestAdd | zero\n", ""},
		{"| Result | Clause | Where |\n|-|-|-|\n| yes | #1 | a.go |\n| n/a | Clause 2 | gone |", ""},
		{blank, "clause 1.1 has no result"},
		{strings.Replace(filled, "| 1.2 B", "| 1.3 B", 1), "the task has no clause \"1.3\""},
		{strings.Replace(filled, "| 1.2 B", "| 1.1 B", 1), "clause 1.1 is reviewed twice\nthe review skips clause 1.2"},
		{strings.Replace(filled, "no time", "", 1), "clause 1.2 has a result but no grounds"},
		{strings.Replace(filled, "`TestAdd`", "`TestAdd`, TestGhost", 1), "clause 1.1 names the test TestGhost"},
		{strings.Replace(filled, "0 | TestAdd", "0 | TestGhost (new)", 1), `the edge case "zero" names the test TestGhost`},
		{strings.Replace(filled, "0 | TestAdd", "0 | see TestGhost", 1), `the edge case "zero" names the test TestGhost`},
	} {
		if got := check(c.review); !strings.HasPrefix(got, c.want) || c.want == "" && got != "" {
			t.Errorf("got %q, want %q, for:\n%s", got, c.want, c.review)
		}
	}
	_, err := ParseReview([]byte("Looks good to me."))
	wantFault(t, err, fault.Invalid, "neither of its tables")
	_, err = ParseReview([]byte(strings.Replace(filled, "calc.go:3", "a | b", 1)))
	wantFault(t, err, fault.Invalid, "line 8", "more cells")
}

func FuzzParseReview(f *testing.F) {
	task := withBody(addBody)
	f.Add([]byte(ReviewTemplate(task)))
	f.Fuzz(func(t *testing.T, data []byte) {
		review, err := ParseReview(data)
		if err != nil {
			wantFault(t, err, fault.Invalid)
		} else if len(review.Check(task, func(string) bool { return true })) == 0 && len(review.Clauses) > 1 {
			t.Errorf("%+v passes as a review of one clause", review)
		}
	})
}

func TestTheManualIsTrue(t *testing.T) {
	manual := must(rubric.Parse(must(os.ReadFile("../../docs/tasks-format.md"))))
	example := func(section string) []byte {
		blocks := manual.Blocks(section)
		return []byte(blocks[slices.IndexFunc(blocks, func(b rubric.Block) bool { return b.Kind == rubric.Code })].Text + "\n")
	}
	task := must(Parse(addPath, example("task files")))
	same(t, "the example task", Audit(task, nil), rubric.Report{Verdict: rubric.Pass, Issues: []rubric.Issue{}})
	same(t, "the example review", must(ParseReview(example("the review file"))).Check(task, func(string) bool { return true }), []string(nil))

	documented, defined := map[string]string{}, map[string]string{}
	for _, row := range manual.Blocks("audit")[1].Rows {
		for id := range strings.SplitSeq(row.Cell(0), ", ") {
			documented[id] = row.Cell(1)
		}
	}
	for _, rule := range taskRubric().Rules {
		defined[rule.ID] = string(rule.Severity)
	}
	same(t, "rules", documented, defined)
}
