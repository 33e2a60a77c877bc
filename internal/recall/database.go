package recall

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"steersman/internal/ledger"
	"steersman/internal/postgres"
	"steersman/internal/recall/words"
	"steersman/internal/text"
)

// tables is the index of a tenant in PostgreSQL, which all nodes share. The
// terms and vectors stay there; the rest of each record is read for one use.
type tables struct {
	ledger  *postgres.Ledger
	epoch   int64  // a purge moves it on, and empties the index
	upto    uint64 // the last row that is indexed
	records []stored
	fetched map[lexeme][]posting
	space   string // of an endpoint's vectors, once Embed has them all
	view
}

// stored is a row of steer.recall_records.
type stored struct {
	Entry
	key            int64
	thread, length int32
	traits         int16
}

// unread is the length of a record whose text could not be read.
const unread = -1

// Open is the Opener of the index that belongs with a ledger: in the database that it is in, or else in the user's cache.
func Open(ctx context.Context, l ledger.Ledger, sight Sight) (Index, error) {
	tenant, ok := l.(*postgres.Ledger)
	if !ok {
		return OpenFiles(ctx, l, sight)
	}
	x := &tables{ledger: tenant, fetched: map[lexeme][]posting{}}
	if err := x.catchUp(ctx); err != nil {
		return nil, err
	}
	x.view = newView(len(x.records), x.having)
	for n := range x.records {
		r := &x.records[n]
		x.admitted[n] = r.Tenant == sight.Tenant && (r.Subject == "" || sight.Subject(r.Subject)) && (sight.Path == nil || sight.Path(r.Path))
		switch {
		case r.Ended != 0 || !x.admitted[n]:
		case r.length == unread || slices.Contains(sight.Damaged, r.Seq):
			x.damaged = append(x.damaged, r.Seq)
		default:
			x.enliven(n, uint32(r.thread), uint32(r.length))
		}
	}
	return x, nil
}

// errEmptied means that a purge has emptied the index since it was opened.
var errEmptied = errors.New("the index was emptied")

// send runs statements, and fails with errEmptied if they may have met an index that is not the one opened.
func (x *tables) send(ctx context.Context, fill func(*pgx.Batch)) error {
	var same bool
	err := x.ledger.Send(ctx, func(b *pgx.Batch) {
		// Every tenant's share of a table is guessed alike, and a large one would be sorted on disk.
		b.Queue("SELECT set_config('enable_bitmapscan', 'off', true)")
		fill(b)
		postgres.EachRow(b.Queue("SELECT EXISTS (SELECT FROM steer.recall WHERE epoch = $1 AND upto >= $2)", x.epoch, x.upto), func() {}, &same)
	})
	if err == nil && !same {
		return errEmptied
	}
	return err
}

// refresh reads the records that have been indexed, or have ended, since it last ran.
func (x *tables) refresh(ctx context.Context, upto uint64, records int) error {
	var r stored
	var labels pgtype.DriverBytes
	var n int
	var seq uint64
	x.records = slices.Grow(x.records, max(0, records-len(x.records)))
	err := x.send(ctx, func(b *pgx.Batch) {
		postgres.EachRow(b.Queue("SELECT seq, time, key, thread, length, traits, labels FROM steer.recall_records WHERE n >= $1 AND n < $2 ORDER BY n", len(x.records), records), func() {
			r.setLabels(string(labels))
			x.records = append(x.records, r)
		}, &r.Seq, &r.Time, &r.key, &r.thread, &r.length, &r.traits, &labels)
		postgres.EachRow(b.Queue("SELECT seq, n FROM steer.recall_ends WHERE seq > $1 AND seq <= $2", x.upto, upto), func() {
			if n < len(x.records) { // else the index was emptied
				x.records[n].Ended = seq
			}
		}, &seq, &n)
	})
	if x.upto = upto; err == nil && len(x.records) != records {
		return incomplete()
	}
	return err
}

func (r *stored) labels() []*string {
	return []*string{&r.Path, &r.Actor, &r.Kind, &r.Channel, &r.Task, &r.Subject, &r.Tenant}
}

// labelEnd is a byte that no UTF-8 has. A label may hold any other, and so is no text to PostgreSQL.
const labelEnd = "\xff"

func (r *stored) setLabels(joined string) {
	for _, label := range r.labels() {
		*label, joined, _ = strings.Cut(joined, labelEnd)
	}
}

func (r *stored) joinedLabels() (joined []byte) {
	for _, label := range r.labels() {
		joined = append(append(joined, text.Clip(*label, maxLabel)...), labelEnd...)
	}
	return joined
}

// fetch reads the postings of those terms that it has not read yet.
func (x *tables) fetch(ctx context.Context, terms []string) error {
	var wanted []string
	for _, term := range terms {
		if l := lexemeOf(term); x.fetched[l] == nil {
			x.fetched[l], wanted = []posting{}, append(wanted, string(l[:]))
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	var page int
	var found string
	return x.send(ctx, func(b *pgx.Batch) {
		postgres.EachRow(b.Queue("SELECT page, ts_filter(setweight(terms, 'A', $1), '{a}')::text FROM steer.recall_terms", wanted), func() {
			for l, position := range positionsIn(found) {
				if record := page*pageSize + position/countsPerRecord; record < len(x.records) {
					x.fetched[l] = append(x.fetched[l], posting{uint32(record), uint16(position % countsPerRecord)})
				}
			}
		}, &page, &found)
	})
}

func (x *tables) having(term string) iter.Seq2[int, uint16] {
	return func(yield func(int, uint16) bool) {
		for _, at := range x.fetched[lexemeOf(term)] {
			if !yield(int(at.record), at.count) {
				return
			}
		}
	}
}

// Has implements Index.
func (x *tables) Has(ctx context.Context, terms []string) ([]bool, error) {
	if err := x.fetch(ctx, terms); err != nil {
		return nil, err
	}
	return x.has(terms), nil
}

// List implements Index.
func (x *tables) List(_ context.Context, f Filter, visit func(Entry)) error {
	for n := range x.records {
		if r := &x.records[n]; x.admitted[n] && f.Passes(&r.About) {
			visit(r.Entry)
		}
	}
	return nil
}

// The scans are exact. An approximate index would span tenants, and could not be
// held to one reader's sight without losing some of the nearest.
const (
	builtInProducts = "SELECT array(SELECT (vector <#> (SELECT $1::text::halfvec))::real FROM steer.recall_records WHERE n < $2 ORDER BY n)"
	modelProducts   = `SELECT array(SELECT coalesce((SELECT v.vector <#> (SELECT $1::text::halfvec) FROM steer.recall_vectors v
		WHERE v.source = r.source AND space = $3 AND size = $4), 0)::real FROM steer.recall_records r WHERE n < $2 ORDER BY n)`
)

// Search implements Index.
func (x *tables) Search(ctx context.Context, p Probe) (Pool, error) {
	m := measures{make([]float32, len(x.records)), make([]bool, len(x.records)), func(n int) *Candidate {
		r := &x.records[n]
		return &Candidate{Seq: r.Seq, Path: r.Path, Time: r.Time, Traits: Traits(r.traits)}
	}}
	terms := make([]string, len(p.Terms))
	for i, term := range p.Terms {
		terms[i] = term.Text
	}
	var negated []float32 // which is how pgvector gives an inner product
	err := x.fetch(ctx, terms)
	if err == nil && p.Vector != nil {
		sql, args := builtInProducts, []any{halfvec(p.Vector), len(x.records)}
		if x.space != "" {
			sql, args = modelProducts, append(args, x.space, len(p.Vector))
		}
		err = x.send(ctx, func(b *pgx.Batch) { postgres.EachRow(b.Queue(sql, args...), func() {}, &negated) })
	}
	if err != nil {
		return Pool{}, err
	}
	for n, product := range negated {
		m.cosines[n] = -product / (words.Scale * words.Scale)
	}
	for n := range x.records {
		m.passes[n] = p.Filter.Passes(&x.records[n].About)
	}
	return x.pool(p, m), nil
}

// halfvec writes a packed vector as pgvector reads it. A half float holds each of its bytes exactly.
func halfvec(packed []byte) string {
	text := make([]byte, 0, 4*len(packed)+1)
	for _, x := range packed {
		text = strconv.AppendInt(append(text, ','), int64(int8(x)), 10)
	}
	text[0] = '['
	return string(append(text, ']'))
}

// Close implements Index. No connection is held between calls.
func (x *tables) Close() error { return nil }

// readAhead returns l, ready to give these rows and their bodies with few round trips.
func readAhead(ctx context.Context, l ledger.Ledger, seqs []uint64) (ledger.Ledger, error) {
	if tenant, ok := l.(*postgres.Ledger); ok {
		return tenant.Prefetch(ctx, seqs)
	}
	return l, nil
}
