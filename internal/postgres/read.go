package postgres

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"golang.org/x/mod/sumdb/tlog"

	"steersman/internal/batch"
	"steersman/internal/fault"
	"steersman/internal/ledger"
)

// page is how many rows one read fetches. No connection is held between pages,
// so a reader may take its time, and may read more meanwhile.
const page = 256

// Ledger is one tenant's log.
type Ledger struct {
	db         *DB
	tenant, id string

	queue batch.Queue[*request]

	last *state // the log as the committer left it, if no other process wrote before that
	left uint64 // its size then, in any case
}

var _ ledger.Mirror = (*Ledger)(nil)

// Tenant returns the tenant's name.
func (l *Ledger) Tenant() string { return l.tenant }

// Name implements ledger.Ledger.
func (l *Ledger) Name() string { return l.id }

// Close implements ledger.Ledger. Nothing follows an append, and the connections are the DB's.
func (l *Ledger) Close() error { return nil }

func bigint(seq uint64) int64 { return int64(min(seq, math.MaxInt64)) }

func damaged(err error) error {
	if err == nil {
		return nil
	}
	return fault.Break("the log in the database: %w", err).Next("restore the database from a backup")
}

// storable reports whether text can be a path in the database at all.
func storable(text string) bool {
	return !strings.Contains(text, "\x00") && strings.ToValidUTF8(text, "") == text
}

type leaf struct {
	Seq     uint64
	Payload []byte
}

func (l *Ledger) leaves(ctx context.Context, sql string, args ...any) (all []leaf, err error) {
	var one leaf
	err = l.Send(ctx, func(b *pgx.Batch) {
		EachRow(b.Queue(sql, args...), func() { all = append(all, one) }, &one.Seq, &one.Payload)
	})
	return all, err
}

// paged yields what a query finds, given the seq to go on after as its first argument.
func (l *Ledger) paged(ctx context.Context, after uint64, sql string, args ...any) iter.Seq2[leaf, error] {
	return func(yield func(leaf, error) bool) {
		for from, more := after, true; more; {
			found, err := l.leaves(ctx, sql, append([]any{bigint(from)}, args...)...)
			if err != nil {
				yield(leaf{}, err)
				return
			}
			for _, one := range found {
				if from = one.Seq; !yield(one, nil) {
					return
				}
			}
			more = len(found) == page
		}
	}
}

func (one leaf) row() (ledger.Row, error) {
	row, err := ledger.ParseRow(one.Seq, one.Payload)
	return row, damaged(err)
}

func parsed(leaves iter.Seq2[leaf, error]) iter.Seq2[ledger.Row, error] {
	return func(yield func(ledger.Row, error) bool) {
		for one, err := range leaves {
			var row ledger.Row
			if err == nil {
				row, err = one.row()
			}
			if !yield(row, err) || err != nil {
				return
			}
		}
	}
}

const ofStream = "SELECT seq, (SELECT payload FROM steer.rows WHERE seq = s.seq) FROM steer.streams s WHERE path = $2"

// Stream implements ledger.Ledger.
func (l *Ledger) Stream(ctx context.Context, stream string, after uint64) iter.Seq2[ledger.Row, error] {
	if !storable(stream) {
		return func(func(ledger.Row, error) bool) {}
	}
	return parsed(l.paged(ctx, after, ofStream+" AND seq > $1 ORDER BY seq LIMIT $3", stream, page))
}

// Last implements ledger.Ledger.
func (l *Ledger) Last(ctx context.Context, stream string, upTo uint64) (ledger.Row, error) {
	if !storable(stream) {
		return ledger.Row{}, nil
	}
	found, err := l.leaves(ctx, ofStream+" AND seq <= $1 ORDER BY seq DESC LIMIT 1", bigint(upTo), stream)
	if err != nil || len(found) == 0 {
		return ledger.Row{}, err
	}
	return found[0].row()
}

// all yields the rows after a seq, up to where the log ends now, and notices a gap.
func (l *Ledger) all(ctx context.Context, after uint64) iter.Seq2[leaf, error] {
	return func(yield func(leaf, error) bool) {
		tip, err := l.tip(ctx)
		if err == nil && after < tip.Size() {
			next := after + 1
			var one leaf
			for one, err = range l.paged(ctx, after, "SELECT seq, payload FROM steer.rows WHERE seq > $1 AND seq <= least($2, $1 + $3) ORDER BY seq", tip.Size(), page) {
				if err != nil || one.Seq != next {
					break
				} else if next++; !yield(one, nil) {
					return
				}
			}
			if err == nil && next <= tip.Size() {
				err = damaged(fmt.Errorf("row %d is missing", next))
			}
		}
		if err != nil {
			yield(leaf{}, err)
		}
	}
}

// Leaves implements ledger.Ledger.
func (l *Ledger) Leaves(ctx context.Context, after uint64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for one, err := range l.all(ctx, after) {
			if !yield(one.Payload, err) {
				return
			}
		}
	}
}

// underPrefix finds the seqs among the log's last rows if those are few, and else among the prefix's streams.
const underPrefix = `SELECT CASE WHEN size - $1 <= 4096
	THEN array(SELECT seq FROM steer.rows WHERE seq > $1 AND starts_with(path, $2) ORDER BY seq)
	ELSE array(SELECT DISTINCT seq FROM steer.streams WHERE path >= $2 AND path < $2 || chr(1114111) AND seq > $1 ORDER BY seq)
	END FROM steer.logs`

// Scan implements ledger.Ledger.
func (l *Ledger) Scan(ctx context.Context, prefix string, after uint64) iter.Seq2[ledger.Row, error] {
	if prefix == "" {
		return parsed(l.all(ctx, after))
	}
	return func(yield func(ledger.Row, error) bool) {
		var seqs []int64
		var err error
		if storable(prefix) {
			err = l.one(ctx, underPrefix, []any{bigint(after), prefix}, &seqs)
		}
		for ; err == nil && len(seqs) > 0; seqs = seqs[min(page, len(seqs)):] {
			var found []leaf
			found, err = l.leaves(ctx, "SELECT seq, payload FROM steer.rows WHERE seq = ANY ($1) AND starts_with(path, $2) ORDER BY seq", seqs[:min(page, len(seqs))], prefix)
			for _, one := range found {
				if row, err := one.row(); !yield(row, err) || err != nil {
					return
				}
			}
		}
		if err != nil {
			yield(ledger.Row{}, err)
		}
	}
}

func (l *Ledger) tip(ctx context.Context) (ledger.Tip, error) {
	tip, _, err := l.tipAnd(ctx, ledger.Latest)
	return tip, err
}

// tipAnd returns the end of the log and, unless seq is Latest, that row of it.
func (l *Ledger) tipAnd(ctx context.Context, seq uint64) (tip ledger.Tip, one leaf, err error) {
	var size uint64
	var data []byte
	if err := l.one(ctx, "SELECT size, tip, (SELECT payload FROM steer.rows WHERE seq = $1) FROM steer.logs", []any{bigint(seq)}, &size, &data, &one.Payload); err != nil {
		return tip, one, err
	}
	if one.Seq = seq; seq == 0 || seq > size && seq != ledger.Latest {
		return tip, one, ledger.NoRow(seq, size)
	}
	tip, err = ledger.ParseTip(size, data)
	return tip, one, damaged(err)
}

// Row implements ledger.Ledger.
func (l *Ledger) Row(ctx context.Context, seq uint64) (ledger.Row, error) {
	_, one, err := l.tipAnd(ctx, min(seq, ledger.Latest-1))
	if err != nil {
		return ledger.Row{}, err
	}
	return one.row()
}

// hashes reads the tree. Row n holds those that it completed, lowest first.
func (l *Ledger) hashes(ctx context.Context) tlog.HashReaderFunc {
	return func(indexes []int64) ([]tlog.Hash, error) {
		seqs, levels := make([]uint64, len(indexes)), make([]int, len(indexes))
		for i, index := range indexes {
			level, n := tlog.SplitStoredHashIndex(index)
			seqs[i], levels[i] = uint64(n+1)<<level, level
		}
		found, err := l.leaves(ctx, "SELECT seq, hashes FROM steer.rows WHERE seq = ANY ($1)", seqs)
		if err != nil {
			return nil, err
		}
		hashes := make([]tlog.Hash, len(indexes))
		for i, seq := range seqs {
			at := slices.IndexFunc(found, func(one leaf) bool { return one.Seq == seq })
			if at < 0 || len(found[at].Payload) < (levels[i]+1)*tlog.HashSize {
				return nil, damaged(fmt.Errorf("the hashes of row %d are missing", seq))
			}
			hashes[i] = tlog.Hash(found[at].Payload[levels[i]*tlog.HashSize:])
		}
		return hashes, nil
	}
}

// Head implements ledger.Ledger.
func (l *Ledger) Head(ctx context.Context, size uint64) (ledger.Head, error) {
	if size == 0 {
		return new(ledger.Tip).Head(), nil
	}
	tip, one, err := l.tipAnd(ctx, size)
	if err != nil || size >= tip.Size() {
		return tip.Head(), err
	}
	row, err := one.row()
	if err != nil {
		return ledger.Head{}, err
	}
	root, err := tlog.TreeHash(int64(size), l.hashes(ctx))
	return ledger.Head{Size: size, Chain: row.Chain, Root: hex.EncodeToString(root[:])}, err
}

// Prove implements ledger.Ledger.
func (l *Ledger) Prove(ctx context.Context, seq uint64) (ledger.Proof, error) {
	tip, one, err := l.tipAnd(ctx, min(seq, ledger.Latest-1))
	if err != nil {
		return ledger.Proof{}, err
	}
	return tip.Prove(seq, one.Payload, l.hashes(ctx))
}

// ProveConsistency implements ledger.Ledger.
func (l *Ledger) ProveConsistency(ctx context.Context, old, size uint64) (ledger.Consistency, error) {
	tip, err := l.tip(ctx)
	if err != nil {
		return ledger.Consistency{}, err
	}
	if size == ledger.Latest {
		size = tip.Size()
	}
	if max(old, size) > tip.Size() {
		return ledger.Consistency{}, ledger.NoRow(max(old, size), tip.Size())
	}
	return ledger.NewConsistency(old, size, l.hashes(ctx))
}

// Body implements ledger.Ledger.
func (l *Ledger) Body(ctx context.Context, row ledger.Row) (body []byte, err error) {
	if row.ContentSHA256 == "" {
		return nil, nil
	}
	var erased bool
	err = l.one(ctx, "SELECT body, erased FROM steer.bodies WHERE sha256 = $1", []any{row.ContentSHA256}, &body, &erased)
	switch sum := sha256.Sum256(body); {
	case err != nil && !errors.Is(err, pgx.ErrNoRows):
		return nil, err
	case erased:
		return nil, fault.Refuse("row %d, for %s: %w", row.Seq, row.Path, ledger.ErrPurged)
	case body == nil:
		return nil, fault.Refuse("row %d, for %s: %w", row.Seq, row.Path, ledger.ErrNotKept)
	case hex.EncodeToString(sum[:]) != row.ContentSHA256:
		return nil, damaged(fmt.Errorf("the body of row %d, for %s, lacks its hash", row.Seq, row.Path))
	}
	return body, nil
}
