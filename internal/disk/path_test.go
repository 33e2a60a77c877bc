//go:build unix

package disk

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestProgramIsTheFirstThatRunsInAnAbsoluteFolder(t *testing.T) {
	top := t.TempDir()
	t.Chdir(top)
	err := errors.Join(Write("relative/tool", nil, 0o700), Write("folder/tool/file", nil, 0o700), Write("data/tool", nil, 0o600),
		Write("first/tool", nil, 0o700), Write("second/tool", nil, 0o700))
	if err != nil {
		t.Fatal(err)
	}
	path := []string{"relative"}
	for _, dir := range []string{"folder", "data", "first", "second"} {
		path = append(path, filepath.Join(top, dir))
	}
	t.Setenv("PATH", strings.Join(path, string(os.PathListSeparator)))
	if got := Program("tool"); got != filepath.Join(top, "first", "tool") {
		t.Errorf("found %q", got)
	}
	if got := Program("absent"); got != "" {
		t.Errorf("found %q", got)
	}
}
