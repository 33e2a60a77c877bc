package remote

import (
	"context"
	"encoding/hex"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"steersman/internal/ledger"
	"steersman/internal/progress"
)

// Verify fetches the whole log, and holds it to its chain and to the checkpoint
// that this machine remembers. A row that the caller may not see counts by its hash.
func (l *Ledger) Verify(ctx context.Context) (r ledger.Report, err error) {
	seen, zeros := l.Seen(), strings.Repeat("0", 64)
	if r.Chain, r.Root = zeros, zeros; seen.Size == 0 {
		return r, nil
	}
	lost := func(check, format string, args ...any) ledger.Report {
		r.Findings = append(r.Findings, ledger.Finding{Check: check, Level: ledger.Lost, Message: fmt.Sprintf(format, args...)})
		return r
	}
	var peaks []tlog.Hash
	meter := progress.Start(ctx, "checking the rows", seen.Size)
	for leaf, err := range l.leaves(ctx, "outline", 0) {
		if err != nil {
			return r, err
		}
		hash := tlog.RecordHash(leaf)
		if len(leaf) == tlog.HashSize { // no row is that short
			hash, r.Chain = tlog.Hash(leaf), ""
		} else if row, err := ledger.ReadLeaf(r.Size+1, leaf); err != nil {
			return lost("rows", "row %d on the node: %v", r.Size+1, err), nil
		} else if r.Chain != "" && row.PrevChain != r.Chain {
			return lost("rows", "row %d on the node does not follow from the one before", row.Seq), nil
		} else {
			r.Chain = row.Chain
		}
		for range bits.TrailingZeros64(^r.Size) {
			hash, peaks = tlog.NodeHash(peaks[len(peaks)-1], hash), peaks[:len(peaks)-1]
		}
		meter.Add(1)
		if peaks, r.Size = append(peaks, hash), r.Size+1; r.Size == seen.Size {
			break
		}
	}
	if r.Size < seen.Size {
		return lost("rollback", "the node sent %d rows of its %d", r.Size, seen.Size), nil
	}
	root := peaks[len(peaks)-1]
	for _, peak := range slices.Backward(peaks[:len(peaks)-1]) {
		root = tlog.NodeHash(peak, root)
	}
	if r.Root = hex.EncodeToString(root[:]); r.Root != seen.Root {
		return lost("tree", "the node's %d rows have the root %s, and it has vouched for %s", r.Size, r.Root, seen.Root), nil
	}
	if r.Chain == "" {
		head, err := l.Head(ctx, r.Size)
		r.Chain = head.Chain
		return r, err
	}
	return r, nil
}
