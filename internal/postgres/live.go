package postgres

import (
	"iter"
	"slices"
	"strings"

	"steersman/internal/ledger"
)

// neighbours finds the live memories that new ones could clash with: those at
// the paths in $1, and the first $3 below each path in $2.
const neighbours = `SELECT path FROM steer.live WHERE folded = ANY ($1) UNION
	SELECT below.path FROM unnest($2::text[]) p,
	LATERAL (SELECT path FROM steer.live WHERE folded > p || '/' AND folded < p || '0' ORDER BY folded LIMIT $3) below`

func folded(paths []string) []string {
	lower := make([]string, len(paths))
	for i, path := range paths {
		lower[i] = strings.ToLower(path)
	}
	return lower
}

// upwards yields a path in lower case, and then each folder above it.
func upwards(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for at := strings.ToLower(path); yield(at) && strings.Contains(at, "/"); {
			at = at[:strings.LastIndexByte(at, '/')]
		}
	}
}

func withFolders(paths []string) (all []string) {
	for _, path := range paths {
		all = slices.AppendSeq(all, upwards(path))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// liveSet is the live memories near a batch's paths. The zero value is empty.
type liveSet struct {
	at     map[string][]string // by their paths in lower case
	within map[string]int      // how many are at or below each
	undo   []func()
}

// set reports whether it changed anything.
func (l *liveSet) set(path string, live bool) bool {
	if l.at == nil {
		l.at, l.within = map[string][]string{}, map[string]int{}
	}
	key, by := strings.ToLower(path), 1
	switch i := slices.Index(l.at[key], path); {
	case live == (i >= 0):
		return false
	case live:
		l.at[key] = append(l.at[key], path)
	default:
		l.at[key], by = slices.Delete(l.at[key], i, i+1), -1
	}
	for folder := range upwards(path) {
		l.within[folder] += by
	}
	return true
}

// takeBack undoes each change since it was last called.
func (l *liveSet) takeBack() {
	for _, undo := range slices.Backward(l.undo) {
		undo()
	}
	l.undo = nil
}

// change applies c, or returns the live memory that its path clashes with.
func (l *liveSet) change(c ledger.Change) (other string) {
	live, key := c.Effect == ledger.Written, strings.ToLower(c.Path)
	if live && !slices.Contains(l.at[key], c.Path) {
		for folder := range upwards(c.Path) {
			if len(l.at[folder]) > 0 {
				return l.at[folder][0]
			}
		}
		if l.within[key] > 0 {
			for below, paths := range l.at {
				if len(paths) > 0 && strings.HasPrefix(below, key+"/") {
					return paths[0]
				}
			}
		}
	}
	if c.Effect != ledger.Untouched && l.set(c.Path, live) {
		l.undo = append(l.undo, func() { l.set(c.Path, !live) })
	}
	return ""
}
