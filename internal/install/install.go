// Package install sets a repository up. It merges and never replaces, and is
// safe to repeat.
package install

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/policy"
	"steersman/internal/task"
	"steersman/internal/text"
)

// Version is the release of steer that .cyberos/VERSION names.
const Version = "0.1.0"

// Report says what Run changed or, for a check, would change.
type Report struct {
	Changes []Change `json:"changes"`
	Check   bool     `json:"check"`
}

// Change is one file or folder.
type Change struct {
	Path string `json:"path"`
	What string `json:"what"`
}

// Outcome refuses a checked install that is not as it should be.
func (r *Report) Outcome() error {
	if r.Check && len(r.Changes) > 0 {
		return fault.Refuse("the install is missing, outdated or altered").Next("steer install")
	}
	return nil
}

// item is a file that install looks after. Want returns what it should hold,
// given what it holds, which is nil if it is absent.
type item struct {
	path, what string
	want       func(now []byte) ([]byte, error)
}

// Run makes the checkout's files what they should be or, with check, only compares them.
func Run(repo *git.Repo, inForce *policy.InForce, check bool) (*Report, error) {
	tasks := task.Open(repo.Root, repo.Private("tasks.lock"))
	items := []item{
		{".gitignore", "ignores .cyberos/ and .kybernetes/", withIgnoreBlock},
		{policy.File, "the policy", ifAbsent(func() ([]byte, error) { return firstPolicy(tasks, inForce) })},
	}
	if len(inForce.Chain) > 0 {
		items = append(items, item{policy.SignedFile, "the signed policy", ifAbsent(func() ([]byte, error) { return inForce.Chain.Marshal(), nil })})
	}
	if repo.Main() == repo.Root {
		items = append(items, item{".cyberos/VERSION", "version " + Version, func([]byte) ([]byte, error) { return []byte(Version + "\n"), nil }})
	}
	root, err := os.OpenRoot(repo.Root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	r := &Report{Changes: []Change{}, Check: check}
	for _, it := range items {
		now, err := root.ReadFile(it.path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fault.Input("%w", err)
		}
		want, err := it.want(now)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", it.path, err)
		}
		if bytes.Equal(want, now) {
			continue
		}
		r.Changes = append(r.Changes, Change{it.path, it.what})
		if check {
			continue
		}
		if err := disk.WriteIn(root, it.path, want, 0o666); err != nil {
			return nil, err
		}
	}
	if _, err := root.Stat(task.BacklogPath); err == nil {
		return r, nil
	}
	if r.Changes = append(r.Changes, Change{task.BacklogPath, "the index of tasks"}); check {
		return r, nil
	}
	return r, startBacklog(tasks)
}

func ifAbsent(content func() ([]byte, error)) func([]byte) ([]byte, error) {
	return func(now []byte) ([]byte, error) {
		if now != nil {
			return now, nil
		}
		return content()
	}
}

// startBacklog writes the index, with a row for each task that there is already.
func startBacklog(tasks *task.Folder) error {
	if _, err := tasks.Init(); err != nil {
		return err
	}
	// A sync also renumbers tasks that share an id, which is not install's to do.
	all, problems, err := tasks.List()
	if err == nil && len(all) > 0 && len(problems) == 0 {
		_, err = tasks.Sync(true, nil)
	}
	return err
}

// firstPolicy counts the tasks that are past a gate now as history.
func firstPolicy(tasks *task.Folder, inForce *policy.InForce) ([]byte, error) {
	if len(inForce.Chain) > 0 {
		return []byte(inForce.Chain.Last().Text), nil
	}
	all, _, err := tasks.List()
	if err != nil {
		return nil, err
	}
	var history []string
	for _, t := range all {
		if t.Status.PastGate() {
			history = append(history, t.ID)
		}
	}
	source, err := policy.Starter(history)
	return []byte(source), err
}

// withIgnoreBlock makes the managed block, whose markers are CyberOS's, list
// our folders. Whatever else a block that exists lists stays.
func withIgnoreBlock(now []byte) ([]byte, error) {
	const start, end = "# >>> cyberos (managed by steer) >>>", "# <<< cyberos <<<"
	if decoded, err := text.Decode(now); err != nil || !bytes.HasSuffix(now, []byte(decoded)) {
		return nil, fault.Input("git cannot read it, as it is not UTF-8").Next("save it as UTF-8")
	}
	source, eol := string(now), "\n"
	if strings.Contains(source, "\r\n") {
		eol = "\r\n"
	}
	block := regexp.MustCompile(`(?ms)^\x{feff}?# >>> cyberos [^\n]*>>>\r?$.*?^()` + end + `\r?$`)
	if !block.MatchString(source) {
		if source != "" && !strings.HasSuffix(source, "\n") {
			source += eol
		}
		source += start + eol + end + eol
	}
	at := block.FindStringSubmatchIndex(source)
	var missing string
	for _, folder := range []string{".cyberos/", ".kybernetes/"} {
		if !strings.Contains(source[at[0]:at[1]], "\n"+folder+eol) {
			missing += folder + eol
		}
	}
	return []byte(source[:at[2]] + missing + source[at[2]:]), nil
}
