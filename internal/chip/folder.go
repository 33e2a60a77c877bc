package chip

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"steersman/internal/fault"
)

// Of returns a chip of one skill.
func Of(s *Skill) *Chip {
	return &Chip{skills: map[string]func() *Skill{s.ID: func() *Skill { return s }}}
}

// Subset returns a chip of just these skills, as they now stand. All must be verified.
func (c *Chip) Subset(ids []string) (*Chip, error) {
	part := &Chip{skills: map[string]func() *Skill{}}
	for _, id := range ids {
		s, problem := c.Find(id)
		if problem != nil {
			return nil, problem.Err()
		}
		if !s.Verified() {
			return nil, s.drifted().Err()
		}
		part.skills[s.ID] = func() *Skill { return s }
	}
	return part, nil
}

// Beyond lists the skills of c that are not verified, or whose content no
// verified skill of parent's has under the same id.
func (c *Chip) Beyond(parent *Chip) (ids []string) {
	for _, s := range c.Skills() {
		if get := parent.skills[s.ID]; get == nil || !s.Verified() {
			ids = append(ids, s.ID)
		} else if theirs := get(); !theirs.Verified() || theirs.SHA != s.SHA {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

// Export writes the verified skills, with an index, to a folder that is new or empty.
func (c *Chip) Export(dir string) error {
	if there, _ := os.ReadDir(dir); len(there) > 0 {
		return fault.Input("%s is not empty", dir).Next("name a new folder")
	}
	skills := slices.DeleteFunc(c.Skills(), func(s *Skill) bool { return !s.Verified() })
	for _, s := range skills {
		if err := s.files.Write(filepath.Join(dir, Path(s.ID))); err != nil {
			return err
		}
	}
	return Files{indexFile: encode(manifestOf(skills))}.Write(dir)
}

// Index rewrites the index of each named skill of the chip in dir, or of all,
// and then the chip's own. It returns the skills whose index changed.
func Index(dir string, ids ...string) (resealed []string, err error) {
	c, err := Scan(dir)
	if err != nil {
		return nil, err
	}
	if len(ids) == 0 {
		ids = c.IDs()
	}
	for _, id := range ids {
		s, problem := c.Find(id)
		if problem != nil {
			return nil, problem.Err()
		}
		if s.Err != nil {
			return nil, fault.Input("%s: %w", s.ID, s.Err)
		}
		if files := s.Files(); !s.Verified() {
			files.Seal(Name(s.ID))
			if err := (Files{indexFile: files[indexFile]}).Write(filepath.Join(dir, Path(s.ID))); err != nil {
				return nil, err
			}
			resealed = append(resealed, s.ID)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, indexFile)); err != nil && filepath.Base(dir) == RepoDir {
		return resealed, nil // a repository needs no list for its branches to fight over
	}
	return resealed, Files{indexFile: encode(manifestOf(c.Skills()))}.Write(dir)
}

// Scan loads every skill in a folder, listed or not, for those who work on it.
func Scan(dir string) (*Chip, error) { return open(dir, Operator, false) }

// Unlisted says, by skill, how the index of the chip's folder differs from what is there.
func (c *Chip) Unlisted() (map[string]string, error) {
	m, err := readManifest(os.DirFS(c.Dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fault.Input("the chip in %s: %w", c.Dir, err)
	}
	stale := map[string]string{}
	for id := range c.skills {
		stale[id] = "the chip's index does not list it, so it is not loaded"
	}
	for _, entry := range m.Skills {
		if get := c.skills[entry.Skill]; get == nil {
			stale[entry.Skill] = "the chip's index lists it, but it is not there"
		} else if delete(stale, entry.Skill); get().SHA != entry.SHA {
			stale[entry.Skill] = "the chip's index lists another hash for it"
		}
	}
	return stale, nil
}
