package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"time"

	"steersman/internal/disk"
	"steersman/internal/fault"
)

// Store is a ledger in a folder.
type Store struct{ dir string }

// Create opens the store in dir, making it first if there never was one.
func Create(dir string) (*Store, error) {
	s, err := Open(dir)
	if errors.Is(err, ErrNoStore) {
		return &Store{dir}, disk.Write(filepath.Join(dir, "rows.json"), []byte("[]"), 0o600)
	}
	return s, err
}

// Open opens the store in dir. Its error wraps ErrNoStore if there never was one.
func Open(dir string) (*Store, error) {
	if _, err := os.Stat(filepath.Join(dir, "rows.json")); errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Input("%w at %s", ErrNoStore, dir).Next("steer install")
	}
	return &Store{dir}, nil
}

func (s *Store) rows() (rows []Row, err error) {
	data, err := os.ReadFile(filepath.Join(s.dir, "rows.json"))
	if err == nil {
		err = json.Unmarshal(data, &rows)
	}
	return rows, err
}

// Append implements Ledger.
func (s *Store) Append(_ context.Context, expect Expect, entries ...Entry) ([]Row, error) {
	unlock, err := disk.Lock(filepath.Join(s.dir, ".lock"))
	if err != nil {
		return nil, err
	}
	defer unlock()
	rows, err := s.rows()
	if err != nil {
		return nil, err
	}
	versions := Expect{}
	for _, r := range rows {
		versions[r.Path] = r.Seq
	}
	for stream, version := range expect {
		if versions[stream] != version {
			return nil, fault.Refuse("%s: %w", stream, ErrConflict)
		}
	}
	for _, e := range entries {
		r := Row{Seq: uint64(len(rows) + 1), Time: time.Now().UnixNano(), Actor: e.Actor, Op: e.Op, Path: e.Path, Extra: []byte("{}")}
		if e.Extra != nil {
			if r.Extra, err = json.Marshal(e.Extra); err != nil {
				return nil, err
			}
		}
		if e.Body != nil {
			sum := sha256.Sum256(e.Body)
			r.ContentSHA256 = hex.EncodeToString(sum[:])
			if err := disk.Write(filepath.Join(s.dir, r.ContentSHA256), e.Body, 0o600); err != nil {
				return nil, err
			}
		}
		rows = append(rows, r)
	}
	data, err := json.Marshal(rows)
	if err != nil {
		return nil, err
	}
	return rows[len(rows)-len(entries):], disk.Write(filepath.Join(s.dir, "rows.json"), data, 0o600)
}

// Scan implements Ledger.
func (s *Store) Scan(_ context.Context, prefix string, after uint64) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		rows, err := s.rows()
		if err != nil {
			yield(Row{}, err)
		}
		for _, r := range rows {
			if r.Seq > after && strings.HasPrefix(r.Path, prefix) && !yield(r, nil) {
				return
			}
		}
	}
}

// Stream implements Ledger.
func (s *Store) Stream(ctx context.Context, stream string, after uint64) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for r, err := range s.Scan(ctx, stream, after) {
			if (err != nil || r.Path == stream) && !yield(r, err) {
				return
			}
		}
	}
}

// Body implements Ledger.
func (s *Store) Body(_ context.Context, row Row) ([]byte, error) {
	return os.ReadFile(filepath.Join(s.dir, row.ContentSHA256))
}

// Close implements Ledger.
func (s *Store) Close() error { return nil }
