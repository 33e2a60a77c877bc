package hook

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"steersman/internal/loop"
	"steersman/internal/text"
)

// outcome is what a tool gave, in whichever field its client puts it.
type outcome struct {
	Use      string          `json:"tool_use_id"`
	Response json.RawMessage `json:"tool_response"`
	Output   json.RawMessage `json:"tool_output"`
	Result   json.RawMessage `json:"toolResult"`
	Error    json.RawMessage `json:"error"`
}

func short(s string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(s))) }

// failedOnRecord reports whether the end of Codex's transcript, to which it
// writes a command's outcome before it calls the hook, shows this one as failed.
func (p *payload) failedOnRecord() bool {
	const most = 256 << 10
	info, err := os.Stat(p.Transcript)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(p.Transcript)
	if err != nil {
		return false
	}
	defer f.Close()
	tail := make([]byte, min(info.Size(), int64(min(most, 16<<10+4*len(p.Response)))))
	n, _ := f.ReadAt(tail, info.Size()-int64(len(tail))) // what is not read shows no failure
	_, rest, _ := bytes.Cut(tail[:n], fmt.Appendf(nil, `"type":"CommandExecution","id":%q`, p.Use))
	item, _, _ := bytes.Cut(rest, []byte("\n"))
	return bytes.Contains(item, []byte(`"status":"failed"`))
}

// step says what the stuck rules need to know of a call, and no more of it. A subagent's calls are not counted.
func (p *payload) step(tool, script string, args *arguments) loop.Step {
	if p.Subagent != "" {
		return loop.Step{}
	}
	tool = strings.ToLower(tool)
	s := loop.Step{Call: short(tool + "\x00" + cmp.Or(script, args.digest))}
	s.Idle = text.Holds(tool, "bashoutput", "taskoutput", "write_stdin", "wait", "monitor", "await") ||
		text.Holds(script, "gh run ", "gh pr checks", "kubectl wait", "kubectl rollout status", "loop resume", "loop status", "loop wait")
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
	// Only Gemini words an exit code, and only if it is not 0. Codex gives none,
	// and its record does not tell a search with no match from a failure, but for the silence.
	s.Failed = strings.HasSuffix(p.event(), "Failure") || p.client() == gemini && text.Holds(result, `Exit Code: `, `"error":`) ||
		p.client() == codex && script != "" && result != `""` && p.failedOnRecord()
	s.Idle = s.Idle || s.Failed && text.Holds(strings.ToLower(result[max(0, len(result)-2000):]),
		"rate limit", "too many requests", "service unavailable", "bad gateway", "temporarily unavailable")
	s.Result = short(loop.Timeless(result))
	return s
}
