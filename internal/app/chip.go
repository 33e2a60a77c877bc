package app

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"steersman/internal/chip"
	"steersman/internal/fault"
	"steersman/internal/pipeline"
	"steersman/internal/policy"
	"steersman/internal/text"
)

// Chip returns the chip in dir, on the caller's word. With no dir, it is the
// built-in chip and the repository's own. It may be used until the session
// closes, and heeds a new signature or policy at once.
func (s *Session) Chip(ctx context.Context, dir string) (*chip.Chip, error) {
	if dir != "" {
		return chip.Open(s.Path(dir))
	}
	return s.chipOver(ctx, chip.Builtin())
}

func (s *Session) chipOver(ctx context.Context, base *chip.Chip) (*chip.Chip, error) {
	repo, err := s.home()
	if err == nil {
		_, err = os.Stat(filepath.Join(repo.Root, chip.RepoDir))
	}
	if err != nil {
		return base, nil // there is no repository, or it has no chip
	}
	l, err := s.ledgerIfAny()
	if err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	return base.WithRepository(repo.Root, func(id, sha string) bool {
		inForce, err := policy.Peek(ctx, repo.Root, l)
		return err == nil && chip.Signatures{Root: repo.Root, Ledger: l}.Signed(ctx, inForce.Policy, id, sha)
	})
}

// ChipInput names a chip, and perhaps a skill and a perk in it.
type ChipInput struct {
	Chip  string `json:"-"` // a folder; "" for the usual chip
	Skill string `json:"skill"`
	Perk  string `json:"perk"`
}

// pick returns the named skill and perk, or all.
func (in ChipInput) pick(c *chip.Chip) ([]*chip.Skill, error) {
	if in.Skill == "" {
		return c.Skills(), nil
	}
	skill, problem := c.Find(in.Skill)
	if problem != nil {
		return nil, problem.Err()
	} else if in.Perk == "" {
		return []*chip.Skill{skill}, nil
	}
	_, perk, problem := c.Resolve(skill.ID, in.Perk)
	if problem != nil {
		return nil, problem.Err()
	}
	one := *skill
	one.Perks = []*chip.Perk{perk}
	return []*chip.Skill{&one}, nil
}

// Catalog lists what can be claimed.
var Catalog = offer(anyAgent, define("catalog", Anyone, func(ctx context.Context, s *Session, in ChipInput) (chip.Catalog, error) {
	c, err := s.Chip(ctx, in.Chip)
	if err != nil {
		return chip.Catalog{}, err
	}
	skills, err := in.pick(c)
	return chip.CatalogOf(skills), err
}))

// workbench returns the chip whose files the caller works on: every skill in
// the named folder, else in the repository's own, else the built-in ones.
func (s *Session) workbench(in ChipInput) (*chip.Chip, error) {
	if in.Chip != "" {
		return chip.Scan(s.Path(in.Chip))
	}
	repo, err := s.Repo()
	if err != nil {
		return chip.Builtin(), nil
	}
	own, err := chip.Scan(filepath.Join(repo.Root, chip.RepoDir))
	if errors.Is(err, os.ErrNotExist) {
		return chip.Builtin(), nil
	} else if err != nil || in.Skill == "" {
		return own, err
	}
	if _, problem := own.Find(in.Skill); problem != nil && problem.ID == "unknown_skill_perk" {
		return chip.Builtin(), nil
	}
	return own, nil
}

// Indexed says which skills have a new index.
type Indexed struct {
	Dir      string   `json:"dir"`
	Resealed []string `json:"resealed"`
}

// ChipIndex makes the indexes match the files. That trusts nothing.
var ChipIndex = define("chip index", Anyone, func(_ context.Context, s *Session, in ChipInput) (out Indexed, err error) {
	c, err := s.workbench(in)
	if err != nil {
		return out, err
	}
	if c.Dir == "" {
		return out, fault.Input("there is no such skill in %s/, and the built-in ones need no index", chip.RepoDir).
			Next("name a folder with --chip, or start a skill with `steer run cws-create scaffold`")
	}
	resealed, err := chip.Index(c.Dir, slices.DeleteFunc([]string{in.Skill}, func(id string) bool { return id == "" })...)
	return Indexed{c.Dir, append([]string{}, resealed...)}, err
})

// ChipVerified is the state of each skill.
type ChipVerified struct {
	OK     bool            `json:"ok"`
	Skills []SkillVerified `json:"skills"`
}

// SkillVerified is that of one.
type SkillVerified struct {
	Skill    string   `json:"skill"`
	SHA      string   `json:"skill_sha"`
	Problems []string `json:"problems"`
}

// Outcome refuses a chip with any problem.
func (v ChipVerified) Outcome() error {
	if v.OK {
		return nil
	}
	return fault.Refuse("some skills cannot be claimed").
		Next("if the changes are meant, `steer chip index`; for a repository's skill, an approver then runs `steer chip trust SKILL`")
}

// ChipVerify checks each skill's files against its index, its blueprint for
// deadlocks, and that it is listed or, in the repository's chip, signed.
var ChipVerify = define("chip verify", Anyone, func(ctx context.Context, s *Session, in ChipInput) (out ChipVerified, err error) {
	c, err := s.workbench(in)
	if err != nil {
		return out, err
	}
	var stale map[string]string
	if in.Chip != "" {
		stale, err = c.Unlisted()
	} else if c.Dir != "" {
		c, err = s.chipOver(ctx, &chip.Chip{})
	}
	if err != nil {
		return out, err
	}
	skills, err := in.pick(c)
	out = ChipVerified{true, []SkillVerified{}}
	add := func(id, sha string, problems ...string) {
		if why := stale[id]; why != "" && len(problems) == 0 {
			problems = []string{why}
		}
		delete(stale, id)
		out.OK, out.Skills = out.OK && len(problems) == 0, append(out.Skills, SkillVerified{id, sha, append([]string{}, problems...)})
	}
	for _, skill := range skills {
		add(skill.ID, skill.SHA, slices.Concat(skill.Drift, skill.Faults())...)
	}
	for id := range stale {
		if in.Skill == "" {
			add(id, "")
		}
	}
	return out, err
})

// ChipTestInput says which self-tests to run.
type ChipTestInput struct {
	ChipInput
	Confinement
	Strict bool `json:"strict"`
}

// ChipTested is how they ended.
type ChipTested struct {
	Tests  []pipeline.Tested `json:"tests"`
	Counts map[string]int    `json:"counts"`
	strict bool
}

// Outcome refuses a failure, and a run in which nothing passed.
func (t ChipTested) Outcome() error {
	switch {
	case t.Counts[pipeline.Failed] > 0:
		return fault.Refuse("%s failed", text.Count(t.Counts[pipeline.Failed], "self-test"))
	case t.Counts[pipeline.Passed] == 0 || t.strict && t.Counts[pipeline.Skipped] > 0:
		return fault.Refuse("%s did not run", text.Count(t.Counts[pipeline.Skipped], "self-test"))
	}
	return nil
}

// ChipTest runs self-tests, which need no approver's signature.
var ChipTest = define("chip test", Anyone, func(ctx context.Context, s *Session, in ChipTestInput) (out ChipTested, err error) {
	c, err := s.workbench(in.ChipInput)
	if err != nil {
		return out, err
	}
	skills, err := in.pick(c)
	if err != nil {
		return out, err
	}
	tester, own, err := s.tester(in.Confinement)
	if err != nil {
		return out, err
	}
	defer func() { err = errors.Join(err, tester.Close(), own.Close()) }()
	out = ChipTested{Counts: map[string]int{pipeline.Passed: 0, pipeline.Failed: 0, pipeline.Skipped: 0}, strict: in.Strict}
	for _, skill := range skills {
		if skill.Err != nil {
			return out, fault.Input("%s: %w", skill.ID, skill.Err)
		}
		for _, p := range skill.Perks {
			result := tester.Test(ctx, skill, p)
			out.Tests = append(out.Tests, result)
			out.Counts[result.Result]++
		}
	}
	return out, ctx.Err()
})

// ChipExportInput says where to write which skills; none for all.
type ChipExportInput struct {
	Chip   string   `json:"-"`
	To     string   `json:"to"`
	Skills []string `json:"skills"`
}

// ChipExport writes the verified skills out as a chip in cyberware's format.
var ChipExport = define("chip export", Anyone, func(ctx context.Context, s *Session, in ChipExportInput) (chip.Catalog, error) {
	c, err := s.Chip(ctx, in.Chip)
	if err == nil && len(in.Skills) > 0 {
		c, err = c.Subset(in.Skills)
	}
	if err != nil {
		return chip.Catalog{}, err
	}
	return chip.CatalogOf(slices.DeleteFunc(c.Skills(), func(s *chip.Skill) bool { return !s.Verified() })), c.Export(s.Path(in.To))
})
