package ship

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"steersman/internal/fault"
	"steersman/internal/loop"
	"steersman/internal/policy"
	"steersman/internal/task"
)

// maxJobs is above what a machine, or a reviewer, keeps up with.
const maxJobs = 64

// Shipment is what one run of Ship did.
type Shipment struct {
	Tasks []*Progress `json:"tasks"`
	Said  string      `json:"message,omitempty"`
}

// Outcome is the gravest of the tasks' outcomes. A wait is the mildest.
func (s *Shipment) Outcome() error {
	for _, kind := range []fault.Kind{fault.Broken, fault.Invalid, fault.Refused, fault.Waiting} {
		if i := slices.IndexFunc(s.Tasks, func(p *Progress) bool { return fault.KindOf(p.outcome) == kind }); i >= 0 {
			return s.Tasks[i].outcome
		}
	}
	return nil
}

// schedule is one run of Ship. Only its own goroutine uses it; workers report on done.
type schedule struct {
	*Project
	opts      Options
	out       *console
	running   map[string][]string  // task → the files that it declares
	last      map[string]*Progress // where each task that was taken up stopped
	order     []string
	elsewhere map[string]bool // another process drives it
	asked     map[string]bool // the human has had it, and no worker since
	halted    bool            // by a fault that would meet every new task too
	done      chan *Progress
	board     *Board
}

// Ship drives tasks as far as they can go without a human or, at a terminal,
// with one. Whatever stops it, the next call goes on from there.
func (p *Project) Ship(ctx context.Context, opts Options) (*Shipment, error) {
	if err := p.installed(); err != nil {
		return nil, err
	}
	if p.lent() {
		return nil, fault.Refuse("a shipped agent works on the one task in its brief")
	}
	if opts.Jobs = cmp.Or(opts.Jobs, 1); opts.Jobs < 1 || opts.Jobs > maxJobs {
		return nil, fault.Input("--jobs must be from 1 to %d", maxJobs)
	}
	if opts.ID != "" {
		d, err := p.open(ctx, opts.ID)
		if err != nil {
			return nil, err
		}
		opts.ID, opts.All = d.id, false
	}
	if _, err := p.Objects(ctx); err != nil { // opened now, for the workers to share
		return nil, err
	}
	s := &schedule{
		Project: p, opts: opts, out: &console{w: p.Remarks}, done: make(chan *Progress),
		running: map[string][]string{}, last: map[string]*Progress{}, elsewhere: map[string]bool{}, asked: map[string]bool{},
	}
	working, stop := context.WithCancel(ctx)
	err := s.run(working)
	for stop(); len(s.running) > 0; {
		delete(s.running, (<-s.done).ID)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	shipment := &Shipment{Tasks: []*Progress{}}
	for _, id := range s.order {
		shipment.Tasks = append(shipment.Tasks, s.last[id])
	}
	if len(s.order) == 0 {
		shipment.Said = "Nothing to ship: " + s.board.idle() + "."
	}
	return shipment, nil
}

func (s *schedule) run(ctx context.Context) error {
	// Verdicts can come from another terminal at any time.
	look := time.NewTicker(time.Second)
	defer look.Stop()
	for {
		if err := s.fill(ctx); err != nil {
			return err
		}
		if waiting := s.waiting(false); len(waiting) > 0 && s.Desk != nil && len(s.Policy.Chain) > 0 {
			if err := s.sit(ctx, waiting); err != nil {
				return err
			}
			continue
		}
		if len(s.running) == 0 && (!s.opts.Wait || len(s.waiting(true)) == 0) {
			return nil
		}
		select {
		case progress := <-s.done:
			s.finished(progress)
		case <-look.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// fill starts workers while there is room, on work in flight first.
func (s *schedule) fill(ctx context.Context) (err error) {
	if len(s.running) == s.opts.Jobs {
		return nil
	}
	first := s.board == nil
	if !first {
		if s.Policy, err = policy.Load(ctx, s.Repo.Root, s.Ledger); err != nil {
			return err
		}
	}
	if s.board, err = s.Board(ctx); err != nil {
		return err
	}
	for _, problem := range s.board.Problems {
		if first {
			s.remark("skipped, as it is unreadable: %s", problem)
		}
	}
	for _, id := range s.queue(ctx) {
		if len(s.running) == s.opts.Jobs {
			break
		}
		if files, ok := s.admits(ctx, id); ok {
			s.start(ctx, id, files)
		}
	}
	return nil
}

// queue lists the tasks that may have something to do, the most pressing first.
func (s *schedule) queue(ctx context.Context) []string {
	var moving, waiting, fresh, undecided []string
	for _, id := range s.ours(s.board.marks) {
		if !s.idle(id) {
			continue
		}
		switch d, err := s.open(ctx, id); {
		case err != nil:
			s.out.say("%s is in flight, but: %v", id, err)
			s.elsewhere[id] = true
		case !d.rec.flight.Shipped && s.last[id] == nil:
		case d.loop.State == loop.WaitingHuman:
			waiting = append(waiting, id)
		default:
			moving = append(moving, id)
		}
	}
	for _, c := range s.board.ready() {
		fresh = append(fresh, c.ID)
	}
	for _, c := range s.board.Tasks {
		if c.NeedsDecision {
			undecided = append(undecided, c.ID)
		}
	}
	queue := slices.Concat(moving, waiting, fresh, undecided)
	if s.opts.ID != "" && s.last[s.opts.ID] == nil {
		queue = []string{s.opts.ID} // even if it cannot start, to say why
	}
	return slices.DeleteFunc(queue, func(id string) bool { return !s.idle(id) })
}

// idle reports whether the task is free for this run to take up, for the first time or again.
func (s *schedule) idle(id string) bool {
	if _, running := s.running[id]; running || s.elsewhere[id] || s.opts.ID != "" && id != s.opts.ID {
		return false
	}
	last, m := s.last[id], s.board.marks[stream(id)]
	return last == nil || m != nil && m.Since != last.since || last.retry && s.opts.All
}

// admits reports whether a worker may take the task now, and the files that it then holds.
func (s *schedule) admits(ctx context.Context, id string) ([]string, bool) {
	if !s.opts.All && s.last[id] == nil && len(s.order) >= s.opts.Jobs {
		return nil, false
	}
	if m := s.board.marks[stream(id)]; m != nil && m.Flying && m.Status != task.Implementing {
		return []string{}, true // it needs no agent
	}
	if len(s.order) > 0 && (s.halted || !s.opts.hasAgent()) {
		return nil, false
	}
	t, err := s.tasks(s.Repo).Load(id)
	if err != nil || s.opts.ID != "" {
		return nil, true // the worker reports what is wrong
	}
	// A task that declares no files runs alone. It does not hold up others while it waits.
	var files []string
	if len(t.Files) > 0 {
		files = t.Files
	}
	for _, held := range s.running {
		if held == nil || files == nil && len(held) > 0 || task.Overlap(files, held) {
			return nil, false
		}
	}
	if m := s.board.marks[stream(id)]; m == nil || !m.Flying {
		for _, other := range append(s.board.flying(), s.unmerged(s.board)...) {
			if t, err := s.tasks(s.Repo).Load(other); ctx.Err() != nil || err == nil && task.Overlap(files, t.Files) {
				return nil, false
			}
		}
	}
	return files, true
}

func (s *schedule) start(ctx context.Context, id string, files []string) {
	if s.last[id] == nil {
		s.order = append(s.order, id)
	}
	if files == nil && s.opts.Jobs > 1 {
		s.out.say("%s declares no new_files or modified_files, so its agent runs alone", id)
	}
	s.running[id] = files
	delete(s.asked, id)
	worker := *s.Project
	remarks := s.out.writer(id, s.opts.Jobs > 1)
	worker.Desk, worker.Remarks, worker.folders = nil, remarks, nil
	var since int64
	if m := s.board.marks[stream(id)]; m != nil {
		since = m.Since
	}
	go func() {
		progress, err := worker.shipOne(ctx, id, s.opts)
		if err != nil {
			progress = &Progress{Card: Card{ID: id, DependsOn: []string{}}, Stopped: err.Error(), Next: fault.HintOf(err), outcome: err, since: since}
		}
		progress.retry = progress.retry && progress.since != since // or nothing happened, and nothing would
		remarks.flush()
		s.done <- progress
	}()
}

func (s *schedule) finished(p *Progress) {
	delete(s.running, p.ID)
	if (errors.Is(p.outcome, errBusy) || errors.Is(p.outcome, errElsewhere)) && s.opts.ID == "" {
		s.elsewhere[p.ID] = !errors.Is(p.outcome, errElsewhere) // the board shows another clone's
		s.order = slices.DeleteFunc(s.order, func(id string) bool { return id == p.ID })
		return
	}
	kind := fault.KindOf(p.outcome)
	s.last[p.ID], s.halted = p, s.halted || errors.Is(p.outcome, errOutage) || kind == fault.Invalid || kind == fault.Broken
	if !s.opts.All && s.opts.Jobs == 1 {
		return
	}
	count := map[fault.Kind]int{}
	for id, last := range s.last {
		if _, again := s.running[id]; !again {
			count[fault.KindOf(last.outcome)]++
		}
	}
	said := p.Said
	if p.outcome != nil {
		said = p.outcome.Error()
	}
	s.out.say("[%d working, %d waiting, %d done, %d stopped] %s", len(s.running), count[fault.Waiting], count[fault.None],
		count[fault.Refused]+count[fault.Invalid]+count[fault.Broken], said)
}

// waiting lists the tasks of this run that stand at a gate.
func (s *schedule) waiting(evenAsked bool) []string {
	return slices.DeleteFunc(slices.Clone(s.order), func(id string) bool {
		_, running := s.running[id]
		last := s.last[id]
		return running || fault.KindOf(last.outcome) != fault.Waiting || errors.Is(last.outcome, errOutage) || s.asked[id] && !evenAsked
	})
}

// sit asks the human. The workers go on meanwhile, and what they say is held back.
func (s *schedule) sit(ctx context.Context, ids []string) error {
	defer s.out.hold()()
	results, err := s.Sit(ctx, ids)
	for _, p := range results {
		s.asked[p.ID] = true // also if it passed, since it may have to wait for a free worker
		switch {
		case p.Status == task.Done && p.Waiting == "":
		case p.Status.InFlight() && p.Waiting == "", p.since == s.last[p.ID].since:
			continue // its new rows bring it back into the queue, or nothing has changed
		case p.Waiting != "":
			p.outcome = fault.Wait("%s", strings.TrimSuffix(p.Said, ".")).Next("steer review %s", p.ID)
		default:
			p.outcome, p.since = fault.Refuse("%s is %s", p.ID, p.Status).Next("steer ship %s", p.ID), 0
		}
		if p.outcome != nil {
			p.Said = ""
		}
		s.last[p.ID] = p
	}
	return err
}

// hasAgent reports whether work can be given to anyone.
func (o Options) hasAgent() bool { return o.Agent != "" || o.AgentCmd != "" }
