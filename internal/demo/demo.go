// Package demo takes one task through steer in a temporary repository, with a
// scripted agent and the user at both gates.
package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/tools/txtar"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/policy"
	"steersman/internal/sandbox"
)

var (
	//go:embed files/project.txt
	project []byte
	//go:embed files/agent.sh
	agent []byte
)

const taskID = "TASK-STATS-001"

// Demo is one run.
type Demo struct {
	Dir        string                          `json:"dir"` // an earlier run's folder, or "" for a new one
	Unconfined bool                            `json:"unconfined"`
	Steer      func(args ...string) fault.Kind `json:"-"` // runs a command, as the user would
	Narration  io.Writer                       `json:"-"`
}

// Result says how far the demo got.
type Result struct {
	Dir      string `json:"dir"`
	Verified bool   `json:"verified"`
	Next     string `json:"next,omitempty"` // how to go on
}

func (d *Demo) say(format string, args ...any) { fmt.Fprintf(d.Narration, "\n# "+format+"\n", args...) }

func (d *Demo) repo() string { return filepath.Join(d.Dir, "stats") }

// steer shows a command and runs it.
func (d *Demo) steer(args ...string) fault.Kind {
	shown := make([]string, len(args))
	for i, arg := range args {
		if shown[i] = arg; strings.Contains(arg, " ") {
			shown[i] = "'" + arg + "'"
		}
	}
	fmt.Fprintf(d.Narration, "$ steer %s\n", strings.Join(shown, " "))
	return d.Steer(append([]string{"-C", d.repo()}, args...)...)
}

func (d *Demo) must(args ...string) error {
	if kind := d.steer(args...); kind != fault.None {
		return fault.Refuse("the demo stopped at `steer %s`", args[0]).Next("%s", d.onward())
	}
	return nil
}

func (d *Demo) onward() string {
	return strconv.Quote(filepath.Join(d.Dir, "steer")) + " demo " + strconv.Quote(d.Dir)
}

// Run goes as far as it can: with a human to the end, and otherwise to gate 1.
func (d *Demo) Run(ctx context.Context, human bool) (*Result, error) {
	if err := d.setUp(ctx); err != nil {
		return nil, err
	}
	repo, err := git.Find(d.repo())
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(repo.Root, policy.SignedFile)); err != nil && human {
		d.say("You hold the gates. Choose any passphrase: the key is a throw-away, kept in the demo's folder.")
		if err := d.must("approver", "add", "you"); err != nil {
			return nil, err
		}
		if _, err := repo.CommitAll(ctx, "Add an approver"); err != nil {
			return nil, err
		}
	}
	base, err := repo.Resolve(ctx, "HEAD")
	if err != nil {
		return nil, err
	}

	d.say("The agent here is a script, not a model. It tries a shortcut first.")
	ship := []string{"ship", taskID, "--agent-cmd", `sh "$DEMO/agent.sh"`}
	if d.Unconfined {
		ship = append(ship, "--unconfined")
	}
	switch kind := d.steer(ship...); {
	case kind == fault.Waiting && !human:
		d.say("What the human would see:")
		return &Result{Dir: d.Dir, Next: d.onward()}, d.must("review", taskID)
	case kind == fault.Waiting:
		return &Result{Dir: d.Dir, Next: d.onward()}, nil
	case kind != fault.None:
		return nil, fault.Refuse("the task was not shipped").Next("%s", d.onward())
	}
	d.say("Anyone with a clone can check the verdicts, with no store and no key.")
	if err := d.must("verify", "--base", base[:12]); err != nil {
		return nil, err
	}
	return &Result{Dir: d.Dir, Verified: true}, nil
}

// setUp keeps the demo's key and state in its own folder, and makes the project if it is new.
func (d *Demo) setUp(ctx context.Context) (err error) {
	if _, err := sandbox.Probe(ctx); err != nil && !d.Unconfined {
		d.say("No sandbox works here (%v). The demo runs only its own code, so it goes on with --unconfined.", err)
		d.Unconfined = true
	}
	fresh := d.Dir == ""
	if fresh {
		if d.Dir, err = os.MkdirTemp("", "steer-demo-"); err != nil {
			return err
		}
	} else if script, _ := os.ReadFile(filepath.Join(d.Dir, "agent.sh")); string(script) != string(agent) {
		return fault.Input("%s is not the folder of a demo", d.Dir).Next("steer demo")
	}
	err = errors.Join(os.Setenv("DEMO", d.Dir), os.Unsetenv("CYBEROS_STORE"),
		os.Setenv("XDG_CONFIG_HOME", filepath.Join(d.Dir, "config")), os.Setenv("XDG_STATE_HOME", filepath.Join(d.Dir, "state")))
	if err != nil || !fresh {
		return err
	}
	return d.create(ctx)
}

func (d *Demo) create(ctx context.Context) error {
	// `go run` deletes its program, and the demo may have to go on later.
	self, err := os.Executable()
	if err != nil {
		return err
	}
	program, err := os.ReadFile(self)
	if err != nil {
		return err
	}
	err = errors.Join(disk.Write(filepath.Join(d.Dir, "steer"), program, 0o700), disk.Write(filepath.Join(d.Dir, "agent.sh"), agent, 0o600))
	for _, f := range txtar.Parse(project).Files {
		err = errors.Join(err, disk.Write(filepath.Join(d.repo(), f.Name), f.Data, 0o666))
	}
	if err != nil {
		return err
	}
	repo, err := git.Init(ctx, d.repo(), "Demo", "demo@localhost")
	if err != nil {
		return err
	}
	d.say("A small Go project with a bug, in %s", d.repo())
	for _, args := range [][]string{
		{"install"},
		{"task", "new", "Median of an even count", "--module", "stats",
			"--clause", "Median MUST return the mean of the two middle values of an even count.",
			"--criterion", "the median of 4, 1, 3, 2 is 2.5 - test: `TestMedianOfEvenCount`"},
		{"task", "audit", taskID},
	} {
		if err := d.must(args...); err != nil {
			return err
		}
	}
	_, err = repo.CommitAll(ctx, "Start")
	return err
}
