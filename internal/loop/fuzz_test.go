package loop

import (
	"path/filepath"
	"strings"
	"testing"
)

// What is taken from typed terms is usable, and stays inside the checkout.
func FuzzTerms(f *testing.F) {
	for _, seed := range []string{"p95_ms<=200", "1.5d", "src/**", "20", "../x", "=1e308"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if c, err := (Contract{}).With(Terms{Target: s}); err == nil && c.Target != nil {
			if gap, met := c.Target.Gap(c.Target.Value); gap != 0 || met != strings.Contains(c.Target.Op, "=") {
				t.Fatalf("%v is at %v, %v from its own value", c.Target, gap, met)
			}
		}
		if d, ok := Span(s); ok {
			if again, _ := Span(d.String()); d <= 0 || again != d {
				t.Fatalf("%v is read again as %v", d, again)
			}
		}
		if c, err := (Contract{}).With(Terms{Dir: "sub", Scope: []string{s}}); err == nil && len(c.Scope) > 0 && !filepath.IsLocal(c.Scope[0]) {
			t.Fatalf("the scope is %q", c.Scope)
		}
	})
}
