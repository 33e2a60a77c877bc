package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strings"

	"steersman/internal/cluster"
	"steersman/internal/fault"
	"steersman/internal/fleet"
	"steersman/internal/git"
	"steersman/internal/govern"
	"steersman/internal/ledger"
	"steersman/internal/postgres"
	"steersman/internal/sandbox"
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
	db, err := d.open(ctx)
	if err != nil {
		return nil, err
	}
	if d.tenant == "" {
		names, err := db.Tenants(ctx)
		return nil, cmp.Or(err, error(fault.Input("no tenant is named; the database has %s", cmp.Or(strings.Join(names, ", "), "none yet")).Next("add --tenant NAME")))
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
	if d == nil && len(in.Checkouts) > 0 {
		return nil, nil, fault.Input("--checkout is for a node with --database; any other runs the automations of the checkout that it is in")
	} else if d == nil {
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
	c := &cluster.Cluster{Clear: s.clearTenantPerk, Model: &fleet.Fleet{Node: n, Self: fleet.Peer{Arch: runtime.GOARCH, FleetTier: "mothership"}}}
	if err := d.keepPassword(ctx, n.Exod.Unconfined); err != nil {
		return nil, nil, err
	}
	if c.DB, err = d.open(ctx); err != nil {
		return nil, nil, err
	}
	ticks, err := s.ticks(ctx, c, in)
	indexing, summaries, settingsErr := recallWork()
	c.Works = map[string]postgres.Work{"automation.tick": ticks, "recall.index": indexing, "recall.summarise": summaries}
	return c.Model, c, cmp.Or(err, settingsErr)
}

// keepPassword refuses one on the command line, if a tenant's step could read it there.
func (d *database) keepPassword(ctx context.Context, unconfined bool) error {
	onCommandLine := slices.ContainsFunc(os.Args, func(arg string) bool { return strings.HasSuffix(arg, d.url) })
	if u, err := url.Parse(d.url); !onCommandLine || unconfined {
		return nil
	} else if err == nil && !strings.Contains(u.User.String(), ":") && !strings.Contains(d.url, "password") {
		return nil
	}
	if support, err := sandbox.Probe(ctx); err != nil || support.Level == sandbox.Full {
		return nil // with no sandbox, no step runs here
	}
	return fault.Refuse("on this machine a step can read the node's command line, and the database's password is in it").
		Next("put the address in STEER_DATABASE_URL, or the password in PGPASSWORD")
}

// ticks is the job that runs what is due, for each tenant whose checkout the node has.
func (s *Session) ticks(ctx context.Context, c *cluster.Cluster, in NodeInput) (w postgres.Work, err error) {
	checkouts := map[string]string{}
	for _, pair := range in.Checkouts {
		tenant, dir, _ := strings.Cut(pair, "=")
		if dir == "" || checkouts[tenant] != "" {
			return w, fault.Input("--checkout takes TENANT=DIR, once for each tenant, and %q is not that", pair)
		}
		if _, err := c.DB.Tenant(ctx, tenant); err != nil {
			return w, err
		}
		if _, err := git.Find(s.Path(dir)); err != nil {
			return w, fault.Input("--checkout %s: %w", pair, err)
		}
		checkouts[tenant], w.Tenants, w.Every = s.Path(dir), append(w.Tenants, tenant), tickEvery
	}
	w.Do = func(ctx context.Context, l *postgres.Ledger, _ json.RawMessage) (any, error) {
		if checkouts[l.Tenant()] == "" { // another node has it, and takes a later tick
			return nil, nil
		}
		own := &Session{Dir: checkouts[l.Tenant()], Actor: s.Actor, Remarks: io.Discard, opened: []io.Closer{l}}
		ticked, err := AutomationTick.Call(ctx, own, TickInput{in.Confinement})
		if err == nil {
			for _, line := range ticked.Lines() {
				c.Log.Info("automation", "tenant", l.Tenant(), "report", line)
			}
		}
		return nil, errors.Join(err, own.Close())
	}
	return w, nil
}
