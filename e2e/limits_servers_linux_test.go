package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sys/unix"
)

// cap limits the memory of a running server, which must then live to the end of the test.
func (n *govNode) cap(mebibytes uint64) *govNode {
	n.t.Helper()
	skipUnderRace(n.t)
	if builtWith(n.t, "CGO_ENABLED", "1") { // each thread then reserves a stack of 8 MiB, which counts
		mebibytes += 64 * 8
	}
	must(n.t, unix.Prlimit(n.cmd.Process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: mebibytes * mib, Max: mebibytes * mib}, nil))
	n.t.Cleanup(func() {
		var info unix.Siginfo
		if err := unix.Waitid(unix.P_PID, n.cmd.Process.Pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil); err != nil || info.Signo != 0 {
			n.t.Errorf("the server has ended: %v", err)
		}
	})
	return n
}

func newLimited(t *testing.T) *world {
	t.Helper()
	long(t)
	t.Parallel()
	return newRepo(t, nil)
}

// raw sends a request byte for byte on a new connection, which stays open. Its code is 0 if there was no reply.
func (n *govNode) raw(base, request string) (result, net.Conn) {
	n.t.Helper()
	r := result{t: n.t, args: []string{fmt.Sprintf("%.80q", request)}}
	conn, err := net.Dial("tcp", strings.TrimPrefix(base, "http://"))
	must(n.t, err)
	n.t.Cleanup(func() { _ = conn.Close() })
	_, _ = io.WriteString(conn, request) // the reply tells more
	if reply, err := http.ReadResponse(bufio.NewReader(conn), nil); err == nil {
		if r.code = reply.StatusCode; r.code >= 400 {
			body, _ := io.ReadAll(reply.Body) // a part will do
			r.stdout = string(body)
		}
		_ = conn.SetReadDeadline(time.Now()) // or a stream would be read to its end
		_ = reply.Body.Close()
	}
	return r, conn
}

// announces sends the head of a request alone, so that a refusal of its size cannot be lost in a reset.
func (n *govNode) announces(path, token string, size int) result {
	n.t.Helper()
	r, _ := n.raw(n.URL, fmt.Sprintf("POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", path, token, size))
	return r
}

func TestLimitsOfARequest(t *testing.T) {
	n := newLimited(t).serveNode("--chip", fixtureChip(t)).cap(256)
	stat := claimOf("sys/stat")
	n.claim("", padded(stat, " ", "", mib)).exits(200)
	n.announces("/govern", "", mib+1).exits(413).says("1 MiB")
	r, _ := n.raw(n.URL, fmt.Sprintf("POST /govern HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", mib+1, padded(stat, " ", "", mib+1)))
	r.exits(413)

	for _, base := range []string{n.URL, n.Fleet, n.Exod} {
		for size, status := range map[int]int{16 * kib: 404, 16*kib + 1: 431} {
			r, _ := n.raw(base, padded("GET /none HTTP/1.1\r\nHost: localhost\r\nPadding: ", "a", "\r\n\r\n", size))
			r.exits(status)
		}
	}

	keys := func(count int, last string) string {
		return claimOf("sys/stat", `"var_keys": [`+numbered(`"K%d", `, count-1)+`"`+last+`"]`)
	}
	name := strings.Repeat("A", 256)
	n.claim("", keys(128, name)).exits(403).says("unknown_var_key")
	n.claim("", claimOf(name+"/"+name)).exits(403).says("unknown_skill_perk")
	for _, claim := range []string{keys(129, "A"), keys(1, name+"A"), claimOf(name + "A/a"), claimOf("a/A" + name)} {
		n.claim("", claim).exits(400).says("128 keys", "256 bytes")
	}

	for refusals, then := range map[int]string{99: `"status":"ok"`, 100: "closed"} {
		o := n.open("", stat)
		for i := range refusals {
			o.step(i + 2).says("refuse")
		}
		o.step(1).says(then)
	}

	o := n.open("", claimOf("plain/say", withMessage))
	hello := fmt.Sprintf(`{"type": "hello", "run_id": %q, "token": %q}`, o.Run, o.Token)
	n.dial().say("%s", padded(hello, " ", "", 4*kib)).says(`"authorized":true`)
	n.dial().say("%s", padded(hello, " ", "", 4*kib+1)).exits(1)
	values := `{"MESSAGE": "a"}`
	o.hand(padded(values, " ", "", mib-len(`{"values": }`))).exits(200)
	o.hand(padded(values, " ", "", mib-len(`{"values": }`)+1)).exits(413).says("1 MiB")
	o.say("%s", padded(hello, " ", "", mib)).says(`"authorized":true`)
	o.say("%s", padded(hello, " ", "", mib+1)).exits(1)
}

func TestLimitsOfWhatIsOpenAtOnce(t *testing.T) {
	n := newLimited(t).serveNode().cap(256)
	// The fleet's port has had no other caller. A connection that has been answered may idle for a minute.
	const health = "GET /fleet/health HTTP/1.1\r\nHost: localhost\r\n\r\n"
	fill := func(count int, base, request string) (last net.Conn) {
		for range count {
			var r result
			r, last = n.raw(base, request)
			r.exits(200)
		}
		return last
	}
	comesFree := func(base, request string, conn net.Conn) {
		must(t, conn.Close())
		waitToSee(t, "a place come free", func() bool { r, _ := n.raw(base, request); return r.code == 200 })
	}
	last := fill(1024, n.Fleet, health)
	r, _ := n.raw(n.Fleet, health)
	r.exits(0)
	comesFree(n.Fleet, health, last)

	const stream = "GET /monitor/stream?token=" + monitorToken + " HTTP/1.1\r\nHost: localhost\r\n\r\n"
	last = fill(32, n.URL, stream)
	r, _ = n.raw(n.URL, stream)
	r.exits(503).says("too many streams")
	comesFree(n.URL, stream, last)

	o := n.open("", claimOf("sys/stat"))
	for range 511 {
		n.join(o.Verdict)
	}
	n.get("/oversight").exits(503).says("too many sockets")
	o.step(1).says(`"status":"ok"`)
	must(t, o.conn.Close(websocket.StatusNormalClosure, ""))
	waitToSee(t, "a socket come free", func() bool { return n.get("/oversight").code == 400 })
}

func TestLimitsOfOnePrincipal(t *testing.T) {
	w := newLimited(t)
	usual, slow, free := w.newPrincipal("usual"), w.newPrincipal("slow", "--rate", "0.000001", "--burst", "100"), w.newPrincipal("free", "--rate", "0")
	w.steer("principal", "list", "--json").says(`"rate":50,"burst":100`)
	n := w.serveNode("--chip", fixtureChip(t)).cap(256)
	for range 100 {
		n.claim(usual, "").exits(400) // a malformed claim counts too
		n.claim(slow, "").exits(400)
	}
	n.claim(slow, "").exits(429)

	// Each run's values cost their text and 1 KiB, so 128 of these are 8 MiB.
	values := `{"MESSAGE": "` + strings.Repeat("a", 63*kib-len("MESSAGE")) + `"}`
	var runs []*overseen
	hold := func(count int) {
		for range count {
			runs = append(runs, n.open(free, claimOf("plain/twice", withMessage)))
			runs[len(runs)-1].hand(values).exits(200)
		}
	}
	hold(128)
	runs[0].step(1).says(`"status":"ok"`)
	hold(1)
	runs[0].step(2).says("values:missing")
	runs[1].step(1).says(`"status":"ok"`)
	runs[0].hand(values).exits(200)
	runs[0].step(2).says(`"status":"ok"`)

	wipe := func(token string) result {
		o := n.open(token, claimOf("plain/wipe", withMessage, `"approve": ["wipe"]`))
		o.hand(`{"MESSAGE": "a"}`).exits(200)
		return o.step(1)
	}
	for range 50 {
		wipe(free).says("approval_required").neverSays("wait already")
	}
	wipe(free).says("50 runs of this principal wait already")
	wipe(w.newPrincipal("other")).says("approval_required").neverSays("wait already")
}

func TestLimitsOfATeamsCall(t *testing.T) {
	w := newLimited(t)
	token := w.newPrincipal("builder", "--team", "member")
	n := w.serveNode("--mode", "cooperative").cap(1024)
	n.announces("/team/v1/hello", token, 128*mib+1).exits(413).says("128 MiB")
	n.send("POST", n.URL+"/team/v1/hello", padded("{}", " ", "", 128*mib), "Authorization: Bearer "+token).exits(200)
}

func TestLimitsOfTheConsole(t *testing.T) {
	w := newLimited(t)
	w.steer("install").exits(0)
	c := w.serveConsole()
	c.cap(256)
	for _, route := range []string{"decide", "sign", "passkeys"} {
		c.post(route, padded("{", " ", "}", 256*kib)).neverSays("not readable")
		c.post(route, padded("{", " ", "}", 256*kib+1)).exits(400).says("too large")
	}
}

func TestLimitsOfARoster(t *testing.T) {
	w := newLimited(t)
	w.write("../input", "")
	own := w.serveNode("--mode", "cooperative").cap(256) // every entry names this one node
	for i := range 256 {
		w.steer("fleet", "add", fmt.Sprint("n", i), own.URL).exits(0)
	}
	w.capped(256, "fleet", "add", "more", own.URL).exits(1).says("256 nodes")

	w = newRepo(t, nil)
	list := func(count int) {
		w.write("roster.json", "["+strings.TrimSuffix(numbered(`{"name": "n%[1]d", "url": "`+own.URL+`/%[1]d"},`, count), ",")+"]")
	}
	list(256)
	n := w.serveNode("--mode", "cooperative", "--roster", w.path("roster.json")).cap(256)
	var roster struct{ Nodes []json.RawMessage }
	if n.send("GET", n.Fleet+"/fleet/nodes", "").exits(200).decode(&roster); len(roster.Nodes) != 1+256 {
		t.Errorf("it lists %d nodes, with itself", len(roster.Nodes))
	}
	list(257)
	n.send("GET", n.Fleet+"/fleet/nodes", "").exits(503)
	w.holds(n.log, "up to 256 nodes")
}

func TestLimitsOfChildren(t *testing.T) {
	long(t)
	t.Parallel()
	w := newGated(t, 0)
	w.write("steer.yaml", w.read("steer.yaml")+`preapproved: [{principal: lead, skill: "cws:cws-fleet", perk: deploy}]`+"\n")
	w.sign("approve", "policy").exits(0)
	must(t, os.WriteFile(w.path("child.token"), []byte("a-token-for-the-child\n"), 0o600))
	lead := w.newPrincipal("lead", "--skill", "sys", "--perk", "cws-fleet/deploy")
	n := w.serveNode("--name", "parent", "--fleet-tier", "edge").cap(256)
	deploy := func(i int) result {
		return n.runs(lead, "cws-fleet", "deploy", "--approve", "deploy", fmt.Sprint("NODE_NAME=kid", i), "TOKEN_FILE=child.token", "CHILD_TIER=subagent", "ACL_SKILLS=sys")
	}
	for i := range 16 {
		deploy(i).exits(0)
	}
	deploy(16).exits(1).says("too_many_children", "16")
}

func TestLimitsOfAConfinedAgentsCall(t *testing.T) {
	long(t)
	t.Parallel()
	needs(t, "python3")
	w := newGated(t, 0)
	w.write("../input", "")
	w.write("call.py", `import os, socket
for name, size in ("at", 96 << 20), ("past", (96 << 20) + 1):
    with socket.socket(socket.AF_UNIX) as s:
        s.connect(os.environ["STEER_SOCKET"])
        try:
            s.sendall(b'{"op": "none"'.ljust(size - 1) + b"}")
        except ConnectionError:
            pass
        print(name, "refused" if "96 MiB" in s.makefile().readline() else "read")
`)
	w.commit("Add a caller")
	w.capped(1024, "agent", "--", "python3", "call.py").says("at read", "past refused")
}
