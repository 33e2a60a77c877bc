package task

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"steersman/internal/disk"
)

// maxBacklog bounds BACKLOG.md: room for some 300,000 rows.
const maxBacklog = 64 << 20

// Folder is the tasks of one checkout. Any number of goroutines and processes
// may use it at once. It reads and writes nothing outside the checkout, bar its
// lock and its cache.
type Folder struct {
	root, lockPath string
	latest         atomic.Pointer[catalog] // spares a command that lists, loads and updates two more walks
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
	f.latest.Store(c)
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

// opened is a task's file, as it is now.
type opened struct {
	Summary
	data   []byte
	others *catalog
}

// open finds a task and reads its file. A whole id that the latest walk found
// takes no other walk, as long as its file still has it.
func (f *Folder) open(root *os.Root, id string) (opened, error) {
	if c := f.latest.Load(); c != nil && hasID(id) {
		if o, err := c.open(root, id); err == nil && SameID(o.ID, id) {
			return o, nil
		}
	}
	c, err := f.catalog(root)
	if err != nil {
		return opened{}, err
	}
	f.latest.Store(c)
	return c.open(root, id)
}

func (c *catalog) open(root *os.Root, id string) (opened, error) {
	e, err := c.find(id)
	if err != nil {
		return opened{}, err
	}
	o := opened{others: c}
	if info, err := root.Lstat(e.Path); err == nil && !info.Mode().IsRegular() {
		return o, problem(e.Path, errLink).err()
	}
	if o.data, err = readAtMost(root, e.Path, MaxSize); err == nil {
		o.Summary, err = parseSummary(e.Path, o.data)
	}
	if err != nil {
		return o, problem(e.Path, err).err()
	}
	return o, nil
}

// Load reads one task. Its id may be in any letter case, or short, as calc-1
// is for TASK-CALC-001, if only one task fits. An id that two tasks have is
// refused, though a Folder that already knows the task learns of the second
// only at its next List.
func (f *Folder) Load(id string) (t *Task, err error) {
	err = f.within(func(root *os.Root) error {
		o, err := f.open(root, id)
		if err != nil {
			return err
		}
		if t, err = Parse(o.Path, o.data); err != nil {
			return err
		}
		t.DependsOn = o.others.spell(t.DependsOn)
		dir, err := root.Open(path.Dir(t.Path))
		if err != nil {
			return err
		}
		t.ReceiptStamp = receiptStamp(dir, path.Base(ReceiptPath(t.Path)), time.Now())
		return dir.Close()
	})
	return t, err
}

// Update writes u to a task's frontmatter and then to its backlog row. Both are
// on disk when it returns. It does not ask whether the move is allowed: CheckMove does.
func (f *Folder) Update(id string, u Update) error {
	return f.locked(func(root *os.Root) error {
		o, err := f.open(root, id)
		if err != nil {
			return err
		}
		edited, err := Edit(o.data, u)
		if err != nil {
			return problem(o.Path, err).err()
		}
		o.Status = u.Status
		return writeWithRow(root, o.Summary, o.data, edited)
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
