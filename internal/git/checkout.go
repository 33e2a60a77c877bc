package git

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"steersman/internal/fault"
)

// files runs git on the user's own index and files, without the filters that
// the repository's config names.
func (r *Repo) files(ctx context.Context) (invocation, error) {
	in := r.user()
	config, err := r.config(ctx)
	if err == nil {
		in.config, err = config.filters()
	}
	return in, err
}

// Busy names the merge, rebase or the like that is under way in r, or is "".
func (r *Repo) Busy() string {
	for file, what := range map[string]string{
		"MERGE_HEAD": "merge", "rebase-merge": "rebase", "rebase-apply": "rebase", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert",
	} {
		if _, err := os.Stat(filepath.Join(r.Dir, file)); err == nil {
			return what
		}
	}
	return ""
}

// Advance moves the index and files of a checkout from one published commit to
// another, as `git checkout` would. If uncommitted work is in the way, ignored
// files included, it changes nothing. Doing it twice does no harm.
func (o *Objects) Advance(ctx context.Context, r *Repo, from, to string) error {
	in, err := r.files(ctx)
	if err != nil {
		return err
	}
	changes, err := o.Changes(ctx, from, to)
	if err != nil {
		return err
	}
	index, err := r.Staged(ctx)
	if err != nil {
		return err
	}
	var blocked []string
	for _, c := range changes {
		// Git would overwrite an ignored file without a word.
		if !c.New.Absent() && c.New.Mode != ModeModule {
			blocked = append(blocked, slices.DeleteFunc(inTheWay(r.Root, c.Path), func(path string) bool { return !index[path].Absent() })...)
		}
	}
	if len(blocked) > 0 {
		return fault.Refuse("untracked files are in the way: %s", strings.Join(slices.Compact(blocked[:min(len(blocked), 20)]), ", "))
	}
	if _, err := os.Stat(filepath.Join(r.Dir, "index.lock")); err == nil {
		return fault.Refuse("another git is at work, or one that died left %s", filepath.Join(r.Dir, "index.lock")).Next("wait, or remove that file")
	}
	if err := in.do(ctx, "update-index", "-q", "--ignore-submodules", "--refresh"); err != nil && !saidNo(err) {
		return err
	}
	if err := in.do(ctx, "read-tree", "-m", "-u", "--no-recurse-submodules", from, to); err != nil {
		return fault.Refuse("uncommitted work is in the way: %w", err)
	}
	return nil
}

// inTheWay returns the files that writing one at path would replace: a file on
// the way to it, the one there, or all those in a folder there.
func inTheWay(root, path string) []string {
	parts := strings.Split(path, "/")
	for i := range parts {
		sofar := strings.Join(parts[:i+1], "/")
		info, err := os.Lstat(filepath.Join(root, sofar))
		if err != nil {
			return nil
		}
		if !info.IsDir() {
			return []string{sofar}
		}
	}
	var files []string
	_ = fs.WalkDir(os.DirFS(root), path, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			files = append(files, name)
		}
		return nil
	})
	return files
}

// Staged returns the entries of the user's index.
func (r *Repo) Staged(ctx context.Context, paths ...string) (map[string]Entry, error) {
	out, err := r.user().run(ctx, append([]string{"ls-files", "--stage", "-z", "--"}, paths...)...)
	return parsed(parseEntries, out, err)
}

// Stage puts these contents into the user's index, and touches no file. Nil removes a path.
func (o *Objects) Stage(ctx context.Context, r *Repo, contents map[string][]byte) error {
	in, err := r.files(ctx)
	if err != nil {
		return err
	}
	files := map[string]Entry{}
	for path, data := range contents {
		if data == nil {
			files[path] = Entry{}
			continue
		}
		id, err := in.reading(data).line(ctx, "hash-object", "-w", "--no-filters", "--stdin")
		if err != nil {
			return err
		}
		files[path] = Entry{Mode: ModeFile, ID: id}
	}
	return o.setEntries(ctx, in, files)
}

// Put returns tree with these contents as plain files. Nil removes a path.
func (o *Objects) Put(ctx context.Context, tree string, contents map[string][]byte) (string, error) {
	files := map[string]Entry{}
	for path, data := range contents {
		if data == nil {
			files[path] = Entry{}
			continue
		}
		id, err := o.Write(ctx, data)
		if err != nil {
			return "", err
		}
		files[path] = Entry{Mode: ModeFile, ID: id}
	}
	return o.Edit(ctx, tree, files)
}

// Clean returns data as a commit would hold it at path in the checkout dir:
// with the line ends that the repository's settings ask for.
func (o *Objects) Clean(ctx context.Context, dir, path string, data []byte) ([]byte, error) {
	if !bytes.Contains(data, []byte("\r\n")) {
		return data, nil
	}
	id, err := o.git.in(dir).reading(data).line(ctx, "hash-object", "-w", "--path", path, "--stdin")
	if err != nil {
		return nil, err
	}
	blobs, err := o.Read(ctx, id)
	if err != nil {
		return nil, err
	}
	return blobs[0], nil
}
