package memory

import (
	"fmt"
	"strings"

	"steersman/internal/fault"
)

// What recall hands out is marked, so that it cannot come back as a new memory.
// Each copy would outrank the rest, and outlive the deletion of its source.
const echoMark = "[recalled row "

// Recalled is the mark that leads a line of recalled text.
func Recalled(seq uint64) string { return fmt.Sprintf("%s%d]", echoMark, seq) }

func isEcho(line string) bool {
	_, rest, marked := strings.Cut(line, echoMark)
	after := strings.TrimLeft(rest, "0123456789")
	return marked && after != rest && strings.HasPrefix(after, "]")
}

// WithoutEchoes returns a text without the lines that recall printed.
func WithoutEchoes(s string) string {
	if !strings.Contains(s, echoMark) {
		return s
	}
	var own strings.Builder
	for line := range strings.Lines(s) {
		if !isEcho(line) {
			own.WriteString(line)
		}
	}
	return own.String()
}

func checkEcho(s string) error {
	n := 0
	for line := range strings.Lines(s) {
		if n++; isEcho(line) {
			return fault.Refuse("line %d of the text was recalled from this store, and is not stored again", n).Next("store only what is new, and cite the row by its number")
		}
	}
	return nil
}
