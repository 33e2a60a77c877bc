package install

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/skill"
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
		data, err := skills.Files.ReadFile(file)
		if err != nil {
			return nil //nolint:nilerr // a folder
		}
		content := string(data)
		if path.Base(file) == "SKILL.md" && !strings.Contains(content, ownMark) {
			content = strings.Replace(content, "\nmetadata:\n", "\nmetadata:\n  "+ownMark+"\n", 1)
		}
		part := wholeFile(path.Join(dir, file), what, content)
		part.folder = path.Join(dir, name)
		parts = append(parts, part)
		return nil
	})
	return parts
}

// byDefault lists the folders of the pack that every install links.
var byDefault = sync.OnceValue(func() (folders []string) {
	pack, _ := skill.Library{skill.BuiltIn()}.Choose([]string{skill.DefaultPack}) // it is built in
	for _, s := range pack {
		folders = append(folders, s.Folders()...)
	}
	return folders
})

// linked lists the built-in folders that clients should see: the default pack, and
// whatever Link has put there. The copies are their own record.
func (p *Plan) linked() (folders []string) {
	entries, _ := skills.Files.ReadDir(".")
	for _, entry := range entries {
		if name := entry.Name(); slices.Contains(byDefault(), name) || p.ownerOf(path.Join(sharedSkills, name)) == steer {
			folders = append(folders, name)
		}
	}
	return folders
}

// WhereIs returns a skill's first folder in a checkout, and whether clients see it.
func WhereIs(root string, s skill.Skill) (folder string, linked bool) {
	first := s.Folders()[0]
	if folder = path.Join(vendoredSkills, first); s.Shelf.Dir != "" {
		folder = path.Join(skill.Dir, first)
	}
	return folder, disk.Exists(filepath.Join(root, sharedSkills, first))
}

// Link plans that the checkout's clients see some skills or, if not on, that they do not.
func Link(repo *git.Repo, chosen []skill.Skill, on bool) (*Plan, error) {
	if !Governs(repo.Root) {
		return nil, fault.Input("steer is not set up in this checkout").Next("steer install")
	}
	p, seen := newPlan(repo), map[string]bool{}
	clients, _ := named(p.recorded()) // holds known names only
	p.Clients = Names(clients)
	for _, s := range chosen {
		for _, folder := range s.Folders() {
			var err error
			switch own := s.Shelf.Dir != ""; {
			case seen[folder]:
			case own && on:
				p.linkOwn(folder, clients)
			case own:
				p.unlinkOwn(folder)
			case on:
				err = p.putSkill(folder, clients)
			case slices.Contains(byDefault(), folder):
				p.note("The %s pack stays, because `steer install` always links it.", skill.DefaultPack)
			default:
				err = p.takeSkill(folder)
			}
			if seen[folder] = true; err != nil {
				return nil, err
			}
		}
	}
	return p, nil
}

// linkOwn links to a project's own skill, which is committed, so it needs no copy.
func (p *Plan) linkOwn(name string, clients []*Client) {
	target, done := p.real(path.Join(skill.Dir, name)), map[string]bool{"": true}
	for _, c := range append([]*Client{{Title: "most clients", skills: sharedSkills}}, clients...) {
		link := p.place(c.skills, name)
		if c.skills == "" || done[link] {
			continue
		}
		if done[link] = true; p.ownerOf(link) == steer {
			p.note("%s is the built-in skill; give yours another name to link it.", link)
		}
		p.putLink(link, target, "the skill, for "+c.Title)
	}
}

func (p *Plan) unlinkOwn(name string) {
	target, done := p.real(path.Join(skill.Dir, name)), map[string]bool{"": true}
	for _, c := range append([]*Client{{Title: "most clients", skills: sharedSkills}}, Clients...) {
		if link := p.place(c.skills, name); c.skills != "" && !done[link] && link != target && p.real(link) == target {
			done[link] = true
			p.change(link, "the skill, for "+c.Title, Remove)
			p.first = append(p.first, removal(link))
		}
	}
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
	guide, _ := p.read(path.Join(dir, "SKILL.md")) // one that cannot be read is not ours
	switch {
	case strings.HasPrefix(p.real(dir), ".cyberos/") || disk.Exists(p.abs(path.Join(dir, ".cyberos-owned"))):
		return cyberOS
	case bytes.Contains(guide, []byte(ownMark)) || len(guide) == 0 && p.real(dir) == p.place(sharedSkills, path.Base(dir)):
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
