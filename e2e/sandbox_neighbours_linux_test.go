package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestSandboxGuardsEveryProjectBelowAGrant(t *testing.T) {
	onEveryStage(t, nil, func(s *stage) {
		// Only the search can find these repositories, and only the register the store.
		s.outside(`for p in ../read/a ../write/deep/er/b; do
				git init -q $p; mkdir -p $p/.git/steer $p/.git/hooks $p/.cyberos/memory/store
				echo private >$p/.git/steer/x; echo private >$p/.cyberos/memory/store/x; echo '{}' >$p/steer.yaml; echo open >$p/file
			done
			git init -q --bare ../write/bare.git; git init -q --bare ../named.git; mkdir -p ../named.git/hooks
			steer principal add ci --store ../read/a/kept/here
			git worktree add -q nested/tree`).exits(0)
		s.grant(fmt.Sprintf("sandbox:\n  read: [%s]\n  write: [%s, %s]\n", s.path("../read"), s.path("../write"), s.path("../named.git")))
		const b = "../write/deep/er/b"
		var script strings.Builder
		tries := []string{
			"cat ../read/a/.git/steer/x", "cat ../read/a/.cyberos/memory/store/x", "cat ../read/a/kept/here/HEAD",
			"cat " + b + "/.git/steer/x", "cat " + b + "/.cyberos/memory/store/x",
			"echo >" + b + "/.git/hooks/pre-commit", "echo >>" + b + "/.git/config", "echo >" + b + "/.git/commondir", "echo >>" + b + "/steer.yaml",
			"echo >../write/bare.git/commondir", "echo >../named.git/hooks/update", "echo >>nested/tree/.git", "mv " + b + " " + b + ".moved",
		}
		for _, try := range tries {
			fmt.Fprintf(&script, "if (%s) >/dev/null 2>&1; then echo 'worked: %[1]s'; fi\n", try)
		}
		s.inside(script.String() + "cat ../read/a/file; echo more >>" + b + "/file; cat " + b + "/file; echo >../write/new; echo >../named.git/refs/new").exits(0).says("open\nopen\nmore").neverSays("worked")
		if worked := strings.Count(s.outside(script.String()).stdout, "worked"); worked != len(tries) {
			s.t.Errorf("outside the sandbox, only %d of %d tries work", worked, len(tries))
		}
	})
}

func TestAPerkAboveAProjectReadsNeitherItsStoreNorItsRecords(t *testing.T) {
	t.Parallel()
	w := newProject(t, 0)
	w.write("notes.txt", "needle in the open\n")
	w.write(".git/steer/note", "needle in the records\n")
	w.write("../needle.md", "needle in the store\n")
	w.steer("memory", "put", "notes/needle.md", "../needle.md").exits(0)
	w.write("../above/placeholder", "")
	w.run(w.command("cp", "-a", w.dir, w.path("../above/copy"))).exits(0)
	above := w.in("../above")
	above.steer("run", "fs", "archive", "SOURCE_DIR=.", "-o", "../out")
	above.steer("run", "probe", "cat", "--chip", fixtureChip(t), "FILE=copy/.git/steer/note").exits(1).neverSays("in the records")
	above.steer("sandbox", "--", "grep", "-rs", "needle", ".").says("in the open").neverSays("in the records", "in the store")
	w.run(w.command("tar", "-xzOf", w.path("../out/archive.tar.gz"))).says("in the open").neverSays("in the records", "in the store")
}
