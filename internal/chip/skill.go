package chip

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"steersman/internal/text"
)

// The files of a skill and of a perk.
const (
	perksFile     = "perks.json"
	blueprintFile = "blueprint.json"
	accessFile    = "access.json"
	manifestoFile = "manifesto.json"
	metadataFile  = "metadata.json"
	contractFile  = "src/contracts.json"
	caseFile      = "test/case.json"
)

const maxDrift = 5

// Skill is one skill as its files stood at one moment. It never changes.
type Skill struct {
	ID        string // canonical
	Origin    Origin
	SHA       string   // of the files that were read, whatever the index says
	Drift     []string // up to five reasons why it is not verified
	Err       error    // why its perk list or blueprint cannot be read
	Perks     []*Perk
	Blueprint Blueprint
	Access    *Access // nil if it has no access.json

	files      Files
	sums       map[string]string
	structural []string
}

// Perk is one thing that a skill does.
type Perk struct {
	Skill       string // its skill's canonical id
	ID, Summary string
	Limits      string // what it does not do
	Destructive bool
	Tier        string   // as declared; may be empty
	Price       string   // credit_price, as written; may be empty
	Requires    []string // programs
	Contract    Contract
	Plan        Plan
	PlanSHA     string
	Err         error // why its contract or manifesto cannot be read
	PlanErr     error // why its steps cannot be run

	src                Files
	required, optional []string // its contract's keys
	planJSON           func() string
}

// PlanJSON returns the plan's encoding, on one line.
func (p *Perk) PlanJSON() string { return p.planJSON() }

type perkList struct {
	Skill string       `json:"skill"`
	Perks []perkListed `json:"perks"`
}

type perkListed struct {
	ID          string   `json:"id"`
	Summary     string   `json:"summary"`
	Destructive bool     `json:"destructive"`
	Tools       []string `json:"tools"`
	Tier        string   `json:"tier,omitempty"`
}

// Verified reports whether the skill may run.
func (s *Skill) Verified() bool { return len(s.Drift) == 0 }

// Files returns the skill's files. The map is the caller's; the bytes are not.
func (s *Skill) Files() Files { return maps.Clone(s.files) }

// Sources returns the files that a run of the perk is given, by the names in
// its plan. They must not be changed.
func (p *Perk) Sources() Files { return p.src }

// Name returns "skill/perk".
func (p *Perk) Name() string { return p.Skill + "/" + p.ID }

func parse(id string, origin Origin, files Files) *Skill {
	s := &Skill{ID: id, Origin: origin, files: files, sums: files.hashes()}
	s.SHA = Digest(s.sums)
	s.Drift = files.drift(s.sums, s.SHA)
	s.Drift = s.Drift[:min(len(s.Drift), maxDrift)]
	if _, ok := files[accessFile]; ok {
		if s.Access = new(Access); files.decode(accessFile, s.Access) != nil {
			s.Access = new(Access) // closed
		}
	}
	var list perkList
	s.Err = errors.Join(files.decode(perksFile, &list), files.decode(blueprintFile, &s.Blueprint))
	s.structural = s.Blueprint.Check()
	for _, entry := range list.Perks {
		if !segment(entry.ID) || s.Perk(entry.ID) != nil {
			s.Err = errors.Join(s.Err, fmt.Errorf("%s: the perk id %q is malformed, or listed twice", perksFile, entry.ID))
			continue
		}
		s.Perks = append(s.Perks, s.parsePerk(entry))
	}
	return s
}

// Perk returns a perk by its id, or nil.
func (s *Skill) Perk(id string) *Perk {
	if i := slices.IndexFunc(s.Perks, func(p *Perk) bool { return p.ID == id }); i >= 0 {
		return s.Perks[i]
	}
	return nil
}

func (s *Skill) parsePerk(entry perkListed) *Perk {
	dir := "perks/" + entry.ID + "/"
	p := &Perk{Skill: s.ID, ID: entry.ID, Summary: entry.Summary, Destructive: entry.Destructive, Tier: entry.Tier, src: Files{}}
	var manifesto struct{ Sequence, Requires, Credentials []string }
	var metadata struct {
		Price      Text `json:"credit_price"`
		Limitation Text
	}
	p.Err = errors.Join(s.files.decode(dir+manifestoFile, &manifesto), s.files.decode(dir+contractFile, &p.Contract), p.Contract.settle())
	if _, ok := s.files[dir+metadataFile]; ok {
		p.Err = errors.Join(p.Err, s.files.decode(dir+metadataFile, &metadata))
	}
	p.Price, p.Limits, p.Requires = string(metadata.Price), string(metadata.Limitation), manifesto.Requires
	p.Plan = Plan{
		Skill: s.ID, Perk: p.ID, SkillSHA: s.SHA, Snippets: map[string]string{},
		Sequence: append([]string{}, manifesto.Sequence...), Credentials: append([]string{}, manifesto.Credentials...),
	}
	for name, sum := range s.sums {
		if short, ok := strings.CutPrefix(name, dir+"src/"); ok && name != dir+contractFile {
			p.Plan.Snippets[short], p.src[short] = sum, s.files[name]
		}
	}
	if len(manifesto.Sequence) == 0 {
		p.PlanErr = errors.New("its manifesto lists no step")
	}
	for _, tool := range manifesto.Sequence {
		if _, ok := p.src[tool+".sh"]; !ok || !segment(tool) {
			p.PlanErr = cmp.Or(p.PlanErr, fmt.Errorf("the step %q has no script in %ssrc", tool, dir))
		}
	}
	p.Plan.Wrapper = wrapper(p.Plan.Sequence, p.Contract.Checks.OutputExists)
	p.PlanSHA, p.planJSON = p.Plan.SHA(), sync.OnceValue(func() string { return strings.TrimSpace(text.JSON(p.Plan, "")) })
	p.required, p.optional = p.Contract.Keys()
	return p
}

// Faults lists what keeps a skill's perks from being claimed, apart from drift.
func (s *Skill) Faults() []string {
	if s.Err != nil {
		return []string{s.Err.Error()}
	}
	faults := slices.Clone(s.structural)
	for _, p := range s.Perks {
		if err := cmp.Or(p.Err, p.PlanErr); err != nil {
			faults = append(faults, p.ID+": "+err.Error())
		}
	}
	return faults
}

// Catalog is the reply of GET /catalog.
type Catalog struct {
	Skills []CatalogSkill `json:"skills"`
	Count  int            `json:"count"`
}

// CatalogSkill is a skill in the catalog.
type CatalogSkill struct {
	Skill    string        `json:"skill"`
	Verified bool          `json:"verified"`
	SHA      string        `json:"skill_sha"`
	Drift    []string      `json:"drift"` // null if verified
	Origin   Origin        `json:"origin"`
	Perks    []CatalogPerk `json:"perks"`
}

// CatalogPerk is a perk in the catalog.
type CatalogPerk struct {
	ID          string  `json:"id"`
	Summary     string  `json:"summary"`
	Destructive bool    `json:"destructive"`
	Tier        *string `json:"tier"`
	Vars        struct {
		Required []string `json:"required"`
		Optional []string `json:"optional"`
	} `json:"vars"`
	Inputs map[string]Input `json:"inputs,omitempty"`
	Limits string           `json:"limitation,omitempty"`
	Output string           `json:"output,omitempty"`
}

// Catalog describes every skill.
func (c *Chip) Catalog() Catalog { return CatalogOf(c.Skills()) }

// CatalogOf describes these.
func CatalogOf(skills []*Skill) Catalog {
	catalog := Catalog{Skills: []CatalogSkill{}, Count: len(skills)}
	for _, s := range skills {
		catalog.Skills = append(catalog.Skills, s.Entry())
	}
	return catalog
}

// Entry describes one skill.
func (s *Skill) Entry() CatalogSkill {
	entry := CatalogSkill{s.ID, s.Verified(), s.SHA, s.Drift, s.Origin, []CatalogPerk{}}
	for _, p := range s.Perks {
		perk := CatalogPerk{ID: p.ID, Summary: p.Summary, Destructive: p.Destructive, Inputs: p.Contract.Inputs, Limits: p.Limits, Output: p.Contract.Main()}
		perk.Vars.Required, perk.Vars.Optional = p.Contract.Keys()
		if p.Tier != "" {
			perk.Tier = &p.Tier
		}
		entry.Perks = append(entry.Perks, perk)
	}
	return entry
}
