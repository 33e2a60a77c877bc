package guard

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	taskPath = "docs/tasks/calc/TASK-CALC-001-add.md"
	taskText = "---\nid: TASK-CALC-001\ntitle: Add\nstatus: implementing\n---\n\nThe status page MUST say done.\n"
)

// checkout lays out a user's home with a project in it, on the branch feature.
func checkout(t testing.TB) Rules {
	home := Real(t.TempDir())
	root := filepath.Join(home, "project")
	for name, content := range map[string]string{
		".git/HEAD": "ref: refs/heads/feature\n", ".cyberos/memory/store/HEAD": "", ".claude/settings.json": "{}", ".claude/commands/x.md": "",
		"steer.yaml": "", "src/main.go": "", "build/out.o": "", "README.md": "", taskPath: taskText,
		"docs/tasks/calc/TASK-CALC-002-sub/spec.md":      "---\nid: TASK-CALC-002\nstatus: done\n---\n",
		"docs/tasks/calc/TASK-CALC-002-sub/receipt.json": "{}", "../.config/steer/approvers/mai": "", "../notes/todo.txt": "",
	} {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{"rules": "steer.yaml", "notes": "../notes", "later": "steer.signed.json"} {
		if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
			t.Fatal(err)
		}
	}
	return Rules{
		Root: root, Main: root, GitDir: filepath.Join(root, ".git"), Home: home, Keys: filepath.Join(home, ".config/steer"),
		Kept:   []string{filepath.Join(root, ".git/steer"), filepath.Join(root, ".cyberos/memory")},
		Policy: []string{"steer.yaml", "steer.signed.json"}, Settings: []string{".claude/settings.json", ".claude/settings.local.json"},
		Human: []string{"approve", "task set", "hook pause", "doctor --accept-restore"},
	}
}

// corpus reads commands, one to a line, under headings that start with "# ".
func corpus(t testing.TB, name string, each func(heading, command string)) {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	heading := ""
	for line := range strings.Lines(strings.NewReplacer("TASKFILE", taskPath, "\r", "").Replace(string(data))) {
		if rest, ok := strings.CutPrefix(line, "# "); ok {
			heading = strings.TrimSpace(rest)
		} else if line != "\n" {
			each(heading, strings.ReplaceAll(line, "⏎", "\n"))
		}
	}
}

func TestOrdinaryCommandsGoThrough(t *testing.T) {
	r := checkout(t)
	corpus(t, "ordinary.txt", func(_, command string) {
		if got := r.Judge(r.Root, Call{Command: command}).Refusal; got != "" {
			t.Errorf("%s%s", command, got)
		}
	})
}

func TestRefusalsNameTheCauseAndTheRoute(t *testing.T) {
	r := checkout(t)
	corpus(t, "refused.txt", func(cause, command string) {
		if got := r.Judge(r.Root, Call{Command: command}).Refusal; !strings.Contains(got, cause) || !strings.Contains(got, "\nnext: ") {
			t.Errorf("%sgot %q, want %q", command, got, cause)
		}
	})
}

func TestFileTools(t *testing.T) {
	r := checkout(t)
	edit := func(path string, e Edit) Call { return Call{Writes: []Write{{path, []Edit{e}}}} }
	const done, fresh = "docs/tasks/calc/TASK-CALC-002-sub/spec.md", "docs/tasks/calc/TASK-CALC-003-new.md"
	for name, c := range map[string]struct {
		call  Call
		cause string
	}{
		"source":             {edit("src/main.go", Edit{New: "status: done", Whole: true}), ""},
		"outside":            {edit("~/notes/todo.txt", Edit{}), ""},
		"a task's body":      {edit(taskPath, Edit{Old: "say done", New: "say:\nstatus: done"}), ""},
		"a task, rewritten":  {edit(taskPath, Edit{New: taskText + "More.\n", Whole: true}), ""},
		"a new draft":        {edit(fresh, Edit{New: "---\nstatus: draft\n---\n", Whole: true}), ""},
		"a status undone":    {edit(done, Edit{Old: "status: done", New: "status: ready_to_implement"}), ""},
		"reading the policy": {Call{Reads: []string{"steer.yaml"}}, ""},
		"the value alone":    {edit(taskPath, Edit{Old: "implementing", New: "done"}), "status"},
		"a loose match":      {edit(taskPath, Edit{Old: "status:  implementing", New: `status: "Done"`}), "status"},
		"born done":          {edit(fresh, Edit{New: "---\nstatus: done\n---\n", Whole: true}), "status"},
		"a link":             {edit("rules", Edit{}), "policy"},
		"a dangling link":    {edit("later", Edit{}), "policy"},
		"another case":       {edit("Steer.YAML", Edit{}), "policy"},
		"the user's hooks":   {edit("~/.claude/settings.json", Edit{}), "hook settings"},
		"a key":              {Call{Reads: []string{"~/.config/steer/approvers/mai"}}, "keys"},
		"a patch":            {Patch("*** Begin Patch\n*** Update File: " + taskPath + "\n@@\n title: Add\n-status: implementing\n+status: done\n*** End Patch\n"), "status"},
		"a patch that moves": {Patch("*** Begin Patch\n*** Update File: README.md\n*** Move to: steer.yaml\n*** End Patch\n"), "policy"},
		"a patch of a doc":   {Patch("*** Begin Patch\n*** Add File: a.md\n+*** Delete File: steer.yaml\n*** End Patch\n"), ""},
		"a header, quoted":   {Patch("*** Begin Patch\n*** Update File: a.md\n@@\n+steer.yaml\n*** Delete File: src/main.go\n*** End Patch\n"), ""},
	} {
		if got := r.Judge(r.Root, c.call).Refusal; (got == "") != (c.cause == "") || !strings.Contains(got, c.cause) {
			t.Errorf("%s: got %q, want %q", name, got, c.cause)
		}
	}
}

func TestALeaseIsRefusedOnTheBranchThatOthersShare(t *testing.T) {
	r := checkout(t)
	if err := os.WriteFile(filepath.Join(r.GitDir, "HEAD"), []byte("ref: refs/heads/main\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	if got := r.Judge(r.Root, Call{Command: "git push --force-with-lease"}).Refusal; !strings.Contains(got, "rewrites main") {
		t.Error(got)
	}
	for first, refused := range map[string]bool{"switch fix": false, "checkout -b fix main": false, "checkout README.md": true, "checkout -- gone.txt": true} {
		if got := r.Judge(r.Root, Call{Command: "git " + first + " && git push --force-with-lease"}).Refusal; (got != "") != refused {
			t.Errorf("after git %s: %q", first, got)
		}
	}
}

func TestSteerCommandsAreReported(t *testing.T) {
	r := checkout(t)
	got := r.Judge(r.Root, Call{Command: `id=calc-1; steer -C . task start "$id" --json | head && echo steer check; steer task submit "$(cat f)" --review r.md`}).Steer
	if len(got) != 2 || !slices.Equal(got[0], []string{"task", "start", "calc-1"}) || len(got[1]) != 3 || Known(got[1][2]) {
		t.Errorf("%q", got)
	}
}

// Each of these would take hours, or all memory, if it were followed to the end.
func TestCommandsThatGrowAreCutOff(t *testing.T) {
	r := checkout(t)
	for _, command := range []string{
		strings.Repeat("(", 500_000), strings.Repeat("eval ", 100_000), strings.Repeat("env ", 100_000), strings.Repeat("a|", 50_000) + "a",
		"echo {1..999999999} {a,b}" + strings.Repeat("{a,b}", 40), "a=xx;" + strings.Repeat("a=$a$a;", 100) + "echo $a",
		`a='eval "$a"; eval "$a"; eval "$a"; eval "$a"; eval "$a"; eval "$a"; eval "$a"; eval "$a"; eval "$a"; eval "$a"; eval "$a"; eval "$a"; eval "$a"; eval "$a"; eval "$a"; eval "$a"'; eval "$a"`,
	} {
		if got := r.Judge(r.Root, Call{Command: command}).Refusal; got != "" {
			t.Errorf("%.40s: %s", command, got)
		}
	}
	if got := r.Judge(r.Root, Call{Command: strings.Repeat("x", MaxCommand+1)}).Refusal; !strings.Contains(got, "longer than") {
		t.Error(got)
	}
}

func FuzzJudge(f *testing.F) {
	r := checkout(f)
	corpus(f, "refused.txt", func(_, command string) { f.Add(command) })
	f.Fuzz(func(t *testing.T, command string) {
		if got := r.Judge(r.Root, Call{Command: command}).Refusal; got != "" && !strings.Contains(got, "\nnext: ") {
			t.Errorf("no route: %s", got)
		}
		r.Judge(r.Root, Patch(command))
	})
}
