package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"steersman/internal/ledger"
	"steersman/internal/ledger/remote"
)

// A member's own steer keeps these rules. Here the node is asked without it.
func TestATokenGetsNoMoreFromTheLedgersRoutes(t *testing.T) {
	t.Parallel()
	long(t)
	lead := newGated(t, 0)
	c := newCrew(lead)
	const person, private = "memories/people/finance-lead.md", "Prefers mornings for reviews."
	lead.sign("memory", "consent", "give", "finance-lead").exits(0)
	var hidden, public ledger.Row
	lead.putMemory(person, private, "--json").exits(0).decode(&hidden)
	lead.putMemory("memories/facts/a.md", "Reviews are weekly.", "--json").exits(0).decode(&public)
	member, token, owner := c.clone(), c.token("builder", "member"), c.token("deputy", "owner")
	c.login(member, token).exits(0)
	call := func(token, name, body string) result {
		return c.node.send("POST", c.node.URL+"/team/v1/"+name, body, "Authorization: Bearer "+token)
	}
	b64 := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

	call("none", "scan", "{}").exits(401)
	call(token, "scan", "[").exits(400)
	call(token, "scan", "{}").exits(200).says("a.md", "withheld").neverSays("finance-lead", "token_sha", hidden.ContentSHA256)
	at := fmt.Sprintf(`{"seq":%d,"seqs":[%[1]d],"path":%q}`, hidden.Seq, person)
	for _, name := range []string{"last", "bodies", "prove", "leaves"} {
		call(token, name, at).says(`"problem"`).neverSays(b64(private), hidden.ContentSHA256)
	}
	call(owner, "bodies", at).says(b64(private))
	call(token, "row", at).says("withheld")
	call(token, "stream", `{"path":"`+person+`"}`).neverSays("finance-lead")

	before := lead.steer("memory", "verify").exits(0).stdout
	type fields = map[string]any
	forged := newGated(t, 0).read("steer.signed.json")
	for refusal, entry := range map[string]fields{
		"only the node":       {"op": "principal.added", "path": "audit/govern/principals"},
		"only the node write": {"op": "credits.added", "path": "Audit/govern/credits/builder"},
		"owner records":       {"op": "grant.given", "path": "meta/consent/access.json", "extra": fields{"subject": "*", "reader": "builder", "given": true}},
		"consents and grants": {"op": "put", "path": "meta/consent/anyone.md", "body_b64": b64("yes")},
		"no consent":          {"op": "put", "path": "memories/people/other.md", "body_b64": b64("x")},
		"no grant":            {"op": "move", "path": person, "same_body": hidden.ContentSHA256, "extra": fields{"to": "memories/facts/b.md"}},
		"has no grant":        {"op": "put", "path": person, "body_b64": b64("x")},
		"its own body":        {"op": "note", "path": "meta/mine.json", "same_body": hidden.ContentSHA256},
		"looks like a secret": {"op": "put", "path": "memories/facts/key.md", "body_b64": b64("-----BEGIN OPENSSH " + "PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\n")},
		"no approver has":     {"op": "delete", "path": public.Path, "same_body": public.ContentSHA256, "extra": fields{"mode": "purge"}},
		"cannot be shortened": {"op": "policy_seen", "path": "meta/policy.json", "body_b64": b64(forged)},
		"this machine's clock": {"op": "memory.status_overridden", "path": "meta/workflow/TASK-001.json", "extra": fields{"verdict": fields{
			"statement": `{"schema":"steersman.verdict@1","subject":{"task":"TASK-001"},"time":"2001-01-01T00:00:00Z"}`,
		}}},
		"cannot be a memory": {"op": "move", "path": public.Path, "same_body": public.ContentSHA256, "extra": fields{"to": "meta/policy.json"}},
	} {
		entry["actor"] = "builder"
		body, err := json.Marshal(fields{"entries": []fields{entry}})
		must(t, err)
		call(token, "append", string(body)).exits(200).says(refusal)
		if strings.HasPrefix(refusal, "only the node") || refusal == "no approver has" {
			call(owner, "append", string(body)).says(refusal)
		}
	}
	lead.steer("memory", "verify").says(before)

	// A grant and its withdrawal reach what the member's machine has indexed, and so does a purge.
	member.steer("recall", "reviews").exits(0).says("weekly").neverSays("mornings")
	lead.sign("memory", "grant", "give", "builder", "finance-lead").exits(0)
	member.steer("recall", "reviews").exits(0).says("mornings")
	member.putMemory(person, private+" Not on Mondays.").exits(0)
	lead.atTerminal(nil, "memory", "grant", "withdraw", "builder", "finance-lead").exits(0)
	member.atTerminal(nil, "memory", "view", person).exits(1).neverSays("mornings")
	member.steer("recall", "reviews").exits(0).neverSays("mornings")

	lead.putMemory("memories/facts/rota.md", "The rota for reviews is open.").exits(0)
	member.steer("recall", "rota").exits(0).says("is open")
	lead.putMemory("memories/facts/rota.md", "The rota now names them.", "--subject", "finance-lead").exits(0)
	member.steer("recall", "rota").neverSays("is open", "names them")
	member.steer("memory", "list").exits(0).neverSays("rota")

	var asked struct{ Matter string }
	member.steer("memory", "purge", public.Path, "--reason", "it is wrong", "--json").exits(3).decode(&asked)
	member.steer("recall", "reviews").exits(0).says("weekly")
	lead.sign("approve", asked.Matter).exits(0).says("purged")
	member.steer("recall", "reviews").neverSays("weekly")
	member.steer("memory", "verify").exits(0)
	c.operator.run(c.operator.command("grep", "-rq", "are weekly", filepath.Join(c.operator.dir, "store"))).exits(1)
}

func TestAReviewerTakesNoCloneAtItsWordOnWhatChanged(t *testing.T) {
	t.Parallel()
	long(t)
	lead := newGated(t, 2)
	c := newCrew(lead)
	worker := c.join("builder")
	worker.steer("ship", taskID(1), "--agent-cmd", agent+`; mkdir -p deep/er; mv README.md deep/er/; chmod +x run-tests.sh; printf '\0\1' >blob; echo More. >>`+taskFile(2)).exits(3)
	lead.steer("review", taskID(1)).exits(0).says("rename to deep/er/README.md", "new mode 100755", "binary files", "+More.")

	// The last rows again, with one file left out of the list that a verdict would sign.
	ctx := t.Context()
	l, err := remote.Open(ctx, remote.Config{
		URL: c.node.URL, Token: c.token("forger", "member"), HTTP: c.front.Client(), ID: rand.Text(), Checkpoint: filepath.Join(t.TempDir(), "seen"), Patience: remote.Patience,
	})
	must(t, err)
	var again []ledger.Entry
	for row, err := range l.Stream(ctx, "meta/workflow/"+taskID(1)+".json", 0) {
		must(t, err)
		body, err := l.Body(ctx, row)
		must(t, err)
		if row.Op == "work_submitted" {
			var work map[string]any
			must(t, json.Unmarshal(body, &work))
			work["files"], again = work["files"].([]any)[1:], nil
			body, err = json.Marshal(work)
			must(t, err)
		}
		again = append(again, ledger.Entry{Actor: row.Actor, Op: row.Op, Path: row.Path, Extra: row.Extra, Body: body})
	}
	_, err = l.Append(ctx, nil, again...)
	must(t, err)
	lead.atTerminal(nil, "approve", taskID(1)).exits(1).says("are not those in which its trees differ")
	lead.sign("reject", taskID(1), "--reason", "its rows do not add up").exits(0)
}
