// Package helm drives the loops of goals that have no task, and answers the
// loop commands for tasks too. Package loop has the rules; this one brings the
// ledger, the files, the sandbox and the clock.
package helm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/ledger"
	"steersman/internal/loop"
	"steersman/internal/loop/pair"
	"steersman/internal/ship"
	"steersman/internal/task"
)

// Helm is a project's loops, as one caller sees them.
type Helm struct {
	*ship.Project
	// Worker is the child loop that the caller works for, or "".
	Worker string
	// Retire ends what others keep alive for a loop, or with dry only lists it. It may be nil.
	Retire func(ctx context.Context, id string, dry bool) ([]loop.Retired, error)
}

// The roster is a stream that names the goals, so that nobody has to read them all.
const (
	rosterStream = "meta/steer/goals"
	opListed     = "goal.listed"
	keptEnded    = 20
)

type listing struct {
	ID       string `json:"id"`
	Checkout string `json:"checkout"`
	Clone    string `json:"clone,omitempty"`
	Parent   string `json:"parent,omitempty"`
	Open     bool   `json:"open"`
}

// roster returns the open goals and the last few that ended, the latest change last.
func (h *Helm) roster(ctx context.Context) ([]listing, error) {
	if h.Ledger == nil {
		return nil, fault.Input("steer is not set up in this checkout").Next("steer install")
	}
	states, err := ledger.Fold(ctx, h.Ledger, "goals 3", rosterStream, func(all *[]listing, row ledger.Row) error {
		var l listing
		if json.Unmarshal(row.Extra, &l) != nil || l.Checkout == "" || !isName(l.ID) {
			return nil // a malformed row lists nothing
		}
		*all = append(slices.DeleteFunc(*all, func(other listing) bool { return other.ID == l.ID }), l)
		if n := len(*all) - keptEnded; n > 0 {
			*all = append(slices.DeleteFunc(slices.Clone((*all)[:n]), func(l listing) bool { return !l.Open }), (*all)[n:]...)
		}
		return nil
	})
	return *cmp.Or(states[rosterStream], new([]listing)), err
}

// run is one loop, as it was last read.
type run struct {
	h  *Helm
	id string
	loop.Loop
	version uint64
	pending []ledger.Entry
}

type folded struct {
	loop.Loop
	Seq uint64
}

// load reads the loop with exactly this id, which need not have started.
func (h *Helm) load(ctx context.Context, id string) (*run, error) {
	r := &run{h: h, id: id}
	return r, r.read(ctx)
}

func (r *run) read(ctx context.Context) error {
	states, err := ledger.Fold(ctx, r.h.Ledger, "loop 3", loop.Stream(r.id), func(f *folded, row ledger.Row) error {
		f.Seq = row.Seq
		return loop.Reduce(&f.Loop, row)
	})
	f := cmp.Or(states[loop.Stream(r.id)], &folded{})
	r.Loop, r.version, r.pending = f.Loop, f.Seq, nil
	return err
}

// here names the caller's checkout as an Origin does.
func (h *Helm) here() string { return h.place(h.Repo) }

func (h *Helm) place(checkout *git.Repo) string {
	rel, _ := filepath.Rel(h.Repo.Main(), checkout.Root) // both are absolute
	return rel
}

// find reads the loop that name stands for. With no name, that is the one which is evidently meant.
func (h *Helm) find(ctx context.Context, name string) (*run, error) {
	goals, err := h.roster(ctx)
	if err != nil {
		return nil, err
	}
	if own := h.Shipped(); own != "" && name != "" && !task.SameID(own, h.TaskID(name)) {
		return nil, fault.Refuse("a shipped agent works on the one task in its brief")
	}
	if name = cmp.Or(h.Shipped(), name, h.Worker); name == "" {
		if name, err = h.evident(ctx, goals); err != nil {
			return nil, err
		}
	}
	if isName(name) {
		if r, err := h.load(ctx, name); err != nil || r.State != "" {
			return r, err
		}
	}
	if id := h.TaskID(name); id != name {
		if r, err := h.load(ctx, id); err != nil || r.State != "" {
			return r, err
		}
	}
	return nil, fault.Input("%w %q", errNoLoop, name).Next("steer loop list --all")
}

var errNoLoop = errors.New("there is no loop")

// isName reports whether a loop could have this id.
func isName(id string) bool {
	return id != "" && len(id) < ledger.MaxName/2 && !strings.ContainsAny(id, "/\x00")
}

func (h *Helm) evident(ctx context.Context, goals []listing) (id string, err error) {
	var here, elsewhere []string
	for _, g := range goals {
		switch {
		case g.Parent != "" || h.Foreign(g.Clone):
		case !g.Open:
			id = g.ID
		case g.Checkout == h.here():
			here = append(here, g.ID)
		default:
			elsewhere = append(elsewhere, g.ID)
		}
	}
	if len(here) == 0 {
		if here, err = h.FlyingHere(ctx); err != nil {
			return "", err
		}
		here = append(here, elsewhere...)
	}
	switch {
	case len(here) > 1:
		return "", fault.Input("several loops are open: %s", strings.Join(here, ", ")).Next("name one, as in: steer loop status %s", here[0])
	case len(here) == 1:
		return here[0], nil
	case id == "":
		return "", fault.Refuse("no loop is open").Next(`steer loop start "the goal" --verify CMD`)
	}
	return id, nil
}

// open is find for one who is about to act: the loop has caught up with the machine and the clock.
func (h *Helm) open(ctx context.Context, name string) (*run, error) {
	r, err := h.find(ctx, name)
	if err != nil {
		return nil, err
	}
	return r, r.settle(ctx)
}

// do queues events that the caller asks for.
func (r *run) do(events ...loop.Event) error { return r.queue(r.h.Worker, events...) }

// rule queues events that follow from the facts, whoever has noticed them.
func (r *run) rule(events ...loop.Event) error { return r.queue("", events...) }

// would says whether the caller may have these events, and changes nothing.
func (r *run) would(events ...loop.Event) error {
	trial := &run{h: r.h, id: r.id, Loop: r.Loop}
	return trial.do(events...)
}

func (r *run) queue(by string, events ...loop.Event) error {
	for _, e := range events {
		e.By = by
		entry, err := r.Do(r.id, r.h.Actor, time.Now(), e)
		if err != nil {
			return err
		}
		r.pending = append(r.pending, entry)
		if r.Origin != nil && slices.Contains([]loop.Kind{loop.Start, loop.Rebind, loop.Complete, loop.Supersede}, e.Kind) {
			l := listing{ID: r.id, Checkout: r.Origin.Checkout, Clone: r.Origin.Clone, Parent: cmp.Or(r.Lease, &loop.Lease{}).Parent, Open: r.Open()}
			r.pending = append(r.pending, ledger.Entry{Actor: r.h.Actor, Op: opListed, Path: rosterStream, Extra: l})
		}
	}
	return nil
}

// commit appends, as one, all that decide queues on r and the others, and
// publishes them. Decide runs again if another process got in between. It may
// add to what the append expects.
func (r *run) commit(ctx context.Context, decide func(ledger.Expect) error, others ...*run) error {
	runs := slices.Concat(others, []*run{r})
	for {
		expect, more := ledger.Expect{}, ledger.Expect{}
		for _, r := range runs {
			expect[loop.Stream(r.id)] = r.version
		}
		err := decide(more)
		var entries []ledger.Entry
		for _, r := range runs {
			entries = append(entries, r.pending...)
		}
		if maps.Copy(expect, more); err == nil && len(entries) > 0 {
			_, err = r.h.Ledger.Append(ctx, expect, entries...)
		}
		for _, r := range runs {
			if readErr := r.read(ctx); readErr != nil {
				return cmp.Or(err, readErr)
			}
		}
		if errors.Is(err, ledger.ErrConflict) {
			continue
		}
		for _, r := range runs {
			err = cmp.Or(err, r.publish(ctx))
		}
		return err
	}
}

// record commits events that need no other premise than the rules.
func (r *run) record(ctx context.Context, events ...loop.Event) error {
	return r.commit(ctx, func(ledger.Expect) error { return r.do(events...) })
}

// checkout returns where the loop's work is, or nil if that is gone or in another clone.
func (r *run) checkout(ctx context.Context) *git.Repo {
	if r.Origin == nil {
		home, _, _ := r.h.Berth(ctx, r.id) // its rows have just been read
		return home
	}
	if r.elsewhere(ctx) {
		return nil
	}
	dir := filepath.Join(r.h.Repo.Main(), r.Origin.Checkout)
	if dir == r.h.Repo.Root {
		return r.h.Repo
	}
	if repo, err := git.Find(dir); err == nil && repo.Root == dir && repo.Common == r.h.Repo.Common {
		return repo
	}
	return nil
}

// publish renders the loop's files, and records a hand edit of them.
func (r *run) publish(ctx context.Context) error {
	checkout := r.checkout(ctx)
	if checkout == nil || r.State == "" {
		return nil
	}
	edited, err := pair.Publish(checkout, r.id, &r.Loop, r.version)
	if err != nil { // the record stands without them
		fmt.Fprintf(r.h.Remarks, "steer: the files in %s are not up to date: %v\n", pair.Folder, err)
	}
	var notes []loop.Event
	for _, name := range edited {
		fmt.Fprintf(r.h.Remarks, "steer: %s\n", pair.Notice(name))
		notes = append(notes, loop.Event{Kind: loop.Remark, Reason: pair.Notice(name)})
	}
	if notes == nil || !r.Open() || r.Unknown != "" {
		return nil
	}
	return r.commit(ctx, func(ledger.Expect) error { return r.rule(notes...) })
}

// settle records what has happened without anyone's doing: a checkout that is gone, or a wait that is over.
func (r *run) settle(ctx context.Context) error {
	due := func() []loop.Event {
		switch {
		case !r.Open() || r.Unknown != "" || r.State == loop.Recovering || r.State == loop.Designing || r.State == loop.Blocked:
		case r.elsewhere(ctx):
		case r.Origin != nil && r.checkout(ctx) == nil:
			return []loop.Event{{Kind: loop.Diverge}}
		case !r.Overdue(time.Now()) || r.shipped(ctx):
		case r.State == loop.WaitingTime:
			return []loop.Event{{Kind: loop.Resume, Reason: "its time had come" + r.then()}}
		default:
			return []loop.Event{{Kind: loop.Resume, Reason: "the deadline passed without " + r.Wait.On + r.then()}}
		}
		return nil
	}
	if due() == nil {
		return r.publish(ctx)
	}
	return r.commit(ctx, func(ledger.Expect) error { return r.rule(due()...) })
}

// shipped reports whether steer ship drives the loop, and so begins and ends its waits.
func (r *run) shipped(ctx context.Context) bool {
	if r.Origin != nil {
		return false
	}
	_, shipped, _ := r.h.Berth(ctx, r.id) // its rows have just been read
	return shipped
}

// workable refuses a loop under which the caller may do no work now.
func (r *run) workable(ctx context.Context) error {
	switch {
	case !r.Open():
		return fault.Refuse("%s is %s", r.id, r.State).Next(`steer loop start "the goal" --verify CMD`)
	case r.Frozen() != "":
		return r.Refusal(r.id)
	case r.Lease == nil:
		return nil
	}
	parent, err := r.h.load(ctx, r.Lease.Parent)
	if why := r.Lapsed(&parent.Loop, time.Now()); err == nil && why != "" {
		return fault.Refuse("%s allows no work: %s", r.id, why).
			Next("`steer loop report %[1]s --summary \"how far you got\"`; the parent's lead renews it with `steer loop resume %[1]s --lease 1h`", r.id)
	}
	return err
}

// goal refuses the loop of a task.
func (r *run) goal(instead string) error {
	if r.Origin == nil {
		return fault.Refuse("%s is a task", r.id).Next("%s", strings.ReplaceAll(instead, "ID", r.id))
	}
	return nil
}
