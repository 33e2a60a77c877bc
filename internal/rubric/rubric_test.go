package rubric

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

const plan = `---
Owner: Kim
---
Before.

Known RISKS (all)
--------------------

Text above
| Risk | **Owner** |
|:--|--:|
| fire \| flood | Kim |
| | |
| theft |

### Smaller ones

7. rust <!-- unseen -->
   - on ` + "`<!-- tools -->`" + `
-

` + "```\n# no heading\n```" + `

<!--
## Hidden
-->
## Empty
`

func parse(t *testing.T, source string) *Document {
	t.Helper()
	doc, err := Parse([]byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func TestDocument(t *testing.T) {
	want := []Section{
		{Line: 4, Blocks: []Block{{Kind: Paragraph, Line: 4, Text: "Before."}}},
		{Name: "known risks", Level: 2, Line: 6, Blocks: []Block{
			{Kind: Paragraph, Line: 9, Text: "Text above"},
			{Kind: Table, Line: 10, Header: []string{"Risk", "**Owner**"}, Columns: []string{"risk", "owner"}, Rows: []Row{{12, []string{"fire | flood", "Kim"}}, {14, []string{"theft"}}}},
		}},
		{Name: "smaller ones", Level: 3, Line: 16, Blocks: []Block{
			{Kind: ListItem, Line: 18, Number: "7", Text: "rust", Children: []Block{{Kind: ListItem, Line: 19, Text: "on `<!-- tools -->`", Children: []Block{}}}},
			{Kind: ListItem, Line: 20},
			{Kind: Code, Line: 22, Text: "# no heading"},
		}},
		{Name: "empty", Level: 2, Line: 29},
	}
	for _, source := range []string{plan, "\ufeff" + strings.ReplaceAll(plan, "\n", "\r\n")} {
		doc := parse(t, source)
		if !reflect.DeepEqual(doc.Sections, want) || doc.Front.Text("owner") != "Kim" {
			t.Errorf(" got %+v\nwant %+v", doc.Sections, want)
		}
	}
}

func TestAudit(t *testing.T) {
	const head = "name: plan\nlists: {risks: {sections: [Known Risks]}}\nrules:\n- {id: R, fix: f, "
	for rule, want := range map[string]string{
		`severity: error, check: {frontmatter: {keys: [owner, due], required: true}}, message: "no {key}"`:                           "fail 1:no due",
		`severity: error, check: {frontmatter: {keys: [owner], one_of: [kim]}}, message: m`:                                          "pass",
		`severity: warning, check: {section: {names: [empty]}}, message: m`:                                                          "pass 29:m",
		`severity: error, check: {section: {names: [absent, 1. known risks]}}, message: m`:                                           "pass",
		`severity: error, check: {items: {list: risks, field: owner, required: true}}, message: "{text}"`:                            "fail 14:theft 18:rust - on `<!-- tools -->` 20:",
		`severity: error, check: {items: {list: risks, forbid: "tools|fl..d"}}, message: "{value}"`:                                  "fail 12:flood",
		`severity: error, check: {count: {list: risks, max: 1}}, message: "{count}"`:                                                 "fail 14:4",
		`severity: error, check: {unique: {list: people}}, message: "{value} {first}"`:                                               "fail 2:ana 1",
		`severity: error, check: {reference: {from: {list: risks, field: owner}, to: {list: people}}}, message: "{value} of {risk}"`: "fail 12:Kim of fire | flood",
		`severity: judgment, message: "wise?"`:                                                                                       "needs_human 1:wise?",
		`severity: judgment, when: {section: {names: [absent]}}, message: m`:                                                         "pass",
		`severity: judgment, unless: {section: {names: [absent]}}, message: m`:                                                       "needs_human 1:m",
	} {
		r, err := Load([]byte(head+rule+"}"), "people")
		if err != nil {
			t.Fatal(err)
		}
		people := []Item{Item{Line: 1}.with("text", "Ana"), Item{Line: 2}.with("text", "ana")}
		report := r.Audit(Subject{Document: parse(t, plan), Lists: map[string][]Item{"people": people}})
		got := string(report.Verdict)
		for _, issue := range report.Issues {
			got += fmt.Sprintf(" %d:%s", issue.Line, issue.Message)
		}
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", rule, got, want)
		}
	}
}

func TestLoadRefusesARuleThatCouldPassInSilence(t *testing.T) {
	for rule, want := range map[string]string{
		`severity: error, check: {cuont: {list: l}}`:              "has one kind",
		`severity: error, check: {count: {list: l, minimum: 1}}`:  "minimum",
		`severity: error, check: {count: {list: other, min: 1}}`:  `no list named "other"`,
		`severity: error, check: {items: {list: l, match: "("}}`:  "missing closing",
		`severity: error, check: {lines: }`:                       "no settings",
		`severity: error`:                                         "only a judgment rule",
		`severity: fatal, check: {count: {list: l, min: 1}}`:      "severity",
		`severity: judgment, wen: {count: {list: l, min: 1}}`:     "wen",
		`severity: judgment, when: {count: {list: none, min: 1}}`: `no list named "none"`,
	} {
		if _, err := Load([]byte("rules: [{id: R, message: m, fix: f, "+rule+"}]"), "l"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", rule, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(plan)
	f.Fuzz(func(t *testing.T, source string) {
		if masked := MaskCode(source); len(masked) != len(source) {
			t.Errorf("masking changed the length of %q", source)
		}
		doc, err := Parse([]byte(source))
		if err != nil {
			return
		}
		line := 0
		for _, s := range doc.Sections {
			for _, b := range s.Blocks {
				if b.Line < max(line, s.Line) || b.Line > strings.Count(doc.Text, "\n")+1 {
					t.Errorf("%+v is out of order", b)
				}
				line = b.Line
			}
		}
	})
}
