// Package pair keeps the files that follow from a loop's rows: the trust pair,
// for agents and people, and a hint for the hooks. None is ever read as truth.
package pair

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"steersman/internal/disk"
	"steersman/internal/git"
	"steersman/internal/loop"
	"steersman/internal/text"
)

const (
	// Folder, in a loop's checkout, holds a folder for each loop.
	Folder = ".kybernetes"
	// Edited ends the name under which a hand edit is set aside.
	Edited = ".edited"

	maxFile = 4 << 20
)

// Names returns the paths of a loop's pair, from the top of its checkout.
func Names(id string) [2]string {
	return [2]string{path.Join(Folder, id, "control.md"), path.Join(Folder, id, "verification.md")}
}

// stamp is what was last written for a loop.
type stamp struct {
	Version uint64
	Sums    [2]string
}

func stampFile(checkout *git.Repo, id string) string { return checkout.Private("loops", id+".json") }

func readStamp(checkout *git.Repo, id string) (s stamp) {
	data, _ := os.ReadFile(stampFile(checkout, id))
	_ = json.Unmarshal(data, &s) // without one, all is written anew
	return s
}

// Publish brings a loop's files in step with its stream at version. It returns
// those that had been edited by hand; their text is kept beside them.
func Publish(checkout *git.Repo, id string, l *loop.Loop, version uint64) (edited []string, err error) {
	root, err := os.OpenRoot(checkout.Root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if s := readStamp(checkout, id); s.Version == version && (l.Contract.NoFiles || sums(root, id) == s.Sums) {
		return nil, nil
	}
	unlock, err := disk.Lock(checkout.Private("loops", "lock"))
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := publishWatch(checkout, id, l); err != nil {
		return nil, err
	}
	before, now := readStamp(checkout, id), stamp{Version: version}
	if !l.Contract.NoFiles {
		found := sums(root, id)
		for i, page := range []string{Control(id, l), Verification(id, l)} {
			name := Names(id)[i]
			if now.Sums[i] = text.SHA256(page); found[i] == now.Sums[i] {
				continue
			}
			if found[i] != "" && found[i] != before.Sums[i] {
				if err := errors.Join(root.RemoveAll(name+Edited), root.Rename(name, name+Edited)); err != nil {
					return edited, err
				}
				edited = append(edited, name)
			}
			if err := write(root, name, page); err != nil {
				return edited, err
			}
		}
	}
	data, _ := json.Marshal(now) // a number and strings
	return edited, disk.WriteCache(stampFile(checkout, id), data)
}

// sums returns a digest of each file of the pair, or "" for one that is absent.
func sums(root *os.Root, id string) (found [2]string) {
	for i, name := range Names(id) {
		if data, err := disk.ReadPlain(root, name, maxFile); !errors.Is(err, fs.ErrNotExist) {
			found[i] = text.SHA256(data)
		}
	}
	return found
}

// write does not wait for the disk, since the page can be made again.
func write(root *os.Root, name, page string) error {
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	if _, err := root.Lstat(Folder + "/.gitignore"); err != nil { // or the pair would be part of the work that it describes
		if err := disk.WriteIn(root, Folder+"/.gitignore", []byte("*\n"), 0o666); err != nil {
			return err
		}
	}
	temp := strings.TrimSuffix(name, ".md") + ".new"
	if err := errors.Join(root.RemoveAll(temp), root.WriteFile(temp, []byte(page), 0o666)); err != nil {
		return err
	}
	return root.Rename(temp, name)
}

// Notice says what became of a hand edit.
func Notice(name string) string {
	return name + " was edited by hand, which changes nothing; the edit is kept as " + name + Edited
}
