package hook

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"steersman/internal/loop"
)

// outcome is what a tool gave, in whichever field its client puts it.
type outcome struct {
	Response json.RawMessage `json:"tool_response"`
	Output   json.RawMessage `json:"tool_output"`
	Result   json.RawMessage `json:"toolResult"`
	Error    json.RawMessage `json:"error"`
}

func holds(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

func short(s string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(s))) }

// step says what the stuck rules need to know of a call, and no more of it. A subagent's calls are not counted.
func (p *payload) step(tool, script string, args *arguments) loop.Step {
	if p.Subagent != "" {
		return loop.Step{}
	}
	tool = strings.ToLower(tool)
	s := loop.Step{Call: short(tool + "\x00" + cmp.Or(script, args.digest))}
	s.Idle = holds(tool, "bashoutput", "taskoutput", "write_stdin", "wait", "monitor", "await") ||
		holds(script, "gh run ", "gh pr checks", "kubectl wait", "kubectl rollout status", "loop resume", "loop status", "loop wait")
	for command := range strings.FieldsFuncSeq(script, func(r rune) bool { return strings.ContainsRune(";&|\n", r) }) {
		if command = strings.TrimPrefix(strings.TrimSpace(command), "do "); command != "" {
			s.Sleeps = strings.HasPrefix(command, "sleep ") // of the last command, so the next call is a poll
			s.Idle = s.Idle || s.Sleeps
		}
	}
	result := string(p.Response) + string(p.Output) + string(p.Result) + string(p.Error)
	if result == "" && !strings.HasPrefix(strings.ToLower(p.event()), "post") {
		return s
	}
	// Only Gemini words an exit code, and only if it is not 0. Codex gives none.
	s.Failed = strings.HasSuffix(p.event(), "Failure") || p.client() == gemini && holds(result, `Exit Code: `, `"error":`)
	s.Idle = s.Idle || s.Failed && holds(strings.ToLower(result[max(0, len(result)-2000):]),
		"rate limit", "too many requests", "service unavailable", "bad gateway", "temporarily unavailable")
	s.Result = short(loop.Timeless(result))
	return s
}
