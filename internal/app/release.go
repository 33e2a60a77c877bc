package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/release"
	"steersman/internal/sandbox"
	"steersman/internal/ship"
)

// Release asks that a payload may leave the machine, and tells how that stands.
var Release = offer(anyAgent, onProject("loop release", Anyone, func(ctx context.Context, p *ship.Project, in release.Request) (a Asked, err error) {
	open, err := p.OpenLoops(ctx)
	if err != nil {
		return a, err
	}
	ids := slices.Sorted(maps.Keys(open))
	if p.Caller.Root != p.Repo.Root { // a shipped agent has only its task
		ids = slices.DeleteFunc(ids, func(id string) bool { return id != filepath.Base(filepath.Dir(p.Caller.Root)) })
	}
	named := slices.IndexFunc(ids, func(id string) bool { return in.Loop == "" && len(ids) == 1 || strings.EqualFold(id, in.Loop) })
	switch {
	case len(ids) == 0:
		return a, fault.Input("a release belongs to a loop, and none is open").Next("steer loop start GOAL --verify CMD")
	case named < 0:
		return a, fault.Input("name one of the open loops: %s", strings.Join(ids, ", "))
	}
	in.Loop = ids[named]
	if a.Matter, err = p.Releases().Request(ctx, in); err == nil && !release.Granted(p.Policy.ForAgent().Grants, in.Destination) {
		fmt.Fprintln(p.Remarks, "steer: a release opens no host; to be reached from the sandbox, this one must also be in sandbox.hosts of steer.yaml")
	}
	return a, err
}))

// atOffice runs clear in a session of its own, so it may be called from many
// goroutines, and sees the loops and approvers of that moment.
func (s *Session) atOffice(ctx context.Context, clear func(release.Office) error) error {
	own := &Session{Dir: s.Dir, Store: s.Store, Actor: s.Actor, Remarks: s.Remarks, guest: s.guest}
	if s.guest != nil {
		own.repo = s.guest.home
	}
	if _, err := own.Repo(); err != nil {
		return nil // outside a repository there is no loop
	}
	p, err := own.project(ctx)
	if err == nil {
		err = clear(p.Releases())
	}
	return errors.Join(err, own.Close())
}

// customs holds what a sandboxed command sends to granted hosts.
func (s *Session) customs(hosts []string) *sandbox.Customs {
	return &sandbox.Customs{Hosts: hosts, Clear: func(r *http.Request) error {
		return s.atOffice(r.Context(), func(o release.Office) error { return o.Clear(r) })
	}}
}

// clearPerk holds what a perk would send to its URL.
func (s *Session) clearPerk(ctx context.Context, values map[string]string) error {
	if values["URL"] == "" {
		return nil
	}
	return s.atOffice(ctx, func(o release.Office) error { return o.ClearPerk(ctx, values) })
}
