package ship

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"steersman/internal/agent"
	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/home"
	"steersman/internal/rubric"
	"steersman/internal/skill"
)

// Writing is a document for an agent to write by a skill.
type Writing struct {
	Auditor         *skill.Auditor
	Client, Command string // as in Options
	From            string
	Request         string
	Readable        []string // beside the checkout
	Rounds          int
	Setting         skill.Setting
	Run             skill.Run // for the ledger

	commit, tree string // what the agent's checkout holds
	keep         bool   // the ledger holds the document
}

const writingTime = 30 * time.Minute // for one round

// Write has an agent write a document, in a copy of the caller's checkout.
func (p *Project) Write(ctx context.Context, w Writing) (*skill.Draft, error) {
	o, err := p.Objects(ctx)
	if err != nil {
		return nil, err
	}
	if w.commit, err = p.Repo.Lookup(ctx, "HEAD"); err != nil || w.commit == "" {
		return nil, cmp.Or[error](err, fault.Input("the agent works in a copy of this repository, which has no commit yet").Next("git commit"))
	}
	if w.tree, err = o.Snapshot(ctx, p.Repo.Root, w.commit); err != nil {
		return nil, err
	}
	return p.write(ctx, w)
}

// write gives the agent a home and a checkout that no other run has had, and takes only the document from it.
func (p *Project) write(ctx context.Context, w Writing) (_ *skill.Draft, err error) {
	dir, err := scratch()
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, git.RemoveAll(dir)) }()
	checkout, output := filepath.Join(dir, "checkout"), filepath.Join(dir, "out", "document"+w.Auditor.Extension())
	o, err := p.Objects(ctx)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(o.Checkout(ctx, w.commit, w.tree, checkout), p.Repo.Lend(checkout), os.Mkdir(filepath.Dir(output), 0o700)); err != nil {
		return nil, err
	}
	l := agent.Launch{
		Client: w.Client, Command: w.Command, Repo: p.Repo, Checkout: checkout, From: cmp.Or(w.From, p.Repo.Root), Folder: filepath.Join(dir, "agent"),
		Time: writingTime, Unconfined: p.Unconfined, Env: []string{"STEER_SKILL=" + w.Auditor.Name, "STEER_OUTPUT=" + output},
		Readable: w.Readable, Writable: []string{filepath.Dir(output)}, Hidden: []string{p.Store},
		Stdout: p.Remarks, Stderr: p.Remarks, Remarks: p.Remarks,
		Handler: func(ctx context.Context, r agent.Request, remarks io.Writer) (agent.Answer, error) {
			return p.answerWriter(ctx, w, checkout, r, remarks)
		},
	}
	if l.Rules, err = agent.WithSettings(p.Policy.ForAgent()); err != nil {
		return nil, err
	}
	client, _, _ := strings.Cut(strings.TrimSpace(w.Client), " ")
	w.Run.Actor, w.Run.Author = p.Actor, cmp.Or(client, "a command") // whose text could hold a secret
	return w.Auditor.Revise(skill.Commission{
		Request: w.Request, Rounds: w.Rounds, Setting: w.Setting,
		Write: func(brief string) ([]byte, error) { return p.round(ctx, l, brief, output) },
		Audited: func(d *skill.Draft) error {
			p.remark("%s: round %d: %s", w.Auditor.Name, d.Rounds, d.Verdict)
			if w.Run.Round = d.Rounds; w.keep {
				w.Run.Keep = d.Document
			}
			if p.Ledger == nil {
				return nil
			}
			return d.Record(ctx, p.Ledger, w.Run)
		},
	})
}

func scratch() (string, error) {
	parent := filepath.Join(home.State(), "writing")
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	parent, err := filepath.EvalSymlinks(parent) // the agent sees paths without links
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "")
}

// round runs the agent once. Its draft is where the last round left it.
func (p *Project) round(ctx context.Context, l agent.Launch, brief, output string) ([]byte, error) {
	l.Stdin = strings.NewReader(brief)
	result, err := agent.Run(ctx, l)
	if err != nil {
		return nil, err
	}
	_, _ = io.WriteString(p.Remarks, result.Explain())
	if why := result.Outage + result.Rejected; why != "" {
		return nil, fault.Refuse("%w: %s", errOutage, why).Next("see that the client works by itself, and run this again")
	}
	root, err := os.OpenRoot(filepath.Dir(output))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	document, err := disk.ReadPlain(root, filepath.Base(output), rubric.MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		p.remark("The agent ended with exit code %d, and wrote nothing to $STEER_OUTPUT.", result.Exit)
		return nil, nil
	}
	return document, err
}

// answerWriter audits a writer's draft, and lets it look things up. It can change nothing.
func (p *Project) answerWriter(ctx context.Context, w Writing, checkout string, r agent.Request, remarks io.Writer) (a agent.Answer, err error) {
	if slices.Contains([]string{"skill evidence", "status", "task list", "task show"}, r.Op) {
		return p.Supervise(p.Repo, checkout)(ctx, r, remarks)
	}
	var in struct {
		Name     string `json:"name"`
		Document []byte `json:"document"`
	}
	if r.Op != "skill audit" || json.Unmarshal(r.Input, &in) != nil || skill.Stem(in.Name) != w.Auditor.Name {
		return a, fault.Refuse("this agent only writes the %s", w.Auditor.Rubric.Name).Next(`steer skill audit %s "$STEER_OUTPUT"`, w.Auditor.Name)
	}
	a.Output, err = json.Marshal(w.Auditor.Audit(in.Document, w.Setting))
	return a, err
}
