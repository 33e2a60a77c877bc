package skill

import (
	"bytes"
	"fmt"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/rubric"
	"steersman/internal/text"
	"steersman/internal/vietnam"
)

// MaxRounds bounds how often an author is asked.
const MaxRounds = 10

// Draft is an author's last document, and its audit.
type Draft struct {
	Result
	Rounds   int    `json:"rounds"`
	Stalled  bool   `json:"stalled,omitempty"` // the last round changed nothing
	Document []byte `json:"-"`
}

// Commission is a document to be written.
type Commission struct {
	Request string
	Rounds  int
	Setting Setting
	// Write runs the author once, on the draft that it last wrote.
	Write func(brief string) ([]byte, error)
	// Audited is told of each round.
	Audited func(*Draft) error
}

// Revise has a document written and audited, until it no longer fails, a round
// changes nothing or the rounds are spent. With an error it returns the draft so far, if any.
func (a *Auditor) Revise(c Commission) (*Draft, error) {
	brief, err := a.brief(c.Request)
	if err != nil {
		return nil, err
	}
	d := &Draft{}
	for d.Rounds < c.Rounds && !d.Stalled && (d.Rounds == 0 || d.Verdict == rubric.Fail) {
		written, err := c.Write(brief + d.feedback())
		if err != nil {
			return d, err
		}
		d = &Draft{a.Audit(written, c.Setting), d.Rounds + 1, bytes.Equal(written, d.Document), written}
		if err := c.Audited(d); err != nil {
			return d, err
		}
	}
	return d, nil
}

// craft is the part of the author's SKILL.md that a person wrote.
func (s Skill) craft() (string, error) {
	guide, err := s.Guide()
	_, guide, _ = strings.Cut(guide, "\n---\n")
	guide, _, _ = strings.Cut(guide, verification)
	return guide, err
}

// Method returns how a built-in skill goes about its work, for a brief: what stands between its inputs and its output.
func Method(name string) string {
	craft, _ := Skill{name, true, BuiltIn()}.craft()
	_, craft, _ = strings.Cut(craft, "\n## Inputs\n")
	_, craft, _ = strings.Cut(craft, "\n## ")
	craft, _, _ = strings.Cut(craft, "\n## Output\n")
	return "### " + craft
}

func (a *Auditor) brief(request string) (string, error) {
	guide, err := a.craft()
	if err != nil {
		return "", err
	}
	example, err := a.Example()
	if err != nil {
		return "", err
	}
	var b strings.Builder
	fmt.Fprintf(&b, "Write the %s that is asked for below, to the file that $STEER_OUTPUT names, and exit. Nothing else that you change is kept.\n"+
		"Nobody can answer questions: where a fact is missing, say so in the document, and invent none.\n"+
		"`steer skill audit %s \"$STEER_OUTPUT\"` applies the rules that will judge it.\n%s\n## The rules\n\n", a.Rubric.Name, a.Name, guide)
	for _, rule := range a.Rubric.Rules {
		if rule.Severity == rubric.Error {
			fmt.Fprintf(&b, "- %s\n", sentence(rule.Says))
		}
	}
	if template, err := a.Template(); err == nil {
		fmt.Fprintf(&b, "\n## The form\n\n````\n%s````\n", template)
	}
	fmt.Fprintf(&b, "\n## An example, about something else\n\n````\n%s````\n\n## The request\n\n%s\n", example, request)
	return b.String(), nil
}

func (d *Draft) feedback() string {
	if d.Rounds == 0 {
		return ""
	}
	const most = 50
	var b strings.Builder
	b.WriteString("\n## Your draft failed its audit\n\nIt is in $STEER_OUTPUT. Mend these, without bending a fact to fit:\n\n")
	for _, issue := range d.Issues[:min(len(d.Issues), most)] {
		if issue.Severity == rubric.Error {
			fmt.Fprintf(&b, "- line %d, %s: %s. Fix: %s\n", issue.Line, issue.Rule, text.Line(issue.Message), text.Line(issue.Fix))
		}
	}
	return b.String()
}

// Computes reports whether a program makes the document, so that no agent is needed.
func (a *Auditor) Computes() bool { return vietnam.Program(a.Rubric.Program) != nil }

// Compute has that program make it.
func (a *Auditor) Compute(input []byte) (*Draft, error) {
	source, err := rubric.Text(input)
	if err == nil {
		source, err = vietnam.Program(a.Rubric.Program).Make(source)
	}
	if err != nil {
		return nil, fault.Input("the input: %w", err).Next("steer skill show %s", a.Name)
	}
	return &Draft{Result: a.Audit([]byte(source), Setting{}), Rounds: 1, Document: []byte(source)}, nil
}
