package recall

import (
	"strings"
	"testing"
	"time"
)

// A query's dates are stretches of time, and a query with none is left whole.
func FuzzPeriods(f *testing.F) {
	for _, seed := range []string{"on 8 May 2023", "in 2021", "2023-05-08", "last week", "ſep 3rd", "Feb 30"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		found, rest := periodsIn(s, time.Unix(1800000000, 0))
		if len(found) == 0 && rest != s {
			t.Fatalf("%q is left", rest)
		}
		for _, p := range found {
			if !p.from.Before(p.to) || p.to.After(p.from.AddDate(1, 0, 0)) {
				t.Fatalf("from %v to %v", p.from, p.to)
			}
		}
	})
}

// An endpoint's answer is one vector for each text, or an error.
func FuzzVectors(f *testing.F) {
	for _, seed := range []string{`{"data":[{"index":1,"embedding":[1,0]},{"index":0,"embedding":[0,0]}]}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		vectors, err := parseVectors(strings.NewReader(s), 2)
		if err == nil && (len(vectors) != 2 || len(vectors[0]) == 0 || len(vectors[0]) != len(vectors[1])) {
			t.Fatalf("got %v", vectors)
		}
	})
}
