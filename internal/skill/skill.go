// Package skill reads, lints and audits with Agent Skills.
//
// Most come as a pair of folders. Three files are written by hand, and Generated
// derives the rest:
//
//	NAME-author/SKILL.md               the craft
//	NAME-author/references/example.md  a document that passes
//	NAME-audit/rubric.yaml             the rules, each with an edit that breaks it
package skill

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"steersman/internal/fault"
	"steersman/internal/rubric"
	"steersman/skills"
)

// Dir is where a project keeps its own skills, and where `npx skills add` looks.
const Dir = "skills"

// The endings of a pair's two folders.
const (
	author  = "-author"
	auditor = "-audit"
)

// Shelf is a folder of skills.
type Shelf struct {
	fs.FS
	Dir string // on disk; "" for those in the binary
}

// BuiltIn returns the skills in the binary.
func BuiltIn() Shelf { return Shelf{FS: skills.Files} }

// OnDisk returns the skills in a folder of root, which need not exist. No link is followed out of root.
func OnDisk(root, folder string) Shelf {
	files, _ := fs.Sub(rootFS(root), folder) // callers name a plain folder
	return Shelf{files, filepath.Join(root, folder)}
}

type rootFS string

func (dir rootFS) Open(name string) (fs.File, error) {
	root, err := os.OpenRoot(string(dir))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if info, err := root.Stat(name); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a plain file")
	}
	return root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// Skill is a pair, or a folder that stands alone.
type Skill struct {
	Name   string
	Paired bool
	Shelf  Shelf
}

// Stem returns the name of the pair that a folder belongs to.
func Stem(folder string) string {
	if stem, ok := strings.CutSuffix(folder, author); ok {
		return stem
	}
	return strings.TrimSuffix(folder, auditor)
}

func (sh Shelf) has(file string) bool {
	_, err := fs.Stat(sh.FS, file)
	return err == nil
}

// Find takes the name of a pair, of either half, or of a single skill.
func (sh Shelf) Find(name string) (Skill, bool) {
	stem := Stem(name)
	switch {
	case strings.Contains(name, "/") || strings.HasPrefix(name, "."):
		return Skill{}, false
	case sh.has(name+author) || sh.has(name+auditor+"/rubric.yaml"):
		return Skill{name, true, sh}, true
	case stem != name && (sh.has(stem+author) || sh.has(stem+auditor+"/rubric.yaml")):
		return Skill{stem, true, sh}, true
	}
	return Skill{name, false, sh}, sh.has(name + "/SKILL.md")
}

// Library is shelves. A skill hides those of its name on later shelves.
type Library []Shelf

// Skills lists every skill, by name.
func (l Library) Skills() []Skill {
	found := map[string]Skill{}
	for _, sh := range slices.Backward(l) {
		entries, _ := fs.ReadDir(sh.FS, ".") // most projects have none
		for _, entry := range entries {
			if s, ok := sh.Find(entry.Name()); ok {
				found[s.Name] = s
			}
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b Skill) int { return cmp.Compare(a.Name, b.Name) })
}

// Choose takes the names of skills and packs, or "all".
func (l Library) Choose(names []string) (chosen []Skill, err error) {
	all := l.Skills()
	for _, name := range names {
		pack := slices.DeleteFunc(slices.Clone(all), func(s Skill) bool { return name != "all" && !strings.EqualFold(s.Card().Pack, name) })
		if len(pack) == 0 {
			one, err := l.Find(name)
			if err != nil {
				return nil, err
			}
			pack = append(pack, one)
		}
		chosen = append(chosen, pack...)
	}
	return chosen, nil
}

// Find is Shelf.Find, with an error that suggests a name.
func (l Library) Find(name string) (Skill, error) {
	name = strings.ToLower(name)
	for _, sh := range l {
		if s, ok := sh.Find(name); ok {
			return s, nil
		}
	}
	next := "steer skill list"
	for _, s := range l.Skills() {
		if len(name) > 2 && strings.Contains(s.Name, Stem(name)) {
			next = "did you mean " + s.Name + "? `steer skill list` has them all"
			break
		}
	}
	return Skill{}, fault.Input("no skill is named %q", name).Next("%s", next)
}

// Folders lists the skill's folders, the author's first.
func (s Skill) Folders() []string {
	if s.Paired {
		return []string{s.Name + author, s.Name + auditor}
	}
	return []string{s.Name}
}

func (s Skill) guideFile() string  { return s.Folders()[0] + "/SKILL.md" }
func (s Skill) rubricFile() string { return s.Name + auditor + "/rubric.yaml" }

// exampleFile is Markdown, unless a program makes the document.
func (s Skill) exampleFile() string {
	found, _ := fs.Glob(s.Shelf.FS, s.Name+author+"/references/example.*")
	return append(found, s.Name+author+"/references/example.md")[0]
}

// Written lists the files of a pair that a person writes.
func (s Skill) Written() []string {
	return []string{s.Shelf.where(s.guideFile()), s.Shelf.where(s.exampleFile()), s.Shelf.where(s.rubricFile())}
}

// Extension returns that of the documents which the skill makes.
func (s Skill) Extension() string { return path.Ext(s.exampleFile()) }

// where names a file of the shelf for a person.
func (sh Shelf) where(file string) string {
	if sh.Dir == "" {
		return path.Join(Dir, file)
	}
	return filepath.Join(sh.Dir, file)
}

// read returns a file as rubric.Text does.
func (sh Shelf) read(file string) (string, error) {
	f, err := sh.Open(file)
	if err != nil {
		return "", err
	}
	data, err := ReadLimited(f)
	if err != nil {
		return "", err
	}
	return rubric.Text(data)
}

func (sh Shelf) document(file string) (*rubric.Document, error) {
	text, err := sh.read(file)
	if err != nil {
		return nil, err
	}
	return rubric.Parse([]byte(text))
}

func (s Skill) unusable(file string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("it is missing")
	}
	return fault.Input("%s: %w", s.Shelf.where(file), err).Next("steer skill lint %s", s.Name)
}

// Guide returns the author's SKILL.md.
func (s Skill) Guide() (string, error) { return s.text(s.guideFile()) }

// Example returns a pair's worked example.
func (s Skill) Example() (string, error) { return s.text(s.exampleFile()) }

func (s Skill) text(file string) (string, error) {
	text, err := s.Shelf.read(file)
	if err != nil {
		return "", s.unusable(file, err)
	}
	return text, nil
}

// Card is what a skill's frontmatter says of it.
type Card struct {
	Description string `json:"description"`
	Version     string `json:"version"`
	Pack        string `json:"pack"`
	license     string
}

// DefaultPack is linked by install. OwnPack holds a project's skills that name no pack.
const (
	DefaultPack = "delivery"
	OwnPack     = "project"
)

// Card reads the frontmatter. What cannot be read is left empty, for Lint to report.
func (s Skill) Card() Card {
	c := Card{Pack: DefaultPack}
	if s.Shelf.Dir != "" {
		c.Pack = OwnPack
	}
	text, _ := s.Guide()
	front, err := rubric.ParseFront(text)
	if err != nil {
		return c
	}
	var metadata map[string]string
	if field, ok := front.Field("metadata"); ok {
		_ = field.Node.Decode(&metadata)
	}
	return Card{rubric.Fold(front.Text("description")), metadata["version"], cmp.Or(metadata["pack"], c.Pack), front.Text("license")}
}
