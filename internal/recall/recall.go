// Package recall finds what a ledger remembers: memories, and the reasons and
// lessons in steer's own rows. An Index proposes candidates, this package ranks
// them, and nothing is shown that the ledger has not just proved.
package recall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"steersman/internal/ledger"
	"steersman/internal/memory"
	"steersman/internal/text"
)

// Answer is what was found, best first.
type Answer struct {
	Items []Hit `json:"items"`
	// Degraded names what the search had to do without, and Notes says why.
	Degraded []string     `json:"degraded_backends"`
	Notes    []string     `json:"notes,omitempty"`
	Explain  *Explanation `json:"explain,omitempty"`
}

// Explanation says how a query was read.
type Explanation struct {
	Terms      []string `json:"terms"`
	Vectors    string   `json:"vectors"` // "built-in", "none", or a model
	Searched   int      `json:"searched"`
	Candidates int      `json:"candidates"`
}

// Searcher answers one reader.
type Searcher struct {
	Ledger ledger.Ledger
	Reader memory.Reader
	Open   Opener
	Now    time.Time
	// Withholds, if set, names the paths that a server keeps from this reader.
	Withholds func(path string) bool
	Settings
}

// inquiry is one request on its way.
type inquiry struct {
	Searcher
	Request
	filter  Filter
	access  *memory.Access
	sight   Sight
	index   Index
	answer  Answer
	damaged []uint64 // rows that have failed their check
}

// errClosed means that a path which STORE.yaml closes to the reader has had a say in the answer.
var errClosed = errors.New("the search met a closed path")

// Recall answers a request from the ledger as it is now.
func (s Searcher) Recall(ctx context.Context, r Request) (Answer, error) {
	filter, err := r.filter(s.Settings, s.Now)
	if err != nil {
		return Answer{}, err
	}
	in := &inquiry{Searcher: s, Request: r, filter: filter}
	err = in.run(ctx, func() error {
		switch {
		case r.Summary != "":
			return in.summarise(ctx)
		case strings.TrimSpace(r.Query) == "":
			return in.newest(ctx)
		}
		return in.search(ctx, func(*question, *ranked) bool { return true })
	})
	return in.answer, err
}

// run does work with the index open. Asking STORE.yaml about every path is dear,
// so that is done only on a second try, once a closed one has come up.
func (in *inquiry) run(ctx context.Context, work func() error) (err error) {
	if in.access, err = memory.LoadAccess(ctx, in.Ledger); err != nil {
		return err
	}
	subjects := map[string]bool{}
	in.sight = Sight{Tenant: in.Reader.Tenant, Subject: func(subject string) bool {
		admitted, known := subjects[subject]
		if !known {
			admitted = in.access.Admits(in.Reader, memory.About{Tenant: in.Reader.Tenant, Subject: subject})
			subjects[strings.Clone(subject)] = admitted
		}
		return admitted
	}}
	if in.Withholds != nil {
		in.sight.Path = func(path string) bool { return !in.Withholds(path) }
	}
	for wary := false; ; {
		if in.index, err = in.Open(ctx, in.Ledger, in.sight); err == nil {
			in.answer = Answer{Items: []Hit{}, Degraded: []string{}}
			err = errors.Join(work(), in.index.Close())
		}
		switch {
		case errors.Is(err, errEmptied): // by a purge meanwhile
		case errors.Is(err, errClosed) && !wary:
			in.sight.Path, wary = in.isOpen, true
		case err == nil && in.damaged != nil && in.sight.Damaged == nil: // or their neighbours would be found through them
			in.sight.Damaged = in.damaged
		default:
			return err
		}
	}
}

func (in *inquiry) isOpen(path string) bool {
	return in.sees(path, memory.About{Tenant: in.Reader.Tenant})
}

func (in *inquiry) sees(path string, about memory.About) bool {
	return (in.Withholds == nil || !in.Withholds(path)) && in.access.Sees(in.Reader, path, about)
}

func (in *inquiry) degrade(backend, format string, args ...any) {
	if !slices.Contains(in.answer.Degraded, backend) {
		in.answer.Degraded, in.answer.Notes = append(in.answer.Degraded, backend), append(in.answer.Notes, fmt.Sprintf(format, args...))
	}
}

// search answers with the best records that wanted accepts.
func (in *inquiry) search(ctx context.Context, wanted func(*question, *ranked) bool) error {
	q, err := understand(ctx, in.index, in.Query, in.Now)
	if err != nil {
		return err
	}
	vectors := "built-in"
	if in.Embeddings != nil {
		q.vector, err = in.embed(ctx)
		if vectors = in.Embeddings.Model; errors.Is(err, ErrEndpoint) && ctx.Err() == nil {
			q.vector, vectors = nil, "none"
			in.degrade("query_embed", "this search was lexical only, because %v", err)
		} else if err != nil {
			return err
		}
	}
	// The pool is the same for any limit, so a longer answer starts with the shorter.
	pool, err := in.index.Search(ctx, Probe{Terms: q.terms, Vector: q.vector, Filter: in.filter, ByTerms: 2 * MaxLimit, ByVector: MaxLimit})
	if err != nil {
		return err
	}
	for _, seq := range pool.Damaged {
		in.withhold(seq)
	}
	list := rank(q, pool, in.Embeddings != nil)
	if in.Explain {
		in.answer.Explain = &Explanation{Terms: []string{}, Vectors: vectors, Searched: pool.Size, Candidates: len(list)}
		for _, term := range q.terms {
			in.answer.Explain.Terms = append(in.answer.Explain.Terms, term.Text)
		}
	}
	for i := 0; i < len(list) && len(in.answer.Items) < in.limit(); i++ {
		r := &list[i]
		if !wanted(q, r) {
			continue
		}
		if around := r.surroundings(); slices.ContainsFunc(around[:], func(c *Candidate) bool { return c != nil && !in.isOpen(c.Path) }) {
			return errClosed
		}
		hit, err := in.hit(ctx, r.Seq, q)
		if err != nil {
			return err
		}
		if hit == nil {
			continue
		}
		if hit.Score = rounded(r.score); in.Explain {
			hit.Why = r.shares()
		}
		in.answer.Items = with(in.answer.Items, hit)
	}
	return nil
}

// embed returns the endpoint's vector for the query, once it has given one for every record.
func (in *inquiry) embed(ctx context.Context) ([]byte, error) {
	soon, cancel := context.WithTimeout(ctx, queryTime)
	defer cancel()
	vectors, err := in.Embeddings.Vectors(soon, []string{text.Clip(in.Query, maxEmbedded)})
	if err != nil {
		return nil, err
	}
	return vectors[0], in.index.Embed(ctx, in.Embeddings, len(vectors[0]))
}

// newest answers a request that has only filters.
func (in *inquiry) newest(ctx context.Context) error {
	type dated struct {
		time int64
		seq  uint64
	}
	var all []dated
	err := in.index.List(ctx, in.filter, func(e Entry) {
		if e.Ended == 0 {
			all = append(all, dated{e.Time, e.Seq})
		}
	})
	slices.SortFunc(all, func(a, b dated) int { return cmp.Or(cmp.Compare(b.time, a.time), cmp.Compare(b.seq, a.seq)) })
	for ; err == nil && len(all) > 0 && len(in.answer.Items) < in.limit(); all = all[1:] {
		var hit *Hit
		hit, err = in.hit(ctx, all[0].seq, &question{})
		in.answer.Items = with(in.answer.Items, hit)
	}
	return err
}
