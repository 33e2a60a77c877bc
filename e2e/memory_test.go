package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
)

const usualStore = ".cyberos/memory/store/"

func newMemoryRepo(t *testing.T) *world {
	t.Helper()
	w := newRepo(t, nil)
	w.steer("memory", "init").exits(0).says("made a store")
	return w
}

// remember puts a memory from standard input.
func (w *world) remember(path, body string, flags ...string) result {
	w.t.Helper()
	cmd := w.command(binary, append([]string{"memory", "put", path, "-"}, flags...)...)
	cmd.Stdin = strings.NewReader(body)
	return w.run(cmd)
}

func (w *world) recalls(want string, args ...string) {
	w.t.Helper()
	if r := w.steer(append([]string{"memory", "view"}, args...)...).exits(0); r.stdout != want {
		r.fatalf("want %q", want)
	}
}

func (w *world) loggedRows(args ...string) (summary string) {
	w.t.Helper()
	var out struct {
		Rows []struct {
			Seq uint64
			Op  string
		}
	}
	w.steer(append([]string{"memory", "--json"}, args...)...).exits(0).decode(&out)
	return fmt.Sprint(out.Rows)
}

func TestMemoryKeepsEveryVersion(t *testing.T) {
	t.Parallel()
	w := newMemoryRepo(t)
	const a, b, binary = "memories/facts/a.md", "memories/decisions/b.md", "\xff\x00\x1b[2J\r\n"
	w.write("docs/note.md", "first\n")
	w.steer("-C", "docs", "memory", "put", a, "note.md", "--kind", "Fact", "--actor", "Mai").exits(0).says("seq=1")
	w.remember(a, binary).exits(0)
	w.remember("memories/empty.md", "").exits(0)
	w.steer("memory", "move", a, "memories/empty.md").exits(1).says("already a memory")
	w.steer("memory", "move", a, b).exits(0).says("seq=4")

	w.recalls(binary, b)
	w.recalls("", "memories/empty.md")
	w.recalls("first\n", a, "--at", "1")
	w.atTerminal(nil, "memory", "view", b).exits(0).says(`\xff\x00\x1b[2J`).neverSays("\x1b")
	w.steer("memory", "view", a).exits(1).says("moved to " + b)
	w.steer("memory", "view", b, "--at", "3").exits(2).says("no memory")
	w.steer("memory", "view", b, "--at", "9").exits(2).says("ends at 4")
	if _, err := os.Stat(w.path(usualStore + a)); err == nil || w.read(usualStore+b) != binary {
		t.Error("the copy did not move")
	}

	w.steer("memory", "delete", b, "--reason", "no longer \x1b[31mtrue").exits(0)
	w.steer("memory", "delete", b).exits(1)
	w.steer("memory", "view", b).exits(1).says("deleted", "--at 4")
	w.recalls(binary, b, "--at", "4")
	w.steer("memory", "list").exits(0).says("empty.md").neverSays(a, b)
	w.remember(b, "back").exits(0)
	w.steer("memory", "history", b).exits(0).says("Mai", a+" -> "+b, "no longer").neverSays("\x1b")
	for want, args := range map[string][]string{
		"[{1 put} {2 put} {4 move} {5 delete} {6 put}]": {"history", b},
		"[{5 delete} {6 put}]":                          {"log", "--limit", "2"},
		"[{3 put} {4 move}]":                            {"log", "--after", "2", "--limit", "2"},
		"[{2 put} {4 move}]":                            {"log", "memories/facts/", "--limit", "2"},
	} {
		if got := w.loggedRows(args...); got != want {
			t.Errorf("%v: got %s, want %s", args, got, want)
		}
	}
	w.steer("memory", "init").exits(0).says("6 rows")
	w.steer("doctor").exits(0)
}

func TestMemoryRefusesBadInput(t *testing.T) {
	t.Parallel()
	w := newRepo(t, map[string]string{"src/main.go": ""})
	w.remember("memories/a.md", "x").exits(2).says("no store", "memory init")
	w.steer("memory", "init", "--store", "src").exits(2).says("holds other things")
	w.steer("memory", "init").exits(0)
	w.remember("memories/a.md", strings.Repeat("x", 1<<20)).exits(0)

	for _, path := range []string{
		"HEAD", "head", "HEAD.", "manifest.json", ".lock", "audit/current.binlog", "Audit/steer/checkpoint", "audit", "memories/STORE.yaml",
		"../escape.md", "/etc/escape.md", "memories/../HEAD", "memories//a.md", "memories/", "", `memories\a.md`, "memories/.git/config", "mémoire.md",
		"meta", "meta/policy.json", "META/Policy.JSON", "meta/policy.json/x", "meta/workflow/TASK-A-001.json", "meta/loops/x.md",
		"memories", "memories/a.md/b.md", "Memories/A.md/b.md",
	} {
		w.remember(path, "x").exits(2)
		if path != "memories" && !strings.Contains(path, ".md/") { // a memory may take its own place
			w.steer("memory", "move", "memories/a.md", path).exits(2)
		}
	}
	w.remember("memories/A.md", "x").exits(2).says("differ only in case")
	w.steer("memory", "view", "manifest.json").exits(2)
	w.steer("memory", "delete", "meta/policy.json").exits(2)
	w.steer("memory", "move", "HEAD", "memories/head.md").exits(2)
	w.remember("memories/b.md", strings.Repeat("x", 1<<20+1)).exits(2).says("1 MiB")
	w.remember("memories/b.md", "x", "--kind", "rumour").exits(2).says("decision")
	w.steer("memory", "put", "memories/b.md", "absent.md").exits(2).says("absent.md")
	w.steer("memory", "put", "memories/b.md", "src").exits(2).says("directory")
	w.steer("doctor").exits(0).says("1 row,")
}

func TestMemoryProofs(t *testing.T) {
	t.Parallel()
	w, stranger := newMemoryRepo(t), newWorld(t)
	for _, name := range []string{"a", "b", "c"} {
		w.remember("memories/"+name+".md", name).exits(0)
	}
	var head struct{ Root string }
	w.steer("memory", "verify", "--json").exits(0).decode(&head)
	proof := w.steer("memory", "prove", "2").exits(0).stdout
	file := w.path("proof.json")
	w.write(file, "\ufeff"+strings.ReplaceAll(proof, "\n", "\r\n"))
	w.remember("memories/d.md", "the log grows").exits(0)

	w.steer("memory", "verify-proof", file).exits(0).says("memories/b.md", "this store's")
	stranger.steer("memory", "verify-proof", file).exits(0).says("Nothing here vouches")
	stranger.steer("memory", "verify-proof", file, "--root", head.Root).exits(0).neverSays("Nothing")
	stranger.steer("memory", "verify-proof", file, "--root", strings.Repeat("0", 64)).exits(1)
	newMemoryRepo(t).steer("memory", "verify-proof", file).exits(1).says("never had")

	var fields map[string]any
	must(t, json.Unmarshal([]byte(proof), &fields))
	w.replace(file, fields["proof"].([]any)[0].(string), head.Root)
	stranger.steer("memory", "verify-proof", file).exits(1).says("does not hold")
	w.write(file, "{}")
	w.steer("memory", "verify-proof", file).exits(2).says("not a proof")
	w.steer("memory", "prove", "5").exits(2)
	w.steer("memory", "prove", "two").exits(2)
}

func TestMemoryTakesManyProcessesAtOnce(t *testing.T) {
	t.Parallel()
	w := newRepo(t, map[string]string{"note.md": "note"})
	var all sync.WaitGroup
	for n := range 32 {
		all.Go(func() {
			for _, args := range [][]string{{"memory", "init"}, {"memory", "put", fmt.Sprintf("memories/%d.md", n%4), "note.md"}} {
				if out, err := w.command(binary, args...).CombinedOutput(); err != nil {
					t.Errorf("%v: %v\n%s", args, err, out)
				}
			}
		})
	}
	all.Wait()
	w.steer("doctor").exits(0).says("32 rows", "4 files").neverSays("note")
	if rows := w.steer("memory", "log", "--json").stdout; strings.Count(rows, "before_sha256") != 28 {
		t.Errorf("each path must have been new exactly once:\n%s", rows)
	}
}
