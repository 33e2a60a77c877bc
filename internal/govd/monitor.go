package govd

import (
	"cmp"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"steersman/internal/govern"
	"steersman/internal/ledger"
	"steersman/internal/postgres"
)

// streamEvery is how often a stream looks for new rows.
const streamEvery = 250 * time.Millisecond

func monitorToken(r *http.Request) string {
	return cmp.Or(r.URL.Query().Get("token"), r.Header.Get("X-Govd-Monitor"), bearer(r))
}

// monitors reports whether token is the monitor's. If not, it answers the request itself.
func (s *server) monitors(w http.ResponseWriter, token string) bool {
	ok := token != "" && subtle.ConstantTimeCompare([]byte(token), []byte(s.MonitorToken)) == 1
	if !ok {
		complain(w, http.StatusForbidden, "this route needs the monitor token")
	}
	return ok
}

// monitorRoutes are the operator's, who in a team says which tenant to watch.
func (s *server) monitorRoutes(mux *http.ServeMux) {
	gated := func(pattern string, serve tenantHandler) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if !s.monitors(w, monitorToken(r)) {
				return
			}
			name := r.URL.Query().Get("tenant")
			if t, err := s.tenantNamed(r.Context(), name); errors.Is(err, postgres.ErrNoTenant) {
				complain(w, http.StatusBadRequest, "add ?tenant=NAME, with a tenant of the database")
			} else if err != nil {
				s.answer(w, nil, err)
			} else {
				serve(w, r, t)
			}
		})
	}
	ofRun := func(route string, view func(*govern.Run) any) {
		gated("GET "+route+"/{run}", func(w http.ResponseWriter, r *http.Request, t *tenant) {
			if run, err := govern.ReadRun(r.Context(), t.node.Ledger, r.PathValue("run")); err != nil {
				s.answer(w, nil, err)
			} else {
				reply(w, http.StatusOK, view(run))
			}
		})
	}
	gated("GET /monitor/state", func(w http.ResponseWriter, r *http.Request, t *tenant) {
		snapshot, err := t.snapshot(r)
		s.answer(w, snapshot, err)
	})
	gated("GET /monitor/stream", s.stream)
	ofRun("/monitor/run", s.withSources)
	ofRun("/monitor/values", digests)
	ofRun("/trace", trace)
	ofRun("/intoto", statement)
	gated("GET /flow/run/{run}", s.runFlow)
	gated("GET /budget/state", s.budget)
	gated("POST /budget/topup", s.topUp)
}

func (t *tenant) snapshot(r *http.Request) (*govern.Snapshot, error) {
	page, _ := strconv.Atoi(r.URL.Query().Get("dec_page")) // what is no number takes the default
	limit, _ := strconv.Atoi(r.URL.Query().Get("dec_limit"))
	return t.monitor.Snapshot(r.Context(), page, cmp.Or(limit, 50))
}

// stream sends a snapshot, as a server-sent event, whenever the ledger has grown.
func (s *server) stream(w http.ResponseWriter, r *http.Request, t *tenant) {
	defer s.streams.Add(-1)
	if s.streams.Add(1) > maxStreams {
		complain(w, http.StatusServiceUnavailable, "too many streams are open")
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	control, ticks := http.NewResponseController(w), time.Tick(streamEvery)
	for sent := uint64(ledger.Latest); ; {
		head, err := t.node.Ledger.Head(r.Context(), ledger.Latest)
		if err == nil && head.Size != sent {
			var snapshot *govern.Snapshot
			if snapshot, err = t.snapshot(r); err == nil {
				data, _ := json.Marshal(snapshot) // it holds nothing that JSON cannot
				_ = control.SetWriteDeadline(time.Now().Add(replyTime))
				fmt.Fprintf(w, "data: %s\n\n", data)
				sent, err = snapshot.Head, control.Flush()
			}
		}
		if err != nil {
			return
		}
		select {
		case <-ticks:
		case <-s.life.Done():
			return
		case <-r.Context().Done():
			return
		}
	}
}

func (s *server) withSources(run *govern.Run) any {
	sources := map[string]string{}
	for name, content := range s.model.Sources(run) {
		sources[name] = string(content)
	}
	return struct {
		*govern.Run
		Sources map[string]string `json:"sources"`
	}{run, sources}
}

func digests(run *govern.Run) any {
	steps := []object{}
	for _, e := range run.Events {
		if e.Type == govern.Granted && e.ValuesSHA != "" {
			steps = append(steps, object{"step": e.Step, "ts": e.Time, "values_sha": e.ValuesSHA})
		}
	}
	return object{"run_id": run.ID, "steps": steps, "note": "govd keeps only a salted digest of values"}
}

func trace(run *govern.Run) any {
	ids, spans := strings.Split(run.Traceparent, "-"), []object{}
	for _, e := range run.Events {
		if n, _ := strconv.Atoi(e.Step); e.Type == govern.Granted {
			spans = append(spans, object{"span_id": e.Span, "parent_id": ids[2], "name": run.Sequence[n-1], "step": e.Step, "ts": e.Time, "status": run.State(n)})
		}
	}
	return object{"run_id": run.ID, "trace_id": ids[1], "traceparent": run.Traceparent, "spans": spans}
}

// statement is the run as an in-toto statement. The signatures are those in its events.
func statement(run *govern.Run) any {
	return object{
		"_type":         "https://in-toto.io/Statement/v1",
		"subject":       []object{{"name": run.Skill + "/" + run.Perk, "digest": object{"sha256": run.PlanSHA}}},
		"predicateType": "urn:steersman:run:1", "predicate": run,
	}
}

func balance(a govern.Account) object {
	return object{"allowance": a.Allowance, "spent": a.Spent, "balance": a.Balance(), "runs": a.Runs}
}

func (s *server) budget(w http.ResponseWriter, r *http.Request, t *tenant) {
	accounts, err := t.node.Principals.Accounts(r.Context())
	var sum govern.Account
	actors := []object{}
	for _, a := range accounts {
		if a.Account != nil {
			actor := balance(*a.Account)
			actor["actor"], actors = a.Name, append(actors, actor)
			sum = govern.Account{Allowance: sum.Allowance + a.Allowance, Spent: sum.Spent + a.Spent, Runs: sum.Runs + a.Runs}
		}
	}
	all := balance(sum)
	all["actors"] = len(actors)
	s.answer(w, object{"by_actor": actors, "fleet": all, "enforced": t.node.EnforceBudget || len(actors) > 0, "currency": govern.Currency}, err)
}

func (s *server) topUp(w http.ResponseWriter, r *http.Request, t *tenant) {
	var up govern.TopUp
	if !receive(w, r, &up) {
		return
	}
	a, added, err := up.Apply(r.Context(), t.node.Ledger, "monitor")
	status := "ok"
	if !added {
		status, up.Credits = "duplicate", 0
	}
	s.answer(w, object{
		"actor": up.Principal, "added": up.Credits, "currency": govern.Currency, "source": up.Source, "ref": up.Ref, "balance": a.Balance(), "status": status,
	}, err)
}
