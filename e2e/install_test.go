package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// theirSettings are files as people and other tools leave them.
func theirSettings() map[string]string {
	return map[string]string{
		".claude/settings.json": "{\n\t\"permissions\": {\"allow\": [\"Bash(ls)\"]},\n\t\"hooks\": {\n\t\t\"Stop\": [\n" +
			"\t\t\t{\"hooks\": [{\"type\": \"command\", \"command\": \"their-stop\"}]}\n\t\t]\n\t}\n}\n",
		".gemini/settings.json": "\ufeff{\r\n  // ours\r\n  \"mcpServers\": {\r\n    \"db\": {\"command\": \"their-db\"} // keep\r\n  }\r\n}\r\n",
		".codex/config.toml":    "model = \"theirs\" # why\n\n[mcp_servers.db]\ncommand = \"their-db\"\n",
		".cursor/hooks.json":    "{\n  \"version\": 1,\n  \"hooks\": {\n    \"stop\": [\n      {\"command\": \"their-stop\"},\n    ],\n  },\n}\n",
		"AGENTS.md":             "# Theirs\r\n\r\nBe brief.\r\n", "CLAUDE.md": "Use tabs.\n", ".gitignore": "*.o\n",
	}
}

// leavesOnlyThePolicy checks that an uninstall has left every tracked file as it was.
func (w *world) leavesOnlyThePolicy() {
	w.t.Helper()
	if status := w.git("status", "--porcelain"); status != "?? docs/\n?? steer.yaml" {
		w.t.Fatalf("left:\n%s\n%s", status, w.git("diff"))
	}
}

func TestInstallMergesRepeatsAndComesOut(t *testing.T) {
	t.Parallel()
	files := theirSettings()
	files[".mcp.json"], files[".codex/hooks.json"], files["GEMINI.md"] = `{"mcpServers":{}}`, "", "No line end"
	w := newRepo(t, files)
	w.steer("install", "--check").exits(1).says("would update  .claude/settings.json")
	w.isClean()
	w.steer("install", "--agents", "all").exits(0).says("hooks for Claude Code", "/hooks", "commit")
	w.holds(".claude/settings.json", "their-stop", "Bash(ls)", "\n\t\t\"PreToolUse\": [\n", "steer hook")
	w.holds(".gemini/settings.json", "\ufeff{\r\n  // ours", "// keep", "their-db", "\"timeout\": 30000\r\n")
	w.holds(".codex/config.toml", "# why", "[mcp_servers.db]", "[mcp_servers.steer]")
	w.holds("CLAUDE.md", "Use tabs.\n", "@./AGENTS.md")
	for _, name := range strings.Fields(w.git("ls-files", "-mo", "--exclude-standard")) {
		if data, _ := os.ReadFile(w.path(name)); strings.Contains(string(data), filepath.Dir(w.dir)) || strings.Contains(string(data), binary) {
			t.Errorf("%s names a path of this machine", name)
		}
	}
	w.steer("install").exits(0).says("up to date")
	w.steer("install", "--check").exits(0)

	w.remember("memories/facts/kept.md", "kept").exits(0)
	w.steer("uninstall").exits(0)
	w.leavesOnlyThePolicy()
	w.steer("memory", "view", "memories/facts/kept.md").exits(0).says("kept")
	w.steer("status").exits(0)
	w.lacks(".cyberos/VERSION")
	w.steer("uninstall").exits(0).says("Nothing")
}

func TestAnInstallWorksInACloneAndComesOutThere(t *testing.T) {
	t.Parallel()
	w := newRepo(t, theirSettings())
	before := w.git("rev-parse", "HEAD")
	w.steer("install", "--agents", "Claude-Code,codex,gemini,cursor,grok").exits(0)
	w.commit("Adopt steer")
	w.git("worktree", "add", "-q", "../side")
	clone := w.stranger()
	for _, folder := range []string{".claude", ".codex", ".grok", ".agents"} {
		clone.holds(folder+"/skills/ship-tasks/SKILL.md", "name: ship-tasks")
		w.in("../side").holds(folder+"/skills/ship-tasks/SKILL.md", "name: ship-tasks")
	}
	w.in("../side").steer("install", "--check").exits(0)
	chat{clone, "one"}.event("SessionStart", "").says("steer install")

	// The hook of a teammate who lacks steer says nothing and refuses nothing.
	var settings struct {
		Hooks map[string][]struct{ Hooks []struct{ Command string } }
	}
	must(t, json.Unmarshal([]byte(clone.read(".claude/settings.json")), &settings))
	for path, want := range map[string]string{"/usr/bin:/bin": "{}\n", filepath.Dir(binary): "human's command"} {
		cmd := clone.with("PATH="+path).command("sh", "-c", settings.Hooks["PreToolUse"][0].Hooks[0].Command)
		cmd.Stdin = strings.NewReader(`{"hook_event_name":"PreToolUse"` + bash("steer approve") + "}")
		if r := clone.run(cmd).exits(0).says(want); r.stderr != "" {
			r.fatalf("makes noise")
		}
	}

	// Another client on the teammate's machine is offered, and not added unasked.
	must(t, os.Mkdir(filepath.Join(clone.home, ".copilot"), 0o755))
	clone.steer("install").exits(0).says("--agents copilot")
	clone.isClean()
	clone.steer("uninstall").exits(0)
	if left := clone.git("diff", "--name-only", before); left != "docs/tasks/BACKLOG.md\nsteer.yaml" {
		t.Fatalf("left:\n%s", clone.git("diff", before))
	}
}

func TestCheckAndDoctorNoticeAnAlteredInstall(t *testing.T) {
	t.Parallel()
	w := newRepo(t, nil)
	w.steer("install", "--agents", "claud").exits(2).says("claude, codex")
	w.lacks(".cyberos")
	must(t, os.Mkdir(filepath.Join(w.home, ".claude"), 0o755))
	w.steer("install").exits(0).says("Claude Code")
	w.steer("doctor").exits(0).says("no hook has fired yet", "trust")
	chat{w, "one"}.event("PreToolUse", bash("ls")).is(silence)
	w.steer("doctor").exits(0).says("a hook last fired")
	w.write(".claude/settings.local.json", `{"disableAllHooks": true}`)
	w.steer("doctor").exits(0).says("settings.local.json turns all hooks off")

	w.replace(".claude/settings.json", `"hooks": [`, `"matcher": "Nothing", "hooks": [{"type": "command", "command": "theirs"},`)
	w.replace(".agents/skills/ship-tasks/SKILL.md", "## Never", "## Sometimes")
	w.replace("AGENTS.md", "Never edit", "Edit")
	w.write(".cyberos/VERSION", "0.0.1\n")
	must(t, os.Remove(w.path(".claude/skills/ship-tasks")))
	must(t, os.Remove(w.path(".mcp.json")))
	w.steer("install", "--check").exits(1).says(".claude/settings.json", "SKILL.md", "AGENTS.md", "VERSION", ".claude/skills/ship-tasks", ".mcp.json")
	w.steer("doctor").exits(0).says("altered in .claude/settings.json, .mcp.json")
	w.steer("install").exits(0)
	w.steer("install", "--check").exits(0)
	w.write("AGENTS.md", w.read("AGENTS.md")+"\nMine.\n")
	w.steer("uninstall").exits(0)
	w.holds("AGENTS.md", "Mine.")
	if left := w.read(".claude/settings.json"); !strings.Contains(left, "theirs") || strings.Contains(left, "steer") {
		t.Fatal(left)
	}
}

func TestInstallWritesNothingIfAFileCannotBeMerged(t *testing.T) {
	t.Parallel()
	for _, bad := range [][3]string{
		{".claude/settings.json", "{\n\"hooks\": {", "line 2"}, {".mcp.json", `{"mcpServers": []}`, "mcpServers should be an object"},
		{".codex/config.toml", "a = 1\n[a", "line 2"}, {"AGENTS.md", "\xff\xfeH\x00i\x00", "UTF-8"}, {"CLAUDE.md", "<!-- steer:begin -->\nMine\n", "has no end"},
		{".cyberos/config.yaml", "gates: [", "yaml"},
	} {
		w := newRepo(t, map[string]string{bad[0]: bad[1]})
		w.steer("install", "--agents", "claude,codex").exits(2).says(bad[0], bad[2])
		w.isClean()
	}
}

func TestInstallRespectsLinksAndOtherPeoplesSkills(t *testing.T) {
	t.Parallel()
	w := newRepo(t, map[string]string{"CLAUDE.md": "Theirs.\n", ".codex/skills/ship-tasks/SKILL.md": "mine\n", ".claude/x": ""})
	w.write("../dotfiles/settings.json", "{}")
	for link, target := range map[string]string{"AGENTS.md": "CLAUDE.md", ".claude/skills": "../.agents/skills", ".gemini": "../dotfiles"} {
		must(t, os.Symlink(target, w.path(link)))
	}
	w.commit("Link")
	w.steer("install", "--agents", "claude,codex,gemini").exits(0).says(".gemini/settings.json is left alone", ".codex/skills/ship-tasks is not steer's")
	if claude := w.read("CLAUDE.md"); strings.Contains(claude, "@./AGENTS.md") || claude != w.read("AGENTS.md") || w.read("../dotfiles/settings.json") != "{}" {
		t.Fatal(claude)
	}
	w.holds(".claude/skills/ship-tasks/SKILL.md", "name: ship-tasks")
	w.steer("install", "--check").exits(0)
	w.steer("uninstall").exits(0)
	w.leavesOnlyThePolicy()
}

func TestGitHooksKeepRunning(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{".git/hooks", ".husky"} {
		w := newRepo(t, nil)
		const script = "#!/bin/sh\necho their hook ran >&2\n"
		w.write(folder+"/pre-commit", script)
		must(t, os.Chmod(w.path(folder+"/pre-commit"), 0o755))
		if folder == ".husky" {
			w.git("config", "core.hooksPath", folder)
		}
		for _, args := range [][]string{{"install", "--agents", "all"}, {"uninstall"}} {
			w.steer(args...).exits(0)
			w.run(w.command("git", "commit", "--allow-empty", "-m", "Try")).exits(0).says("their hook ran")
		}
	}
}

func TestTakingOverFromCyberOS(t *testing.T) {
	t.Parallel()
	w := newRepo(t, map[string]string{
		".gitignore": "# >>> cyberos (managed) >>>\n.cyberos/\n.claude/skills/ship-tasks\n.agents/skills/ship-tasks\n.claude/skills/runbook-author\n# <<< cyberos <<<\n",
		"AGENTS.md":  "<!-- cyberos-agent-spine -->\nRead .cyberos/AGENT-ENTRY.md.\n", ".mcp.json": `{"mcpServers":{"cyberos":{"command":"node"}}}`,
		".cyberos/VERSION": "1.14.0\n", ".cyberos/AGENT-ENTRY.md": "Their entry.\n", ".cyberos/plugin/skills/ship-tasks/SKILL.md": "Their skill.\n",
		".cyberos/gates.env": "# generated\r\nBUILD_CMD=\"sh -c \\\"exit 0\\\"\"\r\nexport LINT_CMD='test -n \"$HOME\"'\r\nTEST_CMD=\"false\"\r\n" +
			"COVERAGE_CMD=\"go test -coverprofile=coverage.out ./...\"\r\nSRC_COVERAGE=\"go\"\r\nCOVERAGE_MIN=\"90\"\r\nCAF_ENABLED=\"true\"\r\nCAF_CMD=\"caf run\"\r\n",
		".cyberos/config.yaml": "profile: full\ngates:\n  test: sh run-tests.sh\ncoverage_threshold: 75\n",
		taskFile(1):            "---\nid: TASK-LIST-001\ntitle: Old\nstatus: done\n---\n",
	})
	for _, folder := range []string{".claude/skills", ".agents/skills"} {
		must(t, os.MkdirAll(w.path(folder), 0o755))
		must(t, os.Symlink("../../.cyberos/plugin/skills/ship-tasks", w.path(folder+"/ship-tasks")))
	}
	w.steer("install", "--agents", "claude").exits(0).says("gate settings", "75%", "caf run", "MCP server")
	w.holds("steer.yaml", `build: sh -c "exit 0"`, `lint: test -n "$HOME"`, "test: sh run-tests.sh", "coverage_floor: 75")
	w.holds(".cyberos/AGENT-ENTRY.md", "steer task start")
	w.holds(".cyberos/plugin/skills/ship-tasks/SKILL.md", "Their skill.")
	w.holds(".gitignore", "runbook-author")
	w.isAt(1, "done")
	w.steer("install", "--check").exits(0)
	w.commit("Adopt steer")
	w.stranger().holds(".claude/skills/ship-tasks/SKILL.md", "steer task start")

	w.steer("uninstall").exits(0)
	w.holds(".cyberos/VERSION", "1.14.0")
	w.holds(".cyberos/AGENT-ENTRY.md", "Their entry.")
	w.holds(".claude/skills/ship-tasks/SKILL.md", "Their skill.")
}
