package task

import (
	"cmp"
	"strconv"
	"strings"

	"steersman/internal/rubric"
)

// lineKind tells apart the lines of a backlog.
type lineKind uint8

const (
	prose        lineKind = iota // a person's; steer never changes it
	blank                        //
	listRow                      // - [status] stem - title
	tableRow                     // | **id** | title | priority | status | depends on | effort |
	placeholder                  // - (nothing remaining)
	heading                      // ## name  (counts)
	otherHeading                 // # title: it ends a section, and starts none
	totals                       // Totals: counts
)

// backlogLine is a line of BACKLOG.md, and what it means.
type backlogLine struct {
	savedLine
	kind     lineKind
	key      key    // a row's task
	status   Status // a row's
	name     string // a row's stem and what follows, or a heading's name
	from, to int    // where a row's status or a line's counts stand; both 0 if there are no counts
}

func (l *backlogLine) isRow() bool { return l.kind == listRow || l.kind == tableRow }

// isWritten reports whether the line is a person's, as no line that steer writes could be.
func (l *backlogLine) isWritten() bool {
	return l.kind == prose || l.kind == otherHeading ||
		l.kind == heading && l.to == 0 && strings.Contains(l.name, " ") && !isStateSection(l.name)
}

// put replaces the line's status or counts.
func (l *backlogLine) put(s string) {
	l.text, l.to = l.text[:l.from]+s+l.text[l.to:], l.from+len(s)
}

func (l *backlogLine) setStatus(s Status) {
	if l.status = s; l.text[l.from:l.to] != string(s) {
		l.put(string(s))
	}
}

func classify(line savedLine) backlogLine {
	l := backlogLine{savedLine: line}
	s := strings.TrimSpace(l.text)
	switch {
	case s == "":
		l.kind = blank
	case s[0] == '|':
		l.readTableRow()
	case len(s) > 2 && strings.IndexByte("-*+", s[0]) >= 0 && (s[1] == ' ' || s[1] == '\t'):
		l.readItem(strings.TrimSpace(s[2:]))
	case strings.HasPrefix(l.text, "## "):
		l.kind, l.name = heading, strings.TrimSpace(s[2:])
		if open := strings.LastIndexByte(s, '('); open > 0 && s[len(s)-1] == ')' && areCounts(s[open+1:len(s)-1]) {
			l.name, l.from, l.to = strings.TrimSpace(s[2:open]), open+1, len(s)-1
		}
	case strings.HasPrefix(l.text, "# "):
		l.kind = otherHeading
	case strings.HasPrefix(l.text, "Totals: ") && areCounts(strings.TrimPrefix(s, "Totals: ")):
		l.kind, l.from, l.to = totals, len("Totals: "), len(s)
	}
	return l
}

func (l *backlogLine) readItem(item string) {
	if item[0] == '(' && item[len(item)-1] == ')' {
		l.kind = placeholder
		return
	}
	word, rest, closed := strings.Cut(item[1:], "]")
	if item[0] != '[' || !closed {
		return
	}
	rest = strings.TrimSpace(rest)
	k, _, isTask := cutID(strings.TrimLeft(rest, "*`["))
	// A row with a word that is no status is still its task's, and gets
	// mended; a checkbox is a person's note.
	if isTask && len(word) > 1 {
		l.kind, l.key, l.name = listRow, k, rest
		l.status, _ = statusOf(word)
		l.from = strings.IndexByte(l.text, '[') + 1
		l.to = l.from + len(word)
	}
}

func (l *backlogLine) readTableRow() {
	const statusCell = 4
	cells := strings.Split(strings.ReplaceAll(l.text, `\|`, "  "), "|")
	if len(cells) <= statusCell {
		return
	}
	id, word := strings.Trim(cells[1], " \t*`"), strings.Trim(cells[statusCell], " \t*`")
	k, _, isTask := cutID(id)
	if status, ok := statusOf(word); ok && isTask {
		l.kind, l.key, l.name, l.status = tableRow, k, id, status
		l.from = len(strings.Join(cells[:statusCell], "|")) + 1 + strings.Index(cells[statusCell], word)
		l.to = l.from + len(word)
	}
}

const noCounts = "no tasks"

func areCounts(s string) bool {
	for count := range strings.SplitSeq(s, ",") {
		number, word, _ := strings.Cut(strings.TrimSpace(count), " ")
		_, isStatus := statusOf(word)
		if _, err := strconv.Atoi(number); err != nil || !isStatus {
			return s == noCounts
		}
	}
	return true
}

// countsOf writes "2 draft, 22 done" for the rows among some lines.
func countsOf(lines []backlogLine) string {
	tally := map[Status]int{}
	for i := range lines {
		tally[lines[i].status]++
	}
	var counts []string
	for _, status := range Statuses {
		if n := tally[status]; n > 0 {
			counts = append(counts, strconv.Itoa(n)+" "+string(status))
		}
	}
	return cmp.Or(strings.Join(counts, ", "), noCounts)
}

const improvementTag = " (" + Improvement + ")"

func stemOf(t Summary) string { return t.ID + rubric.Literal(slugOf(t.Path)) }

// label writes what follows the status in t's row.
func label(t Summary, title string) string {
	if t.Class == Improvement {
		return stemOf(t) + " - " + title + improvementTag
	}
	if plain, ok := strings.CutSuffix(title, improvementTag); ok {
		title = plain + ` \(` + Improvement + `\)`
	}
	return stemOf(t) + " - " + title
}

// rowFor writes a new row of either kind.
func rowFor(t Summary, kind lineKind) string {
	title := rubric.Literal(t.Title)
	if kind == tableRow {
		cells := []string{"**" + t.ID + "**", title, rubric.Literal(t.Priority), string(t.Status), rubric.Literal(strings.Join(t.DependsOn, ", ")), ""}
		return "| " + strings.Join(cells, " | ") + " |"
	}
	return "- [" + string(t.Status) + "] " + label(t, title)
}
