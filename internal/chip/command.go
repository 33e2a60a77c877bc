package chip

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/sandbox"
)

// StepTime is the longest that one step may take.
const StepTime = 10 * time.Minute

// Command returns the confined command for a step, counted from 1, of a staged
// run. The caller adds streams, and may hide more or set Unconfined. It makes
// the files that the values name for writing, and looks their names up.
func (b *Binding) Command(ctx context.Context, w Workspace, step int) (sandbox.Command, error) {
	if slices.Contains(b.Reach.Read, "/") {
		return sandbox.Command{}, fault.Input("the sandbox cannot open all of /; name a folder below it")
	}
	self, err := os.Executable()
	c := sandbox.Command{
		Args: []string{"bash", w.Script, "--step", strconv.Itoa(step)}, Dir: w.Record, Timeout: StepTime,
		Env:      []string{SnipVariable + "=" + w.Snip, RecordVariable + "=" + w.Record, SteerVariable + "=" + self},
		Unset:    append(slices.Collect(maps.Keys(b.Perk.Contract.Inputs)), "BASH_ENV", AddressesVariable),
		Readable: []string{w.Script, w.Snip},
		// As grants, and not as steer's own choice, so that they cannot open its keys.
		Grants: sandbox.Grants{
			Read: slices.Concat(b.Reach.Read, b.Reach.Secrets), Write: slices.Clone(b.Reach.Write),
			Hosts: b.Reach.Hosts, Services: b.Reach.Services,
		},
	}
	// The step writes its outputs there, even if a value names it for reading.
	c.Grants.Read = slices.DeleteFunc(c.Grants.Read, func(path string) bool { return path == w.Record })
	for key, value := range b.Values {
		c.Env = append(c.Env, key+"="+value)
		if in := b.Perk.Contract.Inputs[key]; in.Grants == GrantWrite && in.Type == "file" {
			if f, err := os.OpenFile(value, os.O_CREATE|os.O_EXCL, 0o666); err == nil { // or the sandbox would make a folder
				_ = f.Close()
			}
		}
	}
	for _, path := range slices.Concat(b.Reach.Read, b.Reach.Write) {
		if repo, err := findRepo(path); err == nil {
			c.Hidden = append(c.Hidden, filepath.Join(repo.Main(), ".cyberos", "memory"), repo.Private())
		}
	}
	if repo := b.repo; b.commits {
		c.Repo, c.Checkout, c.Writable = repo, repo.Root, []string{w.Record}
		c.Grants.Write = append(slices.DeleteFunc(c.Grants.Write, func(path string) bool { return path == repo.Common || path == repo.Dir }), ".git")
		// The caller may since have pointed .git at a repository of its own making.
		if c.Exact = []string{repo.Dir, repo.Common}; repo.Dir != filepath.Join(repo.Root, ".git") {
			c.Env = append(c.Env, "GIT_DIR="+repo.Dir, "GIT_WORK_TREE="+repo.Root)
		}
	}
	if b.repo != nil && err == nil {
		err = lendGitSettings(ctx, b.repo, &c)
	}
	for _, name := range b.Reach.Lookups {
		addresses, _ := net.DefaultResolver.LookupHost(ctx, name) // the perk reports that there are none
		c.Env = append(c.Env, AddressesVariable+"="+strings.Join(addresses, " "))
	}
	return c, err
}

// lendGitSettings passes on those of the user's own settings that decide what
// a commit holds. The sandbox has no home, and without them a commit would
// lack its author, and take in files that the user ignores.
func lendGitSettings(ctx context.Context, repo *git.Repo, c *sandbox.Command) error {
	var out strings.Builder
	const keys = `^(user\.(name|email)|core\.(excludesfile|autocrlf|eol)|filter\.lfs\..*)$`
	_, err := sandbox.Run(ctx, sandbox.Command{
		Args: []string{"git", "config", "--null", "--show-scope", "--get-regexp", keys},
		Dir:  repo.Root, Unconfined: true, Unset: git.Steering, Stdout: &out,
	})
	home, _ := os.UserHomeDir() // without one there are no settings
	settings := map[string]string{"core.excludesfile": filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), home+"/.config"), "git", "ignore")}
	for fields := strings.Split(out.String(), "\x00"); len(fields) > 1; fields = fields[2:] {
		key, value, _ := strings.Cut(fields[1], "\n")
		if settings[key] = value; fields[0] != "global" && fields[0] != "system" {
			delete(settings, key) // the repository's own can be read inside, and must open nothing
		}
	}
	if ignore, ok := settings["core.excludesfile"]; ok {
		if rest, ok := strings.CutPrefix(ignore, "~/"); ok {
			ignore = filepath.Join(home, rest)
		}
		if settings["core.excludesfile"] = ignore; filepath.IsAbs(ignore) {
			c.Grants.Read = append(c.Grants.Read, ignore)
		}
	}
	for i, key := range slices.Sorted(maps.Keys(settings)) {
		c.Env = append(c.Env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, settings[key]))
	}
	c.Env = append(c.Env, "GIT_CONFIG_COUNT="+strconv.Itoa(len(settings)))
	return err
}

func plainFiles(paths ...string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Lstat(path)
		return err != nil || !info.Mode().IsRegular()
	})
}
