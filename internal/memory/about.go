package memory

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"steersman/internal/ledger"
	"steersman/internal/text"
)

// About is what is known of one version of a memory besides its text. All but
// the actor stand in the extra of the row that put it, under these names.
type About struct {
	Actor   string `json:"-"`
	Kind    string `json:"kind"`
	Time    int64  `json:"event_ts_ns,omitempty"` // when it happened, if not when it was written
	Channel string `json:"channel,omitempty"`     // the conversation or source that it belongs to
	Subject string `json:"subject,omitempty"`     // the person whom it is about
	Task    string `json:"task,omitempty"`
	Tenant  string `json:"tenant,omitempty"` // "" for the store's own
}

// Describe returns what a put row and its body, which may be nil, say of a
// memory. Actor, Kind and Time are always set, and so is Subject if the memory
// is about a person. For a move, describe its Origin.
func Describe(put ledger.Row, body []byte) About {
	var a About
	_ = json.Unmarshal(put.Extra, &a) // CyberOS's callers may have used a key for something else
	a.Actor, a.Time = put.Actor, cmp.Or(a.Time, put.Time)
	return a.completed(put.Path, body)
}

// completed fills in the kind and the subject from the front matter and the path.
func (a About) completed(at string, body []byte) About {
	f := frontOf(body)
	if a.Kind = cmp.Or(strings.ToLower(a.Kind), "unknown"); a.Kind == "unknown" && slices.Contains(Kinds, f.Kind) {
		a.Kind = f.Kind
	}
	if a.Subject = Name(a.Subject); a.Subject == "" && (a.Kind == "person" || f.personal() || amongPeople(at)) {
		a.Subject = Name(cmp.Or(f.consentEvent(), strings.TrimSuffix(path.Base(at), path.Ext(at))))
	}
	return a
}

func amongPeople(path string) bool {
	const folder = "memories/people/"
	return len(path) > len(folder) && strings.EqualFold(path[:len(folder)], folder)
}

// Name is the form in which subjects and readers are stored and compared.
func Name(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), " ")) }

// Origin returns the put that wrote the body which a move or a delete names.
// Any other row is its own origin.
func Origin(ctx context.Context, l ledger.Ledger, row ledger.Row) (ledger.Row, error) {
	for effect := row.Changes()[0].Effect; effect != ledger.Written && effect != ledger.Untouched; effect = row.Changes()[0].Effect {
		before, err := lastChange(ctx, l, row.Path, row.Seq-1)
		if err != nil || before.effect == ledger.Untouched {
			return row, err
		}
		row = before.row
	}
	return row, nil
}

// describeRow describes the memory that any row is about. It reads the body
// only where that may name another subject than the row suggests.
func describeRow(ctx context.Context, l ledger.Ledger, row ledger.Row) (About, error) {
	put, err := Origin(ctx, l, row)
	if a := Describe(put, nil); err != nil || a.Subject == "" {
		return a, err
	}
	return describeFully(ctx, l, put)
}

// describeFully also finds a person whom only the front matter names.
func describeFully(ctx context.Context, l ledger.Ledger, row ledger.Row) (About, error) {
	put, err := Origin(ctx, l, row)
	if a := Describe(put, nil); err != nil || a.Subject != "" && bytes.Contains(put.Extra, []byte(`"subject":`)) {
		return a, err
	}
	body, err := l.Body(ctx, put)
	if absent(err) {
		err = nil
	}
	return Describe(put, body), err
}

func absent(err error) bool {
	return errors.Is(err, ledger.ErrPurged) || errors.Is(err, ledger.ErrNotKept)
}

// front is the part of CyberOS's front matter that bears on access.
type front struct {
	Kind, Scope    string
	Classification string
	SyncClass      string `json:"sync_class" yaml:"sync_class"`
	Consent        struct {
		Given bool   `json:"has_consent" yaml:"has_consent"`
		Event string `json:"consent_event" yaml:"consent_event"`
	}
	Extra *front
}

const maxFront = 64 << 10

// frontOf reads what it can: a memory may hold any bytes.
func frontOf(body []byte) (f front) {
	if bytes.HasPrefix(body, []byte("\xff\xfe")) || bytes.HasPrefix(body, []byte("\xfe\xff")) {
		saved, _ := text.Decode(body[:min(len(body), maxFront)]) // what cannot be decoded is replaced
		body = []byte(saved)
	}
	rest, ok := bytes.CutPrefix(bytes.TrimPrefix(body, []byte("\ufeff")), []byte("---"))
	if !ok {
		return f
	}
	block, _, ok := bytes.Cut(rest[:min(len(rest), maxFront)], []byte("\n---"))
	if !ok {
		return f
	}
	if json.Valid(block) {
		_ = json.Unmarshal(block, &f)
	} else {
		_ = text.YAML(string(block), &f)
	}
	// A slip on another line, or a capital, must not take the guard off.
	plain := map[string]*string{"kind": &f.Kind, "scope": &f.Scope, "classification": &f.Classification}
	for line := range bytes.Lines(block) {
		key, value, _ := bytes.Cut(line, []byte(":"))
		if field := plain[string(bytes.ToLower(key))]; field != nil {
			*field = cmp.Or(*field, string(bytes.Trim(value, " \t\r\n\"'")))
		}
	}
	if f.Kind = strings.ToLower(f.Kind); f.Extra != nil {
		f.Classification, f.SyncClass = cmp.Or(f.Classification, f.Extra.Classification), cmp.Or(f.SyncClass, f.Extra.SyncClass)
		f.Consent = cmp.Or(f.Consent, f.Extra.Consent)
	}
	return f
}

func (f front) personal() bool {
	scopes := strings.Split(strings.ToLower(f.Scope), "/")
	return f.Kind == "person" || strings.EqualFold(f.Classification, "personnel") || slices.Contains(scopes, "people") || slices.Contains(scopes, "person")
}

func (f front) consentEvent() string {
	if !f.Consent.Given {
		return ""
	}
	return Name(f.Consent.Event)
}
