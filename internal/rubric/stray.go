package rubric

import (
	"fmt"
	"slices"
	"strings"

	"steersman/internal/text"
)

// What may be left out can also be overlooked, when it is written in another way than the
// form expects. The rules would then pass what they never saw, so a reviewer is asked.

// strayNames asks about names that the form does not know, where it misses some that are optional.
func (r *reading) strayNames(t *Sheet, line int, written []string) {
	var absent, stray []string
	for _, c := range t.columns {
		if c.optional && !slices.ContainsFunc(written, func(w string) bool { return slices.Contains(c.names, Name(w)) }) {
			absent = append(absent, c.title)
		}
	}
	for _, w := range written {
		name := Name(w)
		if !slices.Contains([]string{"", "id", "title", "author", "date", "tags", "note", "notes", "comment", "comments"}, name) &&
			!slices.ContainsFunc(t.columns, func(c *column) bool { return slices.Contains(c.names, name) }) {
			stray = append(stray, w)
		}
	}
	if len(absent) > 0 && len(stray) > 0 {
		missed := strings.Join(absent, ", ")
		r.issues = append(r.issues, Issue{"unread", Judgment, max(line, 1),
			fmt.Sprintf("no rule reads %.120s, and there is no %s. Is one meant for the other?", strings.Join(stray, ", "), missed),
			"rename it, or add " + missed + " with nothing in it"})
	}
}

var nothingForm = text.Pattern(`(?i)^\W*$|^\W*(there (is|are|was|were) )?((none|nothing|nil|n/a|not applicable)( (found|noted|yet|so far|(this|to) \w+))?[*_ ]*($|[.,:;(—–-])|no (?P<what>\w+))`)

// saysNone takes "None." and "No findings were made", but not "No test covers it".
func saysNone(t *Sheet, paragraph string) bool {
	m := nothingForm().FindStringSubmatch(paragraph)
	if m == nil {
		return false
	}
	what := strings.TrimSuffix(strings.ToLower(m[nothingForm().SubexpIndex("what")]), "s")
	return strings.Contains(strings.ToLower(t.Section), what)
}

// isNothing reports whether a cell or an item is only a way to say that there are none.
func isNothing(s string) bool { return isBlank(plain(strings.TrimSuffix(plain(s), "."))) }

// strayBlocks asks about a section that gave no rows, unless all that it holds is a paragraph that says so.
func (r *reading) strayBlocks(t *Sheet, blocks []Block) {
	said := false
	for _, b := range blocks {
		switch {
		case b.Kind == Table && !slices.ContainsFunc(b.Rows, isWritten), b.Kind == ListItem && isNothing(b.Prose()):
			said = true
		case b.Kind == Paragraph && (said || saysNone(t, b.Text)):
			said = true
		default:
			fix := "write each as `- …`"
			if len(t.Columns) > 0 {
				fix = "put it in a table with the header " + t.header()
			}
			r.issues = append(r.issues, Issue{"unread", Judgment, b.Line,
				title(t.Section) + " has no rows that the rules can read, so what stands here was not checked", fix + `, or begin the section with "None"`})
			return
		}
	}
}

func isWritten(row Row) bool {
	return slices.ContainsFunc(row.Cells, func(cell string) bool { return !isNothing(cell) })
}
