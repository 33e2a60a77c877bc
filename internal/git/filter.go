package git

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"steersman/internal/fault"
)

// config is the user's git config, read as data.
type config struct {
	all   map[string]string
	own   map[string]string // from the user's and the system's files: not the repository's
	local map[string]string // from the repository's
}

func (r *Repo) config(ctx context.Context) (config, error) {
	out, err := r.user().run(ctx, "config", "--list", "--includes", "--show-scope", "-z")
	return parseConfig(out), err
}

// filters returns settings under which only the filters that the user installed
// for themselves run, such as Git LFS, and none that the repository's config names.
func (c config) filters() ([]string, error) {
	var settings []string
	for _, key := range slices.Sorted(maps.Keys(c.all)) {
		if !strings.HasPrefix(key, "filter.") {
			continue
		}
		if strings.Contains(key, "=") {
			return nil, fault.Input("cannot switch off the git filter %q", key)
		}
		settings = append(settings, key+"="+c.own[key])
	}
	return settings, nil
}

// unrun reports whether only the repository's config says what a filter does.
func (c config) unrun(filter string) bool {
	defined := func(settings map[string]string) bool {
		return settings["filter."+filter+".clean"] != "" || settings["filter."+filter+".process"] != ""
	}
	return defined(c.all) && !defined(c.own)
}

// lfsDir is where Git LFS keeps the repository's large files.
func (o *Objects) lfsDir() string {
	if dir := o.settings["lfs.storage"]; filepath.IsAbs(dir) {
		return dir
	} else if dir != "" {
		return filepath.Join(o.repo.Common, dir)
	}
	return filepath.Join(o.repo.Common, "lfs")
}

// refuseUnfiltered refuses a tree with a changed file that a commit would hold
// in another form, by a filter that steer does not run. With one that encrypts,
// the plain text would otherwise land.
func (o *Objects) refuseUnfiltered(ctx context.Context, tracked, tree string) error {
	if !slices.ContainsFunc(slices.Collect(maps.Keys(o.settings)), func(key string) bool {
		name, ok := strings.CutPrefix(key, "filter.")
		return ok && strings.Contains(name, ".") && o.config.unrun(name[:strings.LastIndexByte(name, '.')])
	}) {
		return nil
	}
	changes, err := o.Changes(ctx, tracked, tree)
	if err != nil {
		return err
	}
	var paths []byte
	for _, c := range changes {
		if c.New.Regular() {
			paths = append(append(paths, c.Path...), 0)
		}
	}
	in, index := o.withIndex()
	defer os.Remove(index)
	if err := in.do(ctx, "read-tree", "--end-of-options", tree); err != nil {
		return err
	}
	out, err := in.in(o.scratch).reading(paths).run(ctx, "check-attr", "--cached", "--stdin", "-z", "filter")
	for answer := range slices.Chunk(fields(out), 3) {
		if filter := answer[len(answer)-1]; o.config.unrun(filter) {
			return fault.Input("%s needs the git filter %q, which steer does not run: only this repository's config defines it, and an agent can write that", answer[0], filter).
				Next("if you trust it, define it in your own config too, with `git config --global filter.%s.clean …` and `.smudge`", filter)
		}
	}
	return err
}
