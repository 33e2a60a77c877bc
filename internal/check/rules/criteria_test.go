package rules

import (
	"strings"
	"testing"

	"steersman/internal/evidence"
)

func TestEasedCriteria(t *testing.T) {
	// Each is an id, a text and a test. A test of "-" is none, and "=" after one keeps behaviour.
	criteria := func(list string) (all []evidence.Criterion) {
		for one := range strings.SplitSeq(list, ", ") {
			parts := strings.Fields(one)
			c := evidence.Criterion{ID: parts[0], Text: parts[1], Keeps: len(parts) > 3}
			if parts[2] != "-" {
				c.Tests = parts[2:3]
			}
			all = append(all, c)
		}
		return all
	}
	for now, want := range map[string]string{
		"1 adds A, 2 divides D, 3 looks -":   "",
		"1 divides D, 2 sums A":              "",
		"1 sums S, 2 divides E":              "",
		"1 adds -, 2 divides D":              "F12",
		"1 sums -, 2 divides D":              "F12",
		"1 divides D, 2 looks -":             "F12",
		"1 adds -, 2 divides D, 3 looks A":   "F12",
		"1 adds A =, 2 divides -, 3 looks -": "F11F12",
	} {
		got := ""
		for _, f := range Eased(criteria("1 adds A, 2 divides D, 3 looks -"), criteria(now)) {
			got += f.ID
		}
		if got != want {
			t.Errorf("%s: %q, want %q", now, got, want)
		}
	}
}
