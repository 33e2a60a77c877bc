package automation

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"steersman/internal/disk"
	"steersman/internal/git"
	"steersman/internal/home"
	"steersman/internal/sandbox"
	"steersman/internal/secret"
)

const (
	// MaxInput is the most that an input or an event's payload may hold, in bytes.
	MaxInput = 1 << 20
	// maxDetail is how much of a failed command's last words is kept.
	maxDetail = 400
)

// bench is where one automation's commands run.
type bench struct {
	Registry
	contract Contract
	folder   string   // holds the lock, the state, and the files of the activation
	env      []string // of the activation
}

func (g Registry) bench(c Contract) *bench {
	return &bench{Registry: g, contract: c, folder: filepath.Join(home.State(), "automations", g.Ledger.Name(), hash([]byte(c.Name))[:16])}
}

// lay gives the commands a file, by a variable that names it. It outlasts a crash,
// and stays out of the ledger, since it may hold anything.
func (b *bench) lay(variable string, content []byte) error {
	path := filepath.Join(b.folder, "given", variable)
	b.env = append(b.env, variable+"="+path)
	return cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), disk.Write(path, content, 0o600))
}

// kept gives them the file that an earlier process laid, if it has this hash.
func (b *bench) kept(variable, sum string) bool {
	path := filepath.Join(b.folder, "given", variable)
	b.env = append(b.env, variable+"="+path)
	content, err := os.ReadFile(path)
	return err == nil && hash(content) == sum
}

// ran is a command that has ended.
type ran struct {
	exit   int
	stdout []byte // at most MaxInput+1 bytes
	detail string // why it failed
}

// lost reports whether the shell could not start the command.
func (r ran) lost() bool { return r.exit == 126 || r.exit == 127 }

// ends keeps the start and the end of a stream.
type ends struct{ head, tail []byte }

func (e *ends) Write(p []byte) (int, error) {
	e.head = append(e.head, p[:min(len(p), MaxInput+1-len(e.head))]...)
	e.tail = append(e.tail, p...)
	e.tail = e.tail[max(0, len(e.tail)-8<<10):]
	return len(p), nil
}

// sh runs one of the contract's commands. Only "run" may write more than a temporary folder.
func (b *bench) sh(ctx context.Context, field, command string, env ...string) (ran, error) {
	var stdout, stderr ends
	root, state, scratch := b.Repo.Root, filepath.Join(b.folder, "state"), filepath.Join(b.folder, "scratch")
	given := filepath.Join(b.folder, "given")
	if err := errors.Join(os.MkdirAll(state, 0o700), os.MkdirAll(scratch, 0o700), os.MkdirAll(given, 0o700)); err != nil {
		return ran{}, err
	}
	c := sandbox.Command{
		Args: []string{"sh", "-c", command}, Dir: root, Checkout: scratch, Readable: []string{root, given, state},
		Hidden: []string{b.Store, b.Repo.Private()}, Cache: filepath.Join(b.folder, "cache"), Unset: git.Steering,
		Env:     slices.Concat(b.env, env, []string{"STEER_AUTOMATION=" + b.contract.Name, "STEER_STATE=" + state}),
		Timeout: cmp.Or(span(b.contract.Budget.Time), 5*time.Minute), Unconfined: b.Unconfined, Stdout: &stdout, Stderr: &stderr,
	}
	if b.contract.Boundary != nil {
		c.Grants = *b.contract.Boundary
	}
	writes := c.Grants.Write
	if c.Grants.Write = nil; field == "run" {
		c.Readable, c.Writable = []string{root, given}, []string{state}
	}
	for _, path := range writes {
		if filepath.IsLocal(path) && !strings.HasPrefix(path, "~/") {
			path = filepath.Join(root, path)
			c.Exact = append(c.Exact, path) // a link put there since must open nothing
		}
		switch {
		case field != "run":
			c.Grants.Read = append(slices.Clip(c.Grants.Read), path)
		case path == root:
			c.Checkout, c.Repo, c.Readable = root, b.Repo, []string{given}
		default:
			c.Grants.Write = append(c.Grants.Write, path)
		}
	}
	result, err := sandbox.Run(ctx, c)
	r := ran{exit: result.Exit, stdout: stdout.head}
	if r.exit != 0 {
		said := stderr.tail
		if len(bytes.TrimSpace(said)) == 0 {
			said = stdout.tail
		}
		words := strings.Join(strings.Fields(secret.Redact(c.Grants.Mask(string(said)))), " ")
		r.detail = strings.TrimSuffix(fmt.Sprintf("%s exited with %d: %s", field, r.exit, strings.ToValidUTF8(words[max(0, len(words)-maxDetail):], "")), ": ")
		if len(result.Denials) > 0 {
			r.detail += "; " + result.Denials[0].Message
		}
	}
	return r, err
}

// read runs the input command. With none, the input is the event's payload.
func (b *bench) read(ctx context.Context, payload []byte) (ran, error) {
	if !b.contract.reads() {
		return ran{stdout: payload}, nil
	}
	r, err := b.sh(ctx, "input", b.contract.Input)
	if len(r.stdout) > MaxInput {
		r.exit, r.detail = 1, fmt.Sprintf("input printed more than %d bytes", MaxInput)
	}
	return r, err
}

// Trial is what a dry run found.
type Trial struct {
	Problems []string    `json:"problems"` // with the contract
	Steps    []TrialStep `json:"steps"`
	Next     time.Time   `json:"next,omitzero"` // the first slot, were it activated now
}

// TrialStep is one command of a dry run.
type TrialStep struct {
	Field  string `json:"field"`
	Exit   int    `json:"exit"`
	Detail string `json:"detail"`
}

// Try runs a contract's input and verifier once, whole or not. It records nothing,
// and since nobody has signed the boundary, it grants none of it.
func (g Registry) Try(ctx context.Context, c Contract) (t Trial, err error) {
	t = Trial{Problems: c.Problems(time.Now()), Steps: []TrialStep{}, Next: c.next(time.Now(), 0)}
	c.Boundary = nil
	b := &bench{Registry: g, contract: c}
	if b.folder, err = os.MkdirTemp("", "steer-trial-"); err != nil {
		return t, err
	}
	defer func() { err = errors.Join(err, git.RemoveAll(b.folder)) }()
	if err := b.lay("STEER_EVENT", nil); err != nil {
		return t, err
	}
	input, err := b.read(ctx, nil)
	if err = cmp.Or(err, b.lay("STEER_INPUT", input.stdout)); err != nil {
		return t, err
	}
	if c.reads() {
		t.Steps = append(t.Steps, TrialStep{"input", input.exit, cmp.Or(input.detail, fmt.Sprintf("input printed %d bytes", len(input.stdout)))})
	}
	if !blank(c.Verify) {
		checked, err := b.sh(ctx, "verify", c.Verify)
		if err != nil {
			return t, err
		}
		t.Steps = append(t.Steps, TrialStep{"verify", checked.exit, cmp.Or(checked.detail, "verify passes")})
	}
	return t, nil
}
