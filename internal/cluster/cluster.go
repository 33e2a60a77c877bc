// Package cluster makes a node one of many on a team's database. Each tenant
// gets a governor of its own, and each step goes to an exod that can run it.
package cluster

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"steersman/internal/exod"
	"steersman/internal/fault"
	"steersman/internal/fleet"
	"steersman/internal/govern"
	"steersman/internal/home"
	"steersman/internal/ledger"
	"steersman/internal/policy"
	"steersman/internal/postgres"
)

// Cluster is this node's part. After Start it is safe for concurrent use.
type Cluster struct {
	DB *postgres.DB
	// Model is what every tenant's node is made from. It has no ledger.
	Model *fleet.Fleet
	// Works are more jobs for the queue, by name.
	Works map[string]postgres.Work
	// Clear is the Clear of each tenant's exod, given that tenant's ledger.
	Clear func(ctx context.Context, l ledger.Ledger, values map[string]string) error
	// These are set by Start.
	Queue *postgres.Queue
	Log   *slog.Logger

	home    string // the address of its exod
	started chan struct{}
	tenants sync.Map // of name to *fleet.Fleet
	pace    pace
}

// Start takes work from the queue, as the exod at an address.
func (c *Cluster) Start(ctx context.Context, exodURL string, log *slog.Logger) (err error) {
	c.home, c.Log, c.started = exodURL, log, make(chan struct{})
	if err := os.MkdirAll(filepath.Join(c.Model.Node.Exod.Base, "tenants"), 0o700); err != nil {
		return fault.Break("the folder for the tenants' files: %w", err).Next("start the node in a folder that it can write, or name one with -C")
	}
	works := map[string]postgres.Work{stepJob: {Do: work(c, c.takeStep)}, watchJob: {Do: work(c, c.watch)}}
	maps.Copy(works, c.Works)
	defer close(c.started)
	c.Queue, err = c.DB.StartQueue(ctx, c.home, exod.Slots, works, log)
	return err
}

// work gives a job its tenant's node, and its args.
func work[Args any](c *Cluster, do func(context.Context, *govern.Node, Args) (any, error)) func(context.Context, *postgres.Ledger, json.RawMessage) (any, error) {
	return func(ctx context.Context, l *postgres.Ledger, data json.RawMessage) (any, error) {
		<-c.started
		var args Args
		f, err := c.Tenant(ctx, l.Tenant())
		if err == nil {
			err = json.Unmarshal(data, &args)
		}
		if err != nil {
			return nil, err
		}
		return do(ctx, f.Node, args)
	}
}

func exodDirs() string { return filepath.Join(home.State(), "tenants") }

// Tenant returns a tenant's node, or postgres.ErrNoTenant.
func (c *Cluster) Tenant(ctx context.Context, name string) (*fleet.Fleet, error) {
	if f, ok := c.tenants.Load(name); ok {
		return f.(*fleet.Fleet), nil
	}
	l, err := c.DB.Tenant(ctx, name)
	if err != nil {
		return nil, err
	}
	model := c.Model.Node
	n := &govern.Node{Settings: model.Settings, Chip: model.Chip, Ledger: l, Principals: govern.NewRegistry(l)}
	if n.Exod, err = executor(model.Exod, name); err != nil {
		return nil, err
	}
	n.Exod.Clear = func(ctx context.Context, values map[string]string) error { return c.Clear(ctx, l, values) }
	n.Principals.Team = true
	n.Policy = func(ctx context.Context) (*policy.InForce, error) { return policy.Pinned(ctx, l) }
	// A tenant signs its own policy, so that can grant nothing of a machine that others share.
	n.Limits = func(context.Context) (*exod.Limits, error) { return &exod.Limits{Write: []string{n.Exod.Base}}, nil }
	n.Place = govern.Place{Tenant: name, Home: c.home, Instance: c.Queue.Instance, Watch: func(ctx context.Context, run string, step int) error {
		return c.addWatch(ctx, name, run, step)
	}}
	f, _ := c.tenants.LoadOrStore(name, &fleet.Fleet{Node: n, Self: c.Model.Self, Health: c.Model.Health, Roster: c.Model.Roster, HTTP: c.Model.HTTP})
	return f.(*fleet.Fleet), nil
}

// executor returns a tenant's exod, which has its own folders and its own part of the vault.
func executor(model *exod.Exod, tenant string) (*exod.Exod, error) {
	e := model.Sibling(filepath.Join(exodDirs(), tenant), filepath.Join(model.Base, "tenants", tenant))
	for key, secret := range model.Vault {
		if id, own := strings.CutPrefix(key, tenant+"/"); own && e.Vault == nil {
			e.Vault = map[string]string{id: secret}
		} else if own {
			e.Vault[id] = secret
		}
	}
	if model.Cargo != "" {
		e.Cargo = filepath.Join(model.Cargo, tenant)
		if err := os.MkdirAll(e.Cargo, 0o700); err != nil {
			return nil, err
		}
	}
	return e, os.MkdirAll(e.Base, 0o700)
}

// Sweep removes every tenant's old values and outputs.
func (c *Cluster) Sweep() {
	for _, f := range c.tenants.Range {
		f.(*fleet.Fleet).Node.Exod.Sweep()
	}
	folders, _ := os.ReadDir(exodDirs()) // there may be none
	for _, folder := range folders {
		(&exod.Exod{Dir: filepath.Join(exodDirs(), folder.Name())}).Sweep()
	}
}
