package recall

import (
	"context"
	"iter"
	"math"
	"slices"
	"strings"

	"steersman/internal/recall/words"
)

// view is what one reader sees of the segments. Its slices go by record.
type view struct {
	admitted      []bool
	live          []bool // and admitted
	length        []uint32
	thread        []uint32
	before, after []uint32 // the live neighbour in the thread, or none
	count, words  int
	damaged       []uint64

	model        map[digest][]byte // an endpoint's vectors, once Embed has them all
	releaseModel func()
}

func (x *files) entries() iter.Seq2[int, entry] {
	return func(yield func(int, entry) bool) {
		for _, s := range x.segments {
			for i := range s.size() {
				if !yield(s.First+i, entry{s, i}) {
					return
				}
			}
		}
	}
}

func (x *files) look(sight Sight) {
	n := 0
	for _, s := range x.segments {
		n += s.size()
	}
	numbers := func() []uint32 { return make([]uint32, n) }
	x.view = view{admitted: make([]bool, n), live: make([]bool, n), length: numbers(), thread: numbers(), before: numbers(), after: numbers()}
	dead := make([]bool, n)
	for _, s := range x.segments {
		for i := range s.ends.len() {
			_, record := s.ends.at(i)
			dead[record] = true
		}
	}
	damaged := map[uint64]bool{}
	for _, s := range x.segments {
		for _, seq := range slices.Concat(s.Unread, sight.Damaged) {
			damaged[seq] = true
		}
	}
	latest := numbers() // of each thread, plus one
	for record, e := range x.entries() {
		x.admitted[record] = e.label(atTenant) == sight.Tenant && (e.u32(atSubject) == 0 || sight.Subject(e.label(atSubject))) &&
			(sight.Path == nil || sight.Path(strings.Clone(e.label(atPath))))
		if dead[record] || !x.admitted[record] {
			continue
		}
		if len(damaged) > 0 && damaged[e.u64(atSeq)] {
			x.damaged = append(x.damaged, e.u64(atSeq))
			continue
		}
		thread := e.u32(atThread)
		x.live[record], x.length[record], x.thread[record] = true, e.u32(atLength), thread
		x.before[record], x.after[record] = latest[thread]-1, none
		if latest[thread] > 0 {
			x.after[latest[thread]-1] = uint32(record)
		}
		latest[thread] = uint32(record) + 1
		x.count, x.words = x.count+1, x.words+int(x.length[record])
	}
}

// having yields the live records that have a term, with its count in each.
func (x *files) having(term string) iter.Seq2[int, uint16] {
	return func(yield func(int, uint16) bool) {
		key := hash(term)
		for _, s := range x.segments {
			for record, count := range s.having(key) {
				if x.live[record] && !yield(record, count) {
					return
				}
			}
		}
	}
}

// Has implements Index.
func (x *files) Has(_ context.Context, terms []string) ([]bool, error) {
	has := make([]bool, len(terms))
	for i, term := range terms {
		for range x.having(term) {
			has[i] = true
			break
		}
	}
	return has, nil
}

// List implements Index.
func (x *files) List(_ context.Context, f Filter, visit func(Entry)) error {
	ended := make([]uint64, len(x.live))
	for _, s := range x.segments {
		for i := range s.ends.len() {
			seq, record := s.ends.at(i)
			ended[record] = seq
		}
	}
	for record, e := range x.entries() {
		if about := e.about(); x.admitted[record] && f.Passes(&about) {
			visit(Entry{about, e.label(atPath), e.u64(atSeq), ended[record], e.vector()})
		}
	}
	return nil
}

// Search implements Index.
func (x *files) Search(_ context.Context, p Probe) (Pool, error) {
	pool := Pool{Size: x.count, MeanLength: max(1, float64(x.words)/float64(max(x.count, 1))), Found: make([]int, len(p.Terms)), Damaged: x.damaged}
	type posting struct {
		record uint32
		count  uint16
	}
	var postings []posting
	scores := make([]float32, len(x.live))
	for t, term := range p.Terms {
		postings = postings[:0]
		for record, count := range x.having(term.Text) {
			postings = append(postings, posting{uint32(record), count})
		}
		pool.Found[t] = len(postings)
		weight := term.Weight * Rarity(len(postings), x.count)
		for _, at := range postings {
			scores[at.record] += float32(weight * Saturate(float64(at.count), float64(x.length[at.record])/pool.MeanLength))
		}
	}

	byTerms, byVector := best{n: p.ByTerms}, best{n: p.ByVector}
	passes, all := make([]bool, len(x.live)), p.Filter.open()
	var sum, squares float64
	for record, e := range x.entries() {
		if !x.live[record] {
			continue
		}
		cosine := x.cosine(e, p.Vector)
		sum, squares = sum+cosine, squares+cosine*cosine
		if passes[record] = all; !all {
			about := e.about()
			passes[record] = p.Filter.Passes(&about)
		}
		if passes[record] {
			byTerms.offer(record, float64(scores[record]))
			byVector.offer(record, cosine)
		}
	}
	pool.Mean = sum / float64(max(x.count, 1))
	pool.Spread = math.Sqrt(max(0, squares/float64(max(x.count, 1))-pool.Mean*pool.Mean))

	g := gathering{x, p, make([]*Candidate, len(x.live)), make([]*Thread, len(x.live))}
	for _, seed := range append(byTerms.sorted(), byVector.sorted()...) {
		g.around(uint32(seed.item), 2, func(record uint32) {
			if g.around(record, 2, g.take); passes[record] {
				pool.Candidates, passes[record] = append(pool.Candidates, g.taken[record]), false
			}
		})
	}
	g.count()
	return pool, nil
}

func (x *files) cosine(e entry, query []byte) float64 {
	switch {
	case query == nil:
		return 0
	case x.model == nil:
		return words.Cosine(query, e.vector())
	}
	if v := x.model[e.digest()]; len(v) == len(query) {
		return words.Cosine(query, v)
	}
	return 0 // it has no text
}

// gathering makes the candidates of one search.
type gathering struct {
	*files
	probe   Probe
	taken   []*Candidate // by record
	threads []*Thread    // by their first record
}

// around visits a record and its neighbours up to a distance.
func (g *gathering) around(record uint32, distance int, visit func(uint32)) {
	visit(record)
	for _, links := range [][]uint32{g.before, g.after} {
		for at, steps := links[record], 0; at != none && steps < distance; at, steps = links[at], steps+1 {
			visit(at)
		}
	}
}

func (g *gathering) take(record uint32) {
	if g.taken[record] != nil {
		return
	}
	e, thread := g.entry(int(record)), &g.threads[g.thread[record]]
	if *thread == nil {
		*thread = &Thread{Counts: make([]int, len(g.probe.Terms))}
	}
	g.taken[record] = &Candidate{
		Seq: e.u64(atSeq), Path: strings.Clone(e.label(atPath)), Time: int64(e.u64(atTime)), Length: int(g.length[record]), Traits: Traits(e.u32(atTraits)),
		Counts: make([]uint16, len(g.probe.Terms)), Cosine: g.cosine(e, g.probe.Vector), Thread: *thread,
	}
}

// count links the candidates, and counts the terms in them and in their threads.
func (g *gathering) count() {
	for record, c := range g.taken {
		if thread := g.threads[g.thread[record]]; thread != nil && g.live[record] {
			thread.Length += int(g.length[record])
		}
		if c != nil && g.before[record] != none && g.taken[g.before[record]] != nil {
			c.Before = g.taken[g.before[record]]
			c.Before.After = c
		}
	}
	for t, term := range g.probe.Terms {
		for record, count := range g.having(term.Text) {
			if thread := g.threads[g.thread[record]]; thread != nil {
				thread.Counts[t] += int(count)
				if c := g.taken[record]; c != nil {
					c.Counts[t] = count
				}
			}
		}
	}
}
