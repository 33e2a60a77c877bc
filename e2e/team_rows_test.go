package e2e

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"testing"

	"steersman/internal/ledger"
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
