package helm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"steersman/internal/evidence"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/ledger"
	"steersman/internal/loop"
	"steersman/internal/policy"
)

const maxSlug = 32

// slug makes an id of a goal's first words.
func slug(goal string) (id string) {
	for word := range strings.FieldsFuncSeq(strings.ToLower(goal), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }) {
		if id != "" && len(id)+len(word) >= maxSlug {
			break
		}
		id = strings.TrimPrefix(fmt.Sprintf("%s-%.*s", id, maxSlug, word), "-")
	}
	return cmp.Or(id, "goal")
}

// vacancy returns the loop that a new goal becomes: one that is still being designed, or one that has never started.
func (h *Helm) vacancy(ctx context.Context, goal string) (*run, error) {
	if _, err := h.roster(ctx); err != nil {
		return nil, err
	}
	for id, n := slug(goal), 2; ; id, n = fmt.Sprint(slug(goal), "-", n), n+1 {
		switch r, err := h.load(ctx, id); {
		case err != nil || r.State == "":
			return r, err
		case !r.Open() || r.Origin == nil || r.Origin.Checkout != h.here() || r.elsewhere(ctx) || r.Contract.Objective != goal:
		case r.State == loop.Designing:
			return r, nil
		default:
			return nil, fault.Refuse("%s is open already, with this goal", id).Next("steer loop status %s", id)
		}
	}
}

// Start opens a loop for a goal. If it is not ready, it is held in designing.
func (h *Helm) Start(ctx context.Context, terms loop.Terms) (*Status, error) {
	switch {
	case h.Shipped() != "":
		return nil, fault.Refuse("a shipped agent works on the one task in its brief").Next("steer loop check")
	case strings.TrimSpace(terms.Goal) == "":
		return nil, fault.Input(`a loop needs an objective; for example: steer loop start "make the parser accept dates" --verify "go test ./parser"`)
	}
	c, err := h.with(loop.Contract{}, terms)
	if err != nil {
		return nil, err
	}
	r, err := h.vacancy(ctx, c.Objective)
	if err != nil {
		return nil, err
	}
	return r.design(ctx, c)
}

// design starts r anew under c.
func (r *run) design(ctx context.Context, c loop.Contract) (*Status, error) {
	if err := r.h.knowsOwner(c); err != nil {
		return nil, err
	}
	start, seen, err := r.h.ready(ctx, r.h.Repo, r.id, c, false)
	if err != nil {
		return nil, err
	}
	owner := r.Owner.Conversation
	err = r.commit(ctx, func(ledger.Expect) error {
		if err := r.begin(start, seen); err != nil || owner == "" {
			return err
		}
		return r.rule(loop.Event{Kind: loop.Own, Turn: &loop.Turn{Conversation: owner}})
	})
	if err != nil {
		return nil, err
	}
	return r.begun(ctx, start, seen), nil
}

func (h *Helm) knowsOwner(c loop.Contract) error {
	if c.Owner == "" || slices.ContainsFunc(h.Policy.Approvers, func(a policy.Approver) bool { return a.Name == c.Owner }) {
		return nil
	}
	return fault.Input("--owner %q is no approver, so they could give no verdict", c.Owner).Next("`steer approver list`, or a human runs `steer approver add NAME`")
}

// ready puts a contract's verifier on trial. It returns the event that starts
// the loop and, if the verifier is admissible, its first reading.
func (h *Helm) ready(ctx context.Context, checkout *git.Repo, id string, c loop.Contract, child bool) (start loop.Event, seen *sighting, err error) {
	s, head, err := h.newSensor(ctx, checkout, &loop.Loop{Contract: c})
	if err != nil {
		return start, nil, err
	}
	pins, absent, err := pin(ctx, s.o, c, s.tree)
	if err != nil {
		return start, nil, err
	}
	s.Origin = &loop.Origin{Checkout: h.place(checkout), Commit: head, Tree: s.tree, Pins: pins}
	if s.Origin.Clone, err = h.Repo.CloneID(); err != nil {
		return start, nil, err
	}
	start = loop.Event{Kind: loop.Start, Contract: &c, Origin: s.Origin}
	if len(c.Lacks()) > 0 {
		return start, nil, nil
	}
	if seen, err = s.sense(ctx, true); err != nil {
		return start, nil, err
	}
	switch {
	case absent != "" && seen.Result != evidence.Pass:
		start.Reason = fmt.Sprintf("%s does not exist, so the maker would write the verifier; write it first and run `steer loop amend`, or say --editable %[1]s if it is the product", absent)
	case seen.Result == evidence.Inconclusive && (seen.unproven < len(c.Commands) || c.Keeps):
		start.Reason = seen.Cause
	}
	start.Course, err = h.inherit(ctx, id, &c, s.tree, child)
	return start, seen, err
}

// inherit returns the counts of the latest loop that c would start again. Only an
// owner eases terms, so c also keeps a verdict that was due and a cap that was reached.
func (h *Helm) inherit(ctx context.Context, id string, c *loop.Contract, tree string, child bool) (*loop.Course, error) {
	goals, err := h.roster(ctx)
	for _, g := range slices.Backward(goals) {
		earlier, err := h.load(ctx, g.ID)
		if err != nil {
			return nil, err
		}
		was := earlier.Contract
		if g.ID == id || !earlier.Restarts(*c, tree) || g.Open && !slices.Equal(c.Scope, was.Scope) {
			continue
		}
		if !child && len(c.Verdicts) == 0 && len(was.Verdicts) > 0 && len(was.Lacks()) == 0 && h.knowsOwner(was) == nil {
			c.Verdicts, c.Affects, c.Owner, c.IfWrong, c.Judged = was.Verdicts, was.Affects, was.Owner, was.IfWrong, was.Judged
		}
		course := earlier.Carried(*c)
		if course == nil {
			continue
		}
		if most := was.Budget.NoProgressCap(); earlier.Lease == nil && course.Strategy().Deficient >= most {
			c.Budget.Cap, c.Budget.Strategies = min(c.Budget.NoProgressCap(), most), min(c.Budget.Strategies, was.Budget.Strategies)
		}
		return course, nil
	}
	return nil, err
}

// begin queues a loop's first events.
func (r *run) begin(start loop.Event, seen *sighting) error {
	if err := r.do(start); err != nil || r.State == loop.Designing {
		return err
	}
	return r.observe(seen, "")
}

func (r *run) begun(ctx context.Context, start loop.Event, seen *sighting) *Status {
	s := r.status(ctx, "", nil)
	if r.State == loop.Designing {
		s.outcome = r.Refusal(r.id)
		if len(s.Lacks) > 0 {
			s.outcome = fault.Input("%w", s.outcome).Next("%s", fault.HintOf(s.outcome))
		} else {
			s.Output = seen.output
		}
	} else if start.Course != nil {
		s.Said = "An earlier loop tried the same, and its counts carry over, as does a cap that it had reached."
	}
	return s
}

// observe queues a sighting. With a candidate, it is evidence for completion.
func (r *run) observe(seen *sighting, candidate string) error {
	var events []loop.Event
	for _, proof := range seen.proofs {
		if !slices.ContainsFunc(r.Proofs, func(had loop.Proof) bool { return had.Command == proof.Command && had.How == proof.How }) {
			events = append(events, loop.Event{Kind: loop.Prove, Proof: &proof})
		}
	}
	if candidate != "" {
		events = append(events, loop.Event{Kind: loop.Offer, Candidate: candidate},
			loop.Event{Kind: loop.Observe, Observation: &loop.Observation{Candidate: candidate, Result: seen.Result, Evidence: seen.Evidence}})
	}
	if err := r.do(append(events, loop.Event{Kind: loop.Sense, Reading: &seen.Reading})...); err != nil {
		return err
	}
	body, err := json.Marshal(seen.evidence)
	r.pending[len(r.pending)-1].Body = body
	return err
}

const failedCheck = "the check did not pass"

// Check runs the verifier and steers. Answers is the question that this run is to settle, or 0.
func (h *Helm) Check(ctx context.Context, id string, answers int) (*Status, error) {
	r, err := h.open(ctx, id)
	if err != nil {
		return nil, err
	}
	if answers < 0 || answers > len(r.Contract.Questions) {
		return nil, fault.Input("--answers %d names no question: the contract has %d", answers, len(r.Contract.Questions)).Next("steer loop brief %s", r.id)
	}
	if err := r.wake(ctx); err != nil {
		return nil, err
	}
	switch err := r.workable(ctx); {
	case fault.KindOf(err) == fault.Broken:
		return nil, err
	case err != nil:
		return r.status(ctx, "", err), nil
	case r.Waiting() && r.WaitsFor() != loop.ForVerdict:
		return r.status(ctx, "", fault.Wait("%s waits on %s", r.id, r.Wait).Next("%s", r.Advise(r.id, time.Now()).Next)), nil
	case r.Origin != nil && r.SpentAt(time.Now()) != "" && !r.Green():
		return r.status(ctx, "Nothing was run.", fault.Refuse(failedCheck)), nil
	}
	seen, err := r.check(ctx, answers)
	if err != nil {
		return nil, err
	}
	s := r.status(ctx, "", nil)
	if s.Output = seen.output; seen.Result != evidence.Pass {
		s.outcome = fault.Refuse(failedCheck)
	}
	return s, nil
}

func (r *run) check(ctx context.Context, answers int) (*sighting, error) {
	if r.Origin == nil {
		seen, err := r.look(ctx)
		if err != nil {
			return nil, err
		}
		return seen, r.commit(ctx, func(ledger.Expect) error { return r.observe(seen, "") })
	}
	s, err := r.sensor(ctx)
	if err != nil {
		return nil, err
	}
	if r.WaitsFor() == loop.ForVerdict {
		if s.candidate() == r.Candidate { // the owner is looking at this very evidence
			return &sighting{Reading: *r.Course.Latest()}, nil
		}
		if err := r.withdraw(ctx, loop.ForVerdict, "the work has changed"); err != nil {
			return nil, err
		}
	}
	seen, err := s.sense(ctx, false)
	if err != nil {
		return nil, err
	}
	seen.Answers = answers
	return seen, r.commit(ctx, func(ledger.Expect) error { return cmp.Or(s.current(r), r.observe(seen, s.candidate())) })
}

// current refuses a sighting that was taken under an older contract than r's.
func (s *sensor) current(r *run) error {
	if r.Amended != s.Amended || !r.Started.Equal(s.Started) {
		return fault.Refuse("the contract of %s changed while its verifier ran", r.id).Next("steer loop check %s", r.id)
	}
	return nil
}

// Steering is a move that the agent chooses.
type Steering struct {
	ID       string `json:"id"`
	Move     string `json:"move"`
	Reason   string `json:"reason"`
	Strategy string `json:"strategy"`
	Expect   string `json:"expect"`
}

// Move records it, if the rules allow.
func (h *Helm) Move(ctx context.Context, in Steering) (*Status, error) {
	if err := loop.Words("a move", in.Reason, in.Strategy, in.Expect); err != nil {
		return nil, err
	}
	r, err := h.open(ctx, in.ID)
	if err == nil {
		err = r.workable(ctx)
	}
	if err != nil {
		return nil, err
	}
	e := loop.Event{Kind: loop.Steer, Move: loop.Move(strings.ToLower(in.Move)), Reason: in.Reason}
	if name := strings.TrimSpace(cmp.Or(in.Strategy, in.Expect)); name != "" {
		e.Strategy = &loop.Strategy{Name: name, Expects: strings.TrimSpace(in.Expect)}
	}
	if err := r.record(ctx, e); err != nil {
		return nil, err
	}
	said := "Moved " + string(e.Move) + "."
	if n := r.Course.Strategy().Deficient; e.Strategy != nil && n > 0 {
		said += fmt.Sprintf(" That expects nothing new, so it is an earlier strategy under another name, and keeps its count of %d.", n)
	}
	return r.status(ctx, said, nil), nil
}
