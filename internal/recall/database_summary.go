package recall

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"steersman/internal/ledger"
	"steersman/internal/memory"
	"steersman/internal/postgres"
	"steersman/internal/verdict"
)

// covers names a summary by the live rows that it is made from. A reader gets a
// stored one only if they may see exactly those rows now, so nothing has to be
// called back when a consent, a grant or a memory ends.
func covers(seqs []uint64) string {
	data := make([]byte, 0, 8*len(seqs))
	for _, seq := range seqs {
		data = binary.BigEndian.AppendUint64(data, seq)
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// queued returns what the queue has made of these rows, if it has, with its quotes proved anew.
func (in *inquiry) queued(ctx context.Context, seqs []uint64) (g *gist, err error) {
	x, ok := in.index.(*tables)
	if !ok {
		return nil, nil
	}
	var data []byte
	err = x.send(ctx, func(b *pgx.Batch) {
		postgres.EachRow(b.Queue("SELECT gist FROM steer.recall_summaries WHERE covers = $1", covers(seqs)), func() {}, &data)
	})
	if err != nil || json.Unmarshal(data, &g) != nil || g == nil || len(g.Rows) == 0 {
		return nil, err
	}
	for _, seq := range g.Quoted {
		if shown, err := in.quote(ctx, g, seq); !shown {
			return nil, err
		}
	}
	return g, nil
}

const writeGist = `WITH unpurged AS (SELECT FROM steer.recall WHERE epoch = $1 FOR UPDATE)
	INSERT INTO steer.recall_summaries (covers, gist) SELECT $2, $3 FROM unpurged ON CONFLICT DO NOTHING`

// Summarise works out the latest summary of each of a tenant's scopes, for its owner
// and for a member with no grant, from whom the node withholds some paths. It drops
// those that no longer stand. It is safe to repeat, to cut short, and on several nodes at once.
func Summarise(ctx context.Context, l *postgres.Ledger, withholds func(path string) bool) error {
	head, err := l.Head(ctx, ledger.Latest)
	if err != nil {
		return err
	}
	var epoch int64
	var done uint64
	err = l.Send(ctx, func(b *pgx.Batch) {
		postgres.EachRow(b.Queue("SELECT epoch, summarised FROM steer.recall"), func() {}, &epoch, &done)
	})
	if err != nil || done == head.Size {
		return err
	}
	const mark = "UPDATE steer.recall SET summarised = $1 WHERE epoch = $2"
	var news []uint64
	err = l.Send(ctx, func(b *pgx.Batch) {
		postgres.EachRow(b.Queue(telling, done, head.Size, []byte(verdict.Op)), func() {}, &news)
	})
	if err != nil {
		return err
	} else if len(news) == 0 && done < head.Size { // claims and principals change no summary
		return l.Send(ctx, func(b *pgx.Batch) { b.Queue(mark, head.Size, epoch) })
	}
	var name string
	stands := map[string]bool{} // has a key for each stored summary
	err = l.Send(ctx, func(b *pgx.Batch) {
		postgres.EachRow(b.Queue("SELECT covers FROM steer.recall_summaries"), func() { stands[name] = false }, &name)
	})
	for _, s := range []Searcher{{Reader: memory.Reader{Owner: true}}, {Withholds: withholds}} {
		if s.Ledger, s.Open = l, Open; err == nil {
			in := &inquiry{Searcher: s}
			err = in.run(ctx, func() error { return in.storeSummaries(ctx, stands) })
		}
	}
	if err != nil {
		return err
	}
	maps.DeleteFunc(stands, func(_ string, stands bool) bool { return stands })
	return l.Send(ctx, func(b *pgx.Batch) {
		b.Queue(mark, head.Size, epoch) // first, as a purge locks in this order
		b.Queue("DELETE FROM steer.recall_summaries WHERE covers = ANY ($1)", slices.Collect(maps.Keys(stands)))
	})
}

// storeSummaries stores those of one reader that are not stored yet, and marks all that stand.
func (in *inquiry) storeSummaries(ctx context.Context, stands map[string]bool) error {
	for _, kind := range []string{"task", "subject", "channel", "week"} {
		scopes, err := in.scopes(ctx, kind, "")
		if err != nil {
			return err
		}
		for _, events := range scopes {
			seqs := liveOf(events)
			name := covers(seqs)
			if _, stored := stands[name]; !stored {
				if err := in.storeSummary(ctx, name, seqs); err != nil {
					return err
				}
			}
			stands[name] = true
		}
	}
	return nil
}

// storeSummary leaves to each request one that met a damaged or ended row, so that its reader is told.
func (in *inquiry) storeSummary(ctx context.Context, name string, seqs []uint64) error {
	g, whole, err := in.distil(ctx, seqs)
	if err != nil || !whole {
		return err
	}
	data, _ := json.Marshal(g) // numbers and strings
	x := in.index.(*tables)
	return x.send(ctx, func(b *pgx.Batch) { b.Queue(writeGist, x.epoch, name, data) })
}
