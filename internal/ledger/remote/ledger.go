package remote

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"sync"
	"time"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/text"
)

const (
	// Patience is long enough for a node to be restarted, or another to take its place.
	Patience      = 30 * time.Second
	firstPatience = 3 * time.Second
	slowestLink   = 256 << 10 // bytes a second
)

// Config says where a ledger is, and where the client keeps what it knows of it.
type Config struct {
	URL   string
	Token string
	HTTP  *http.Client
	// ID is the ledger's Name.
	ID string
	// Checkpoint is the file that remembers the log.
	Checkpoint string
	// Patience is how long one call waits for a node that is away.
	Patience time.Duration
}

// Ledger is a ledger.Ledger on a node.
type Ledger struct {
	Config
	You Identity

	witness witness
	pages   sync.Map // of the seq of a memory's row, while a scan is on its page, to that *ahead
}

var _ ledger.Ledger = (*Ledger)(nil)

// Open greets the node. It fails with ErrAway, or with ErrRewritten.
func Open(ctx context.Context, c Config) (*Ledger, error) {
	l := &Ledger{Config: c}
	known, err := Recall(c.Checkpoint)
	if err != nil {
		return nil, err
	}
	l.witness = witness{file: c.Checkpoint, cache: ledger.CacheDir(l), known: known, saved: known.Size}
	a, _, err := l.call(ctx, "hello", request{})
	if err != nil {
		return nil, err
	}
	l.You = a.You
	return l, nil
}

// Name implements ledger.Ledger.
func (l *Ledger) Name() string { return l.ID }

// Close implements ledger.Ledger.
func (l *Ledger) Close() error {
	l.HTTP.CloseIdleConnections()
	return l.witness.save()
}

// Seen returns the latest checkpoint that the node has proved.
func (l *Ledger) Seen() Checkpoint { return l.witness.latest() }

// Stream implements ledger.Ledger.
func (l *Ledger) Stream(ctx context.Context, stream string, after uint64) iter.Seq2[ledger.Row, error] {
	return l.rows(ctx, "stream", stream, after)
}

// Scan implements ledger.Ledger.
func (l *Ledger) Scan(ctx context.Context, prefix string, after uint64) iter.Seq2[ledger.Row, error] {
	return l.rows(ctx, "scan", prefix, after)
}

func (l *Ledger) rows(ctx context.Context, call, path string, after uint64) iter.Seq2[ledger.Row, error] {
	return func(yield func(ledger.Row, error) bool) {
		for q := (request{Path: path, Seq: after}); ; {
			a, _, err := l.call(ctx, call, q)
			if err != nil {
				yield(ledger.Row{}, err)
				return
			}
			if !l.yieldPage(a.Rows, yield) || !a.More || len(a.Rows) == 0 {
				return
			}
			q.Seq = a.Rows[len(a.Rows)-1].Seq
		}
	}
}

// ahead is the bodies of the memories on one page. Whoever asks for one during
// a scan, as an index does, is likely to ask for the rest.
type ahead struct {
	mu     sync.Mutex
	seqs   []uint64
	bodies map[uint64]body
}

func (l *Ledger) yieldPage(rows []ledger.Row, yield func(ledger.Row, error) bool) bool {
	page := new(ahead)
	for _, row := range rows {
		if row.EffectOn(row.Path) == ledger.Written {
			page.seqs = append(page.seqs, row.Seq)
		}
	}
	for _, seq := range page.seqs {
		l.pages.Store(seq, page)
		defer l.pages.CompareAndDelete(seq, page)
	}
	return !slices.ContainsFunc(rows, func(row ledger.Row) bool { return !yield(row, nil) })
}

// Body implements ledger.Ledger.
func (l *Ledger) Body(ctx context.Context, row ledger.Row) ([]byte, error) {
	if row.ContentSHA256 == "" {
		return nil, nil
	}
	page := &ahead{seqs: []uint64{row.Seq}}
	if found, ok := l.pages.Load(row.Seq); ok {
		page = found.(*ahead)
	}
	page.mu.Lock()
	defer page.mu.Unlock()
	if _, ok := page.bodies[row.Seq]; !ok {
		seqs := page.seqs[slices.Index(page.seqs, row.Seq):]
		a, _, err := l.call(ctx, "bodies", request{Seqs: seqs})
		if err != nil {
			return nil, err
		}
		page.bodies = map[uint64]body{}
		for i, b := range a.Bodies[:min(len(seqs), len(a.Bodies))] {
			page.bodies[seqs[i]] = b
		}
	}
	b := page.bodies[row.Seq]
	if b.Problem == nil && text.SHA256(b.Data) != row.ContentSHA256 {
		return nil, l.unsound(fmt.Sprintf("a body that row %d does not name", row.Seq))
	}
	return b.Data, b.Problem.err()
}

func (l *Ledger) unsound(what string) error {
	return fault.Break("%s sent %s", l.URL, what).Next("tell the node's operator")
}

// Last implements ledger.Ledger.
func (l *Ledger) Last(ctx context.Context, stream string, upTo uint64) (ledger.Row, error) {
	return l.row(ctx, "last", request{Path: stream, Seq: upTo})
}

// Row implements ledger.Ledger.
func (l *Ledger) Row(ctx context.Context, seq uint64) (ledger.Row, error) {
	return l.row(ctx, "row", request{Seq: seq})
}

func (l *Ledger) row(ctx context.Context, call string, q request) (ledger.Row, error) {
	a, _, err := l.call(ctx, call, q)
	if err != nil || len(a.Rows) == 0 || a.Rows[0].Seq == 0 {
		return ledger.Row{}, err
	}
	return a.Rows[0], nil
}

// Head implements ledger.Ledger.
func (l *Ledger) Head(ctx context.Context, size uint64) (ledger.Head, error) {
	a, _, err := l.call(ctx, "head", request{Size: size})
	if err != nil {
		return ledger.Head{}, err
	}
	return a.Head, nil
}

// Prove implements ledger.Ledger.
func (l *Ledger) Prove(ctx context.Context, seq uint64) (ledger.Proof, error) {
	a, _, err := l.call(ctx, "prove", request{Seq: seq})
	if err != nil {
		return ledger.Proof{}, err
	}
	if a.Proof != nil && a.Proof.Seq == seq {
		if _, err := a.Proof.Check(); err == nil {
			return *a.Proof, nil
		}
	}
	return ledger.Proof{}, l.unsound("a proof that does not hold")
}

// ProveConsistency implements ledger.Ledger.
func (l *Ledger) ProveConsistency(ctx context.Context, old, size uint64) (ledger.Consistency, error) {
	a, _, err := l.call(ctx, "consistency", request{Seq: old, Size: size})
	if err != nil {
		return ledger.Consistency{}, err
	}
	if a.Consistency == nil || a.Consistency.Check() != nil {
		return ledger.Consistency{}, l.unsound("a proof that does not hold")
	}
	return *a.Consistency, nil
}

// Leaves implements ledger.Ledger.
func (l *Ledger) Leaves(ctx context.Context, after uint64) iter.Seq2[[]byte, error] {
	return l.leaves(ctx, "leaves", after)
}

func (l *Ledger) leaves(ctx context.Context, call string, after uint64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for q := (request{Seq: after}); ; {
			a, _, err := l.call(ctx, call, q)
			if err != nil {
				yield(nil, err)
				return
			}
			if slices.ContainsFunc(a.Leaves, func(leaf []byte) bool { return !yield(leaf, nil) }) || !a.More || len(a.Leaves) == 0 {
				return
			}
			q.Seq += uint64(len(a.Leaves))
		}
	}
}
