package web

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"strconv"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"steersman/internal/text"
)

// What a page draws of a diff. The rest is summarised, and can be read as plain text.
const (
	maxFileLines = 12_000
	maxLineBytes = 5_000
	maxPageLines = 25_000
	maxPageBytes = 3 << 20
	// blockLines is how many lines a browser lays out at a time; review.css gives such a block its height.
	blockLines = 64
)

// diffFile is one file of a diff.
type diffFile struct {
	Index          int
	Path, From     string
	Change         string // added, deleted, renamed or ""
	Mode           string // what its mode means, unless it is a plain file's throughout
	Added, Removed int
	Untested       int
	Summary        string // stands in place of the lines
	Withheld       bool   // it has lines that are not drawn
	Lines          template.HTML

	patch string
}

// splitPatch cuts git's patch into files. No line of content can pass for a header, as each starts with a sign or a space.
func splitPatch(patch string) (parts []string) {
	for patch != "" {
		end := strings.Index(patch, "\ndiff --git ") + 1
		if end == 0 {
			end = len(patch)
		}
		parts, patch = append(parts, patch[:end]), patch[end:]
	}
	return parts
}

// drawDiff draws each file of a patch. Untested holds, by path, the new lines that no test ran.
func drawDiff(patch string, untested map[string][]int, split bool) (drawn []diffFile) {
	lines, size := 0, 0
	for i, part := range splitPatch(patch) {
		d := diffFile{Index: i, patch: part}
		parsed, _, err := gitdiff.Parse(strings.NewReader(part))
		if err != nil || len(parsed) != 1 {
			d.Path, _, _ = strings.Cut(part, "\n")
			d.Summary, d.Withheld = "This part of the diff cannot be drawn.", true
			drawn = append(drawn, d)
			continue
		}
		f := parsed[0]
		count, longest := d.describe(f)
		d.Untested = len(untested[d.Path])
		switch {
		case f.IsBinary:
			d.Summary = "A binary file. Its content is signed, and cannot be shown."
		case count == 0:
			d.Summary = "No line changed."
		case count > maxFileLines || longest > maxLineBytes || lines+count > maxPageLines || size+len(part) > maxPageBytes:
			d.Summary = fmt.Sprintf("Too large to draw here: %s in %d KiB, the longest of %d bytes.", text.Count(count, "line"), len(part)>>10, longest)
			d.Withheld = true
		default:
			lines, size = lines+count, size+len(part)
			p := painter{syntax: syntaxOf(d.Path), untested: untested[d.Path], split: split && !f.IsNew && !f.IsDelete}
			for _, hunk := range f.TextFragments {
				p.hunk(hunk)
			}
			d.Lines = template.HTML(p.String())
		}
		drawn = append(drawn, d)
	}
	return drawn
}

// describe fills in what heads the file, and measures its hunks.
func (d *diffFile) describe(f *gitdiff.File) (lines, longest int) {
	d.Path = cmp.Or(f.NewName, f.OldName)
	switch {
	case f.IsNew:
		d.Change = "added"
	case f.IsDelete:
		d.Change = "deleted"
	case f.IsRename:
		d.Change, d.From = "renamed", f.OldName
	}
	modes := map[uint32]string{0o100644: "plain file", 0o100755: "executable", 0o120000: "symbolic link", 0o160000: "submodule"}
	if was, is := modes[uint32(f.OldMode)], modes[uint32(f.NewMode)]; was != "" && is != "" {
		d.Mode = was + " → " + is
	} else if d.Mode = cmp.Or(is, was); d.Mode == modes[0o100644] {
		d.Mode = ""
	}
	for _, hunk := range f.TextFragments {
		d.Added, d.Removed, lines = d.Added+int(hunk.LinesAdded), d.Removed+int(hunk.LinesDeleted), lines+len(hunk.Lines)
		for _, l := range hunk.Lines {
			longest = max(longest, len(l.Line))
		}
	}
	return lines, longest
}

// painter writes the lines of one file. A template would take ten times as long.
type painter struct {
	strings.Builder
	syntax   *syntax
	untested []int // ascending
	split    bool
	rows     int
}

// diffLine is a line with its numbers; 0 stands for a side that lacks it.
type diffLine struct {
	text     string
	old, new int
	marked   stretch
}

func (p *painter) hunk(h *gitdiff.TextFragment) {
	p.WriteString(`<div class="hunk">`)
	writeText(&p.Builder, strings.TrimSpace(h.Header()))
	p.WriteString(`</div><div class="block">`)
	p.rows = 0
	var removed, added []diffLine
	before, after := int(h.OldPosition), int(h.NewPosition)
	for _, l := range h.Lines {
		switch l.Op {
		case gitdiff.OpDelete:
			removed, before = append(removed, diffLine{text: l.Line, old: before}), before+1
		case gitdiff.OpAdd:
			added, after = append(added, diffLine{text: l.Line, new: after}), after+1
		case gitdiff.OpContext:
			p.change(removed, added)
			same := &diffLine{text: l.Line, old: before, new: after}
			p.row(same, same)
			removed, added, before, after = removed[:0], added[:0], before+1, after+1
		}
	}
	p.change(removed, added)
	p.WriteString("</div>")
}

func (p *painter) change(removed, added []diffLine) {
	for i := range min(len(removed), len(added)) {
		removed[i].marked, added[i].marked = differing(removed[i].text, added[i].text)
	}
	at := func(lines []diffLine, i int) *diffLine {
		if i < 0 || i >= len(lines) {
			return nil
		}
		return &lines[i]
	}
	below := len(removed) // the row of the first added line
	if p.split {
		below = 0
	}
	for i := range max(len(removed), below+len(added)) {
		p.row(at(removed, i), at(added, i-below))
	}
}

func (p *painter) row(left, right *diffLine) {
	if p.rows++; p.rows%blockLines == 0 {
		p.WriteString(`</div><div class="block">`)
	}
	if !p.split {
		l := cmp.Or(right, left)
		p.line(l, l.old, l.new)
		return
	}
	p.WriteString(`<div class="pair">`)
	if left == nil {
		p.WriteString(`<div class="none"></div>`)
	} else {
		p.line(left, left.old)
	}
	if right == nil {
		p.WriteString(`<div class="none"></div>`)
	} else {
		p.line(right, right.new)
	}
	p.WriteString("</div>")
}

func (p *painter) line(l *diffLine, numbers ...int) {
	class, element := "l", "code"
	_, untested := slices.BinarySearch(p.untested, l.new)
	switch {
	case l.new == 0:
		class, element = "l d", "del"
	case l.old == 0 && untested:
		class, element = "l a u", "ins"
	case l.old == 0:
		class, element = "l a", "ins"
	}
	p.WriteString(`<div class="` + class + `" data-line="` + strconv.Itoa(cmp.Or(l.new, l.old)) + `">`)
	for _, n := range numbers {
		if p.WriteString("<i>"); n > 0 {
			p.WriteString(strconv.Itoa(n))
		}
		p.WriteString("</i>")
	}
	code, ended := strings.CutSuffix(l.text, "\n")
	code, crlf := strings.CutSuffix(code, "\r")
	p.WriteString("<" + element + ">")
	writeCode(&p.Builder, code, p.syntax, l.marked)
	if crlf {
		p.WriteString(`<span class="e">␍</span>`)
	}
	if !ended {
		p.WriteString(`<span class="e"> no line end</span>`)
	}
	p.WriteString("</" + element + ">")
	if class == "l a u" {
		p.WriteString("<b>untested</b>")
	}
	p.WriteString("</div>")
}
