// Package pipeline shows a run in cyberware's five local stages (validator,
// composer, compiler, oversight, executor), and runs the self-tests of perks.
// Each stage is a view of what `steer run` does: the same claim check, contract,
// plan and sandbox.
package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"steersman/internal/chip"
	"steersman/internal/disk"
	"steersman/internal/exod"
	"steersman/internal/fault"
	"steersman/internal/govern/client"
)

// Job is a perk with its values, and where its results go.
type Job struct {
	*chip.Binding
	Limits *exod.Limits // nil for none
	Record string       // for its outputs
	Log    io.Writer    // for what it prints; it must not fail
}

// Execute has exod run step n of a job, and returns its exit code.
type Execute func(ctx context.Context, j Job, n int) (int, error)

// The files in a run's folder.
const (
	ScriptFile = "run.sh"
	TaskFile   = "task-ledger.json"
	logFile    = "run-ledger.json"
)

// Report is what a stage found.
type Report struct {
	Stage    string   `json:"stage"`
	OK       bool     `json:"ok"`
	Problems []string `json:"problems"`
	Notes    []string `json:"notes"`
	Wrote    []string `json:"wrote"`
	Output   string   `json:"output,omitempty"` // what the steps printed

	next string
}

func report(stage string) *Report {
	return &Report{Stage: stage, OK: true, Problems: []string{}, Notes: []string{}, Wrote: []string{}}
}

func (r *Report) refuse(format string, args ...any) *Report {
	r.OK, r.Problems = false, append(r.Problems, strings.Split(fmt.Sprintf(format, args...), "\n")...)
	return r
}

func (r *Report) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// write keeps the file private, since it may hold values.
func (r *Report) write(path string, data []byte) error {
	r.Wrote = append(r.Wrote, path)
	return disk.Write(path, data, chip.Mode(data)&0o700)
}

// Outcome refuses a report with problems.
func (r *Report) Outcome() error {
	if r.OK {
		return nil
	}
	return fault.Refuse("the %s said no", r.Stage).Next("%s", r.next)
}

// bind judges a claim and its values, as govd and exod do.
func bind(s *chip.Skill, p *chip.Perk, values map[string]string, dir string) (*chip.Binding, error) {
	var err error
	for _, problem := range s.Check(p, slices.Collect(maps.Keys(values))) {
		err = errors.Join(err, problem.Err())
	}
	if err != nil {
		return nil, err
	}
	return p.Bind(values, dir)
}

// Run is a task on a chip.
type Run struct {
	client.Request
	dir   string
	skill *chip.Skill
	perk  *chip.Perk
}

// Open finds the task's perk. Its relative paths start from dir.
func Open(c *chip.Chip, t client.Request, dir string) (*Run, error) {
	s, p, problem := c.Resolve(t.Skill, t.Perk)
	if problem != nil {
		return nil, problem.Err()
	}
	t.Skill = s.ID
	return &Run{t, dir, s, p}, nil
}

// Validate says whether the task can run here. It changes nothing.
func (run *Run) Validate(ctx context.Context) *Report {
	r := report("validator")
	for _, key := range slices.Sorted(maps.Keys(run.Values)) {
		value := run.Values[key]
		if strings.HasPrefix(value, "<") && strings.HasSuffix(value, ">") {
			if run.perk.Contract.Inputs[key].Required {
				r.refuse("%s is still a placeholder", key)
			} else {
				r.note("%s looks like a placeholder", key)
			}
		}
	}
	for _, program := range append([]string{"bash"}, run.perk.Requires...) {
		if disk.Program(program) == "" {
			r.refuse("%s is not on PATH", program)
		}
	}
	if err := writable(run.RecordStore); err != nil {
		r.refuse("the outputs cannot be written in %s: %v", run.RecordStore, errors.Unwrap(err))
	}
	b, err := bind(run.skill, run.perk, run.Values, run.dir)
	if err != nil {
		return r.refuse("%v", err)
	}
	for _, part := range []struct {
		verb   string
		places []string
	}{{"reads", b.Reach.Read}, {"reads the secret", b.Reach.Secrets}, {"writes", b.Reach.Write}, {"reaches", slices.Concat(b.Reach.Hosts, b.Reach.Services)}} {
		for _, place := range part.places {
			r.note("it %s %s", part.verb, place)
		}
	}
	if host, port := b.Values["PGHOST"], b.Values["PGPORT"]; host != "" && port != "" && !filepath.IsAbs(host) {
		if conn, err := (&net.Dialer{Timeout: 3 * time.Second}).DialContext(ctx, "tcp", net.JoinHostPort(host, port)); err != nil {
			r.note("warning: PGHOST does not answer: %v", err)
		} else {
			_ = conn.Close() // it was only a knock
		}
	}
	if run.perk.Destructive {
		r.note("it is destructive, so an approver must sign the run")
	}
	return r
}

// writable tries the nearest folder that exists.
func writable(dir string) error {
	f, err := os.CreateTemp(dir, ".steer-")
	if errors.Is(err, os.ErrNotExist) && filepath.Dir(dir) != dir {
		return writable(filepath.Dir(dir))
	} else if err != nil {
		return err
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

// Compose is the deadlock check. If tla is a path, it writes the blueprint there for TLC.
func (run *Run) Compose(tla string) (*Report, error) {
	r, b := report("composer"), run.skill.Blueprint
	for _, finding := range b.Check() {
		r.refuse("%s", finding)
	}
	if r.OK {
		r.note("each of the %d states can be reached, and can reach a terminal state", len(b.Names()))
	}
	if tla == "" {
		return r, nil
	}
	return r, r.write(tla, []byte(tlaModule(strings.TrimSuffix(filepath.Base(tla), ".tla"), b)))
}

// script is the plan's wrapper, with the values in it.
func (run *Run) script(b *chip.Binding) string {
	head := "#!/usr/bin/env bash\n# Compiled by steer, to be run by `steer pipeline executor`.\n# plan_sha " + run.perk.PlanSHA + "\n"
	values := map[string]string{chip.RecordVariable: run.RecordStore, chip.SnipVariable: filepath.Join(run.RecordStore, "snip")}
	maps.Copy(values, b.Values)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		head += "export " + key + "=" + chip.Quote(values[key]) + "\n"
	}
	_, body, _ := strings.Cut(run.perk.Plan.Wrapper, "\n")
	return head + body
}

// Compile writes the script, the task and the diagrams into the run's folder.
// The script goes to out instead, if that is given, with the task beside it.
func (run *Run) Compile(out string) (*Report, error) {
	r := report("compiler")
	b, err := bind(run.skill, run.perk, run.Values, run.dir)
	if err != nil {
		return r.refuse("%v", err), nil
	}
	in := func(name string) string { return filepath.Join(run.RecordStore, name) }
	if out == "" {
		out = in(ScriptFile)
	}
	outputs := []string{}
	for _, name := range slices.Sorted(maps.Keys(run.perk.Contract.Outputs)) {
		path := chip.Expand(run.perk.Contract.Outputs[name].Path, map[string]string{chip.RecordVariable: run.RecordStore})
		outputs = append(outputs, chip.Expand(path, b.Values))
	}
	task := map[string]any{"skill": run.Skill, "perk": run.Perk, "record_store": run.RecordStore, "vars": b.Values, "run": map[string]any{
		"dir": run.RecordStore, "script": out, "blueprint": in("task-blueprint.json"), "diagrams": []string{in("run.svg"), in("run.drawio")},
		"outputs": outputs, "logs": in(logFile),
	}}
	flow := run.skill.Blueprint
	if err = os.MkdirAll(run.RecordStore, 0o700); err != nil {
		return nil, err
	}
	return r, errors.Join(
		r.write(out, []byte(run.script(b))), r.write(TaskOf(out), indented(task)),
		r.write(in("task-blueprint.json"), indented(map[string]any{"blueprint": flow, "plan": run.perk.Plan, "contract": run.perk.Contract})),
		r.write(in("run.svg"), flow.SVG(run.perk.Plan.Sequence...)), r.write(in("run.drawio"), flow.Drawio()),
		run.perk.Sources().Write(in("snip")),
		disk.Remove(in(logFile)), // its steps were those of another script
	)
}

func indented(v any) []byte {
	data, _ := json.MarshalIndent(v, "", "  ") // it is plain data
	return append(data, '\n')
}

// tlaModule lets terminal states loop, so that TLC's deadlock is ours, and
// states as Finishes what a closed cycle breaks.
func tlaModule(name string, b chip.Blueprint) string {
	var moves, terminals []string
	for _, t := range b.Transitions {
		moves = append(moves, fmt.Sprintf("<<%+q, %+q>>", t.From, t.To))
	}
	for _, state := range slices.Sorted(maps.Keys(b.Terminals)) {
		terminals = append(terminals, fmt.Sprintf("%+q", state))
	}
	return fmt.Sprintf(`---- MODULE %s ----
VARIABLE state
Moves == {%s}
Terminal == {%s}
Init == state = %+q
Take(m) == state = m[1] /\ state' = m[2]
Next == (\E m \in Moves : Take(m)) \/ (state \in Terminal /\ UNCHANGED state)
Spec == Init /\ [][Next]_state /\ \A m \in Moves : SF_state(Take(m))
Finishes == <>(state \in Terminal)
====
`, name, strings.Join(moves, ", "), strings.Join(terminals, ", "), b.Entry)
}
