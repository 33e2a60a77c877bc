package memory

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/text"
)

// Absent, as a precondition, means that there must be no live memory at the path.
const Absent = "absent"

// ErrChanged means that a memory was not as a write's precondition said.
var ErrChanged = errors.New("it is not the version that was expected")

// Draft is a version of a memory that is yet to be written.
type Draft struct {
	Path string
	Body []byte
	About
	// If is the SHA-256 that the live memory must have, or Absent, or "" for no condition.
	If string

	guessed bool // its subject is only its file's name
}

// check refuses a draft for what it is in itself, and completes it.
func (d *Draft) check() error {
	if err := checkTarget(d.Path); err != nil {
		return err
	}
	return d.checkContent()
}

func (d *Draft) checkContent() error {
	if err := checkBody(d.Body); err != nil {
		return err
	}
	d.guessed = Name(d.Subject) == "" && frontOf(d.Body).consentEvent() == ""
	if d.Body == nil {
		d.Body = []byte{}
	}
	if d.About = d.completed(d.Path, d.Body); !slices.Contains(Kinds, d.Kind) {
		return fault.Input("%.80q is not a kind of memory", d.Kind).Next("use one of %s", strings.Join(Kinds, ", "))
	}
	if d.If = strings.ToLower(d.If); d.If != "" && d.If != Absent && (len(d.If) != 64 || !text.IsHex(d.If)) {
		return fault.Input("%.80q is not a SHA-256 hash", d.If).Next("steer memory view %s --json gives it as content_sha256", d.Path)
	}
	if strings.TrimSpace(d.Actor) == "" {
		return fault.Input("the actor is blank")
	}
	return cmp.Or(checkLabel("actor", d.Actor), checkLabel("channel", d.Channel), checkLabel("subject", d.Subject),
		checkLabel("task", d.Task), checkLabel("tenant", d.Tenant))
}

// subjectAfter is whom d is about as the next version of a memory.
func (d *Draft) subjectAfter(last About) string {
	if d.guessed {
		return cmp.Or(last.Subject, d.Subject)
	}
	return cmp.Or(d.Subject, last.Subject)
}

// putExtra is the extra of a put row.
type putExtra struct {
	About
	Before string `json:"before_sha256,omitempty"`
	*foreign
}

// Put is Write for a memory that has only an author and a kind.
func Put(ctx context.Context, l ledger.Ledger, actor, path, kind string, body []byte) (ledger.Row, error) {
	return Write(ctx, l, Draft{Path: path, Body: body, About: About{Actor: actor, Kind: kind}})
}

// Write makes d the memory at its path. A memory about a person stays so in its
// later versions, and needs their consent for each.
func Write(ctx context.Context, l ledger.Ledger, d Draft) (ledger.Row, error) {
	if err := d.check(); err != nil {
		return ledger.Row{}, err
	}
	return first(change(ctx, l, func(b *batch) error { return b.put(d, d.Actor, nil) }))
}

// Move gives a live memory a path that no live memory has.
func Move(ctx context.Context, l ledger.Ledger, by Reader, from, to string) (ledger.Row, error) {
	if from == to {
		return ledger.Row{}, fault.Input("%s cannot be moved onto itself", from)
	}
	if err := cmp.Or(checkTarget(from), checkTarget(to)); err != nil {
		return ledger.Row{}, err
	}
	return first(change(ctx, l, func(b *batch) error { return b.move(by, by.Name, from, to, nil) }))
}

// Delete leaves a tombstone: the memory is no longer live, and its versions stay.
func Delete(ctx context.Context, l ledger.Ledger, by Reader, path, reason string) (ledger.Row, error) {
	if err := cmp.Or(CheckPath(path), checkRemark("reason", reason)); err != nil {
		return ledger.Row{}, err
	}
	return first(change(ctx, l, func(b *batch) error { return b.delete(by, by.Name, path, reason, nil) }))
}

func first(rows []ledger.Row, err error) (ledger.Row, error) {
	if err != nil {
		return ledger.Row{}, err
	}
	return rows[0], nil
}

// batch gathers rows that are appended together, if nothing that they were
// decided on has changed by then.
type batch struct {
	ctx     context.Context
	l       ledger.Ledger
	access  *Access // its permits are loaded on first need
	paths   map[string]*held
	expect  ledger.Expect
	entries []ledger.Entry
}

// held is what a path holds once the batch's rows so far are applied.
type held struct {
	state
	about    About
	replaced bool // by a put of the batch
}

func newBatch(ctx context.Context, l ledger.Ledger) *batch {
	return &batch{ctx: ctx, l: l, access: &Access{rules: rulesOf(l)}, paths: map[string]*held{}, expect: ledger.Expect{}}
}

// change appends the rows that decide gathers, and asks it again if another
// writer gets in between.
func change(ctx context.Context, l ledger.Ledger, decide func(*batch) error) ([]ledger.Row, error) {
	for {
		b := newBatch(ctx, l)
		if err := decide(b); err != nil || len(b.entries) == 0 {
			return nil, err
		}
		if rows, err := l.Append(ctx, b.expect, b.entries...); !errors.Is(err, ledger.ErrConflict) {
			return rows, err
		}
	}
}

func (b *batch) at(path string) (h *held, err error) {
	if h = b.paths[path]; h != nil {
		return h, nil
	}
	h = new(held)
	if h.state, err = lastChange(b.ctx, b.l, path, ledger.Latest); err == nil && h.hasVersions() {
		h.about, err = describeRow(b.ctx, b.l, h.row)
	}
	b.paths[path], b.expect[path] = h, h.version
	return h, err
}

// open returns what is at a path that by may write.
func (b *batch) open(by Reader, path string) (*held, error) {
	if err := b.access.rules.allow(by.Name, path, true); err != nil {
		return nil, err
	}
	h, err := b.at(path)
	if err == nil && h.hasVersions() && h.about.Tenant != by.Tenant {
		err = fault.Refuse("%s is not a path of this tenant's", path).Next("use another path")
	}
	return h, err
}

func (b *batch) permits() error {
	err := b.access.load(b.ctx, b.l)
	b.expect[accessStream] = b.access.version
	return err
}

// put adds a checked draft, on the authority of writer.
func (b *batch) put(d Draft, writer string, from *foreign) error {
	h, err := b.open(Reader{Name: writer, Tenant: d.Tenant}, d.Path)
	if err != nil {
		return err
	}
	// Or a new version would lose what only the last one's front matter says. A damaged one can be replaced.
	if h.hasVersions() && h.about.Subject == "" && !h.replaced {
		if about, err := describeFully(b.ctx, b.l, h.row); err == nil {
			h.about = about
		} else if fault.KindOf(err) != fault.Broken {
			return err
		}
	}
	live := Absent
	if h.effect == ledger.Written {
		live = h.row.ContentSHA256
	}
	if d.If != "" && d.If != live {
		return fault.Refuse("%s: %w: it is %s", d.Path, ErrChanged, live).Next("read it again with `steer memory view %s --json`, and redo the change", d.Path)
	}
	extra := putExtra{About: d.About, foreign: from}
	if h.hasVersions() {
		extra.Before, extra.Subject = h.row.ContentSHA256, d.subjectAfter(h.about)
	}
	if extra.Subject != "" {
		if err := b.permits(); err != nil {
			return err
		}
		if !b.access.consented(extra.About) {
			return noConsent(d.Path, extra.About)
		}
	}
	h.effect, h.row.ContentSHA256, h.about, h.replaced = ledger.Written, text.SHA256(d.Body), extra.About, true
	b.entries = append(b.entries, ledger.Entry{Actor: d.Actor, Op: "put", Path: d.Path, Extra: extra, Body: d.Body})
	return nil
}

func (b *batch) move(by Reader, actor, from, to string, source *foreign) error {
	old, err := b.open(by, from)
	if err != nil {
		return err
	}
	target, err := b.open(by, to)
	switch err = cmp.Or(err, old.mustBeLive()); {
	case err != nil:
		return err
	case target.effect == ledger.Written:
		return fault.Refuse("there is already a memory at %s", to).Next("choose another path, or first: steer memory delete %s", to)
	case amongPeople(to) && old.about.Subject == "":
		return fault.Refuse("%s is for memories about a person, and %s has no subject", to, from).Next("put it there with --subject")
	}
	target.effect, target.row, target.about, target.replaced, old.effect = ledger.Written, old.row, old.about, old.replaced, ledger.MovedAway
	b.entries = append(b.entries, ledger.Entry{Actor: actor, Op: "move", Path: from, SameBody: old.row.ContentSHA256, Extra: struct {
		To string `json:"to"`
		*foreign
	}{to, source}})
	return nil
}

func (b *batch) delete(by Reader, actor, path, reason string, source *foreign) error {
	h, err := b.open(by, path)
	if err != nil {
		return err
	}
	if err := h.mustBeLive(); err != nil {
		return err
	}
	h.effect = ledger.Deleted
	b.entries = append(b.entries, ledger.Entry{Actor: actor, Op: "delete", Path: path, SameBody: h.row.ContentSHA256, Extra: struct {
		Mode   string `json:"mode"`
		Reason string `json:"reason"`
		*foreign
	}{"tombstone", reason, source}})
	return nil
}
