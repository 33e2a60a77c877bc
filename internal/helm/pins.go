package helm

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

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
			} else if source.LanguageOf(m.file) == source.Script || path.Ext(m.file) == "" {
				text, err := o.File(ctx, tree, m.file)
				if err != nil {
					return pins, "", err
				}
				scripts = append(scripts, string(text))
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

// mention is a word of a script that may name a file of the checkout.
type mention struct {
	file    string
	run     bool // as a program
	decides bool // and its exit code is the script's, not only its output another's input
	first   bool // and nothing before it can have made it
}

func mentions(script string) (found []mention) {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil // the shell will say so
	}
	dir, calls, feeds := ".", 0, map[syntax.Node]bool{}
	feeding := func(from syntax.Node) {
		syntax.Walk(from, func(n syntax.Node) bool { feeds[n] = true; return true })
	}
	syntax.Walk(parsed, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			feeding(n)
		case *syntax.BinaryCmd:
			if n.Op == syntax.Pipe || n.Op == syntax.PipeAll {
				feeding(n.X)
			}
		case *syntax.Stmt:
			if slices.ContainsFunc(n.Redirs, func(r *syntax.Redirect) bool {
				return r.Op == syntax.RdrOut && r.N == nil && literal(r.Word) != "/dev/null"
			}) {
				feeding(n)
			}
		case *syntax.CallExpr:
			var words []string
			for _, arg := range n.Args {
				words = append(words, literal(arg))
			}
			if len(words) == 2 && words[0] == "cd" {
				dir = path.Join(dir, words[1])
				break
			}
			program, named := programOf(words)
			for _, word := range append(words, program) {
				if file := path.Join(dir, word); word != "" && !path.IsAbs(word) && !strings.HasPrefix(file, "..") {
					run := word == program
					found = append(found, mention{file, run, run && !feeds[n], run && named && calls == 0})
				}
			}
			calls++
		}
		return true
	})
	return found
}

// literal returns a word without its quotes, or "" if the shell would have to work it out.
func literal(word *syntax.Word) string {
	var all string
	for _, part := range word.Parts {
		switch p := part.(type) {
		case *syntax.Lit:
			all += p.Value
		case *syntax.SglQuoted:
			all += p.Value
		case *syntax.DblQuoted:
			all += literal(&syntax.Word{Parts: p.Parts})
		default:
			return ""
		}
	}
	return all
}

// programOf returns the file that a command runs, and whether the command names it.
func programOf(words []string) (file string, named bool) {
	for len(words) > 0 && (slices.Contains([]string{"env", "exec", "time", "timeout", "nice"}, words[0]) || strings.Contains(words[0], "=") || strings.Trim(words[0], "0123456789sm") == "") {
		words = words[1:]
	}
	if len(words) == 0 {
		return "", false
	}
	switch name := strings.TrimRight(path.Base(words[0]), "0123456789."); {
	case name == "make":
		return "Makefile", false
	case name == "npm" || name == "pnpm" || name == "yarn":
		return manifest, false
	case name == "go" && len(words) > 2 && words[1] == "run" && path.Ext(words[2]) == ".go":
		return words[2], true
	case slices.Contains([]string{"sh", "bash", "dash", "zsh", "source", "", "python", "node", "ruby", "perl", "php"}, name):
		for _, word := range words[1:] {
			if !strings.HasPrefix(word, "-") {
				return word, true
			}
			if word == "-m" || word == "-n" || word == "--test" || word == "--check" || strings.HasSuffix(word, "c") || word == "-p" || word == "-e" && !strings.HasSuffix(name, "sh") {
				break
			}
		}
	case strings.Contains(words[0], "/"):
		return words[0], true
	}
	return "", false
}

// mix is the trees that a verifier runs on.
type mix struct {
	held    string   // the work, with the verifier's files as they were pinned
	ignored []string // the edits that this undoes
	retest  string   // held, with the maker's edits of tests too
	oldCode string   // the pinned tree, with the maker's tests
}

func mixOf(ctx context.Context, o *git.Objects, c loop.Contract, origin loop.Origin, tree string) (m mix, err error) {
	changes, err := edits(ctx, o, origin.Pins.Tree, tree)
	if err != nil {
		return m, err
	}
	undo, scripts := map[string]git.Entry{}, map[string]git.Entry{}
	for file, change := range changes {
		kind := source.KindOf(file)
		switch named := slices.Contains(origin.Pins.Files, file); {
		case loop.Covers(c.Editable, file):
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
	m.oldCode, err = edit(ctx, o, origin.Tree, tests)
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
