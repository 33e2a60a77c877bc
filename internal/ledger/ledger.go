// Package ledger is the one record of what happened: an append-only,
// hash-chained Merkle log. State is a fold of its rows.
//
// Ledger is the contract, and package ledgertest holds any implementation to
// it. Store is the implementation in files, laid out as docs/store-format.md
// says.
package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"math"
)

var (
	// ErrConflict means that a stream was not at the version that an append
	// expected. Nothing was written: read again and decide again.
	ErrConflict = errors.New("the stream changed since it was read")
	// ErrNoStore means that there is no store at a place, and never was one.
	ErrNoStore = errors.New("no store")
	// ErrNoRow means that the log has no such row.
	ErrNoRow = errors.New("no such row")
	// ErrNotKept means that a row names a body which the ledger is known not to
	// hold, such as a version that CyberOS overwrote.
	ErrNotKept = errors.New("its body was not kept")
	// ErrPurged means that a body was erased on purpose.
	ErrPurged = errors.New("its body was purged")
)

// Limits on one entry, in bytes.
const (
	MaxPath  = 1024
	MaxName  = 255 // an actor, an op, or one segment of a path
	MaxExtra = 1 << 20
	MaxBody  = 64 << 20
)

// Latest stands for the newest seq, whichever that is.
const Latest = math.MaxUint64

// Entry is a row to be appended.
type Entry struct {
	Actor string
	Op    string
	Path  string // names the row's stream
	Extra any    // marshals to a JSON object, or nil
	Body  []byte // kept beside the log and named in the row by its SHA-256; nil for none
	// SameBody, in place of Body, is the ContentSHA256 of an earlier row.
	SameBody string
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

// Head sums up the first Size rows of a log.
type Head struct {
	Size  uint64 `json:"head"`
	Chain string `json:"chain_tip"`
	Root  string `json:"root"`
}

// Expect maps streams to the versions that a writer read. A stream's version
// is the seq of its last row, or 0 if it has none.
type Expect map[string]uint64

// Ledger is safe for concurrent use, also by several processes. Every read
// sees all appends that returned before it began, and never part of one.
//
// A row belongs to the stream named by its path, and a move also to the stream
// of its target.
type Ledger interface {
	// Append adds all the entries or none, if every stream in expect is at its
	// version. When it returns, rows and bodies are on disk. It refuses a row
	// that would make two live memories clash: paths that differ only in case,
	// or of which one is a folder of the other.
	//
	// Before an append with a purge in it returns, the bodies that Lives dooms
	// are erased, and so is all that other packages keep in CacheDir. If the
	// process dies first, the next append finishes that.
	Append(ctx context.Context, expect Expect, entries ...Entry) ([]Row, error)
	// Stream yields one stream's rows with a seq above after, oldest first. Its
	// cost does not depend on the size of the log.
	Stream(ctx context.Context, stream string, after uint64) iter.Seq2[Row, error]
	// Last returns a stream's newest row with a seq of at most upTo, or the zero
	// Row if it has none.
	Last(ctx context.Context, stream string, upTo uint64) (Row, error)
	// Scan yields, oldest first, the rows with a seq above after whose path
	// starts with prefix. Its cost does not depend on the other rows.
	Scan(ctx context.Context, prefix string, after uint64) iter.Seq2[Row, error]
	// Row returns one row, or ErrNoRow.
	Row(ctx context.Context, seq uint64) (Row, error)
	// Body returns the body that row names, checked against its hash; nil if it
	// names none. It may fail with ErrNotKept or ErrPurged.
	Body(ctx context.Context, row Row) ([]byte, error)
	// Head sums up the log as it was at size rows, which may be Latest. It fails
	// with ErrNoRow if the log is shorter.
	Head(ctx context.Context, size uint64) (Head, error)
	// Prove shows that a row is in the log as it is now.
	Prove(ctx context.Context, seq uint64) (Proof, error)
	// ProveConsistency shows that the log of size rows, which may be Latest,
	// starts with the log of old rows. It fails with ErrNoRow if it is shorter.
	ProveConsistency(ctx context.Context, old, size uint64) (Consistency, error)
	// Leaves yields, oldest first, the exact bytes that are hashed for each row
	// with a seq above after. With Body, that is all that Export needs.
	Leaves(ctx context.Context, after uint64) iter.Seq2[[]byte, error]
	// Name tells this ledger from the user's others, and is fit for a file name.
	Name() string
	// Close waits for work that follows an append, and reports if it failed.
	Close() error
}
