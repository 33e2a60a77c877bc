package govd

import (
	"net/http"

	"steersman/internal/chip"
	"steersman/internal/govern"
)

// price quotes what a claim costs a metered principal. A perk calls no model, so its fee is all of it.
func (s *server) price(w http.ResponseWriter, r *http.Request) {
	get := r.URL.Query().Get
	_, perk, problem := s.model.Chip.Resolve(get("skill"), get("perk"))
	if problem != nil {
		misnamed(w, problem)
		return
	}
	fee, err := s.model.Prices.Of(perk)
	var none govern.Amount
	s.answer(w, object{
		"skill": perk.Skill, "perk": perk.ID, "model": nil, "mode": s.model.Mode, "currency": govern.Currency,
		"llm":      object{"context_tokens": 0, "output_tokens": 0, "in_per_1k": none, "out_per_1k": none, "cost": none},
		"tool_fee": fee, "subtotal": fee, "marketplace_fee": none, "total": fee,
		"note": "what an allowed claim debits from a metered principal; the caller's own model is not counted",
	}, err)
}

func misnamed(w http.ResponseWriter, problem *chip.Problem) {
	status := http.StatusBadRequest
	if problem.ID == "unknown_skill_perk" {
		status = http.StatusNotFound
	}
	complain(w, status, problem.String())
}

// flow draws a skill's blueprint. A picture among the skill's files could hold a script, so it is not served.
func (s *server) flow(w http.ResponseWriter, r *http.Request) {
	if skill, problem := s.model.Chip.Find(r.PathValue("skill")); problem != nil {
		misnamed(w, problem)
	} else {
		draw(w, skill.Blueprint.SVG())
	}
}

// runFlow draws where each step of a run stands, below the blueprint if the chip still has the run's own.
func (s *server) runFlow(w http.ResponseWriter, r *http.Request, t *tenant) {
	run, err := govern.ReadRun(r.Context(), t.node.Ledger, r.PathValue("run"))
	if err != nil {
		s.answer(w, nil, err)
		return
	}
	blueprint := chip.Blueprint{Entry: string(run.Decision)}
	if skill, problem := s.model.Chip.Find(run.Skill); problem == nil && skill.SHA == run.SkillSHA {
		blueprint = skill.Blueprint
	}
	var steps []string
	for i, tool := range run.Sequence {
		steps = append(steps, tool+" ("+run.State(i+1)+")")
	}
	draw(w, blueprint.SVG(steps...))
}

func draw(w http.ResponseWriter, svg []byte) {
	w.Header().Set("Content-Type", "image/svg+xml")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
	_, _ = w.Write(svg) // the caller has gone
}
