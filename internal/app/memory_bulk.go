package app

import (
	"context"

	"steersman/internal/memory"
	"steersman/internal/progress"
)

// MemoryIngestIn is JSON Lines, and what a line has unless it says otherwise.
type MemoryIngestIn struct {
	Lines   []byte `json:"lines_b64"`
	Actor   string `json:"actor"`
	Kind    string `json:"kind"`
	Channel string `json:"channel"`
}

// MemoryIngest stores many memories, or none.
var MemoryIngest = define("memory ingest", Anyone, func(ctx context.Context, s *Session, in MemoryIngestIn) (memory.Ingested, error) {
	l, err := s.Ledger()
	if err != nil {
		return memory.Ingested{}, err
	}
	by := s.writer(in.Actor)
	ctx = progress.To(ctx, s.Remarks)
	return memory.Ingest(ctx, l, memory.About{Actor: by.Name, Tenant: by.Tenant, Kind: in.Kind, Channel: in.Channel}, in.Lines)
})
