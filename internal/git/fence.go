package git

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Fenced is one run of git on files that an agent can change while it runs.
type Fenced struct {
	Args, Env          []string
	Dir                string
	Readable, Writable []string // besides Dir
	Stdin              []byte
}

// Fence runs git where it can reach only what f names, so that no link which an
// agent slips in leads it elsewhere.
type Fence func(ctx context.Context, f Fenced) (stdout, stderr []byte, exit int, err error)

// Behind returns an o whose Snapshot reads files behind a fence. Close only the original.
func (o *Objects) Behind(fence Fence) *Objects {
	fenced := *o
	fenced.fence = fence
	return &fenced
}

// addAll is `git add --all` on in's index. Git would run `git status` in each
// submodule, and so any filter that its config names; they get only their heads read.
func (o *Objects) addAll(ctx context.Context, in invocation, index string) error {
	var modules []string
	if data, err := os.ReadFile(index); err != nil || bytes.Contains(data, []byte{0, 0, 0xe0, 0}) { // the mode of a submodule
		out, err := in.run(ctx, "ls-files", "--stage", "-z")
		if err != nil {
			return err
		}
		for _, field := range fields(out) {
			if meta, path, _ := strings.Cut(field, "\t"); strings.HasPrefix(meta, ModeModule) {
				modules = append(modules, path)
			}
		}
	}
	if o.fence != nil {
		in.fence = o.fence
		in.config = append(slices.Clone(in.config), "core.excludesFile="+o.excludesFile())
		in.readable = []string{o.scratch, o.excludesFile(), filepath.Join(o.repo.Common, "objects")}
		in.writable = []string{o.repo.Private("objects"), filepath.Dir(index)}
		if o.settings["filter.lfs.process"] != "" && os.MkdirAll(o.lfsDir(), 0o777) == nil {
			in.writable = append(in.writable, o.lfsDir())
		}
		// Or every unchanged file would be stored again, as the repository's copy cannot be touched.
		if err := in.do(ctx, "update-index", "-q", "--ignore-submodules", "--refresh"); err != nil && !saidNo(err) {
			return err
		}
	}
	add := []string{"add", "--all", "--no-warn-embedded-repo"}
	if len(modules) == 0 {
		return in.do(ctx, add...)
	}
	add = slices.Concat([]string{"--no-literal-pathspecs"}, add, []string{"--"})
	for _, path := range modules {
		add = append(add, ":(exclude,literal)"+path)
	}
	if err := in.do(ctx, add...); err != nil {
		return err
	}
	return in.do(ctx, append([]string{"update-index", "--remove", "--"}, modules...)...)
}

// excludesFile returns the user's own list of files to ignore, which need not exist.
func (o *Objects) excludesFile() string {
	home, _ := os.UserHomeDir()
	file := o.settings["core.excludesfile"]
	if rest, ok := strings.CutPrefix(file, "~/"); ok {
		return filepath.Join(home, rest)
	} else if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "ignore")
}
