package ledger

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync/atomic"
)

const (
	blockSize   = 4096
	blockHeader = 6 // checksum and length
	runSuffix   = ".run1"
)

// run is a file of sorted refs for a range of rows. It is written once and
// never synced: every block has a checksum, so whatever a crash or an edit does
// to it ends in errIndex, never in a wrong answer.
type run struct {
	runHeader
	file   *os.File
	firsts []atomic.Pointer[ref] // each block's first ref, once seen
	recent [256]atomic.Pointer[block]
}

// runHeader is block 0. Tip and PackEnd let a reader go on from the run's end.
type runHeader struct {
	After     uint64 // the rows before the run
	PrevChain digest
	Blocks    int64
	PackEnd   int64
	Tip       tip
}

type block struct {
	n    int
	refs table
}

func runName(after, upTo uint64) string { return fmt.Sprintf("%d-%d%s", after, upTo, runSuffix) }

// listRuns returns the ranges of rows for which dir has a run.
func listRuns(dir string) (ranges [][2]uint64) {
	entries, _ := os.ReadDir(dir) // no folder, no runs
	for _, e := range entries {
		from, to, _ := strings.Cut(strings.TrimSuffix(e.Name(), runSuffix), "-")
		after, _ := strconv.ParseUint(from, 10, 64)
		if upTo, _ := strconv.ParseUint(to, 10, 64); upTo > after && e.Name() == runName(after, upTo) {
			ranges = append(ranges, [2]uint64{after, upTo})
		}
	}
	return ranges
}

// openRuns returns the longest runs that follow one another from row 1, up to
// row upTo at most.
func openRuns(dir string, upTo uint64) (runs []*run) {
	ranges := listRuns(dir)
	for end := (tip{}); ; end = runs[len(runs)-1].Tip {
		longest := end.Size
		for _, r := range ranges {
			if r[0] == end.Size && r[1] <= upTo {
				longest = max(longest, r[1])
			}
		}
		if longest == end.Size {
			return runs
		}
		file, err := os.Open(filepath.Join(dir, runName(end.Size, longest)))
		if err != nil {
			return runs
		}
		r := &run{file: file}
		data, err := r.read(-1)
		if err == nil {
			_, err = binary.Decode(data, binary.BigEndian, &r.runHeader)
		}
		if err != nil || r.After != end.Size || r.Tip.Size != longest || r.PrevChain != end.Chain {
			_, _ = file.Close(), os.Remove(file.Name())
			return runs
		}
		r.firsts = make([]atomic.Pointer[ref], r.Blocks)
		runs = append(runs, r)
	}
}

// blockSum ties a block to its place, and all but the header to their run.
func (r *run) blockSum(n int, data []byte) uint32 {
	if n < 0 {
		return checksum(data)
	}
	return checksum(data) ^ uint32(n) ^ binary.BigEndian.Uint32(r.Tip.Chain[:])
}

// read returns the content of block n; the header is block -1.
func (r *run) read(n int) ([]byte, error) {
	buf := make([]byte, blockSize)
	_, err := r.file.ReadAt(buf, int64(n+1)*blockSize)
	size := int(binary.BigEndian.Uint16(buf[4:]))
	if err != nil || binary.BigEndian.Uint32(buf) != r.blockSum(n, buf[4:]) || size == 0 || size > blockSize-blockHeader {
		return nil, errIndex
	}
	return buf[blockHeader:][:size], nil
}

func (r *run) frameBlock(n int, content []byte) []byte {
	buf := make([]byte, blockSize)
	binary.BigEndian.PutUint16(buf[4:], uint16(copy(buf[blockHeader:], content)))
	binary.BigEndian.PutUint32(buf, r.blockSum(n, buf[4:]))
	return buf
}

const refFixed = 2 + 8 + 8 + 1

func appendRef(out []byte, r ref) []byte {
	out = binary.BigEndian.AppendUint16(out, uint16(len(r.key)))
	out = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(out, r.seq), uint64(r.at))
	return append(append(out, byte(r.effect)), r.key...)
}

// decode returns the first refs of block n, at most limit of them.
func (r *run) decode(n, limit int) (table, error) {
	data, err := r.read(n)
	if err != nil {
		return nil, err
	}
	refs, keys := make(table, 0, min(limit, len(data)/40)), ""
	for at := 0; at < len(data) && len(refs) < limit; {
		d := data[at:]
		if len(d) < refFixed || len(d) < refFixed+int(binary.BigEndian.Uint16(d)) {
			return nil, errIndex
		}
		end := at + refFixed + int(binary.BigEndian.Uint16(d))
		if limit == 1 {
			keys = string(data[:end])
		} else if keys == "" {
			keys = string(data)
		}
		refs = append(refs, ref{keys[at+refFixed : end], binary.BigEndian.Uint64(d[2:]), int64(binary.BigEndian.Uint64(d[10:])), Effect(d[18])})
		at = end
	}
	return refs, nil
}

func (r *run) block(n int) (table, error) {
	slot := &r.recent[n%len(r.recent)]
	if b := slot.Load(); b != nil && b.n == n {
		return b.refs, nil
	}
	refs, err := r.decode(n, blockSize)
	if err == nil {
		slot.Store(&block{n, refs})
	}
	return refs, err
}

// each visits the refs from start on, until visit has had enough.
func (r *run) each(start ref, visit func(ref) bool) (err error) {
	beyond := sort.Search(len(r.firsts), func(n int) bool {
		first := r.firsts[n].Load()
		if first == nil {
			refs, readErr := r.decode(n, 1)
			if readErr != nil {
				err = readErr
				return true
			}
			first = &refs[0]
			r.firsts[n].Store(first)
		}
		return compareRefs(*first, start) >= 0
	})
	for n := max(beyond-1, 0); err == nil && n < len(r.firsts); n++ {
		var refs table
		refs, err = r.block(n)
		for _, ref := range refs.from(start) {
			if !visit(ref) {
				return nil
			}
		}
	}
	return err
}

// mergedWith yields the run's refs and newer, in order. Damage ends it early,
// and is left in err.
func (r *run) mergedWith(newer iter.Seq[ref], err *error) iter.Seq[ref] {
	return func(yield func(ref) bool) {
		var refs table
		n := 0
		upTo := func(limit *ref) bool {
			for *err == nil {
				if len(refs) == 0 && n < len(r.firsts) {
					refs, *err = r.decode(n, blockSize)
					n++
				}
				if len(refs) == 0 || limit != nil && compareRefs(refs[0], *limit) > 0 {
					return *err == nil
				}
				if !yield(refs[0]) {
					return false
				}
				refs = refs[1:]
			}
			return false
		}
		for next := range newer {
			if !upTo(&next) || !yield(next) {
				return
			}
		}
		upTo(nil)
	}
}

// save writes the tables, which reach to t and packEnd, as a run. It takes in
// the runs that are not much larger, so n rows never need more than log n runs.
func (x index) save(dir string, t *tip, packEnd int64) (_ index, err error) {
	var tail table
	for _, older := range slices.Backward(x.tables) {
		tail = mergeTables(older, tail)
	}
	refs, n := slices.Values(tail), len(x.runs)
	for ; n > 0 && x.runs[n-1].Tip.Size-x.runs[n-1].After <= 2*(t.Size-x.runs[n-1].Tip.Size); n-- {
		refs = x.runs[n-1].mergedWith(refs, &err)
	}
	r := &run{runHeader: runHeader{Tip: *t, PackEnd: packEnd}}
	if n > 0 {
		r.After, r.PrevChain = x.runs[n-1].Tip.Size, x.runs[n-1].Tip.Chain
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return x, err
	}
	if r.file, err = os.CreateTemp(dir, "*.tmp"); err != nil {
		return x, err
	}
	writeErr := r.write(refs)
	if err = errors.Join(err, writeErr); err == nil {
		err = os.Rename(r.file.Name(), filepath.Join(dir, runName(r.After, t.Size)))
	}
	if err != nil {
		return x, errors.Join(err, r.file.Close(), os.Remove(r.file.Name()))
	}
	for _, old := range listRuns(dir) {
		if old[0] >= r.After && old[1] <= t.Size && old != [2]uint64{r.After, t.Size} {
			_ = os.Remove(filepath.Join(dir, runName(old[0], old[1]))) // another process may be ahead of us
		}
	}
	return index{runs: append(x.runs[:n:n], r)}, nil
}

func (r *run) write(refs iter.Seq[ref]) error {
	w := bufio.NewWriterSize(r.file, 16*blockSize) // keeps its first error for Flush
	_, _ = w.Write(make([]byte, blockSize))
	var content []byte
	flush := func() {
		_, _ = w.Write(r.frameBlock(int(r.Blocks), content))
		content, r.Blocks = content[:0], r.Blocks+1
	}
	for ref := range refs {
		if blockHeader+len(content)+refFixed+len(ref.key) > blockSize {
			flush()
		}
		content = appendRef(content, ref)
	}
	flush()
	r.firsts = make([]atomic.Pointer[ref], r.Blocks)
	header, err := binary.Append(nil, binary.BigEndian, &r.runHeader)
	if err = errors.Join(err, w.Flush()); err == nil {
		_, err = r.file.WriteAt(r.frameBlock(-1, header), 0)
	}
	return err
}
