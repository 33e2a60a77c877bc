package receipt

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"steersman/internal/git"
	"steersman/internal/policy"
	"steersman/internal/task"
)

// Change is what a verdict covers: all that differs between two trees, but for
// what steer itself writes.
type Change struct {
	Base  string       `json:"base"`
	Tree  string       `json:"tree"`  // Base with Files applied
	Files []git.Change `json:"files"` // task files and the backlog by their Bare content
	// Renews means that a human saw all of these files again, after an edit.
	Renews bool `json:"-"`
}

// Digest names the files and their versions, whatever else the trees hold.
func (c Change) Digest() string {
	h := sha256.New()
	for _, f := range c.Files {
		fmt.Fprintf(h, "%s\x00%s\x00%s %s\x00%s %s\x00", f.Path, f.From, f.Old.Mode, f.Old.ID, f.New.Mode, f.New.ID)
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}

// Measure returns the change from one tree to another, and the changed files
// that it leaves out: steer's own writing, the policy, which has a signature of
// its own, and those that aside, which may be nil, picks.
func Measure(ctx context.Context, o *git.Objects, base, tree string, aside func(git.Change) bool) (Change, []git.Change, error) {
	found, err := o.Changes(ctx, base, tree)
	if err != nil {
		return Change{}, nil, err
	}
	var raw []git.Change
	for _, c := range found {
		if c.From != "" && (bookkeeping(c.From) || bookkeeping(c.Path)) {
			raw = append(raw, git.Change{Path: c.From, Old: c.Old}, git.Change{Path: c.Path, New: c.New})
		} else {
			raw = append(raw, c)
		}
	}
	slices.SortFunc(raw, func(a, b git.Change) int { return strings.Compare(a.Path, b.Path) })
	bare, err := Bare(ctx, o, raw)
	if err != nil {
		return Change{}, nil, err
	}
	change := Change{Base: base, Tree: tree, Files: []git.Change{}}
	var left []git.Change
	undo := map[string]git.Entry{}
	for i, c := range bare {
		if c.From == "" && (c.Old == c.New || isPolicy(c.Path) || aside != nil && aside(raw[i])) {
			left, undo[c.Path] = append(left, raw[i]), raw[i].Old
		} else {
			change.Files = append(change.Files, c)
		}
	}
	if len(undo) > 0 {
		change.Tree, err = o.Edit(ctx, tree, undo)
	}
	return change, left, err
}

func isPolicy(path string) bool { return path == policy.File || path == policy.SignedFile }

// bookkeeping reports whether steer writes some or all of the file at path.
func bookkeeping(path string) bool {
	return path == task.BacklogPath || IsFile(path) || task.IsFile(path) || isPolicy(path)
}

// Bare returns the changes with each version replaced by what is left of it
// without steer's own writing. Where nothing is left, the version is absent.
func Bare(ctx context.Context, o *git.Objects, changes []git.Change) ([]git.Change, error) {
	changes = slices.Clone(changes)
	var paths, ids []string
	var entries []*git.Entry
	for i, c := range changes {
		for _, e := range []*git.Entry{&changes[i].Old, &changes[i].New} {
			if e.Mode == git.ModeFile && bookkeeping(c.Path) && !isPolicy(c.Path) {
				paths, ids, entries = append(paths, c.Path), append(ids, e.ID), append(entries, e)
			}
		}
	}
	blobs, err := o.Read(ctx, ids...)
	if err != nil {
		return nil, err
	}
	for i, data := range blobs {
		if rest, ours := strip(paths[i], data); ours && len(rest) == 0 {
			*entries[i] = git.Entry{}
		} else if ours {
			entries[i].ID = o.BlobID(rest)
		}
	}
	return changes, nil
}

// strip takes steer's own writing out of a file, if the file is what its path says.
func strip(path string, data []byte) (rest []byte, ours bool) {
	switch {
	case path == task.BacklogPath:
		return task.NormalizeBacklog(data), true
	case IsFile(path):
		_, err := Parse(data)
		return nil, err == nil
	}
	_, err := task.Parse(path, data)
	return task.Normalize(data), err == nil
}
