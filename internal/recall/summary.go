package recall

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"steersman/internal/fault"
	"steersman/internal/memory"
	"steersman/internal/recall/words"
	"steersman/internal/text"
)

// Summary is an extract of the records of one scope. It is of those that its
// reader may see when they ask, so what is deleted leaves every version at once.
type Summary struct {
	ScopeKind    string         `json:"scope_kind"`
	ScopeID      string         `json:"scope_id"`
	Version      int            `json:"version"`
	SupersededBy int            `json:"superseded_by,omitempty"`
	Kinds        map[string]int `json:"kinds"`
	Contributors []string       `json:"top_contributors"`
	Extracts     []Hit          `json:"extracts"` // oldest first
}

const (
	perVersion  = 5 // events; the latest version takes in each new one until it has as many
	maxExtracts = 5
	extractSize = 240 // bytes
)

// scopeOf returns how to tell a record's scope of one kind, which is "" if it has none.
func scopeOf(kind string) func(*memory.About) string {
	switch kind {
	case "task":
		return func(a *memory.About) string { return a.Task }
	case "subject":
		return func(a *memory.About) string { return a.Subject }
	case "channel":
		return func(a *memory.About) string { return a.Channel }
	case "week":
		return func(a *memory.About) string {
			year, week := time.Unix(0, a.Time).UTC().ISOWeek()
			return fmt.Sprintf("%d-W%02d", year, week)
		}
	}
	return nil
}

// summarise answers with the summary of one scope, or those of the scopes of a kind that were last active.
func (in *inquiry) summarise(ctx context.Context) error {
	kind, id, one := strings.Cut(in.Summary, ":")
	kind = memory.Name(kind)
	scope := scopeOf(kind)
	if scope == nil || one && memory.Name(id) == "" {
		return fault.Input("%.80q is not a scope", in.Summary).Next("give task, subject, channel or week; for one of them add its name, as in week:2026-W26")
	}
	if kind == "week" && one && !isWeek(id) {
		date, err := memory.ParseTime(id)
		if err != nil {
			return fault.Input("%.80q is not a week", id).Next("write it as 2026-W26, or give a date in it")
		}
		id = scope(&memory.About{Time: date})
	}
	scopes, err := in.scopes(ctx, kind, memory.Name(id))
	for ; err == nil && len(scopes) > 0 && len(in.answer.Items) < in.limit(); scopes = scopes[1:] {
		events := scopes[0]
		err = in.summary(ctx, &Summary{ScopeKind: kind, ScopeID: strings.Clone(scope(&events[0].About))}, events)
	}
	return err
}

// scopes returns the events of each scope of a kind that has a live one, the last active first. An id picks one.
func (in *inquiry) scopes(ctx context.Context, kind, id string) (all [][]Entry, err error) {
	scope, events, latest := scopeOf(kind), map[string][]Entry{}, map[string]int64{}
	err = in.index.List(ctx, Filter{}, func(e Entry) {
		name := memory.Name(scope(&e.About))
		if name == "" || id != "" && name != id {
			return
		}
		if events[name] = append(events[name], e); e.Ended == 0 {
			latest[name] = max(cmp.Or(latest[name], e.Time), e.Time)
		}
	})
	for _, name := range slices.SortedFunc(maps.Keys(latest), func(a, b string) int { return cmp.Or(cmp.Compare(latest[b], latest[a]), cmp.Compare(a, b)) }) {
		all = append(all, events[name])
	}
	return all, err
}

func isWeek(id string) bool {
	var year, week int
	_, err := fmt.Sscanf(memory.Name(id), "%d-w%d", &year, &week)
	return err == nil && week >= 1 && week <= 53 && memory.Name(id) == fmt.Sprintf("%d-w%02d", year, week)
}

// summary adds one to the answer, unless nothing is left of what it would cover.
// Ended events count towards versions, so that a deletion renumbers none.
func (in *inquiry) summary(ctx context.Context, s *Summary, events []Entry) error {
	if slices.ContainsFunc(events, func(e Entry) bool { return !in.isOpen(strings.Clone(e.Path)) }) {
		return errClosed
	}
	versions := (len(events) + perVersion - 1) / perVersion
	if s.Version = cmp.Or(in.Version, versions); s.Version > versions {
		return fault.Input("the latest version of that summary is %d", versions)
	} else if s.Version < versions {
		s.SupersededBy = s.Version + 1
	}
	seqs := liveOf(events[:min(len(events), s.Version*perVersion)])
	g, err := in.queued(ctx, seqs)
	if err == nil && g == nil {
		g, _, err = in.distil(ctx, seqs)
	}
	if err == nil && len(g.extracts) > 0 {
		in.answer.Items = append(in.answer.Items, in.digest(s, g))
	}
	return err
}

func liveOf(events []Entry) (seqs []uint64) {
	for _, e := range events {
		if e.Ended == 0 {
			seqs = append(seqs, e.Seq)
		}
	}
	return seqs
}

// gist is the part of a summary that takes reading every text. It depends on
// those rows alone, whoever asks. The queue stores its exported fields.
type gist struct {
	Rows         []uint64 // those that have a text
	Quoted       []uint64
	Kinds        map[string]int
	Contributors []string
	First, Last  int64
	extracts     []Hit
}

// distil works out the gist of some rows, and reports whether all of them were sound and live.
func (in *inquiry) distil(ctx context.Context, seqs []uint64) (g *gist, whole bool, err error) {
	known := len(in.damaged)
	covered, err := in.sound(ctx, seqs)
	if err != nil {
		return nil, false, err
	}
	g, whole = tally(covered), len(in.damaged) == known
	for rest := slices.Clone(covered); len(rest) > 0 && len(g.extracts) < maxExtracts; {
		i := mostTelling(covered, rest, g.extracts)
		shown, err := in.quote(ctx, g, rest[i].Seq)
		if err != nil {
			return nil, false, err
		}
		rest, whole = slices.Delete(rest, i, i+1), whole && shown
	}
	for _, extract := range g.extracts {
		g.Quoted = append(g.Quoted, extract.Seq)
	}
	return g, whole, nil
}

// quote adds a row to the extracts, if it is still a hit.
func (in *inquiry) quote(ctx context.Context, g *gist, seq uint64) (shown bool, err error) {
	hit, err := in.hit(ctx, seq, &question{})
	if hit != nil {
		hit.Snippet = excerpt(hit.Snippet, 0, extractSize)
		g.extracts = with(g.extracts, hit)
	}
	return hit != nil, err
}

func tally(covered []told) *gist {
	g, actors := &gist{Kinds: map[string]int{}, First: math.MaxInt64, Last: math.MinInt64}, map[string]int{}
	for _, e := range covered {
		g.Rows, g.First, g.Last = append(g.Rows, e.Seq), min(g.First, e.Time), max(g.Last, e.Time)
		actors[e.Actor]++
		g.Kinds[e.Kind]++
	}
	g.Contributors = slices.SortedFunc(maps.Keys(actors), func(a, b string) int { return cmp.Or(actors[b]-actors[a], cmp.Compare(a, b)) })
	g.Contributors = g.Contributors[:min(len(actors), 3)]
	return g
}

// told is an event that a summary covers.
type told struct {
	Entry
	Vector []byte
}

// sound returns the events whose rows and texts can be read as they were written.
func (in *inquiry) sound(ctx context.Context, seqs []uint64) (live []told, err error) {
	var analyser words.Analyser
	for batch := range slices.Chunk(seqs, stepRows) {
		l, err := readAhead(ctx, in.Ledger, batch)
		if err != nil {
			return nil, err
		}
		for _, seq := range batch {
			switch r, err := readRecord(ctx, l, seq); {
			case damaged(ctx, err):
				in.withhold(seq)
			case err != nil:
				return nil, err
			case r.Text != "":
				live = append(live, told{Entry{About: r.About, Seq: seq}, Analyse(&analyser, r).Vector})
			}
		}
	}
	return live, nil
}

// mostTelling picks from rest what is most like the whole and least like what
// is quoted already. A decision or a lesson counts for more than a note.
func mostTelling(all, rest []told, quoted []Hit) (pick int) {
	var sum words.Sum
	var said [][]byte
	for _, e := range all {
		for i, x := range e.Vector {
			sum[i] += int32(int8(x))
		}
		if slices.ContainsFunc(quoted, func(h Hit) bool { return h.Seq == e.Seq }) {
			said = append(said, e.Vector)
		}
	}
	centre, most := words.Pack(sum[:]), math.Inf(-1)
	for i, e := range rest {
		var repeats float64
		for _, vector := range said {
			repeats = max(repeats, words.Cosine(vector, e.Vector))
		}
		worth := words.Cosine(centre, e.Vector) - repeats/2
		if e.Kind == "decision" || !slices.Contains(memory.Kinds, e.Kind) {
			worth += 0.5
		}
		if worth >= most {
			pick, most = i, worth
		}
	}
	return pick
}

// digest completes a summary, and makes a hit of it.
func (in *inquiry) digest(s *Summary, g *gist) Hit {
	rows, first, last := g.Rows, g.First, g.Last
	s.Kinds, s.Contributors, s.Extracts = g.Kinds, g.Contributors, g.extracts
	slices.SortFunc(s.Extracts, func(a, b Hit) int { return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Seq, b.Seq)) })

	h := Hit{Source: "summary", Kind: "summary", Seq: rows[len(rows)-1], Time: last, Tier: in.tierOf(last, in.Now), Summary: s, Provenance: in.provenance(rows)}
	h.RowID, h.Provenance.Range = h.Provenance.RowIDs[len(rows)-1], []uint64{rows[0], h.Seq}
	date := func(moment int64) string { return time.Unix(0, moment).UTC().Format(time.DateOnly) }
	h.Snippet = fmt.Sprintf("%s %s, version %d: %s in rows %d to %d, from %s to %s, mostly by %s",
		s.ScopeKind, s.ScopeID, s.Version, text.Count(len(rows), "event"), rows[0], h.Seq, date(first), date(last), strings.Join(s.Contributors, ", "))
	for _, extract := range s.Extracts {
		h.Snippet += "\n" + extract.Line()
	}
	return h
}
