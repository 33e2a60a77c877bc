// Package git reads and changes repositories without trusting them: no hook,
// filter or diff driver that an agent could have set up is ever run.
package git

import (
	"os"
	"path/filepath"
	"strings"

	"steersman/internal/fault"
)

// Repo is one checkout of a repository. Its paths are absolute.
type Repo struct {
	Root   string // the top of the working tree
	Dir    string // this checkout's git directory
	Common string // the git directory that all worktrees share
}

// Find returns the checkout that holds dir. It starts no process.
func Find(dir string) (*Repo, error) {
	start, err := filepath.Abs(dir)
	if err == nil {
		start, err = filepath.EvalSymlinks(start)
	}
	if err != nil {
		return nil, fault.Input("%w", err)
	}
	for root := start; ; root = filepath.Dir(root) {
		gitDir := filepath.Join(root, ".git")
		if target, ok := pointer(gitDir, "gitdir:"); ok {
			gitDir = target
		}
		if _, err := os.Stat(filepath.Join(gitDir, "HEAD")); err == nil {
			r := &Repo{Root: root, Dir: gitDir, Common: gitDir}
			if common, ok := pointer(filepath.Join(gitDir, "commondir"), ""); ok {
				r.Common = common
			}
			return r, nil
		}
		if root == filepath.Dir(root) {
			return nil, fault.Input("%s is not in a git repository", start).Next("git init")
		}
	}
}

// pointer reads a file in which git names a folder, relative to that file.
func pointer(file, prefix string) (string, bool) {
	data, err := os.ReadFile(file)
	target, ok := strings.CutPrefix(string(data), prefix)
	if err != nil || !ok {
		return "", false
	}
	if target = strings.TrimSpace(target); !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	return filepath.Clean(target), true
}

// Main returns the folder that all of the repository's worktrees call home:
// the main checkout or, where there is none, the shared git directory.
func (r *Repo) Main() string {
	switch {
	case r.Dir == r.Common:
		return r.Root
	case filepath.Base(r.Common) == ".git":
		return filepath.Dir(r.Common)
	}
	return r.Common
}

// Private returns a path in steer's own corner of the shared git directory.
func (r *Repo) Private(names ...string) string {
	return filepath.Join(append([]string{r.Common, "steer"}, names...)...)
}

// Lend marks the repository at dir as an agent's checkout of r.
func (r *Repo) Lend(dir string) error {
	return writeFiles(filepath.Join(dir, ".git"), map[string]string{"steer/origin": r.Root + "\n"})
}

// Origin returns the checkout that r was lent from, or r if it is not on loan.
func (r *Repo) Origin() (*Repo, error) {
	if origin, ok := pointer(r.Private("origin"), ""); ok {
		return Find(origin)
	}
	return r, nil
}
