package task

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"steersman/internal/fault"
)

// catalog is a scan, by id.
type catalog struct {
	files   []file
	first   map[key]int   // the file of each id that can be read
	clashes map[key][]int // every file of an id that several have
}

func (f *Folder) catalog(root *os.Root) (*catalog, error) {
	files, err := f.scan(root)
	if err != nil {
		return nil, err
	}
	c := &catalog{files: files, first: make(map[key]int, len(files)), clashes: map[key][]int{}}
	for i := range files {
		if files[i].ID == "" {
			continue
		}
		k := files[i].key()
		if first, taken := c.first[k]; !taken {
			c.first[k] = i
		} else if c.clashes[k] == nil {
			c.clashes[k] = []int{first, i}
		} else {
			c.clashes[k] = append(c.clashes[k], i)
		}
	}
	return c, nil
}

// clash describes the trouble of file i, whose id others have too.
func (c *catalog) clash(i int) Problem {
	e := &c.files[i]
	sharers := c.clashes[e.key()]
	other := sharers[0]
	if other == i {
		other = sharers[1]
	}
	return Problem{e.Path, e.line, fmt.Sprintf("the id %s is also that of %s; `steer task sync` gives one a new id", e.ID, c.files[other].Path)}
}

// spell returns ids as their tasks spell them.
func (c *catalog) spell(ids []string) []string {
	spelt := ids
	for n, id := range ids {
		k, ok := keyOf(id)
		if i, exists := c.first[k]; ok && exists && c.files[i].ID != id {
			spelt = slices.Clone(spelt)
			spelt[n] = c.files[i].ID
		}
	}
	return spelt
}

// find returns the file that a person means by name: an id, an id without
// "TASK-", a bare number, or a task's stem or path.
func (c *catalog) find(name string) (*file, error) {
	name = strings.TrimSpace(name)
	short := path.Base(strings.TrimSuffix(name, "/"+specName))
	want, _, ok := cutID(short)
	bare := false
	if !ok {
		want, ok = keyOf("TASK-" + short)
		bare = ok && want.prefix == "TASK"
	}
	var found []int
	if i, exists := c.first[want]; ok && exists {
		found = []int{i}
	}
	for i := 0; ok && i < len(c.files) && (bare || found == nil); i++ {
		if k := c.files[i].key(); k == want && found == nil || bare && k != want && k.prefix != "" && k.number == want.number {
			found = append(found, i)
		}
	}
	if len(found) == 0 {
		return nil, fault.Input("there is no task %q in %s", name, Dir).Next("steer task list")
	}
	switch e := &c.files[found[0]]; {
	case c.clashes[e.key()] != nil:
		return nil, fault.Refuse("%s", c.clash(found[0])).Next("steer task sync")
	case len(found) > 1:
		return nil, fault.Input("%q could be %s or %s", name, e.Path, c.files[found[1]].Path).Next("give the whole id")
	case e.trouble != "":
		return nil, e.problem().err()
	default:
		return e, nil
	}
}
