package e2e

import (
	"fmt"
	"testing"

	"steersman/internal/postgres/pgtest"
)

func TestAMemberRecallsOnlyWhatTheNodeShows(t *testing.T) {
	t.Parallel()
	c := newCrew(newGated(t, 0))
	const path, subject = "memories/facts/hours.md", "Finance lead"
	lead, member := c.first, c.join("builder")
	lead.sign("memory", "consent", "give", subject).exits(0)
	lead.putMemory(path, "The office opens at nine.").exits(0)
	var more string
	for i := range 64 {
		more += fmt.Sprintf(`{"path": "memories/facts/%d.md", "text": "Nothing of note."}`+"\n", i)
	}
	lead.write("more.jsonl", more)
	lead.steer("memory", "ingest", "more.jsonl").exits(0) // enough rows for the member's index to be saved
	member.steer("recall", "office", "--prove").exits(0).says("opens at nine", "audit_seq")

	lead.putMemory(path, "In the office on Mondays only.", "--subject", subject).exits(0)
	hidden := func() {
		t.Helper()
		for _, args := range [][]string{{"office"}, {"--since", "1d"}, {"--summary", "week"}} {
			member.steer(append([]string{"recall"}, args...)...).exits(0).neverSays("at nine", "Mondays", "does not match")
		}
	}
	hidden()
	lead.sign("memory", "grant", "give", "builder", subject).exits(0)
	member.steer("recall", "office").exits(0).says("Mondays").neverSays("at nine")
	lead.atTerminal(nil, "memory", "grant", "withdraw", "builder", subject).exits(0)
	hidden()
}

func TestRecallOnADatabaseNode(t *testing.T) {
	t.Parallel()
	long(t)
	server, database := pgtest.Fresh(t)
	url := server.URL("steer", database)
	lead := newGated(t, 0)
	lead.sign("memory", "consent", "give", "Finance lead").exits(0)
	lead.putMemory("memories/facts/a.md", "Prices are kept in cents.").exits(0)
	lead.putMemory("memories/facts/b.md", "Signs off prices on Mondays.", "--subject", "Finance lead").exits(0)
	c := newCrew(lead, url)
	soon(t, "the jobs to index and summarise what nobody has asked for", func() bool {
		return server.Exec(database, `DO $$ BEGIN
			ASSERT (SELECT count(*) FROM steer.recall_records) >= 2 AND (SELECT count(*) FROM steer.recall_summaries) >= 2; END $$`) == nil
	})

	other := c.operator.serveNode("--mode", "cooperative", "--database", url)
	ask := func(token string) result {
		return other.send("POST", other.URL+"/v1/memory/recall", `{"q": "what does it cost", "prove": true}`, "Authorization: Bearer "+token)
	}
	member, owner := c.token("builder", "member"), c.token("second", "owner")
	ask(member).exits(200).says("kept in cents", `"audit_seq"`).neverSays("Mondays")
	ask(owner).exits(200).says("Mondays")
	weeks := func(token string) result {
		return other.send("POST", other.URL+"/v1/memory/recall", `{"summary": "week"}`, "Authorization: Bearer "+token).exits(200)
	}
	weeks(member).says("kept in cents").neverSays("Mondays")
	weeks(owner).says("kept in cents", "Mondays")
	ask(c.operator.newPrincipal("ci", c.where...)).exits(403)
	ask(c.operator.newPrincipal("lead", "--team", "owner", "--database", url, "--tenant", "other")).exits(200).says(`"items":[]`)
	lead.putMemory("memories/facts/a.md", "Prices are kept in euros.").exits(0)
	ask(member).exits(200).says("in euros").neverSays("cents")
	lead.atTerminal(nil, "memory", "consent", "withdraw", "Finance lead").exits(0)
	ask(owner).exits(200).neverSays("Mondays")
	weeks(owner).says("in euros").neverSays("cents", "Mondays")
}
