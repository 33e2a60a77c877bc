package mcp

import (
	"fmt"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/text"
)

// An answer stays in a model's context, so it holds only so much.
const (
	maxAnswer = 16 << 10 // bytes
	pageSize  = 40       // entries of a list that can be paged
	fewItems  = 10       // entries of one that cannot
)

// answer is a tool's result.
type answer struct {
	text     string
	refused  bool
	fleeting bool // see call
}

// sheet collects an answer. All of it is escaped.
type sheet struct{ text.Sheet }

// block writes text that keeps its line breaks.
func (s *sheet) block(b string) {
	s.WriteString(text.Escape(strings.TrimRight(strings.ReplaceAll(b, "\r\n", "\n"), "\n")) + "\n")
}

// few writes the first of items under a heading, unless there are none.
func few[T any](c *call, heading string, items []T, most int, row func(T) string) {
	if len(items) == 0 {
		return
	}
	c.Line("%s:", heading)
	for _, item := range items[:min(len(items), most)] {
		c.Line("- %.400s", row(item))
	}
	if len(items) > most {
		c.Line("- and %d more", len(items)-most)
	}
}

// paged writes a page of items, and says how to get the next.
func paged[T any](c *call, noun string, items []T, offset int, row func(T) string) {
	from := min(max(offset, 0), len(items))
	to := min(from+pageSize, len(items))
	c.Line("%s: %d", noun, len(items))
	for _, item := range items[from:to] {
		c.Line("- %.300s", row(item))
	}
	if to < len(items) {
		c.Line("%d more: call again with offset %d", len(items)-to, to)
	}
}

// conclude ends the answer with the call's outcome. To wait for a human is no error.
func (c *call) conclude(err error) answer {
	var end sheet
	kind := fault.KindOf(err)
	if err != nil {
		end.block(fmt.Sprintf("%s: %v", kind, err))
	}
	if hint := fault.HintOf(err); hint != "" {
		end.block("next: " + hint)
	}
	if kind == fault.Waiting {
		end.Line("Only a human can do that: tell the user, and leave this task as it is.")
	}
	return answer{
		text:     bounded(strings.TrimRight(c.String()+end.String(), "\n")),
		refused:  kind != fault.None && kind != fault.Waiting,
		fleeting: c.fleeting,
	}
}

// bounded cuts the middle out of a long text, since its end says what to do next.
func bounded(s string) string {
	const tail = 2 << 10
	if len(s) <= maxAnswer {
		return s
	}
	cut := fmt.Sprintf("%s\n[%d bytes left out]\n%s", s[:maxAnswer-tail], len(s)-maxAnswer, s[len(s)-tail:])
	return strings.ToValidUTF8(cut, "")
}
