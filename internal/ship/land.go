package ship

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/policy"
	"steersman/internal/receipt"
	"steersman/internal/task"
	"steersman/internal/text"
)

// land puts accepted work on its branch, one task at a time. If the branch has
// moved, the work is replayed and checked there first.
func (d *docket) land(ctx context.Context, w *work, toBranch bool) error {
	unlock, err := disk.Lock(d.Repo.Private("land.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	f := d.rec.flight
	toBranch = toBranch || f.ToBranch
	tip := ""
	if f.Branch != "" {
		if tip, err = d.home.Lookup(ctx, "refs/heads/"+f.Branch); err != nil {
			return err
		}
	}
	switch {
	case tip == "" && !toBranch:
		return fault.Refuse("the branch %s, where %s began, is gone", f.Branch, d.id).Next("make that branch again, or `steer ship %s --branch`", d.id)
	case tip != "" && tip != w.Commit:
		if err := d.rebase(ctx, w, tip); err != nil || !d.rec.Flying || d.due() != "" {
			return err
		}
		if now, err := d.home.Lookup(ctx, "refs/heads/"+f.Branch); now != tip {
			return err // it moved again during the check
		}
	}
	at := &landing{Branch: f.Branch}
	if toBranch {
		if at.Branch, err = d.freeBranch(ctx); err != nil {
			return err
		}
	}
	o, err := d.Objects(ctx)
	if err != nil {
		return err
	}
	if at.Commit, err = d.commit(ctx, o, w); err != nil {
		return err
	}
	// The intent goes first, so that after a crash the commit is found again.
	same := d.unchanged()
	err = d.transact(ctx, func() error {
		d.note(opLanding, because("on "+at.Branch, detail{Landing: at}), nil)
		return cmp.Or(same(), d.loop.Finished(), d.renewClaim())
	})
	if err != nil {
		return err
	}
	// From here on it is quick, and an interrupt would only leave more to mend.
	ctx = context.WithoutCancel(ctx)
	old := ""
	if !toBranch {
		old = tip
		if err := d.advance(ctx, o, w); err != nil {
			return err
		}
	}
	if err := d.home.MoveBranch(ctx, at.Branch, at.Commit, old, "steer ship "+d.id); err != nil {
		return fault.Refuse("moving %s: %w", at.Branch, err).Next("steer ship %s", d.id)
	}
	return d.settle(ctx, o, at)
}

// rebase replays w on the tip of its branch, and checks it there.
func (d *docket) rebase(ctx context.Context, w *work, tip string) error {
	o, err := d.Objects(ctx)
	if err != nil {
		return err
	}
	branch := d.rec.flight.Branch
	tree, conflicts, err := o.Replay(ctx, w.Base, w.Tree, tip)
	if err != nil {
		return err
	}
	if len(conflicts) > 0 {
		return d.sendBack(ctx, task.ReadyToImplement, fmt.Sprintf("it conflicts with %s, which has moved, in %.2000s", branch, strings.Join(conflicts, ", ")))
	}
	base, err := o.Tree(ctx, tip)
	if err != nil {
		return err
	}
	w.Commit = tip
	if w.Change, _, err = receipt.Measure(ctx, o, base, tree, nil); err != nil {
		return err
	}
	return d.recheck(ctx, w, " on top of "+branch+", which has moved")
}

// freeBranch names the task's own branch, without taking one that exists.
func (d *docket) freeBranch(ctx context.Context) (string, error) {
	name := "steer/" + d.id
	for n := 2; ; n++ {
		if taken, err := d.home.Lookup(ctx, "refs/heads/"+name); taken == "" {
			return name, err
		}
		name = fmt.Sprintf("steer/%s-%d", d.id, n)
	}
}

// commit makes the one commit of the task: its change, and steer's own writing.
func (d *docket) commit(ctx context.Context, o *git.Objects, w *work) (string, error) {
	receiptPath := task.ReceiptPath(d.task.Path)
	old, err := o.Read(ctx, w.Tree+":"+task.BacklogPath, w.Tree+":"+receiptPath, w.Tree+":"+policy.SignedFile)
	if err != nil {
		return "", err
	}
	files := map[string][]byte{}
	if former, err := d.formerPath(ctx, o, w.Tree); err != nil {
		return "", err
	} else if former != "" {
		files[former] = nil
	}
	if files[d.task.Path], err = d.doneFile(ctx, o); err != nil {
		return "", err
	}
	if files[task.BacklogPath], err = d.doneRow(old[0]); err != nil {
		return "", err
	}
	if files[receiptPath], err = d.receipt(ctx, old[1]); err != nil {
		return "", err
	}
	// The verdicts cannot be checked without the policy that they name.
	if chain, err := policy.ParseChain(old[2]); err != nil || d.Policy.Chain.Shared(chain) < len(d.Policy.Chain) {
		files[policy.File], files[policy.SignedFile] = []byte(d.Policy.Chain.Last().Text), d.Policy.Chain.Marshal()
	}
	tree, err := o.Put(ctx, w.Tree, files)
	if err != nil {
		return "", err
	}
	standing := d.standing()
	message := fmt.Sprintf("%s (%s)\n\nTask: %s\nReviewed-by: %s\nAccepted-by: %s\n",
		text.Line(d.task.Title), d.id, d.id, d.approversOf(standing.Review), d.approversOf(standing.Accept))
	commit, err := o.Commit(ctx, tree, message, w.Commit)
	if err != nil {
		return "", err
	}
	return commit, o.Publish(ctx, commit, w.Commit)
}

// formerPath returns where a tree has the task, if its file has been renamed since.
func (d *docket) formerPath(ctx context.Context, o *git.Objects, tree string) (string, error) {
	files, err := o.List(ctx, tree, task.Dir)
	if err != nil || !files[d.task.Path].Absent() {
		return "", err
	}
	for path := range files {
		if path == d.rec.flight.Path || task.IsFile(path) && strings.Contains(strings.ToUpper(path), strings.ToUpper(d.id)) {
			data, _ := o.File(ctx, tree, path) // what cannot be read is not this task
			if t, err := task.Parse(path, data); err == nil && t.ID == d.id {
				return path, nil
			}
		}
	}
	return "", nil
}

// doneFile returns the task's file as the commit will hold it.
func (d *docket) doneFile(ctx context.Context, o *git.Objects) ([]byte, error) {
	data, err := readIn(d.home, d.task.Path)
	if err != nil {
		return nil, err
	}
	if d.lost != nil {
		data = []byte(d.task.Text)
	}
	if task.Digest(data) != d.task.Digest {
		return nil, fault.Refuse("%s was edited just now", d.task.Path).Next("steer ship %s", d.id)
	}
	if data, err = task.Edit(data, d.update(task.Done)); err != nil {
		return nil, err
	}
	return o.Clean(ctx, d.home.Root, d.task.Path, data)
}

func (d *docket) doneRow(backlog []byte) ([]byte, error) {
	done := d.task.Summary
	done.Status = task.Done
	return task.SetRow(backlog, done)
}

// advance brings the change into the checkout that is on the branch, if one is.
func (d *docket) advance(ctx context.Context, o *git.Objects, w *work) error {
	again := func(err error) error {
		return fault.Refuse("%s is accepted, but cannot land yet: %w", d.id, err).
			Next("%[2]s and run `steer ship %[1]s`; or `steer ship %[1]s --branch`", d.id, cmp.Or(fault.HintOf(err), "commit or stash that"))
	}
	repo, err := d.home.CheckedOut(ctx, d.rec.flight.Branch)
	if err != nil {
		return err
	}
	if what := cmp.Or(repo, d.home).Busy(); what != "" {
		return again(fault.Refuse("a %s is under way", what).Next("finish it"))
	}
	if repo == nil {
		return nil
	}
	// Steer's own files are left to settle, which keeps the user's edits of them.
	code, err := o.Commit(ctx, w.Tree, "the change alone", w.Commit)
	if err == nil {
		err = o.Publish(ctx, code, w.Commit)
	}
	if err == nil {
		err = o.Advance(ctx, repo, w.Commit, code)
	}
	if fault.KindOf(err) == fault.Refused {
		return again(err)
	}
	return err
}
