package rubric

import (
	"slices"
	"sort"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	mdtext "github.com/yuin/goldmark/text"

	"steersman/internal/text"
)

// Limits on a document, far above what people write.
const (
	MaxSize   = 8 << 20
	maxDepth  = 100    // lists and quotes inside each other
	maxBlocks = 50_000 // a block takes some kilobytes, however short it is
)

// Document is a Markdown file, read down to its blocks. Text within a block
// stays as it was written, emphasis and code spans included.
type Document struct {
	Text     string // the whole file, as Text returns it
	Front    *Front
	Sections []Section // in order; the first, of level 0, holds what precedes any heading
}

// Section is a heading and the blocks up to the next heading of any level.
type Section struct {
	Name   string // of its heading, as Name gives it
	Level  int
	Line   int
	Blocks []Block
}

// BlockKind tells blocks apart. HTML comments and rules are not blocks.
type BlockKind int

// The kinds of block.
const (
	Paragraph BlockKind = iota
	ListItem
	Code
	Quote
	Table
)

// Block is one piece of a section. A list appears as its items.
type Block struct {
	Kind     BlockKind
	Line     int
	Text     string   // for an item, its first paragraph; without HTML comments
	Number   string   // an ordered item's number, as written
	Children []Block  // the rest of an item, or the inside of a quote
	Header   []string // a table's header cells
	Columns  []string // the same, each through Name
	Rows     []Row
}

// Row is a row of a table. It may have more or fewer cells than the header.
type Row struct {
	Line  int
	Cells []string
}

// Text decodes a saved file, and ends its lines with LF. Its errors are *SyntaxError.
func Text(data []byte) (string, error) {
	if len(data) > MaxSize {
		return "", Errorf(1, "the file is larger than the limit of %d MiB", MaxSize>>20)
	}
	s, err := text.Decode(data)
	if err != nil {
		return "", Errorf(1, "%v", err)
	}
	s = text.WithLF(s)
	if i := invalidAt(s); i >= 0 {
		return "", Errorf(1+strings.Count(s[:i], "\n"), "this is not UTF-8 text; save the file as UTF-8")
	}
	return s, nil
}

// Parse reads a saved file. Its errors are *SyntaxError.
func Parse(data []byte) (*Document, error) {
	s, err := Text(data)
	if err != nil {
		return nil, err
	}
	front, err := ParseFront(s)
	if err != nil {
		return nil, err
	}
	body := plainLeads(s[front.body:])
	r := reader{source: []byte(body), before: front.Close}
	if err := r.index(body); err != nil {
		return nil, err
	} else if r.blocks > maxBlocks {
		return nil, Errorf(1, "the file has more than the limit of %d lines of text, list items and quotes", maxBlocks)
	}
	blocksOnly := parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...))
	d := &Document{Text: s, Front: front, Sections: []Section{{Line: front.Close + 1}}}
	for n := blocksOnly.Parse(mdtext.NewReader(r.source)).FirstChild(); n != nil; n = n.NextSibling() {
		if h, ok := n.(*ast.Heading); ok {
			heading := Fold(r.text(h))
			d.Sections = append(d.Sections, Section{Name: Name(heading), Level: h.Level, Line: r.line(h)})
			continue
		}
		last := &d.Sections[len(d.Sections)-1]
		last.Blocks = r.appendBlocks(last.Blocks, n)
	}
	return d, nil
}

// Split sorts the sections into those that have one of the names or lie under
// one that has, and the rest.
func (d *Document) Split(names ...string) (named, rest []Section) {
	within := 0 // the level of the named section that we are under
	for _, s := range d.Sections {
		if s.Level <= within {
			within = 0
		}
		if within == 0 && slices.Contains(names, s.Name) {
			within = s.Level
		}
		if within > 0 {
			named = append(named, s)
		} else {
			rest = append(rest, s)
		}
	}
	return named, rest
}

// Blocks returns what stands in and under the sections that have one of the names.
func (d *Document) Blocks(names ...string) (blocks []Block) {
	named, _ := d.Split(names...)
	for _, s := range named {
		blocks = append(blocks, s.Blocks...)
	}
	return blocks
}

// Prose returns the words of a block and its children on one line, without
// code blocks and tables.
func (b Block) Prose() string { return Fold(strings.Join(b.appendProse(nil), " ")) }

func (b Block) appendProse(parts []string) []string {
	if b.Kind != Code {
		parts = append(parts, b.Text)
	}
	for _, child := range b.Children {
		if child.Kind == ListItem {
			parts = append(parts, "-")
		}
		parts = child.appendProse(parts)
	}
	return parts
}

// Fold puts text on one line, with single spaces.
func Fold(s string) string { return strings.Join(strings.Fields(s), " ") }

// Name reduces a heading to its words, in lower case, without numbering,
// punctuation or a remark in brackets: "§4 — Edge-Cases (all)" is "edge cases".
func Name(heading string) string {
	heading = strings.TrimLeftFunc(heading, func(r rune) bool { return !unicode.IsLetter(r) })
	if label, rest, ok := strings.Cut(heading, ". "); ok && (len(label) == 1 || strings.Trim(label, "IVXivx") == "") {
		heading = rest // it was numbered "B." or "IV."
	}
	heading, _, _ = strings.Cut(strings.ToLower(heading), "(")
	return strings.Join(strings.FieldsFunc(heading, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), " ")
}

// plainLeads puts spaces for the no-break ones around the marks that start a
// line. Text from a web page has them, and Markdown would see no list or heading.
func plainLeads(body string) string {
	const noBreak = "\u00a0"
	if !strings.Contains(body, noBreak) {
		return body
	}
	var plain strings.Builder
	for line := range strings.Lines(body) {
		rest := strings.TrimLeft(line, noBreak+"#[]"+leadMarks)
		plain.WriteString(strings.ReplaceAll(line[:len(line)-len(rest)], noBreak, " ") + rest)
	}
	return plain.String()
}

// leadMarks are what indents a line, or makes it an item or a quote.
const leadMarks = " \t>-*+0123456789.)"

// CheckNesting refuses Markdown that is nested past the limit. Its errors are *SyntaxError.
func CheckNesting(markdown string) error { return new(reader).index(markdown) }

// reader turns goldmark's tree into blocks.
type reader struct {
	source []byte
	starts []int // the offset of each line
	before int   // lines of frontmatter
	blocks int   // at most: one for each mark of an item or quote, and each other line of text
}

// index notes where lines start, and refuses nesting that would make the
// parser's work grow faster than the file.
func (r *reader) index(body string) error {
	offset, depth, work := 0, 0, 0
	for line := range strings.Lines(body) {
		r.starts = append(r.starts, offset)
		offset += len(line)
		rest := strings.TrimLeft(line, leadMarks)
		lead := line[:len(line)-len(rest)]
		markers := strings.Count(lead, ">")
		for _, marker := range []string{"-", "*", "+", ".", ")"} {
			markers += strings.Count(lead, marker+" ") + strings.Count(lead, marker+"\t")
		}
		if strings.TrimSpace(line) != "" {
			r.blocks += max(1, markers)
		}
		indent := lead[:len(lead)-len(strings.TrimLeft(lead, " \t"))]
		if markers > 0 {
			depth = markers + (len(indent)+3*strings.Count(indent, "\t"))/2
		} else if indent == "" && line != "\n" && strings.HasSuffix(body[:offset-len(line)], "\n\n") {
			depth = 0
		}
		// The parser visits every open list for every line, even an empty one.
		if work += depth; depth > maxDepth || work > 2*len(body)+maxDepth*maxDepth {
			return Errorf(r.before+len(r.starts), "lists or quotes are nested too deeply; the limit is %d levels, and fewer around many empty lines", maxDepth)
		}
	}
	return nil
}

func (r *reader) line(n ast.Node) int {
	offset := n.Pos()
	if n.Lines().Len() > 0 && n.Kind() != ast.KindFencedCodeBlock {
		offset = n.Lines().At(0).Start
	}
	return r.before + sort.SearchInts(r.starts, offset+1)
}

func (r *reader) text(n ast.Node) string {
	var b strings.Builder
	for i := range n.Lines().Len() {
		segment := n.Lines().At(i)
		b.WriteString(strings.TrimSuffix(string(segment.Value(r.source)), "\n"))
		b.WriteByte('\n')
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func (r *reader) children(n ast.Node) (blocks []Block) {
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		blocks = r.appendBlocks(blocks, child)
	}
	return blocks
}

func (r *reader) appendBlocks(blocks []Block, n ast.Node) []Block {
	switch n.Kind() {
	case ast.KindList:
		return append(blocks, r.children(n)...)
	case ast.KindListItem:
		item := Block{Kind: ListItem, Line: r.line(n), Children: r.children(n)}
		if len(item.Children) > 0 && item.Children[0].Kind == Paragraph {
			item.Text, item.Children = item.Children[0].Text, item.Children[1:]
		}
		item.Number = r.number(n, item.Line)
		return append(blocks, item)
	case ast.KindFencedCodeBlock, ast.KindCodeBlock:
		return append(blocks, Block{Kind: Code, Line: r.line(n), Text: r.text(n)})
	case ast.KindBlockquote:
		return append(blocks, Block{Kind: Quote, Line: r.line(n), Children: r.children(n)})
	case ast.KindParagraph, ast.KindTextBlock, ast.KindHeading:
		return appendParagraph(blocks, r.line(n), r.text(n))
	}
	return blocks
}

// number reads an ordered item's marker, which the tree does not keep.
func (r *reader) number(item ast.Node, line int) string {
	if !item.Parent().(*ast.List).IsOrdered() || line <= r.before {
		return ""
	}
	start := r.starts[line-r.before-1]
	lead := strings.TrimLeft(string(r.source[start:min(start+2*maxDepth, len(r.source))]), " \t>-*+")
	return lead[:len(lead)-len(strings.TrimLeft(lead, "0123456789"))]
}
