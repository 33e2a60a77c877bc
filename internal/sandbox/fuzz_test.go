package sandbox

import (
	"strings"
	"testing"
)

// A size that is taken sets a limit, whatever its letter case.
func FuzzSize(f *testing.F) {
	for _, seed := range []string{"512MB", "1.5 GiB", "4g", "NaNG"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		n, err := parseSize("memory", s)
		if err != nil || s == "" {
			return
		}
		if upper, _ := parseSize("memory", strings.ToUpper(s)); n <= 0 || upper != n {
			t.Fatalf("it was read as %d, and in capitals as %d", n, upper)
		}
	})
}
