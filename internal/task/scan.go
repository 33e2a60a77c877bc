package task

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/rubric"
)

// file is a Markdown file where tasks live, and what reading it gave: a task
// (ID is set), trouble, or neither, for somebody's notes.
type file struct {
	Summary
	trouble  string
	line     int // of the trouble, or else of the id
	stamp    stamp
	fleeting bool // the trouble may pass without the file changing
}

func (e *file) cacheable(now time.Time) bool { return !e.fleeting && e.stamp.settled(now) }

func (e *file) fail(err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	p := problem(e.Path, err)
	e.trouble, e.line = p.Message, p.Line
}

func (e *file) problem() Problem { return Problem{e.Path, e.line, e.trouble} }

// key returns the id that the file has or, if it cannot be read, is named for.
func (e *file) key() key {
	name := e.ID
	if name == "" {
		_, name = place(e.Path)
	}
	k, _, _ := cutID(name)
	return k
}

var errLink = errors.New("this is a link or a special file; a task must be a plain file in a plain folder")

// scan returns the files under Dir in the order of their paths, reading only
// those that the cache does not answer for.
func (f *Folder) scan(root *os.Root) ([]file, error) {
	now := time.Now()
	switch _, err := root.Stat(Dir); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, fault.Input("%s must be a folder inside the checkout: %w", Dir, err)
	}
	var cached []file
	var loading sync.WaitGroup
	loading.Go(func() { cached = f.readCache() })
	files, err := f.walk(Dir, now)
	loading.Wait()
	if err != nil {
		return nil, fault.Input("%w", err)
	}

	var unread []*file
	next, hits := 0, 0
	for i := range files { // both lists are in the order of a walk
		e := &files[i]
		for next < len(cached) && cached[next].Path != e.Path && comparePaths(cached[next].Path, e.Path) < 0 {
			next++
		}
		if next < len(cached) && cached[next].Path == e.Path && cached[next].stamp == e.stamp && !e.fleeting {
			cached[next].ReceiptStamp = e.ReceiptStamp
			*e = cached[next]
			next++
			hits++
		} else if e.trouble == "" {
			unread = append(unread, e)
		}
	}
	inParallel(len(unread), func(i int) { unread[i].read(root) })
	// A few files cost less to read again than the cache does to write.
	fresh := len(slices.DeleteFunc(unread, func(e *file) bool { return !e.cacheable(now) }))
	if len(files) >= cacheFrom && fresh > hits/500 {
		f.writeCache(files, now)
	}
	return files, nil
}

// comparePaths orders paths as a walk meets them: name by name.
func comparePaths(a, b string) int {
	return cmp.Compare(strings.ReplaceAll(a, "/", "\x00"), strings.ReplaceAll(b, "/", "\x00"))
}

func inParallel(n int, do func(i int)) {
	var next atomic.Int64
	work := func() {
		for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
			do(int(i))
		}
	}
	var others sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
}

// walk stamps the files in and under dir. It enters no link.
func (f *Folder) walk(dir string, now time.Time) ([]file, error) {
	d, err := os.Open(filepath.Join(f.root, dir))
	if err != nil {
		return nil, err
	}
	defer d.Close()
	entries, err := d.ReadDir(-1)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(a.Name(), b.Name()) })

	files, below := make([]file, len(entries)), make([][]file, len(entries))
	inParallel(len(entries), func(i int) {
		e, name := &files[i], entries[i].Name()
		isDir, isLink := entries[i].IsDir(), entries[i].Type()&fs.ModeSymlink != 0
		var err error
		switch {
		case skipped(name):
		case isDir && !hasID(name):
			below[i], err = f.walk(dir+"/"+name, now)
		case isDir:
			err = e.look(d, dir, name+"/"+specName, name+"/"+receiptName, now)
		case isSingleFile(name):
			receipt := ReceiptPath(name)
			if _, ok := slices.BinarySearchFunc(entries, receipt, func(e fs.DirEntry, s string) int { return cmp.Compare(e.Name(), s) }); !ok {
				receipt = ""
			}
			err = e.look(d, dir, name, receipt, now)
		case isLink && path.Ext(name) == "":
			err = errLink
		case !isLink && isMarkdown(name) && !hasID(name) && !strings.EqualFold(name, "README.md") && !strings.EqualFold(name, "BACKLOG.md"):
			err = e.look(d, dir, name, "", now)
		}
		if err != nil {
			e.Path, e.fleeting = cmp.Or(e.Path, dir+"/"+name), true
			e.fail(err)
		}
	})
	if !slices.ContainsFunc(below, func(b []file) bool { return b != nil }) {
		return slices.DeleteFunc(files, func(e file) bool { return e.Path == "" }), nil
	}
	for i := range files {
		if files[i].Path != "" {
			below[i] = files[i : i+1]
		}
	}
	return slices.Concat(below...), nil
}

// look stamps a file in the open folder dir, and its receipt if it may have one.
func (e *file) look(d *os.File, dir, name, receipt string, now time.Time) error {
	s, regular, err := stampAt(d, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // git leaves such folders behind when it switches branches
	}
	e.Path, e.stamp = dir+"/"+name, s
	if err != nil {
		return err
	}
	if !regular {
		return errLink
	}
	if receipt != "" {
		e.ReceiptStamp = receiptStamp(d, receipt, now)
	}
	return nil
}

func receiptStamp(dir *os.File, name string, now time.Time) string {
	s, _, err := stampAt(dir, name)
	if err != nil {
		return ""
	}
	return s.text(now)
}

// read fills in e from the file's frontmatter.
func (e *file) read(root *os.Root) {
	isTask := IsFile(e.Path)
	data, err := readAtMost(root, e.Path, MaxSize)
	if err != nil {
		if e.fleeting = true; isTask {
			e.fail(err)
		}
		return
	}
	source, front, err := readFront(data)
	if !isTask {
		if err == nil && hasID(front.Text("id")) && front.Text(statusKey) != "" && !strings.Contains(strings.ToLower(e.Path), "template") {
			e.fail(rubric.Errorf(front.Open, "this looks like a task, but is not named as one; rename it %s-%s", front.Text("id"), path.Base(e.Path)))
		}
		return
	}
	var s Summary
	if err == nil {
		s, err = summarize(e.Path, source, front)
	}
	if err != nil {
		e.fail(err)
		return
	}
	id, _ := front.Field("id")
	s.ReceiptStamp = e.ReceiptStamp
	e.Summary, e.line = s, max(id.Line, 1)
}

// readAtMost reads a file of the checkout, unless it is larger than limit.
func readAtMost(root *os.Root, name string, limit int64) ([]byte, error) {
	data, err := disk.ReadPlain(root, name, limit)
	if errors.Is(err, disk.ErrNotPlain) {
		err = errLink
	}
	return data, err
}
