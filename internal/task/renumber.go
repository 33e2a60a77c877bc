package task

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"steersman/internal/disk"
	"steersman/internal/rubric"
)

// renumber gives new ids to all but one of the files that share an id, and
// brings c and b up to date. A task with a receipt is never renumbered, because its
// verdicts name its id.
func (s *Synced) renumber(root *os.Root, c *catalog, b *backlog, ids *minter, write bool) error {
	for _, k := range slices.SortedFunc(maps.Keys(c.clashes), func(a, b key) int { return c.first[a] - c.first[b] }) {
		sharers := c.clashes[k]
		slices.SortStableFunc(sharers, func(a, b int) int {
			return cmp.Or(c.files[b].claim()-c.files[a].claim(), cmp.Compare(created(root, c.files[a].Path), created(root, c.files[b].Path)))
		})
		keeper := &c.files[sharers[0]]
		c.first[k] = sharers[0]
		delete(c.clashes, k)
		for _, i := range sharers[1:] {
			e := &c.files[i]
			if e.ReceiptStamp != "" {
				c.clashes[k] = sharers
				s.Problems = append(s.Problems, Problem{e.Path, e.line, fmt.Sprintf(
					"the id %s is also that of %s, and both have receipts, which name it; move one with its receipt to %s/_archive, "+
						"or delete its receipt and sync again, after which it needs new verdicts", e.ID, keeper.Path, Dir)})
				continue
			}
			id, was := namedID(e.Path), e.Summary
			if named, _ := keyOf(id); named == k || c.has(named) { // otherwise it is a copy, whose name is right
				var err error
				if id, err = ids.next(k.prefix, write); err != nil {
					return err
				}
			}
			if err := e.rename(root, id, write); err != nil {
				return err
			}
			c.first[e.key()] = i
			if stemOf(was) != stemOf(keeper.Summary) {
				b.rename(was, id)
			}
			s.note(id, "renumber %s, because %s keeps %s", was.Path, keeper.Path, keeper.ID)
			for j := range c.files {
				if other := &c.files[j]; slices.ContainsFunc(other.DependsOn, func(d string) bool { return SameID(d, keeper.ID) }) {
					s.note(other.ID, "leave it depending on %s; edit its depends_on if it meant what is now %s", keeper.ID, id)
				}
			}
		}
	}
	return nil
}

func (c *catalog) has(k key) bool {
	_, ok := c.first[k]
	return ok
}

// claim ranks a file's right to keep its id: a receipt counts most, then being
// named for the id, then work that has been done under it.
func (e *file) claim() (rank int) {
	for _, holds := range []bool{e.ReceiptStamp != "", SameID(e.ID, namedID(e.Path)), e.Status.InFlight() || e.Status == Done, e.Status != Draft} {
		if rank *= 2; holds {
			rank++
		}
	}
	return rank
}

// created returns when a task says that it was made, or "".
func created(root *os.Root, name string) string {
	data, _ := readAtMost(root, name, MaxSize)
	_, front, err := readFront(data)
	if err != nil {
		return ""
	}
	return cmp.Or(front.Text("created_at"), front.Text("created"))
}

// rename gives the task another id, in its name first: after a crash between
// the two steps, the next Sync takes the id from there.
func (e *file) rename(root *os.Root, id string, write bool) error {
	data, err := readAtMost(root, e.Path, MaxSize)
	if err == nil {
		data, err = withID(data, e.ID, id)
	}
	if err != nil {
		return problem(e.Path, err).err()
	}
	dir, stem := place(e.Path)
	from, to := dir+"/"+stem, dir+"/"+id+slugOf(e.Path)
	moves := []string{""}
	if path.Base(e.Path) != specName {
		moves = []string{path.Ext(e.Path), ".audit.md", ".review.md"}
	}
	e.ID, e.Path = id, to+strings.TrimPrefix(e.Path, from)
	if !write {
		return nil
	}
	for i, ending := range moves {
		if err := root.Rename(from+ending, to+ending); err != nil && from != to && (i == 0 || !os.IsNotExist(err)) {
			return err
		}
	}
	return disk.WriteIn(root, e.Path, data, 0o666)
}

// withID changes the id in a task's frontmatter and in its first heading.
func withID(data []byte, old, id string) ([]byte, error) {
	source, front, err := readFront(data)
	if err != nil {
		return nil, err
	}
	file, err := takeApart(data)
	if err != nil {
		return nil, err
	}
	if field, ok := front.Field("id"); ok {
		at, ok := locate(frontLines(source, front), field)
		if !ok {
			return nil, rubric.Errorf(field.Line, "id must be a plain value on the line of its key")
		}
		file.lines[at.line-1].text = at.holding(id)
	}
	body := file.lines[front.Close:]
	if i := slices.IndexFunc(body, func(l savedLine) bool { return strings.TrimSpace(l.text) != "" }); i >= 0 {
		if rest, ok := strings.CutPrefix(body[i].text, "# "+old); ok && (rest == "" || !isAlnum(rest[0])) {
			body[i].text = "# " + id + rest
		}
	}
	return file.bytes(), nil
}

// rename gives t's row another id, so that it keeps its place and its remark.
func (b *backlog) rename(t Summary, id string) {
	for i, l := range b.lines {
		if l.kind == listRow && strings.HasPrefix(l.name, stemOf(t)+" ") {
			b.lines[i] = classify(savedLine{strings.Replace(l.text, t.ID, id, 1), l.end})
		}
	}
}
