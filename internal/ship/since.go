package ship

import (
	"context"
	"time"

	"steersman/internal/ledger"
)

// LastMoved returns the time of a task's last row, or the zero time if it has none.
func (p *Project) LastMoved(ctx context.Context, id string) (time.Time, error) {
	if p.Ledger == nil {
		return time.Time{}, nil
	}
	row, err := p.Ledger.Last(ctx, stream(id), ledger.Latest)
	if err != nil || row.Seq == 0 {
		return time.Time{}, err
	}
	return time.Unix(0, row.Time).UTC(), nil
}
