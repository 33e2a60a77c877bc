package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"steersman/internal/app"
	"steersman/internal/text"
)

// The clients, as install names them. The dialects of the last three follow
// their documents, and have not been tried against the programs.
const (
	claude  = "claude"
	codex   = "codex"
	gemini  = "gemini"
	cursor  = "cursor"
	copilot = "copilot"
	grok    = "grok"
)

// payload is the fields that steer reads, of every dialect.
type payload struct {
	Event      string            `json:"hook_event_name"`
	Session    string            `json:"session_id"`
	Transcript string            `json:"transcript_path"`
	Dir        string            `json:"cwd"`
	Timestamp  json.RawMessage   `json:"timestamp"`
	Turn       string            `json:"turn_id"`
	Subagent   string            `json:"agent_id"`
	Mode       string            `json:"permission_mode"`
	Prompt     string            `json:"prompt"`
	Tool       string            `json:"tool_name"`
	Input      arguments         `json:"tool_input"`
	Background []json.RawMessage `json:"background_tasks"`

	outcome

	// Cursor's.
	Conversation string   `json:"conversation_id"`
	Generation   string   `json:"generation_id"`
	Roots        []string `json:"workspace_roots"`
	Command      string   `json:"command"`
	Status       string   `json:"status"`
	Loops        int      `json:"loop_count"`

	// Grok's, and Copilot's under its camel-case event names.
	CamelEvent   string    `json:"hookEventName"`
	CamelSession string    `json:"sessionId"`
	CamelTool    string    `json:"toolName"`
	CamelInput   arguments `json:"toolInput"`
	CamelArgs    arguments `json:"toolArgs"`
	StopReason   string    `json:"stopReason"`
	Source       string    `json:"source"`
}

func parse(data []byte) (*payload, error) {
	source, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(source) == "" {
		return nil, errors.New("the payload is empty")
	}
	p := &payload{}
	err = json.Unmarshal([]byte(source), p)
	// A field of another type than expected costs only that field.
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); err != nil && (!ok || mistyped.Field == "") {
		return nil, fmt.Errorf("the payload is no JSON object: %w", err)
	}
	return p, nil
}

// client tells the dialect from the payload, since several clients also load one another's settings.
func (p *payload) client() string {
	switch {
	case p.CamelEvent != "":
		return grok
	case p.Conversation != "":
		return cursor
	case p.CamelSession != "" || p.CamelTool != "":
		return copilot
	case strings.HasPrefix(p.Event, "Before") || strings.HasPrefix(p.Event, "After") || p.Event == "PreCompress":
		return gemini
	case p.Timestamp != nil && p.Transcript != "" && strings.HasPrefix(p.Event, "Session"):
		return gemini
	case p.Timestamp != nil:
		return copilot
	case p.Turn != "" || strings.HasPrefix(filepath.Base(p.Transcript), "rollout-"):
		return codex
	}
	return claude
}

func (p *payload) event() string {
	switch named := cmp.Or(p.Event, p.CamelEvent); {
	case named != "" || p.client() != copilot:
		return named
	case p.CamelTool != "":
		return "preToolUse"
	case p.StopReason != "":
		return "stop"
	case p.Source != "":
		return "sessionStart"
	}
	return ""
}

func (p *payload) moment() app.Moment {
	switch strings.ReplaceAll(strings.ToLower(p.event()), "_", "") {
	case "sessionstart":
		return app.AtStart
	case "userpromptsubmit", "beforeagent", "beforesubmitprompt":
		if p.Subagent == "" { // else a model wrote it
			return app.AtPrompt
		}
	case "pretooluse", "beforetool", "beforeshellexecution":
		return app.BeforeTool
	case "posttooluse", "posttoolusefailure", "aftertool":
		return app.AfterTool
	case "stop", "afteragent":
		// An agent that was interrupted, or may only plan, claims nothing.
		if p.Status != "aborted" && p.Status != "error" && p.Mode != "plan" {
			return app.AtStop
		}
	case "sessionend":
		return app.AtEnd
	}
	return ""
}

func (p *payload) input() app.HookInput {
	in := app.HookInput{Turn: app.Turn{Client: p.client(), Moment: p.moment(), Busy: len(p.Background) > 0}, Dir: p.Dir}
	if id := cmp.Or(p.Conversation, p.Session, p.CamelSession); id != "" {
		in.Conversation = fmt.Sprintf("%.128s", id)
	}
	if in.Dir == "" && len(p.Roots) > 0 {
		in.Dir = p.Roots[0]
	}
	switch in.Client {
	case cursor:
		in.Delivery = fmt.Sprintf("%.128s/%d", p.Generation, p.Loops)
	case copilot, grok:
		in.Delivery = fmt.Sprintf("%.128s", p.Timestamp)
	}
	switch in.Moment {
	case app.AtPrompt:
		in.Says, in.Remind = decision(p.Prompt), in.Client == gemini
	case app.BeforeTool, app.AfterTool:
		args := cmp.Or(p.Input.given(), p.CamelInput.given(), p.CamelArgs.given(), &arguments{Command: command(p.Command)})
		tool := cmp.Or(p.Tool, p.CamelTool, "shell")
		in.Call, in.Tool = args.call(tool), steerTool(tool, args)
		in.Step = p.step(tool, in.Call.Command, args)
		if dir := cmp.Or(args.Dir, args.Workdir, args.WorkingDir, args.Cwd); filepath.IsAbs(dir) {
			in.Dir = dir
		} else if dir != "" {
			in.Dir = filepath.Join(in.Dir, dir)
		}
	}
	return in
}

// decision returns "approve" or "reject" if a prompt is a few words to that effect.
func decision(prompt string) string {
	if i := strings.LastIndex(prompt, "</hook_context>"); i >= 0 { // Gemini puts what hooks said first
		prompt = prompt[i+len("</hook_context>"):]
	}
	if len(prompt) > 120 || strings.Contains(prompt, "?") {
		return ""
	}
	words := strings.FieldsFunc(strings.ToLower(prompt), func(r rune) bool { return !unicode.IsLetter(r) })
	phrase := " " + strings.Join(words, " ") + " "
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(phrase, " "+p+" ") })
	}
	switch {
	case says("not", "t", "never", "when", "until", "once"):
		return ""
	case says("reject", "rejected"):
		return "reject"
	case says("approve", "approved", "accept", "accepted", "done", "lgtm", "looks good", "ship it", "sign off", "signed off"):
		return "approve"
	}
	return ""
}
