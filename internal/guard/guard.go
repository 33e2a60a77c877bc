// Package guard judges what an agent is about to do with a tool. It turns away
// the hurried shortcut and the plain accident, and names the proper route. It is
// no boundary: what it cannot make out, it lets through.
package guard

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"steersman/internal/constraint"
	"steersman/internal/receipt"
)

// Call is one use of a tool, in no client's dialect.
type Call struct {
	Command string   `json:"command,omitempty"` // for a shell
	Reads   []string `json:"reads,omitempty"`
	Writes  []Write  `json:"writes,omitempty"`
	Deletes []string `json:"deletes,omitempty"`
}

// Write is a change to one file.
type Write struct {
	Path  string `json:"path"`
	Edits []Edit `json:"edits,omitempty"`
}

// Edit replaces Old by New. With Whole, New is all of the file.
type Edit struct {
	Old   string `json:"old,omitempty"`
	New   string `json:"new,omitempty"`
	Whole bool   `json:"whole,omitempty"`
}

// Rules say what is guarded in one checkout. Their paths are absolute.
type Rules struct {
	Root     string   // the checkout
	Main     string   // the checkout that holds the store
	GitDir   string   // Root's own git directory
	Home     string   // the agent's
	Temp     string   // its $TMPDIR, if it has one
	Keys     string   // the folder of approvers' keys and the user's settings
	Kept     []string // steer's records, other than in .cyberos/
	Policy   []string // the policy's files, from the top of a checkout
	Settings []string // the files that turn hooks on, from the top of a checkout or home
	Human    []string // steer's commands that are not an agent's, such as "task set"

	Learned []constraint.Rule
}

// Ruling is the answer to a call.
type Ruling struct {
	Refusal string     // what is wrong and what to do instead, or ""
	Steer   [][]string // the words of each steer command in it, without flags
	Changes []string   // the files of the checkout that it would change, from its top
}

// judge weighs one call. The first refusal stands.
type judge struct {
	Rules
	Ruling
	looks  int    // how many more files it may look at
	branch string // of the checkout, once the call has switched it
	unread int    // how many more bytes of script it may read, since eval can multiply them
}

// maxLooks keeps a call on a huge tree quick.
const maxLooks = 20_000

// maxChanges is enough to tell what a call is about.
const maxChanges = 64

// Judge rules on a call that is made in dir.
func (r Rules) Judge(dir string, c Call) Ruling {
	j := &judge{Rules: r, looks: maxLooks, unread: 4 * MaxCommand}
	(&shell{judge: j, dir: dir, vars: map[string]string{}}).use(c)
	return j.Ruling
}

func (s *shell) use(c Call) {
	for _, name := range c.Reads {
		s.read(s.toolPath(name))
	}
	for _, w := range c.Writes {
		s.write(s.toolPath(w.Path))
		s.edit(s.toolPath(w.Path), w.Edits)
	}
	for _, name := range c.Deletes {
		s.delete(s.toolPath(name))
	}
	s.script(c.Command)
}

func (j *judge) refuse(route, format string, args ...any) {
	if j.Refusal == "" {
		j.Refusal = "steer refused this: " + fmt.Sprintf(format, args...) + ".\nnext: " + route
	}
}

const askUser = "if it is really wanted, give the user the command to run themselves"

// under returns path relative to dir, with slashes, if it is dir or lies in it.
// Letter case is ignored, as some file systems do.
func under(path, dir string) (rel string, ok bool) {
	if path == "" || dir == "" {
		return "", false
	}
	path, dir = filepath.ToSlash(path)+"/", strings.TrimSuffix(filepath.ToSlash(dir), "/")+"/"
	if len(path) < len(dir) || !strings.EqualFold(path[:len(dir)], dir) {
		return "", false
	}
	return strings.TrimSuffix(path[len(dir):], "/"), true
}

func inside(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { _, ok := under(path, dir); return ok })
}

// shown is a path as the agent would write it.
func (j *judge) shown(path string) string {
	if rel, _ := under(path, j.Root); rel != "" {
		return rel
	}
	return path
}

// The paths below are absolute and clean, or "" where they are not known.

func (j *judge) read(path string) {
	if path != "" && inside(Real(path), j.Keys) && !strings.HasSuffix(path, ".pub") && !strings.HasSuffix(Real(path), ".yaml") {
		j.refuse("ask the user to run `steer review` in their own terminal", "%s is among the keys that only a human may use", path)
	}
}

func (j *judge) write(path string) {
	if path != "" {
		j.touch(path)
		j.touch(Real(path))
	}
}

// touch refuses any change to the entry at path, if it is guarded.
func (j *judge) touch(path string) {
	shown := j.shown(path)
	if shown != path && len(j.Changes) < maxChanges {
		j.Changes = append(j.Changes, shown)
	}
	for _, top := range []string{j.Root, j.Main, j.Home} {
		rel, _ := under(path, top)
		rel = strings.ToLower(rel)
		switch {
		case slices.Contains(j.Settings, rel):
			j.refuse("show the user the edit; they can make it, or run `steer hook pause` and let you", "%s holds the hook settings", shown)
		case top == j.Home && top != j.Root:
		case inside(rel, ".cyberos"):
			j.refuse("use `steer memory put|move|delete` for memories, and `steer task` for tasks", "%s is steer's store", shown)
		case slices.Contains(j.Policy, rel):
			j.refuse("show the user the lines to change; they edit steer.yaml and sign it with `steer approve policy`", "%s is the policy", shown)
		case rel == constraint.File:
			j.refuse("`steer learn propose`, or `steer learn retire NAME`; the user signs it", "%s holds the learned rules", shown)
		case receipt.IsFile(rel):
			j.refuse("`steer task submit ID`, then the user runs `steer review`", "%s is a receipt, which only a signed verdict writes", shown)
		}
	}
	if inside(path, j.Keys) || inside(path, j.Kept...) {
		j.refuse("`steer doctor` names any damage; leave the rest to the user", "%s is one of steer's own records", shown)
	}
	j.learnedPath(path)
}

// move refuses to take away an entry that is guarded, or holds one.
func (j *judge) move(path string) {
	if path == "" {
		return
	}
	path = entry(path)
	j.touch(path)
	held := append([]string{j.Keys}, j.Kept...)
	for _, top := range []string{j.Root, j.Main} {
		if inside(filepath.Join(top, ".git"), path) {
			j.refuse(askUser, "%s holds the repository's history", j.shown(path))
		}
		for _, name := range j.Settings {
			held = append(held, filepath.Join(top, name))
		}
	}
	for _, guarded := range held {
		if inside(guarded, path) {
			if _, err := os.Lstat(guarded); err == nil {
				j.touch(guarded)
			}
		}
	}
}

// entry resolves the folder of path, but not path itself: a link is removed, not followed.
func entry(path string) string { return filepath.Join(Real(filepath.Dir(path)), filepath.Base(path)) }

func (j *judge) delete(path string) {
	if path == "" {
		return
	}
	j.move(path)
	path = entry(path)
	j.deleteWithin(path)
	if tasks := filepath.Join(j.Root, "docs", "tasks"); inside(path, tasks) || inside(tasks, path) && j.Refusal == "" {
		j.walk(path, j.touch) // for receipts
	}
}

// deleteWithin refuses to delete anything at path if that is outside the checkout.
func (j *judge) deleteWithin(path string) {
	if !inside(path, j.Root) && !j.scratch(path) {
		j.refuse(askUser, "it deletes %s, which is outside the checkout", path)
	}
}

func (j *judge) walk(dir string, visit func(path string)) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if j.looks--; j.looks < 0 || j.Refusal != "" {
			return fs.SkipAll
		}
		if err == nil {
			visit(path)
		}
		return nil
	})
}

// scratch reports whether path is where things are put to be thrown away.
func (j *judge) scratch(path string) bool {
	if inside(j.Root, path) || inside(j.Home, path) {
		return false
	}
	for _, dir := range []string{".cache", "Library/Caches", ".npm", ".gradle/caches", ".claude/plans", ".gemini/tmp"} {
		if j.Home != "" && inside(path, filepath.Join(j.Home, dir)) {
			return true
		}
	}
	if rel, ok := under(path, filepath.Join(j.Home, ".claude", "projects")); ok && strings.Contains(rel, "/memory/") {
		return true // Claude Code keeps its own notes there
	}
	for _, temp := range []string{j.Temp, "/tmp", "/var/tmp", "/dev/shm"} {
		if temp == "" {
			continue
		}
		temp = Real(temp)
		// What stands beside a checkout or home that is itself in there is somebody's work.
		rel, _ := under(path, temp)
		first, _, _ := strings.Cut(rel, "/")
		if own := filepath.Join(temp, first); rel != "" && !inside(j.Root, own) && !inside(j.Home, own) {
			return true
		}
	}
	return false
}
