package skill

import (
	"os"
	"slices"
	"strings"
	"testing"

	"steersman/internal/rubric"
)

// A rubric is written beside its example, and so may fit that alone.
func TestDocumentsUnlikeTheExamples(t *testing.T) {
	data, err := os.ReadFile("testdata/documents.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range strings.Split(string(data), "\n@ ")[1:] {
		head, body, _ := strings.Cut(c, "\n")
		name, want, _ := strings.Cut(head, " ")
		parts := strings.Split(strings.TrimSpace(body), "\n@@ ")
		t.Run(name, func(t *testing.T) {
			s, _ := BuiltIn().Find(name)
			a, err := s.Auditor()
			if err != nil {
				t.Fatal(err)
			}
			if result := a.Audit([]byte(parts[0]), Setting{}); string(result.Verdict) != want {
				t.Errorf("got %s, want %s: %+v", result.Verdict, want, result.Issues)
			}
			for _, mistake := range parts[1:] {
				rule, edit, _ := strings.Cut(mistake, " ")
				wrong, err := rubric.Edits{strings.ReplaceAll(edit, `\n`, "\n")}.Apply(parts[0])
				issues := a.Audit([]byte(wrong), Setting{}).Issues
				if err != nil || !slices.ContainsFunc(issues, func(i rubric.Issue) bool { return i.Rule == rule }) {
					t.Errorf("%s: got %v, %+v", mistake, err, issues)
				}
			}
		})
	}
}
