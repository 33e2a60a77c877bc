package perk

import (
	"context"
	"fmt"
	"html"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	gtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"steersman/internal/chip"
	"steersman/internal/rubric"
	"steersman/internal/text"
)

type heading struct {
	level         int
	title, anchor string
}

type link struct {
	Line   int    `json:"line"`
	Target string `json:"target"`
	Why    string `json:"why"`
}

// outline is what a page offers and refers to.
type outline struct {
	headings []heading
	anchors  map[string]bool
	links    []link
}

func readOutline(content string) (outline, error) {
	content = text.WithLF(content)
	front := regexp.MustCompile(`(?s)^---[ \t]*\n[\w"'#].*?\n---[ \t]*\n`).FindString(content)
	source := []byte(strings.Repeat("\n", strings.Count(front, "\n")) + content[len(front):])
	if err := rubric.CheckNesting(string(source)); err != nil {
		return outline{}, err
	}
	var ends []int
	for i, b := range source {
		if b == '\n' {
			ends = append(ends, i)
		}
	}
	o, repeats := outline{anchors: map[string]bool{"": true, "top": true}}, map[string]int{}
	refer := func(n ast.Node, target []byte) {
		o.links = append(o.links, link{Line: 1 + sort.SearchInts(ends, n.Pos()), Target: plain(target)})
	}
	_ = ast.Walk(goldmark.DefaultParser().Parse(gtext.NewReader(source)), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := n.(type) {
		case *ast.Heading:
			title := strings.TrimSpace(words(n, source))
			anchor := slug(title)
			if repeats[anchor]++; repeats[anchor] > 1 {
				anchor = fmt.Sprintf("%s-%d", anchor, repeats[anchor]-1)
			}
			o.headings, o.anchors[anchor] = append(o.headings, heading{n.Level, title, anchor}), true
		case *ast.Link:
			refer(n, n.Destination)
		case *ast.Image:
			refer(n, n.Destination)
		}
		return ast.WalkContinue, nil
	}) // the visitor never fails
	for _, named := range regexp.MustCompile(`<\w[^<>]*\s(?:id|name)=["']([^"']+)`).FindAllSubmatch(source, -1) {
		o.anchors[strings.ToLower(string(named[1]))] = true
	}
	return o, nil
}

func plain(source []byte) string {
	return html.UnescapeString(string(util.UnescapePunctuations(source)))
}

func words(n ast.Node, source []byte) string {
	if t, ok := n.(*ast.Text); ok && t.IsRaw() {
		return string(t.Value(source))
	} else if ok {
		return plain(t.Value(source))
	}
	var all strings.Builder
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		all.WriteString(words(child, source))
	}
	return all.String()
}

// slug is the anchor that GitHub gives a heading.
func slug(title string) string {
	return strings.Map(func(r rune) rune {
		if r == ' ' || r == '-' {
			return '-'
		} else if r == '_' || unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) {
			return unicode.ToLower(r)
		}
		return -1
	}, title)
}

func (c *Call) outline() (outline, error) {
	content, err := c.text("MD_FILE")
	if err != nil {
		return outline{}, err
	}
	return readOutline(content)
}

func toc(_ context.Context, c *Call) error {
	page, err := c.outline()
	if err != nil {
		return err
	}
	headings := page.headings
	c.Report["count"] = len(headings)
	escape := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "<", `\<`, "*", `\*`, "`", "\\`")
	return c.Write(func(w io.Writer) error {
		var above []int
		for _, h := range headings {
			above = append(slices.DeleteFunc(above, func(level int) bool { return level >= h.level }), h.level)
			fmt.Fprintf(w, "%s- [%s](#%s)\n", strings.Repeat("  ", len(above)-1), escape.Replace(h.title), h.anchor)
		}
		return nil
	})
}

func links(_ context.Context, c *Call) error {
	page, err := c.outline()
	if err != nil {
		return err
	}
	file := c.Values["MD_FILE"]
	root, pages := chip.Around(file), map[string]outline{file: page}
	broken, unchecked, checked := []link{}, []link{}, 0
	for _, l := range pages[file].links {
		u, err := url.Parse(l.Target)
		if err != nil { // a stray %, which browsers take as it is
			u = &url.URL{}
			u.Path, u.Fragment, _ = strings.Cut(l.Target, "#")
		}
		if u.Scheme != "" || u.Host != "" || strings.Contains(u.Path, "://") {
			continue
		}
		target := filepath.Join(filepath.Dir(file), u.Path)
		if u.Path == "" {
			target = file
		} else if strings.HasPrefix(u.Path, "/") {
			target = filepath.Join(root, u.Path)
		}
		if !chip.Within(target, root) {
			l.Why = "it leads out of " + root
			unchecked = append(unchecked, l)
			continue
		}
		checked++
		if l.Why = follow(pages, target, u.Fragment); l.Why != "" {
			broken = append(broken, l)
		}
	}
	c.Report["checked"], c.Report["unchecked"] = checked, unchecked
	return c.Save(c.list("broken", broken, len(broken), "broken link"))
}

// follow says what is wrong with a link, or returns "".
func follow(pages map[string]outline, target, anchor string) string {
	if _, err := os.Stat(target); err != nil {
		return "no such file"
	}
	if _, read := pages[target]; !read {
		if anchor == "" || !slices.Contains([]string{".md", ".markdown"}, strings.ToLower(filepath.Ext(target))) {
			return ""
		}
		content, err := readText(target)
		if err != nil {
			return err.Error()
		}
		page, err := readOutline(content)
		if err != nil {
			return err.Error()
		}
		pages[target] = page
	}
	if !pages[target].anchors[strings.ToLower(anchor)] {
		return "no such heading"
	}
	return ""
}
