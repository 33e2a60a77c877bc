package install

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"steersman/internal/disk"
	"steersman/internal/fault"
)

// Client is an agent's program, and where it looks in a repository.
type Client struct {
	Name  string
	Title string
	Trust string // how a person makes it run the project's hooks; "" if it has none

	programs []string // on PATH
	folder   string   // its own, in a repository or a home
	pointer  string   // the instructions that it reads in place of AGENTS.md
	skills   string   // a folder that needs links to sharedSkills
	hooks    *hookFile
	server   *serverFile
}

// Clients are all that install knows.
var Clients = []*Client{
	{
		Name: "claude", Title: "Claude Code", Trust: "start `claude` here and accept its question about trusting the folder",
		programs: []string{"claude"}, folder: ".claude", pointer: "CLAUDE.md", skills: ".claude/skills",
		hooks: &hookFile{path: ".claude/settings.json", timeout: `"timeout":30`, events: []string{
			"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd",
		}},
		server: &serverFile{path: ".mcp.json", inHome: ".claude.json"},
	},
	{
		Name: "codex", Title: "Codex", Trust: "start `codex` here, trust the project, then type /hooks and trust steer's hooks",
		programs: []string{"codex"}, folder: ".codex", skills: ".codex/skills",
		hooks: &hookFile{path: ".codex/hooks.json", timeout: `"timeout":30`, events: []string{
			"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd",
		}},
		server: &serverFile{path: ".codex/config.toml", filtersEnv: true},
	},
	{
		Name: "gemini", Title: "Gemini CLI", Trust: "start `gemini` here and trust the folder; --skip-trust leaves the hooks out",
		programs: []string{"gemini"}, folder: ".gemini", pointer: "GEMINI.md",
		hooks: &hookFile{path: ".gemini/settings.json", timeout: `"timeout":30000`, events: []string{
			"SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd",
		}},
		server: &serverFile{path: ".gemini/settings.json"},
	},
	{
		Name: "cursor", Title: "Cursor", Trust: "open this folder in Cursor and trust the workspace",
		programs: []string{"cursor", "cursor-agent"}, folder: ".cursor",
		hooks: &hookFile{path: ".cursor/hooks.json", flat: "command", timeout: `"timeout":30`, events: []string{
			"sessionStart", "beforeSubmitPrompt", "preToolUse", "postToolUse", "postToolUseFailure", "stop", "sessionEnd",
		}},
		server: &serverFile{path: ".cursor/mcp.json"},
	},
	{
		Name: "copilot", Title: "Copilot CLI", Trust: "start `copilot` here and trust the folder",
		programs: []string{"copilot"}, folder: ".copilot",
		// Under these names its payloads say which event they are.
		hooks: &hookFile{path: ".github/hooks/steer.json", flat: "bash", timeout: `"timeoutSec":30`, events: []string{
			"SessionStart", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd",
		}},
		server: &serverFile{path: ".mcp.json"},
	},
	{
		Name: "grok", Title: "Grok", Trust: "start `grok` here and type /hooks-trust",
		programs: []string{"grok"}, folder: ".grok", skills: ".grok/skills",
		hooks: &hookFile{path: ".grok/hooks/steer.json", timeout: `"timeout":30`, events: []string{
			"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd",
		}},
		server: &serverFile{path: ".grok/config.toml"},
	},
	{Name: "opencode", Title: "OpenCode", programs: []string{"opencode"}, folder: ".opencode"},
	{Name: "windsurf", Title: "Windsurf", programs: []string{"windsurf"}, folder: ".windsurf", skills: ".windsurf/skills"},
	{Name: "commandcode", Title: "Command Code", programs: []string{"command-code"}, folder: ".commandcode", skills: ".commandcode/skills"},
}

// none stands for no client, chosen on purpose.
const none = "none"

// Names lists the clients as --agents spells them.
func Names(clients []*Client) []string {
	names := []string{}
	for _, c := range clients {
		names = append(names, c.Name)
	}
	return names
}

// named returns the clients that names stand for, in the order of Clients.
func named(names []string) ([]*Client, error) {
	var wanted []string
	for _, given := range names {
		name := strings.ToLower(strings.TrimSpace(given))
		name = strings.TrimSuffix(strings.TrimSuffix(name, "-code"), "-cli")
		switch {
		case name == "all":
			wanted = append(wanted, Names(Clients)...)
		case slices.Contains(Names(Clients), name):
			wanted = append(wanted, name)
		case name != none && name != "":
			return nil, fault.Input("no client is named %q", given).Next("choose from %s, all or none", strings.Join(Names(Clients), ", "))
		}
	}
	return those(func(c *Client) bool { return slices.Contains(wanted, c.Name) }), nil
}

func those(keep func(*Client) bool) []*Client {
	return slices.DeleteFunc(slices.Clone(Clients), func(c *Client) bool { return !keep(c) })
}

// Present reports whether this user has the client.
func (c *Client) Present() bool {
	if home, err := os.UserHomeDir(); err == nil && disk.Exists(filepath.Join(home, c.folder)) {
		return true
	}
	return slices.ContainsFunc(c.programs, func(name string) bool { return disk.Program(name) != "" })
}

// HookSettings lists the files, in a repository or a home, that decide whether hooks run.
func HookSettings() []string {
	files := []string{".claude/settings.local.json", ".codex/config.toml"}
	for _, c := range Clients {
		if c.hooks != nil {
			files = append(files, c.hooks.path)
		}
	}
	return files
}

// IntoHome adds steer's hooks and MCP server to the settings of a client's
// disposable home. Files maps paths in that home to their content; what it
// holds already is kept.
func IntoHome(client string, files map[string][]byte) error {
	clients, err := named([]string{client})
	if err != nil {
		return err
	}
	if len(clients) != 1 || clients[0].hooks == nil {
		return fault.Input("%s has no hooks", client)
	}
	server := *clients[0].server
	if server.inHome != "" {
		server.path = server.inHome
	}
	for _, p := range []part{clients[0].hooks.part(""), server.part("")} {
		if files[p.path], err = p.with(files[p.path]); err != nil {
			return fault.Input("%s: %w", p.path, err)
		}
	}
	return nil
}
