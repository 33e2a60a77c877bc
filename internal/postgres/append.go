package postgres

import (
	"context"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"steersman/internal/batch"
	"steersman/internal/fault"
	"steersman/internal/ledger"
)

const (
	// maxBatch is the size, in bytes, from which no more appends join a commit.
	maxBatch = 8 << 20
	// enough appends outweigh what a commit itself costs, so it waits for no more.
	enough = 16
	// enoughLocked is the same for a commit that takes the lock: that one needs
	// two round trips, and holds up the other nodes for both.
	enoughLocked = 64
	// maxGather bounds the wait for them. Callers take a few times as long as
	// their commit to come back, and a wait that ends first splits them unevenly.
	maxGather = 2 * time.Millisecond
)

// Stats counts what this process has done in the database, over all tenants.
type Stats struct {
	Commits, Rows, FailedCommits, CommitNanos atomic.Int64
	JobsDone, JobsFailed                      atomic.Int64
}

// request is one call of Append or Extend, waiting for its commit.
type request struct {
	batch.Call
	expect ledger.Expect
	drafts []ledger.Draft
	rows   []ledger.Row
	err    error
}

// Append implements ledger.Ledger. Calls that wait together are committed
// together. After an error of the database the rows may be there, or not.
func (l *Ledger) Append(ctx context.Context, expect ledger.Expect, entries ...ledger.Entry) ([]ledger.Row, error) {
	return submit(ctx, l, expect, entries, ledger.NewDraft)
}

// Extend implements ledger.Mirror.
func (l *Ledger) Extend(ctx context.Context, leaves ...ledger.Leaf) error {
	_, err := submit(ctx, l, nil, leaves, ledger.LeafDraft)
	return err
}

func submit[T any](ctx context.Context, l *Ledger, expect ledger.Expect, items []T, draft func(T) (ledger.Draft, error)) (_ []ledger.Row, err error) {
	r := &request{expect: expect, drafts: make([]ledger.Draft, len(items))}
	for i, item := range items {
		if r.drafts[i], err = draft(item); err != nil {
			return nil, err
		}
		for _, c := range r.drafts[i].Touches { // a leaf may have any path, and would fail its whole batch
			if len(c.Path) > ledger.MaxPath || !storable(c.Path) || !storable(r.drafts[i].ContentSHA256) {
				return nil, fault.Input("the row for %.80q cannot be kept in a database: its path is too long, or is not text", c.Path)
			}
		}
	}
	if err := l.queue.Do(ctx, r); err != nil {
		return nil, err
	}
	return r.rows, r.err
}

// serve commits the next batch.
func (l *Ledger) serve(*request) {
	size := 0
	batch := l.queue.Take(func(r *request) bool { size += r.size(); return size >= maxBatch })
	if len(batch) == 0 {
		return
	}
	began, stats := time.Now(), &l.db.Stats
	err := l.commit(batch)
	took := time.Since(began)
	if err != nil {
		stats.FailedCommits.Add(1)
	} else {
		stats.Commits.Add(1)
		stats.CommitNanos.Add(int64(took))
	}
	for _, r := range batch {
		if err != nil {
			r.rows, r.err = nil, err
		} else if r.err == nil && r.purges() {
			r.err = os.RemoveAll(ledger.CacheDir(l))
		}
		stats.Rows.Add(int64(len(r.rows)))
	}
	want := enough
	if l.last == nil {
		want = enoughLocked
	}
	if l.queue.Answer(batch) {
		l.queue.Gather(want, min(4*took, maxGather))
	}
}

// size is about how many bytes the request writes.
func (r *request) size() (n int) {
	for i := range r.drafts {
		n += rowSize(&r.drafts[i]) + len(r.drafts[i].Body)
	}
	return n
}

// rowSize is about how many bytes its payload and hashes have.
func rowSize(d *ledger.Draft) int { return d.Size() + 2*tlog.HashSize }

func (r *request) purges() bool {
	return slices.ContainsFunc(r.drafts, func(d ledger.Draft) bool { return d.Touches[0].Effect == ledger.Purged })
}
