package app

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"sync/atomic"
	"time"

	"steersman/internal/chip"
	"steersman/internal/fault"
	"steersman/internal/fleet"
	"steersman/internal/govern"
	"steersman/internal/helm"
	"steersman/internal/ledger"
	"steersman/internal/memory"
	"steersman/internal/policy"
	"steersman/internal/ship"
	"steersman/internal/task"
	"steersman/internal/verdict"
)

// Window is what the requests to one console share. It is safe for concurrent
// use, and lasts as long as the session that opened it.
type Window struct {
	Name       string // of the project's folder
	Repository string // the policy's id for it, or ""

	dir, store string
	reader     memory.Reader
	folders    ship.Folders
	monitor    govern.Monitor
	served     *fleet.Fleet // nil unless the console is a node's
	loaded     atomic.Pointer[loadedPolicy]
}

type loadedPolicy struct {
	files policy.Files
	pin   string // the chain hash of the store's last row about it
	*policy.InForce
}

// policy parses it anew only when its files or its rows have changed, as it can list thousands of tasks.
func (w *Window) policy(ctx context.Context, dir string, l ledger.Ledger) (*policy.InForce, error) {
	var now loadedPolicy
	var err error
	if now.files, err = policy.ReadFiles(dir); err != nil {
		return nil, err
	}
	pinned, err := l.Last(ctx, policy.Stream, ledger.Latest)
	if err != nil {
		return nil, err
	}
	now.pin = pinned.Chain
	if last := w.loaded.Load(); last != nil && last.pin == now.pin && reflect.DeepEqual(last.files, now.files) {
		return last.InForce, nil
	}
	if now.InForce, err = policy.Load(ctx, dir, l); err == nil {
		w.loaded.Store(&now)
	}
	return now.InForce, err
}

// OpenConsole prepares the console of the caller's project or, if one is given, of a node.
var OpenConsole = define("ui", Anyone, func(ctx context.Context, s *Session, in Served) (*Window, error) {
	w := &Window{Name: filepath.Base(s.Dir), dir: s.Dir, store: s.Store, reader: s.Reader(), served: in.Fleet}
	var err error
	if in.Fleet != nil {
		w.Name, w.monitor.Ledger = in.Fleet.Self.Name, in.Fleet.Node.Ledger
		w.reader.Owner = false // whoever started the node, its monitor need not be
		return w, nil
	}
	p, err := s.project(ctx)
	if err != nil {
		return nil, err
	}
	if p.Ledger == nil {
		return nil, fault.Input("steer is not set up in this checkout").Next("steer install")
	}
	w.Name, w.Repository, w.monitor.Ledger = filepath.Base(p.Repo.Root), p.Policy.Repository, cmp.Or(p.OwnRuns, p.Ledger)
	return w, nil
})

// Session returns one for a single request. Person is nil unless it is to sign.
func (w *Window) Session(person verdict.Person, as string) *Session {
	return &Session{Dir: w.dir, Store: w.store, Actor: w.reader.Name, Caller: &w.reader, Person: person, As: as, Remarks: io.Discard, window: w}
}

// onWindow defines an operation that only a console's session can call.
func onWindow[In, Out any](name string, run func(context.Context, *Session, ledger.Ledger, In) (Out, error)) *Op[In, Out] {
	return define(name, Anyone, func(ctx context.Context, s *Session, in In) (none Out, err error) {
		if s.window == nil {
			return none, fault.Input("%q is an operation of the console", name).Next("steer ui")
		}
		return run(ctx, s, s.window.monitor.Ledger, in)
	})
}

// outside reports whether the console is that of a node which is in no repository.
func (s *Session) outside() bool {
	_, err := s.Repo()
	return err != nil && s.window.served != nil
}

// Version changes with each row, with the policy, and whenever steer or git rewrites the backlog.
type Version struct {
	Head    ledger.Head
	policy  *policy.InForce
	backlog time.Time
}

// ReadVersion returns it.
var ReadVersion = onWindow("version of the project", func(ctx context.Context, s *Session, _ ledger.Ledger, _ None) (v Version, err error) {
	l, err := s.Ledger()
	if err != nil {
		return Version{}, err
	}
	if repo, err := s.home(); err == nil {
		if v.policy, err = s.policy(ctx); err != nil {
			return Version{}, err
		}
		if info, err := os.Stat(filepath.Join(repo.Root, task.BacklogPath)); err == nil {
			v.backlog = info.ModTime()
		}
	}
	if v.Head, err = l.Head(ctx, ledger.Latest); err != nil {
		return Version{}, err
	}
	return v, nil
})

// WatchBoard returns every task, or nil on a node that is in no repository.
var WatchBoard = onWindow("watch board", func(ctx context.Context, s *Session, _ ledger.Ledger, _ None) (*ship.Board, error) {
	if s.outside() {
		return nil, nil
	}
	p, err := s.project(ctx)
	if err != nil {
		return nil, err
	}
	return p.Board(ctx)
})

// Standing is what waits, and what is under way.
type Standing struct {
	Inbox    []Pending      `json:"inbox"`
	InFlight []ship.Flight  `json:"in_flight"`
	Problems []task.Problem `json:"problems"` // of the tasks in flight
}

// ReadStanding returns it, with no pass over every task. Its input names those that needed a decision when last seen.
var ReadStanding = onWindow("standing", func(ctx context.Context, s *Session, l ledger.Ledger, undecided []string) (out Standing, err error) {
	if s.outside() {
		runs, err := govern.Inbox(ctx, l)
		for _, w := range runs {
			out.Inbox = append(out.Inbox, runTray{}.entry(w.Run, w.Principal, w.Perk, time.Unix(0, w.Since).UTC()))
		}
		return out, err
	}
	p, err := s.project(ctx)
	if err != nil {
		return out, err
	}
	overview, err := p.Unsettled(ctx, undecided)
	if err != nil {
		return out, err
	}
	out.InFlight, out.Problems = overview.InFlight, overview.Problems
	out.Inbox, err = gather(ctx, p, overview.Inbox)
	return out, err
})

// Logged is an item with the output of its check, if this machine has it.
type Logged struct {
	*Item
	Log string `json:"log"`
}

// LoggedInput names an item.
type LoggedInput struct {
	ID        string `json:"id"`
	AsChecked bool   `json:"as_checked"` // do not wait to learn whether a task's files have changed since
}

func (in LoggedInput) open(ctx context.Context, s *Session) (*Item, error) {
	if _, isTask := trayOf(in.ID).(taskTray); !isTask || !in.AsChecked {
		return ReviewOne.Call(ctx, s, ID{in.ID})
	}
	p, err := s.project(ctx)
	if err != nil {
		return nil, err
	}
	packet, err := p.PacketAsChecked(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	return taskItem(ctx, p, packet)
}

// ReviewWithLog returns one.
var ReviewWithLog = define("review with log", Anyone, func(ctx context.Context, s *Session, in LoggedInput) (out Logged, err error) {
	if out.Item, err = in.open(ctx, s); err == nil && out.Packet != nil && out.Packet.Evidence != nil && out.Packet.Evidence.Log != "" {
		kept, _ := CheckLog.Call(ctx, s, CheckLogInput{Name: out.Packet.Evidence.Log}) // a cache can be emptied
		out.Log = kept.Log
	}
	return out, err
})

// Figures returns lead times, waits, route-backs and findings.
var Figures = onProject("figures", Anyone, func(ctx context.Context, p *ship.Project, _ None) (*ship.Figures, error) {
	return p.Figures(ctx, time.Now())
})

// WatchRuns returns the monitor's state, with one page of its decisions.
var WatchRuns = onWindow("watch runs", func(ctx context.Context, s *Session, _ ledger.Ledger, page int) (*govern.Snapshot, error) {
	const perPage = 50
	return s.window.monitor.Snapshot(ctx, page, perPage)
})

// WatchRun returns one run of the console's store.
var WatchRun = onWindow("watch run", func(ctx context.Context, _ *Session, l ledger.Ledger, in ID) (*govern.Run, error) {
	r, err := govern.ReadRun(ctx, l, in.ID)
	if errors.Is(err, govern.ErrNoRun) {
		return nil, fault.Input("%w", err)
	}
	return r, err
})

// WatchLoops returns the open loops, and the goals that ended last.
var WatchLoops = onProject("watch loops", Anyone, func(ctx context.Context, p *ship.Project, _ None) ([]*helm.Listed, error) {
	return helmOf(p).List(ctx, true)
})

// WatchLoop returns one, also if it is not on that list.
var WatchLoop = onProject("watch loop", Anyone, func(ctx context.Context, p *ship.Project, in ID) (*helm.Listed, error) {
	return helmOf(p).Past(ctx, in.ID)
})

// WatchCredits returns the principals of the console's store, with their accounts.
var WatchCredits = onWindow("watch credits", func(ctx context.Context, _ *Session, l ledger.Ledger, _ None) ([]govern.Listed, error) {
	return govern.NewRegistry(l).Accounts(ctx)
})

// WatchFleet asks each node how it is.
var WatchFleet = onWindow("watch fleet", func(ctx context.Context, s *Session, _ ledger.Ledger, _ None) ([]fleet.Member, error) {
	if s.window.served != nil {
		return s.window.served.Nodes(ctx)
	}
	out, err := Fleet.Call(ctx, s, FleetInput{Roster: os.Getenv("FLEETD_FLEET")})
	return out.Nodes, err
})

// WatchChip returns the named skill in full, or all.
var WatchChip = onWindow("watch chip", func(ctx context.Context, s *Session, _ ledger.Ledger, in ChipInput) ([]*chip.Skill, error) {
	if s.window.served != nil {
		return in.pick(s.window.served.Node.Chip)
	}
	c, err := s.Chip(ctx, "")
	if err != nil {
		return nil, err
	}
	return in.pick(c)
})
