package sandbox

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/sandbox/warden"
)

// system lists the folders of programs and libraries, on Linux and macOS.
var system = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys",
	"/nix/store", "/gnu/store", "/snap", "/home/linuxbrew/.linuxbrew", "/run/current-system",
	"/System", "/Library/Developer", "/Library/Frameworks", "/Library/Java", "/Library/Apple", "/Applications",
	"/private/var/db/timezone", "/private/var/select",
}

var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

// layout turns a Command into the view of the file system that it gets.
type layout struct {
	Command
	level  Level
	view   warden.View
	links  []warden.Link
	guards []guard
	gaps   []string
}

func lay(c Command, level Level, p places, t *tools) (*layout, error) {
	l := &layout{Command: c, level: level}
	for _, path := range system {
		l.open(path, warden.Read, warden.File)
	}
	// A home or a repository below /opt or /usr is no part of the system.
	personal := []string{expand("~")}
	if c.Repo != nil {
		personal = append(personal, c.Repo.Root, c.Repo.Main())
	}
	for _, path := range personal {
		// Some system accounts have /usr/sbin for a home.
		if path = disk.Resolve(path); l.view.At(filepath.Dir(path)) == warden.Read && path != "/usr/bin" && path != "/usr/sbin" {
			l.open(path, warden.Hidden, warden.File)
		}
	}
	for _, path := range devices {
		l.open(path, warden.Write, warden.Device)
	}
	if level == Full {
		for _, path := range []string{p.temp, p.tmp, "/dev/shm"} {
			l.view = l.view.With(warden.Rule{Path: path, Access: warden.Write, Kind: warden.Private})
		}
	} else {
		l.open(p.temp, warden.Write, warden.File)
	}
	l.guards = guards(c)
	others, err := l.findNeighbours()
	if err == nil {
		err = cmp.Or(l.openOwn(), l.openGranted())
	}
	if err != nil {
		return nil, err
	}
	l.openTools(t)
	others.guardRegistered(func(place string) bool { return l.view.At(place) > warden.Hidden })
	l.applyGuards()
	err = l.lend()
	l.mount()
	l.prune()
	return l, err
}

// open adds a rule for path, if there is such a path.
func (l *layout) open(path string, access warden.Access, kind warden.Kind) {
	if !disk.Exists(path) {
		return
	}
	actual := disk.Resolve(path)
	if actual != path && slices.Contains(l.Exact, path) {
		return
	}
	if path = filepath.Clean(path); actual != path && l.view.At(path) == warden.Hidden {
		l.links = append(l.links, warden.Link{Name: path, Target: actual})
	}
	l.view = l.view.With(warden.Rule{Path: actual, Access: access, Kind: kind})
}

func mayBeCheckout(dir string) bool {
	return dir != "/" && !warden.Within(disk.Resolve(expand("~")), dir)
}

// openOwn opens what steer itself chose.
func (l *layout) openOwn() error {
	if l.Checkout != "" {
		if !mayBeCheckout(disk.Resolve(l.Checkout)) {
			return fault.Input("the sandbox would let the command write all of %s, and that holds your home folder", l.Checkout).
				Next("run it in a project's own folder")
		}
		if _, err := os.Stat(l.Checkout); err != nil {
			return fault.Input("%w", err)
		}
	}
	for _, dir := range []string{l.Cache, l.Home} {
		if err := os.MkdirAll(dir, 0o700); err != nil && dir != "" {
			return err
		}
	}
	for _, path := range l.Sockets {
		l.open(path, warden.Read, warden.Socket)
	}
	if l.Repo != nil && disk.Resolve(l.Checkout) == l.Repo.Root {
		l.open(l.Repo.Common, warden.Read, warden.File)
		l.open(l.Repo.Dir, warden.Read, warden.File)
	} else if l.Repo != nil {
		l.open(filepath.Join(l.Repo.Common, "objects"), warden.Read, warden.File)
	}
	for _, path := range l.Readable {
		l.open(path, warden.Read, warden.File)
	}
	work := []string{l.Checkout}
	if len(l.Scope) > 0 {
		l.open(l.Checkout, warden.Read, warden.File)
		work = slices.DeleteFunc(slices.Clone(l.Scope), l.closedToScope)
	}
	for _, path := range slices.Concat(work, []string{l.Cache, l.Home}, l.Writable) {
		l.open(path, warden.Write, warden.File)
	}
	if dir := disk.Resolve(l.Dir); dir != l.Dir && !warden.Within(l.Dir, l.Checkout) {
		l.links = append(l.links, warden.Link{Name: l.Dir, Target: dir})
	}
	return nil
}

// closedToScope reports whether opening path would open what the whole checkout does not.
func (l *layout) closedToScope(path string) bool {
	kept := slices.Clone(l.Readable)
	for _, g := range l.guards {
		kept = append(kept, g.path)
	}
	return disk.Resolve(path) != path || slices.ContainsFunc(kept, func(k string) bool { return warden.Within(k, l.Checkout) && warden.Within(path, k) })
}

// openGranted opens what the policy names, but for the loans.
func (l *layout) openGranted() error {
	_, sockets, _ := l.Grants.services()
	for _, grant := range []struct {
		key    string
		paths  []string
		access warden.Access
	}{{"read", l.Grants.Read, warden.Read}, {"write", l.Grants.Write, warden.Write}, {"services", sockets, warden.Read}} {
		for _, entry := range grant.paths {
			path, kind := expand(entry), warden.File
			if !filepath.IsAbs(path) {
				continue // the checkout is writable already, and loans come later
			}
			if err := l.mayGrant(grant.key, path); err != nil {
				return err
			}
			if grant.key == "services" {
				kind = warden.Socket
			} else if grant.access == warden.Write && !disk.Exists(path) {
				if err := os.MkdirAll(path, 0o777); err != nil {
					return fault.Input("sandbox.write: %w", err)
				}
			} else if info, err := os.Stat(path); err == nil && info.Mode()&os.ModeDevice != 0 {
				kind = warden.Device
			}
			l.open(path, grant.access, kind)
		}
	}
	if l.ownsGit() {
		l.open(l.Repo.Common, warden.Write, warden.File)
		l.open(l.Repo.Dir, warden.Write, warden.File)
	}
	return nil
}

// mayGrant refuses a path that no policy can open, and one that leads through
// a link which a command could have planted.
func (l *layout) mayGrant(key, path string) error {
	actual := disk.Resolve(path)
	for _, g := range l.guards {
		if g.firm && (g.access == warden.Hidden || key == "write") && warden.Within(actual, disk.Resolve(g.path)) && !l.exempts(g, actual) {
			return fault.Input("sandbox.%s: %s cannot be granted: %s", key, path, g.why)
		}
	}
	if l.planted(path) && actual != filepath.Clean(path) && !l.planted(actual) && (key != "read" || l.view.At(actual) == warden.Hidden) {
		return fault.Input("sandbox.%s: %s is a link to %s, outside the checkout", key, path, actual).
			Next("if that is meant, add %s to sandbox.%s in steer.yaml", abbreviate(actual), key)
	}
	return nil
}

// planted reports whether path lies where a command may have put a link.
func (l *layout) planted(path string) bool {
	return l.view.At(filepath.Dir(path)) == warden.Write || l.Checkout != "" && warden.Within(path, l.Checkout) ||
		l.Repo != nil && (warden.Within(path, l.Repo.Root) || warden.Within(path, l.Repo.Main()))
}

// openTools opens toolchains, the folders on PATH, the program and steer itself.
func (l *layout) openTools(t *tools) {
	add := func(path string, widen func(string) string) {
		if !filepath.IsAbs(path) || l.view.At(path) == warden.Write || l.view.At(path) == warden.Read && !isLink(path) || !disk.Exists(path) {
			return
		}
		actual := disk.Resolve(path)
		if l.planted(path) && !l.planted(actual) || l.view.At(actual) == warden.Write {
			return
		}
		path = widen(path)
		actual = disk.Resolve(path)
		if !warden.Within(disk.Resolve(expand("~")), actual) && !warden.Within(l.Checkout, actual) && actual != disk.Resolve(os.TempDir()) &&
			!slices.ContainsFunc(l.guards, func(g guard) bool { return g.firm && warden.Within(actual, g.path) }) {
			l.open(path, warden.Read, warden.File)
		}
	}
	same := func(path string) string { return path }
	for _, path := range t.readable {
		add(path, same)
	}
	search := os.Getenv("PATH")
	for _, entry := range l.Env {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			search = path
		}
	}
	for _, dir := range filepath.SplitList(search) {
		add(filepath.Clean(dir), installation)
	}
	if self, err := os.Executable(); err == nil {
		add(self, same)
	}
	if len(l.Args) > 0 {
		if program, err := exec.LookPath(l.Args[0]); err == nil && !l.planted(program) {
			add(program, same)
			add(disk.Resolve(program), same)
		}
	}
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&os.ModeSymlink != 0
}

// prune drops the rules that change nothing, since each costs a mount.
func (l *layout) prune() {
	var kept warden.View
	for _, r := range l.view {
		if above := kept.Rule(r.Path); r.Access != above.Access || r.Kind != warden.File || above.Kind != warden.File || r.Source != "" {
			kept = append(kept, r)
		}
	}
	l.view = kept
}

// abbreviate writes a path so that it holds on a teammate's machine too.
func abbreviate(path string) string {
	if dir := disk.Resolve(expand("~")); dir != "/" && warden.Within(path, dir) {
		return "~" + path[len(dir):]
	}
	return path
}
