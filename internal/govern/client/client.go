// Package client takes a claim through to its outputs, on a node in this
// process or across a network.
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"steersman/internal/chip"
	"steersman/internal/disk"
	"steersman/internal/exod"
	"steersman/internal/fault"
	"steersman/internal/govern"
)

// RecordFile is the name under which a remote run's record lies beside its outputs.
const RecordFile = "steer-run.json"

// maxInline is the size up to which a run's main output is returned as text.
const maxInline = 1 << 20

// Client is one caller's means to run perks.
type Client struct {
	Link Link
	// Scope tells this node, caller and folder from others, so that a run that
	// waited for a human is taken up only by the same command.
	Scope string
	// Dir is private. It keeps the tickets of waiting runs and, by default, outputs.
	Dir string
	// Registry and Exod are the caller's own, for cooperative runs.
	Registry *chip.Chip
	Exod     *exod.Exod

	Attestation *exod.Envelope
	ProofKey    ed25519.PrivateKey
	TokenSHA    string
}

// Request is a perk to run.
type Request struct {
	Skill       string            `json:"skill"`
	Perk        string            `json:"perk"`
	Values      map[string]string `json:"vars"`
	Approve     []string          `json:"approve,omitempty"`
	Cargo       string            `json:"cargo,omitempty"`
	Traceparent string            `json:"traceparent,omitempty"`
	RecordStore string            `json:"record_store,omitempty"` // where its outputs go
	Delegated   bool              `json:"delegated,omitempty"`    // refuse to run any step here
	FetchOnly   bool              `json:"fetch_only,omitempty"`   // stop at the verdict
}

// Report is how a run went.
type Report struct {
	govern.Verdict
	RunMode     govern.Mode  `json:"mode,omitempty"`
	Results     []StepReport `json:"results"`
	Waiting     bool         `json:"waiting,omitempty"`
	ValuesSHA   string       `json:"values_sha,omitempty"`
	Salt        string       `json:"salt,omitempty"`
	RecordStore string       `json:"record_store,omitempty"`
	Files       []string     `json:"files"`            // below RecordStore
	Output      *string      `json:"output,omitempty"` // the main one, if it is text and not too long

	outcome error
}

// StepReport is how one step went.
type StepReport struct {
	Step      string `json:"step"`
	Status    string `json:"status"` // ok, error or refused
	Exit      *int   `json:"exit"`
	Authority string `json:"authority,omitempty"`
	Refused   string `json:"refused,omitempty"`
	Sandbox   string `json:"sandbox,omitempty"`
	Stdout    string `json:"stdout"`
	Stderr    string `json:"stderr"`
}

// Outcome is nil only if every step ran and succeeded, or only the verdict was asked for and it allows.
func (r *Report) Outcome() error { return r.outcome }

// SetOutcome restores what JSON does not hold.
func (r *Report) SetOutcome(err error) { r.outcome = err }

// ticket is what takes a run up again.
type ticket struct {
	Verdict *govern.Verdict `json:"verdict"`
	Salt    string          `json:"salt"`
}

// run is one request on its way.
type run struct {
	*Client
	Request
	ticket
	report *Report
	own    *exod.Step // of a cooperative run
}

// Run claims a perk and takes it through its steps. A run that waits for a
// human is taken up by the next call with the same request.
func (c *Client) Run(ctx context.Context, q Request) (*Report, error) {
	r := &run{Client: c, Request: q, report: &Report{Results: []StepReport{}, Files: []string{}}}
	path := filepath.Join(c.Dir, "tickets", chip.Digest([]any{c.Scope, q.Skill, q.Perk, q.Values, q.Cargo}))
	keys := append([]string{}, slices.Sorted(maps.Keys(q.Values))...)
	claim := govern.Claim{Skill: q.Skill, Perk: q.Perk, Keys: keys, Approve: q.Approve, Cargo: q.Cargo, Traceparent: q.Traceparent}
	spare := c.sparePath(claim)
	resumed, err := r.resume(ctx, path)
	if err == nil && !resumed {
		resumed, err = r.takeSpare(ctx, spare)
	}
	if err != nil {
		return nil, err
	}
	if !resumed {
		if r.Verdict, err = c.Link.Claim(ctx, claim); err != nil {
			return nil, err
		}
		r.Salt = exod.RandomHex(16)
	}
	r.report.Verdict = *r.Verdict
	if r.report.outcome = judge(r.Verdict); r.report.outcome != nil || q.FetchOnly {
		return r.report, nil
	}
	r.report.Token, r.report.Plan, r.report.RunMode = "", nil, r.Verdict.Mode
	if !resumed {
		if err := r.begin(ctx); err != nil {
			return nil, r.keepSpare(spare, err)
		}
	}
	if err := r.steps(ctx); err != nil {
		return nil, err
	}
	if !r.report.Waiting {
		_ = os.Remove(path) // most runs have none
		return r.report, r.finish(context.WithoutCancel(ctx))
	}
	return r.report, r.save(path)
}

// resume takes up the run of a ticket, unless that run is past use.
func (r *run) resume(ctx context.Context, path string) (bool, error) {
	data, _ := os.ReadFile(path) // mostly there is none
	if r.FetchOnly || json.Unmarshal(data, &r.ticket) != nil || r.Verdict == nil || judge(r.Verdict) != nil {
		return false, nil
	}
	err := r.begin(ctx)
	// In a team the exod that had the run may be gone for good, and a new claim finds another.
	if tenant, _ := govern.SplitToken(r.Verdict.Token); fault.KindOf(err) == fault.Broken && tenant == "" {
		return false, err
	}
	return err == nil, nil
}

// judge words a verdict that does not allow, or whose plan is not the one that it names.
func judge(v *govern.Verdict) error {
	switch v.Decision {
	case govern.Allow:
		if v.Plan == nil || v.PlanSHA == nil || len(v.Plan.Sequence) == 0 || v.Plan.SHA() != *v.PlanSHA {
			return fault.Refuse("the node's plan does not have the hash that the node gives")
		}
		return nil
	case govern.PushBack:
		return fault.Refuse("push_back: the perk is destructive, and nothing was run").
			Next("if you mean it, repeat the command with `--approve %s`; an approver must then sign the run", strings.Join(v.NeedsApprove, " "))
	}
	lines, kind := make([]string, len(v.Problems)), fault.Input
	for i, p := range v.Problems {
		lines[i] = p.String()
		if !slices.Contains(strings.Fields("missing_skill_or_perk ambiguous_skill_id noncanonical_name unknown_skill_perk bad_var_key unknown_var_key missing_input"), p.ID) {
			kind = fault.Refuse
		}
	}
	return kind("the claim was rejected: %s", strings.Join(lines, "; ")).Next("mend the claim (`steer catalog` lists perks and keys); no approval overrides a rejection")
}

// begin hands the values to whichever exod needs them.
func (r *run) begin(ctx context.Context) (err error) {
	v, values := r.Verdict, exod.Values{Salt: r.Salt, Values: r.Values}
	if v.Mode == govern.Cooperative {
		if r.own, err = r.prepareOwn(values); err != nil {
			return err
		}
	}
	// A cooperative run's values leave this machine only for an approver to read.
	if v.Mode == govern.Delegated && !v.AnyExod && (v.Exod != "" || len(r.Values) > 0) || v.Destructive && v.Exod != "" {
		r.report.ValuesSHA, err = r.Link.Hand(ctx, v, values)
		r.report.Salt = r.Salt
	}
	return err
}

// prepareOwn readies the caller's own copy of the perk, if it is the blessed one.
func (r *run) prepareOwn(values exod.Values) (*exod.Step, error) {
	if r.Delegated {
		return nil, fault.Refuse("the node is cooperative, and runs no step itself").Next("leave --delegated out, to run it here")
	}
	plan := r.Verdict.Plan
	skill, perk, problem := r.Registry.Resolve(plan.Skill, plan.Perk)
	if problem != nil || !skill.Verified() || skill.SHA != plan.SkillSHA ||
		!maps.Equal(perk.Plan.Snippets, plan.Snippets) || !slices.Equal(perk.Plan.Sequence, plan.Sequence) {
		return nil, fault.Refuse("this machine has no verified copy of %s as the node blessed it", plan.Skill).
			Next("name the node's chip with --registry DIR; `steer run --discover` compares the two")
	}
	// The node says which plan may run, and the caller says which perk.
	if perk.ID != r.Perk || r.Skill != skill.ID && r.Skill != chip.Name(skill.ID) {
		return nil, fault.Refuse("the node blessed %s, which was not claimed", perk.Name())
	}
	j := exod.Job{Run: r.Verdict.Run, Principal: govern.Local, Perk: perk, Keys: slices.Collect(maps.Keys(r.Values))}
	if _, err := r.Exod.Hold(j, values); err != nil {
		return nil, err
	}
	return r.Exod.Prepare(j)
}

// steps stops at the first step that does not succeed.
func (r *run) steps(ctx context.Context) (err error) {
	v := r.Verdict
	for n, tool := range v.Plan.Sequence {
		m := govern.Message{Type: "step_request", Step: strconv.Itoa(n + 1), PlanSHA: *v.PlanSHA, Attestation: r.Attestation}
		if r.ProofKey != nil {
			if m.TokenProof, err = (govern.Proof{Run: v.Run, PlanSHA: m.PlanSHA, Step: m.Step, TokenSHA: r.TokenSHA}).Sign(r.ProofKey); err != nil {
				return err
			}
		}
		answer, err := r.Link.Ask(ctx, v, m)
		step := StepReport{Step: m.Step, Status: "refused", Refused: cmp.Or(answer.Reason, "the node gave no reason")}
		v.Exod = cmp.Or(answer.Exod, v.Exod)
		switch {
		case err != nil:
		case answer.Status == govern.Unknown:
			step.Status, step.Refused = answer.Status, ""
		case answer.Type == "grant" && r.own != nil:
			step, err = r.perform(ctx, n+1, m)
		case answer.Type == "executed" && answer.Exit != nil:
			step, err = r.check(context.WithoutCancel(ctx), n+1, answer)
		case answer.Type == "executed" && v.Exod != "":
			out, _ := r.Link.Output(ctx, v, n+1) // exod may have said more than govd is told
			step.Stderr = out.Remarks
		}
		if err != nil {
			return err
		}
		r.report.Results, r.report.Waiting = append(r.report.Results, step), answer.Waiting
		switch {
		case answer.Waiting:
			r.report.outcome = fault.Wait("run %s is destructive, and waits for an approver", v.Run).
				Next("a human runs `steer approve %s` where the node's store is, or in a clone of its team; then repeat this command", v.Run)
		case step.Status == govern.Unknown:
			r.report.outcome = fault.Break("the node that ran step %s (%s) of run %s died, so how the step ended is not known", m.Step, tool, v.Run).
				Next("it is never run again by itself: see what it did before you make a new claim")
		case step.Refused == "sandbox:unavailable":
			r.report.outcome = fault.Break("step %s (%s) could not be started", m.Step, tool).Next("steer sandbox")
		case step.Status == "refused":
			r.report.outcome = fault.Refuse("step %s (%s) of run %s was refused: %s", m.Step, tool, v.Run, step.Refused)
		case step.Status != "ok":
			r.report.outcome = fault.Refuse("step %s (%s) failed with exit code %d", m.Step, tool, *step.Exit)
		}
		if r.report.outcome != nil {
			break
		}
	}
	return nil
}

func (s *StepReport) show(out exod.Output) {
	s.Stdout, s.Stderr = string(out.Stdout), string(out.Stderr)+out.Remarks
}

// perform runs a granted step here, confined, and reports how it ended.
func (r *run) perform(ctx context.Context, n int, m govern.Message) (StepReport, error) {
	result, _, runErr := r.own.Run(ctx, n)
	if runErr != nil {
		result.Exit = 126 // as a shell says that a command could not be run
	}
	step := StepReport{Step: m.Step, Status: exod.Status(result.Exit), Exit: &result.Exit, Authority: govern.SelfReported, Sandbox: result.Sandbox}
	ack, err := r.Link.Ask(context.WithoutCancel(ctx), r.Verdict, govern.Message{Type: "step_result", Step: m.Step, PlanSHA: m.PlanSHA, Status: step.Status, Exit: step.Exit})
	if err == nil && ack.Type != "recorded" {
		err = fault.Refuse("the node did not record step %s: %s", m.Step, ack.Reason)
	}
	out, outErr := r.Exod.Output(r.Verdict.Run, n)
	step.show(out)
	return step, cmp.Or(runErr, err, outErr)
}

// check fetches what a delegated step printed, and holds it to exod's signature.
func (r *run) check(ctx context.Context, n int, answer govern.Message) (StepReport, error) {
	v := r.Verdict
	step := StepReport{Step: strconv.Itoa(n), Status: exod.Status(*answer.Exit), Exit: answer.Exit, Authority: answer.Authority}
	if v.Exod == "" { // cyberware's own node returns neither
		return step, nil
	}
	out, err := r.Link.Output(ctx, v, n)
	if err != nil {
		return step, fault.Break("step %d of run %s ended with exit code %d, but its output is lost: %w", n, v.Run, *step.Exit, err)
	}
	var signed exod.Result
	if err = answer.Envelope.Open(answer.Key, exod.ResultKind, &signed); v.AnyExod && n == 1 { // it was handed nothing
		r.Salt, r.report.Salt, r.report.ValuesSHA = out.Salt, out.Salt, signed.ValuesSHA
	}
	if err == nil && (signed.Run != v.Run || signed.Step != step.Step ||
		signed.PlanSHA != *v.PlanSHA || signed.Exit != *step.Exit || signed.ValuesSHA != r.report.ValuesSHA || signed.OutputSHA != exod.OutputSHA(r.Salt, out.Stdout)) {
		err = errors.New("it is for another step, other values or other output")
	}
	if err != nil {
		return step, fault.Refuse("the signed result of step %d of run %s does not hold: %w", n, v.Run, err)
	}
	step.show(out)
	step.Sandbox = signed.Sandbox
	return step, nil
}

// finish brings the outputs home, and only then lets exod drop them.
func (r *run) finish(ctx context.Context) (err error) {
	v, report := r.Verdict, r.report
	dir := cmp.Or(r.RecordStore, filepath.Join(r.Dir, "outputs", v.Run))
	var names []string
	switch ran := report.Results[0].Exit != nil; {
	case ran && r.own != nil:
		if names, err = collect(r.Exod, v.Run, dir); err == nil {
			err = r.Exod.Release(v.Run)
		}
	case ran && v.Exod != "":
		if names, err = r.Link.Collect(ctx, v, dir); err == nil {
			_ = r.Link.Release(ctx, v) // exod sweeps what is left
		}
	case strings.HasPrefix(report.Results[0].Refused, "sandbox:") && v.Exod != "":
		_ = r.Link.Release(ctx, v) // as above
	}
	if err != nil {
		return fault.Break("run %s has ended, but its outputs did not reach %s: %w", v.Run, dir, err)
	}
	report.Files = append(report.Files, names...)
	if remote, ok := r.Link.(*Remote); ok && report.Results[0].Exit != nil {
		record, err := remote.Record(ctx, v)
		if err == nil {
			err = disk.Write(filepath.Join(dir, RecordFile), record, 0o600)
		}
		if err != nil {
			return fault.Break("run %s has ended, but its record did not reach %s: %w", v.Run, dir, err)
		}
		report.RecordStore = dir
	}
	if len(names) > 0 {
		report.RecordStore, report.Output = dir, r.main(dir, names)
	}
	return nil
}

// main returns the output that stands for the run, if it is fit to print.
func (r *run) main(dir string, names []string) *string {
	name := names[0]
	if _, perk, problem := r.Registry.Resolve(r.Verdict.Plan.Skill, r.Perk); problem == nil && slices.Contains(names, perk.Contract.Main()) {
		name = perk.Contract.Main()
	} else if len(names) > 1 {
		return nil
	}
	if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Size() > maxInline {
		return nil
	}
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil || !utf8.Valid(data) || bytes.ContainsRune(data, 0) {
		return nil
	}
	return new(string(data))
}
