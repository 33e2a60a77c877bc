package check

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/home"
	"steersman/internal/text"
)

// How long results are kept. A red one may be the machine's fault, such as a
// package that the user then installs, so it is soon measured again.
const (
	lifeOfGreen = 14 * 24 * time.Hour
	lifeOfRed   = time.Hour
)

// shelf is one repository's folder in the user's cache. No command that a
// check runs can reach its results.
type shelf string

func shelfOf(repo *git.Repo) shelf {
	return shelf(filepath.Join(home.Cache(), "check", digest(repo.Common)[:16]))
}

func (s shelf) path(names ...string) string {
	return filepath.Join(append([]string{string(s)}, names...)...)
}

type record[T any] struct {
	Until time.Time
	Value T
}

// load reports whether there is a whole record that has not expired.
func (s shelf) load(key string, into any) bool {
	data, err := os.ReadFile(s.path("kept", key))
	r := record[any]{Value: into}
	return err == nil && json.Unmarshal(data, &r) == nil && time.Now().Before(r.Until)
}

func (s shelf) save(key string, value any, life time.Duration) error {
	data, err := json.Marshal(record[any]{time.Now().Add(life), value})
	if err != nil {
		return err
	}
	return disk.WriteCache(s.path("kept", key), data)
}

func (s shelf) drop(key string) { _ = os.Remove(s.path("kept", key)) } // it may never have been there

// noteAsked records the latest request, whose log is the one to show by default.
func (s shelf) noteAsked(key string) {
	if s.asked() != key {
		_ = disk.WriteCache(s.path("asked"), []byte(key)) // the check's own writes will say what is wrong
	}
}

func (s shelf) asked() string {
	key, _ := os.ReadFile(s.path("asked"))
	return string(key)
}

func (s shelf) busy(key string) bool {
	unlock, err := disk.TryLock(s.path("kept", key+".lock"))
	if err == nil {
		unlock()
	}
	return errors.Is(err, disk.ErrLocked)
}

// claim waits until no other process works on key. While it waits it says so,
// and passes on the holder's progress. What is written to the writer that it
// returns goes to show, and to those who wait in turn.
func (s shelf) claim(ctx context.Context, key string, show io.Writer, waiting string) (progress io.Writer, unlock func(), err error) {
	notes, shown := s.path("kept", key+".progress"), -1
	for {
		if unlock, err = disk.TryLock(s.path("kept", key+".lock")); !errors.Is(err, disk.ErrLocked) {
			break
		}
		said, _ := os.ReadFile(notes)
		if shown < 0 { // of the past, only the last line matters
			fmt.Fprintln(show, waiting)
			shown = bytes.LastIndexByte(bytes.TrimSpace(said), '\n') + 1
		}
		if len(said) > shown {
			_, _ = show.Write(said[shown:])
		}
		shown = len(said)
		select {
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
	if err != nil {
		return nil, nil, err
	}
	file, err := os.Create(notes)
	if err != nil {
		unlock()
		return nil, nil, err
	}
	release := unlock
	return io.MultiWriter(file, show), func() { _, _ = file.Close(), os.Remove(notes); release() }, nil
}

const logNameLength = 10

// writeLog gathers the output of a check's runs, and returns its name.
func (s shelf) writeLog(key string, outcomes []*outcome) (string, error) {
	var log []byte
	for _, o := range outcomes {
		part, _ := os.ReadFile(s.path("kept", o.Key+".log")) // a swept part is no reason to fail
		log = append(fmt.Appendf(log, "==== %s\n", o.title), part...)
	}
	return key[:logNameLength], disk.WriteCache(s.path("logs", key[:logNameLength]), log)
}

// Log returns the full output of the check that Evidence.Log names or, if name
// is "", of the repository's latest.
func Log(repo *git.Repo, name string) (string, error) {
	s := shelfOf(repo)
	if key := s.asked(); name == "" && len(key) > logNameLength {
		name = key[:logNameLength]
	}
	if len(name) == logNameLength && text.IsHex(name) {
		if log, err := os.ReadFile(s.path("logs", name)); !errors.Is(err, fs.ErrNotExist) {
			return string(log), err
		}
	}
	return "", fault.Input("no check of this repository has left %s", strings.TrimSpace("a log "+name)).Next("steer check")
}

// sweep removes, once a day, what has outlived its use: old results and
// compiled packages here, and the shelves of repositories that are no longer checked.
func (s shelf) sweep(now time.Time) {
	older := func(path string, age time.Duration) bool {
		info, err := os.Lstat(path)
		return err == nil && now.Sub(info.ModTime()) > age
	}
	mark := s.path("swept")
	if _, err := os.Stat(mark); err == nil && !older(mark, 24*time.Hour) || disk.WriteCache(mark, nil) != nil {
		return
	}
	for _, folder := range []string{"kept", "logs", "go", "work/0/go-base"} {
		_ = filepath.WalkDir(s.path(folder), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && older(path, lifeOfGreen) {
				_ = os.Remove(path)
			}
			return nil
		})
	}
	others, _ := filepath.Glob(filepath.Join(filepath.Dir(string(s)), "*", "swept"))
	for _, other := range others {
		if older(other, lifeOfGreen) && older(filepath.Join(filepath.Dir(other), "asked"), lifeOfGreen) {
			_ = git.RemoveAll(filepath.Dir(other))
		}
	}
}

// stamps holds a stamp for each file outside the tree that a result depends on.
type stamps map[string]string

func (s stamps) hold() bool {
	for path, stamp := range s {
		if stampOf(path) != stamp {
			return false
		}
	}
	return true
}

// allWithin, after a path, asks for a stamp of all that is under it.
const allWithin = "/..."

// A folder with more files than this is taken to have changed.
const mostStamped = 200_000

func stampWithin(top string) string {
	top, err := filepath.EvalSymlinks(top)
	if err != nil {
		return ""
	}
	var all []string
	_ = filepath.WalkDir(top, func(path string, _ fs.DirEntry, _ error) error {
		if all = append(all, path+stampOf(path)); len(all) > mostStamped {
			all = []string{time.Now().String()}
			return fs.SkipAll
		}
		return nil
	})
	return digest(all)
}

// stampOf changes when the file does, or when a folder's entries do. It is "" for no file.
func stampOf(path string) string {
	if top, ok := strings.CutSuffix(path, allWithin); ok {
		return stampWithin(top)
	}
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}
