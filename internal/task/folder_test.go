package task

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"steersman/internal/fault"
)

// checkout is a Folder with a cache of its own.
type checkout struct{ *Folder }

func newCheckout(t testing.TB, files map[string]string) checkout {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	c := checkout{Open(t.TempDir(), filepath.Join(t.TempDir(), "lock"))}
	for name, content := range files {
		c.write(name, content)
	}
	return c
}

func (c checkout) path(name string) string { return filepath.Join(c.root, Dir, name) }

func (c checkout) write(name, content string) {
	must(0, os.MkdirAll(filepath.Dir(c.path(name)), 0o755))
	must(0, os.WriteFile(c.path(name), []byte(content), 0o644))
}

func (c checkout) read(name string) string { return string(must(os.ReadFile(c.path(name)))) }

// listed returns "id:status" for each task, and the problems one to a line.
func (c checkout) listed() (tasks, problems string) {
	all, found, err := c.List()
	for _, t := range must(all, err) {
		tasks += " " + strings.TrimPrefix(t.ID, "TASK-") + ":" + string(t.Status)
	}
	for _, p := range found {
		problems += strings.TrimPrefix(p.String(), Dir+"/") + "\n"
	}
	return strings.TrimSpace(tasks), problems
}

func source(id string, more ...string) string {
	return "---\nid: TASK-" + id + "\ntitle: Title\nstatus: draft\n" + strings.Join(append(more, "---\n"), "\n")
}

func many(n int) map[string]string {
	files := map[string]string{}
	for i := range n {
		files[fmt.Sprintf("m/TASK-M-%03d-slug.md", i+1)] = source(fmt.Sprintf("M-%03d", i+1))
	}
	return files
}

func TestListAndLoad(t *testing.T) {
	c := newCheckout(t, map[string]string{
		"BACKLOG.md":                  "- [done] TASK-B-002-x - x\n- [done] TASK-GONE-001 - x\n- [done] TASK-A-001 - x\n",
		"a/TASK-A-001-x.md":           source("A-001", "depends_on: [task-b-2, TASK-Z-9]"),
		"a/TASK-A-001-x.receipt.json": "{}",
		"a/TASK-A-003-broken.md":      source("A-003", "owner: a: b"),
		"a/TASK-A-004-one.md":         source("A-004"),
		"a/TASK-A-004-two.md":         source("A-4"),
		"a/notes.md":                  "# Notes\n",
		"a/stray.md":                  source("A-005"),
		"b/TASK-B-001-x/spec.md":      source("B-001"),
		"b/TASK-B-001-x/audit.md":     source("B-001"),
		"b/TASK-B-002-x/spec.md":      source("B-002"),
		"b/TASK-B-002-x/receipt.json": "{}",
		"b/TASK-B-009-left/.keep":     "",
		"TASK-007-top.md":             source("007"),
		"_archive/TASK-A-001-x.md":    source("A-001"),
	})
	tasks, problems := c.listed()
	same(t, "tasks", tasks, "B-002:draft A-001:draft 007:draft B-001:draft")
	for i, want := range []string{"a/TASK-A-003-broken.md:5: ", "a/TASK-A-004-one.md:2: the id", "a/TASK-A-004-two.md:2: the id", "a/stray.md:1: this looks like a task", ""} {
		if got := strings.Split(problems, "\n")[i]; !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("problem %q, want %q", got, want)
		}
	}
	for name, want := range map[string]string{
		"task-a-001": "TASK-A-001", "a-1": "TASK-A-001", "2": "TASK-B-002", "7": "TASK-007", "TASK-B-001-x": "TASK-B-001",
		"docs/tasks/b/TASK-B-001-x/spec.md": "TASK-B-001", "docs/tasks/a/TASK-A-001-x.md": "TASK-A-001",
	} {
		got := must(c.Load(name))
		same(t, name, got.ID, want)
		same(t, name+" has a receipt", got.ReceiptStamp != "", want == "TASK-A-001" || want == "TASK-B-002")
	}
	same(t, "dependencies", must(c.Load("a-1")).DependsOn, []string{"TASK-B-002", "TASK-Z-9"})
	refused := func(name string) error {
		_, err := c.Load(name)
		return err
	}
	wantFault(t, refused("1"), fault.Invalid, "could be")
	wantFault(t, refused("a-3"), fault.Invalid, "broken.md:5")
	wantFault(t, refused("a-4"), fault.Refused, "one.md", "two.md", "steer task sync")
	wantFault(t, refused("TASK-2"), fault.Invalid, "there is no task")
	wantFault(t, refused(""), fault.Invalid, "there is no task")
}

func TestAFolderFollowsFilesThatMove(t *testing.T) {
	c := newCheckout(t, map[string]string{"TASK-001-a.md": source("001"), "TASK-002-b.md": source("002")})
	c.listed()
	c.write("TASK-001-a.md", source("002"))
	c.write("TASK-002-b.md", source("001"))
	must(0, c.Update("TASK-001", Update{Status: Done}))
	same(t, "the file that is no longer that task", c.read("TASK-001-a.md"), source("002"))
	c.write("TASK-002-b.receipt.json", "{}")
	got := must(c.Load("TASK-001"))
	same(t, "status and receipt", []any{got.Status, got.ReceiptStamp != ""}, []any{Done, true})
}

func TestCacheIsNeverStale(t *testing.T) {
	c := newCheckout(t, many(cacheFrom))
	const name = "m/TASK-M-001-slug.md"
	for _, wait := range []time.Duration{0, 0, 0, 40 * time.Millisecond, 0, 40 * time.Millisecond} {
		for _, status := range []string{"on_hold", "testing"} { // of one length
			old := must(os.Stat(c.path(name)))
			c.write(name, strings.Replace(source("M-001"), "draft", status, 1))
			must(0, os.Chtimes(c.path(name), old.ModTime(), old.ModTime()))
			time.Sleep(wait)
			same(t, "status", must(c.Load("m-1")).Status, Status(status))
			tasks, _ := c.listed()
			same(t, "listed", strings.Fields(tasks)[0], "M-001:"+status)
		}
	}
	want, _, _ := c.List()
	cache := must(os.ReadFile(c.cachePath()))
	same(t, "entries", len(c.readCache()), cacheFrom)
	for _, damaged := range [][]byte{nil, cache[:len(cache)/2], []byte(strings.Replace(string(cache), "draft", "dreft", 1))} {
		must(0, os.WriteFile(c.cachePath(), damaged, 0o600))
		got, _, _ := c.List()
		same(t, "after damage", got, want)
	}
	must(0, os.Remove(c.path(name)))
	got, _, _ := c.List()
	same(t, "after a removal", got, want[1:])
}

func TestNoUpdateIsLost(t *testing.T) {
	const writers = 32
	c := newCheckout(t, many(writers))
	must(c.Sync(true, nil))
	var all sync.WaitGroup
	for i := range writers {
		all.Go(func() { // each has a Folder, and so a lock file descriptor, of its own
			if err := Open(c.root, c.lockPath).Update(fmt.Sprint("m-", i+1), Update{Status: Implementing}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	tasks, _ := c.listed()
	same(t, "tasks", strings.Count(tasks, ":implementing"), writers)
	same(t, "rows", strings.Count(c.read("BACKLOG.md"), "- [implementing]"), writers)
	same(t, "counts", strings.Count(c.read("BACKLOG.md"), "32 implementing"), 2)
}

func TestLinksLeadNowhere(t *testing.T) {
	outside := newCheckout(t, map[string]string{"m/TASK-M-001-x.md": source("M-001"), "BACKLOG.md": "theirs\n"})
	c := newCheckout(t, map[string]string{"a/TASK-A-001-x.md": source("A-001")})
	for _, name := range []string{"m", "BACKLOG.md"} {
		must(0, os.Symlink(outside.path(name), c.path(name)))
	}
	must(0, os.Symlink(outside.path("m/TASK-M-001-x.md"), c.path("TASK-M-001-x.md")))
	tasks, problems := c.listed()
	same(t, "tasks", tasks, "A-001:draft")
	same(t, problems, strings.Count(problems, "\n"), 3)
	wantFault(t, c.Update("m-1", Update{Status: Done}), fault.Invalid, "link")
	wantFault(t, c.Update("a-1", Update{Status: Done}), fault.Invalid, BacklogPath)
	_, err := c.New(Outline{Title: "x", Module: "m"}, nil)
	wantFault(t, err, fault.Invalid, "link")
	same(t, "files", []string{outside.read("m/TASK-M-001-x.md"), outside.read("BACKLOG.md"), c.read("a/TASK-A-001-x.md")},
		[]string{source("M-001"), "theirs\n", source("A-001")})

	must(0, os.RemoveAll(c.path("")))
	must(0, os.Symlink(outside.path(""), c.path("")))
	_, _, err = c.List()
	wantFault(t, err, fault.Invalid, "inside the checkout")
}

func TestNewFollowsItsNeighbours(t *testing.T) {
	c := newCheckout(t, map[string]string{
		"improvement/TASK-IMP-004-x/spec.md": source("IMP-004"),
		"_archive/TASK-IMP-011-old.md":       "",
	})
	for _, want := range [][3]string{
		{"Improvement", "Sửa lỗi: don't panic!", "improvement/TASK-IMP-012-sua-loi-dont-panic/spec.md"},
		{"web ui", "日本語", "web-ui/TASK-WEBUI-001/spec.md"},
		{"2027", "7 up", "2027/TASK-M2027-001-7-up/spec.md"},
	} {
		same(t, "path", must(c.New(Outline{Module: want[0], Title: want[1]}, nil)).Path, Dir+"/"+want[2])
	}
}

func TestSyncMendsRowsAndKeepsTheRest(t *testing.T) {
	c := newCheckout(t, map[string]string{
		"a/TASK-A-001-x.md": source("A-001", "class: improvement"), "a/TASK-A-002-x.md": source("A-002"),
		"a/TASK-A-003-x.md": "unreadable", "a/TASK-A-004-x.md": source("A-004"), "a/TASK-A-005-x.md": source("A-005"),
		"b/TASK-B-001-x.md": source("B-001"), "b/TASK-B-002-x.md": source("B-002"),
		"BACKLOG.md": "- [ ] TASK-A-001: ask about it\n\n## Next up\n\n- [draft] TASK-A-005-x - Title\n\n## a  (9 done)\n\n" +
			"- [done] TASK-A-002-x - Title (ask Kim)\n- [done] TASK-A-003-x - Title\n- [draft] TASK-A-001-y - Old <!-- why -->\n" +
			"- [draft] TASK-A-002-x - Again\n- [draft] TASK-A-009-x - Gone\n- [draft] TASK-B-001-x - Title # moved\n",
	})
	before := c.read("BACKLOG.md")
	planned := must(c.Sync(false, nil))
	same(t, "after a check", c.read("BACKLOG.md"), before)
	same(t, "what was done", must(c.Sync(true, nil)), planned)
	same(t, "backlog", c.read("BACKLOG.md"), "- [ ] TASK-A-001: ask about it\n\n## Next up\n\n- [draft] TASK-A-005-x - Title\n\n## a  (3 draft, 1 done)\n\n"+
		"- [draft] TASK-A-002-x - Title (ask Kim)\n- [done] TASK-A-003-x - Title\n- [draft] TASK-A-001-x - Title (improvement) <!-- why -->\n"+
		"- [draft] TASK-A-004-x - Title\n\n## b  (2 draft)\n\n- [draft] TASK-B-001-x - Title # moved\n- [draft] TASK-B-002-x - Title\n")
	again := must(c.Sync(true, nil))
	same(t, "a second sync", []int{len(again.Changes), len(again.Problems)}, []int{0, 1})
}

func TestSyncRenumbers(t *testing.T) {
	c := newCheckout(t, map[string]string{
		"a/TASK-A-001-first.md":          source("A-001", "created_at: 2020-01-01") + "# TASK-A-001: x\nNot TASK-A-001.\n",
		"a/TASK-A-001-first.audit.md":    "report",
		"a/TASK-A-001-late/spec.md":      source("A-001", "created_at: 2021-01-01"),
		"a/TASK-A-001-late/receipt.json": "{}",
		"a/TASK-A-002-copy.md":           source("A-001", "created_at: 2022-01-01"),
		"b/TASK-B-001-x.md":              source("B-001", "depends_on: [TASK-A-001]"),
		"c/TASK-C-001-x.md":              source("C-001"), "c/TASK-C-001-x.receipt.json": "{}",
		"c/TASK-C-001-y.md": source("C-001"), "c/TASK-C-001-y.receipt.json": "{}",
	})
	planned := must(c.Sync(false, nil))
	done := must(c.Sync(true, nil))
	same(t, "what was done", done, planned)
	tasks, _ := c.listed()
	same(t, "tasks", tasks, "A-001:draft A-002:draft A-003:draft B-001:draft")
	same(t, "the one with a receipt", must(c.Load("a-1")).Path, Dir+"/a/TASK-A-001-late/spec.md")
	same(t, "the copy", c.read("a/TASK-A-002-copy.md"), source("A-002", "created_at: 2022-01-01"))
	same(t, "the other", c.read("a/TASK-A-003-first.md"), source("A-003", "created_at: 2020-01-01")+"# TASK-A-003: x\nNot TASK-A-001.\n")
	same(t, "its report", c.read("a/TASK-A-003-first.audit.md"), "report")
	if said := fmt.Sprint(done); !strings.Contains(said, "TASK-B-001 leave it depending") || !strings.Contains(said, "both have receipts") {
		t.Errorf("sync said %s", said)
	}
}
