package app

import (
	"context"
	"time"

	"steersman/internal/progress"
	"steersman/internal/recall"
)

// Recall searches what the caller may see of the store, or summarises it.
var Recall = offer(anyAgent, define("recall", Anyone, func(ctx context.Context, s *Session, in recall.Request) (recall.Answer, error) {
	settings, err := recall.LoadSettings()
	if err != nil {
		return recall.Answer{}, err
	}
	l, err := s.Ledger()
	if err != nil {
		return recall.Answer{}, err
	}
	searcher := recall.Searcher{Ledger: l, Reader: s.Reader(), Open: recall.OpenFiles, Now: time.Now(), Settings: settings}
	return searcher.Recall(progress.To(ctx, s.Remarks), in)
}))
