package ship

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"steersman/internal/git"
	"steersman/internal/policy"
	"steersman/internal/task"
)

// resumeLanding finishes a landing whose commit had reached its branch.
func (d *docket) resumeLanding(ctx context.Context) (bool, error) {
	at := d.rec.landing
	if at == nil {
		return false, nil
	}
	tip, err := d.home.Lookup(ctx, "refs/heads/"+at.Branch)
	if tip == "" {
		return false, err
	}
	if landed, err := d.home.Reaches(ctx, tip, at.Commit); !landed {
		return false, err
	}
	o, err := d.Objects(ctx)
	if err != nil {
		return false, err
	}
	if err := d.claim(ctx); err != nil {
		return false, err
	}
	return true, d.settle(ctx, o, at)
}

// settle brings steer's own files in the checkout into line with the commit, and ends the flight.
func (d *docket) settle(ctx context.Context, o *git.Objects, at *landing) error {
	repo, err := d.home.CheckedOut(ctx, at.Branch)
	if err != nil {
		return err
	}
	if repo != nil {
		if err := d.settleFiles(ctx, o, repo, at.Commit); err != nil {
			return err
		}
	}
	if err := d.transact(ctx, func() error { return d.complete("landed on "+at.Branch, at) }); err != nil {
		return err
	}
	d.fence = 0
	if err := d.attempt().clear(); err != nil {
		return err
	}
	if err := os.RemoveAll(string(d.attempt())); err != nil {
		return err
	}
	return d.readTask(ctx)
}

func (d *docket) settleFiles(ctx context.Context, o *git.Objects, repo *git.Repo, commit string) error {
	receiptPath := task.ReceiptPath(d.task.Path)
	staged := map[string][]byte{}
	if former, err := d.formerPath(ctx, o, commit+"^"); err != nil {
		return err
	} else if former != "" {
		staged[former] = nil
	}
	for _, path := range []string{receiptPath, policy.SignedFile, policy.File, d.task.Path} {
		blobs, err := o.Read(ctx, commit+"^:"+path, commit+":"+path)
		if err != nil {
			return err
		}
		before, after := string(blobs[0]), string(blobs[1])
		if before == after {
			continue
		}
		staged[path] = blobs[1]
		// What the user has edited stays, and shows as their uncommitted change.
		own, err := readIn(repo, path)
		if err == nil && (own == nil || path == receiptPath || path != d.task.Path && string(own) == before) {
			err = writeIn(repo, path, blobs[1])
		}
		if err != nil {
			return err
		}
	}
	if err := d.tasks(repo).Update(d.id, d.update(task.Done)); err != nil {
		return err
	}
	index, err := repo.Staged(ctx, task.BacklogPath)
	if err != nil {
		return err
	}
	backlog, err := o.Read(ctx, cmp.Or(index[task.BacklogPath].ID, commit+":"+task.BacklogPath))
	if err != nil {
		return err
	}
	if staged[task.BacklogPath], err = d.doneRow(backlog[0]); err != nil {
		return err
	}
	return o.Stage(ctx, repo, staged)
}

func (d *docket) landed() string {
	at := d.rec.landing
	switch {
	case at == nil:
		return d.id + " is done."
	case at.Branch != d.rec.flight.Branch:
		return fmt.Sprintf("%s is done, on the branch %s (%.12s). Push that for a pull request.", d.id, at.Branch, at.Commit)
	}
	return fmt.Sprintf("%s is done, and has landed on %s as %.12s. Nothing was pushed.", d.id, at.Branch, at.Commit)
}
