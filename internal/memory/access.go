package memory

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/ledger"
)

// Consents and grants are rows of one stream. CyberOS records a consent as a
// memory in the same folder, named after it.
const (
	consentFolder = "meta/consent/"
	accessStream  = consentFolder + "access.json"
)

// Everyone, as the subject of a grant, stands for all subjects.
const Everyone = "*"

// ErrNoConsent means that a memory is about a person whose consent is not on record.
var ErrNoConsent = errors.New("no consent is on record")

// Reader is who asks. The zero Reader sees the store's own memories that are
// about nobody.
type Reader struct {
	Name   string
	Tenant string
	Owner  bool // the human who keeps the store, and needs no grant
}

// Permit is a person's consent or, with a reader, a grant to read about them.
type Permit struct {
	Subject string `json:"subject"`
	Reader  string `json:"reader,omitempty"`
	Tenant  string `json:"tenant,omitempty"`
	Given   bool   `json:"given"` // false once it is withdrawn
	Note    string `json:"note,omitempty"`
	Seq     uint64 `json:"seq,omitempty"` // of its last row
}

func (p Permit) key() string { return p.Tenant + "\n" + p.Subject + "\n" + p.Reader }

func (p Permit) op() string {
	op := "consent."
	if p.Reader != "" {
		op = "grant."
	}
	if p.Given {
		return op + "given"
	}
	return op + "withdrawn"
}

// Entry returns the row that records a checked permit.
func (p Permit) Entry(actor string) ledger.Entry {
	p.Seq = 0
	return ledger.Entry{Actor: actor, Op: p.op(), Path: accessStream, Extra: p}
}

// readPermit reads a row of accessStream, which must be as Entry makes it. Of
// any other it returns the names that can be read, and says what is wrong.
func readPermit(row ledger.Row) (p Permit, err error) {
	malformed := json.Unmarshal(row.Extra, &p) // which goes on past a field of the wrong type
	if p, err = p.Checked(); malformed == nil && err == nil && row.Op != p.op() {
		err = fmt.Errorf("its details say %s", p.op())
	}
	return p, cmp.Or(malformed, err)
}

// permits holds the last word on each, by key. The zero Permit stands for rows that name none.
type permits map[string]Permit

// reduce never fails: a log only grows, so an error here would be for good.
func (all *permits) reduce(row ledger.Row) error {
	if *all == nil {
		*all = permits{}
	}
	if row.Path == accessStream {
		if p, err := readPermit(row); err != nil {
			all.doubt(p, row)
		} else {
			all.set(p, row.Seq)
		}
	} else if effect := row.EffectOn(row.Path); effect != ledger.Untouched && strings.HasSuffix(row.Path, ".md") && !foreignOf(row).Inert {
		all.set(Permit{Subject: Name(strings.TrimSuffix(row.Path[len(consentFolder):], ".md")), Given: effect == ledger.Written}, row.Seq)
	}
	return nil
}

func (all permits) set(p Permit, seq uint64) {
	p.Seq = seq
	all[p.key()] = p
}

// doubt takes a malformed row, which gives nothing, for the withdrawal of what it may
// have meant: its person's consent, or the grants of as much as it names, in any tenant if it names none readably.
func (all permits) doubt(named Permit, row ledger.Row) {
	var said struct{ Tenant any }
	_ = json.Unmarshal(row.Extra, &said) // then it names no tenant
	_, oneTenant := cmp.Or[any](said.Tenant, "").(string)
	grant := named.Reader != "" || strings.HasPrefix(row.Op, "grant.")
	if all.set(Permit{}, row.Seq); named.Subject == "" && named.Reader == "" {
		return
	}
	if named.Subject != "" && !grant { // which may stand in a file of its own
		all.set(Permit{Tenant: named.Tenant, Subject: named.Subject}, row.Seq)
	}
	for _, p := range all {
		if p.Subject != "" && (p.Reader != "") == grant && (!oneTenant || p.Tenant == named.Tenant) &&
			cmp.Or(named.Subject, p.Subject) == p.Subject && cmp.Or(named.Reader, p.Reader) == p.Reader {
			p.Given, p.Note = false, fmt.Sprintf("row %d is malformed", row.Seq)
			all.set(p, row.Seq)
		}
	}
}

// Access is who may read and write what, at one moment. Load it anew for each
// request, and a withdrawal takes effect at once. It is for one goroutine.
type Access struct {
	permits permits
	version uint64 // of accessStream
	rules   rules
}

// LoadAccess reads the consents and grants. Its cost does not depend on the
// number of memories.
func LoadAccess(ctx context.Context, l ledger.Ledger) (*Access, error) {
	a := &Access{rules: rulesOf(l)}
	return a, a.load(ctx, l)
}

func (a *Access) load(ctx context.Context, l ledger.Ledger) error {
	if a.permits != nil {
		return nil
	}
	streams, err := ledger.Fold(ctx, l, "permits 2", consentFolder, (*permits).reduce)
	a.permits = permits{}
	for path, stream := range streams {
		for key, p := range *stream {
			if p.Seq > a.permits[key].Seq {
				a.permits[key] = p
			}
			if path == accessStream {
				a.version = max(a.version, p.Seq)
			}
		}
	}
	return err
}

// Sees reports whether r may see the memory at path, of which about is true.
func (a *Access) Sees(r Reader, path string, about About) bool {
	return a.Admits(r, about) && a.rules.allow(r.Name, path, false) == nil
}

// Admits is the part of Sees that touches no file: tenant, consent and grant.
// It is quick enough to sift every memory with; ask Sees before showing one.
func (a *Access) Admits(r Reader, about About) bool {
	return about.Tenant == r.Tenant && (about.Subject == "" || a.consented(about) && a.granted(r, about))
}

// unasked reports whether a memory is about a person who has neither given nor
// withdrawn consent. Steer stores none such, so another program or release did.
func (a *Access) unasked(about About) bool {
	_, known := a.permits[Permit{Tenant: about.Tenant, Subject: about.Subject}.key()]
	return about.Subject != "" && !known
}

// mustSee is Sees with a reason, which tells r no more than r may know. Beyond
// that, an owner may open what was stored unasked: it is theirs to sort out.
func (a *Access) mustSee(r Reader, path string, about About) error {
	switch {
	case a.Sees(r, path, about):
		return nil
	case about.Tenant != r.Tenant:
		return state{path: path}.mustBeLive()
	case r.Owner && a.unasked(about):
	case !a.granted(r, about):
		return fault.Refuse("%s is about a person, and %s has no grant to read about them", path, r.Name).
			Next("the store's owner can view it at a terminal, or open it to you with `steer memory consent give PERSON` and `steer memory grant give %q PERSON`; `steer doctor` names whose consent is missing", r.Name)
	case !a.consented(about):
		return noConsent(path, about)
	}
	return a.rules.allow(r.Name, path, false)
}

func noConsent(path string, about About) error {
	return fault.Refuse("%s is about a person, %q, for whom %w", path, about.Subject, ErrNoConsent).
		Next("if they agree, a human records it with: steer memory consent give %q", about.Subject)
}

func (a *Access) consented(about About) bool {
	return about.Subject == "" || a.permits[Permit{Tenant: about.Tenant, Subject: about.Subject}.key()].Given
}

func (a *Access) granted(r Reader, about About) bool {
	if about.Subject == "" || r.Owner {
		return true
	}
	name := Name(r.Name)
	holds := func(subject string) bool {
		return a.permits[Permit{Tenant: r.Tenant, Subject: subject, Reader: name}.key()].Given
	}
	return name != "" && (name == about.Subject || holds(about.Subject) || holds(Everyone))
}

// SeesRow reports whether r may see a row of the log, whatever it records.
func (a *Access) SeesRow(ctx context.Context, l ledger.Ledger, r Reader, row ledger.Row) (bool, error) {
	changes := row.Changes()
	if row.Path == accessStream {
		about := Describe(row, nil)
		return about.Tenant == r.Tenant && a.granted(r, about) && (about.Subject != "" || r.Owner), nil
	}
	if changes[0].Effect == ledger.Untouched {
		if CheckPath(row.Path) != nil {
			return r.Tenant == "", nil
		}
		s, err := lastChange(ctx, l, row.Path, row.Seq) // such as CyberOS's record of a view
		if err != nil || s.effect == ledger.Untouched {
			return r.Tenant == "", err
		}
		row = s.row
	}
	about, err := describeRow(ctx, l, row)
	if r.Owner && about.Tenant == r.Tenant { // who must be able to find, and to prove, what is to be purged
		return true, err
	}
	return a.Sees(r, changes[len(changes)-1].Path, about), err
}

// MustSeeBody refuses a body, named by a row that r sees, if its front matter
// makes it a person's. Rows that other programs wrote do not always say so.
func (a *Access) MustSeeBody(ctx context.Context, l ledger.Ledger, r Reader, row ledger.Row, body []byte) error {
	put, err := Origin(ctx, l, row)
	if err != nil {
		return err
	}
	return a.mustSee(r, lastOf(row).Path, Describe(put, body))
}

// Permits lists the consents and grants that r may know of, withdrawn ones too.
func (a *Access) Permits(r Reader) []Permit {
	list := []Permit{}
	for _, key := range slices.Sorted(maps.Keys(a.permits)) {
		if p := a.permits[key]; p.Subject != "" && p.Tenant == r.Tenant && a.granted(r, About{Subject: p.Subject}) {
			list = append(list, p)
		}
	}
	return list
}

// Checked returns p as it would be recorded, or says why it cannot be.
func (p Permit) Checked() (Permit, error) {
	p.Subject, p.Reader = Name(p.Subject), Name(p.Reader)
	if p.Subject == "" || p.Subject == Everyone && p.Reader == "" {
		return p, fault.Input("consent is one person's: name them")
	}
	return p, cmp.Or(checkLabel("subject", p.Subject), checkLabel("reader", p.Reader), checkRemark("note", p.Note))
}

// Record gives or withdraws a consent or a grant.
func Record(ctx context.Context, l ledger.Ledger, actor string, p Permit) (ledger.Row, error) {
	p, err := p.Checked()
	if err != nil {
		return ledger.Row{}, err
	}
	a, err := LoadAccess(ctx, l)
	if err != nil {
		return ledger.Row{}, err
	}
	// A slip of the finger must not pass for a withdrawal.
	if !p.Given && !a.permits[p.key()].Given {
		return ledger.Row{}, fault.Refuse("there is nothing to withdraw for %q", p.Subject).Next("steer memory consent list")
	}
	rows, err := l.Append(ctx, nil, p.Entry(actor))
	if err != nil {
		return ledger.Row{}, err
	}
	return rows[0], nil
}
