package sandbox

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/sandbox/warden"
)

// lendUnconfined makes the loans of a command that has no view.
func lendUnconfined(c Command) error {
	return (&layout{Command: c, level: Unconfined, view: warden.View{{Path: "/", Access: warden.Read}}}).lend()
}

// lend adds the caller's loans, and those that the policy's relative paths ask for.
func (l *layout) lend() error {
	loans, from := slices.Clone(l.Lent), l.Checkout
	if l.Repo != nil {
		from = l.Repo.Root
	}
	for _, path := range l.Grants.Read {
		if !filepath.IsAbs(expand(path)) {
			loans = append(loans, Loan{From: filepath.Join(from, path), At: path})
		}
	}
	for _, loan := range loans {
		if !disk.Exists(loan.From) {
			continue
		}
		if err := l.mayGrant("read", loan.From); err != nil {
			return err
		}
		if err := l.lendOne(loan); err != nil {
			return fault.Input("lending %s: %w", loan.From, err)
		}
	}
	return nil
}

func (l *layout) lendOne(loan Loan) error {
	source, checkout, name := disk.Resolve(loan.From), disk.Resolve(l.Checkout), filepath.Clean(loan.At)
	if filepath.IsAbs(name) {
		name, _ = filepath.Rel(l.Checkout, name) // both are absolute
	}
	if !filepath.IsLocal(name) || name == "." {
		return errors.New("its place must be inside the checkout")
	}
	at := filepath.Join(checkout, name)
	if disk.Resolve(at) == source {
		l.open(source, warden.Read, warden.File)
		return nil
	}
	for _, g := range l.guards {
		if g.access == warden.Hidden && warden.Within(g.path, source) && disk.Exists(g.path) {
			return errors.New("it holds " + g.path + ", and " + g.why)
		}
	}
	if disk.Resolve(at) != at || isLink(at) {
		return errors.New(name + " is behind a link in the checkout")
	}
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	// Scripts in a lent folder may name it by its own path, as those of a
	// Python environment do.
	if l.view.At(source) == warden.Hidden {
		l.open(loan.From, warden.Read, warden.File)
	}
	if l.level == Full {
		rule := warden.Rule{Path: at, Source: source, Access: warden.Read}
		if loan.Scratch && info.IsDir() {
			rule.Kind = warden.Layered
		}
		l.view = l.view.With(rule)
		return nil
	}
	root, err := os.OpenRoot(checkout)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	if info.IsDir() {
		return mirror(root, name, source)
	}
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	_ = root.Remove(name) // the copy of an earlier run is read-only
	return root.WriteFile(name, data, info.Mode().Perm()&0o555)
}

func (l *layout) mount() {
	for _, m := range l.Mounts {
		if l.level != Full {
			l.gaps = append(l.gaps, "nothing can be mounted at "+m.At)
			continue
		}
		rule := warden.Rule{Path: disk.Resolve(m.At), Source: disk.Resolve(m.From), Access: warden.Read}
		if m.Writable {
			rule.Access = warden.Write
		}
		l.view = slices.DeleteFunc(l.view, func(r warden.Rule) bool { return warden.Within(r.Path, rule.Path) }).With(rule)
	}
}

// mirror stands in for a mount: it fills the folder name with links to the
// entries of source. Entries that are links themselves are copied, so that
// they resolve from here; npm and pnpm keep those in the top folder, in .bin
// and in @scope folders.
func mirror(root *os.Root, name, source string) error {
	entries, err := os.ReadDir(source)
	if err = cmp.Or(err, root.MkdirAll(name, 0o777)); err != nil {
		return err
	}
	for _, entry := range entries {
		here, target := filepath.Join(name, entry.Name()), filepath.Join(source, entry.Name())
		switch {
		case entry.IsDir() && slices.Contains([]string{".cache", ".vite", ".vite-temp", ".tmp"}, entry.Name()):
			continue // tools make these again, and need to write them
		case entry.IsDir() && (entry.Name() == ".bin" || strings.HasPrefix(entry.Name(), "@")):
			_ = root.Remove(here) // in case an earlier run left a link here
			err = mirror(root, here, target)
		case entry.Type() == fs.ModeSymlink:
			if target, err = os.Readlink(target); err != nil {
				return err
			}
			fallthrough
		default:
			if earlier, _ := root.Readlink(here); earlier != target {
				err = cmp.Or(root.RemoveAll(here), root.Symlink(target, here))
			}
		}
		if err != nil && !errors.Is(err, fs.ErrExist) { // another run may be lending the same
			return err
		}
	}
	return nil
}
