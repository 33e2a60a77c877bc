package tracker

import (
	"slices"
	"strings"

	"steersman/internal/rubric"
	"steersman/internal/text"
)

var (
	marker    = text.Pattern(`^<!-- ((?:SECTION:[A-Z_]+)|AC|DOD|COMMENTS):(BEGIN|END) -->$`)
	checkItem = text.Pattern(`^([-*+] \[[ xX]\]) #(\d+) `)
)

// backlogBody rewrites a task's Markdown where it stands, so that whatever is
// not understood is kept. The markers go, criteria get labels, and comments become quotes.
func backlogBody(source string) string {
	lines := strings.Split(source, "\n")
	// Where each kind of block ends for the last time: one that is never closed costs no search.
	lastEnd := map[string]int{}
	for i, line := range lines {
		if name, edge := markerOf(line); edge == "END" {
			lastEnd[name] = i
		}
	}
	var b body
	heading, fenced := "", false
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		name, edge := markerOf(line)
		switch trimmed := strings.TrimSpace(line); {
		case strings.HasPrefix(trimmed, "```"):
			fenced = !fenced
		case fenced:
		case name == "AC" || name == "DOD":
			continue
		case edge == "BEGIN" && lastEnd[name] > i:
			inner := lines[i+1:]
			inner = inner[:slices.IndexFunc(inner, func(l string) bool { return strings.TrimSpace(l) == "<!-- "+name+":END -->" })]
			if i += len(inner) + 1; name == "COMMENTS" {
				b.WriteString(strings.TrimLeft(backlogComments(inner), "\n"))
			} else {
				b.WriteString(contained(strings.Join(inner, "\n")))
			}
			continue
		case strings.HasPrefix(line, "## "):
			heading = rubric.Name(line[len("## "):])
		case heading == "acceptance criteria":
			line = checkItem().ReplaceAllString(line, "$1 AC $2 - ")
		case heading == "definition of done": // these count on from the criteria
			line = checkItem().ReplaceAllString(line, "$1 ")
		}
		b.WriteString(line + "\n")
	}
	return b.String()
}

func markerOf(line string) (name, edge string) {
	if line = strings.TrimSpace(line); strings.HasPrefix(line, "<!-- ") {
		if m := marker().FindStringSubmatch(line); m != nil {
			return m[1], m[2]
		}
	}
	return "", ""
}

// backlogComments reads comments. Each has a few fields, then its text: between
// two lines of --- or, in older files, after a blank line and up to a marker.
func backlogComments(lines []string) string {
	const delimiter, begin, end = "---", "<!-- COMMENT:BEGIN -->", "<!-- COMMENT:END -->"
	var b body
	var author, created string
	var text []string
	closer, inside := delimiter, false
	flush := func() {
		if len(text) > 0 || author+created != "" {
			b.comment(author, created, strings.Join(text, "\n"))
		}
		author, created, text, closer, inside = "", "", nil, delimiter, false
	}
	for _, line := range lines {
		key, value, _ := strings.Cut(line, ":")
		switch trimmed := strings.TrimSpace(line); {
		case trimmed == closer && (inside || closer == end):
			flush()
		case inside:
			text = append(text, line)
		case trimmed == begin:
			flush()
			closer = end
		case trimmed == closer, trimmed == "" && closer == end:
			inside = true
		case key == "author" && author == "":
			author = value
		case key == "created" && created == "":
			created = value
		case trimmed != "" && key != "index":
			text = append(text, line)
		}
	}
	flush()
	return b.String()
}
