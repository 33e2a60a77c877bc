package govd

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"mime"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"steersman/internal/exod"
	"steersman/internal/fault"
	"steersman/internal/fleet"
	"steersman/internal/govern"
	"steersman/internal/govern/client"
	"steersman/internal/ledger"
	"steersman/internal/ledger/remote"
	"steersman/internal/text"
)

type object = map[string]any

const jsonType = "application/json"

// The values of the headers that every answer has. They are shared, and must not be changed.
var isJSON, noSniff, noStore = []string{jsonType}, []string{"nosniff"}, []string{"no-store"}

func begin(w http.ResponseWriter, status int) {
	w.Header()["Content-Type"] = isJSON
	w.WriteHeader(status)
}

func reply(w http.ResponseWriter, status int, body any) {
	begin(w, status)
	_ = text.WriteJSON(w, body, "") // the caller has gone
}

func complain(w http.ResponseWriter, status int, why string) { reply(w, status, object{"error": why}) }

// answer sends body, or err with the status that its kind stands for.
func (s *server) answer(w http.ResponseWriter, body any, err error) {
	switch kind := fault.KindOf(err); {
	case err == nil:
		reply(w, http.StatusOK, body)
	case errors.Is(err, govern.ErrUnknownToken):
		s.unauthorized(w, err.Error())
	case errors.Is(err, govern.ErrNoRun):
		complain(w, http.StatusNotFound, govern.ErrNoRun.Error())
	case kind == fault.Invalid:
		complain(w, http.StatusBadRequest, err.Error())
	case kind == fault.Refused:
		complain(w, http.StatusForbidden, err.Error())
	default:
		complain(w, http.StatusServiceUnavailable, s.broken(err))
	}
}

func hostname(r *http.Request) string { return (&url.URL{Host: r.Host}).Hostname() }

// guard keeps web pages out. A browser names the page in Origin or
// Sec-Fetch-Site, and a page that has pointed its own name at loopback shows in Host.
func (s *server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header()["X-Content-Type-Options"], w.Header()["Cache-Control"] = noSniff, noStore
		origin, site, host := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site"), hostname(r)
		switch {
		case s.loopback && s.scheme == "http" && !client.Loopback(host) && !slices.Contains(s.advertised, host):
			complain(w, http.StatusForbidden, "this node does not go by that Host; its operator can name one with --advertise")
		case origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host, site != "" && site != "none" && site != "same-origin":
			complain(w, http.StatusForbidden, "requests from web pages are refused")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// ballast is never touched, so it takes no memory itself. It lets that much more
// garbage gather between collections: a node's live heap is so small that it
// would otherwise collect every few hundred claims.
var ballast = sync.OnceValue(func() []byte { return make([]byte, 20<<20) })

func (s *server) routes() *http.ServeMux {
	ballast()
	mux := http.NewServeMux()
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, r *http.Request) { reply(w, http.StatusOK, s.readHealth(r.Context())) })
	mux.HandleFunc("GET /ready", s.ready)
	mux.HandleFunc("GET /metrics", s.metrics)
	mux.HandleFunc("GET /catalog", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, s.model.Chip.Catalog()) })
	mux.HandleFunc("POST /govern", s.govern)
	mux.HandleFunc("GET /price", s.price)
	mux.HandleFunc("GET /flow/{skill}", s.flow)
	mux.HandleFunc("GET /oversight", s.oversee)
	mux.HandleFunc("GET /ledger/{run}", func(w http.ResponseWriter, r *http.Request) {
		_, run, err := s.open(r.Context(), r.PathValue("run"), cmp.Or(r.URL.Query().Get("token"), r.Header.Get(exod.TokenHeader)))
		s.answer(w, run, err)
	})
	mux.HandleFunc("POST /v1/memory/recall", s.recall)
	mux.HandleFunc("POST "+remote.Route, s.team)
	s.approvalRoutes(mux, false)
	s.monitorRoutes(mux)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodPost {
			complain(w, http.StatusNotImplemented, "only GET and POST are served")
			return
		}
		reply(w, http.StatusNotFound, object{"error": "no such route", "path": r.URL.Path})
	})
	return mux
}

// stamped is the chip's hash, and when it was taken.
type stamped struct {
	sha string
	at  time.Time
}

func (s *server) readHealth(ctx context.Context) fleet.Health {
	sha := s.chipSHA.Load()
	if sha == nil || time.Since(sha.at) > time.Second { // anyone may ask, and it takes a look at every file
		sha = &stamped{s.model.Chip.SHA(), time.Now()}
		s.chipSHA.Store(sha)
	}
	h := s.health
	if h.ChipSHA, h.Mode = sha.sha, "remote"; s.Cluster != nil { // its count of runs would be other tenants'
		return h
	}
	if h.Runs = s.counts.claims[0].Load(); !s.remote.Load() {
		if remote, err := s.only.node.Principals.Any(ctx); err != nil {
			h.Status = "broken"
		} else if remote {
			s.remote.Store(true)
		} else {
			h.Mode = "local"
		}
	}
	return h
}

// decode reads one JSON object. Its errors quote nothing that was sent.
func decode(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		field, _, _ := strings.Cut(wrong.Field, ".")
		return errors.New("the field " + field + " has the wrong type")
	}
	if err != nil || string(bytes.TrimSpace(data)) == "null" {
		return errors.New("it is not one JSON object of the protocol")
	}
	return nil
}

var tooLarge = new(http.MaxBytesError)

// receive reads a request's body. If it cannot, it answers the request itself.
func receive(w http.ResponseWriter, r *http.Request, into any) bool {
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != jsonType {
		complain(w, http.StatusUnsupportedMediaType, "Content-Type must be "+jsonType)
		return false
	}
	data := text.Borrow()
	defer data.Return()
	err := error(tooLarge)
	if r.ContentLength <= maxBody {
		_, err = data.ReadFrom(http.MaxBytesReader(w, r.Body, maxBody))
	}
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		complain(w, http.StatusRequestEntityTooLarge, "a request holds at most 1 MiB")
	} else if err != nil {
		complain(w, http.StatusRequestTimeout, "the request did not arrive whole within "+sendTime.String())
	} else if err = decode(data.Bytes(), into); err != nil {
		complain(w, http.StatusBadRequest, err.Error())
	}
	return err == nil
}

func (s *server) govern(w http.ResponseWriter, r *http.Request) {
	if s.draining.Load() {
		complain(w, http.StatusServiceUnavailable, stopping)
		return
	}
	var claim govern.Claim
	t, p := s.caller(w, r, governPlane)
	if p == nil || !receive(w, r, &claim) {
		return
	}
	if t.node.StrictACL && p.Name == govern.Local {
		complain(w, http.StatusServiceUnavailable, "this node serves only principals with an ACL, and has none")
		return
	}
	claim.Traceparent = cmp.Or(claim.Traceparent, r.Header.Get("Traceparent"))
	began := time.Now()
	v, err := t.node.Claim(r.Context(), p, claim)
	if errors.Is(err, ledger.ErrConflict) { // p was presumed
		if p, err = t.node.Principals.Authenticate(r.Context(), bearer(r)); err == nil {
			v, err = t.node.Claim(r.Context(), p, claim)
		}
	}
	if err != nil {
		s.answer(w, nil, err)
		return
	}
	s.counts.claimed(v.Decision, time.Since(began))
	v.Socket = "ws" + strings.TrimPrefix(cmp.Or(s.Advertise, s.scheme+"://"+r.Host), "http") + "/oversight"
	status := http.StatusForbidden
	switch v.Decision {
	case govern.Allow:
		status, v.Exod = http.StatusOK, s.exodAddress(r)
	case govern.PushBack:
		status = http.StatusConflict
	}
	begin(w, status)
	_ = v.Send(w) // the caller has gone
}

// exodAddress is where the sender of a request finds this node's exod.
func (s *server) exodAddress(r *http.Request) string {
	if s.ExodAdvertise != "" {
		return s.ExodAdvertise
	}
	return s.scheme + "://" + net.JoinHostPort(hostname(r), s.exodPort)
}

func (s *server) fleetRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	gated := func(pattern string, serve tenantHandler) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if t, p := s.caller(w, r, fleetPlane); p != nil {
				serve(w, r, t)
			}
		})
	}
	mux.HandleFunc("GET /fleet/health", func(w http.ResponseWriter, _ *http.Request) {
		source := "self"
		if s.fleet.Roster != "" {
			source = "file"
		}
		reply(w, http.StatusOK, object{"status": "ok", "service": "cyberware-fleetd", "self_url": s.fleet.Self.URL, "roster_source": source})
	})
	gated("GET /fleet/nodes", func(w http.ResponseWriter, r *http.Request, t *tenant) {
		if nodes, err := t.fleet.Nodes(r.Context()); err != nil {
			complain(w, http.StatusServiceUnavailable, s.broken(err))
		} else {
			reply(w, http.StatusOK, object{"nodes": nodes})
		}
	})
	gated("GET /fleet/find", s.find)
	gated("/", func(w http.ResponseWriter, _ *http.Request, _ *tenant) {
		reply(w, http.StatusNotFound, object{"error": "no such route", "fleet_endpoints": []string{"/fleet/health", "/fleet/nodes", "/fleet/find"}})
	})
	return mux
}

func (s *server) find(w http.ResponseWriter, r *http.Request, t *tenant) {
	get := r.URL.Query().Get
	q := fleet.Query{Skill: get("skill"), Tier: get("tier"), FleetTier: fleet.Tier(get("fleet_tier")), All: get("all") == "1" || get("all") == "true"}
	if q.Skill == "" {
		reply(w, http.StatusBadRequest, object{"error": "skill is missing", "usage": "/fleet/find?skill=SKILL[&tier=TIER][&fleet_tier=TIER][&all=1]"})
		return
	}
	switch nodes, err := t.fleet.Find(r.Context(), q); {
	case err != nil:
		complain(w, http.StatusServiceUnavailable, s.broken(err))
	case q.All:
		reply(w, http.StatusOK, object{"skill": q.Skill, "count": len(nodes), "nodes": nodes})
	case len(nodes) == 0:
		reply(w, http.StatusNotFound, object{"skill": q.Skill, "url": nil, "reason": "no healthy node offers that skill"})
	default:
		reply(w, http.StatusOK, struct {
			Skill string `json:"skill"`
			fleet.Member
		}{q.Skill, nodes[0]})
	}
}
