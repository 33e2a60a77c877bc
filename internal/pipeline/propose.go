package pipeline

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"steersman/internal/chip"
	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/sandbox"
)

// Proposal is a branch that changes the repository's chip and nothing else.
type Proposal struct {
	Skills []*chip.Skill // that it adds or changes

	objects        *git.Objects
	branch, commit string
	remote         string // "" where no pull request can be opened
}

// ReadProposal reads a branch as it now stands, into the empty folder scratch.
func ReadProposal(ctx context.Context, o *git.Objects, branch, scratch string) (*Proposal, error) {
	repo, p := o.Repo(), &Proposal{objects: o, branch: branch}
	var err error
	if p.commit, err = repo.Lookup(ctx, "refs/heads/"+branch); err != nil {
		return nil, err
	} else if p.commit == "" || strings.ContainsAny(branch, "~^:@") {
		return nil, fault.Input("there is no branch named %s", branch)
	}
	trunk, err := repo.Trunk(ctx)
	if err != nil {
		return nil, err
	} else if trunk == "" {
		return nil, fault.Input("the repository has no default branch to propose to")
	}
	// Every commit counts, since a push sends what a later one took back too.
	commits, err := repo.Range(ctx, trunk, p.commit)
	if err != nil {
		return nil, err
	}
	changes, err := o.Touched(ctx, commits)
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		if !strings.HasPrefix(change.Path, chip.RepoDir+"/") {
			return nil, fault.Refuse("%s also changes %s, which is no part of the chip", branch, change.Path).
				Next("move that to another branch, or push it to %s first", strings.TrimPrefix(strings.TrimPrefix(trunk, "refs/remotes/"), "refs/heads/"))
		}
	}
	if len(changes) > 0 {
		if err := o.Export(ctx, p.commit+":"+chip.RepoDir, scratch); err != nil {
			return nil, err
		}
	}
	c, err := chip.Scan(scratch)
	if err != nil {
		return nil, err
	}
	for _, s := range c.Skills() {
		if slices.ContainsFunc(changes, func(c git.Change) bool { return strings.HasPrefix(c.Path, chip.RepoDir+"/"+chip.Path(s.ID)+"/") }) {
			p.Skills = append(p.Skills, s)
		}
	}
	if len(p.Skills) == 0 {
		return nil, fault.Refuse("%s adds or changes no skill", branch)
	}
	if disk.Program("gh") != "" {
		if _, err := p.run(ctx, "gh", "auth", "status"); err == nil {
			p.remote, _ = p.run(ctx, "git", "remote", "get-url", "--push", "origin") // there may be none
		}
	}
	return p, nil
}

// run starts one of the human's own tools, with their settings and logins.
func (p *Proposal) run(ctx context.Context, args ...string) (string, error) {
	var stdout, stderr strings.Builder
	r, err := sandbox.Run(ctx, sandbox.Command{Args: args, Dir: p.objects.Repo().Root, Unconfined: true, Unset: git.Steering, Stdout: &stdout, Stderr: &stderr})
	if err != nil {
		return "", err
	} else if r.Exit != 0 {
		return "", fault.Refuse("%s failed: %s", args[0], tail(stderr.String()))
	}
	return strings.TrimSpace(stdout.String()), nil
}

// Effect says what the human's signature will set off.
func (p *Proposal) Effect() string {
	if p.remote == "" {
		return "Signing lets agents run this once the branch is merged."
	}
	return fmt.Sprintf("Signing pushes the branch to %q, opens its pull request, and lets agents run this once it is merged.", p.remote)
}

// Open commits the signatures to the branch and, where gh is set up, pushes
// just what was shown and opens the pull request.
func (p *Proposal) Open(ctx context.Context, signed chip.Files) (url, said string, err error) {
	commit, err := p.add(ctx, signed)
	if err != nil {
		return "", "", err
	}
	if p.remote == "" {
		return "", "The signature is on " + p.branch + ". No pull request was opened, since that takes a remote named origin and a logged-in gh: merge or push it yourself.", nil
	}
	if _, err := p.run(ctx, "git", "-c", "core.hooksPath="+os.DevNull, "push", "--quiet", "--no-follow-tags", "--", p.remote, commit+":refs/heads/"+p.branch); err != nil {
		return "", "", fault.Refuse("the signature is on %s, but %w", p.branch, err)
	}
	var ids []string
	body := "An approver has read and signed:\n"
	for _, s := range p.Skills {
		ids, body = append(ids, s.ID), body+fmt.Sprintf("\n- `%s` at `%s`", s.ID, s.SHA)
	}
	if url, err = p.run(ctx, "gh", "pr", "create", "--head="+p.branch, "--title=Grow the chip: "+strings.Join(ids, ", "), "--body="+body); err != nil {
		return "", "", fault.Refuse("%s is signed and pushed, but %w", p.branch, err)
	}
	return url, "Opened " + url, nil
}

// add fails if the branch has moved since it was read.
func (p *Proposal) add(ctx context.Context, files chip.Files) (string, error) {
	o := p.objects
	tree, err := o.Put(ctx, p.commit, files)
	if err != nil {
		return "", err
	}
	commit, err := o.Commit(ctx, tree, "Sign the skills of this branch\n", p.commit)
	if err != nil {
		return "", err
	}
	if err := o.Publish(ctx, commit, p.commit); err != nil {
		return "", err
	}
	checkout, err := o.Repo().CheckedOut(ctx, p.branch)
	if err == nil && checkout != nil {
		err = o.Advance(ctx, checkout, p.commit, commit)
	}
	if err != nil {
		return "", err
	}
	return commit, o.Repo().MoveBranch(ctx, p.branch, commit, p.commit, "steer chip propose")
}
