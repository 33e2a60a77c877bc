package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"steersman/internal/chip"
	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/govern/client"
)

// Order says what the executor is to run.
type Order struct {
	Script  string   `json:"script"`
	Step    int      `json:"step"` // 0 for all
	Approve []string `json:"approve"`
}

// TaskOf returns where the compiler keeps the task of a script.
func TaskOf(script string) string {
	if filepath.Base(script) == ScriptFile {
		return filepath.Join(filepath.Dir(script), TaskFile)
	}
	return script + "." + TaskFile
}

// journal is run-ledger.json. It is a view in cyberware's form, and no evidence.
type journal struct {
	Script string  `json:"script"`
	Runs   []entry `json:"runs"`
}

type entry struct {
	Time    string  `json:"ts"`
	Event   string  `json:"event,omitempty"`
	Step    string  `json:"step,omitempty"`
	Status  string  `json:"status,omitempty"`
	Exit    *int    `json:"exit,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
	SHA     string  `json:"stdout_sha,omitempty"`
	Tail    string  `json:"stdout_tail,omitempty"`
}

func (j *journal) add(e entry) {
	e.Time = time.Now().UTC().Format(time.RFC3339)
	j.Runs = append(j.Runs, e)
}

// passed reports whether a step went well when it last ran.
func (j *journal) passed(step int) bool {
	for _, e := range slices.Backward(j.Runs) {
		if e.Step == strconv.Itoa(step) {
			return e.Status == "ok"
		}
	}
	return false
}

// Execute runs the plan that a script stands for. It never runs the script
// itself, and refuses one that is not what the task compiles to.
func (run *Run) Execute(ctx context.Context, o Order, execute Execute) (r *Report, err error) {
	script, err := client.ReadText(o.Script)
	if err != nil {
		return nil, err
	}
	steps := len(run.perk.Plan.Sequence)
	if o.Step < 0 || o.Step > steps {
		return nil, fault.Input("the plan's steps are 1 to %d", steps)
	}
	r, path := report("executor"), filepath.Join(run.RecordStore, logFile)
	j := &journal{Script: o.Script}
	if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, j) != nil {
		return nil, fault.Input("%s is damaged", path).Next("compile the task again")
	}
	defer func() { err = errors.Join(err, disk.Write(path, indented(j), 0o600)) }()

	b, err := bind(run.skill, run.perk, run.Values, run.dir)
	if err != nil {
		j.add(entry{Event: "snippet_refused"})
		return r.refuse("%v", err), nil
	}
	if script != run.script(b) {
		j.add(entry{Event: "tamper_refused"})
		r.next = "steer pipeline compiler --ledger " + TaskOf(o.Script)
		return r.refuse("%s is not what its task compiles to: it, the task or the skill has changed", o.Script), nil
	}
	overseen, err := Oversee(o.Script, Rules(), o.Approve)
	if err != nil {
		return nil, err
	}
	if !overseen.OK {
		j.add(entry{Event: "oversight_refused"})
		return overseen, nil
	}
	if r.Notes = overseen.Notes; slices.ContainsFunc(r.Notes, func(note string) bool { return strings.HasSuffix(note, "waived") }) {
		j.add(entry{Event: "oversight_waived"})
	}
	if run.perk.Destructive {
		return nil, fault.Wait("%s is destructive, and runs only once an approver has signed the run", run.perk.Name()).
			Next("steer run --ledger %s --approve %s", TaskOf(o.Script), run.Perk)
	}
	for n := max(1, o.Step); n <= steps && (o.Step == 0 || n == o.Step); n++ {
		if n > 1 && !j.passed(n-1) {
			return r.refuse("step %d must succeed before step %d", n-1, n), nil
		}
		var log strings.Builder
		began := time.Now()
		exit, err := execute(ctx, Job{Binding: b, Record: run.RecordStore, Log: &log}, n)
		if err != nil {
			return nil, err
		}
		r.Output += log.String()
		j.add(entry{
			Step: strconv.Itoa(n), Status: map[bool]string{true: "ok", false: "error"}[exit == 0], Exit: &exit,
			Seconds: time.Since(began).Seconds(), SHA: chip.Hash([]byte(log.String()))[:16], Tail: tail(log.String()),
		})
		if exit != 0 {
			return r.refuse("step %d ended with exit code %d", n, exit), nil
		}
	}
	r.note("the outputs are in %s", run.RecordStore)
	return r, nil
}
