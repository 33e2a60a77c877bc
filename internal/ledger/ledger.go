// Package ledger is the one record of what happened: an append-only,
// hash-chained Merkle log. State is a fold of its rows.
package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
)

// ErrConflict means that a stream was not at the version that an append
// expected. Nothing was written: read again and decide again.
var ErrConflict = errors.New("the stream changed since it was read")

// ErrNoStore means that there is no store at a place, and never was one.
var ErrNoStore = errors.New("no store")

// Entry is a row to be appended.
type Entry struct {
	Actor string
	Op    string
	Path  string // names the row's stream
	Extra any    // marshals to a JSON object, or nil
	Body  []byte // kept beside the log and named in the row by its SHA-256; nil for none
}

// Row is an entry as the log holds it.
type Row struct {
	Seq           uint64          `json:"seq"`
	Time          int64           `json:"ts_ns"`
	Actor         string          `json:"actor"`
	Op            string          `json:"op"`
	Path          string          `json:"path"`
	ContentSHA256 string          `json:"content_sha256"`
	Extra         json.RawMessage `json:"extra"`
	PrevChain     string          `json:"prev_chain"`
	Chain         string          `json:"chain"`
}

// Expect maps streams to the versions that a writer read. A stream's version
// is the seq of its last row, or 0 if it has none.
type Expect map[string]uint64

// Ledger is safe for concurrent use, also by several processes.
type Ledger interface {
	// Append adds all the entries or none, if every stream in expect is at its
	// version. When it returns, rows and bodies are on disk.
	Append(ctx context.Context, expect Expect, entries ...Entry) ([]Row, error)
	// Stream yields one stream's rows with a seq above after, oldest first. Its
	// cost does not depend on the size of the log.
	Stream(ctx context.Context, stream string, after uint64) iter.Seq2[Row, error]
	// Body returns the body that row names, checked against its hash.
	Body(ctx context.Context, row Row) ([]byte, error)
	// Scan yields, oldest first, the rows with a seq above after whose path
	// starts with prefix.
	Scan(ctx context.Context, prefix string, after uint64) iter.Seq2[Row, error]
	Close() error
}
