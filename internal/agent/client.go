package agent

import (
	"path/filepath"
	"slices"
	"strings"
)

// client is what steer knows of one agent client.
type client struct {
	name, npm string
	// folder is its own in the home, unless the variable moved names another.
	folder, moved string
	// Of its folder, settings are copied, and shelves are shown read-only.
	settings, shelves []string
	hooks             string // the file, in a project's folder of the same name, that names hooks
	// login is the file there that it rewrites, and tokens are the parts that a refresh changes.
	login  string
	tokens []string

	env     []string // to pass on, or to set
	hosts   []string
	chatter []string // hosts that it tries, and does without

	// headless is the command that reads a brief on stdin. Unless nests, its own sandbox cannot start.
	headless func(flags, writable []string, nests bool) []string
	trusting []string // variables that it needs besides
	read     func(line []byte) event
}

var clients = []*client{{
	name: "claude", npm: "@anthropic-ai/claude-code", folder: ".claude", moved: "CLAUDE_CONFIG_DIR", hooks: "settings.json",
	settings: []string{"settings.json", "CLAUDE.md", "keybindings.json"},
	shelves:  []string{"agents", "commands", "rules", "skills"},
	login:    ".credentials.json",
	tokens:   []string{"claudeAiOauth.accessToken", "claudeAiOauth.refreshToken", "claudeAiOauth.expiresAt"},
	env: []string{
		"ANTHROPIC_*", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_MAX_*", "CLAUDE_CODE_USE_*", "API_TIMEOUT_MS", "MAX_THINKING_TOKENS",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
	},
	hosts: []string{"api.anthropic.com", "claude.ai", "claude.com", "platform.claude.com"},
	headless: func(flags, writable []string, _ bool) []string {
		return slices.Concat([]string{"claude", "--print", "--output-format", "stream-json", "--verbose",
			"--permission-mode", "acceptEdits", "--allowedTools=Bash,Read,mcp__steer"}, each("--add-dir=", writable), flags)
	},
	read: readClaude,
}, {
	name: "codex", npm: "@openai/codex", folder: ".codex", moved: "CODEX_HOME", hooks: "hooks.json",
	settings: []string{"config.toml", "*.config.toml", "hooks.json", "AGENTS.md", "AGENTS.override.md"},
	shelves:  []string{"prompts"},
	login:    "auth.json",
	tokens:   []string{"tokens.id_token", "tokens.access_token", "tokens.refresh_token", "last_refresh"},
	env:      []string{"OPENAI_*", "CODEX_API_KEY"},
	hosts:    []string{"api.openai.com", "chatgpt.com", "auth.openai.com"},
	chatter:  []string{"ab.chatgpt.com", "github.com", "api.github.com", "raw.githubusercontent.com"},
	headless: func(flags, writable []string, nests bool) []string {
		// Its own sandbox stays on. The network is left to ours, which lets steer reach its socket.
		own := []string{"--sandbox", "workspace-write", "--config", "sandbox_workspace_write.network_access=true"}
		if chooses(flags, "-s", "--sandbox", "--dangerously-bypass-approvals-and-sandbox") {
			own = nil
		} else if !nests {
			own = []string{"--sandbox", "danger-full-access"}
		}
		return slices.Concat([]string{"codex", "exec", "--json", "--trust", "--dangerously-bypass-hook-trust", "--config", `approval_policy="never"`},
			own, each("--add-dir=", writable), flags, []string{"-"})
	},
	read: readCodex,
}, {
	name: "gemini", npm: "@google/gemini-cli", folder: ".gemini", moved: "GEMINI_CLI_HOME", hooks: "settings.json",
	settings: []string{"settings.json", "GEMINI.md", ".env", "google_accounts.json", "installation_id", "trustedFolders.json"},
	shelves:  []string{"commands", "skills"},
	login:    "oauth_creds.json",
	tokens:   []string{"access_token", "refresh_token", "id_token", "expiry_date"},
	env: []string{
		"GEMINI_API_KEY", "GEMINI_MODEL", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "GOOGLE_GENAI_*",
		"GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION",
	},
	hosts:   []string{"generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com", "aiplatform.googleapis.com"},
	chatter: []string{"play.googleapis.com"},
	headless: func(flags, writable []string, _ bool) []string {
		return slices.Concat([]string{"gemini", "--output-format", "stream-json", "--approval-mode", "yolo"},
			each("--include-directories=", writable), flags)
	},
	trusting: []string{"GEMINI_CLI_TRUST_WORKSPACE=true"}, // its flag for that would skip the project's hooks
	read:     readGemini,
}}

// clientNamed returns the client that a word of a command line stands for, or nil.
func clientNamed(word string) *client {
	for _, c := range clients {
		if filepath.Base(word) == c.name || word == c.npm || strings.HasPrefix(word, c.npm+"@") {
			return c
		}
	}
	return nil
}

func each(flag string, values []string) (flags []string) {
	for _, value := range values {
		flags = append(flags, flag+value)
	}
	return flags
}

func chooses(flags []string, names ...string) bool {
	return slices.ContainsFunc(flags, func(flag string) bool {
		name, _, _ := strings.Cut(flag, "=")
		return slices.Contains(names, name)
	})
}
