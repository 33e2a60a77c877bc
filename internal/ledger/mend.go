package ledger

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"steersman/internal/disk"
)

// mend makes the store's files agree with the sound rows and bodies that an
// exam found, and signs the result. It destroys nothing: what it takes out of
// the log or the pack goes to the aside folder first. It is the one way on
// from a crash, from CyberOS's rows, from a repair and from an accepted loss;
// its callers differ in which findings they let it pass over.
//
// After a crash at any point the store examines no worse than before.
func (s *Store) mend(e *exam, witness bool) error {
	key, err := s.key()
	if err != nil {
		return err
	}
	for _, step := range []func(*exam) error{s.mendLog, s.mendPack, s.mendSmallFiles} {
		if err := step(e); err != nil {
			return err
		}
	}
	c, err := key.sign(&e.tip, e.packEnd)
	if err == nil {
		err = disk.Write(s.path(checkpointFile), c.note, 0o600)
	}
	if err != nil || !witness {
		return err
	}
	if err := s.witnessFolder(); err != nil {
		return err
	}
	return disk.Write(s.witnessPath(), c.note, 0o600)
}

func (s *Store) mendLog(e *exam) (err error) {
	var last part // the last file to keep rows
	for _, p := range slices.Backward(e.log) {
		if p.name != activeFile {
			if p, err = s.thaw(p); err != nil {
				return err
			}
		}
		keep := max(e.tip.LogEnd-p.start, 0)
		if err := s.cut(p, keep); err != nil {
			return err
		}
		if last = p; keep > 0 && p.size > 0 {
			break
		}
		if p.name != activeFile {
			if err := os.Remove(s.path(p.name)); err != nil {
				return err
			}
		}
	}
	switch {
	case e.tip.Size == 0:
		return disk.Write(s.path(activeFile), nil, 0o600)
	case last.name != activeFile: // undo a seal that no row followed
		return os.Rename(s.path(last.name), s.path(activeFile))
	}
	return nil
}

// cut sets aside the bytes of p after the first keep.
func (s *Store) cut(p part, keep int64) error {
	if keep >= p.size {
		return nil
	}
	if err := s.keepAside(p, keep); err != nil {
		return err
	}
	f, err := os.OpenFile(s.path(p.name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Truncate(keep), f.Sync(), f.Close())
}

// A file that is set aside keeps its name, after a stamp of this length.
const asideStamp = len("20060102T150405Z-ABCDEF-")

func asideName(name string) string { return fmt.Sprintf("%.200s", path.Base(name)) }

// asidePath returns a new place for what was at name.
func (s *Store) asidePath(name string) (string, error) {
	unique := s.now().UTC().Format("20060102T150405Z-") + rand.Text()[:6] + "-" + asideName(name)
	return s.path(asideDir + "/" + unique), os.MkdirAll(s.path(asideDir), 0o777)
}

func (s *Store) keepAside(p part, from int64) error {
	aside, err := s.asidePath(p.name)
	if err != nil {
		return err
	}
	return writeLarge(aside, func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(p, from, p.size-from))
		return err
	})
}

func (s *Store) moveAside(name string) error {
	aside, err := s.asidePath(name)
	if err == nil {
		err = os.Rename(s.path(name), aside)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// writeLarge is disk.Write for content that need not fit in memory.
func writeLarge(path string, fill func(io.Writer) error) error {
	temp := path + ".tmp"
	if err := errors.Join(os.RemoveAll(temp), appendTo(temp, fill)); err != nil {
		return errors.Join(err, os.Remove(temp))
	}
	if err := os.Rename(temp, path); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

func syncFolder(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func appendTo(path string, fill func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, 256<<10)
	return errors.Join(fill(w), w.Flush(), f.Sync(), f.Close())
}

// mendPack leaves a record for every body that a row names: the body itself,
// taken from its copy if need be, or else word that it was not kept.
func (s *Store) mendPack(e *exam) (err error) {
	if e.packDamaged || len(e.missing) > 0 || len(e.inCopy) > 0 {
		defer s.forget()
	}
	addMissing := func(w io.Writer) error {
		for sum, path := range e.inCopy {
			body, ok := s.readCopy(path, sum)
			if !ok {
				return damage([]Finding{unheld(path, e.memories[path].seq)}, Unheld)
			}
			_, _ = w.Write(appendRecord(nil, kept, e.memories[path].seq, sum, body)) // Flush reports it
		}
		for _, sum := range e.missingInOrder() {
			if e.erasure.dooms(sum) {
				_, _ = w.Write(appendRecord(nil, erased, e.missing[sum].Seq, sum, nil))
			} else if e.inCopy[sum] == "" {
				_, _ = w.Write(appendRecord(nil, notKept, e.missing[sum].Seq, sum, nil))
			}
		}
		return nil
	}
	if e.packDamaged {
		if err := s.keepAside(e.pack, 0); err != nil {
			return err
		}
		err = writeLarge(s.path(packFile), func(w io.Writer) error {
			reader := packReader{pack: e.pack, ahead: 256 << 10}
			_, _, err := reader.walk(0, e.packEnd, 0, func(r record, body []byte) error {
				_, err := w.Write(appendRecord(nil, r.holding, r.seq, r.sum, body))
				return err
			})
			return errors.Join(err, addMissing(w))
		})
	} else if err = s.cut(e.pack, e.packEnd); err == nil {
		err = appendTo(s.path(packFile), addMissing)
	}
	if err != nil {
		return err
	}
	info, err := os.Stat(s.path(packFile))
	if err == nil {
		e.packEnd = info.Size()
	}
	return err
}

// forget drops all that was learned of the store before it was mended.
func (s *Store) forget() {
	s.loading.Lock()
	defer s.loading.Unlock()
	s.dropIndex()
	if s.view.Load() != nil {
		s.view.Store(&view{found: []Finding{{Level: Lost, Message: "the store is being mended"}}})
	}
}

func (s *Store) mendSmallFiles(e *exam) (err error) {
	for _, name := range e.badTreeHeads {
		err = errors.Join(err, s.moveAside(name))
	}
	if e.badManifest {
		if err = errors.Join(err, s.moveAside(manifestFile)); err == nil {
			err = s.newManifest()
		}
	}
	// CyberOS writes its own copies, and rows that were set aside need none.
	if copied, _ := s.mark(copiedFile); err == nil && copied > e.tip.Size && (copied != Latest || e.claims.vouching().note == nil) {
		err = s.setMark(copiedFile, e.tip.Size, true)
	}
	if done, markErr := s.mark(erasedFile); err == nil && markErr == nil && done > e.lastPurge { // that row was set aside
		err = os.Remove(s.path(erasedFile))
	}
	if err == nil && (e.claims.headErr != nil || e.claims.head != e.tip.Size) {
		err = disk.Write(s.path(headFile), binary.LittleEndian.AppendUint64(nil, e.tip.Size), 0o600)
	}
	if peaks := e.claims.peaks; err == nil && (peaks == nil || peaks.size != e.tip.Size || peaks.root != e.tip.root()) {
		err = disk.Write(s.path(peaksFile), formatPeaks(e.tip.Size, e.tip.peaks()), 0o600)
	}
	return err
}

// Repair mends all that can be mended without loss, and throws away what is
// cached of the store. It returns the findings that it dealt with. If rows or
// bodies are lost it changes nothing, so that the store can still be compared
// with a backup.
func (s *Store) Repair(ctx context.Context) ([]Finding, error) {
	unlock, err := s.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	e, err := s.examine(ctx, toCopies, nil)
	if err != nil || damage(e.found, Lost) != nil {
		return nil, err
	}
	if err := errors.Join(s.guard(), s.mend(e, true)); err != nil {
		return nil, err
	}
	_ = os.RemoveAll(s.cache) // what stays is checked before use
	s.forget()
	if _, err := s.reload(ctx); err != nil {
		return nil, err
	}
	mended := slices.DeleteFunc(e.found, func(f Finding) bool { return f.Level != Stale && f.Level != Mendable })
	return mended, errors.Join(s.erase(ctx, e), s.writeCopies(ctx, e.badCopies))
}
