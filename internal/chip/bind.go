package chip

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/git"
)

// maxValue is below what Linux lets one variable hold.
const maxValue = 120 << 10

// Reach is all that a run's values open. Paths are absolute, with no link in them.
type Reach struct {
	Read     []string `json:"read,omitempty"`
	Write    []string `json:"write,omitempty"`
	Secrets  []string `json:"secrets,omitempty"`  // private files, to read
	Hosts    []string `json:"hosts,omitempty"`    // as in sandbox.hosts
	Services []string `json:"services,omitempty"` // ports on loopback, and Unix sockets
	Lookups  []string `json:"lookups,omitempty"`  // names to look up
}

// Binding is a perk with the values of one run.
type Binding struct {
	Perk   *Perk
	Values map[string]string // with defaults, and paths as in Reach
	Reach  Reach

	repo    *git.Repo // that a value opens for git
	commits bool
}

// Bind checks values against the contract, on the machine where the perk will
// run, and works out what they open. Relative paths start from dir. An empty
// value counts as absent. Errors name keys and never quote a value.
func (p *Perk) Bind(values map[string]string, dir string) (*Binding, error) {
	b := &Binding{Perk: p, Values: map[string]string{}, Reach: Reach{Hosts: slices.Clone(p.Contract.Hosts)}}
	var errs error
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if _, ok := p.Contract.Inputs[key]; !ok || SecretKey(key) {
			errs = errors.Join(errs, fmt.Errorf("%q is not a key that %s may be given", key, p.Name()))
		}
	}
	inputs := maps.Clone(p.Contract.Inputs)
	keys := slices.Sorted(maps.Keys(inputs))
	for _, key := range keys {
		in, value := inputs[key], values[key]
		// An optional one is often relative to another key, and not to dir.
		if in.NamedAsPath(key) && value != "" && (in.Required || filepath.IsAbs(value)) {
			if _, err := in.checkPath(value, dir); err == nil {
				in.Grants = GrantRead
				inputs[key] = in
			}
		}
		if value == "" && in.Default != "" && !in.Required {
			if value, err := in.check(string(in.Default), dir); err == nil {
				b.Values[key] = value
			}
		} else if value != "" || in.Required {
			var err error
			if b.Values[key], err = in.check(value, dir); err != nil {
				errs = errors.Join(errs, fmt.Errorf("%s %w", key, err))
			}
		}
	}
	for _, key := range keys {
		if value := b.Values[key]; errs == nil && value != "" {
			if err := b.grant(inputs[key], value); err != nil {
				errs = fmt.Errorf("%s %w", key, err)
			}
		}
	}
	if errs != nil {
		return nil, fault.Input("%w", errs).Next("steer catalog %s %s", p.Skill, p.ID)
	}
	return b, nil
}

// check returns a value as the perk gets it.
func (in Input) check(value, dir string) (string, error) {
	switch {
	case value == "":
		return "", errors.New("needs a value")
	case len(value) > maxValue || strings.ContainsRune(value, 0):
		return "", fmt.Errorf("holds a NUL byte, or more than %d KiB", maxValue>>10)
	case in.Type == "integer":
		n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
		if err != nil {
			return "", errors.New("must be a whole number")
		}
		return strconv.FormatInt(n, 10), nil
	case in.Grants.path() || in.Type == "dir" || in.Type == "file":
		return in.checkPath(value, dir)
	}
	return value, nil
}

func (in Input) checkPath(path, dir string) (string, error) {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		path = home + path[1:]
	}
	if !filepath.IsAbs(path) {
		if dir == "" {
			return "", errors.New("must be a full path")
		}
		path = filepath.Join(dir, path)
	}
	if in.Grants == GrantNone {
		return filepath.Clean(path), nil
	}
	actual, err := filepath.EvalSymlinks(path)
	if _, missing := os.Lstat(path); missing != nil && (in.Grants == GrantWrite || in.Grants == GrantFolder) {
		if actual, err = filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			return filepath.Join(actual, filepath.Base(path)), nil
		}
	}
	var info os.FileInfo
	if err == nil {
		info, err = os.Stat(actual)
	}
	switch {
	case err != nil:
		return "", errors.New("names nothing that exists and can be opened")
	case in.Grants == GrantSocket && info.Mode()&os.ModeSocket == 0:
		return "", errors.New("must name a Unix socket")
	case in.Grants == GrantSocket:
	case in.Type == "dir" && !info.IsDir():
		return "", errors.New("must name a folder")
	case !info.Mode().IsRegular() && (in.Type == "file" || in.Grants == GrantSecret || !info.IsDir()):
		return "", errors.New("must name a plain file")
	case in.Grants == GrantSecret && info.Mode().Perm()&0o077 != 0:
		return "", errors.New("names a secret that others can open; make it private with chmod 600")
	}
	return actual, nil
}

func (b *Binding) grant(in Input, value string) error {
	r := &b.Reach
	switch in.Grants {
	case GrantRead:
		r.Read = append(r.Read, value)
		for _, ending := range in.Beside {
			if info, err := os.Lstat(value + ending); err == nil && info.Mode().IsRegular() && segment(ending) {
				r.Read = append(r.Read, value+ending)
			}
		}
	case GrantAround:
		r.Read = append(r.Read, Around(value))
	case GrantFolder:
		r.Write = append(r.Write, filepath.Dir(value))
		return cmp.Or(mayWrite(value), mayWrite(filepath.Dir(value)))
	case GrantSecret:
		r.Secrets = append(r.Secrets, value)
	case GrantSocket:
		r.Services = append(r.Services, value)
	case GrantWrite:
		r.Write = append(r.Write, value)
		return mayWrite(value)
	case GrantGitRead, GrantGitWrite:
		repo, err := findRepo(value)
		if err != nil {
			return errors.New("is not in a git repository")
		}
		list := &r.Read
		if b.repo, b.commits = repo, in.Grants == GrantGitWrite; b.commits {
			if err := cmp.Or(mayWrite(repo.Root), mayCommit(repo)); err != nil {
				return err
			}
			list = &r.Write
		}
		if *list = append(*list, repo.Root); !Within(repo.Common, repo.Root) {
			*list = append(*list, repo.Common)
		}
		if !Within(repo.Dir, repo.Root) && !Within(repo.Dir, repo.Common) {
			*list = append(*list, repo.Dir)
		}
	case GrantURL:
		u, err := url.Parse(value)
		if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
			return errors.New("must be an address that starts with http:// or https://")
		}
		if u.User != nil {
			return errors.New("holds a login; pass secrets in a private file")
		}
		if u.Port() == "" && u.Scheme == "http" { // most such addresses redirect to https
			return cmp.Or(r.connect(u.Hostname(), "80"), r.connect(u.Hostname(), "443"))
		}
		return r.connect(u.Hostname(), cmp.Or(u.Port(), "443"))
	case GrantHost:
		if in.Socket != "" && filepath.IsAbs(value) {
			socket, err := Input{Grants: GrantSocket}.checkPath(filepath.Join(value, Expand(in.Socket, b.Values)), "")
			r.Services = append(r.Services, socket)
			return err
		}
		return r.connect(value, cmp.Or(b.Values[in.Port], in.Port))
	case GrantLookup:
		r.Lookups = append(r.Lookups, value)
		return checkHost(value)
	}
	return nil
}

// findRepo follows the links of .git, which may lead anywhere, so that Reach tells where.
func findRepo(dir string) (*git.Repo, error) {
	repo, err := git.Find(dir)
	if err == nil {
		repo.Dir, err = filepath.EvalSymlinks(repo.Dir)
	}
	if err == nil {
		repo.Common, err = filepath.EvalSymlinks(repo.Common)
	}
	return repo, err
}

// mayCommit refuses a repository that may have been planted. Its settings name
// programs that git runs, with all that the step may write.
func mayCommit(repo *git.Repo) error {
	own := filepath.Join(repo.Root, ".git")
	sound := repo.Dir == own || filepath.Base(repo.Dir) != ".git" // a submodule's has another name
	if repo.Dir != repo.Common {
		data, _ := os.ReadFile(filepath.Join(repo.Dir, "gitdir")) // without it, it is no worktree
		back := strings.TrimSpace(string(data))
		if !filepath.IsAbs(back) {
			back = filepath.Join(repo.Dir, back)
		}
		back, _ = filepath.EvalSymlinks(back)
		sound = back == own && filepath.Dir(repo.Dir) == filepath.Join(repo.Common, "worktrees")
	}
	if _, err := os.Lstat(filepath.Join(repo.Common, ".git")); err == nil || !sound {
		return errors.New("has a .git that leads to what belongs to another checkout; if it is a worktree that has moved, run `git worktree repair`")
	}
	for dir := repo.Root; dir != filepath.Dir(dir); {
		outer, err := findRepo(filepath.Dir(dir))
		if err != nil {
			break
		}
		if dir = outer.Root; len(plainFiles(filepath.Join(dir, "steer.yaml"))) > 0 && !Within(repo.Common, outer.Common) {
			return errors.New("is a repository inside a governed project, and neither a worktree nor a submodule of it")
		}
	}
	return nil
}

// Around returns what a GrantAround opens for a file.
func Around(file string) string {
	if repo, err := git.Find(filepath.Dir(file)); err == nil {
		return repo.Root
	}
	return filepath.Dir(file)
}

// mayWrite keeps a value from opening what runs, or rules, outside the sandbox.
func mayWrite(path string) error {
	if home, err := os.UserHomeDir(); err == nil && Within(home, path) {
		return errors.New("would open all of the home folder to writing")
	}
	for part := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		if slices.Contains([]string{".git", ".cyberos", "steer.yaml", "steer.signed.json"}, strings.ToLower(part)) {
			return errors.New("names what only git or steer may write")
		}
	}
	return nil
}

// Within reports whether path is dir or lies below it.
func Within(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// Local reports whether the sandbox lets a granted host be reached with no proxy.
func Local(host string) bool { return strings.EqualFold(host, "localhost") || host == "127.0.0.1" }

func checkHost(host string) error {
	if net.ParseIP(host) == nil && (host[0] == '-' || strings.Trim(strings.ToLower(host), "abcdefghijklmnopqrstuvwxyz0123456789.-_") != "") {
		return errors.New("must be a host's name or address, with no port")
	}
	return nil
}

func (r *Reach) connect(host, port string) error {
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return errors.New("needs a port from 1 to 65535")
	}
	if host = strings.ToLower(host); Local(host) {
		r.Services = append(r.Services, port)
	} else {
		r.Hosts = append(r.Hosts, net.JoinHostPort(host, port))
	}
	return checkHost(host)
}
