// Package fleet tells callers which node to use, and gives a subagent a node of
// its own. The plane only points: every claim is still decided by the node
// that it is sent to.
package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/govern"
	"steersman/internal/govern/client"
	"steersman/internal/ledger"
)

const (
	stream    = "audit/fleet/roster"
	opJoined  = "fleet.joined"
	opLeft    = "fleet.left"
	maxRoster = 256
)

// Tier is a node's place in the fleet: mothership, edge, subagent, or a
// positive number. It has nothing to do with how far a perk is trusted.
type Tier string

// Rank is 1 for the top and grows downwards. It is 0 for an unknown tier.
func (t Tier) Rank() int {
	if n, err := strconv.Atoi(string(t)); err == nil {
		return max(n, 0)
	}
	return slices.Index([]string{"mothership", "edge", "subagent"}, strings.ToLower(string(t))) + 1
}

// Check refuses an unknown tier; an empty one is left to the node itself.
func (t Tier) Check() error {
	if t != "" && t.Rank() == 0 {
		return fault.Input("%.40q is not a fleet tier: use mothership, edge, subagent or a number from 1", t)
	}
	return nil
}

// UnmarshalJSON takes a number too.
func (t *Tier) UnmarshalJSON(data []byte) error {
	var n json.Number
	if json.Unmarshal(data, &n) == nil {
		*t = Tier(n)
		return nil
	}
	return json.Unmarshal(data, (*string)(t))
}

// Peer is an entry of the roster.
type Peer struct {
	Name      string `json:"name"`
	URL       string `json:"url"`
	Role      string `json:"role,omitempty"`
	Arch      string `json:"arch,omitempty"`
	Tier      string `json:"tier,omitempty"` // of trust
	FleetTier Tier   `json:"fleet_tier,omitempty"`
}

func (p *Peer) normalize() error {
	u, err := client.ParseURL(p.URL)
	if err != nil {
		return err
	}
	p.URL, p.Name = u.String(), cmp.Or(p.Name, u.Host)
	return p.FleetTier.Check()
}

// entry is a peer in the ledger.
type entry struct {
	Peer
	Child *child `json:"child,omitempty"`
}

// recorded returns the peers in the ledger, oldest first, and the version of their stream.
func recorded(ctx context.Context, l ledger.Ledger) (all []entry, version uint64, err error) {
	for row, err := range l.Stream(ctx, stream, 0) {
		var e entry
		if err == nil {
			err = json.Unmarshal(row.Extra, &e)
		}
		if err != nil {
			return nil, 0, err
		}
		all, version = slices.DeleteFunc(all, func(old entry) bool { return old.Name == e.Name }), row.Seq
		if row.Op == opJoined {
			all = append(all, e)
		}
	}
	return all, version, nil
}

// amend records one change of the entry with a name, if allow lets it. That is
// given the entry as it stands, or nil, and how many there are.
func amend(ctx context.Context, l ledger.Ledger, actor, op string, e entry, allow func(old *entry, n int) error) error {
	for {
		all, version, err := recorded(ctx, l)
		if err != nil {
			return err
		}
		var old *entry
		if i := slices.IndexFunc(all, func(old entry) bool { return old.Name == e.Name }); i >= 0 {
			old = &all[i]
		}
		if err := allow(old, len(all)); err != nil {
			return err
		}
		_, err = l.Append(ctx, ledger.Expect{stream: version}, ledger.Entry{Actor: actor, Op: op, Path: stream, Extra: e})
		if !errors.Is(err, ledger.ErrConflict) {
			return err
		}
	}
}

func vacant(old *entry, n int) error {
	if old != nil {
		return fault.Refuse("node_name_taken: the roster has a node named %s", old.Name)
	} else if n >= maxRoster {
		return fault.Refuse("the roster is full, with %d nodes", maxRoster)
	}
	return nil
}

// Add puts a node on the roster. A running node sees it at once.
func Add(ctx context.Context, l ledger.Ledger, actor string, p Peer) error {
	if err := cmp.Or(govern.CheckName(p.Name), p.normalize()); err != nil {
		return err
	}
	return amend(ctx, l, actor, opJoined, entry{Peer: p}, vacant)
}

// Remove takes a node off the roster. If it is a child, its parent stops it.
func Remove(ctx context.Context, l ledger.Ledger, actor, name string) error {
	return amend(ctx, l, actor, opLeft, entry{Peer: Peer{Name: name}}, func(old *entry, _ int) error {
		if old == nil {
			return fault.Input("the roster has no node named %.80q", name).Next("steer fleet nodes")
		}
		return nil
	})
}

// readRoster reads a file of {"nodes": [PEER…]}, or of the list alone.
func readRoster(path string) ([]Peer, error) {
	var raw json.RawMessage
	if err := client.ReadJSON(path, &raw); err != nil {
		return nil, err
	}
	var file struct{ Nodes []Peer }
	into := any(&file)
	if raw[0] == '[' {
		into = &file.Nodes
	}
	err := json.Unmarshal(raw, into)
	if err == nil && (file.Nodes == nil || len(file.Nodes) > maxRoster) {
		err = fmt.Errorf(`it must list up to %d nodes, as {"nodes": [{"name": NAME, "url": URL}]}`, maxRoster)
	}
	for i := range file.Nodes {
		err = cmp.Or(err, file.Nodes[i].normalize())
	}
	if err != nil {
		return nil, fault.Input("%s: %w", path, err)
	}
	return file.Nodes, nil
}
