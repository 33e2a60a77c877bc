package task

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"

	"steersman/internal/disk"
	"steersman/internal/rubric"
	"steersman/internal/text"
)

// Change is one thing that Sync did, or would do.
type Change struct {
	ID      string `json:"id"` // "" if it is about no one task
	Message string `json:"message"`
}

// Synced is the result of Sync.
type Synced struct {
	Changes  []Change  `json:"changes"`
	Problems []Problem `json:"problems"` // what only a person can mend
}

func (s *Synced) note(id, format string, args ...any) {
	s.Changes = append(s.Changes, Change{id, fmt.Sprintf(format, args...)})
}

// Sync gives a new id to each task that shares one, and makes BACKLOG.md agree
// with the files: one row for each task, no conflict markers, right counts. The
// order of rows and whatever a person wrote stay. Unless write is set it only
// says what it would do. siblings is as for New.
func (f *Folder) Sync(write bool, siblings []string) (*Synced, error) {
	s := &Synced{Changes: []Change{}, Problems: []Problem{}}
	return s, f.locked(func(root *os.Root) error {
		old, err := backlogBytes(root)
		if err != nil {
			return err
		}
		b, err := readBacklog(old)
		if err != nil {
			return err
		}
		c, err := f.catalog(root)
		if err != nil {
			return err
		}
		if len(c.clashes) > 0 {
			if err := s.renumber(root, c, b, f.minter(root, c, siblings), write); err != nil {
				return err
			}
		}
		for i := range c.files {
			if c.files[i].trouble != "" {
				s.Problems = append(s.Problems, c.files[i].problem())
			}
		}
		if old == nil && len(c.first) == 0 {
			return nil
		}
		s.reconcile(b, c)
		index := b.bytes()
		if bytes.Equal(index, old) {
			return nil
		}
		if len(s.Changes) == 0 {
			s.note("", "correct the counts")
		}
		if !write {
			return nil
		}
		return disk.WriteIn(root, BacklogPath, index, 0o666)
	})
}

// reconcile makes b agree with the tasks of c.
func (s *Synced) reconcile(b *backlog, c *catalog) {
	loose := map[key]string{} // rows that are on their way to another place
	if b.conflictAt() >= 0 {
		s.note("", "resolve the merge conflict, keeping what either side wrote")
		b.resolve(loose)
	}
	unsure, modules := map[key]bool{}, map[string]bool{} // unsure: the file cannot be used, so its row is left alone
	for i := range c.files {
		e := &c.files[i]
		if e.trouble != "" || c.clashes[e.key()] != nil {
			unsure[e.key()] = true
		}
		modules[strings.ToLower(rubric.Literal(e.Module))] = e.ID != ""
	}

	placed := map[key]bool{}
	b.remove(func(section string, row *backlogLine) bool {
		i, exists := c.first[row.key]
		switch {
		case unsure[row.key]:
			return false
		case !exists:
			s.note("", "remove a row that has no task file: %s", strings.TrimSpace(row.text))
			return true
		case placed[row.key]:
			s.note(c.files[i].ID, "remove a second row: %s", strings.TrimSpace(row.text))
			return true
		}
		t := c.files[i].Summary
		s.correct(row, t)
		if b.misplaced(section, t) || !b.grouped && section != "" && modules[strings.ToLower(section)] && !strings.EqualFold(section, b.home(t)) {
			loose[row.key] = row.text
			return true
		}
		placed[row.key] = true
		return false
	})

	var missing []newcomer
	for i := range c.files {
		t, k := c.files[i].Summary, c.files[i].key()
		if t.ID == "" || placed[k] || unsure[k] {
			continue
		}
		row := classify(savedLine{text: loose[k]})
		if row.isRow() {
			s.correct(&row, t)
		}
		s.note(t.ID, "put its row under %s", b.home(t))
		missing = append(missing, newcomer{t, row.text})
	}
	b.add(missing...)
	for i := range b.lines {
		if b.lines[i].kind == heading {
			b.recount(i)
		}
	}
	b.retotal()
}

var rowRemark = text.Pattern(`\s+(?:<!--|# ).*$`)

// correct makes a row say what t's file says.
func (s *Synced) correct(row *backlogLine, t Summary) {
	if word := row.text[row.from:row.to]; row.status != t.Status {
		s.note(t.ID, "change its row from %s to %s, as its file says", word, t.Status)
		row.setStatus(t.Status)
	}
	if row.kind != listRow {
		return
	}
	for _, title := range []string{t.Title, rubric.Literal(t.Title)} {
		// A remark may follow, if it cannot be taken for more of the title or for the tag.
		remark, ok := strings.CutPrefix(rubric.Fold(row.name), label(t, title))
		if ok && (remark == "" || remark[0] == ' ' && !isAlnum(remark[1]) && !strings.HasPrefix(remark, improvementTag)) {
			return
		}
	}
	s.note(t.ID, "rewrite its row, which read: %s", row.name)
	*row = classify(savedLine{row.text[:row.to] + "] " + label(t, rubric.Literal(t.Title)) + rowRemark().FindString(row.name), row.end})
}

// resolve takes out the markers of merge conflicts. It keeps our side, and what
// a person wrote on theirs; their rows go to loose, to be placed afresh.
func (b *backlog) resolve(loose map[key]string) {
	const (
		outside = iota
		ours
		base
		theirs
	)
	side, seen := outside, map[string]bool{}
	b.lines = slices.DeleteFunc(b.lines, func(l backlogLine) bool {
		switch marker := l.text[:min(len(l.text), len("<<<<<<<"))]; {
		case marker == "<<<<<<<":
			side, seen = ours, map[string]bool{}
		case marker == "|||||||" && side == ours:
			side = base
		case marker == "=======" && side != outside:
			side = theirs
		case marker == ">>>>>>>" && side != outside:
			side = outside
		case side == theirs && l.isRow():
			loose[l.key] = l.text
		case side == theirs:
			return seen[l.text] || !l.isWritten()
		default:
			seen[l.text] = true
			return side == base
		}
		return true
	})
}
