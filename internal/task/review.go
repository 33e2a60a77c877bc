package task

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/rubric"
)

// Review is the agent's own account of its change. It is a claim for the human
// to weigh, never evidence.
type Review struct {
	Clauses []ClauseReview `json:"clauses"` // empty if that table is absent
	Edges   []EdgeCase     `json:"edges"`   // likewise
}

// ClauseReview says how the change stands to one clause.
type ClauseReview struct {
	Clause string   `json:"clause"` // its id
	Result string   `json:"result"` // one of the results below, if Check passes
	Notes  string   `json:"notes"`  // where it is met, or why not
	Tests  []string `json:"tests"`
}

// The results of a clause's review.
const (
	Met           = "met"
	PartlyMet     = "partly met"
	NotMet        = "not met"
	NotApplicable = "not applicable"
)

// EdgeCase is a row of the edge-case matrix.
type EdgeCase struct {
	Case     string   `json:"case"`
	Expected string   `json:"expected"`
	Tests    []string `json:"tests"`
}

// ReviewTemplate returns a review of t for the agent to fill in.
func ReviewTemplate(t *Task) string {
	cell := func(s string) string {
		if short := fmt.Sprintf("%.120s", s); short != s {
			s = short + "…"
		}
		return strings.NewReplacer("|", `\|`, "<!--", `<\!--`).Replace(s)
	}
	var b strings.Builder
	b.WriteString("## Clause review\n\n" +
		"<!-- Keep every row. Result is met, partly met, not met or not applicable.\n" +
		"     Notes say where the code meets the clause, or why it does not. Name only tests that exist. -->\n\n" +
		"| Clause | Result | Notes | Tests |\n|---|---|---|---|\n")
	for _, c := range t.Clauses {
		fmt.Fprintf(&b, "| %s %s |  |  |  |\n", c.ID, cell(c.Text))
	}
	b.WriteString("\n## Edge cases\n\n" +
		"<!-- Add a row for each odd input or failure that you considered. -->\n\n" +
		"| Case | Expected | Tests |\n|---|---|---|\n")
	for _, c := range t.EdgeCases {
		fmt.Fprintf(&b, "| %s |  |  |\n", cell(c))
	}
	return b.String()
}

// ParseReview reads a review. It knows the two tables by their columns, in any
// order and under any heading, and leaves out an edge case of which nothing is
// said. Its errors are fault.Input.
func ParseReview(data []byte) (*Review, error) {
	if len(data) > MaxSize {
		return nil, fault.Input("the review is larger than the limit of %d MiB", MaxSize>>20)
	}
	doc, err := rubric.Parse(data)
	if err != nil {
		return nil, fault.Input("the review: %w", err)
	}
	r := &Review{Clauses: []ClauseReview{}, Edges: []EdgeCase{}}
	tables := 0
	for _, s := range doc.Sections {
		for _, b := range s.Blocks {
			known, err := r.readTable(b)
			if err != nil {
				return nil, fault.Input("the review: %w", err)
			}
			if known {
				tables++
			}
		}
	}
	if tables == 0 && strings.TrimSpace(doc.Text) != "" {
		return nil, fault.Input("the review has neither of its tables").
			Next("write a table with the header | Clause | Result | Notes | Tests | or | Case | Expected | Tests |, and a row of |---| under it")
	}
	return r, nil
}

func (r *Review) readTable(b rubric.Block) (known bool, err error) {
	column := func(starts ...string) int {
		return slices.IndexFunc(b.Columns, func(name string) bool {
			return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(name, start) })
		})
	}
	clause, edge := column("clause", "requirement"), column("case", "edge", "scenario", "input")
	result, notes, tests := column("result", "verdict", "status", "met"), column("note", "where", "evidence", "comment"), column("test")
	expected := column("expected", "behavio", "outcome", "result")
	if clause < 0 && edge < 0 {
		return false, nil
	}
	for _, row := range b.Rows {
		if len(row.Cells) > len(b.Columns) && strings.Join(row.Cells[len(b.Columns):], "") != "" {
			return false, rubric.Errorf(row.Line, `the row has more cells than its header; write a | inside a cell as \|`)
		}
		named := distinct(testsIn(row.Cell(tests)))
		if edge < 0 {
			r.Clauses = append(r.Clauses, ClauseReview{citedClause(row.Cell(clause)), resultOf(row.Cell(result)), row.Cell(notes), named})
		} else if row.Cell(expected) != "" || len(named) > 0 {
			r.Edges = append(r.Edges, EdgeCase{row.Cell(edge), row.Cell(expected), named})
		}
	}
	return true, nil
}

// citedClause returns the number that a cell starts with, or else the cell.
func citedClause(cell string) string {
	bare := strings.TrimLeft(strings.TrimPrefix(strings.TrimPrefix(cell, "Clause"), "clause"), " *_`")
	if at := reference().FindStringSubmatchIndex(bare); at != nil && at[0] == 0 {
		return bare[at[2]:at[3]]
	}
	return cell
}

func resultOf(cell string) string {
	switch word := rubric.Name(cell); word {
	case Met, "yes", "ok", "pass", "passed", "done", "satisfied":
		return Met
	case PartlyMet, "partly", "partial", "partially", "partially met":
		return PartlyMet
	case NotMet, "no", "unmet", "fail", "failed":
		return NotMet
	case NotApplicable, "n a", "na":
		return NotApplicable
	}
	return cell
}

// Check returns what is wrong with the review of t: a clause that is skipped,
// unknown, repeated or not filled in, or a named test that does not exist.
// A table that is absent is not wrong.
func (r *Review) Check(t *Task, testExists func(name string) bool) (wrong []string) {
	say := func(format string, args ...any) { wrong = append(wrong, fmt.Sprintf(format, args...)) }
	checkTests := func(row string, tests []string) {
		for _, name := range tests {
			if !testExists(name) {
				say("%s names the test %s, which does not exist", row, name)
			}
		}
	}
	index, seen := indexClauses(t.Clauses), map[string]bool{}
	for _, c := range r.Clauses {
		id := index[c.Clause]
		switch {
		case id == "":
			say("the task has no clause %q; start the cell with the clause's number", c.Clause)
		case seen[id]:
			say("clause %s is reviewed twice", id)
		case !slices.Contains([]string{Met, PartlyMet, NotMet, NotApplicable}, c.Result):
			say("clause %s has no result: write met, partly met, not met or not applicable", id)
		case isBlank(c.Notes) && len(c.Tests) == 0:
			say("clause %s has a result but no grounds: add a note or a test", id)
		}
		seen[id] = true
		checkTests("clause "+cmp.Or(id, c.Clause), c.Tests)
	}
	for _, c := range t.Clauses {
		if len(r.Clauses) > 0 && !seen[c.ID] {
			say("the review skips clause %s", c.ID)
		}
	}
	for _, e := range r.Edges {
		checkTests(fmt.Sprintf("the edge case %q", e.Case), e.Tests)
	}
	return wrong
}
