package e2e

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"steersman/internal/chip"
	"steersman/internal/govern"
	"steersman/internal/ledger/remote"
	"steersman/internal/postgres/pgtest"
)

// ownPostgres returns a server that the test may crash, and a database on it.
func ownPostgres(t *testing.T) (*pgtest.Server, string) {
	t.Helper()
	pgtest.Need(t)
	server, err := pgtest.New("shared_buffers=32MB")
	must(t, err)
	t.Cleanup(server.Close)
	database, err := server.Database()
	must(t, err)
	return server, database
}

func soon(t *testing.T, what string, done func() bool) {
	t.Helper()
	for began := time.Now(); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > 2*time.Minute {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// teamChip has perks with and without values.
func teamChip(t *testing.T) string {
	dir, out := t.TempDir(), []string{"out.txt"}
	script := func(body string) string { return "#!/usr/bin/env bash\n" + body + "\n" }
	hold := chip.PerkDraft{ID: "hold", Summary: "Wait to be let go.", Outputs: out, Inputs: map[string]chip.Input{"DIR": {Type: "dir", Required: true, Grants: chip.GrantWrite}},
		Script: script(`echo began >>"$DIR/began"; until [ -e "$DIR/go" ]; do sleep 0.05; done; echo ended >"$RECORD_STORE/out.txt"`)}
	wipe := hold
	wipe.ID, wipe.Destructive = "wipe", true
	must(t, chip.Draft{ID: "fixture:team", Title: "Team", Summary: "Steps for several nodes.", Perks: []chip.PerkDraft{
		hold, wipe,
		{ID: "free", Summary: "Need no value.", Outputs: out, Steps: []string{"first", "second"}, Script: script(`echo step >>"$RECORD_STORE/out.txt"`)},
		{ID: "cat", Summary: "Copy a file.", Outputs: out, Script: script(`cat "$FILE" | tee "$RECORD_STORE/out.txt"`), Inputs: map[string]chip.Input{"FILE": {Type: "file", Required: true}}},
	}}.Files().Write(filepath.Join(dir, "fixture", "team")))
	return dir
}

func TestTeamStepsGoToTheNodeThatCanRunThem(t *testing.T) {
	t.Parallel()
	server, database := pgtest.Fresh(t)
	url, dir := server.URL("steer", database), teamChip(t)
	user := newWorld(t)
	w := user.with("STEER_DATABASE_URL=" + url)
	user.steer("serve", "--database", server.URL("postgres", database)).exits(1).says("can bypass row-level security", "CREATE ROLE")
	user.steer("principal", "list", "--tenant", "a").exits(2).says("--database")
	w.steer("principal", "add", "ci").exits(2).says("--tenant", "none yet")
	w.steer("principal", "add", "ci", "--tenant", "Shop.1").exits(2).says("cannot name a tenant")
	w.steer("principal", "list", "--tenant", "a").exits(2).says("no tenant")
	token := w.newPrincipal("ci", "--tenant", "a")
	one, two := w.serveNode("--chip", dir, "--log-format", "json"), w.serveNode("--chip", dir)
	one.get("/ready").exits(200)

	w.write("tenants/a/private-name.txt", "private content\n")
	one.runs(token, "team", "cat", "FILE=private-name.txt").exits(0).says("private content")
	var report struct {
		Run    string `json:"run_id"`
		Output string
	}
	if two.runs(token, "team", "free", "--json").exits(0).decode(&report); report.Output != "step\nstep\n" {
		t.Errorf("its two steps left %q", report.Output)
	}
	w.steer("run", "verify", report.Run, "--tenant", "a").exits(0).says("is verified")

	// As behind a balancer: the claim and the values go to one node, and the socket to the other.
	o := one.open(token, claimOf("team/cat", `"var_keys": ["FILE"]`))
	o.hand(`{"FILE": "private-name.txt"}`).exits(200)
	two.join(o.Verdict).step(1).says(`"status":"ok"`, `"exod":"`+one.Exod)
	o.step(1).says("has run already")
	_ = o.conn.CloseNow()

	program, err := pgtest.Program("pg_dump")
	must(t, err)
	dump := w.run(exec.Command(program, server.URL("postgres", database))).exits(0).says(hex.EncodeToString([]byte(o.Run)), `"run": "`+o.Run)
	_, secret := govern.SplitToken(token)
	for _, text := range []string{"private-name", "private content", secret, o.Token} {
		dump.neverSays(text, hex.EncodeToString([]byte(text)))
	}

	one.claim(token, claimOf("team/free")).exits(200)
	w.steer("principal", "revoke", "ci", "--tenant", "a").exits(0)
	one.claim(token, claimOf("team/free")).exits(403).says("acl_revoked")
	renewed := w.newPrincipal("ci", "--tenant", "a")
	one.claim(token, claimOf("team/free")).exits(401)
	one.get("/metrics", "Authorization: Bearer "+renewed).exits(403)
	one.get("/metrics", "Authorization: Bearer "+monitorToken).exits(200).says(
		`steer_claims_total{decision="allow"} 3`, `steer_claim_duration_seconds_bucket{le="+Inf"} 4`, "steer_unauthorized_total 1\n", "steer_ready 1\n", "steer_jobs_waiting ")

	// A node that is told to stop takes no claim, and lets a step end.
	ran := make(chan result, 1)
	go func() { ran <- one.runs(renewed, "team", "hold", "DIR=.") }()
	soon(t, "the step", func() bool { _, err := os.Stat(w.path("tenants/a/began")); return err == nil })
	must(t, one.cmd.Process.Signal(syscall.SIGTERM))
	soon(t, "the node to be unready", func() bool { return one.get("/ready").code == 503 })
	one.claim(renewed, claimOf("team/free")).exits(503).says("stopping")
	w.write("tenants/a/go", "")
	(<-ran).exits(0).says("ended")
	must(t, one.cmd.Wait())
	if log := w.read(one.log); !strings.Contains(log, `"level":"INFO","msg":"stopping","sockets":1`) {
		t.Errorf("the log:\n%s", log)
	}
}

// routes reads the patterns from the source, so that a new route is tested too.
func routes(t *testing.T) (all []string) {
	files, err := filepath.Glob("../internal/govd/*.go")
	must(t, err)
	for _, file := range append(files, "../internal/exod/channel.go", "../internal/ledger/remote/serve.go") {
		source, err := os.ReadFile(file)
		must(t, err)
		for _, m := range regexp.MustCompile(`\("((?:GET|POST|PUT|DELETE) /[^"]+)"|ofRun\("(/[^"]+)"|case "(\w+)":`).FindAllStringSubmatch(string(source), -1) {
			if m[2] != "" {
				m[1] = "GET " + m[2] + "/{run}"
			} else if m[3] != "" {
				m[1] = "POST " + remote.Route + m[3]
			}
			all = append(all, m[1])
		}
	}
	if len(all) < 35 || !slices.Contains(all, "POST /team/v1/scan") {
		t.Fatalf("found only %v", all)
	}
	return all
}

func TestTenantsAreApartOnEveryRoute(t *testing.T) {
	t.Parallel()
	w := newWorld(t).with("STEER_DATABASE_URL=" + pgtest.URL(t) + "&pool_max_conns=1")
	a, b := w.newPrincipal("of-the-first", "--tenant", "a", "--credits", "777", "--team", "owner"), w.newPrincipal("other", "--tenant", "b", "--team", "owner", "--rate", "0")
	n := w.serveNode("--chip", teamChip(t))
	w.steer("fleet", "add", "peer-of-the-first", n.Fleet, "--tenant", "a").exits(0)
	n.send("GET", n.Fleet+"/fleet/nodes", "", "Authorization: Bearer "+a).exits(200).says("peer-of-the-first")
	counted := func() string {
		return n.send("POST", n.URL+remote.Route+"scan", "{}", "Authorization: Bearer "+b).exits(200).stdout + n.get("/health").exits(200).stdout
	}
	health := counted()
	memory := fmt.Sprintf(`{"entries": [{"actor": "of-the-first", "op": "put", "path": "memories/facts/plan.md", "body_b64": %q}]}`, base64.StdEncoding.EncodeToString([]byte("The plan-of-the-first.")))
	n.send("POST", n.URL+remote.Route+"append", memory, "Authorization: Bearer "+a).exits(200).neverSays("problem")
	n.send("POST", n.URL+"/v1/memory/recall", `{"q": "plan"}`, "Authorization: Bearer "+a).exits(200).says("plan-of-the-first")
	w.write("tenants/a/plan.txt", "plan-of-the-first")
	own := n.open(a, claimOf("team/cat", `"var_keys": ["FILE"]`))
	own.hand(`{"FILE": "plan.txt"}`).exits(200)
	own.step(1).says(`"status":"ok"`)
	if now := counted(); now != health {
		t.Errorf("b can count what a did:\n%s%s", health, now)
	}
	state := func() string {
		var s struct{ Head int }
		n.watch("/monitor/state?tenant=a").exits(200).says("of-the-first", own.Run).decode(&s)
		return fmt.Sprint(s.Head, n.send("GET", n.Exod+"/runs/"+own.Run+"/files", "", "X-Govd-Token: "+own.Token).exits(200).says("plan-of-the-first").code)
	}
	before := state()

	other := n.open(b, claimOf("team/cat", `"var_keys": ["FILE"]`))
	other.hand(`{"FILE": "../a/plan.txt"}`).exits(403).says("outside the caller's limits")
	_ = other.conn.CloseNow()
	_ = own.conn.CloseNow()
	n.send("POST", n.URL+"/v1/memory/recall", `{"q": "plan"}`, "Authorization: Bearer "+b).exits(200).says(`"items":[]`)
	var secrets []string
	for _, token := range []string{b, other.Token} {
		_, bare := govern.SplitToken(token)
		secrets = append(secrets, token, bare, "a."+bare, "nobody."+bare)
	}
	fill := strings.NewReplacer("{run}", own.Run, "{n}", "1", "{skill}", "team")
	const body = `{"skill": "team", "perk": "free", "tenant": "a", "actor": "of-the-first", "credits": "1", "values": {"FILE": "plan.txt"},
		"q": "plan", "seq": 1, "seqs": [1, 2], "size": 2, "path": "audit/govern/principals"}`
	all := routes(t)
	for _, secret := range append(secrets, "", "a.") {
		for _, route := range all {
			method, path, _ := strings.Cut(fill.Replace(route), " ")
			for _, port := range []string{n.URL, n.Fleet, n.Exod} {
				r := n.send(method, port+path+"?tenant=a&skill=team&token="+secret, body, "Authorization: Bearer "+secret, "X-Govd-Token: "+secret, "X-Govd-Monitor: "+secret)
				if r.neverSays("of-the-first", own.Traceparent, "777.0000"); r.code == 0 || r.code == 200 && strings.Contains(path, own.Run) {
					r.fatalf("with %q the status is %d", secret, r.code)
				}
			}
		}
		n.dial().say(`{"type": "hello", "run_id": %q, "token": %q}`, own.Run, secret).says(`"authorized":false`)
	}
	if after := state(); after != before {
		t.Errorf("a's log was %s, and is %s", before, after)
	}
	// Nothing says which tenants or runs there are.
	for path, header := range map[string]string{"/ledger/0123456789abcdef": "X-Govd-Token: ", "/govern": "Authorization: Bearer "} {
		method := map[bool]string{true: "POST", false: "GET"}[path == "/govern"]
		if known, none := n.send(method, n.URL+path, body, header+"a.x"), n.send(method, n.URL+path, body, header+"nobody.x"); known.code != none.code || known.stdout != none.stdout {
			t.Errorf("%s: %d %s for a tenant, and %d %s for none", path, known.code, known.stdout, none.code, none.stdout)
		}
	}
	n.get("/ledger/"+own.Run, "X-Govd-Token: "+other.Token).exits(404)
	n.watch("/monitor/state?tenant=b").exits(200).neverSays("of-the-first", own.Run)
	n.watch("/monitor/state").exits(400).says("?tenant=")
}
