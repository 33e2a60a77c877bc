package install

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/guard"
	"steersman/internal/text"
)

// maxFile is far above any file that install edits.
const maxFile = 8 << 20

// part is steer's share of one file. Both functions take the file's text, which
// is "" if it is absent, and return it as it should be. Both are safe to repeat.
type part struct {
	path, what  string
	folder      string // set if the file is one of many that are copied from the binary, and reported as one
	add, remove func(source string) (string, error)
}

// wholeFile is the part of a file that is steer's alone.
func wholeFile(path, what, content string) part {
	return part{path: path, what: what, remove: func(string) (string, error) { return "", nil },
		add: func(source string) (string, error) {
			if strings.ReplaceAll(source, "\r\n", "\n") == content { // git may convert line ends
				return source, nil
			}
			return content, nil
		}}
}

func (p part) with(data []byte) ([]byte, error)    { return editText(data, p.add) }
func (p part) without(data []byte) ([]byte, error) { return editText(data, p.remove) }

// editText keeps a byte-order mark. It returns nil for a file that the edit empties.
func editText(data []byte, edit func(string) (string, error)) ([]byte, error) {
	source, err := text.Decode(data)
	if err != nil || !bytes.HasSuffix(data, []byte(source)) || strings.Contains(source, "\x00") {
		return nil, fault.Input("it is not UTF-8, which git and the clients expect").Next("save it as UTF-8")
	}
	switch edited, err := edit(source); {
	case err != nil:
		return nil, err
	case edited == source:
		return data, nil
	case edited == "":
		return nil, nil
	default:
		return slices.Concat(data[:len(data)-len(source)], []byte(edited)), nil
	}
}

// Plan is all that an install or uninstall will do. Nothing is written until
// every file has been read and understood.
type Plan struct {
	Report
	repo  *git.Repo
	files []*file
	first []step // before the files are written
	last  []step // and after
	saved originals
}

type step func(*os.Root) error

// file is one that the plan has looked at. Nil stands for absent.
type file struct {
	path      string
	now, want []byte
	copied    bool   // from the binary
	theirs    []byte // now, without steer's parts
}

func newPlan(repo *git.Repo) *Plan {
	return &Plan{Report: Report{Changes: []Change{}, Clients: []string{}, Notes: []string{}}, repo: repo, saved: readOriginals(repo)}
}

func (p *Plan) abs(name string) string { return filepath.Join(p.repo.Root, filepath.FromSlash(name)) }

func (p *Plan) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.Notes, note) {
		p.Notes = append(p.Notes, note)
	}
}

// real returns where a path of the checkout leads, or "" if that is out of it.
func (p *Plan) real(name string) string {
	rel, err := filepath.Rel(p.repo.Root, guard.Real(p.abs(name)))
	if rel = filepath.ToSlash(rel); err != nil || !filepath.IsLocal(rel) || strings.HasPrefix(rel, ".git/") {
		return ""
	}
	return rel
}

// read returns a file of the checkout, or nil if it is absent.
func (p *Plan) read(name string) ([]byte, error) {
	info, err := os.Stat(p.abs(name))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, fault.Input("%w", err)
	case !info.Mode().IsRegular() || info.Size() > maxFile:
		return nil, fault.Input("%s is not a plain file of at most %d MiB", name, maxFile>>20)
	}
	return os.ReadFile(p.abs(name))
}

// open returns the plan's view of a file, through any links, or nil if they lead out of the checkout.
func (p *Plan) open(name string) (*file, error) {
	if i := slices.IndexFunc(p.files, func(f *file) bool { return f.path == name }); i >= 0 {
		return p.files[i], nil
	}
	switch target := p.real(name); {
	case target == "":
		p.note("%s is left alone, because it links out of the repository.", name)
		return nil, nil
	case target != name:
		return p.open(target)
	}
	now, err := p.read(name)
	f := &file{path: name, now: now, want: now, theirs: now}
	p.files = append(p.files, f)
	return f, err
}

// put plans that the parts are in their files.
func (p *Plan) put(parts ...part) error {
	for _, part := range parts {
		f, err := p.open(part.path)
		if err != nil {
			return err
		}
		if f == nil {
			continue
		}
		want, err := part.with(f.want)
		if err == nil && part.remove != nil && bytes.Contains(f.theirs, []byte("steer")) {
			f.theirs, err = part.without(f.theirs)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", part.path, err)
		}
		if !bytes.Equal(want, f.want) {
			if f.want, f.copied = want, part.folder != ""; f.now != nil && part.folder != vendoredSkills {
				part.folder = "" // an altered file is worth naming
			}
			p.change(cmp.Or(part.folder, f.path), part.what, map[bool]Action{true: Create, false: Update}[f.now == nil])
		}
	}
	return nil
}

// take plans that the parts are out of their files.
func (p *Plan) take(parts ...part) error {
	for _, part := range parts {
		if !disk.Exists(p.abs(part.path)) {
			continue
		}
		f, err := p.open(part.path)
		if err != nil {
			return err
		}
		if f == nil {
			continue
		}
		want, err := part.without(f.want)
		if err != nil && bytes.Contains(f.now, []byte("steer")) {
			return fmt.Errorf("%s: %w", part.path, err)
		}
		if err == nil && !bytes.Equal(want, f.want) {
			f.want = want
			p.change(cmp.Or(part.folder, f.path), part.what, map[bool]Action{true: Update, false: Remove}[part.folder == ""])
		}
	}
	return nil
}

// change adds to the report, which has one line for each path.
func (p *Plan) change(name, what string, action Action) {
	i := slices.IndexFunc(p.Changes, func(c Change) bool { return c.Path == name })
	if i < 0 {
		p.Changes = append(p.Changes, Change{name, what, action})
	} else if !strings.Contains(p.Changes[i].What, what) {
		p.Changes[i].What += "; " + what
	}
}

// Apply carries the plan out. One that was cut short is finished by planning again.
func (p *Plan) Apply() error {
	root, err := os.OpenRoot(p.repo.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	steps := slices.Clone(p.first)
	for _, f := range p.files {
		switch {
		case f.want == nil && f.now != nil:
			steps = append(steps, removal(f.path))
		case f.copied && f.now == nil: // hundreds, which another install would mend, are not worth a sync each
			steps = append(steps, func(root *os.Root) error {
				return cmp.Or(root.MkdirAll(path.Dir(f.path), 0o777), root.WriteFile(f.path, f.want, 0o666))
			})
		case !bytes.Equal(f.want, f.now):
			steps = append(steps, func(root *os.Root) error { return disk.WriteIn(root, f.path, f.want, 0o666) })
		}
	}
	for _, step := range append(steps, p.last...) {
		if err := step(root); err != nil {
			return err
		}
	}
	return nil
}

// removal takes away a file or link, and the folders that this leaves empty.
func removal(name string) step {
	return func(root *os.Root) error {
		err := root.Remove(name)
		for dir := path.Dir(name); err == nil && dir != "." && root.Remove(dir) == nil; {
			dir = path.Dir(dir)
		}
		return err
	}
}
