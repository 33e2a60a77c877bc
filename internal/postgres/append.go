package postgres

import (
	"context"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"steersman/internal/fault"
	"steersman/internal/ledger"
)

const (
	// maxBatch is the size, in bytes, from which no more appends join a commit.
	maxBatch = 8 << 20
	// enough appends outweigh what a commit itself costs, so it waits for no more.
	enough = 24
)

// Stats counts what this process has done in the database, over all tenants.
type Stats struct {
	Commits, Rows, FailedCommits, CommitNanos atomic.Int64
	JobsDone, JobsFailed                      atomic.Int64
}

// request is one call of Append or Extend, waiting for its commit.
type request struct {
	expect ledger.Expect
	drafts []ledger.Draft
	taken  atomic.Bool // by the committer, or by a caller that gave up
	rows   []ledger.Row
	err    error
	done   chan struct{}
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
	r := &request{expect: expect, drafts: make([]ledger.Draft, len(items)), done: make(chan struct{})}
	for i, item := range items {
		if r.drafts[i], err = draft(item); err != nil {
			return nil, err
		}
		for _, c := range r.drafts[i].Changes() { // a leaf may have any path, and would fail its whole batch
			if len(c.Path) > ledger.MaxPath || !storable(c.Path) || !storable(r.drafts[i].ContentSHA256) {
				return nil, fault.Input("the row for %.80q cannot be kept in a database: its path is too long, or is not text", c.Path)
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	l.mu.Lock()
	if l.queue = append(l.queue, r); !l.committing {
		l.committing = true
		l.committer.Go(l.commitQueue)
	}
	if len(l.queue) == l.awaited {
		l.awaited = 0
		close(l.full)
	}
	l.mu.Unlock()
	select {
	case <-r.done:
	case <-ctx.Done():
		if !r.taken.Swap(true) {
			return nil, ctx.Err()
		}
		<-r.done
	}
	return r.rows, r.err
}

// take returns the next batch. If there is none, the committer's turn is over.
func (l *Ledger) take() (batch []*request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for size := 0; len(l.queue) > 0 && size < maxBatch; l.queue = l.queue[1:] {
		if r := l.queue[0]; !r.taken.Swap(true) {
			batch, size = append(batch, r), size+r.size()
		}
		l.queue[0] = nil
	}
	l.committing, l.awaited = len(batch) > 0, 0
	return batch
}

// commitQueue runs for as long as requests wait.
func (l *Ledger) commitQueue() {
	for batch := l.take(); len(batch) > 0; batch = l.take() {
		began, stats := time.Now(), &l.db.Stats
		err := l.commit(batch)
		took := time.Since(began)
		if err != nil {
			stats.FailedCommits.Add(1)
		} else {
			stats.Commits.Add(1)
			stats.CommitNanos.Add(int64(took))
		}

		// The callers often come straight back: one commit for everyone is quicker than two for half each.
		full := make(chan struct{})
		l.mu.Lock()
		l.awaited, l.full = min(len(l.queue)+len(batch), enough), full
		waits := l.awaited > max(1, len(l.queue))
		l.mu.Unlock()
		for _, r := range batch {
			if err != nil {
				r.rows, r.err = nil, err
			} else if r.err == nil && r.purges() {
				r.err = os.RemoveAll(ledger.CacheDir(l))
			}
			stats.Rows.Add(int64(len(r.rows)))
			close(r.done)
		}
		if waits {
			select {
			case <-full:
			case <-time.After(min(took, 2*time.Millisecond)):
			}
		}
	}
}

// size is about how many bytes the request writes.
func (r *request) size() (n int) {
	for i := range r.drafts {
		n += 300 + len(r.drafts[i].Extra) + len(r.drafts[i].Body)
	}
	return n
}

func (r *request) purges() bool {
	return slices.ContainsFunc(r.drafts, func(d ledger.Draft) bool { return d.EffectOn(d.Path) == ledger.Purged })
}
