package recall

import (
	"path"
	"strings"
	"time"
	"unicode"

	"steersman/internal/recall/words"
)

// Traits are what the form of a text says about it.
type Traits uint8

// The traits.
const (
	Asks  Traits = 1 << iota // it has a question
	Dated                    // it says when something happened
)

// Analysis is what an index keeps of a record's text.
type Analysis struct {
	Terms  map[string]int // how often each occurs
	Length int            // in words
	Traits Traits
	Vector []byte
}

var timeWords = words.Set(`yesterday today tonight tomorrow ago last next recent week weekend month year morning night
		monday tuesday wednesday thursday friday saturday sunday spring summer autumn winter
		januari februari march april june juli august septemb octob novemb decemb`)

// Analyse returns the terms of a record's text, path, author, task and date.
func Analyse(a *words.Analyser, r *Record) Analysis {
	out := Analysis{Terms: make(map[string]int, min(len(r.Text)/4, 256))}
	var sum words.Sum
	prose, front, _ := strings.Cut(r.Text, frontMark)
	a.Scan(prose, false, func(t words.Token) {
		if t.Form == words.Stop {
			return
		}
		if out.Terms[t.Term]++; t.Form == words.Word {
			out.Length++
			sum.Add(t.Row)
			if timeWords()[t.Term] {
				out.Traits |= Dated
			}
		}
	})
	out.Vector = words.Pack(sum[:])
	if strings.ContainsAny(prose, "?？") {
		out.Traits |= Asks
	}

	labels := []string{r.Task, r.Channel, front}
	if r.Kind != "unknown" {
		labels = append(labels, r.Kind)
	}
	if r.Key == r.Path {
		labels = append(labels, strings.TrimPrefix(strings.TrimSuffix(r.Path, path.Ext(r.Path)), "memories/"))
	}
	for _, label := range labels {
		a.Scan(label, false, func(t words.Token) {
			// A bare number in a label is a counter, and would pass for one in a query.
			if t.Form != words.Stop && out.Terms[t.Term] == 0 && strings.ContainsFunc(t.Term, unicode.IsLetter) {
				out.Terms[t.Term] = 1
			}
		})
	}
	for _, name := range []string{r.Actor, r.Subject} {
		for _, word := range nameWords(name) {
			out.Terms[nameTerm(word)] = 1
		}
	}
	for _, layout := range dateTerms {
		out.Terms[time.Unix(0, r.Time).UTC().Format(layout)] = 1
	}
	return out
}

// nameWords splits a name, or the part of an address before the @, at its spaces and dots.
func nameWords(name string) []string {
	name, _, _ = strings.Cut(strings.TrimPrefix(name, "@"), "@")
	return strings.FieldsFunc(name, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) && r != '-' && r != '_' })
}

// No word starts as the terms for names and dates do.
func nameTerm(word string) string { return "@" + strings.ToLower(word) }

const (
	dayTerm   = "#2006-01-02"
	monthTerm = "#2006-01"
)

var dateTerms = []string{dayTerm, monthTerm, "#Jan"}
