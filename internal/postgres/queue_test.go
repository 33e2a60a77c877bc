//go:build unix

package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"testing"
	"time"

	"steersman/internal/postgres/pgtest"
)

func startQueue(t *testing.T, db *DB, home string, works map[string]Work) *Queue {
	q := must(db.StartQueue(t.Context(), home, 4, works, slog.New(slog.DiscardHandler)))
	t.Cleanup(q.Stop)
	return q
}

func TestJobsReachTheirNodeAndTenant(t *testing.T) {
	t.Parallel()
	ctx, url, ticked := t.Context(), pgtest.URL(t), make(chan string, 100)
	var queues []*Queue
	for _, home := range []string{"aa", "bb"} {
		db := open(t, url)
		must(db.CreateTenant(ctx, "a"))
		must(db.CreateTenant(ctx, "b"))
		queues = append(queues, startQueue(t, db, home, map[string]Work{
			"where": {Do: func(_ context.Context, l *Ledger, args json.RawMessage) (any, error) {
				return home + " " + l.Tenant() + " " + string(args), nil
			}},
			"tick": {Every: time.Hour, Do: func(_ context.Context, l *Ledger, _ json.RawMessage) (any, error) {
				ticked <- l.Tenant()
				return nil, nil
			}},
		}))
	}
	var answer string
	job := Job{Name: "where", Tenant: "b", Args: []byte("7")}
	if must(0, queues[0].Ask(ctx, job, "bb", &answer)); answer != "bb b 7" {
		t.Errorf("at bb: %q", answer)
	}
	if must(0, queues[0].Ask(ctx, job, "", &answer)); answer[2:] != " b 7" {
		t.Errorf("anywhere: %q", answer)
	}
	if first, second := <-ticked, <-ticked; first == second {
		t.Errorf("the ticks were for %s and %s", first, second)
	}
	if err := queues[0].Ask(ctx, job, "cc", &answer); !errors.Is(err, ErrNotTaken) {
		t.Errorf("at a node that is gone: %v", err)
	}
}
