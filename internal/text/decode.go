package text

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode turns a saved file into UTF-8 text, by its byte-order mark if it has one.
func Decode(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(decoded), err
}

// WithLF ends every line of s in LF, whether it ended in that, CRLF or CR.
func WithLF(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
}

// NoBreakNoted adds to a complaint that quotes a no-break space, which nobody could see in it.
func NoBreakNoted(complaint string) string {
	if strings.Contains(complaint, "\u00a0") {
		return complaint + "; that holds a no-break space, so type a plain one in its place"
	}
	return complaint
}
