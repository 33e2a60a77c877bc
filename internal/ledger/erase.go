package ledger

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"steersman/internal/disk"
	"steersman/internal/text"
)

const purgeMarker = "<<<CYBEROS:PURGED "

// PurgeMarker is the file that a purge in row seq leaves at its memory's path.
func PurgeMarker(sha256 string, seq uint64) string {
	return fmt.Sprintf("%s%s %d>>>\n", purgeMarker, sha256, seq)
}

// erasure is what the purges in a log leave to be done.
type erasure struct {
	bodies map[digest]bool
	paths  map[string]bool // at which a purged memory ever stood
	left   int             // bodies of which the pack has bytes
}

// planErasure reads the log a second time, which only a store with purges pays for.
func (e *exam) planErasure(ctx context.Context) error {
	var lives Lives
	for f, err := range e.log.frames(ctx, 0, 1, 0, e.tip.Size) {
		if err != nil {
			return err
		}
		lives.Add(Row{Seq: f.seq, Op: string(f.op), Path: unquote(f.path), ContentSHA256: string(f.content), Extra: f.extra})
	}
	e.erasure = &erasure{bodies: map[digest]bool{}, paths: map[string]bool{}}
	for _, life := range lives.Purged {
		for _, step := range life.Steps {
			e.erasure.paths[step.Path] = true
			if sum, ok := parseDigest(step.SHA256); ok && !lives.Needs(step.SHA256) && !e.erasure.bodies[sum] {
				if e.erasure.bodies[sum] = true; e.held[sum] == kept || e.halfErased[sum] {
					e.erasure.left++
				}
			}
		}
	}
	if e.erasure.left > 0 { // after a crash, or a purge by CyberOS
		e.add(checkBodies, Note, "%s still holds the bytes of %s; the next write erases them, as does `steer doctor --repair`", packFile, text.Count(e.erasure.left, "purged version"))
	}
	return nil
}

func (x *erasure) dooms(sum digest) bool { return x != nil && x.bodies[sum] }

// erase finishes the purges of a store that is locked, mended and loaded. Each
// step can be done again, and the mark that says that all were comes last.
func (s *Store) erase(ctx context.Context, e *exam) error {
	done, err := s.mark(erasedFile)
	if e.erasure == nil || err == nil && done == e.lastPurge && e.erasure.left == 0 {
		return nil
	}
	s.failedLate(s.writeCopies(ctx, nil)) // or a late copier could set an edited version aside after the sweep
	unlock, err := disk.Lock(s.path(copiedFile))
	if err != nil {
		return err
	}
	defer unlock()
	var records []record
	sizes, pack := map[int64]bool{}, packReader{pack: s.view.Load().pack, ahead: 256 << 10}
	for at := int64(0); at < e.packEnd; {
		r, err := pack.header(at)
		if err != nil {
			return err
		}
		if at = r.end(); e.erasure.bodies[r.sum] && r.holding != notKept {
			records, sizes[r.size] = append(records, r), true
		}
	}
	if err := errors.Join(s.sweepFiles(e.erasure, sizes), s.sweepCache()); err != nil {
		return err
	}
	if err := s.zero(records); err != nil {
		return err
	}
	return s.setMark(erasedFile, e.lastPurge, true)
}

// zero erases records where they lie, which also reaches a hard link to the
// pack. No body is touched before its header says that it means nothing.
func (s *Store) zero(records []record) error {
	f, err := os.OpenFile(s.path(packFile), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	for _, body := range []bool{false, true} {
		for i := 0; i < len(records) && err == nil; i++ {
			r := records[i]
			if blank := appendRecord(nil, erased, r.seq, r.sum, make([]byte, r.size)); body {
				_, err = f.WriteAt(blank[recordHeader:], r.at+recordHeader)
			} else {
				_, err = f.WriteAt(blank[:recordHeader], r.at)
			}
		}
		if err == nil {
			err = SyncData(f)
		}
	}
	return errors.Join(err, f.Close())
}

// sweepFiles deletes every file in the store that is, or may hold, a purged version.
func (s *Store) sweepFiles(x *erasure, sizes map[int64]bool) error {
	names := map[string]bool{path.Base(packFile): true} // a piece of a pack may hold any version, torn
	folders := map[string]bool{path.Dir(packFile): true, asideDir: true}
	for at := range x.paths {
		names[asideName(at)], folders[path.Dir(at)] = true, true
	}
	v, swept := s.view.Load(), map[string]bool{}
	err := fs.WalkDir(os.DirFS(s.dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return err
		}
		folder, base := path.Split(name)
		folder = path.Clean(folder)
		doomed := folder == asideDir && names[base[min(len(base), asideStamp):]] || x.paths[strings.TrimSuffix(name, ".meta.json")] && !x.paths[name] ||
			folders[folder] && strings.HasSuffix(base, ".tmp") && (base[0] == '.' || strings.HasPrefix(name, auditDir+"/"))
		own := strings.HasPrefix(name, auditDir+"/") && folder != asideDir || folder == "." && slices.Contains([]string{headFile, lockFile, manifestFile}, name)
		if info, err := d.Info(); !doomed && !own && err == nil && sizes[info.Size()] && info.Size() > 0 {
			body, err := readRegular(s.path(name))
			doomed = err == nil && x.bodies[sha256.Sum256(body)]
		}
		if !doomed {
			return nil
		}
		if r, err := v.memory(streamKey(name)); err != nil || r.effect == Written { // CyberOS's only copy of another memory
			return err
		}
		swept[folder] = true
		return os.Remove(s.path(name))
	})
	for _, folder := range slices.Sorted(maps.Keys(swept)) {
		err = errors.Join(err, syncFolder(s.path(folder)))
	}
	return err
}

// sweepCache spares only the ledger's own index, which holds no body.
func (s *Store) sweepCache() (err error) {
	entries, _ := os.ReadDir(s.cache) // there may be none
	for _, e := range entries {
		if name := filepath.Join(s.cache, e.Name()); name != s.indexDir() {
			err = errors.Join(err, os.RemoveAll(name))
		}
	}
	return err
}

func blank(body []byte) bool { return bytes.Count(body, []byte{0}) == len(body) }
