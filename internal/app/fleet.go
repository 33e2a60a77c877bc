package app

import (
	"cmp"
	"context"
	"net/url"
	"os"

	"steersman/internal/fault"
	"steersman/internal/fleet"
	"steersman/internal/govern/client"
	"steersman/internal/ledger"
)

// FleetInput asks a node's fleet plane or, with no address, polls this store's roster.
type FleetInput struct {
	NodeAddress
	Roster string      `json:"roster"`
	Query  fleet.Query `json:"query"` // with no skill, all nodes
}

// FleetNodes is the answer.
type FleetNodes struct {
	Nodes []fleet.Member `json:"nodes"`
}

// Fleet lists the nodes, or finds those that can run a skill.
var Fleet = define("fleet", Anyone, func(ctx context.Context, s *Session, in FleetInput) (out FleetNodes, err error) {
	if err := in.Query.FleetTier.Check(); err != nil {
		return out, err
	}
	if cmp.Or(in.URL, os.Getenv("FLEETD_URL")) != "" {
		out, err = in.ask(ctx, s)
	} else {
		out.Nodes, err = in.poll(ctx, s)
	}
	if err != nil || in.Query.Skill == "" {
		return out, err
	}
	if len(out.Nodes) == 0 {
		return out, fault.Refuse("no healthy node offers %s", in.Query.Skill).Next("steer fleet nodes")
	}
	if !in.Query.All {
		out.Nodes = out.Nodes[:1]
	}
	return out, nil
})

func (in FleetInput) ask(ctx context.Context, s *Session) (out FleetNodes, err error) {
	remote, err := in.dial(s, "FLEETD_URL", "")
	if err != nil {
		return out, err
	}
	defer remote.Close()
	path := "/fleet/nodes"
	if q := in.Query; q.Skill != "" {
		path = "/fleet/find?" + url.Values{"skill": {q.Skill}, "tier": {q.Tier}, "fleet_tier": {string(q.FleetTier)}, "all": {"1"}}.Encode()
	}
	err = remote.Get(ctx, path, &out)
	return out, err
}

func (in FleetInput) poll(ctx context.Context, s *Session) ([]fleet.Member, error) {
	f, err := s.node(ctx, "", Confinement{})
	if err != nil {
		return nil, err
	}
	f.Roster = s.optionalPath(in.Roster)
	if f.HTTP, err = client.HTTP(s.optionalPath(in.CA)); err != nil {
		return nil, err
	}
	if in.Query.Skill == "" {
		return f.Nodes(ctx)
	}
	return f.Find(ctx, in.Query)
}

// FleetAdd puts a node on the roster.
var FleetAdd = onNodeStore("fleet add", func(ctx context.Context, s *Session, l ledger.Ledger, in fleet.Peer) (fleet.Peer, error) {
	return in, fleet.Add(ctx, l, s.Actor, in)
})

// FleetRemove takes one off.
var FleetRemove = onNodeStore("fleet remove", func(ctx context.Context, s *Session, l ledger.Ledger, in ID) (ID, error) {
	return in, fleet.Remove(ctx, l, s.Actor, in.ID)
})
