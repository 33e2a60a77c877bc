package secret

import (
	"strings"
	"testing"
)

// Findings are in order, apart and on their lines, and text without any is left alone.
func FuzzScan(f *testing.F) {
	for _, seed := range []string{"a\npassword = \"" + "x7Gq2LpZ9vTb4Rw8\"\n", "AKIA" + "Q3EGUN5BZXW7TP2M", "postgres://u:" + "x7Gq2LpZ9v@db/x", "-----BEGIN " + "PRIVATE KEY-----\nabc"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		found, end := Scan(s), 0
		for _, f := range found {
			if f.Start < end || f.End <= f.Start || f.End > len(s) || f.Line != 1+strings.Count(s[:f.Start], "\n") {
				t.Fatalf("%+v is out of place", f)
			}
			end = f.End
		}
		if redacted := Redact(s); len(found) == 0 && redacted != s {
			t.Fatalf("nothing was found, and the text became %q", redacted)
		}
	})
}
