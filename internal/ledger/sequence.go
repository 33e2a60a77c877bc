package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/mod/sumdb/tlog"

	"steersman/internal/fault"
)

// This file is what a ledger that is kept elsewhere than in files needs to lay
// out the same rows, chain, tree and checkpoints.

// Tip is the end of a log. The zero value is that of an empty one.
type Tip struct{ tip tip }

// ParseTip reads what Bytes returned for a log of size rows.
func ParseTip(size uint64, data []byte) (t Tip, err error) {
	if size == 0 {
		return t, nil
	}
	if t.tip.Size = size; size >= 1<<len(t.tip.Peaks) || len(data) != (1+len(t.tip.peaks()))*tlog.HashSize {
		return t, errors.New("the log's size and its peaks do not agree")
	}
	t.tip.Chain = digest(data)
	for i := range t.tip.peaks() {
		t.tip.Peaks[i] = tlog.Hash(data[(i+1)*tlog.HashSize:])
	}
	return t, nil
}

// Bytes is the last chain hash, then the peaks. It is empty for an empty log.
func (t *Tip) Bytes() []byte {
	if t.tip.Size == 0 {
		return []byte{}
	}
	data := bytes.Clone(t.tip.Chain[:])
	for _, peak := range t.tip.peaks() {
		data = append(data, peak[:]...)
	}
	return data
}

// Size is the number of rows.
func (t *Tip) Size() uint64 { return t.tip.Size }

// Head sums the log up.
func (t *Tip) Head() Head { return t.tip.head() }

// Admit refuses copied rows that do not follow from t, and from one another.
func (t *Tip) Admit(drafts []Draft) error {
	last := t.tip.Chain
	for i := range drafts {
		f := drafts[i].verbatim
		if f == nil {
			continue
		} else if f.prev != last {
			return unlinked(t.tip.Size + uint64(i) + 1)
		}
		last = f.chain
	}
	return nil
}

// Add lays out a draft that Admit has passed as the next row. It appends the
// payload to data, and after that the row's leaf hash and the hash of each
// subtree which it completes. The payload is more[start:end].
func (t *Tip) Add(d *Draft, time int64, data []byte) (row Row, more []byte, start, end int) {
	f, more := d.frame(&t.tip, time, data)
	start, end = len(data)+frameHeader, len(more)
	t.tip.grow(&f, func(_ int, hash tlog.Hash) { more = append(more, hash[:]...) })
	return f.placed(d.Row), more, start, end
}

// ParseRow reads a payload, and holds it to its own chain hash.
func ParseRow(seq uint64, payload []byte) (Row, error) {
	f := &frame{seq: seq}
	if err := f.parse(payload, new([]byte)); err != nil {
		return Row{}, fmt.Errorf("row %d is damaged: %w", seq, err)
	}
	return f.row(), nil
}

var signingKey = sync.OnceValues(loadNodeKey)

// Prove shows that a payload is row seq of the log that ends at t, under a
// checkpoint that this machine signs.
func (t *Tip) Prove(seq uint64, payload []byte, hashes tlog.HashReader) (Proof, error) {
	p, err := newProof(&frame{seq: seq, raw: append(make([]byte, frameHeader), payload...)}, &t.tip, hashes)
	if err != nil {
		return p, err
	}
	if _, err := p.Check(); err != nil {
		return p, fmt.Errorf("the proof of row %d does not hold: %w", seq, err)
	}
	key, err := signingKey()
	if err != nil {
		return p, err
	}
	c, err := key.sign(&t.tip, 0)
	p.Checkpoint = string(c.note)
	return p, err
}

// NoRow is the error for a seq outside a log of size rows.
func NoRow(seq, size uint64) error {
	return fault.Input("%w: seq %d was asked for, and the log ends at %d", ErrNoRow, seq, size).Next("steer memory log")
}

// Conflict is the error for a stream that is not at its expected version.
func Conflict(stream string) error {
	return fault.Refuse("%s: %w", stream, ErrConflict).Next("try again")
}

func unlinked(seq uint64) error {
	return fault.Refuse("row %d does not follow from the log's last row: %w", seq, ErrConflict)
}

// UnknownBody is the error for a row whose SameBody names nothing.
func UnknownBody(r Row) error {
	return fault.Input("a %s row for %s names a body that no earlier row has", r.Op, r.Path)
}

// Clash is the error for a new memory that cannot stand beside a live one.
func Clash(path, other string) error {
	why := "one would be a folder of the other"
	if len(other) == len(path) {
		why = "they differ only in case, which some file systems ignore"
	}
	return fault.Input("%s clashes with the memory %s: %s", path, other, why).Next("choose another path, or move that memory")
}
