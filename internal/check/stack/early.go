package stack

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// CompilesApart reports whether the tests can be compiled without being run,
// and nothing that comes before them runs the project's code.
func (r Run) CompilesApart() bool {
	return r.Stack == "go" && !r.Custom && r.Setup == "" && strings.HasPrefix(r.Test, "go test ") &&
		(r.Build == "" || slices.Contains(r.Inert, "build")) && (r.Lint == "" || slices.Contains(r.Inert, "lint"))
}

// CompileTests returns a script that compiles the tests as TestCommand would, and runs none.
func (r Run) CompileTests() string {
	return r.testsWith("-exec=false -toolexec=" + quote(GoWords("sh", filepath.Join(r.Tools, "unlinked"))))
}

// HeldTests returns a script that runs TestCommand, but starts no test program between Hold and Release.
func (r Run) HeldTests() string {
	return r.testsWith("-exec=" + quote(GoWords("sh", filepath.Join(r.Tools, "held"), r.hold())))
}

func (r Run) testsWith(flags string) string {
	return r.Shell("go test "+flags+strings.TrimPrefix(r.TestCommand(), "go test"), true)
}

// The file lies among the tools, which no command can write.
func (r Run) hold() string { return filepath.Join(r.Tools, "hold") }

// Hold keeps the programs of HeldTests from starting.
func (r Run) Hold() error { return os.WriteFile(r.hold(), nil, 0o644) }

// Release lets them start.
func (r Run) Release() error { return os.Remove(r.hold()) }

// GoWords joins words for a setting that the go command splits at spaces outside quotes.
func GoWords(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		mark := "'"
		if strings.Contains(word, mark) {
			mark = `"`
		}
		quoted[i] = mark + word + mark
	}
	return strings.Join(quoted, " ")
}
