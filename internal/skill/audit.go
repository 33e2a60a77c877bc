package skill

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/rubric"
)

// ReadLimited reads a file, but no more of one than it takes to refuse it as too large.
func ReadLimited(files fs.FS, name string) ([]byte, error) {
	f, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(f, rubric.MaxSize+1))
	return data, errors.Join(err, f.Close())
}

// Auditor is a pair, with its rubric read.
type Auditor struct {
	Skill
	Rubric *rubric.Rubric
	Digest string // the SHA-256 of the rubric
}

// Auditor reads the skill's rubric.
func (s Skill) Auditor() (*Auditor, error) {
	if !s.Paired {
		return nil, fault.Input("%s makes no document, so it has no audit", s.Name).Next("steer skill show %s", s.Name)
	}
	source, err := s.text(s.rubricFile())
	if err != nil {
		return nil, err
	}
	a, err := s.auditorOf(source)
	if err != nil {
		return nil, s.unusable(s.rubricFile(), err)
	}
	return a, nil
}

func (s Skill) auditorOf(source string) (*Auditor, error) {
	r, err := rubric.Load([]byte(source))
	if err == nil && (len(r.Rules) == 0 || r.Name == "") {
		err = errors.New("it needs a name, and rules")
	}
	return &Auditor{s, r, fmt.Sprintf("%x", sha256.Sum256([]byte(source)))}, err
}

// Audit judges a document as it was saved. One that cannot be read fails.
func (a *Auditor) Audit(data []byte, facts rubric.Facts) rubric.Report {
	doc, err := rubric.Parse(data)
	if err != nil {
		return unreadable(err)
	}
	return a.Rubric.Audit(rubric.Subject{Document: doc, Facts: facts})
}

func unreadable(err error) rubric.Report {
	issue := rubric.Issue{Rule: "syntax", Severity: rubric.Error, Line: 1, Message: err.Error(), Fix: "mend that, so that the file can be read"}
	if syntax, ok := errors.AsType[*rubric.SyntaxError](err); ok {
		issue.Line, issue.Message = syntax.Line, syntax.Message
	}
	return rubric.Judge([]rubric.Issue{issue})
}

// Given answers for the repository that the worked example imagines.
func (a *Auditor) Given(name string, args ...string) (bool, error) {
	return slices.Contains(a.Rubric.Given, name+" "+strings.Join(args, " ")), nil
}

// Template returns a blank document.
func (a *Auditor) Template() (string, error) {
	example, err := a.Shelf.document(a.exampleFile())
	if err != nil {
		return "", a.unusable(a.exampleFile(), err)
	}
	return a.Rubric.Template("Title of the "+a.Rubric.Name, example), nil
}
