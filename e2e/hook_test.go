package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"
)

// hookReply is an answer in any client's dialect.
type hookReply struct {
	result
	Decision, Reason, SystemMessage string
	HookSpecificOutput              struct{ HookEventName, PermissionDecision, PermissionDecisionReason, AdditionalContext string }
}

// hook must exit 0, whatever it is sent: clients read anything else as a refusal.
func (w *world) hook(payload string) hookReply {
	w.t.Helper()
	cmd := w.command(binary, "hook")
	cmd.Stdin = strings.NewReader(payload)
	r := hookReply{result: w.run(cmd).exits(0)}
	if r.stdout != "" {
		r.decode(&r)
	}
	return r
}

// is compares the whole reply, with the text of each long string left out.
func (r hookReply) is(shape string) hookReply {
	r.t.Helper()
	var blank func(v any) any
	blank = func(v any) any {
		if fields, ok := v.(map[string]any); ok {
			for key, field := range fields {
				fields[key] = blank(field)
			}
		} else if s, ok := v.(string); ok && strings.Contains(s, " ") {
			return "…"
		}
		return v
	}
	got := []byte{}
	if r.stdout != "" {
		var reply any
		r.decode(&reply)
		got, _ = json.Marshal(blank(reply))
	}
	if string(got) != shape {
		r.fatalf("the reply is %s, want %s", got, shape)
	}
	return r
}

const (
	silence     = ""
	stopRefused = `{"decision":"block","reason":"…"}`
	onlyNotice  = `{"systemMessage":"…"}`
	toolRefused = `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"…"}}`
)

// chat is one conversation in Claude Code's dialect.
type chat struct {
	*world
	id string
}

func (c chat) event(name, fields string) hookReply {
	c.t.Helper()
	return c.hook(fmt.Sprintf(`{"session_id":%q,"cwd":%q,"hook_event_name":%q%s}`, c.id, c.dir, name, fields))
}

func bash(command string) string {
	return fmt.Sprintf(`,"tool_name":"Bash","tool_input":{"command":%q}`, command)
}

// runs is a command of the agent's, with the hooks around it.
func (c chat) runs(command string) result {
	c.t.Helper()
	c.event("PreToolUse", bash(command)).is(silence)
	r := c.run(c.command("sh", "-c", command))
	c.event("PostToolUse", bash(command)).is(silence)
	return r
}

func (c chat) stops() hookReply { c.t.Helper(); return c.event("Stop", "") }

const doFirstTask = "STEER_TASK=TASK-LIST-001 sh do-task.sh"

func TestAnUnverifiedStopIsRefusedTwice(t *testing.T) {
	t.Parallel()
	w := newProject(t, 1)
	agent, other := chat{w, "one"}, chat{w, "two"}
	agent.stops().is(silence)
	agent.runs("steer task start list-1").exits(0)
	other.runs("steer task start list-1").exits(1)
	other.stops().is(silence)

	agent.stops().is(stopRefused).says("TASK-LIST-001 is not verified", "1 of 2", "steer check", "handback")
	agent.stops().is(stopRefused).says("2 of 2")
	agent.stops().is(onlyNotice).says("not verified")
	w.steer("task", "show", "list-1").says("stopped_unverified")
	agent.stops().is(silence) // nothing has changed, so people are only talking

	w.write("tests/feature_1.sh", "false\n")
	other.runs("steer check").exits(1)
	other.stops().is(silence)
	agent.stops().is(stopRefused).says("did not pass", "feature_1")
	agent.event("SessionStart", `,"source":"compact"`).says("your task is TASK-LIST-001", "Last failure", "feature_1", "AC 1: it is named")
	other.event("SessionStart", "").says("has no task", "worked on elsewhere").neverSays("Last failure")

	agent.runs(doFirstTask + " && steer check").exits(0)
	agent.stops().is(onlyNotice).says("not submitted")
	agent.runs("steer task submit list-1").exits(3)
	agent.stops().is(onlyNotice).says("gate 1", "steer review")
	w.write("README.md", "edited after the submission\n")
	agent.stops().is(stopRefused).says("changed since", "1 of 2")
	agent.runs("steer task handback list-1 --reason 'too hard'").exits(0)
	agent.stops().is(silence)
}

func TestTheNextConversationTakesATaskUp(t *testing.T) {
	t.Parallel()
	w := newProject(t, 1)
	first, next, third := chat{w, "one"}, chat{w, "two"}, chat{w, "three"}
	// No call follows the tool here, as when a client drops it.
	first.event("PreToolUse", `,"tool_name":"mcp__steer__task_start","tool_input":{"id":"list-1"}`).is(silence)
	w.steer("task", "start", "list-1").exits(0)
	first.stops().is(stopRefused)
	first.event("Stop", `,"permission_mode":"plan"`).is(silence)
	first.event("SessionEnd", "").is(silence)

	next.event("SessionStart", "").says("in flight in this checkout", "Done when")
	next.stops().is(silence)
	next.runs("steer check list-1").exits(1)
	next.stops().is(stopRefused).says("1 of 2")
	first.stops().is(silence)

	third.runs("steer task submit list-1").exits(1)
	third.stops().is(stopRefused)
	next.stops().is(silence)
}

func TestWordsAtAGateShowTheStepThatSigns(t *testing.T) {
	t.Parallel()
	w := newGated(t, 1)
	c := chat{w, "one"}
	says := func(prompt string) hookReply { return c.event("UserPromptSubmit", fmt.Sprintf(`,"prompt":%q`, prompt)) }
	says("approved").is(silence)
	c.runs("steer task start list-1 && " + doFirstTask + " && steer task submit list-1").exits(3)
	for _, prompt := range []string{"approved", "Done.", "LGTM, ship it!"} {
		says(prompt).is(`{"hookSpecificOutput":{"additionalContext":"…","hookEventName":"UserPromptSubmit"},"systemMessage":"…"}`).says("steer approve TASK-LIST-001")
	}
	says("rejected").says("steer reject TASK-LIST-001 --reason")
	for _, prompt := range []string{"are you done?", "this isn't done", "rename the helper", "tell me when it is done"} {
		says(prompt).is(silence)
	}
	w.hook(`{"session_id":"g","hook_event_name":"BeforeAgent","prompt":"<hook_context>not this</hook_context>\n\napproved"}`).says("steer approve")
	w.isAt(1, "reviewing")
}

func TestStartUpContextFitsEachClient(t *testing.T) {
	t.Parallel()
	w := newProject(t, 1)
	var criteria, failures strings.Builder
	for n := 2; n < 400; n++ {
		fmt.Fprintf(&criteria, "- [ ] AC %d - trường hợp số %[1]d được xử lý đúng \x1b[31m - test: `case_%[1]d`\n", n)
		fmt.Fprintf(&failures, "echo '# line %d of a very long failure'\n", n)
	}
	w.write(taskFile(1), w.read(taskFile(1))+criteria.String())
	c := chat{w, "one"}
	c.runs("steer task start list-1").exits(0)
	w.write("tests/feature_1.sh", failures.String()+"false\n")
	c.runs("steer task submit list-1").exits(1)
	for fields, limit := range map[string]int{"": 10_000, `,"transcript_path":"/x/rollout-1.jsonl"`: 7500} {
		r := c.event("SessionStart", fields)
		context := r.HookSpecificOutput.AdditionalContext
		if len(context) > limit || len(context) < limit/2 || !utf8.ValidString(context) || strings.Contains(context, "\x1b") {
			r.fatalf("%d bytes, for a limit of %d", len(context), limit)
		}
		at := -1
		for _, part := range []string{"your task is", "handback", "Last failure", "Contract", "AC 1:", "cut short"} {
			if next := strings.Index(context[at+1:], part); next < 0 {
				r.fatalf("%q is missing, or out of order", part)
			} else {
				at += 1 + next
			}
		}
	}
}

func TestEachDialectOfRefusal(t *testing.T) {
	t.Parallel()
	w := newProject(t, 6)
	for n, d := range []struct{ client, tool, denied, quiet, stop, held string }{
		{"claude", `{"session_id":"ID","hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"CMD"}}`, toolRefused, silence,
			`{"session_id":"ID","hook_event_name":"Stop"}`, stopRefused},
		{"codex", `{"session_id":"ID","turn_id":"t","hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"CMD"}}`, toolRefused, silence,
			`{"session_id":"ID","turn_id":"t","hook_event_name":"Stop"}`, stopRefused},
		{"gemini", `{"session_id":"ID","hook_event_name":"BeforeTool","tool_name":"run_shell_command","tool_input":{"command":"CMD","dir_path":"tests"}}`,
			`{"decision":"deny","reason":"…"}`, silence, `{"session_id":"ID","hook_event_name":"AfterAgent"}`, stopRefused},
		{"cursor", `{"conversation_id":"ID","cwd":"","hook_event_name":"preToolUse","tool_name":"Shell","tool_input":{"command":"CMD","cwd":""}}`,
			`{"agent_message":"…","permission":"deny","user_message":"…"}`, "{}",
			`{"conversation_id":"ID","generation_id":"g","hook_event_name":"stop","status":"completed","loop_count":0}`, `{"followup_message":"…"}`},
		{"copilot", `{"sessionId":"ID","timestamp":1,"toolName":"bash","toolArgs":"{\"command\":\"CMD\"}"}`,
			strings.TrimSuffix(toolRefused, "}") + `,"permissionDecision":"deny","permissionDecisionReason":"…"}`, silence,
			`{"session_id":"ID","timestamp":"2027-01-02T10:00:00Z","hook_event_name":"Stop"}`, stopRefused},
		{"grok", `{"sessionId":"ID","hookEventName":"pre_tool_use","toolName":"run_terminal_command","toolInput":{"command":"CMD"}}`,
			`{"decision":"deny","reason":"…"}`, silence, `{"sessionId":"ID","hookEventName":"stop","timestamp":"2027-01-02T10:00:00Z"}`, stopRefused},
	} {
		send := func(payload, command string) hookReply {
			return w.hook(strings.NewReplacer(`"ID"`, `"`+d.client+`"`, "CMD", command).Replace(payload))
		}
		send(d.tool, "steer approve").is(d.denied).says("human's command")
		send(d.tool, "steer task start "+taskID(n+1)).is(d.quiet)
		w.steer("task", "start", taskID(n+1)).exits(0)
		send(d.stop, "").is(d.held).says(taskID(n+1), "1 of 2")
		if n >= 3 { // these load the hook from two files, and so call it twice
			send(d.stop, "").is(d.held).says("1 of 2")
		}
	}
	w.steer("install", "--agents", "all").exits(0)
	w.steer("doctor").exits(0).neverSays("no hook has fired yet")
}

func TestCapturedPayloads(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob(filepath.Join(outsideData(t, "hook-payloads"), "*", "*.json"))
	if must(t, err); len(files) == 0 {
		t.Fatal("no payloads")
	}
	w := newProject(t, 1)
	for _, file := range files {
		data, err := os.ReadFile(file)
		must(t, err)
		var p struct {
			Event string `json:"hook_event_name"`
		}
		must(t, json.Unmarshal(data, &p))
		payload, shape := strings.ReplaceAll(string(data), `"/repo`, `"`+w.dir), silence
		if p.Event == "SessionStart" {
			shape = `{"hookSpecificOutput":{"additionalContext":"…","hookEventName":"SessionStart"}}`
		}
		if r := w.hook(payload).is(shape); r.stderr != "" {
			r.fatalf("%s draws a remark", file)
		}
		// The same call, aimed at the policy, is refused before the tool and at no other time.
		aimed := strings.NewReplacer("a.txt", "steer.yaml", "touch ", "touch steer.yaml ").Replace(payload)
		if refusal := map[string]string{"PreToolUse": toolRefused, "BeforeTool": `{"decision":"deny","reason":"…"}`}; aimed != payload {
			w.hook(aimed).is(refusal[p.Event])
		}
		if name := filepath.Base(file); strings.HasPrefix(name, "session-start") {
			w.steer("install", "--agents", filepath.Base(filepath.Dir(file))).exits(0)
			w.steer("doctor").neverSays("no hook has fired yet") // so the client was told from its payload
		}
	}
}

func TestBadPayloadsAndFaultsHoldNobody(t *testing.T) {
	t.Parallel()
	w := newProject(t, 1)
	c := chat{w, "one"}
	for payload, cause := range map[string]string{
		"": "empty", "{not json": "no JSON object", "[1]": "no JSON object", strings.Repeat("[", 100_000): "no JSON object",
		"{}": "", "null": "", `{"hook_event_name":"PreToolUse","tool_name":7,"tool_input":[]}`: "", `{"hook_event_name":"Novel"}`: "",
		`{"hook_event_name":"Stop","prompt":"` + strings.Repeat("x", 17<<20) + `"}`: "larger than 16 MiB",
	} {
		w.hook(payload).is(silence).says(cause)
	}
	w.hook("\ufeff" + `{"hook_event_name":"PreToolUse","cwd":7` + bash("rm steer.yaml") + "}\r\n").is(toolRefused)
	chat{newRepo(t, nil), "elsewhere"}.event("PreToolUse", bash("git push --force")).is(silence)
	w.hook(`{"hook_event_name":"PreToolUse","cwd":"/"` + bash("rm "+w.path("steer.yaml")) + "}").is(toolRefused)

	c.runs("steer task start list-1").exits(0)
	must(t, os.Truncate(w.path(".cyberos/memory/store/audit/current.binlog"), 100))
	c.stops().is(onlyNotice).says("steer doctor")
	c.event("PreToolUse", bash("steer check")).is(silence)
	c.event("PreToolUse", bash("rm -rf .cyberos")).is(toolRefused)
}

func TestOnlyTheUserPausesTheHooks(t *testing.T) {
	t.Parallel()
	w := newProject(t, 1)
	w.steer("install", "--agents", "claude").exits(0)
	c := chat{w, "one"}
	c.runs("steer task start list-1").exits(0)
	for _, command := range []string{"hook pause", "uninstall", "approver add x", "waive F04", "task set list-1 done", "reject list-1"} {
		c.event("PreToolUse", bash("steer "+command)).is(toolRefused)
	}
	w.steer("hook", "pause").exits(3)
	w.atTerminal(nil, "hook", "pause", "--for", "10m").exits(0).says("paused until")
	c.event("PreToolUse", bash("touch steer.yaml")).is(silence)
	c.stops().is(silence)
	c.event("SessionStart", "").is(onlyNotice).says("paused")
	w.steer("doctor").exits(0).says("paused until", "steer hook resume")
	w.steer("hook", "resume").exits(0)
	c.event("PreToolUse", bash("touch steer.yaml")).is(toolRefused)
	c.stops().is(stopRefused)
}

func TestAShippedAgentHasHooks(t *testing.T) {
	t.Parallel()
	w := newProject(t, 1)
	w.steer("ship", "--agent-cmd", `
hook() { printf '%s: ' "$1"; printf '{"session_id":"s","hook_event_name":"%s"%s}' "$2" "$3" | steer hook; echo; }
hook start SessionStart
hook review PreToolUse ",\"tool_name\":\"Write\",\"tool_input\":{\"file_path\":\"$STEER_REVIEW\"}"
hook tidy PreToolUse ',"tool_name":"Bash","tool_input":{"command":"rm README.md"}'
hook policy PreToolUse ',"tool_name":"Bash","tool_input":{"command":"rm steer.yaml"}'
hook early Stop
sh do-task.sh; steer check
hook late Stop`).exits(3).says("your task is TASK-LIST-001", "review: \n", "tidy: \n", "is the policy", `early: {"decision":"block"`, "your exit then submits", "late: \n")
}
