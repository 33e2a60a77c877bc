package ledger

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"steersman/internal/progress"
	"steersman/internal/text"
)

// judgeCopies compares the files at the memories' paths with the log. Copies of
// rows after seq copied are still to be written, and so cannot be wrong.
func (s *Store) judgeCopies(ctx context.Context, e *exam, copied uint64) error {
	if damage(e.found, Lost) != nil && e.tip.Size < max(e.claims.head, sizeOf(e.claims.signed)) {
		return nil // they may be right for the rows that could not be read
	}
	paths := slices.Sorted(maps.Keys(e.memories))
	live := make(map[string]bool, len(paths)) // by folded path; false for the other known ones
	for _, path := range paths {
		m := e.memories[path]
		live[foldPath(path)] = live[foldPath(path)] || m.effect == Written
		if m.seq > copied && m.seq <= e.claims.vouching().size {
			e.pending++
		}
	}

	wrong := make([]string, len(paths))
	meter := progress.Start(ctx, "checking the copies", len(paths))
	var workers sync.WaitGroup
	for w, n := 0, runtime.GOMAXPROCS(0); w < n; w++ {
		workers.Go(func() {
			for i := w * len(paths) / n; i < (w+1)*len(paths)/n && ctx.Err() == nil; i++ {
				meter.Add(1)
				m := e.memories[paths[i]]
				replaced := m.effect != Written && live[foldPath(paths[i])]
				// Where the pack lacks a body, judgeBodies has looked at the copy.
				if (e.held[m.sum] == kept && m.seq <= copied || m.effect == Purged) && !replaced && CheckMemoryPath(paths[i]) == nil {
					wrong[i] = s.judgeCopy(paths[i], m)
				}
			}
		})
	}
	e.files, e.top = s.listFiles()
	workers.Wait()

	for i, why := range wrong {
		if why == "" {
			continue
		}
		if e.memories[paths[i]].effect == Purged {
			e.add(checkCopies, Note, "%s %s", paths[i], why)
			continue
		}
		e.badCopies = append(e.badCopies, paths[i])
		e.add(checkCopies, Stale, "%s %s", paths[i], why)
	}
	if e.pending > 0 {
		e.add(checkCopies, Note, "the next write brings %s up to date", text.Count(e.pending, "file"))
	}
	for _, path := range strays(e.files, live) {
		e.add(checkCopies, Note, "%s is no memory: no row wrote it", path)
	}
	if aside, _ := os.ReadDir(s.path(asideDir)); len(aside) > 0 { // mostly there is none
		e.add(checkCopies, Note, "%s holds %s that steer set aside; look them over and delete them", asideDir, text.Count(len(aside), "file"))
	}
	return ctx.Err()
}

// judgeCopy says what is wrong with the file at path, or nothing.
func (s *Store) judgeCopy(path string, m memory) string {
	body, err := readRegular(s.path(path))
	switch {
	case err != nil && m.effect != Written: // only a live memory must have a file
		return ""
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Sprintf("is missing; it is a copy of the body of row %d", m.seq)
	case err != nil:
		return fmt.Sprintf("cannot be read: %v", err)
	case m.effect == MovedAway:
		return fmt.Sprintf("is still there, though row %d moved it", m.seq)
	case m.effect == Purged && string(body) != PurgeMarker(fmt.Sprintf("%x", m.sum), m.seq):
		return fmt.Sprintf("is not the marker that the purge in row %d leaves", m.seq)
	case m.effect != Purged && sha256.Sum256(body) != m.sum:
		return fmt.Sprintf("was altered: it is not the body that row %d names", m.seq)
	}
	return ""
}

// strays lists the files that look like memories and that the log never names.
func strays(files []string, known map[string]bool) []string {
	return slices.DeleteFunc(slices.Clone(files), func(path string) bool {
		_, ok := known[foldPath(path)]
		return ok || CheckMemoryPath(path) != nil || strings.HasPrefix(path, "sessions/") || strings.HasPrefix(path, "dreams/") || strings.HasSuffix(path, ".meta.json")
	})
}
