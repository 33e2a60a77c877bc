package agent

import (
	"encoding/json"
	"testing"
)

// A line that is no JSON tells nothing, to any client's reader.
func FuzzEvents(f *testing.F) {
	for _, seed := range []string{`{"type":"assistant","message":{"content":[{"type":"text","text":"a"},{"type":"tool_use","name":"Bash","input":{"command":"ls"}}]}}`, `{"type":"item.completed","item":{"type":"agent_message","text":"a"}}`, `{"type":"result","status":"error","error":{"message":"a"}}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		for _, read := range []func([]byte) event{readClaude, readCodex, readGemini} {
			if e := read([]byte(s)); !json.Valid([]byte(s)) && (e.said != "" || e.failure != "" || len(e.calls) > 0) {
				t.Fatalf("got %+v", e)
			}
		}
	})
}
