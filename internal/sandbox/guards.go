package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	readOnly := func(why string, dir string, names ...string) {
		for _, name := range names {
			all = append(all, guard{path: filepath.Join(dir, name), access: warden.Read, why: why, firm: true})
		}
	}
	const runsOutside = "git would run what it says outside the sandbox"
	for _, root := range slices.Compact([]string{c.Repo.Root, c.Repo.Main()}) {
		readOnly("only steer writes it", root, ".cyberos", ".kybernetes")
		readOnly("it is the policy", root, "steer.yaml", "steer.signed.json")
		all = append(all, guard{path: filepath.Join(root, ".cyberos", "memory"), why: "it is steer's store", firm: true})
	}
	all = append(all, guard{path: c.Repo.Private(), why: "it holds steer's own records", firm: true})
	readOnly(runsOutside, c.Repo.Common, "hooks", "config", "config.worktree", "modules")
	if c.Repo.Dir == c.Repo.Common {
		readOnly(runsOutside, c.Repo.Common, "worktrees")
	} else {
		readOnly(runsOutside, c.Repo.Dir, "config.worktree", "commondir", "gitdir")
		readOnly(runsOutside, c.Repo.Root, ".git")
	}
	// Guarding hooks and config is not enough: a new file, commondir, makes git
	// look for both elsewhere. So without a grant all of it is read-only.
	if !c.ownsGit() {
		readOnly("", c.Repo.Common, ".")
		readOnly("", c.Repo.Root, ".git")
	}
	for _, dir := range settings(filepath.Join(c.Repo.Common, "config"), "hookspath") {
		if dir = expand(dir); !filepath.IsAbs(dir) {
			dir = filepath.Join(c.Repo.Root, dir)
		}
		if dir != c.Repo.Root {
			readOnly(runsOutside, dir, ".")
		}
	}
	for _, submodule := range settings(filepath.Join(c.Repo.Root, ".gitmodules"), "path") {
		readOnly(runsOutside, filepath.Join(c.Repo.Root, submodule), ".git")
	}
	return all
}

// ownsGit reports whether the command may stage and commit in the user's own
// checkout. The grant means nothing in an export.
func (c Command) ownsGit() bool {
	return c.Repo != nil && resolve(c.Checkout) == c.Repo.Root &&
		slices.ContainsFunc(c.Grants.Write, func(path string) bool { return filepath.Clean(path) == ".git" })
}

// settings returns the plainly written values of a key in one of git's
// configuration files. Asking git would double the cost of a run.
func settings(file, key string) (values []string) {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return nil
	}
	data, _ := os.ReadFile(file)
	for line := range strings.Lines(string(data)) {
		if name, value, _ := strings.Cut(line, "="); strings.EqualFold(strings.TrimSpace(name), key) {
			values = append(values, strings.Trim(value, " \t\r\n\""))
		}
	}
	return values
}

func (l *layout) applyGuards() {
	for _, g := range l.guards {
		if _, err := os.Lstat(g.path); err != nil {
			continue
		}
		// A link is held in place, as well as what it leads to.
		if link := filepath.Join(resolve(filepath.Dir(g.path)), filepath.Base(g.path)); isLink(link) && l.view.At(link) == warden.Write {
			l.view = l.view.With(warden.Rule{Path: link, Access: warden.Read})
		}
		path := resolve(g.path)
		around := l.view.Rule(path)
		if l.view.At(path) <= g.access || around.Path == path && !g.firm || !exists(path) {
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
		if g.path = resolve(g.path); g.access < wanted && warden.Within(path, g.path) && len(g.path) > len(found.path) {
			found, ok = g, true
		}
	}
	return found, ok
}
