package ledger

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"iter"
	"os"
	"slices"
	"strings"

	"steersman/internal/fault"
)

// current returns the store as it is now, which may be damaged.
func (s *Store) current(ctx context.Context) (*view, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if s.closed.Load() {
		return nil, errClosed
	}
	if s.writing.Load() { // then nobody else can be
		return s.view.Load(), nil
	}
	if v := s.view.Load(); v != nil && damage(v.found, Mendable) == nil {
		if head, _ := os.ReadFile(s.path(headFile)); len(head) == 8 && binary.LittleEndian.Uint64(head) == v.Size {
			return v, nil
		}
	} else if v != nil && s.salvaging.Load() {
		return v, nil
	}
	v, err := s.refresh(ctx, false)
	if err == nil && damage(v.found, Mendable) == nil || err != nil && !errors.Is(err, errIndex) {
		return v, err
	}
	// What looks like damage may be a writer at work.
	defer s.lockToRead(ctx)()
	return s.reload(ctx)
}

// refresh brings the shared view up to date; if anew, from the log alone.
func (s *Store) refresh(ctx context.Context, anew bool) (*view, error) {
	s.loading.Lock()
	defer s.loading.Unlock()
	old := s.view.Load()
	if s.writing.Load() {
		return old, nil
	}
	if anew {
		s.dropIndex()
		old = &view{}
	}
	v, err := s.load(ctx, old)
	if err == nil {
		s.view.Store(v)
	}
	return v, err
}

// reload is refresh for a holder of the lock. It believes in damage only once
// it has found it without the index.
func (s *Store) reload(ctx context.Context) (*view, error) {
	v, err := s.refresh(ctx, false)
	if errors.Is(err, errIndex) || err == nil && damage(v.found, Mendable) != nil {
		return s.refresh(ctx, true)
	}
	return v, err
}

// read runs do on the current view, and once more on one made from the log
// alone if the index may have led it astray.
func (s *Store) read(ctx context.Context, do func(*view) error) error {
	attempt := func(v *view, err error) error {
		if err != nil {
			return err
		}
		if err := damage(v.found, Mendable); err != nil && !s.salvaging.Load() {
			return fault.Break("the store is frozen: %w", err).Next("steer doctor")
		}
		return do(v)
	}
	err := attempt(s.current(ctx))
	if errors.Is(err, errIndex) || errors.Is(err, errBadRecord) {
		defer s.lockToRead(ctx)()
		err = attempt(s.refresh(ctx, true))
	}
	return s.noticed(err)
}

// noticed freezes writes if err is damage, and says what to do about it.
func (s *Store) noticed(err error) error {
	if _, ok := errors.AsType[*badRow](err); !ok && !errors.Is(err, errBadRecord) {
		return err
	}
	s.distrust()
	return fault.Break("%w", err).Next("steer doctor")
}

// Stream implements Ledger.
func (s *Store) Stream(ctx context.Context, stream string, after uint64) iter.Seq2[Row, error] {
	key := streamKey(stream)
	return s.indexed(ctx, key, after, func(r ref, _ Row) bool { return r.key == key })
}

// Scan implements Ledger.
func (s *Store) Scan(ctx context.Context, prefix string, after uint64) iter.Seq2[Row, error] {
	if prefix != "" {
		return s.indexed(ctx, foldPath(prefix), after, func(_ ref, row Row) bool { return strings.HasPrefix(row.Path, prefix) })
	}
	return func(yield func(Row, error) bool) {
		if err := s.eachFrame(ctx, after, func(f *frame) bool { return yield(f.row(), nil) }); err != nil {
			yield(Row{}, err)
		}
	}
}

func (s *Store) eachFrame(ctx context.Context, after uint64, visit func(*frame) bool) error {
	return s.read(ctx, func(v *view) error {
		if after >= v.Size {
			return nil
		}
		for f, err := range v.rows(ctx, after+1, v.Size) { // meets errIndex before its first row, if at all
			if err != nil || !visit(f) {
				return err
			}
		}
		return nil
	})
}

// indexed yields the wanted rows among those whose key has a prefix.
func (s *Store) indexed(ctx context.Context, prefix string, after uint64, wanted func(ref, Row) bool) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		var refs []ref
		var log segments
		err := s.read(ctx, func(v *view) (err error) {
			refs, err = v.under(prefix, after)
			log = v.log
			return err
		})
		for i, done := 0, uint64(0); err == nil && i < len(refs); i++ {
			var row Row
			if row, err = log.rowAt(refs[i]); err == nil && row.Seq > done && wanted(refs[i], row) {
				if done = row.Seq; !yield(row, nil) {
					return
				}
			}
			err = cmp.Or(s.noticed(err), ctx.Err())
		}
		if err != nil {
			yield(Row{}, err)
		}
	}
}

func (log segments) rowAt(r ref) (Row, error) {
	f, err := log.read(r.seq, r.at)
	if err != nil {
		return Row{}, err
	}
	return f.row(), nil
}

// Last implements Ledger.
func (s *Store) Last(ctx context.Context, stream string, upTo uint64) (row Row, err error) {
	err = s.read(ctx, func(v *view) error {
		r, err := v.last(streamKey(stream), upTo)
		if err == nil && r.seq > 0 {
			row, err = v.log.rowAt(r)
		}
		return err
	})
	return row, err
}

// Row implements Ledger.
func (s *Store) Row(ctx context.Context, seq uint64) (row Row, err error) {
	err = s.read(ctx, func(v *view) error {
		f, err := v.row(ctx, seq)
		if err == nil {
			row = f.row()
		}
		return err
	})
	return row, err
}

// Head implements Ledger.
func (s *Store) Head(ctx context.Context, size uint64) (head Head, err error) {
	err = s.read(ctx, func(v *view) error {
		switch size {
		case Latest, v.Size:
			head = v.head()
			return nil
		case 0:
			head = new(tip).head()
			return nil
		}
		f, err := v.row(ctx, size)
		if err != nil {
			return err
		}
		root, err := v.rootAt(ctx, size)
		head = newHead(size, f.chain, root)
		return err
	})
	return head, err
}

// Prove implements Ledger.
func (s *Store) Prove(ctx context.Context, seq uint64) (p Proof, err error) {
	err = s.read(ctx, func(v *view) error {
		f, err := v.row(ctx, seq)
		if err != nil {
			return err
		}
		if p, err = newProof(f, &v.tip, v.hashes(ctx)); err != nil {
			return err
		}
		if _, err := p.Check(); err != nil {
			return errIndex
		}
		if v.signed.size == v.Size {
			p.Checkpoint = string(v.signed.note)
		}
		return nil
	})
	return p, err
}

// Body implements Ledger.
func (s *Store) Body(ctx context.Context, row Row) (body []byte, err error) {
	if row.ContentSHA256 == "" {
		return nil, nil
	}
	sum, _ := parseDigest(row.ContentSHA256) // no body has the zero digest
	var held holding
	err = s.read(ctx, func(v *view) (err error) {
		held, body, err = v.body(sum)
		if errors.Is(err, errBadRecord) || err == nil && held == 0 && row.Seq <= v.signed.size {
			return bodyDamage(row)
		}
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case held == kept:
		return body, nil
	case held == erased:
		return nil, fault.Refuse("row %d, for %s: %w", row.Seq, row.Path, ErrPurged)
	}
	return s.bodyFromCopy(ctx, row, sum)
}

func bodyDamage(row Row) error {
	return fault.Break("the body of row %d, for %s, cannot be read from %s: %w", row.Seq, row.Path, packFile, errBadRecord)
}

// bodyFromCopy finds a body that CyberOS wrote, and that is not in the pack:
// it is at the path that the memory has now, or nowhere.
func (s *Store) bodyFromCopy(ctx context.Context, row Row, sum digest) ([]byte, error) {
	changes := row.Changes()
	path, effect := changes[len(changes)-1].Path, changes[len(changes)-1].Effect
	for after, moved := row.Seq, true; moved; {
		moved = false
		for later, err := range s.Stream(ctx, path, after) {
			if err != nil {
				return nil, err
			}
			switch e := later.EffectOn(path); {
			case e == MovedAway && effect == Written:
				path, after, moved = later.Changes()[1].Path, later.Seq, true
			case e == Written && later.ContentSHA256 != row.ContentSHA256 && effect != Purged:
				effect = Untouched
			case slices.Contains([]Effect{Deleted, Purged}, e) && effect != Purged:
				effect = e
			}
			if moved {
				break
			}
		}
	}
	if body, ok := s.readCopy(path, sum); ok {
		return body, nil
	}
	switch effect {
	case Written:
		s.distrust()
		return nil, damage([]Finding{unheld(path, row.Seq)}, Unheld)
	case Purged:
		return nil, fault.Refuse("row %d, for %s: %w", row.Seq, row.Path, ErrPurged)
	}
	return nil, fault.Refuse("row %d, for %s: %w", row.Seq, row.Path, ErrNotKept).Next("steer memory history %s", row.Path)
}
