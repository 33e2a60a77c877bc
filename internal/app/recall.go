package app

import (
	"context"
	"time"

	"steersman/internal/ledger"
	"steersman/internal/memory"
	"steersman/internal/progress"
	"steersman/internal/recall"
)

// Recall searches what the caller may see of the store, or summarises it.
var Recall = offer(anyAgent, define("recall", Anyone, func(ctx context.Context, s *Session, in recall.Request) (recall.Answer, error) {
	l, err := s.Ledger()
	if err != nil {
		return recall.Answer{}, err
	}
	return RecallFrom(progress.To(ctx, s.Remarks), l, s.Reader(), in)
}))

// RecallFrom is Recall for a server that has a ledger open, and has authenticated the reader.
func RecallFrom(ctx context.Context, l ledger.Ledger, reader memory.Reader, in recall.Request) (recall.Answer, error) {
	settings, err := recall.LoadSettings()
	if err != nil {
		return recall.Answer{}, err
	}
	return recall.Searcher{Ledger: l, Reader: reader, Open: recall.OpenFiles, Now: time.Now(), Settings: settings}.Recall(ctx, in)
}
