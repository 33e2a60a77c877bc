package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

func init() { suites["check"] = (*bench).check }

// check times `steer check` on a Go project beside the commands that it runs,
// after the same edit, and then on the unchanged tree beside `git status`.
func (b *bench) check() {
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	must(err)
	env := b.env
	b.env = slices.Concat(env, []string{"GOCACHE=" + strings.TrimSpace(string(cache))})
	defer func() { b.env = env }()

	for _, size := range []struct {
		name            string
		packages, files int
	}{{"small repository", 3, 10}, {"50,000 files", 20, 50_000}} {
		dir := b.goRepository(size.packages, size.files)
		edits := 0
		afterEdit := func(program string, args ...string) func(int) time.Duration {
			return func(int) time.Duration {
				edits++ // never seen before, in this run or another, so no cache has it
				b.write(filepath.Join(dir, "p0", "edit.go"), fmt.Sprintf("package p0\n\nfunc Edited() int { return %d }\n", time.Now().UnixNano()+int64(edits)))
				return b.run(dir, program, args...)
			}
		}
		took := medians(9, afterEdit(b.steer, "check"), afterEdit("sh", "-c", "go build ./... && go vet ./... && go test -count=1 -cover ./..."))
		b.within("`check` after an edit, "+size.name, took[0], "build, vet and test", took[1], 1.2)

		took = medians(21,
			func(int) time.Duration { return b.run(dir, b.steer, "check") },
			func(int) time.Duration { return b.run(dir, "git", "status") })
		b.within("`check` again, "+size.name, took[0], "3 × `git status` + 20 ms", 3*took[1]+20*time.Millisecond, 1)
	}
}

// goRepository makes a module whose packages have ten functions and tests
// each. Text files make up the rest of the count.
func (b *bench) goRepository(packages, files int) string {
	dir := b.folder(fmt.Sprint("check-", files))
	b.write(filepath.Join(dir, "go.mod"), "module example.com/bench\n\ngo 1.24\n")
	for p := range packages {
		code, tests := fmt.Sprintf("package p%d\n", p), fmt.Sprintf("package p%d\n\nimport \"testing\"\n", p)
		for f := range 10 {
			code += fmt.Sprintf("\nfunc F%d(n int) int { return n + %[1]d }\n", f)
			tests += fmt.Sprintf("\nfunc TestF%d(t *testing.T) {\n\tif F%[1]d(0) != %[1]d {\n\t\tt.Fail()\n\t}\n}\n", f)
		}
		b.write(filepath.Join(dir, fmt.Sprint("p", p), "code.go"), code)
		b.write(filepath.Join(dir, fmt.Sprint("p", p), "code_test.go"), tests)
	}
	for n := 1 + 2*packages; n < files; n++ {
		b.write(filepath.Join(dir, "assets", fmt.Sprint(n%40), fmt.Sprint(n%2000), fmt.Sprint(n, ".txt")), strings.Repeat(fmt.Sprintln("line of file", n), 20))
	}
	for _, args := range [][]string{{"init", "-q"}, {"add", "-A"}, {"commit", "-qm", "Start"}} {
		b.run(dir, "git", args...)
	}
	return dir
}
