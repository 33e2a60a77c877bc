// Package perk is the Go behind the built-in chip. Each step's script calls
// `steer perk TOOL`, which reads its values from the environment, writes below
// RECORD_STORE and prints one line of JSON.
//
// A tool has no rights of its own: it runs in whatever sandbox the step does.
// It checks its values again, since a cooperative client may not have.
package perk

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"steersman/internal/chip"
	"steersman/internal/fault"
	"steersman/internal/text"
)

// Tool is one step. If it fails, what it has put in the report is still printed.
type Tool func(ctx context.Context, c *Call) error

// Call is one run of a tool.
type Call struct {
	Values map[string]string // as chip.Bind returns them
	Record string            // the folder for outputs
	Report map[string]any    // is printed, with "tool" and "status"
	Stderr io.Writer

	output string // the file that stands for the run
}

// Run runs the tool of a built-in step. More holds tools from higher layers.
func Run(ctx context.Context, name string, more map[string]Tool, stdout, stderr io.Writer) error {
	all := tools()
	maps.Copy(all, more)
	tool, p := all[name], owner(name)
	if tool == nil || p == nil {
		return fault.Input("no built-in perk has a step named %q", name).Next("steer catalog")
	}
	record := os.Getenv(chip.RecordVariable)
	if record == "" {
		return fault.Input("%s is a step of %s, and is not run by hand", name, p.Name()).Next("steer run %s %s", p.Skill, p.ID)
	}
	c := &Call{Report: map[string]any{"tool": name}, Stderr: stderr, output: p.Contract.Main()}
	err := c.bind(p, record)
	if err == nil {
		err = tool(ctx, c)
	}
	if c.settle(err); err != nil {
		c.Report["error"] = err.Error()
	}
	if _, classified := errors.AsType[*fault.Error](err); err != nil && !classified {
		err = fault.Refuse("%w", err) // the step failed; steer is not broken
	}
	// The step's log gets the totals; lists are in the outputs.
	maps.DeleteFunc(c.Report, func(_ string, v any) bool { data, _ := json.Marshal(v); return len(data) > 2000 })
	return cmp.Or(json.NewEncoder(stdout).Encode(c.Report), err)
}

// owner finds a step's perk, and reads no skill that the step is not named after.
func owner(step string) *chip.Perk {
	for _, id := range chip.Builtin().IDs() {
		if name := chip.Name(id); len(step) > len(name) && step[:len(name)] == underscored(name) {
			s, _ := chip.Builtin().Find(id)
			if i := slices.IndexFunc(s.Perks, func(p *chip.Perk) bool { return slices.Contains(p.Plan.Sequence, step) }); i >= 0 {
				return s.Perks[i]
			}
		}
	}
	return nil
}

func (c *Call) bind(p *chip.Perk, record string) error {
	values := map[string]string{}
	for key := range p.Contract.Inputs {
		values[key] = os.Getenv(key)
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	b, err := p.Bind(values, dir)
	if err != nil {
		return err
	}
	c.Values = b.Values
	if c.Record, err = filepath.Abs(record); err != nil {
		return err
	}
	return os.MkdirAll(c.Record, 0o777)
}

func (c *Call) settle(err error) {
	if _, said := c.Report["status"]; !said && err == nil {
		c.Report["status"] = "ok"
	} else if !said {
		c.Report["status"] = "error"
	}
}

// Write makes the perk's main output, with what fill writes.
func (c *Call) Write(fill func(w io.Writer) error) error { return c.writeTo(c.output, fill) }

func (c *Call) writeTo(name string, fill func(w io.Writer) error) error {
	f, err := os.Create(filepath.Join(c.Record, name))
	if err != nil {
		return err
	}
	c.Report["output"] = name
	w := bufio.NewWriterSize(f, 64<<10)
	return errors.Join(fill(w), w.Flush(), f.Close())
}

// Save makes the report the perk's main output, and returns outcome, which may be nil.
func (c *Call) Save(outcome error) error {
	c.settle(outcome)
	report := maps.Clone(c.Report)
	return cmp.Or(c.Write(func(w io.Writer) error { return text.WriteJSON(w, report, "  ") }), outcome)
}
