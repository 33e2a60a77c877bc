package web

import (
	"bytes"
	"flag"
	"html"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"pgregory.net/rapid"

	"steersman/internal/app"
	"steersman/internal/ledger"
	"steersman/internal/text"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil { // the command line can name another
		panic(err)
	}
	m.Run()
}

func oddLine() *rapid.Generator[string] {
	pieces := []string{"if", "x", "é", "è", " ", "\t", `"`, "'", "`", `\`, "//", "/*", "*/", "(", "<b>", "&amp;", "\x1b", "\u202e", "\xff", "1", "|", "*", "[a](b)", "@all", "http://a.example", "-", "#"}
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 8), func(parts []string) string { return strings.Join(parts, "") })
}

// Whatever is coloured or marked, each added and removed line is on the page, as text and in order.
func TestADiffIsDrawnAsItIs(t *testing.T) {
	drawn, spans := regexp.MustCompile(`<(ins|del)>(.*?)</(?:ins|del)>`), regexp.MustCompile(`<span class="[a-z ]+">|</span>`)
	file := rapid.Map(rapid.SliceOfN(oddLine(), 1, 6), func(lines []string) []byte { return []byte(strings.Join(lines, "\n") + "\n") })
	rapid.Check(t, func(t *rapid.T) {
		_, hunks, changed := strings.Cut(string(diff.Diff("a", file.Draw(t, "old"), "b", file.Draw(t, "new"))), "\n@@")
		if !changed {
			return
		}
		want, got := map[string]string{}, map[string]string{}
		for line := range strings.Lines(hunks) {
			want[map[byte]string{'+': "ins", '-': "del"}[line[0]]] += text.Escape(line[1:])
		}
		files := drawDiff("diff --git a/f.go b/f.go\n--- a/f.go\n+++ b/f.go\n@@"+hunks, nil, rapid.Bool().Draw(t, "split"))
		for _, m := range drawn.FindAllStringSubmatch(text.Escape(string(files[0].Lines)), -1) {
			bare := spans.ReplaceAllString(m[2], "")
			if got[m[1]] += html.UnescapeString(bare) + "\n"; strings.Contains(bare, "<") {
				t.Fatalf("markup in %q", m[2])
			}
		}
		if got["ins"] != want["ins"] || got["del"] != want["del"] {
			t.Fatalf("drawn %q, want %q", got, want)
		}
	})
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM))
	codes := strings.NewReplacer("<code>", "", "</code>", "")
	rapid.Check(t, func(t *rapid.T) {
		said := "a " + oddLine().Draw(t, "text") + " z"
		var d document
		var page bytes.Buffer
		d.table("T", []string{"A", "B"}, [][]string{{inert(said), "last"}})
		if err := parser.Convert([]byte(d.String()), &page); err != nil {
			t.Fatal(err)
		}
		_, cell, _ := strings.Cut(codes.Replace(page.String()), "<td>")
		cell, rest, _ := strings.Cut(cell, "</td>")
		if strings.Contains(cell, "<") || html.UnescapeString(cell) != text.Line(said) || !strings.Contains(rest, "last") {
			t.Fatalf("%q became %q", said, cell)
		}
	})
}

func TestASlowReadingIsReusedOnlyWhileItsVersionStands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var state, cost, rows atomic.Int64
		r := reading[int64]{read: func() (int64, error) {
			seen := state.Load()
			time.Sleep(time.Duration(cost.Load()))
			return seen, nil
		}, version: func() (app.Version, error) { return app.Version{Head: ledger.Head{Size: uint64(rows.Load())}}, nil }}
		gives := func(now, want int64, why string) {
			t.Helper()
			time.Sleep(time.Millisecond)
			state.Store(now)
			if got, _ := r.get(); got != want {
				t.Errorf("%s: got %d, want %d", why, got, want)
			}
		}
		rows.Add(1)
		gives(1, 1, "the first")
		cost.Store(int64(time.Second))
		gives(2, 2, "after a quick one")
		gives(3, 2, "after a slow one")
		rows.Add(1)
		gives(4, 4, "after a new row")
		time.Sleep(5 * time.Second)
		gives(5, 4, "while the next is under way")
		synctest.Wait()
		rows.Add(1)
		gives(6, 6, "after a row that came while one was under way")
		time.Sleep(7 * time.Second)
		gives(7, 7, "a little later")
		rows.Store(0)
		gives(8, 8, "with no version")
		gives(9, 9, "still with none")
	})
}
