package text

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Within the limits, YAML reads what the library reads.
func FuzzYAML(f *testing.F) {
	for _, seed := range []string{"a: &x [1, {b: c}]\nd: *x\n", "a: &x [*x]", "a: 1\na: 2\n", "<<: {a: 1}\n---\n", "? [a]\n: b\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		var got, want any
		if err := YAML(s, &got); err != nil {
			if StrictYAML(s, new(any)) == nil {
				t.Fatalf("only the strict reader takes it: %v", err)
			}
			return
		}
		if err := yaml.Unmarshal([]byte(s), &want); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("got %v; the library gives %v, %v", got, want, err)
		}
	})
}

// Nothing that acts on a terminal is left, and what is safe stays.
func FuzzLine(f *testing.F) {
	for _, seed := range []string{"plain", "a\x1b[2J\u202e\xff\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		got := Line(s)
		if !utf8.ValidString(got) || strings.ContainsFunc(got, Hidden) || Line(got) != got {
			t.Fatalf("got %q", got)
		}
	})
}
