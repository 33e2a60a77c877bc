package chip

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	content "steersman/chip"
)

// Draft is the part of a skill that takes thought. Files makes the rest.
type Draft struct {
	ID      string `yaml:"-"`
	Title   string
	Summary string
	Perks   []PerkDraft
}

// PerkDraft is the same for a perk.
type PerkDraft struct {
	ID, Summary string
	Limits      string // what it does not do
	Destructive bool
	Steps       []string // by default one, named skill_perk
	Requires    []string
	Hosts       []string
	Inputs      map[string]Input
	Outputs     []string          // below the record store; the last stands for the run
	Test        Case              // its self-test
	Fixture     map[string]string // the files that the test starts from
	Script      string            // of every step; by default a call of `steer perk STEP`
}

var builtin = sync.OnceValue(func() *Chip {
	c := &Chip{skills: map[string]func() *Skill{}}
	sources, _ := fs.Glob(content.Drafts, "*/*.yaml") // the pattern is well formed
	for _, source := range sources {
		id := strings.Replace(strings.TrimSuffix(source, ".yaml"), "/", ":", 1)
		c.skills[id] = sync.OnceValue(func() *Skill {
			d := Draft{ID: id}
			f, err := content.Drafts.Open(source)
			if err == nil {
				decoder := yaml.NewDecoder(f)
				decoder.KnownFields(true)
				err = decoder.Decode(&d)
			}
			if err != nil {
				panic(fmt.Errorf("%s: %w", source, err))
			}
			return parse(id, BuiltIn, d.Files())
		})
	}
	return c
})

// Builtin returns the chip that is part of steer.
func Builtin() *Chip { return builtin() }

// Files returns the whole skill, with its index.
func (d Draft) Files() Files {
	name := Name(d.ID)
	files, list := Files{}, perkList{Skill: name}
	var ids []string
	var table strings.Builder
	for _, p := range d.Perks {
		list.Perks, ids = append(list.Perks, p.addTo(files, name)), append(ids, p.ID)
		fmt.Fprintf(&table, "- `%s`: %s\n", p.ID, p.Summary)
	}
	files[perksFile] = encode(list)
	files[blueprintFile] = encode(Blueprint{
		Schema: "lpp/v0.2.0", ID: name, Name: d.Title, Description: d.Summary, Entry: "ready",
		States: map[string]State{
			"ready": {"A perk is claimed."}, "prepared": {"Its values fit the contract."},
			"verified": {"Its scripts match the plan."}, "executed": {"Its steps have run."},
		},
		Terminals:   map[string]State{"executed": {}},
		Transitions: []Transition{{"ready", "prepared", "bind"}, {"prepared", "verified", "verify"}, {"verified", "executed", "run"}},
	})
	files["SKILL.md"] = fmt.Appendf(nil, "---\nskill: %s\nname: %q\nperks: [%s]\n---\n\n# %s\n\n%s\n\n`steer catalog %s PERK` lists a perk's keys.\n\n%s",
		name, d.Title, strings.Join(ids, ", "), d.Title, d.Summary, d.ID, &table)
	files.Seal(name)
	return files
}

// With returns the files of the skill with one more perk, and a new index.
func (s *Skill) With(p PerkDraft) (Files, error) {
	files := s.Files()
	var list map[string]any // so that fields unknown to steer stay
	if err := files.decode(perksFile, &list); err != nil {
		return nil, err
	}
	perks, _ := list["perks"].([]any)
	list["perks"] = append(perks, p.addTo(files, Name(s.ID)))
	files[perksFile] = encode(list)
	if page, ok := files["SKILL.md"]; ok {
		files["SKILL.md"] = fmt.Appendf(slices.Clip(page), "- `%s`: %s\n", p.ID, p.Summary)
	}
	files.Seal(Name(s.ID))
	return files, nil
}

func (p PerkDraft) addTo(files Files, skill string) perkListed {
	dir, steps := "perks/"+p.ID+"/", p.Steps
	if steps == nil {
		steps = []string{strings.ReplaceAll(skill, "-", "_") + "_" + p.ID}
	}
	contract := Contract{Tool: steps[len(steps)-1], Inputs: map[string]Input{}, Outputs: map[string]Output{}, Hosts: p.Hosts}
	contract.Checks.ExitZero = true
	for _, name := range p.Outputs {
		contract.Checks.OutputExists = "${" + RecordVariable + "}/" + name
		contract.Outputs[name] = Output{contract.Checks.OutputExists, "file"}
	}
	env, tools := map[string]string{}, map[string]any{}
	for key, in := range p.Inputs {
		if in.Type = cmp.Or(in.Type, "string"); in.NamedAsPath(key) && !secretWord(key) {
			in.Grants = GrantNone
		}
		contract.Inputs[key], env[key] = in, "${"+key+"}"
	}
	for _, step := range steps {
		tools[step] = map[string]any{"binary": "bash", "params": append([]string{}, slices.Sorted(maps.Keys(env))...)}
		files[dir+"src/"+step+".sh"] = []byte(cmp.Or(p.Script, "#!/usr/bin/env bash\nexec \"${"+SteerVariable+":-steer}\" perk "+step+"\n"))
	}
	for name, data := range p.Fixture {
		files[dir+"test/fixture/"+name] = []byte(data)
	}
	p.Test.Perk = p.ID
	files[dir+caseFile], files[dir+contractFile] = encode(p.Test), encode(contract)
	files[dir+manifestoFile] = encode(map[string]any{
		"_perk": p.ID, "sequence": steps, "tools": tools, "env": env, "requires": append([]string{}, p.Requires...),
	})
	files[dir+metadataFile] = encode(map[string]any{"perk": p.ID, "summary": p.Summary, "destructive": p.Destructive, "limitation": p.Limits})
	return perkListed{ID: p.ID, Summary: p.Summary, Destructive: p.Destructive, Tools: steps}
}
