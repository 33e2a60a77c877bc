package web

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"steersman/internal/fault"
	"steersman/internal/text"
	"steersman/internal/verdict"
)

//go:embed templates static/*.css static/*.js static/icon.svg
var files embed.FS

// view is a page that is ready to be drawn.
type view struct {
	Name    string // of its template
	Title   string
	Section string // of the menu
	Live    int    // the seconds after which the browser fetches it again; 0 for never
	Data    any

	Project string
	Waiting int
	Body    template.HTML
	keep    map[string]string // choices to remember in cookies
}

type page func(*http.Request) (view, error)

type section struct{ Name, Path, Key string }

var sections = []section{
	{"Inbox", "", "i"}, {"Board", "board", "b"}, {"Loops", "loops", "l"}, {"Runs", "runs", "r"}, {"Catalog", "catalog", "c"},
	{"Credits", "credits", "d"}, {"Fleet", "fleet", "f"}, {"Memory", "memory", "m"}, {"Figures", "figures", "n"}, {"Approvers", "approvers", "a"},
}

var styles = []string{"static/base.css", "static/review.css"}

func (at root) templates() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"sections": func() []section { return sections },
		"styles":   func() []string { return styles },
		"link":     at.link,
		"base":     path.Base,
		"credits":  func(a fmt.Stringer) string { return strings.TrimSuffix(strings.TrimRight(a.String(), "0"), ".") },
		"line":     text.Line,
		"kind":     kindName,
		"event":    eventName,
		"count":    text.Count,
		"join":     strings.Join,
		"words":    words,
		"short":    func(s string) string { return fmt.Sprintf("%.12s", s) },
		"add":      func(a, b int) int { return a + b },
		"percent":  func(part, whole int) int { return 100 * part / max(whole, 1) },
		"tone":     tone,
		"ago":      ago,
		"span":     span,
		"prose":    prose,
		"marked":   markedText,
	}).ParseFS(files, "templates/*.html"))
}

// link returns the address of a page, from the segments of its path.
func (at root) link(segments ...any) string {
	escaped := make([]string, len(segments))
	for i, s := range segments {
		escaped[i] = url.PathEscape(fmt.Sprint(s))
	}
	return string(at) + strings.Join(escaped, "/")
}

func words(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") }

// kindName labels an entry of the inbox.
func kindName(kind verdict.Kind) string {
	return cmp.Or(map[verdict.Kind]string{verdict.Review: "gate 1", verdict.Accept: "gate 2", verdict.Override: "try again?"}[kind], words(kind))
}

// eventName says what a row of a task's history records.
func eventName(op string) string {
	return cmp.Or(map[string]string{
		"workflow_started": "Started", "workflow_phase_complete": "Moved", "work_submitted": "Work submitted", "check_result": "Checked",
		"work_shared": "Work shared", "task_routed_back": "Routed back", "landing_intended": "Landing", "workflow_complete": "Done", verdict.Op: "Verdict",
	}[op], words(op))
}

// tone says how a state is coloured. Its word is always there as well.
func tone(state any) string {
	switch fmt.Sprint(state) {
	case "pass", "ok", "allow", "done", "met", "approved", "completed":
		return "good"
	case "fail", "error", "reject", "rejected", "refuse", "refused", "not met", "failed", "blocked_terminal":
		return "bad"
	case "inconclusive", "push_back", "partly met", "flag", "on_hold", "waiting_human", "waiting_time", "waiting_event", "recovering", "designing":
		return "warn"
	case "granted", "implementing", "ready_to_review", "reviewing", "ready_to_test", "testing", "active", "verifying":
		return "info"
	}
	return "plain"
}

// span writes a length of time to two places.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < day:
		return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%d d %d h", d/day, d%day/time.Hour)
}

// ago draws a moment, given as a time, in RFC 3339 or in Unix nanoseconds.
func ago(moment any) template.HTML {
	var t time.Time
	switch moment := moment.(type) {
	case time.Time:
		t = moment
	case int64:
		t = time.Unix(0, moment)
	case string:
		t, _ = time.Parse(time.RFC3339, moment) // what is no time is left out
	case *string:
		return ago(*moment)
	}
	said := t.Local().Format("2 Jan 2006")
	switch age := time.Since(t); {
	case t.IsZero():
		return ""
	case age < time.Minute:
		said = "just now"
	case age < 14*24*time.Hour:
		said = span(age) + " ago"
	}
	return template.HTML(fmt.Sprintf(`<time datetime="%s" title="%[1]s">%s</time>`, t.Local().Format(time.RFC3339), said))
}

// prose draws a sentence, with what stands between backticks as code.
func prose(s string) template.HTML {
	parts := strings.Split(template.HTMLEscapeString(text.Escape(s)), "`")
	var b strings.Builder
	for i, part := range parts {
		switch {
		case i%2 == 0:
			b.WriteString(part)
		case i == len(parts)-1:
			b.WriteString("`" + part)
		default:
			b.WriteString("<code>" + part + "</code>")
		}
	}
	return template.HTML(b.String())
}

// fill runs a template. The templates make markup safe; escaping all of the
// result then spells out control and direction characters, wherever they came from.
func fill(templates *template.Template, name string, data any) (template.HTML, error) {
	var b strings.Builder
	err := templates.ExecuteTemplate(&b, name, data)
	return template.HTML(text.Escape(b.String())), err
}

func (c *Console) draw(p page) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		status := http.StatusOK
		v, err := p(r)
		if err != nil {
			v = view{Name: "trouble", Title: "Not shown", Section: v.Section, Live: v.Live}
			if status, v.Data = troubleOf(err); fault.KindOf(err) == fault.Invalid {
				status = http.StatusNotFound
			}
		}
		for name, value := range v.keep {
			c.setCookie(w, r, name, value)
		}
		if v.Live > 0 {
			c.standing.refresh()
		}
		v.Project, v.Waiting = c.window.Name, len(c.standing.last().Inbox)
		c.write(w, r, status, v)
	}
}

func (c *Console) write(w http.ResponseWriter, r *http.Request, status int, v view) {
	var err error
	var whole template.HTML
	if v.Body, err = fill(c.pages(), v.Name, v.Data); err == nil {
		whole, err = fill(c.pages(), "layout", v)
	}
	if err != nil {
		http.Error(w, text.Escape(err.Error()), http.StatusInternalServerError)
		return
	}
	if v.Live > 0 {
		tag := fmt.Sprintf(`"%.12x"`, sha256.Sum256([]byte(whole)))
		if w.Header().Set("ETag", tag); r.Header.Get("If-None-Match") == tag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, string(whole)) // the browser has gone
}

// plain sends text that is too long for a page.
func plain(w http.ResponseWriter, s string, err error) {
	if err != nil {
		status, t := troubleOf(err)
		http.Error(w, text.Escape(t.Error), status)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.WriteString(w, text.Escape(s)) // the browser has gone
}

// serveStatic answers a request for the style, the script or the icon, and reports whether it was one.
func serveStatic(w http.ResponseWriter, r *http.Request) bool {
	name, ok := strings.CutPrefix(r.URL.Path, Root+"static/")
	if !ok {
		return false
	}
	data, err := fs.ReadFile(files, "static/"+name)
	if err != nil {
		return false
	}
	_, ending, _ := strings.Cut(name, ".")
	w.Header().Set("Content-Type", map[string]string{"css": "text/css; charset=utf-8", "js": "text/javascript; charset=utf-8", "svg": "image/svg+xml"}[ending])
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(data)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
	return true
}
