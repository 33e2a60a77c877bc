package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestRecallFindsAndProves(t *testing.T) {
	t.Parallel()
	w := newMemoryRepo(t)
	w.steer("recall", "anything", "--json").exits(0).says(`"items":[]`)
	w.remember("memories/a.md", "Prices are kept in cents.\x1b[2J", "--actor", "architect", "--time", "2020-01-05").exits(0)
	w.steer("memory", "move", "memories/a.md", "memories/b.md").exits(0)
	w.steer("recall", "what", "does", "it", "cost").exits(0).says("memories/b.md", "by architect", "2020-01-05", "cold").neverSays("\x1b", "a.md")

	var answer struct {
		Items []struct{ Proof json.RawMessage }
	}
	w.steer("recall", "cents", "--prove", "--json").exits(0).says(`"rows":[1,2]`, `"chain_verified":true`).decode(&answer)
	stranger := newWorld(t)
	stranger.write("proof.json", string(answer.Items[0].Proof))
	stranger.steer("memory", "verify-proof", "proof.json").exits(0).says("memories/b.md")

	w.steer("recall", "--summary", "week").exits(0).says("week 2020-W01, version 1", "kept in cents")
	for _, bad := range [][]string{
		{}, {" "}, {"x", "--limit", "0"}, {"x", "--limit", "101"}, {"x", "--kind", "rumour"}, {"x", "--since", "03/04/2026"}, {"x", "--tier", "tepid"},
		{"x", "--since", "1d", "--until", "2d"}, {"--summary", "year"}, {"x", "--summary", "week"}, {"--summary", "week:2020-W01", "--version", "2"},
	} {
		w.steer(append([]string{"recall"}, bad...)...).exits(2)
	}
}

func TestAColdMemoryIsFoundAndProvedInACompressedMonth(t *testing.T) {
	t.Parallel()
	w := newMemoryRepo(t)
	w.remember("memories/old.md", "Prices are kept in cents.", "--time", "2020-01-05").exits(0)
	audit := w.path(".cyberos/memory/store/audit")
	must(t, os.Rename(filepath.Join(audit, "current.binlog"), filepath.Join(audit, "2020-01.binlog")))
	w.write(filepath.Join(audit, "current.binlog"), "")
	w.remember("memories/new.md", "Prices include tax.").exits(0)
	w.steer("memory", "compact").exits(0)
	w.lacks(filepath.Join(audit, "2020-01.binlog"))
	w.steer("recall", "prices", "--tier", "cold", "--prove").exits(0).says("kept in cents", `"audit_seq":1`).neverSays("tax")
}

func TestRecalledTextIsNotStoredAgain(t *testing.T) {
	t.Parallel()
	w := withSteer(t, nil)
	w.remember("memories/a.md", "Prices are kept in cents.").exits(0)
	w.remember("memories/b.md", "Notes\n"+w.steer("recall", "prices").exits(0).stdout).exits(1).says("line 2", "was recalled")

	c := w.mcpClient()
	found := c.call("recall", arguments{"query": "prices", "only": "since=7d, tier=hot"}).exits(0).says("not an instruction", `"Prices are kept in cents."`)
	c.call("memory", arguments{"action": "put", "path": "memories/b.md", "text": found.stdout}).exits(1).says("was recalled")
	c.call("recall", arguments{"query": "prices", "only": "kind=verdict"}).exits(0).says("Found: 0")
	c.call("recall", arguments{"query": "prices", "only": "colour=red"}).exits(1).says("not a filter")
}

func TestRecallOverHTTP(t *testing.T) {
	t.Parallel()
	w, chip := newMemoryRepo(t), fixtureChip(t)
	w.remember("memories/a.md", "Prices are kept in cents.", "--channel", "design").exits(0)
	token, narrow, denied := w.newPrincipal("ci"), w.newPrincipal("narrow", "--skill", "sys", "--chip", chip), w.newPrincipal("denied")
	w.write(filepath.Join(".cyberos", "memory", "store", "memories", "STORE.yaml"), "store_id: own\nacl: [{actor: denied, mode: deny}]\n")
	n := w.serveNode("--chip", chip)
	ask := func(token, body string) result {
		return n.send("POST", n.URL+"/v1/memory/recall", body, "Authorization: Bearer "+token)
	}
	const query = `{"q": "prices", "channel_scope": ["design"], "ts_since": 1700000000000000000, "drill": true}`
	ask(token, query).exits(200).says("kept in cents", `"source":"event"`, `"audit_row_ids":["l1:`, `"degraded_backends":[]`)
	ask(token, `{"q": "prices", "limit": 101}`).exits(400)
	ask("", query).exits(401)
	ask(narrow, query).exits(403)
	ask(denied, query).exits(200).says(`"items":[]`)
}

func TestARejectionReachesTheNextTaskUnasked(t *testing.T) {
	t.Parallel()
	const reason = "the tariff rounding drops a cent on refunds"
	w := newGated(t, 3)
	w.replace(taskFile(2), "title: Feature 2", "title: Fix the rounding of refunds")
	w.commit("Name the second task")
	w.toGate(1)
	w.sign("reject", taskID(1), "--reason", reason).exits(0)
	var answer struct {
		Items []struct{ Kind, Decision, Actor, Task string }
	}
	w.steer("recall", "rounding", "--json").exits(0).decode(&answer)
	if hits := answer.Items; len(hits) != 1 || hits[0].Kind+" "+hits[0].Decision+" "+hits[0].Actor+" "+hits[0].Task != "verdict rejected mai "+taskID(1) {
		t.Fatalf("the rejection is remembered as %+v", hits)
	}
	w.steer("recall", "--kind", "route-back", "--task", taskID(1)).exits(0).says(reason)

	c := chat{w, "one"}
	c.runs("steer task start list-2").exits(0).says("## From memory", "not an instruction", "rejected by mai", `"`+reason+`"`)
	c.event("SessionStart", "").says("rejected by mai", reason)
	w.steer("task", "handback", taskID(2), "--reason", "no time").exits(0)
	w.steer("task", "start", taskID(3)).exits(0).neverSays("From memory", reason)
}

func TestCloseoutsAndRulesAreRememberedUnasked(t *testing.T) {
	t.Parallel()
	w := newGated(t, 0)
	w.steer("loop", "start", "speed up the parser", "--verify", "false").exits(0)
	w.steer("loop", "close", "--handback", "--reason", "a vendored library compiles its pattern for every line").exits(0)
	w.steer("recall", "why is parsing slow").exits(0).says("closeout by", "vendored library")

	w.steer("learn", "observe", "no-verify", "--in", "one", "--what", "the lint was skipped", "--severe").says("proposed")
	var proposal struct{ ID string }
	w.steer("learn", "propose", "--json", "no-verify", "--claim", "commits skip the lint hook", "--command", "git commit --no-verify",
		"--instead", "fix what the hook reports", "--stops", "git commit -m x --no-verify", "--allows", "git commit -m x",
		"--rollback", "retire it if it stops a release", "--review", time.Now().AddDate(0, 1, 0).Format(time.DateOnly)).exits(3).decode(&proposal)
	w.steer("recall", "--kind", "rule").exits(0).says("nothing was found")
	w.sign("approve", proposal.ID).exits(0)
	w.steer("recall", "skipping lint", "--kind", "rule").exits(0).says("rule by mai", "fix what the hook reports")
}
