package tracker

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"steersman/internal/fault"
	"steersman/internal/task"
)

const (
	sampleBead = `{"id":"t-1","title":"Café","status":"open","priority":0,"description":"a\r\nb","acceptance_criteria":"hot\nfull","comments":[{"text":"hi"}]}` + "\n"
	sampleTask = "---\nid: TASK-1\ntitle: Café\nstatus: To Do\nassignee: [@kim, \"@a-b\"]\nreporter: @kim\n---\n\n" +
		"## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [ ] #1 hot\n<!-- AC:END -->\n\n## Comments\n<!-- COMMENTS:BEGIN -->\nauthor: kim\n---\nhi\n---\n<!-- COMMENTS:END -->\n"
)

func readFiles(t *testing.T, files map[string]string) (*Source, error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return Read(dir)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, clean := range map[string]string{".beads/issues.jsonl": sampleBead, ".backlog/tasks/task-1.md": sampleTask} {
		want, err := readFiles(t, map[string]string{name: clean})
		if err != nil {
			t.Fatal(err)
		}
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
		for _, saved := range []string{strings.ReplaceAll(clean, "\n", "\r\n"), "\ufeff" + clean, wide} {
			if got, err := readFiles(t, map[string]string{name: saved}); err != nil || !reflect.DeepEqual(got.Items, want.Items) {
				t.Errorf("%q reads differently (%v)", saved, err)
			}
		}
	}
}

func TestBacklogColumns(t *testing.T) {
	for _, c := range []struct {
		columns, status string
		want            task.Status
		notes           int
	}{
		{"[To Do, Done]", "✅ done", task.Done, 0},
		{"[To Do, Done, Won't Do]", "Won't Do", task.Closed, 0},
		{"[To Do, Done, Parked]", "Parked", task.Draft, 0},
		{"[Offen, Erledigt]", "Erledigt", task.Done, 1},
		{"[Offen, Erledigt]", "Offen", task.Draft, 0},
		{"[To Do, Done]", "Simmering", task.Draft, 1},
	} {
		s, err := readFiles(t, map[string]string{
			"backlog.config.yml":    "backlog_directory: plan/board\nstatuses: " + c.columns + "\n",
			"plan/board/tasks/a.md": "---\nid: TASK-1\ntitle: A\nstatus: " + c.status + "\n---\n",
		})
		if err != nil {
			t.Fatal(err)
		}
		if s.Items[0].Status != c.want || len(s.Notes) != c.notes {
			t.Errorf("%+v: got %s and %v", c, s.Items[0].Status, s.Notes)
		}
	}
}

func TestMarkersThatAreOnlyQuotedStay(t *testing.T) {
	const example = "```\n<!-- AC:BEGIN -->\n- [ ] #1 text\n<!-- AC:END -->\n```\n"
	for _, body := range []string{example, "<!-- SECTION:NOTES:BEGIN -->\n" + example + "<!-- SECTION:NOTES:END -->\n"} {
		if got := backlogBody("## Acceptance Criteria\n" + body); !strings.Contains(got, example) {
			t.Errorf("got %q", got)
		}
	}
}

func TestOlderComments(t *testing.T) {
	got := backlogBody("<!-- COMMENTS:BEGIN -->\n<!-- COMMENT:BEGIN -->\nindex: 1\nauthor: kim\n\nauthor: not me\n---\nhi\n<!-- COMMENT:END -->\n" +
		"<!-- COMMENT:BEGIN -->\nindex: 2\ncreated: 2026-03-01\n\nbye\n<!-- COMMENT:END -->\n<!-- COMMENTS:END -->")
	if want := "> **kim**\n>\n> author: not me\n> ---\n> hi\n\n> **2026-03-01**\n>\n> bye\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// FuzzImport holds any input to two promises: it is refused as bad input or
// imported, and importing it again changes nothing.
func FuzzImport(f *testing.F) {
	f.Add(sampleBead)
	f.Add(sampleTask)
	f.Add(`{"id":"7","title":"\u2028 \"","created_at":"\u0085","":{"a: b":[1e999,null,"\ufeff\u007f"]},"notes":"<!--"}`)
	f.Fuzz(func(t *testing.T, content string) {
		t.Setenv("XDG_CACHE_HOME", t.TempDir())
		name := map[bool]string{true: "issues.jsonl", false: "tasks/task-1.md"}[strings.HasPrefix(content, "{")]
		folder := task.Open(t.TempDir(), filepath.Join(t.TempDir(), "lock"))
		for _, want := range []string{task.Added, task.Unchanged} {
			s, err := readFiles(t, map[string]string{name: content})
			var result *task.Imported
			if err == nil {
				result, err = folder.Import(task.Import{
					Tracker: s.Tracker, Items: s.Items, Write: true, Finish: func() error { return nil },
					Busy: func() (map[string]bool, error) { return nil, nil }, Vet: func(*task.Imported) error { return nil },
				})
			}
			if fault.KindOf(err) == fault.Invalid && want == task.Added {
				return
			} else if err != nil {
				t.Fatal(err)
			}
			for _, a := range result.Tasks {
				if a.Action != want {
					t.Fatal(fmt.Sprint(a), "should be", want)
				}
			}
		}
	})
}
