// Package web is the console: a way in from a browser. Each page calls
// operations of package app and draws what they return. Whoever has its token
// can read; only an approver's passkey can sign.
package web

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"html/template"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"steersman/internal/app"
	"steersman/internal/fault"
	"steersman/internal/helm"
	"steersman/internal/recall"
	"steersman/internal/ship"
)

// Root is the path under which a console takes its token, and has its own folder of pages.
const Root = "/ui/"

const (
	maxBody      = 256 << 10
	folderLength = 24 // hexadecimal digits
	// contentPolicy lets a page load only the console's own files, and write no markup from a string.
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; " +
		"base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)

// Console serves the pages of one project or node.
//
// A browser sends a host's cookies to all its ports, where an agent's server may
// listen, but only for the paths that a cookie names. So the pages and their
// cookie are in a folder with a secret name. Neither opens anything without the
// other, and the token cannot be had from them.
type Console struct {
	window *app.Window
	token  string
	root   root
	pass   string                 // the cookie's value
	ticket atomic.Pointer[string] // stands in for the token, once
	life   context.Context
	mux    *http.ServeMux
	pages  func() *template.Template

	standing   reading[app.Standing]
	tasks      reading[taskIndex]
	figures    reading[*ship.Figures]
	loops      reading[[]*helm.Listed]
	newest     reading[recall.Answer]
	ceremonies ceremonies
}

// New returns a console that opens to token. Its work ends with ctx.
func New(ctx context.Context, window *app.Window, token string) *Console {
	secret := func(use string) string {
		mac := hmac.New(sha256.New, []byte(token))
		mac.Write([]byte("the console's " + use))
		return hex.EncodeToString(mac.Sum(nil))
	}
	c := &Console{window: window, token: token, root: root(Root + secret("folder")[:folderLength] + "/"), pass: secret("cookie"), life: ctx, mux: http.NewServeMux()}
	c.pages, c.ceremonies.waiting = sync.OnceValue(c.root.templates), map[string]*ceremony{}
	version := func() (app.Version, error) { return call(ctx, c, app.ReadVersion, app.None{}) }
	c.standing.read = func() (app.Standing, error) { return c.readStanding(ctx) }
	c.tasks.version, c.tasks.read = version, func() (taskIndex, error) { return c.readTasks(ctx) }
	c.figures.version, c.figures.read = version, func() (*ship.Figures, error) { return call(ctx, c, app.Figures, app.None{}) }
	c.loops.version, c.loops.read = version, func() ([]*helm.Listed, error) { return call(ctx, c, app.WatchLoops, app.None{}) }
	c.newest.version, c.newest.read = version, func() (recall.Answer, error) { return c.search(ctx, "", "") }
	// The first reading of these passes over every task, and every row. Their pages report any fault.
	go func() {
		_, _ = c.standing.get()
		_, _ = contained(func() (any, error) { return call(ctx, c, app.WatchRuns, 1) })
	}()
	for path, page := range map[string]page{
		"{$}": c.inbox, "review/{id}": c.review, "board": c.board, "tasks/{id}": c.task, "loops": c.loopList, "loops/{id}": c.loop,
		"runs": c.runList, "runs/{id}": c.run, "catalog": c.catalog, "catalog/{skill}": c.skill, "credits": c.credits, "fleet": c.fleet,
		"memory": c.memories, "memory/view": c.memory, "memory/proof/{seq}": c.proof, "figures": c.figurePage, "approvers": c.approvers,
		"{rest...}": func(*http.Request) (view, error) { return view{}, fault.Input("there is no such page") },
	} {
		c.mux.Handle("GET /"+path, c.draw(page))
	}
	c.mux.HandleFunc("GET /review/{id}/diff", c.rawDiff)
	c.mux.HandleFunc("GET /logs/{name}", c.rawLog)
	c.mux.HandleFunc("GET /catalog/{skill}/blueprint.svg", c.blueprint)
	c.mux.HandleFunc("GET /next", c.oldest)
	c.mux.HandleFunc("GET /pulse", c.pulse)
	c.mux.Handle("POST /decide", action(c.decide))
	c.mux.Handle("POST /sign", action(c.sign))
	c.mux.Handle("POST /passkeys", action(c.proposePasskey))
	return c
}

// Ticket returns a token that works once, for where others could see it, such as a command line.
func (c *Console) Ticket() string {
	ticket := rand.Text()
	c.ticket.Store(&ticket)
	return ticket
}

// Beside serves the console's own paths, and leaves the others to next.
func (c *Console) Beside(next http.Handler) http.Handler {
	mux := http.NewServeMux()
	for _, path := range []string{Root, "GET /{$}", "GET /dashboard"} {
		mux.Handle(path, c)
	}
	mux.Handle("/", next)
	return mux
}

// ServeHTTP lets in the console's own pages, once they have shown the token.
// The server must have refused any Host that is not its own.
func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range map[string]string{
		"Content-Security-Policy": contentPolicy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin",
		"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin", "Cache-Control": "no-store",
	} {
		w.Header().Set(name, value)
	}
	page, within := c.root.cut(r.URL.Path)
	cookie, _ := r.Cookie("steer-pass") // nil if there is none
	switch {
	case foreign(r):
		http.Error(w, "requests from other pages are refused", http.StatusForbidden)
	case serveStatic(w, r):
	case r.Method == http.MethodGet && r.URL.Query().Has("token") && c.admits(r.URL.Query().Get("token")):
		c.setCookie(w, r, "steer-pass", c.pass)
		query := r.URL.Query()
		query.Del("token")
		http.Redirect(w, r, (&url.URL{Path: string(c.root) + page, RawQuery: query.Encode()}).String(), http.StatusSeeOther)
	case within && cookie != nil && hmac.Equal([]byte(cookie.Value), []byte(c.pass)):
		http.StripPrefix(strings.TrimSuffix(string(c.root), "/"), c.mux).ServeHTTP(w, r)
	case !strings.HasPrefix(r.URL.Path, Root) && !r.URL.Query().Has("token"):
		c.write(w, r, http.StatusOK, view{Name: "locked", Title: "Token needed"})
	case r.Method == http.MethodGet:
		c.write(w, r, http.StatusForbidden, view{Name: "locked", Title: "Token needed", Data: r.URL.Query().Has("token")})
	default:
		answer(w, nil, fault.Refuse("this console needs its token").Next("open the link that steer printed"))
	}
}

func (c *Console) admits(token string) bool {
	if ticket := c.ticket.Load(); ticket != nil && hmac.Equal([]byte(token), []byte(*ticket)) {
		return c.ticket.CompareAndSwap(ticket, nil)
	}
	return token != "" && hmac.Equal([]byte(token), []byte(c.token))
}

// foreign reports whether another page made the request. To a browser, every
// port of localhost is the same site, so only the same origin will do.
func foreign(r *http.Request) bool {
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	if site != "" && site != "none" && site != "same-origin" {
		return true
	}
	return origin != "http://"+r.Host && origin != "https://"+r.Host && (origin != "" || r.Method == http.MethodPost)
}

// root is the path of a console's folder, with a slash at each end.
type root string

// cut returns the page that a path under Root names, and whether the path is in this folder.
func (at root) cut(path string) (page string, within bool) {
	if len(path) >= len(at) && hmac.Equal([]byte(path[:len(at)]), []byte(at)) {
		return path[len(at):], true
	}
	if page, ok := strings.CutPrefix(path, Root); ok {
		return page, false
	}
	return "", false
}

func (c *Console) setCookie(w http.ResponseWriter, r *http.Request, name, value string) {
	http.SetCookie(w, &http.Cookie{Name: name, Value: value, Path: string(c.root), HttpOnly: true, Secure: r.TLS != nil, SameSite: http.SameSiteStrictMode})
}

// call runs an operation that signs nothing.
func call[In, Out any](ctx context.Context, c *Console, op *app.Op[In, Out], in In) (Out, error) {
	s := c.window.Session(nil, "")
	out, err := op.Call(ctx, s, in)
	return out, errors.Join(err, s.Close())
}

// action serves a request that is one JSON object, and answers with one.
func action[In any](do func(*http.Request, In) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in In
		if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
			answer(w, nil, fault.Input("Content-Type must be application/json"))
		} else if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody)).Decode(&in); err != nil {
			answer(w, nil, fault.Input("the request is not readable: %w", err))
		} else {
			out, err := do(r, in)
			answer(w, out, err)
		}
	}
}

// trouble is an error as a person is shown it.
type trouble struct {
	Error string `json:"error"`
	Next  string `json:"next"`
}

func troubleOf(err error) (status int, t trouble) {
	status = map[fault.Kind]int{
		fault.Refused: http.StatusForbidden, fault.Invalid: http.StatusBadRequest, fault.Waiting: http.StatusConflict, fault.Broken: http.StatusInternalServerError,
	}[fault.KindOf(err)]
	return status, trouble{err.Error(), fault.HintOf(err)}
}

func answer(w http.ResponseWriter, out any, err error) {
	status := http.StatusOK
	if err != nil {
		status, out = troubleOf(err)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(out) // the browser has gone
}
