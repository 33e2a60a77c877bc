package install

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"steersman/skills"
)

// Every skill is vendored in a folder that git ignores. A link to there would
// dangle in a fresh clone or worktree, so those that clients should see have a
// committed copy in the folder that most of them read, and links lead to that.
const (
	vendoredSkills = ".cyberos/cuo/skills"
	sharedSkills   = ".agents/skills"
)

// ownMark is in the front matter of a skill that install may replace.
const ownMark = "managed-by: steer"

// skillParts returns the files under name, which may be ".", as they stand in dir.
func skillParts(dir, name, what string) (parts []part) {
	_ = fs.WalkDir(skills.Files, name, func(file string, _ fs.DirEntry, _ error) error { // embedded, so it cannot fail
		if data, err := skills.Files.ReadFile(file); err == nil {
			parts = append(parts, wholeFile(path.Join(dir, file), what, string(data)))
		}
		return nil
	})
	return parts
}

// owner says whose a skill's folder or link is.
type owner int

const (
	nobody owner = iota
	steer
	cyberOS
	user
)

func (p *Plan) ownerOf(dir string) owner {
	if _, err := os.Lstat(p.abs(dir)); err != nil {
		return nobody
	}
	skill, _ := p.read(path.Join(dir, "SKILL.md")) // one that cannot be read is not ours
	switch {
	case strings.HasPrefix(p.real(dir), ".cyberos/") || exists(p.abs(path.Join(dir, ".cyberos-owned"))):
		return cyberOS
	case bytes.Contains(skill, []byte(ownMark)) || skill == nil && p.real(dir) == p.place(sharedSkills, path.Base(dir)):
		return steer
	}
	return user
}

// place is real for an entry that may itself be a link.
func (p *Plan) place(dir, name string) string {
	if dir = p.real(dir); dir == "" {
		return ""
	}
	return path.Join(dir, name)
}

// replaced is where CyberOS's links and copies of a skill wait for an uninstall.
const replaced = ".cyberos/replaced"

func setAside(name string) step {
	aside := path.Join(replaced, name)
	return func(root *os.Root) error {
		return errors.Join(root.RemoveAll(aside), root.MkdirAll(path.Dir(aside), 0o777), root.Rename(name, aside))
	}
}

func bringBack(name string) step {
	aside := path.Join(replaced, name)
	return func(root *os.Root) error {
		_, missing := root.Lstat(aside)
		if _, free := root.Lstat(name); missing != nil || free == nil {
			return nil
		}
		return errors.Join(root.MkdirAll(path.Dir(name), 0o777), root.Rename(aside, name))
	}
}

// putSkill plans the shared copy of a skill, and each client's link to it.
func (p *Plan) putSkill(name string, clients []*Client) error {
	shared := p.place(sharedSkills, name)
	parts := skillParts(path.Dir(shared), name, "the skill "+name)
	switch owner := p.ownerOf(shared); {
	case shared == "":
		p.note("%s is left alone, because it links out of the repository.", sharedSkills)
		return nil
	case owner == user:
		p.note("%s is not steer's, so it stays as it is.", shared)
		parts = nil
	case owner == cyberOS:
		p.first = append(p.first, setAside(shared))
		for _, part := range parts {
			p.files = append(p.files, &file{path: part.path})
		}
	}
	if err := p.put(parts...); err != nil {
		return err
	}
	linked := map[string]bool{shared: true, "": true}
	for _, c := range clients {
		if link := p.place(c.skills, name); c.skills != "" && !linked[link] {
			linked[link] = true
			p.putLink(link, shared, "the skill, for "+c.Title)
		}
	}
	return nil
}

func (p *Plan) putLink(link, shared, what string) {
	switch p.ownerOf(link) {
	case steer:
		return
	case user:
		if p.real(link) != p.real(shared) {
			p.note("%s is not steer's, so it stays as it is.", link)
		}
		return
	case cyberOS:
		p.first = append(p.first, setAside(link))
	}
	p.change(link, what, Create)
	p.last = append(p.last, func(root *os.Root) error {
		target, err := filepath.Rel(path.Dir(link), shared)
		if err == nil {
			err = root.MkdirAll(path.Dir(link), 0o777)
		}
		if err != nil {
			return err
		}
		return root.Symlink(target, link)
	})
}

// takeSkill plans the removal of what putSkill makes.
func (p *Plan) takeSkill(name string) error {
	shared := p.place(sharedSkills, name)
	if shared == "" {
		return nil
	}
	gone := map[string]bool{shared: true, "": true}
	for _, c := range Clients {
		if link := p.place(c.skills, name); c.skills != "" && !gone[link] && p.real(link) == shared && p.ownerOf(link) == steer {
			gone[link] = true
			p.change(link, "the skill, for "+c.Title, Remove)
			p.first, p.last = append(p.first, removal(link)), append(p.last, bringBack(link))
		}
	}
	if p.ownerOf(shared) != steer {
		return nil
	}
	p.last = append(p.last, bringBack(shared))
	return p.take(skillParts(path.Dir(shared), name, "the skill "+name)...)
}
