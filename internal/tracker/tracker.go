// Package tracker reads the files of other trackers, Backlog.md and beads, into
// items that package task can import. It writes nothing and runs nothing.
package tracker

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/rubric"
	"steersman/internal/task"
)

// The trackers, by the names that imported tasks carry.
const (
	Backlog = "backlog"
	Beads   = "beads"
)

// Source is all that a tracker holds.
type Source struct {
	Tracker string          `json:"tracker"`
	Path    string          `json:"path"`
	Items   []*task.Foreign `json:"-"`
	Skipped []Group         `json:"skipped"` // what is no work item
	Notes   []Group         `json:"notes"`   // what is imported, but not quite as it was

	problems []string
}

// Group is the items, rows or files of which one thing is true.
type Group struct {
	Reason string   `json:"reason"`
	Count  int      `json:"count"`
	Which  []string `json:"which"`
}

// add takes a reason from a short fixed list; what varies goes in which.
func add(groups *[]Group, reason, which string) {
	i := slices.IndexFunc(*groups, func(g Group) bool { return g.Reason == reason })
	if i < 0 {
		i, *groups = len(*groups), append(*groups, Group{Reason: reason})
	}
	g := &(*groups)[i]
	g.Count, g.Which = g.Count+1, append(g.Which, which)
}

// Skip records that something was not imported.
func (s *Source) Skip(reason, which string) { add(&s.Skipped, reason, which) }

func (s *Source) note(reason, format string, args ...any) {
	add(&s.Notes, reason, fmt.Sprintf(format, args...))
}

// fail records bad input. Reading goes on, so that one run names all that needs mending.
func (s *Source) fail(where string, err error) {
	if syntax, ok := errors.AsType[*rubric.SyntaxError](err); ok {
		where, err = fmt.Sprintf("%s:%d", where, syntax.Line), errors.New(syntax.Message)
	}
	s.problems = append(s.problems, fmt.Sprintf("%s: %v", where, err))
}

// Read reads the tracker at path: an export of beads, the folder of either
// tracker, or a project that holds one of them. Its errors are fault.Input.
func Read(path string) (*Source, error) {
	found, err := locate(path)
	if err != nil {
		return nil, err
	}
	s := &Source{Tracker: found.tracker, Path: found.path, Skipped: []Group{}, Notes: []Group{}}
	if found.tracker == Beads {
		err = s.readBeads()
	} else {
		err = s.readBacklog(found.config)
	}
	if err != nil {
		return nil, fault.Input("%w", err)
	}
	if n := len(s.problems); n > 0 {
		const shown = 10
		if n > shown {
			s.problems = append(s.problems[:shown], fmt.Sprintf("and %d more", n-shown))
		}
		return nil, fault.Input("nothing was imported from %s:\n  %s", s.Path, strings.Join(s.problems, "\n  ")).Next("mend that at the source, and import again")
	}
	return s, nil
}

// place is where a tracker keeps its items.
type place struct{ tracker, path, config string }

func locate(path string) (place, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return place{}, fault.Input("%w", err)
	case !info.IsDir() && slices.Contains([]string{".md", ".yml", ".yaml"}, strings.ToLower(filepath.Ext(path))):
		return place{}, fault.Input("%s is one file, and Backlog.md is imported as a whole", path).Next("give its folder, the one that holds tasks/")
	case !info.IsDir():
		return place{tracker: Beads, path: path}, nil
	}
	found, err := backlogsIn(path)
	if err != nil {
		return place{}, err
	}
	for _, name := range []string{".beads/issues.jsonl", ".beads/beads.jsonl", "issues.jsonl", "beads.jsonl"} {
		if export := filepath.Join(path, name); disk.Exists(export) {
			found = append(found, place{tracker: Beads, path: export})
			break
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return place{}, fault.Input("there is both %s and %s", found[0].path, found[1].path).Next("name one: steer task import PATH")
	case disk.Exists(filepath.Join(path, ".beads")) || filepath.Base(path) == ".beads":
		return place{}, fault.Input("beads has no export in %s, and steer does not read its database", path).Next(exportHint)
	}
	return place{}, fault.Input("%s holds neither Backlog.md (backlog/) nor beads (.beads/)", path).
		Next("give the folder that holds Backlog.md's tasks/, or an export of beads: steer task import PATH")
}

// readAtMost reads a file or a pipe, and refuses one that is larger than limit.
func readAtMost(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	tooLarge := fmt.Errorf("%s is larger than the limit of %d MiB", filepath.Base(path), limit>>20)
	if info, err := file.Stat(); err == nil && info.Size() > limit {
		return nil, tooLarge
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return nil, tooLarge
	}
	return data, err
}

// relations are the ids that an item names.
type relations struct {
	needs  []string
	parent string
}

// relate turns ids into items. An item waits for its subtasks.
func (s *Source) relate(named map[*task.Foreign]relations, find func(id string) *task.Foreign) {
	for _, item := range s.Items {
		for _, id := range named[item].needs {
			switch needed := find(id); {
			case needed == nil && item.Status == task.Draft:
				item.Held = true
				s.note("depends on what was not imported, so it stays a draft", "%s (on %s)", item.ID, id)
			case needed == nil:
			case needed.Status == task.Closed && item.Status == task.Draft:
				s.note("does not wait for what was closed without being done", "%s (for %s)", item.ID, id)
			default:
				item.Needs = append(item.Needs, needed)
			}
		}
		if parent := find(named[item].parent); parent != nil && parent != item {
			item.Parent, parent.Implied = parent, append(parent.Implied, item)
		}
	}
}
