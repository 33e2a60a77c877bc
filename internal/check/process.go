package check

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"steersman/internal/check/gocache"
	"steersman/internal/git"
	"steersman/internal/sandbox"
)

// nature is how much of the project's own code a command runs.
type nature int

const (
	active    nature = iota // any
	inert                   // none: it only compiles
	borrowing               // none, and it may read the user's Go cache
)

// process is a script on its way.
type process struct {
	output capture
	ended  chan struct{}
	result sandbox.Result
	err    error
}

// start starts a script in the sandbox. What it leaves in a cache is kept only
// if it runs the base's code, or none of the project's.
func (r *runner) start(ctx context.Context, script string, kind nature) *process {
	w, p := r.space, &process{ended: make(chan struct{})}
	trusted := kind != active || r.job.view.id == r.Base
	self, err := os.Executable()
	// Go's cache is in layers: what only compilers wrote, what the base's tests added, and this run's own.
	compiled, tested := r.shelf.path("go", "compiled"), w.path("go-base")
	if err = errors.Join(err, os.MkdirAll(compiled, 0o700), os.MkdirAll(tested, 0o700)); err == nil && !trusted {
		err = w.seal()
	}
	if err != nil {
		p.err = err
		close(p.ended)
		return p
	}
	c := sandbox.Command{
		Args: []string{"sh", "-c", script}, Dir: r.at.Folder(), Checkout: w.top, Stdout: &p.output, Stderr: &p.output,
		Timeout: min(r.Checks.Limit(), cmp.Or(r.job.limit, r.Checks.Limit())), Unconfined: r.Unconfined, Grants: r.Grants, Repo: r.Objects.Repo(), Hidden: r.Hidden, Lent: r.loans,
		Cache: w.path("cache"), Writable: []string{w.path("out")}, Readable: []string{w.path("tools"), self},
		Unset: append([]string{"STEER_*", "GOCACHEPROG", "NODE_TEST_CONTEXT", "PYTEST_CURRENT_TEST"}, git.Steering...),
	}
	c.Customs = sandbox.Withhold(r.Grants.Hosts, r.Withheld)
	if r.Commit != "" {
		c.Readable = append(c.Readable, r.Objects.Stores()...)
	}
	layers := gocache.Layers{Top: compiled}
	switch users := gocache.Users(); {
	case kind == borrowing && users != "":
		layers.Users, layers.Borrowed, c.Readable = users, filepath.Join(w.path("out"), "borrowed"), append(c.Readable, users)
	case kind != active:
	case trusted:
		layers = gocache.Layers{Top: tested, Below: []string{compiled}}
	default:
		layers = gocache.Layers{Top: w.path("go"), Below: []string{compiled, tested}}
	}
	layers.Signpost()
	c.Writable, c.Readable = append(c.Writable, layers.Top), append(c.Readable, layers.Below...)
	c.Env = []string{"GOCACHE=" + layers.Top, "STEER_CACHE=" + w.path("cache"), "NO_COLOR=1",
		"GO_TELEMETRY_CHILD=2"} // or go, in a new home each time, starts a process to look after its counters
	if len(layers.Below) > 0 || layers.Users != "" {
		c.Env = append(c.Env, "GOCACHEPROG="+goCacheProgram(self, layers))
	}
	go func() {
		defer close(p.ended)
		if p.result, p.err = sandbox.Run(ctx, c); layers.Users != "" {
			layers.Adopt(compiled)
		}
	}()
	return p
}

// wait returns what the script did. Once that has taken a while, it says what is running.
func (p *process) wait(progress io.Writer, what string) (sandbox.Result, []byte, error) {
	start := time.Now()
	for pause := 2 * time.Second; ; pause = min(max(2*pause, 10*time.Second), time.Minute) {
		select {
		case <-p.ended:
			return p.result, p.output.bytes(), p.err
		case <-time.After(pause):
			fmt.Fprintf(progress, "%s, %v so far, %d lines of output\n", what, time.Since(start).Round(time.Second), bytes.Count(p.output.bytes(), []byte("\n")))
		}
	}
}

// Output beyond this is dropped. Where the report is in it, that shows as cut short.
const mostOutput = 256 << 20

// capture collects output while progress looks at it.
type capture struct {
	mu   sync.Mutex
	data []byte
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.data = append(c.data, p[:min(len(p), mostOutput-len(c.data))]...)
	return len(p), nil
}

func (c *capture) bytes() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.data
}
