package perk

import (
	"slices"
	"strings"
	"testing"
)

// Every link is on a line of the page.
func FuzzOutline(f *testing.F) {
	for _, seed := range []string{"---\na: b\n---\n# One\n[a](#one)\n\n[r]: x.md\n", "<a id=\"x\" href=\"y\">\r![i][r]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		o, err := readOutline(s)
		for _, l := range o.links {
			if err != nil || l.Line < 1 || l.Line > 1+strings.Count(s, "\n")+strings.Count(s, "\r") {
				t.Fatalf("%+v, %v", l, err)
			}
		}
	})
}

// Rows come in the order of their lines, and no more than were asked for.
func FuzzTable(f *testing.F) {
	for _, seed := range []string{"a, b\n\n1, \"2\n3\"\n,\n4,5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		got, err := readTable(s, ',', 3)
		if err == nil && (len(got.rows) > 3 || len(got.rows) != len(got.lines) || !slices.IsSorted(got.lines)) {
			t.Fatalf("got %+v", got)
		}
	})
}
