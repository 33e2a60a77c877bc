package ledger

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/progress"
)

// Limits on a zip, once expanded.
const (
	maxZipBytes = 4 << 30
	maxZipRatio = 200 // for an entry above MaxBody; rows are too full of hashes to come near it
)

// Source is another store, checked from its first byte and copied out of reach
// of its writers. Close deletes the copy.
type Source struct {
	Ledger
	store *Store
	lacks map[string]bool
}

// Close implements Ledger.
func (s *Source) Close() error {
	s.store.discard()
	return nil
}

// Body implements Ledger.
func (s *Source) Body(ctx context.Context, row Row) ([]byte, error) {
	if s.lacks[row.ContentSHA256] {
		return nil, ErrNotKept
	}
	return s.store.Body(ctx, row)
}

// OpenSource reads the store in a folder or a zip, on behalf of the ledger that
// is to take from it. It refuses one that is damaged, naming the row or file.
func OpenSource(ctx context.Context, place string, taker Ledger) (_ *Source, err error) {
	files, release, err := openPlace(ctx, place)
	if err != nil {
		return nil, fault.Input("%s: %w", place, err)
	}
	defer release()
	s, err := newScratch(taker)
	if err != nil {
		return nil, err
	}
	src := &Source{s, s, map[string]bool{}}
	if err := src.take(ctx, files); err != nil {
		s.discard()
		if fault.KindOf(err) == fault.Broken { // this machine's fault
			return nil, err
		}
		return nil, fmt.Errorf("%s: %w", place, err)
	}
	return src, nil
}

var errNoManifest = errors.New("it is not a store or an export of one: it has no manifest.json")

func openPlace(ctx context.Context, place string) (_ fs.FS, release func(), err error) {
	info, err := os.Stat(place)
	if err != nil {
		return nil, nil, errors.Unwrap(err)
	}
	if info.Mode().IsRegular() {
		z, err := zip.OpenReader(place)
		if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // checkZip names it
			return nil, nil, fmt.Errorf("it is not a whole zip: %w", err)
		}
		files, err := checkZip(ctx, &z.Reader)
		if err != nil {
			return nil, nil, errors.Join(err, z.Close())
		}
		return files, func() { _ = z.Close() }, nil
	}
	for _, dir := range []string{filepath.Join(place, UsualDir), place} {
		if _, err := os.Lstat(filepath.Join(dir, manifestFile)); err != nil {
			continue
		}
		root, err := os.OpenRoot(dir)
		if err != nil {
			return nil, nil, err
		}
		unlock := func() {}
		if info, err := root.Lstat(lockFile); err == nil && info.Mode().IsRegular() {
			if release, err := waitForLock(ctx, filepath.Join(dir, lockFile)); err == nil { // else it may be on a read-only disk
				unlock = release
			}
		}
		return root.FS(), func() { unlock(); _ = root.Close() }, nil
	}
	return nil, nil, errNoManifest
}

// checkZip refuses any entry that an export could not have, or that is damaged,
// and returns the folder in the zip that holds the store.
func checkZip(ctx context.Context, z *zip.Reader) (fs.FS, error) {
	var total uint64
	files, top := map[string]*zip.File{}, ""
	for _, f := range z.File {
		name, why := strings.TrimSuffix(f.Name, "/"), ""
		switch total += min(f.UncompressedSize64, maxZipBytes+1); {
		case !fs.ValidPath(name) || strings.ContainsAny(name, "\\\x00") || len(name) > 1 && name[1] == ':':
			why = "could lead out of the store"
		case !f.Mode().IsRegular() && !f.Mode().IsDir():
			why = "is a link or a device"
		case files[name] != nil:
			why = "is there twice"
		case f.Flags&1 != 0:
			why = "is encrypted"
		case total > maxZipBytes:
			why = "takes the zip past 4 GiB"
		case f.UncompressedSize64 > max(MaxBody, maxZipRatio*f.CompressedSize64) && !strings.HasSuffix(name, packFile):
			why = "expands too far to be a store's"
		}
		if why != "" {
			return nil, fmt.Errorf("its entry %.200q %s", f.Name, why)
		}
		if files[name] = f; path.Base(name) == manifestFile && (top == "" || len(name) < len(top)) {
			top = name
		}
	}
	if top == "" {
		return nil, errNoManifest
	}
	meter, buf := progress.Start(ctx, "checking the zip", total), make([]byte, 64<<10)
	for _, f := range z.File {
		r, err := f.Open()
		if err == nil {
			_, err = io.CopyBuffer(struct{ io.Writer }{io.Discard}, r, buf)
			err = errors.Join(err, r.Close(), ctx.Err())
		}
		if err != nil {
			return nil, fmt.Errorf("its entry %.200q is damaged: %w", f.Name, err)
		}
		meter.Add(int(f.UncompressedSize64))
	}
	return fs.Sub(z, path.Dir(top))
}

// openRegular fails with fs.ErrNotExist, or with a refusal. It never opens a pipe.
func openRegular(files fs.FS, name string) (fs.File, error) {
	info, err := fs.Lstat(files, name)
	if err == nil && !info.Mode().IsRegular() {
		err = errNotRegular
	}
	var f fs.File
	if err == nil {
		f, err = files.Open(name)
	}
	if err != nil {
		return nil, fault.Refuse("%s cannot be read: %w", name, err)
	}
	return f, nil
}

// stage copies a file of the source, if it is there.
func (s *Store) stage(files fs.FS, name string) error {
	from, err := openRegular(files, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer from.Close()
	if err := os.MkdirAll(filepath.Dir(s.path(name)), 0o700); err != nil {
		return fault.Refuse("%s cannot stand beside the other files: %w", name, err)
	}
	to, err := os.Create(s.path(name))
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}

func (s *Source) take(ctx context.Context, files fs.FS) error {
	names := []string{manifestFile, copiedFile, checkpointFile, peaksFile, headFile, packFile}
	for _, pattern := range []string{treeHeadDir + "/*.json", "audit/*.binlog", "audit/*.binlog" + archiveSuffix} {
		matches, _ := fs.Glob(files, pattern) // the patterns are valid
		names = append(names, matches...)
	}
	for _, name := range names {
		if err := s.store.stage(files, name); err != nil {
			return err
		}
	}
	if _, err := s.store.readManifest(); err != nil {
		return fault.Refuse("%s is damaged: %w", manifestFile, err)
	}
	if err := s.store.supplyHead(ctx); err != nil {
		return err
	}
	e, err := s.store.examine(ctx, toMemories, nil)
	if err != nil {
		return err
	}
	// Only the bodies that the pack lacks need their copies.
	staged := false
	for _, name := range slices.Sorted(maps.Keys(e.memories)) {
		if m := e.memories[name]; e.held[m.sum] != kept && (m.effect == Written || m.effect == Deleted) && e.isCopy(name) {
			if err := s.store.stage(files, name); err != nil {
				return err
			}
			staged = true
		}
	}
	if staged {
		if e, err = s.store.examine(ctx, toMemories, nil); err != nil {
			return err
		}
	}
	for name, f := range e.unheld {
		if sum := e.memories[name].sum; leftOut(name) || path.Ext(name) == ".json" { // CyberOS's export drops or respells these
			e.found, s.lacks[fmt.Sprintf("%x", sum)] = slices.DeleteFunc(e.found, func(other Finding) bool { return other == f }), true
		}
	}
	if err := damage(e.found, Stale); err != nil {
		return damagedSource(err.Error())
	}
	return s.store.judgeSourceCopies(ctx, files, e)
}

func damagedSource(why string) error {
	return fault.Refuse("it does not verify, so nothing was imported: %s", why).Next("run `steer doctor` where it came from, and export it again")
}

// supplyHead counts the rows of an export, which has no HEAD, and no torn tail.
func (s *Store) supplyHead(ctx context.Context) error {
	if _, err := os.Stat(s.path(headFile)); err == nil {
		return nil
	}
	log, err := openSegments(s.dir, s.indexDir(), nil)
	if err != nil {
		return err
	}
	if log.active().file == nil {
		return damagedSource(activeFile + " is missing")
	}
	var t tip
	bad, err := log.follow(ctx, &t, Latest, func(*frame, digest) error { return nil })
	if bad != nil {
		return damagedSource(bad.Error())
	}
	return errors.Join(err, disk.WriteCache(s.path(headFile), binary.LittleEndian.AppendUint64(nil, t.Size)))
}

// judgeSourceCopies refuses a copy that says something else than its row does.
func (s *Store) judgeSourceCopies(ctx context.Context, files fs.FS, e *exam) error {
	copied, _ := s.mark(copiedFile) // with no mark, all of them count
	meter, hash, buf := progress.Start(ctx, "checking the copies", len(e.memories)), sha256.New(), make([]byte, 32<<10)
	for _, name := range slices.Sorted(maps.Keys(e.memories)) {
		meter.Add(1)
		m := e.memories[name]
		if m.effect != Written || m.seq > copied || e.held[m.sum] != kept || !e.isCopy(name) || path.Ext(name) == ".json" {
			continue
		}
		f, err := openRegular(files, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		hash.Reset()
		_, err = io.CopyBuffer(hash, io.LimitReader(f, MaxBody+1), buf)
		if err := errors.Join(err, f.Close(), ctx.Err()); err != nil {
			return err
		}
		if digest(hash.Sum(nil)) != m.sum {
			return damagedSource(fmt.Sprintf("%s was altered: it is not the body that row %d names", name, m.seq))
		}
	}
	return nil
}
