package task

import (
	"cmp"
	"slices"
	"strings"

	"steersman/internal/fault"
)

// withRows returns the backlog with a row for each arrival. New rows stand in
// the order in which the tracker would have them done.
func withRows(old []byte, arrivals []*arrival) ([]byte, error) {
	b, err := readBacklog(old)
	if err != nil {
		return nil, err
	}
	if i := b.conflictAt(); i >= 0 {
		return nil, fault.Refuse("%s:%d: a merge conflict is not resolved", BacklogPath, i+1).Next("steer task sync")
	}
	byKey := make(map[key]*arrival, len(arrivals))
	for _, a := range arrivals {
		if k, _ := keyOf(a.ID); a.was == nil || !a.was.retired {
			byKey[k] = a
		}
	}
	placed, moving := map[key]bool{}, map[key]string{}
	b.remove(func(section string, row *backlogLine) bool {
		if a := byKey[row.key]; a != nil && a.Action != Kept && !a.edited() {
			if new(Synced).correct(row, a.summary); b.misplaced(section, a.summary) {
				moving[row.key] = row.text
				return true
			}
		}
		placed[row.key] = true
		return false
	})
	var missing []newcomer
	for k, a := range byKey {
		if !placed[k] {
			missing = append(missing, newcomer{a.summary, moving[k]})
		}
	}
	b.add(missing...)

	slots := map[string][]int{}
	for i := range b.lines {
		if l := &b.lines[i]; l.isRow() && !placed[l.key] {
			home := b.home(byKey[l.key].summary)
			slots[home] = append(slots[home], i)
		}
	}
	for _, at := range slots {
		rows := make([]backlogLine, len(at))
		for n, i := range at {
			rows[n] = b.lines[i]
		}
		slices.SortStableFunc(rows, func(x, y backlogLine) int { return byKey[x.key].item.before(byKey[y.key].item) })
		for n, i := range at {
			b.lines[i] = rows[n]
		}
	}
	for i := range b.lines {
		if b.lines[i].kind == heading {
			b.recount(i)
		}
	}
	b.retotal()
	return b.bytes(), nil
}

// edited reports whether the task, and so its row, is somebody else's by now.
func (a *arrival) edited() bool { return a.was != nil && (a.was.edited || a.was.moved) }

// before orders open items first, then by priority and rank.
func (f *Foreign) before(other *Foreign) int {
	return cmp.Or(
		slices.Index(Statuses, f.Status)-slices.Index(Statuses, other.Status),
		strings.Compare(cmp.Or(f.Priority, "p2"), cmp.Or(other.Priority, "p2")),
		cmp.Compare(f.Rank, other.Rank))
}
