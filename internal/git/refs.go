package git

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"steersman/internal/fault"
)

// user runs git in the user's own repository. Only commands that read or move
// refs may use it as it is, because its config can name programs.
func (r *Repo) user() invocation {
	return invocation{dir: r.Root, env: []string{"GIT_DIR=" + r.Dir, "GIT_WORK_TREE=" + r.Root}}
}

// maybe runs a query whose exit code 1 means "there is none".
func (r *Repo) maybe(ctx context.Context, args ...string) (string, error) {
	out, err := r.user().line(ctx, args...)
	if saidNo(err) {
		return "", nil
	}
	return out, err
}

// Lookup returns the commit that rev names, or "" if it names none.
func (r *Repo) Lookup(ctx context.Context, rev string) (string, error) {
	commit, err := r.maybe(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", rev+"^{commit}")
	if strings.HasPrefix(commit, "^") {
		return "", err
	}
	return commit, err
}

// Resolve is Lookup for a commit that must exist.
func (r *Repo) Resolve(ctx context.Context, rev string) (string, error) {
	commit, err := r.Lookup(ctx, rev)
	switch {
	case err != nil || commit != "":
		return commit, err
	case rev == "HEAD":
		return "", fault.Input("the repository has no commit yet").Next("git add -A && git commit")
	}
	return "", fault.Input("%q names no commit in this repository", rev).Next("check the name; a shallow clone may need `git fetch --unshallow`")
}

// Branch returns the current branch, or "" if the head is detached.
func (r *Repo) Branch(ctx context.Context) (string, error) {
	ref, err := r.maybe(ctx, "symbolic-ref", "--quiet", "HEAD")
	return strings.TrimPrefix(ref, "refs/heads/"), err
}

// Trunk returns the full name of the default branch, or "" if none is evident.
// The remote's copy comes first, so that commits not yet pushed count as change.
func (r *Repo) Trunk(ctx context.Context) (string, error) {
	candidates := []string{
		"refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master",
		"refs/heads/main", "refs/heads/master", "refs/heads/trunk", "refs/remotes/origin/develop", "refs/heads/develop",
	}
	out, err := r.user().line(ctx, append([]string{"for-each-ref", "--format=%(refname) %(symref)"}, candidates...)...)
	if err != nil {
		return "", err
	}
	found := map[string]string{}
	for line := range strings.Lines(out) {
		name, target, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		found[name] = cmp.Or(target, name)
	}
	for _, name := range candidates {
		if ref, ok := found[name]; ok {
			return ref, nil
		}
	}
	return "", nil
}

// MergeBase returns the best common ancestor of two commits, or "".
func (r *Repo) MergeBase(ctx context.Context, a, b string) (string, error) {
	return r.maybe(ctx, "merge-base", "--end-of-options", a, b)
}

// Reaches reports whether commit is in the history of tip.
func (r *Repo) Reaches(ctx context.Context, tip, commit string) (bool, error) {
	if known, err := r.Lookup(ctx, commit); known == "" {
		return false, err
	}
	base, err := r.MergeBase(ctx, tip, commit)
	return base == commit, err
}

// Range returns the commits of head that base lacks, newest first.
func (r *Repo) Range(ctx context.Context, base, head string) ([]string, error) {
	out, err := r.user().line(ctx, "rev-list", "--end-of-options", head, "^"+base, "--")
	return strings.Fields(out), err
}

// MoveBranch points branch at commit, provided that it still points at old.
// An empty old means that the branch must not exist.
func (r *Repo) MoveBranch(ctx context.Context, branch, commit, old, why string) error {
	return r.user().do(ctx, "update-ref", "-m", why, "refs/heads/"+branch, commit, old)
}

// CheckedOut returns the worktree that is on branch, or nil.
func (r *Repo) CheckedOut(ctx context.Context, branch string) (*Repo, error) {
	if current, err := r.Branch(ctx); err != nil || current == branch {
		return r, err
	}
	out, err := r.user().run(ctx, "worktree", "list", "--porcelain", "-z")
	if err != nil {
		return nil, err
	}
	for record := range strings.SplitSeq(string(out), "\x00\x00") {
		first, _, _ := strings.Cut(record, "\x00")
		if strings.Contains(record+"\x00", "\x00branch refs/heads/"+branch+"\x00") && !strings.Contains(record, "\x00prunable") {
			return Find(strings.TrimPrefix(first, "worktree "))
		}
	}
	return nil, nil
}

// Base is where a change starts, and why it was chosen.
type Base struct {
	Commit string // "" in a repository with no commit
	Named  string // the commit that was named, of which Commit is an ancestor; "" if none was found
	Head   string
	Why    string
}

// ChooseBase returns where the work on HEAD parted from rev or, if rev is "",
// from the default branch.
func (r *Repo) ChooseBase(ctx context.Context, rev string) (Base, error) {
	head, err := r.Lookup(ctx, "HEAD")
	if err != nil || head == "" && rev == "" {
		return Base{Why: "nothing, as there is no commit yet"}, err
	}
	why := rev
	if rev == "" {
		if rev, err = r.Trunk(ctx); err != nil || rev == "" {
			return Base{head, "", head, "HEAD, as no default branch was found"}, err
		}
		why = "the merge base with " + strings.TrimPrefix(strings.TrimPrefix(rev, "refs/heads/"), "refs/remotes/")
	}
	commit, err := r.Resolve(ctx, rev)
	if err != nil || commit == head {
		return Base{commit, commit, head, why}, err
	}
	base, err := r.MergeBase(ctx, commit, "HEAD")
	if err == nil && base == "" {
		err = fault.Input("HEAD and %s have no commit in common", rev).Next("name one with --base; a shallow clone may need `git fetch --unshallow`")
	}
	if base != commit && why == rev {
		why = "the merge base with " + rev
	}
	return Base{base, commit, head, why}, err
}

// Shallow reports whether the repository lacks some of its history.
func (r *Repo) Shallow() bool {
	_, err := os.Stat(filepath.Join(r.Common, "shallow"))
	return err == nil
}

// WithTree returns the newest commit in the recent history of HEAD that has tree, or "".
func (r *Repo) WithTree(ctx context.Context, tree string) (string, error) {
	out, err := r.user().line(ctx, "rev-list", "--max-count=10000", "--no-commit-header", "--format=%T %H", "HEAD", "--")
	for line := range strings.Lines(out) {
		if commit, ok := strings.CutPrefix(strings.TrimSpace(line), tree+" "); ok {
			return commit, err
		}
	}
	return "", err
}

// CommittedBy reports whether HEAD holds a commit on top of base that was made by that time.
func (r *Repo) CommittedBy(ctx context.Context, base string, when time.Time) (bool, error) {
	if kept, err := r.Reaches(ctx, "HEAD", base); !kept {
		return false, err
	}
	out, err := r.user().line(ctx, "rev-list", "--max-count=1", fmt.Sprint("--min-age=", when.Unix()), "HEAD", "^"+base, "--")
	return out != "", err
}
