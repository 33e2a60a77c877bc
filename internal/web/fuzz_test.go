package web

import (
	"slices"
	"strings"
	"testing"
)

// The parts are the whole patch, and each after the first starts a file.
func FuzzSplitPatch(f *testing.F) {
	for _, seed := range []string{"diff --git a/a b/a\n+diff --git x\ndiff --git a/b b/b\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		parts := splitPatch(s)
		if strings.Join(parts, "") != s || slices.ContainsFunc(parts[min(1, len(parts)):], func(p string) bool { return !strings.HasPrefix(p, "diff --git ") }) {
			t.Fatalf("got %q", parts)
		}
	})
}
