package memory

import (
	"cmp"
	"context"
	"strings"

	"steersman/internal/ledger"
)

// source is what an import needs to know of the other store beforehand.
type source struct {
	ledger.Ledger
	id      string // from its first row, so that a folder and its zip are the same source
	head    ledger.Head
	permits permits
	wanted  map[uint64]bool // rows of memories that pass the filter and are not purged
	purges  int
}

func readSource(ctx context.Context, l ledger.Ledger, filter map[string]string) (s *source, err error) {
	s = &source{Ledger: l, wanted: map[uint64]bool{}}
	if s.head, err = l.Head(ctx, ledger.Latest); err != nil {
		return nil, err
	}
	var lives ledger.Lives
	for row, err := range l.Scan(ctx, "", 0) {
		if err != nil {
			return nil, err
		}
		s.id = cmp.Or(s.id, row.Chain[:16])
		if lives.Add(row); strings.HasPrefix(row.Path, consentFolder) {
			_ = s.permits.reduce(row) // it has no errors
		}
	}
	s.purges = len(lives.Purged)
	for _, life := range lives.At {
		passes := true
		if len(filter) > 0 {
			if passes, err = s.passes(ctx, life.Steps[len(life.Steps)-1].Seq, filter); err != nil {
				return nil, err
			}
		}
		for _, step := range life.Steps {
			s.wanted[step.Seq] = passes
		}
	}
	return s, nil
}

func (s *source) passes(ctx context.Context, seq uint64, filter map[string]string) (bool, error) {
	row, err := s.Row(ctx, seq)
	if err != nil {
		return false, err
	}
	about, body, err := s.version(ctx, row)
	if err != nil && !absent(err) {
		return false, err
	}
	f := frontOf(body)
	has := map[string]string{"kind": about.Kind, "actor": about.Actor, "sync_class": f.SyncClass, "classification": f.Classification}
	for key, value := range filter {
		if Name(has[key]) != Name(value) {
			return false, nil
		}
	}
	return true, nil
}

func (s *source) version(ctx context.Context, row ledger.Row) (About, []byte, error) {
	put, err := Origin(ctx, s, row)
	if err != nil {
		return About{}, nil, err
	}
	body, err := s.Body(ctx, put)
	if err == nil && body == nil {
		err = ledger.ErrNotKept
	}
	return Describe(put, body), body, err
}
