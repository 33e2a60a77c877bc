package ship

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/ledger"
	"steersman/internal/loop"
	"steersman/internal/receipt"
	"steersman/internal/task"
	"steersman/internal/verdict"
)

// docket is one task with all that is known of it, and the rows about to be added.
type docket struct {
	*Project
	id   string
	home *git.Repo // the checkout that holds its file
	task *task.Task
	lost error // why its file cannot be read; task is then as its flight knows it
	card Card
	rec  record
	loop loop.Loop

	touched     []git.Change // by the flight's work; see readTouched
	short       string       // whose signatures the approval just made still lacks
	loopVersion uint64
	fence       uint64 // of this process's claim
	pending     []ledger.Entry
}

// open finds a task by its id, in this checkout or the one where it is in flight.
func (p *Project) open(ctx context.Context, id string) (*docket, error) {
	d := &docket{Project: p, id: id, home: p.Repo}
	t, missing := p.tasks(p.Repo).Load(id)
	if missing == nil {
		d.id, d.task = t.ID, t
	} else if d.id = p.flyingAs(ctx, id); d.id == "" {
		return nil, missing
	}
	if err := d.readRows(ctx); err != nil {
		return nil, err
	}
	if d.elsewhere() {
		return d, d.readTheirs(ctx)
	}
	if d.rec.Flying {
		if err := d.findHome(ctx); err != nil {
			return nil, err
		}
	}
	if d.task == nil || d.home != p.Repo {
		return d, d.readTask(ctx)
	}
	d.resolve()
	return d, nil
}

// flyingAs returns the id of the task in flight that is so named, or "".
func (p *Project) flyingAs(ctx context.Context, name string) string {
	marks, _ := p.marks(ctx) // the caller has an error to report already
	for path, m := range marks {
		if m.Flying && task.SameID(streamID(path), name) {
			return streamID(path)
		}
	}
	return ""
}

// findHome picks the checkout where the flight began, if it is still there.
func (d *docket) findHome(ctx context.Context) error {
	dir := filepath.Join(d.Repo.Main(), d.rec.flight.Checkout)
	if repo, err := git.Find(dir); err == nil && dir != d.Repo.Root && repo.Root == dir && repo.Common == d.Repo.Common {
		d.home = repo
	}
	if f := d.rec.flight; f.Shipped && f.Branch != "" {
		repo, err := d.home.CheckedOut(ctx, f.Branch)
		if err != nil {
			return err
		}
		if repo != nil && repo.Root != d.home.Root {
			d.home = repo
		}
	}
	return nil
}

func (d *docket) readTask(ctx context.Context) (err error) {
	if d.elsewhere() {
		return d.readTheirs(ctx)
	}
	if d.task, d.lost = d.tasks(d.home).Load(d.id); d.lost != nil {
		if d.rec.started.Seq == 0 {
			return d.lost
		}
		if d.task, err = d.recall(ctx); err != nil {
			return err
		}
	}
	d.resolve()
	return nil
}

// recall returns a task whose file is not at hand: as the branch of its shipped
// flight has it, or else as it was at the start.
func (d *docket) recall(ctx context.Context) (*task.Task, error) {
	f := d.rec.flight
	if f.Shipped && f.Branch != "" {
		o, err := d.Objects(ctx)
		if err != nil {
			return nil, err
		}
		tip, _ := d.home.Lookup(ctx, "refs/heads/"+f.Branch) // a branch that is gone holds no file
		if data, _ := o.File(ctx, cmp.Or(tip, f.Base), f.Path); data != nil {
			return task.Parse(f.Path, data)
		}
	}
	data, err := d.Ledger.Body(ctx, d.rec.started)
	if err != nil {
		return nil, err
	}
	return task.Parse(f.Path, data)
}

// atHand refuses to go on with a task whose file should be here, and is not.
func (d *docket) atHand(ctx context.Context) error {
	if d.lost == nil || d.elsewhere() {
		return d.notHere()
	}
	if branch, err := d.home.Branch(ctx); d.rec.flight.Shipped && branch != d.rec.flight.Branch {
		return err
	}
	return fault.Input("%w", d.lost).Next("bring back %s, or end the work with `steer task handback %s --reason R`", d.rec.flight.Path, d.id)
}

func (d *docket) resolve() {
	d.card = resolve(d.task.Summary, d.rec.mark, d.backing(d.home, d.task.Summary), d.isHistory(d.id))
}

func (d *docket) readRows(ctx context.Context) error {
	d.rec, d.loop, d.loopVersion = record{}, loop.Loop{}, 0
	if d.Ledger == nil {
		return nil
	}
	for row, err := range d.Ledger.Stream(ctx, stream(d.id), 0) {
		if err != nil {
			return err
		}
		if err := d.rec.reduce(row); err != nil {
			return err
		}
	}
	for row, err := range d.Ledger.Stream(ctx, loop.Stream(d.id), 0) {
		if err != nil {
			return err
		}
		if err := loop.Reduce(&d.loop, row); err != nil {
			return err
		}
		d.loopVersion = row.Seq
	}
	return d.readTouched(ctx)
}

// refresh takes in what other processes have recorded.
func (d *docket) refresh(ctx context.Context) error {
	if err := d.readRows(ctx); err != nil {
		return err
	}
	d.resolve()
	return nil
}

// transact appends, as one, the rows that decide queues. If another process got
// in between, decide runs again on the new state, so it must check its premises.
func (d *docket) transact(ctx context.Context, decide func() error) error {
	for {
		expect := ledger.Expect{stream(d.id): d.rec.version, loop.Stream(d.id): d.loopVersion}
		d.pending = nil
		err := decide()
		if err == nil && len(d.pending) > 0 {
			_, err = d.Ledger.Append(ctx, expect, d.pending...)
		}
		if readErr := d.refresh(ctx); readErr != nil {
			return cmp.Or(err, readErr)
		}
		if err == nil && d.loopVersion != expect[loop.Stream(d.id)] {
			d.publishPair()
		}
		// The two streams are read one after the other, so a refusal may rest on half of another's append.
		moved := d.rec.version != expect[stream(d.id)] || d.loopVersion != expect[loop.Stream(d.id)]
		if !errors.Is(err, ledger.ErrConflict) && (fault.KindOf(err) != fault.Refused || !moved) {
			return err
		}
	}
}

// unchanged returns a check that the flight and its work are still the present ones.
func (d *docket) unchanged() func() error {
	flying, started, work := d.rec.Flying, d.rec.started.Seq, d.rec.work.Seq
	return func() error {
		if d.rec.Flying != flying || d.rec.started.Seq != started || d.rec.work.Seq != work {
			return fault.Refuse("%s changed in the meantime, and is now %s", d.id, d.card.Status).Next("steer task show %s", d.id)
		}
		return nil
	}
}

// note queues a row that leaves the task at n.Steer.Status, or where it is.
func (d *docket) note(op string, n note, body []byte) {
	n.Steer.Status = cmp.Or(n.Steer.Status, d.card.Status)
	n.Steer.RoutedBack = d.card.RoutedBackCount
	n.Actor, n.Subject = cmp.Or(n.Actor, d.Actor), d.id
	n.Prior, n.New = cmp.Or(n.Prior, string(d.card.Status)), cmp.Or(n.New, string(n.Steer.Status))
	d.card.Status = n.Steer.Status
	d.pending = append(d.pending, ledger.Entry{Actor: n.Actor, Op: op, Path: stream(d.id), Extra: n, Body: body})
}

func because(reason string, detail detail) note { return note{verdict.Record{Reason: reason}, detail} }

// move queues a step that the transition table allows.
func (d *docket) move(to task.Status, by task.Mover, reason string) error {
	if err := task.CheckMove(d.card.Status, to, by); err != nil {
		return err
	}
	d.note(opMoved, because(reason, detail{Status: to}), nil)
	return nil
}

// do queues events of the task's loop, under this process's claim if it has one.
func (d *docket) do(events ...loop.Event) error {
	for _, e := range events {
		e.Fence = d.fence
		entry, err := d.loop.Do(d.id, d.Actor, time.Now(), e)
		if err != nil {
			return err
		}
		d.pending = append(d.pending, entry)
	}
	return nil
}

// body decodes the JSON body of a row.
func body[T any](ctx context.Context, l ledger.Ledger, row ledger.Row) (*T, error) {
	data, err := l.Body(ctx, row)
	if err != nil {
		return nil, err
	}
	into := new(T)
	if err := json.Unmarshal(data, into); err != nil {
		return into, fmt.Errorf("row %d, for %s: %w: %w", row.Seq, row.Path, errMalformed, err)
	}
	return into, nil
}

var errMalformed = errors.New("its body is malformed")

// unreadable reports whether err is of a body that will never be read, which a list then passes over.
func unreadable(err error) bool {
	return errors.Is(err, errMalformed) || errors.Is(err, ledger.ErrPurged) || errors.Is(err, ledger.ErrNotKept)
}

// standing weighs the verdicts of the open flight.
func (d *docket) standing() receipt.Standing {
	return d.weigh(d.rec.verdicts[d.rec.current:], d.touched)
}

// update is what the task's file should say now.
func (d *docket) update(status task.Status) task.Update {
	return task.Update{Status: status, RoutedBackCount: d.card.RoutedBackCount}
}

// publish writes the task's status into its file and the backlog. While steer
// ship has the task, the user's checkout is left as it is.
func (d *docket) publish(ctx context.Context, enteredVia string) error {
	if d.rec.Flying && d.rec.flight.Shipped || d.lost != nil {
		return nil
	}
	u := d.update(d.rec.Status)
	u.EnteredVia = enteredVia
	if err := d.tasks(d.home).Update(d.id, u); err != nil {
		return err
	}
	return d.readTask(ctx)
}

// receipt returns the task's receipt with all that the ledger knows added.
func (d *docket) receipt(ctx context.Context, existing []byte) ([]byte, error) {
	var changes []receipt.Change
	if d.rec.approved.Seq > 0 {
		approved, err := body[work](ctx, d.Ledger, d.rec.approved)
		if err != nil {
			return nil, err
		}
		changes = append(changes, approved.Change)
	}
	return receipt.Extend(existing, d.id, d.rec.verdicts, changes...), nil
}

// writeReceipt puts it beside the task. It goes before the status that it backs.
func (d *docket) writeReceipt(ctx context.Context) error {
	if d.rec.Flying && d.rec.flight.Shipped || d.lost != nil {
		return nil
	}
	path := task.ReceiptPath(d.task.Path)
	existing, err := readIn(d.home, path)
	if err != nil {
		return err
	}
	data, err := d.receipt(ctx, existing)
	if err != nil {
		return err
	}
	return writeIn(d.home, path, data)
}
