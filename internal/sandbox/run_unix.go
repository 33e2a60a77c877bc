//go:build unix

package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/sandbox/warden"
)

// unsupported says why this machine forbids a level.
type unsupported struct{ error }

// job is one call of Run.
type job struct {
	Command
	bounds
	streams *streams
}

type overLimit Limit

func (o overLimit) Error() string { return "over the limit on " + string(o) }

func run(ctx context.Context, c Command) (Result, error) {
	levels := map[string][]Level{"linux": {Full, Landlock}, "darwin": {Seatbelt}}[runtime.GOOS]
	if c.Unconfined {
		levels = []Level{Unconfined}
	}
	if len(levels) == 0 {
		return Result{}, noSandbox("steer has none for " + runtime.GOOS)
	}
	return runAt(ctx, c, levels)
}

// runAt runs c at the first of levels that this machine allows.
func runAt(ctx context.Context, c Command, levels []Level) (Result, error) {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	j := &job{Command: c, bounds: c.bounds()}
	if j.time > 0 {
		defer time.AfterFunc(j.time, func() { stop(overLimit(TimeLimit)) }).Stop()
	}
	var err error
	if j.streams, err = openStreams(c, j.output, func() { stop(overLimit(OutputLimit)) }); err != nil {
		return Result{}, err
	}
	defer j.streams.close()

	var reasons []string
	for _, level := range levels {
		r, err := j.attempt(running, level)
		if _, forbidden := errors.AsType[unsupported](err); !forbidden {
			return r, cmp.Or(ctx.Err(), err)
		}
		reasons = append(reasons, fmt.Sprintf("%s: %v", level, err))
	}
	return Result{}, noSandbox(reasons...)
}

// attempt runs the command at one level. After an unsupported error, the
// command has not started and its streams are unused.
func (j *job) attempt(ctx context.Context, level Level) (Result, error) {
	mode := map[Level]warden.Mode{Full: warden.Namespaces, Landlock: warden.InPlace}[level]
	w, err := warden.Start(mode, j.streams.child)
	if err != nil && level == Full {
		return Result{}, unsupported{fmt.Errorf("making namespaces: %w", err)}
	} else if err != nil {
		return Result{}, fmt.Errorf("starting steer again, to watch the command: %w", err)
	}
	defer w.Close()
	s, err := j.arrange(ctx, level) // while the warden starts
	defer s.close()
	if err != nil {
		return Result{}, err
	}

	listeners, err := w.Begin(s.plan)
	for _, listener := range listeners {
		s.gateway.serve(listener)
	}
	if err != nil {
		return Result{}, err
	}
	defer context.AfterFunc(ctx, w.Stop)()
	report, err := w.Wait()
	over, _ := errors.AsType[overLimit](context.Cause(ctx)) // time spent on a slow reader of its last output is not the command's
	switch {
	case err != nil:
		return Result{}, err
	case report.Unsupported:
		return Result{}, unsupported{errors.New(report.Failure)}
	case report.Failure != "":
		return Result{}, j.notStarted(report, s.layout)
	}
	if err := j.streams.close(); err != nil {
		return Result{}, err
	}

	r := Result{Exit: report.Exit, Level: level, Gaps: append([]string{}, report.Gaps...), Denials: []Denial{}}
	switch r.Limit = Limit(over); {
	case over == "" && j.streams.overflowed:
		r.Limit = OutputLimit
	case report.OverMemory:
		r.Limit = MemoryLimit
	case report.OverProcesses:
		r.Limit = ProcessLimit
	}
	if r.Limit != "" {
		r.Exit, r.TimedOut = cmp.Or(r.Exit, 1), r.Limit == TimeLimit
		r.Denials = []Denial{j.limitDenial(r.Limit)}
	}
	if level != Unconfined {
		r.Gaps = append(r.Gaps, s.layout.gaps...)
		r.Denials = append(r.Denials, s.denials(report.Refused, r.Exit != 0, j.streams.complaints)...)
	}
	return r, nil
}

func (j *job) notStarted(report warden.Report, l *layout) error {
	if len(j.Args) == 0 {
		return fault.Break("setting up the sandbox: %s", report.Failure)
	}
	if !report.ProgramIsMissing {
		return fault.Input("cannot start %s: %s", j.Args[0], report.Failure)
	}
	err := fault.Input("cannot start %s: %w", j.Args[0], missing(report.Failure))
	if l == nil {
		return err
	}
	return err.Next("install it or, if it or its interpreter lies outside the sandbox, add that folder to sandbox.read in steer.yaml")
}

// missing is ErrNotFound in the warden's words.
type missing string

func (m missing) Error() string { return string(m) }
func (missing) Unwrap() error   { return ErrNotFound }

// setting is all that is made for one attempt. When it is Unconfined, that is
// only the plan.
type setting struct {
	plan    warden.Plan
	layout  *layout
	gateway *gateway
}

// Where the command finds its own things, when it has namespaces.
const (
	privateTemp      = "/run/steer"
	privateProxyPort = 28131
)

// arrange returns a setting to close, even with an error.
func (j *job) arrange(ctx context.Context, level Level) (s *setting, err error) {
	s = &setting{plan: warden.Plan{Args: j.Args, Dir: j.Dir, Memory: j.memory, Processes: j.processes,
		Terminal: j.streams.terminal != nil, Nesting: j.Nesting && level == Full}}
	if level == Unconfined {
		s.plan.Env = j.environment(nil)
		return s, lendUnconfined(j.Command)
	}
	hosts, _ := j.Grants.hosts()
	ports, _, _ := j.Grants.services()
	s.gateway = newGateway(hosts, ports)
	s.gateway.customs = j.Customs
	place := places{temp: privateTemp, tmp: "/tmp", proxyPort: privateProxyPort}
	for slices.Contains(ports, place.proxyPort) {
		place.proxyPort++
	}
	if level != Full {
		if s.plan.Temp, err = os.MkdirTemp("", "steer-"); err != nil {
			return s, err
		}
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err == nil {
			s.gateway.serve(listener)
			place.proxyPort = listener.Addr().(*net.TCPAddr).Port
		} else {
			place.proxyPort = 1 // an outer sandbox allows no network; every request will be refused
		}
		place.temp = disk.Resolve(s.plan.Temp)
		place.tmp = place.temp
	}
	place.home = cmp.Or(j.Home, filepath.Join(place.temp, "home"))
	place.cache = cmp.Or(j.Cache, filepath.Join(place.temp, "cache"))

	tools := findTools(place, hosts)
	if s.layout, err = lay(j.Command, level, place, tools); err != nil {
		return s, err
	}
	tools.env[levelVariable] = string(level)
	s.plan.Env = j.environment(tools.env)
	s.plan.View, s.plan.Links, s.plan.Home = s.layout.view, s.layout.links, place.home
	s.plan.Ports = slices.Concat(ports, []int{place.proxyPort})
	if j.Nesting && level != Full {
		s.layout.gaps = append(s.layout.gaps, "the command's own sandbox may fail to start, since it can mount nothing")
	}
	if level == Seatbelt {
		err = s.wearSeatbelt(ctx)
	}
	return s, err
}

func (s *setting) close() {
	if s.gateway != nil {
		s.gateway.close()
	}
	warden.RemoveAll(s.plan.Temp)
}
