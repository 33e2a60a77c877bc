package install

import (
	"slices"
	"strings"

	"steersman/internal/fault"
)

// block is a run of lines that install looks after in somebody else's file.
type block struct {
	start string // what its first line starts with
	end   string // its last line
}

func lineEnd(source string) string {
	if strings.Contains(source, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// cut splits source around the block's lines, which are nil if it has none.
func (b block) cut(source string) (before string, lines []string, after string, err error) {
	at, from := 0, -1
	for line := range strings.Lines(source) {
		trimmed := strings.TrimSpace(line)
		if strings.HasPrefix(trimmed, b.start) {
			if from >= 0 {
				break
			}
			from = at
		}
		if at += len(line); from < 0 {
			continue
		}
		if lines = append(lines, trimmed); trimmed == b.end {
			return source[:from], lines, source[at:], nil
		}
	}
	if from >= 0 {
		return "", nil, "", fault.Input("the block that starts with %q has no end", lines[0]).Next("add the line %q where it ends", b.end)
	}
	return source, nil, "", nil
}

// set makes the block hold body, with label at the end of its first line. A new block goes last.
func (b block) set(source, label, body string) (string, error) {
	before, lines, after, err := b.cut(source)
	want := b.start + label + "\n" + body + b.end
	// A formatter may have wrapped the lines, or put blank ones between them.
	if err != nil || slices.Equal(strings.Fields(strings.Join(lines, " ")), strings.Fields(want)) {
		return source, err
	}
	eol := lineEnd(source)
	if lines == nil && before != "" {
		if !strings.HasSuffix(before, "\n") {
			before += eol
		}
		before += eol
	}
	return before + strings.ReplaceAll(want+"\n", "\n", eol) + after, nil
}

func (b block) remove(source string) (string, error) {
	before, lines, after, err := b.cut(source)
	if err != nil || lines == nil {
		return source, err
	}
	if eol := lineEnd(source); strings.HasSuffix(before, eol+eol) {
		before = strings.TrimSuffix(before, eol)
	}
	return before + after, nil
}
