package tracker

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"steersman/internal/rubric"
	"steersman/internal/task"
)

func backlogFields(item *task.Foreign, front *rubric.Front) (rel relations, err error) {
	for _, field := range front.Fields {
		values, plain := field.Values()
		switch field.Key {
		case "id", "title", "created_date":
			continue
		case "modified_files":
			if item.Files = values; plain {
				continue
			}
		case "dependencies":
			if !plain {
				return rel, rubric.Errorf(field.Line, "dependencies must be a list of ids")
			}
			rel.needs = strings.Fields(strings.ReplaceAll(strings.Join(values, " "), ",", " "))
		}
		if len(values) > 0 || !plain {
			if item.Fields[field.Key], err = valueOf(field.Node); err != nil {
				return rel, rubric.Errorf(field.Line, "%v", err)
			}
		}
	}
	rel.parent = front.Text("parent_task_id")
	if dot := strings.LastIndexByte(item.ID, '.'); rel.parent == "" && dot > 0 {
		rel.parent = item.ID[:dot]
	}
	return rel, nil
}

// valueOf converts YAML without reading anything into it: a date or 24.10 stays as it was written.
func valueOf(n *yaml.Node) (any, error) {
	items := make([]any, len(n.Content))
	for i, child := range n.Content {
		var err error
		if items[i], err = valueOf(child); err != nil {
			return nil, err
		}
	}
	switch n.Kind {
	case yaml.AliasNode:
		if n.Alias.Kind != yaml.ScalarNode { // written out, a few lines of these can fill the memory
			return nil, fmt.Errorf("*%s stands for a list or a map; write it out", n.Value)
		}
		return n.Alias.Value, nil
	case yaml.SequenceNode:
		return items, nil
	case yaml.MappingNode:
		object := map[string]any{}
		for pair := range slices.Chunk(items, 2) {
			object[fmt.Sprint(pair[0])] = pair[1]
		}
		return object, nil
	}
	if n.Tag == "!!int" && json.Valid([]byte(n.Value)) && n.Style == 0 {
		return json.Number(n.Value), nil
	}
	return n.Value, nil
}

// letters reduces a word that people chose to its letters: "✅ Won't Do" is "wontdo".
func letters(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, s)
}

func backlogPriority(priority string) string {
	switch word := letters(priority); word {
	case "p0", "p1", "p2", "p3":
		return word
	case "critical", "urgent", "highest", "veryhigh":
		return "p0"
	case "high":
		return "p1"
	case "medium", "normal":
		return "p2"
	case "low", "lowest", "verylow", "p4":
		return "p3"
	}
	return ""
}

// statusByWord returns "" for a status that says nothing by its name.
func statusByWord(status string) task.Status {
	switch letters(status) {
	case "todo", "inprogress", "backlog", "open", "ready", "review", "inreview", "draft", "blocked":
		return task.Draft
	case "done", "complete", "completed", "finished", "shipped", "released", "resolved", "closed":
		return task.Done
	case "wontdo", "wontfix", "cancelled", "canceled", "rejected", "duplicate", "obsolete", "abandoned", "superseded", "dropped", "archived":
		return task.Closed
	case "onhold", "deferred", "paused", "icebox", "someday":
		return task.OnHold
	}
	return ""
}

func (s *Source) backlogStatus(item *task.Foreign, status, folder string, columns []string) {
	column := slices.IndexFunc(columns, func(c string) bool { return letters(c) == letters(status) })
	hasDone := slices.ContainsFunc(columns, func(c string) bool { return statusByWord(c) == task.Done })
	item.Status = statusByWord(status)
	item.Held = folder == "drafts" || letters(status) == "draft" || letters(status) == "blocked"
	if item.Status == "" && column > 0 && column == len(columns)-1 && !hasDone {
		item.Status = task.Done
		s.note("is in the board's last column, which is taken to mean done", "%s (%s)", item.ID, status)
	}
	switch {
	case strings.HasPrefix(folder, "archive/") && item.Status != task.Done:
		item.Status = task.Closed
	case folder == "completed" && item.Status != task.Closed:
		item.Status = task.Done
	case item.Status == "":
		if item.Status = task.Draft; column < 0 {
			item.Held = true
			s.note(unknownStatus, "%s (%s)", item.ID, status)
		}
	}
}
