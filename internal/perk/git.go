package perk

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"strings"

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
		// That one carries the user's settings into the sandbox.
		Unset: slices.DeleteFunc(slices.Clone(git.Steering), func(name string) bool { return name == "GIT_CONFIG_COUNT" }),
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
