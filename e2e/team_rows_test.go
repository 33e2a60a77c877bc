package e2e

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"steersman/internal/ledger"
	"steersman/internal/matter"
	"steersman/internal/verdict"
)

// write has the node append one row, as a program other than steer would.
func (c *crew) write(token, op, path, rest string) result {
	c.first.t.Helper()
	body := fmt.Sprintf(`{"entries":[{"actor":"builder","op":%q,"path":%q,%s}]}`, op, path, rest)
	return c.node.send("POST", c.node.URL+"/team/v1/append", body, "Authorization: Bearer "+token).exits(200)
}

// The log sorts a row's keys, and of two that differ in case a reader takes the last.
func TestANodeJudgesARowAsTheLogSpellsIt(t *testing.T) {
	t.Parallel()
	long(t)
	lead := newGated(t, 0)
	c := newCrew(lead)
	var put ledger.Row
	lead.putMemory("memories/facts/a.md", "Reviews are weekly.", "--json").exits(0).decode(&put)
	token, same := c.token("builder", "member"), fmt.Sprintf(`"same_body":%q,`, put.ContentSHA256)
	c.write(token, "delete", put.Path, same+`"extra":{"mode":"purge","MODE":"tombstone"}`).says("no approver has signed")
	c.write(token, "move", put.Path, same+`"extra":{"to":"meta/consent/anyone.md","TO":"memories/facts/b.md"}`).says(`"problem"`)
	lead.steer("memory", "view", put.Path).exits(0).says("weekly")
}

func TestAMembersMalformedRowsStopNobody(t *testing.T) {
	t.Parallel()
	long(t)
	lead := newGated(t, 2)
	c := newCrew(lead)
	worker, token := c.join("builder"), c.token("faulty", "member")
	write := func(n int, op, rest string) {
		t.Helper()
		c.write(token, op, "meta/workflow/"+taskID(n)+".json", rest).neverSays(`"problem"`)
	}
	worker.toGate(1)
	write(1, "workflow_phase_complete", `"extra":{"steer":{"status":7}}`)
	write(1, "memory.status_overridden", `"extra":{"steer":{"status":"draft"},"verdict":{"statement":"none"}}`)
	write(1, "workflow_started", `"extra":{"steer":{"status":"implementing","flight":{"path":"../elsewhere.md"}}}`)
	write(1, "landing_intended", `"extra":{"steer":{"status":"reviewing","landing":{"branch":"main","commit":"HEAD"}}}`)
	c.write(token, "loop.start", "meta/loops/"+taskID(1)+".json", `"extra":{}`).neverSays(`"problem"`)
	c.write(token, "loop.listed", "meta/steer/goals", `"extra":{"open":"yes"}`).neverSays(`"problem"`)
	lead.steer("status").exits(0)
	lead.steer("loop", "list").exits(0)
	lead.sign("approve", taskID(1), "--both").exits(0)
	worker.steer("ship", taskID(1)).exits(0).says("has landed")

	t.Log("a flight whose bodies are not what they should be can be ended")
	flight := fmt.Sprintf(`"extra":{"steer":{"status":"implementing","flight":{"path":%q,"clone":"gone"}}}`, taskFile(2))
	write(2, "workflow_started", flight)
	lead.steer("task", "handback", taskID(2), "--reason", "it has no text").exits(0)
	write(2, "workflow_started", flight+`,"body_b64":"`+base64.StdEncoding.EncodeToString([]byte(lead.read(taskFile(2))))+`"`)
	write(2, "work_submitted", `"extra":{"steer":{"status":"reviewing"}},"body_b64":"AAAA"`)
	write(2, "check_result", `"extra":{"steer":{"status":"reviewing"}}`)
	lead.steer("status").exits(0)
	lead.steer("review").exits(0)
	lead.atTerminal(nil, "approve", taskID(2)).neverSays("Passphrase", "panic")
	lead.steer("task", "handback", taskID(2), "--reason", "its work is unreadable").exits(0)
	lead.toGate(2)
}

func TestAPurgeReachesTheStoreThatALoginSetAside(t *testing.T) {
	t.Parallel()
	long(t)
	lead := newGated(t, 0)
	for name, text := range map[string]string{"a": "The vault is in Lyon.", "c": "Reviews are weekly."} {
		lead.putMemory("memories/facts/"+name+".md", text).exits(0)
	}
	newCrew(lead)
	holds := func(text string) result {
		return lead.run(lead.command("grep", "-rq", text, filepath.Join(lead.dir, ".cyberos")))
	}
	var asked struct{ Matter string }
	lead.steer("memory", "move", "memories/facts/a.md", "memories/facts/moved.md").exits(0)
	lead.steer("memory", "purge", "memories/facts/moved.md", "--reason", "it is private", "--json").exits(3).decode(&asked)
	lead.steer("memory", "purge", "memories/facts/c.md", "--reason", "nobody approves this").exits(3)
	holds("Lyon").exits(0)
	lead.sign("approve", asked.Matter).exits(0)
	holds("Lyon").exits(1)
	holds("weekly").exits(0)

	lead.atTerminal(agrees, "logout", "--leave").exits(0)
	lead.steer("memory", "verify").exits(0)
	lead.steer("memory", "view", "memories/facts/c.md").exits(0).says("weekly")
	lead.steer("memory", "view", "memories/facts/a.md").exits(1).says("purged")
}

func TestACloneRunsNoCommandThatAnotherPutInItsLoop(t *testing.T) {
	t.Parallel()
	long(t)
	lead := newGated(t, 0)
	lead.steer("loop", "start", "mark", "--verify", "test -e marked").exits(0) // before there was a team
	c := newCrew(lead)
	token := c.token("other", "member")
	lead.steer("loop", "check", "mark").says("test -e marked").neverSays("nobody gave")

	const stream, command = "meta/loops/mark.json", "echo $((6*7))nd; false"
	c.write(token, "loop.propose", stream, `"extra":{"amendment":{"contract":{"objective":"mark","done":["marked"],"commands":["`+command+`"]}}}`)
	c.write(token, "loop.amend", stream, `"extra":{"decision":{}}`)
	lead.write("README.md", "More work\n")
	lead.steer("loop", "check", "mark").exits(1).says("nobody gave").neverSays("42nd")
	c.write(token, "loop.wait", stream, `"extra":{"wait":{"state":"waiting_event","on":"its probe","probe":"true","until":"2999-01-01T00:00:00Z"}}`)
	lead.steer("loop", "status", "mark").says("its probe").neverSays("is active")
	lead.steer("loop", "close", "mark", "--handback", "--reason", "it was changed").exits(0)
}

// The node refuses such a row, so this one comes with the store, as another program left it.
func TestAMalformedConsentClosesOnlyWhatItNames(t *testing.T) {
	t.Parallel()
	long(t)
	const access = "meta/consent/access.json"
	lead := newGated(t, 0)
	for _, who := range []string{"finance", "support"} {
		lead.sign("memory", "consent", "give", who).exits(0)
		lead.putMemory("memories/facts/"+who+".md", "The hours of "+who+".", "--subject", who).exits(0)
	}
	store, err := ledger.Open(lead.path(".cyberos/memory/store"))
	must(t, err)
	_, err = store.Append(t.Context(), nil,
		ledger.Entry{Actor: "script", Op: "consent.withdrawn", Path: access, Extra: map[string]any{"subject": "finance", "given": "no"}},
		ledger.Entry{Actor: "script", Op: "consent.given", Path: access, Extra: map[string]any{"subject": []string{"legal"}, "note": "by phone"}})
	must(t, errors.Join(err, store.Close()))
	c := newCrew(lead)
	member := c.join("builder")
	member.steer("memory", "log", "--json").exits(0).neverSays("by phone")
	lead.sign("memory", "grant", "give", "builder", "*").exits(0)
	member.steer("recall", "hours").exits(0).says("of support").neverSays("of finance")
	lead.putMemory("memories/facts/more.md", "More hours.", "--subject", "support").exits(0)

	owner := c.token("second", "owner")
	c.write(owner, "consent.withdrawn", access, `"extra":{"subject":"support","given":"no"}`).says("is no consent or grant")
	c.write(owner, "grant.given", access, `"extra":{"subject":"finance","given":true}`).says("is no consent or grant")
	member.steer("recall", "hours").exits(0).says("of support").neverSays("of finance")
	lead.sign("memory", "consent", "give", "finance").exits(0)
	member.steer("recall", "hours").exits(0).says("of support", "of finance")
}

func TestMalformedRowsOfAnyStreamLeaveEveryListReadable(t *testing.T) {
	t.Parallel()
	long(t)
	lead := newGated(t, 2)
	c := newCrew(lead)
	token := c.token("faulty", "member")
	lead.steer("loop", "start", "mark", "--verify", "test -e marked").exits(0)
	const never = `"2999-01-01T00:00:00+24:00"` // which Go reads, and will not write
	odd, task := matter.ID("oddity", "x"), "meta/workflow/"+taskID(2)+".json"
	for _, row := range [][3]string{
		{"matter.asked", matter.Prefix + odd, `{"kind":"oddity","about":"x","expires":` + never + `}`},
		{"inbox.entered", "meta/steer/inbox", `{"id":"` + odd + `","expires":` + never + `}`},
		{"inbox.entered", "meta/steer/inbox", `{"id":7}`},
		{"matter.asked", matter.Prefix + matter.ID(matter.Purge, "../x"), `{"kind":"purge","about":"../x"}`},
		{"inbox.entered", "meta/steer/inbox", `{"id":"` + matter.ID(matter.Purge, "../x") + `"}`},
		{"automation.added", "meta/steer/automations/bare", `{"contract":{"name":"bare"}}`},
		{"automation.added", "meta/steer/automations/typed", `{"contract":{"name":"typed","schedule":7,"boundary":[]},"scripts":["../x"]}`},
		{"automation.added", "meta/steer/automations/quoted", `{"contract":{"name":"quoted","run":"'","schedule":"often","timezone":"nowhere"},"scripts":["../x",""]}`},
		{"automation.claimed", "meta/steer/automations/quoted", `{"activation":{}}`},
		{"learn.proposed", "meta/steer/learn/rules/empty", `{"proposal":{},"signed":{}}`},
		{"loop.start", "meta/loops/odd.json", `{"contract":{},"at":"9999-12-31T23:59:59-23:00"}`},
		{"loop.listed", "meta/steer/goals", `{"id":"odd","checkout":".","clone":"gone","open":true}`},
		{"matter.asked", matter.Prefix + matter.ID("oddity", "y"), `{"kind":"oddity","about":"y"}`},
		{"inbox.entered", "meta/steer/inbox", `{"id":"` + matter.ID("oddity", "y") + `"}`},
		{"automation.claimed", "meta/steer/automations/bare", `{"activation":{"started":` + never + `}}`},
		{"learn.proposed", "meta/steer/learn/rules/bare", `{"proposal":{"evidence":7},"signed":{}}`},
		{"learn.observed", "meta/steer/learn/seen/bare", `{"where":7}`},
		{"learn.read", "meta/steer/learn/cursor", `{"seq":-1}`},
		{"loop.wait", "meta/loops/mark.json", `{"wait":{"state":"waiting_event","on":"x","until":` + never + `}}`},
		{"loop.listed", "meta/steer/goals", `{"id":"never-started","checkout":".","clone":"gone","open":true}`},
		{"loop.listed", "meta/steer/goals", `{"id":"../x","checkout":".","open":true}`},
		{"workflow_started", task, `{"steer":{"status":"unheard-of"}}`},
		{"check_result", task, `{"steer":{"status":"ready_to_implement","result":"fail"}},"body_b64":"AAAA"`},
		{"workflow_started", "meta/workflow/TASK-NONE-001.json", `{"steer":{"status":"implementing","flight":{"path":"` + taskFile(9) + `","clone":"gone"}}}`},
		{"check_result", "meta/workflow/TASK-NONE-001.json", `{"steer":{"status":"implementing"}},"body_b64":"AAAA"`},
		{"release.named", "meta/steer/releases/x", `{"matter":"` + odd + `"}`},
		{"noted", "meta/steer/notes", `{"lesson":{"kind":7,"text":"a lesson"}}`},
	} {
		entry := fmt.Sprintf(`{"actor":"builder","op":%q,"path":%q,"extra":%s}`, row[0], row[1], row[2])
		entries := strings.Repeat(entry+",", 40) + entry // enough for a fold to save its state
		c.node.send("POST", c.node.URL+"/team/v1/append", `{"entries":[`+entries+`]}`, "Authorization: Bearer "+token).exits(200).neverSays(`"problem"`)
	}
	for _, command := range []string{
		"status", "review", "task list", "task show " + taskID(2), "loop list", "loop status", "automation list", "learn list", "recall lesson", "memory list", "memory log",
	} {
		t.Run(command, func(t *testing.T) {
			r := lead.steer(append(strings.Fields(command), "--json")...)
			r.t = t
			r.exits(0)
		})
	}
	lead.steer("automation", "tick").neverSays("panic")
	console := lead.serveConsole()
	for _, page := range []string{"", "board", "loops", "loops/mark", "figures", "memory"} {
		t.Run("page "+page, func(t *testing.T) {
			r := console.page(page)
			r.t = t
			r.exits(200)
		})
	}
	lead.shipTask(1)
}

// A node refuses an old verdict by its clock, but only in a row whose op says that it has one.
func TestAVerdictReplayedUnderAnotherOpCountsForNothing(t *testing.T) {
	t.Parallel()
	long(t)
	lead := newGated(t, 1)
	c := newCrew(lead)
	token, stream := c.token("other", "member"), "meta/workflow/"+taskID(1)+".json"
	lead.sign("task", "set", taskID(1), "on_hold", "--reason", "not this quarter").exits(0)
	var log struct{ Rows []ledger.Row }
	lead.steer("memory", "log", "--json").exits(0).decode(&log)
	held := log.Rows[slices.IndexFunc(log.Rows, func(row ledger.Row) bool { return row.Path == stream && row.Op == verdict.Op })]
	lead.sign("task", "set", taskID(1), "ready_to_implement", "--reason", "it is due after all").exits(0)

	c.write(token, "workflow_phase_complete", stream, `"extra":`+string(held.Extra)).neverSays(`"problem"`)
	lead.steer("task", "list").exits(0).says("ready_to_implement").neverSays("on_hold")
	lead.toGate(1)
}

func TestALoginWithAnotherTeamsTokenSaysSo(t *testing.T) {
	t.Parallel()
	long(t)
	lead := newProject(t, 0)
	c, other := newCrew(lead), newCrew(newProject(t, 0))
	c.behind.Store(new(http.HandlerFunc(other.forward))) // one address, as for two tenants of a database
	c.login(lead, other.token("builder", "member")).exits(4).says("check that the token is of this clone's team", "accept-restore")
	c.behind.Store(new(http.HandlerFunc(c.forward)))
	lead.steer("team", "status").exits(0).says("lead")
}
