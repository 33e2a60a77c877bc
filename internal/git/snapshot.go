package git

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/text"
)

// in returns a way to run git on the files of dir.
func (in invocation) in(dir string) invocation {
	in.dir = dir
	return in.with("GIT_WORK_TREE=" + dir)
}

// Snapshot hashes the files of dir as `git add -A` would on top of the tree or
// commit whose id is tracked. It uses an index of its own, so the marks in the user's
// (assume-unchanged, skip-worktree) hide nothing.
func (o *Objects) Snapshot(ctx context.Context, dir, tracked string) (string, error) {
	tree, err := o.snapshot(ctx, dir, tracked)
	if err != nil {
		return "", err
	}
	return tree, o.refuseUnfiltered(ctx, tracked, tree)
}

func (o *Objects) snapshot(ctx context.Context, dir, tracked string) (string, error) {
	if dir == o.repo.Root && o.settings["core.sparsecheckout"] == "true" {
		return "", fault.Input("this is a sparse checkout, so absent files would count as deleted").
			Next("git sparse-checkout disable, or work in a full worktree")
	}
	// An index of tracked is kept for each folder, and only saves hashing. Git
	// replaces an index and never edits it, so a link gives each caller its own.
	home := o.repo.Private("index", fmt.Sprintf("%.10x.d", sha256.Sum256([]byte(dir))))
	s := snapshot{dir: dir, index: filepath.Join(home, "new-"+rand.Text()), kept: filepath.Join(home, fmt.Sprintf("of-%.10x", sha256.Sum256([]byte(tracked))))}
	s.git = o.git.in(dir).with("GIT_INDEX_FILE=" + s.index)
	if err := os.MkdirAll(home, 0o777); err != nil {
		return "", err
	}
	defer os.Remove(s.index)
	if o.fence != nil { // only git, behind the fence, may read the files
		return o.snapshotWhole(ctx, s, tracked, filepath.Join(home, "fenced"))
	}
	dirty, err := s.open(ctx, tracked)
	if err != nil {
		return "", fault.Input("cannot hash the files of %s: %w", dir, err)
	}
	// The same differences from the same tree give the same tree.
	last := filepath.Join(home, "last")
	state := s.state(tracked, dirty)
	if known, _ := os.ReadFile(last); state != "" && strings.HasPrefix(string(known), state) && len(known) == len(state)+len(o.EmptyTree()) {
		return string(known[len(state):]), nil
	}
	if state == "" || s.git.reading([]byte(strings.Join(append(dirty, ""), "\x00"))).do(ctx, "update-index", "--add", "--remove", "--replace", "-z", "--stdin") != nil {
		if err := o.addAll(ctx, s.git, s.index); err != nil {
			return "", fault.Input("cannot hash the files of %s: %w", dir, err)
		}
	}
	tree, err := s.git.line(ctx, "write-tree")
	if err == nil && state != "" && state == s.state(tracked, dirty) {
		err = disk.WriteCache(last, []byte(state+tree))
	}
	return tree, err
}

// snapshotWhole leaves the comparing to git, from an index kept as it last was.
func (o *Objects) snapshotWhole(ctx context.Context, s snapshot, tracked, kept string) (string, error) {
	_ = os.Link(kept, s.index) // there is none the first time
	if err := s.reset(ctx, tracked); err != nil {
		return "", err
	}
	if err := o.addAll(ctx, s.git, s.index); fault.HintOf(err) != "" { // git or the sandbox is missing
		return "", err
	} else if err != nil {
		return "", fault.Input("cannot hash the files of %s: %w", s.dir, err)
	}
	tree, err := s.git.line(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	return tree, os.Rename(s.index, kept)
}

// reset makes s.index hold tracked, and keeps what it knew of unchanged files.
func (s snapshot) reset(ctx context.Context, tracked string) error {
	if s.git.do(ctx, "read-tree", "--reset", "--end-of-options", tracked) == nil {
		return nil
	}
	_ = os.Remove(s.index)
	return s.git.do(ctx, "read-tree", "--end-of-options", tracked)
}

type snapshot struct {
	git              invocation
	dir, index, kept string
}

// open makes s.index hold tracked, and returns the paths that may differ from it.
func (s snapshot) open(ctx context.Context, tracked string) ([]string, error) {
	// An index cannot vouch for files of its own second, so it is written once more after that.
	const settled, manyStale = ".settled", 200
	if !text.IsHex(tracked) {
		return nil, fmt.Errorf("%q is not an object's id", tracked)
	}
	if os.Link(s.kept, s.index) == nil {
		dirty, changed, err := s.dirty(ctx)
		info, statErr := os.Stat(s.index)
		if _, unsettled := os.Stat(s.kept + settled); err == nil && statErr == nil && changed < manyStale {
			if unsettled == nil || time.Since(info.ModTime()) < time.Second {
				return dirty, nil
			}
			defer os.WriteFile(s.kept+settled, nil, 0o666) //nolint:errcheck // it is only written once more
		}
	}
	earlier, _ := filepath.Glob(filepath.Join(filepath.Dir(s.kept), "of-*"))
	for _, index := range earlier {
		if !strings.HasSuffix(index, settled) {
			_ = os.Link(index, s.index) // the first will do
		}
	}
	if err := s.reset(ctx, tracked); err != nil {
		return nil, err
	}
	if err := s.git.do(ctx, "update-index", "-q", "--ignore-submodules", "--refresh", "--force-write-index"); err != nil {
		return nil, err
	}
	for _, index := range earlier {
		_ = os.Remove(index)
	}
	_ = os.Link(s.index, s.kept) // another caller's is as good
	dirty, _, err := s.dirty(ctx)
	return dirty, err
}

// dirty returns the paths that the index does not vouch for, and how many of them it holds.
func (s snapshot) dirty(ctx context.Context) (paths []string, held int, err error) {
	var (
		both   sync.WaitGroup
		others []byte
	)
	both.Go(func() { others, err = s.git.run(ctx, "ls-files", "-z", "--others", "--exclude-standard") })
	changed, diffErr := s.git.run(ctx, "diff-files", "-z", "--name-only", "--ignore-submodules=dirty")
	both.Wait()
	return append(fields(changed), fields(others)...), len(fields(changed)), cmp.Or(err, diffErr)
}

// state is a digest of the dirty files as they are, or "" if one is neither a
// file, a link nor gone.
func (s snapshot) state(tracked string, dirty []string) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%s %q\n", tracked, s.git.config)
	for _, name := range dirty {
		file := filepath.Join(s.dir, name)
		info, err := os.Lstat(file)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			_, err = fmt.Fprintf(sum, "%q gone\n", name)
		case err != nil:
		case info.Mode().Type() == fs.ModeSymlink:
			var target string
			target, err = os.Readlink(file)
			fmt.Fprintf(sum, "%q link %q\n", name, target)
		case info.Mode().IsRegular():
			var f *os.File
			if f, err = os.Open(file); err == nil {
				fmt.Fprintf(sum, "%q %o %d\n", name, info.Mode(), info.Size())
				_, err = io.Copy(sum, f)
				_ = f.Close()
			}
		default:
			return ""
		}
		if err != nil {
			return ""
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// Export writes the files of tree into dir, which must be empty or absent.
func (o *Objects) Export(ctx context.Context, tree, dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	in, index := o.withIndex()
	defer os.Remove(index)
	return in.in(dir).do(ctx, "read-tree", "--reset", "-u", "--end-of-options", tree)
}

// Checkout is Export into a repository of its own, whose head is the commit
// base and which has no remote. What tree adds to base shows as uncommitted.
func (o *Objects) Checkout(ctx context.Context, base, tree, dir string) error {
	if err := o.Export(ctx, tree, dir); err != nil {
		return err
	}
	gitDir := filepath.Join(dir, ".git")
	if err := writeFiles(gitDir, o.standalone(base)); err != nil {
		return err
	}
	return o.git.in(dir).with("GIT_INDEX_FILE="+filepath.Join(gitDir, "index")).do(ctx, "read-tree", "--end-of-options", base)
}

// standalone is the files of a git directory whose head is the commit base.
func (o *Objects) standalone(base string) map[string]string {
	files := o.gitDirFiles("ref: refs/heads/work\n")
	files["refs/heads/work"] = base + "\n"
	files["objects/info/alternates"] = filepath.Join(o.repo.Common, "objects") + "\n"
	for _, key := range []string{"name", "email"} {
		if value, ok := o.settings["user."+key]; ok {
			files["config"] += "[user]\n" + key + " = " + strconv.Quote(value) + "\n"
		}
	}
	return files
}
