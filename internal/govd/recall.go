package govd

import (
	"net/http"
	"slices"
	"time"

	"steersman/internal/app"
	"steersman/internal/memory"
	"steersman/internal/recall"
)

// recall serves POST /v1/memory/recall. Who reads is settled by the token alone.
func (s *server) recall(w http.ResponseWriter, r *http.Request) {
	var request recall.Request
	switch p := s.caller(w, r, "recall"); {
	case p == nil:
	case p.Standing(time.Now()) != nil:
		unauthorized(w, "the token has ended")
	case p.ACL == nil && s.node.StrictACL, p.ACL != nil && !slices.Contains(p.ACL.Skills, "*"):
		complain(w, http.StatusForbidden, `to read memories, a principal's ACL must grant the skill "*"`)
	case receive(w, r, &request):
		answer, err := app.RecallFrom(r.Context(), s.node.Ledger, memory.Reader{Name: p.Name}, request)
		s.answer(w, answer, err)
	}
}
