package rubric

import (
	"strings"
	"unicode"

	"steersman/internal/text"
)

// appendParagraph adds a paragraph, and the table that may end it. Goldmark's
// own tables come in a package that costs every command 0.5 ms to start, and
// drop the cells of a row that is longer than its header.
func appendParagraph(blocks []Block, line int, source string) []Block {
	lines := strings.Split(source, "\n")
	header := len(lines)
	for i := 1; i < len(lines); i++ {
		if l := lines[i]; strings.Contains(l, "|") && strings.Contains(l, "-") && strings.Trim(l, "|-: \t") == "" {
			header = i - 1
			break
		}
	}
	if words := strings.TrimSpace(withoutComments(strings.Join(lines[:header], "\n"))); words != "" {
		blocks = append(blocks, Block{Kind: Paragraph, Line: line, Text: words})
	}
	if header == len(lines) {
		return blocks
	}
	table := Block{Kind: Table, Line: line + header, Header: Cells(lines[header])}
	for _, cell := range table.Header {
		table.Columns = append(table.Columns, Name(cell))
	}
	for i := header + 2; i < len(lines); i++ {
		if cells := Cells(withoutComments(lines[i])); strings.Join(cells, "") != "" {
			table.Rows = append(table.Rows, Row{Line: line + i, Cells: cells})
		}
	}
	return append(blocks, table)
}

// Cells splits a table's line at its unescaped pipes.
func Cells(line string) []string {
	line = strings.ReplaceAll(strings.TrimSpace(line), `\|`, "\x00") // Text lets no NUL through
	cells := strings.Split(strings.TrimSuffix(strings.TrimPrefix(line, "|"), "|"), "|")
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(strings.TrimSpace(cell), "\x00", "|")
	}
	return cells
}

// Cell returns the row's cell in a column, or "" if there is none.
func (r Row) Cell(column int) string {
	if column < 0 || column >= len(r.Cells) {
		return ""
	}
	return r.Cells[column]
}

// MaskCode returns s with the inside of each code span overwritten, so that a
// pattern can be sought in the prose alone and found at the same offset in s.
func MaskCode(s string) string {
	if !strings.Contains(s, "`") {
		return s
	}
	masked := []byte(s)
	for open := -1; ; {
		next := strings.IndexByte(s[open+1:], '`')
		if next < 0 {
			break
		}
		open += 1 + next
		inside := open + len(s[open:]) - len(strings.TrimLeft(s[open:], "`"))
		length := strings.Index(s[inside:], s[open:inside])
		if length < 0 {
			break
		}
		for i := range length {
			masked[inside+i] = 'x'
		}
		open = inside + length + (inside - open) - 1
	}
	return string(masked)
}

func withoutComments(s string) string {
	if !strings.Contains(s, "<!--") {
		return s
	}
	var b strings.Builder
	for masked := MaskCode(s); ; {
		before, after, found := strings.Cut(masked, "<!--")
		end := strings.Index(after, "-->")
		if !found || end < 0 {
			return b.String() + s
		}
		b.WriteString(s[:len(before)])
		masked = after[end+len("-->"):]
		s = s[len(s)-len(masked):]
	}
}

// Literal writes s so that Markdown shows it as it is, on one line.
func Literal(s string) string {
	runes := []rune(text.Line(Fold(s)))
	wordAt := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	var b strings.Builder
	for i, r := range runes {
		if strings.ContainsRune("\\`*[]<|~", r) || r == '_' && (!wordAt(i-1) || !wordAt(i+1)) ||
			r == '&' && i+1 < len(runes) && runes[i+1] != ' ' || r == '#' && i == len(runes)-1 {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}
