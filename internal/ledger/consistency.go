package ledger

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"math"

	"golang.org/x/mod/sumdb/tlog"

	"steersman/internal/fault"
)

// Consistency shows that a log of Size rows starts with the very rows that it
// had at OldSize: the consistency proof of RFC 6962.
type Consistency struct {
	OldSize uint64   `json:"old_leaf_count"`
	OldRoot string   `json:"old_root_hex"`
	Size    uint64   `json:"leaf_count"`
	Root    string   `json:"root_hex"`
	Path    []string `json:"proof"`
}

// NewConsistency makes the proof from a tree that has at least size rows.
func NewConsistency(old, size uint64, hashes tlog.HashReader) (Consistency, error) {
	if old == 0 || old > size {
		return Consistency{}, fault.Input("the earlier size must be from 1 to %d rows, and %d is not", size, old).Next("steer memory verify")
	}
	path, err := tlog.ProveTree(int64(size), int64(old), hashes)
	oldRoot, oldErr := tlog.TreeHash(int64(old), hashes)
	root, rootErr := tlog.TreeHash(int64(size), hashes)
	c := Consistency{old, hex.EncodeToString(oldRoot[:]), size, hex.EncodeToString(root[:]), []string{}}
	for _, hash := range path {
		c.Path = append(c.Path, hex.EncodeToString(hash[:]))
	}
	return c, errors.Join(err, oldErr, rootErr)
}

// Check needs no ledger. Whether either root is one to trust is the caller's question.
func (c Consistency) Check() error {
	if c.OldSize == 0 || c.OldSize > c.Size || c.Size > math.MaxInt64/2 {
		return errors.New("its two sizes do not agree")
	}
	hashes, err := parseHashes(append([]string{c.OldRoot, c.Root}, c.Path...))
	if err == nil && tlog.CheckTree(hashes[2:], int64(c.Size), hashes[1], int64(c.OldSize), hashes[0]) != nil {
		err = errors.New("its hashes do not lead from its old root to its new one")
	}
	return err
}

func parseHashes(texts []string) (hashes []tlog.Hash, err error) {
	for _, text := range texts {
		hash, ok := parseDigest(text)
		if !ok {
			return nil, fmt.Errorf("%.80q is not a SHA-256 hash", text)
		}
		hashes = append(hashes, hash)
	}
	return hashes, nil
}

// ProveConsistency implements Ledger.
func (s *Store) ProveConsistency(ctx context.Context, old, size uint64) (c Consistency, err error) {
	err = s.read(ctx, func(v *view) error {
		upTo := size
		if upTo == Latest {
			upTo = v.Size
		}
		if max(old, upTo) > v.Size {
			return NoRow(max(old, upTo), v.Size)
		}
		if c, err = NewConsistency(old, upTo, v.hashes(ctx)); err == nil && upTo == v.Size && c.Root != v.head().Root {
			return errIndex
		}
		return err
	})
	return c, err
}
