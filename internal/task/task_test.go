package task

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"steersman/internal/fault"
)

const (
	addPath  = "docs/tasks/calc/TASK-CALC-001-add.md"
	addFront = "---\nid: TASK-CALC-001\ntitle: Add\nstatus: draft\n---\n" // the body starts on line 6
	addBody  = "## Requirements\n- Add MUST return the sum.\n## Acceptance criteria\n- 2 + 3 gives 5 - test: `TestAdd`\n"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func wantFault(t *testing.T, err error, kind fault.Kind, parts ...string) {
	t.Helper()
	if fault.KindOf(err) != kind {
		t.Fatalf("got %v (%v), want a fault of the kind %v", err, fault.KindOf(err), kind)
	}
	for _, part := range parts {
		if said := err.Error() + " / " + fault.HintOf(err); !strings.Contains(said, part) {
			t.Errorf("%q does not say %q", said, part)
		}
	}
}

func withBody(body string) *Task { return must(Parse(addPath, []byte(addFront+body))) }

func TestFrontmatter(t *testing.T) {
	got := must(Parse("docs/tasks/improvement/TASK-IMP-007-tidy/spec.md", []byte(`
---
ID: TASK-IMP-007
title: >
  Tidy the
  parser
Status: In Progress
type: improvement
class: product
module: elsewhere
priority: Should-have
routed_back_count: "2"
depends_on: TASK-IMP-001, TASK-IMP-002
new_files: [a.go]
modified_files:
  - b.go
  - (none)
---
`)))
	got.Digest = ""
	same(t, "summary", got.Summary, Summary{
		ID: "TASK-IMP-007", Title: "Tidy the parser", Status: Implementing, Class: Improvement, Module: "improvement",
		Path: got.Path, Priority: "p1", RoutedBackCount: 2, DependsOn: []string{"TASK-IMP-001", "TASK-IMP-002"},
	})
	same(t, "files", got.Files, []string{"a.go", "b.go"})

	bare := must(Parse("docs/tasks/TASK-004-say-hello.md", []byte("---\n---\n")))
	same(t, "what the name gives", []any{bare.ID, bare.Title, bare.Status, bare.Module}, []any{"TASK-004", "say hello", Draft, DefaultModule})
}

func TestUnreadableFilesNameTheirLine(t *testing.T) {
	front := func(lines string) string { return "---\nid: TASK-CALC-001\n" + lines + "\npriority: p1\n---\n" }
	for source, want := range map[string]string{
		"# Add\n" + addFront:                      ":1: a task starts with its frontmatter",
		"":                                        ":1: a task starts with its frontmatter",
		"---\nid: TASK-CALC-001\n":                ":1: the frontmatter is never closed",
		front("title: Fix: the thing"):            ":3: the frontmatter is not valid YAML",
		front("title: [open"):                     ":3: the frontmatter is not valid YAML",
		front(`title: "open`):                     ":3: the frontmatter is not valid YAML",
		front("title: x\nauthor: @me"):            ":4: the frontmatter is not valid YAML",
		front("title: x\nstatus:draft"):           ":4: the frontmatter is not valid YAML",
		front("depends_on:\n\t- TASK-1"):          "indent with spaces",
		front("status: finished"):                 `:3: "finished" is not a status`,
		front("status: draft\nStatus: done"):      ":4: status is set twice",
		front("status:\n  done"):                  ":3: status must be a plain value",
		front("status: &s draft\ntitle: *s"):      ":3: status must be a plain value",
		front("routed_back_count: -1"):            ":3: routed_back_count must be a whole number",
		front("depends_on: {a: b}"):               ":3: depends_on must be a list",
		front("title: \"a\u2028b\""):              ":3: the frontmatter holds a Unicode line separator",
		front("<<<<<<< HEAD"):                     ":3: a merge conflict",
		"---\nid: ../../x\n---\n":                 ":2: the id",
		"---\n{id: TASK-1, status: draft}\n---\n": ":2: write the frontmatter as one",
		addFront + strings.Repeat("- ", 90) + "x" + strings.Repeat("\n", 9999): "nested too deeply",
		addFront + "\ncaf\xe9\n":                    ":7: this is not UTF-8",
		addFront + strings.Repeat("> ", 500) + "x":  ":6: lists or quotes are nested",
		addFront + strings.Repeat("word ", MaxSize): "limit of 1 MiB",
	} {
		_, err := Parse(addPath, []byte(source))
		wantFault(t, err, fault.Invalid, addPath, want)
	}
}

func TestClauses(t *testing.T) {
	for name, c := range map[string]struct {
		body string
		want []string
	}{
		"numbered": {
			"## 1. Description (normative)\nSome context.\n- 1.1 A MUST x\n  and y.\n- a remark\n- **1.3** B MAY z\n",
			[]string{"1.1@8 A MUST x and y.", "1.3@11 B MAY z"},
		},
		"section sign, with unindented details and steps": {
			"## §1 — Description\nIt **MUST** do all this:\n\n1. **MUST** a:\n- detail\n2. **MUST** b:\n1. one\n2. two\n3. three\n3. **MUST** c\n   ```\n   # no heading\n   ```\n## §2 — Why\n1. It MUST not count.\n",
			[]string{"1@9 **MUST** a: - detail", "2@11 **MUST** b: - one - two - three", "3@15 **MUST** c"},
		},
		"plain": {
			"# Add\n### REQUIREMENTS:\n* sums <!-- - hidden -->\n* it must not panic\n#### Edge cases\n* zero\n",
			[]string{"1@8 sums", "2@9 it must not panic"},
		},
		"every item numbered one": {"## Clauses\n1. A MUST\n1. B MUST\n", []string{"1@7 A MUST", "2@8 B MUST"}},
		"a gap in the numbers":    {"## II. Clauses\n1. A MUST\n3. B MUST\n", []string{"1@7 A MUST", "3@8 B MUST"}},
		"two lists":               {"## Clauses\n1. A\n2. B\n\nAlso:\n\n1. C\n", []string{"1@7 A", "2@8 B", "3@12 C"}},
		"no heading":              {"- background\n- Add MUST sum\n## Acceptance criteria\n- it MUST pass\n", []string{"1@7 Add MUST sum"}},
		"a sentence":              {"## Description\nWe need sums.\n\nAdd must\nreturn one.\n", []string{"1@9 Add must return one."}},
		"labelled lines":          {"## Requirements\nR1: A MUST\nR2: B MUST\n", []string{"R1@7 A MUST", "R2@8 B MUST"}},
		"only an example":         {"```\n## Requirements\n- A MUST\n```\n> - B MUST\n", nil},
	} {
		var got []string
		for _, clause := range withBody(c.body).Clauses {
			got = append(got, fmt.Sprintf("%s@%d %s", clause.ID, clause.Line, clause.Text))
		}
		same(t, name, got, c.want)
	}
}

func describe(c Criterion) string {
	return fmt.Sprintf("%s|%s|%s|%s|%s|%v", c.ID, c.Text, strings.Join(c.TracesTo, ","), strings.Join(c.Tests, ","), c.Manual, c.Keeps)
}

func TestCriteria(t *testing.T) {
	const head = "## Description\n- 1.1 A MUST\n- 1.2 B MUST\n- 1.3 C MUST\n## Acceptance criteria\n"
	for source, want := range map[string]string{
		"- [ ] AC 4 (traces_to: #1.1, #1.2) - sums - test: `a_test.go::TestAdd`":   "AC 4|sums|1.1,1.2|a_test.go::TestAdd||false",
		"- [x] AC for 1.2 — sums — test: `TestAdd`, `TestSub`":                     "AC 1|sums|1.2|TestAdd,TestSub||false",
		"- [ ] AC for 1.1 - 2 + 3 gives 5 - test: TestAdd":                         "AC 1|2 + 3 gives 5|1.1|TestAdd||false",
		"- [ ] AC 1 (traces_to: #1.1–1.3) - docs - verify: read `README.md`":       "AC 1|docs|1.1,1.2,1.3||read `README.md`|false",
		"3. **Sums** — two numbers *(traces_to: §1 #3, §3 #9)*":                    "AC 3|**Sums** — two numbers|1.3|||false",
		"1. **Sums** (§1 #2) - as in (§1 #1 of old)":                               "AC 1|**Sums** - as in (§1 #1 of old)|1.2|||false",
		"- **AC1:** sums (test: TestAdd)":                                          "AC 1|sums||TestAdd||false",
		"- sums\n  - Test: `TestAdd()`\n  - verify: by eye":                        "AC 1|sums||TestAdd|by eye|false",
		"- sums. **Test:** `TestAdd/small`":                                        "AC 1|sums.||TestAdd/small||false",
		"- old sums stay (keeps behavior) - test: `TestAdd`":                       "AC 1|old sums stay||TestAdd||true",
		"- old sums stay - test: `TestAdd` (Keeps behaviour)":                      "AC 1|old sums stay||TestAdd||true",
		"- `Add` passes `TestAdd`":                                                 "AC 1|`Add` passes `TestAdd`||TestAdd||false",
		"- a load test: `Add` is called a lot - test: `TestLoad`":                  "AC 1|a load test: `Add` is called a lot||TestLoad||false",
		"- prints `- test: ok` and `(keeps behaviour)`":                            "AC 1|prints `- test: ok` and `(keeps behaviour)`||||false",
		"- sums - test: somebody should write one":                                 "AC 1|sums||||false",
		"- sums (traces_to: #7)":                                                   "AC 1|sums|7|||false",
		"AC 2: sums - test: `TestAdd`":                                             "AC 2|sums||TestAdd||false",
		"| # | Outcome | Clause | Test |\n|-|-|-|-|\n| 2 | sums | 1.1 | TestAdd |": "AC 2|sums|1.1|TestAdd||false",
	} {
		var got []string
		for _, c := range withBody(head + source + "\n").Criteria {
			got = append(got, describe(c))
		}
		same(t, source, got, []string{want})
	}
}

func TestTestsNamedUnderVerification(t *testing.T) {
	const head = "## §4 — Acceptance criteria\n1. **One**. 2. **Two**.\n## §5 — Verification\n"
	for source, want := range map[string][2]string{
		"- `TestOne` covers AC 1\n- AC #2: `b_test.go::TestTwo`\n- `TestOther`":             {"TestOne", "b_test.go::TestTwo"},
		"`run.sh`: t01_one, t02_two. (AC 1-2.)":                                             {"run.sh::t01_one", "run.sh::t02_two"},
		"| AC | Test |\n|--|--|\n| 1, 2 | `both_test` |":                                    {"both_test", "both_test"},
		"```rust\n// AC 2\n#[test]\nfn second() {}\nfn helper() {}\nfn ac1_first() {}\n```": {"ac1_first", "second"},
	} {
		criteria := withBody(head + source + "\n").Criteria
		same(t, source, [2]string{strings.Join(criteria[0].Tests, ","), strings.Join(criteria[1].Tests, ",")}, want)
	}
}

func TestEdgeCases(t *testing.T) {
	got := withBody("## 3. Edge-cases\n- zero\n-\n## §10 — Failure modes (2 rows)\n| # | Failure | Outcome |\n|--|--|--|\n| 1 | a \\| b | error |\n").EdgeCases
	same(t, "edge cases", got, []string{"zero", "a | b"})
}

func TestPlaces(t *testing.T) {
	for path, want := range map[string]string{ // its receipt, or "" if it is no task
		"docs/tasks/TASK-001-a.md":                   "docs/tasks/TASK-001-a.receipt.json",
		"docs/tasks/m/task-m-1.md":                   "docs/tasks/m/task-m-1.receipt.json",
		"docs/tasks/m/TASK-M-001-a/spec.md":          "docs/tasks/m/TASK-M-001-a/receipt.json",
		"docs/tasks/TASK-001-a/spec.md":              "docs/tasks/TASK-001-a/receipt.json",
		"docs/tasks/m/TASK-M-001-a/audit.md":         "",
		"docs/tasks/m/TASK-M-001-a/assets/TASK-2.md": "",
		"docs/tasks/m/TASK-M-001-a.audit.md":         "",
		"docs/tasks/m/TASK-M-001-a.receipt.json":     "",
		"docs/tasks/_archive/m/TASK-M-001-a.md":      "",
		"docs/tasks/../TASK-M-001-a.md":              "",
		"docs/tasks/m/TASK-template.md":              "",
		"docs/tasks/m/spec.md":                       "",
		"docs/tasks/BACKLOG.md":                      "",
		"docs/TASK-001-a.md":                         "",
	} {
		if IsFile(path) != (want != "") || want != "" && ReceiptPath(path) != want {
			t.Errorf("%s: IsFile %v, receipt %s; want %q", path, IsFile(path), ReceiptPath(path), want)
		}
	}
}

func TestTransitionTable(t *testing.T) {
	allowed := map[Mover][]string{}
	for _, from := range Statuses {
		for _, to := range Statuses {
			for _, by := range []Mover{ByAudit, ByAgent, ByVerdict, ByRouteBack} {
				if err := CheckMove(from, to, by); err == nil {
					allowed[by] = append(allowed[by], string(from+">"+to))
				} else {
					wantFault(t, err, fault.Refused, "steer ")
				}
			}
			same(t, "an override", CheckMove(from, to, ByOverride) == nil, from != to)
		}
	}
	for by, want := range map[Mover]string{
		ByAudit:   "draft>ready_to_implement",
		ByAgent:   "ready_to_implement>implementing implementing>ready_to_review ready_to_review>reviewing ready_to_test>testing",
		ByVerdict: "reviewing>ready_to_test testing>done",
		ByRouteBack: "implementing>draft implementing>ready_to_implement ready_to_review>draft ready_to_review>ready_to_implement " +
			"reviewing>draft reviewing>ready_to_implement ready_to_test>draft ready_to_test>ready_to_implement testing>draft testing>ready_to_implement",
	} {
		same(t, "moves", strings.Join(allowed[by], " "), want)
	}
	wantFault(t, CheckMove(Testing, Done, ByAgent), fault.Refused, "human's verdict", "steer approve")
	wantFault(t, CheckMove(Draft, Implementing, ByAgent), fault.Refused, "steer task audit")
	wantFault(t, CheckMove(Done, Implementing, ByAgent), fault.Refused, "steer task set")
	wantFault(t, CheckMove(Draft, "finished", ByOverride), fault.Invalid)
}

func FuzzParse(f *testing.F) {
	for _, source := range awkwardTasks {
		f.Add([]byte(source))
	}
	f.Add([]byte(addFront + "## §4 Acceptance criteria\n1. **a** (traces_to: #1.1-1.3). 2. **b** test: `c` verify: d\n## Tests\n| AC | x |\n|-|\n| 1 | `TestA` |\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		task, err := Parse(addPath, data)
		if err != nil {
			wantFault(t, err, fault.Invalid, addPath+":")
			return
		}
		same(t, "digest", task.Digest, Digest(data))
		for _, issue := range Audit(task, nil).Issues {
			if issue.Line < 1 || issue.Line > strings.Count(task.Text, "\n")+2 {
				t.Errorf("%+v is outside the file", issue)
			}
		}
		review, err := ParseReview([]byte(ReviewTemplate(task)))
		if err != nil || len(review.Clauses) != len(task.Clauses) {
			t.Errorf("the review template does not read back: %v\n%s", err, ReviewTemplate(task))
		}
	})
}
