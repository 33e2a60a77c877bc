package e2e

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"os"
	"regexp"
	"syscall"
	"testing"
	"time"

	"steersman/internal/chip"
	"steersman/internal/exod"
)

// pausing is the start of a script that waits, once it runs, for the file "go" in DIR.
const pausing = "touch \"$DIR/started\"; until [ -e \"$DIR/go\" ]; do sleep 0.02; done\n"

// meanwhile runs steer, and calls change while its pausing step waits in dir.
func (w *world) meanwhile(dir string, change func(), args ...string) result {
	w.t.Helper()
	done := make(chan result, 1)
	go func() { done <- w.steer(args...) }()
	for {
		select {
		case r := <-done:
			r.fatalf("ended before its step began")
		case <-time.After(10 * time.Millisecond):
		}
		if _, err := os.Stat(w.path(dir + "/started")); err == nil {
			change()
			w.write(dir+"/go", "")
			return <-done
		}
	}
}

func TestAStepKeepsToTheRepositoryThatWasChecked(t *testing.T) {
	t.Parallel()
	w := newProject(t, 0)
	w.git("worktree", "add", "-q", "tree")
	w.git("init", "-q", "--bare", "tree/planted")
	must(t, chip.Draft{ID: "git", Perks: []chip.PerkDraft{{
		ID: "where", Inputs: map[string]chip.Input{"DIR": {Type: "dir", Grants: chip.GrantGitWrite}}, Script: pausing + `git -C "$DIR" rev-parse --absolute-git-dir`,
	}}}.Files().Write(w.path("../chip/git")))
	w.meanwhile("tree", func() { w.write("tree/.git", "gitdir: planted\n") }, "run", "--chip", "../chip", "git", "where", "DIR=tree").
		exits(0).says(".git/worktrees/tree").neverSays("planted")
}

func TestAnApprovalCoversTheFilesBesideAFile(t *testing.T) {
	t.Parallel()
	w := newGated(t, 0)
	w.write("plan", "the plan\n")
	w.write("plan-more", "as approved\n")
	must(t, chip.Draft{ID: "pair", Perks: []chip.PerkDraft{{
		ID: "apply", Destructive: true, Script: pausing + `cat "$PLAN" "$PLAN-more"`,
		Inputs: map[string]chip.Input{"PLAN": {Type: "file", Beside: []string{"-more"}}, "DIR": {Type: "dir", Grants: chip.GrantWrite}},
	}}}.Files().Write(w.path("../chip/pair")))
	apply := []string{"run", "--chip", "../chip", "pair", "apply", "PLAN=plan", "DIR=work", "--approve", "apply"}
	id := w.steer(apply...).exits(3).runID()
	w.write("plan-more", "swapped\n")
	w.atTerminal(nil, "approve", id).exits(1).says("has changed")
	w.write("plan-more", "as approved\n")
	w.sign("approve", id).exits(0).says("| as approved")
	w.meanwhile("work", func() { w.write("plan", "swapped\n"); w.write("plan-more", "swapped\n") }, apply...).exits(0).says("the plan\nas approved")
}

func TestAShippedAgentRunsPerksOnItsOwnCheckout(t *testing.T) {
	t.Parallel()
	w := newProject(t, 1)
	w.confining("full")
	w.write("users-own.txt", "needle of the user's\n")
	w.shipBy(`echo "needle of the agent's" >mine.txt
		steer run search grep PATTERN=needle SEARCH_DIR=.
		steer run git_ops snapshot REPO_DIR=. MESSAGE=Snap; echo "snapshot $?"
		steer run search grep PATTERN=needle SEARCH_DIR=..; echo "above $?"
		steer run search grep PATTERN=needle SEARCH_DIR=`+w.dir+`; echo "home $?"
		steer task handback `+taskID(1)+` --reason Done`).says("mine.txt:1:needle of the agent's", "snapshot 0", "above 1", "home 1").neverSays("of the user's")
}

func TestADestructiveSelfTestIsClaimedAndIsNoEvidence(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	must(t, chip.Draft{ID: "risky", Perks: []chip.PerkDraft{{ID: "wipe", Destructive: true, Script: "true\n"}}}.Files().Write(w.path("chip/risky")))
	w.steer("chip", "test", "--chip", "chip").exits(0).says("1 passed")
	own := w.with("CYBEROS_STORE=" + w.home + "/.local/state/steer/self-tests/store")
	log := own.steer("memory", "log").exits(0).says("run.allow", "run.granted", "run.step_result")
	own.steer("run", "verify", regexp.MustCompile(`runs/(\w{16})`).FindStringSubmatch(log.stdout)[1]).exits(1).says("approval does not count")
}

func TestAMistypedValueOrNameCostsNothing(t *testing.T) {
	t.Parallel()
	w, chip := newRepo(t, map[string]string{"own": "found"}), fixtureChip(t)
	for _, flags := range [][]string{{"--skill", "serach"}, {"--skill", "none:*"}, {"--perk", "fs/find"}, {"--skill", "probe"}} {
		w.steer(append([]string{"principal", "add", "ci"}, flags...)...).exits(2).says(flags[1], "--chip")
	}
	w.write("../outside", "")
	token := w.newPrincipal("ci", "--chip", chip, "--skill", "general:*", "--perk", "probe/cat", "--credits", "1")
	n := w.serveNode("--chip", chip)
	n.runs(token, "probe", "cat", "FILE=onw", "COUNT=1").exits(2).says("FILE names nothing")
	n.runs(token, "probe", "cat", "FILE=own", "COUNT=one").exits(2).says("whole number")
	n.runs(token, "probe", "cat", "FILE=../outside", "COUNT=1").exits(1).says("limits")
	n.runs(token, "probe", "cat", "FILE=own", "COUNT=1").exits(0).says("found")
	n.runs(token, "probe", "cat", "FILE=own", "COUNT=1").exits(1).says("insufficient_credits")
}

func TestAPrincipalWithAKeySignsEachBearer(t *testing.T) {
	t.Parallel()
	w := newRepo(t, nil)
	key, other := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, 32)), ed25519.NewKeyFromSeed(bytes.Repeat([]byte{2}, 32))
	public := hex.EncodeToString(key.Public().(ed25519.PublicKey))
	w.write("key", hex.EncodeToString(key.Seed()))
	w.write("key.pub", public+"\n")
	w.steer("principal", "add", "signer", "--key", "key.pub").exits(0).says("ed25519:")
	bearer := func(by ed25519.PrivateKey, kind string, from, to int64) string {
		now := time.Now().Unix()
		e, err := exod.Seal(by, kind, map[string]any{"pub": public, "iat": now + from, "exp": now + to, "nonce": exod.RandomHex(8)})
		must(t, err)
		data, err := json.Marshal(e)
		must(t, err)
		return base64.URLEncoding.EncodeToString(data)
	}
	const kind = "application/cwp-auth+json"
	n, stat, once := w.serveNode(), claimOf("sys/stat"), bearer(key, kind, 0, 900)
	n.runs("", "sys", "stat", "--auth-key", "key").exits(0)
	n.claim(once, stat).exits(200)
	for _, bad := range []string{
		once, public, bearer(other, kind, 0, 60), bearer(key, "token-proof", 0, 60), bearer(key, kind, 0, 901), bearer(key, kind, -70, -10), bearer(key, kind, 600, 660),
	} {
		n.claim(bad, stat).exits(401)
	}
	n.end(syscall.SIGKILL)
	n = w.serveNode()
	n.claim(once, stat).exits(401).says("one request")
	w.steer("principal", "revoke", "signer").exits(0)
	n.claim(bearer(key, kind, 0, 60), stat).exits(403).says("acl_revoked")
}

func TestGovdQuotesPricesAndDrawsFlows(t *testing.T) {
	t.Parallel()
	n := newRepo(t, nil).serveNode("--chip", fixtureChip(t), "--price", "fs/archive=2.5")
	n.get("/price?skill=fs&perk=archive").exits(200).says(`"total":"2.5000"`, `"currency":"CREDITS"`)
	n.get("/price?skill=fs&perk=none").exits(404)
	n.get("/price?skill=fs").exits(400)
	n.get("/flow/general:fs").exits(200).says("<svg", ">ready<")
	n.get("/flow/none").exits(404)
	o := n.open("", claimOf("plain/twice", withMessage))
	o.hand(`{"MESSAGE": "x"}`).exits(200)
	o.step(1).says(`"status":"ok"`)
	n.get("/flow/run/" + o.Run).exits(403)
	n.watch("/flow/run/"+o.Run).exits(200).says("first (ok)", "second (pending)")
	n.claim("", claimOf("deadlock/say", withMessage)).exits(403).says("deadlock_tlc", "ready -> stuck")
}

func TestAnUnsignedSkillWaitsInTheInbox(t *testing.T) {
	t.Parallel()
	w := newGated(t, 0)
	write := func(script string) {
		must(t, chip.Draft{ID: "own:greet", Perks: []chip.PerkDraft{{ID: "hello", Script: script}}}.Files().Write(w.path("skillChip/own/greet")))
	}
	write("echo first\n")
	w.steer("status").says("own:greet")
	must(t, os.RemoveAll(w.path("skillChip")))
	w.steer("review").says("Nothing waits")

	write("echo first\n")
	w.sign("reject", "--reason", "too plain").exits(0)
	w.steer("review").says("Nothing waits")
	w.confine("greet", "hello").exits(1)
	write("echo second\n")
	w.sign("approve").exits(0).says("| echo second", "greet.signed.json")
	w.steer("review").says("Nothing waits")
	w.confine("greet", "hello").exits(0).says("second")
	w.commit("Greet")
	w.git("clone", "-q", ".", "../clone")
	w.in("../clone").isVerified("greet", true)

	write("echo third\n")
	w.steer("review").says("| echo third")
	w.sign("chip", "trust", "greet").exits(0)
	w.steer("review").says("Nothing waits")
}
