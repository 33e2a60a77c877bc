package ship

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/receipt"
	"steersman/internal/secret"
	"steersman/internal/task"
)

// A flight belongs to the clone where it began: only there are its checkout,
// its commits and its branch. Any other clone that shares the ledger can show
// it, sign for it, or end it.

// opShared follows a check. Its body is a git pack of the work; with none, its reason says why.
const opShared = "work_shared"

// Members is the stream that has a row for each login. A ledger with any is shared.
const Members = "meta/steer/team"

// errElsewhere means that the flight, and so the task's file that counts, is in another clone.
var errElsewhere = errors.New("belongs to another clone")

// errGarbled means that what that clone has sent does not hold the task.
var errGarbled = errors.New("what it sent does not hold the task's text")

// Foreign reports whether work that began in that clone is another's.
func (p *Project) Foreign(clone string) bool { return clone != "" && !p.Repo.IsClone(clone) }

func (d *docket) elsewhere() bool { return d.rec.Flying && d.Foreign(d.rec.flight.Clone) }

// inThisCheckout reports whether the flight's files are the caller's.
func (d *docket) inThisCheckout() bool { return !d.elsewhere() && d.home.Root == d.Repo.Root }

// stamp makes a flight this clone's.
func (d *docket) stamp(f *flight) (err error) {
	f.Host, _ = os.Hostname() // only for people to read
	f.Clone, err = d.Repo.CloneID()
	return err
}

// whose names the flight's clone for people.
func (d *docket) whose() string {
	return fmt.Sprintf("that of %s on %s", d.rec.started.Actor, cmp.Or(d.rec.flight.Host, "another machine"))
}

// notHere refuses a step that only the flight's own clone can take.
func (d *docket) notHere() error {
	if !d.elsewhere() {
		return nil
	}
	return fault.Refuse("%s is %s, and %w: %s", d.id, d.card.Status, errElsewhere, d.whose()).
		Next("leave it to them; if that work was given up, `steer task handback %s --reason R`", d.id)
}

// readTheirs takes the task's text from the flight, whatever this checkout's file says.
func (d *docket) readTheirs(ctx context.Context) error {
	text, err := d.Ledger.Body(ctx, d.rec.started)
	if err == nil && d.rec.inFlight(d.rec.work) {
		var w work
		text, err = d.Ledger.Body(ctx, d.rec.work)
		if json.Unmarshal(text, &w) != nil {
			w.Text = ""
		}
		text = []byte(w.Text)
	}
	if err != nil {
		return err
	}
	theirs, err := task.Parse(d.rec.flight.Path, text)
	if d.lost = errElsewhere; err != nil || theirs.ID != d.id { // enough is left to end the flight
		theirs, d.lost = &task.Task{Summary: task.Summary{ID: d.id, Path: d.rec.flight.Path}}, errGarbled
	}
	// The status in that text is none that a receipt here could back.
	theirs.Status, d.task = task.Implementing, theirs
	d.resolve()
	d.card.Status = d.rec.Status
	return nil
}

// readOwn is for a verdict on the task itself, which goes into this checkout's files.
func (d *docket) readOwn() (err error) {
	if d.elsewhere() {
		d.task, d.lost = d.tasks(d.Repo).Load(d.id)
		return d.lost
	}
	return nil
}

// parcel returns what queues w for reviewers in other clones, if there may be any.
func (d *docket) parcel(ctx context.Context, w *work) (queue func(), err error) {
	if joined, err := d.Ledger.Last(ctx, Members, ledger.Latest); err != nil || joined.Seq == 0 {
		return func() {}, err
	}
	o, err := d.Objects(ctx)
	if err != nil {
		return nil, err
	}
	patch, err := o.Patch(ctx, w.Base, w.Tree, 0)
	if err != nil {
		return nil, err
	}
	pack, err := o.Pack(ctx, w.Base, w.Tree)
	if err != nil {
		return nil, err
	}
	// No purge reaches these bodies.
	var added strings.Builder
	for line := range strings.Lines(patch) {
		if rest, ok := strings.CutPrefix(line, "+"); ok {
			added.WriteString(rest)
		}
	}
	reason := "for review in other clones"
	if found := secret.Scan(added.String()); len(found) > 0 {
		pack, reason = nil, "it adds what looks like a secret ("+found[0].Rule+")"
	} else if len(pack) > ledger.MaxBody {
		pack, reason = nil, fmt.Sprintf("it is larger than %d MiB", ledger.MaxBody>>20)
	}
	if pack == nil {
		d.remark("%s: the change stays on this machine, and can be reviewed only here: %s", d.id, reason)
	}
	return func() { d.note(opShared, because(reason, detail{}), pack) }, nil
}

// Offer sends the work that this clone has in flight to a ledger that has just come to be shared.
func (p *Project) Offer(ctx context.Context) error {
	marks, err := p.marks(ctx)
	if err != nil {
		return err
	}
	for _, id := range p.ours(marks) {
		d, err := p.open(ctx, id)
		if err != nil {
			return err
		}
		if _, sent := d.rec.shared[d.rec.work.Seq]; sent || !d.rec.inFlight(d.rec.work) {
			continue
		}
		w, err := body[work](ctx, d.Ledger, d.rec.work)
		if err != nil {
			return err
		}
		queue, err := d.parcel(ctx, w)
		if err != nil {
			return err
		}
		same := d.unchanged()
		if err := d.transact(ctx, func() error { queue(); return same() }); err != nil {
			return err
		}
	}
	return nil
}

// ours returns the ids of this clone's open flights, oldest first.
func (p *Project) ours(marks map[string]*mark) []string {
	return slices.DeleteFunc((&Board{marks: marks}).flying(), func(id string) bool { return p.Foreign(marks[stream(id)].Clone) })
}

// receive fetches what it takes to show w, the last work, if another clone made
// it. That clone's word on which files differ is not taken.
func (d *docket) receive(ctx context.Context, w *work) (notes []string, err error) {
	if errors.Is(d.lost, errGarbled) {
		return nil, fault.Refuse("%s is in flight in another clone, %s, and %w", d.id, d.whose(), errGarbled).Next("steer task handback %s --reason R", d.id)
	}
	if len(d.rec.shared) == 0 && !d.Foreign(d.rec.flight.Clone) {
		return nil, nil
	}
	o, err := d.Objects(ctx)
	if err != nil {
		return nil, err
	}
	for _, of := range slices.Compact([]uint64{d.rec.approved.Seq, d.rec.seen.Seq, d.rec.work.Seq}) {
		if sent := d.rec.shared[of]; sent.ContentSHA256 != "" && d.Foreign(sent.clone) {
			pack, err := d.Ledger.Body(ctx, sent.Row)
			if err == nil {
				err = o.Unpack(ctx, pack)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	if !d.Foreign(d.rec.flight.Clone) || d.rec.work.Seq < d.rec.started.Seq {
		return nil, nil
	}
	if sent := d.rec.shared[d.rec.work.Seq]; sent.ContentSHA256 == "" && !o.Has(ctx, w.Tree) {
		return nil, fault.Refuse("the change of %s is only in another clone, %s: %s", d.id, d.whose(), cmp.Or(sent.reason, "it was checked before the ledger was shared")).
			Next("review it there")
	}
	measured, left, err := receipt.Measure(ctx, o, w.Base, w.Tree, nil)
	if err != nil || len(left) > 0 || measured.Digest() != w.Digest() {
		return nil, fault.Refuse("the files that are listed for %s are not those in which its trees differ", d.id).
			Next("steer reject %s --reason R", d.id)
	}
	return []string{"It was made and checked in another clone, " + d.whose() + ". `steer verify --rerun` repeats the check once it is pushed."}, nil
}

// sent is the row that carries a work to other clones.
type sent struct {
	ledger.Row
	clone, reason string
}

// unmerged lists the tasks that another clone has finished, and whose change this checkout lacks.
func (p *Project) unmerged(b *Board) (ids []string) {
	for _, c := range b.Tasks {
		if m := b.marks[stream(c.ID)]; m != nil && c.Status == task.Done && !c.settled && !c.Unbacked && p.Foreign(m.Clone) {
			ids = append(ids, c.ID)
		}
	}
	return ids
}
