package postgres

import (
	"context"
	"crypto/sha256"
	"encoding/hex"

	"steersman/internal/ledger"
)

// smallBody bounds, in bytes, each body that is read ahead.
const smallBody = 16 << 10

// prefetched is a ledger with some of its rows and bodies at hand.
type prefetched struct {
	*Ledger
	rows   map[uint64]ledger.Row
	bodies map[string][]byte
}

// Prefetch returns the ledger with these rows and their bodies read in two round
// trips. It is for one short use, as it knows of no later purge. What is large,
// missing or damaged is left for Row and Body to read, or to report.
func (l *Ledger) Prefetch(ctx context.Context, seqs []uint64) (ledger.Ledger, error) {
	p := prefetched{l, make(map[uint64]ledger.Row, len(seqs)), make(map[string][]byte, len(seqs))}
	found, err := l.leaves(ctx, "SELECT seq, payload FROM steer.rows WHERE seq = ANY ($1)", seqs)
	var sums []string
	for _, one := range found {
		if row, err := one.row(); err == nil {
			if p.rows[row.Seq] = row; row.ContentSHA256 != "" {
				sums = append(sums, row.ContentSHA256)
			}
		}
	}
	if err != nil || len(sums) == 0 {
		return p, err
	}
	found, err = l.leaves(ctx, "SELECT 0, (SELECT body FROM steer.bodies WHERE sha256 = s AND octet_length(body) <= $2) FROM unnest($1::text[]) s", sums, smallBody)
	for _, one := range found {
		if sum := sha256.Sum256(one.Payload); one.Payload != nil {
			p.bodies[hex.EncodeToString(sum[:])] = one.Payload
		}
	}
	return p, err
}

func (p prefetched) Row(ctx context.Context, seq uint64) (ledger.Row, error) {
	if row, ok := p.rows[seq]; ok {
		return row, nil
	}
	return p.Ledger.Row(ctx, seq)
}

func (p prefetched) Body(ctx context.Context, row ledger.Row) ([]byte, error) {
	if body, ok := p.bodies[row.ContentSHA256]; ok {
		return body, nil
	}
	return p.Ledger.Body(ctx, row)
}
