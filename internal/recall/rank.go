package recall

import (
	"cmp"
	"math"
	"slices"
)

// P holds the ranking's constants.
var P = []float64{0.3, 0.2, 0.35, 0.6, 0.3, 0.3, 0.15, 0.8, 0.7}

// The features of a candidate. Its score is their weighted sum.
const (
	fWords    = iota // how much of the query it has
	fKin             // or has in other words
	fContext         // or its neighbours have
	fAnswer          // how much of the query is in a question just before it
	fThread          // or anywhere in its thread
	fMeaning         // how near its vector is
	fNearby          // or those of its neighbours
	fName            // the query names its author or subject
	fPeriod          // or its time
	fDated           // the query asks when, and it says
	fLength          // a longer text tells more
	fAsks            // a question tells less
	fPersonal        // its author speaks of themselves
	fOpens           // it starts a thread, where news is told
	fEnds
	fBefore
	fAfter
	fDatedAny
	fReply
	features
)

var featureNames = [features]string{"words", "kin", "context", "answer", "thread", "meaning", "nearby", "name", "period", "dated", "length", "asks", "personal", "opens", "ends", "before", "after", "datedany", "reply"}

var weights = [features]float64{1, 1, 1, 1, 1, 0.05, 0, 0.3, 0.3, 0.1, 0.05}

// ranked is a candidate with its score.
type ranked struct {
	*Candidate
	features [features]float64
	score    float64
}

// scorer works out features for one question and pool.
type scorer struct {
	*question
	Pool
	worth []float64 // of each concept; together 1
	kin   [][]mention
	known map[*Candidate][]float64
}

func newScorer(q *question, pool Pool) *scorer {
	s := &scorer{q, pool, make([]float64, len(q.concepts)), make([][]mention, len(q.concepts)), map[*Candidate][]float64{}}
	var total float64
	for i, c := range q.concepts {
		rarity := Rarity(max(pool.Found[c.term], 1), pool.Size)
		for _, k := range c.kin { // a common word cannot stand for a rare one
			s.kin[i] = append(s.kin[i], mention{k.term, k.surely * min(1, Rarity(pool.Found[k.term], pool.Size)/rarity)})
		}
		s.worth[i] = c.weight * rarity
		if pool.Found[c.term] > 0 || len(c.kin) > 0 {
			total += s.worth[i]
		}
	}
	for i := range s.worth {
		s.worth[i] /= cmp.Or(math.Pow(total, P[8]), 1)
	}
	return s
}

// matches returns how well c has each concept, itself or through its kin, from 0 to 1.
func (s *scorer) matches(c *Candidate) []float64 {
	m, ok := s.known[c]
	if ok {
		return m
	}
	m = make([]float64, len(s.concepts))
	if s.known[c] = m; c == nil {
		return m
	}
	length := float64(c.Length) / s.MeanLength
	for i, concept := range s.concepts {
		m[i] = Saturate(float64(c.Counts[concept.term]), length)
		for _, k := range s.kin[i] {
			if c.Counts[k.term] > 0 {
				m[i] = max(m[i], P[7]*k.surely*Saturate(float64(c.Counts[k.term]), length))
			}
		}
	}
	return m
}

func (s *scorer) meaning(c *Candidate) float64 {
	if c == nil {
		return 0
	}
	return (c.Cosine - s.Mean) / max(s.Spread, 0.05)
}

func (s *scorer) features(c *Candidate) (f [features]float64) {
	var farBefore, farAfter *Candidate
	if c.Before != nil {
		farBefore = c.Before.Before
	}
	if c.After != nil {
		farAfter = c.After.After
	}
	own, before, after, before2, after2 := s.matches(c), s.matches(c.Before), s.matches(c.After), s.matches(farBefore), s.matches(farAfter)
	for i, concept := range s.concepts {
		worth := s.worth[i]
		exact := Saturate(float64(c.Counts[concept.term]), float64(c.Length)/s.MeanLength)
		f[fWords] += worth * exact
		f[fKin] += worth * (own[i] - exact)
		f[fContext] += worth * max(0, max(before[i], P[3]*after[i], P[4]*before2[i], P[5]*after2[i])-own[i])
		f[fBefore] += worth * before[i]
		f[fAfter] += worth * after[i]
		if c.Before != nil && c.Before.Traits&Asks != 0 {
			f[fAnswer] += worth * before[i]
		}
		count := float64(c.Thread.Counts[concept.term])
		for _, k := range s.kin[i] {
			count += P[6] * k.surely * float64(c.Thread.Counts[k.term])
		}
		f[fThread] += worth * count / (count + max(1, float64(c.Thread.Length)/s.MeanLength/20))
	}
	f[fMeaning], f[fNearby] = s.meaning(c), (s.meaning(c.Before)+s.meaning(c.After))/2
	for i, name := range s.names {
		if c.Counts[name.term] > 0 {
			f[fName] = max(f[fName], name.surely/(1+0.3*float64(i)))
		}
	}
	for _, p := range s.periods {
		past := p.past(c.Time) // things are told of after they happen, more than before
		f[fPeriod] = max(f[fPeriod], math.Exp(min(-past/7, past/2)))
	}
	has := func(t Traits) float64 { return float64(min(c.Traits&t, 1)) }
	if s.asksWhen {
		f[fDated] = has(Dated)
	}
	f[fLength] = math.Log(min(max(float64(c.Length)/s.MeanLength, 0.1), 2))
	f[fAsks], f[fPersonal], f[fEnds], f[fDatedAny] = has(Asks), has(Personal), has(EndsOpen), has(Dated)
	if c.Before == nil && c.After != nil {
		f[fOpens] = 1
	}
	if c.Before != nil && c.Before.Traits&Asks != 0 {
		f[fReply] = 1
	}
	return f
}

// bears reports whether anything but its form speaks for a candidate.
func (s *scorer) bears(r *ranked, modelled bool) bool {
	const nearEnough = 0.4 // unrelated texts seldom reach this with the built-in vectors
	f := &r.features
	near := r.Cosine >= nearEnough
	if modelled { // each model has a scale of its own
		near = r.Cosine > 0 && r.Cosine >= s.Mean
	}
	return near || f[fWords]+f[fKin]+f[fContext] > 0 || f[fName] > 0 && len(s.concepts) <= len(s.names) || f[fPeriod] == 1
}

// rank orders a pool, best first. Modelled says that its cosines are an endpoint's.
func rank(q *question, pool Pool, modelled bool) []ranked {
	s := newScorer(q, pool)
	list := make([]ranked, 0, len(pool.Candidates))
	for _, c := range pool.Candidates {
		r := ranked{Candidate: c, features: s.features(c)}
		for i, value := range r.features {
			r.score += weights[i] * value
		}
		if s.bears(&r, modelled) {
			list = append(list, r)
		}
	}
	slices.SortFunc(list, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.Time, a.Time), cmp.Compare(b.Seq, a.Seq))
	})
	return list
}

// surroundings returns c and the neighbours that count towards its score; nil where there is none.
func (c *Candidate) surroundings() []*Candidate {
	all := []*Candidate{c, c.Before, c.After, nil, nil}
	if c.Before != nil {
		all[3] = c.Before.Before
	}
	if c.After != nil {
		all[4] = c.After.After
	}
	return all
}

// shares returns what each feature adds to the score.
func (r *ranked) shares() map[string]float64 {
	shares := map[string]float64{}
	for i, value := range r.features {
		if share := math.Round(weights[i]*value*1e4) / 1e4; share != 0 {
			shares[featureNames[i]] = share
		}
	}
	return shares
}
