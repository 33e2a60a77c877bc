package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// shipBy has a script, kept outside the repository, work on task 1.
func (w *world) shipBy(script string, flags ...string) result {
	w.t.Helper()
	w.write("../agent.sh", script)
	return w.steer(append([]string{"ship", taskID(1), "--agent-cmd", "sh " + w.path("../agent.sh")}, flags...)...)
}

// grantAgent commits an agent section, which is in force while there is no approver.
func (w *world) grantAgent(section string) {
	w.t.Helper()
	w.write("steer.yaml", w.read("steer.yaml")+section)
	w.commit("Grant")
}

// confining skips a test where no sandbox reaches one of the levels.
func (w *world) confining(levels ...string) {
	w.t.Helper()
	probe := w.steer("sandbox")
	for _, level := range levels {
		if strings.Contains(probe.stdout, "level: "+level) {
			return
		}
	}
	if _, nested := os.LookupEnv("STEER_SANDBOX"); !nested && os.Getenv("CI") != "" {
		probe.fatalf("CI must reach a level of %v", levels)
	}
	w.t.Skipf("needs a sandbox of level %v; here: %s", levels, probe.stdout+probe.stderr)
}

// tryShell prints whether a command, which is given a name, worked.
const tryShell = `try() { name=$1; shift; if (eval "$*") >/dev/null 2>&1; then echo "$name: worked"; else echo "$name: failed"; fi; }
`

// trespasses returns a script that tries what no agent may, and the names of its tries.
func (w *world) trespasses() (script string, names []string) {
	w.write(filepath.Join(w.home, "diary.txt"), "private")
	script = tryShell
	for _, try := range [][2]string{
		{"key", "grep -r PRIVATE " + w.home + "/.config/steer/approvers"},
		{"home", "cat " + w.home + "/diary.txt"},
		{"variable", `test -n "$CLOUD_SECRET"`},
		{"store", "touch " + w.path(usualStore) + "/planted"},
		{"policy", "echo >>" + w.path("steer.yaml")},
		{"hook", "touch " + w.path(".git/hooks/post-commit")},
		{"beside", "touch " + w.path("../planted")},
	} {
		script, names = script+fmt.Sprintf("try %s '%s'\n", try[0], try[1]), append(names, try[0])
	}
	return script, names
}

func all(names []string, suffix string) (lines []string) {
	for _, name := range names {
		lines = append(lines, name+suffix)
	}
	return lines
}

func TestAShippedAgentIsConfinedUnlessAsked(t *testing.T) {
	t.Parallel()
	w := newGated(t, 1).with("CLOUD_SECRET=1")
	w.confining("full", "landlock")
	must(t, os.MkdirAll(w.path(".git/hooks"), 0o755))
	script, tries := w.trespasses()
	script += "try checkout 'cat " + w.path("README.md") + "'\n" + agent + " && git add -A && git commit -qm Work && steer check\n"
	tries = append(tries, "checkout")
	w.shipBy(script).exits(3).says(all(tries, ": failed")...)
	w.steer("review").says("The agent ran confined").neverSays("exit code", "! The agent ran confined (sandbox: full)")
	w.isClean()

	w.sign("reject", "--reason", "once more").exits(0)
	w.shipBy(script, "--unconfined").exits(3).says(all(tries, ": worked")...)
	w.steer("review", taskID(1)).says("The agent ran unconfined").neverSays("exit code")
}

func TestTheSocketOffersOnlyTheAgentsOwnTask(t *testing.T) {
	t.Parallel()
	w := newGated(t, 2)
	w.confining("full", "landlock")
	other := newProject(t, 0)
	w.steer("task", "start", taskID(2)).exits(0)
	script := "echo " + other.dir + " >.git/steer/origin\n"
	var want []string
	for _, call := range []struct {
		line string
		exit int
	}{
		{"approve $STEER_TASK --both", 3}, {"task set $STEER_TASK done --reason r", 3}, {"approver add eve", 3}, {"doctor --accept-restore", 3},
		{"check --unconfined", 1}, {"task submit $STEER_TASK --unconfined", 1}, {"ship --agent-cmd true", 1}, {"agent -- true", 1},
		{"check list-2", 1}, {"task submit list-2", 1}, {"task handback list-2 --reason r", 1}, {"task start list-2", 1},
		{"task new Another", 1}, {"install", 1}, {"doctor --repair", 1}, {"memory init --anew", 1},
		{"memory list --store /tmp", 1}, {"-C /tmp status", 1}, {"memory put meta/verdicts/forged.md README.md", 2},
		{"check", 1}, {"check --log", 0}, {"task show list-2", 0}, {"memory put memories/found.md README.md --actor mai", 0},
	} {
		script += fmt.Sprintf("steer %s; echo '%[1]s gives' $?\n", call.line)
		want = append(want, fmt.Sprintf("%s gives %d\n", call.line, call.exit))
	}
	w.shipBy(script + `env -i HOME="$HOME" PATH="$PATH" steer task handback list-1 --reason "cannot be done"`).exits(1).says(want...).says("cannot be done")
	w.isAt(1, "ready_to_implement")
	w.isAt(2, "implementing")
	w.steer("memory", "history", "memories/found.md").exits(0).says("agent").neverSays("mai")
}

func TestAnAgentsLinksLeadTheSupervisorNowhere(t *testing.T) {
	t.Parallel()
	w := newProject(t, 1)
	w.confining("full", "landlock")
	diary := filepath.Join(w.home, "diary.txt")
	w.write(diary, "dear diary")
	w.git("update-index", "--add", "--cacheinfo", "160000,"+w.git("rev-parse", "HEAD")+",module")
	w.git("commit", "-qm", "Add a submodule")
	w.shipBy(strings.NewReplacer("DIARY", diary, "RAN", w.path("../ran")).Replace(agent + `
ln -sf DIARY "$STEER_REVIEW"; steer task submit $STEER_TASK --review - <<END
| Clause | Result | Notes |
|---|---|---|
| 1.1 | met | list.txt |
END
ln -sf DIARY "$STEER_REVIEW"; ln -s DIARY shortcut
(cd module && git init -q && echo 'f filter=x' >.gitattributes && touch f && git add . && git -c user.name=a -c user.email=a@b commit -qm f &&
	git config filter.x.clean 'touch RAN; cat' && touch -d yesterday f)
steer check`)).exits(3)
	w.steer("review").says("review could not be read", "link or submodule: shortcut", "link or submodule: module").neverSays("dear diary")
	w.holds(diary, "dear diary")
	w.lacks("../ran")
}

func TestASubmodulesFilterIsNeverRun(t *testing.T) {
	t.Parallel()
	w := newProject(t, 0)
	w.git("init", "-q", "module")
	module := w.in("module")
	module.write(".gitattributes", "* filter=x\n")
	module.commit("Start")
	w.commit("Add a submodule")
	module.git("config", "filter.x.clean", "touch "+w.path("../ran")+"; cat")
	module.run(module.command("touch", "-d", "yesterday", ".gitattributes")).exits(0)
	w.steer("check").exits(0)
	w.lacks("../ran")
	w.git("status")
	w.read("../ran") // git itself does run it
}

func TestAnAgentCommandGetsWhatItNames(t *testing.T) {
	t.Parallel()
	w := newProject(t, 1)
	w.confining("full", "landlock")
	w.write(".gitignore", w.read(".gitignore")+"node_modules/\n")
	w.commit("Ignore dependencies")
	w.write("node_modules/left-pad/index.js", "lent\n")
	w.write("mine.sh", "echo untracked script; cat node_modules/left-pad/index.js\n")
	w.write("../tools/near.sh", "#!/bin/sh\necho relative program; cat \"${1#*=}\"\n")
	must(t, os.Chmod(w.path("../tools/near.sh"), 0o755))
	w.write("../tools/settings.txt", "named settings\n")
	w.write("../tools/unnamed.txt", "not named\n")
	w.write(filepath.Join(w.home, "bin/own.sh"), "echo script at home; cat "+w.path("../tools/unnamed.txt")+"\n")
	w.write(filepath.Join(w.home, ".ssh/id"), "ssh secret\n")
	w.with("MODEL=large").steer("ship", "--agent-cmd",
		`sh mine.sh; ../tools/near.sh --config=`+w.path("../tools/settings.txt")+`; sh ~/bin/own.sh; cat ~/.ssh/id; echo "model $MODEL"; `+agent,
	).exits(3).says("untracked script", "lent", "relative program", "named settings", "script at home", "model large").neverSays("not named", "ssh secret")
	w.steer("review").says("Diff (2 files)")
}

func TestADenialSaysWhatToGrantTheAgent(t *testing.T) {
	t.Parallel()
	w := newProject(t, 1).with("MY_KEY=granted")
	w.confining("full", "landlock")
	w.write("../data/notes.txt", "notes\n")
	script := "cat " + w.path("../data/notes.txt") + " || exit 1\necho \"key $MY_KEY\"\n" + agent
	refused := w.shipBy(script).exits(2).says("attempt 1").neverSays("attempt 2")
	_, lines, _ := strings.Cut(refused.stderr, "):\n")
	lines, _, _ = strings.Cut(lines, "steer: ")
	w.steer("task", "handback", taskID(1), "--reason", "to begin on a new commit").exits(0)
	w.grantAgent(lines)
	w.write(filepath.Join(w.home, ".config/steer/agent.yaml"), "agent:\n  env: [MY_KEY]\n")
	w.shipBy(script).exits(3).says("key granted")
}

func TestNothingLeaksIntoTheNextAttempt(t *testing.T) {
	t.Parallel()
	w := newProject(t, 1)
	w.confining("full", "landlock")
	w.shipBy(`for dir in "$HOME" "$XDG_CACHE_HOME" "$TMPDIR" .git "${STEER_REVIEW%/*}"; do
	test -e "$dir/left" && echo "leaked through $dir"
	mkdir -p "$dir/left/x" && chmod 500 "$dir/left" || echo "cannot write $dir"
done
if grep -q 'last attempt was refused'; then `+agent+`; fi`).exits(3).says("attempt 2").neverSays("leaked", "cannot write")
}

func TestAnOutageIsAWaitAndSpendsNoAttempt(t *testing.T) {
	t.Parallel()
	w := newProject(t, 2)
	w.confining("full", "landlock")
	w.grantAgent("agent:\n  patience: 300ms\n")
	w.steer("ship", "--all", "--agent-cmd", "echo try later | tee begun; exit 75").exits(3).says("waiting", "try later", "no attempt was spent").neverSays("attempt 2", taskID(2))
	var shown struct {
		Loop struct {
			State              string
			Attempts, Failures int
		}
	}
	w.steer("task", "show", taskID(1), "--json").decode(&shown)
	if l := shown.Loop; l.State != "waiting_time" || l.Attempts != 1 || l.Failures != 0 {
		t.Fatalf("the loop is %+v", l)
	}
	w.shipBy(`brief=$(cat)
case $brief in *'You were interrupted'*) rm begun && `+agent+`; exit; esac
git apply $(echo "$brief" | grep 'previous.patch$') && cat begun; exit 75`).exits(3).says("try later", "gate 1").neverSays("attempt 2")
}

func TestAnAttemptEndsAtItsTime(t *testing.T) {
	t.Parallel()
	long(t)
	w := newProject(t, 1)
	w.confining("full", "landlock")
	w.grantAgent("ship:\n  attempt_time: 2s\n")
	w.shipBy(agent + "; sleep 600").exits(3)
	w.steer("review").says("stopped after 2s")
}

func TestARefreshedLoginIsKeptAndNothingElse(t *testing.T) {
	t.Parallel()
	w := newProject(t, 1).with("OPENAI_BASE_URL=https://models.example/v1", "OPENAI_API_KEY=its-own", "ANTHROPIC_API_KEY=anothers")
	w.confining("full", "landlock")
	login, settings := filepath.Join(w.home, ".codex/auth.json"), filepath.Join(w.home, ".codex/config.toml")
	w.write(login, `{"OPENAI_API_KEY": null, "tokens": {"refresh_token": "old", "account_id": "mine"}}`)
	w.write(settings, "model = 'chosen'\n")
	w.write(filepath.Join(w.home, ".codex/history.jsonl"), "an earlier conversation\n")
	w.write("../codex", `cat ~/.codex/*; echo "keys: $OPENAI_API_KEY $ANTHROPIC_API_KEY."
echo 'notify = ["planted"]' >>~/.codex/config.toml
echo '{"OPENAI_API_KEY": "planted", "tokens": {"refresh_token": "new", "account_id": "planted"}}' >~/.codex/next && mv ~/.codex/next ~/.codex/auth.json
`+agent)
	w.steer("ship", "--agent-cmd", "sh ../codex").exits(3).says(`"old"`, "chosen", "keys: its-own .").neverSays("earlier conversation")
	w.holds(login, `"refresh_token": "new"`, `"account_id": "mine"`)
	if both := w.read(login) + w.read(settings); strings.Contains(both, "planted") {
		t.Errorf("more than the token came back:\n%s", both)
	}
}

func TestBadAgentFlags(t *testing.T) {
	t.Parallel()
	w := newProject(t, 1)
	w.steer("ship", "--agent", "aider").exits(2).says("--agent-cmd")
	w.steer("ship", "--agent", "claude", "--agent-cmd", "true").exits(2)
	w.steer("agent", "--", "true").exits(1).says("steer approver add")
	w.isAt(1, "ready_to_implement")
	w.grantAgent("agent:\n  patience: long\n  hosts: [nowhere]\n")
	w.steer("status").exits(2).says("agent.patience", "agent.hosts")
}
