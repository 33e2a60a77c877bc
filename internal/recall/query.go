package recall

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"steersman/internal/recall/words"
)

// question is a query, taken apart.
type question struct {
	terms    []Term
	concepts []concept
	names    []mention
	periods  []period
	asksWhen bool
	vector   []byte
}

// concept is one word of a query.
type concept struct {
	words.Token
	term   int // its place in terms
	weight float64
	kin    []mention // words of like meaning that some record has
}

// mention is a term, and how surely the query means it.
type mention struct {
	term   int
	surely float64
}

const (
	maxConcepts = 96
	maxExpanded = 24 // concepts that get kin

	kinTried, kinKept    = 40, 10
	kinCosine, unrelated = 0.45, 0.3 // the least for kin, and that at which a word would count for nothing
)

var whenPhrases = []string{"when ", "how long", "what year", "which year", "what month", "which month", "what date", "what day"}

func (q *question) add(text string, weight float64) int {
	i := slices.IndexFunc(q.terms, func(t Term) bool { return t.Text == text })
	if i < 0 {
		i, q.terms = len(q.terms), append(q.terms, Term{Text: text})
	}
	q.terms[i].Weight = max(q.terms[i].Weight, weight)
	return i
}

// understand finds the names, dates and words of a query. It asks the index
// only which terms exist, so as to search for no others.
func understand(ctx context.Context, x Index, query string, now time.Time) (*question, error) {
	q, lower := &question{}, strings.ToLower(query)
	q.asksWhen = slices.ContainsFunc(whenPhrases, func(p string) bool { return strings.HasPrefix(lower, p) })
	var rest string
	q.periods, rest = periodsIn(query, now)
	for _, p := range q.periods[:min(len(q.periods), 4)] {
		for _, term := range p.terms() {
			q.add(term, 1)
		}
	}
	var analyser words.Analyser
	named, err := q.findNames(ctx, x, &analyser, query)
	if err != nil {
		return nil, err
	}
	undated := map[string]bool{}
	analyser.Scan(rest, true, func(t words.Token) { undated[t.Term] = true })

	var sum words.Sum
	var all []concept
	onlyStops := true
	analyser.Scan(query, true, func(t words.Token) { onlyStops = onlyStops && t.Form != words.Word })
	analyser.Scan(query, true, func(t words.Token) {
		if t.Form == words.Stop && onlyStops { // it may be an acronym, or Vietnamese without its accents
			t = words.Token{Term: words.Stem(t.Term), Form: words.Joined}
			undated[t.Term] = true
		}
		if t.Form == words.Stop || len(all) == 4*maxConcepts || slices.ContainsFunc(all, func(c concept) bool { return c.Term == t.Term }) {
			return
		}
		c := concept{Token: t, weight: [...]float64{words.Word: 1, words.Joined: 1, words.Guess: 0.7}[t.Form]}
		if t.Row != 0 {
			c.weight = 0.4 + 0.6*t.Row.Weight()
		}
		// A name or a date is mostly about who wrote a record and when, not about its text.
		if aside := named[t.Term]; aside > 0.5 || !undated[t.Term] {
			c.weight, c.Row = 0.3, 0
		}
		sum.Add(c.Row)
		all = append(all, c)
	})
	if sum != (words.Sum{}) {
		q.vector = words.Pack(sum[:])
	}
	return q, q.expand(ctx, x, all)
}

// findNames notes the authors and subjects that the query names, and returns how surely each stem is such a name.
func (q *question) findNames(ctx context.Context, x Index, analyser *words.Analyser, query string) (map[string]float64, error) {
	written := strings.FieldsFunc(query, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) && r != '-' && r != '_' })
	terms := make([]string, len(written))
	for i, word := range written {
		terms[i] = nameTerm(word)
	}
	has, err := x.Has(ctx, terms)
	named := map[string]float64{}
	for i := range has {
		lower := strings.ToLower(written[i])
		if !has[i] || words.IsStop(lower) && (i == 0 || lower == written[i]) || slices.ContainsFunc(q.terms, func(t Term) bool { return t.Text == terms[i] }) {
			continue
		}
		surely := 1.0
		if row := words.Find(words.Stem(lower)); lower == written[i] && row != 0 {
			surely = 0.3 // an author called "agent" or "backend" is a plain word too
		}
		q.names = append(q.names, mention{q.add(terms[i], surely), surely})
		analyser.Scan(written[i], false, func(t words.Token) { named[t.Term] = surely })
	}
	return named, err
}

// expand keeps the concepts that can be searched for, and finds their kin.
func (q *question) expand(ctx context.Context, x Index, all []concept) error {
	var terms []string
	near := make([][]words.Neighbour, len(all))
	for i, expanded := 0, 0; i < len(all); i++ {
		if terms = append(terms, all[i].Term); all[i].Row != 0 && expanded < maxExpanded {
			near[i], expanded = all[i].Row.Near(kinTried, kinCosine), expanded+1
		}
		for _, n := range near[i] {
			terms = append(terms, n.Row.Stem())
		}
	}
	has, err := x.Has(ctx, terms)
	if err != nil {
		return err
	}
	for i, c := range all {
		exists, kinExists := has[0], has[1:]
		if has = has[1+len(near[i]):]; !exists && c.Form != words.Word || len(q.concepts) == maxConcepts {
			continue
		}
		c.term = q.add(c.Term, c.weight)
		for j, n := range near[i] {
			if kinExists[j] && len(c.kin) < kinKept {
				surely := min(1, (n.Cosine-unrelated)/(1-unrelated))
				c.kin = append(c.kin, mention{q.add(n.Row.Stem(), c.weight*surely/2), surely})
			}
		}
		q.concepts = append(q.concepts, c)
	}
	return nil
}
