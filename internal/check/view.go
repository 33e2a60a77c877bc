package check

import (
	"context"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"steersman/internal/check/rules"
	"steersman/internal/check/source"
	"steersman/internal/check/stack"
	"steersman/internal/git"
)

// view is a tree with its files and projects.
type view struct {
	id        string
	files     map[string]git.Entry
	landmarks []string // the few files that say what its projects are
	projects  []stack.Project
}

// Larger files are not written by hand, and are not looked into.
const largestSource = 2 << 20

// fetch reads the blobs that are not at hand yet. An error waits in c.readErr.
func (c *checker) fetch(ctx context.Context, entries ...git.Entry) {
	var ids []string
	for _, e := range entries {
		if _, have := c.blobs[e.ID]; !have && e.Regular() {
			ids, c.blobs[e.ID] = append(ids, e.ID), ""
		}
	}
	for batch := range slices.Chunk(ids, 2000) {
		blobs, err := c.Objects.Read(ctx, batch...)
		c.readErr = errors.Join(c.readErr, err)
		for i, blob := range blobs {
			if len(blob) <= largestSource {
				c.blobs[batch[i]] = string(blob)
			}
		}
	}
}

// reader returns the text of a file of v, or "" if it has none.
func (c *checker) reader(ctx context.Context, v *view) func(file string) string {
	return func(file string) string {
		c.fetch(ctx, v.files[file])
		return c.blobs[v.files[file].ID]
	}
}

// open reads both trees, and the change between them.
func (c *checker) open(ctx context.Context) (base, head *view, change rules.Change, err error) {
	var (
		changes           []git.Change
		patch             string
		listErr, patchErr error
	)
	base, head = &view{id: c.Base}, &view{id: c.Tree}
	together(
		func() { head.files, listErr = c.Objects.List(ctx, c.Tree) },
		func() { changes, err = c.Objects.Changes(ctx, c.Base, c.Tree) },
		func() { patch, patchErr = c.Objects.Patch(ctx, c.Base, c.Tree, 0) },
	)
	if err = errors.Join(err, listErr, patchErr); err != nil {
		return nil, nil, nil, err
	}
	together(func() { base.files = maps.Clone(head.files) }, func() { head.landmarks = stack.Landmarks(maps.Keys(head.files)) })
	wanted := []git.Entry{head.files["go.mod"], head.files["package.json"], head.files["pyproject.toml"]}
	for _, ch := range changes {
		delete(base.files, ch.Path)
	}
	for _, ch := range changes {
		if !ch.Old.Absent() {
			base.files[ch.Source()] = ch.Old
		}
		if readable(ch.Path) {
			wanted = append(wanted, ch.Old, ch.New)
		}
	}
	c.fetch(ctx, wanted...)
	var changed []string
	for _, ch := range changes {
		changed = append(changed, ch.Source())
	}
	c.detect(ctx, head, nil, nil)
	c.detect(ctx, base, head.landmarks, changed)
	change, err = c.compare(changes, patch)
	return base, head, change, errors.Join(err, c.readErr)
}

// detect finds the projects of v, which differs in the changed files from a tree with those landmarks.
func (c *checker) detect(ctx context.Context, v *view, landmarks, changed []string) {
	v.landmarks = slices.Concat(v.landmarks, landmarks, stack.Landmarks(slices.Values(changed)))
	slices.Sort(v.landmarks)
	v.landmarks = slices.DeleteFunc(slices.Compact(v.landmarks), func(file string) bool { return v.files[file].Absent() })
	v.projects = stack.Detect(stack.Tree{Files: v.files, Landmarks: v.landmarks, Read: c.reader(ctx, v), Host: c.LendFrom}, c.Checks)
}

// readable reports whether the rules could have a use for a file's whole text.
func readable(file string) bool {
	kind, name := source.KindOf(file), path.Base(file)
	settings := name[0] == '.' || slices.Contains([]string{".json", ".toml", ".cfg", ".ini", ".yaml", ".yml", ".conf"}, path.Ext(name)) && !strings.Contains(name, "lock")
	return kind != source.Data && (settings || source.LanguageOf(file) != "") && !source.Under(file, "node_modules", "vendor")
}

func (c *checker) compare(changes []git.Change, patch string) (rules.Change, error) {
	change, at := make(rules.Change, len(changes)), map[string]*rules.File{}
	for i, ch := range changes {
		f := &change[i]
		*f = rules.File{Path: ch.Path, From: ch.Source(), Created: ch.Old.Absent(), Deleted: ch.New.Absent(), Kind: source.KindOf(ch.Path)}
		f.Intact = ch.Old.ID == ch.New.ID
		if was := source.KindOf(f.From); was == source.Tests || was == source.Data { // a new name does not hide it
			f.Kind = was
		}
		f.Old, f.New = source.Parse(f.From, c.blobs[ch.Old.ID]), source.Parse(f.Path, c.blobs[ch.New.ID])
		at[f.Path] = f
	}
	diffs, _, err := gitdiff.Parse(strings.NewReader(patch))
	for _, d := range diffs {
		f := at[d.NewName]
		if d.IsDelete {
			f = at[d.OldName]
		}
		for _, fragment := range d.TextFragments {
			was, is := int(fragment.OldPosition), int(fragment.NewPosition)
			for _, l := range fragment.Lines {
				switch text := strings.TrimRight(l.Line, "\r\n"); {
				case f == nil:
				case l.Op == gitdiff.OpAdd:
					f.Added, is = append(f.Added, rules.Line{Number: is, Text: text}), is+1
				case l.Op == gitdiff.OpDelete:
					f.Removed, was = append(f.Removed, rules.Line{Number: was, Text: text}), was+1
				}
			}
		}
	}
	return change, err
}

// mixed returns v with what the mix takes from other.
func (c *checker) mixed(ctx context.Context, v, other *view, m rules.Mix) (*view, error) {
	edits := map[string]git.Entry{}
	for _, file := range m.Take {
		edits[file] = other.files[file]
	}
	for file, content := range m.Written {
		id, err := c.Objects.Write(ctx, []byte(content))
		if err != nil {
			return nil, err
		}
		edits[file] = git.Entry{Mode: git.ModeFile, ID: id}
	}
	mix := &view{files: maps.Clone(v.files)}
	for file, entry := range edits {
		if mix.files[file] = entry; entry.Absent() {
			delete(mix.files, file)
		}
	}
	var err error
	if mix.id, err = c.Objects.Edit(ctx, v.id, edits); err == nil {
		c.detect(ctx, mix, v.landmarks, slices.Collect(maps.Keys(edits)))
	}
	return mix, err
}

// scope returns a digest of the part of v that p's results can depend on. That
// is all of it, but for the projects beside p that nothing in the rest names.
func (c *checker) scope(ctx context.Context, v *view, p stack.Project) (string, error) {
	var apart []string
	for _, other := range v.projects {
		if !stack.Within(other.Dir, p.Dir) && !stack.Within(p.Dir, other.Dir) && !slices.Contains(p.Imports, other.Dir) {
			apart = append(apart, other.Dir)
		}
	}
	// In a workspace, packages find each other by names that are not their folders'.
	for dir := p.Dir; dir != "." && len(apart) > 0; {
		dir = path.Dir(dir)
		for _, name := range []string{"go.work", "pnpm-workspace.yaml", "package.json", "pyproject.toml"} {
			if text := c.reader(ctx, v)(path.Join(dir, name)); strings.Contains(name+text, "work") && text != "" {
				apart = nil
			}
		}
	}
	if len(apart) == 0 {
		return v.id, nil
	}
	files := slices.Sorted(maps.Keys(v.files))
	sum := func(keep func(file string) bool) string {
		var listing []string
		for _, file := range files {
			if keep(file) {
				listing = append(listing, file, v.files[file].Mode, v.files[file].ID)
			}
		}
		return digest(strings.Join(listing, "\x00"))
	}
	outside := func(dirs []string) func(string) bool {
		return func(file string) bool {
			return !slices.ContainsFunc(dirs, func(dir string) bool { return stack.Within(file, dir) })
		}
	}
	commands := strings.Join([]string{p.Setup, p.Build, p.Lint, p.Test, p.Coverage}, " ")
	for named := true; named && len(apart) > 0; {
		if strings.Contains(commands, "..") || slices.ContainsFunc(files, func(file string) bool { return v.files[file].Mode == git.ModeLink && outside(apart)(file) }) {
			return v.id, nil
		}
		// These list every project, and are read by none.
		pathspecs := []string{".", ":!*.md", ":!steer.yaml", ":!.github", ":!.gitlab-ci.yml", ":!*.gitignore"}
		var names, found []string
		for _, dir := range apart {
			names, pathspecs = append(names, regexp.QuoteMeta(path.Base(dir))), append(pathspecs, ":(exclude,literal)"+dir)
		}
		if key := digest("names", apart, sum(outside(apart))); !c.shelf.load(key, &found) {
			var err error
			if found, err = c.Objects.Grep(ctx, v.id, strings.Join(names, "|"), pathspecs...); err != nil {
				return "", err
			}
			slices.Sort(found)
			found = slices.Compact(found)
			if err := c.shelf.save(key, found, lifeOfGreen); err != nil {
				return "", err
			}
		}
		before := len(apart)
		apart = slices.DeleteFunc(apart, func(dir string) bool {
			return slices.ContainsFunc(found, func(text string) bool { return strings.HasSuffix(text, path.Base(dir)) })
		})
		named = len(apart) < before
	}
	return sum(outside(apart)), nil
}
