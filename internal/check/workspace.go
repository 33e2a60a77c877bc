package check

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"steersman/internal/check/stack"
	"steersman/internal/disk"
	"steersman/internal/git"
)

// workspace is where one check at a time runs its commands. It lasts from one
// check to the next, so that only what differs is written or compiled again.
//
// Its caches keep only what the commands of the base, and of the bases before
// it in history, put there. Before the first
// command that runs changed code, the cache is sealed: its files are listed.
// Before the next run, whatever differs from that list is removed.
type workspace struct {
	dir, top string
	unlock   func()
	sealed   bool
}

func (s shelf) workspace(name string) (*workspace, error) {
	for n := 0; ; n++ {
		dir := s.path("work", strconv.Itoa(n))
		unlock, err := disk.TryLock(filepath.Join(dir, "lock"))
		if errors.Is(err, disk.ErrLocked) {
			continue
		} else if err != nil {
			return nil, err
		}
		// Some tests know the name of the folder that they are in.
		w := &workspace{dir: dir, top: filepath.Join(dir, "tree", name), unlock: unlock}
		err = errors.Join(os.MkdirAll(filepath.Join(dir, "tree"), 0o700), os.RemoveAll(w.path("tools")), stack.WriteTools(w.path("tools")))
		if err == nil { // runners report paths without links
			w.top, err = filepath.EvalSymlinks(filepath.Dir(w.top))
			w.top = filepath.Join(w.top, name)
		}
		if err != nil {
			unlock()
			return nil, err
		}
		return w, nil
	}
}

// follow empties the caches unless base descends from the last one that filled
// them. A commit that was checked once and then dropped leaves nothing behind.
func (w *workspace) follow(ctx context.Context, repo *git.Repo, base string) error {
	last, _ := os.ReadFile(w.path("base"))
	if string(last) == base {
		return nil
	}
	if descends, _ := repo.Reaches(ctx, base, string(last)); !descends { // nor does one that is no commit
		if err := w.empty("cache", "go-base"); err != nil {
			return err
		}
		if err := os.RemoveAll(w.path("seal")); err != nil {
			return err
		}
	}
	return disk.WriteCache(w.path("base"), []byte(base))
}

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w *workspace) release() {
	if w != nil {
		w.unlock()
	}
}

// empty leaves the folders of those names with nothing in them.
func (w *workspace) empty(names ...string) (err error) {
	for _, name := range names {
		err = errors.Join(err, git.RemoveAll(w.path(name)), os.Mkdir(w.path(name), 0o700))
	}
	return err
}

// walkCache visits everything in the cache, with a mark that changes when a
// file is written, whatever is then done to its times.
func (w *workspace) walkCache(visit func(name, mark string) error) error {
	top := w.path("cache")
	return filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case path == top && errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || path == top:
			return err
		case entry.IsDir():
			return visit(path[len(top)+1:], "folder")
		}
		return visit(path[len(top)+1:], changeMark(path))
	})
}

func (w *workspace) seal() error {
	if w.sealed {
		return nil
	}
	marks := map[string]string{}
	err := w.walkCache(func(name, mark string) error {
		marks[name] = mark
		return nil
	})
	list, _ := json.Marshal(marks)
	w.sealed = true
	if err = errors.Join(err, os.RemoveAll(w.path("seal"))); err != nil {
		return err
	}
	return errors.Join(disk.WriteCache(w.path("seal"), list), os.RemoveAll(w.path("clean")))
}

// unseal takes the cache back to what it held when it was sealed.
func (w *workspace) unseal() error {
	w.sealed = false
	if _, err := os.Stat(w.path("clean")); err == nil {
		return nil
	}
	var marks map[string]string
	list, _ := os.ReadFile(w.path("seal"))
	_ = json.Unmarshal(list, &marks) // with no list, nothing stays
	err := w.walkCache(func(name, mark string) error {
		if marks[name] == mark && mark != "" {
			delete(marks, name)
			return nil
		}
		if err := git.RemoveAll(filepath.Join(w.path("cache"), name)); err != nil || mark != "folder" {
			return err
		}
		return fs.SkipDir
	})
	// Tools make again what is missing, but not one file of an unpacked dependency.
	for name := range marks {
		if strings.HasPrefix(name, "go/pkg/mod/") && !strings.HasPrefix(name, "go/pkg/mod/cache/") || strings.HasPrefix(name, "cargo/registry/src/") {
			err = errors.New("a dependency was altered")
		}
	}
	if err != nil {
		if err := git.RemoveAll(w.path("cache")); err != nil {
			return err
		}
	}
	return os.WriteFile(w.path("clean"), nil, 0o600)
}
