package recall

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/progress"
	"steersman/internal/recall/words"
)

// The log is cut into segments by its length alone: as many of the largest as
// fit, then of a quarter of that, and so on down to one row. So an index is the
// same however it grew, nothing is ever merged, and a row is read at most eight times.
const (
	largest = 1 << 14
	// Fewer rows and bytes than these are read again each time, which is quicker than a write.
	worthRows, worthBytes = 16, 32 << 10
)

func cuts(size uint64) (ends []uint64) {
	for at, step := uint64(0), uint64(largest); at < size; {
		if at+step > size {
			step /= 4
			continue
		}
		at += step
		ends = append(ends, at)
	}
	return ends
}

// files is an index in the user's cache.
type files struct {
	ledger   ledger.Ledger
	dir      string
	root     *os.Root // nil if the cache cannot be used
	segments []*segment
	unlock   func()
	analyser words.Analyser
	view

	model        map[digest][]byte // an endpoint's vectors, once Embed has them all
	releaseModel func()
}

// OpenFiles is the Opener of the index in the user's cache.
func OpenFiles(ctx context.Context, l ledger.Ledger, sight Sight) (Index, error) {
	for {
		x := &files{ledger: l, dir: filepath.Join(ledger.CacheDir(l), "recall")}
		// A purge erases a body and then this folder. Files are written through a handle
		// taken before any body is read, so that none made from that body outlives it.
		if os.MkdirAll(x.dir, 0o700) == nil {
			x.root, _ = os.OpenRoot(x.dir) // without it, each recall reads the whole log
		}
		err := x.catchUp(ctx)
		if errors.Is(err, errOutdated) {
			x.tidy(func(string) bool { return true })
			if _, statErr := x.root.Stat(x.segments[0].name()); statErr == nil {
				err = fault.Break("the index in %s is out of date and cannot be removed", x.dir).Next("delete that folder")
			}
		}
		if x.unlock != nil {
			x.unlock()
		}
		if err == nil {
			x.look(sight)
			return x, nil
		}
		if _ = x.Close(); !errors.Is(err, errOutdated) {
			return nil, err
		}
	}
}

// errOutdated means that the saved segments hold a purged text, or lack one that was mended.
var errOutdated = errors.New("the index is out of date")

func (h header) name() string { return fmt.Sprintf("%d-%d", h.From, h.To) }

func (x *files) catchUp(ctx context.Context) error {
	head, err := x.ledger.Head(ctx, ledger.Latest)
	if err != nil {
		return err
	}
	var meter *progress.Meter
	built, next := false, header{Format: format, Knew: head.Size}
	ends := cuts(head.Size)
	saved := x.loadRun(ctx, ends)
	defer func() { release(saved) }()
	for _, next.To = range ends {
		var s *segment
		if len(saved) > 0 {
			s, saved = saved[0], saved[1:]
		} else {
			s = x.load(ctx, next)
		}
		if s == nil && next.To-next.From >= worthRows && x.unlock == nil && x.root != nil {
			if x.unlock, err = x.lock(ctx); err != nil {
				return err
			}
			s, meter = x.load(ctx, next), progress.Start(ctx, "indexing", head.Size-next.From) // another process may have made it
		}
		if s == nil {
			var kept bool
			if s, kept, err = x.build(ctx, next, meter); err != nil {
				return err
			}
			built = built || kept
		} else if x.mended(ctx, s) {
			x.segments = append(x.segments, s)
			return errOutdated
		}
		x.segments = append(x.segments, s)
		next.From, next.After, next.First = s.To, s.Chain, s.First+s.size()
	}
	if built {
		x.tidy(func(name string) bool {
			var h header
			_, err := fmt.Sscanf(name, "%d-%d", &h.From, &h.To)
			return err == nil && h.To <= head.Size && !slices.ContainsFunc(x.segments, func(s *segment) bool { return s.name() == name })
		})
	}
	return nil
}

// lock keeps several processes from doing the same long work. Nothing else depends on it.
func (x *files) lock(ctx context.Context) (unlock func(), err error) {
	for {
		if unlock, err := disk.TryLock(x.dir + ".lock"); err == nil {
			return unlock, nil
		} else if !errors.Is(err, disk.ErrLocked) {
			return func() {}, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (x *files) tidy(unwanted func(name string) bool) {
	names, _ := fs.Glob(x.root.FS(), "*") // the pattern is sound
	for _, name := range names {
		if unwanted(name) {
			_ = x.root.Remove(name) // another process may have
		}
	}
}

// load returns the saved segment that want describes, if it is sound and of this very log.
func (x *files) load(ctx context.Context, want header) *segment {
	s := x.open(want)
	if s != nil && !x.ofThisLog(ctx, s) {
		s.release()
		return nil
	}
	return s
}

// loadRun loads the saved segments from the first on, as far as they go. Each
// names the chain hash of the one before, so the log need vouch only for the last.
func (x *files) loadRun(ctx context.Context, ends []uint64) (run []*segment) {
	var next header
	for _, next.To = range ends {
		s := x.open(next)
		if s == nil {
			break
		}
		run, next = append(run, s), header{From: s.To, After: s.Chain, First: s.First + s.size()}
	}
	if len(run) > 0 && !x.ofThisLog(ctx, run[len(run)-1]) {
		release(run)
		return nil
	}
	return run
}

func release(segments []*segment) {
	for _, s := range segments {
		s.release()
	}
}

func (x *files) open(want header) *segment {
	if x.root == nil {
		return nil
	}
	data, unmap := mapFile(x.root, want.name())
	if s := parseSegment(data); s != nil && s.name() == want.name() && s.After == want.After && s.First == want.First {
		s.release = unmap
		return s
	}
	unmap()
	return nil
}

func (x *files) ofThisLog(ctx context.Context, s *segment) bool {
	row, err := x.ledger.Row(ctx, s.To)
	return err == nil && row.Chain == s.Chain
}

// mended reports whether a text that was damaged when s was made can be read now.
func (x *files) mended(ctx context.Context, s *segment) bool {
	return slices.ContainsFunc(s.Unread, func(seq uint64) bool {
		_, err := readRecord(ctx, x.ledger, seq)
		return err == nil
	})
}

// readRecord returns the record that a row starts.
func readRecord(ctx context.Context, l ledger.Ledger, seq uint64) (*Record, error) {
	row, err := l.Row(ctx, seq)
	if err != nil {
		return nil, err
	}
	r := EventOf(row).Starts
	if r == nil {
		return nil, errUnread
	}
	return r, r.Fill(ctx, l)
}

func (x *files) build(ctx context.Context, h header, meter *progress.Meter) (s *segment, saved bool, err error) {
	d, read := newDraft(h), 0
	for row, err := range x.ledger.Scan(ctx, "", h.From) {
		if err != nil {
			return nil, false, err
		}
		e := EventOf(row)
		if e.Purges {
			if d.Purge = row.Seq; slices.ContainsFunc(x.segments, func(s *segment) bool { return s.Knew < row.Seq }) {
				return nil, false, errOutdated
			}
		}
		for _, key := range e.Ends {
			if record := x.lastOf(d, hash(key)); record != none {
				d.ends, d.last[hash(key)] = d.ends.with(row.Seq, record), none
			}
		}
		if r := e.Starts; r != nil {
			if err := r.Fill(ctx, x.ledger); errors.Is(err, errUnread) {
				d.Unread = append(d.Unread, row.Seq)
			} else if err != nil {
				return nil, false, err
			}
			x.add(d, r)
			read += len(r.Text)
		}
		if meter.Add(1); row.Seq == h.To {
			d.Chain = row.Chain
			break
		}
	}
	data := d.encode()
	if x.root != nil && (h.To-h.From >= worthRows || read >= worthBytes) {
		saved = disk.WriteIn(x.root, h.name(), data, 0o600) == nil // only speed depends on it
	}
	if saved { // a mapped file need not stay in memory
		if s := x.load(ctx, h); s != nil {
			return s, true, nil
		}
	}
	return parseSegment(data), saved, nil
}

func (x *files) add(d *draft, r *Record) {
	number := uint32(d.First + d.size())
	thread := number
	if r.Channel != "" {
		key := threadKey(&r.About)
		if before := x.lastOf(d, key); before != none {
			e := entry{&d.segment, int(before) - d.First}
			if e.i < 0 {
				e = x.entry(int(before))
			}
			if time.Duration(r.Time-int64(e.u64(atTime))).Abs() <= ThreadGap {
				thread = e.u32(atThread)
			}
		}
		d.last[key] = number
	}
	if r.Key != "" {
		d.last[hash(r.Key)] = number
	}
	d.add(r, Analyse(&x.analyser, r), thread)
}

// lastOf returns the live record that has a key, or none.
func (x *files) lastOf(d *draft, key uint64) uint32 {
	if record, ok := d.last[key]; ok {
		return record
	}
	for _, s := range slices.Backward(x.segments) {
		if _, record, ok := s.keys.find(key); ok {
			return record
		}
	}
	return none
}

func (x *files) entry(record int) entry {
	i, _ := slices.BinarySearchFunc(x.segments, record, func(s *segment, record int) int {
		if s.First+s.size() <= record {
			return -1
		}
		return 1
	})
	return entry{x.segments[i], record - x.segments[i].First}
}

// Close implements Index.
func (x *files) Close() error {
	for _, s := range x.segments {
		s.release()
	}
	if x.releaseModel != nil {
		x.releaseModel()
	}
	if x.root == nil {
		return nil
	}
	return x.root.Close()
}
