package task

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/rubric"
)

// Import asks for another tracker's items to be made tasks.
type Import struct {
	Tracker string // one word
	Items   []*Foreign
	Module  string // for new tasks
	Write   bool

	Siblings []string // as for New
	Reserved []string // ids that no new task may get
	// Busy returns the ids of tasks that steer has moved, whatever their files say.
	Busy func() (map[string]bool, error)
	// Vet sees the result before anything is written, and Finish is called once
	// all is. The lock is held for all three.
	Vet    func(*Imported) error
	Finish func() error
}

// What an import does with an item.
const (
	Added     = "added"
	Updated   = "updated"
	Unchanged = "unchanged" // at the source, since it was last imported
	Kept      = "kept"      // it changed at the source, but the task stays as it is
	Gone      = "gone"      // from the source; the task stays
)

// Arrival is what became of one item.
type Arrival struct {
	ID       string `json:"id"`
	SourceID string `json:"source_id"`
	Title    string `json:"title"`
	Path     string `json:"path"`
	Status   Status `json:"status"`
	Action   string `json:"action"`
	Note     string `json:"note,omitempty"`
}

// Imported is the result of an import.
type Imported struct {
	Tasks   []Arrival  `json:"tasks"`
	Deleted []*Foreign `json:"-"` // items that were deleted before any import saw them
	// History holds the tasks that are done because the tracker says so, and
	// NotHistory those that are short of the gates.
	History, NotHistory []string `json:"-"`
}

// arrival is an item on its way to being a task.
type arrival struct {
	Arrival
	item      *Foreign
	was       *origin // nil for a new task
	dependsOn []string
	summary   Summary
	data      []byte // nil if the file stays as it is
	err       error
}

// Import makes a task of each item, or brings the task that it made earlier up
// to date if nobody has touched it. It writes nothing unless every item can be
// a task. If it is cut short, the same import finishes the job.
func (f *Folder) Import(in Import) (*Imported, error) {
	outline, err := Outline{Title: in.Tracker, Module: in.Module}.tidy()
	if err != nil {
		return nil, err
	}
	in.Module = outline.Module
	result := &Imported{Tasks: []Arrival{}}
	return result, f.locked(func(root *os.Root) error {
		c, err := f.catalog(root)
		if err != nil {
			return err
		}
		paths, err := taskPaths(root)
		if err != nil {
			return err
		}
		earlier, err := origins(root, c, paths, in.Tracker)
		if err != nil {
			return err
		}
		busy, err := in.Busy()
		if err != nil {
			return err
		}
		arrivals, gone := match(in.Items, earlier, result)
		if err := f.name(root, c, in, paths, arrivals); err != nil {
			return err
		}
		byItem := link(arrivals)
		inParallel(len(arrivals), func(i int) { arrivals[i].settle(in.Tracker, byItem, busy) })
		if err := result.gather(arrivals, gone); err != nil {
			return err
		}
		old, err := backlogBytes(root)
		if err != nil {
			return err
		}
		index, err := withRows(old, arrivals)
		if err != nil {
			return err
		}
		if err := in.Vet(result); err != nil || !in.Write || len(arrivals) == 0 {
			return err
		}
		if err = writeAll(root, arrivals); err == nil && !bytes.Equal(index, old) {
			err = disk.WriteIn(root, BacklogPath, index, 0o666)
		}
		if err != nil {
			return err
		}
		return in.Finish()
	})
}

// taskPaths returns the files that are named like tasks, retired ones too.
func taskPaths(root *os.Root) (paths []string, err error) {
	err = fs.WalkDir(root.FS(), Dir, func(p string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && (isSingleFile(entry.Name()) || entry.Name() == specName) {
			paths = append(paths, p)
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return paths, err
}

// origins returns those of paths that came from a tracker.
func origins(root *os.Root, c *catalog, paths []string, tracker string) ([]*origin, error) {
	found := make([]*origin, len(paths))
	inParallel(len(paths), func(i int) {
		data, _ := readAtMost(root, paths[i], MaxSize) // the catalog names what cannot be read
		found[i] = readOrigin(paths[i], data)
	})
	for i := range c.files {
		// Its item would be taken for a new one.
		if e := &c.files[i]; e.trouble != "" {
			if data, _ := readAtMost(root, e.Path, MaxSize); bytes.Contains(data, []byte(originKey+":")) {
				return nil, e.problem().err().Next("mend that file, and import again")
			}
		}
	}
	found = slices.DeleteFunc(found, func(o *origin) bool { return o == nil || o.tracker != tracker })
	for _, o := range found {
		k, _ := keyOf(o.ID)
		if o.retired = !IsFile(o.Path); o.retired {
			continue
		}
		if sharers := c.clashes[k]; sharers != nil {
			return nil, fault.Refuse("%s", c.clash(sharers[0])).Next("steer task sync")
		}
		if i, ok := c.first[k]; ok {
			o.moved = o.moved || c.files[i].ReceiptStamp != ""
		}
	}
	return found, nil
}

// match pairs items with the tasks that they became, and returns the tasks that
// are left. Trackers give an id again after a merge or a deletion, so the time
// of creation or the title must agree as well.
func match(items []*Foreign, earlier []*origin, result *Imported) (arrivals []*arrival, gone []*origin) {
	type likeness struct{ id, created, title string }
	pairs, taken := map[*Foreign]*origin{}, map[*origin]bool{}
	for _, like := range []func(id, created, title string) likeness{
		func(id, created, title string) likeness { return likeness{id, created, title} },
		func(id, created, _ string) likeness { return likeness{id, created, ""} },
		func(id, _, title string) likeness { return likeness{id, "", title} },
	} {
		free := map[likeness][]*origin{}
		for _, o := range earlier {
			if k := like(strings.ToLower(o.id), o.created, o.Title); !taken[o] {
				free[k] = append(free[k], o)
			}
		}
		for _, item := range items {
			if k := like(strings.ToLower(item.ID), item.Created, item.Title); pairs[item] == nil && len(free[k]) > 0 {
				pairs[item], taken[free[k][0]], free[k] = free[k][0], true, free[k][1:]
			}
		}
	}
	for _, item := range items {
		a := &arrival{Arrival: Arrival{SourceID: item.ID}, item: item, was: pairs[item]}
		if a.was != nil {
			a.ID, a.Path = a.was.ID, a.was.Path
		} else if item.Deleted {
			result.Deleted = append(result.Deleted, item)
			continue
		}
		arrivals = append(arrivals, a)
	}
	return arrivals, slices.DeleteFunc(earlier, func(o *origin) bool { return taken[o] || o.retired })
}

// link works out what each task depends on.
func link(arrivals []*arrival) map[*Foreign]*arrival {
	byItem, items := make(map[*Foreign]*arrival, len(arrivals)), make([]*Foreign, len(arrivals))
	for i, a := range arrivals {
		byItem[a.item], items[i] = a, a.item
	}
	stated := circles(items, func(f *Foreign) []*Foreign { return f.Needs })
	all := circles(items, func(f *Foreign) []*Foreign { return slices.Concat(f.Needs, f.Implied) })
	for _, a := range arrivals {
		for i, needed := range slices.Concat(a.item.Needs, a.item.Implied) {
			other, implied := byItem[needed], i >= len(a.item.Needs)
			// What is closed or retired never becomes done.
			if other == nil || needed.Status == Closed || other.was != nil && other.was.retired || implied && all[needed] == all[a.item] {
				continue
			}
			if a.dependsOn = append(a.dependsOn, other.ID); stated[needed] == stated[a.item] && a.item.Status == Draft {
				a.Note = "its dependencies lead back to it, through " + other.ID
			}
		}
		a.dependsOn = distinct(a.dependsOn)
	}
	return byItem
}

// settle decides what becomes of the item, and makes its file.
func (a *arrival) settle(tracker string, byItem map[*Foreign]*arrival, busy map[string]bool) {
	parent := ""
	if other := byItem[a.item.Parent]; other != nil {
		parent = other.ID
	}
	sheet, status := a.item.render(tracker, a.ID, parent, a.dependsOn), a.item.Status
	if a.Action = Added; a.was != nil {
		if a.Action, a.summary = a.compare(sheet.sum(), busy[a.ID]), a.was.Summary; a.Action != Updated {
			return
		}
	}
	a.data = sheet.with(status)
	t, err := parse(a.Path, a.data)
	if err != nil {
		a.err = fault.Input("%s: %s cannot be a task: %s", a.item.Where, a.item.ID, problem(a.Path, err).Message)
		return
	}
	if a.summary = t.Summary; status != Draft || a.item.Held || a.Note != "" || len(t.Clauses) == 0 || len(t.Criteria) == 0 {
		return
	}
	needed := make([]Summary, len(a.dependsOn)) // link has looked for cycles, so the audit need not see further
	for i, id := range a.dependsOn {
		needed[i].ID = id
	}
	if Audit(t, needed).Verdict == rubric.Pass {
		a.data, a.summary.Status = sheet.with(ReadyToImplement), ReadyToImplement
	}
}

// compare says what to do with a task that an earlier import wrote.
func (a *arrival) compare(sum string, busy bool) (action string) {
	was, status := a.was, a.item.Status
	switch {
	case was.retired, sum == was.sum && (status == was.wrote || status == Draft && was.wrote == ReadyToImplement):
		a.Note = ""
		return Unchanged
	case busy || was.moved:
		a.Note = "it has been taken up here"
	case was.edited:
		a.Note = "its file has been edited here"
	default:
		return Updated
	}
	if status != Draft {
		a.Note += ", and the source has it as " + string(status)
	}
	return Kept
}

func (r *Imported) gather(arrivals []*arrival, gone []*origin) error {
	for _, a := range arrivals {
		if a.err != nil {
			return a.err
		}
		a.Title, a.Status = a.summary.Title, a.summary.Status
		r.Tasks = append(r.Tasks, a.Arrival)
		switch {
		case a.Status == Done && (a.data != nil || a.item.Status == Done && a.was.wrote == Done && !a.was.moved && !a.was.retired):
			r.History = append(r.History, a.ID)
		case !a.Status.PastGate():
			r.NotHistory = append(r.NotHistory, a.ID)
		}
	}
	for _, o := range gone {
		r.Tasks = append(r.Tasks, Arrival{ID: o.ID, SourceID: o.id, Title: o.Title, Path: o.Path, Status: o.Status, Action: Gone})
	}
	return nil
}

// writeAll writes many files at once, so that they share their waits for the disk.
func writeAll(root *os.Root, arrivals []*arrival) error {
	const writers = 16
	var all sync.WaitGroup
	errs := make([]error, writers)
	for w := range writers {
		all.Go(func() {
			for i := w; i < len(arrivals) && errs[w] == nil; i += writers {
				if a := arrivals[i]; a.data != nil {
					errs[w] = disk.WriteIn(root, a.Path, a.data, 0o666)
				}
			}
		})
	}
	all.Wait()
	return cmp.Or(errs...)
}
