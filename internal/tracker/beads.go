package tracker

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/rubric"
	"steersman/internal/task"
	"steersman/internal/text"
)

const (
	maxExport  = 256 << 20
	exportHint = "bd export -o issues.jsonl && steer task import issues.jsonl"
)

// row is one line of an export. Its fields are taken out as they find a place
// in the task, and what is left is kept under "source".
type row map[string]any

// text returns a field that is a string, a number or a truth value.
func (r row) text(key string) string {
	switch value := r[key].(type) {
	case string, json.Number, bool:
		return fmt.Sprint(value)
	}
	return ""
}

func (r row) word(key string) string { return strings.ToLower(strings.TrimSpace(r.text(key))) }

func (r row) take(key string) string {
	value := r.text(key)
	if value != "" || r[key] == "" {
		delete(r, key)
	}
	return value
}

// list returns a field that is a list of objects.
func (r row) list(key string) (rows []row, err error) {
	items, ok := r[key].([]any)
	for _, item := range items {
		object, is := item.(map[string]any)
		rows, ok = append(rows, object), ok && is
	}
	if !ok && r[key] != nil {
		return nil, fmt.Errorf("%s must be a list of objects", key)
	}
	return rows, nil
}

func (r row) time(key string) time.Time {
	t, _ := time.Parse(time.RFC3339, r.text(key)) // what has no time counts as the oldest
	return t
}

func parseRow(line string) (r row, err error) {
	switch {
	case !utf8.ValidString(line):
		return nil, errors.New("this is not UTF-8 text")
	case strings.HasPrefix(line, "<<<<<<<"):
		return nil, errors.New("a merge conflict is not resolved")
	case line[0] != '{':
		return nil, errors.New("each line must be one JSON object, as `bd export` writes them")
	}
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.UseNumber()
	if err := decoder.Decode(&r); errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("the line is cut short; each must be one whole JSON object, as `bd export` writes them")
	} else if err != nil {
		return nil, fmt.Errorf("this is not JSON: %w", err)
	}
	if int(decoder.InputOffset()) != len(line) {
		return nil, errors.New("there is more on the line than one JSON object")
	}
	return r, nil
}

// notWork says why a row is no work item, or returns "".
func (r row) notWork() string {
	switch kind := r.word("_type"); {
	case kind == "memory":
		return "a memory, which `steer memory put` can keep"
	case kind != "" && kind != "issue", r["_schema"] != nil && r["id"] == nil:
		return "not an issue"
	case r.word("ephemeral") == "true":
		return "ephemeral"
	case r.word("is_template") == "true":
		return "a template"
	case slices.Contains([]string{"message", "molecule", "gate"}, r.word("issue_type")):
		return "a " + r.word("issue_type") + ", which is part of beads' own machinery"
	}
	return ""
}

func (s *Source) readBeads() error {
	data, err := readAtMost(s.Path, maxExport)
	if err != nil {
		return err
	}
	export, err := text.Decode(data)
	if err != nil {
		return err
	}
	if strings.TrimSpace(export) == "" {
		return fault.Input("%s is empty, as an export that failed leaves it", s.Path).Next(exportHint)
	}
	if strings.HasPrefix(export, "SQLite format") {
		return fault.Input("%s is a database, and steer reads only an export", s.Path).Next(exportHint)
	}
	for _, pattern := range []string{"dolt", "embeddeddolt", "beads.db"} {
		if dir := filepath.Dir(s.Path); filepath.Base(dir) == ".beads" && disk.Exists(filepath.Join(dir, pattern)) {
			s.note("the export may be behind beads' database; `bd export -o FILE` renews it", "%s", pattern)
		}
	}
	rows := s.beadsRows(export)
	named, byID := map[*task.Foreign]relations{}, map[string]*task.Foreign{}
	for _, r := range rows {
		item, rel, err := s.bead(r.row)
		if err != nil {
			s.fail(r.where, err)
			continue
		}
		item.Where, item.Rank = r.where, float64(len(s.Items))
		s.Items, named[item], byID[strings.ToLower(item.ID)] = append(s.Items, item), rel, item
	}
	numberBeads(s.Items)
	s.relate(named, func(id string) *task.Foreign { return byID[strings.ToLower(id)] })
	return inheritBlockers(s.Items)
}

type placedRow struct {
	row
	where   string
	created time.Time
}

// beadsRows returns the latest row of each work item, oldest item first.
func (s *Source) beadsRows(export string) (rows []placedRow) {
	at, n := map[string]int{}, 0
	for line := range strings.Lines(export) {
		n++
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		where := "line " + strconv.Itoa(n)
		r, err := parseRow(line)
		if err != nil {
			s.fail(where, err)
			continue
		}
		id, placed := r.word("id"), placedRow{r, where, r.time("created_at")}
		switch i, repeated := at[id]; {
		case r.notWork() != "":
			s.Skip(r.notWork(), cmp.Or(r.text("id"), r.text("key"), where))
		case id == "":
			s.fail(where, errors.New(`the issue has no "id"`))
		case !repeated:
			at[id], rows = len(rows), append(rows, placed)
		case !placed.created.Equal(rows[i].created) && r.text("title") != rows[i].text("title"):
			s.fail(where, fmt.Errorf("another issue, on %s, has the id %s too", rows[i].where, r.text("id")))
		default: // a merge kept both sides
			if !r.time("updated_at").Before(rows[i].time("updated_at")) {
				rows[i], placed = placed, rows[i]
			}
			s.Skip("an older row of an issue that is there twice", r.text("id")+" ("+placed.where+")")
		}
	}
	slices.SortStableFunc(rows, func(a, b placedRow) int {
		return cmp.Or(a.created.Compare(b.created), strings.Compare(a.text("id"), b.text("id")))
	})
	return rows
}

func (s *Source) bead(r row) (item *task.Foreign, rel relations, err error) {
	item = &task.Foreign{ID: rubric.Fold(r.take("id")), Title: rubric.Fold(r.take("title")), Created: strings.TrimSpace(r.take("created_at")), Fields: r}
	s.beadStatus(item, r.word("status"))
	if item.Title == "" && !item.Deleted {
		return nil, rel, fmt.Errorf(`%s has no "title"`, item.ID)
	}
	item.Title = cmp.Or(item.Title, item.ID)
	if r.word("issue_type") == "chore" {
		item.Class = task.Improvement
	}
	if n, err := strconv.ParseFloat(strings.TrimPrefix(r.word("priority"), "p"), 64); err == nil && n >= 0 {
		item.Priority = "p" + strconv.Itoa(int(min(n, 3)))
	} else if r["priority"] != nil {
		s.note(unknownPriority, "%s (%v)", item.ID, r["priority"])
	}
	for _, derived := range []string{"_type", "content_hash", "source_repo", "dependency_count", "dependent_count", "comment_count"} {
		delete(r, derived)
	}
	links, err := r.list("dependencies")
	if err != nil {
		return nil, rel, err
	}
	for _, link := range links {
		switch other, kind := link.text("depends_on_id"), link.word("type"); {
		case other == "":
			return nil, rel, fmt.Errorf(`a dependency of %s has no "depends_on_id"`, item.ID)
		case kind == "parent-child":
			rel.parent = cmp.Or(rel.parent, other)
		case kind == "blocks", kind == "waits-for", kind == "":
			rel.needs = append(rel.needs, other)
		case kind == "conditional-blocks":
			if rel.needs, item.Held = append(rel.needs, other), true; item.Status == task.Draft {
				s.note("is to be done only if another fails, so it stays a draft", "%s (if %s)", item.ID, other)
			}
		}
		if link["issue_id"] == item.ID {
			delete(link, "issue_id")
		}
	}
	item.Body, err = beadBody(r)
	return item, rel, err
}

func (s *Source) beadStatus(item *task.Foreign, status string) {
	switch item.Status = task.Draft; status {
	case "", "open", "in_progress", "hooked":
	case "blocked":
		item.Held = true
	case "closed":
		item.Status = task.Done
	case "deferred", "pinned":
		item.Status = task.OnHold
	case "tombstone":
		item.Status, item.Deleted = task.Closed, true
	default:
		item.Held = true
		s.note(unknownStatus, "%s (%s)", item.ID, status)
	}
}

func beadBody(r row) (string, error) {
	var b body
	b.section("Description", r.take("description"))
	b.section("Acceptance criteria", asList(r.take("acceptance_criteria")))
	b.section("Design", r.take("design"))
	b.section("Notes", r.take("notes"))
	comments, err := r.list("comments")
	if len(comments) > 0 {
		b.WriteString("\n## Comments\n")
	}
	delete(r, "comments")
	var unplaced []any
	for _, c := range comments {
		b.comment(c.take("author"), c.take("created_at"), c.take("text"))
		// Its id is a key of the database, and changed its type at version 1.0.
		if delete(c, "issue_id"); len(c) > 1 || len(c) == 1 && c["id"] == nil {
			unplaced = append(unplaced, map[string]any(c))
			r["comments"] = unplaced
		}
	}
	return b.String(), err
}

// asList makes a criterion of each line, unless they have a form already.
func asList(criteria string) string {
	var list strings.Builder
	for line := range strings.Lines(tidy(criteria)) {
		first, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		mark := strings.TrimLeft(first, "0123456789")
		if mark != first && (mark == "." || mark == ")") || first != "" && strings.Trim(first, "-*+#>|") == "" || strings.HasPrefix(first, "```") {
			return criteria
		}
		if first != "" {
			list.WriteString("- " + strings.TrimLeft(line, " \t"))
		}
	}
	return list.String()
}

// numberBeads suggests ids. Older projects count their issues, and newer ones
// use hashes, of which a few happen to be all digits.
func numberBeads(items []*task.Foreign) {
	counted := true
	for _, item := range items {
		cut := strings.LastIndexByte(item.ID, '-')
		number, _, child := strings.Cut(item.ID[cut+1:], ".")
		n, err := strconv.Atoi(number)
		if item.Series, counted = item.ID[:max(cut, 0)], counted && err == nil; !child {
			item.Number = n
		}
	}
	for _, item := range items {
		if !counted {
			item.Number = 0
		} else if item.Number == 0 {
			item.Series += subSeries
		}
	}
}

// inheritBlockers follows beads in holding a child back while an ancestor is blocked.
func inheritBlockers(items []*task.Foreign) error {
	const generations, most = 10, 1_000_000 // beads nests three deep
	total := 0
	for _, item := range items {
		for up, ancestor := 0, item.Parent; ancestor != nil && up < generations; up, ancestor = up+1, ancestor.Parent {
			if total += len(ancestor.Needs); total > most {
				return fmt.Errorf("subtasks inherit more than the limit of %d dependencies from their parents", most)
			}
			for _, needed := range ancestor.Needs {
				if needed.Parent != ancestor { // some parents list their own children
					item.Implied = append(item.Implied, needed)
				}
			}
		}
	}
	return nil
}
