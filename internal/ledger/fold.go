package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"steersman/internal/disk"
)

// snapshot is a fold of the rows up to Seq, in a log whose row Seq has Chain.
type snapshot[S any] struct {
	Seq    uint64
	Chain  string
	States map[string]*S
}

// Fold returns the state of every stream whose path starts with prefix, keyed
// by path. It starts from a snapshot in the cache, if that is of this very log,
// and reduces only the rows since.
//
// Reduce must be pure, and S must survive a trip through JSON. Name stands for
// the reducer: change it whenever reduce or S changes.
func Fold[S any](ctx context.Context, l Ledger, name, prefix string, reduce func(*S, Row) error) (map[string]*S, error) {
	id := sha256.Sum256(fmt.Appendf(nil, "%q %q %T", name, prefix, (*S)(nil)))
	path := filepath.Join(CacheDir(l), "folds", hex.EncodeToString(id[:12]))
	snap, ok := readSnapshot[S](path)
	if ok {
		row, err := l.Row(ctx, snap.Seq)
		ok = err == nil && row.Chain == snap.Chain // any other error comes up again below
	}
	if !ok {
		snap = snapshot[S]{States: map[string]*S{}}
	}

	reduced := 0
	for row, err := range l.Scan(ctx, prefix, snap.Seq) {
		if err != nil {
			return nil, err
		}
		if snap.States[row.Path] == nil {
			snap.States[row.Path] = new(S)
		}
		if err := reduce(snap.States[row.Path], row); err != nil {
			return nil, fmt.Errorf("row %d, for %s: %w", row.Seq, row.Path, err)
		}
		snap.Seq, snap.Chain, reduced = row.Seq, row.Chain, reduced+1
	}
	// Writing costs as much as reducing a row for each few streams.
	if reduced > 32+len(snap.States)/64 {
		if data, err := json.Marshal(snap); err == nil { // only speed depends on it
			_ = disk.WriteCache(path, binary.BigEndian.AppendUint32(data, checksum(data)))
		}
	}
	return snap.States, nil
}

func readSnapshot[S any](path string) (snap snapshot[S], ok bool) {
	data, _ := os.ReadFile(path) // there may be none
	n := len(data) - 4
	ok = n > 0 && binary.BigEndian.Uint32(data[n:]) == checksum(data[:n]) && json.Unmarshal(data[:n], &snap) == nil
	return snap, ok && snap.States != nil
}
