// Package text reads what people save and shows what others wrote, safely.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Escape makes s safe for a terminal: control characters other than newline
// and tab, direction marks and bytes that are not UTF-8 become visible escapes.
func Escape(s string) string { return escape(s, "\n\t") }

// Line is Escape for a value that must stay on one line.
func Line(s string) string { return escape(s, "") }

func escape(s, keep string) string {
	var b strings.Builder
	done := 0
	for i := 0; i < len(s); {
		if c := s[i]; ' ' <= c && c < 0x7f {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		var shown string
		switch {
		case r == utf8.RuneError && size == 1, r < utf8.RuneSelf && !strings.ContainsRune(keep, r):
			shown = fmt.Sprintf(`\x%02x`, s[i])
		case r >= utf8.RuneSelf && Hidden(r):
			shown = fmt.Sprintf(`\u%04x`, r)
		}
		if shown != "" {
			b.WriteString(s[done:i])
			b.WriteString(shown)
			done = i + size
		}
		i += size
	}
	if done == 0 {
		return s
	}
	return b.String() + s[done:]
}

// Hidden reports whether r acts on a display instead of appearing in it.
func Hidden(r rune) bool {
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == '\u2028' || r == '\u2029'
}

// Count writes n with its noun: "1 task", "2 tasks".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
