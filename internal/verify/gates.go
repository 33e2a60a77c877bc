package verify

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"steersman/internal/git"
	"steersman/internal/policy"
	"steersman/internal/receipt"
	"steersman/internal/task"
	"steersman/internal/verdict"
)

// filesAtOnce is how many task files and receipts one git reads, and so are in memory for each core.
const filesAtOnce = 256

// revision is the tasks and receipts of one tree.
type revision struct {
	tree     string
	files    map[string]*parsed // by path
	tasks    map[string]*task.Summary
	isTask   map[string]bool
	problems map[string]error // by path, for files that are new or changed
}

// parsed is a task file or a receipt.
type parsed struct {
	id      string // of the blob
	task    *task.Summary
	receipt *receipt.Receipt
	err     error
}

// parse reads the file. Of a task that the range leaves alone, the frontmatter is enough.
func (p *parsed) parse(path string, data []byte, changed bool) {
	switch {
	case receipt.IsFile(path):
		p.receipt, p.err = receipt.Parse(data)
	case !changed:
		p.task, p.err = task.ParseSummary(path, data)
	default:
		var t *task.Task
		if t, p.err = task.Parse(path, data); p.err == nil {
			p.task = &t.Summary
		}
	}
}

// readRevision parses only the files that differ from those of before, which is nil for the base.
func readRevision(ctx context.Context, o *git.Objects, rev string, before *revision) (*revision, error) {
	tree, err := o.Tree(ctx, rev)
	if err != nil {
		return nil, err
	}
	entries, err := o.List(ctx, tree, task.Dir)
	if err != nil {
		return nil, err
	}
	r := &revision{tree, map[string]*parsed{}, map[string]*task.Summary{}, map[string]bool{}, map[string]error{}}
	var paths, ids []string
	for path, e := range entries {
		switch {
		case !task.IsFile(path) && !receipt.IsFile(path):
		case before != nil && before.files[path] != nil && before.files[path].id == e.ID:
			r.files[path] = before.files[path]
		default:
			paths, ids = append(paths, path), append(ids, e.ID)
		}
	}
	read := make([]parsed, len(paths))
	var all errgroup.Group
	all.SetLimit(runtime.GOMAXPROCS(0))
	for from := 0; from < len(paths); from += filesAtOnce {
		all.Go(func() error {
			blobs, err := o.Read(ctx, ids[from:min(from+filesAtOnce, len(ids))]...)
			for i, data := range blobs {
				read[from+i].parse(paths[from+i], data, before != nil)
			}
			return err
		})
	}
	if err := all.Wait(); err != nil {
		return nil, err
	}
	for i, path := range paths {
		read[i].id, r.files[path] = ids[i], &read[i]
		if read[i].err != nil && !receipt.IsFile(path) {
			r.problems[path] = read[i].err
		}
	}
	for _, path := range slices.Sorted(maps.Keys(r.files)) {
		t := r.files[path].task
		if t == nil {
			continue
		}
		r.isTask[path] = true
		if other := r.tasks[t.ID]; other != nil {
			r.problems[path] = fmt.Errorf("its id %s is also that of %s", t.ID, other.Path)
			continue
		}
		r.tasks[t.ID] = t
	}
	return r, nil
}

// receiptOf returns the receipt beside a task, which is empty if there is none.
func (r *revision) receiptOf(t *task.Summary) (*receipt.Receipt, error) {
	if t != nil {
		if p := r.files[task.ReceiptPath(t.Path)]; p != nil {
			return cmp.Or(p.receipt, &receipt.Receipt{}), p.err
		}
	}
	return &receipt.Receipt{}, nil
}

// changes returns every change that the revision's receipts list.
func (r *revision) changes() []receipt.Change {
	var changes []receipt.Change
	for _, p := range r.files {
		if p.receipt != nil {
			for _, files := range p.receipt.Changes {
				changes = append(changes, receipt.Change{Files: files})
			}
		}
	}
	return changes
}

// gather reads the verdicts of every receipt that the range has held, so that
// reverting a later one revives no earlier one.
func (v *verifier) gather(ctx context.Context, between []git.Change) error {
	var ids []string
	for _, c := range between {
		if receipt.IsFile(c.Path) && c.New.Regular() {
			ids = append(ids, c.New.ID)
		}
	}
	slices.Sort(ids)
	blobs, err := v.o.Read(ctx, slices.Compact(ids)...)
	v.seen = map[string][]verdict.Verdict{}
	for _, data := range blobs {
		if r, err := receipt.Parse(data); err == nil {
			v.seen[r.Task] = append(v.seen[r.Task], r.Verdicts...)
		}
	}
	return err
}

func (v *verifier) unbackedHint(id string) string {
	if len(v.chain) == 0 {
		return "undo that edit or, if it is history, have it signed as such with `steer approver add NAME`"
	}
	return fmt.Sprintf("undo that edit, or have an approver run `steer task set %s STATUS --reason R`", id)
}

// backing returns the verdict that lets t stand where it does. That is nil for
// a task that needs none.
func (v *verifier) backing(r *revision, t *task.Summary) (*verdict.Statement, receipt.Standing, error) {
	before := v.base.tasks[t.ID]
	old, _ := v.base.receiptOf(before) // what was unreadable then says nothing now
	now, unreadable := r.receiptOf(t)
	all := &receipt.Receipt{}
	all.Add(slices.Concat(old.Verdicts, v.seen[t.ID], now.Verdicts))
	check := func(signed verdict.Verdict) (verdict.Statement, error) {
		if slices.Contains(old.Verdicts, signed) {
			return v.checkOld(signed)
		}
		return v.check(signed)
	}
	demand := v.demand(t, old, now)
	standing := receipt.Weigh(t.ID, all.Verdicts, check, demand)
	adopted, listed := v.history[t.ID]
	dropped := slices.ContainsFunc(old.Verdicts, func(signed verdict.Verdict) bool {
		_, invalid := v.checkOld(signed)
		return invalid == nil && !slices.Contains(now.Verdicts, signed)
	})
	switch held := standing.Held(); {
	case held != "" && held != t.Status:
		return nil, standing, fmt.Errorf("%s set it to %s", standing.Override.Approver, held)
	case unreadable != nil && t.Status.PastGate():
		return nil, standing, unreadable
	case dropped:
		return nil, standing, fmt.Errorf("verdicts are missing from %s", task.ReceiptPath(t.Path))
	case !t.Status.PastGate(), len(all.Verdicts) == 0 && (adopted || (listed || v.history == nil) && before != nil && before.Status == t.Status):
		return nil, standing, nil
	}
	s, err := standing.Backs(t.Status, t.Digest)
	if err == nil && len(all.Verdicts) > len(now.Verdicts) { // the receipt must also stand alone
		_, err = receipt.Weigh(t.ID, now.Verdicts, check, demand).Backs(t.Status, t.Digest)
	}
	return s, standing, err
}

// demand holds a verdict that the base has to the policy that it names, and a
// new one to the base's at least. Moving a task takes it out of no module.
func (v *verifier) demand(t *task.Summary, old, now *receipt.Receipt) receipt.Demand {
	was := cmp.Or(v.base.tasks[t.ID], t).Module
	return func(s verdict.Statement) policy.Quorums {
		if slices.ContainsFunc(old.Verdicts, func(o verdict.Verdict) bool {
			earlier, _ := o.Read() // Parse has read it
			return reflect.DeepEqual(earlier, s)
		}) {
			return old.Demand(v.chain, 0, was)(s)
		}
		return now.Demand(v.chain, v.since, was, t.Module)(s)
	}
}

// checkGates fails each task that stands past a gate with no valid verdict, and
// notes the changes that the range's new verdicts cover.
func (v *verifier) checkGates(head *revision) {
	for _, path := range slices.Sorted(maps.Keys(head.problems)) {
		v.fail(path, "mend it; `steer task sync` mends a clash of ids", "its status cannot be told: %v", head.problems[path])
	}
	for _, id := range slices.Sorted(maps.Keys(head.tasks)) {
		t, before := head.tasks[id], v.base.tasks[id]
		s, standing, err := v.backing(head, t)
		if err != nil {
			v.fail(id, v.unbackedHint(id), "unbacked: its file says %s, but %v", t.Status, err)
			continue
		}
		if s == nil {
			if before != nil && before.Status != t.Status && standing.Held() == "" && (before.Status.PastGate() || before.Status.OffRamp() || t.Status.OffRamp()) {
				v.Notes = append(v.Notes, fmt.Sprintf("%s went from %s to %s", id, before.Status, t.Status))
			}
			continue
		}
		old, _ := v.base.receiptOf(before)
		if before != nil && before.Status == t.Status && slices.ContainsFunc(old.Verdicts, func(o verdict.Verdict) bool {
			earlier, _ := o.Read() // Parse has read it
			return earlier.Nonce == s.Nonce
		}) {
			continue
		}
		v.Tasks = append(v.Tasks, Passed{id, t.Status, s.Kind, s.Approver, s.Reason})
		if s.Kind == verdict.Override {
			continue
		}
		now, _ := head.receiptOf(t)
		change, listed := now.Change(s)
		if !listed {
			v.fail(id, "restore its receipt", "its receipt does not list the files that were approved")
			continue
		}
		c := covering{task: t, statement: s, change: change, waived: standing.Waived(change.Digest())}
		for _, earlier := range standing.Renewed {
			change, _ := now.Change(earlier)
			c.renewed = append(c.renewed, change.Files...)
		}
		if before != nil && before.Status.PastGate() {
			c.skipLanded(old, receipt.Weigh(id, old.Verdicts, v.checkOld, old.Demand(v.chain, 0, before.Module)).Review)
		}
		v.covering = append(v.covering, c)
	}
}

// skipLanded leaves of a change what it adds to an earlier version of it, which the base holds.
func (c *covering) skipLanded(old *receipt.Receipt, approved *verdict.Statement) {
	if approved == nil {
		return
	}
	landed, _ := old.Change(approved)
	c.begun, c.change.Files = true, slices.Clone(c.change.Files)
	for i, f := range c.change.Files {
		if at := slices.IndexFunc(landed.Files, func(l git.Change) bool { return l.Path == f.Path && l.Old == f.Old }); at >= 0 {
			c.change.Files[i].Old, c.change.Files[i].From = landed.Files[at].New, ""
		}
	}
}
