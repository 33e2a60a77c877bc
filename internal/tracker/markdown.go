package tracker

import (
	"strings"

	"steersman/internal/rubric"
	"steersman/internal/text"
)

// body collects the Markdown of a task.
type body struct{ strings.Builder }

// section adds text under a heading, unless there is none.
func (b *body) section(heading, text string) {
	if strings.TrimSpace(text) != "" {
		b.WriteString("\n## " + heading + "\n\n" + contained(text))
	}
}

// comment adds one as a quote, where nothing that it says counts as a clause or a criterion.
func (b *body) comment(author, created, text string) {
	b.WriteString("\n")
	if by := strings.Trim(rubric.Literal(author)+", "+rubric.Literal(created), ", "); by != "" {
		b.WriteString("> **" + by + "**\n>\n")
	}
	b.WriteString(quoted(text))
}

// tidy ends lines with LF, and takes blank lines off both ends.
func tidy(s string) string {
	return strings.TrimRight(strings.TrimLeft(text.WithLF(s), "\n"), " \t\n") + "\n"
}

func quoted(text string) string {
	var b strings.Builder
	for line := range strings.Lines(tidy(text)) {
		if b.WriteByte('>'); line != "\n" {
			b.WriteByte(' ')
		}
		b.WriteString(line)
	}
	return b.String()
}

// contained returns text as it is or, if it leaves a code block or a comment
// open that would swallow the sections after it, as a quote.
func contained(text string) string {
	text = tidy(text)
	if !strings.ContainsAny(text, "<~") && !strings.Contains(text, "```") {
		return text
	}
	probe := "## Start\n\n" + text + "\n## End\n"
	doc, err := rubric.Parse([]byte(strings.ReplaceAll(probe, "\x00", "")))
	if err == nil && doc.Sections[len(doc.Sections)-1].Line != strings.Count(probe, "\n") {
		return quoted(text)
	}
	return text
}
