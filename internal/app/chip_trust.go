package app

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"steersman/internal/chip"
	"steersman/internal/fault"
	"steersman/internal/pipeline"
	"steersman/internal/ship"
	"steersman/internal/verdict"
)

// TrustInput is a decision on a skill of the repository's own.
type TrustInput struct {
	Name   string `json:"name"` // the skill or, for a proposal, the branch
	Reason string `json:"reason"`
	Revoke bool   `json:"revoke"`
}

// Trusted says what was signed.
type Trusted struct {
	Skills      map[string]string `json:"skills"` // their hashes
	PullRequest string            `json:"pull_request,omitempty"`
	Said        string            `json:"message"`
}

// signSkills shows the skills, has the person sign each, and returns the signed files.
func signSkills(ctx context.Context, p *ship.Project, skills []*chip.Skill, in TrustInput, then string) (Trusted, chip.Files, error) {
	out, files := Trusted{Skills: map[string]string{}}, chip.Files{}
	if p.Ledger == nil {
		return out, nil, fault.Input("steer is not set up in this checkout").Next("steer install")
	}
	decision, reason := verdict.Approved, cmp.Or(in.Reason, "reviewed")
	for _, s := range skills {
		if in.Revoke {
			decision, reason = verdict.Rejected, cmp.Or(in.Reason, "revoked")
			continue
		}
		if faults := append(s.Faults(), s.Drift...); len(faults) > 0 {
			return out, nil, fault.Refuse("%s is not whole: %s", s.ID, strings.Join(faults, "; ")).Next("mend it, and run `steer chip index`")
		}
		p.Desk.Person.Show(reviewSkill(s))
	}
	p.Desk.Person.Show(then + "\n")
	signer, err := p.Desk.Unlock(p.Policy.Keys())
	if err != nil {
		return out, nil, err
	}
	for _, s := range skills {
		v, err := signer.Sign(chip.Statement(p.Policy.Policy, s, decision, reason))
		if err == nil {
			files[chip.SignedFile(s.ID)], err = chip.Signatures{Ledger: p.Ledger}.Record(ctx, v)
		}
		if err != nil {
			return out, nil, err
		}
		out.Skills[s.ID] = s.SHA
	}
	return out, files, nil
}

// ChipTrust signs that a skill may run as its files now stand, or that it may no longer.
var ChipTrust = onProject("chip trust", Human, func(ctx context.Context, p *ship.Project, in TrustInput) (Trusted, error) {
	own, err := chip.Scan(filepath.Join(p.Repo.Root, chip.RepoDir))
	if err != nil {
		return Trusted{}, err
	}
	s, problem := own.Find(in.Name)
	if problem != nil {
		return Trusted{}, fault.Input("in %s/: %s", chip.RepoDir, problem).Next("steer chip verify")
	}
	then, state := "Signing lets agents run it, as it is shown.", "verified"
	if in.Revoke {
		then, state = "Signing stops agents from running "+s.ID+".", "no longer verified"
	}
	out, files, err := signSkills(ctx, p, []*chip.Skill{s}, in, then)
	if err != nil {
		return out, err
	}
	out.Said = fmt.Sprintf("%s is %s. Commit %s, so that this holds in other clones.", s.ID, state, chip.SignedFile(s.ID))
	return out, chip.Signatures{Root: p.Repo.Root}.File(s.ID, files[chip.SignedFile(s.ID)])
})

// ChipPropose signs the skills that a branch changes, and opens its pull request.
var ChipPropose = onProject("chip propose", Human, func(ctx context.Context, p *ship.Project, in TrustInput) (out Trusted, err error) {
	objects, err := p.Objects(ctx)
	if err != nil {
		return out, err
	}
	scratch, err := os.MkdirTemp("", "steer-chip-")
	if err != nil {
		return out, err
	}
	defer os.RemoveAll(scratch)
	proposal, err := pipeline.ReadProposal(ctx, objects, in.Name, scratch)
	if err != nil {
		return out, err
	}
	out, files, err := signSkills(ctx, p, proposal.Skills, in, proposal.Effect())
	if err != nil {
		return out, err
	}
	out.PullRequest, out.Said, err = proposal.Open(ctx, files)
	return out, err
})
