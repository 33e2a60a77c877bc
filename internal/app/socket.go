package app

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"

	"steersman/internal/agent"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/ship"
	"steersman/internal/verify"
)

// reach says which agents a supervisor offers an operation to.
type reach int

const (
	nobody    reach = iota
	byHand          // one that works in the user's own checkout
	anyAgent        // also one that is shipped
	onTheSpot       // it needs no supervisor, and runs where it is called
)

// offered is all that can be done over an agent's socket.
var offered = map[string]reach{}

// offer opens an operation to agents. Before adding one, see that no input makes it
// read or write a path, or run anything unconfined, or have admit refuse that input.
func offer[In, Out any](to reach, op *Op[In, Out]) *Op[In, Out] {
	offered[op.name] = to
	return op
}

// confinable is an input that a confined agent may not choose freely. confine
// refuses it, or settles the parts that are not the agent's to choose.
type confinable interface {
	confine(ctx context.Context, s *Session, g *guest) error
}

// guest is an agent whose calls come over a socket. The supervisor settles all
// of this beforehand, and looks none of it up in files that the agent can write.
type guest struct {
	home       *git.Repo // the user's checkout
	checkout   string    // the agent's
	store      string
	unconfined bool
}

func (g *guest) shipped() bool { return g.checkout != g.home.Root }

// supervisor returns p's way to answer the agents that it starts.
func supervisor(p *ship.Project) func(*git.Repo, string) agent.Handler {
	return func(home *git.Repo, checkout string) agent.Handler {
		return (&guest{home: home, checkout: checkout, store: p.Store, unconfined: p.Unconfined}).handle
	}
}

// handle answers one request, in a session of its own.
func (g *guest) handle(ctx context.Context, r agent.Request, remarks io.Writer) (a agent.Answer, err error) {
	if inside, err := filepath.Rel(g.checkout, r.Dir); err != nil || !filepath.IsLocal(inside) {
		return a, fault.Refuse("%s is outside the agent's checkout", r.Dir).Next("run it in %s", g.checkout)
	}
	s := &Session{Dir: g.checkout, Store: g.store, Actor: "agent", Remarks: remarks, guest: g, repo: g.home}
	defer func() { err = errors.Join(err, s.Close()) }()
	if g.shipped() {
		s.repo = &git.Repo{Root: g.checkout}
	}
	out, err := Dispatch(ctx, s, r.Op, r.Input)
	if err != nil {
		return a, err
	}
	if outcome, ok := out.(Outcome); ok {
		a.Outcome = outcome.Outcome()
	}
	a.Output, err = json.Marshal(out)
	return a, err
}

// admit refuses what the agent may not ask, and settles what is not its to choose.
func (g *guest) admit(ctx context.Context, s *Session, name string, in any) error {
	switch to := offered[name]; {
	case to == byHand && g.shipped():
		return fault.Refuse("`steer %s` is not for a shipped agent, which works on the one task in its brief", name).
			Next("`steer check`, or `steer task handback ID --reason R`")
	case to != byHand && to != anyAgent:
		return fault.Refuse("`steer %s` is not for an agent that steer has started", name).Next("ask the user to run it in their own terminal")
	}
	var id string
	unconfined := new(bool)
	switch in := in.(type) {
	case confinable:
		return in.confine(ctx, s, g)
	case *CheckInput:
		id, unconfined = in.ID, &in.Unconfined
	case *SubmitInput:
		id, unconfined = in.ID, &in.Unconfined
	case *verify.Options:
		unconfined = &in.Unconfined
	case *BackInput:
		id = in.ID
	case *MemoryPutIn:
		in.Actor = s.Actor
	case *MemoryMoveIn:
		in.Actor = s.Actor
	case *MemoryDeleteIn:
		in.Actor = s.Actor
	case *DoctorIn:
		if in.Repair {
			return fault.Refuse("an agent cannot repair the store").Next("ask the user to run `steer doctor --repair` in their own terminal")
		}
	}
	if *unconfined && !g.unconfined {
		return fault.Refuse("a confined agent cannot ask for --unconfined").Next("leave it out")
	}
	if *unconfined = g.unconfined; id == "" {
		return nil
	}
	p, err := s.project(ctx)
	if err != nil {
		return err
	}
	return p.Owns(ctx, id)
}

// forward has the supervisor run an operation for the agent that this process belongs to.
func forward[Out any](ctx context.Context, s *Session, socket, name string, in any) (out Out, err error) {
	if s.Store != "" {
		return out, fault.Refuse("an agent that steer has started has only its project's store").Next("leave --store out")
	}
	r := agent.Request{Op: name}
	if r.Dir, err = filepath.EvalSymlinks(s.Dir); err != nil {
		return out, fault.Input("%w", err)
	}
	if offered[name] != nobody { // for the others, only the refusal is fetched
		if r.Input, err = json.Marshal(in); err != nil {
			return out, err
		}
	}
	a, err := agent.Ask(ctx, socket, r, s.Remarks)
	if err != nil {
		return out, err
	}
	if err := json.Unmarshal(a.Output, &out); err != nil {
		return out, fault.Break("the supervisor's answer to `steer %s`: %w", name, err)
	}
	// JSON does not hold every outcome, and a "no" must never arrive as a "yes".
	if kept, ok := any(out).(interface{ SetOutcome(error) }); ok {
		kept.SetOutcome(a.Outcome)
	} else if own, ok := any(out).(Outcome); ok && own.Outcome() == nil {
		return out, a.Outcome
	}
	return out, nil
}
