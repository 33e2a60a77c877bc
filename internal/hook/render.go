package hook

import (
	"strings"

	"steersman/internal/app"
	"steersman/internal/text"
)

type object = map[string]any

// contextLimit is how many bytes of a hook's text a client passes on whole.
// Claude Code takes 10,000 characters, and Codex about 2,500 tokens, which can be
// as short as three bytes. The others name no limit, and get the lower.
func contextLimit(client string) int {
	if client == claude {
		return 9500
	}
	return 7000
}

// render words an answer. It never says "allow", which would skip the client's
// own question to the user, and uses no key that the client does not know: Codex
// takes one for a fault, and runs the tool.
func render(client, event string, moment app.Moment, a app.HookAnswer) any {
	limit := contextLimit(client)
	refusal, context := fit([]string{a.Refusal}, limit), fit(a.Context, limit)
	reply := object{}
	switch {
	case refusal != "" && moment == app.AtStop && client == cursor:
		reply["followup_message"] = refusal
	case refusal != "" && moment == app.AtStop:
		reply = object{"decision": "block", "reason": refusal}
	case refusal != "":
		reply = denial(client, event, refusal)
	case context == "":
	case client == cursor:
		reply["additional_context"] = context
	case client == copilot:
		reply["additionalContext"] = context
	default:
		reply["hookSpecificOutput"] = object{"hookEventName": event, "additionalContext": context}
	}
	notice := fit([]string{a.Notice}, limit)
	switch {
	case client == cursor && moment == app.AtPrompt:
		if reply = (object{"continue": true}); notice != "" {
			reply["user_message"] = notice
		}
	case notice != "" && (client == claude || client == codex || client == gemini):
		reply["systemMessage"] = notice
	}
	if len(reply) == 0 && client != cursor { // it refuses the tool unless it gets JSON
		return nil
	}
	return reply
}

func denial(client, event, reason string) object {
	decision := object{"permissionDecision": "deny", "permissionDecisionReason": reason}
	switch client {
	case gemini, grok:
		return object{"decision": "deny", "reason": reason}
	case cursor:
		return object{"permission": "deny", "agent_message": reason, "user_message": reason}
	case copilot: // the command line reads the top level, and VS Code, with the same payload, the inner one
		decision["hookSpecificOutput"] = denial(claude, "PreToolUse", reason)["hookSpecificOutput"]
		return decision
	}
	decision["hookEventName"] = event
	return object{"hookSpecificOutput": decision}
}

// fit joins sections within limit bytes. The earlier come first, but a long one
// leaves each of the next few room to begin.
func fit(sections []string, limit int) string {
	const cut, floor = "… (cut short; `steer loop brief ID` and `steer check` say more)\n", 1200
	var out strings.Builder
	for i, section := range sections {
		room := limit - out.Len() - 1
		reserved := 0
		for _, later := range sections[i+1:] {
			reserved += min(len(later)+1, floor)
		}
		room -= min(reserved, room/2)
		if section = text.Escape(section); len(section) > room {
			if room < 2*len(cut) {
				break
			}
			section = strings.ToValidUTF8(section[:room-len(cut)], "") + cut
		}
		out.WriteString(section + "\n")
	}
	return strings.TrimSpace(out.String())
}
