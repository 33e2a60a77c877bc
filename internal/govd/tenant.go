package govd

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"steersman/internal/exod"
	"steersman/internal/fleet"
	"steersman/internal/govern"
	"steersman/internal/postgres"
)

// tenant is all that a request can reach once its token has opened it. A node on files has one.
type tenant struct {
	node    *govern.Node
	fleet   *fleet.Fleet
	monitor *govern.Monitor
	channel http.Handler
	buckets sync.Map // of bucketKey to *rate.Limiter
}

type tenantHandler func(http.ResponseWriter, *http.Request, *tenant)

func newTenant(f *fleet.Fleet) *tenant {
	return &tenant{node: f.Node, fleet: f, monitor: &govern.Monitor{Ledger: f.Node.Ledger}, channel: f.Node.Exod.Channel(f.Node.Gate)}
}

// tenantFor returns the tenant against which a token must be checked. If there
// is none it returns unknown, so that nobody learns which tenants there are.
func (s *server) tenantFor(ctx context.Context, token string, unknown error) (*tenant, error) {
	name, _ := govern.SplitToken(token)
	t, err := s.tenantNamed(ctx, name)
	if errors.Is(err, postgres.ErrNoTenant) {
		return nil, unknown
	}
	return t, err
}

func (s *server) tenantNamed(ctx context.Context, name string) (*tenant, error) {
	if s.Cluster == nil {
		return s.only, nil
	}
	if t, ok := s.tenants.Load(name); ok {
		return t.(*tenant), nil
	}
	f, err := s.Cluster.Tenant(ctx, name)
	if err != nil {
		return nil, err
	}
	t, _ := s.tenants.LoadOrStore(name, newTenant(f))
	return t.(*tenant), nil
}

// open returns a run to the holder of its session token.
func (s *server) open(ctx context.Context, id, token string) (*tenant, *govern.Run, error) {
	t, err := s.tenantFor(ctx, token, govern.NoRun(id))
	if err != nil {
		return nil, nil, err
	}
	run, err := t.node.Open(ctx, id, token)
	return t, run, err
}

// channel is exod's way in.
func (s *server) channel(w http.ResponseWriter, r *http.Request) {
	t, err := s.tenantFor(r.Context(), r.Header.Get(exod.TokenHeader), govern.ErrNoRun)
	if err == nil {
		t.channel.ServeHTTP(w, r)
		return
	}
	s.model.Exod.Channel(func(_ context.Context, run, _ string) (exod.Job, error) {
		if errors.Is(err, govern.ErrNoRun) {
			return exod.Job{}, govern.NoRun(run)
		}
		return exod.Job{}, errors.New(s.broken(err))
	}).ServeHTTP(w, r)
}

func bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// The planes. Each has a rate of its own, but for a team's, where one command makes dozens of calls.
const (
	governPlane = "govern"
	fleetPlane  = "fleet"
	teamPlane   = "team"
)

type bucketKey struct{ plane, token string }

// caller returns the principal of a request that is within its rate on a plane,
// and its tenant. Otherwise it answers the request itself, and returns nil.
func (s *server) caller(w http.ResponseWriter, r *http.Request, plane string) (*tenant, *govern.Principal) {
	var p *govern.Principal
	token := bearer(r)
	t, err := s.tenantFor(r.Context(), token, govern.ErrUnknownToken)
	if err == nil && plane == governPlane && s.Cluster != nil { // a read would cost as much as the claim's write
		p = t.node.Principals.Presume(token)
	}
	if err == nil && p == nil {
		p, err = t.node.Principals.Authenticate(r.Context(), token)
	}
	within := err == nil && (p.Rate == 0 || plane == teamPlane || t.bucket(plane, p).Allow())
	if within {
		err = t.node.Principals.Spend(r.Context(), p)
	}
	switch {
	case err != nil:
		s.answer(w, nil, err)
	case !within:
		s.counts.limited.Add(1)
		w.Header().Set("Retry-After", "1")
		reply(w, http.StatusTooManyRequests, object{"error": "rate limit exceeded", "principal": p.Name})
	case plane != governPlane && p.Standing(time.Now()) != nil: // a claim's rejection is recorded
		s.unauthorized(w, "the token has ended")
	default:
		return t, p
	}
	return nil, nil
}

func (s *server) unauthorized(w http.ResponseWriter, why string) {
	s.counts.unauthorized.Add(1)
	w.Header().Set("WWW-Authenticate", "Bearer")
	complain(w, http.StatusUnauthorized, why)
}

func (t *tenant) bucket(plane string, p *govern.Principal) *rate.Limiter {
	key := bucketKey{plane, p.TokenSHA}
	bucket, ok := t.buckets.Load(key)
	if !ok {
		bucket, _ = t.buckets.LoadOrStore(key, rate.NewLimiter(rate.Limit(p.Rate), p.Burst))
	}
	return bucket.(*rate.Limiter)
}
