package skill

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf16"

	"steersman/internal/rubric"
)

func builtIn() Library { return Library{BuiltIn()} }

func eachPair(t *testing.T, test func(*testing.T, *Auditor, string)) {
	for _, s := range builtIn().Skills() {
		if s.Paired {
			t.Run(s.Name, func(t *testing.T) {
				a, err := s.Auditor()
				if err != nil {
					t.Fatal(err)
				}
				example, _ := a.Example()
				test(t, a, example)
			})
		}
	}
}

// The lint is the proof: the standard's rules, an example that passes, a template that
// fails, each rule firing, and shared text under a fifth. Here a warning fails too.
func TestEverySkillPassesItsLint(t *testing.T) {
	for _, p := range builtIn().Lint(builtIn().Skills()) {
		t.Errorf("%s:%d: %s: %s", p.Path, p.Line, p.Rule, p.Message)
	}
	folders, _ := fs.ReadDir(BuiltIn(), ".")
	for _, folder := range folders {
		if s, ok := BuiltIn().Find(folder.Name()); !ok || !slices.Contains(s.Folders(), folder.Name()) || !s.Paired && Stem(s.Name) != s.Name {
			t.Errorf("%s is no skill, or half of one", folder.Name())
		}
	}
}

func TestEachRubricHasThreeRulesOfItsOwn(t *testing.T) {
	users, rules := map[string]int{}, map[string][]string{}
	eachPair(t, func(_ *testing.T, a *Auditor, _ string) {
		for _, rule := range a.Rubric.Rules {
			if rule.Severity == rubric.Error {
				demand := rule.Each + rule.If + rule.Must
				if demand == "" {
					demand = rule.Says
				}
				users[demand]++
				rules[a.Name] = append(rules[a.Name], demand)
			}
		}
	})
	if len(rules) < 104 {
		t.Errorf("there are only %d pairs", len(rules))
	}
	for name, all := range rules {
		if own := slices.DeleteFunc(all, func(demand string) bool { return users[demand] > 1 }); len(own) < ownRules {
			t.Errorf("%s has only these rules that no other has: %q", name, own)
		}
	}
}

func TestTheDefaultPackCostsUnder2000Tokens(t *testing.T) {
	pack, _ := builtIn().Choose([]string{DefaultPack})
	size := 0
	for _, s := range pack {
		for _, folder := range s.Folders() {
			size += len(folder) + len(Skill{folder, false, s.Shelf}.Card().Description)
		}
	}
	// English prose takes a token for about four bytes; this allows for three and a half.
	tokens := size * 2 / 7
	if t.Logf("%d skills take about %d tokens", len(pack), tokens); len(pack) < 16 || tokens >= 2000 {
		t.Fail()
	}
}

func TestDocumentsAsPeopleSaveThem(t *testing.T) {
	heading, isoDate := regexp.MustCompile(`(?m)^##+ .*`), regexp.MustCompile(`\| \d{4}-\d\d-\d\d `)
	headerRow := regexp.MustCompile(`(?m)^\|.*\n\|[-:| ]+$`)
	saves := map[string]func(string) string{
		"CRLF and a byte-order mark": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"UTF-16": func(s string) string {
			data := []byte{0xff, 0xfe}
			for _, unit := range utf16.Encode([]rune(s)) {
				data = append(data, byte(unit), byte(unit>>8))
			}
			return string(data)
		},
		"capitals": func(s string) string {
			return headerRow.ReplaceAllStringFunc(heading.ReplaceAllStringFunc(s, strings.ToUpper), strings.ToUpper)
		},
		"numbered headings": func(s string) string {
			n := 0
			return heading.ReplaceAllStringFunc(s, func(h string) string { n++; return strings.Replace(h, " ", fmt.Sprintf(" %d. ", n), 1) })
		},
		"dates with slashes": func(s string) string {
			return isoDate.ReplaceAllStringFunc(s, func(d string) string { return strings.ReplaceAll(d, "-", "/") })
		},
	}
	eachPair(t, func(t *testing.T, a *Auditor, example string) {
		outcome := func(text string) (s string) {
			result := a.Audit([]byte(text), a.Given())
			for _, issue := range result.Issues {
				s += fmt.Sprintf(" %s@%d", issue.Rule, issue.Line)
			}
			return string(result.Verdict) + s
		}
		broken, _ := a.Rubric.Rules[0].Break.Apply(example)
		for _, clean := range []string{example, broken} {
			want := outcome(clean)
			for name, save := range saves {
				if got := outcome(save(clean)); got != want {
					t.Errorf("%s: got %s, want %s", name, got, want)
				}
			}
		}
	})
}

// Whatever is cut out of a document, the rubric must still be able to judge it.
func TestNoDocumentBreaksARubric(t *testing.T) {
	cell := regexp.MustCompile(`\| [^|\n]+ `)
	eachPair(t, func(t *testing.T, a *Auditor, example string) {
		damaged := []string{"", example[:len(example)/2]}
		cells := cell.FindAllStringIndex(example, -1)
		step := 1 + len(cells)/8
		if os.Getenv("CI") != "" {
			step = 1
		}
		for i := 0; i < len(cells); i += step {
			damaged = append(damaged, example[:cells[i][0]]+"| - "+example[cells[i][1]:])
		}
		for i, text := range damaged {
			result := a.Audit([]byte(text), a.Given())
			if i == 0 && result.Verdict != rubric.Fail {
				t.Errorf("an empty file gets %s", result.Verdict)
			}
			for _, issue := range result.Issues {
				if issue.Rule == "rubric" {
					t.Errorf("%s, in\n%s", issue.Message, text)
				}
			}
		}
	})
}

func TestLintFindsEachFault(t *testing.T) {
	const name = "architectural-spike"
	guide, example, rules := name+"-author/SKILL.md", name+"-author/references/example.md", name+"-audit/rubric.yaml"
	for _, c := range [][4]string{
		{guide, "name: " + name, "name: Spike", "standard"},
		{guide, "license:", "licence:", "standard"},
		{guide, `"1"`, `1`, "standard"},
		{guide, "Use when", "For when", "contract"},
		{guide, "## Inputs", "## Needs", "contract"},
		{guide, "# Spike", "[x](../plan-author/SKILL.md)", "link"},
		{example, "| 420 |", "| 4200 |", "yes-is-earned"},
		{rules, "runs >= 3", "runs >= 0", "break"},
		{rules, "runs >= 3", "rnus >= 3", "rubric"},
		{rules, "three runs", "3 runs", "generated"},
		{rules, "", "", "missing"},
		{"copy-author/SKILL.md", "", "", "shared"},
	} {
		files := fstest.MapFS{}
		for _, file := range []string{guide, example, rules, name + "-audit/SKILL.md"} {
			text, _ := BuiltIn().read(file)
			if file == c[0] {
				text = strings.Replace(text, c[1], c[2], 1)
			}
			files[file] = &fstest.MapFile{Data: []byte(text)}
		}
		switch c[3] {
		case "missing":
			delete(files, c[0])
		case "shared":
			files[c[0]] = files[guide]
		}
		s, _ := Shelf{FS: files}.Find(name)
		if problems := (Library{s.Shelf}).Lint([]Skill{s}); !slices.ContainsFunc(problems, func(p Problem) bool { return p.Rule == c[3] }) {
			t.Errorf("%q gives %+v", c, problems)
		}
	}
}

func TestTheInvoiceExampleIsWhatItsInputMakes(t *testing.T) {
	s, _ := BuiltIn().Find("vietnam-vat-invoice")
	a, _ := s.Auditor()
	input, _ := fs.ReadFile(s.Shelf, s.Name+"-author/references/input.json")
	example, _ := a.Example()
	if d, err := a.Compute(input); err != nil || string(d.Document) != example {
		t.Errorf("%v, %+v", err, d)
	}
}
