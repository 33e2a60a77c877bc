package fleet

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"steersman/internal/chip"
	"steersman/internal/disk"
	"steersman/internal/exod"
	"steersman/internal/govern"
	"steersman/internal/govern/client"
	"steersman/internal/ledger"
	"steersman/internal/sandbox"
)

const (
	skillID     = "cws:cws-fleet"
	maxChildren = 16
	minToken    = 16
	startTime   = 30 * time.Second
	// tendEvery is how soon a child stops once its owner's token, or its entry, is gone.
	tendEvery = 500 * time.Millisecond
)

// ErrNoParent refuses a deploy where no node is being served.
var ErrNoParent = refusal("no_parent", "a child lives as long as its parent, so start `steer serve` and claim there with --url")

// child is what the roster keeps of a node that this one started.
type child struct {
	Run        string `json:"run_id"` // that deployed it; names its folder
	Owner      string `json:"owner"`
	OwnerToken string `json:"owner_token_sha"`
	Port       int    `json:"port"` // as asked for; 0 lets the system pick
}

// Native returns what does the perks of the built-in cws-fleet, and nil for any
// other skill. The node does them itself, since only it knows its tier, its
// chip and the caller's rights.
func (f *Fleet) Native(skill *chip.Skill) exod.Native {
	if skill.ID != skillID {
		return nil
	}
	if own, problem := chip.Builtin().Find(skillID); problem != nil || own.SHA != skill.SHA {
		return nil
	}
	return func(ctx context.Context, j exod.Job, values map[string]string, record string, stdout io.Writer) error {
		perk := map[string]func(context.Context, exod.Job, map[string]string) (map[string]any, error){"deploy": f.deploy, "status": f.status, "down": f.down}
		out, err := perk[j.Perk.ID](ctx, j, values)
		if err != nil {
			id, _, _ := strings.Cut(err.Error(), ":")
			out = map[string]any{"status": "refused", "reason": id}
		} else {
			out["status"] = "ok"
		}
		out["tool"] = "cws_fleet_" + j.Perk.ID
		data, jsonErr := json.Marshal(out)
		_, _ = fmt.Fprintf(stdout, "%s\n", data) // it is kept in memory
		return cmp.Or(err, jsonErr, os.WriteFile(filepath.Join(record, j.Perk.ID+".json"), append(data, '\n'), 0o600))
	}
}

func (f *Fleet) status(ctx context.Context, _ exod.Job, _ map[string]string) (map[string]any, error) {
	nodes, err := f.Nodes(ctx)
	return map[string]any{"nodes": nodes, "count": len(nodes)}, err
}

func (f *Fleet) principal(ctx context.Context, name string) (*govern.Principal, error) {
	if name == govern.Local {
		return govern.Nobody(), nil
	}
	return f.Node.Principals.Named(ctx, name)
}

func (f *Fleet) deploy(ctx context.Context, j exod.Job, values map[string]string) (map[string]any, error) {
	e := entry{Peer: Peer{Name: values["NODE_NAME"], Role: values["ROLE"], Arch: f.Self.Arch, FleetTier: Tier(values["CHILD_TIER"])}}
	port, portErr := strconv.ParseUint(cmp.Or(values["PORT"], "0"), 10, 16)
	token, tokenErr := client.ReadToken(values["TOKEN_FILE"])
	switch {
	case f.Health == nil:
		return nil, ErrNoParent
	case govern.CheckName(e.Name) != nil:
		return nil, refusal("bad_node_name", "%v", govern.CheckName(e.Name))
	case portErr != nil:
		return nil, refusal("bad_port", "PORT is from 0 to 65535")
	case tokenErr != nil || len(token) < minToken:
		return nil, refusal("token_file_required", "TOKEN_FILE must hold one token of at least %d characters", minToken)
	case f.crowded():
		return nil, refusal("too_many_children", "a node runs at most %d", maxChildren)
	case f.Node.NeedAttestation:
		return nil, refusal("acl_not_subset", "this node demands attestations, and a child would not")
	}
	caller, err := f.principal(ctx, j.Principal)
	if err = cmp.Or(err, checkTiers(f.Self.FleetTier, e.FleetTier)); err != nil {
		return nil, err
	}
	c, err := childChip(f.Node.Chip, values)
	if err != nil {
		return nil, err
	}
	p, err := childPrincipal(f.Node.Settings, caller, c, values)
	if err != nil {
		return nil, err
	}
	credits, err := govern.ParseAmount(cmp.Or(values["CREDITS"], "0"))
	if err != nil {
		return nil, refusal("bad_credits", "%v", err)
	}
	p.TokenSHA, p.Limits = govern.Digest(token), j.Limits
	e.Child = &child{Run: j.Run, Owner: caller.Name, OwnerToken: caller.TokenSHA, Port: int(port)}
	if err := f.furnish(ctx, e, c, p, credits); err != nil {
		return nil, errors.Join(refusal("compose_failed", "%v", err), os.RemoveAll(f.folder(e)))
	}
	// Nobody is told its address until it is paid for and on the roster.
	stop, err := f.start(&e)
	if err == nil {
		if err = amend(ctx, f.Node.Ledger, caller.Name, opJoined, e, vacant); err == nil && caller.Metered {
			if err = f.Node.Transfer(ctx, caller.Name, credits, "node "+e.Name); err != nil {
				err = errors.Join(err, Remove(ctx, f.Node.Ledger, caller.Name, e.Name))
			}
		}
		err = f.adopt(e, stop, err)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(f.folder(e)))
	}
	return map[string]any{
		"node": e.Name, "url": e.URL, "fleet_tier": e.FleetTier, "parent_fleet_tier": f.Self.FleetTier, "chip_sha": c.SHA(), "skills": c.IDs(),
		"principal": p.Name, "acl": p.ACL, "exec_mode": p.ExecMode, "registered": true, "store": filepath.Join(f.folder(e), "store"),
	}, nil
}

func (f *Fleet) crowded() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.running) >= maxChildren
}

func (f *Fleet) folder(e entry) string { return filepath.Join(f.Dir, e.Child.Run) }

// furnish writes a child's chip, and a store with its one principal.
func (f *Fleet) furnish(ctx context.Context, e entry, c *chip.Chip, p *govern.Principal, credits govern.Amount) error {
	if err := c.Export(filepath.Join(f.folder(e), "chip")); err != nil {
		return err
	}
	store, err := ledger.Create(filepath.Join(f.folder(e), "store"))
	if err != nil {
		return err
	}
	return errors.Join(govern.NewRegistry(store).Add(ctx, e.Child.Owner, p, credits), store.Close())
}

// start runs a child, and fills its address in once it listens.
func (f *Fleet) start(e *entry) (stop func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	dir, x := f.folder(*e), f.Node.Exod
	unlock, err := disk.TryLock(filepath.Join(dir, "lock")) // another node on this store may have it running
	if err != nil {
		return nil, err
	}
	args := []string{
		self, "serve", "--json", "--chip=" + filepath.Join(dir, "chip"), "--store=" + filepath.Join(dir, "store"),
		"--listen=127.0.0.1:" + strconv.Itoa(e.Child.Port), "--fleet-listen=127.0.0.1:0", "--exod-listen=127.0.0.1:0",
		"--name=" + e.Name, "--fleet-tier=" + string(e.FleetTier), "--unconfined=" + strconv.FormatBool(x.Unconfined),
	}
	for _, path := range x.Hidden {
		args = append(args, "--hide="+path)
	}
	for what, price := range f.Node.Prices {
		args = append(args, fmt.Sprintf("--price=%s=%s", what, price))
	}
	ctx, cancel := context.WithCancel(f.life)
	said, says := io.Pipe()
	var complaint bytes.Buffer
	ended := make(chan struct{})
	f.children.Go(func() {
		defer close(ended)
		defer unlock()
		// A node confines its own steps, which it could not do as well from inside a sandbox.
		_, err := sandbox.Run(ctx, sandbox.Command{
			Args: args, Dir: x.Base, Unconfined: true, Unset: []string{"GOVD_*", "FLEETD_*", "CYBERWARE_*"}, Stdout: says, Stderr: limited{&complaint},
		})
		_ = says.CloseWithError(err)
	})
	stop = func() { cancel(); <-ended }
	defer time.AfterFunc(startTime, cancel).Stop()
	var up struct{ URL string }
	line, _ := bufio.NewReader(said).ReadBytes('\n') // what it lacks shows below
	go func() { _, _ = io.Copy(io.Discard, said) }()
	if json.Unmarshal(line, &up) != nil || up.URL == "" {
		stop()
		return nil, refusal("health_timeout", "the child did not come up: %s", strings.TrimSpace(complaint.String()))
	}
	e.URL = up.URL
	return stop, nil
}

// limited keeps the start of what a child complains of.
type limited struct{ kept *bytes.Buffer }

func (l limited) Write(p []byte) (int, error) {
	l.kept.Write(p[:min(len(p), 4<<10-l.kept.Len())])
	return len(p), nil
}

// adopt keeps a started child until it is to stop or, after an error, stops it now.
func (f *Fleet) adopt(e entry, stop func(), err error) error {
	if err != nil {
		stop()
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.running[e.Child.Run] = stop
	return nil
}

func (f *Fleet) down(ctx context.Context, j exod.Job, values map[string]string) (map[string]any, error) {
	name := values["NODE_NAME"]
	err := amend(ctx, f.Node.Ledger, j.Principal, opLeft, entry{Peer: Peer{Name: name}}, func(old *entry, _ int) error {
		if old == nil || old.Child == nil || old.Child.Owner != j.Principal && j.Principal != govern.Local {
			return refusal("no_such_child", "the caller has deployed no node of that name")
		}
		return nil
	})
	return map[string]any{"node": name, "removed": true}, cmp.Or(err, f.tend(ctx))
}
