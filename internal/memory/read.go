package memory

import (
	"context"
	"maps"
	"slices"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/ledger"
)

// state is what a path held at some seq.
type state struct {
	path    string
	version uint64     // of its stream
	row     ledger.Row // the last that had an effect
	effect  ledger.Effect
}

func stateAt(ctx context.Context, l ledger.Ledger, path string, at uint64) (s state, err error) {
	if err := CheckPath(path); err != nil {
		return s, err
	}
	return lastChange(ctx, l, path, at)
}

func lastChange(ctx context.Context, l ledger.Ledger, path string, at uint64) (s state, err error) {
	for s.path = path; ; at = s.row.Seq - 1 {
		if s.row, err = l.Last(ctx, path, at); err != nil || s.row.Seq == 0 {
			return s, err
		}
		s.version = max(s.version, s.row.Seq)
		if s.effect = s.row.EffectOn(path); s.effect != ledger.Untouched {
			return s, nil
		}
	}
}

func (s state) mustBeLive() error {
	switch s.effect {
	case ledger.Written:
		return nil
	case ledger.MovedAway:
		to := s.row.Changes()[1].Path
		return fault.Refuse("%s was moved to %s by row %d", s.path, to, s.row.Seq).Next("steer memory view %s", to)
	case ledger.Deleted:
		return fault.Refuse("%s was deleted by row %d", s.path, s.row.Seq).Next("steer memory view %s --at %d", s.path, s.row.Seq-1)
	case ledger.Purged:
		return purged(s.path, s.row)
	}
	return fault.Input("there is no memory at %s", s.path).Next("steer memory list")
}

func purged(path string, purge ledger.Row) error {
	return fault.Refuse("%s: %w by row %d", path, ledger.ErrPurged, purge.Seq).Next("steer memory history %s", path)
}

// View returns a memory as it was once row at was written, which may be
// ledger.Latest, and the row that made it so.
func View(ctx context.Context, l ledger.Ledger, path string, at uint64) (ledger.Row, []byte, error) {
	if at != ledger.Latest {
		if _, err := l.Row(ctx, at); err != nil {
			return ledger.Row{}, nil, err
		}
	}
	s, err := stateAt(ctx, l, path, at)
	if err == nil && s.effect == ledger.Untouched && at != ledger.Latest {
		err = fault.Input("there was no memory at %s as of row %d", path, at).Next("steer memory history %s", path)
	}
	if err == nil {
		err = s.mustBeLive()
	}
	if err == nil {
		_, err = whereNow(ctx, l, path, s.row.Seq, func(ledger.Row) error { return nil })
	}
	if err != nil {
		return ledger.Row{}, nil, err
	}
	body, err := l.Body(ctx, s.row)
	return s.row, body, err
}

// whereNow follows a memory through its later rows, and visits each. It fails at a
// purge, which withdraws every earlier version, even one whose bytes another memory keeps.
func whereNow(ctx context.Context, l ledger.Ledger, path string, seq uint64, visit func(ledger.Row) error) (string, error) {
	for row, err := range l.Stream(ctx, path, seq) {
		if err == nil {
			err = visit(row)
		}
		if err != nil {
			return "", err
		}
		switch row.EffectOn(path) {
		case ledger.Purged:
			return "", purged(path, row)
		case ledger.MovedAway:
			return whereNow(ctx, l, row.Changes()[1].Path, row.Seq, visit)
		}
	}
	return path, nil
}

// History returns, oldest first, the rows of a path, and for each memory that
// was moved there, its rows under its earlier paths.
func History(ctx context.Context, l ledger.Ledger, path string) ([]ledger.Row, error) {
	if err := CheckPath(path); err != nil {
		return nil, err
	}
	rows := map[uint64]ledger.Row{}
	var moves []ledger.Row
	take := func(row ledger.Row, path string) {
		if _, seen := rows[row.Seq]; !seen && row.Path != path {
			moves = append(moves, row)
		}
		rows[row.Seq] = row
	}
	for row, err := range l.Stream(ctx, path, 0) {
		if err != nil {
			return nil, err
		}
		take(row, path)
	}
	for ; len(moves) > 0; moves = moves[1:] {
		for from, seq := moves[0].Path, moves[0].Seq; ; {
			row, err := l.Last(ctx, from, seq-1)
			if err != nil {
				return nil, err
			}
			if row.Seq == 0 || row.EffectOn(from) == ledger.MovedAway { // before that, it was another memory
				break
			}
			take(row, from)
			if seq = row.Seq; row.Path != from {
				break
			}
		}
	}
	if len(rows) == 0 {
		return nil, state{path: path}.mustBeLive()
	}
	history := make([]ledger.Row, 0, len(rows))
	for _, seq := range slices.Sorted(maps.Keys(rows)) {
		history = append(history, rows[seq])
	}
	return history, nil
}

// Item is a live memory.
type Item struct {
	Path   string `json:"path"`
	Seq    uint64 `json:"seq"` // the row that put or moved it there
	SHA256 string `json:"content_sha256"`
}

// liveWhere lists, by path, the live memories whose path starts with prefix.
// It shows visit every row that wrote such a path.
func liveWhere(ctx context.Context, l ledger.Ledger, prefix string, visit func(ledger.Row) error) ([]Item, error) {
	live := map[string]Item{}
	for row, err := range l.Scan(ctx, "", 0) { // a memory may have been moved in from anywhere
		if err != nil {
			return nil, err
		}
		for _, c := range row.Changes() {
			if c.Effect == ledger.Written && strings.HasPrefix(c.Path, prefix) {
				if err := visit(row); err != nil {
					return nil, err
				}
				live[c.Path] = Item{c.Path, row.Seq, row.ContentSHA256}
			} else if c.Effect != ledger.Untouched {
				delete(live, c.Path)
			}
		}
	}
	items := slices.AppendSeq(make([]Item, 0, len(live)), maps.Values(live))
	slices.SortFunc(items, func(a, b Item) int { return strings.Compare(a.Path, b.Path) })
	return items, nil
}

func (s state) hasVersions() bool { return s.effect == ledger.Written || s.effect == ledger.Deleted }
