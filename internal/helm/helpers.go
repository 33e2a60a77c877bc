package helm

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"steersman/internal/evidence"
	"steersman/internal/fault"
	"steersman/internal/loop"
	"steersman/internal/ship"
)

// The helpers return a packet to whoever leads the loop. None writes a row, so none can change it.

// Verified is the packet of verify-run.
type Verified struct {
	ID           string           `json:"id"`
	Result       evidence.Result  `json:"verification_result"`
	Revision     int              `json:"canonical_revision"`
	MakerChecker string           `json:"maker_checker"`
	Acceptance   string           `json:"acceptance_status"`
	Owner        string           `json:"acceptance_owner"`
	Criteria     []loop.Criterion `json:"criteria"`
	Provenance   string           `json:"provenance"`
	Gaps         []string         `json:"gaps"`
	Rerun        string           `json:"rerun"`
	Residual     string           `json:"residual_judgment"`
	Output       string           `json:"output,omitempty"`
}

// Outcome refuses all but a pass.
func (v *Verified) Outcome() error {
	if v.Result != evidence.Pass {
		return fault.Refuse("the verification's result is %s", v.Result)
	}
	return nil
}

// Verify runs a loop's verifier anew.
func (h *Helm) Verify(ctx context.Context, id string) (*Verified, error) {
	r, err := h.find(ctx, id)
	if err != nil {
		return nil, err
	}
	if r.State == loop.Designing {
		return nil, r.Refusal(r.id)
	}
	seen, err := r.look(ctx)
	if err != nil {
		return nil, err
	}
	r.Proofs = append(r.Proofs, seen.proofs...)
	v := &Verified{
		ID: r.id, Result: seen.Result, Revision: r.Revision, MakerChecker: r.MakerChecker(), Acceptance: r.Acceptance(), Owner: r.Contract.Owner,
		Criteria: r.Criteria(&seen.Reading), Gaps: r.gaps(&seen.Reading), Rerun: "steer loop verify " + r.id, Output: seen.output,
		Provenance: fmt.Sprintf("run by steer on a clean export of the tree %s (sandbox: %s)", seen.Tree, seen.Sandbox),
		Residual:   cmp.Or(r.Contract.Judged.Criterion, "whether the verifier covers all that the objective means"),
	}
	if seen.Cause != "" {
		v.Gaps = append(v.Gaps, seen.Cause)
	}
	return v, nil
}

// look runs the verifier of a goal or a task, and records nothing.
func (r *run) look(ctx context.Context) (*sighting, error) {
	if r.Origin != nil {
		s, err := r.sensor(ctx)
		if err != nil {
			return nil, err
		}
		return s.sense(ctx, false)
	}
	checked, err := r.h.Project.Check(ctx, ship.CheckOptions{ID: r.id})
	if err != nil {
		return nil, err
	}
	seen := &sighting{Reading: *ship.Reading(checked.Evidence, 0), evidence: []*evidence.Evidence{checked.Evidence}}
	if seen.Result != evidence.Pass {
		seen.output = strings.TrimSpace(checked.Summary())
	}
	return seen, nil
}

// Readiness is the packet of loop-closeout.
type Readiness struct {
	ID             string         `json:"id"`
	Status         string         `json:"closeout_status"` // ready, not_ready or partial
	Mode           loop.Mode      `json:"mode"`
	Revision       int            `json:"canonical_revision"`
	Verification   string         `json:"verification"`
	Acceptance     string         `json:"acceptance"`
	Inventory      []loop.Retired `json:"retirement_inventory"`
	Retained       []string       `json:"retained"`
	Deleted        []string       `json:"deleted"` // always none: nothing of a loop's is disposable
	Reconstruction string         `json:"handoff_reconstruction"`
	Transition     string         `json:"proposed_transition"`
	Next           string         `json:"next_activation"`
	Intervention   string         `json:"intervention"` // what stands in the way
}

// Outcome refuses all but ready.
func (c *Readiness) Outcome() error {
	if c.Intervention != "" {
		return fault.Refuse("%s is not ready to close: %s", c.ID, c.Intervention)
	}
	return nil
}

// Closeout says what closing would do.
func (h *Helm) Closeout(ctx context.Context, in Closing) (*Readiness, error) {
	r, err := h.find(ctx, in.ID)
	if err == nil {
		err = r.goal("steer task submit ID")
	}
	if err != nil {
		return nil, err
	}
	mode, err := r.mode(in)
	if err != nil {
		return nil, err
	}
	s, err := r.sensor(ctx)
	if err != nil {
		return nil, err
	}
	status := r.status(ctx, "", nil)
	c := &Readiness{
		ID: r.id, Status: "ready", Mode: mode, Revision: r.Revision, Verification: status.Result, Acceptance: r.Acceptance(), Inventory: []loop.Retired{},
		Retained: append(status.Files, "the work", "the ledger's rows"), Deleted: []string{}, Reconstruction: "not_applicable", Transition: "none", Next: cmp.Or(in.Next, noActivation),
	}
	if latest := r.Course.Latest(); latest != nil && latest.Tree != s.tree || r.Green() && r.Candidate != s.candidate() {
		c.Verification = "stale"
	}
	var obstacle error
	switch {
	case !r.Open():
		if r.Closeout != nil {
			c.Inventory = r.Closeout.Inventory
		}
	case mode == loop.Handoff:
		if c.Reconstruction = "pass"; r.Frozen() != "" && r.WaitsFor() != loop.ForSuccessor {
			c.Reconstruction, obstacle = "fail", r.Refusal(r.id)
		}
	case mode != loop.Checkpoint:
		if c.Inventory, err = r.inventory(ctx, true); err != nil {
			return nil, err
		}
		switch obstacle = r.would(loop.Event{Kind: loop.Complete, Candidate: s.candidate()}); {
		case obstacle != nil:
		case r.Lease != nil && (r.Report == nil || r.Report.Quarantined != ""):
			obstacle = fault.Wait("it has no report, or one in quarantine")
		default:
			c.Transition = string(loop.Completed)
		}
	}
	if obstacle != nil {
		c.Status, c.Intervention = map[bool]string{true: "partial", false: "not_ready"}[fault.KindOf(obstacle) == fault.Waiting], obstacle.Error()
	}
	return c, nil
}

// Architecture is the packet of loop-architect.
type Architecture struct {
	Status   string        `json:"architecture_status"` // proposed, needs_input or unsafe
	Revision int           `json:"canonical_revision"`  // 0 before there is a loop
	Trigger  string        `json:"trigger"`
	Pattern  string        `json:"selected_pattern"`
	Lenses   []Lens        `json:"lenses"`
	Contract loop.Contract `json:"execution_contract"`
	Lacks    []loop.Lack   `json:"missing"`
	Needed   []string      `json:"verification_needed"`
	Promote  []string      `json:"promotion_candidates"`
	Risks    []string      `json:"risks_and_assumptions"`
}

// Lens is one way to find fault with a design.
type Lens struct {
	Question  string `json:"question"`
	Evidence  string `json:"evidence"`
	BlindSpot string `json:"blind_spot"`
	Rejects   string `json:"rejection_criterion"`
}

// Outcome refuses a design that is not whole.
func (a *Architecture) Outcome() error {
	if a.Status != "proposed" {
		return fault.Refuse("the design is not ready: %s", a.Status)
	}
	return nil
}

// Architect weighs terms: a new goal's or, without one, a change to a loop's. It runs nothing.
func (h *Helm) Architect(ctx context.Context, id string, terms loop.Terms) (*Architecture, error) {
	r := &run{}
	if id != "" || terms.Goal == "" {
		var err error
		if r, err = h.find(ctx, id); err != nil {
			return nil, err
		}
	}
	c, err := r.Contract.With(terms)
	if err != nil {
		return nil, err
	}
	if r.State != "" && r.Origin == nil {
		c = r.Contract
	}
	a := &Architecture{
		Status: "proposed", Revision: r.Revision, Trigger: "work of " + string(cmp.Or(c.Variety, loop.Medium)) + " variety", Pattern: pattern(c), Lenses: lenses(c),
		Contract: c, Lacks: c.Lacks(), Needed: []string{}, Promote: []string{}, Risks: []string{"the lenses are questions, and no evidence"},
	}
	for _, command := range c.Commands {
		if r.ProofOf(command) == nil {
			a.Needed = append(a.Needed, "`"+command+"` must be seen to fail")
		}
	}
	for _, s := range r.Course.Strategies {
		if s.Deficient >= c.Budget.NoProgressCap() {
			a.Trigger, a.Promote = "a strategy has reached its cap", append(a.Promote, fmt.Sprintf("why the strategy %q made no progress", s.Name))
		}
	}
	if len(c.Commands) == 1 && len(c.Done) > 1 {
		a.Risks = append(a.Risks, fmt.Sprintf("one command is taken to cover %d criteria", len(c.Done)))
	}
	if len(a.Lacks) > 0 {
		a.Status = "needs_input"
	}
	if c.Affects != "" && (c.IfWrong == "" || len(c.Commands) == 0) || r.Risk != "" && c.Boundary == r.Contract.Boundary {
		a.Status, a.Risks = "unsafe", append(a.Risks, "others rely on what changes, and the contract has no way to notice harm or to undo it")
	}
	return a, nil
}

func pattern(c loop.Contract) string {
	switch {
	case c.Model == loop.Maintenance || c.Model == loop.EventWait:
		return "bounded autonomous loop"
	case c.Variety == loop.Extreme && len(c.Commands) > 1:
		return "orchestrator-workers"
	case len(c.Commands) > 1 && c.Variety.Demanding():
		return "parallel section"
	case c.Target != nil || c.Judged != loop.Judged{}:
		return "evaluator-optimizer"
	case len(c.Plan) > 1:
		return "chain"
	case len(c.Questions) > 1:
		return "route"
	}
	return "foreground"
}

// lenses derives one from each term that carries a doubt.
func lenses(c loop.Contract) []Lens {
	all := []Lens{}
	for _, done := range c.Done {
		all = append(all, Lens{"Could the verifier pass while this is false: " + done + "?", "a wrong version of the work, run through the verifier", "what DONE leaves unsaid", "a wrong version passes"})
	}
	if c.Target != nil {
		all = append(all, Lens{"Can " + c.Target.String() + " be met while the goal is not?", "two readings of the same files", "what the number does not measure", "the noise is as large as the least gain that counts"})
	}
	for _, question := range c.Questions {
		all = append(all, Lens{"Which observation settles this: " + question, "the observation, named beforehand", "causes that nobody has thought of", "every outcome leads to the same next step"})
	}
	if len(c.Plan) > 1 {
		all = append(all, Lens{"Are these independent: " + strings.Join(c.Plan, "; ") + "?", "the files that each changes", "coupling through data", "two parts change one file"})
	}
	if c.Affects != "" {
		all = append(all, Lens{"What breaks for those who rely on " + c.Affects + "?", "a rehearsal of the response if it is wrong", "users that nobody has listed", "it cannot be undone in time"})
	}
	return all
}
