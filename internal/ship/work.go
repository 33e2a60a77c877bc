package ship

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"steersman/internal/agent"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/policy"
	"steersman/internal/receipt"
	"steersman/internal/task"
	"steersman/internal/text"
)

// work is a candidate for the gates: a change, for one text of the task, under
// one set of rules.
type work struct {
	receipt.Change
	Commit string   `json:"commit"` // what it was made on
	Text   string   `json:"text"`
	Rules  string   `json:"rules"`            // digest of the policy's checks and grants
	Review string   `json:"review,omitempty"` // the agent's own
	Notes  []string `json:"notes,omitempty"`  // for the top of the packet
}

func (w *work) textDigest() string { return task.Digest([]byte(w.Text)) }

// candidate names all that evidence depends on.
func (w *work) candidate() string {
	return text.SHA256(w.Commit + w.Digest() + w.textDigest() + w.Rules)
}

// bind gives w the task's text and the rules as they are now.
func (d *docket) bind(ctx context.Context, w *work) (*policy.Policy, error) {
	o, err := d.Objects(ctx)
	if err != nil {
		return nil, err
	}
	rules, err := d.Policy.Judging(ctx, o, w.Commit)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal([]any{rules.Checks, rules.Sandbox})
	w.Text, w.Rules = d.task.Text, text.SHA256(data)
	return rules, err
}

// present returns the work as it is now: by hand, that is the checkout's files.
// Base, if given, replaces the flight's.
func (d *docket) present(ctx context.Context, base string) (*work, error) {
	w, here := &work{}, !d.elsewhere() // of another clone's work, only what it submitted is known
	err := d.atHand(ctx)
	if err != nil && here {
		return nil, err
	}
	if d.rec.inFlight(d.rec.work) {
		if w, err = body[work](ctx, d.Ledger, d.rec.work); err != nil {
			return nil, err
		}
	}
	if !d.rec.flight.Shipped && here {
		if err := d.measureByHand(ctx, w, base); err != nil {
			return nil, err
		}
	}
	_, err = d.bind(ctx, w)
	return w, err
}

func (d *docket) measureByHand(ctx context.Context, w *work, base string) (err error) {
	if base != "" {
		var chosen git.Base
		chosen, err = d.home.ChooseBase(ctx, base)
		if w.Commit = chosen.Commit; err == nil && d.task.Status == task.Done && d.holdsWork(ctx, w.Commit) {
			err = d.errLateBase()
		}
	} else {
		w.Commit, err = d.followBase(ctx, cmp.Or(w.Commit, d.rec.flight.Base))
	}
	if err != nil {
		return err
	}
	head, err := d.home.Resolve(ctx, "HEAD")
	if err != nil {
		return err
	}
	o, err := d.Objects(ctx)
	if err != nil {
		return err
	}
	tree, err := o.Snapshot(ctx, d.home.Root, head)
	if err != nil {
		return err
	}
	from, err := d.pastOthers(ctx, o, w.Commit, tree)
	if err != nil {
		return err
	}
	// Tasks that were written beside the work are no part of it.
	var left []git.Change
	w.Change, left, err = receipt.Measure(ctx, o, from, tree, func(c git.Change) bool {
		return c.Path == d.task.Path || c.Old.Absent() && c.New.Mode == git.ModeFile && isTask(ctx, o, c)
	})
	w.Notes = nil
	if d.rec.Flying && w.Commit != d.rec.flight.Base {
		w.Notes = append(w.Notes, fmt.Sprintf("The task began on commit %.12s, and this change is measured from %.12s.", d.rec.flight.Base, w.Commit))
	}
	if d.Policy.Waiting() && slices.ContainsFunc(left, func(c git.Change) bool { return c.Path == policy.File || c.Path == policy.SignedFile }) {
		w.Notes = append(w.Notes, policy.File+" has an unsigned edit. It had no effect here, and this verdict does not cover it: see `steer review policy`.")
	}
	return err
}

func (d *docket) errLateBase() error {
	return fault.Input("a renewal of %s is measured from before its work began, and no such base is known", d.id).
		Next("steer task submit %s --base REV, with the commit before its first one", d.id)
}

func isTask(ctx context.Context, o *git.Objects, c git.Change) bool {
	if !task.IsFile(c.Path) {
		return false
	}
	blobs, err := o.Read(ctx, c.New.ID)
	if err == nil {
		_, err = task.Parse(c.Path, blobs[0])
	}
	return err == nil
}

// followBase moves a base along when its branch is rebased, or merges the default branch.
func (d *docket) followBase(ctx context.Context, base string) (string, error) {
	kept, err := d.home.Reaches(ctx, "HEAD", base)
	if err != nil {
		return "", err
	}
	trunk, err := d.home.Trunk(ctx)
	if err != nil {
		return "", err
	}
	branch, err := d.home.Branch(ctx)
	if err != nil {
		return "", err
	}
	// The local default branch may be ahead of the remote's.
	for _, name := range []string{trunk, "refs/heads/" + trunk[strings.LastIndexByte(trunk, '/')+1:]} {
		if known, _ := d.home.Lookup(ctx, name); known == "" || name == "refs/heads/"+branch {
			continue
		}
		fork, err := d.home.MergeBase(ctx, "HEAD", name)
		if err != nil {
			return "", err
		}
		if fork == "" || kept && d.holdsWork(ctx, fork) {
			continue
		}
		if later, err := d.home.Reaches(ctx, fork, base); err != nil {
			return "", err
		} else if later || !kept {
			base, kept = fork, true
		}
	}
	if kept {
		return base, nil
	}
	fork, err := d.home.MergeBase(ctx, "HEAD", base)
	if err != nil || fork == "" {
		return d.home.Resolve(ctx, "HEAD")
	}
	return fork, nil
}

// holdsWork reports whether the task is under way or done in a commit, which
// then holds some of its work too, and so cannot be its base.
func (d *docket) holdsWork(ctx context.Context, commit string) bool {
	o, err := d.Objects(ctx)
	if err != nil {
		return false
	}
	data, _ := o.File(ctx, commit, d.task.Path) // a commit without the task holds none of it
	t, err := task.Parse(d.task.Path, data)
	return err == nil && (t.Status.InFlight() || t.Status == task.Done)
}

// pastOthers returns the tree of base with what other tasks have had accepted
// since, so that a change is not charged with its neighbours'.
func (d *docket) pastOthers(ctx context.Context, o *git.Objects, base, tree string) (string, error) {
	changed, err := o.Changes(ctx, base, tree)
	if err != nil {
		return "", err
	}
	var accepted []git.Change
	now := map[string]git.Entry{}
	for _, c := range changed {
		now[c.Source()] = c.Old
		if !receipt.IsFile(c.Path) || c.New.Absent() {
			continue
		}
		blobs, err := o.Read(ctx, c.New.ID, cmp.Or(c.Old.ID, o.EmptyTree()))
		if err != nil {
			return "", err
		}
		if r, err := receipt.Parse(blobs[0]); err == nil && r.Task != d.id {
			if s := receipt.Weigh(r.Task, r.Verdicts, d.checkCurrent, nil).Accept; s != nil && !bytes.Contains(blobs[1], []byte(s.Nonce)) {
				change, _ := r.Change(s)
				accepted = append(accepted, change.Files...)
			}
		}
	}
	edits := map[string]git.Entry{}
	apply := func(f git.Change, version git.Entry) {
		now[f.Source()], edits[f.Source()] = git.Entry{}, git.Entry{}
		now[f.Path], edits[f.Path] = version, version
	}
	for len(accepted) > 0 {
		// One that builds on the version at hand goes first; any other is replayed on it.
		i := max(0, slices.IndexFunc(accepted, func(f git.Change) bool { return now[f.Source()] == f.Old }))
		f := accepted[i]
		accepted = slices.Delete(accepted, i, i+1)
		switch version, differs := now[f.Source()]; {
		case !differs && !f.Old.Absent(), !f.New.Absent() && !o.Has(ctx, f.New.ID):
		case version == f.Old:
			apply(f, f.New)
		case version.Regular() && f.Old.Regular() && f.New.Regular() && o.Has(ctx, f.Old.ID):
			merged, err := o.ReplayFile(ctx, f.Old, f.New, version)
			if err != nil {
				return "", err
			}
			if !merged.Absent() {
				apply(f, merged)
			}
		}
	}
	return o.Edit(ctx, base, edits)
}

// measureShipped hashes a shipped agent's checkout. What only steer or a human
// may write is dropped, and the packet says so.
func (d *docket) measureShipped(ctx context.Context, dir, commit string) (*work, error) {
	o, err := d.Objects(ctx)
	if err != nil {
		return nil, err
	}
	given, err := d.givenTree(ctx, commit, commit)
	if err != nil {
		return nil, err
	}
	if !d.Unconfined {
		o = o.Behind(agent.Fence)
	}
	tree, err := o.Snapshot(ctx, dir, given)
	if err != nil {
		return nil, err
	}
	own := func(c git.Change) bool { return c.Path == d.task.Path }
	_, dropped, err := receipt.Measure(ctx, o, given, tree, own)
	if err != nil {
		return nil, err
	}
	w := &work{Commit: commit}
	for _, c := range dropped {
		w.Notes = append(w.Notes, fmt.Sprintf("The agent edited %s, which is not its to edit. That edit was dropped.", c.Path))
	}
	base, err := o.Tree(ctx, commit)
	if err != nil {
		return nil, err
	}
	if w.Change, _, err = receipt.Measure(ctx, o, base, tree, own); err != nil {
		return nil, err
	}
	_, err = d.bind(ctx, w)
	return w, err
}

// givenTree returns tree with the task's present text, which the user may not have committed.
func (d *docket) givenTree(ctx context.Context, commit, tree string) (string, error) {
	o, err := d.Objects(ctx)
	if err != nil {
		return "", err
	}
	committed, err := o.File(ctx, commit, d.task.Path)
	if err != nil || committed != nil && task.Digest(committed) == d.task.Digest {
		return tree, err
	}
	return o.Put(ctx, tree, map[string][]byte{d.task.Path: []byte(d.task.Text)})
}
