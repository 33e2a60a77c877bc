package sandbox

import (
	"os"
	"path/filepath"
	"slices"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/sandbox/warden"
)

// How many folders of a grant are searched for projects that the register lacks.
const (
	readSearch  = 2_000   // the nearest; the rest are left to the register
	writeSearch = 200_000 // all, or the grant is refused
)

// neighbours finds the projects, other than the command's own, that lie in or
// around what it may open, and guards them.
type neighbours struct {
	*layout
	seen       map[string]bool // the checkouts that are guarded
	registered []string        // the entries that are not
}

func (l *layout) findNeighbours() (*neighbours, error) {
	n := &neighbours{layout: l, seen: map[string]bool{}, registered: readRegister()}
	own := disk.Resolve(l.Checkout)
	whole := l.Repo != nil && own == l.Repo.Root // then its grants add nothing inside it
	if l.Repo != nil {
		n.seen[l.Repo.Root], n.seen[l.Repo.Main()] = true, true
	}
	type grant struct {
		path  string
		write bool
	}
	var grants []grant
	if l.Repo == nil && l.Checkout != "" && !disk.Exists(filepath.Join(own, ".git")) && mayBeCheckout(own) {
		grants = append(grants, grant{own, true})
	}
	for i, path := range slices.Concat(l.Grants.Write, l.Grants.Read) {
		if path = expand(path); filepath.IsAbs(path) {
			grants = append(grants, grant{disk.Resolve(path), i < len(l.Grants.Write)})
		}
	}
	for _, g := range grants {
		if whole && warden.Within(g.path, own) {
			continue
		}
		if g.path != own {
			n.guardCheckout(filepath.Dir(g.path))
		}
		if err := n.search(g.path, g.write); err != nil {
			return nil, err
		}
	}
	n.guardRegistered(func(place string) bool {
		return slices.ContainsFunc(grants, func(g grant) bool { return warden.Within(place, g.path) || warden.Within(g.path, place) })
	})
	return n, nil
}

// search guards the projects in a folder, nearest first. It follows no link.
func (n *neighbours) search(top string, write bool) error {
	for queue, searched := []string{top}, 0; len(queue) > 0; queue, searched = queue[1:], searched+1 {
		if !write && searched == readSearch {
			return nil
		} else if searched == writeSearch {
			return fault.Input("%s holds more than %d folders, too many to search for repositories that must be guarded", top, writeSearch).
				Next("grant a smaller folder for writing")
		}
		dir := queue[0]
		entries := list(dir)
		has := func(name string) bool {
			return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == name })
		}
		if has(".cyberos") {
			n.add(projectGuards(dir))
		}
		if has(".git") {
			if n.guardCheckout(dir); !write {
				continue
			}
		} else if has("HEAD") && has("objects") && has("refs") {
			n.add(append(gitDirGuards(dir), guard{path: dir, access: warden.Read, why: runsOutside})) // a grant that names it opens it
			continue
		}
		for _, e := range entries {
			if e.IsDir() && e.Name() != ".git" && e.Name() != ".cyberos" && len(queue) <= writeSearch {
				queue = append(queue, filepath.Join(dir, e.Name()))
			}
		}
	}
	return nil
}

// list returns what a folder holds, unsorted, or nothing if it is none or is closed to this user.
func list(dir string) []os.DirEntry {
	f, err := os.Open(dir + string(filepath.Separator) + ".") // so that a pipe is never opened
	if err != nil {
		return nil
	}
	defer f.Close()
	entries, _ := f.ReadDir(-1)
	return entries
}

// guardCheckout guards the checkout that holds dir, if one does.
func (n *neighbours) guardCheckout(dir string) {
	if repo, err := git.Find(dir); err == nil && !n.seen[repo.Root] {
		if n.seen[repo.Root] = true; n.Repo != nil && repo.Common == n.Repo.Common {
			n.add(append(projectGuards(repo.Root), readOnly(runsOutside, repo.Root, ".git")...))
		} else {
			n.add(append(repoGuards(repo), sealGit(repo, runsOutside)...))
		}
	}
}

// guardRegistered guards the places of the register that the command could reach.
func (n *neighbours) guardRegistered(reached func(place string) bool) {
	n.registered = slices.DeleteFunc(n.registered, func(entry string) bool {
		switch kind, place := entry[:1], entry[1:]; {
		case !reached(place):
			return false
		case kind == checkoutEntry && !n.seen[place] && disk.Exists(filepath.Join(place, ".git")):
			n.guardCheckout(place)
		case kind == storeEntry && !n.hides(place) && disk.Exists(filepath.Join(place, "HEAD")):
			n.add([]guard{{path: place, why: itsStore, firm: true}})
		}
		return true
	})
}

// add takes on a neighbour's guards. What they hide is worth more than a grant that works without a hitch.
func (n *neighbours) add(guards []guard) {
	for _, g := range guards {
		if g.secret = g.access == warden.Hidden; !g.secret || !slices.Contains(n.Hidden, g.path) && !n.hides(g.path) {
			n.guards = append(n.guards, g)
		}
	}
}

// hides reports whether the command's own guards close path for good.
func (n *neighbours) hides(path string) bool {
	return slices.ContainsFunc(n.guards, func(g guard) bool {
		return g.firm && g.access == warden.Hidden && warden.Within(path, g.path) && !n.exempts(g, path)
	})
}
