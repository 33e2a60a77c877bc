package recall

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/memory"
	"steersman/internal/postgres"
	"steersman/internal/recall/words"
	"steersman/internal/verdict"
)

// One transaction indexes at most this many rows, and stops at this many bytes of text.
const stepRows, stepBytes = 2048, 8 << 20

func incomplete() error {
	return fault.Break("recall's index in the database lacks some of its rows").
		Next("TRUNCATE steer.recall, steer.recall_records, steer.recall_ends, steer.recall_terms; it is then made again")
}

// catchUp indexes the log as far as it goes now. Any number of nodes may do so at
// once: of those that take the same step one writes it, and all read it back.
func (x *tables) catchUp(ctx context.Context) error {
	head, err := x.ledger.Head(ctx, ledger.Latest)
	var last latest
	var analyser words.Analyser
	for first := true; err == nil; first = false {
		var epoch int64
		var upto uint64
		var records int
		err = x.ledger.Send(ctx, func(b *pgx.Batch) {
			b.Queue("INSERT INTO steer.recall (upto) SELECT 0 WHERE NOT EXISTS (SELECT FROM steer.recall) ON CONFLICT DO NOTHING")
			postgres.EachRow(b.Queue("SELECT epoch, upto, records FROM steer.recall"), func() {}, &epoch, &upto, &records)
		})
		if first {
			x.epoch = epoch
		}
		if err == nil {
			err = x.refresh(ctx, upto, records)
		}
		if err != nil || upto >= head.Size {
			break
		}
		s := &step{tables: x, last: &last, analyser: &analyser, pages: map[int]page{}, keys: map[int64]int{}, threads: map[uint64]stored{}}
		if err = s.read(ctx, min(head.Size, upto+stepRows)); err == nil {
			err = s.write(ctx)
		}
	}
	return err
}

// latest finds the last indexed record with a key, and the last of a channel.
type latest struct {
	keys     map[int64]int
	channels map[uint64]int
	known    int
}

func (l *latest) learn(records []stored) {
	if l.keys == nil {
		l.keys, l.channels = make(map[int64]int, len(records)), map[uint64]int{}
	}
	for ; l.known < len(records); l.known++ {
		r := &records[l.known]
		if l.keys[r.key] = l.known; r.Channel != "" {
			l.channels[threadKey(&r.About)] = l.known
		}
	}
}

// step is what some rows add to the index.
type step struct {
	*tables
	last     *latest
	analyser *words.Analyser
	to       uint64
	keys     map[int64]int     // the live record of each key that the step has met, or -1
	threads  map[uint64]stored // its last record in each channel
	pages    map[int]page

	added struct {
		seqs, times, keys []int64
		threads, lengths  []int32
		traits            []int16
		labels            [][]byte
		sources, vectors  []string
	}
	endSeqs []uint64
	ended   []int
}

// telling leaves out a node's own rows, which are most of a busy log, unless they may be verdicts.
const telling = `SELECT array(SELECT generate_series($1::bigint + 1, $2::bigint) EXCEPT SELECT seq FROM steer.rows
	WHERE seq > $1 AND seq <= $2 AND NOT bodily AND starts_with(path, 'audit/') AND position($3::bytea IN payload) = 0 ORDER BY 1)`

func (s *step) read(ctx context.Context, to uint64) error {
	var seqs []uint64
	err := s.send(ctx, func(b *pgx.Batch) {
		postgres.EachRow(b.Queue(telling, s.upto, to, []byte(verdict.Op)), func() {}, &seqs)
	})
	if err != nil {
		return err
	}
	l, err := s.ledger.Prefetch(ctx, seqs)
	for size := 0; err == nil && len(seqs) > 0 && size < stepBytes; seqs = seqs[1:] {
		var row ledger.Row
		if row, err = l.Row(ctx, seqs[0]); err != nil {
			break
		}
		e := EventOf(row)
		for _, key := range e.Ends {
			s.end(int64(hash(key)), row.Seq)
		}
		if e.Starts != nil {
			err = s.add(ctx, l, e.Starts)
			size += len(e.Starts.Text)
		}
	}
	if s.to = to; len(seqs) > 0 {
		s.to = seqs[0] - 1
	}
	return err
}

func (s *step) end(key int64, seq uint64) {
	n, met := s.keys[key]
	if !met {
		s.last.learn(s.records)
		if n, met = s.last.keys[key]; !met || s.records[n].Ended != 0 {
			return
		}
	}
	if s.keys[key] = -1; n >= 0 {
		s.endSeqs, s.ended = append(s.endSeqs, seq), append(s.ended, n)
	}
}

func (s *step) add(ctx context.Context, l ledger.Ledger, r *Record) error {
	err := r.Fill(ctx, l)
	if err != nil && !errors.Is(err, errUnread) {
		return err
	}
	n, a, source := len(s.records)+len(s.added.seqs), Analyse(s.analyser, r), ""
	one := stored{Entry: Entry{About: r.About, Path: r.Path}, thread: int32(n), length: int32(a.Length)}
	if err != nil {
		one.length = unread
	}
	if r.Key != "" {
		one.key = int64(hash(r.Key))
		s.keys[one.key] = n
	}
	if r.Channel != "" {
		s.join(&one)
	}
	switch {
	case r.embedded() == "":
	case r.Key == r.Path:
		source = r.Row.ContentSHA256 // by which a purge finds its vector
	default:
		source = r.Row.Chain
	}
	if s.pages[n/pageSize] == nil {
		s.pages[n/pageSize] = page{}
	}
	s.pages[n/pageSize].add(n, a.Terms)
	c := &s.added
	c.seqs, c.times, c.keys = append(c.seqs, int64(r.Row.Seq)), append(c.times, r.Time), append(c.keys, one.key)
	c.threads, c.lengths, c.traits = append(c.threads, one.thread), append(c.lengths, one.length), append(c.traits, int16(a.Traits))
	c.labels, c.sources, c.vectors = append(c.labels, one.joinedLabels()), append(c.sources, source), append(c.vectors, halfvec(a.Vector))
	return nil
}

// join puts a record in the thread of its channel's last, if that is recent enough.
func (s *step) join(r *stored) {
	key := threadKey(&r.About)
	before, met := s.threads[key]
	if s.last.learn(s.records); !met {
		var n int
		if n, met = s.last.channels[key]; met {
			before = s.records[n]
		}
	}
	if met && time.Duration(r.Time-before.Time).Abs() <= ThreadGap {
		r.thread = before.thread
	}
	s.threads[key] = *r
}

// writeStep adds nothing unless the index still ends where the step starts.
const writeStep = `WITH moved AS (
	UPDATE steer.recall SET upto = $3, records = records + cardinality($5::bigint[]) WHERE epoch = $1 AND upto = $2 RETURNING 1
), added AS (
	INSERT INTO steer.recall_records (n, seq, time, key, thread, length, traits, labels, source, vector)
	SELECT generate_series($4::integer, $4 + cardinality($5) - 1), unnest($5), unnest($6::bigint[]), unnest($7::bigint[]), unnest($8::integer[]),
		unnest($9::integer[]), unnest($10::smallint[]), unnest($11::bytea[]), unnest($12::text[]), unnest($13::text[])::halfvec FROM moved
), ended AS (
	INSERT INTO steer.recall_ends (seq, n) SELECT unnest($14::bigint[]), unnest($15::integer[]) FROM moved
), merged AS (
	DELETE FROM steer.recall_terms WHERE page = $16 AND EXISTS (SELECT FROM moved)
) INSERT INTO steer.recall_terms (page, terms) SELECT unnest($17::integer[]), unnest($18::text[])::tsvector FROM moved`

// write stores the step. A page grows in parts, which the step that fills it merges.
func (s *step) write(ctx context.Context) error {
	c, first, merged := &s.added, len(s.records), -1
	earlier := map[int][]string{}
	if first%pageSize > 0 && first%pageSize+len(c.seqs) >= pageSize {
		var part string
		merged = first / pageSize
		err := s.send(ctx, func(b *pgx.Batch) {
			postgres.EachRow(b.Queue("SELECT terms::text FROM steer.recall_terms WHERE page = $1", merged), func() { earlier[merged] = append(earlier[merged], part) }, &part)
		})
		if err != nil {
			return err
		}
	}
	var pages []int
	var parts []string
	for number, p := range s.pages {
		for _, part := range p.tsvectors(earlier[number]) {
			pages, parts = append(pages, number), append(parts, part)
		}
	}
	return s.send(ctx, func(b *pgx.Batch) {
		b.Queue(writeStep, s.epoch, s.upto, s.to, first, append([]int64{}, c.seqs...), c.times, c.keys, c.threads, c.lengths, c.traits, c.labels, c.sources, c.vectors,
			s.endSeqs, s.ended, merged, pages, parts)
	})
}

const (
	lackingVectors = `SELECT n, source FROM steer.recall_records r WHERE n < $1 AND source <> ''
		AND (SELECT space = $2 AND $3 IN (size, 0) FROM steer.recall_vectors v WHERE v.source = r.source) IS NOT TRUE ORDER BY n`
	writeVectors = `WITH unpurged AS (SELECT FROM steer.recall WHERE epoch = $1 FOR UPDATE)
		INSERT INTO steer.recall_vectors (source, space, size, vector) SELECT unnest($2::text[]), $3, $4, unnest($5::text[])::halfvec FROM unpurged
		ON CONFLICT (tenant, source) DO UPDATE SET space = excluded.space, size = excluded.size, vector = excluded.vector`
)

// Embed implements Index.
func (x *tables) Embed(ctx context.Context, e *Endpoint, size int) error {
	var n int
	var source string
	var lacking []uint64
	sourceOf, met := map[uint64]string{}, map[string]bool{}
	err := x.send(ctx, func(b *pgx.Batch) {
		postgres.EachRow(b.Queue(lackingVectors, len(x.records), e.Space(), size), func() {
			if x.live[n] && !met[source] {
				lacking, sourceOf[x.records[n].Seq], met[source] = append(lacking, x.records[n].Seq), source, true
			}
		}, &n, &source)
	})
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(lacking, e.Batch) {
		found, err := e.vectorsOf(ctx, x.ledger, batch, size)
		if err != nil {
			return err
		}
		var sources, vectors []string
		for i, vector := range found {
			if vector != nil {
				sources, vectors, size = append(sources, sourceOf[batch[i]]), append(vectors, halfvec(vector)), len(vector)
			}
		}
		if err := x.send(ctx, func(b *pgx.Batch) { b.Queue(writeVectors, x.epoch, sources, e.Space(), size, vectors) }); err != nil {
			return err
		}
	}
	x.space = e.Space()
	return nil
}

// Prepare indexes and embeds what a tenant's log has gained, so that a recall finds
// little left to do. It is safe to repeat, and on several nodes at once. An
// endpoint is sent only what the team's owner may read.
func Prepare(ctx context.Context, l *postgres.Ledger, settings Settings) error {
	head, err := l.Head(ctx, ledger.Latest)
	if err != nil {
		return err
	}
	var settled string
	goal := fmt.Sprint(head.Size)
	if settings.Embeddings != nil {
		goal += " " + settings.Embeddings.Space()
	}
	err = l.Send(ctx, func(b *pgx.Batch) { postgres.EachRow(b.Queue("SELECT settled FROM steer.recall"), func() {}, &settled) })
	if err != nil || settled == goal {
		return err
	}
	in := &inquiry{Searcher: Searcher{Ledger: l, Reader: memory.Reader{Owner: true}, Open: Open}}
	err = in.run(ctx, func() error {
		if settings.Embeddings == nil {
			return nil
		}
		return in.index.Embed(ctx, settings.Embeddings, 0)
	})
	if err != nil {
		return err
	}
	return l.Send(ctx, func(b *pgx.Batch) { b.Queue("UPDATE steer.recall SET settled = $1", goal) })
}
