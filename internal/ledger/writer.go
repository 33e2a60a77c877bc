package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"steersman/internal/disk"
	"steersman/internal/fault"
)

// writer is the store while its lock is held and its files are known sound.
type writer struct {
	s                      *Store
	key                    *nodeKey
	log, pack, head, peaks *os.File
	signed, witness        slot
	unheld                 map[string]Finding // by path
	failed                 bool
	sealed, ended          bool
	peaksSize              int
}

// begin readies a locked store for appends. If anything but steer touched the
// log or the pack since the last commit, or that commit did not finish, it first
// checks every row and body, so that damage anywhere freezes writes.
func (s *Store) begin(ctx context.Context) (*writer, error) {
	if err := s.exists(); err != nil {
		return nil, err
	}
	v, err := s.reload(ctx)
	if err != nil {
		return nil, err
	}
	var unheld map[string]Finding
	if damage(v.found, Mendable) != nil || v.signed.note == nil || v.signed.size != v.Size || !s.trusts(v) {
		e, err := s.examine(ctx, toBodies, nil)
		if err != nil {
			return nil, err
		}
		if err := damage(e.found, Mendable); err != nil {
			s.distrust()
			return nil, frozen(err)
		}
		if err := s.mend(e, true); err != nil {
			return nil, err
		}
		if v, err = s.reload(ctx); err == nil {
			err = damage(v.found, Mendable)
		}
		if err != nil {
			return nil, err
		}
		if err := s.erase(ctx, e); err != nil {
			s.distrust()
			return nil, fault.Break("a purge is on record, but its bytes could not all be erased: %w", err).Next("steer doctor --repair")
		}
		unheld = e.unheld
	}
	return s.newWriter(unheld)
}

func frozen(damage error) error { return fault.Break("writes are frozen: %w", damage) }

func (s *Store) newWriter(unheld map[string]Finding) (w *writer, err error) {
	w = &writer{s: s, unheld: unheld, signed: slot{path: s.path(checkpointFile)}, witness: slot{path: s.witnessPath()}}
	open := func(name string) *os.File {
		f, openErr := os.OpenFile(s.path(name), os.O_WRONLY|os.O_CREATE, 0o600)
		err = errors.Join(err, openErr)
		return f
	}
	if err = errors.Join(s.guard(), os.MkdirAll(filepath.Dir(s.path(peaksFile)), 0o777)); err == nil {
		w.log, w.pack, w.head, w.peaks = open(activeFile), open(packFile), open(headFile), open(peaksFile)
	}
	if err == nil {
		err = s.witnessFolder()
	}
	if err == nil {
		w.key, err = s.key()
	}
	if err != nil {
		w.close()
		return nil, err
	}
	s.loading.Lock()
	defer s.loading.Unlock()
	s.writing.Store(true)
	return w, nil
}

func (s *Store) witnessFolder() error {
	if err := os.MkdirAll(filepath.Dir(s.witnessPath()), 0o700); err != nil {
		return fault.Break("the folder for the store's latest checkpoint: %w", err).Next("set XDG_STATE_HOME to a folder that you can write")
	}
	return nil
}

// admit lets through, while a live memory has no body, only what mends that.
func (w *writer) admit(r *request) error {
	for _, f := range w.unheld {
		for _, d := range r.drafts {
			effect := d.Touches[0].Effect
			if _, ok := w.unheld[d.Path]; !ok || effect == Untouched || effect == MovedAway {
				return frozen(damage([]Finding{f}, Unheld))
			}
		}
		break
	}
	return nil
}

func (w *writer) reindex() error {
	w.s.dropIndex()
	v, err := w.s.load(context.Background(), &view{})
	if err == nil {
		err = damage(v.found, Mendable)
	}
	if w.failed = err != nil; !w.failed {
		w.s.view.Store(v)
	}
	return err
}

// write carries out a plan. HEAD is the point of commit: bodies and rows are on
// disk before it, and until it is they are a tail that recovery sets aside.
func (w *writer) write(p *plan, now time.Time) error {
	w.failed = true
	if err := w.sealIfDue(p, now); err != nil {
		return err
	}
	logAt, packAt := p.LogEnd-int64(len(p.frames))-p.log.active().start, p.packEnd-int64(len(p.records))
	_, err := w.pack.WriteAt(p.records, packAt)
	if err == nil {
		_, err = w.log.WriteAt(p.frames, logAt)
	}
	if err == nil {
		var packErr, signErr error
		var meanwhile sync.WaitGroup
		if len(p.records) > 0 {
			meanwhile.Go(func() { packErr = SyncData(w.pack) })
		}
		meanwhile.Go(func() { p.signed, signErr = w.key.sign(&p.tip, p.packEnd) })
		err = SyncData(w.log)
		meanwhile.Wait()
		err = errors.Join(err, packErr, signErr)
	}
	if err != nil { // give the space back: the disk may be full
		return fault.Break("nothing was written: %w", errors.Join(err, w.pack.Truncate(packAt), w.log.Truncate(logAt)))
	}
	// Eight bytes in one sector are replaced whole or not at all.
	if _, err = w.head.WriteAt(binary.LittleEndian.AppendUint64(nil, p.Size), 0); err == nil {
		err = SyncData(w.head)
	}
	if err != nil {
		return fault.Break("the write may or may not have been stored: %w", err).Next("steer memory log")
	}
	p.found = nil
	next := p.view
	w.s.view.Store(&next)

	peaks := formatPeaks(p.Size, p.peaks())
	_, err = w.peaks.WriteAt(peaks, 0)
	if err == nil && (w.peaksSize == 0 || len(peaks) < w.peaksSize) {
		err = w.peaks.Truncate(int64(len(peaks)))
	}
	if w.peaksSize = len(peaks); err == nil {
		err = w.signed.write(p.signed.note)
	}
	if err == nil && w.signed.file != nil { // else it was replaced, and synced with that
		err = SyncData(w.signed.file)
	}
	if err == nil {
		err = w.witness.write(p.signed.note) // never synced: an older one would only vouch for less
	}
	if w.failed = err != nil; w.failed {
		w.s.failedLate(fmt.Errorf("their checkpoint is not: %w", err))
	}
	return nil
}

// sealIfDue ends the active file once the month of its last row is over. The
// plan's rows then start a new one, which is thus never left empty: CyberOS's
// writer would start its chain over in an empty one.
func (w *writer) sealIfDue(p *plan, now time.Time) (err error) {
	const month = "2006-01"
	v := w.s.view.Load()
	last := time.Unix(0, v.Time).UTC().Format(month)
	name := auditDir + "/" + last + ".binlog"
	if p.verbatim || v.LogEnd == v.log.active().start || last >= now.UTC().Format(month) {
		return nil
	}
	if n := len(v.log); n > 1 && v.log[n-2].name >= name { // a clock was wrong; names must keep their order
		return nil
	}
	if err := errors.Join(w.log.Close(), os.Rename(w.s.path(activeFile), w.s.path(name))); err != nil {
		return err
	}
	if err := disk.Write(w.s.path(activeFile), nil, 0o600); err != nil { // syncs the folder, for both names
		return err
	}
	if w.log, err = os.OpenFile(w.s.path(activeFile), os.O_WRONLY, 0); err != nil {
		return err
	}
	w.sealed = true
	p.log, err = openSegments(w.s.dir, w.s.indexDir(), v.log)
	return err
}

func (w *writer) end() {
	if w.ended {
		return
	}
	w.ended = true
	w.close()
	if w.failed || len(w.unheld) > 0 {
		w.s.distrust()
	} else {
		w.s.trust(w.s.view.Load())
	}
	w.s.writing.Store(false)
}

func (w *writer) close() {
	for _, f := range []*os.File{w.log, w.pack, w.head, w.peaks, w.signed.file, w.witness.file} {
		_ = f.Close() // what mattered was synced
	}
}

// slot is a file of less than one sector that is replaced at every commit. While
// its length stays the same, writing over it is as safe as a rename, and costs
// no journal commit.
type slot struct {
	path string
	file *os.File
	size int64
}

func (s *slot) write(data []byte) (err error) {
	if s.file == nil {
		if s.file, err = os.OpenFile(s.path, os.O_WRONLY, 0); err == nil {
			s.size, _ = s.file.Seek(0, io.SeekEnd)
		}
	}
	if s.file == nil || s.size != int64(len(data)) {
		_ = s.file.Close()
		s.file = nil
		return disk.Write(s.path, data, 0o600)
	}
	_, err = s.file.WriteAt(data, 0)
	return err
}

// stampOf sums up the log's and the pack's lengths and times, with v's root.
func (s *Store) stampOf(v *view) digest {
	root := v.root()
	text := root[:]
	for _, p := range append([]part{v.pack}, v.log...) {
		if info, err := os.Stat(s.path(p.name)); err == nil {
			text = fmt.Appendln(text, p.name, info.Size(), info.ModTime().UnixNano())
		}
	}
	return sha256.Sum256(text)
}

func (s *Store) stampPath() string { return filepath.Join(s.cache, "sound") }

// trusts reports whether the files are as a writer left them, having found them sound.
func (s *Store) trusts(v *view) bool {
	stamp := s.stampOf(v)
	saved, err := os.ReadFile(s.stampPath())
	if own := s.stamp.Load(); err != nil && own != nil {
		return *own == stamp
	}
	return string(saved) == string(stamp[:]) && v.log.size() == v.LogEnd && v.pack.size == v.packEnd
}

func (s *Store) trust(v *view) {
	stamp := s.stampOf(v)
	s.stamp.Store(nil)
	_ = os.MkdirAll(s.cache, 0o700)
	f, err := os.OpenFile(s.stampPath(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err == nil {
		_, err = f.Write(stamp[:])
		err = errors.Join(err, f.Truncate(sha256.Size), f.Close())
	}
	if err != nil { // with no cache, at least this process need not check again
		s.stamp.Store(&stamp)
	}
}

// distrust makes the next writer check everything. That is how damage freezes
// writes, and why they thaw by themselves once the files are sound again.
func (s *Store) distrust() {
	s.stamp.Store(nil)
	_ = os.Remove(s.stampPath()) // mostly there is none
}
