// Package words turns text into search terms, and knows which words are near
// each other in meaning. Memories and queries go through the same code.
package words

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"steersman/internal/text"
)

// Form says how a term came out of a text.
type Form byte

// The forms.
const (
	Word   Form = iota // the stem of a word, or one character of a script without spaces
	Joined             // an identifier or path as a whole, two of its parts, a word with its accents, two such characters
	Guess              // two words that a query has side by side, which a memory may have joined
	Stop               // a word too common to search for, in lower case
)

// Token is one term of a text.
type Token struct {
	Term string
	Form Form
	Row  Row // of its vector
}

const (
	maxTerm   = 128     // bytes; longer ones are cut
	maxCached = 1 << 17 // words
	shortHash = 7       // characters
)

// Analyser remembers the words that it has met. Its zero value is ready, for one goroutine.
type Analyser struct {
	known map[string]*word
}

// word is a run of letters and digits.
type word struct {
	Token
	plain    string // in lower case, without accents
	accented string // with them, if it has any
	short    string // a hash as git abbreviates it
	acronym  bool   // a stop word in capitals, such as IT or WHO
}

func (a *Analyser) word(written string) *word {
	if w, ok := a.known[written]; ok {
		return w
	}
	if a.known == nil || len(a.known) >= maxCached {
		a.known = map[string]*word{}
	}
	written = strings.Clone(written) // or the cache would hold the whole text
	lower := strings.ToLower(text.Clip(written, maxTerm))
	w := &word{plain: unaccented(lower)}
	switch {
	case w.plain != lower:
		w.accented, w.Term = lower, Stem(w.plain)
	case IsStop(lower):
		w.Term, w.Form, w.acronym = lower, Stop, len(lower) > 1 && written == strings.ToUpper(lower)
	case len(lower) > shortHash && text.IsHex(lower) && strings.ContainsAny(lower, "0123456789") && strings.ContainsAny(lower, "abcdef"):
		w.Term, w.short = lower, lower[:shortHash]
	default:
		w.Term = Stem(lower)
		w.Row = Find(w.Term)
	}
	a.known[written] = w
	return w
}

// otherTerm returns a second term for a word that has this text after it, or "".
func (w *word) otherTerm(after string, query bool) string {
	switch {
	case w.acronym && !query: // where capitals are as often for emphasis
		return Stem(w.plain)
	case len(w.plain) == 1 && strings.HasPrefix(after, "++"):
		return w.plain + "++"
	case len(w.plain) == 1 && strings.HasPrefix(after, "#"):
		return w.plain + "#"
	}
	return cmp.Or(w.accented, w.short)
}

// unaccented drops the marks of Latin letters, which people often leave out when they type.
func unaccented(s string) string {
	latin := false
	return norm.NFC.String(strings.Map(func(r rune) rune {
		if !unicode.Is(unicode.Mn, r) {
			latin = unicode.Is(unicode.Latin, r)
		} else if latin {
			return -1
		}
		if r == 'đ' {
			return 'd'
		}
		return r
	}, norm.NFD.String(strings.ReplaceAll(s, "ß", "ss"))))
}

// unspaced reports whether r is of a script in which spaces do not end words.
func unspaced(r rune) bool {
	return r >= 0xe00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer))
}

func inWord(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9'
	}
	return unicode.In(r, unicode.L, unicode.N, unicode.M)
}

// wordLength returns the length of the word at the start of s. A capital starts
// a new one, as in parseHeader and HTTPServer, though not in IDs.
func wordLength(s string) int {
	var last rune
	for i, r := range s {
		if !inWord(r) || unspaced(r) {
			return i
		}
		if i > 0 && unicode.IsUpper(r) {
			rest := s[i+utf8.RuneLen(r):]
			if unicode.IsLower(last) || len(rest) >= 2 && unicode.IsLower(rune(rest[0]&0x7f)) && unicode.IsLower(rune(rest[1]&0x7f)) && rest[0]|rest[1] < utf8.RuneSelf {
				return i
			}
		}
		last = r
	}
	return len(s)
}

// Scan gives visit the terms of text, in order. Only a query makes guesses.
func (a *Analyser) Scan(text string, query bool, visit func(Token)) {
	text = norm.NFKC.String(text)
	var (
		last     *word    // the word before
		lastRune string   // or the character, in a script without spaces
		name     []string // the parts of the identifier so far
		end      int      // of whichever came last
	)
	join := func(form Form, parts ...string) {
		w := a.word(strings.Join(parts, ""))
		if w.Form != Stop {
			visit(Token{Term: w.Term, Form: form})
		}
	}
	endName := func() {
		if len(name) > 2 {
			join(Joined, name...)
		}
		name = name[:0]
	}
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRuneInString(text[at:])
		if !inWord(r) {
			at += size
			continue
		}
		gap := text[end:at]
		if unspaced(r) {
			visit(Token{Term: text[at : at+size]})
			if lastRune != "" && gap == "" {
				visit(Token{Term: text[at-len(lastRune) : at+size], Form: Joined})
			}
			last, lastRune, at, end = nil, text[at:at+size], at+size, at+size
			continue
		}
		end = at + wordLength(text[at:])
		w := a.word(text[at:end])
		visit(w.Token)
		if other := w.otherTerm(text[end:], query); other != "" {
			visit(Token{Term: other, Form: Joined})
		}
		sameName := last != nil && strings.Trim(gap, "_-") == ""
		if !sameName {
			endName()
		}
		switch {
		case last == nil:
		case sameName, gap == "/", gap == ".", gap == `\`, gap == "::":
			join(Joined, last.plain, w.plain)
		case gap == " " && (last.accented != "" || w.accented != ""): // most Vietnamese words are two syllables
			join(Joined, last.plain, w.plain)
		case gap == " " && query && (last.Form != Stop || w.Form != Stop):
			join(Guess, last.plain, w.plain)
		}
		last, lastRune, name, at = w, "", append(name, w.plain), end
	}
	endName()
}
