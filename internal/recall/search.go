package recall

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync"

	"steersman/internal/recall/words"
)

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
	x.view = newView(n, x.having)
	dead, damaged := make([]bool, n), map[uint64]bool{}
	for _, s := range x.segments {
		for i := range s.ends.len() {
			_, record := s.ends.at(i)
			dead[record] = true
		}
		for _, seq := range slices.Concat(s.Unread, sight.Damaged) {
			damaged[seq] = true
		}
	}
	for record, e := range x.entries() {
		x.admitted[record] = e.label(atTenant) == sight.Tenant && (e.u32(atSubject) == 0 || sight.Subject(e.label(atSubject))) &&
			(sight.Path == nil || sight.Path(strings.Clone(e.label(atPath))))
		switch {
		case dead[record] || !x.admitted[record]:
		case len(damaged) > 0 && damaged[e.u64(atSeq)]:
			x.damaged = append(x.damaged, e.u64(atSeq))
		default:
			x.enliven(record, e.u32(atThread), e.u32(atLength))
		}
	}
}

func (x *files) having(term string) iter.Seq2[int, uint16] {
	return func(yield func(int, uint16) bool) {
		key := hash(term)
		for _, s := range x.segments {
			for record, count := range s.having(key) {
				if !yield(record, count) {
					return
				}
			}
		}
	}
}

// Has implements Index.
func (x *files) Has(_ context.Context, terms []string) ([]bool, error) { return x.has(terms), nil }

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
			visit(Entry{about, e.label(atPath), e.u64(atSeq), ended[record]})
		}
	}
	return nil
}

// Search implements Index.
func (x *files) Search(_ context.Context, p Probe) (Pool, error) {
	m := measures{make([]float32, len(x.live)), slices.Clone(x.live), func(record int) *Candidate {
		e := x.entry(record)
		return &Candidate{Seq: e.u64(atSeq), Path: strings.Clone(e.label(atPath)), Time: int64(e.u64(atTime)), Traits: Traits(e.u32(atTraits))}
	}}
	var all sync.WaitGroup
	for _, s := range x.segments {
		all.Go(func() { x.measure(s, &p, &m) })
	}
	all.Wait()
	return x.pool(p, m), nil
}

func (x *files) measure(s *segment, p *Probe, m *measures) {
	filtered := !p.Filter.open()
	for i := range s.size() {
		e, record := entry{s, i}, s.First+i
		if !x.live[record] {
			continue
		}
		if m.cosines[record] = float32(x.cosine(e, p.Vector)); filtered {
			about := e.about()
			m.passes[record] = p.Filter.Passes(&about)
		}
	}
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
