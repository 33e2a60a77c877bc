package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"steersman/internal/agent"
	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/rubric"
	"steersman/internal/ship"
	"steersman/internal/skill"
	"steersman/internal/task"
)

// SkillAuditInput holds the document itself, so that an agent cannot have its supervisor read a file.
type SkillAuditInput struct {
	Confinement
	Name     string `json:"name"`
	File     string `json:"file"` // only a label
	Document []byte `json:"document"`
}

func (in *SkillAuditInput) confine(_ context.Context, _ *Session, g *guest) error { //nolint:unparam // it is a confinable
	in.Unconfined = g.unconfined
	return nil
}

// SkillAudit audits a document, and records that.
var SkillAudit = offer(anyAgent, define("skill audit", Anyone, func(ctx context.Context, s *Session, in SkillAuditInput) (out skill.Result, err error) {
	a, err := s.auditor(in.Name)
	if err != nil {
		return out, err
	}
	setting := s.setting(ctx, in.File, in.Confinement)
	out = a.Audit(in.Document, setting)
	return out, s.recordAudit(ctx, &out, skill.Run{File: setting.Path})
}))

// setting opens the project only if a rule asks about it.
func (s *Session) setting(ctx context.Context, file string, c Confinement) skill.Setting {
	in := skill.Setting{Path: filepath.Base(file)}
	if inside, err := filepath.Rel(s.checkout(), s.Path(file)); err == nil && filepath.IsLocal(inside) {
		in.Path = filepath.ToSlash(inside)
	}
	facts := sync.OnceValues(func() (rubric.Facts, error) {
		p, err := s.confinedProject(ctx, c)
		if err != nil {
			return nil, err
		}
		return p.Facts(ctx), nil
	})
	in.Facts = func(name string, args ...string) (bool, error) {
		ask, err := facts()
		if err != nil {
			return false, err
		}
		return ask(name, args...)
	}
	in.Tasks = func() (all []task.Summary) {
		if folder, _, err := s.taskFiles(); err == nil {
			all, _ = folder.Known() // with none, a dependency is reported as missing
		}
		return all
	}
	return in
}

func (s *Session) confinedProject(ctx context.Context, c Confinement) (*ship.Project, error) {
	p, err := s.project(ctx)
	if err != nil {
		return nil, err
	}
	p.Unconfined, err = c.asked()
	return p, err
}

// recordAudit leaves the two rows, where there is a store.
func (s *Session) recordAudit(ctx context.Context, result *skill.Result, run skill.Run) error {
	l, err := s.ledgerIfAny()
	if err != nil || l == nil {
		return err
	}
	run.Actor = s.Actor
	return result.Record(ctx, l, run)
}

// SkillRunInput asks for a document.
type SkillRunInput struct {
	Confinement
	Name     string   `json:"name"`
	Request  string   `json:"request"`
	Inputs   []string `json:"inputs"` // files
	Out      string   `json:"out"`
	Rounds   int      `json:"rounds"`
	Agent    string   `json:"agent"`
	AgentCmd string   `json:"agent_cmd"`
}

// SkillRunOutput is the last draft. A program's is in Text, unless a file was named for it.
type SkillRunOutput struct {
	*skill.Draft
	File string `json:"file,omitempty"`
	Text string `json:"text,omitempty"`
}

// SkillRun has a document written and audited.
var SkillRun = define("skill run", Anyone, func(ctx context.Context, s *Session, in SkillRunInput) (out SkillRunOutput, err error) {
	a, err := s.auditor(in.Name)
	if err != nil {
		return out, err
	}
	if out.File = in.Out; in.Out == "" && !a.Computes() {
		out.File = a.Name + a.Extension()
	}
	if _, err := os.Lstat(s.Path(out.File)); out.File != "" && !errors.Is(err, fs.ErrNotExist) {
		return out, fault.Input("%s is there already", out.File).Next("name another with --out; to have it revised, give it as --input")
	}
	if in.Request == "" && len(in.Inputs) == 0 {
		return out, fault.Input("there is nothing to work from").Next("say what you want after the name, or give --input FILE")
	}
	if a.Computes() {
		out.Draft, err = s.compute(ctx, a, in)
	} else {
		out.Draft, err = s.commission(ctx, a, in, out.File)
	}
	switch {
	case out.Draft == nil:
	case len(out.Document) == 0 && err == nil:
		err = fault.Refuse("the agent wrote no document").Next("see what it says above; it must write the file that $STEER_OUTPUT names")
	case out.File == "":
		out.Text = string(out.Document)
	case len(out.Document) > 0: // even if a later round was cut short
		err = errors.Join(err, disk.Write(s.Path(out.File), out.Document, 0o666))
	}
	return out, err
})

func (s *Session) compute(ctx context.Context, a *skill.Auditor, in SkillRunInput) (*skill.Draft, error) {
	input := []byte(in.Request)
	if len(in.Inputs) > 1 || len(in.Inputs) == 1 && in.Request != "" {
		return nil, fault.Input("%s takes one input: text after its name, or one file", a.Name)
	}
	for _, file := range in.Inputs {
		f, err := os.Open(s.Path(file))
		if err == nil {
			input, err = skill.ReadLimited(f)
		}
		if err != nil {
			return nil, fault.Input("%w", err)
		}
	}
	d, err := a.Compute(input)
	if err != nil {
		return nil, err
	}
	return d, s.recordAudit(ctx, &d.Result, skill.Run{Author: "steer", File: in.Out})
}

func (s *Session) commission(ctx context.Context, a *skill.Auditor, in SkillRunInput, file string) (*skill.Draft, error) {
	switch {
	case in.Agent == "" && in.AgentCmd == "":
		return nil, fault.Input("%s needs an agent to write it", a.Name).Next("add --agent claude|codex|gemini, or --agent-cmd CMD")
	case in.Rounds < 1 || in.Rounds > skill.MaxRounds:
		return nil, fault.Input("--rounds takes 1 to %d", skill.MaxRounds)
	case in.Agent != "":
		if err := agent.CheckClient(in.Agent); err != nil {
			return nil, err
		}
	}
	p, err := s.confinedProject(ctx, in.Confinement)
	if err != nil {
		return nil, err
	}
	w := ship.Writing{Auditor: a, Client: in.Agent, Command: in.AgentCmd, From: s.Dir, Request: in.Request, Rounds: in.Rounds, Setting: s.setting(ctx, file, in.Confinement)}
	for _, input := range in.Inputs {
		resolved, err := filepath.EvalSymlinks(s.Path(input))
		if err != nil {
			return nil, fault.Input("--input: %w", err)
		}
		w.Readable, w.Request = append(w.Readable, resolved), strings.TrimSpace(fmt.Sprintf("%s\n\nWork from %s", w.Request, resolved))
	}
	w.Run.File = w.Setting.Path
	return p.Write(ctx, w)
}

// SkillEvidenceOutput is the ledger's approvals, as evidence for an auditor.
type SkillEvidenceOutput struct {
	Approvals []ship.Approval `json:"approvals"`
}

// SkillEvidence lists every gate that a human has passed, having checked each signature.
var SkillEvidence = offer(anyAgent, onProject("skill evidence", Anyone, func(ctx context.Context, p *ship.Project, _ None) (out SkillEvidenceOutput, err error) {
	if p.Ledger == nil {
		return out, fault.Input("steer is not set up in this checkout").Next("steer install")
	}
	out.Approvals, err = p.Approvals(ctx)
	return out, err
}))
