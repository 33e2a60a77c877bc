package helm

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"steersman/internal/check/source"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/loop"
)

const (
	manifest = "package.json" // of which only the scripts are the verifier's
	maxPins  = 1024
)

// pin finds the files of tree that make up a contract's verifier. Absent names
// one that the verifier would run first of all, and that does not exist.
func pin(ctx context.Context, o *git.Objects, c loop.Contract, tree string) (pins loop.Pins, absent string, err error) {
	files, err := o.List(ctx, tree)
	if err != nil {
		return pins, "", err
	}
	pins.Tree = tree
	add := func(file string) bool {
		fits := !loop.Covers(c.Editable, file) && !slices.Contains(pins.Files, file)
		if fits {
			pins.Files = append(pins.Files, file)
		}
		return fits
	}
	for scripts, depth := slices.Clone(c.Commands), 0; depth < len(scripts); depth++ {
		typed := depth < len(c.Commands)
		for _, m := range mentions(scripts[depth]) {
			exists := !files[m.file].Absent()
			// A script of the verifier's may well run the product, so there the name must tell.
			if wanted := typed && m.decides || exists && soundsLikeCheck(m.file, m.run); !wanted || source.Under(m.file, "node_modules", ".venv", "venv") {
				continue
			}
			if !exists && !m.first || !add(m.file) {
				continue
			}
			if len(pins.Files) > maxPins {
				return pins, "", fault.Input("the verifier names more than %d files of its own", maxPins).Next("name their folder with --protect, and have it find them there")
			}
			if !exists {
				absent = m.file
			} else if source.LanguageOf(m.file) == source.Script || slices.Contains([]string{"", ".mk"}, path.Ext(m.file)) || path.Base(m.file) == manifest {
				text, err := o.File(ctx, tree, m.file)
				if err != nil {
					return pins, "", err
				}
				scripts = append(scripts, scriptsIn(m.file, text)...)
			}
		}
	}
	return pins, absent, nil
}

func soundsLikeCheck(file string, run bool) bool {
	words := strings.FieldsFunc(strings.ToLower(file), func(r rune) bool { return r < 'a' || r > 'z' })
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{"expected", "golden", "want"}, word) ||
			run && slices.Contains([]string{"test", "tests", "check", "checks", "verify", "lint", "bench", "assert", "ci"}, word)
	})
}

// mix is the trees that a verifier runs on.
type mix struct {
	held    string   // the work, with the verifier's files as they were pinned
	ignored []string // the edits that this undoes
	retest  string   // held, with the maker's edits of tests too
	oldCode string   // the pinned tree, with the maker's tests
	asLeft  string   // oldCode, with the ignored edits too: the verifier as the maker would leave it
	freed   bool     // a test that is --editable has changed
	added   bool     // the maker has written a test
}

func mixOf(ctx context.Context, o *git.Objects, c loop.Contract, origin loop.Origin, tree string) (m mix, err error) {
	changes, err := edits(ctx, o, origin.Pins.Tree, tree)
	if err != nil {
		return m, err
	}
	undo, scripts := map[string]git.Entry{}, map[string]git.Entry{}
	for file, change := range changes {
		kind := source.KindOf(file)
		named := slices.ContainsFunc(origin.Pins.Files, func(pinned string) bool {
			return pinned == file || isMakefile(pinned) && isMakefile(file) && path.Dir(pinned) == path.Dir(file)
		})
		switch {
		case loop.Covers(c.Editable, file):
			m.freed = m.freed || isTest(file)
		case named && path.Base(file) == manifest:
			if entry, err := withScripts(ctx, o, change); err != nil {
				return m, err
			} else if entry != change.New {
				scripts[file] = entry
			}
		case named || loop.Covers(c.Protect, file) || kind == source.Harness:
			scripts[file] = change.Old
		case isTest(file) && !change.Old.Absent():
			undo[file] = change.Old
		case kind == source.Tests:
			m.added = true
		}
	}
	if m.retest, err = edit(ctx, o, tree, scripts); err != nil {
		return m, err
	}
	if m.held, err = edit(ctx, o, m.retest, undo); err != nil {
		return m, err
	}
	maps.Copy(undo, scripts)
	m.ignored = slices.Sorted(maps.Keys(undo))
	left := map[string]git.Entry{}
	for _, file := range m.ignored {
		left[file] = changes[file].New
	}
	if origin.Tree != origin.Pins.Tree || m.retest != tree {
		if changes, err = edits(ctx, o, origin.Tree, m.retest); err != nil {
			return m, err
		}
	}
	tests := map[string]git.Entry{}
	for file, change := range changes {
		if !change.New.Absent() && (isTest(file) || slices.Contains(origin.Pins.Files, file)) {
			tests[file] = change.New
		}
	}
	if m.oldCode, err = edit(ctx, o, origin.Tree, tests); err != nil {
		return m, err
	}
	m.asLeft, err = edit(ctx, o, m.oldCode, left)
	return m, err
}

func isTest(file string) bool {
	kind := source.KindOf(file)
	return kind == source.Tests || kind == source.Data
}

// withScripts returns the new manifest, with the old one's scripts.
func withScripts(ctx context.Context, o *git.Objects, change git.Change) (git.Entry, error) {
	if !change.Old.Regular() || !change.New.Regular() {
		return change.Old, nil
	}
	blobs, err := o.Read(ctx, change.Old.ID, change.New.ID)
	if err != nil {
		return change.Old, err
	}
	var was, is map[string]json.RawMessage
	if json.Unmarshal(blobs[0], &was) != nil || json.Unmarshal(blobs[1], &is) != nil || is == nil {
		return change.Old, nil
	}
	if bytes.Equal(was["scripts"], is["scripts"]) {
		return change.New, nil
	}
	is["scripts"] = was["scripts"]
	data, _ := json.Marshal(is) // it has just been read
	id, err := o.Write(ctx, data)
	return git.Entry{Mode: git.ModeFile, ID: id}, err
}

// edits compares two trees path by path, so a rename is a removal and an addition.
func edits(ctx context.Context, o *git.Objects, from, to string) (map[string]git.Change, error) {
	all := map[string]git.Change{}
	if from == to {
		return all, nil
	}
	changes, err := o.Changes(ctx, from, to)
	for _, change := range changes {
		if change.From != "" {
			all[change.From] = git.Change{Old: change.Old}
			change.Old = git.Entry{}
		}
		all[change.Path] = change
	}
	return all, err
}

func edit(ctx context.Context, o *git.Objects, tree string, files map[string]git.Entry) (string, error) {
	if len(files) == 0 {
		return tree, nil
	}
	return o.Edit(ctx, tree, files)
}

// gutted returns tree with the product's code, within the contract's scope, replaced by nonsense.
func gutted(ctx context.Context, o *git.Objects, c loop.Contract, pins loop.Pins, tree string) (string, error) {
	files, err := o.List(ctx, tree)
	if err != nil {
		return "", err
	}
	nonsense, err := o.Write(ctx, []byte(")( broken on purpose\n"))
	if err != nil {
		return "", err
	}
	maps.DeleteFunc(files, func(file string, entry git.Entry) bool {
		kind := source.KindOf(file)
		return !entry.Regular() || !c.InScope(file) || slices.Contains(pins.Files, file) || loop.Covers(c.Protect, file) || kind != source.Product && kind != source.Prose ||
			path.Base(file)[0] == '.' || slices.Contains([]string{"go.mod", "go.sum", "go.work", manifest, "pyproject.toml", "Cargo.toml", "pom.xml"}, path.Base(file)) || strings.Contains(file, "lock")
	})
	for file, entry := range files {
		files[file] = git.Entry{Mode: entry.Mode, ID: nonsense}
	}
	return edit(ctx, o, tree, files)
}
