package task

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"steersman/internal/disk"
	"steersman/internal/fault"
)

// maxBacklog bounds BACKLOG.md: room for some 300,000 rows.
const maxBacklog = 64 << 20

// Folder is the tasks of one checkout. Any number of goroutines and processes
// may use it at once. It reads and writes nothing outside the checkout, bar its
// lock and its cache.
type Folder struct {
	root, lockPath string
}

// Open returns the tasks of the checkout at root. Writers take turns on the
// lock at lockPath, which all worktrees of a repository should share.
func Open(root, lockPath string) *Folder { return &Folder{root: root, lockPath: lockPath} }

// within runs do on the checkout.
func (f *Folder) within(do func(root *os.Root) error) error {
	root, err := os.OpenRoot(f.root)
	if err != nil {
		return err
	}
	return errors.Join(do(root), root.Close())
}

// locked is within for writers.
func (f *Folder) locked(do func(root *os.Root) error) error {
	unlock, err := disk.Lock(f.lockPath)
	if err != nil {
		return err
	}
	defer unlock()
	return f.within(do)
}

// Init writes the starter BACKLOG.md, if there is none.
func (f *Folder) Init() (created bool, err error) {
	err = f.locked(func(root *os.Root) error {
		if _, err := root.Lstat(BacklogPath); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		created = true
		return disk.WriteIn(root, BacklogPath, []byte(starter), 0o666)
	})
	return created && err == nil, err
}

// backlogBytes returns nil if there is no backlog.
func backlogBytes(root *os.Root) ([]byte, error) {
	data, err := readAtMost(root, BacklogPath, maxBacklog)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, problem(BacklogPath, err).err()
	}
	return data, nil
}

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

// List returns the tasks in the order of BACKLOG.md, then those without a row.
// A file that cannot be read, or whose id another has too, is left out and is
// a Problem instead.
func (f *Folder) List() (tasks []Summary, problems []Problem, err error) {
	var c *catalog
	var order []key
	err = f.within(func(root *os.Root) (err error) {
		var reading sync.WaitGroup
		reading.Go(func() { order, problems = rowOrder(root) })
		defer reading.Wait()
		c, err = f.catalog(root)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	tasks = make([]Summary, 0, len(c.files))
	listed := make([]bool, len(c.files))
	list := func(i int) {
		e := &c.files[i]
		switch {
		case listed[i]:
		case e.trouble != "":
			problems = append(problems, e.problem())
		case e.ID == "":
		case len(c.clashes) > 0 && c.clashes[e.key()] != nil:
			problems = append(problems, c.clash(i))
		default:
			tasks = append(tasks, e.Summary)
			tasks[len(tasks)-1].DependsOn = c.spell(e.DependsOn)
		}
		listed[i] = true
	}
	for _, k := range order {
		if i, ok := c.first[k]; ok {
			list(i)
		}
	}
	for i := range c.files {
		list(i)
	}
	return tasks, problems, nil
}

// rowOrder returns the ids of the backlog's rows, and what is wrong with it.
func rowOrder(root *os.Root) (order []key, problems []Problem) {
	problems = []Problem{}
	data, err := backlogBytes(root)
	var b *backlog
	if err == nil {
		b, err = readBacklog(data)
	}
	if err != nil {
		return nil, append(problems, Problem{BacklogPath, 1, strings.TrimPrefix(err.Error(), BacklogPath+":1: ")})
	}
	if i := b.conflictAt(); i >= 0 {
		problems = append(problems, Problem{BacklogPath, i + 1, "a merge conflict is not resolved; `steer task sync` mends it"})
	}
	order = make([]key, 0, len(b.lines))
	for i := range b.lines {
		if b.lines[i].isRow() {
			order = append(order, b.lines[i].key)
		}
	}
	return order, problems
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

// open finds a task, and reads its file afresh.
func (f *Folder) open(root *os.Root, id string) (c *catalog, e *file, data []byte, err error) {
	if c, err = f.catalog(root); err != nil {
		return nil, nil, nil, err
	}
	if e, err = c.find(id); err != nil {
		return nil, nil, nil, err
	}
	if data, err = readAtMost(root, e.Path, MaxSize); err != nil {
		return nil, nil, nil, problem(e.Path, err).err()
	}
	return c, e, data, nil
}

// Load reads one task. Its id may be in any letter case, or short, as calc-1
// is for TASK-CALC-001, if only one task fits.
func (f *Folder) Load(id string) (t *Task, err error) {
	err = f.within(func(root *os.Root) error {
		c, e, data, err := f.open(root, id)
		if err != nil {
			return err
		}
		if t, err = Parse(e.Path, data); err == nil {
			t.ReceiptStamp, t.DependsOn = e.ReceiptStamp, c.spell(t.DependsOn)
		}
		return err
	})
	return t, err
}

// Update writes u to a task's frontmatter and then to its backlog row. Both are
// on disk when it returns. It does not ask whether the move is allowed: CheckMove does.
func (f *Folder) Update(id string, u Update) error {
	return f.locked(func(root *os.Root) error {
		_, e, data, err := f.open(root, id)
		if err != nil {
			return err
		}
		edited, err := Edit(data, u)
		if err != nil {
			return problem(e.Path, err).err()
		}
		s := e.Summary
		s.Status = u.Status
		return writeWithRow(root, s, data, edited)
	})
}

// writeWithRow replaces a task's file, then its row. If the row cannot be
// made, it writes neither.
func writeWithRow(root *os.Root, s Summary, was, data []byte) error {
	old, err := backlogBytes(root)
	if err != nil {
		return err
	}
	index, err := SetRow(old, s)
	if err == nil && !bytes.Equal(data, was) {
		err = disk.WriteIn(root, s.Path, data, 0o666)
	}
	if err == nil && !bytes.Equal(index, old) {
		err = disk.WriteIn(root, BacklogPath, index, 0o666)
	}
	return err
}
