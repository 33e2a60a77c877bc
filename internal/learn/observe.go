package learn

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/matter"
)

// sightingsOf folds a class: the latest sighting in each of the latest places.
func (s School) sightingsOf(ctx context.Context, class string) (seen []sighting, err error) {
	for row, err := range s.Ledger.Stream(ctx, classPrefix+class, 0) {
		if err != nil {
			return nil, err
		}
		_ = reduceSightings(&seen, row) // it has no errors
	}
	return seen, nil
}

func reduceSightings(seen *[]sighting, row ledger.Row) error {
	var one sighting
	if json.Unmarshal(row.Extra, &one) == nil {
		*seen = append(slices.DeleteFunc(*seen, func(other sighting) bool { return other.Where == one.Where && (one.Severe || !other.Severe) }), one)
		*seen = (*seen)[max(0, len(*seen)-maxCited):]
	}
	return nil
}

// Observe records one failure of a class. It returns the proposal that this opened, or nil.
func (s School) Observe(ctx context.Context, class string, o Observation) (*matter.Matter, error) {
	if err := cmp.Or(s.installed(), CheckName(class)); err != nil {
		return nil, err
	}
	if blank(o.Where) || blank(o.What) {
		return nil, fault.Input(`an observation says where and what: --in TASK-CALC-001 --what "committed with --no-verify"`)
	}
	o.Where, o.What = short(o.Where), short(o.What)
	if _, err := s.Ledger.Append(ctx, nil, s.entry(sighting{Observation: o, Class: class})); err != nil {
		return nil, err
	}
	return s.consider(ctx, class)
}

// consider opens a proposal for a class that recurs, unless it has ever had one.
func (s School) consider(ctx context.Context, class string) (*matter.Matter, error) {
	seen, err := s.sightingsOf(ctx, class)
	if err != nil || len(seen) == 0 {
		return nil, err
	}
	p := draft(seen, s.Now)
	if p.Name != class || p.Check(s.Now) != nil {
		return nil, nil
	}
	book, dossiers, err := s.book(ctx)
	if err != nil || dossiers[rulePrefix+class] != nil || book.named(class) != nil {
		return nil, err
	}
	m, err := s.put(ctx, p, 0)
	if errors.Is(err, ledger.ErrConflict) {
		return nil, nil // another process has just opened it
	}
	return m, err
}

// Notice records the setbacks that read finds after a seq, and returns the
// proposals that they open. Read also returns the last seq that it looked at.
func (s School) Notice(ctx context.Context, read func(ctx context.Context, after uint64) ([]Setback, uint64, error)) (opened []*matter.Matter, err error) {
	if s.Ledger == nil {
		return nil, nil
	}
	last, err := s.Ledger.Last(ctx, cursor, ledger.Latest)
	if err != nil {
		return nil, err
	}
	var at struct {
		Seq uint64 `json:"seq"`
	}
	_ = json.Unmarshal(last.Extra, &at) // with no row, it starts at the beginning
	setbacks, upTo, err := read(ctx, at.Seq)
	if err != nil || len(setbacks) == 0 {
		return nil, err
	}
	at.Seq = upTo
	entries, classes := []ledger.Entry{{Actor: s.Actor, Op: opRead, Path: cursor, Extra: at}}, map[string]bool{}
	for _, setback := range setbacks {
		for _, seen := range setback.sightings() {
			entries, classes[seen.Class] = append(entries, s.entry(seen)), true
		}
	}
	if _, err := s.Ledger.Append(ctx, ledger.Expect{cursor: last.Seq}, entries...); errors.Is(err, ledger.ErrConflict) {
		return nil, nil // another process has read them
	} else if err != nil {
		return nil, err
	}
	for _, class := range slices.Sorted(maps.Keys(classes)) {
		m, err := s.consider(ctx, class)
		if err != nil {
			return opened, err
		}
		if m != nil {
			opened = append(opened, m)
		}
	}
	return opened, nil
}
