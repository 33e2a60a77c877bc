package ledger

import (
	"encoding/hex"
	"errors"
	"math/bits"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
)

// A span is a run of rows whose subtree hash and place the index remembers, so
// that neither a proof nor a read by seq needs more of the log than one span.
const (
	spanLevel = 8
	spanRows  = 1 << spanLevel
)

// tip is all that must be known of a log to check or write its next row. Its
// fields are exported for encoding/binary.
type tip struct {
	Size   uint64
	Time   int64 // of the last row
	LastAt int64 // where the last row starts
	LogEnd int64
	Chain  digest
	Peaks  [48]tlog.Hash // tallest first; one for each bit set in Size
}

func (t *tip) peaks() []tlog.Hash { return t.Peaks[:bits.OnesCount64(t.Size)] }

var errUnlinked = errors.New("it does not follow from the row before it")

// add moves t past f. If f ends a span, it returns that span's hash.
func (t *tip) add(f *frame) (span tlog.Hash, err error) {
	if f.prev != t.Chain {
		return span, errUnlinked
	}
	t.grow(f, func(level int, hash tlog.Hash) {
		if level == spanLevel {
			span = hash
		}
	})
	return span, nil
}

// grow moves t past f, and shows each subtree that f completes, from its leaf up.
func (t *tip) grow(f *frame, completed func(level int, hash tlog.Hash)) {
	n, hash := len(t.peaks()), f.leaf
	completed(0, hash)
	for level := range bits.TrailingZeros64(^t.Size) {
		n--
		hash = tlog.NodeHash(t.Peaks[n], hash)
		completed(level+1, hash)
	}
	t.Peaks[n] = hash
	t.Size, t.Time, t.Chain, t.LastAt, t.LogEnd = t.Size+1, f.time, f.chain, f.at, f.at+int64(len(f.raw))
}

func (t *tip) root() tlog.Hash { return foldPeaks(t.peaks()) }

func (t *tip) head() Head { return newHead(t.Size, t.Chain, t.root()) }

func newHead(size uint64, chain, root digest) Head {
	return Head{Size: size, Chain: hex.EncodeToString(chain[:]), Root: hex.EncodeToString(root[:])}
}

// foldPeaks gives the RFC 6962 root, except that CyberOS's empty root is zero.
func foldPeaks(peaks []tlog.Hash) (root tlog.Hash) {
	for i, peak := range slices.Backward(peaks) {
		if i == len(peaks)-1 {
			root = peak
		} else {
			root = tlog.NodeHash(peak, root)
		}
	}
	return root
}

// subtree returns the root over hashes, whose number is a power of two.
func subtree(hashes []tlog.Hash) tlog.Hash {
	if len(hashes) == 1 {
		return hashes[0]
	}
	return tlog.NodeHash(subtree(hashes[:len(hashes)/2]), subtree(hashes[len(hashes)/2:]))
}
