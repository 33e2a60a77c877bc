package recall

import (
	"iter"
	"math"
)

// view is what one reader sees of an index's records, which are numbered from
// 0 in the order of the log. Every index picks its candidates through one.
type view struct {
	admitted      []bool
	live          []bool // and admitted
	length        []uint32
	thread        []uint32
	before, after []uint32 // the live neighbour in the thread, or none
	latest        []uint32 // of each thread, plus one
	count, words  int
	damaged       []uint64

	// postings yields every record that has a term, with its count in each.
	postings func(term string) iter.Seq2[int, uint16]
}

func newView(n int, postings func(string) iter.Seq2[int, uint16]) view {
	numbers := func() []uint32 { return make([]uint32, n) }
	return view{
		admitted: make([]bool, n), live: make([]bool, n), postings: postings,
		length: numbers(), thread: numbers(), before: numbers(), after: numbers(), latest: numbers(),
	}
}

// enliven takes the live records in rising order.
func (v *view) enliven(record int, thread, length uint32) {
	v.live[record], v.length[record], v.thread[record] = true, length, thread
	v.before[record], v.after[record] = v.latest[thread]-1, none
	if v.latest[thread] > 0 {
		v.after[v.latest[thread]-1] = uint32(record)
	}
	v.latest[thread] = uint32(record) + 1
	v.count, v.words = v.count+1, v.words+int(length)
}

// has reports, for each term, whether a live record has it.
func (v *view) has(terms []string) []bool {
	has := make([]bool, len(terms))
	for i, term := range terms {
		for record := range v.postings(term) {
			if has[i] = v.live[record]; has[i] {
				break
			}
		}
	}
	return has
}

type posting struct {
	record uint32
	count  uint16
}

// scores returns each record's BM25 score, and counts in pool the live records that have each term.
func (v *view) scores(terms []Term, pool *Pool) []float32 {
	var postings []posting
	scores := make([]float32, len(v.live))
	for t, term := range terms {
		postings = postings[:0]
		for record, count := range v.postings(term.Text) {
			if v.live[record] {
				postings = append(postings, posting{uint32(record), count})
			}
		}
		pool.Found[t] = len(postings)
		weight := term.Weight * Rarity(len(postings), v.count)
		for _, at := range postings {
			scores[at.record] += float32(weight * Saturate(float64(at.count), float64(v.length[at.record])/pool.MeanLength))
		}
	}
	return scores
}

// measures is what an index works out for one probe. The slices go by record, and only the live ones count.
type measures struct {
	cosines []float32 // exact, as Scale is a power of two
	passes  []bool
	// describe returns a record's row, path, time and traits.
	describe func(record int) *Candidate
}

// pool answers a probe.
func (v *view) pool(p Probe, m measures) Pool {
	pool := Pool{Size: v.count, MeanLength: max(1, float64(v.words)/float64(max(v.count, 1))), Found: make([]int, len(p.Terms)), Damaged: v.damaged}
	byTerms, byVector := best{n: p.ByTerms}, best{n: p.ByVector}
	var sum, squares float64
	for record, score := range v.scores(p.Terms, &pool) {
		if !v.live[record] {
			continue
		}
		cosine := float64(m.cosines[record])
		if sum, squares = sum+cosine, squares+cosine*cosine; m.passes[record] {
			byTerms.offer(record, float64(score))
			byVector.offer(record, cosine)
		}
	}
	pool.Mean = sum / float64(max(v.count, 1))
	pool.Spread = math.Sqrt(max(0, squares/float64(max(v.count, 1))-pool.Mean*pool.Mean))

	g := gathering{v, m, p.Terms, make([]*Candidate, len(v.live)), make([]*Thread, len(v.live))}
	for _, seed := range append(byTerms.sorted(), byVector.sorted()...) {
		g.around(uint32(seed.item), 2, func(record uint32) {
			if g.around(record, 2, g.take); m.passes[record] {
				pool.Candidates, m.passes[record] = append(pool.Candidates, g.taken[record]), false
			}
		})
	}
	g.count()
	return pool
}

// gathering makes the candidates of one search.
type gathering struct {
	*view
	measures
	terms   []Term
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
	c, thread := g.describe(int(record)), &g.threads[g.thread[record]]
	if *thread == nil {
		*thread = &Thread{Counts: make([]int, len(g.terms))}
	}
	c.Length, c.Counts, c.Cosine, c.Thread = int(g.length[record]), make([]uint16, len(g.terms)), float64(g.cosines[record]), *thread
	g.taken[record] = c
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
	for t, term := range g.terms {
		for record, count := range g.postings(term.Text) {
			if thread := g.threads[g.thread[record]]; thread != nil && g.live[record] {
				thread.Counts[t] += int(count)
				if c := g.taken[record]; c != nil {
					c.Counts[t] = count
				}
			}
		}
	}
}
