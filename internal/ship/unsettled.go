package ship

import (
	"context"
	"slices"

	"steersman/internal/fault"
	"steersman/internal/task"
)

// Unsettled is the overview of only those tasks that are in flight or need a
// decision. The rows name them, so no other task's file is read. A file can need
// a decision by its own count of route-backs: undecided names those.
func (p *Project) Unsettled(ctx context.Context, undecided []string) (*Overview, error) {
	marks, err := p.marks(ctx)
	if err != nil {
		return nil, err
	}
	b, ids := &Board{marks: marks}, slices.Clone(undecided)
	for path, m := range marks {
		if m.Status == task.ReadyToImplement && m.RoutedBack >= routeBackLimit && m.Decided < m.RoutedBack {
			ids = append(ids, streamID(path))
		}
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if d, err := p.open(ctx, id); err == nil {
			b.Tasks = append(b.Tasks, d.card)
		} else if fault.KindOf(err) == fault.Broken {
			return nil, err
		}
	}
	return p.OverviewOf(ctx, b)
}
