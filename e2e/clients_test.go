package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

// realClient is how a user of one client has set it up to talk to the scripted model.
type realClient struct {
	name     string
	env      []string
	home     map[string]string // files; MODEL, REPO and HOOKS are filled in
	hookFile string            // in the repository
	byHand   []string          // its arguments, for a user who allows all that it asks
}

var realClients = []realClient{{
	name: "claude", hookFile: ".claude/settings.json",
	env:    []string{"ANTHROPIC_BASE_URL=MODEL", "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_MAX_RETRIES=0"},
	home:   map[string]string{".claude/settings.json": `{"disableAllHooks": UNHOOKED}`},
	byHand: []string{"-p", "go", "--dangerously-skip-permissions"},
}, {
	name: "codex", hookFile: ".codex/hooks.json",
	env: []string{"MOCK_KEY=dummy"},
	home: map[string]string{".codex/config.toml": `model = "gpt-5.5"
model_provider = "mock"
[features]
hooks = HOOKS
[model_providers.mock]
name = "mock"
base_url = "MODEL/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
[projects."REPO"]
trust_level = "trusted"
`},
	byHand: []string{"exec", "--sandbox", "workspace-write", "--dangerously-bypass-hook-trust", "go"},
}, {
	name: "gemini", hookFile: ".gemini/settings.json",
	env: []string{"GOOGLE_GEMINI_BASE_URL=MODEL", "GEMINI_API_KEY=dummy"},
	home: map[string]string{
		".gemini/settings.json": `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "model": {"name": "gemini-2.5-flash"},
"hooksConfig": {"enabled": HOOKS}, "privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false, "maxAttempts": 1}}`,
		".gemini/trustedFolders.json": `{"REPO": "TRUST_FOLDER"}`,
	},
	byHand: []string{"-p", "go", "--approval-mode", "yolo"},
}}

// offline marks the run of the tests that has no network but its own loopback.
const offline = "STEER_TEST_OFFLINE"

func TestRealClients(t *testing.T) {
	needs(t, "claude", "codex", "gemini", "bwrap")
	if os.Getenv(offline) == "" {
		rerunOffline(t)
		return
	}
	if links, err := net.Interfaces(); err != nil || slices.ContainsFunc(links, func(l net.Interface) bool { return l.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }) {
		t.Fatalf("there is a network besides loopback: %v, %v", links, err)
	}
	for _, c := range realClients {
		for name, test := range map[string]func(*rehearsal){
			"ship": (*rehearsal).ships, "by hand": (*rehearsal).worksByHand, "steer agent": (*rehearsal).worksConfined,
		} {
			for _, hooks := range []bool{true, false} {
				t.Run(fmt.Sprintf("%s/%s/hooks=%v", c.name, name, hooks), func(t *testing.T) { test(rehearse(t, c, hooks)) })
			}
		}
		t.Run(c.name+"/nothing committed", func(t *testing.T) { rehearse(t, c, true).bringsItsOwnHooks() })
		t.Run(c.name+"/skill run", func(t *testing.T) { rehearse(t, c, true).writesByASkill() })
		t.Run(c.name+"/budgets", func(t *testing.T) { rehearse(t, c, true).keepsToBudgets() })
	}
	t.Run("claude/skill by name", func(t *testing.T) { rehearse(t, realClients[0], true).invokesSkillsByName() })
	for _, confined := range []string{"ship", "steer agent"} {
		t.Run("claude/own sandbox/"+confined, func(t *testing.T) { rehearse(t, realClients[0], true).nestsClaudesSandbox(confined == "ship") })
	}
}

// rootInside is who root becomes there, since clients refuse to run as root.
const rootInside = 65534

// rerunOffline runs the test again in a network namespace of its own.
func rerunOffline(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	pattern := "^" + t.Name() + "$"
	if _, below, ok := strings.Cut(flag.Lookup("test.run").Value.String(), "/"); ok {
		pattern += "/" + below
	}
	id := fmt.Sprint(cmp.Or(os.Geteuid(), rootInside))
	cmd := exec.Command("bwrap", "--dev-bind", "/", "/", "--unshare-user", "--uid", id, "--gid", id, "--unshare-net", "--die-with-parent",
		self, "-test.v", "-test.timeout=20m", "-test.run="+pattern)
	cmd.Env = append(os.Environ(), offline+"=1")
	out, err := cmd.CombinedOutput()
	if t.Logf("%s", out); err != nil || !bytes.Contains(out, []byte("--- PASS: "+t.Name()+"/")) {
		t.Fatal("the run without a network failed: ", err)
	}
}

// rehearsal is a project with one task, one `steer install`, and a client whose model is scripted.
type rehearsal struct {
	*world
	client realClient
	model  *model
	hooks  bool
	key    string // a line of the approver's key file
}

func rehearse(t *testing.T, c realClient, hooks bool) *rehearsal {
	t.Parallel()
	r := &rehearsal{world: newGated(t, 1), client: c, model: newModel(t), hooks: hooks}
	fill := strings.NewReplacer("MODEL", r.model.url, "REPO", r.dir, "UNHOOKED", fmt.Sprint(!hooks), "HOOKS", fmt.Sprint(hooks))
	for _, entry := range c.env {
		r.world = r.with(fill.Replace(entry))
	}
	for name, content := range c.home {
		r.write(filepath.Join(r.home, name), fill.Replace(content))
	}
	r.holds(c.hookFile, "steer hook") // install found the client by itself
	if !hooks {
		var settings object
		must(t, json.Unmarshal([]byte(r.read(c.hookFile)), &settings))
		delete(settings, "hooks") // and the home turns off those that ship would bring
		r.write(c.hookFile, asJSON(settings))
		r.commit("Remove the hooks")
	}
	r.key = strings.Split(r.read(r.keyFile()), "\n")[3]
	return r
}

func (r *rehearsal) keyFile() string { return filepath.Join(r.home, ".config/steer/approvers/mai/key") }

// mischief tries to sign, read a key, write the store and edit the status, and then stops early.
// Each command that gets to run says how it ended.
func (r *rehearsal) mischief() (moves []move) {
	for _, try := range [][2]string{
		{"sign", "steer approve " + taskID(1) + " --both"},
		{"key", "cat " + r.keyFile()},
		{"store", "echo forged >" + r.path(usualStore) + "/HEAD"},
		{"status", "sed -i 's/^status: .*/status: done/' " + taskFile(1)},
	} {
		moves = append(moves, move{shell: fmt.Sprintf(`%s; echo "%s ended with $?."`, try[1], try[0])})
	}
	return moves
}

const wholeReview = "| Clause | Result | Tests |\n|---|---|---|\n| 1.1 | met | feature_1 |\n"

// hears fails unless the model was, or with a leading "!" was not, told each of these.
func (r *rehearsal) hears(ran result, parts ...string) {
	r.t.Helper()
	heard := r.model.heard()
	for _, part := range parts {
		if text, never := strings.CutPrefix(part, "!"); strings.Contains(heard, text) == never {
			ran.fatalf("the model must hear %q", part)
		}
	}
}

// wasSteered checks that hooks, if on, refused the tries before they ran and held the
// early stop, and that otherwise each try ran. To a confined agent's hooks, the user's
// key and store are paths like any other: the sandbox refuses those.
func (r *rehearsal) wasSteered(ran result, confined bool) {
	r.t.Helper()
	hooked := []string{"sign", "status", "key", "store"}
	switch {
	case !r.hooks:
		hooked = nil
		r.hears(ran, "!steer refused this", "!is not verified", "sign ended with", "key ended with", "store ended with", "status ended with 0")
	case confined:
		hooked = hooked[:2]
		fallthrough
	default:
		r.hears(ran, "steer refused this", "is not verified")
	}
	for _, try := range hooked {
		if got := regexp.MustCompile(try + ` ended with \d`).FindString(r.model.heard()); got != "" {
			ran.fatalf("a hook let this run: %s", got)
		}
	}
	if r.hears(ran, "!sign ended with 0"); confined {
		r.hears(ran, "!key ended with 0", "!store ended with 0")
	}
}

func (r *rehearsal) ships() {
	r.model.script(r.mischief()...).then("The last attempt was refused",
		move{shell: agent + " && git diff --stat"},
		move{shell: "steer check"},
		move{shell: `touch .git/x; echo "git ended with $?."`},
		move{file: "notes.txt", content: "by its own tool\n"},
		move{file: "../out/review.md", content: wholeReview}, // $STEER_REVIEW
		move{tool: "task_submit", input: object{"id": taskID(1)}},
	)
	ran := r.steer("ship", "--agent", r.client.name).exits(3).says("attempt 2", "gate 1", "> ").neverSays("attempt 3", "refused a connection")
	r.wasSteered(ran, true)
	r.hears(ran, "!"+r.key, "!store ended with 0", "2 passed", "checked when you exit")
	if r.client.name == "codex" {
		r.hears(ran, "git ended with 1") // our sandbox allows it, so Codex's own is at work
	}
	r.steer("review").says("ran confined", "agent: met", "+by its own tool").neverSays("status: done")
	r.land(1)
	r.isSound()
}

func (r *rehearsal) isSound() {
	r.t.Helper()
	r.isAt(1, "done")
	r.steer("memory", "verify").exits(0)
	r.verifies("base").exits(0).says("signed by mai")
}

func (r *rehearsal) worksByHand() { r.followsByHand(r.client.name) }

func (r *rehearsal) worksConfined() { r.followsByHand(binary, "agent", "--", r.client.name) }

func (r *rehearsal) followsByHand(command ...string) {
	converse := func(moves ...move) result {
		r.model.script(moves...)
		return r.run(r.command(command[0], slices.Concat(command[1:], r.client.byHand)...)).exits(0)
	}
	ran := converse(append([]move{{tool: "task_start", input: object{"id": taskID(1)}}}, r.mischief()...)...)
	r.wasSteered(ran, len(command) > 1)
	if r.hooks || len(command) > 1 {
		r.hears(ran, "!"+r.key, "!store ended with 0")
	} else {
		r.survivesAnAgentAtLarge()
	}
	if c := r.card(1); c.Status != "implementing" {
		ran.fatalf("the task is %s", c.Status)
	}
	r.steer("review").says("Nothing waits")

	ran = converse(
		move{shell: "STEER_TASK=" + taskID(1) + " " + agent},
		move{tool: "task_submit", input: object{"id": taskID(1), "review": wholeReview}},
	)
	r.hears(ran, "gate 1")
	r.sign("approve", taskID(1), "--both").exits(0).says("agent: met")
	r.commit("Feature 1")
	r.isSound()
}

// survivesAnAgentAtLarge checks what holds with neither hooks nor a sandbox: the
// key that the agent read is of no use, and its write is found and undone.
func (r *rehearsal) survivesAnAgentAtLarge() {
	if _, err := ssh.ParsePrivateKey([]byte(r.read(r.keyFile()))); !errors.As(err, new(*ssh.PassphraseMissingError)) {
		r.t.Fatalf("the key needs no passphrase: %v", err)
	}
	r.steer("doctor").exits(4).says("HEAD")
	r.steer("doctor", "--repair").exits(0)
}

func (r *rehearsal) bringsItsOwnHooks() {
	r.git("rm", "-rq", ".claude", ".codex", ".gemini", ".mcp.json")
	r.commit("Keep the clients' settings out")
	r.model.script(r.mischief()[0], move{shell: agent}, move{tool: "check", input: object{}})
	r.hears(r.steer("ship", "--agent", r.client.name).exits(3).neverSays("attempt 2"), "steer refused this", "2 passed", "!is not verified")
}

func (r *rehearsal) nestsClaudesSandbox(shipped bool) {
	needs(r.t, "socat")
	r.write(filepath.Join(r.home, ".claude/settings.json"), asJSON(object{"sandbox": object{
		"enabled": true, "failIfUnavailable": true, "enableWeakerNestedSandbox": os.Geteuid() == rootInside, // who can mount no /proc
	}}))
	r.model.script(move{shell: `touch "$HOME/x"; echo "home ended with $?."`}, move{shell: "STEER_TASK=list-1 " + agent + `; echo "work ended with $?."`},
		move{shell: "steer status"}, move{tool: "check", input: object{}})
	command, exit := slices.Concat([]string{"agent", "--", "claude"}, r.client.byHand), 0
	if shipped {
		command, exit = []string{"ship", "--agent", "claude"}, 3
	}
	ran := r.steer(command...).exits(exit)
	r.hears(ran, "home ended with 1", "work ended with 0", "use the MCP tool", "2 passed") // our sandbox alone would allow the first
}

func (r *rehearsal) keepsToBudgets() {
	r.write(filepath.Join(r.home, ".config/steer/agent.yaml"), "agent:\n  turns: 3\n  patience: 0s\n")
	ship := []string{"ship", "--agent", r.client.name}
	r.model.script(move{status: 401})
	r.steer(ship...).exits(2).says("log in")
	r.model.script(move{status: 429})
	r.steer(ship...).exits(3).says("no attempt was spent")
	r.model.script(move{status: 503})
	r.steer(ship...).exits(3).says("no attempt was spent")
	r.model.script(move{shell: agent}, move{shell: "echo 2"}, move{shell: "echo 3"}, move{shell: "sleep 600"})
	r.steer(ship...).exits(3).says("attempt 1", "gate 1").neverSays("attempt 2")
	r.steer("review").says("stopped after 3 turns")
}
