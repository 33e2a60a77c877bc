package check

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"steersman/internal/check/gocache"
	"steersman/internal/check/stack"
	"steersman/internal/evidence"
	"steersman/internal/fault"
	"steersman/internal/git"
)

// A check starts its own program again in two roles, by these first arguments.
const (
	roleWorker  = "--check-worker"
	roleGoCache = "--check-go-cache"
)

// init takes over a process that was started in one of the roles, so that they
// work in any program that links this package.
func init() {
	if len(os.Args) < 2 || os.Args[1] != roleWorker && os.Args[1] != roleGoCache {
		return
	}
	debug.SetGCPercent(400)
	var err error
	if args := os.Args[2:]; os.Args[1] == roleWorker {
		err = work()
	} else if len(args) >= 3 {
		err = gocache.Layers{Users: args[0], Borrowed: args[1], Top: args[2], Below: args[3:]}.Serve(os.Stdin, os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "steer:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// goCacheProgram returns the value of GOCACHEPROG.
func goCacheProgram(self string, l gocache.Layers) string {
	return stack.GoWords(append([]string{self, roleGoCache, l.Users, l.Borrowed, l.Top}, l.Below...)...)
}

// order and reply pass between an asker and its worker.
type order struct {
	Repo    git.Repo
	Request Request
}

type reply struct {
	Progress    string             `json:",omitempty"`
	Evidence    *evidence.Evidence `json:",omitempty"`
	Error, Hint string             `json:",omitempty"`
	Kind        fault.Kind         `json:",omitempty"`
}

// detach has a worker do the check. If this process is terminated or killed,
// as a client does at its time-out, the worker goes on; if it is interrupted
// by hand, the worker stops too.
func (c *checker) detach(ctx context.Context) (*evidence.Evidence, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	orders, toWorker, inErr := os.Pipe()
	replies, fromWorker, outErr := os.Pipe()
	null, nullErr := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err := errors.Join(inErr, outErr, nullErr); err != nil {
		return nil, err
	}
	defer toWorker.Close()
	defer replies.Close()
	// This is steer itself, which must outlive its caller; all that it runs goes through the sandbox.
	worker, err := os.StartProcess(self, []string{self, roleWorker}, &os.ProcAttr{Files: []*os.File{orders, fromWorker, null}, Sys: ownSession()})
	if err = errors.Join(err, orders.Close(), fromWorker.Close(), null.Close()); err != nil {
		return nil, err
	}
	go func() { _, _ = worker.Wait() }()
	defer context.AfterFunc(ctx, func() {
		if strings.Contains(context.Cause(ctx).Error(), syscall.SIGTERM.String()) {
			fmt.Fprintln(c.Progress, "the check goes on; run the same command to join it")
			_ = replies.Close()
		} else {
			_ = worker.Signal(syscall.SIGTERM)
		}
	})()
	if err := json.NewEncoder(toWorker).Encode(order{*c.Objects.Repo(), c.Request}); err != nil {
		return nil, err
	}
	for decoder := json.NewDecoder(replies); ; {
		var r reply
		switch err := decoder.Decode(&r); {
		case ctx.Err() != nil && (err != nil || r.Error != ""):
			return nil, ctx.Err()
		case err != nil:
			return nil, fault.Break("the check's worker ended without an answer").Next("steer check")
		case r.Evidence != nil:
			return r.Evidence, nil
		case r.Error != "":
			failure := fault.Break("%s", r.Error).Next("%s", r.Hint)
			failure.Kind = r.Kind
			return nil, failure
		}
		_, _ = io.WriteString(c.Progress, r.Progress)
	}
}

// replier passes progress on for as long as anyone listens.
type replier struct{}

func (replier) send(r reply) bool { return json.NewEncoder(os.Stdout).Encode(r) == nil }

func (r replier) Write(p []byte) (int, error) {
	r.send(reply{Progress: string(p)})
	return len(p), nil
}

// work is the worker's main. Each command's time limit bounds its life.
func work() error {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // so that a write to an asker who has gone only fails
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	var o order
	if err := json.NewDecoder(os.Stdin).Decode(&o); err != nil {
		return err
	}
	err := func() (err error) {
		if o.Request.Objects, err = o.Repo.Objects(ctx); err != nil {
			return err
		}
		defer o.Request.Objects.Close()
		o.Request.Progress = replier{}
		c, err := newChecker(o.Request)
		if err != nil {
			return err
		}
		go c.stopIfSuperseded(stop)
		_, err = c.run(ctx, func(e *evidence.Evidence) bool { return replier{}.send(reply{Evidence: e}) })
		return err
	}()
	if err != nil {
		replier{}.send(reply{Error: err.Error(), Hint: fault.HintOf(err), Kind: fault.KindOf(err)})
	}
	return nil
}

// stopIfSuperseded ends a check whose asker has gone, once another tree has
// been asked about. A run of the base is let finish, as the next check needs it.
func (c *checker) stopIfSuperseded(stop func()) {
	_, _ = io.Copy(io.Discard, os.Stdin) // until the asker closes it, or dies
	for asked := c.key; asked == c.key || c.onBase.Load() && asked != ""; asked = c.shelf.asked() {
		time.Sleep(200 * time.Millisecond)
	}
	stop()
}
