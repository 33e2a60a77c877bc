package task

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
)

// realTasks unpacks 188 tasks of cyberskill-official/cyberos, with their backlog.
func realTasks(t *testing.T) (c checkout, expected map[string]struct{ Status, Class, Path string }) {
	const data = "../../../shared/data/cyberos-tasks"
	archive, err := os.Open(data + ".tar.gz")
	if err != nil {
		t.Skip("needs cyberos-tasks.tar.gz in shared/data beside the checkout; it is other people's data, and not part of the project")
	}
	defer archive.Close()
	c = newCheckout(t, nil)
	files := tar.NewReader(must(gzip.NewReader(archive)))
	for header, err := files.Next(); err != io.EOF; header, err = files.Next() {
		if _, name, ok := strings.Cut(must(header, err).Name, Dir+"/"); ok && header.Typeflag == tar.TypeReg {
			c.write(name, string(must(io.ReadAll(files))))
		}
	}
	must(0, json.Unmarshal(must(os.ReadFile(data+".expected.json")), &expected))
	return c, expected
}

func TestRealTasks(t *testing.T) {
	c, expected := realTasks(t)
	all, problems, err := c.List()
	same(t, "tasks and problems", []int{len(must(all, err)), len(problems)}, []int{188, 0})
	// Clauses, criteria, and criteria with a test, counted in the files by a model.
	counts := map[string][3]int{
		"TASK-APP-001": {8, 10, 3}, "TASK-AUTH-001": {15, 18, 0}, "TASK-CHAT-101": {10, 7, 0}, "TASK-CHAT-201": {0, 1, 0},
		"TASK-CRM-004": {12, 20, 0}, "TASK-DOCS-002": {7, 4, 0}, "TASK-DOCS-004": {6, 6, 6}, "TASK-DOCS-010": {5, 4, 2},
		"TASK-HR-007": {12, 20, 0}, "TASK-PROJ-004": {13, 20, 0}, "TASK-TEN-101": {27, 20, 1}, "TASK-TEN-204": {0, 8, 0},
	}
	backlog := c.read("BACKLOG.md")
	withoutCounts := regexp.MustCompile(`(?m)^(Totals:|## \w+) .*`)
	for _, s := range all {
		want := expected[s.ID]
		same(t, s.ID, []string{string(s.Status), s.Class, s.Path}, []string{want.Status, want.Class, want.Path})
		data := c.read(strings.TrimPrefix(s.Path, Dir))
		task := must(Parse(s.Path, []byte(data)))
		same(t, s.ID+" as listed", task.Summary, s)
		if want, ok := counts[s.ID]; ok {
			got := [3]int{len(task.Clauses), len(task.Criteria)}
			for _, criterion := range task.Criteria {
				got[2] += min(len(criterion.Tests), 1)
			}
			same(t, s.ID+" counts", got, want)
		}

		edited := must(Edit([]byte(data), Update{Status: Reviewing}))
		if string(edited) != strings.Replace(data, "\nstatus: "+want.Status+"\n", "\nstatus: reviewing\n", 1) || Digest(edited) != s.Digest {
			t.Errorf("%s: an edit changed more than the status", s.ID)
		}
		moved := s
		moved.Status = Reviewing
		got := string(must(SetRow([]byte(backlog), moved)))
		rowOnly := strings.Replace(backlog, "["+want.Status+"] "+s.ID+"-", "[reviewing] "+s.ID+"-", 1)
		if withoutCounts.ReplaceAllString(got, "$1") != withoutCounts.ReplaceAllString(rowOnly, "$1") ||
			strings.Count(got, "1 reviewing") != 2 || string(must(SetRow([]byte(got), s))) != backlog {
			t.Errorf("%s: its row changed more than the status and the counts", s.ID)
		}
	}
}
