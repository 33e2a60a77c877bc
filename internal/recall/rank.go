package recall

import (
	"cmp"
	"math"
	"slices"
)

// The features of a candidate. Its score is their weighted sum.
const (
	fWords   = iota // how much of the query it has
	fKin            // or has in other words
	fContext        // or its neighbours have
	fAnswer         // how much of the query is in a question just before it
	fThread         // or anywhere in its thread
	fMeaning        // how near its built-in vector is
	fUnsaid         // the same, by how much of the query no record has
	fModel          // how near its vector from an endpoint is
	fName           // the query names its author or subject
	fPeriod         // or its time
	fDated          // the query asks when, and it says
	fLength         // a longer text tells more
	fAsks           // a question tells less
	fOpens          // it starts a thread, where news is told
	features
)

var featureNames = [features]string{"words", "kin", "context", "answer", "thread", "meaning", "unsaid", "model", "name", "period", "dated", "length", "asks", "opens"}

// The weights were fitted by softmax regression to the first three conversations
// of LoCoMo, and rounded. That of fModel is a judgement, as models differ.
var weights = [features]float64{
	fWords: 0.75, fKin: 0.73, fContext: 0.72, fAnswer: 0.18, fThread: 0.2, fMeaning: 0.01, fUnsaid: 0.055, fModel: 0.15,
	fName: 0.28, fPeriod: 0.55, fDated: 0.23, fLength: 0.05, fAsks: -0.05, fOpens: 0.1,
}

// How much a match counts in each of a candidate's surroundings. What follows a
// remark is mostly about it, and two steps on, its author speaks again.
var nearness = [...]float64{1, 0.8, 0.45, 0.6, 0.35}

const (
	kinShare       = 0.9  // of the worth of the word that it stands for
	kinThreadShare = 0.15 // the same, in a thread
)

// surroundings returns c, the records before and after it, and those two steps away; nil where there is none.
func (c *Candidate) surroundings() (all [len(nearness)]*Candidate) {
	if all[0], all[1], all[2] = c, c.Before, c.After; c.Before != nil {
		all[3] = c.Before.Before
	}
	if c.After != nil {
		all[4] = c.After.After
	}
	return all
}

// ranked is a candidate with its score.
type ranked struct {
	*Candidate
	features [features]float64
	score    float64
}

// shares returns what each feature adds to the score.
func (r *ranked) shares() map[string]float64 {
	shares := map[string]float64{}
	for i, value := range r.features {
		if share := rounded(weights[i] * value); share != 0 {
			shares[featureNames[i]] = share
		}
	}
	return shares
}

func rounded(score float64) float64 { return math.Round(score*1e4) / 1e4 }

// scorer works out features for one question and pool.
type scorer struct {
	*question
	Pool
	modelled bool      // the cosines are an endpoint's
	worth    []float64 // of each concept
	unsaid   float64   // the share of the query that no record has
	kin      [][]mention
	known    map[*Candidate][]float64
}

func newScorer(q *question, pool Pool, modelled bool) *scorer {
	s := &scorer{question: q, Pool: pool, modelled: modelled, kin: make([][]mention, len(q.concepts)), known: map[*Candidate][]float64{}}
	var findable, all float64
	for i, c := range q.concepts {
		rarity := Rarity(max(pool.Found[c.term], 1), pool.Size)
		for _, k := range c.kin { // a common word cannot stand for a rare one
			s.kin[i] = append(s.kin[i], mention{k.term, k.surely * min(1, Rarity(pool.Found[k.term], pool.Size)/rarity)})
		}
		s.worth, all = append(s.worth, c.weight*rarity), all+c.weight*rarity
		if pool.Found[c.term] == 0 {
			s.unsaid += s.worth[i]
		}
		if pool.Found[c.term] > 0 || len(c.kin) > 0 {
			findable += s.worth[i]
		}
	}
	// The more a query says, the more its words count against the other features, though not in proportion.
	scale := cmp.Or(math.Pow(findable, 0.7), 1)
	for i := range s.worth {
		s.worth[i] /= scale
	}
	s.unsaid /= cmp.Or(all, 1)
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
	for i, concept := range s.concepts {
		m[i] = s.has(c, concept.term)
		for _, k := range s.kin[i] {
			if c.Counts[k.term] > 0 {
				m[i] = max(m[i], kinShare*k.surely*s.has(c, k.term))
			}
		}
	}
	return m
}

func (s *scorer) has(c *Candidate, term int) float64 {
	return Saturate(float64(c.Counts[term]), float64(c.Length)/s.MeanLength)
}

// addMatches works out the features that come from the query's words.
func (s *scorer) addMatches(f *[features]float64, c *Candidate) {
	var around [len(nearness)][]float64
	for i, other := range c.surroundings() {
		around[i] = s.matches(other)
	}
	for i, concept := range s.concepts {
		worth, exact, own, nearby := s.worth[i], s.has(c, concept.term), around[0][i], 0.0
		for place, matches := range around {
			nearby = max(nearby, nearness[place]*matches[i])
		}
		f[fWords] += worth * exact
		f[fKin] += worth * (own - exact)
		f[fContext] += worth * (nearby - own)
		if c.Before != nil && c.Before.Traits&Asks != 0 {
			f[fAnswer] += worth * around[1][i]
		}
		count := float64(c.Thread.Counts[concept.term])
		for _, k := range s.kin[i] {
			count += kinThreadShare * k.surely * float64(c.Thread.Counts[k.term])
		}
		f[fThread] += worth * count / (count + max(1, float64(c.Thread.Length)/s.MeanLength/20))
	}
}

func (s *scorer) features(c *Candidate) (f [features]float64) {
	s.addMatches(&f, c)
	if meaning := (c.Cosine - s.Mean) / max(s.Spread, 0.05); s.modelled {
		f[fModel] = meaning
	} else {
		f[fMeaning], f[fUnsaid] = meaning, meaning*s.unsaid
	}
	for i, name := range s.names {
		if c.Counts[name.term] > 0 {
			f[fName] = max(f[fName], name.surely/(1+0.3*float64(i)))
		}
	}
	for _, p := range s.periods {
		f[fPeriod] = max(f[fPeriod], p.nearness(c.Time))
	}
	if s.asksWhen && c.Traits&Dated != 0 {
		f[fDated] = 1
	}
	if c.Traits&Asks != 0 {
		f[fAsks] = 1
	}
	if c.Before == nil && c.After != nil {
		f[fOpens] = 1
	}
	f[fLength] = math.Log(min(max(float64(c.Length)/s.MeanLength, 0.1), 2))
	return f
}

// bears reports whether anything but its form speaks for a candidate.
func (s *scorer) bears(r *ranked) bool {
	const nearEnough = 0.4 // unrelated texts seldom reach this with the built-in vectors
	f := &r.features
	near := r.Cosine >= nearEnough
	if s.modelled { // each model has a scale of its own
		near = r.Cosine > 0 && r.Cosine >= s.Mean
	}
	return near || f[fWords]+f[fKin]+f[fContext] > 0 || f[fName] > 0 && len(s.concepts) <= len(s.names) || f[fPeriod] == 1
}

// rank orders a pool, best first. Modelled says that its cosines are an endpoint's.
func rank(q *question, pool Pool, modelled bool) []ranked {
	s := newScorer(q, pool, modelled)
	list := make([]ranked, 0, len(pool.Candidates))
	for _, c := range pool.Candidates {
		r := ranked{Candidate: c, features: s.features(c)}
		for i, value := range r.features {
			r.score += weights[i] * value
		}
		if s.bears(&r) {
			list = append(list, r)
		}
	}
	slices.SortFunc(list, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.Time, a.Time), cmp.Compare(b.Seq, a.Seq))
	})
	return list
}
