// Package chip holds the reviewed skills that an agent may claim, in the format
// of cyberware's skill chip: their perks, contracts, hashes and plans.
//
// A Skill is a snapshot. Its hash, its plan and what Stage writes all come from
// the same bytes in memory, so nothing can change between the check and the run.
// docs/chip.md describes the format.
package chip

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"steersman/internal/fault"
)

// RepoDir is the folder of a repository's own chip.
const RepoDir = "skillChip"

// Origin says on whose word a skill is loaded.
type Origin string

// The origins.
const (
	BuiltIn    Origin = "built-in"
	Operator   Origin = "operator"
	Repository Origin = "repository"
)

// Chip is a set of skills. Which skills is settled when it is loaded; a skill's
// files are read when it is asked for, and again whenever they have changed.
// It may be used from many goroutines.
type Chip struct {
	Dir    string // "" if all of it is built in
	skills map[string]func() *Skill
}

// manifest is a chip's index.json.
type manifest struct {
	Chip      string   `json:"chip"`
	Version   int      `json:"version"`
	Cartridge any      `json:"cartridge"`
	Count     int      `json:"count"`
	Skills    []listed `json:"skills"`
	SHA       string   `json:"chip_sha"`
}

type listed struct {
	Skill     string `json:"skill"`
	Namespace string `json:"namespace"`
	SHA       string `json:"skill_sha"`
	Count     int    `json:"file_count"`
}

// Open loads the chip in a folder, on the operator's word.
func Open(dir string) (*Chip, error) {
	c, err := open(dir, Operator, true)
	if err == nil && len(c.skills) == 0 {
		return nil, fault.Input("%s holds no skill: no folder in it has a perks.json", dir)
	}
	return c, err
}

func open(dir string, origin Origin, byManifest bool) (*Chip, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	c, err := load(os.DirFS(dir), origin, byManifest)
	if err != nil {
		return nil, fault.Input("the chip in %s: %w", dir, err)
	}
	c.Dir = dir
	return c, nil
}

// load reads the skills that a chip's index lists, if byManifest and it has one, and otherwise all.
func load(fsys fs.FS, origin Origin, byManifest bool) (*Chip, error) {
	if _, err := fs.ReadDir(fsys, "."); err != nil {
		return nil, errors.Unwrap(err)
	}
	var ids []string
	m, err := readManifest(fsys)
	switch {
	case !byManifest || errors.Is(err, fs.ErrNotExist):
		ids = scan(fsys)
	case err != nil:
		return nil, err
	default:
		for _, s := range m.Skills {
			ids = append(ids, s.Skill)
		}
	}
	c := &Chip{skills: map[string]func() *Skill{}}
	for _, id := range ids {
		if !wellFormed(id) {
			return nil, fault.Input("%q cannot be a skill's id", id)
		}
		if _, err := fs.Stat(fsys, path.Join(Path(id), perksFile)); err == nil {
			c.skills[id] = watch(fsys, id, origin)
		}
	}
	return c, nil
}

func readManifest(fsys fs.FS) (m manifest, err error) {
	data, err := fs.ReadFile(fsys, indexFile)
	if err == nil {
		err = Files{indexFile: data}.decode(indexFile, &m)
	}
	for i, s := range m.Skills {
		if s.Namespace != "" && !strings.Contains(s.Skill, ":") {
			m.Skills[i].Skill = s.Namespace + ":" + s.Skill
		}
	}
	return m, err
}

func scan(fsys fs.FS) (ids []string) {
	for _, pattern := range []string{"*/" + perksFile, "*/*/" + perksFile} {
		found, _ := fs.Glob(fsys, pattern) // the patterns are well formed
		for _, file := range found {
			dir := path.Dir(file)
			if id := strings.Replace(dir, "/", ":", 1); wellFormed(id) && dir[0] != '.' && !slices.Contains(ids, path.Dir(dir)) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// watch returns a function that gives the skill as its files now stand.
func watch(fsys fs.FS, id string, origin Origin) func() *Skill {
	var mu sync.Mutex
	var last *Skill
	var lastStamp string
	return func() *Skill {
		names, stamp, err := survey(fsys, Path(id))
		mu.Lock()
		defer mu.Unlock()
		if err == nil && last != nil && stamp == lastStamp {
			return last
		}
		var files Files
		if err == nil {
			files, err = readFiles(fsys, Path(id), names)
		}
		if err != nil {
			return &Skill{ID: id, Origin: origin, Err: err, Drift: []string{"unreadable: " + err.Error()}}
		}
		last, lastStamp = parse(id, origin, files), stamp
		return last
	}
}

// Unsigned is the drift of a repository's skill whose hash no approver has signed.
const Unsigned = "unsigned: no approver has signed this hash"

// WithRepository returns c and the skills of the chip in the checkout at root,
// if it has one. They are verified only while signed says that an approver has
// signed their hash, and only then take the place of a skill of c's.
func (c *Chip) WithRepository(root string, signed func(id, sha string) bool) (*Chip, error) {
	dir := filepath.Join(root, RepoDir)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	// Signatures decide here, so a list that two branches fight over does not.
	own, err := open(dir, Repository, false)
	if err != nil {
		return nil, err
	}
	both := &Chip{Dir: own.Dir, skills: map[string]func() *Skill{}}
	maps.Copy(both.skills, c.skills)
	for id, get := range own.skills {
		both.skills[id] = func() *Skill {
			s := *get()
			if s.Verified() && !signed(id, s.SHA) {
				s.Drift = []string{Unsigned}
			}
			if under := c.skills[id]; under != nil && !s.Verified() {
				return under()
			}
			return &s
		}
	}
	return both, nil
}

// IDs returns the canonical ids of the skills, sorted.
func (c *Chip) IDs() []string { return slices.Sorted(maps.Keys(c.skills)) }

// Skills returns every skill, sorted by id.
func (c *Chip) Skills() []*Skill {
	var all []*Skill
	for _, id := range c.IDs() {
		all = append(all, c.skills[id]())
	}
	return all
}

// SHA is the chip_sha of the skills as they now stand.
func (c *Chip) SHA() string { return manifestOf(c.Skills()).SHA }

func manifestOf(skills []*Skill) manifest {
	m, sums := manifest{Chip: "skillChip", Version: 2, Cartridge: false, Count: len(skills), Skills: []listed{}}, map[string]string{}
	for _, s := range skills {
		m.Skills = append(m.Skills, listed{s.ID, Namespace(s.ID), s.SHA, len(s.sums)})
		sums[s.ID] = s.SHA
	}
	m.SHA = Digest(sums)
	return m
}

// Name returns a skill's id without its namespace.
func Name(id string) string { return id[strings.IndexByte(id, ':')+1:] }

// Namespace returns a skill's namespace, which is "" in a flat chip.
func Namespace(id string) string { return id[:max(0, strings.IndexByte(id, ':'))] }

// Path returns a skill's folder in its chip.
func Path(id string) string { return strings.Replace(id, ":", "/", 1) }

func segment(s string) bool {
	return s != "" && s != "." && s != ".." && !strings.ContainsAny(s, "/\\:\x00")
}

func wellFormed(id string) bool {
	return segment(Name(id)) && (Name(id) == id || segment(Namespace(id)))
}

// Find returns a skill by its canonical id, or by a bare name with one owner.
func (c *Chip) Find(id string) (*Skill, *Problem) {
	if !wellFormed(id) {
		return nil, &Problem{"ambiguous_skill_id", id, "a skill's id is NAME or NAMESPACE:NAME"}
	}
	var owners []*Skill
	if get := c.skills[id]; get != nil && Name(id) != id {
		return get(), nil
	}
	for other, get := range c.skills {
		if Name(other) == id {
			owners = append(owners, get())
		}
	}
	// What nobody has signed cannot take a name away.
	unsigned := func(s *Skill) bool { return s.Origin == Repository && !s.Verified() }
	if rest := slices.DeleteFunc(slices.Clone(owners), unsigned); len(rest) > 0 {
		owners = rest
	}
	if len(owners) == 0 {
		return nil, &Problem{"unknown_skill_perk", id, "the chip has no such skill"}
	} else if len(owners) == 1 {
		return owners[0], nil
	}
	var ids []string
	for _, s := range owners {
		if s.ID == id { // a flat skill has no longer name to go by
			return s, nil
		}
		ids = append(ids, s.ID)
	}
	slices.Sort(ids)
	return nil, &Problem{"ambiguous_skill_id", id, "name one of " + strings.Join(ids, ", ")}
}
