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

// Summary is an extract of the records of one scope. It is worked out from the
// log each time and never stored, so what is deleted leaves every version at once.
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
	id = memory.Name(id)
	scopes, latest := map[string][]Entry{}, map[string]int64{}
	err := in.index.List(ctx, Filter{}, func(e Entry) {
		name := memory.Name(scope(&e.About))
		if name == "" || one && name != id {
			return
		}
		if scopes[name] = append(scopes[name], e); e.Ended == 0 {
			latest[name] = max(cmp.Or(latest[name], e.Time), e.Time)
		}
	})
	names := slices.SortedFunc(maps.Keys(latest), func(a, b string) int { return cmp.Or(cmp.Compare(latest[b], latest[a]), cmp.Compare(a, b)) })
	for ; err == nil && len(names) > 0 && len(in.answer.Items) < in.limit(); names = names[1:] {
		events := scopes[names[0]]
		err = in.summary(ctx, &Summary{ScopeKind: kind, ScopeID: strings.Clone(scope(&events[0].About))}, events)
	}
	return err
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
	covered, err := in.sound(ctx, events[:min(len(events), s.Version*perVersion)])
	if err != nil {
		return err
	}
	for rest := slices.Clone(covered); len(rest) > 0 && len(s.Extracts) < maxExtracts; {
		i := mostTelling(covered, rest, s.Extracts)
		hit, err := in.hit(ctx, rest[i].Seq, &question{})
		if err != nil {
			return err
		}
		if rest = slices.Delete(rest, i, i+1); hit != nil {
			hit.Snippet = excerpt(hit.Snippet, 0, extractSize)
			s.Extracts = with(s.Extracts, hit)
		}
	}
	if len(s.Extracts) > 0 {
		in.answer.Items = append(in.answer.Items, in.digest(s, covered))
	}
	return nil
}

// told is an event that a summary covers.
type told struct {
	Entry
	Vector []byte
}

// sound returns the events that are live, and whose rows and texts can be read as they were written.
func (in *inquiry) sound(ctx context.Context, events []Entry) (live []told, err error) {
	var seqs []uint64
	for _, e := range events {
		if e.Ended == 0 {
			seqs = append(seqs, e.Seq)
		}
	}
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
func (in *inquiry) digest(s *Summary, covered []told) Hit {
	var rows []uint64
	actors, first, last := map[string]int{}, covered[0].Time, covered[0].Time
	s.Kinds = map[string]int{}
	for _, e := range covered {
		rows, first, last = append(rows, e.Seq), min(first, e.Time), max(last, e.Time)
		actors[e.Actor]++
		s.Kinds[e.Kind]++
	}
	s.Contributors = slices.SortedFunc(maps.Keys(actors), func(a, b string) int { return cmp.Or(actors[b]-actors[a], cmp.Compare(a, b)) })
	s.Contributors = s.Contributors[:min(len(actors), 3)]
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
