package git

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// After any edits, Snapshot agrees with `git add -A` on a new index, and Mirror
// turns its earlier copy into that tree.
func TestSnapshotAndMirrorAgreeWithGit(t *testing.T) {
	dir, mirror, ctx := t.TempDir(), t.TempDir(), t.Context()
	sh := func(dir, script string) string {
		t.Helper()
		cmd := exec.Command("sh", "-c", script)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "EMAIL=a@example.com", "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a"}
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v", script, err)
		}
		return strings.TrimSpace(string(out))
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	head := sh(dir, "git init -q && git commit -q --allow-empty -m start && git rev-parse HEAD")
	repo, err := Find(dir)
	check(err)
	o, err := repo.Objects(ctx)
	check(err)
	defer o.Close()
	edits := []string{"rm -rf N; echo R >N", "echo R >N", "rm -rf N", "rm -rf N; mkdir N; echo R >N/a", "rm -rf N; ln -s b N", "chmod +x N", "echo N >.gitignore", "touch -c N", "true"}
	random := rand.New(rand.NewPCG(1, 2))
	edit := func() string {
		return strings.NewReplacer("N", string(rune('a'+random.IntN(3))), "R", fmt.Sprint(random.IntN(3))).Replace(edits[random.IntN(len(edits))])
	}
	for round := range 80 {
		script := edit()
		want := sh(dir, "("+script+") 2>/dev/null; export GIT_INDEX_FILE=.git/other; rm -f .git/other; git read-tree HEAD; git add -A; git write-tree")
		got, err := o.Snapshot(ctx, dir, head)
		if check(err); got != want {
			t.Fatalf("round %d, after %s: tree %s, want %s", round, script, got, want)
		}
		files, err := o.List(ctx, got)
		check(err)
		top := filepath.Join(mirror, "top")
		check(o.Mirror(ctx, "", got, files, top, filepath.Join(mirror, "index")))
		if copied := sh(top, "export GIT_DIR=../git GIT_WORK_TREE=.; rm -rf ../git; git init -q; git add -Af; git write-tree; ("+edit()+") 2>/dev/null; true"); copied != want {
			t.Fatalf("round %d, after %s: the mirror is %s, want %s", round, script, copied, want)
		}
		if round%7 == 0 {
			head = sh(dir, "git add -A; git commit -q --allow-empty -m more; git rev-parse HEAD")
		}
	}
}
