package app

import (
	"context"
	"errors"
	"os"

	"steersman/internal/helm"
	"steersman/internal/loop"
	"steersman/internal/matter"
	"steersman/internal/ship"
)

// workerVariable names the child loop that a process works for.
const workerVariable = "STEER_LOOP"

// workerKey holds that name in the context of a confined worker's calls, where it cannot be unset.
type workerKey struct{}

func (s *Session) worker(ctx context.Context) string {
	if s.guest != nil {
		id, _ := ctx.Value(workerKey{}).(string)
		return id
	}
	return os.Getenv(workerVariable)
}

// A retirer ends what it keeps alive for a loop that is closing or, with dry, only lists it.
type retirer func(ctx context.Context, p *ship.Project, id string, dry bool) ([]loop.Retired, error)

var retirers []retirer

// onLoopEnd registers one: var _ = onLoopEnd(…).
func onLoopEnd(r retirer) retirer {
	retirers = append(retirers, r)
	return r
}

// helm returns a project's loops as the caller may work them.
func (s *Session) helm(ctx context.Context, p *ship.Project) *helm.Helm {
	h := helmOf(p)
	h.Worker = s.worker(ctx)
	return h
}

// helmOf returns a project's loops, for a caller who is no child's worker.
func helmOf(p *ship.Project) *helm.Helm {
	return &helm.Helm{Project: p, Retire: func(ctx context.Context, id string, dry bool) (all []loop.Retired, err error) {
		for _, retire := range retirers {
			retired, retireErr := retire(ctx, p, id, dry)
			all, err = append(all, retired...), errors.Join(err, retireErr)
		}
		return all, err
	}}
}

// Looped is the input of a loop's operation.
type Looped[T any] struct {
	Confinement
	In T `json:"in"`
}

func (l *Looped[T]) confine(_ context.Context, _ *Session, g *guest) error {
	l.Unconfined = g.unconfined
	return nil
}

// onHelm defines an operation on loops. The helm holds a shipped agent to its task, and a worker to its child.
func onHelm[In, Out any](name string, run func(*helm.Helm, context.Context, In) (Out, error)) *Op[Looped[In], Out] {
	return offer(anyAgent, define(name, Anyone, func(ctx context.Context, s *Session, in Looped[In]) (none Out, err error) {
		p, err := s.project(ctx)
		if err != nil {
			return none, err
		}
		if p.Unconfined, err = in.asked(); err != nil {
			return none, err
		}
		h := s.helm(ctx, p)
		return run(h, ctx, in.In)
	}))
}

// LoopCheckIn names a loop, and the question that its check is to settle.
type LoopCheckIn struct {
	ID      string `json:"id"`
	Answers int    `json:"answers"`
}

// The operations of the governor and its helpers. Package helm describes them.
var (
	LoopStart  = onHelm("loop start", (*helm.Helm).Start)
	LoopAmend  = onHelm("loop amend", (*helm.Helm).Amend)
	LoopMove   = onHelm("loop move", (*helm.Helm).Move)
	LoopWait   = onHelm("loop wait", (*helm.Helm).Wait)
	LoopResume = onHelm("loop resume", (*helm.Helm).Resume)
	LoopSpawn  = onHelm("loop spawn", (*helm.Helm).Spawn)
	LoopReport = onHelm("loop report", (*helm.Helm).Report)
	LoopClose  = onHelm("loop close", (*helm.Helm).Close)
	LoopBrief  = onHelm("loop brief", (*helm.Helm).Brief)
	LoopCheck  = onHelm("loop check", func(h *helm.Helm, ctx context.Context, in LoopCheckIn) (*helm.Status, error) {
		return h.Check(ctx, in.ID, in.Answers)
	})

	LoopVerify    = onHelm("loop verify", (*helm.Helm).Verify)
	LoopCloseout  = onHelm("loop closeout", (*helm.Helm).Closeout)
	LoopArchitect = onHelm("loop architect", func(h *helm.Helm, ctx context.Context, in helm.Amendment) (*helm.Architecture, error) {
		return h.Architect(ctx, in.ID, in.Terms)
	})
)

// glance returns a helm that has no policy, and so can only read loops and keep their counts.
func (s *Session) glance(ctx context.Context) (h *helm.Helm, err error) {
	p := &ship.Project{Objects: s.objects, Actor: s.Actor, Remarks: s.Remarks}
	if p.Repo, err = s.home(); err != nil {
		return nil, err
	}
	p.Caller, _ = s.Repo() // home has found it
	p.Ledger, err = s.ledgerIfAny()
	return &helm.Helm{Project: p, Worker: s.worker(ctx)}, err
}

// LoopStatus says where one loop stands.
var LoopStatus = offer(anyAgent, define("loop status", Anyone, func(ctx context.Context, s *Session, in ID) (*helm.Status, error) {
	h, err := s.glance(ctx)
	if err != nil {
		return nil, err
	}
	return h.Status(ctx, in.ID)
}))

// LoopListIn says whether the goals that ended last are wanted too.
type LoopListIn struct {
	All bool `json:"all"`
}

// Loops is a list of them.
type Loops struct {
	Loops []*helm.Listed `json:"loops"`
}

// LoopList returns the loops of goals and of tasks in flight, each with its past. It writes nothing.
var LoopList = offer(anyAgent, define("loop list", Anyone, func(ctx context.Context, s *Session, in LoopListIn) (out Loops, err error) {
	h, err := s.glance(ctx)
	if err == nil {
		out.Loops, err = h.List(ctx, in.All)
	}
	return out, err
}))

var _ = onVerdict(matter.Owner, matterKind{
	current: func(ctx context.Context, p *ship.Project, m *matter.Matter) (matter.Question, error) {
		return helmOf(p).Question(ctx, m)
	},
	effect: func(ctx context.Context, p *ship.Project, m *matter.Matter) (string, error) {
		return helmOf(p).Heed(ctx, m)
	},
})
