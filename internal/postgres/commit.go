package postgres

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"steersman/internal/fault"
	"steersman/internal/ledger"
)

const (
	// maxVersions bounds how many streams' versions a committer remembers.
	maxVersions = 1024
	// purgeTime bounds a commit with a purge in it, which reads every memory's rows.
	purgeTime = 10 * time.Minute
)

// state is as much of a log as a batch needs to know.
type state struct {
	tip      ledger.Tip
	versions map[string]uint64
	bodies   map[string]bool // the hashes that have a record
	live     liveSet
}

// plan is what a batch adds to the tables.
type plan struct {
	was []byte // the tip that it follows

	seqs  []int64
	paths []string
	// Each row's payload and then its hashes follow one another in blob. As
	// arrays of their own, they would be copied several times on either side.
	blob                            []byte
	starts, payloadSizes, hashSizes []int32
	targets                         []string // of moves, which are in two streams
	targetSeqs                      []int64
	bodily                          []bool
	bodies                          map[string]*ledger.Draft
	liveNow                         map[string]bool
	purges, someoneRefused          bool
}

// commit makes a batch durable. Each request gets its own rows or refusal,
// unless commit fails as a whole. No caller can cancel it: PostgreSQL would
// stop waiting for its standby, and report success.
func (l *Ledger) commit(batch []*request) error {
	n, last := needsOf(batch), l.last
	l.last = nil
	limit := patience
	for _, r := range batch {
		if limit += time.Duration(r.size()) * time.Microsecond; n.bodily && r.purges() {
			limit += purgeTime
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()

	// A process that had the log to itself bets that it still has, and saves a round trip.
	if last != nil && !n.bodily && !slices.ContainsFunc(n.streams, func(s string) bool { _, ok := last.versions[s]; return !ok }) {
		if p := last.plan(batch); !p.someoneRefused {
			var won bool
			if err := l.Send(ctx, func(b *pgx.Batch) { p.write(b, last, &won) }); err != nil || won {
				if err == nil {
					l.last, l.left = last, last.tip.Size()
				}
				return err
			}
		}
	}
	return failed(l.commitLocked(ctx, batch, n))
}

func (l *Ledger) commitLocked(ctx context.Context, batch []*request, n needs) error {
	conn, err := l.db.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release() // which drops a connection that is still in its transaction
	s, b := new(state), new(pgx.Batch)
	b.Queue("BEGIN")
	b.Queue(setTenant, l.tenant)
	n.read(b, s)
	if err := conn.SendBatch(ctx, b).Close(); err != nil {
		return err
	}
	alone, won := s.tip.Size() == l.left, false
	p := s.plan(batch)
	b = new(pgx.Batch)
	if p.write(b, s, &won); p.purges {
		if err := conn.SendBatch(ctx, b).Close(); err != nil {
			return err
		}
		doomed, err := doomedBodies(ctx, conn.Conn())
		if err != nil {
			return err
		}
		b = new(pgx.Batch)
		b.Queue("UPDATE steer.bodies SET body = NULL, erased = true WHERE sha256 = ANY ($1) AND body IS NOT NULL", doomed)
	}
	b.Queue("COMMIT")
	if err := conn.SendBatch(ctx, b).Close(); err != nil {
		return err
	}
	if !won && len(p.paths) > 0 {
		return damaged(errors.New("it changed while it was locked"))
	}
	if l.left = s.tip.Size(); alone && len(s.versions) <= maxVersions {
		l.last = &state{tip: s.tip, versions: s.versions}
	}
	return nil
}

// needs is what must be read before a batch can be judged.
type needs struct {
	streams, bodies, written []string
	leaving                  int // memories that the batch moves or deletes
	bodily                   bool
}

func needsOf(batch []*request) (n needs) {
	for _, r := range batch {
		for stream := range r.expect {
			if storable(stream) {
				n.streams = append(n.streams, stream)
			}
		}
		for i := range r.drafts {
			d := &r.drafts[i]
			if n.bodily = n.bodily || bodily(d); d.Body == nil && d.ContentSHA256 != "" {
				n.bodies = append(n.bodies, d.ContentSHA256)
			}
			for _, c := range d.Touches {
				if c.Effect == ledger.Written && !d.Verbatim() {
					n.written = append(n.written, c.Path)
				} else if c.Effect != ledger.Untouched {
					n.leaving++
				}
			}
		}
	}
	slices.Sort(n.streams)
	n.streams = slices.Compact(n.streams)
	return n
}

func bodily(d *ledger.Draft) bool {
	return d.ContentSHA256 != "" || d.Touches[0].Effect != ledger.Untouched
}

// read takes the log's lock, and only then reads the rest.
func (n needs) read(b *pgx.Batch, s *state) {
	s.versions, s.bodies = map[string]uint64{}, map[string]bool{}
	b.Queue("SELECT size, tip FROM steer.logs FOR UPDATE").QueryRow(func(row pgx.Row) (err error) {
		var size uint64
		var data []byte
		if err := row.Scan(&size, &data); errors.Is(err, pgx.ErrNoRows) {
			return fault.Break("the tenant is no longer in the database")
		} else if err != nil {
			return err
		}
		s.tip, err = ledger.ParseTip(size, data)
		return damaged(err)
	})
	var text string
	var seq uint64
	if len(n.streams) > 0 {
		EachRow(b.Queue("SELECT s, coalesce((SELECT seq FROM steer.streams WHERE path = s ORDER BY seq DESC LIMIT 1), 0) FROM unnest($1::text[]) s", n.streams),
			func() { s.versions[text] = seq }, &text, &seq)
	}
	if len(n.bodies) > 0 {
		EachRow(b.Queue("SELECT sha256 FROM steer.bodies WHERE sha256 = ANY ($1)", n.bodies), func() { s.bodies[text] = true }, &text)
	}
	if len(n.written) > 0 {
		EachRow(b.Queue(neighbours, withFolders(n.written), folded(n.written), n.leaving+1), func() { s.live.set(text, true) }, &text)
	}
}

// plan judges each request in turn, and moves s past those that pass.
func (s *state) plan(batch []*request) *plan {
	p, now := &plan{was: s.tip.Bytes(), bodies: map[string]*ledger.Draft{}, liveNow: map[string]bool{}}, time.Now().UnixNano()
	size, n := 0, 0
	for _, r := range batch {
		for i := range r.drafts {
			size, n = size+rowSize(&r.drafts[i]), n+1
		}
	}
	p.blob, p.seqs, p.paths, p.bodily = make([]byte, 0, size), make([]int64, 0, n), make([]string, 0, n), make([]bool, 0, n)
	p.starts, p.payloadSizes, p.hashSizes = make([]int32, 0, n), make([]int32, 0, n), make([]int32, 0, n)
	for _, r := range batch {
		if r.rows, r.err = nil, s.admit(r); r.err != nil {
			p.someoneRefused = true
			continue
		}
		r.rows = make([]ledger.Row, len(r.drafts))
		for i := range r.drafts {
			r.rows[i] = s.add(p, &r.drafts[i], now)
		}
	}
	return p
}

// admit says why a request cannot follow, and leaves s as it was.
func (s *state) admit(r *request) error {
	for stream, version := range r.expect {
		if s.versions[stream] != version {
			return ledger.Conflict(stream)
		}
	}
	var brought map[string]bool
	defer s.live.takeBack()
	for i := range r.drafts {
		d := &r.drafts[i]
		if d.Verbatim() || !bodily(d) {
			continue
		}
		for _, c := range d.Touches {
			if other := s.live.change(c); other != "" {
				return ledger.Clash(c.Path, other)
			}
		}
		if brought == nil {
			brought = map[string]bool{"": true}
		}
		if d.Body == nil && !brought[d.ContentSHA256] && !s.bodies[d.ContentSHA256] {
			return ledger.UnknownBody(d.Row)
		}
		brought[d.ContentSHA256] = true
	}
	return s.tip.Admit(r.drafts)
}

// add puts a row in the plan, and moves s past it.
func (s *state) add(p *plan, d *ledger.Draft, now int64) ledger.Row {
	row, blob, start, end := s.tip.Add(d, now, p.blob)
	p.blob, p.seqs, p.paths, p.bodily = blob, append(p.seqs, int64(row.Seq)), append(p.paths, row.Path), append(p.bodily, bodily(d))
	p.starts, p.payloadSizes, p.hashSizes = append(p.starts, int32(start+1)), append(p.payloadSizes, int32(end-start)), append(p.hashSizes, int32(len(blob)-end))
	for i, c := range d.Touches {
		if i > 0 {
			p.targets, p.targetSeqs = append(p.targets, c.Path), append(p.targetSeqs, int64(row.Seq))
		}
		if _, watched := s.versions[c.Path]; watched {
			s.versions[c.Path] = row.Seq
		}
		if c.Effect != ledger.Untouched {
			p.liveNow[c.Path], p.purges = c.Effect == ledger.Written, p.purges || c.Effect == ledger.Purged
			s.live.set(c.Path, c.Effect == ledger.Written)
		}
	}
	if sum := row.ContentSHA256; d.Body != nil || sum != "" && !s.bodies[sum] {
		p.bodies[sum], s.bodies[sum] = d, true
	}
	return row
}

// writeRows adds nothing unless the log still ends where the plan starts. With
// generate_series for the seqs, PostgreSQL would plan it anew for each commit.
const writeRows = `WITH moved AS (
	UPDATE steer.logs SET size = $1, tip = $2 WHERE tip = $3 RETURNING tenant
), added AS (
	INSERT INTO steer.rows (tenant, seq, path, bodily, payload, hashes)
	SELECT tenant, seq, path, bodily, substr($10::bytea, start, payload), substr($10, start + payload, hashes) FROM (
		SELECT tenant, unnest($4::bigint[]) seq, unnest($5::text[]) path, unnest($6::boolean[]) bodily,
			unnest($7::int[]) start, unnest($8::int[]) payload, unnest($9::int[]) hashes FROM moved) placed
) INSERT INTO steer.streams (tenant, path, seq) SELECT tenant, unnest($5), unnest($4) FROM moved`

// write queues the plan's statements. Only a plan that is not bodily may lose, since it has no other.
func (p *plan) write(b *pgx.Batch, s *state, won *bool) {
	if len(p.paths) == 0 {
		return
	}
	b.Queue(writeRows, s.tip.Size(), s.tip.Bytes(), p.was, p.seqs, p.paths, p.bodily, p.starts, p.payloadSizes, p.hashSizes, p.blob).
		Exec(func(tag pgconn.CommandTag) error { *won = tag.RowsAffected() > 0; return nil })
	if len(p.targets) > 0 {
		b.Queue("INSERT INTO steer.streams (path, seq) SELECT unnest($1::text[]), unnest($2::bigint[])", p.targets, p.targetSeqs)
	}
	if len(p.bodies) > 0 {
		sums := slices.Collect(maps.Keys(p.bodies))
		bodies, erased := make([][]byte, len(sums)), make([]bool, len(sums))
		for i, sum := range sums {
			bodies[i], erased[i] = p.bodies[sum].Body, p.bodies[sum].Body == nil && p.bodies[sum].Purged
		}
		b.Queue(`INSERT INTO steer.bodies AS old (sha256, body, erased) SELECT unnest($1::text[]), unnest($2::bytea[]), unnest($3::boolean[])
			ON CONFLICT (tenant, sha256) DO UPDATE SET body = excluded.body, erased = excluded.erased WHERE old.body IS NULL`, sums, bodies, erased)
	}
	if len(p.liveNow) > 0 {
		paths := slices.Collect(maps.Keys(p.liveNow))
		b.Queue("DELETE FROM steer.live WHERE folded = ANY ($1) AND (path = ANY ($2)) IS TRUE", folded(paths), paths) // as an index condition, every pair would be tried
		paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !p.liveNow[path] })
		b.Queue("INSERT INTO steer.live (folded, path) SELECT unnest($1::text[]), unnest($2::text[])", folded(paths), paths)
	}
}

// doomedBodies returns the hashes that the log's purges leave no use for.
func doomedBodies(ctx context.Context, conn *pgx.Conn) (doomed []string, err error) {
	var lives ledger.Lives
	var one leaf
	rows, err := conn.Query(ctx, "SELECT seq, payload FROM steer.rows WHERE bodily ORDER BY seq")
	_, walkErr := pgx.ForEachRow(rows, []any{&one.Seq, &one.Payload}, func() error {
		row, err := one.row()
		lives.Add(row)
		return err
	})
	for _, life := range lives.Purged {
		for _, step := range life.Steps {
			if !lives.Needs(step.SHA256) {
				doomed = append(doomed, step.SHA256)
			}
		}
	}
	return doomed, cmp.Or(err, walkErr)
}
