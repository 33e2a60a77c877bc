package receipt

import (
	"context"
	"maps"
	"slices"

	"steersman/internal/git"
)

// History is a stretch of a repository's life.
type History struct {
	Start, End string       // trees
	Between    []git.Change // what the commits between them changed
	Earlier    []Change     // approved before Start; they only help to rebuild lost versions
}

// Traced says how far approved changes explain a History.
type Traced struct {
	Differ [][]string // for each change, its files that are not as approved
	Other  []string   // files that changed in a way that no verdict covers
}

// step is what one approved change did to one file.
type step struct{ old, new git.Entry }

// track follows one file through the approved changes.
type track struct {
	names   []string // its paths, the first and the last among them
	steps   []step
	changes []int
	renewed int // how many of the steps a renewal has seen, its own among them
}

func (t *track) first() string { return t.names[0] }
func (t *track) last() string  { return t.names[len(t.names)-1] }

// Trace checks the changes, oldest first, against a history. A file holds if
// its last version is some earlier version with the approved changes replayed
// on it, and nothing else. So rebases, merges and squashes keep a verdict, and
// an edit made afterwards does not.
func Trace(ctx context.Context, o *git.Objects, h History, changes []Change) (Traced, error) {
	traced := Traced{Differ: make([][]string, len(changes))}
	net, _, err := Measure(ctx, o, h.Start, h.End, nil)
	if err != nil {
		return traced, err
	}
	other := map[string]bool{}
	for _, c := range net.Files {
		other[c.Source()], other[c.Path] = true, true
	}
	tracks := follow(changes)
	v, err := readVersions(ctx, o, h, tracks, changes)
	if err != nil {
		return traced, err
	}
	r := newReplayer(o, slices.Concat(h.Earlier, changes))
	for _, t := range tracks {
		start, err := r.findStart(ctx, t, v.starts(t), v.ends[t.last()])
		if err != nil {
			return traced, err
		}
		holds := start >= 0 && !slices.ContainsFunc(t.names, func(name string) bool { return v.lingers(name, tracks) })
		for _, i := range t.changes {
			if !holds && !slices.Contains(traced.Differ[i], t.last()) {
				traced.Differ[i] = append(traced.Differ[i], t.last())
			}
		}
		if start == 0 || !holds {
			for _, name := range t.names {
				delete(other, name)
			}
		}
	}
	traced.Other = slices.Sorted(maps.Keys(other))
	return traced, nil
}

// Holds reports whether now is the approved change and nothing else, if perhaps on another base.
func Holds(ctx context.Context, o *git.Objects, approved, now Change) (bool, error) {
	if approved.Digest() == now.Digest() {
		return true, nil
	}
	traced, err := Trace(ctx, o, History{Start: now.Base, End: now.Tree}, []Change{approved})
	return err == nil && len(traced.Differ[0]) == 0 && len(traced.Other) == 0, err
}

// follow sorts the changes' files into tracks.
func follow(changes []Change) []*track {
	var tracks []*track
	at, left := map[string]*track{}, map[string]*track{}
	for i, change := range changes {
		arrived := map[string]*track{}
		for _, f := range change.Files {
			t := at[f.Source()]
			if t == nil && !f.Old.Absent() {
				t = left[f.Source()] // an earlier change renamed it, which this one did not know
			}
			if t == nil {
				t = &track{names: []string{f.Source()}}
				tracks = append(tracks, t)
			}
			if f.From != "" {
				delete(at, t.last())
				left[t.last()], t.names = t, append(t.names, f.Path)
			}
			arrived[t.last()] = t
			t.steps, t.changes = append(t.steps, step{f.Old, f.New}), append(t.changes, i)
			if change.Renews {
				t.renewed = len(t.steps)
			}
		}
		for path, t := range arrived {
			if gone := at[path]; gone != nil && gone != t {
				gone.names = append(gone.names, "") // it was deleted, and another file took its place
			}
			at[path] = t
		}
	}
	return tracks
}

// versions holds the Bare versions of the tracked files.
type versions struct {
	ends    map[string]git.Entry
	earlier map[string][]git.Entry // the one at Start first
	vacated map[string]bool        // by an approved rename
}

func readVersions(ctx context.Context, o *git.Objects, h History, tracks []*track, changes []Change) (*versions, error) {
	v := &versions{ends: map[string]git.Entry{}, earlier: map[string][]git.Entry{}, vacated: map[string]bool{}}
	if len(tracks) == 0 {
		return v, nil
	}
	ends, err := o.List(ctx, h.End)
	if err != nil {
		return nil, err
	}
	starts, err := o.List(ctx, h.Start)
	if err != nil {
		return nil, err
	}
	if err := followRenames(ctx, o, h, ends, tracks, changes); err != nil {
		return nil, err
	}
	var pairs []git.Change
	tracked := map[string]bool{}
	for _, t := range tracks {
		for _, name := range t.names {
			pairs, tracked[name] = append(pairs, git.Change{Path: name, Old: starts[name], New: ends[name]}), true
			v.vacated[name] = v.vacated[name] || name != t.last()
		}
	}
	outer := len(pairs)
	for _, c := range h.Between {
		if tracked[c.Path] {
			pairs = append(pairs, c)
		}
	}
	if pairs, err = Bare(ctx, o, pairs); err != nil {
		return nil, err
	}
	for i, c := range pairs {
		if i < outer {
			v.ends[c.Path] = c.New
		}
		// Any version that a commit built on can be the start; the last one cannot.
		if !slices.Contains(v.earlier[c.Path], c.Old) {
			v.earlier[c.Path] = append(v.earlier[c.Path], c.Old)
		}
	}
	return v, nil
}

// followRenames moves the track of a file that the change only edited, and that others renamed.
func followRenames(ctx context.Context, o *git.Objects, h History, ends map[string]git.Entry, tracks []*track, changes []Change) error {
	for _, t := range tracks {
		if len(t.names) > 1 || !ends[t.last()].Absent() || t.steps[0].old.Absent() || t.steps[len(t.steps)-1].new.Absent() {
			continue
		}
		base := changes[t.changes[0]].Base
		if !o.Has(ctx, base) {
			base = h.Start
		}
		// The file is most like itself before the approved edit.
		for _, later := range []string{h.Start, h.End} {
			moved, err := o.Changes(ctx, base, later)
			if err != nil {
				return err
			}
			if i := slices.IndexFunc(moved, func(c git.Change) bool { return c.From == t.first() }); i >= 0 {
				t.names[0] = moved[i].Path
				break
			}
		}
	}
	return nil
}

// starts returns the versions on which t's steps may have been replayed.
func (v *versions) starts(t *track) []git.Entry {
	if v.vacated[t.first()] && t.steps[0].old.Absent() {
		return []git.Entry{{}}
	}
	return v.earlier[t.first()]
}

// lingers reports whether a file stands at a name that every track has left.
func (v *versions) lingers(name string, tracks []*track) bool {
	return v.vacated[name] && !v.ends[name].Absent() && !slices.ContainsFunc(tracks, func(t *track) bool { return t.last() == name })
}
