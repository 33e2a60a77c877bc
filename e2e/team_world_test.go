package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"sync/atomic"
)

// crew is a repository with a node and a git remote, which machines can join.
type crew struct {
	first    *world // the machine that began it, whose user has the key of approver mai
	operator *world
	where    []string // the flags that name the team's ledger on the node
	origin   string
	node     *govNode
	front    *httptest.Server // keeps one address, whatever stands behind it
	behind   atomic.Pointer[http.HandlerFunc]
}

var agrees = []string{"[y/N]", "y"}

// newCrew moves w's store to a node on files or, given one, a database, and logs w in as the owner.
func newCrew(w *world, database ...string) *crew {
	w.t.Helper()
	c := &crew{first: w, operator: newWorld(w.t), origin: filepath.Join(w.t.TempDir(), "origin.git")}
	w.git("clone", "-q", "--bare", ".", c.origin)
	w.git("remote", "add", "origin", c.origin)
	w.git("fetch", "-q")
	w.git("branch", "-u", "origin/main")
	target := []string{"--to", c.operator.path("store")}
	if c.where = []string{"--store", target[1]}; database != nil {
		c.where = []string{"--database", database[0], "--tenant", "shop"}
		target = c.where
	}
	c.operator.steer(slices.Concat([]string{"team", "move-in", w.path(".cyberos/memory/store")}, target)...).exits(0)
	c.front = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*c.behind.Load())(w, r) }))
	w.t.Cleanup(c.front.Close)
	c.serve()
	c.login(w, c.token("lead", "owner")).exits(0).says("as lead (owner)")
	return c
}

func (c *crew) serve() {
	c.node = c.operator.serveNode("--mode", "cooperative", c.where[0], c.where[1])
	c.behind.Store(new(http.HandlerFunc(c.forward)))
}

func (c *crew) forward(w http.ResponseWriter, r *http.Request) {
	address, _ := url.Parse(c.node.URL)
	httputil.NewSingleHostReverseProxy(address).ServeHTTP(w, r)
}

func (c *crew) token(name, role string) string {
	return c.operator.newPrincipal(name, append([]string{"--team", role}, c.where...)...)
}

func (c *crew) login(w *world, token string, flags ...string) result {
	w.t.Helper()
	return w.with("GOVD_TOKEN=" + token).steer(append([]string{"login", c.front.URL}, flags...)...)
}

// clone returns another machine, with its own home and clone, and no key.
func (c *crew) clone() *world {
	w := newWorld(c.first.t)
	w.git("clone", "-q", c.origin, ".")
	return w
}

func (c *crew) join(name string) *world {
	c.first.t.Helper()
	w := c.clone()
	c.login(w, c.token(name, "member")).exits(0)
	return w
}

func (w *world) putMemory(path, text string, flags ...string) result {
	w.t.Helper()
	file := filepath.Join(w.t.TempDir(), "memory")
	w.write(file, text)
	return w.steer(append([]string{"memory", "put", path, file}, flags...)...)
}
