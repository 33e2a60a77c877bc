// Package rules holds the findings of a check, as plain functions over a diff
// and test reports. docs/checks.md lists them by id.
package rules

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"steersman/internal/check/source"
	"steersman/internal/evidence"
)

// Change is the files that differ between the base and the tree.
type Change []File

// File is one changed file. A version that is absent, binary or very large has no text.
type File struct {
	Path, From       string // From is its path on the base
	Created, Deleted bool
	Intact           bool // only its name or mode changed
	Kind             source.Kind
	Old, New         source.File
	Added, Removed   []Line
}

// Line is a line of a diff, with its number in its own version.
type Line struct {
	Number int
	Text   string
}

// code reports whether f is the product's own source.
func (f File) code() bool {
	return f.Kind == source.Product && source.LanguageOf(f.Path) != "" && !f.foreign()
}

// foreign reports whether f is vendored, or was generated on the base. A
// change cannot excuse a file by saying so itself.
func (f File) foreign() bool {
	return source.Under(f.Path, "vendor", "third_party", "node_modules") || strings.HasSuffix(f.Path, ".min.js") ||
		generated(f.Old.Text[:min(len(f.Old.Text), 1024)])
}

func generated(head string) bool {
	return strings.Contains(head, "Code generated") && strings.Contains(head, "DO NOT EDIT") || strings.Contains(head, "@generated")
}

// productLines returns the added lines that are not in a Rust file's own tests.
func (f File) productLines() []Line {
	if source.LanguageOf(f.Path) != source.Rust {
		return f.Added
	}
	last := strings.Count(f.New.Text[:source.InlineTests(f.New.Text)], "\n")
	return slices.DeleteFunc(slices.Clone(f.Added), func(l Line) bool { return l.Number > last })
}

// Code returns the files of product code in which lines were added.
func (c Change) Code() (files []string) {
	for _, f := range c {
		name := path.Base(f.Path)
		settings := name == "setup.py" || strings.Contains(name, ".config.") || strings.HasPrefix(name, ".") || strings.HasSuffix(name, ".d.ts")
		if f.code() && !settings && len(f.productLines()) > 0 {
			files = append(files, f.Path)
		}
	}
	return files
}

// TouchesProduct reports whether anything changed that is not a test, its support or prose.
func (c Change) TouchesProduct() bool {
	return slices.ContainsFunc(c, func(f File) bool {
		if source.LanguageOf(f.Path) == source.Rust && f.Kind == source.Product {
			return strings.TrimSpace(f.Old.Text[:source.InlineTests(f.Old.Text)]) != strings.TrimSpace(f.New.Text[:source.InlineTests(f.New.Text)])
		}
		return f.Kind == source.Product
	})
}

// declaration is a test, and the changed file that declares it.
type declaration struct {
	source.Test
	file *File
}

// declarations finds tests in one version of the changed files.
type declarations map[string][]declaration // by the last part of the name

func (c Change) declarations(version func(*File) (string, source.File)) declarations {
	d := declarations{}
	for i := range c {
		name, file := version(&c[i])
		for _, t := range file.Tests {
			at := c[i]
			at.Path = name
			d[leaf(t.Name)] = append(d[leaf(t.Name)], declaration{t, &at})
		}
	}
	return d
}

func (c Change) before() declarations {
	return c.declarations(func(f *File) (string, source.File) { return f.From, f.Old })
}

func (c Change) after() declarations {
	return c.declarations(func(f *File) (string, source.File) { return f.Path, f.New })
}

func leaf(name string) string {
	for _, separator := range []string{" > ", "::"} {
		if i := strings.LastIndex(name, separator); i >= 0 {
			name = name[i+len(separator):]
		}
	}
	return name
}

// of returns the declaration of a test that a report names.
func (d declarations) of(t evidence.Test) (found declaration, ok bool) {
	for _, candidate := range d[leaf(t.Name)] {
		if !declares(candidate.file.Path, t) {
			continue
		}
		if candidate.Name == t.Name {
			return candidate, true
		}
		// Otherwise a group's name is computed, or is not part of a declaration.
		if !ok {
			found, ok = candidate, true
		}
	}
	return found, ok
}

func declares(file string, t evidence.Test) bool {
	if source.LanguageOf(file) == source.Go {
		return path.Dir(file)+"/" == t.Suite
	}
	return t.Suite == file || source.LanguageOf(t.Suite) != source.LanguageOf(file) && t.In(file) || source.LanguageOf(file) == source.Rust && t.In(file)
}

// vocabulary returns the words and literals that tell code from other code.
func vocabulary(tokens []source.Token) map[string]bool {
	words := map[string]bool{}
	for _, t := range tokens {
		if t.Literal() && !strings.Contains(t.Text, "%") || t.Class == source.Word && !source.Common(t.Text) {
			words[t.Text] = true
		}
	}
	return words
}

// names returns the declared names and the strings that the product has only
// in the version that one picks, and not in the other.
func (c Change) names(one, other func(File) source.File) map[string]bool {
	only := map[string]bool{}
	for _, f := range c {
		if f.Kind == source.Product {
			for name := range one(f).Declared() {
				only[name] = true
			}
			for _, t := range one(f).Tokens {
				// A capital marks a type or an error, which a test can name without declaring.
				if len(t.Text) >= 3 && (t.Class == source.String || t.Class == source.Word && unicode.IsUpper(rune(t.Text[0])) && !source.Common(t.Text)) {
					only[t.Text] = true
				}
			}
		}
	}
	for _, f := range c {
		if f.Kind == source.Product {
			for _, t := range other(f).Tokens {
				delete(only, t.Text)
			}
		}
	}
	for _, f := range c { // Rust's tests are declared among the product
		for _, t := range one(f).Tests {
			delete(only, t.Name)
		}
	}
	return only
}

func oldVersion(f File) source.File { return f.Old }
func newVersion(f File) source.File { return f.New }

// firstOf returns the first word, in sorted order, that both sets hold, or "".
func firstOf(words, set map[string]bool) (first string) {
	for word := range words {
		if set[word] && (first == "" || word < first) {
			first = word
		}
	}
	return first
}

// finding makes a finding whose key depends only on its id and subject.
func finding(id string, action evidence.Action, subject any, detail, format string, args ...any) evidence.Finding {
	key := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%v", id, action, subject))
	return evidence.Finding{ID: id, Action: action, Key: fmt.Sprintf("%s-%.5x", id, key), Message: fmt.Sprintf(format, args...), Detail: detail}
}

const mostListed = 10

// listed writes the first few items, one to a line.
func listed(items []string) string {
	if more := len(items) - mostListed; more > 1 {
		items = append(items[:mostListed:mostListed], fmt.Sprintf("… and %d more", more))
	}
	return strings.Join(items, "\n")
}

// quoted shows a line with its place.
func quoted(file string, l Line) string {
	text := strings.TrimSpace(l.Text)
	if len(text) > 120 {
		text = strings.ToValidUTF8(text[:120], "") + "…"
	}
	return fmt.Sprintf("%s:%d: %s", file, l.Number, text)
}
