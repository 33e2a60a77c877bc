package ledger

import (
	"context"
	"encoding/binary"
	"errors"
	"iter"
	"os"
	"slices"
	"sync"

	"golang.org/x/mod/sumdb/tlog"
)

// How many rows may follow the last run before they are saved as one.
const (
	tailAtRest  = 128     // every process that opens the store hashes these again
	tailWriting = 8 << 10 // in the midst of appends
	tailLoading = 64 << 10
)

// view is the store at one moment. Once shared, it never changes.
type view struct {
	tip
	index
	log     segments
	pack    part
	packEnd int64       // how much of the pack is indexed
	signed  *checkpoint // the latest; empty before the first
	found   []Finding
	nodes   *sync.Map // the hashes of high nodes that have been worked out, which later views share
}

// load reads the store as it is now. It goes on from old if there is one, and
// else from the index in the cache. What it returns may be damaged, and is
// then the sound start of the log. It fails with errIndex if it cannot go on
// from there.
func (s *Store) load(ctx context.Context, old *view) (*view, error) {
	c, err := s.readClaims(false)
	if err != nil {
		return nil, err
	}
	v := &view{}
	if old != nil {
		*v = *old
	} else if v.runs = openRuns(s.indexDir(), c.reach()); len(v.runs) > 0 {
		last := v.runs[len(v.runs)-1]
		v.tip, v.packEnd = last.Tip, last.PackEnd
	}
	if v.nodes == nil {
		v.nodes = &sync.Map{}
	}
	if v.log, err = openSegments(s.dir, s.indexDir(), v.log); err != nil {
		return nil, err
	}
	if v.pack, err = openPart(s.dir, packFile, "", v.pack); err != nil {
		return nil, err
	}
	v.signed = c.vouching()
	if v.Size > 0 {
		if f, err := v.log.read(v.Size, v.LastAt); err != nil || f.chain != v.Chain || v.Size > c.reach() || v.packEnd > v.signed.packEnd {
			return nil, errIndex
		}
	}

	var refs []ref
	pack, packSound := packReader{pack: v.pack, ahead: 32 << 10}, true
	takeIn := func(upTo uint64, tail uint64) error {
		for packSound && v.packEnd < v.signed.packEnd {
			r, err := pack.header(v.packEnd)
			if packSound = err == nil; !packSound || r.seq > upTo {
				break
			}
			refs, v.packEnd = append(refs, ref{key: bodyKey(r.sum), seq: r.seq, at: r.at}), r.end()
		}
		v.index, refs = v.with(refs), nil
		return s.saveIndex(v, tail)
	}
	bad, err := v.log.follow(ctx, &v.tip, c.reach(), func(f *frame, span digest) error {
		if refs = appendRefs(refs, f, f.changes(), span); f.seq%tailLoading == 0 {
			return takeIn(f.seq, tailAtRest)
		}
		return nil
	})
	if err == nil {
		err = takeIn(Latest, tailAtRest)
	}
	if err != nil {
		return nil, err
	}

	v.found = c.judge(v.Size, bad, func(size uint64) tlog.Hash {
		root, rootErr := v.rootAt(ctx, size)
		err = errors.Join(err, rootErr)
		return root
	})
	if !packSound {
		v.found = append(v.found, packDamage(v.packEnd, Lost))
	}
	if _, damaged := errors.AsType[*badRow](err); damaged {
		err = errIndex // without the index, the log is followed up to that row
	}
	return v, err
}

// saveIndex saves v's tail if it has that many rows. A cache that cannot be
// written only makes the next process slower.
func (s *Store) saveIndex(v *view, tail uint64) (err error) {
	if v.Size-v.saved() < tail || s.noCache.Load() {
		return nil
	}
	if v.index, err = v.save(s.indexDir(), &v.tip, v.packEnd); errors.Is(err, errIndex) {
		return errIndex
	}
	s.noCache.Store(errors.Is(err, os.ErrPermission))
	return nil
}

// rows yields rows first to upTo, which v must have.
func (v *view) rows(ctx context.Context, first, upTo uint64) iter.Seq2[*frame, error] {
	return func(yield func(*frame, error) bool) {
		start, err := v.spanEnd((first - 1) / spanRows)
		if err != nil {
			yield(nil, err)
			return
		}
		next, at := first, start.at
		for f, err := range v.log.frames(ctx, start.at, start.seq+1, first, upTo) {
			if !yield(f, err) || err != nil {
				return
			}
			next, at = f.seq+1, f.at+int64(len(f.raw))
		}
		if next <= upTo {
			yield(nil, v.log.bad(next, at, errCutShort))
		}
	}
}

// spanEnd returns the ref for the end of the first n spans.
func (v *view) spanEnd(n uint64) (ref, error) {
	if n == 0 {
		return ref{}, nil
	}
	key := spanKey(n - 1)
	r, err := v.first(ref{key: key, seq: Latest}, key)
	if err == nil && r.key == "" {
		err = errIndex
	}
	return r, err
}

func (v *view) row(ctx context.Context, seq uint64) (*frame, error) {
	if seq >= 1 && seq <= v.Size {
		for f, err := range v.rows(ctx, seq, seq) {
			return f, err
		}
	}
	return nil, NoRow(seq, v.Size)
}

// hashes gives package tlog any node of the tree: tall ones from the spans in
// the index, and low ones from the rows.
func (v *view) hashes(ctx context.Context) tlog.HashReaderFunc {
	node := func(level int, n uint64, leaves map[uint64][]tlog.Hash) (hash tlog.Hash, err error) {
		if first := n << level; level < spanLevel {
			return subtree(leaves[first/spanRows][first%spanRows:][:1<<level]), nil
		}
		return v.highNode(level-spanLevel, n)
	}
	return func(indexes []int64) (hashes []tlog.Hash, err error) {
		hashes = make([]tlog.Hash, len(indexes))
		leaves, err := v.leavesUnder(ctx, indexes)
		for i := 0; i < len(indexes) && err == nil; i++ {
			level, n := tlog.SplitStoredHashIndex(indexes[i])
			hashes[i], err = node(level, uint64(n), leaves)
		}
		return hashes, err
	}
}

// highNode returns the hash of the nth node at that height above the spans.
func (v *view) highNode(height int, n uint64) (hash tlog.Hash, err error) {
	const onePass = 3
	key := tlog.StoredHashIndex(height, int64(n))
	if known, ok := v.nodes.Load(key); ok {
		return known.(tlog.Hash), nil
	}
	below := make([]tlog.Hash, 2)
	if height <= onePass {
		below, err = v.spanHashes(n<<height, 1<<height)
	} else if below[0], err = v.highNode(height-1, 2*n); err == nil {
		below[1], err = v.highNode(height-1, 2*n+1)
	}
	if err != nil {
		return hash, err
	}
	if hash = subtree(below); height >= onePass {
		v.nodes.Store(key, hash)
	}
	return hash, nil
}

// spanHashes returns those of count spans in a row, from one pass over the index.
func (v *view) spanHashes(first, count uint64) ([]tlog.Hash, error) {
	hashes, start, end := make([]tlog.Hash, count), spanKey(first), spanKey(first+count)
	err := v.each(ref{key: start, seq: Latest}, 0, func(r ref) bool {
		if r.key >= end || len(r.key) != len(start)+tlog.HashSize {
			return false
		}
		copy(hashes[binary.BigEndian.Uint64([]byte(r.key[1:len(start)]))-first][:], r.key[len(start):])
		return true
	})
	if err == nil && slices.Contains(hashes, tlog.Hash{}) {
		err = errIndex
	}
	return hashes, err
}

// leavesUnder reads each span that has one of these low nodes once, as far as
// the last of them, and returns its leaves by its number.
func (v *view) leavesUnder(ctx context.Context, indexes []int64) (map[uint64][]tlog.Hash, error) {
	ends, leaves := map[uint64]uint64{}, map[uint64][]tlog.Hash{}
	for _, index := range indexes {
		if level, n := tlog.SplitStoredHashIndex(index); level < spanLevel {
			span := uint64(n<<level) / spanRows
			ends[span] = max(ends[span], uint64((n+1)<<level))
		}
	}
	for span, end := range ends {
		for f, err := range v.rows(ctx, span*spanRows+1, end) {
			if err != nil {
				return nil, err
			}
			leaves[span] = append(leaves[span], f.leaf)
		}
	}
	return leaves, nil
}

func (v *view) rootAt(ctx context.Context, size uint64) (tlog.Hash, error) {
	switch size {
	case 0:
		return tlog.Hash{}, nil
	case v.Size:
		return v.root(), nil
	}
	return tlog.TreeHash(int64(size), v.hashes(ctx))
}

// body returns what the pack has of a body; no holding if it has no record.
func (v *view) body(sum digest) (best holding, _ []byte, _ error) {
	pack, damaged := packReader{pack: v.pack, ahead: 1024}, false
	var body []byte
	take := func(r record, data []byte) {
		if r.sum == sum && best != kept && (best != erased || r.holding == kept) {
			best, body = r.holding, append([]byte{}, data...)
		}
	}
	key := bodyKey(sum)
	var readErr error
	err := v.each(ref{key: key, seq: Latest}, 0, func(r ref) bool {
		if r.key != key || best == kept {
			return false
		}
		rec, data, err := pack.record(r.at)
		if damaged = damaged || err != nil || rec.sum != sum; err == nil {
			take(rec, data)
		}
		if !errors.Is(err, errBadRecord) {
			readErr = errors.Join(readErr, err)
		}
		return true
	})
	if err = errors.Join(err, readErr); err == nil && best != kept {
		// A writer may have died between HEAD and the checkpoint.
		_, _, err = pack.walk(v.packEnd, v.signed.packEnd, v.Size, func(r record, data []byte) error {
			take(r, data)
			return nil
		})
	}
	if err == nil && best != kept && damaged {
		err = errBadRecord
	}
	return best, body, err
}

func (v *view) close() {
	for _, p := range append([]part{v.pack}, v.log...) {
		_ = p.file.Close() // only read from
	}
	for _, r := range v.runs {
		_ = r.file.Close()
	}
}
