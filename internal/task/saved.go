package task

import (
	"bytes"
	"errors"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"steersman/internal/text"
)

// saved is a file taken apart so that it can be put together again with the
// same byte-order mark, encoding and line ends.
type saved struct {
	mark  string
	lines []savedLine
}

type savedLine struct{ text, end string }

func encodingOf(data []byte) (mark string, enc encoding.Encoding) {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return "\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return "\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(data, []byte("\ufeff")):
		return "\ufeff", nil
	}
	return "", nil
}

// takeApart fails if putting the file together again would not give data.
func takeApart(data []byte) (*saved, error) {
	rest, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	mark, enc := encodingOf(data)
	f := &saved{mark: mark, lines: make([]savedLine, 0, strings.Count(rest, "\n")+1)}
	for line := range strings.Lines(rest) {
		body := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		end := line[len(body):]
		for before, after, found := strings.Cut(body, "\r"); found; before, after, found = strings.Cut(body, "\r") {
			f.lines, body = append(f.lines, savedLine{before, "\r"}), after
		}
		f.lines = append(f.lines, savedLine{body, end})
	}
	if enc == nil && strings.Contains(rest, "\x00") || enc != nil && !bytes.Equal(f.bytes(), data) {
		return nil, errors.New("this is neither UTF-8 nor sound UTF-16 text; save the file as UTF-8")
	}
	return f, nil
}

// lineEnd returns the line end that a new line should have.
func (f *saved) lineEnd() string {
	if len(f.lines) == 0 || f.lines[0].end == "" {
		return "\n"
	}
	return f.lines[0].end
}

func (f *saved) bytes() []byte {
	size := len(f.mark)
	for _, l := range f.lines {
		size += len(l.text) + len(l.end)
	}
	out := append(make([]byte, 0, size), f.mark...)
	for _, l := range f.lines {
		out = append(append(out, l.text...), l.end...)
	}
	if _, enc := encodingOf(out[:len(f.mark)]); enc != nil {
		encoded, _ := enc.NewEncoder().Bytes(out[len(f.mark):]) // UTF-16 can write any text
		return append([]byte(f.mark), encoded...)
	}
	return out
}
