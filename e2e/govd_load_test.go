package e2e

import (
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"steersman/internal/govern"
)

func (w *world) accountOf(name string) govern.Account {
	w.t.Helper()
	var list struct{ Principals []govern.Listed }
	w.steer("principal", "list", "--json").exits(0).decode(&list)
	for _, p := range list.Principals {
		if p.Name == name {
			return *p.Account
		}
	}
	w.t.Fatalf("no principal %s", name)
	return govern.Account{}
}

// Two nodes share the store, so no lock in either can be what prevents it.
func TestGovdRacingClaimsNeverOverspend(t *testing.T) {
	t.Parallel()
	w := newRepo(t, nil)
	token := w.newPrincipal("agent", "--rate", "0", "--credits", "10")
	nodes := []*govNode{w.serveNode("--price", "sys=0.3"), w.serveNode("--price", "sys=0.3")}
	var allowed, broke atomic.Int32
	var all sync.WaitGroup
	for i := range 64 {
		all.Go(func() {
			if r := nodes[i%2].claim(token, claimOf("sys/stat")); r.code == 200 {
				allowed.Add(1)
			} else if strings.Contains(r.stdout, "insufficient_credits") {
				broke.Add(1)
			}
		})
	}
	all.Wait()
	if a := w.accountOf("agent"); allowed.Load() != 33 || broke.Load() != 31 || a.Runs != 33 || a.Balance().String() != "0.1000" {
		t.Errorf("%d allowed and %d refused, leaving %+v", allowed.Load(), broke.Load(), a)
	}
}

func TestGovdKilledUnderLoadKeepsAllThatItAcknowledged(t *testing.T) {
	t.Parallel()
	w, chip := newRepo(t, nil), fixtureChip(t)
	token := w.newPrincipal("agent", "--rate", "0", "--credits", "100000")
	n := w.serveNode("--chip", chip)
	done := n.open(token, claimOf("sys/stat"))
	done.step(1).says(`"status":"ok"`)
	cut := n.open(token, claimOf("probe/meet", `"var_keys": ["DIR", "ME", "OTHER"]`))
	cut.hand(`{"DIR": ".", "ME": "began", "OTHER": "never"}`).exits(200)
	var load sync.WaitGroup
	load.Go(func() { cut.step(1) })
	waitToSee(t, "the step begin", func() bool { return strings.Contains(w.git("status", "--short"), "began") })

	const enough = 300
	acknowledged := make(chan result, 16*enough)
	var count atomic.Int32
	for range 16 {
		load.Go(func() {
			for range enough {
				r := n.claim(token, claimOf("sys/stat"))
				if r.code != 200 {
					return
				}
				if acknowledged <- r; count.Add(1) == enough {
					_ = n.cmd.Process.Kill()
				}
			}
		})
	}
	load.Wait()
	n.end(syscall.SIGKILL)
	close(acknowledged)

	n = w.serveNode("--chip", chip)
	for r := range acknowledged {
		var v govern.Verdict
		r.decode(&v)
		n.get("/ledger/" + v.Run + "?token=" + v.Token).exits(200).says(`"cost":"1.0000"`)
	}
	var s govern.Snapshot
	n.watch("/monitor/state").decode(&s)
	if a := w.accountOf("agent"); count.Load() < enough || a.Runs < int(count.Load())+2 || a.Runs != s.Totals["allow"] || a.Spent.String() != fmt.Sprint(a.Runs, ".0000") {
		t.Errorf("%d claims were acknowledged and %d are recorded, but the account is %+v", count.Load(), s.Totals["allow"], a)
	}
	n.join(done.Verdict).step(1).says("has run already")
	n.join(cut.Verdict).step(1).says("no result yet")
	w.steer("run", "show", cut.Run).says("nobody knows")
	w.steer("run", "verify", done.Run).exits(0)
	w.steer("memory", "verify").exits(0)
}

func TestGovdRunsStepsTogether(t *testing.T) {
	t.Parallel()
	n := newRepo(t, nil).serveNode("--chip", fixtureChip(t))
	var both sync.WaitGroup
	results := make([]result, 2)
	for i := range results { // each ends only once it has seen the other
		both.Go(func() {
			results[i] = n.runs("", "probe", "meet", "DIR=.", fmt.Sprint("ME=", i), fmt.Sprint("OTHER=", 1-i))
		})
	}
	both.Wait()
	results[0].exits(0)
	results[1].exits(0)
}

func TestGovdRefusesWhatIsTooLargeTooSlowOrMalformed(t *testing.T) {
	t.Parallel()
	long(t)
	n := newRepo(t, nil).serveNode()
	var slow []net.Conn
	for _, base := range []string{n.URL, n.Fleet, n.Exod} {
		for _, part := range []string{"", "GET /health HT", "POST /govern HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 99\r\n\r\n{"} {
			conn, err := net.Dial("tcp", strings.TrimPrefix(base, "http://"))
			must(t, err)
			defer conn.Close()
			_, err = io.WriteString(conn, part)
			must(t, err)
			slow = append(slow, conn)
		}
	}
	silent := n.dial()
	silent.say(`{"type": "step_request"}`).says("hello first")

	large := strings.Repeat("a", 1<<20)
	if r := n.claim("", claimOf(large+"/b")); r.code != 0 { // the reply can be lost when the node hangs up on the rest
		r.exits(413)
	}
	n.get("/health", "Padding: "+large[:32<<10]).exits(431)
	for _, body := range []string{"", "null", "7", `{"skill": 7}`, `{"skill": "a"} {}`, strings.Repeat("[", 100_000), claimOf(large[:300] + "/b")} {
		n.claim("", body).exits(400)
	}
	n.get("/oversight").exits(400)
	n.dial().say(`{"type": "hello", "token": %q}`, large[:8<<10]).exits(1)

	o := n.open("", claimOf("sys/stat"))
	for _, frame := range []string{"{", "[]", `{"type": "dance"}`, `{"type": "step_request", "step": 1}`} {
		o.say("%s", frame).exits(0).says(`"type":"error"`)
	}
	if r := o.hand(`{"A": "` + large + `"}`); r.code != 0 {
		r.exits(413)
	}
	for step := range 120 {
		o.step(step + 2).says("refuse")
	}
	o.step(1).says("closed")
	if rows := strings.Count(o.record().stdout, "step_refused"); rows != 100 {
		t.Errorf("one run put %d refusals in the ledger", rows)
	}
	o.say(`{"type": %q}`, large).exits(1)

	for _, conn := range slow {
		must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		if _, err := io.ReadAll(conn); err != nil {
			t.Errorf("a slow connection was not closed: %v", err)
		}
	}
	if _, _, err := silent.conn.Read(t.Context()); err == nil {
		t.Error("a socket with no hello stays open")
	}
	n.claim("", claimOf("sys/stat")).exits(200)
}
