package install

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tailscale/hujson"
)

// Setting a block can be repeated, and removing it leaves the user's words.
func FuzzBlock(f *testing.F) {
	for _, seed := range []string{"", "mine\r\n", "a\n# start\nold\n# end\nb", "# end\n# start"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		b := block{"# start", "# end"}
		set, err := b.set(s, "", "ours\n")
		if err != nil {
			return
		}
		if again, err := b.set(set, "", "ours\n"); err != nil || again != set {
			t.Fatalf("%q became %q, %v", set, again, err)
		}
		theirs, _ := b.remove(s)
		if left, err := b.remove(set); err != nil || !slices.Equal(strings.Fields(left), strings.Fields(theirs)) {
			t.Fatalf("%q is left, not %q: %v", left, theirs, err)
		}
	})
}

// A member that is added and dropped again leaves the same settings.
func FuzzEditJSON(f *testing.F) {
	for _, seed := range []string{"", `{"a": [1,], /* b */ "c": {}}`, "{\r\n\t\"a\": 1 // one\r\n}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		value := func(source string) string {
			var v map[string]any
			plain, err := hujson.Standardize([]byte(cmp.Or(strings.TrimSpace(source), "{}") + "\n"))
			if err != nil {
				t.Fatalf("%q is no JSON: %v", source, err)
			}
			_ = json.Unmarshal(plain, &v) // a number may be too large
			return fmt.Sprint(v)
		}
		added, err := editJSON(func(d *document) error { d.add(nil, "steer's own", "[1]"); return nil })(s)
		if err != nil || strings.Contains(s, "own") {
			return
		}
		left, err := editJSON(func(d *document) error {
			drop(&d.root, func(name string, _ *hujson.Value) bool { return name == "steer's own" })
			return nil
		})(added)
		if err != nil || !strings.Contains(value(added), "steer's own:[1]") || value(left) != value(s) {
			t.Fatalf("it became %q, and then %q: %v", added, left, err)
		}
	})
}
