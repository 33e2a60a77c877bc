package app

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/install"
	"steersman/internal/rubric"
	"steersman/internal/skill"
	"steersman/internal/text"
)

// checkout returns the root of the caller's checkout or, outside one, their folder.
func (s *Session) checkout() string {
	if repo, err := s.Repo(); err == nil {
		return repo.Root
	}
	return s.Dir
}

// library holds the project's own skills, and then the built-in ones.
func (s *Session) library() skill.Library {
	return skill.Library{skill.OnDisk(s.checkout(), skill.Dir), skill.BuiltIn()}
}

func (s *Session) auditor(name string) (*skill.Auditor, error) {
	found, err := s.library().Find(name)
	if err != nil {
		return nil, err
	}
	return found.Auditor()
}

// SkillLintInput names skills, or gives their folders. With neither, it means the project's own.
type SkillLintInput struct {
	Skills []string `json:"skills"`
	Fix    bool     `json:"fix"`
}

// SkillLintOutput is what is wrong with some skills.
type SkillLintOutput struct {
	Skills   []string        `json:"skills"`
	Problems []skill.Problem `json:"problems"`
}

// Outcome refuses if any problem is more than a warning.
func (o SkillLintOutput) Outcome() error {
	if slices.ContainsFunc(o.Problems, func(p skill.Problem) bool { return p.Severity == rubric.Error }) {
		return fault.Refuse("the lint found %s", text.Count(len(o.Problems), "problem"))
	}
	return nil
}

// SkillLint checks skills, and with Fix first writes their generated parts.
var SkillLint = offer(onTheSpot, define("skill lint", Anyone, func(_ context.Context, s *Session, in SkillLintInput) (out SkillLintOutput, err error) {
	library := s.library()
	var chosen []skill.Skill
	if len(in.Skills) == 0 {
		if chosen = library[:1].Skills(); len(chosen) == 0 {
			return out, fault.Input("there are no skills in %s", library[0].Dir).Next("steer skill new NAME")
		}
	}
	for _, name := range in.Skills {
		found, err := s.skillsAt(library, name)
		if err != nil {
			return out, err
		}
		chosen = append(chosen, found...)
	}
	for _, one := range chosen {
		out.Skills = append(out.Skills, one.Name)
		if !in.Fix || one.Shelf.Dir == "" {
			continue
		}
		if a, err := one.Auditor(); err == nil { // the lint says why not
			if err := a.Generate(); err != nil {
				return out, err
			}
		}
	}
	out.Problems = library.Lint(chosen)
	for i, p := range out.Problems {
		out.Problems[i].Path = s.relative(p.Path)
	}
	return out, nil
}))

// skillsAt takes a skill's name, its folder, or a folder of skills.
func (s *Session) skillsAt(library skill.Library, name string) ([]skill.Skill, error) {
	found, err := library.Find(name)
	if err == nil {
		return []skill.Skill{found}, nil
	}
	dir := filepath.Clean(s.Path(strings.TrimSuffix(name, "SKILL.md")))
	if found, ok := skill.OnDisk(filepath.Dir(dir), ".").Find(filepath.Base(dir)); ok {
		return []skill.Skill{found}, nil
	}
	if all := (skill.Library{skill.OnDisk(dir, ".")}).Skills(); len(all) > 0 {
		return all, nil
	}
	return nil, err
}

// relative shortens a path that lies under the caller's folder.
func (s *Session) relative(path string) string {
	return strings.TrimPrefix(path, s.Dir+string(os.PathSeparator))
}

// SkillShowInput names a skill. With Paired, one that has no template and example is refused.
type SkillShowInput struct {
	Paired bool   `json:"paired"`
	Name   string `json:"name"`
}

// SkillRule is a rule, as an author needs to know it.
type SkillRule struct {
	ID       string          `json:"id"`
	Severity rubric.Severity `json:"severity"`
	Says     string          `json:"says"`
}

// SkillShowOutput is a whole skill. One that is no pair has only a guide.
type SkillShowOutput struct {
	Name string `json:"name"`
	skill.Card
	Guide    string      `json:"guide"`
	Template string      `json:"template,omitempty"`
	Example  string      `json:"example,omitempty"`
	Rules    []SkillRule `json:"rules,omitempty"`
}

// SkillShow reads a skill.
var SkillShow = offer(onTheSpot, define("skill show", Anyone, func(_ context.Context, s *Session, in SkillShowInput) (out SkillShowOutput, err error) {
	found, err := s.library().Find(in.Name)
	if err != nil {
		return out, err
	}
	out.Name, out.Card = found.Name, found.Card()
	if out.Guide, err = found.Guide(); err != nil || !found.Paired && !in.Paired {
		return out, err
	}
	a, err := found.Auditor()
	if err != nil {
		return out, err
	}
	for _, rule := range a.Rubric.Rules {
		out.Rules = append(out.Rules, SkillRule{rule.ID, rule.Severity, rubric.Fold(rule.Says)})
	}
	if out.Template, err = a.Template(); err != nil {
		return out, err
	}
	out.Example, err = a.Example()
	return out, err
}))

// SkillListInput may name one pack.
type SkillListInput struct {
	Pack string `json:"pack"`
}

// ListedSkill is a line of the library.
type ListedSkill struct {
	Name string `json:"name"`
	skill.Card
	Path    string   `json:"path"`    // of its first folder, from the top of the checkout
	Folders []string `json:"folders"` // the names by which clients know it
	Own     bool     `json:"own"`
	Linked  bool     `json:"linked"`
}

// SkillListOutput is sorted by name.
type SkillListOutput struct {
	Skills []ListedSkill `json:"skills"`
}

// SkillList lists the library.
var SkillList = offer(onTheSpot, define("skill list", Anyone, func(_ context.Context, s *Session, in SkillListInput) (out SkillListOutput, err error) {
	for _, one := range s.library().Skills() {
		listed := ListedSkill{Name: one.Name, Card: one.Card(), Folders: one.Folders(), Own: one.Shelf.Dir != ""}
		if listed.Path, listed.Linked = install.WhereIs(s.checkout(), one); in.Pack == "" || strings.EqualFold(in.Pack, listed.Pack) {
			out.Skills = append(out.Skills, listed)
		}
	}
	if len(out.Skills) == 0 {
		return out, fault.Input("no pack is named %q", in.Pack).Next("steer skill list")
	}
	return out, nil
}))

// SkillNewInput names a new pair, and the one that it starts as a copy of.
type SkillNewInput struct {
	Name string `json:"name"`
	From string `json:"from"`
}

// SkillNewOutput lists the files to rewrite.
type SkillNewOutput struct {
	Name  string   `json:"name"`
	Files []string `json:"files"`
}

// SkillNew starts a pair of the project's own.
var SkillNew = offer(onTheSpot, define("skill new", Anyone, func(_ context.Context, s *Session, in SkillNewInput) (out SkillNewOutput, err error) {
	from, err := s.auditor(in.From)
	if err != nil {
		return out, err
	}
	made, err := skill.New(s.library()[0], in.Name, from)
	if err != nil {
		return out, err
	}
	for _, file := range made.Written() {
		out.Files = append(out.Files, s.relative(file))
	}
	out.Name = made.Name
	return out, nil
}))

// SkillLinkInput names packs or skills for clients to see or, with Unlink, to see no longer.
type SkillLinkInput struct {
	Names  []string `json:"names"`
	Unlink bool     `json:"unlink"`
}

// SkillLink puts skills where the project's clients look for them.
var SkillLink = define("skill link", Anyone, func(_ context.Context, s *Session, in SkillLinkInput) (*install.Report, error) {
	repo, err := s.home()
	if err != nil {
		return nil, err
	}
	chosen, err := s.library().Choose(in.Names)
	if err != nil {
		return nil, err
	}
	unlock, err := disk.Lock(repo.Private("install.lock"))
	if err != nil {
		return nil, err
	}
	defer unlock()
	plan, err := install.Link(repo, chosen, !in.Unlink)
	if err != nil {
		return nil, err
	}
	return &plan.Report, plan.Apply()
})
