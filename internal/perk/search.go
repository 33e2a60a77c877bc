package perk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/secret"
	"steersman/internal/text"
)

// foreign names the folders that hold no text of the project's own.
var foreign = []string{".git", ".hg", ".svn", "node_modules", ".venv", "__pycache__"}

// texts visits the text files below SEARCH_DIR that wanted accepts, by their relative paths.
func (c *Call) texts(ctx context.Context, wanted func(name string) bool, visit func(path, content string)) error {
	dir, large := c.Values["SEARCH_DIR"], 0
	return c.walk(ctx, dir, func(path string, d fs.DirEntry) error {
		if d.IsDir() && path != dir && slices.Contains(foreign, d.Name()) {
			return filepath.SkipDir
		}
		if !d.Type().IsRegular() || wanted != nil && !wanted(d.Name()) {
			return nil
		}
		content, err := readText(path)
		if errors.Is(err, errTooLarge) {
			large++
			c.Report["too_large"] = large
			fmt.Fprintf(c.Stderr, "left out %s: %v\n", text.Line(path), err)
			return nil
		}
		if err == nil && !strings.ContainsRune(content[:min(len(content), 8000)], 0) {
			rel, _ := filepath.Rel(dir, path) // both are absolute
			visit(rel, content)
		}
		return err
	})
}

func grep(ctx context.Context, c *Call) error {
	pattern, err := regexp.Compile(c.Values["PATTERN"])
	if err != nil {
		return fault.Input("PATTERN: %w", err)
	}
	may := sieve(c.Values["PATTERN"])
	return c.Write(func(w io.Writer) error {
		count := 0
		err := c.texts(ctx, nil, func(path, content string) {
			if !may(content) {
				return
			}
			n := 0
			for line := range strings.Lines(content) {
				n++
				if line = strings.TrimRight(line, "\r\n"); may(line) && pattern.MatchString(line) {
					count++
					fmt.Fprintf(w, "%s:%d:%s\n", text.Line(path), n, strings.ToValidUTF8(line, "\uFFFD"))
				}
			}
		})
		c.Report["count"] = count
		return err
	})
}

// sieve returns a quick test that all text with a match passes. Most fails it,
// and is spared the slow one.
func sieve(pattern string) func(string) bool {
	tree, _ := syntax.Parse(pattern, syntax.Perl) // it has been compiled
	parts, longest := []*syntax.Regexp{tree}, &syntax.Regexp{}
	if tree.Op == syntax.OpConcat {
		parts = tree.Sub
	}
	for _, part := range parts {
		ascii := !slices.ContainsFunc(part.Rune, func(r rune) bool { return r >= 0x80 })
		if part.Op == syntax.OpLiteral && ascii && len(part.Rune) > len(longest.Rune) {
			longest = part
		}
	}
	word := string(longest.Rune)
	if longest.Flags&syntax.FoldCase == 0 {
		return func(s string) bool { return strings.Contains(s, word) }
	}
	word = strings.ToLower(word)
	// The long s is the one letter that matches an ASCII one, and does not lower to it.
	return func(s string) bool { return strings.Contains(strings.ToLower(s), word) || strings.Contains(s, "ſ") }
}

func loc(ctx context.Context, c *Call) error {
	ending := strings.ToLower("." + strings.TrimLeft(c.Values["EXT"], "*."))
	files, lines := map[string]int{}, map[string]int{}
	allFiles, allLines := 0, 0
	err := c.texts(ctx, func(name string) bool { return ending == "." || strings.HasSuffix(strings.ToLower(name), ending) }, func(path, content string) {
		kind, n := cmp.Or(strings.ToLower(filepath.Ext(path)), "(none)"), strings.Count(content, "\n")
		if content != "" && !strings.HasSuffix(content, "\n") {
			n++
		}
		files[kind]++
		lines[kind] += n
		allFiles, allLines = allFiles+1, allLines+n
	})
	if err != nil {
		return err
	}
	c.Report["files"], c.Report["lines"] = allFiles, allLines
	return c.Write(func(w io.Writer) error {
		fmt.Fprintln(w, "kind\tfiles\tlines")
		for _, kind := range slices.SortedFunc(maps.Keys(files), func(a, b string) int { return cmp.Or(lines[b]-lines[a], cmp.Compare(a, b)) }) {
			fmt.Fprintf(w, "%s\t%d\t%d\n", text.Line(kind), files[kind], lines[kind])
		}
		_, err := fmt.Fprintf(w, "total\t%d\t%d\n", allFiles, allLines)
		return err
	})
}

func secrets(ctx context.Context, c *Call) error {
	type finding struct {
		File string `json:"file"`
		secret.Finding
	}
	found, files := []finding{}, 0
	err := c.texts(ctx, nil, func(path, content string) {
		files++
		for _, f := range secret.Scan(content) {
			found = append(found, finding{path, f})
		}
	})
	if err != nil {
		return err
	}
	c.Report["files"] = files
	return c.Save(c.list("findings", found, len(found), "likely secret"))
}

// list reports the n things that a check found, and fails it if there are any.
func (c *Call) list(name string, found any, n int, noun string) error {
	if c.Report[name], c.Report["count"] = found, n; n == 0 {
		return nil
	}
	c.Report["status"] = "failed"
	return fault.Refuse("found %s", text.Count(n, noun))
}
