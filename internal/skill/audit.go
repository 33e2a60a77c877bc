package skill

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/rubric"
	"steersman/internal/task"
	"steersman/internal/text"
	"steersman/internal/vietnam"
)

// ReadLimited reads and closes a file, but reads no more than it takes to refuse it as too large.
func ReadLimited(f io.ReadCloser) ([]byte, error) {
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
		return nil, fault.Input("%s makes no document, so it has no audit, template or example", s.Name).Next("steer skill show %s", s.Name)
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
	var lists []string
	if strings.Contains(source, "\nprogram: "+taskProgram+"\n") {
		lists = task.Lists()
	}
	r, err := rubric.Load([]byte(source), lists...)
	if err == nil && (len(r.Rules) == 0 || r.Name == "") {
		err = errors.New("it needs a name, and rules")
	}
	if err == nil && r.Program != "" && r.Program != taskProgram && vietnam.Program(r.Program) == nil {
		err = fmt.Errorf("there is no program named %q", r.Program)
	}
	return &Auditor{s, r, text.SHA256(source)}, err
}

// Setting is what a document is audited in. Any of it may be absent.
type Setting struct {
	Path  string // of the document, from the top of the checkout
	Facts rubric.Facts
	Tasks func() []task.Summary
}

const taskProgram = "task"

// Audit judges a document as it was saved. One that cannot be read fails.
func (a *Auditor) Audit(data []byte, in Setting) Result {
	result := Result{Skill: a.Name, Rubric: a.Digest, SHA256: text.SHA256(data), Against: sentence(a.Rubric.Against)}
	if subject, err := a.subject(data, in); err != nil {
		result.Report = unreadable(err)
	} else {
		subject.Facts = in.Facts
		result.Report = a.Rubric.Audit(subject)
	}
	return result
}

func (a *Auditor) subject(data []byte, in Setting) (s rubric.Subject, err error) {
	if program := vietnam.Program(a.Rubric.Program); program != nil {
		s.Document, s.Lists = &rubric.Document{}, map[string][]rubric.Item{}
		if s.Text, err = rubric.Text(data); err != nil {
			return s, err
		}
		program.Audit(s.Text, func(rule string, line int, format string, args ...any) {
			s.Lists[rule] = append(s.Lists[rule], rubric.Item{Line: line, Fields: map[string][]string{"text": {fmt.Sprintf(format, args...)}}})
		})
		return s, nil
	}
	if s.Document, err = rubric.Parse(data); err != nil || a.Rubric.Program != taskProgram {
		return s, err
	}
	t, err := task.Parse(in.Path, data)
	if err != nil {
		return s, err
	}
	var all []task.Summary
	if in.Tasks != nil {
		all = in.Tasks()
	}
	return task.Subject(t, s.Document, all), nil
}

// Result is an audit of one document.
type Result struct {
	rubric.Report
	Skill   string `json:"skill"`
	Rubric  string `json:"rubric_sha256"`
	SHA256  string `json:"document_sha256"`
	Against string `json:"against"`       // what no rule has compared it with
	Seq     uint64 `json:"seq,omitempty"` // of the ledger's row for the verdict
}

// Outcome refuses a document that fails, and waits for a reviewer where one is needed.
func (r Result) Outcome() error {
	count := func(severity rubric.Severity) (n int) {
		for _, issue := range r.Issues {
			if issue.Severity == severity {
				n++
			}
		}
		return n
	}
	switch r.Verdict {
	case rubric.Pass:
		return nil
	case rubric.NeedsHuman:
		return fault.Wait("no rule can settle %s", text.Count(count(rubric.Judgment), "point")).
			Next("have someone who did not write it review it, with the skill %s-audit", r.Skill)
	}
	return fault.Refuse("the audit found %s", text.Count(count(rubric.Error), "error")).Next("mend each, and audit again")
}

func unreadable(err error) rubric.Report {
	issue := rubric.Issue{Rule: "syntax", Severity: rubric.Error, Line: 1, Message: err.Error(), Fix: "mend that, so that the file can be read"}
	if syntax, ok := errors.AsType[*rubric.SyntaxError](err); ok {
		issue.Line, issue.Message = syntax.Line, syntax.Message
	}
	return rubric.Judge([]rubric.Issue{issue})
}

// Given returns the repository that the worked example imagines.
func (a *Auditor) Given() Setting {
	var tasks []task.Summary
	in := Setting{Tasks: func() []task.Summary { return tasks }, Facts: func(name string, args ...string) (bool, error) {
		return slices.Contains(a.Rubric.Given, name+" "+strings.Join(args, " ")), nil
	}}
	for _, fact := range a.Rubric.Given {
		switch words := strings.Fields(fact); {
		case len(words) == 2 && words[0] == "at":
			in.Path = words[1]
		case len(words) == 3 && words[0] == "task_is":
			tasks = append(tasks, task.Summary{ID: words[1], Status: task.Status(words[2])})
		}
	}
	return in
}

// Template returns a blank document: the skill's own, or else one drawn from the rubric.
func (a *Auditor) Template() (string, error) {
	if own := a.Name + author + "/assets/template" + a.Extension(); a.Shelf.has(own) {
		return a.text(own)
	}
	example, err := a.Shelf.document(a.exampleFile())
	if err != nil {
		return "", a.unusable(a.exampleFile(), err)
	}
	return a.Rubric.Template("Title of the "+a.Rubric.Name, example), nil
}
