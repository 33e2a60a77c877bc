package ledger

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"steersman/internal/batch"
)

// maxTenure is how long a busy process keeps the lock before others get a turn.
const maxTenure = 100 * time.Millisecond

// linger is how long a process that appends in quick succession keeps the lock
// for its next append. Taking it anew costs as much as a commit.
const linger = 2 * time.Millisecond

// request is one call of Append, waiting for its commit.
type request struct {
	batch.Call
	ctx    context.Context
	expect Expect
	drafts []Draft
	rows   []Row
	err    error
}

func newRequest(ctx context.Context, expect Expect, entries []Entry) (*request, error) {
	r := &request{ctx: ctx, expect: expect, drafts: make([]Draft, len(entries))}
	for i, e := range entries {
		var err error
		if r.drafts[i], err = NewDraft(e); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// shared reports whether the request has the size of several callers' rows.
func (r *request) shared() bool { return len(r.drafts) > 2 }

// Append implements Ledger. Calls that wait together are committed together,
// and so share their syncs.
func (s *Store) Append(ctx context.Context, expect Expect, entries ...Entry) ([]Row, error) {
	r, err := newRequest(ctx, expect, entries)
	if err != nil {
		return nil, err
	}
	return s.submit(r)
}

func (s *Store) submit(r *request) ([]Row, error) {
	if err := s.queue.Do(r.ctx, r); err != nil {
		return nil, err
	}
	return r.rows, r.err
}

// serve waits for the lock for as long as the oldest request does.
func (s *Store) serve(oldest *request) {
	if err := s.tenure(oldest.ctx); err != nil && oldest.ctx.Err() == nil {
		s.answer(s.queue.Take(nil), err)
	} else if err != nil {
		runtime.Gosched() // its caller is about to give up
	}
}

// tenure takes the lock and commits batches until none waits. It fails only if
// it could not begin.
func (s *Store) tenure(ctx context.Context) error {
	go func() { _, _ = s.key() }() // a process's first use of a key is slow; the writer sees any error
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	w, err := s.begin(ctx)
	if err != nil {
		unlock()
		return err
	}
	start, overdue := time.Now(), false
	busy := start.Sub(s.rested) < linger
	for batch := s.queue.Take(nil); len(batch) > 0; batch = s.queue.Take(nil) {
		began := time.Now()
		err := w.commit(batch)
		if purge := slices.IndexFunc(batch, (*request).purges); err == nil && purge >= 0 {
			w.finishPurges(batch[purge].ctx, batch)
		}
		if took := time.Since(began); s.answer(batch, err) {
			s.queue.Gather(math.MaxInt, took/2)
		} else if busy && batch[0].shared() {
			s.queue.Gather(1, linger)
		}
		if overdue = time.Since(start) > maxTenure; w.failed || overdue {
			break
		}
	}
	w.end()
	unlock()
	s.rested = time.Now()
	if s.copyLater(); w.sealed {
		s.compactLater()
	}
	if overdue {
		time.Sleep(500 * time.Microsecond) // flock is not fair
	}
	return nil
}

func (r *request) purges() bool {
	return r.err == nil && slices.ContainsFunc(r.drafts, func(d Draft) bool { return d.EffectOn(d.Path) == Purged })
}

// finishPurges does at once what the next writer would do after a crash here.
// It ends the tenure.
func (w *writer) finishPurges(ctx context.Context, batch []*request) {
	w.failed = true
	w.end()
	next, err := w.s.begin(context.WithoutCancel(ctx))
	if err == nil {
		next.end()
	}
	for _, r := range batch {
		if r.purges() {
			r.err = err
		}
	}
}

// answer finishes a batch, and reports whether the store has several callers.
func (s *Store) answer(batch []*request, err error) (several bool) {
	for _, r := range batch {
		if err != nil {
			r.rows, r.err = nil, err
		}
	}
	return s.queue.Answer(batch)
}

// plan is what a batch adds to the store, and the store that results.
type plan struct {
	view
	frames, records []byte
	verbatim        bool // the rows have other times than now
}

// add puts all of a request in the plan, or leaves the plan as it was.
func (p *plan) add(r *request, time int64) (rows []Row, err error) {
	for stream, version := range r.expect {
		last, err := p.last(streamKey(stream), Latest)
		if err != nil {
			return nil, err
		}
		if last.seq != version {
			return nil, Conflict(stream)
		}
	}
	before := *p
	for i := range r.drafts {
		row, err := p.addRow(&r.drafts[i], time)
		if err != nil {
			*p = before
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (p *plan) addRow(d *Draft, time int64) (_ Row, err error) {
	if c := d.Touches[len(d.Touches)-1]; c.Effect == Written && !d.Verbatim() {
		if err := p.refuseClash(c.Path, d.Path); err != nil {
			return Row{}, err
		}
	}
	refs := make([]ref, 0, 2)
	held := kept
	if d.Body == nil {
		if held, err = p.recordFor(d); err != nil {
			return Row{}, err
		}
	}
	if held != 0 {
		refs = append(refs, ref{key: bodyKey(d.sum), seq: p.Size + 1, at: p.packEnd})
		p.records = appendRecord(p.records, held, p.Size+1, d.sum, d.Body)
		p.packEnd += recordHeader + int64(len(d.Body))
	}
	f, frames := d.frame(&p.tip, time, p.frames)
	span, err := p.tip.add(&f)
	if err != nil {
		return Row{}, unlinked(f.seq)
	}
	p.verbatim = p.verbatim || d.Verbatim()
	p.frames, p.index = frames, p.with(appendRefs(refs, &f, d.Touches, span))
	return f.placed(d.Row), nil
}

// recordFor says which record the pack needs for a row that brings no body, if any.
func (p *plan) recordFor(d *Draft) (holding, error) {
	if d.ContentSHA256 == "" {
		return 0, nil
	}
	switch r, err := p.last(bodyKey(d.sum), Latest); {
	case err != nil || r.seq > 0:
		return 0, err
	case !d.Verbatim():
		return 0, UnknownBody(d.Row)
	case d.Purged:
		return erased, nil
	}
	return notKept, nil
}

func (p *plan) refuseClash(path, from string) error {
	r, err := p.clash(path, from)
	if err != nil || r.seq == 0 {
		return err
	}
	other, _, _ := strings.Cut(r.key, "\x00")
	if row, err := p.log.rowAt(r); err == nil { // not yet there if it is in this batch
		changes := row.Changes()
		other = changes[len(changes)-1].Path
	}
	return Clash(path, other)
}

// commit makes a batch durable. Each request gets its own rows or refusal,
// unless commit fails as a whole.
func (w *writer) commit(batch []*request) error {
	now := w.s.now()
	p, err := w.plan(batch, now)
	if errors.Is(err, errIndex) {
		if err = w.reindex(); err == nil {
			p, err = w.plan(batch, now)
		}
	}
	if err != nil || len(p.frames) == 0 {
		return err
	}
	return w.write(p, now)
}

func (w *writer) plan(batch []*request, now time.Time) (*plan, error) {
	p := &plan{view: *w.s.view.Load()}
	if err := w.s.saveIndex(&p.view, tailWriting); err != nil {
		return nil, err
	}
	for _, r := range batch {
		if r.rows, r.err = nil, w.admit(r); r.err == nil {
			r.rows, r.err = p.add(r, now.UnixNano())
		}
		if errors.Is(r.err, errIndex) {
			return nil, errIndex
		}
	}
	return p, nil
}
