package ship

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"steersman/internal/evidence"
	"steersman/internal/git"
	"steersman/internal/receipt"
	"steersman/internal/rubric"
	"steersman/internal/task"
	"steersman/internal/verdict"
)

// witness answers a rubric's questions about one piece of work. It reads hashed
// trees, so it can tell an agent nothing of ignored files. Nothing is fetched until it is asked for.
type witness struct {
	*Project
	work      func() (*work, error)
	checked   func() (*evidence.Evidence, error)
	files     func() (map[string]git.Entry, error) // folders too, as absent entries
	tests     func() []evidence.Seen
	approvals func() ([]Approval, error)
	contents  map[string][]byte
	ranges    map[string][]string
}

// Facts answers for the caller's checkout as it stands.
func (p *Project) Facts(ctx context.Context) rubric.Facts {
	return p.factsOf(ctx, func() (*work, error) { return p.workHere(ctx) }, func() (*evidence.Evidence, error) {
		checked, err := p.Check(ctx, CheckOptions{})
		if err != nil {
			return nil, err
		}
		return checked.Evidence, nil
	})
}

// workHere measures what Check would check.
func (p *Project) workHere(ctx context.Context) (*work, error) {
	id, err := p.taskAtHand(ctx, CheckOptions{})
	if err != nil {
		return nil, err
	}
	if id != "" {
		d, err := p.open(ctx, id)
		if err != nil {
			return nil, err
		}
		w, _, err := d.workAtHand(ctx, "")
		return w, err
	}
	o, err := p.Objects(ctx)
	if err != nil {
		return nil, err
	}
	base, err := p.Repo.ChooseBase(ctx, "")
	if err != nil {
		return nil, err
	}
	w := &work{Commit: base.Commit}
	if w.Tree, err = o.Snapshot(ctx, p.Repo.Root, cmp.Or(base.Head, o.EmptyTree())); err != nil {
		return nil, err
	}
	w.Files, err = o.Changes(ctx, cmp.Or(base.Commit, o.EmptyTree()), w.Tree)
	return w, err
}

func (p *Project) factsOf(ctx context.Context, measure func() (*work, error), check func() (*evidence.Evidence, error)) rubric.Facts {
	w := &witness{Project: p, work: sync.OnceValues(measure), checked: sync.OnceValues(check), contents: map[string][]byte{}, ranges: map[string][]string{}}
	w.files = sync.OnceValues(func() (map[string]git.Entry, error) { return w.list(ctx) })
	w.approvals = sync.OnceValues(func() ([]Approval, error) { return p.Approvals(ctx) })
	w.tests = sync.OnceValue(func() []evidence.Seen { found, _ := w.checked(); return found.Seen() })
	var turn sync.Mutex
	return func(name string, args ...string) (bool, error) {
		turn.Lock()
		defer turn.Unlock()
		switch name {
		case "exists", "in_file":
			return w.ofFile(ctx, args)
		case "commit", "in_range":
			return w.ofCommit(ctx, args)
		case "changed", "changes":
			return w.ofChange(name, args[0])
		case "passed", "coverage", "untested":
			return w.ofCheck(name, args)
		case "signed":
			return w.signed(args)
		case "clause_of":
			return w.ofTask(ctx, name, args[1], args[0])
		}
		return w.ofTask(ctx, name, args[0], args[len(args)-1])
	}
}

func (w *witness) list(ctx context.Context) (map[string]git.Entry, error) {
	at, err := w.work()
	if err != nil {
		return nil, err
	}
	o, err := w.Objects(ctx)
	if err != nil {
		return nil, err
	}
	files, err := o.List(ctx, at.Tree)
	for _, file := range slices.Collect(maps.Keys(files)) {
		for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
			files[dir] = git.Entry{}
		}
	}
	return files, err
}

// place splits "a/b.go:12" or "a/b.go:12-20" into the path and its last line.
func place(written string) (file string, line int) {
	file = strings.ReplaceAll(strings.Trim(written, "`"), `\`, "/")
	if i := strings.LastIndexByte(file, ':'); i > 0 {
		lines := file[i+1:]
		if n, err := strconv.Atoi(lines[strings.LastIndexByte(lines, '-')+1:]); err == nil {
			file, line = file[:i], n
		}
	}
	return path.Clean(file), line
}

func (w *witness) ofFile(ctx context.Context, args []string) (bool, error) {
	files, err := w.files()
	file, line := place(args[0])
	entry, found := files[file]
	if err != nil || !found || len(args) == 1 && line == 0 {
		return found, err
	}
	if !entry.Regular() {
		return false, nil
	}
	if w.contents[file] == nil {
		o, _ := w.Objects(ctx) // listing the files has opened them
		blobs, err := o.Read(ctx, entry.ID)
		if err != nil {
			return false, err
		}
		w.contents[file] = blobs[0]
	}
	content := w.contents[file]
	if len(args) == 2 {
		return bytes.Contains(content, []byte(args[1])), nil
	}
	return line <= 1+bytes.Count(bytes.TrimSuffix(content, []byte("\n")), []byte("\n")), nil
}

func (w *witness) ofCommit(ctx context.Context, revisions []string) (bool, error) {
	commit, err := w.Repo.Lookup(ctx, revisions[0])
	if err != nil || commit == "" || len(revisions) == 1 {
		return commit != "", err
	}
	span := revisions[1] + ".." + revisions[2]
	if _, known := w.ranges[span]; !known {
		base, baseErr := w.Repo.Resolve(ctx, revisions[1])
		head, headErr := w.Repo.Resolve(ctx, revisions[2])
		if baseErr != nil || headErr != nil {
			return false, fmt.Errorf("this repository has no range %s", span)
		}
		commits, err := w.Repo.Range(ctx, base, head)
		if err != nil {
			return false, err
		}
		w.ranges[span] = slices.Sorted(slices.Values(commits))
	}
	_, found := slices.BinarySearch(w.ranges[span], commit)
	return found, nil
}

func (w *witness) ofChange(name, arg string) (bool, error) {
	at, err := w.work()
	if err != nil {
		return false, err
	}
	if name == "changes" {
		return arg == strconv.Itoa(len(at.Files)), nil
	}
	file, _ := place(arg)
	return slices.ContainsFunc(at.Files, func(c git.Change) bool { return c.Path == file }), nil
}

func (w *witness) ofCheck(name string, args []string) (bool, error) {
	found, err := w.checked()
	switch {
	case err != nil:
		return false, fmt.Errorf("the check could not run (%w)", err)
	case found.Result == evidence.Inconclusive:
		return false, fmt.Errorf("the check is inconclusive (%s)", found.Cause)
	case name == "passed":
		green, test := false, strings.Trim(args[0], "`")
		for _, t := range w.tests() {
			if !t.Is(test) {
				continue
			}
			if t.Red {
				return false, nil
			}
			green = green || t.Green
		}
		return green, nil
	case found.Coverage == nil:
		return false, errors.New("the check measured no coverage")
	case name == "coverage":
		return args[0] == strconv.Itoa(found.Coverage.Changed) && args[1] == strconv.Itoa(found.Coverage.Covered), nil
	}
	file, _ := place(args[0])
	return args[1] == strconv.Itoa(len(found.Coverage.Untested[file])), nil
}

func (w *witness) ofTask(ctx context.Context, name, id, value string) (bool, error) {
	all, err := w.tasks(w.Repo).Known()
	if err != nil || !slices.ContainsFunc(all, func(t task.Summary) bool { return task.SameID(t.ID, id) }) {
		return false, err
	}
	d, err := w.open(ctx, id)
	switch {
	case err != nil:
		return false, err
	case name == "task_is":
		return string(d.card.Status) == strings.ReplaceAll(strings.ToLower(value), " ", "_"), nil
	case name == "clause_count":
		return value == strconv.Itoa(len(d.task.Clauses)), nil
	case name == "clause_of":
		return slices.ContainsFunc(d.task.Clauses, func(c task.Clause) bool { return c.ID == strings.TrimLeft(value, "#§ ") }), nil
	}
	return true, nil
}

func (w *witness) signed(args []string) (bool, error) {
	approvals, err := w.approvals()
	day, _, _ := strings.Cut(args[3], " ")
	return slices.ContainsFunc(approvals, func(a Approval) bool {
		return task.SameID(a.Task, args[0]) && strings.EqualFold(string(a.Gate), args[1]) && strings.EqualFold(a.Approver, args[2]) && a.Date == day
	}), err
}

// Approval is a gate that a human has passed.
type Approval struct {
	Task     string       `json:"task"`
	Gate     verdict.Kind `json:"gate"`
	Approver string       `json:"approver"`
	Date     string       `json:"date"` // in UTC
	Seq      uint64       `json:"seq"`
}

// Approvals lists those in the ledger whose signatures hold, oldest first. A renewal passes both gates.
func (p *Project) Approvals(ctx context.Context) ([]Approval, error) {
	if p.Ledger == nil {
		return nil, errors.New("there is no ledger here")
	}
	all := []Approval{}
	for row, err := range p.Ledger.Scan(ctx, streamPrefix, 0) {
		if err != nil {
			return nil, err
		}
		n := readNote(row)
		if n == nil || n.Verdict == nil {
			continue
		}
		s, err := p.check(*n.Verdict)
		if err != nil || s.Decision != verdict.Approved {
			continue
		}
		for _, gate := range []verdict.Kind{verdict.Review, verdict.Accept} {
			if s.Kind == gate || s.Kind == verdict.Renewal {
				all = append(all, Approval{s.Subject[receipt.KeyTask], gate, s.Approver, s.Time.UTC().Format(time.DateOnly), row.Seq})
			}
		}
	}
	return all, nil
}
