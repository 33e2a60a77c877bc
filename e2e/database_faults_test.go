package e2e

import (
	"crypto/ed25519"
	"encoding/hex"
	"os"
	"strings"
	"syscall"
	"testing"

	"steersman/internal/postgres/pgtest"
)

func TestTeamOperatorSetsUpBacksUpAndRestores(t *testing.T) {
	t.Parallel()
	long(t)
	server, _ := pgtest.Fresh(t)
	w, url := newWorld(t), server.URL("restorer", "restorer")
	postgres := func(program string, args ...string) result {
		path, err := pgtest.Program(program)
		must(t, err)
		return w.run(w.with("STEER_DB_PASSWORD=it's a secret").command(path, args...))
	}
	setUp, err := os.ReadFile("../deploy/init.sql")
	must(t, err)
	w.write("init.sql", strings.ReplaceAll(string(setUp), "steer", "restorer")) // the shared server has the usual role
	postgres("psql", "-v", "ON_ERROR_STOP=1", "-f", "init.sql", server.URL("postgres", "postgres")).exits(0)
	w = w.with("STEER_DATABASE_URL="+url, "STEER_TENANT=a")

	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	w.write("key", hex.EncodeToString(private.Seed()))
	w.write("key.pub", hex.EncodeToString(public))
	w.steer("principal", "add", "signer", "--key", "key.pub").exits(0)
	early, n := w.newPrincipal("early"), w.serveNode("--chip", teamChip(t))
	n.runs("", "team", "free", "--auth-key", "key").exits(0)
	postgres("pg_dump", url).exits(1).says("row-level security")
	postgres("pg_dump", "-Fc", "-f", "dump", server.URL("postgres", "restorer")).exits(0)

	late := w.newPrincipal("late")
	w.write("tenants/a/file", "its content")
	n.runs(late, "team", "cat", "FILE=file").exits(0)
	must(t, server.Exec("postgres", "DROP DATABASE restorer WITH (FORCE)"))
	n.claim(late, claimOf("team/free")).exits(503)
	n.get("/ready").exits(503)
	n.get("/health").exits(200)
	must(t, server.Exec("postgres", "CREATE DATABASE restorer OWNER restorer"))
	postgres("pg_restore", "-d", server.URL("postgres", "restorer"), "dump").exits(0)

	// The node has stayed up, and forgets what the restore took away.
	soon(t, "the node to reconnect", func() bool { return n.claim(late, claimOf("team/free")).code != 503 })
	n.claim(late, claimOf("team/free")).exits(401)
	soon(t, "a run", func() bool { return n.runs(early, "team", "cat", "FILE=file").code == 0 })
	w.steer("principal", "revoke", "early").exits(0)
	n.claim(early, claimOf("team/free")).exits(403).says("acl_revoked")
}

func TestTeamNodeKeepsItsPasswordFromSteps(t *testing.T) {
	t.Parallel()
	long(t)
	w := newRepo(t, nil)
	w.needsNamespaces()
	url := strings.Replace(pgtest.URL(t), "steer@", "steer:hunter2@", 1)
	// Inside a sandbox the level is landlock, as in most containers.
	w.steer("sandbox", "--", "steer", "serve", "--listen", "127.0.0.1:0", "--database", url).exits(1).says("password is in it")
}

func TestTenantsHaveTheirOwnCredentialsAndCargo(t *testing.T) {
	t.Parallel()
	long(t)
	w := newWorld(t).with("STEER_DATABASE_URL=" + pgtest.URL(t))
	w.needsNamespaces()
	a, b := w.newPrincipal("ci", "--tenant", "a"), w.newPrincipal("ci", "--tenant", "b")
	w.write("vault.json", `{"a/deploy-key": "12345", "deploy-key": "of nobody"}`)
	must(t, os.Chmod(w.path("vault.json"), 0o600))
	w.write("cargo/a/in", "the cargo of a")
	n := w.serveNode("--chip", fixtureChip(t), "--vault", "vault.json", "--cargo", "cargo")
	n.runs(a, "probe", "vault").exits(0).says("5 characters")
	n.runs(b, "probe", "vault").exits(1).says("vault:")
	n.runs(a, "probe", "cargo", "--cargo", "rw").exits(0).says("the cargo of a")
	n.runs(b, "probe", "cargo", "--cargo", "rw").exits(1).neverSays("the cargo of a")
}

func TestTeamApprovesADestructiveRunAndNeverRepeatsIt(t *testing.T) {
	t.Parallel()
	long(t)
	url, dir := pgtest.URL(t), teamChip(t)
	c := newCrew(newGated(t, 0), url)
	lead, member, w := c.first, c.join("builder"), c.operator.with("STEER_DATABASE_URL="+url, "STEER_TENANT=shop")
	token, n, other := w.newPrincipal("deployer"), w.serveNode("--chip", dir), w.serveNode("--chip", dir)
	wipe := func(folder string) result { return n.runs(token, "team", "wipe", "DIR="+folder, "--approve", "wipe") }
	w.write("tenants/shop/ends/go", "")
	w.write("tenants/shop/hangs/.keep", "")
	w.write("tenants/shop/waits/.keep", "")

	// The clones talk to a third node, which has none of the values.
	first := wipe("ends").exits(3).runID()
	member.steer("review", first).exits(0).says("deployer wants to run", "tenants/shop/ends")
	c.node.get("/approvals/"+first, "Authorization: Bearer "+c.token("reader", "member")).exits(200).neverSays("shop/ends")
	n.send("GET", n.Exod+"/approvals/"+first, "", "Authorization: Bearer "+token).exits(403)
	n.send("POST", n.URL+"/approvals/"+first, `{"statement": "{}", "signature": ""}`, "Authorization: Bearer "+c.token("signer", "owner")).exits(403).says("does not count")
	lead.steer("status").exits(0).says(first)
	lead.sign("approve", first).exits(0).says("is approved")
	wipe("ends").exits(0).says("ended", first)

	second, stranded := wipe("hangs").exits(3).runID(), wipe("waits").exits(3).runID()
	lead.sign("approve", second).exits(0)
	ran := make(chan result, 2)
	go func() { ran <- wipe("hangs") }()
	// This one's socket is on the node that survives.
	w.write("tenants/shop/held/.keep", "")
	o := n.open(token, claimOf("team/hold", `"var_keys": ["DIR"]`))
	o.hand(`{"DIR": "held"}`).exits(200)
	unstarted := n.open(token, claimOf("team/hold", `"var_keys": ["DIR"]`))
	unstarted.hand(`{"DIR": "held"}`).exits(200)
	asked, joined := make(chan result, 1), other.join(o.Verdict)
	go func() { asked <- joined.step(1) }()
	for _, folder := range []string{"hangs", "held"} {
		soon(t, "the step", func() bool { _, err := os.Stat(w.path("tenants/shop/" + folder + "/began")); return err == nil })
	}
	n.end(syscall.SIGKILL)

	(<-ran).exits(4).says("is not known")
	(<-asked).says(`"status":"unknown"`)
	joined.step(1).says("died under it")
	other.join(unstarted.Verdict).step(1).says("exod:gone", "did not start")
	soon(t, "another node to notice", func() bool {
		return strings.Contains(other.watch("/monitor/run/"+second+"?tenant=shop").stdout, "step_unknown")
	})
	w.steer("run", "show", second).exits(0).says("step 1 step_unknown")
	w.steer("run", "verify", second).exits(1).says("no result")
	lead.atTerminal(nil, "approve", stranded).exits(1).says("cannot be reached")
	lead.sign("reject", stranded, "--reason", "its node is gone").exits(0)
	for _, folder := range []string{"hangs", "held"} {
		if began := w.read("tenants/shop/" + folder + "/began"); began != "began\n" {
			t.Errorf("in %s the step wrote %q", folder, began)
		}
	}
}

func TestTeamNodesTickATenantsAutomations(t *testing.T) {
	t.Parallel()
	long(t)
	url := pgtest.URL(t)
	c := newCrew(newAutomated(t), url)
	c.first.activate(terms{"schedule": `"@every 1s"`, "backoff": "5s"})
	c.operator.steer("serve", "--database", url, "--checkout", "nobody="+c.first.dir).exits(2).says("no tenant")
	checkout := c.clone()
	checkout.write("in.txt", "on the node")
	checkout.write("out/log", "")
	c.node.end(syscall.SIGTERM)
	for range 2 {
		c.node = c.operator.serveNode("--database", url, "--checkout", "shop="+checkout.dir)
	}
	soon(t, "a tick", func() bool { return !c.first.job().Last.IsZero() && checkout.read("out/log") != "" })
	checkout.effects(1)
}
