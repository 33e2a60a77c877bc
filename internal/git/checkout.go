package git

import (
	"bytes"
	"context"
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
	local, err := r.settings(ctx, "--local")
	if _, statErr := os.Stat(filepath.Join(r.Dir, "config.worktree")); err == nil && statErr == nil {
		var own map[string]string
		own, err = r.settings(ctx, "--file", filepath.Join(r.Dir, "config.worktree"))
		for key := range own {
			local[key] = ""
		}
	}
	if err != nil {
		return in, err
	}
	global, _ := r.settings(ctx, "--global") // fails where the user has no config
	for key := range local {
		if strings.HasPrefix(key, "filter.") {
			if strings.Contains(key, "=") {
				return in, fault.Input("cannot switch off the git filter %q", key)
			}
			in.config = append(in.config, key+"="+global[key])
		}
	}
	return in, nil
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
		if path, info := firstFile(r.Root, c.Path); !c.New.Absent() && info != nil && index[path].Absent() {
			blocked = append(blocked, path)
		}
	}
	if len(blocked) > 0 {
		return fault.Refuse("untracked files are in the way: %s", strings.Join(slices.Compact(blocked), ", "))
	}
	if err := in.do(ctx, "update-index", "-q", "--ignore-submodules", "--refresh"); err != nil && !exited(err, 1) {
		return err
	}
	if err := in.do(ctx, "read-tree", "-m", "-u", "--no-recurse-submodules", from, to); err != nil {
		return fault.Refuse("uncommitted work is in the way: %w", err)
	}
	return nil
}

// firstFile returns the first thing on the way to path that is not a folder.
func firstFile(root, path string) (string, os.FileInfo) {
	parts := strings.Split(path, "/")
	for i := range parts {
		sofar := strings.Join(parts[:i+1], "/")
		info, err := os.Lstat(filepath.Join(root, sofar))
		if err != nil {
			break
		}
		if !info.IsDir() {
			return sofar, info
		}
	}
	return "", nil
}

// Staged returns the entries of the user's index.
func (r *Repo) Staged(ctx context.Context, paths ...string) (map[string]Entry, error) {
	out, err := r.user().run(ctx, append([]string{"ls-files", "--stage", "-z", "--"}, paths...)...)
	files := map[string]Entry{}
	for _, field := range fields(out) {
		meta, path, _ := strings.Cut(field, "\t")
		files[path] = Entry{Mode: meta[:6], ID: strings.Fields(meta)[1]}
	}
	return files, err
}

// Stage puts these contents into the user's index, and touches no file.
func (o *Objects) Stage(ctx context.Context, r *Repo, contents map[string][]byte) error {
	in, err := r.files(ctx)
	if err != nil {
		return err
	}
	files := map[string]Entry{}
	for path, data := range contents {
		id, err := in.reading(data).line(ctx, "hash-object", "-w", "--no-filters", "--stdin")
		if err != nil {
			return err
		}
		files[path] = Entry{Mode: ModeFile, ID: id}
	}
	return o.setEntries(ctx, in, files)
}

// Put returns tree with these contents as plain files.
func (o *Objects) Put(ctx context.Context, tree string, contents map[string][]byte) (string, error) {
	files := map[string]Entry{}
	for path, data := range contents {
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
