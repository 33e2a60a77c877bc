package e2e

import (
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"steersman/internal/postgres/pgtest"
)

// vendor is a server outside the sandbox, which keeps all that reaches it.
type vendor struct {
	*httptest.Server
	t  *testing.T
	mu sync.Mutex
	// got has each request, and "connected" for each connection.
	got []string
}

func newVendor(t *testing.T, start func(*httptest.Server)) *vendor {
	v := &vendor{t: t}
	keep := func(what string) {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.got = append(v.got, what)
	}
	v.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // what is missing fails the comparison
		keep(fmt.Sprintf("%s %s %s%s", r.Method, r.URL, body, r.Header.Get("X-More")))
	}))
	v.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			keep("connected")
		}
	}
	start(v.Server)
	t.Cleanup(v.Close)
	return v
}

// has compares what has come since it was last called.
func (v *vendor) has(want ...string) {
	v.t.Helper()
	v.mu.Lock()
	defer v.mu.Unlock()
	if !slices.Equal(v.got, want) {
		v.t.Fatalf("the server got %q, want %q", v.got, want)
	}
	v.got = nil
}

func (w *world) grantHost(v *vendor) {
	w.t.Helper()
	w.write("steer.yaml", w.read("steer.yaml")+fmt.Sprintf("\nsandbox:\n  hosts: [%q]\n", v.Listener.Addr()))
	w.sign("approve", "policy").exits(0)
	w.write("report.json", `{"crash":1}`+"\n")
	w.commit("Grant a host")
}

func (w *world) goalLoop() {
	w.t.Helper()
	w.steer("loop", "start", "Report the crash", "--verify", "test -e reported").exits(0)
}

func (w *world) loopID() string {
	w.t.Helper()
	var l struct{ ID string }
	w.steer("loop", "status", "--json").decode(&l)
	return l.ID
}

func (w *world) dropLoop() {
	w.t.Helper()
	w.steer("loop", "close", "--handback", "--reason", "it is not needed").exits(0)
}

func releaseTo(address string) []string {
	return []string{"loop", "release", "--to", address, "--payload", "report.json", "--purpose", "report", "--exclusions", "names", "--handling", "read", "--fallback", "keep it"}
}

const curl = "curl -sS --fail-with-body --noproxy '' "

// K21
func TestNothingLeavesWithoutARelease(t *testing.T) {
	t.Parallel()
	needs(t, "curl")
	w, v := newGated(t, 0), newVendor(t, (*httptest.Server).Start)
	w.grantHost(v)
	to := v.URL + "/reports"
	send := func(args string) result { return w.steer("sandbox", "--", "sh", "-c", curl+args) }
	post := func(body string) result { return w.steer("run", "http", "post", "URL="+to, "BODY="+body) }
	send("-d free " + to).exits(0)
	v.has("connected", "POST /reports free")
	w.steer(releaseTo(to)...).exits(1).says("steer loop start")

	w.goalLoop()
	w.steer("run", "http", "get", "URL="+to).exits(0)
	v.has("connected", "GET /reports ")
	send("--data-binary @report.json "+to).exits(22).says("sent nothing", "steer loop release")
	send("--proxytunnel " + to).says("a tunnel would hide")
	post(`{"crash":1}`).exits(1).says("steer loop release")
	w.steer("run", "http", "get", "URL="+to+"?crash=1").exits(1)

	whole := releaseTo(to)
	for i := 2; i < len(whole); i += 2 {
		w.steer(slices.Delete(slices.Clone(whole), i, i+2)...).exits(2).says("lacks " + whole[i])
	}
	key := "ghp_" + strings.Repeat("aB3dE6", 6)
	w.write("leak.json", "{\n\"token\": \""+key+"\"}")
	w.steer(append(releaseTo(to), "--payload", "leak.json")...).exits(1).says("line 2", "secret").neverSays(key)
	w.steer(whole...).exits(3)
	post(`{"crash":1}`).exits(1).says("waits for the approval of a release")
	w.sign("approve").exits(0).says(`{"crash":1}`, to, "keep it")
	w.steer(whole...).exits(0)

	post(`{"crash":2}`).exits(1)
	send("--data-binary @report.json " + to + "?more").exits(22)
	send("-X PUT --data-binary @report.json " + to).exits(22)
	v.has()
	post(`{"crash":1}`).exits(0)
	post(`{"crash":1}`).exits(1).says("is used")
	v.has("connected", `POST /reports {"crash":1}`)

	w.steer(whole...).exits(3)
	w.sign("reject", "--reason", "once is enough").exits(0)
	w.steer(whole...).exits(1).says("once is enough", "keep it")
	w.dropLoop()
	send("--data-binary @report.json " + to).exits(22).says("once is enough")
	v.has()
}

func TestAnAgentSendsAReleaseOnceOverTLS(t *testing.T) {
	t.Parallel()
	long(t)
	needs(t, "curl")
	w, v := newGated(t, 1), newVendor(t, (*httptest.Server).StartTLS)
	w.needsNamespaces()
	w.write(w.home+"/ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: v.Certificate().Raw})))
	w = w.with("SSL_CERT_FILE=" + w.home + "/ca.pem")
	w.grantHost(v)
	ask := "steer '" + strings.Join(releaseTo(v.URL+"/reports"), "' '") + "'; "
	send := curl + "-H 'X-More: extra' --data-binary @report.json http://" + v.Listener.Addr().String() + "/reports"

	w.steer("ship", taskID(1), "--agent-cmd", ask+send+"; "+agent).exits(3).says("sent nothing", "gate 1")
	w.steer("agent", "--", "sh", "-c", send).exits(22)
	v.has()
	var asked struct{ ID string }
	w.steer(append(releaseTo(v.URL+"/reports"), "--json")...).exits(3).decode(&asked)
	w.sign("approve", asked.ID).exits(0)
	w.steer("agent", "--", "sh", "-c", "for n in 1 2 3 4; do "+send+" & done; wait").says("is used")
	v.has("connected", "POST /reports {\"crash\":1}\n")
}

func TestAnOpenLoopHoldsNoRegistry(t *testing.T) {
	t.Parallel()
	needs(t, "curl")
	w, v := newGated(t, 0), newVendor(t, (*httptest.Server).Start)
	w.grantHost(v)
	w.goalLoop()
	fetch := []string{"sandbox", "--", "sh", "-c", curl + "--proxytunnel " + v.URL + "/module.zip"}
	w.steer(fetch...).says("the loop "+w.loopID()+" is open", "sandbox.registries", "steer loop release")
	v.has()
	w.with("GOPROXY=off|" + v.URL + "/go,direct").steer(fetch...).exits(0)
	v.has("connected", "GET /module.zip ")

	w.replace("steer.yaml", "\nsandbox:\n  hosts: [\"", fmt.Sprintf("\nsandbox:\n  registries: [%q]\n  hosts: [\"", v.Listener.Addr()))
	w.steer(fetch...).says("sent nothing") // nobody has signed that
	w.sign("approve", "policy").exits(0)
	w.steer(fetch...).exits(0)
	w.steer("run", "http", "post", "URL="+v.URL, "BODY={}").exits(1).says("steer loop release")
	v.has("connected", "GET /module.zip ")
}

// K21
func TestAVerifierSendsNothingThatWasRejected(t *testing.T) {
	t.Parallel()
	long(t)
	needs(t, "curl")
	w, v := newGated(t, 0), newVendor(t, (*httptest.Server).Start)
	w.grantHost(v)
	w.goalLoop()
	w.steer(releaseTo(v.URL)...).exits(3)
	w.sign("reject", "--reason", "it names customers").exits(0)
	w.dropLoop()
	w.steer("loop", "start", "Send it anyway", "--verify", curl+"-d @report.json "+v.URL+" && false")
	w.steer("loop", "check").says("a check sends none")
	v.has()

	w.steer(releaseTo(v.URL)...).exits(3)
	w.sign("approve").exits(0)
	w.steer("run", "http", "post", "URL="+v.URL, `BODY={"crash":1}`).exits(0)
	v.has("connected", `POST / {"crash":1}`)
	w.write("more.txt", "so that there is something new to check")
	w.steer("loop", "check").neverSays("a check sends none")
}

func TestAReleaseHoldsATeamsNode(t *testing.T) {
	for _, store := range []string{"files", "PostgreSQL"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			long(t)
			var database []string
			if store != "files" {
				server, name := pgtest.Fresh(t)
				database = []string{server.URL("steer", name)}
			}
			w, v := newGated(t, 0), newVendor(t, (*httptest.Server).Start)
			w.grantHost(v)
			c := newCrew(w, database...)
			_, port, _ := net.SplitHostPort(v.Listener.Addr().String())
			token := c.operator.newPrincipal("sender", append([]string{"--mode", "delegated", "--service", port}, c.where...)...)
			post := func() result { return c.node.runs(token, "http", "post", "URL="+v.URL, `BODY={"crash":1}`) }
			w.goalLoop()
			post().exits(1).says("steer loop release")
			w.steer(releaseTo(v.URL)...).exits(3)
			post().exits(1).says("waits for the approval")
			v.has()
			w.sign("approve").exits(0)
			post().exits(0)
			post().exits(1).says("is used")
			v.has("connected", `POST / {"crash":1}`)
		})
	}
}
