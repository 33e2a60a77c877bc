package perk

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/sandbox"
)

// gitCommand runs no hook, since an agent may have written it.
func (c *Call) gitCommand(stdin string, args ...string) sandbox.Command {
	return sandbox.Command{
		Args: append([]string{"git", "--no-optional-locks", "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false",
			"-c", "gc.auto=0", "-c", "maintenance.auto=false"}, args...),
		Dir: c.Values["REPO_DIR"], Stdin: strings.NewReader(stdin),
		// These carry the user's settings, and the repository that was checked, into the sandbox.
		Unset: slices.DeleteFunc(slices.Clone(git.Steering), func(name string) bool {
			return name == "GIT_CONFIG_COUNT" || sandbox.Inside() && (name == "GIT_DIR" || name == "GIT_WORK_TREE")
		}),
	}
}

func (c *Call) git(ctx context.Context, args ...string) (string, error) {
	return c.answer(ctx, c.gitCommand("", args...))
}

// commitOf returns the commit that rev names, or "".
func (c *Call) commitOf(ctx context.Context, rev string) string {
	commit, _ := c.git(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", rev+"^{commit}")
	return commit
}

func gitStatus(ctx context.Context, c *Call) error {
	out, err := c.git(ctx, "status", "--porcelain", "--branch")
	if err != nil {
		return err
	}
	c.Report["changes"] = strings.Count(out, "\n")
	return c.Write(func(w io.Writer) error {
		_, err := io.WriteString(w, out+"\n")
		return err
	})
}

func gitSnapshot(ctx context.Context, c *Call) error {
	repo, err := git.Find(c.Values["REPO_DIR"])
	if err != nil {
		return err
	}
	if what := repo.Busy(); what != "" {
		return fault.Refuse("a %s is under way; finish or abort it first", what)
	}
	if conflicts, err := c.git(ctx, "ls-files", "--unmerged", ":/"); err != nil || conflicts != "" {
		return cmp.Or(err, error(fault.Refuse("some files have conflicts; resolve them first")))
	}
	if _, err := c.git(ctx, "var", "GIT_COMMITTER_IDENT"); err != nil { // before anything is staged
		return err
	}
	if _, err := c.git(ctx, "add", "--all"); err != nil {
		return err
	}
	changed, err := c.git(ctx, "diff", "--cached", "--name-only", "--no-relative", "-z")
	if err == nil && changed != "" {
		err = c.run(ctx, c.gitCommand(c.Values["MESSAGE"], "commit", "--quiet", "--no-gpg-sign", "--file=-"))
	}
	if err != nil {
		return err
	}
	c.Report["committed"], c.Report["files"], c.Report["commit"] = changed != "", strings.Count(changed, "\x00"), c.commitOf(ctx, "HEAD")
	return c.Save(nil)
}

func releaseTag(ctx context.Context, c *Call) error {
	version := c.Values["VERSION"]
	message := cmp.Or(c.Values["MESSAGE"], "Release "+version)
	if err := c.run(ctx, c.gitCommand(message, "tag", "--annotate", "--no-sign", "--cleanup=whitespace", "--file=-", "--", version, "HEAD")); err != nil {
		return err
	}
	c.Report["tag"], c.Report["commit"] = version, c.commitOf(ctx, "refs/tags/"+version)
	return c.Save(nil)
}

// Shadow returns the repository with a git directory at the new path dir. That
// shows all of the real one but steer's corner, and what steer writes stays in it.
func Shadow(repo *git.Repo, dir string) (*git.Repo, error) {
	err := os.Mkdir(dir, 0o700)
	for _, name := range []string{"config", "objects", "refs", "packed-refs", "reftable", "shallow", "info"} {
		if from := filepath.Join(repo.Common, name); disk.Exists(from) {
			err = errors.Join(err, os.Symlink(from, filepath.Join(dir, name)))
		}
	}
	if index := filepath.Join(repo.Dir, "index"); disk.Exists(index) {
		err = errors.Join(err, os.Symlink(index, filepath.Join(dir, "index")))
	}
	head, headErr := os.ReadFile(filepath.Join(repo.Dir, "HEAD")) // git takes a link for a ref
	return &git.Repo{Root: repo.Root, Dir: dir, Common: dir}, errors.Join(err, headErr, os.WriteFile(filepath.Join(dir, "HEAD"), head, 0o600))
}
