package e2e

import (
	"io"
	"os"
	"strings"
	"testing"
)

// byHand runs a script as the client of `steer agent`.
func (w *world) byHand(script string) result {
	w.t.Helper()
	return w.steer("agent", "--", "sh", "-c", "eval \"$0\"", script)
}

func TestSteerAgentWorksByHandAndCommits(t *testing.T) {
	t.Parallel()
	w := newGated(t, 2).with("CLOUD_SECRET=1")
	w.confining("full")
	w.write(".git/hooks/pre-commit", "#!/bin/sh\necho the user\\'s hook ran\n")
	must(t, os.Chmod(w.path(".git/hooks/pre-commit"), 0o755))
	w.toGate(2)
	w.git("config", "filter.crypt.clean", "rev")
	config := w.read(".git/config")
	script, tries := w.trespasses()
	script += `try settings 'mkdir -p .claude && touch .claude/settings.local.json'
try moved 'mv .git old'
try shipped 'steer task handback list-2 --reason r'
echo '*.secret filter=crypt' >>.git/info/attributes; echo plain >a.secret
try unfiltered 'git add a.secret'; rm a.secret
git config core.editor planted
set -e
echo note >"$HOME/conversation"
git switch -qc feature
steer task start list-1 >/dev/null
STEER_TASK=list-1 sh do-task.sh
git add -A && git commit -qm "Work on it"
steer task submit list-1
`
	w.byHand(script).exits(3).says(all(append(tries, "settings", "moved", "shipped", "unfiltered"), ": failed")...).says("the user's hook ran", "gate 1")
	if got := w.git("log", "-1", "--format=%s by %an%d"); got != "Work on it by Tester (HEAD -> feature)" || w.read(".git/config") != config {
		t.Fatalf("the last commit is %q, and git's config:\n%s", got, w.read(".git/config"))
	}
	if status := w.git("status", "--porcelain"); status != "M docs/tasks/BACKLOG.md\n M "+taskFile(1) {
		t.Fatalf("left uncommitted:\n%s", status)
	}

	// At a terminal, the client still gets no prompt for a passphrase.
	w.atTerminal(nil, "agent", "--", "sh", "-c", "test -t 0 && steer approve list-1 --both").exits(3).says("needs a person").neverSays("passphrase")
	w.sign("approve", taskID(1), "--both").exits(0)
	w.byHand(`grep -q note ~/conversation && git add -A && git commit -qm Done && echo draft >>README.md && git stash -q`).exits(0)
	w.isClean()
	w.verifies("base").exits(0)
	w.git("stash", "pop")
	w.holds("README.md", "draft")
}

func TestSteerAgentAndTheUserBothCommit(t *testing.T) {
	t.Parallel()
	main := newGated(t, 0)
	main.confining("full")
	main.git("worktree", "add", "-q", "../tree", "-b", "side")
	w := main.in("../tree")
	client := w.command(binary, "agent", "--", "sh", "-ec", `echo ready; read -r _
steer status >/dev/null; git log -1 --format='sees %s'; git status --porcelain
git commit -q --allow-empty -m "By the agent"
git update-ref refs/heads/main HEAD
git switch -q --detach; git commit -q --allow-empty -m Adrift`)
	stdin, err := client.StdinPipe()
	must(t, err)
	stdout, err := client.StdoutPipe()
	must(t, err)
	var remarks strings.Builder
	client.Stderr = &remarks
	must(t, client.Start())
	ready := make([]byte, len("ready\n"))
	_, err = io.ReadFull(stdout, ready)
	must(t, err)
	w.write("user.txt", "mine\n")
	w.commit("By the user")
	_, _ = io.WriteString(stdin, "\n")
	said, _ := io.ReadAll(stdout)
	if err := client.Wait(); err != nil || string(said) != "sees By the user\n" {
		t.Fatalf("%v:\n%s%s", err, said, &remarks)
	}
	if log := w.git("log", "-2", "--format=%s", "side"); log != "By the agent\nBy the user" || main.git("rev-parse", "main") != main.git("rev-parse", "base") {
		t.Fatalf("side holds:\n%s\n%s", log, &remarks)
	}
	if kept := w.git("branch", "--list", "steer-agent/*", "--format=%(subject)", "--sort=subject"); kept != "Adrift\nBy the agent" {
		t.Fatalf("kept aside:\n%s\n%s", kept, &remarks)
	}
	w.isClean()
}
