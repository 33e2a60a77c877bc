package ledger

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
)

// Proof shows that one row is in a log with a given root. Its JSON is that of
// CyberOS's inclusion proof.
type Proof struct {
	LeafIndex uint64   `json:"leaf_index"`
	Seq       uint64   `json:"audit_seq"`
	Payload   []byte   `json:"leaf_payload_b64"`
	Path      []string `json:"proof"` // siblings from the leaf up to its peak, then the other peaks from the left
	Root      string   `json:"root_hex"`
	Size      uint64   `json:"leaf_count"`
	// Checkpoint is the signed note for Size and Root, if the log has one.
	Checkpoint string `json:"checkpoint,omitempty"`
}

// peakOver returns the height of the peak above a leaf, and how many peaks
// stand to its left.
func peakOver(leaf, size uint64) (height, left int) {
	height = bits.Len64(leaf^size) - 1
	return height, bits.OnesCount64(size >> (height + 1))
}

func newProof(f *frame, t *tip, hashes tlog.HashReader) (Proof, error) {
	path, err := tlog.ProveRecord(int64(t.Size), int64(f.seq-1), hashes)
	if err != nil {
		return Proof{}, err
	}
	height, left := peakOver(f.seq-1, t.Size)
	p := Proof{LeafIndex: f.seq - 1, Seq: f.seq, Payload: slices.Clone(f.payload()), Path: []string{}, Root: t.head().Root, Size: t.Size}
	for _, hash := range slices.Concat(path[:height], t.peaks()[:left], t.peaks()[left+1:]) {
		p.Path = append(p.Path, hex.EncodeToString(hash[:]))
	}
	return p, nil
}

// Check returns the row that p proves to be under p.Root. It needs no ledger;
// whether that root is one to trust is the caller's question.
func (p Proof) Check() (Row, error) {
	if p.LeafIndex >= p.Size || p.Size > math.MaxInt64/2 || p.Seq != p.LeafIndex+1 {
		return Row{}, errors.New("its seq, leaf index and leaf count do not agree")
	}
	height, left := peakOver(p.LeafIndex, p.Size)
	if want := height + bits.OnesCount64(p.Size) - 1; len(p.Path) != want {
		return Row{}, fmt.Errorf("it has %d hashes where %d are needed", len(p.Path), want)
	}
	hashes, err := parseHashes(append([]string{p.Root}, p.Path...))
	if err != nil {
		return Row{}, err
	}
	root, peaks := hashes[0], hashes[1+height:]

	// RFC 6962 wants the peaks to the right as one hash, then the others inside out.
	path := slices.Clone(hashes[1 : 1+height])
	if right := peaks[left:]; len(right) > 0 {
		path = append(path, foldPeaks(right))
	}
	slices.Reverse(peaks[:left])
	path = append(path, peaks[:left]...)
	if tlog.CheckRecord(path, int64(p.Size), root, int64(p.LeafIndex), tlog.RecordHash(p.Payload)) != nil {
		return Row{}, errors.New("its row and hashes do not lead to its root")
	}
	f := frame{seq: p.Seq}
	if err := f.parse(p.Payload, new([]byte)); err != nil {
		return Row{}, fmt.Errorf("its row is not sound: %w", err)
	}
	if p.Checkpoint != "" {
		c, err := parseCheckpoint([]byte(p.Checkpoint))
		if err != nil {
			return Row{}, fmt.Errorf("its checkpoint is not sound: %w", err)
		}
		if c.size != p.Size || c.root != root {
			return Row{}, errors.New("its checkpoint signs another root")
		}
	}
	return f.row(), nil
}
