package app

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"steersman/internal/chip"
	"steersman/internal/cluster"
	"steersman/internal/exod"
	"steersman/internal/fault"
	"steersman/internal/fleet"
	"steersman/internal/govern"
	"steersman/internal/govern/client"
	"steersman/internal/home"
	"steersman/internal/ledger"
	"steersman/internal/policy"
	"steersman/internal/sandbox"
)

func exodDir() string { return filepath.Join(home.State(), "exod") }

// nodeStore returns the store that keeps principals and runs, and makes it if
// there never was one. Outside any project that is the user's own.
func (s *Session) nodeStore() (*ledger.Store, error) {
	defer s.register() // a node's session may not close for months
	if runs, err := s.runStore(ledger.Create); runs != nil || err != nil {
		return runs, err
	}
	store, err := s.store(ledger.Open)
	if !errors.Is(err, ledger.ErrNoStore) {
		return store, err
	}
	if _, err := s.Repo(); err != nil && s.Store == "" && os.Getenv("CYBEROS_STORE") == "" {
		s.Store = filepath.Join(home.State(), "node", "store")
	}
	return s.store(ledger.Create)
}

// executor returns an exod whose relative paths start from the caller's folder.
func (s *Session) executor(c Confinement) (e *exod.Exod, err error) {
	e = &exod.Exod{Dir: exodDir(), Base: s.Dir, Clear: s.clearPerk}
	if dir, err := s.storeDir(); err == nil {
		e.Hidden = []string{dir}
	}
	if e.Unconfined, err = c.asked(); err != nil {
		return nil, err
	}
	if s.guest != nil {
		e.Unconfined = s.guest.unconfined
		if s.guest.shipped() {
			e.Loan = exod.Loan{Checkout: s.guest.checkout, Objects: filepath.Join(s.guest.home.Common, "objects")}
			if e.Loan.Checkout, err = filepath.EvalSymlinks(e.Loan.Checkout); err != nil {
				return nil, err
			}
		}
	}
	e.Key, err = exod.Key()
	return e, err
}

// node returns the caller's node with its fleet, not yet served.
func (s *Session) node(ctx context.Context, chipDir string, c Confinement) (*fleet.Fleet, error) {
	store, err := s.nodeStore()
	if err != nil {
		return nil, err
	}
	n := &govern.Node{Ledger: store, Principals: govern.NewRegistry(store)}
	if n.Chip, err = s.Chip(ctx, s.optionalPath(chipDir)); err != nil {
		return nil, err
	}
	if n.Exod, err = s.executor(c); err != nil {
		return nil, err
	}
	// A session serves one call at a time, so these take what they need of it now.
	folder, root := s.Dir, ""
	if repo, err := s.home(); err == nil {
		caller, _ := s.Repo() // home has found it
		folder, root = caller.Root, repo.Root
	}
	n.Policy = func(ctx context.Context) (*policy.InForce, error) {
		if root == "" {
			return policy.Pinned(ctx, store) // a team's, if the store is one
		}
		return policy.Load(ctx, root, store)
	}
	n.Limits = func(ctx context.Context) (*exod.Limits, error) {
		if root == "" { // only a checkout's own policy opens more of this machine
			return usualLimits(folder, new(policy.InForce)), nil
		}
		f, err := n.Policy(ctx)
		if err != nil {
			return nil, err
		}
		return usualLimits(folder, f), nil
	}
	f := &fleet.Fleet{Node: n, Dir: filepath.Join(home.State(), "fleet"), Self: fleet.Peer{Arch: runtime.GOARCH, FleetTier: "mothership"}}
	n.Native = f.Native
	f.HTTP, err = client.HTTP("")
	return f, err
}

// usualLimits is a folder, and what the signed policy grants to every sandbox.
func usualLimits(folder string, f *policy.InForce) *exod.Limits {
	var g sandbox.Grants
	if len(f.Chain) > 0 {
		g = f.Sandbox
	}
	l := &exod.Limits{Read: g.Read, Write: g.Write, Hosts: g.Hosts, Services: g.Services}
	user, err := os.UserHomeDir()
	if err == nil {
		user, err = filepath.EvalSymlinks(user)
	}
	if err == nil && !sandbox.CoversPath([]string{folder}, user) { // a whole home is too much to grant unasked
		l.Write = append(slices.Clip(l.Write), folder)
	}
	return l
}

func (s *Session) optionalPath(path string) string {
	if path == "" {
		return ""
	}
	return s.Path(path)
}

// NodeInput is what an operator chooses for a node.
type NodeInput struct {
	Confinement
	Settings   govern.Settings
	Chip       string
	Prices     []string // WHAT=CREDITS
	IssuerFile string
	VaultFile  string
	Cargo      string
	Hide       []string
	Self       fleet.Peer
	Roster     string
	CA         string
	Checkouts  []string // TENANT=DIR
}

// Served is a node that is ready to listen. It lasts as long as the session.
type Served struct {
	Fleet        *fleet.Fleet     `json:"-"`
	Cluster      *cluster.Cluster `json:"-"` // nil unless it serves a database; Fleet then has no ledger
	MonitorToken string           `json:"-"`
	MonitorFile  string           `json:"-"` // holds it, unless the environment gave it
}

// OpenNode prepares the node that `steer serve` puts on the network.
var OpenNode = define("serve", Anyone, func(ctx context.Context, s *Session, in NodeInput) (out Served, err error) {
	if err := errors.Join(in.Settings.Mode.Check(), in.Self.FleetTier.Check()); err != nil {
		return out, err
	}
	f, team, err := s.nodeToServe(ctx, in)
	if err != nil {
		return out, err
	}
	s.register()             // the session lasts as long as the node
	host, _ := os.Hostname() // a node can do without
	in.Self.Name, in.Self.Arch, in.Self.FleetTier = cmp.Or(in.Self.Name, host, "node"), f.Self.Arch, cmp.Or(in.Self.FleetTier, f.Self.FleetTier)
	n := f.Node
	n.Settings, f.Self, f.Roster = in.Settings, in.Self, s.optionalPath(in.Roster)
	n.Mode, n.Prices, n.Exod.Cargo = cmp.Or(n.Mode, govern.Delegated), govern.Prices{}, s.optionalPath(in.Cargo)
	for _, path := range in.Hide {
		n.Exod.Hidden = append(n.Exod.Hidden, s.Path(path))
	}
	for _, price := range in.Prices {
		what, credits, _ := strings.Cut(price, "=")
		if n.Prices[what], err = govern.ParseAmount(credits); err != nil {
			return out, fault.Input("--price takes WHAT=CREDITS: %w", err)
		}
	}
	if info, err := os.Stat(n.Exod.Cargo); in.Cargo != "" && (err != nil || !info.IsDir()) {
		return out, fault.Input("--cargo: %s is not a folder", in.Cargo)
	}
	if in.IssuerFile != "" {
		if n.Issuer, err = readKey(s.Path(in.IssuerFile)); err != nil {
			return out, err
		}
	} else if n.NeedAttestation {
		return out, fault.Input("--require-attestation needs --acl-issuer")
	}
	if path := s.optionalPath(in.VaultFile); path != "" {
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 {
			return out, fault.Refuse("others can open the vault %s", path).Next("chmod 600 %s", chip.Quote(path))
		}
		if client.ReadJSON(path, &n.Exod.Vault) != nil { // its error could quote a secret
			return out, fault.Input(`the vault %s must be a readable file of {"ID": "SECRET", …}`, path)
		}
		n.Exod.Hidden = append(n.Exod.Hidden, path)
	}
	if f.HTTP, err = client.HTTP(s.optionalPath(in.CA)); err != nil {
		return out, err
	}
	if out = (Served{Fleet: f, Cluster: team, MonitorToken: os.Getenv("GOVD_MONITOR_TOKEN")}); out.MonitorToken != "" {
		return out, nil
	}
	const name = "monitor.token"
	secret, err := exod.Secret(name)
	out.MonitorToken, out.MonitorFile = hex.EncodeToString(secret), filepath.Join(home.Config(), name)
	return out, err
})

func readKey(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err == nil {
		data, err = exod.ParseKey(data)
	}
	if err != nil {
		return nil, fault.Input("%s: %w", path, err)
	}
	return data, nil
}
