package hook

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

// A payload is a JSON object, and a byte-order mark changes nothing.
func FuzzPayload(f *testing.F) {
	for _, seed := range []string{`{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":["sh","-c","ls"]}}`, `{"tool_input":"{\"command\":1}"}`, "[]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if !utf8.ValidString(s) || strings.HasPrefix(s, "\ufeff") {
			return
		}
		p, err := parse([]byte(s))
		if marked, _ := parse([]byte("\ufeff" + s)); !reflect.DeepEqual(p, marked) || err == nil && !json.Valid([]byte(s)) {
			t.Fatalf("got %+v, %v; with a mark %+v", p, err, marked)
		}
	})
}
