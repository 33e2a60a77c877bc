package ledger

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"time"

	"steersman/internal/disk"
	"steersman/internal/progress"
)

// A file costs more than its row does, and slows every sync while it is made.
// So copies wait for a pause in the appends, though not for ever.
const (
	copyPause = 20 * time.Millisecond
	copyDelay = 5 * time.Second
)

// copyLater sees to it that the copies catch up with the log before Close returns.
func (s *Store) copyLater() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.copyAgain = true; s.copying {
		return
	}
	s.copying = true
	s.background.Go(func() {
		for again := true; again; {
			s.awaitPause()
			s.mu.Lock()
			s.copyAgain = false
			s.mu.Unlock()
			s.failedLate(s.writeCopies(context.Background(), nil))
			s.mu.Lock()
			again, s.copying = s.copyAgain, s.copyAgain
			s.mu.Unlock()
		}
	})
}

func (s *Store) awaitPause() {
	for start, seen := time.Now(), (*view)(nil); seen != s.view.Load() && time.Since(start) < copyDelay; {
		seen = s.view.Load()
		select {
		case <-s.closing:
			return
		case <-time.After(copyPause):
		}
	}
}

// mark returns the seq up to which the copies were written, or the purges carried out.
func (s *Store) mark(name string) (uint64, error) {
	data, err := os.ReadFile(s.path(name))
	if err != nil || len(data) != 12 || checksum(data[:8]) != binary.BigEndian.Uint32(data[8:]) {
		return Latest, fmt.Errorf("%s is missing or damaged", name)
	}
	return binary.BigEndian.Uint64(data), nil
}

// writeCopies brings up to date the copies at paths, and those of the rows that
// no process has seen to yet. It follows the log under a lock of its own, so a
// commit never waits for it, and whoever comes next finishes a dead one's work.
func (s *Store) writeCopies(ctx context.Context, paths []string) error {
	if _, err := os.Stat(s.path(checkpointFile)); err != nil {
		return nil // only steer's own rows need copies
	}
	unlock, err := disk.Lock(s.path(copiedFile))
	if err != nil {
		return err
	}
	defer unlock()
	v := s.view.Load()
	if head, _ := os.ReadFile(s.path(headFile)); !s.writing.Load() && !bytes.Equal(head, binary.LittleEndian.AppendUint64(nil, v.Size)) {
		if newer, err := s.refresh(ctx, false); err == nil && damage(newer.found, Mendable) == nil {
			v = newer
		}
	}
	done, doneErr := s.mark(copiedFile)
	if doneErr != nil {
		done = 0
	}
	if done >= v.Size && paths == nil && doneErr == nil || damage(v.found, Mendable) != nil {
		return nil
	}
	c := copier{s: s, v: v, failedAt: Latest, folders: map[string]bool{".": true}}
	if c.root, err = os.OpenRoot(s.dir); err != nil {
		return err
	}
	defer func() { _ = c.root.Close() }()
	err = c.catchUp(ctx, paths, done)
	if errors.Is(err, errIndex) {
		s.dropIndex()
		if c.v, err = s.load(ctx, &view{}); err == nil {
			err = c.catchUp(ctx, paths, done)
		}
	}
	if err != nil {
		return err
	}
	// The mark stays before a copy that could not be written, so the next writer tries again.
	return errors.Join(c.failure, s.setMark(copiedFile, min(c.v.Size, c.failedAt-1), false))
}

func (s *Store) setMark(name string, seq uint64, sync bool) error {
	f, err := os.OpenFile(s.path(name), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	mark := binary.BigEndian.AppendUint64(nil, seq)
	if _, err = f.Write(binary.BigEndian.AppendUint32(mark, checksum(mark))); err == nil && sync {
		err = f.Sync()
	}
	return errors.Join(err, f.Truncate(12), f.Close())
}

// WriteCopies does now, under ctx, what Close would wait for.
func (s *Store) WriteCopies(ctx context.Context) {
	if s.view.Load() != nil {
		s.failedLate(s.writeCopies(context.WithoutCancel(ctx), nil))
	}
}

// RestoreCopy writes the file at a memory's path again if it is lost.
func (s *Store) RestoreCopy(path string) error {
	if _, err := os.Lstat(s.path(path)); !errors.Is(err, fs.ErrNotExist) || s.view.Load() == nil {
		return nil
	}
	return s.writeCopies(context.Background(), []string{path})
}

// readCopy returns the file at a memory's path, if it has the given hash.
func (s *Store) readCopy(path string, sum digest) ([]byte, bool) {
	if CheckMemoryPath(path) != nil {
		return nil, false
	}
	body, err := readRegular(s.path(path))
	return body, err == nil && sha256.Sum256(body) == sum
}

var errNotRegular = errors.New("it is not a file that could be a body")

func readRegular(path string) ([]byte, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > MaxBody {
		return nil, errNotRegular
	}
	return os.ReadFile(path)
}

// copier writes the files at the memories' paths as one view has them.
type copier struct {
	s        *Store
	v        *view
	root     *os.Root
	folders  map[string]bool // known to be folders, and no links
	failure  error
	failedAt uint64 // the first row whose copy was not written
}

func (c *copier) catchUp(ctx context.Context, paths []string, done uint64) error {
	for _, path := range paths {
		r, err := c.v.memory(streamKey(path))
		if err == nil && r.seq > 0 {
			var f *frame
			if f, err = c.v.log.read(r.seq, r.at); err == nil {
				err = c.apply(Change{path, r.effect}, f)
			}
		}
		if err != nil {
			return err
		}
	}
	if done >= c.v.Size {
		return nil
	}
	meter := progress.Start(ctx, "writing the copies", c.v.Size-done)
	for f, err := range c.v.rows(ctx, done+1, c.v.Size) {
		if err != nil {
			return err
		}
		meter.Add(1)
		for _, change := range f.changes() {
			if change.Effect == Untouched {
				continue
			}
			last, err := c.v.memory(streamKey(change.Path))
			if err == nil && last.seq == f.seq {
				err = c.apply(change, f)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// apply makes the file at a path what its last row, f, left it.
func (c *copier) apply(change Change, f *frame) error {
	if CheckMemoryPath(change.Path) != nil {
		return nil
	}
	if change.Effect != Written { // a live memory may have taken the place since
		if r, err := c.v.clash(change.Path, ""); err != nil || r.seq > 0 && r.seq != f.seq {
			return err
		}
	}
	var err error
	switch change.Effect {
	case MovedAway:
		if err = c.folder(path.Dir(change.Path)); err == nil {
			err = c.clear(change.Path)
		}
	case Purged:
		if info, statErr := c.root.Lstat(change.Path); statErr == nil && info.Mode().IsRegular() {
			err = c.root.Remove(change.Path) // even if it was edited
		}
		err = errors.Join(err, c.place(change.Path, []byte(PurgeMarker(string(f.content), f.seq))))
	default: // CyberOS leaves a deleted memory's file in place too
		sum, _ := parseDigest(f.content)
		var held holding
		var body []byte
		if held, body, err = c.v.body(sum); held == kept {
			err = c.place(change.Path, body)
		}
	}
	if errors.Is(err, errIndex) {
		return err
	}
	if err != nil && f.seq < c.failedAt {
		c.failure, c.failedAt = fmt.Errorf("the copy at %s is not: %w", change.Path, err), f.seq
	}
	return nil
}

func (c *copier) place(name string, body []byte) error {
	if err := c.folder(path.Dir(name)); err != nil {
		return err
	}
	f, err := c.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_, err = f.Write(body)
		if err = errors.Join(err, f.Close()); err != nil {
			return errors.Join(err, c.root.Remove(name)) // or it would pass for an edit
		}
		return nil
	}
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	old, err := readRegular(c.s.path(name))
	if err == nil && bytes.Equal(old, body) {
		return nil
	}
	if err != nil || !c.inPack(old) {
		if err := c.clear(name); err != nil {
			return err
		}
	}
	return disk.WriteCache(c.s.path(name), body)
}

// folder makes sure that name is a folder, reached through no link.
func (c *copier) folder(name string) error {
	if c.folders[name] {
		return nil
	}
	if err := c.folder(path.Dir(name)); err != nil {
		return err
	}
	info, err := os.Lstat(c.s.path(name))
	if err != nil || !info.IsDir() {
		if err == nil {
			err = c.clear(name)
		}
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			err = c.root.Mkdir(name, 0o777)
		}
	}
	c.folders[name] = err == nil
	return err
}

// clear makes room at name. Only what the pack also has is deleted; anything
// else, such as a copy that someone edited, is set aside.
func (c *copier) clear(name string) error {
	info, err := c.root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if info.IsDir() {
		delete(c.folders, name)
		entries, err := fs.ReadDir(c.root.FS(), name)
		for _, e := range entries {
			err = errors.Join(err, c.clear(name+"/"+e.Name()))
		}
		if err != nil {
			return err
		}
	} else if old, err := readRegular(c.s.path(name)); err != nil || !c.inPack(old) {
		return c.s.moveAside(name)
	}
	return c.root.Remove(name)
}

func (c *copier) inPack(body []byte) bool {
	held, _, _ := c.v.body(sha256.Sum256(body)) // in doubt, it is not
	return held == kept || held == erased || len(body) == 0 || len(body) < 128 && bytes.HasPrefix(body, []byte(purgeMarker))
}
