package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"steersman/internal/disk"
	"steersman/internal/git"
	"steersman/internal/home"
	"steersman/internal/sandbox/warden"
)

// guard caps the access to a path, however much is open around it.
type guard struct {
	path   string
	access warden.Access
	why    string
	firm   bool // no grant opens it; otherwise one that names it does
	secret bool // it is worth more than a checkout that works without a hitch
}

// credentials are closed even when a folder around them is granted. The home
// as a whole is closed anyway.
var credentials = []string{
	"~/.ssh", "~/.gnupg", "~/.netrc", "~/.git-credentials", "~/.config/git/credentials", "~/.config/gh", "~/.config/glab-cli",
	"~/.aws", "~/.azure", "~/.config/gcloud", "~/.kube", "~/.docker", "~/.terraform.d", "~/.vault-token", "~/.pgpass", "~/.my.cnf",
	"~/.npmrc", "~/.yarnrc.yml", "~/.pypirc", "~/.cargo/credentials", "~/.cargo/credentials.toml", "~/.gem/credentials",
	"~/.m2/settings.xml", "~/.m2/settings-security.xml", "~/.gradle/gradle.properties",
	"~/.claude", "~/.claude.json", "~/.codex", "~/.gemini", "~/.password-store", "~/.local/share/keyrings", "~/Library/Keychains",
}

// rootCredentials are guarded by their modes against everybody else.
var rootCredentials = []string{
	"/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private", "/etc/pki/tls/private",
	"/etc/krb5.keytab", "/etc/kubernetes", "/etc/rancher", "/etc/letsencrypt", "/etc/wireguard", "/etc/apt/auth.conf.d",
	"/etc/NetworkManager/system-connections",
}

func guards(c Command) []guard {
	all := []guard{
		{path: home.Config(), why: "it holds steer's keys", firm: true, secret: true},
		{path: home.State(), why: "it holds steer's checkpoints", firm: true},
		{path: home.Cache(), why: "it holds steer's results", firm: true},
	}
	secrets := credentials
	if os.Geteuid() == 0 {
		secrets = slices.Concat(credentials, rootCredentials)
	}
	for _, path := range secrets {
		all = append(all, guard{path: expand(path), why: "it holds credentials", secret: true})
	}
	for _, path := range c.Hidden {
		all = append(all, guard{path: path, why: "it is steer's store or other data of steer's", firm: true})
	}
	if c.Repo == nil {
		return all
	}
	if all = append(all, repoGuards(c.Repo)...); c.ownsGit() {
		return all
	}
	return append(all, sealGit(c.Repo, "")...) // with no reason, a denial suggests the grant
}

const (
	runsOutside = "git would run what it says outside the sandbox"
	itsStore    = "it is steer's store"
)

func readOnly(why, dir string, names ...string) (all []guard) {
	for _, name := range names {
		all = append(all, guard{path: filepath.Join(dir, name), access: warden.Read, why: why, firm: true})
	}
	return all
}

// projectGuards are those of steer's files at the top of a checkout.
func projectGuards(root string) []guard {
	return slices.Concat(
		readOnly("only steer writes it", root, ".cyberos", ".kybernetes"),
		readOnly("it is the policy", root, "steer.yaml", "steer.signed.json"),
		readOnly("it holds the learned rules", root, "steer.rules.json"),
		[]guard{{path: filepath.Join(root, ".cyberos", "memory"), why: itsStore, firm: true}})
}

// gitDirGuards are those of a git directory in which the command may commit.
func gitDirGuards(common string) []guard {
	return append(readOnly(runsOutside, common, "hooks", "config", "config.worktree", "modules"),
		guard{path: (&git.Repo{Common: common}).Private(), why: "it holds steer's own records", firm: true})
}

// sealGit makes all of a git directory read-only. Guarding hooks and config is
// not enough: a new file, commondir, makes git look for both elsewhere.
func sealGit(repo *git.Repo, why string) []guard {
	return append(readOnly(why, repo.Common, "."), readOnly(why, repo.Root, ".git")...)
}

func repoGuards(repo *git.Repo) []guard {
	all := gitDirGuards(repo.Common)
	for _, root := range slices.Compact([]string{repo.Root, repo.Main()}) {
		all = append(all, projectGuards(root)...)
	}
	if repo.Dir == repo.Common {
		all = append(all, readOnly(runsOutside, repo.Common, "worktrees")...)
	} else {
		all = slices.Concat(all, readOnly(runsOutside, repo.Dir, "config.worktree", "commondir", "gitdir"), readOnly(runsOutside, repo.Root, ".git"))
	}
	for _, dir := range settings(filepath.Join(repo.Common, "config"), "hookspath") {
		if dir = expand(dir); !filepath.IsAbs(dir) {
			dir = filepath.Join(repo.Root, dir)
		}
		if dir != repo.Root {
			all = append(all, readOnly(runsOutside, dir, ".")...)
		}
	}
	for _, submodule := range settings(filepath.Join(repo.Root, ".gitmodules"), "path") {
		all = append(all, readOnly(runsOutside, filepath.Join(repo.Root, submodule), ".git")...)
	}
	for _, worktree := range list(filepath.Join(repo.Common, "worktrees")) {
		dir := filepath.Join(repo.Common, "worktrees", worktree.Name())
		pointer := strings.TrimSpace(readSmall(filepath.Join(dir, "gitdir")))
		if !filepath.IsAbs(pointer) {
			pointer = filepath.Join(dir, pointer)
		}
		if root := filepath.Dir(pointer); filepath.Base(pointer) == ".git" && root != repo.Root && warden.Within(root, repo.Root) {
			all = slices.Concat(all, readOnly(runsOutside, root, ".git"), projectGuards(root))
		}
	}
	return all
}

// exempts reports whether g is the guard of steer's own folder, and path lies in the checkout on loan there.
func (c Command) exempts(g guard, path string) bool {
	return c.OnLoan != "" && g.path == home.State() && warden.Within(path, c.OnLoan)
}

// ownsGit reports whether the command may stage and commit in the user's own
// checkout. The grant means nothing in an export.
func (c Command) ownsGit() bool {
	return c.Repo != nil && disk.Resolve(c.Checkout) == c.Repo.Root &&
		slices.ContainsFunc(c.Grants.Write, func(path string) bool { return filepath.Clean(path) == ".git" })
}

// settings returns the plainly written values of a key in one of git's
// configuration files. Asking git would double the cost of a run.
func settings(file, key string) (values []string) {
	for line := range strings.Lines(readSmall(file)) {
		if name, value, _ := strings.Cut(line, "="); strings.EqualFold(strings.TrimSpace(name), key) {
			values = append(values, strings.Trim(value, " \t\r\n\""))
		}
	}
	return values
}

// readSmall returns the content of a plain file of up to 1 MiB, and "" for anything else.
func readSmall(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return ""
	}
	data, _ := os.ReadFile(file)
	return string(data)
}

func (l *layout) applyGuards() {
	for _, g := range l.guards {
		if _, err := os.Lstat(g.path); err != nil {
			continue
		}
		// A link is held in place, as well as what it leads to.
		if link := filepath.Join(disk.Resolve(filepath.Dir(g.path)), filepath.Base(g.path)); isLink(link) && l.view.At(link) == warden.Write {
			l.view = l.view.With(warden.Rule{Path: link, Access: warden.Read})
		}
		path := disk.Resolve(g.path)
		around := l.view.Rule(path)
		if l.view.At(path) <= g.access || around.Path == path && !g.firm || !disk.Exists(path) {
			continue
		}
		rule := warden.Rule{Path: path, Access: g.access}
		if l.level == Landlock && g.access == warden.Hidden && !g.secret && l.belowWritable(path) {
			// Landlock could hide it only by making new files beside it unreadable.
			rule.Access = warden.Read
			l.gaps = append(l.gaps, path+" can be read, though not changed")
		}
		l.view = l.view.With(rule)
	}
}

func (l *layout) belowWritable(path string) bool {
	return slices.ContainsFunc(l.view, func(r warden.Rule) bool { return r.Access == warden.Write && warden.Within(path, r.Path) })
}

// guardOf returns the closest guard that keeps path from the wanted access.
func (l *layout) guardOf(path string, wanted warden.Access) (found guard, ok bool) {
	for _, g := range l.guards {
		if g.path = disk.Resolve(g.path); g.access < wanted && warden.Within(path, g.path) && len(g.path) > len(found.path) {
			found, ok = g, true
		}
	}
	return found, ok
}
