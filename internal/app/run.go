package app

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"steersman/internal/chip"
	"steersman/internal/exod"
	"steersman/internal/fault"
	"steersman/internal/fleet"
	"steersman/internal/govern"
	"steersman/internal/govern/client"
	"steersman/internal/home"
	"steersman/internal/policy"
)

// NodeAddress says which node to call. The environment fills in what it leaves out.
type NodeAddress struct {
	URL       string `json:"url,omitempty"`
	TokenFile string `json:"token_file,omitempty"`
	AuthKey   string `json:"auth_key,omitempty"`
	CA        string `json:"ca,omitempty"`
}

func (a NodeAddress) dial(s *Session, variable, usual string) (*client.Remote, error) {
	token := strings.TrimSpace(os.Getenv("GOVD_TOKEN"))
	if file := cmp.Or(a.TokenFile, os.Getenv("GOVD_TOKEN_FILE")); token == "" && file != "" {
		var err error
		if token, err = client.ReadToken(s.Path(file)); err != nil {
			return nil, err
		}
	}
	remote, err := client.Dial(cmp.Or(a.URL, os.Getenv(variable), usual), token, s.optionalPath(a.CA))
	if err != nil {
		return nil, err
	}
	if login, ok := s.loginAt(remote.URL); ok {
		if token == "" && a.AuthKey == "" {
			remote.Token = login.Token
		}
		if a.CA == "" {
			err = remote.Trust([]byte(login.CA))
		}
	}
	if err != nil || a.AuthKey == "" {
		return remote, err
	}
	seed, err := readKey(s.Path(a.AuthKey))
	if err != nil {
		return nil, err
	}
	remote.Key, remote.Tenant = ed25519.NewKeyFromSeed(seed), os.Getenv("STEER_TENANT")
	return remote, nil
}

// RunInput is a perk to run.
type RunInput struct {
	client.Request
	RunMeans
	// AtCommandLine lifts the limits on what a local run may open, and allows
	// RunMeans and a RecordStore. A caller that speaks JSON cannot set it, and is
	// held to the checkout and to what the signed policy grants.
	AtCommandLine bool `json:"-"`
}

// RunMeans is where and how it runs.
type RunMeans struct {
	NodeAddress
	Confinement
	Task        string `json:"ledger,omitempty"` // a task-ledger.json; what the request itself says comes first
	Chip        string `json:"chip,omitempty"`
	Attestation string `json:"attestation,omitempty"`
	ProofKey    string `json:"proof_key,omitempty"`
}

// Run claims a perk and takes it through its steps: on the node at the URL, or
// with no server at all.
var Run = offer(anyAgent, define("run", Anyone, func(ctx context.Context, s *Session, in RunInput) (*client.Report, error) {
	if !in.AtCommandLine && (in.RunMeans != RunMeans{} || in.RecordStore != "") {
		return nil, fault.Refuse("an agent that steer has started can name only a skill, a perk, its values and --approve")
	}
	q, err := in.request(s)
	if err != nil {
		return nil, err
	}
	c := &client.Client{Dir: filepath.Join(home.State(), "runs")}
	if s.guest == nil && cmp.Or(in.URL, os.Getenv("GOVD_URL")) != "" {
		remote, err := in.dial(s, "GOVD_URL", "")
		if err != nil {
			return nil, err
		}
		defer remote.Close()
		if err := in.equip(ctx, s, c, remote); err != nil {
			return nil, err
		}
		q.Delegated = q.Delegated || !in.AtCommandLine // a cooperative step would run here, past the limits
		return c.Run(ctx, q)
	}
	if in.Attestation+in.ProofKey+in.TokenFile+in.AuthKey+in.CA != "" {
		return nil, fault.Input("a token, key, attestation or certificate is for a node, and none is named").Next("add --url")
	}
	if chip.Name(q.Skill) == "cws-fleet" && q.Perk == "deploy" { // said before a human is asked to sign it
		return nil, fleet.ErrNoParent
	}
	f, err := s.node(ctx, in.Chip, in.Confinement)
	if err != nil {
		return nil, err
	}
	n := f.Node
	if n.InProcess = true; in.AtCommandLine {
		n.Limits = func(context.Context) (*exod.Limits, error) { return nil, nil }
	}
	c.Link, c.Scope, c.Registry = client.InProcess{Node: n}, n.Ledger.Name()+" "+s.Dir, n.Chip
	report, err := c.Run(ctx, q)
	if err == nil && report.Waiting {
		if f, _ := n.Policy(ctx); f != nil && len(f.Chain) == 0 {
			report.SetOutcome(fault.Wait("run %s is destructive, and no approver is set up to sign it", report.Run).
				Next("in a repository, a human runs `steer install` and `steer approver add NAME`; then repeat this command"))
		}
	}
	return report, err
}))

// request joins the input with the task-ledger that it names.
func (in RunInput) request(s *Session) (q client.Request, err error) {
	if q = in.Request; in.Task != "" {
		task, err := client.ReadTask(s.Path(in.Task))
		if err != nil {
			return q, err
		}
		maps.Copy(task.Values, q.Values)
		q.Skill, q.Perk, q.Values = cmp.Or(q.Skill, task.Skill), cmp.Or(q.Perk, task.Perk), task.Values
		q.Cargo, q.Traceparent, q.RecordStore = cmp.Or(q.Cargo, task.Cargo), cmp.Or(q.Traceparent, task.Traceparent), cmp.Or(q.RecordStore, task.RecordStore)
	}
	if user, err := os.UserHomeDir(); err == nil && strings.HasPrefix(q.RecordStore, "~/") {
		q.RecordStore = user + q.RecordStore[1:]
	}
	// It is made first, so that a run never ends with nowhere to put its outputs.
	if q.RecordStore = s.optionalPath(q.RecordStore); q.RecordStore != "" {
		if err := os.MkdirAll(q.RecordStore, 0o700); err != nil {
			return q, fault.Input("the folder for the outputs: %w", err)
		}
	}
	return q, nil
}

// equip readies a client for a remote node.
func (in RunMeans) equip(ctx context.Context, s *Session, c *client.Client, remote *client.Remote) (err error) {
	c.Link, c.TokenSHA = remote, remote.TokenSHA()
	c.Scope = remote.URL + " " + c.TokenSHA + " " + s.Dir
	if in.Attestation != "" {
		if err := client.ReadJSON(s.Path(in.Attestation), &c.Attestation); err != nil {
			return err
		}
		if c.Attestation == nil || len(c.Attestation.Signatures) == 0 {
			return fault.Input("%s is not a signed envelope", in.Attestation).Next("steer principal attest --help")
		}
	}
	if in.ProofKey != "" {
		seed, err := readKey(s.Path(in.ProofKey))
		if err != nil {
			return err
		}
		c.ProofKey = ed25519.NewKeyFromSeed(seed)
	}
	if c.Registry, err = s.Chip(ctx, s.optionalPath(in.Chip)); err != nil {
		return err
	}
	c.Exod, err = s.executor(in.Confinement)
	return err
}

// Discover compares the caller's chip with a node's.
var Discover = define("run --discover", Anyone, func(ctx context.Context, s *Session, in RunMeans) (*client.Comparison, error) {
	remote, err := in.dial(s, "GOVD_URL", "http://127.0.0.1:5773")
	if err != nil {
		return nil, err
	}
	defer remote.Close()
	own, err := s.Chip(ctx, s.optionalPath(in.Chip))
	if err != nil {
		return nil, err
	}
	return remote.Discover(ctx, own)
})

// readRun returns the run with an id from the store, or else the record in a file.
func (s *Session) readRun(ctx context.Context, idOrFile string) (r *govern.Run, err error) {
	if !govern.IsRunID(idOrFile) {
		r = &govern.Run{}
		if err = client.ReadJSON(s.Path(idOrFile), r); err == nil && !govern.IsRunID(r.ID) {
			err = fault.Input("%s is not the record of a run", idOrFile)
		}
		return r, err
	}
	store, err := s.nodeLedger(ctx, false)
	if err != nil {
		return nil, err
	}
	return govern.ReadRun(ctx, store, idOrFile)
}

// RunShow returns the record of a run.
var RunShow = define("run show", Anyone, func(ctx context.Context, s *Session, in ID) (*govern.Run, error) { return s.readRun(ctx, in.ID) })

// RunVerifyInput names a run, and the exod key that must have signed it: by default this machine's.
type RunVerifyInput struct {
	ID    string `json:"id"`
	KeyID string `json:"key"`
}

// RunVerified is what held.
type RunVerified struct {
	Run   string   `json:"run_id"`
	OK    bool     `json:"ok"`
	Found []string `json:"found"`
}

// RunVerify checks a run's record offline.
var RunVerify = define("run verify", Anyone, func(ctx context.Context, s *Session, in RunVerifyInput) (out RunVerified, err error) {
	r, err := s.readRun(ctx, in.ID)
	if err != nil {
		return out, err
	}
	if in.KeyID == "" {
		key, err := exod.Key()
		if err != nil {
			return out, err
		}
		in.KeyID = exod.KeyID(key.Public().(ed25519.PublicKey))
	}
	var chain policy.Chain
	if _, err := s.Repo(); err == nil && r.Destructive {
		f, err := s.policy(ctx)
		if err != nil {
			return out, err
		}
		chain = f.Chain
	}
	found, err := r.Verify(in.KeyID, chain)
	return RunVerified{r.ID, err == nil, found}, err
})
