package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"steersman/internal/cli"

	"github.com/spf13/cobra"
)

var (
	shellBlock = regexp.MustCompile("(?ms)^ *```sh\n(.*?)^ *```")
	// A mention of steer in a shell block or in backticks, up to the end of its simple command.
	mention   = regexp.MustCompile("(?m)(?:^|`|\\| |&& )steer ((?:\\\\\n|[^`\n|#&>])+)")
	quoted    = regexp.MustCompile(`"[^"]*"|'[^']*'`)
	longFlag  = regexp.MustCompile(`^\[?--([a-z][a-z-]*)`)
	signsNext = regexp.MustCompile(`^steer (review|approve)`)
	saysExit  = regexp.MustCompile(`# .*\bexit(?:s| code) (\d)`)
)

// pages returns the text of the files that match, by their path in the project.
func pages(t *testing.T, patterns ...string) map[string]string {
	found := map[string]string{}
	for _, pattern := range patterns {
		names, err := filepath.Glob("../" + pattern)
		must(t, err)
		for _, name := range names {
			data, err := os.ReadFile(name)
			must(t, err)
			found[name[len("../"):]] = string(data)
		}
	}
	return found
}

func TestTheManualNamesOnlyWhatExists(t *testing.T) {
	root, link := cli.Commands(), regexp.MustCompile(`\]\(([^):#]+)(?:#[^)]*)?\)`)
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	all := pages(t, "*.md", "docs/*.md", "skills/*/SKILL.md")
	for page, text := range all {
		if strings.HasPrefix(page, "docs/") && !strings.Contains(all["README.md"], "("+page+")") {
			t.Errorf("README.md does not lead to %s", page)
		}
		for _, m := range link.FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join("..", filepath.Dir(page), m[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
		for _, m := range mention.FindAllStringSubmatchIndex(text, -1) {
			if fence := strings.LastIndex(text[:m[0]], "```"); text[m[0]] != '`' && (fence < 0 || !strings.HasPrefix(text[fence:], "```sh")) {
				continue // a sentence, or a format, that starts with the name
			}
			if wrong := unknownWord(root, strings.Fields(quoted.ReplaceAllString(text[m[2]:m[3]], "TEXT"))); wrong != "" {
				t.Errorf("%s: there is no %s in: steer %s", page, wrong, text[m[2]:m[3]])
			}
		}
	}
}

// unknownWord returns the first subcommand or long flag that cmd does not have.
func unknownWord(cmd *cobra.Command, words []string) string {
	for len(words) > 0 && cmd.HasSubCommands() && regexp.MustCompile(`^[a-z][a-z-]*$`).MatchString(words[0]) {
		next := slices.IndexFunc(cmd.Commands(), func(c *cobra.Command) bool { return c.Name() == words[0] || c.HasAlias(words[0]) })
		if next < 0 && strings.Contains(cmd.Use, " ") {
			break // it takes arguments of its own
		} else if next < 0 {
			return words[0]
		}
		cmd, words = cmd.Commands()[next], words[1:]
	}
	for _, word := range words {
		if word == "--" {
			break
		}
		if m := longFlag.FindStringSubmatch(word); m != nil && m[1] != "help" && cmd.Flag(m[1]) == nil {
			return word
		}
	}
	return ""
}

// elsewhere matches the manual's commands that need a real client, a server or the network. Other tests run those.
var elsewhere = regexp.MustCompile(`^(go|npx|claude|curl|docker|pg_\w+|psql) |--agent 'codex|~/agents|steer agent --|steer (ui|serve|login)|--database|tracker\.example\.com/reports( BODY|$)`)

// standIns turn the manual's placeholders into what the test's project has.
var standIns = strings.NewReplacer(
	"--agent claude --out threats.md", "--agent-cmd 'steer skill show threat-model --example >$STEER_OUTPUT' --out again.md",
	"--agent claude", "--agent-cmd 'sh add.sh'", "--agent-cmd CMD", "--agent-cmd 'sh add.sh'", " --review FILE", "",
	"approver add NAME", "approver add mai", "-I NAME", "-I mai", "review ID", "review calc-1", "origin/main", "base", "show NAME", "show no-verify",
	"go test ./parser", "test -s parser/dates", `claude -p "Do what steer loop brief says."`, "sh -c 'echo ISO >parser/dates'",
	"purge-…", `$(steer review --json | grep -o 'purge-[0-9a-f]*' | head -1)`,
)

const newTask = `steer task new "Add two numbers" --module calc --clause 'Add MUST return the sum.' --criterion '2 and 3 make 5 - test: TestAdd'; steer task audit calc-1
`

// before holds what a page takes for granted, beyond an installed project with an approver.
var before = map[string]string{
	"docs/agents.md":          newTask + "git add -A; git commit -qm Task",
	"docs/console.md":         newTask + "git add -A; git commit -qm Task; steer ship --agent-cmd 'sh add.sh' </dev/null || test $? = 3",
	"docs/gates.md":           newTask + "git add -A; git commit -qm Task",
	"docs/trust.md":           newTask + "git add -A; git commit -qm Task; steer ship --agent-cmd 'sh add.sh'; cp docs/tasks/calc/*.receipt.json receipt.json",
	"docs/import.md":          `mkdir -p backlog/tasks; printf -- '---\nid: task-1\ntitle: Old\nstatus: Done\n---\n' >backlog/tasks/task-1.md`,
	"docs/learning.md":        "steer learn observe no-verify --in calc-1 --what 'it skipped the hook' --severe",
	"docs/loops-children.md":  "mkdir parser; touch parser/dates; steer loop start 'Read all formats' --verify 'test -s parser/times'",
	"docs/memory-access.md":   "echo 'Pays late.' | steer memory put memories/facts/customer.md -",
	"docs/memory-transfer.md": "steer memory export memory.zip",
	"docs/recall.md":          "echo 'Prices are kept in cents.' | steer memory put memories/decisions/cents.md -",
	"docs/releases.md":        "echo '{}' >report.json; steer loop start 'Report the crash' --verify 'test -f sent'",
	"docs/skills.md":          "steer skill show threat-model --example >threats.md; cp .cyberos/cuo/skills/vietnam-vat-invoice-author/references/input.json sale.json",
}

// between holds what the reader does after a command of the manual.
var between = map[string]string{
	"steer task start calc-1": "sh add.sh",
	"steer task audit calc-1": "git add -A; git commit -qm Task; git tag -f base",
	`steer loop start "make the parser accept dates" --verify "go test ./parser"`: "mkdir parser; echo ISO >parser/dates",
}

func TestTheManualsCommandsRun(t *testing.T) {
	t.Parallel()
	needs(t, "jq", "ssh-keygen")
	for page, text := range pages(t, "README.md", "docs/*.md") {
		var lines []string
		for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
			lines = append(lines, strings.Split(strings.TrimSpace(strings.ReplaceAll(block[1], "\\\n", " ")), "\n")...)
		}
		if lines = slices.DeleteFunc(lines, elsewhere.MatchString); len(lines) == 0 || page != "README.md" && !*everything {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			w := newProject(t, 0)
			w.write("add.sh", "echo 5 >sum; echo 'grep -qx 5 sum' >tests/TestAdd.sh\n")
			script := ""
			if !strings.Contains(text, "steer approver add NAME  ") {
				script = "steer approver add mai\n"
			}
			script += "git add -A; git commit -qm Start; git tag base\n" + before[page] + "\nset -x\n"
			for i, line := range lines {
				command, _, _ := strings.Cut(line, "  #")
				if m := saysExit.FindStringSubmatch(line); m != nil {
					line = "code=0; " + command + " </dev/null || code=$?; test $code = " + m[1]
				} else if i+1 < len(lines) && signsNext.MatchString(lines[i+1]) {
					line = command + " || test $? = 3"
				}
				script += standIns.Replace(line) + "\n" + between[strings.TrimSpace(command)] + "\n"
			}
			w.agreeing(w.command("sh", "-ec", script)).exits(0)
		})
	}
}
