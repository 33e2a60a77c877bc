package ship

import (
	"cmp"
	"fmt"
	"strings"

	"steersman/internal/text"
	"steersman/internal/verdict"
)

// sheet writes a packet. No value can start a line of its own.
type sheet struct{ text.Sheet }

func (s *sheet) heading(title string) { s.WriteString("\n" + title + "\n") }

func (s *sheet) block(title, body string) {
	s.heading(title)
	s.WriteString(strings.TrimRight(body, "\n") + "\n")
}

// Text renders the packet for a terminal, with what needs attention first.
func (p *Packet) Text() string {
	var s sheet
	s.Line("%s: %s", p.ID, p.Title)
	if p.Gate == "" {
		s.Line("It is %s, and waits for no verdict. This is its last checked work.", p.Status)
	} else {
		s.Line("It waits for %s.", gateName(p.Gate))
	}
	if p.Gate == verdict.Override {
		s.heading("Why it came back")
		for _, e := range p.History {
			s.Line("  - %s (%s)", e.Reason, e.Actor)
		}
		return s.String()
	}
	if p.Confined() {
		s.Line("%s", confinedNote)
	}
	p.attention(&s)
	if p.SentBack != nil && p.Gate == verdict.Review {
		s.heading("Last time, " + p.SentBack.Actor + " sent it back")
		for line := range strings.SplitSeq(p.SentBack.Reason, "\n") {
			s.Line("  %s", line)
		}
	}
	if p.TextDiff != "" {
		s.block("The task's own text was edited", p.TextDiff)
	}
	switch {
	case p.Gate == verdict.Accept:
		s.heading("The change, as gate 1 passed it")
		for _, f := range p.Files {
			s.Line("  %s", f.Path)
		}
	case p.Since != nil:
		s.block("What changed since it was approved", cmp.Or(*p.Since, "  No code."))
	default:
		p.review(&s)
		p.appraisal(&s)
		s.block(fmt.Sprintf("Diff (%s)", text.Count(len(p.Files), "file")), cmp.Or(p.Diff, "  No change."))
	}
	if p.Gate == verdict.Review && !p.Both {
		s.heading("Checks")
		s.Line("  %s: %s (sandbox: %s). Gate 2 shows the evidence.", p.Evidence.Result, p.Evidence.Tests, p.Evidence.Sandbox)
		return s.String()
	}
	return s.String() + p.evidenceText()
}

// points counts what to look at first.
func (p *Packet) points() int { return len(p.Cautions()) + len(p.Evidence.Findings) }

func (p *Packet) attention(s *sheet) {
	if p.points() == 0 {
		return
	}
	s.heading("Look at this first")
	for _, note := range p.Cautions() {
		s.Line("  ! %s", note)
	}
	for _, f := range p.Evidence.Findings {
		action := string(f.Action)
		if f.Waived {
			action = "waived"
		}
		s.Line("  ! %s (%s) %s", f.ID, action, f.Message)
		for line := range strings.Lines(f.Detail) {
			s.Line("      %s", strings.ReplaceAll(strings.TrimRight(line, "\n"), "\t", "    "))
		}
	}
}

func (p *Packet) review(s *sheet) {
	s.heading("Clauses")
	switch {
	case len(p.Clauses) == 0:
		s.Line("  The task has none.")
	case !p.Reviewed:
		s.Line("  The clause review is absent: the agent submitted none.")
	}
	for _, c := range p.Clauses {
		s.Line("  %s %s", c.ID, c.Text)
		if r := c.Review; r != nil {
			s.Line("      agent: %s%s%s", r.Result, after("; ", r.Notes), after("; tested by ", strings.Join(r.Tests, ", ")))
		}
	}
	s.heading("Edge cases")
	if len(p.Edges) == 0 {
		s.Line("  The edge-case matrix is absent: the agent submitted none.")
	}
	for _, e := range p.Edges {
		s.Line("  %s%s (%s)", e.Case, after(" → ", e.Expected), cmp.Or(strings.Join(e.Tests, ", "), "no test"))
	}
}

func after(prefix, s string) string {
	if s == "" {
		return ""
	}
	return prefix + s
}

func (p *Packet) evidenceText() string {
	var s sheet
	s.block("Evidence", p.Evidence.Report())
	return s.String()
}

// signing is the last line before the passphrase, for when the packet has scrolled by.
func (p *Packet) signing() string {
	what := gateName(p.Gate)
	if p.Both {
		what = "both gates"
	}
	var s sheet
	first := "nothing"
	if n := p.points(); n > 0 {
		first = text.Count(n, "point")
	}
	s.Line("Approving %s at %s: %s, tree %.12s, %s to look at first.", p.ID, what, text.Count(len(p.Files), "file"), p.work.Tree, first)
	return "\n" + s.String()
}
