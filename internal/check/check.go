// Package check says whether a change is really green. It runs the project's
// commands itself, on clean exports of the change and of its base.
package check

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"steersman/internal/check/report"
	"steersman/internal/disk"
	"steersman/internal/evidence"
	"steersman/internal/git"
	"steersman/internal/home"
	"steersman/internal/policy"
	"steersman/internal/sandbox"
)

// Request is a change to check, and the terms of the check.
type Request struct {
	Objects    *git.Objects `json:"-"`
	Base, Tree string       // tree ids; they need not be the trees of any commit
	Commit     string       // for the export's own git directory to stand on; may be ""
	LendFrom   string       // the checkout whose dependency folders and policy-named files are lent
	Checks     policy.Checks
	Grants     sandbox.Grants
	Hidden     []string // paths that tests must not reach
	Task       string   // "" without one; with one, F11, F12 and F19 apply
	Criteria   []evidence.Criterion
	Unconfined bool
	Fresh      bool // use no kept result
	// Outlive lets the check go on if this process is killed, for the same
	// request to join.
	Outlive  bool
	Progress io.Writer `json:"-"`
}

func digest(values ...any) string {
	data, _ := json.Marshal(values)
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// Run checks a change. A failed check is Evidence, not an error.
func Run(ctx context.Context, r Request) (*evidence.Evidence, error) {
	e := &evidence.Evidence{Tree: r.Tree, Base: r.Base, Definition: digest(r.Checks, r.Grants, r.Task, r.Criteria), Grants: r.Grants,
		Criteria: append([]evidence.Criterion{}, r.Criteria...), Findings: []evidence.Finding{}}
	kept := filepath.Join(home.Cache(), "check", digest(e))
	if data, err := os.ReadFile(kept); err == nil && !r.Fresh && json.Unmarshal(data, e) == nil {
		return e, nil
	}
	dir, err := os.MkdirTemp("", "steer-check-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := r.Objects.Export(ctx, r.Tree, dir); err != nil {
		return nil, err
	}
	refuse := func(id, message, detail string) {
		e.Findings = append(e.Findings, evidence.Finding{ID: id, Action: evidence.Refuse, Message: message, Detail: detail, Key: id + "-" + digest(message)[:8]})
	}
	var results []report.Result
	for _, step := range []evidence.Step{{Name: "build", Command: "go build ./..."}, {Name: "lint", Command: "go vet ./..."}, {Name: "test", Command: "go test -json -count=1 ./..."}} {
		var out bytes.Buffer
		ran, err := sandbox.Run(ctx, sandbox.Command{Args: strings.Fields(step.Command), Dir: dir, Stdout: &out, Stderr: &out, Unconfined: true, Timeout: r.Checks.Limit()})
		if err != nil {
			return nil, err
		}
		step.Exit, e.Sandbox = ran.Exit, string(ran.Level)
		e.Steps = append(e.Steps, step)
		parsed, _ := report.Events(out.Bytes())
		results = parsed.Results
		if red := slices.ContainsFunc(results, report.Result.Red); step.Name != "test" && ran.Exit != 0 {
			refuse("F01", "`"+step.Command+"` failed", report.Gist(out.String()))
		} else if red != (ran.Exit != 0) {
			refuse("F03", "the exit code and the report disagree", "")
		}
	}
	var tests []evidence.Test
	for i := range results {
		t := &results[i]
		t.Suite += "/"
		tests = append(tests, t.Test)
		switch {
		case t.Red():
			e.Tests.Failed++
			refuse("F01", t.String()+" fails", t.Output)
		case t.Ran():
			e.Tests.Passed++
		default:
			e.Tests.Skipped++
		}
	}
	e.SetTests(tests)
	if len(results) == 0 {
		e.Cause = "no test ran"
	}
	for i, c := range e.Criteria {
		e.Criteria[i].Outcome = "passes"
		if len(c.Tests) == 0 && c.Manual == "" {
			refuse("F12", c.ID+" names no test", "")
		}
		for _, name := range c.Tests {
			if !slices.ContainsFunc(results, func(t report.Result) bool { return t.Is(name) && t.Status == report.Passed }) {
				e.Criteria[i].Outcome = "did not pass"
				refuse("F12", c.ID+" names "+name+", which did not run and pass", "")
			}
		}
	}
	if r.Task != "" && r.Base == r.Tree {
		refuse("F19", "nothing changed", "")
	}
	e = e.Waive(nil)
	data, _ := json.Marshal(e)
	return e, disk.WriteCache(kept, data)
}
