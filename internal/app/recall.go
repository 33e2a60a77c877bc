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
	"steersman/internal/team"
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

// recallWork returns the jobs that index, embed and summarise each tenant's new memories. The
// first reads the settings each time, as a recall does; a fault in them stops a node from starting.
func recallWork() (indexing, summaries postgres.Work, err error) {
	_, err = recall.LoadSettings()
	indexing = inTurns(func(ctx context.Context, l *postgres.Ledger) error {
		settings, err := recall.LoadSettings()
		if err != nil {
			return err
		}
		return recall.Prepare(ctx, l, settings)
	})
	summaries = inTurns(func(ctx context.Context, l *postgres.Ledger) error {
		return recall.Summarise(ctx, l, team.Withholds("member"))
	})
	return indexing, summaries, err
}

// inTurns is periodic work that can be cut short: the next turn goes on from there.
func inTurns(do func(context.Context, *postgres.Ledger) error) postgres.Work {
	return postgres.Work{Every: 30 * time.Second, Do: func(ctx context.Context, l *postgres.Ledger, _ json.RawMessage) (any, error) {
		ctx, cancel := context.WithTimeout(ctx, recallTurn)
		defer cancel()
		if err := do(ctx, l); ctx.Err() == nil {
			return nil, err
		}
		return nil, nil
	}}
}

// recallTurn ends a job before the next is queued, so that one tenant's backlog holds one worker.
const recallTurn = 25 * time.Second
