package recall

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"steersman/internal/ledger"
	"steersman/internal/memory"
)

// Index yields candidates, and is trusted with nothing else: Recall ranks them,
// and checks each hit against the ledger. It holds the Analysis of the record
// of every Event in the log up to the moment when it was opened.
//
// All its answers, the statistics too, are about the live records in one Sight.
type Index interface {
	// Has reports, for each term, whether some record has it.
	Has(ctx context.Context, terms []string) ([]bool, error)
	// Search returns the records that pass the filter and are among the best
	// by Saturate or by cosine, with two neighbours on each side.
	Search(ctx context.Context, p Probe) (Pool, error)
	// List shows visit the records that pass a filter, oldest first, ended ones too.
	List(ctx context.Context, f Filter, visit func(Entry)) error
	// Embed gives every record a vector from e, of a size unless that is 0, and has Search use those.
	Embed(ctx context.Context, e *Endpoint, size int) error
	Close() error
}

// Opener brings a ledger's index up to date and opens it.
type Opener func(context.Context, ledger.Ledger, Sight) (Index, error)

// Sight is what one reader may see.
type Sight struct {
	Tenant  string
	Subject func(subject string) bool // cheap; not asked about ""
	Path    func(path string) bool    // nil if all are open, or until a search has met one that is not
	Damaged []uint64                  // rows that have failed their check, and count as ended
}

// Entry is what an index knows of a record. Its strings last until the index is closed.
type Entry struct {
	memory.About
	Path  string
	Seq   uint64
	Ended uint64 // the row that replaced, moved or deleted it, or 0
}

// Term is a search term, and how much it counts.
type Term struct {
	Text   string
	Weight float64
}

// Probe asks an index for candidates.
type Probe struct {
	Terms             []Term
	Vector            []byte // nil for a search by terms alone
	Filter            Filter
	ByTerms, ByVector int // how many of the best to take each way
}

// Pool is the answer to a Probe.
type Pool struct {
	Candidates []*Candidate
	Size       int // of the whole collection, whatever the filter
	MeanLength float64
	Found      []int    // for each term, how many records have it
	Mean       float64  // of all the records' cosines
	Spread     float64  // their standard deviation
	Damaged    []uint64 // rows that were not searched, as their text could not be read
}

// Candidate is a record as seen by one Probe.
type Candidate struct {
	Seq    uint64
	Path   string
	Time   int64
	Length int
	Traits Traits
	Counts []uint16 // for each term
	Cosine float64
	// Its neighbours in its thread, which need not pass the filter.
	Before, After *Candidate
	Thread        *Thread
}

// Thread is a run of records in one channel, each within ThreadGap of the one
// before. A record with no channel is a thread of its own.
type Thread struct {
	Length int   // in words
	Counts []int // for each term
}

// ThreadGap is the longest pause in a thread.
const ThreadGap = 3 * time.Hour

// threadKey names the channel of a record, apart from every record's key.
func threadKey(a *memory.About) uint64 { return hash("\n" + a.Tenant + "\n" + a.Channel) }

// Rarity is BM25's weight for a term that found records of size have.
func Rarity(found, size int) float64 {
	return math.Log(1 + (float64(size-found)+0.5)/(float64(found)+0.5))
}

// Saturate is BM25's worth, from 0 to 1, of a term's count in a text of a
// length, which is given as a multiple of the mean.
func Saturate(count, length float64) float64 {
	const k1, b = 0.9, 0.4
	return count / (count + k1*(1-b+b*length))
}

// Filter narrows a search. A list allows any of its values, in any case; an empty one allows all.
type Filter struct {
	Actors, Channels, Kinds, Tasks, Subjects []string
	Since, Until                             int64 // nanoseconds; Until is the first moment left out, and 0 is no bound
}

// Passes reports whether f lets a record through.
func (f *Filter) Passes(a *memory.About) bool {
	return (f.Since == 0 || a.Time >= f.Since) && (f.Until == 0 || a.Time < f.Until) &&
		among(f.Actors, a.Actor) && among(f.Channels, a.Channel) && among(f.Kinds, a.Kind) && among(f.Tasks, a.Task) && among(f.Subjects, a.Subject)
}

func (f *Filter) open() bool {
	return f.Since == 0 && f.Until == 0 && len(f.Actors)+len(f.Channels)+len(f.Kinds)+len(f.Tasks)+len(f.Subjects) == 0
}

func among(allowed []string, value string) bool {
	return len(allowed) == 0 || slices.ContainsFunc(allowed, func(a string) bool { return strings.EqualFold(a, value) })
}

// best keeps the n items with the highest scores, and of equals the later.
type best struct {
	n     int
	floor float64
	items []scored
}

type scored struct {
	item  int
	score float64
}

// offer takes items in rising order.
func (b *best) offer(item int, score float64) {
	if score <= 0 || score < b.floor {
		return
	}
	if b.items = append(b.items, scored{item, score}); len(b.items) > 4*b.n {
		b.floor = b.sorted()[b.n-1].score
	}
}

func (b *best) sorted() []scored {
	slices.SortFunc(b.items, func(x, y scored) int {
		if x.score != y.score {
			return int(math.Copysign(1, y.score-x.score))
		}
		return y.item - x.item
	})
	b.items = b.items[:min(len(b.items), b.n)]
	return b.items
}
