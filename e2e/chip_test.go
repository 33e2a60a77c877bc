package e2e

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"steersman/internal/chip"
	"steersman/internal/chip/chiptest"
)

// isVerified asks the catalog.
func (w *world) isVerified(skill string, want bool) {
	w.t.Helper()
	var catalog chip.Catalog
	w.steer("catalog", skill, "--json").exits(0).decode(&catalog)
	if s := catalog.Skills[0]; s.Verified != want || (s.Drift == nil) != want {
		w.t.Fatalf("%s: verified is %v, with drift %v", skill, s.Verified, s.Drift)
	}
}

func TestCatalogAndAnOperatorsChip(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.steer("catalog").exits(0).says("general:fs", "find_large", "(destructive)")
	w.steer("catalog", "pg_ops/select").exits(0).says("PGPASSWORD_FILE", "grants secret", "select_rows.csv").neverSays("MIGRATION")
	w.steer("catalog", "fs", "nothing").exits(2).says("archive, find_large")
	w.steer("catalog", "--chip", ".").exits(2).says("no skill")

	w.steer("chip", "export", "part", "fs", "sys").exits(0)
	w.steer("chip", "export", "part").exits(2).says("not empty")
	w.steer("catalog", "--chip", "part").exits(0).says("general:sys").neverSays("pg_ops")
	w.steer("chip", "verify", "--chip", "part").exits(0)
	w.write("part/general/fs/perks/archive/src/extra.sh", "true\n")
	must(t, chiptest.Skill("more:plain").Write(w.path("part/more/plain")))
	w.steer("chip", "verify", "--chip", "part").exits(1).says("untracked: perks/archive/src/extra.sh", "does not list it")
	w.steer("catalog", "--chip", "part").exits(0).says("Not verified").neverSays("more:plain")
	w.steer("chip", "index", "--chip", "part").exits(0).says("indexed general:fs")
	w.steer("chip", "verify", "--chip", "part").exits(0).says("more:plain")
}

func TestPipelineStages(t *testing.T) {
	t.Parallel()
	w := newWorld(t).with("CYBERWARE_RUN_LOGS=logs")
	must(t, chiptest.Write(w.path("chip")))
	task := func(skill, perk, vars string) {
		w.write("task.json", "\ufeff"+`{"skill": "`+skill+`", "perk": "`+perk+`", "record_store": "out", "vars": {`+vars+"}}\r\n")
	}
	stage := func(name string, more ...string) result {
		t.Helper()
		input := []string{"--ledger", "task.json"}
		if name == "executor" {
			input = []string{"--script", "out/run.sh"}
		}
		return w.steer(append(append([]string{"pipeline", name, "--chip", "chip"}, input...), more...)...)
	}
	task("fs", "find_large", `"SEARCH_DIR": "<folder>", "BASH_ENV": "x"`)
	stage("validator").exits(1).says("placeholder", "unknown_var_key (BASH_ENV)")
	task("fs", "find_large", `"SEARCH_DIR": "chip", "MIN_SIZE": 5`)
	stage("validator").exits(0).says("it reads " + w.path("chip"))
	stage("composer", "--tla-out", "Flow.tla").exits(0)
	if tla := w.read("Flow.tla"); !strings.Contains(tla, "MODULE Flow") || !strings.Contains(tla, `<<"ready", "prepared">>`) {
		t.Error(tla)
	}
	w.write("out/a", "a")
	task("fs", "find_large", `"SEARCH_DIR": "out"`)
	stage("compiler").exits(0)
	stage("executor", "--all").exits(0)
	task("cycle", "say", `"MESSAGE": "a"`)
	stage("composer").exits(1).says(`no path from the state "stuck"`)
	stage("compiler").exits(1)
	task("drifted", "say", `"MESSAGE": "a"`)
	stage("compiler").exits(1).says("changed: SKILL.md")

	task("plain", "twice", `"MESSAGE": "it's $(touch ran)"`)
	stage("compiler").exits(0)
	for _, diagram := range []string{"out/run.svg", "out/run.drawio"} {
		must(t, xml.Unmarshal([]byte(w.read(diagram)), new(struct{})))
	}
	w.run(w.command("bash", "out/run.sh", "--list")).exits(0).says("1\tfirst\n2\tsecond\n")
	w.run(w.command("bash", "out/run.sh", "--step", "3")).exits(2)
	stage("executor").exits(2).says("--all")
	stage("executor", "--step", "2").exits(1).says("step 1 must succeed")
	stage("executor", "--step", "1").exits(0)
	stage("executor", "--step", "2").exits(0)
	if said := w.read("out/said.txt"); said != strings.Repeat("it's $(touch ran)\n", 2) {
		t.Errorf("said %q", said)
	}
	w.lacks("ran")
	w.write("out/run.sh", w.read("out/run.sh")+"touch ran\n")
	stage("executor", "--all").exits(1).says("not what its task compiles to")
	if !strings.Contains(w.read("out/run-ledger.json"), "tamper_refused") {
		t.Error("the refusal is not in the run's log")
	}

	task("plain", "say", `"MESSAGE": "DROP TABLE a"`)
	stage("compiler").exits(0)
	w.steer("pipeline", "oversight", "--script", "out/run.sh").exits(1).says("drop_table")
	stage("executor", "--all").exits(1).says("drop_table")
	stage("executor", "--all", "--approve", "drop_table").exits(0)
	w.write("rules.json", `{"deny": [{"id": "shout", "pattern": "TABLE", "reason": "it shouts"}]}`)
	w.steer("pipeline", "oversight", "--script", "out/run.sh", "--rules", "rules.json", "--approve", "shout").exits(1).says("cannot be waived")

	must(t, os.Remove(w.path("out/said.txt")))
	task("plain", "wipe", `"MESSAGE": "a"`)
	stage("compiler").exits(0)
	stage("executor", "--all", "--approve", "wipe").exits(3).says("approver")
	w.lacks("out/said.txt")
	task("plain", "fail", "")
	stage("compiler").exits(0)
	stage("executor", "--all").exits(1).says("exit code 7")
}

func TestGrowingTheChip(t *testing.T) {
	t.Parallel()
	w := newGated(t, 0)
	w.write("README.md", "# Work in hand\n")
	create := []string{"NEW_SKILL=greet", "NEW_NAME=Greetings", "PERKS=hello:say"}
	w.confine("cws-create", "scaffold", create...).exits(0).says("skill/greet", "steer chip propose")
	if status := w.git("status", "--short", "--branch"); status != "## main\n M README.md" {
		t.Fatalf("the checkout changed:\n%s", status)
	}
	w.confine("cws-create", "scaffold", create...).exits(1).says("exists already")
	w.cooperate("cws-create", "scaffold", append(create, "NEW_SKILL=../up")...).exits(2)
	w.git("checkout", "-q", ".")

	w.git("switch", "-q", "skill/greet")
	const perk = "skillChip/general/greet/perks/hello/"
	w.steer("chip", "test").exits(1).says("not written yet")
	w.write(perk+"src/say.sh", "#!/usr/bin/env bash\necho '\"hello\"' >\"$RECORD_STORE/say.json\"\n")
	w.steer("chip", "test").exits(1).says("changed: perks/hello/src/say.sh")
	w.atTerminal(nil, "chip", "trust", "greet").exits(1).says("steer chip index")
	w.steer("chip", "index").exits(0)
	w.steer("chip", "test").exits(0).says("1 passed")
	w.commit("Say hello")
	w.steer("chip", "verify").exits(1).says("unsigned")
	w.confine("greet", "hello").exits(1).says("steer chip trust")
	w.steer("chip", "trust", "greet").exits(3)
	w.steer("chip", "propose", "skill/greet").exits(3)

	// With a gh that is logged in, the signed branch is pushed and proposed.
	w.git("init", "-q", "--bare", "../origin.git")
	w.git("remote", "add", "origin", w.path("../origin.git"))
	w.git("push", "-q", "origin", "main")
	w.write("../bin/gh", "#!/bin/sh\nprintf '%s\\n' \"$@\" >>\"$HOME/gh.log\"\necho https://example.com/pull/1\n")
	must(t, os.Chmod(w.path("../bin/gh"), 0o755))
	human := w.with("PATH=" + w.path("../bin") + ":" + os.Getenv("PATH"))
	human.sign("chip", "propose", "skill/greet").exits(0).says(`| echo '"hello"'`, "origin.git", "Opened https://example.com/pull/1")
	if log := w.read(filepath.Join(w.home, "gh.log")); !strings.Contains(log, "pr\ncreate\n--head=skill/greet\n") ||
		w.in("../origin.git").git("rev-parse", "skill/greet") != w.git("rev-parse", "HEAD") || w.git("status", "--short") != "" {
		t.Fatalf("the branch was not proposed as it stands; gh got:\n%s", log)
	}
	w.git("switch", "-q", "main")
	w.git("merge", "-q", "skill/greet")
	w.confine("greet", "hello").exits(0)
	w.git("clone", "-q", ".", "../clone")
	w.in("../clone").isVerified("greet", true)

	// A new index does not carry the signature over, and an old file does not undo a revocation.
	w.write(perk+"src/say.sh", "#!/usr/bin/env bash\nexit 0\n")
	w.steer("chip", "index").exits(0)
	w.isVerified("greet", false)
	w.git("checkout", "-q", ".")
	w.isVerified("greet", true)
	w.sign("chip", "trust", "greet", "--revoke").exits(0)
	w.git("checkout", "-q", ".")
	w.isVerified("greet", false)

	// A built-in skill is replaced only once its copy is signed.
	add := []string{"SKILL=fs", "PERK=count", "PERK_DESC=Count files", "TOOL=count"}
	w.cooperate("cws-addperk", "evaluate", append(add, "PERK=archive")...).exits(2).says(`"verdict": "exists"`)
	w.confine("cws-addperk", "apply", add...).exits(0)
	w.git("switch", "-q", "perk/fs-count")
	w.steer("catalog", "fs").exits(0).says("built-in").neverSays("Count files")
	w.sign("chip", "trust", "fs").exits(0).says("takes the place of the built-in", "count.sh").neverSays("fs_archive.sh")
	w.steer("catalog", "fs").exits(0).says("repository", "Count files")
	w.isVerified("fs", true)
	w.write("README.md", "# Slipped in\n")
	w.commit("More")
	human.atTerminal(nil, "chip", "propose", "perk/fs-count").exits(1).says("also changes README.md")
}

func TestASelfTestReachesOnlyItsOwnFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("mine/a.txt", "mine\n")
	grab := chip.PerkDraft{ID: "grab", Inputs: map[string]chip.Input{"TO": {Type: "dir", Grants: chip.GrantWrite}}, Script: "rm \"$TO/a.txt\"\n"}
	grab.Test.Vars = map[string]chip.Text{"TO": chip.Text(w.path("mine"))}
	setup := chip.PerkDraft{ID: "setup", Script: "true\n", Test: chip.Case{Setup: []string{"rm " + chip.Quote(w.path("mine/a.txt"))}}}
	wrong := chip.PerkDraft{ID: "wrong", Outputs: []string{"b"}, Script: `echo '{"n": 1}' >"$RECORD_STORE/a.json"`}
	wrong.Test.Expect = chip.Expect{Outputs: []string{"b"}, Contains: map[string]any{"a.json": "two"}, JSON: map[string]any{"a.json": map[string]any{"n": 2}}}
	must(t, chip.Draft{ID: "greedy", Perks: []chip.PerkDraft{grab, setup, wrong}}.Files().Write(w.path("chip/greedy")))
	w.steer("chip", "test", "--chip", "chip").exits(1).says("outside the caller's limits", "exit code is 3", "b is missing", `lacks "two"`, "does not fit", "0 passed, 3 failed")
	w.read("mine/a.txt")
}
