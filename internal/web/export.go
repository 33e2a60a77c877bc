package web

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html/template"
	"maps"
	"slices"
	"strings"

	"steersman/internal/app"
	"steersman/internal/text"
)

// HTML returns an item as one file, which holds no script and loads nothing.
func HTML(item app.Logged) ([]byte, error) {
	var style []byte
	for _, name := range styles {
		sheet, err := files.ReadFile(name)
		if err != nil {
			return nil, err
		}
		style = append(style, sheet...)
	}
	v := layOut(item.Item, false, false)
	v.Exported = true
	v.setLog(item.Log)
	sum := sha256.Sum256(style)
	page, err := fill(root("").templates(), "export", struct {
		Review *review
		Style  template.CSS
		Policy string
	}{v, template.CSS(style), "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"})
	return []byte(page), err
}

// document writes Markdown in which no value can become markup, a link or a mention.
type document struct{ strings.Builder }

// inert escapes what CommonMark and GitHub act on. GitHub finds addresses and
// mentions after it has undone escapes, so words with those become code.
func inert(s string) string {
	words := strings.Split(text.Line(s), " ")
	for i, word := range words {
		if strings.ContainsAny(word, "@#") || strings.Contains(word, "://") || strings.Contains(strings.ToLower(word), "www.") {
			words[i] = code(word)
			continue
		}
		var b strings.Builder
		for _, r := range word {
			if strings.ContainsRune("\\`*_[]<>|~&$", r) || i == 0 && strings.ContainsRune("-+=", r) && b.Len() == 0 {
				b.WriteByte('\\')
			}
			b.WriteRune(r)
		}
		words[i] = b.String()
	}
	return strings.Join(words, " ")
}

// fence returns a run of at least so many backticks that is longer than any in s.
func fence(s string, least int) string {
	run := 0
	for i := range len(s) {
		if run++; s[i] != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

// code writes each value as a code span that can stand in a table.
func code(values ...string) string {
	spans := make([]string, len(values))
	for i, s := range values {
		s = strings.ReplaceAll(text.Line(s), "|", `\|`)
		ticks := fence(s, 1)
		if len(ticks) > 1 || s == "" {
			s = " " + s + " "
		}
		spans[i] = ticks + s + ticks
	}
	return strings.Join(spans, ", ")
}

func (d *document) say(format string, args ...any) { fmt.Fprintf(d, format+"\n", args...) }

func (d *document) block(language, s string) {
	ticks := fence(s, 3)
	d.say("\n%s%s\n%s\n%[1]s", ticks, language, strings.TrimRight(text.Escape(s), "\n"))
}

func (d *document) table(title string, head []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	d.say("\n## %s\n\n| %s |\n|%s", title, strings.Join(head, " | "), strings.Repeat("---|", len(head)))
	for _, row := range rows {
		d.say("| %s |", strings.Join(row, " | "))
	}
}

// Markdown returns an item as one file, for a pull request.
func Markdown(item *app.Item) []byte {
	var d document
	v := layOut(item, false, false)
	d.say("# %s: %s\n", inert(item.ID), inert(item.Title))
	if v.Due() {
		d.say("It waits for %s.", item.Awaits())
	} else if item.Packet != nil {
		d.say("It is %s, and waits for no verdict. This is its last checked work.", code(string(item.Status)))
	}
	if stale := v.Stale(); stale != "" {
		d.say("\n**It cannot be approved:** %s.", inert(stale))
	}
	if item.Packet == nil || item.Packet.Evidence == nil {
		d.block("text", item.Text)
	} else {
		d.packet(v)
	}
	var rows [][]string
	for _, key := range slices.Sorted(maps.Keys(item.Subject)) {
		rows = append(rows, []string{inert(key), code(item.Subject[key])})
	}
	d.table("What a verdict covers", []string{"Part", "Value"}, rows)
	return []byte(d.String())
}

func (d *document) packet(v *review) {
	p, notes := v.Packet, v.Notes()
	d.say("\n## Look at this first\n")
	if len(notes)+len(v.Findings) == 0 {
		d.say("Nothing was flagged.")
	}
	for _, note := range notes {
		d.say("- %s", inert(note))
	}
	for _, f := range v.Findings {
		d.say("- **%s** (%s) %s", inert(f.ID), cmp.Or(map[bool]string{true: "waived"}[f.Waived], string(f.Action)), inert(f.Message))
	}
	if p.TextDiff != "" {
		d.say("\n## The task's own text was edited")
		d.block("diff", p.TextDiff)
	}
	var criteria, clauses, edges [][]string
	for _, c := range v.Criteria {
		criteria = append(criteria, []string{inert(c.ID), inert(c.Text), cmp.Or(code(c.Tests...), inert(c.Manual)), inert(c.Outcome)})
	}
	for _, c := range v.Clauses {
		row := []string{inert(c.ID), inert(c.Text), "no review", ""}
		if r := c.Review; r != nil {
			row[2], row[3] = inert(strings.TrimSuffix(r.Result+": "+r.Notes, ": ")), code(r.Tests...)
		}
		clauses = append(clauses, row)
	}
	for _, e := range p.Edges {
		edges = append(edges, []string{inert(e.Case), inert(e.Expected), cmp.Or(code(e.Tests...), "no test")})
	}
	d.table("Criteria, as steer ran them", []string{"Id", "Criterion", "Test", "Outcome"}, criteria)
	d.table("Clauses, in the agent's words", []string{"Id", "Clause", "The agent says", "Tests"}, clauses)
	d.table("Edge cases, in the agent's words", []string{"Case", "Expected", "Tests"}, edges)
	if a := p.Appraisal; a != nil {
		d.say("\n## Code review, by a run that did not write the code\n\nReviewer: %s. Its audit: %s.", inert(a.Reviewer), inert(string(a.Audit)))
		d.block("text", a.Text)
	}
	d.say("\n## Evidence")
	d.block("text", p.Evidence.Report())
	d.say("\n## Diff\n\n%s, +%d −%d.", text.Count(len(v.Files), "file"), v.Added, v.Removed)
	for _, f := range v.Files {
		if d.say("\n### %s", code(f.Path)); f.Withheld {
			d.say("\n%s", f.Summary)
		} else {
			d.block("diff", f.patch)
		}
	}
}
