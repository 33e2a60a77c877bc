package source

import "strings"

// Class is the sort of a token.
type Class uint8

// The classes.
const (
	Mark Class = iota // one character of punctuation
	Word
	Number
	String
)

// Token is a piece of code. A string's Text is what stands between its quotes.
type Token struct {
	Text   string
	Class  Class
	Line   int // from 1
	Column int // from 0
}

// Is reports whether t is that word or mark.
func (t Token) Is(text string) bool { return t.Class != String && t.Text == text }

func (t Token) among(marks string) bool { return t.Class == Mark && strings.Contains(marks, t.Text) }

// Literal reports whether t is a number or a string.
func (t Token) Literal() bool { return t.Class == Number || t.Class == String }

// Tokens splits code, and drops its comments. It never fails: code that does
// not compile just gives odd tokens.
func Tokens(language Language, code string) []Token {
	var tokens []Token
	hash := language == Python || language == Script
	line, lineStart := 1, 0
	for i := 0; i < len(code); {
		rest, size := code[i:], 1
		t := Token{Line: line, Column: i - lineStart}
		keep := true
		switch c := rest[0]; {
		case c <= ' ':
			keep = false
		case hash && c == '#', !hash && strings.HasPrefix(rest, "//"):
			size, keep = through(rest, 0, "\n"), false
		case !hash && strings.HasPrefix(rest, "/*"):
			size, keep = through(rest, 2, "*/"), false
		case wordByte(c):
			for t.Class = Word; size < len(rest) && (wordByte(rest[size]) || digit(c) && rest[size] == '.' && size+1 < len(rest) && digit(rest[size+1])); {
				size++
			}
			if t.Text = rest[:size]; digit(c) {
				t.Class = Number
			}
		default:
			if text, n := quoted(language, rest, tokens); n > 0 {
				t.Text, t.Class, size = text, String, n
			} else {
				t.Text = rest[:1]
			}
		}
		if keep {
			tokens = append(tokens, t)
		}
		if n := strings.Count(rest[:size], "\n"); n > 0 {
			line, lineStart = line+n, i+strings.LastIndexByte(rest[:size], '\n')+1
		}
		i += size
	}
	return tokens
}

// Outside Go's raw strings and the like, a longer literal is taken for a stray quote.
const longestLine = 4096

// quoted reads the string that starts s, if one does.
func quoted(language Language, s string, before []Token) (text string, size int) {
	quote, multiline := s[:1], false
	switch {
	case language != Go && (strings.HasPrefix(s, `"""`) || strings.HasPrefix(s, "'''")):
		quote, multiline = s[:3], true
	case quote == "`" && language == Go:
		size = through(s, 1, "`")
		return strings.Trim(s[:size], "`"), size
	case quote == "`" && language == JavaScript, quote == `"` && language == Rust:
		multiline = true
	case quote == "'" && language == Rust && len(s) > 2 && s[1] != '\\' && s[2] != '\'': // a lifetime
		return "", 0
	case quote == "/" && language == JavaScript: // a regular expression, where no operand precedes
		if n := len(before); n == 0 || !before[n-1].among("(,=:[!&|?") {
			return "", 0
		}
	case quote != `"` && quote != "'":
		return "", 0
	}
	for i := len(quote); i < len(s); i++ {
		switch {
		case s[i] == '\\':
			i++
		case strings.HasPrefix(s[i:], quote):
			return s[len(quote):i], i + len(quote)
		case !multiline && (s[i] == '\n' || i > longestLine):
			return "", 0
		}
	}
	return s[len(quote):], len(s)
}

// through returns the length of s up to and with the first end at or after from.
func through(s string, from int, end string) int {
	if i := strings.Index(s[from:], end); i >= 0 {
		return from + i + len(end)
	}
	return len(s)
}

func digit(c byte) bool { return '0' <= c && c <= '9' }

func wordByte(c byte) bool {
	return digit(c) || c == '_' || c == '$' || c >= 0x80 || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// stream is a file's tokens, with each opening bracket's partner.
type stream struct {
	tokens []Token
	closer map[int]int
}

func newStream(tokens []Token) stream {
	s := stream{tokens, map[int]int{}}
	var open []int
	for i, t := range tokens {
		switch {
		case t.among("([{"):
			open, s.closer[i] = append(open, i), len(tokens)-1
		case t.among(")]}") && len(open) > 0:
			s.closer[open[len(open)-1]], open = i, open[:len(open)-1]
		}
	}
	return s
}

// at is the token at i, or the zero Token beyond either end.
func (s stream) at(i int) Token {
	if i < 0 || i >= len(s.tokens) {
		return Token{}
	}
	return s.tokens[i]
}

// past returns the index after the token at i or, if that opens a bracket, after its partner.
func (s stream) past(i int) int { return max(s.closer[i], i) + 1 }

// block returns the index after the first braces from i on.
func (s stream) block(i int) int {
	for i < len(s.tokens) && !s.at(i).Is("{") && !s.at(i).Is(";") {
		i = s.past(i)
	}
	return min(s.past(i), len(s.tokens))
}
