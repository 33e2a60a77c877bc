package app

import (
	"context"
	"runtime"

	"steersman/internal/cluster"
	"steersman/internal/fault"
	"steersman/internal/fleet"
	"steersman/internal/govern"
	"steersman/internal/ledger"
	"steersman/internal/postgres"
)

// database is the team's database that an operator named, connected when it is first needed.
type database struct {
	url, tenant string
	db          *postgres.DB
}

func (d *database) Close() error {
	if d.db == nil {
		return nil
	}
	return d.db.Close()
}

// UseDatabase has a node's operations work on a team's database, and not on a store.
func (s *Session) UseDatabase(url, tenant string) {
	s.opened = append(s.opened, &database{url: url, tenant: tenant})
}

// database returns nil unless the caller named one.
func (s *Session) database() *database {
	for _, c := range s.opened {
		if d, ok := c.(*database); ok {
			return d
		}
	}
	return nil
}

func (d *database) open(ctx context.Context) (_ *postgres.DB, err error) {
	if d.db == nil {
		d.db, err = postgres.Open(ctx, d.url)
	}
	return d.db, err
}

// ledger returns the tenant's ledger, which it makes if asked to.
func (d *database) ledger(ctx context.Context, create bool) (*postgres.Ledger, error) {
	if d.tenant == "" {
		return nil, fault.Input("a database holds many tenants, and none is named").Next("add --tenant NAME")
	}
	if err := postgres.CheckTenant(d.tenant); err != nil {
		return nil, err
	}
	db, err := d.open(ctx)
	if err != nil {
		return nil, err
	}
	if create {
		return db.CreateTenant(ctx, d.tenant)
	}
	return db.Tenant(ctx, d.tenant)
}

// nodeLedger returns the ledger that keeps principals and runs: a tenant's, or else the node's store.
func (s *Session) nodeLedger(ctx context.Context, create bool) (ledger.Ledger, error) {
	if d := s.database(); d != nil {
		return d.ledger(ctx, create)
	}
	return s.nodeStore()
}

// nodeToServe returns the caller's node or, with a database, the model of every tenant's.
func (s *Session) nodeToServe(ctx context.Context, in NodeInput) (f *fleet.Fleet, _ *cluster.Cluster, err error) {
	d := s.database()
	if d == nil {
		f, err = s.node(ctx, in.Chip, in.Confinement)
		return f, nil, err
	}
	n := new(govern.Node)
	if n.Chip, err = s.Chip(ctx, s.optionalPath(in.Chip)); err != nil {
		return nil, nil, err
	}
	if n.Exod, err = s.executor(in.Confinement); err != nil {
		return nil, nil, err
	}
	c := &cluster.Cluster{Model: &fleet.Fleet{Node: n, Self: fleet.Peer{Arch: runtime.GOARCH, FleetTier: "mothership"}}}
	c.DB, err = d.open(ctx)
	return c.Model, c, err
}
