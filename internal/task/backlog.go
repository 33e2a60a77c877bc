package task

import (
	"bytes"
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

// remove takes out the row on line i, and leaves a placeholder if it was its section's last.
func (b *backlog) remove(i int) {
	start, end := b.around(i)
	wasListed := b.lines[i].kind == listRow && b.lines[start].kind == heading
	b.lines = slices.Delete(b.lines, i, i+1)
	if wasListed && !slices.ContainsFunc(b.lines[start:end-1], func(l backlogLine) bool { return l.isRow() || l.kind == placeholder }) {
		b.insert(i, emptySection)
	}
	if start < i {
		b.recount(start)
	}
}

// addSection adds a heading among those of its kind, and returns its line.
func (b *backlog) addSection(name string) int {
	at, first, counted := -1, -1, strings.Contains(name, " ") && !b.grouped
	for i := 0; i < len(b.lines); i++ {
		if b.lines[i].kind != heading {
			continue
		}
		_, end := b.around(i)
		if !slices.ContainsFunc(b.lines[i:end], func(l backlogLine) bool { return l.isRow() || l.kind == placeholder }) {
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

// add puts a row for t in its section, after the last that sorts before it.
// row is the text of one that is being moved, or "".
func (b *backlog) add(t Summary, row string) {
	start := b.section(b.home(t))
	if start < 0 {
		start = b.addSection(b.home(t))
	}
	_, end := b.around(start)
	at, kind, stem := -1, listRow, stemOf(t)
	for i := start; i < end; i++ {
		if l := &b.lines[i]; l.isRow() && strings.TrimLeft(l.name, "*`[") < stem {
			at, kind = i+1, l.kind
		} else if l.isRow() && at < 0 {
			at, kind = i, l.kind
		}
	}
	if at < 0 {
		at = b.makeRoom(start, end)
	}
	if classify(savedLine{text: row}).kind != kind {
		row = rowFor(t, kind)
	}
	b.insert(at, row)
	b.recount(start)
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

// setStatus makes the row on line i say status.
func (b *backlog) setStatus(i int, status Status) {
	if l := &b.lines[i]; l.text[l.from:l.to] != string(status) {
		l.put(string(status))
		l.status = status
	}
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
	at := -1
	for i := range b.lines {
		if b.lines[i].key == k {
			b.setStatus(i, t.Status)
			b.recount(i)
			at = i
		}
	}
	if at < 0 {
		b.add(t, "")
	} else if start, _ := b.around(at); b.grouped && isStateSection(b.lines[start].name) && !strings.EqualFold(b.lines[start].name, b.home(t)) {
		row := b.lines[at].text
		b.remove(at)
		b.add(t, row)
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
		written := l.kind == prose || l.kind == otherHeading ||
			l.kind == heading && l.to == 0 && strings.Contains(l.name, " ") && !isStateSection(l.name)
		if written && !slices.Contains(own, l.text) {
			out = append(append(out, l.text...), '\n')
		}
	}
	return out
}

// conflictAt returns the line of the first marker of a merge conflict, or -1.
func (b *backlog) conflictAt() int {
	return slices.IndexFunc(b.lines, func(l backlogLine) bool { return strings.HasPrefix(l.text, "<<<<<<<") })
}
