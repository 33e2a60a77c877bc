package ledger

import (
	"context"
	"errors"
	"fmt"

	"steersman/internal/fault"
	"steersman/internal/progress"
)

// Leaf is a row of another ledger, exactly as it was hashed there.
type Leaf struct {
	Payload []byte `json:"payload_b64"`
	Body    []byte `json:"body_b64"`         // nil if the row names none, an earlier leaf brought it, or it is gone
	Purged  bool   `json:"purged,omitempty"` // a purge is why it is gone
}

// Mirror is a ledger that takes another's rows verbatim, so that every root and
// proof of the one holds for the other. Whoever may extend it can write any
// actor and time: that is for a ledger's owner alone.
type Mirror interface {
	Ledger
	// Extend adds all the leaves or none. It fails with ErrConflict unless the
	// first follows from the ledger's last row. It refuses a leaf that is no
	// sound row or has the wrong body, and holds it to no other rule of Append's.
	// A purge among the leaves erases as it does there.
	Extend(ctx context.Context, leaves ...Leaf) error
}

// Copy brings to up to date with from, whose start it must be, and returns how
// many rows that took. If it is cut short, another call goes on from there.
func Copy(ctx context.Context, to Mirror, from Ledger) (added uint64, err error) {
	have, err := to.Head(ctx, Latest)
	if err != nil {
		return 0, err
	}
	if start, err := from.Head(ctx, have.Size); errors.Is(err, ErrNoRow) || err == nil && start != have {
		return 0, fault.Refuse("the target has rows that the source has not, so it cannot become its copy").
			Next("use an empty target, or merge the memories with `steer memory import`")
	} else if err != nil {
		return 0, err
	}
	end, err := from.Head(ctx, Latest)
	if err != nil {
		return 0, err
	}
	var batch []Leaf
	var size int
	flush := func() error {
		err := to.Extend(ctx, batch...)
		if err == nil {
			added, batch, size = added+uint64(len(batch)), nil, 0
		}
		return err
	}
	meter, sent, hollow := progress.Start(ctx, "copying the rows", end.Size-have.Size), map[digest]bool{}, map[string]bool{}
	for payload, err := range from.Leaves(ctx, have.Size) {
		leaf, d := Leaf{Payload: payload}, Draft{}
		if err == nil {
			d, err = LeafDraft(leaf)
		}
		if d.Seq = have.Size + added + uint64(len(batch)) + 1; err == nil && d.ContentSHA256 != "" && !sent[d.sum] {
			leaf.Body, err = from.Body(ctx, d.Row)
			if sent[d.sum], leaf.Purged = err == nil, errors.Is(err, ErrPurged); leaf.Purged || errors.Is(err, ErrNotKept) {
				err = nil
			}
		}
		if err != nil {
			return added, fmt.Errorf("reading row %d: %w", d.Seq, err)
		}
		for _, c := range d.Touches {
			if c.Effect == Written && !sent[d.sum] {
				hollow[c.Path] = true
			} else if c.Effect != Untouched {
				delete(hollow, c.Path)
			}
			if c.Effect == Purged { // which may have erased what was sent
				clear(sent)
			}
		}
		meter.Add(1)
		// A batch never ends while a memory is live with no body: that would be damage.
		if batch, size = append(batch, leaf), size+len(payload)+len(leaf.Body); size > 8<<20 && len(hollow) == 0 {
			if err := flush(); err != nil {
				return added, err
			}
		}
	}
	err = flush()
	return added, err
}

// Extend implements Mirror.
func (s *Store) Extend(ctx context.Context, leaves ...Leaf) (err error) {
	r := &request{ctx: ctx, drafts: make([]Draft, len(leaves))}
	for i, leaf := range leaves {
		if r.drafts[i], err = LeafDraft(leaf); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil || len(leaves) == 0 {
		return err
	}
	_, err = s.submit(r)
	return err
}
