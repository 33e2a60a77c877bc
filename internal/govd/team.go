package govd

import (
	"net/http"

	"steersman/internal/team"
)

// team serves the ledger of the caller's tenant, and no other.
func (s *server) team(w http.ResponseWriter, r *http.Request) {
	if t, p := s.caller(w, r, teamPlane); p != nil {
		team.Serve(w, r, team.Member{Ledger: t.node.Ledger, Name: p.Name, Tenant: t.node.Tenant, Role: p.Team}, s.broken)
	}
}
