package recall

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"steersman/internal/ledger"
	"steersman/internal/memory"
	"steersman/internal/text"
	"steersman/internal/verdict"
)

// The kinds of what is remembered unasked. These stand in rows of steer's own
// streams, which no put can write.
const (
	KindVerdict   = "verdict"
	KindRouteBack = "route-back"
	KindCloseout  = "closeout"
	KindRule      = "rule"
)

// Kinds are all that a record can be filed as.
var Kinds = append([]string{KindVerdict, KindRouteBack, KindCloseout, KindRule}, memory.Kinds...)

// Record is one thing that can be recalled: a version of a memory, or what a
// row of steer's says about a decision or a failure.
type Record struct {
	memory.About
	Row      ledger.Row // that put it where it is
	Origin   ledger.Row // that wrote its text; not Row after a move
	Path     string
	Key      string // a later event that ends this key ends the record; "" if nothing can
	Text     string
	Decision verdict.Decision // of a verdict
}

// Event is what one row does to the records.
type Event struct {
	Ends   []string // keys
	Starts *Record
	Purges bool
}

// EventOf reads a row, without its body: Fill completes the record.
func EventOf(row ledger.Row) (e Event) {
	for _, c := range row.Changes() {
		switch {
		case c.Effect == ledger.Untouched:
			return lessonOf(row)
		case c.Effect == ledger.Written && !strings.HasPrefix(c.Path, "meta/consent/"):
			e.Starts = &Record{Row: row, Path: c.Path, Key: c.Path}
		}
		e.Ends, e.Purges = append(e.Ends, c.Path), e.Purges || c.Effect == ledger.Purged
	}
	return e
}

// lessonOf finds the reason of a verdict or a route-back, or the lesson that a
// row carries under that name. All other work, such as calls and checks, is none.
func lessonOf(row ledger.Row) (e Event) {
	const routedBack = "task_routed_back"
	if row.Op != verdict.Op && row.Op != routedBack && !bytes.Contains(row.Extra, []byte(`"lesson":{`)) {
		return e
	}
	var said struct {
		verdict.Record
		Lesson *struct{ Kind, Text, Task, Key string }
	}
	_ = json.Unmarshal(row.Extra, &said) // other tools' rows are free in form
	r := &Record{Row: row, Origin: row, Path: row.Path, Text: said.Reason, About: memory.About{Actor: row.Actor, Kind: KindVerdict, Time: row.Time}}
	if strings.HasPrefix(row.Path, "meta/workflow/") {
		r.Task = said.Subject
	}
	switch lesson := said.Lesson; {
	case lesson != nil:
		r.Key, r.Kind, r.Task, r.Text = row.Path+"\n"+lesson.Key, lesson.Kind, lesson.Task, lesson.Text
		e.Ends = []string{r.Key}
	case row.Op == routedBack:
		r.Kind = KindRouteBack
	case row.Op != verdict.Op, r.Text == string(verdict.Approved): // which stands in for a reason that was not given
		return e
	case said.Verdict != nil:
		statement, _ := said.Verdict.Read() // whether it holds is for a gate to judge
		r.Decision = statement.Decision
	}
	if r.Text = memory.WithoutEchoes(r.Text); strings.TrimSpace(r.Text) != "" {
		e.Starts = r
	}
	return e
}

// errUnread means that a record's text is damaged, or is not the one in the chain.
var errUnread = errors.New("its text cannot be read")

// Fill reads a memory's text, checked against its row, and what is known about
// it. A text that is gone for good is left empty.
func (r *Record) Fill(ctx context.Context, l ledger.Ledger) (err error) {
	if r.Origin.Seq != 0 {
		return nil
	}
	if r.Origin, err = memory.Origin(ctx, l, r.Row); err != nil {
		return err
	}
	body, err := l.Body(ctx, r.Row)
	r.About, r.Text = memory.Describe(r.Origin, body), readable(body)
	switch {
	case errors.Is(err, ledger.ErrPurged), errors.Is(err, ledger.ErrNotKept):
		return nil
	case damaged(ctx, err):
		return errors.Join(errUnread, err)
	}
	return err
}

// readable returns the text of a body, with its front matter last, since that
// is worth searching and makes a poor snippet. A binary body has none.
func readable(body []byte) string {
	s, err := text.Decode(body)
	if err != nil || strings.ContainsRune(s, 0) {
		return ""
	}
	s = memory.WithoutEchoes(strings.ToValidUTF8(strings.ReplaceAll(s, "\r\n", "\n"), "\ufffd"))
	if rest, ok := strings.CutPrefix(s, "---\n"); ok {
		if front, after, ok := strings.Cut(rest, "\n---\n"); ok && strings.Contains(front, ":") {
			return cmp.Or(strings.TrimSpace(after), front) + frontMark + front
		}
	}
	return s
}

// frontMark stands between a text and its front matter. No text has this byte.
const frontMark = "\x00"

// prose is a record's text without front matter.
func (r *Record) prose() string {
	prose, _, _ := strings.Cut(r.Text, frontMark)
	return prose
}
