package task

import (
	"slices"
	"strings"
	"sync"

	"steersman/internal/rubric"
	"steersman/skills"
)

// Lists names what Subject finds in a task, for a rubric.
func Lists() []string {
	return []string{"clauses", "criteria", "dependencies", "cycles", "tasks", "misnamed"}
}

var taskRubric = sync.OnceValue(func() *rubric.Rubric {
	source, _ := skills.Files.ReadFile("task-audit/rubric.yaml")
	r, err := rubric.Load(source, Lists()...)
	if err != nil {
		panic(err) // the file is part of the program, and its tests load it
	}
	return r
})

// Audit says whether t is fit to leave draft. all is every task of the
// checkout, as List returns them; it may or may not hold t.
func Audit(t *Task, all []Summary) rubric.Report {
	doc, err := rubric.Parse([]byte(t.Text))
	if err != nil { // only a Task that Parse did not make
		p := problem(t.Path, err)
		return rubric.Report{Verdict: rubric.Fail, Issues: []rubric.Issue{
			{Rule: "FM-001", Severity: rubric.Error, Line: p.Line, Message: p.Message, Fix: "correct that line"},
		}}
	}
	return taskRubric().Audit(Subject(t, doc, all))
}

// Subject returns t, whose text is doc, as a rubric sees it.
func Subject(t *Task, doc *rubric.Document, all []Summary) rubric.Subject {
	lists := map[string][]rubric.Item{}
	add := func(list string, line int, fields map[string][]string) {
		lists[list] = append(lists[list], rubric.Item{Line: line, Fields: fields})
	}
	for _, c := range t.Clauses {
		fields := map[string][]string{"id": {c.ID}, "text": {c.Text}}
		if !isOptional(c) {
			fields["binding"] = fields["id"]
		}
		add("clauses", c.Line, fields)
	}
	for _, c := range t.Criteria {
		proof := append([]string{c.Manual}, c.Tests...)
		add("criteria", c.Line, map[string][]string{
			"id": {c.ID}, "traces": c.TracesTo, "tests": c.Tests, "manual": {c.Manual},
			"proof": proof, "words": append([]string{c.Text}, proof...),
		})
	}

	byKey := make(map[key]Summary, len(all)+1)
	for _, s := range append(slices.Clip(all), t.Summary) {
		k, _ := keyOf(s.ID)
		byKey[k] = s
	}
	depends, _ := doc.Front.Field("depends_on")
	for _, id := range t.DependsOn {
		k, _ := keyOf(id)
		other, exists := byKey[k]
		add("dependencies", depends.Line, map[string][]string{"text": {id}, "status": {string(other.Status)}})
		if exists {
			add("tasks", 0, map[string][]string{"text": {id}})
		}
	}
	if loop := cycle(t.Summary, byKey); loop != nil {
		add("cycles", depends.Line, map[string][]string{"text": {strings.Join(loop, " → ")}})
	}
	if _, stem := place(t.Path); !SameID(t.ID, namedID(t.Path)) {
		id, _ := doc.Front.Field("id")
		add("misnamed", id.Line, map[string][]string{"id": {t.ID}, "text": {stem}})
	}
	return rubric.Subject{Document: doc, Lists: lists}
}

// isOptional reports whether a clause only permits, and so needs no criterion.
func isOptional(c Clause) bool {
	words := normative().FindAllString(rubric.MaskCode(c.Text), -1)
	return len(words) > 0 && !slices.ContainsFunc(words, func(w string) bool { return w != "MAY" })
}

// cycle returns a chain of dependencies from start back to itself, or nil.
func cycle(start Summary, tasks map[key]Summary) []string {
	seen := map[key]bool{}
	var from func(s Summary, chain []string) []string
	from = func(s Summary, chain []string) []string {
		chain = append(chain, s.ID)
		for _, id := range s.DependsOn {
			if SameID(id, start.ID) {
				return append(chain, start.ID)
			}
			if k, _ := keyOf(id); !seen[k] {
				seen[k] = true
				if loop := from(tasks[k], chain); loop != nil {
					return loop
				}
			}
		}
		return nil
	}
	return from(start, nil)
}
