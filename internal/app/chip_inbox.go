package app

import (
	"context"
	"path/filepath"

	"steersman/internal/chip"
	"steersman/internal/fault"
	"steersman/internal/matter"
	"steersman/internal/ship"
	"steersman/internal/verdict"
)

// A verdict on such a matter names the skill and its hash, so it is itself the
// signature that `steer chip trust` would make.
var _ = onVerdict(verdict.Skill, matterKind{
	current: func(_ context.Context, p *ship.Project, m *matter.Matter) (matter.Question, error) {
		for _, s := range wholeSkills(p) {
			if s.ID == m.About {
				return skillQuestion(s), nil
			}
		}
		return matter.Question{}, fault.Refuse("%s is gone from %s/, or differs from its index", m.About, chip.RepoDir)
	},
	effect: fileSignature,
})

// wholeSkills returns the repository's skills that could be signed.
func wholeSkills(p *ship.Project) (whole []*chip.Skill) {
	own, err := chip.Scan(filepath.Join(p.Repo.Root, chip.RepoDir))
	if err != nil {
		return nil // mostly there is no chip; `steer chip verify` tells of a broken one
	}
	for _, s := range own.Skills() {
		if s.Verified() && len(s.Faults()) == 0 {
			whole = append(whole, s)
		}
	}
	return whole
}

func skillQuestion(s *chip.Skill) matter.Question {
	return matter.Question{
		Kind: verdict.Skill, About: s.ID, Title: "the skill " + s.ID, Subject: verdict.Subject{"skill": s.ID, "skill_sha": s.SHA},
		Text: reviewSkill(s) + "\nSigning lets agents run it, as it is shown.\n",
	}
}

// reviewSkill leaves out the files that a built-in skill of the same id has too.
func reviewSkill(s *chip.Skill) string {
	builtIn, _ := chip.Builtin().Find(s.ID)
	if builtIn != nil && builtIn.ID != s.ID {
		builtIn = nil
	}
	return s.Review(builtIn)
}

func fileSignature(ctx context.Context, p *ship.Project, m *matter.Matter) (string, error) {
	signatures := chip.Signatures{Root: p.Repo.Root, Ledger: p.Ledger}
	content, err := signatures.Record(ctx, *m.Verdict)
	if err != nil || m.Stale != "" {
		return "", err
	}
	return "Commit " + chip.SignedFile(m.About) + ", so that this holds in other clones.", signatures.File(m.About, content)
}

// askAboutSkills makes the inbox hold just those skills of the repository's
// chip on whose present hash no approver has decided.
func askAboutSkills(ctx context.Context, p *ship.Project) {
	if len(p.Policy.Chain) == 0 || p.Ledger == nil {
		return
	}
	// The inbox must open also where the store cannot be written.
	box, undecided := matters(p), map[string]bool{}
	for _, s := range wholeSkills(p) {
		if (chip.Signatures{Root: p.Repo.Root, Ledger: p.Ledger}).Decision(ctx, p.Policy.Policy, s.ID, s.SHA) != "" {
			continue
		}
		undecided[s.ID] = true
		if m, err := box.Ask(ctx, p.Actor, skillQuestion(s)); err == nil && m.Verdict != nil && m.State != matter.Waiting {
			_, _ = fileSignature(ctx, p, m) // a crash came between the verdict and its effect
		}
	}
	waiting, _ := box.Waiting(ctx)
	for _, m := range waiting {
		if m.Kind == verdict.Skill && !undecided[m.About] {
			_ = box.Withdraw(ctx, p.Actor, m.ID, "it was decided, changed or removed")
		}
	}
}
