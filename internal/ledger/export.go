package ledger

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/flate"

	"steersman/internal/fault"
	"steersman/internal/progress"
)

// Export writes a sound ledger as a zip of a store's files, and returns how
// many there are. The same ledger gives the same bytes.
func Export(ctx context.Context, l Ledger, w io.Writer) (files int, head Head, err error) {
	s, ok := l.(*Store)
	if !ok {
		if s, err = newScratch(l); err != nil {
			return 0, head, err
		}
		defer s.discard()
		if err := s.fill(ctx, l); err != nil {
			return 0, head, err
		}
	}
	if _, err := s.current(ctx); err != nil {
		return 0, head, err
	}
	defer s.lockToRead(ctx)()
	copyErr := s.writeCopies(ctx, nil)
	e, err := s.examine(ctx, toCopies, nil)
	if err != nil {
		return 0, head, err
	}
	if err := damage(e.found, Stale); err != nil {
		return 0, head, fault.Break("a damaged store is not exported: %w", err)
	}
	if e.erasure != nil && e.erasure.left > 0 {
		return 0, head, fault.Refuse("the store still holds the bytes of a purged memory, so it is not exported").Next("steer doctor --repair")
	}
	if copyErr != nil && e.pending > 0 {
		return 0, head, copyErr
	}
	names := e.exported()
	return len(names), e.tip.head(), s.writeZip(ctx, w, e, names, zip.Deflate)
}

// leftOut reports whether CyberOS leaves a file out of an export.
func leftOut(name string) bool {
	parts := strings.Split(name, "/")
	base := parts[len(parts)-1]
	return slices.Contains([]string{lockFile, headFile, ".DS_Store", "Thumbs.db"}, base) ||
		path.Ext(base) == ".tmp" || path.Ext(base) == ".swp" || strings.HasSuffix(base, "~") ||
		slices.ContainsFunc(parts[:len(parts)-1], func(dir string) bool { return dir == "exports" || dir == "__pycache__" || dir == ".cache" })
}

// exported lists the files of an export in order. A memory's file always belongs.
func (e *exam) exported() []string {
	names := slices.DeleteFunc(slices.Clone(e.files), func(name string) bool {
		local := strings.HasPrefix(name, path.Dir(packFile)+"/") && name != packFile && name != checkpointFile
		return local || leftOut(name) && !e.isCopy(name)
	})
	slices.Sort(names)
	return names
}

func (e *exam) isCopy(name string) bool {
	return e.memories[name].seq > 0 && CheckMemoryPath(name) == nil
}

func (s *Store) writeZip(ctx context.Context, w io.Writer, e *exam, names []string, method uint16) error {
	deflater, err := flate.NewWriter(nil, 6)
	if err != nil {
		return err
	}
	z := zip.NewWriter(w)
	z.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		deflater.Reset(w)
		return deflater, nil
	})
	// What was never acknowledged is no part of the store.
	ends := map[string]int64{activeFile: max(0, e.tip.LogEnd-e.log.active().start), packFile: e.packEnd}
	meter, buf := progress.Start(ctx, "exporting", len(names)), make([]byte, 64<<10)
	for _, name := range names {
		header := &zip.FileHeader{Name: name, Method: method, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
		header.SetMode(0o644)
		entry, err := z.CreateHeader(header)
		if err != nil {
			return err
		}
		f, err := os.Open(s.path(name))
		if err != nil {
			return err
		}
		content := io.Reader(struct{ io.Reader }{f}) // so that buf is used
		if end, ok := ends[name]; ok {
			content = io.LimitReader(f, end)
		} else if path.Ext(name) == ".json" && !e.isCopy(name) { // a copy must keep its hash
			data, readErr := io.ReadAll(f)
			content, err = bytes.NewReader(compactJSON(data)), readErr
		}
		_, copyErr := io.CopyBuffer(entry, content, buf)
		if err := errors.Join(err, copyErr, f.Close(), ctx.Err()); err != nil {
			return err
		}
		meter.Add(1)
	}
	return z.Close()
}

// compactJSON sorts and compacts what parses, and leaves the rest as it is.
func compactJSON(data []byte) []byte {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if json.Valid(data) && decoder.Decode(&value) == nil {
		if compact, err := appendValue(nil, value); err == nil {
			return compact
		}
	}
	return data
}

// Leaves implements Ledger.
func (s *Store) Leaves(ctx context.Context, after uint64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		if err := s.eachFrame(ctx, after, func(f *frame) bool { return yield(slices.Clone(f.payload()), nil) }); err != nil {
			yield(nil, err)
		}
	}
}

// newScratch returns the place for a store that lasts until discard. It lies in
// the cache of l, where a purge finds what a killed process left.
func newScratch(l Ledger) (*Store, error) {
	parent := CacheDir(l)
	if os.MkdirAll(parent, 0o700) != nil {
		parent = ""
	}
	dir, err := os.MkdirTemp(parent, "scratch-")
	if err != nil {
		return nil, err
	}
	s, err := newStore(filepath.Join(dir, "store"))
	if err == nil {
		s.state, s.cache = dir, filepath.Join(dir, "cache")
	}
	return s, err
}

func (s *Store) discard() {
	_ = s.Close() // nothing in it is of use any more
	_ = os.RemoveAll(s.state)
}

// fill makes a new store of the rows and bodies of l. Even its manifest depends on them alone.
func (s *Store) fill(ctx context.Context, l Ledger) error {
	if err := s.create(nil); err != nil {
		return err
	}
	if _, err := Copy(ctx, s, l); err != nil {
		return err
	}
	first, err := s.Row(ctx, 1)
	if err != nil && !errors.Is(err, ErrNoRow) {
		return err
	}
	chain, _ := parseDigest(first.Chain) // zeros if there is no row
	return s.writeManifest(first.Time, chain[:8])
}

// listFiles returns the regular files of the store, and what stands at its top.
func (s *Store) listFiles() (files, top []string) {
	_ = fs.WalkDir(os.DirFS(s.dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return nil // a copy that cannot be read is reported as such
		}
		if !strings.Contains(name, "/") {
			top = append(top, name)
		}
		if d.Type().IsRegular() {
			files = append(files, name)
		}
		return nil
	})
	return files, top
}
