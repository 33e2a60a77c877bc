package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Mirror makes dir hold the files of tree and nothing else, whatever was done
// to it since the last call, and rewrites only what differs. Files is the list
// of tree. The file index remembers what was written, and must be out of reach
// of those who use dir. With a commit, dir is also a repository as by Checkout,
// in which what tree adds shows as staged.
func (o *Objects) Mirror(ctx context.Context, commit, tree string, files map[string]Entry, dir, index string) error {
	folders := map[string]bool{}
	for file, entry := range files {
		if entry.Mode != ModeModule {
			file = path.Dir(file)
		}
		for ; !folders[file]; file = path.Dir(file) {
			folders[file] = true
		}
	}
	in := o.git.in(dir).with("GIT_INDEX_FILE=" + index)
	update := func() error {
		if err := errors.Join(os.MkdirAll(dir, 0o777), prune(dir, "", files, folders)); err != nil {
			return err
		}
		return in.do(ctx, "read-tree", "--reset", "-u", "--end-of-options", tree)
	}
	if err := update(); err != nil { // a killed git left its lock, or a test took permissions away
		if err := errors.Join(ctx.Err(), RemoveAll(dir), os.RemoveAll(index), os.RemoveAll(index+".lock")); err != nil {
			return err
		}
		if err := update(); err != nil {
			return err
		}
	}
	if commit == "" {
		return nil
	}
	staged, err := os.ReadFile(index)
	gitDir := o.standalone(commit)
	gitDir["index"] = string(staged)
	gitDir["objects/info/alternates"] += o.repo.Private("objects") + "\n"
	return errors.Join(err, writeFiles(filepath.Join(dir, ".git"), gitDir))
}

// prune removes what the tree does not hold. Unlike `git clean`, it spares no
// nested repository.
func prune(top, folder string, files map[string]Entry, folders map[string]bool) error {
	entries, err := os.ReadDir(filepath.Join(top, folder))
	for _, entry := range entries {
		switch name := folder + entry.Name(); {
		case err != nil:
		case entry.IsDir() && folders[name]:
			err = prune(top, name+"/", files, folders)
		case entry.IsDir() || files[name].Absent():
			err = RemoveAll(filepath.Join(top, name))
		}
	}
	return err
}

// RemoveAll is os.RemoveAll for a place in which folders may have been made read-only.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700) // the removal says what is still wrong
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// Grep returns each text under dir in tree that matches an extended regular expression.
func (o *Objects) Grep(ctx context.Context, tree, dir, expression string) ([]string, error) {
	out, err := o.git.run(ctx, "grep", "-I", "-h", "-o", "-E", "-e", expression, tree, "--", dir)
	if exited(err, 1) {
		return nil, nil
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n"), err
}
