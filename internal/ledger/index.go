package ledger

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
)

// errIndex means that the index, which is only a cache, must be built again.
var errIndex = errors.New("the index does not match the log")

// ref points from a key to a place in the log or the pack. Refs sort by key,
// then newest first.
type ref struct {
	key    string
	seq    uint64
	at     int64
	effect Effect
}

func compareRefs(a, b ref) int {
	if c := strings.Compare(a.key, b.key); c != 0 {
		return c
	}
	return cmp.Compare(b.seq, a.seq)
}

// streamKey sorts paths without regard to case, so that the paths which could
// clash with one stand next to it.
func streamKey(path string) string {
	folded := foldPath(path)
	if folded == path {
		return folded + "\x00"
	}
	sum := sha256.Sum256([]byte(path))
	return folded + "\x00" + string(sum[:12])
}

func foldPath(path string) string { return strings.ToLower(path[:min(len(path), MaxPath)]) }

// The other keys start with bytes that no UTF-8 text has.
func bodyKey(sum digest) string { return "\xfe" + string(sum[:12]) }

// spanKey is followed, in the index, by the hash of that span.
func spanKey(span uint64) string { return string(binary.BigEndian.AppendUint64([]byte{0xff}, span)) }

// appendRefs adds the refs for a row. Span is what tip.add returned for it.
func appendRefs(refs []ref, f *frame, changes []Change, span digest) []ref {
	for _, c := range changes {
		refs = append(refs, ref{streamKey(c.Path), f.seq, f.at, c.Effect})
	}
	if f.seq%spanRows == 0 {
		refs = append(refs, ref{key: spanKey(f.seq/spanRows-1) + string(span[:]), seq: f.seq, at: f.at + int64(len(f.raw))})
	}
	return refs
}

// table is sorted refs in memory. It never changes once made.
type table []ref

func (t table) from(start ref) table {
	i, _ := slices.BinarySearchFunc(t, start, compareRefs)
	return t[i:]
}

func mergeTables(a, b table) table {
	out := make(table, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if compareRefs(a[0], b[0]) <= 0 {
			out, a = append(out, a[0]), a[1:]
		} else {
			out, b = append(out, b[0]), b[1:]
		}
	}
	return append(append(out, a...), b...)
}

// index is a small log-structured merge tree: runs in the cache for most of
// the log, and tables for the rows since, each list oldest first. It is a
// value: adding to it leaves earlier copies as they were, so readers take no lock.
type index struct {
	runs   []*run
	tables []table
}

// saved returns how many rows the runs cover.
func (x index) saved() uint64 {
	if len(x.runs) == 0 {
		return 0
	}
	return x.runs[len(x.runs)-1].Tip.Size
}

// with returns x and refs, which it takes over.
func (x index) with(refs []ref) index {
	if len(refs) == 0 {
		return x
	}
	slices.SortFunc(refs, compareRefs)
	n := len(x.tables)
	for ; n > 0 && len(x.tables[n-1]) <= 2*len(refs); n-- {
		refs = mergeTables(x.tables[n-1], refs)
	}
	x.tables = append(x.tables[:n:n], refs)
	return x
}

// each visits, in each table and run that has rows above after, newest first,
// the refs from start on, until visit has had enough of that one.
func (x index) each(start ref, after uint64, visit func(ref) bool) error {
	for _, t := range slices.Backward(x.tables) {
		for _, r := range t.from(start) {
			if !visit(r) {
				break
			}
		}
	}
	for _, run := range slices.Backward(x.runs) {
		if run.Tip.Size <= after {
			break
		}
		if err := run.each(start, visit); err != nil {
			return err
		}
	}
	return nil
}

// under returns, oldest first, the refs above after whose key has a prefix.
func (x index) under(prefix string, after uint64) (refs []ref, err error) {
	err = x.each(ref{key: prefix, seq: Latest}, after, func(r ref) bool {
		ok := strings.HasPrefix(r.key, prefix)
		if ok && r.seq > after {
			refs = append(refs, r)
		}
		return ok
	})
	slices.SortFunc(refs, func(a, b ref) int { return cmp.Compare(a.seq, b.seq) })
	return refs, err
}

// first returns the least ref from start on whose key has a prefix, or a zero ref.
func (x index) first(start ref, prefix string) (least ref, err error) {
	err = x.each(start, 0, func(r ref) bool {
		if strings.HasPrefix(r.key, prefix) && (least.key == "" || compareRefs(r, least) < 0) {
			least = r
		}
		return false
	})
	return least, err
}

// last returns the newest ref of a key with a seq of at most upTo, or a zero ref.
func (x index) last(key string, upTo uint64) (ref, error) {
	r, err := x.first(ref{key: key, seq: upTo}, key)
	if r.key != key {
		return ref{}, err
	}
	return r, err
}

// memory returns the last ref of a stream that had an effect, or a zero ref.
func (x index) memory(key string) (ref, error) {
	r, err := x.last(key, Latest)
	for err == nil && r.seq > 0 && r.effect == Untouched {
		r, err = x.last(key, r.seq-1)
	}
	return r, err
}

// clash returns the row that wrote a live memory which could not stand in one
// folder tree with a new one at path, or a zero ref. Leaving is exempt.
func (x index) clash(path, leaving string) (ref, error) {
	folded, own, exempt := foldPath(path), streamKey(path), streamKey(leaving)
	if r, err := x.memory(own); err != nil || r.effect == Written {
		return ref{}, err
	}
	prefixes := []string{folded + "\x00", folded + "/"}
	for i, c := range []byte(folded) {
		if c == '/' {
			prefixes = append(prefixes, folded[:i]+"\x00")
		}
	}
	for _, prefix := range prefixes {
		for start := prefix; ; {
			r, err := x.first(ref{key: start, seq: Latest}, prefix)
			if err != nil {
				return r, err
			}
			if r.key == "" {
				break
			}
			if start = r.key + "\x00"; r.key == exempt {
				continue
			}
			if r, err = x.memory(r.key); err != nil || r.effect == Written {
				return r, err
			}
		}
	}
	return ref{}, nil
}
