package govd

import (
	"net/http"
	"slices"

	"steersman/internal/app"
	"steersman/internal/memory"
	"steersman/internal/recall"
	"steersman/internal/team"
)

// recall serves POST /v1/memory/recall. Who reads is settled by the token alone.
func (s *server) recall(w http.ResponseWriter, r *http.Request) {
	var request recall.Request
	switch t, p := s.caller(w, r, "recall"); {
	case p == nil:
	case s.Cluster != nil && p.Team == "":
		complain(w, http.StatusForbidden, "to read a team's memories, a principal needs a role in it: `steer principal add NAME --team member`")
	case p.ACL == nil && t.node.StrictACL, p.ACL != nil && !slices.Contains(p.ACL.Skills, "*"):
		complain(w, http.StatusForbidden, `to read memories, a principal's ACL must grant the skill "*"`)
	case receive(w, r, &request):
		answer, err := app.RecallFrom(r.Context(), t.node.Ledger, memory.Reader{Name: p.Name, Owner: p.Team == team.Owner}, team.Withholds(p.Team), request)
		s.answer(w, answer, err)
	}
}
