// Package agent runs a coding agent confined: in a home and with caches of its
// own, with the login and model hosts of its client, and with one socket on which
// it can ask things of steer. What is answered there is its caller's business.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"steersman/internal/constraint"
	"steersman/internal/git"
	"steersman/internal/policy"
	"steersman/internal/sandbox"
)

// Launch is one run of an agent. Its paths are absolute.
type Launch struct {
	// One of these says what to run.
	Client  string   // a client that steer knows, with any flags for it; it runs headless
	Command string   // for sh -c
	Args    []string // as they are

	Repo     *git.Repo // the user's
	Checkout string    // the tree that the agent may write: Repo's own, or one that is lent
	Dir      string    // where in it the agent starts
	From     string    // the folder in which the user typed the command
	// Folder holds the agent's home and caches. They are made anew and removed
	// afterwards, unless Keep is set.
	Folder string
	Keep   bool
	// Furnish, if set, adds to a client's settings, given by their paths in its home, where the checkout has no hooks for it.
	Furnish func(client string, files map[string][]byte) error

	Rules policy.Agent // as WithSettings returns them
	Lend  []string     // ignored files of Repo to show in a lent checkout, besides dependency folders
	Time  time.Duration
	Turns int // that the attempt has used already

	Env                        []string
	Readable, Writable, Hidden []string
	Scope                      []string // as in sandbox.Command
	Unconfined                 bool
	Customs                    *sandbox.Customs

	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Remarks        io.Writer // steer's own words
	Handler        Handler
}

// Result is how a run ended.
type Result struct {
	sandbox.Result
	Turns      int    `json:"-"` // counted only for a Client, and with those that it began with
	OutOfTurns bool   `json:"-"`
	Outage     string `json:"-"` // the rate limit or outage that ended it
	Rejected   string `json:"-"` // why the model's service does not serve this user at all
}

// Explain says what the sandbox refused the agent, and what to add to allow it.
func (r Result) Explain() string {
	return strings.Replace(sandbox.Explain(r.Denials), "steer.yaml:\nsandbox:\n", "steer.yaml (or, for you alone, "+settingsFile()+"):\nagent:\n", 1)
}

// run is a Launch on its way into the sandbox.
type run struct {
	Launch
	box     sandbox.Command
	clients []*client // those that the command line names
	named   []string  // paths that it names
	undo    []func() error
}

// Run runs an agent to its end. As with sandbox.Run, an agent that fails is a
// Result, and runs for different folders may go on at once.
func Run(ctx context.Context, l Launch) (result Result, err error) {
	r := &run{Launch: l, box: sandbox.Command{
		Dir: cmp.Or(l.Dir, l.Checkout), Checkout: l.Checkout, Repo: l.Repo, Grants: policy.Agent{}.With(l.Rules).Grants, Nesting: true,
		Env: slices.Concat(l.Env, []string{"STEER_ACTOR=agent"}), Unset: git.Steering, Timeout: l.Time, Unconfined: l.Unconfined,
		Readable: slices.Clone(l.Readable), Writable: l.Writable, Hidden: l.Hidden, Scope: l.Scope, Customs: l.Customs, Stdin: l.Stdin,
		Home: filepath.Join(l.Folder, "home"), Cache: filepath.Join(l.Folder, "cache"),
	}}
	if l.Repo != nil {
		r.box.Env = append(r.box.Env, constraint.Variable+"="+constraint.Published(l.Repo))
	}
	defer func() {
		for _, undo := range slices.Backward(r.undo) {
			err = errors.Join(err, undo())
		}
	}()
	for _, step := range []func(context.Context) error{r.readCommandLine, r.makeHome, r.arrangeCheckout, r.openSocket} {
		if err := step(ctx); err != nil {
			return result, err
		}
	}
	return r.watch(ctx)
}

// watch runs the command, and follows what it says.
func (r *run) watch(ctx context.Context) (result Result, err error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	r.box.Stdout, r.box.Stderr = r.Stdout, r.Stderr
	story := &story{out: r.Stdout, turns: r.Turns, most: r.Rules.MostTurns(), stop: stop}
	if r.Client != "" {
		story.read = r.clients[0].read
	}
	if r.Args == nil {
		r.box.Stdout, r.box.Stderr = story, story
	}
	result.Result, err = sandbox.Run(running, r.box)
	story.end()
	if result.Turns, result.OutOfTurns = story.turns, story.turns > story.most; result.OutOfTurns && ctx.Err() == nil {
		return result, nil
	}
	result.Denials = slices.DeleteFunc(result.Denials, func(d sandbox.Denial) bool {
		return d.Kind == "host" && slices.ContainsFunc(r.clients, func(c *client) bool { return slices.Contains(c.chatter, d.Target) })
	})
	switch {
	case result.Limit != "":
	case result.Exit == exitTryLater:
		result.Outage = cmp.Or(story.last, fmt.Sprintf("exit code %d", exitTryLater))
	case len(r.clients) > 0:
		result.Outage, result.Rejected = story.trouble(result.Exit)
	}
	return result, err
}

// openSocket starts answering, and puts this very steer first on the agent's PATH.
func (r *run) openSocket(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// A socket's path holds about 100 bytes.
	parent := os.TempDir()
	if len(parent) > 60 {
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, "steer-agent-")
	if err != nil {
		return err
	}
	r.undo = append(r.undo, func() error { return os.RemoveAll(dir) })
	socket, bin := filepath.Join(dir, "socket"), filepath.Join(dir, "bin")
	if err := cmp.Or(os.Mkdir(bin, 0o700), os.Symlink(self, filepath.Join(bin, "steer"))); err != nil {
		return err
	}
	stop, err := serve(ctx, socket, r.Handler)
	if err != nil {
		return err
	}
	r.undo = append(r.undo, func() error { stop(); return nil })
	search := bin + string(filepath.ListSeparator) + os.Getenv("PATH")
	r.box.Sockets, r.box.Readable = []string{socket}, append(r.box.Readable, bin, self)
	r.box.Env = append(r.box.Env, socketVariable+"="+socket, "PATH="+search)
	if r.Unconfined {
		return nil
	}
	return r.finishHome(socket, search)
}

func (r *run) remark(format string, args ...any) {
	fmt.Fprintf(r.Remarks, "steer: "+format+"\n", args...)
}
