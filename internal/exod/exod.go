// Package exod runs the steps of governed runs, confined, and signs what it saw.
//
// It alone holds a run's values and outputs. A client hands them over and
// collects them on exod's own channel, and govd learns only digests, exit codes
// and the tags of refusals.
package exod

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"steersman/internal/chip"
	"steersman/internal/fault"
	"steersman/internal/sandbox"
)

// Slots is how many steps run at once. Others wait their turn.
const Slots = 32

// cargoAt is where a step finds the cargo folder.
const cargoAt = "/cyberware_cargo"

// Exod is one machine's executor. It is safe for concurrent use.
type Exod struct {
	Dir        string             // private; holds workspaces
	Base       string             // where relative paths start
	Key        ed25519.PrivateKey // signs results
	Hidden     []string           // closed to every step
	Unconfined bool
	Vault      map[string]string // secrets, by the ids that perks list as credentials
	Cargo      string            // a folder for claims that ask for cargo
	Loan       Loan              // if the caller is a shipped agent
	// Clear, if set, is asked before a step starts, and keeps it from sending its values anywhere with an error.
	Clear func(ctx context.Context, values map[string]string) error

	mu     sync.Mutex
	held   map[string]*holding
	heldBy map[string]int
	slots  chan struct{}
}

func (e *Exod) turns() chan struct{} {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.slots == nil {
		e.slots = make(chan struct{}, Slots)
	}
	return e.slots
}

// Sibling returns an exod with e's key, confinement and slots, and with nothing that e holds.
func (e *Exod) Sibling(dir, base string) *Exod {
	return &Exod{Dir: dir, Base: base, Key: e.Key, Hidden: e.Hidden, Unconfined: e.Unconfined, slots: e.turns()}
}

// Loan is a shipped agent's checkout, which values may name though it lies in steer's own folder.
type Loan struct {
	Checkout string
	Objects  string // the git objects that it borrows, and that the agent can read
}

// Native does a perk's work in place of its scripts, and writes its outputs in
// record. It is for work that the node itself must do.
type Native func(ctx context.Context, j Job, values map[string]string, record string, stdout io.Writer) error

// Job is a run, as govd blessed it.
type Job struct {
	Run       string
	Principal string
	Perk      *chip.Perk
	Keys      []string // as claimed
	Limits    *Limits
	Cargo     string // "", "ro" or "rw"
	ValuesSHA string // if set, the only values that it may have
	Elsewhere bool   // the caller runs it, so its paths mean nothing here
	Native    Native
	Record    string // if set, the folder that its steps write, in place of one that exod keeps
}

// Step is a job whose values have just passed every check.
type Step struct {
	ValuesSHA string

	exod    *Exod
	job     Job
	values  Values
	binding *chip.Binding
}

// Prepare checks the job's values again, as things now stand.
func (e *Exod) Prepare(j Job) (*Step, error) {
	e.mu.Lock()
	h := e.held[j.Run]
	e.mu.Unlock()
	if h == nil && len(j.Keys) > 0 {
		return nil, &Refusal{Missing, fault.Input("exod has not been handed the values of this run")}
	} else if h == nil {
		h = &holding{Values: Values{Salt: e.SaltFor(j.Run)}}
	}
	s := &Step{exod: e, job: j}
	var err error
	if s.values, s.binding, err = e.bind(j, h.Values); err != nil {
		return nil, err
	}
	if s.ValuesSHA = s.values.Digest(); j.ValuesSHA != "" && s.ValuesSHA != j.ValuesSHA {
		return nil, changed()
	}
	if j.Elsewhere {
		return s, nil
	}
	if j.Cargo != "" && e.Cargo == "" {
		return nil, &Refusal{"mount:no_cargo", fault.Refuse("this node has no cargo folder")}
	}
	for _, id := range j.Perk.Plan.Credentials {
		if e.Vault == nil {
			return nil, &Refusal{"vault:unavailable", fault.Refuse("the perk needs the credential %s, and there is no vault", id)}
		} else if e.Vault[id] == "" {
			return nil, &Refusal{"vault:resolve_failed", fault.Refuse("the vault lacks the credential %s", id)}
		}
	}
	return s, nil
}

// ResultKind is the kind of envelope that holds a Result.
const ResultKind = "step-result"

// Result is exod's signed word on one step.
type Result struct {
	Run       string `json:"run_id"`
	Principal string `json:"principal"`
	PlanSHA   string `json:"plan_sha"`
	Step      string `json:"step"`
	Status    string `json:"status"` // ok or error
	Exit      int    `json:"exit"`
	ValuesSHA string `json:"values_sha"`
	OutputSHA string `json:"output_sha"` // see OutputSHA
	Sandbox   string `json:"sandbox"`    // the level that held, or "node"
	// Destructive is signed so that a record cannot hide its need of an approval.
	Destructive bool   `json:"destructive"`
	Nonce       string `json:"nonce"`
	Time        string `json:"ts"`
	Meter       Meter  `json:"meter"`
}

// Meter is what a step used.
type Meter struct {
	WallMS int64  `json:"wall_ms"`
	By     string `json:"by"`
}

// Status words an exit code as the protocol does.
func Status(exit int) string {
	if exit == 0 {
		return "ok"
	}
	return "error"
}

// OutputSHA names what a step printed. It is salted, since output repeats values.
func OutputSHA(salt string, stdout []byte) string { return chip.Hash(append([]byte(salt), stdout...)) }

// Run runs step n, counted from 1, and signs how it ended. An error means that
// it did not start. A step that ctx cuts short has failed.
func (s *Step) Run(ctx context.Context, n int) (Result, *Envelope, error) {
	e := s.exod
	select {
	case e.turns() <- struct{}{}:
		defer func() { <-e.turns() }()
	case <-ctx.Done():
		return Result{}, nil, &Refusal{"exod:stopping", ctx.Err()}
	}

	began := time.Now()
	var stdout, stderr capped
	exit, level, remarks, err := s.start(ctx, n, &stdout, &stderr)
	if err != nil {
		remarks = "steer: " + err.Error() + "\n"
	}
	if stdout.cut || stderr.cut {
		remarks += fmt.Sprintf("steer: only the first %d MiB that the step printed are kept\n", MaxStream>>20)
	}
	// The step has run, so it is signed for even if what it printed is lost; the client then says so.
	if out, jsonErr := json.Marshal(Output{stdout.kept, stderr.kept, remarks, s.values.Salt}); jsonErr == nil {
		_ = os.WriteFile(e.outputPath(s.job.Run, n), out, 0o600)
	}
	switch {
	case errors.Is(err, ErrChanged):
		return Result{}, nil, err
	case fault.KindOf(err) == fault.Invalid:
		return Result{}, nil, &Refusal{"sandbox:grant_refused", err}
	case err != nil:
		return Result{}, nil, &Refusal{"sandbox:unavailable", err}
	}
	r := Result{
		Run: s.job.Run, Principal: s.job.Principal, PlanSHA: s.job.Perk.PlanSHA, Step: strconv.Itoa(n), Status: Status(exit), Exit: exit,
		ValuesSHA: s.ValuesSHA, OutputSHA: OutputSHA(s.values.Salt, stdout.kept), Sandbox: level, Destructive: s.job.Perk.Destructive,
		Nonce: RandomHex(16), Time: time.Now().UTC().Format(time.RFC3339), Meter: Meter{time.Since(began).Milliseconds(), "exod"},
	}
	envelope, err := Seal(e.Key, ResultKind, r)
	return r, envelope, err
}

func (s *Step) start(ctx context.Context, n int, stdout, stderr io.Writer) (exit int, level, remarks string, err error) {
	e, j := s.exod, s.job
	w := chip.In(filepath.Join(e.Dir, j.Run))
	if err := os.MkdirAll(filepath.Dir(w.Script), 0o700); err != nil {
		return 0, "", "", err
	}
	if w.Record = cmp.Or(j.Record, w.Record); j.Native != nil {
		if err := os.MkdirAll(w.Record, 0o700); err != nil {
			return 0, "", "", err
		}
		if err := j.Native(ctx, j, s.binding.Values, w.Record, stdout); err != nil {
			return 2, "node", "steer: " + err.Error() + "\n", nil
		}
		return 0, "node", "", nil
	}
	// Each step gets the hashed bytes anew, whatever happened to the last copy.
	if err := cmp.Or(os.RemoveAll(w.Snip), os.RemoveAll(w.Script), j.Perk.Stage(w)); err != nil {
		return 0, "", "", err
	}
	pinned := filepath.Join(e.Dir, j.Run, "pinned")
	defer os.RemoveAll(pinned)
	b, err := s.pin(pinned)
	if err != nil {
		return 0, "", "", err
	}
	c, err := b.Command(ctx, w, n)
	if err != nil {
		return 0, "", "", err
	}
	c.Readable = append(c.Readable, pinned)
	c.Stdout, c.Stderr, c.Unconfined, c.Hidden = stdout, stderr, e.Unconfined, append(c.Hidden, e.Hidden...)
	reach := s.binding.Reach
	if c.OnLoan = e.Loan.Checkout; c.OnLoan != "" {
		c.Readable = append(c.Readable, e.Loan.Objects)
	}
	c.Exact = slices.Concat(c.Exact, reach.Read, reach.Write, reach.Secrets, reach.Services)
	for _, id := range j.Perk.Plan.Credentials {
		c.Env = append(c.Env, "CWS_SECRET_"+strings.ToUpper(strings.ReplaceAll(id, "-", "_"))+"="+e.Vault[id])
	}
	if j.Cargo != "" {
		c.Mounts = append(c.Mounts, sandbox.Mount{From: e.Cargo, At: cargoAt, Writable: j.Cargo == "rw"})
	}
	if e.Clear != nil {
		if err := e.Clear(ctx, s.binding.Values); err != nil {
			return 1, "node", fmt.Sprintf("steer: nothing was sent: %v\nnext: %s\n", err, fault.HintOf(err)), nil
		}
	}
	r, err := sandbox.Run(ctx, c)
	if ctx.Err() != nil {
		return 130, string(r.Level), "steer: the step was stopped before it ended\n", nil
	}
	for _, d := range r.Denials {
		remarks += "steer: " + d.Message + "\n"
	}
	return r.Exit, string(r.Level), remarks, err
}

// capped keeps the first MaxStream bytes.
type capped struct {
	kept []byte
	cut  bool
}

func (c *capped) Write(p []byte) (int, error) {
	n := min(len(p), MaxStream-len(c.kept))
	c.kept, c.cut = append(c.kept, p[:n]...), c.cut || n < len(p)
	return len(p), nil
}

func (e *Exod) outputPath(run string, step int) string {
	return filepath.Join(e.Dir, run, "step-"+strconv.Itoa(step)+".json")
}

var errNoOutput = errors.New("exod has no such output: the step has not run, or the run was released")

// Output returns what a step printed.
func (e *Exod) Output(run string, step int) (out Output, err error) {
	data, err := os.ReadFile(e.outputPath(run, step))
	if err != nil {
		return out, fault.Input("%w", errNoOutput)
	}
	return out, json.Unmarshal(data, &out)
}

// Collect writes the files that a run has left, for Unpack to read.
func (e *Exod) Collect(run string, w io.Writer) error {
	dir := filepath.Join(e.Dir, run)
	if _, err := os.Stat(dir); err != nil {
		return fault.Input("%w", errNoOutput)
	}
	return pack(w, dir, filepath.Base(chip.In(dir).Record))
}

// Release removes all that exod has of a run.
func (e *Exod) Release(run string) error {
	e.Forget(run)
	return os.RemoveAll(filepath.Join(e.Dir, run))
}
