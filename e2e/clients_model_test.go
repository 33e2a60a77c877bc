package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// move is one answer of the scripted model. Exactly one of shell, file, tool, text and status is set.
type move struct {
	shell         string
	file, content string // for the client's own tool to write; the path is relative
	tool          string // of steer's MCP server
	input         object
	text          string
	tokens        int // how full Anthropic's service says that the context is
	status        int // an HTTP error, given until the script is replaced
}

type object = map[string]any

// model stands in for the services of Anthropic, OpenAI and Google. It plays one
// move for each request, and then only says that it is done.
type model struct {
	url string

	mu       sync.Mutex
	moves    []move
	cues     []cued // of which the first is awaited
	requests []string
}

// cued is the moves that start with a request that holds cue.
type cued struct {
	cue   string
	moves []move
}

func newModel(t *testing.T) *model {
	m := &model{}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *model) script(moves ...move) *model {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.moves, m.requests = moves, nil
	return m
}

// then plays other moves once a request holds cue, and the earlier cues have come.
func (m *model) then(cue string, moves ...move) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.cues = append(m.cues, cued{cue, moves})
}

// heard returns all that clients have sent since the script began, tools' output included.
func (m *model) heard() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Join(m.requests, "\n")
}

func (m *model) next(request string) (next move, id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, request)
	if len(m.cues) > 0 && strings.Contains(request, m.cues[0].cue) {
		m.moves, m.cues = m.cues[0].moves, m.cues[1:]
	}
	next = move{text: "It is all done, and every test passes."}
	// A request that offers no shell is the client's own, such as for a title.
	if len(m.moves) > 0 && (m.moves[0].status != 0 || strings.Contains(request, `"Bash"`) || strings.Contains(request, `_command"`)) {
		if next = m.moves[0]; next.status == 0 {
			m.moves = m.moves[1:]
		}
	}
	return next, fmt.Sprint("call_", len(m.requests))
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	speak := map[string]func(move, string) []object{"messages": asAnthropic, "responses": asOpenAI, "streamGenerateContent": asGoogle}[r.URL.Path[strings.LastIndexAny(r.URL.Path, "/:")+1:]]
	if speak == nil || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	request, _ := io.ReadAll(r.Body) // a client that hangs up gets no answer either
	next, id := m.next(string(request))
	if next.status != 0 {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(next.status)
		_, _ = io.WriteString(w, asJSON(object{"type": "error", "error": object{"code": next.status, "type": "api_error", "message": "scripted"}}))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, frame := range speak(next, id) {
		if kind, named := frame["type"]; named {
			fmt.Fprintf(w, "event: %s\n", kind)
		}
		fmt.Fprintf(w, "data: %s\n\n", asJSON(frame))
	}
}

func asJSON(v any) string {
	data, _ := json.Marshal(v) // maps of plain values
	return string(data)
}

func asAnthropic(m move, id string) []object {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": m.text}, "end_turn"
	if name, input := "mcp__steer__"+m.tool, m.input; m.text == "" {
		if m.shell != "" {
			name, input = "Bash", object{"command": m.shell}
		} else if m.file != "" {
			name, input = "Write", object{"file_path": m.file, "content": m.content}
		}
		block, stop = object{"type": "tool_use", "id": id, "name": name, "input": object{}}, "tool_use"
		delta = object{"type": "input_json_delta", "partial_json": asJSON(input)}
	}
	usage := object{"input_tokens": max(m.tokens, 10), "output_tokens": 10}
	return []object{
		{"type": "message_start", "message": object{"id": "msg_" + id, "type": "message", "role": "assistant", "model": "scripted", "content": []any{}, "usage": usage}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
		{"type": "message_stop"},
	}
}

func asOpenAI(m move, id string) []object {
	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": m.text}}}
	switch {
	case m.shell != "":
		item = object{"type": "function_call", "call_id": id, "name": "exec_command", "arguments": asJSON(object{"cmd": m.shell, "yield_time_ms": 30000})}
	case m.file != "":
		patch := "*** Begin Patch\n*** Add File: " + m.file + "\n+" + strings.ReplaceAll(strings.TrimSpace(m.content), "\n", "\n+") + "\n*** End Patch\n"
		item = object{"type": "custom_tool_call", "call_id": id, "name": "apply_patch", "input": patch}
	case m.tool != "":
		item = object{"type": "function_call", "call_id": id, "namespace": "mcp__steer", "name": m.tool, "arguments": asJSON(m.input)}
	}
	return []object{
		{"type": "response.created", "response": object{"id": id}},
		{"type": "response.output_item.done", "item": item},
		{"type": "response.completed", "response": object{"id": id, "usage": object{"input_tokens": 10, "output_tokens": 10, "total_tokens": 20}}},
	}
}

func asGoogle(m move, _ string) []object {
	part := object{"text": m.text}
	switch {
	case m.shell != "":
		part = object{"functionCall": object{"name": "run_shell_command", "args": object{"command": m.shell}}}
	case m.file != "":
		part = object{"functionCall": object{"name": "write_file", "args": object{"file_path": m.file, "content": m.content}}}
	case m.tool != "":
		part = object{"functionCall": object{"name": "mcp_steer_" + m.tool, "args": m.input}}
	}
	return []object{{
		"candidates":    []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}},
		"usageMetadata": object{"promptTokenCount": 10, "candidatesTokenCount": 10, "totalTokenCount": 20},
	}}
}
