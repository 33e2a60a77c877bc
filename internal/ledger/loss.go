package ledger

import (
	"context"
	"encoding/hex"
	"errors"
	"maps"
	"os"
	"reflect"
	"slices"

	"steersman/internal/fault"
)

// storeStream holds the rows that are about the store itself.
const storeStream = "meta/steer/store.json"

// Loss describes what a store would give up by going on from what is sound in it.
type Loss struct {
	HadRows   uint64   `json:"had_rows"`   // the most that the store is known to have had
	HadRoot   string   `json:"had_root"`   // as last signed; "" if no checkpoint is left
	KeepsRows uint64   `json:"keeps_rows"` // the rows that stay
	KeepsRoot string   `json:"keeps_root"`
	Damage    []string `json:"damage"` // the first hundred findings
}

func newLoss(c *claims, t *tip, found []Finding) Loss {
	l := Loss{HadRows: c.vouched(), KeepsRows: t.Size, KeepsRoot: t.head().Root, Damage: []string{}}
	if l.HadRows == 0 {
		l.HadRows = c.head
	}
	for _, signed := range []*checkpoint{c.signed, c.witness} {
		if signed != nil && signed.size == l.HadRows {
			l.HadRoot = hex.EncodeToString(signed.root[:])
		}
	}
	for _, f := range found {
		if f.Level >= Unheld && len(l.Damage) < 100 {
			l.Damage = append(l.Damage, f.Message)
		}
	}
	return l
}

func (s *Store) examineLoss(ctx context.Context) (*exam, Loss, error) {
	e, err := s.examine(ctx, toBodies, nil)
	if err != nil {
		return nil, Loss{}, err
	}
	if damage(e.found, Lost) == nil && len(e.unheld) == 0 {
		return nil, Loss{}, fault.Refuse("the store has lost nothing, so there is nothing to accept").Next("steer doctor")
	}
	return e, newLoss(e.claims, &e.tip, e.found), nil
}

// Loss describes what AcceptLoss would give up, and is refused if that is nothing.
func (s *Store) Loss(ctx context.Context) (Loss, error) {
	defer s.lockToRead(ctx)()
	_, loss, err := s.examineLoss(ctx)
	return loss, err
}

// AcceptLoss thaws a store that was restored from a backup or is damaged, if
// its loss is still the one given. Damaged bytes and the rows after them are
// set aside, a live memory whose body is gone is deleted, and a row records the
// loss beside the caller's verdict, which must marshal to JSON.
func (s *Store) AcceptLoss(ctx context.Context, loss Loss, actor string, verdict any) (Row, error) {
	unlock, err := s.lock(ctx)
	if err != nil {
		return Row{}, err
	}
	defer unlock()
	e, now, err := s.examineLoss(ctx)
	if err != nil {
		return Row{}, err
	}
	if !reflect.DeepEqual(loss, now) {
		return Row{}, fault.Refuse("the store changed after its loss was described").Next("steer doctor --accept-restore")
	}
	record := Entry{Actor: actor, Op: "store.loss_accepted", Path: storeStream, Extra: map[string]any{"loss": loss, "verdict": verdict}}
	if err := s.goOn(ctx, e, record); err != nil {
		return Row{}, err
	}
	// Copies may have been written by rows that are gone.
	if e, err = s.examine(ctx, toCopies, nil); err == nil {
		err = errors.Join(s.erase(ctx, e), s.writeCopies(ctx, e.badCopies))
	}
	if err != nil {
		return Row{}, err
	}
	return s.Row(ctx, loss.KeepsRows+1)
}

// goOn mends a locked store whatever it has lost, and appends the row that says
// so. Only that row's commit replaces the witness, so a rollback stays in sight
// until it is on record.
func (s *Store) goOn(ctx context.Context, e *exam, record Entry) error {
	entries := []Entry{record}
	for _, path := range slices.Sorted(maps.Keys(e.unheld)) {
		sum := e.memories[path].sum
		entries = append(entries, Entry{
			Actor: record.Actor, Op: "delete", Path: path, SameBody: hex.EncodeToString(sum[:]),
			Extra: map[string]string{"mode": "tombstone", "reason": "its body was lost"},
		})
	}
	r, err := newRequest(ctx, nil, entries)
	if err != nil {
		return err
	}
	if err := s.mend(e, false); err != nil {
		return err
	}
	_ = os.RemoveAll(s.cache) // what stays is checked before use
	if _, err := s.refresh(ctx, true); err != nil {
		return err
	}
	w, err := s.newWriter(nil)
	if err != nil {
		return err
	}
	defer w.end()
	return errors.Join(w.commit([]*request{r}), r.err)
}
