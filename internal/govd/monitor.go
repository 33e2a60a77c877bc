package govd

import (
	"cmp"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"steersman/internal/govern"
	"steersman/internal/ledger"
)

// streamEvery is how often a stream looks for new rows.
const streamEvery = 250 * time.Millisecond

func (s *server) monitorRoutes(mux *http.ServeMux) {
	gated := func(pattern string, serve http.HandlerFunc) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			token := cmp.Or(r.URL.Query().Get("token"), r.Header.Get("X-Govd-Monitor"))
			if token == "" || subtle.ConstantTimeCompare([]byte(token), []byte(s.MonitorToken)) != 1 {
				complain(w, http.StatusForbidden, "this route needs the monitor token")
				return
			}
			serve(w, r)
		})
	}
	ofRun := func(route string, view func(*govern.Run) any) {
		gated("GET "+route+"/{run}", func(w http.ResponseWriter, r *http.Request) {
			if run, err := govern.ReadRun(r.Context(), s.node.Ledger, r.PathValue("run")); err != nil {
				s.answer(w, nil, err)
			} else {
				reply(w, http.StatusOK, view(run))
			}
		})
	}
	gated("GET /monitor/state", func(w http.ResponseWriter, r *http.Request) {
		snapshot, err := s.snapshot(r)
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

func (s *server) snapshot(r *http.Request) (*govern.Snapshot, error) {
	page, _ := strconv.Atoi(r.URL.Query().Get("dec_page")) // what is no number takes the default
	limit, _ := strconv.Atoi(r.URL.Query().Get("dec_limit"))
	return s.monitor.Snapshot(r.Context(), page, cmp.Or(limit, 50))
}

// stream sends a snapshot, as a server-sent event, whenever the ledger has grown.
func (s *server) stream(w http.ResponseWriter, r *http.Request) {
	defer s.streams.Add(-1)
	if s.streams.Add(1) > maxStreams {
		complain(w, http.StatusServiceUnavailable, "too many streams are open")
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	control, ticks := http.NewResponseController(w), time.Tick(streamEvery)
	for sent := uint64(ledger.Latest); ; {
		head, err := s.node.Ledger.Head(r.Context(), ledger.Latest)
		if err == nil && head.Size != sent {
			var snapshot *govern.Snapshot
			if snapshot, err = s.snapshot(r); err == nil {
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
	for name, content := range s.node.Sources(run) {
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

func (s *server) budget(w http.ResponseWriter, r *http.Request) {
	accounts, err := s.node.Principals.Accounts(r.Context())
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
	s.answer(w, object{"by_actor": actors, "fleet": all, "enforced": s.node.EnforceBudget || len(actors) > 0, "currency": govern.Currency}, err)
}

func (s *server) topUp(w http.ResponseWriter, r *http.Request) {
	var t govern.TopUp
	if !receive(w, r, &t) {
		return
	}
	a, added, err := t.Apply(r.Context(), s.node.Ledger, "monitor")
	status := "ok"
	if !added {
		status, t.Credits = "duplicate", 0
	}
	s.answer(w, object{
		"actor": t.Principal, "added": t.Credits, "currency": govern.Currency, "source": t.Source, "ref": t.Ref, "balance": a.Balance(), "status": status,
	}, err)
}
