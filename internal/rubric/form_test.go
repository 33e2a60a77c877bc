package rubric

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func audit(t *testing.T, rubric, document string, facts Facts) string {
	t.Helper()
	r, err := Load([]byte(rubric))
	if err != nil {
		t.Fatal(err)
	}
	report := r.Audit(Subject{Document: parse(t, document), Facts: facts})
	got := string(report.Verdict)
	for _, issue := range report.Issues {
		got += fmt.Sprintf(" %s@%d: %s", issue.Rule, issue.Line, issue.Message)
	}
	return got
}

func TestValuesAsPeopleWriteThem(t *testing.T) {
	for _, c := range [][3]string{
		{"amount", "1,200.50", "1200.5"}, {"amount", "(300)", "-300"}, {"amount", "**$1.2M**", "1200000"}, {"amount", "−5 USD", "-5"},
		{"amount", "–", "0"}, {"amount", "1 200", "1200"}, {"amount", "1.200,50", "ambiguous"}, {"amount", "12,5", "ambiguous"},
		{"amount", "-(3)", "negative twice"}, {"amount", "1e9", "not a number"}, {"amount", "5%", "percentage"},
		{"percent", "12.5 %", "0.125"}, {"percent", "12.5", "ambiguous"}, {"1..5", "6", "1 to 5"}, {"duration", "1h 30m", "90"},
		{"date", "March 3rd, 2027", "2027-03-03"}, {"date", "31/03/2027", "2027-03-31"}, {"date", "03/04/2027", "ambiguous"}, {"date", "2027-02-30", "not a date"},
		{"time", "2027-03-31 2:05 pm +07:00", "2027-03-31 14:05 +07:00"}, {"not met|met", "Not_Met", "not met"}, {"text", "TBD", "not written"}, {"text", "n/a", "not given"},
	} {
		got := audit(t, fmt.Sprintf("tables: {t: {section: T, columns: {K: text, V: %q}}}\nrules: [{id: is, each: t, if: has(v), must: 'false', message: '={v};', fix: f}]", c[0]),
			"# T\n|K|V|\n|-|-|\n|k|"+c[1]+"|\n", nil)
		if !strings.Contains(got, "="+c[2]+";") && (!strings.Contains(got, c[2]) || strings.Contains(got, "is@")) {
			t.Errorf("%q: got %s", c, got)
		}
	}
}

const (
	ledgerForm = "tables: {t: {section: T, columns: {ID: id, N: amount, After: optional refs t, Due: optional date}}}\nrules: [{id: r, says: s, fix: f, "
	ledgerRows = "# T\n|ID|N|After|Due|\n|-|-|-|-|\n|a|0.1|-|2027-01-31|\n|b|0.2|a|-|\n|c|(3)|a, b|2027-02-08|\n"
)

func TestExpressions(t *testing.T) {
	for source, want := range map[string]string{
		"0.1 + 0.2 == 0.3": "true", "sum(t.n)": "-2.7", "1 / 0": "blank", "min(1, 1 / 0)": "blank", "about(1, 0.6) and not about(1, 0.6, 1)": "true", "median(t.n)": "0.1", "count(t, n > 0)": "2",
		`where(t.after, "A").id`: "b, c", "sum(last(t).after.n)": "0.3", "map(t, running(n))": "0.1, 0.3, -2.7", "any(t, cyclic(after))": "false",
		"add_months(min(t.due), 1)": "2027-02-28", "business_days(min(t.due), max(t.due))": "6", "count(t, due < max(t.due))": "1",
		"about(0.33, 1 / 3) and not about(0.34, 1 / 3)": "true", "t.after in t.id": "true", "extract(\"a1 b22\", `\\d+`)": "1, 22",
	} {
		if got := audit(t, ledgerForm+"must: 'false', message: '{"+source+"}'}]", ledgerRows, nil); got != "fail r@1: "+want {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
}

func TestTheFormRaisesItsOwnIssues(t *testing.T) {
	for rows, want := range map[string]string{
		"|Total|-2.7|||": "pass", "|Total|-2|||": "fail total@7", "|A|1|||": "fail unique@7", "|d|1|z||": "fail reference@7",
		"|d|1|||x|": "fail table@7", "\n|d|1|||": "fail table@8", "|d|x|||": "fail value@7", "\nTODO": "fail placeholder@8",
	} {
		if got, _, _ := strings.Cut(audit(t, ledgerForm+"must: sum(t.n) < 0}]", ledgerRows+rows+"\n", nil), ":"); got != want {
			t.Errorf("%q: got %s, want %s", rows, got, want)
		}
	}
}

func TestAFactThatNobodyCanTellIsNoPass(t *testing.T) {
	unsure := func(string, ...string) (bool, error) { return false, errors.New("no ledger") }
	for _, rule := range []string{"must: exists(t.id)", "must: not exists(t.id)", "each: t, if: exists(id), must: n > 0", "must: 'count(t, exists(id)) == 0'"} {
		if got := audit(t, ledgerForm+rule+"}]", ledgerRows, unsure); !strings.HasPrefix(got, "needs_human") || !strings.Contains(got, "no ledger") {
			t.Errorf("%s: got %s", rule, got)
		}
	}
}

func TestLoadRefusesAnExpressionThatMeansNothing(t *testing.T) {
	for rule, want := range map[string]string{
		"must: m > 0": "m is no column", "must: sun(t.n)": "no function", "each: u, must: n > 0": "no table", "each: t, must: 'any(t, n == this.n)'": "every other",
	} {
		if _, err := Load([]byte(ledgerForm + rule + "}]")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", rule, err)
		}
	}
}

func TestNamesInExpressions(t *testing.T) {
	const form = "let: {Grand sum: sum(t.net_days)}\ntables: {t: {section: T, columns: {For: number, From: number, On: number, Count: number}, let: {Net days: for + from + on + count}}}\n"
	if got := audit(t, form+"rules: [{id: r, must: 'false', message: '{grand_sum}', fix: f}]", "# T\n|For|From|On|Count|\n|-|-|-|-|\n|1|2|3|4|\n", nil); got != "fail r@1: 10" {
		t.Error(got)
	}
}

func TestWhatIsWrittenAnotherWayIsNoSilentPass(t *testing.T) {
	const form = "fields: {cap: optional amount}\ntables: {t: {section: T, min: 0, columns: {K: text, Due: optional date}}, l: {section: L, min: 0}}\n" +
		"rules: [{id: r, says: s, fix: f, must: count(t) + count(l) == 0}]"
	for document, want := range map[string]string{
		"# T\nNone.\n\nThe period was quiet.\n# L\n- None.":    "pass",
		"# T\n|K|Due|\n|-|-|\n|none|-|\n# L\nThere were none.": "pass",
		"# T\n|K|Notes|\n|-|-|\n# L":                           "pass",
		"# T\n|K|Due|Extra|\n|-|-|-|\n# L":                     "pass",
		"# T\n|K|Deu|\n|-|-|\n# L":                             "needs_human unread@2",
		"---\ncapp: 5\n---\n# T\n# L":                          "needs_human unread@1",
		"# T\n- a blocker\n# L":                                "needs_human unread@2",
		"# T\n|Thing|\n|-|\n|a|\n# L":                          "needs_human unread@2",
		"# T\n# L\nClause 9 forbids hiring.":                   "needs_human unread@3",
	} {
		if got, _, _ := strings.Cut(audit(t, form, document, nil), ":"); got != want {
			t.Errorf("%q: got %s, want %s", document, got, want)
		}
	}
}

func TestTotalsAndSigns(t *testing.T) {
	const form = "tables: {t: {section: T, columns: {K: text, Kind: a|b, N: unsigned number, Rate: share, Fee: amount, Tax: amount}}}\n" +
		"rules: [{id: r, says: s, fix: f, must: sum(t.n) == 30}]"
	for row, want := range map[string]string{
		"|**Total**||30|25%|USD 3|-|": "pass", "|Total fees||30||3||": "pass", "|Total||31||||": "fail total@6", "|Total|||45%|||": "fail total@6",
		"|Total|a|0|0%|$9|0|": "pass", "|Total|a|1|0%|||": "fail r@1", "|z|a|(1)|0%|0|0|": "fail value@6", "|z|a|0|101%|0|0|": "fail value@6",
		"|z|a|0|0%|0|€1|": "fail value@6",
	} {
		document := "# T\n|K|Kind|N|Rate|Fee|Tax|\n|-|-|-|-|-|-|\n|x|a|10|10%|$1|5|\n|y|b|20|30%|$2|5|\n" + row
		if got, _, _ := strings.Cut(audit(t, form, document, nil), ":"); got != want {
			t.Errorf("%q: got %s, want %s", row, got, want)
		}
	}
}
