package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Mirror makes dir hold the files of tree and nothing else, whatever was done
// to it since the last call, and rewrites only what differs. Files is the list
// of tree. The file index remembers what was written, and must be out of reach
// of those who use dir. With a commit, dir is also a repository as by Checkout,
// in which what tree adds shows as staged.
func (o *Objects) Mirror(ctx context.Context, commit, tree string, files map[string]Entry, dir, index string) error {
	in := o.git.in(dir).with("GIT_INDEX_FILE=" + index)
	was, _ := os.ReadFile(index + ".tree")
	// There is none while the index may hold something else.
	if err := errors.Join(os.RemoveAll(index+".tree"), os.MkdirAll(dir, 0o777)); err != nil {
		return err
	}
	if len(was) != len(tree) || o.mend(ctx, in, string(was), tree, files) != nil {
		if err := errors.Join(ctx.Err(), RemoveAll(dir), os.RemoveAll(index), os.RemoveAll(index+".lock"), os.MkdirAll(dir, 0o777)); err != nil {
			return err
		}
		if err := in.do(ctx, "read-tree", "--reset", "-u", "--end-of-options", tree); err != nil {
			return err
		}
	}
	if err := os.WriteFile(index+".tree", []byte(tree), 0o600); err != nil {
		return err
	}
	if commit == "" {
		return nil
	}
	staged, err := os.ReadFile(index)
	gitDir := o.standalone(commit)
	gitDir["index"] = string(staged)
	gitDir["packed-refs"], _ = o.repo.maybe(ctx, "show-ref", "--tags") // for `git describe`
	if gitDir["packed-refs"] != "" {
		gitDir["packed-refs"] += "\n"
	}
	gitDir["objects/info/alternates"] += o.repo.Private("objects") + "\n"
	return errors.Join(err, writeFiles(filepath.Join(dir, ".git"), gitDir))
}

// mend turns a mirror of the tree was, in whatever state, into one of tree.
func (o *Objects) mend(ctx context.Context, in invocation, was, tree string, files map[string]Entry) error {
	var (
		both     sync.WaitGroup
		pruneErr error
	)
	both.Go(func() {
		folders := map[string]bool{}
		for file, entry := range files {
			if entry.Mode != ModeModule {
				file = parent(file)
			}
			for ; !folders[file]; file = parent(file) {
				folders[file] = true
			}
		}
		pruneErr = prune(in.dir, "", files, folders)
	})
	changed, err := o.git.run(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--end-of-options", was, tree, "--")
	// What prune takes meanwhile is either not in tree, or of another kind and so listed here anyway.
	stale, staleErr := in.run(ctx, "diff-files", "-z", "--name-only", "--ignore-submodules=dirty")
	both.Wait()
	if err = errors.Join(err, staleErr, pruneErr); err != nil {
		return err
	}
	edits, write := map[string]Entry{}, []byte(nil)
	for _, name := range slices.Concat(fields(changed), fields(stale)) {
		if _, seen := edits[name]; !seen && !files[name].Absent() {
			write = append(append(write, name...), 0)
		}
		edits[name] = files[name]
	}
	if len(edits) == 0 {
		return nil
	}
	if err := o.setEntries(ctx, in, edits); err != nil {
		return err
	}
	return in.reading(write).do(ctx, "checkout-index", "--force", "-u", "-z", "--stdin")
}

func parent(file string) string { return file[:max(0, strings.LastIndexByte(file, '/'))] }

// prune removes what the tree does not hold. Unlike `git clean`, it spares no
// nested repository.
func prune(top, folder string, files map[string]Entry, folders map[string]bool) error {
	dir, err := os.Open(filepath.Join(top, folder))
	if err != nil {
		return err
	}
	entries, err := dir.ReadDir(-1) // unsorted
	_ = dir.Close()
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

// Stores returns the folders of objects that a mirror's repository reads:
// steer's, the repository's, and those that a shared clone borrows.
func (o *Objects) Stores() []string {
	stores := []string{o.repo.Private("objects"), filepath.Join(o.repo.Common, "objects")}
	for i := 1; i < len(stores); i++ {
		list, _ := os.ReadFile(filepath.Join(stores[i], "info", "alternates"))
		for line := range strings.Lines(string(list)) {
			store := strings.TrimSpace(line)
			if !filepath.IsAbs(store) {
				store = filepath.Join(stores[i], store)
			}
			// The list is a file that an agent could write, so it opens nothing but objects.
			store, err := filepath.EvalSymlinks(store)
			if _, packErr := os.Stat(filepath.Join(store, "pack")); err == nil && packErr == nil && filepath.Base(store) == "objects" && !slices.Contains(stores, store) {
				stores = append(stores, store)
			}
		}
	}
	return stores
}

// Grep returns each whole word that matches an extended regular expression, in the
// files of tree that the pathspecs pick.
func (o *Objects) Grep(ctx context.Context, tree, expression string, pathspecs ...string) ([]string, error) {
	out, err := o.git.run(ctx, append([]string{"--no-literal-pathspecs", "grep", "-I", "-h", "-o", "-w", "-E", "-e", expression, tree, "--"}, pathspecs...)...)
	if saidNo(err) {
		return nil, nil
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n"), err
}
