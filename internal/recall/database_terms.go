package recall

import (
	"encoding/base64"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// A tsvector takes 256 positions for a lexeme, none above 16,383, and 1 MB in all.
const (
	pageSize        = 256
	countsPerRecord = 64
	maxTsvector     = 512 << 10 // bytes of text, which is longer than what is stored
)

// lexeme names a term by 48 bits of its hash, in characters that need no escape.
type lexeme [8]byte

func lexemeOf(term string) (l lexeme) {
	base64.StdEncoding.Encode(l[:], le.AppendUint64(nil, hash(term))[:6])
	return l
}

// page is the terms of some records of one page, each with its positions.
type page map[string][]uint16

func (p page) add(record int, terms map[string]int) {
	for term, count := range terms {
		if p[term] == nil {
			term = strings.Clone(term) // or it would hold the whole text
		}
		p[term] = append(p[term], uint16(record%pageSize*countsPerRecord+min(count, countsPerRecord-1)))
	}
}

// tsvectors writes the page, and some earlier parts of it, in as few as hold them.
func (p page) tsvectors(earlier []string) (parts []string) {
	all := make(map[lexeme][]uint16, len(p))
	for _, part := range earlier {
		for l, position := range positionsIn(part) {
			all[l] = append(all[l], uint16(position))
		}
	}
	for term, positions := range p {
		l := lexemeOf(term)
		all[l] = append(all[l], positions...)
	}
	var text []byte
	for l, positions := range all {
		if len(text) > maxTsvector {
			parts, text = append(parts, string(text)), text[:0]
		}
		text = append(append(text, l[:]...), ':')
		for _, position := range slices.Compact(positions) {
			text = append(strconv.AppendUint(text, uint64(position), 10), ',')
		}
		text[len(text)-1] = ' '
	}
	return append(parts, string(text))
}

// positionsIn reads a tsvector as PostgreSQL writes it: 'lexeme':1A,2A 'lexeme':3.
func positionsIn(tsvector string) iter.Seq2[lexeme, int] {
	return func(yield func(lexeme, int) bool) {
		for entry := range strings.FieldsSeq(tsvector) {
			var l lexeme
			name, positions, _ := strings.Cut(entry[1:], "':")
			copy(l[:], name)
			for position := range strings.SplitSeq(positions, ",") {
				if n, err := strconv.Atoi(strings.TrimSuffix(position, "A")); err == nil && !yield(l, n) {
					return
				}
			}
		}
	}
}
