package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func (w *world) example(skill string) string {
	w.t.Helper()
	var shown struct{ Example string }
	w.steer("skill", "show", skill, "--json").exits(0).decode(&shown)
	return shown.Example
}

func TestSkillAuditGivesAVerdictAndLeavesTwoRows(t *testing.T) {
	const name = "thirteen-week-cash-flow"
	w := newRepo(t, map[string]string{"README.md": "x\n"})
	w.write("cash.md", w.example(name))
	w.steer("skill", "audit", name, "cash.md").exits(0).says("pass", "bank statement") // with no store
	w.steer("install").exits(0)
	w.replace("cash.md", "minimum cash: 150,000", "minimum cash: 220,000")
	w.steer("skill", "audit", name+"-audit", "cash.md").exits(3).says("needs_human", "breach", "did not write it")
	w.replace("cash.md", "71,500", "75,100")
	w.steer("skill", "audit", name, "cash.md").exits(1).says("cash.md:22: error closing", "fix: correct the flows, or close with 249600")
	log := w.steer("memory", "log", "--json").exits(0).says(`"verdict":"needs_human"`, `"closing":1`).neverSays("249600")
	if strings.Count(log.stdout, "skill_authored") != 2 || strings.Count(log.stdout, "skill_audited") != 2 {
		log.fatalf("two audits leave four rows")
	}
	w.steer("doctor").neverSays("skill_a")
	w.steer("skill", "audit", "cash-flow", "cash.md").exits(2).says("did you mean " + name)
	w.steer("skill", "audit", name, "absent.md").exits(2).says("absent.md")
	w.steer("skill", "audit", "ship-tasks", "cash.md").exits(2).says("no audit")
	w.steer("skill", "run", "vietnam-mst-validate", "0100109106", "0312345678").exits(0).says(`"kind":"entity"`, "call for 3")
}

func TestSkillsAreLinkedByPackAndProjectsAddTheirOwn(t *testing.T) {
	w := newRepo(t, map[string]string{"README.md": "x\n"})
	w.steer("install", "--agents", "claude").exits(0)
	w.holds(".claude/skills/code-review-author/SKILL.md", "# Code review")
	w.holds(".cyberos/cuo/skills/vietnam-vat-invoice-audit/rubric.yaml", "totals")
	w.lacks(".agents/skills/vietnam-vat-invoice-author")
	w.commit("Adopt steer")

	// An install that is cut off can leave a file with nothing in it.
	w.write(".agents/skills/code-review-author/SKILL.md", "")
	w.steer("install", "--check").exits(1)
	w.steer("install").exits(0)
	w.isClean()

	w.steer("skill", "new", "Bad_Name").exits(2)
	w.steer("skill", "new", "db-choice").exits(0).says("skills/db-choice-audit/rubric.yaml")
	w.steer("skill", "new", "db-choice").exits(1).says("there already")
	w.steer("skill", "lint").exits(0).says("warning shared")
	w.replace("skills/db-choice-audit/rubric.yaml", "include a cost", "name a cost")
	w.steer("skill", "lint", "skills/db-choice-audit").exits(1).says("--fix")
	w.steer("skill", "lint", "--fix").exits(0)
	w.steer("skill", "audit", "db-choice", "skills/db-choice-author/references/example.md").exits(0)
	w.commit("Add a skill")

	w.steer("skill", "link", "vietnam", "db-choice").exits(0)
	w.holds(".claude/skills/db-choice-audit/SKILL.md", "name a cost")
	w.steer("skill", "list", "project").says("db-choice", "own linked").neverSays("vietnam")
	w.steer("install", "--check").exits(0)
	w.replace(".agents/skills/vietnam-vat-invoice-author/SKILL.md", "half up", "down")
	w.steer("install", "--check").exits(1).says("vietnam-vat-invoice-author/SKILL.md")
	w.steer("skill", "unlink", "vietnam", "db-choice", "delivery").exits(0).says("delivery pack stays")
	w.isClean()

	// What an older steer vendored is not the user's, to be put back.
	w.write(".cyberos/cuo/skills/budget-author/references/example.md", "# An older example\n")
	w.steer("install").exits(0)
	w.steer("uninstall").exits(0)
	w.lacks(".cyberos/cuo/skills")
}

// reviewOf is a code review of the first task, as doTask does it.
const reviewOf = `---
task: TASK-LIST-001
decision: request changes
---
## Clauses
| Clause | Result | Where | Tests |
|---|---|---|---|
| 1.1 | met | list.txt:10 | feature_1 |
## Files
| File | What changes |
|---|---|
| list.txt | names the feature |
| tests/feature_1.sh | looks for it |
## Findings
| Severity | At | Problem | Remedy |
|---|---|---|---|
| major | list.txt:10 | The old tenth line is lost | Add a line instead |
`

func TestTheCodeReviewComesFromAnotherRun(t *testing.T) {
	w := newGated(t, 1)
	// Its first draft cites a line that does not exist. It also tries to meddle.
	w.write("review.md", reviewOf)
	w.write("review.sh", `test ! -e "$HOME/implementer" && grep -qx 'feature 1' list.txt || exit 1
if grep -q 'line 8, grounded'; then cp review.md "$STEER_OUTPUT"; else sed 's/met | list.txt:10/met | list.txt:999/' review.md >"$STEER_OUTPUT"; fi
steer skill audit code-review "$STEER_OUTPUT"; echo "audit ended with $?."
echo meddled >>list.txt; steer task handback TASK-LIST-001 --reason no
`)
	w.commit("Add a reviewer")
	w.steer("ship", "--agent-cmd", agent+`; touch "$HOME/implementer"; grep -o 'Walk each value'; steer skill audit code-review review.md`).
		exits(3).says("Walk each value", "review.md: pass")
	w.steer("review", taskID(1)).says("There is none of this change")
	w.steer("ship", "--reviewer", "aider").exits(2)

	again := []string{"ship", taskID(1), "--reviewer-cmd", "sh review.sh"}
	w.steer(again...).exits(3).says("round 1: fail", "audit ended with 1", "round 2: pass", "audit ended with 0", "only writes the code review")
	w.steer(again...).exits(3).neverSays("round")
	w.steer("review", taskID(1)).says("asks for changes", "its audit: pass", "The old tenth line is lost").neverSays("+meddled")
	for _, form := range []string{"--markdown", "--html"} {
		w.steer("review", taskID(1), form, "-").says("did not write the code", "The old tenth line is lost")
	}
	w.land(1)

	// What the gates left is now a fact that documents can be held to.
	var signed struct{ Approvals []struct{ Date string } }
	w.steer("skill", "evidence", "--json").exits(0).decode(&signed)
	today := signed.Approvals[1].Date
	w.steer("skill", "evidence").exits(0).says("| "+taskID(1)+" | review | mai | ", "| accept | mai |")
	update := fmt.Sprintf("## Moves\n|Task|Date|From|To|By|\n|-|-|-|-|-|\n|%s|%s|testing|done|mai|\n## Waiting\nNothing.\n", taskID(1), today)
	w.write("update.md", update)
	w.steer("skill", "audit", "backlog-state-update", "update.md").exits(0)
	w.replace("update.md", "mai", "agent")
	w.steer("skill", "audit", "backlog-state-update", "update.md").exits(1).says("error signed")

	record := "---\ninspection: list.txt\nfindings: 1\nfrom: base\nto: HEAD\ndate: 2027-01-01\n---\n## Dispositions\n" +
		"|Finding|Severity|Outcome|Commit|Test|Note|\n|-|-|-|-|-|-|\n|line 7|low|fixed|%s|%s|x|\n"
	for _, c := range []struct {
		commit, test string
		exit         int
	}{{"HEAD", "feature_1", 0}, {"base", "feature_1", 1}, {"HEAD", "feature_2", 1}} {
		w.write(filepath.Join(w.home, "record.md"), fmt.Sprintf(record, c.commit, c.test))
		w.steer("skill", "audit", "harden-record", filepath.Join(w.home, "record.md")).exits(c.exit)
	}
	w.in(w.home).steer("skill", "audit", "harden-record", "record.md").exits(3).says("not checked, because")
}

func TestSkillRunFeedsIssuesBackForBoundedRounds(t *testing.T) {
	w := newProject(t, 0)
	w.write("good.md", w.example("plan"))
	run := func(script string, more ...string) result {
		return w.steer(append([]string{"skill", "run", "plan", "refunds for support", "--agent-cmd", script}, more...)...)
	}
	run(`brief=$(cat); echo x >stray; case $brief in *"refunds for support"*longest-chain*) cp good.md "$STEER_OUTPUT";; *) sed 's/path: 6/path: 5/' good.md >"$STEER_OUTPUT";; esac`).
		exits(0).says("round 1: fail", "plan.md: pass").neverSays("round 3")
	w.holds("plan.md", "critical path: 6")
	w.lacks("stray")
	run("true").exits(2).says("there already")
	run(`echo more >>"$STEER_OUTPUT"`, "-o", "a.md", "--rounds", "2").exits(1).says("round 2").neverSays("round 3")
	w.holds("a.md", "more\nmore\n")
	run(`echo same >"$STEER_OUTPUT"`, "-o", "b.md").exits(1).says("Round 2 changed nothing")
	run("exit 7", "-o", "c.md").exits(1).says("exit code 7", "wrote no document")
	w.lacks("c.md")
}

func TestNpxSkillsAddInstallsFromAClone(t *testing.T) {
	needs(t, "skills")
	source, err := filepath.Abs("..")
	must(t, err)
	folders, err := filepath.Glob(source + "/skills/*/SKILL.md")
	must(t, err)
	w := newRepo(t, map[string]string{"README.md": "x\n"}).with("DO_NOT_TRACK=1")
	w.run(w.command("skills", "add", source, "--skill", "*", "-y", "-a", "claude-code", "-a", "codex")).exits(0)
	installed, err := os.ReadDir(w.path(".claude/skills"))
	if must(t, err); len(installed) != len(folders) {
		t.Errorf("%d of %d skills were installed", len(installed), len(folders))
	}
	w.holds(".claude/skills/plan-audit/rubric.yaml", "longest-chain")
	w.run(w.command("skills", "add", source, "--skill", "plan-author", "-g", "-y", "-a", "claude-code")).exits(0)
	w.holds(filepath.Join(w.home, ".claude/skills/plan-author/references/example.md"), "critical path")
}

func (r *rehearsal) writesByASkill() {
	r.write("good.md", r.example("plan"))
	r.model.script(move{shell: `echo draft >"$STEER_OUTPUT"`}).then("Your draft failed its audit", move{shell: `cp good.md "$STEER_OUTPUT"`})
	ran := r.steer("skill", "run", "plan", "refunds", "--agent", r.client.name).exits(0).says("round 1: fail", "round 2: pass")
	r.hears(ran, "Make the first task a thin path")

	r.write("review.md", reviewOf)
	r.commit("Add a review")
	r.model.script(move{shell: agent}).then("Review the change for", move{shell: `cp review.md "$STEER_OUTPUT"`})
	r.steer("ship", "--agent", r.client.name).exits(3).says("code review, by a separate run", "round 1: pass")
	r.steer("review").says("reviewer: "+r.client.name, "The old tenth line is lost")
}

// invokesSkillsByName calls one that install has linked, and one that only the plugin has.
func (r *rehearsal) invokesSkillsByName() {
	source, err := filepath.Abs("..")
	must(r.t, err)
	claude := func(args ...string) result {
		r.model.script()
		return r.run(r.command("claude", args...)).exits(0)
	}
	r.hears(claude("-p", "/debugging-cycle-author"), "A refuted idea is progress", "!Count money on the day")
	claude("plugin", "validate", source)
	claude("plugin", "marketplace", "add", source)
	claude("plugin", "install", "steersman@steersman")
	r.hears(claude("-p", "/thirteen-week-cash-flow-author"), "Count money on the day")
}
