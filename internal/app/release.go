package app

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/policy"
	"steersman/internal/release"
	"steersman/internal/sandbox"
	"steersman/internal/ship"
)

// openLoops returns those of goals and of tasks, by id. A shipped agent has only its task.
func openLoops(ctx context.Context, p *ship.Project) (map[string]release.Loop, error) {
	all, err := helmOf(p).OpenLoops(ctx)
	open := map[string]release.Loop{}
	for id, l := range all {
		open[id] = release.Loop{Task: l.Origin == nil, Frozen: l.Frozen()}
	}
	return open, err
}

func releases(p *ship.Project) release.Office {
	return release.Office{Box: matters(p), Actor: p.Actor, Loops: func(ctx context.Context) (map[string]release.Loop, error) { return openLoops(ctx, p) }}
}

// Release asks that a payload may leave the machine, and tells how that stands.
var Release = offer(anyAgent, define("loop release", Anyone, func(ctx context.Context, s *Session, in release.Request) (a Asked, err error) {
	p, err := s.project(ctx)
	if err != nil {
		return a, err
	}
	h := s.helm(ctx, p)
	l, err := h.Status(ctx, in.Loop)
	if err != nil {
		return a, err
	}
	if in.Loop = l.ID; !l.Loop.Open() {
		return a, fault.Input("a release belongs to an open loop, and %s is none", l.ID).Next("steer loop start GOAL --verify CMD")
	}
	if a.Matter, err = releases(p).Request(ctx, in); err == nil && !release.Granted(p.Policy.ForAgent().Grants, in.Destination) {
		fmt.Fprintln(p.Remarks, "steer: a release opens no host; to be reached from the sandbox, this one must also be in sandbox.hosts of steer.yaml")
	}
	return a, err
}))

// atOffice runs work in a session of its own, so it may be called from many
// goroutines, and sees the loops and approvers of that moment.
func (s *Session) atOffice(ctx context.Context, work func(release.Office) error) error {
	own := &Session{Dir: s.Dir, Store: s.Store, Actor: s.Actor, Remarks: s.Remarks, guest: s.guest}
	if s.guest != nil {
		own.repo = s.guest.home
	}
	if _, err := own.Repo(); err != nil {
		l, err := own.ledgerIfAny() // a team's node has loops and no checkout
		if err == nil && l != nil {
			err = atNodeOffice(ctx, l, s.Actor, work)
		}
		return errors.Join(err, own.Close())
	}
	p, err := own.project(ctx)
	if err == nil {
		err = work(releases(p))
	}
	return errors.Join(err, own.Close())
}

// atNodeOffice runs work on a ledger alone, under the policy that it trusts.
func atNodeOffice(ctx context.Context, l ledger.Ledger, actor string, work func(release.Office) error) error {
	f, err := policy.Pinned(ctx, l)
	if err != nil {
		return err
	}
	return work(releases(&ship.Project{Ledger: l, Policy: f, Actor: actor}))
}

// customs holds what a sandboxed command sends to granted hosts. A shipped agent
// works on its task alone, so the loops of the user's goals do not hold it.
func (s *Session) customs(hosts []string, shipped bool) *sandbox.Customs {
	return &sandbox.Customs{Hosts: hosts, Clear: func(r *http.Request) error {
		return s.atOffice(r.Context(), func(o release.Office) error { return o.Clear(r, shipped) })
	}}
}

// clearPerk holds what a perk would send to its URL.
func (s *Session) clearPerk(ctx context.Context, values map[string]string) error {
	if values["URL"] == "" {
		return nil
	}
	return s.atOffice(ctx, func(o release.Office) error { return o.ClearPerk(ctx, values) })
}

// clearTenantPerk is clearPerk for one tenant of a database.
func (s *Session) clearTenantPerk(ctx context.Context, l ledger.Ledger, values map[string]string) error {
	if values["URL"] == "" {
		return nil
	}
	return atNodeOffice(ctx, l, s.Actor, func(o release.Office) error { return o.ClearPerk(ctx, values) })
}
