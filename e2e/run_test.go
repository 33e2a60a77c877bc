package e2e

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"steersman/internal/govern/client"
)

func (r result) report() (report client.Report) {
	r.t.Helper()
	r.decode(&report)
	return report
}

// runID returns the run that the output names.
func (r result) runID() string {
	r.t.Helper()
	found := regexp.MustCompile(`[Rr]un ([0-9a-f]{16})`).FindStringSubmatch(r.stdout + r.stderr)
	if found == nil {
		r.fatalf("names no run")
	}
	return found[1]
}

func TestRunNeedsNoServer(t *testing.T) {
	t.Parallel()
	w, chip := newWorld(t), fixtureChip(t)
	run := func(args ...string) result { return w.steer(append([]string{"run", "--chip", chip}, args...)...) }
	w.write("data/big", strings.Repeat("x", 5000))
	found := w.steer("run", "fs", "find_large", "SEARCH_DIR=data", "MIN_SIZE=1k").exits(0).says(w.path("data/big"), "signed by exod")
	w.steer("run", "verify", found.runID()).exits(0).says("is verified")
	w.lacks(".cyberos")

	failed := run("plain", "fail").exits(1).says("exit code 7")
	w.steer("run", "verify", failed.runID()).exits(1).says("exit code 7")
	run("plain/say", "MESSAGE=$(touch x); \x1b[2J", "-o", "out").exits(0).says(`$(touch x); \x1b[2J`)
	w.holds("out/said.txt", "\x1b[2J")
	run("plain", "say", "MESSAGE=a", "BASH_ENV=b").exits(2).says("unknown_var_key")
	run("plain", "say", "MESSAGE=a", "DB_PASSWORD=b").exits(1).says("plaintext_secret_key")
	run("plain", "say", "MESSAGE=a", "MESSAGE=b").exits(2).says("twice")
	run("plain", "say", "MESSAGE=a", "--attestation", "any").exits(2).says("--url")
	run("probe", "cat", "FILE=data/big", "COUNT=many").exits(2).says("COUNT must be a whole number")
	run("probe", "cat", "PATH_ONLY="+w.path("data/big")).exits(1).neverSays("xxx")
	run("probe", "cat", "FILE="+filepath.Join(w.home, ".config/steer/exod.key")).says("steer's keys").neverSays("signed by")
	run("probe", "link", "TARGET="+w.path("data/big")).exits(0).neverSays("xxx", "out.txt")

	w.write("$odd */name", "an odd name")
	run("probe", "cat", "FILE=$odd */name").exits(0).says("an odd name")
	run("cws-fleet", "deploy", "--approve", "deploy").exits(1).says("steer serve")

	w.write("key", "hush")
	run("probe", "cat", "FILE=data/big", "KEY_FILE=key").exits(2).says("chmod 600")
	must(t, os.Chmod(w.path("key"), 0o600))
	run("probe", "cat", "FILE=data/big", "KEY_FILE=key").exits(0).says("hush")

	w.write("task-ledger.json", "\ufeff{\r\n\"skill\": \"plain\", \"perk\": \"say\", \"record_store\": \"<dir>\", \"vars\": {\"MESSAGE\": 1.50}}\r\n")
	run().exits(0).says("1.50")
	run("--ledger", "task-ledger.json", "MESSAGE=other").exits(0).says("other")
	run("--fetch-only", "--json").exits(0).says("session_token", "wrapper").neverSays("1.50")
	w.replace("task-ledger.json", "1.50", `"${MESSAGE}"`)
	run().exits(2).says("placeholder")
}

func TestRunWaitsForAHumanToSignItsValues(t *testing.T) {
	t.Parallel()
	w, chip := newGated(t, 0), fixtureChip(t)
	w.write("change", "drop the table\n")
	w.write("db", "")
	apply := func(more ...string) result {
		return w.steer(append([]string{"run", "--chip", chip, "probe", "apply", "FROM=change", "TO=db"}, more...)...)
	}
	apply().exits(1).says("push_back", "--approve apply")
	id := apply("--approve", "apply").exits(3).runID()
	apply("--approve", "apply").exits(3).says(id)
	w.steer("status").says(id, "destructive run")
	w.steer("review", id).exits(0).says("TO="+w.path("db"), "| drop the table")
	w.steer("approve", id).exits(3)

	// What the approver saw is gone, so their signature covers nothing.
	w.sign("approve", id).exits(0).says("drop the table", "is approved")
	w.write("change", "drop every table\n")
	second := apply("--approve", "apply").exits(3).neverSays(id).runID()
	w.atTerminal(append([]string{"Approve this run?", "r", "What is wrong", "too much"}, signs...), "review").exits(0).says("drop every table", "is rejected")
	apply("--approve", "apply").exits(1).says(second, "too much")

	third := apply("--approve", "apply").exits(3).runID()
	w.write("change", "drop one row\n")
	w.atTerminal(nil, "approve", third).exits(1).says("has changed")
	w.write("change", "drop every table\n")
	if w.read("db") != "" {
		t.Fatal("it ran without a verdict")
	}
	w.sign("approve").exits(0)
	apply("--approve", "apply").exits(0).says(third)
	w.steer("run", "verify", third).exits(0).says("by mai")
	w.steer("review").says("Nothing waits")
	nowhereIn(t, "drop every", w.path(".cyberos"), filepath.Join(w.home, ".local"))

	apply("--approve", "apply").exits(3).neverSays(third) // a verdict is for one run
	w.write("steer.yaml", w.read("steer.yaml")+"preapproved:\n  - {principal: local, skill: \"fixture:probe\", perk: apply}\n")
	apply("--approve", "apply").exits(3)
	w.sign("approve", "policy").exits(0)
	w.steer("run", "verify", apply("--approve", "apply").exits(0).runID()).exits(0).says("signed policy")
	w.steer("review").says("Nothing waits")
	if got := w.read("db"); got != "drop every table\ndrop every table\n" {
		t.Errorf("the perk wrote %q", got)
	}

	token := w.newPrincipal("agent")
	n := w.serveNode("--chip", chip)
	o := n.open(token, claimOf("plain/wipe", withMessage, `"approve": ["wipe"]`))
	o.hand(`{"MESSAGE": "one\nTO=/fake"}`).exits(200)
	o.step(1).says("approval_required", `"waiting":true`)
	w.steer("review", o.Run).says("agent wants", `MESSAGE=one\x0aTO=/fake`)
	o.hand(`{"MESSAGE": "two"}`).exits(403)
	w.sign("approve", o.Run).exits(0)
	o.step(1).says(`"status":"ok"`)
	n.runs(token, "probe", "apply", "FROM=change", "TO=db", "--approve", "apply").exits(3) // the policy names another principal
}

func TestRunOnANodeStaysWithinThePrincipalsLimits(t *testing.T) {
	t.Parallel()
	w, chip := newRepo(t, map[string]string{"own": "the node's own"}), fixtureChip(t)
	w.needsNamespaces() // for the mount of the cargo
	w.write("../outside/file", "from outside")
	w.write("../cargo/in", "shipped in")
	w.write("../vault.json", `{"deploy-key": "12345"}`)
	w.steer("serve", "--listen", "127.0.0.1:0", "--vault", "../vault.json").exits(1).says("chmod 600")
	must(t, os.Chmod(w.path("../vault.json"), 0o600))
	must(t, os.Symlink("../outside/file", w.path("link")))
	usual, named := w.newPrincipal("usual"), w.newPrincipal("named", "--read", "../outside", "--chip", chip, "--skill", "probe", "--cargo", "ro")
	n := w.serveNode("--chip", chip, "--cargo", "../cargo", "--vault", "../vault.json")

	n.runs(usual, "probe", "cat", "FILE=own").exits(0).says("the node's own")
	for _, path := range []string{"../outside/file", "link"} {
		n.runs(usual, "probe", "cat", "FILE="+path).exits(1).says("outside the caller's limits")
		n.runs(named, "probe", "cat", "FILE="+path).exits(0).says("from outside")
	}
	n.runs(usual, "probe", "cat", "FILE=.cyberos/memory/store/manifest.json").neverSays("fingerprint")
	n.runs(named, "probe", "cat", "FILE=own").exits(1).says("limits")
	n.runs(named, "probe", "meet", "DIR=../outside", "ME=a", "OTHER=a").exits(1).says("would write")
	n.runs(named, "sys", "stat").exits(1).says("acl_skill_denied")
	n.runs(usual, "probe", "vault").exits(0).says("5 characters")
	n.runs(named, "probe", "vault").exits(1).says("acl_secret_denied")
	n.runs(named, "probe", "cargo", "--cargo", "ro").exits(1).says("shipped in")
	w.lacks("../cargo/out")
	n.runs(usual, "probe", "cargo", "--cargo", "rw").exits(0)
	w.holds("../cargo/out", "used")
	n.runs("wrong", "sys", "stat").exits(1).says("GOVD_TOKEN")
}

func TestRunAcrossMachinesIsVerifiedOffline(t *testing.T) {
	t.Parallel()
	w, chip := newRepo(t, nil), fixtureChip(t)
	borrowed := httptest.NewTLSServer(nil) // for its certificate, which names loopback
	borrowed.Close()
	key, err := x509.MarshalPKCS8PrivateKey(borrowed.TLS.Certificates[0].PrivateKey)
	must(t, err)
	w.write("node.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	w.write("node.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: borrowed.Certificate().Raw})))
	token := w.newPrincipal("agent")
	n := w.serveNode("--chip", chip, "--tls-cert", "node.crt", "--tls-key", "node.key")

	far := newWorld(t)
	far.write("token", token+"\r\n")
	run := []string{"run", "--url", n.URL, "--token-file", "token", "-o", "out"}
	far.steer(append(run, "plain", "twice", "MESSAGE=hi")...).exits(4).says("certificate")
	run = append(run, "--ca", w.path("node.crt"))
	far.steer(append(run, "probe", "cat", "FILE=node.key")...).neverSays("PRIVATE KEY")
	report := far.steer(append(run, "plain", "twice", "MESSAGE=hi", "--json")...).exits(0).report()
	if !strings.HasPrefix(report.Exod, "https://") || !strings.HasPrefix(report.Socket, "wss://") || far.read("out/said.txt") != "hi\nhi\n" {
		t.Errorf("got %+v", report)
	}
	nowhereIn(t, "hi\nhi", filepath.Join(w.home, ".local"))
	n.end(9)

	const record = "out/" + client.RecordFile
	far.steer("run", "verify", record).exits(1).says("--key")
	far.steer("run", "verify", record, "--key", n.KeyID).exits(0).says("step 2", "is verified")
	whole := far.read(record)
	for old, edited := range map[string]string{
		`"principal":"agent"`: `"principal":"other"`, `"perk":"twice"`: `"perk":"say"`, `"exit":0`: `"exit":1`,
		`"payload":"ey`: `"payload":"ez`, `"type":"step_result"`: `"type":"note"`, report.Run: "0123456789abcdef",
	} {
		far.write(record, whole)
		far.replace(record, old, edited)
		far.steer("run", "verify", record, "--key", n.KeyID).exits(1).says("not verified")
	}
}

func TestRunsAttestationAndProofAreVerified(t *testing.T) {
	t.Parallel()
	w := newRepo(t, nil)
	for _, name := range []string{"issuer", "proof", "stranger"} {
		public, private, err := ed25519.GenerateKey(nil)
		must(t, err)
		w.write(name, string(private.Seed()))
		w.write(name+".pub", hex.EncodeToString(public)+"\n")
	}
	token, other := w.newPrincipal("agent", "--skill", "sys"), w.newPrincipal("other")
	attest := func(file string, flags ...string) string {
		w.write(file, w.steer(append([]string{"principal", "attest", "agent"}, flags...)...).exits(0).stdout)
		return "--attestation=" + file
	}
	plain, bound := attest("plain", "--issuer-key=issuer"), attest("bound", "--issuer-key=issuer", "--proof-pub=proof.pub")
	w.serveNode().runs(token, "sys", "stat", plain).exits(1).says("attestation_unverifiable")

	n := w.serveNode("--acl-issuer", "issuer.pub", "--require-attestation")
	n.runs(token, "sys", "stat", plain).exits(0)
	n.runs(token, "sys", "stat", bound, "--proof-key=proof").exits(0)
	n.runs(other, "sys", "stat", plain).exits(1).says("attestation_mismatch")
	for why, flags := range map[string][]string{
		"attestation_missing": nil,
		"attestation_invalid": {attest("forged", "--issuer-key=stranger")},
		"attestation_expired": {attest("old", "--issuer-key=issuer", "--for=-1h")},
		"it is not signed":    {bound},
		"proof_invalid":       {bound, "--proof-key=stranger"},
		"proof_unverifiable":  {plain, "--proof-key=proof"},
	} {
		n.runs(token, append([]string{"sys", "stat"}, flags...)...).exits(1).says(why)
	}
}

func TestRunByAnAgentStaysInTheCheckout(t *testing.T) {
	t.Parallel()
	w := newGated(t, 0)
	w.write("notes.txt", "some notes")
	w.write("../private/diary", "dear diary")
	c := w.mcpClient()
	c.call("run", nil).exits(0).says("general:fs find_large SEARCH_DIR [MIN_SIZE]")
	search := func(dir string) arguments {
		return arguments{"skill": "search", "perk": "grep", "vars": []string{"PATTERN=some n|dear", "SEARCH_DIR=" + dir}}
	}
	c.call("run", search(".")).exits(0).says("some notes")
	c.call("run", search("../private")).exits(1).says("outside the caller's limits").neverSays("dear diary")
	c.call("run", arguments{"skill": "cws-fleet", "perk": "down", "vars": []string{"NODE_NAME=a"}, "approve": true}).exits(0).says("Only a human")

	w.confining("full")
	w.byHand(`steer run search grep PATTERN=notes SEARCH_DIR=.
		steer run search grep PATTERN=dear SEARCH_DIR=../private; echo "outside $?"
		steer run sys stat --unconfined; echo "unconfined $?"
		steer run sys stat -o ../private; echo "out $?"
		steer principal add mine; echo "principal $?"`).says("some notes", "outside 1", "unconfined 1", "out 1", "principal 1").neverSays("dear diary")
}
