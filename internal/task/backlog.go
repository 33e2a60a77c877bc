package task

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/rubric"
)

const starter = `# Backlog

Each task file has a row here. The status in the file is the record; steer keeps the row in step.
Tasks that are ready are taken from the top, so move a row up to have it done sooner.

Totals: ` + noCounts + "\n"

const emptySection = "- (nothing remaining)"

// backlog is BACKLOG.md, open for changes that leave all else as it was.
type backlog struct {
	mark, end string // its byte-order mark, and the line end of new lines
	lines     []backlogLine
	grouped   bool // by state, not by module
	unended   bool // the file has no final line end; in lines, the last has one
}

// readBacklog gives the starter for a file that is absent or empty.
func readBacklog(data []byte) (*backlog, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		data = []byte(starter)
	}
	file, err := takeApart(data)
	if err != nil {
		return nil, problem(BacklogPath, err).err()
	}
	b := &backlog{mark: file.mark, end: file.lineEnd(), lines: make([]backlogLine, len(file.lines), len(file.lines)+4)}
	opened, closer := 0, "" // a code block or comment that we are in
	for i, line := range file.lines {
		if line.end == "" {
			b.unended, line.end = true, b.end
		}
		b.lines[i] = classify(line)
		switch s := strings.TrimSpace(line.text); {
		case closer == "-->" && strings.Contains(s, closer), closer != "" && strings.HasPrefix(s, closer):
			for j := opened; j <= i; j++ { // what looked like rows there were examples
				b.lines[j] = backlogLine{savedLine: b.lines[j].savedLine}
			}
			closer = ""
		case closer != "":
		case strings.HasPrefix(s, "```"), strings.HasPrefix(s, "~~~"):
			opened, closer = i, s[:3]
		case strings.HasPrefix(s, "<!--") && !strings.Contains(s, "-->"):
			opened, closer = i, "-->"
		}
	}
	b.grouped = b.section(stateSection(Implementing)) >= 0 || b.section(stateSection(ReadyToImplement)) >= 0 && b.section(stateSection(Done)) >= 0
	return b, nil
}

func (b *backlog) bytes() []byte {
	file := saved{mark: b.mark, lines: make([]savedLine, len(b.lines))}
	for i := range b.lines {
		file.lines[i] = b.lines[i].savedLine
	}
	if b.unended && len(file.lines) > 0 {
		file.lines[len(file.lines)-1].end = ""
	}
	return file.bytes()
}

// stateSection names a status's section in a backlog that is grouped by state.
func stateSection(s Status) string {
	switch {
	case s == Draft, s == ReadyToImplement, s == Done:
		return string(s)
	case s.InFlight():
		return "in flight"
	}
	return "on_hold / closed"
}

func isStateSection(name string) bool {
	return slices.ContainsFunc(Statuses, func(s Status) bool { return strings.EqualFold(stateSection(s), name) })
}

// home names the section where t's row belongs.
func (b *backlog) home(t Summary) string {
	if b.grouped {
		return stateSection(t.Status)
	}
	return rubric.Literal(t.Module)
}

// section returns the line of the heading with a name, or -1.
func (b *backlog) section(name string) int {
	for i := range b.lines {
		if b.lines[i].kind == heading && strings.EqualFold(b.lines[i].name, name) {
			return i
		}
	}
	return -1
}

func (b *backlog) endsSection(i int) bool {
	return b.lines[i].kind == heading || b.lines[i].kind == otherHeading
}

// around returns the bounds of the section that holds line i: its heading (or
// the top of the file), and the line after its last.
func (b *backlog) around(i int) (start, end int) {
	for start = i; start > 0 && !b.endsSection(start); {
		start--
	}
	for end = i + 1; end < len(b.lines) && !b.endsSection(end); {
		end++
	}
	return start, end
}

func (b *backlog) insert(at int, texts ...string) {
	lines := make([]backlogLine, len(texts))
	for i, s := range texts {
		lines[i] = classify(savedLine{s, b.end})
	}
	b.lines = slices.Insert(b.lines, at, lines...)
}

// recount mends the counts of the section that holds line i.
func (b *backlog) recount(i int) {
	if start, end := b.around(i); b.lines[start].kind == heading && b.lines[start].to > 0 {
		b.lines[start].put(countsOf(b.lines[start:end]))
	}
}

func (b *backlog) retotal() {
	for i := range b.lines {
		if b.lines[i].kind == totals {
			b.lines[i].put(countsOf(b.lines))
			return
		}
	}
}

// remove takes out the rows that drop picks, which it asks in order. The last
// row of a section leaves a placeholder.
func (b *backlog) remove(drop func(section string, row *backlogLine) bool) {
	kept := make([]backlogLine, 0, len(b.lines))
	var end int
	for start := 0; start < len(b.lines); start = end {
		_, end = b.around(start)
		head, top, gap := b.lines[start], len(kept), -1
		if head.kind != heading {
			head.name = ""
		}
		for i := start; i < end; i++ {
			if l := &b.lines[i]; !l.isRow() || !drop(head.name, l) {
				kept = append(kept, *l)
			} else {
				gap = len(kept)
			}
		}
		if gap < 0 || head.kind != heading {
			continue
		}
		if !holdsRows(kept[top:]) && !strings.HasPrefix(kept[gap-1].text, "|") {
			kept = slices.Insert(kept, gap, classify(savedLine{emptySection, b.end}))
		}
		if head.to > 0 {
			kept[top].put(countsOf(kept[top:]))
		}
	}
	b.lines = kept
}

// holdsRows reports whether some lines are a place for rows.
func holdsRows(lines []backlogLine) bool {
	return slices.ContainsFunc(lines, func(l backlogLine) bool { return l.isRow() || l.kind == placeholder })
}

// addSection adds a heading among those of its kind, and returns its line.
func (b *backlog) addSection(name string) int {
	at, first, counted := -1, -1, strings.Contains(name, " ") && !b.grouped
	for i := range b.lines {
		if b.lines[i].kind != heading {
			continue
		}
		_, end := b.around(i)
		if !holdsRows(b.lines[i:end]) {
			continue
		}
		if counted = counted || b.lines[i].to > 0; first < 0 {
			first = i
		}
		if b.grouped && name != string(Draft) || !b.grouped && b.lines[i].name < name {
			at = end
		}
	}
	switch {
	case first < 0:
		at, counted = len(b.lines), true
	case at < 0:
		at = first
	}
	if at > 0 && b.lines[at-1].kind != blank {
		b.insert(at, "")
		at++
	}
	if at < len(b.lines) {
		b.insert(at, "")
	}
	if counted {
		name += "  (" + noCounts + ")"
	}
	b.insert(at, "## "+name, "", emptySection)
	return at
}

// newcomer is a task that needs a row, and the text of the one that it had elsewhere, if any.
type newcomer struct {
	Summary
	row string
}

// add puts each task's row in its section, after the last that sorts before it.
func (b *backlog) add(tasks ...newcomer) {
	homes := map[string][]newcomer{}
	for _, t := range tasks {
		homes[b.home(t.Summary)] = append(homes[b.home(t.Summary)], t)
	}
	for _, name := range slices.Sorted(maps.Keys(homes)) {
		start := b.section(name)
		if start < 0 {
			start = b.addSection(name)
		}
		b.addTo(start, homes[name])
		b.recount(start)
	}
}

// addTo merges rows into the section whose heading is on line start.
func (b *backlog) addTo(start int, tasks []newcomer) {
	slices.SortFunc(tasks, func(x, y newcomer) int { return strings.Compare(stemOf(y.Summary), stemOf(x.Summary)) })
	_, end := b.around(start)
	first, kind := slices.IndexFunc(b.lines[start:end], func(l backlogLine) bool { return l.isRow() }), listRow
	if first >= 0 {
		first, kind = start+first, b.lines[start+first].kind
	} else {
		first = b.makeRoom(start, end)
		end = first
	}
	var merged []backlogLine // from the end backwards, as tasks is
	for _, t := range tasks {
		for stem := stemOf(t.Summary); end > first && (!b.lines[end-1].isRow() || strings.TrimLeft(b.lines[end-1].name, "*`[") >= stem); end-- {
			merged = append(merged, b.lines[end-1])
		}
		row := classify(savedLine{t.row, b.end})
		if row.kind != kind {
			row = classify(savedLine{rowFor(t.Summary, kind), b.end})
		}
		row.setStatus(t.Status)
		merged = append(merged, row)
	}
	slices.Reverse(merged)
	b.lines = slices.Replace(b.lines, end, end+len(merged)-len(tasks), merged...)
}

// makeRoom returns where the first row of a section goes: in the place of its
// placeholder, or else after what is written there.
func (b *backlog) makeRoom(start, end int) int {
	if i := slices.IndexFunc(b.lines[start:end], func(l backlogLine) bool { return l.kind == placeholder }); i >= 0 {
		b.lines = slices.Delete(b.lines, start+i, start+i+1)
		return start + i
	}
	at := end
	for b.lines[at-1].kind == blank {
		at--
	}
	if at == end && end < len(b.lines) {
		b.insert(at, "")
	}
	b.insert(at, "")
	return at + 1
}

// misplaced reports whether t's row, in a section, is under another state's heading.
func (b *backlog) misplaced(section string, t Summary) bool {
	return b.grouped && isStateSection(section) && !strings.EqualFold(section, b.home(t))
}

// SetRow returns the backlog with t's status in t's row, which is added if it
// is missing. Nothing else changes but the counts of its section and the
// totals; where sections are states, the row moves. A backlog that is nil or
// empty stands for the starter.
func SetRow(data []byte, t Summary) ([]byte, error) {
	k, ok := keyOf(t.ID)
	if !ok || !slices.Contains(Statuses, t.Status) {
		return nil, fault.Input("a backlog row cannot have the id %q and the status %q", t.ID, t.Status)
	}
	b, err := readBacklog(data)
	if err != nil {
		return nil, err
	}
	placed, moving := false, newcomer{Summary: t}
	if b.grouped {
		b.remove(func(section string, row *backlogLine) bool {
			if row.key == k && b.misplaced(section, t) {
				moving.row = row.text
				return true
			}
			return false
		})
	}
	for i := range b.lines {
		if b.lines[i].key == k {
			placed = true
			b.lines[i].setStatus(t.Status)
			b.recount(i)
		}
	}
	if !placed {
		b.add(moving)
	}
	b.retotal()
	return b.bytes(), nil
}

// NormalizeBacklog returns what a person wrote in a backlog: its lines without
// rows, counts, totals, placeholders, the headings of modules and states, blank
// lines and those of the starter. SetRow never changes the result.
func NormalizeBacklog(data []byte) []byte {
	b, err := readBacklog(data)
	if err != nil {
		return data
	}
	var out []byte
	own := strings.Split(starter, "\n")
	for _, l := range b.lines {
		if l.isWritten() && !slices.Contains(own, l.text) {
			out = append(append(out, l.text...), '\n')
		}
	}
	return out
}

// conflictAt returns the line of the first marker of a merge conflict, or -1.
func (b *backlog) conflictAt() int {
	return slices.IndexFunc(b.lines, func(l backlogLine) bool { return strings.HasPrefix(l.text, "<<<<<<<") })
}
