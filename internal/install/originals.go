package install

import (
	"bytes"
	"encoding/json"
	"os"
	"path"
	"path/filepath"

	"steersman/internal/disk"
	"steersman/internal/git"
	"steersman/internal/text"
)

// originals remembers what each file held before install edited it. Taking
// steer's part out cannot tell an empty list that was there from one that install
// began; with this, a file that nobody has touched since gets its very bytes back.
type originals map[string]original

type original struct {
	Before []byte `json:"before"` // nil if there was no file
	After  string `json:"after"`  // digest of what install wrote
}

func originalsPath(repo *git.Repo) string { return filepath.Join(repo.Dir, "steer", "install.json") }

func readOriginals(repo *git.Repo) originals {
	var saved originals
	data, _ := os.ReadFile(originalsPath(repo)) // a clone has none, and does without
	if json.Unmarshal(data, &saved) != nil || saved == nil {
		return originals{}
	}
	return saved
}

// of returns what f held before, if it is as install left it.
func (o originals) of(f *file) (before []byte, untouched bool) {
	saved := o[f.path]
	return saved.Before, saved.After == text.SHA256(f.now)
}

// staleCopy reports whether f was left by an older steer, or by an install that was cut off.
func (p *Plan) staleCopy(f *file) bool {
	if !f.copied {
		return false
	}
	dir := path.Dir(f.path)
	for dir != "." && !disk.Exists(p.abs(path.Join(dir, "SKILL.md"))) {
		dir = path.Dir(dir)
	}
	guide, _ := p.read(path.Join(dir, "SKILL.md")) // one that cannot be read is not ours
	return len(f.now) == 0 || bytes.Contains(guide, []byte(ownMark))
}

// saveOriginals is a step that goes before any file is written.
func (p *Plan) saveOriginals(*os.Root) error {
	changed := false
	for _, f := range p.files {
		if bytes.Equal(f.want, f.now) || f.copied && f.now == nil {
			continue
		}
		before, untouched := p.saved.of(f)
		if !untouched && !p.staleCopy(f) {
			before = f.theirs
		}
		p.saved[f.path], changed = original{before, text.SHA256(f.want)}, true
	}
	data, err := json.Marshal(p.saved)
	if err != nil || !changed {
		return err
	}
	return disk.Write(originalsPath(p.repo), data, 0o600) // settings can hold secrets
}
