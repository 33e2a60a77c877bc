package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/shell"
)

// exitTryLater is EX_TEMPFAIL, by which any agent's command can report an outage.
const exitTryLater = 75

// maxLine is the longest event that is read. Longer ones carry a tool's output.
const maxLine = 16 << 20

// event is what steer takes from one line of a client's output.
type event struct {
	said    string   // by the model; it may be part of a sentence
	calls   []string // of tools, each a turn
	notice  string   // by the client
	failure string   // why the client gives up
}

// story follows an agent's output: it tells it readably, counts the turns, and
// keeps how it ended.
type story struct {
	out         io.Writer
	read        func([]byte) event // nil if the output is plain text
	turns, most int
	stop        func()

	rest    []byte
	open    bool   // a line that was told has not ended
	last    string // the last line of plain text
	tail    []string
	failure string
}

func (s *story) Write(p []byte) (int, error) {
	if s.read == nil {
		_, _ = s.out.Write(p) // output that cannot be shown stops no work
	}
	for part := range bytes.Lines(p) {
		if len(s.rest) < maxLine {
			s.rest = append(s.rest, part...)
		}
		if part[len(part)-1] == '\n' {
			s.take()
		}
	}
	return len(p), nil
}

func (s *story) end() {
	s.take()
	s.tell("")
}

func (s *story) take() {
	line := bytes.TrimSpace(s.rest)
	s.rest = s.rest[:0]
	switch {
	case len(line) == 0, s.read != nil && bytes.HasPrefix(line, []byte("at ")): // Node's stack traces
	case s.read == nil || line[0] != '{':
		s.last = gist(string(line))
		if s.tail = append(s.tail[max(0, len(s.tail)-4):], s.last); s.read != nil {
			s.tell(s.last)
		}
	default:
		s.follow(s.read(line))
	}
}

func (s *story) follow(e event) {
	if e.said != "" {
		_, _ = io.WriteString(s.out, e.said)
		s.open = !strings.HasSuffix(e.said, "\n")
	}
	for _, call := range e.calls {
		if s.turns++; s.turns > s.most {
			s.stop()
		}
		s.tell("> " + gist(call))
	}
	if notice := gist(cmp.Or(e.failure, e.notice)); notice != "" {
		s.tell(notice)
	}
	s.failure = cmp.Or(e.failure, s.failure)
}

// tell writes a line of its own.
func (s *story) tell(line string) {
	if s.open {
		_, _ = io.WriteString(s.out, "\n")
	}
	if s.open = false; line != "" {
		_, _ = io.WriteString(s.out, line+"\n")
	}
}

func gist(s string) string {
	return fmt.Sprintf("%.300s", strings.Join(strings.Fields(s[:min(len(s), 2000)]), " "))
}

// trouble says whether it was the model's service that ended the run: for a
// while, or until the user does something.
func (s *story) trouble(exit int) (outage, rejected string) {
	lines := []string{s.failure}
	if exit != 0 {
		lines = append(lines, s.tail...)
	}
	lasting := regexp.MustCompile(`(?i)\b(?:error|status|code|rejected)\W{0,4}40[13]\b|unauthorized|invalid.api.key|api.key.not.valid|not logged in|/login\b|` +
		`failed to authenticate|set an auth method|must specify the \w+ environment|missing environment variable|credit balance|insufficient.quota`)
	passing := regexp.MustCompile(`(?i)\b(?:error|status|code|rejected)\W{0,4}(?:429|5\d\d)\b|rate.?limit|usage limit|hit your .*limit|too many requests|` +
		`overloaded|high demand|at capacity|exhausted|quota|service unavailable|stream disconnected|unable to connect|connection (?:error|refused|failed)|fetch failed|request timed out`)
	for _, line := range lines {
		if lasting.MatchString(line) {
			return "", gist(line)
		} else if passing.MatchString(line) {
			return gist(line), ""
		}
	}
	return "", ""
}

// toolInput holds the arguments that say most about a call, in any client.
type toolInput struct {
	Command  string `json:"command"`
	FilePath string `json:"file_path"`
	Pattern  string `json:"pattern"`
}

func (t toolInput) call(tool string) string {
	return cmp.Or(t.Command, tool+" "+cmp.Or(t.FilePath, t.Pattern))
}

// The readers ignore errors of decoding: a field of another type leaves the rest usable.

func readClaude(line []byte) (e event) {
	var v struct {
		Type, Subtype, Result string
		Error                 string
		IsError               bool `json:"is_error"`
		Errors                []string
		Message               struct {
			Content []struct {
				Type, Text, Name string
				Input            toolInput
			}
		}
	}
	_ = json.Unmarshal(line, &v)
	switch {
	case v.Type == "result" && v.IsError:
		e.failure = cmp.Or(v.Result, strings.Join(v.Errors, "; "), v.Subtype)
	case v.Subtype == "api_retry":
		e.notice = "claude tries the model again after: " + v.Error
	case v.Type == "assistant" && v.Error == "":
		for _, block := range v.Message.Content {
			if block.Type == "tool_use" {
				e.calls = append(e.calls, block.Input.call(block.Name))
			} else if block.Text != "" {
				e.said += block.Text + "\n"
			}
		}
	}
	return e
}

func readCodex(line []byte) (e event) {
	var v struct {
		Type, Message string
		Error         struct{ Message string }
		Item          struct {
			Type, Text, Command, Tool string
			Changes                   []struct{ Path string }
		}
	}
	_ = json.Unmarshal(line, &v)
	switch item := v.Item; v.Type + " " + item.Type {
	case "turn.failed ":
		e.failure = v.Error.Message
	case "error ":
		e.notice = v.Message
	case "item.completed agent_message":
		e.said = item.Text + "\n"
	case "item.started command_execution", "item.started mcp_tool_call", "item.completed web_search":
		if words, err := shell.Fields(item.Command, func(string) string { return "" }); err == nil && len(words) == 3 && words[1] == "-lc" {
			item.Command = words[2]
		}
		e.calls = []string{cmp.Or(item.Command, item.Tool, item.Type)}
	case "item.completed file_change":
		e.calls = []string{"edit"}
		for _, change := range item.Changes {
			e.calls[0] += " " + change.Path
		}
	}
	return e
}

func readGemini(line []byte) (e event) {
	var v struct {
		Type, Role, Content, Message, Status string
		Tool                                 string `json:"tool_name"`
		Parameters                           toolInput
		Error                                struct{ Message string }
	}
	_ = json.Unmarshal(line, &v)
	switch {
	case v.Type == "message" && v.Role == "assistant":
		e.said = v.Content
	case v.Type == "tool_use":
		e.calls = []string{v.Parameters.call(v.Tool)}
	case v.Type == "error":
		e.notice = v.Message
	case v.Type == "result" && v.Status == "error":
		e.failure = v.Error.Message
	}
	return e
}
