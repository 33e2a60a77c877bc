package app

import (
	"context"
	"encoding/json"
	"time"

	"steersman/internal/ledger"
	"steersman/internal/memory"
	"steersman/internal/postgres"
	"steersman/internal/progress"
	"steersman/internal/recall"
)

// Recall searches what the caller may see of the store, or summarises it.
var Recall = offer(anyAgent, define("recall", Anyone, func(ctx context.Context, s *Session, in recall.Request) (recall.Answer, error) {
	l, err := s.Ledger()
	if err != nil {
		return recall.Answer{}, err
	}
	return RecallFrom(progress.To(ctx, s.Remarks), l, s.Reader(), nil, in)
}))

// RecallFrom is Recall for a server that has a ledger open, and has authenticated the reader.
func RecallFrom(ctx context.Context, l ledger.Ledger, reader memory.Reader, withholds func(path string) bool, in recall.Request) (recall.Answer, error) {
	settings, err := recall.LoadSettings()
	if err != nil {
		return recall.Answer{}, err
	}
	return recall.Searcher{Ledger: l, Reader: reader, Withholds: withholds, Open: recall.Open, Now: time.Now(), Settings: settings}.Recall(ctx, in)
}

// recallWork is the job that indexes and embeds each tenant's new memories. It
// reads the settings each time, as a recall does; a fault in them stops a node from starting.
func recallWork() (postgres.Work, error) {
	_, err := recall.LoadSettings()
	return postgres.Work{Every: 30 * time.Second, Do: func(ctx context.Context, l *postgres.Ledger, _ json.RawMessage) (any, error) {
		settings, err := recall.LoadSettings()
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, recallTurn)
		defer cancel()
		if err = recall.Prepare(ctx, l, settings); ctx.Err() != nil {
			return nil, nil // the next goes on from there
		}
		return nil, err
	}}, err
}

// recallTurn ends a job before the next is queued, so that one tenant's backlog holds one worker.
const recallTurn = 25 * time.Second
