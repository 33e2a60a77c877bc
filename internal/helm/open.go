package helm

import (
	"context"

	"steersman/internal/loop"
)

// OpenLoops returns those of goals and of tasks, by id. It needs no checkout, and writes nothing.
func (h *Helm) OpenLoops(ctx context.Context) (map[string]*loop.Loop, error) {
	ids, err := h.ids(ctx, false)
	if err != nil {
		return nil, err
	}
	open := map[string]*loop.Loop{}
	for _, id := range ids {
		r, err := h.load(ctx, id)
		if err != nil {
			return nil, err
		}
		if r.Open() {
			open[id] = &r.Loop
		}
	}
	return open, nil
}
