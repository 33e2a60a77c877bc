package git

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Modes of the entries of a tree.
const (
	ModeFile    = "100644"
	ModeProgram = "100755"
	ModeLink    = "120000"
	ModeModule  = "160000"
)

// Entry is one version of a file. The zero Entry is a file that is absent.
type Entry struct {
	Mode string `json:"mode"`
	ID   string `json:"id"`
}

// Absent reports whether there is no file.
func (e Entry) Absent() bool { return e == Entry{} }

// Regular reports whether e is neither absent, a link nor a submodule.
func (e Entry) Regular() bool { return e.Mode == ModeFile || e.Mode == ModeProgram }

// List returns the files of a tree or commit: all, or those at or under paths.
func (o *Objects) List(ctx context.Context, tree string, paths ...string) (map[string]Entry, error) {
	files := map[string]Entry{}
	batches := slices.Collect(slices.Chunk(paths, 500)) // a command line has its limit
	if len(paths) == 0 {
		batches = append(batches, nil)
	}
	for _, batch := range batches {
		out, err := o.git.run(ctx, append([]string{"ls-tree", "-r", "-z", "--end-of-options", tree}, batch...)...)
		listed, err := parsed(parseEntries, out, err)
		if err != nil || len(batches) == 1 {
			return listed, err
		}
		maps.Copy(files, listed)
	}
	return files, nil
}

// withIndex returns a way to run git on a new, empty index, and its file.
func (o *Objects) withIndex() (invocation, string) {
	index := filepath.Join(o.scratch, "index-"+rand.Text())
	return o.git.with("GIT_INDEX_FILE=" + index), index
}

// Edit returns the tree of a tree or commit with files replaced, added or, where Absent, removed.
func (o *Objects) Edit(ctx context.Context, tree string, files map[string]Entry) (string, error) {
	if len(files) == 0 {
		return o.Tree(ctx, tree)
	}
	in, index := o.withIndex()
	defer os.Remove(index)
	if err := in.do(ctx, "read-tree", "--end-of-options", tree); err != nil {
		return "", err
	}
	if err := o.setEntries(ctx, in, files); err != nil {
		return "", err
	}
	return in.line(ctx, "write-tree")
}

func (o *Objects) setEntries(ctx context.Context, in invocation, files map[string]Entry) error {
	var info []byte
	for _, path := range slices.Sorted(maps.Keys(files)) {
		e := files[path]
		if e.Absent() {
			e = Entry{Mode: "0", ID: o.EmptyTree()}
		}
		info = fmt.Appendf(info, "%s %s\t%s\x00", e.Mode, e.ID, path)
	}
	return in.reading(info).do(ctx, "update-index", "-z", "--index-info")
}

// Replay applies the change from base to changed onto another tree, as a
// rebase would. Where conflicts are named, the tree holds conflict markers.
func (o *Objects) Replay(ctx context.Context, base, changed, onto string) (tree string, conflicts []string, err error) {
	// Before git 2.40, merge-tree takes its base only from history.
	root, err := o.Commit(ctx, base+"^{tree}", "base")
	if err != nil {
		return "", nil, err
	}
	args := []string{"merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"}
	for _, side := range []string{onto, changed} {
		commit, err := o.Commit(ctx, side+"^{tree}", "side", root)
		if err != nil {
			return "", nil, err
		}
		args = append(args, commit)
	}
	out, err := o.git.run(ctx, args...)
	answer := fields(out)
	switch {
	case err == nil:
		return answer[0], nil, nil
	case saidNo(err) && len(answer) > 1:
		return answer[0], answer[1:], nil
	}
	return "", nil, err
}

// ReplayFile is Replay for three versions of one file. A conflict gives an absent one.
func (o *Objects) ReplayFile(ctx context.Context, base, changed, onto Entry) (Entry, error) {
	var listing []byte
	for _, e := range []Entry{base, changed, onto} {
		listing = fmt.Appendf(listing, "%s blob %s\tfile\n\n", e.Mode, e.ID)
	}
	made, err := o.git.reading(listing).line(ctx, "mktree", "--batch")
	if err != nil {
		return Entry{}, err
	}
	trees := strings.Fields(made)
	tree, conflicts, err := o.Replay(ctx, trees[0], trees[1], trees[2])
	if err != nil || len(conflicts) > 0 {
		return Entry{}, err
	}
	files, err := o.List(ctx, tree)
	return files["file"], err
}
