package chip

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gowebpki/jcs"

	"steersman/internal/text"
)

// Limits on one skill, far above any that is written by hand.
const (
	maxFiles = 10_000
	maxBytes = 64 << 20
)

const indexFile = "index.json"

// Files is the content of a folder, by slash-separated path.
type Files map[string][]byte

// Hash is the protocol's hash of bytes: SHA-256 in lower-case hex.
func Hash(data []byte) string { return text.SHA256(data) }

// Digest is the protocol's hash of a value: that of its RFC 8785 JSON. It
// panics on a value that JSON cannot hold.
func Digest(v any) string {
	data, err := json.Marshal(v)
	if err == nil {
		data, err = jcs.Transform(data)
	}
	if err != nil {
		panic(err)
	}
	return Hash(data)
}

// unhashed reports whether the format leaves a file out of a skill's hash.
// Such a file is never staged, so it cannot take part in a run.
func unhashed(name string) bool {
	base := path.Base(name)
	return base == indexFile || base == ".DS_Store" || strings.HasSuffix(base, ".pyc") || strings.Contains("/"+name, "/__pycache__/")
}

func (f Files) hashes() map[string]string {
	sums := make(map[string]string, len(f))
	for name, data := range f {
		if !unhashed(name) {
			sums[name] = Hash(data)
		}
	}
	return sums
}

// index is a skill's index.json.
type index struct {
	Skill string            `json:"skill"`
	SHA   string            `json:"skill_sha"`
	Count int               `json:"file_count"`
	Files map[string]string `json:"files"`
}

// Seal writes the index of the skill whose files these are.
func (f Files) Seal(name string) {
	sums := f.hashes()
	f[indexFile] = encode(index{name, Digest(sums), len(sums), sums})
}

// drift lists how sums, whose digest is sha, differ from the skill's index.
func (f Files) drift(sums map[string]string, sha string) (found []string) {
	var stated index
	if f[indexFile] == nil {
		return []string{"missing: " + indexFile}
	} else if f.decode(indexFile, &stated) != nil {
		return []string{"changed: " + indexFile}
	}
	for _, name := range slices.Sorted(maps.Keys(stated.Files)) {
		if sum, ok := sums[name]; !ok {
			found = append(found, "missing: "+name)
		} else if sum != stated.Files[name] {
			found = append(found, "changed: "+name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		if _, ok := stated.Files[name]; !ok {
			found = append(found, "untracked: "+name)
		}
	}
	if found == nil && stated.SHA != sha {
		return []string{"changed: " + indexFile}
	}
	return found
}

// decode reads one of the files as JSON.
func (f Files) decode(name string, into any) error {
	data, ok := f[name]
	if !ok {
		return fmt.Errorf("%s is missing", name)
	}
	source, err := text.Decode(data)
	if err == nil {
		err = json.Unmarshal([]byte(source), into)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// encode lays v out for people to read. Every type that it is given is plain data.
func encode(v any) []byte { return []byte(text.JSON(v, "  ")) }

// Mode returns the permissions of a skill's file: a script is executable.
func Mode(data []byte) fs.FileMode {
	if bytes.HasPrefix(data, []byte("#!")) {
		return 0o777
	}
	return 0o666
}

// Write puts the files below dir.
func (f Files) Write(dir string) error {
	made := map[string]bool{}
	for name, data := range f {
		file := filepath.Join(dir, filepath.FromSlash(name))
		if parent := filepath.Dir(file); !made[parent] {
			if err := os.MkdirAll(parent, 0o777); err != nil {
				return err
			}
			made[parent] = true
		}
		if err := os.WriteFile(file, data, Mode(data)); err != nil {
			return err
		}
	}
	return nil
}

// survey lists the files below dir, with a stamp that changes when they do.
func survey(fsys fs.FS, dir string) (names []string, stamp string, err error) {
	var seen []byte
	var total int64
	err = fs.WalkDir(fsys, dir, func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		if name = strings.TrimPrefix(name, dir+"/"); name != indexFile && unhashed(name) {
			return nil
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is a link or a device, and a skill holds only plain files", name)
		}
		if total += info.Size(); len(names) == maxFiles || total > maxBytes {
			return fmt.Errorf("it has more than %d files or %d MiB", maxFiles, maxBytes>>20)
		}
		names = append(names, name)
		seen = fmt.Appendln(seen, name, info.Size(), info.ModTime().UnixNano(), changed(info))
		return nil
	})
	return names, string(seen), err
}

func readFiles(fsys fs.FS, dir string, names []string) (Files, error) {
	files, room := Files{}, int64(maxBytes)
	for _, name := range names {
		f, err := fsys.Open(path.Join(dir, name))
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(io.LimitReader(f, room))
		_ = f.Close() // it was only read
		if err != nil {
			return nil, err
		}
		files[name], room = data, room-int64(len(data))
	}
	return files, nil
}
