package ledger

import "context"

// Fold returns the state of every stream whose path starts with prefix, keyed
// by path. Reduce must be pure, and S must survive a trip through JSON, since
// states are kept in the cache. Name stands for the reducer: change it whenever
// reduce or S changes.
func Fold[S any](ctx context.Context, l Ledger, name, prefix string, reduce func(*S, Row) error) (map[string]*S, error) {
	states := map[string]*S{}
	for row, err := range l.Scan(ctx, prefix, 0) {
		if err != nil {
			return nil, err
		}
		if states[row.Path] == nil {
			states[row.Path] = new(S)
		}
		if err := reduce(states[row.Path], row); err != nil {
			return nil, err
		}
	}
	return states, nil
}
