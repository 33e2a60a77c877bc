// Package task reads and writes task files and their index, BACKLOG.md, and
// holds the rules of a task's status. It knows nothing of the ledger, git or
// verdicts: a status here is what a file claims.
package task

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/rubric"
	"steersman/internal/text"
)

// MaxSize bounds a task file.
const MaxSize = 1 << 20

// The classes of task.
const (
	Product     = "product"
	Improvement = "improvement"
)

// DefaultModule holds tasks that name no other.
const DefaultModule = "general"

// Summary is what a task's frontmatter and place say.
type Summary struct {
	ID              string   `json:"id"`
	Title           string   `json:"title"`
	Status          Status   `json:"status"`
	Class           string   `json:"class"`
	Module          string   `json:"module"`
	Path            string   `json:"path"`     // from the root of the checkout, with slashes
	Priority        string   `json:"priority"` // p0 to p3, as a rule; "" if none is set
	RoutedBackCount int      `json:"routed_back_count"`
	DependsOn       []string `json:"depends_on"` // a Folder spells each as that task spells its id
	Digest          string   `json:"digest"`     // Digest of the file
	// ReceiptStamp is "" if the task has no receipt, and otherwise differs
	// whenever the receipt may have changed. Only a Folder sets it.
	ReceiptStamp string `json:"-"`
}

// Task is a whole task file.
type Task struct {
	Summary
	Text      string      `json:"text"` // decoded, with LF line ends
	Clauses   []Clause    `json:"clauses"`
	Criteria  []Criterion `json:"criteria"`
	EdgeCases []string    `json:"edge_cases"`
	Files     []string    `json:"files"` // new_files, modified_files and service
}

// Clause is one normative statement.
type Clause struct {
	ID   string `json:"id"` // "1.2", or "2" in a plain list
	Text string `json:"text"`
	Line int    `json:"line"`
}

// Criterion is one acceptance criterion.
type Criterion struct {
	ID       string   `json:"id"` // "AC 1"
	Text     string   `json:"text"`
	Line     int      `json:"line"`
	TracesTo []string `json:"traces_to"` // ids of clauses
	Tests    []string `json:"tests"`     // "calc_test.go::TestAdd" or "TestAdd"
	Manual   string   `json:"manual"`    // what follows "verify:"
	Keeps    bool     `json:"keeps"`     // marked "(keeps behaviour)": its tests passed before the change too
}

// Problem is a file that cannot be used, and why.
type Problem struct {
	Path    string `json:"path"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

func (p Problem) String() string { return fmt.Sprintf("%s:%d: %s", p.Path, p.Line, p.Message) }

func (p Problem) err() *fault.Error { return fault.Input("%s", p) }

func problem(path string, err error) Problem {
	if syntax, ok := errors.AsType[*rubric.SyntaxError](err); ok {
		return Problem{path, syntax.Line, syntax.Message}
	}
	return Problem{path, 1, err.Error()}
}

var errTooLarge = fmt.Errorf("the file is larger than a task's limit of %d MiB", MaxSize>>20)

// Parse reads the task file at path, which is from the root of the checkout.
// Its errors are fault.Input, and name the path and line.
func Parse(path string, data []byte) (*Task, error) {
	t, err := parse(path, data)
	if err != nil {
		return nil, problem(path, err).err()
	}
	return t, nil
}

func parse(path string, data []byte) (*Task, error) {
	if len(data) > MaxSize {
		return nil, errTooLarge
	}
	doc, err := rubric.Parse(data)
	if err != nil {
		return nil, err
	}
	summary, err := summarize(path, doc.Text, doc.Front)
	if err != nil {
		return nil, err
	}
	t := &Task{Summary: summary, Text: doc.Text, Clauses: clauses(doc), EdgeCases: edgeCases(doc), Files: []string{}}
	t.Criteria = criteria(doc, t.Clauses)
	for _, name := range []string{"new_files", "modified_files", "service"} {
		field, _ := doc.Front.Field(name)
		files, _ := field.Values()
		for _, file := range files {
			if !strings.HasPrefix(file, "(") { // a remark such as "(none)"
				t.Files = append(t.Files, file)
			}
		}
	}
	return t, nil
}

// readFront reads a file as far as the end of its frontmatter.
func readFront(data []byte) (string, *rubric.Front, error) {
	source, err := rubric.Text(data)
	if err != nil {
		return "", nil, err
	}
	front, err := rubric.ParseFront(source)
	return source, front, err
}

// ParseSummary is Parse without the body, and many times quicker.
func ParseSummary(path string, data []byte) (*Summary, error) {
	s, err := parseSummary(path, data)
	if err != nil {
		return nil, problem(path, err).err()
	}
	return &s, nil
}

func parseSummary(path string, data []byte) (Summary, error) {
	if len(data) > MaxSize {
		return Summary{}, errTooLarge
	}
	source, front, err := readFront(data)
	if err != nil {
		return Summary{}, err
	}
	return summarize(path, source, front)
}

func summarize(path, source string, front *rubric.Front) (Summary, error) {
	owned, err := ownedValues(source, front)
	if err != nil {
		return Summary{}, err
	}
	dir, stem := place(path)
	slug := slugOf(path)
	s := Summary{
		ID:        cmp.Or(front.Text("id"), namedID(path)),
		Title:     cmp.Or(rubric.Fold(front.Text("title")), rubric.Fold(strings.ReplaceAll(slug, "-", " ")), stem),
		Status:    Draft,
		Class:     Product,
		Module:    cmp.Or(rubric.Fold(front.Text("module")), DefaultModule),
		Path:      path,
		Priority:  priorityOf(front.Text("priority")),
		DependsOn: []string{},
		Digest:    text.SHA256(normalize(source, owned)),
	}
	if _, ok := keyOf(s.ID); !ok {
		id, _ := front.Field("id")
		return Summary{}, rubric.Errorf(max(id.Line, 1), "the id %q must look like TASK-001 or TASK-CALC-001", s.ID)
	}
	if module, ok := strings.CutPrefix(dir, Dir+"/"); ok {
		s.Module = module
	}
	if strings.EqualFold(front.Text("class"), Improvement) || strings.EqualFold(front.Text("type"), Improvement) {
		s.Class = Improvement
	}
	if status, ok := statusOf(front.Text(statusKey)); ok {
		s.Status = status
	}
	s.RoutedBackCount, _ = strconv.Atoi(front.Text(countKey)) // ownedValues has checked both

	field, _ := front.Field("depends_on")
	values, ok := field.Values()
	if !ok {
		return Summary{}, rubric.Errorf(field.Line, "depends_on must be a list of task ids, such as [TASK-CALC-001]")
	}
	for _, id := range strings.Fields(strings.ReplaceAll(strings.Join(values, " "), ",", " ")) {
		if word := strings.ToLower(strings.Trim(id, "()")); word != "none" && word != "n/a" {
			s.DependsOn = append(s.DependsOn, id)
		}
	}
	return s, nil
}

// priorityOf reads p0 to p3 or a MoSCoW word, and passes anything else through.
func priorityOf(s string) string {
	s = strings.ToLower(s)
	switch strings.TrimRight(strings.TrimSuffix(s, "have"), " _-") {
	case "must":
		return "p0"
	case "should":
		return "p1"
	case "could":
		return "p2"
	case "wont", "won't":
		return "p3"
	}
	return s
}
