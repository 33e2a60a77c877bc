package memory

import (
	"cmp"
	"context"
	"slices"

	"steersman/internal/fault"
	"steersman/internal/ledger"
)

// Scope is a ledger's memories as one reader may see them, for one request.
type Scope struct {
	l      ledger.Ledger
	reader Reader
	access *Access
}

// As returns the scope of r.
func As(ctx context.Context, l ledger.Ledger, r Reader) (Scope, error) {
	a, err := LoadAccess(ctx, l)
	return Scope{l, r, a}, err
}

// Sees reports whether a row of the log is in the scope.
func (s Scope) Sees(ctx context.Context, row ledger.Row) (bool, error) {
	return s.access.SeesRow(ctx, s.l, s.reader, row)
}

// mustSee refuses a path for what stood there once row at was written.
func (s Scope) mustSee(ctx context.Context, path string, at uint64) error {
	was, err := stateAt(ctx, s.l, path, at)
	if err != nil || was.effect == ledger.Untouched {
		return err
	}
	about, err := describeRow(ctx, s.l, was.row)
	if err != nil {
		return err
	}
	return s.access.mustSee(s.reader, path, about)
}

// View is the package's View, within the scope. Once a memory is known to be
// about a person, that guards its earlier versions too.
func (s Scope) View(ctx context.Context, path string, at uint64) (ledger.Row, []byte, error) {
	if err := s.mustSee(ctx, path, at); err != nil {
		return ledger.Row{}, nil, err
	}
	row, body, err := View(ctx, s.l, path, at)
	if err == nil {
		err = s.access.MustSeeBody(ctx, s.l, s.reader, row, body)
	}
	if err == nil && at != ledger.Latest {
		err = s.mustSeeLater(ctx, path, row)
	}
	if err != nil {
		return ledger.Row{}, nil, err
	}
	return row, body, nil
}

// mustSeeLater holds an old version to where its memory is now, and to the
// first person whom it is known to be about, which no later put can change.
func (s Scope) mustSeeLater(ctx context.Context, path string, row ledger.Row) error {
	about, err := describeFully(ctx, s.l, row)
	if err != nil {
		return err
	}
	now, err := whereNow(ctx, s.l, path, row.Seq, func(later ledger.Row) (err error) {
		if about.Subject == "" && later.Changes()[0].Effect == ledger.Written {
			about, err = describeFully(ctx, s.l, later)
		}
		return err
	})
	if err != nil {
		return err
	}
	return cmp.Or(s.access.mustSee(s.reader, path, about), s.mustSee(ctx, now, ledger.Latest))
}

// Live is the package's Live, within the scope. Unasked counts the memories that
// it leaves out because their person was never asked for consent.
func (s Scope) Live(ctx context.Context, prefix string) (items []Item, unasked int, err error) {
	hidden := map[uint64]About{}
	items, err = liveWhere(ctx, s.l, prefix, func(row ledger.Row) error {
		seen, err := s.Sees(ctx, row)
		if err == nil && !seen {
			hidden[row.Seq], err = describeRow(ctx, s.l, row)
		}
		return err
	})
	items = slices.DeleteFunc(items, func(item Item) bool {
		about, hide := hidden[item.Seq]
		if hide && about.Tenant == s.reader.Tenant && s.access.unasked(about) {
			unasked++
		}
		return hide
	})
	return items, unasked, err
}

// History is the package's History, within the scope.
func (s Scope) History(ctx context.Context, path string) ([]ledger.Row, error) {
	rows, err := History(ctx, s.l, path)
	rows = slices.DeleteFunc(rows, func(row ledger.Row) (hidden bool) {
		if err != nil {
			return true
		}
		var seen bool
		seen, err = s.Sees(ctx, row)
		return !seen
	})
	if err == nil && len(rows) == 0 {
		if err = s.mustSee(ctx, path, ledger.Latest); err == nil {
			err = state{path: path}.mustBeLive()
		}
	}
	return rows, err
}

// Prove proves a row in the scope: a proof holds the whole of its row.
func (s Scope) Prove(ctx context.Context, seq uint64) (ledger.Proof, error) {
	row, err := s.l.Row(ctx, seq)
	if err != nil {
		return ledger.Proof{}, err
	}
	if seen, err := s.Sees(ctx, row); err != nil {
		return ledger.Proof{}, err
	} else if !seen {
		return ledger.Proof{}, fault.Refuse("row %d is not one that %s may read", seq, s.reader.Name).Next("steer memory log lists those that are")
	}
	return s.l.Prove(ctx, seq)
}
