package ledger

import (
	"context"
	"io"
	"strings"
	"time"
)

// ColdAfter is the age at which a month of the log is compressed.
const ColdAfter = 180 * 24 * time.Hour

// Compacted is a month of the log that was compressed, with its sizes in bytes.
type Compacted struct {
	File   string `json:"file"`
	Before int64  `json:"bytes_before"`
	After  int64  `json:"bytes_after"`
}

// Compact compresses each sealed month that was over by the given time. Rows,
// reads and proofs stay as they are.
func (s *Store) Compact(ctx context.Context, before time.Time) (done []Compacted, err error) {
	unlock, err := s.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	w, err := s.begin(ctx) // only what is sound is compressed
	if err != nil {
		return nil, err
	}
	defer w.end()
	v := *s.view.Load()
	for _, p := range v.log {
		if month, err := time.Parse("audit/2006-01.binlog", p.name); err != nil || month.AddDate(0, 1, 0).After(before) || p.size > maxArchive {
			continue
		}
		size, err := s.compress(ctx, p)
		if err != nil {
			w.failed = true
			return done, err
		}
		done = append(done, Compacted{p.name + archiveSuffix, p.size, size})
	}
	if v.log, err = openSegments(s.dir, s.indexDir(), v.log); err == nil {
		s.view.Store(&v)
	}
	return done, err
}

// compactLater follows a seal. CyberOS's verifier reads no archive, so a store
// that CyberOS made is compressed only on request.
func (s *Store) compactLater() {
	if m, _ := s.readManifest(); m.Actor == "steer" {
		s.background.Go(func() {
			_, err := s.Compact(context.Background(), s.now().Add(-ColdAfter))
			s.failedLate(err)
		})
	}
}

// thaw makes a sealed part a plain file with no archive, so that it can be cut.
func (s *Store) thaw(p part) (part, error) {
	plain := strings.TrimSuffix(p.name, archiveSuffix)
	if p.archive != nil {
		err := writeLarge(s.path(plain), func(w io.Writer) error {
			_, err := io.Copy(w, io.NewSectionReader(p, 0, p.size))
			return err
		})
		if err != nil {
			return p, err
		}
	}
	thawed, err := openPart(s.dir, plain, "", p)
	if thawed.start = p.start; err == nil {
		err = s.moveAside(plain + archiveSuffix)
	}
	return thawed, err
}
