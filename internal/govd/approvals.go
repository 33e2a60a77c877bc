package govd

import (
	"net/http"

	"steersman/internal/govern"
	"steersman/internal/verdict"
)

// approvalRoutes let a team's members see and decide the runs that wait. Values
// are shown only on exod's port, and only by the exod that holds them.
func (s *server) approvalRoutes(mux *http.ServeMux, onExod bool) {
	gated := func(pattern string, serve tenantHandler) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if t, p := s.caller(w, r, teamPlane); p != nil && p.Team == "" {
				complain(w, http.StatusForbidden, "this route is for the members of a team")
			} else if p != nil {
				serve(w, r, t)
			}
		})
	}
	gated("GET /approvals", func(w http.ResponseWriter, r *http.Request, t *tenant) {
		waiting, err := govern.Inbox(r.Context(), t.node.Ledger)
		s.answer(w, append([]govern.Waiting{}, waiting...), err)
	})
	gated("GET /approvals/{run}", func(w http.ResponseWriter, r *http.Request, t *tenant) {
		holder := t.node.Exod
		if !onExod {
			holder = nil
		}
		q, err := govern.ReadRequest(r.Context(), t.node.Ledger, holder, r.PathValue("run"))
		if err == nil && q.Claimed.Home == "" {
			q.Claimed.Home = s.exodAddress(r)
		}
		s.answer(w, q, err)
	})
	gated("POST /approvals/{run}", func(w http.ResponseWriter, r *http.Request, t *tenant) {
		var v verdict.Verdict
		if receive(w, r, &v) {
			s.answer(w, object{}, t.node.Settle(r.Context(), r.PathValue("run"), v))
		}
	})
}

// exodRoutes are those of exod's port.
func (s *server) exodRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("/", s.channel)
	s.approvalRoutes(mux, true)
	return mux
}
