package git

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"steersman/internal/fault"
)

// in returns a way to run git on the files of dir.
func (in invocation) in(dir string) invocation {
	in.dir = dir
	return in.with("GIT_WORK_TREE=" + dir)
}

// Snapshot hashes the files of dir as `git add -A` would on top of the tree or
// commit tracked. It uses an index of its own, so the marks in the user's
// (assume-unchanged, skip-worktree) hide nothing.
func (o *Objects) Snapshot(ctx context.Context, dir, tracked string) (string, error) {
	if dir == o.repo.Root && o.settings["core.sparsecheckout"] == "true" {
		return "", fault.Input("this is a sparse checkout, so absent files would count as deleted").
			Next("git sparse-checkout disable, or work in a full worktree")
	}
	// The kept index only saves hashing. Git replaces an index and never edits
	// it, so a link gives each caller its own.
	kept := o.keptIndex(dir)
	index := kept + "." + rand.Text()
	if err := os.MkdirAll(filepath.Dir(kept), 0o777); err != nil {
		return "", err
	}
	defer os.Remove(index)
	in := o.git.in(dir).with("GIT_INDEX_FILE=" + index)
	if os.Link(kept, index) != nil || in.do(ctx, "read-tree", "--reset", "--end-of-options", tracked) != nil {
		_ = os.Remove(index)
		if err := in.do(ctx, "read-tree", "--end-of-options", tracked); err != nil {
			return "", err
		}
	}
	if err := o.addAll(ctx, in, index); fault.HintOf(err) != "" { // git or the sandbox is missing
		return "", err
	} else if err != nil {
		return "", fault.Input("cannot hash the files of %s: %w", dir, err)
	}
	tree, err := in.line(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	return tree, os.Rename(index, kept)
}

func (o *Objects) keptIndex(dir string) string {
	return o.repo.Private("index", fmt.Sprintf("%.10x", sha256.Sum256([]byte(dir))))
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
