package memory

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/progress"
	"steersman/internal/secret"
	"steersman/internal/text"
)

// maxImportBytes limits the bodies of one import, which is all or nothing.
const maxImportBytes = 1 << 30

const importStream = "meta/steer/imports.json"

// foreign says, in the extra of an imported row, which row it repeats.
type foreign struct {
	From   string `json:"imported_from"`
	Seq    uint64 `json:"foreign_seq"`
	Chain  string `json:"foreign_chain"`
	Actor  string `json:"foreign_actor"`
	Origin string `json:"origin_chain,omitempty"` // if that row was itself imported
	// Inert marks CyberOS's file of a consent. Whether the consent holds here is a row of its own.
	Inert bool `json:"consent_inert,omitempty"`
}

func foreignOf(row ledger.Row) (f foreign) {
	if strings.Contains(string(row.Extra), `"foreign_chain":`) {
		_ = json.Unmarshal(row.Extra, &f) // CyberOS's callers may have used a key for something else
	}
	return f
}

// identity is the chain hash of the row of which a row is, through any number of imports, a repeat.
func identity(row ledger.Row) string {
	f := foreignOf(row)
	return cmp.Or(f.Origin, f.Chain, row.Chain)
}

// ImportOptions say what to take from another store, and how.
type ImportOptions struct {
	Filter      map[string]string `json:"filter"`      // kind, actor, sync_class or classification, of a memory's last version
	OnConflict  string            `json:"on_conflict"` // branch (the default), skip or overwrite
	Actors      map[string]string `json:"map_actor"`
	Since       uint64            `json:"since"` // only the source's rows after this one
	SkipRefused bool              `json:"skip_refused"`
	DryRun      bool              `json:"dry_run"`

	// Approve, if set, rules on the consents that would be given. It returns the
	// row that spends the approval, and what the import must then expect.
	Approve func([]Permit) (ledger.Entry, ledger.Expect, error) `json:"-"`
}

// Check refuses options that mean nothing.
func (o ImportOptions) Check() error {
	for key := range o.Filter {
		if !slices.Contains([]string{"kind", "actor", "sync_class", "classification"}, key) {
			return fault.Input("%.80q is nothing to filter by", key).Next("use kind, actor, sync_class or classification")
		}
	}
	if !slices.Contains([]string{"", "branch", "skip", "overwrite"}, o.OnConflict) {
		return fault.Input("%.80q is no way to settle a conflict", o.OnConflict).Next("use branch, skip or overwrite")
	}
	return nil
}

// Imported says what an import wrote, or would.
type Imported struct {
	Versions int      `json:"versions"`
	Rows     int      `json:"rows"`     // versions, moves, deletions and consents
	Known    int      `json:"known"`    // rows that this store already had
	NotKept  int      `json:"not_kept"` // versions whose body the source lacks
	Purged   int      `json:"purged"`   // memories that the source purged
	Remarks  []string `json:"remarks"`  // on conflicts, and on what was left out
}

// Import repeats in l every version, move and deletion of the source's memories
// that l lacks, with the consents that they rest on; or else nothing.
func Import(ctx context.Context, l, source ledger.Ledger, by Reader, o ImportOptions) (out Imported, err error) {
	from, err := readSource(ctx, source, o.Filter)
	if err != nil {
		return out, err
	}
	_, err = change(ctx, l, func(b *batch) error {
		im := importer{batch: b, source: from, by: by, ImportOptions: o, trails: map[string]trail{}}
		im.out = Imported{Purged: from.purges, Remarks: []string{}}
		err := im.run()
		if out = im.out; o.DryRun {
			b.entries = nil
		}
		return err
	})
	return out, err
}

// trail is what became, here, of the memory that is at one path of the source.
type trail struct {
	at      string // its path here; "" if it has none
	sum     string // the body that it was last given here, while it is live
	skipped bool   // for a conflict, which has been remarked on
}

type importer struct {
	*batch
	ImportOptions
	source *source
	by     Reader
	trails map[string]trail
	given  []Permit
	bytes  int
	out    Imported
}

func (im *importer) remark(format string, args ...any) {
	im.out.Remarks = append(im.out.Remarks, fmt.Sprintf(format, args...))
}

func (im *importer) run() error {
	had := map[string]string{} // the path at which each row of ours left its memory
	for row, err := range im.l.Scan(im.ctx, "", 0) {
		if err != nil {
			return err
		}
		if c := lastOf(row); c.Effect != ledger.Untouched {
			had[identity(row)] = c.Path
		}
	}
	if err := im.consents(); err != nil {
		return err
	}
	meter := progress.Start(im.ctx, "importing", im.source.head.Size)
	for row, err := range im.source.Scan(im.ctx, "", 0) {
		if err != nil {
			return err
		}
		meter.Add(1)
		c, t := lastOf(row), im.trails[row.Path]
		if c.Effect == ledger.Untouched {
			continue
		}
		if at, ok := had[identity(row)]; ok {
			t = trail{at: at, sum: row.ContentSHA256}
			im.out.Known++
		} else if row.Seq > im.Since && !t.skipped && (im.source.wanted[row.Seq] || c.Effect == ledger.Purged) {
			if t, err = im.repeat(row, c, t); err != nil {
				return within(fmt.Sprintf("nothing was imported: row %d of the source, for %s", row.Seq, c.Path), err)
			}
		}
		if delete(im.trails, row.Path); c.Effect == ledger.Deleted {
			t.sum = ""
		}
		if c.Effect != ledger.Purged {
			im.trails[c.Path] = t
		}
	}
	if im.out.Rows = len(im.entries); im.out.Rows > 0 {
		im.bracket()
	}
	if len(im.given) == 0 || im.Approve == nil || im.DryRun {
		return nil
	}
	spent, expect, err := im.Approve(im.given)
	maps.Copy(im.expect, expect)
	im.entries = append(im.entries, spent)
	return err
}

func lastOf(row ledger.Row) ledger.Change {
	changes := row.Changes()
	return changes[len(changes)-1]
}

// bracket puts the import's rows in a session, as CyberOS does.
func (im *importer) bracket() {
	id := text.SHA256(fmt.Append(nil, im.source.head.Chain, im.expect))[:16]
	entry := func(op string) ledger.Entry {
		return ledger.Entry{Actor: im.by.Name, Op: op, Path: importStream, Extra: map[string]any{
			"session_id": "import-" + id, "imported_from": im.source.id, "foreign_head": im.source.head.Size, "foreign_root": im.source.head.Root,
		}}
	}
	im.entries = slices.Concat([]ledger.Entry{entry("session.start")}, im.entries, []ledger.Entry{entry("session.end")})
}

// consents takes the source's word on a person unless this store has its own. Grants stay behind.
func (im *importer) consents() error {
	if err := im.permits(); err != nil {
		return err
	}
	note := "imported from " + im.source.id
	for _, key := range slices.Sorted(maps.Keys(im.source.permits)) {
		p := im.source.permits[key]
		if p.Subject == "" {
			continue
		}
		p.Subject, p.Tenant, p.Note = Name(p.Subject), cmp.Or(im.by.Tenant, p.Tenant), strings.TrimSuffix(note+": "+p.Note, ": ")
		if own, known := im.access.permits[p.key()]; p.Reader == "" && (!known || p.Given != own.Given && strings.HasPrefix(own.Note, note)) {
			p, err := p.Checked()
			if err != nil {
				return within("nothing was imported: a consent of the source", err)
			}
			if im.access.permits[p.key()], im.entries = p, append(im.entries, p.Entry(im.by.Name)); p.Given {
				im.given = append(im.given, p)
			}
		}
	}
	return nil
}

// repeat does here what one row of the source did to the memory on trail t.
func (im *importer) repeat(row ledger.Row, c ledger.Change, t trail) (trail, error) {
	from := &foreign{From: im.source.id, Seq: row.Seq, Chain: row.Chain, Actor: row.Actor, Inert: IsConsent(row.Path) || IsConsent(c.Path)}
	if origin := identity(row); origin != row.Chain {
		from.Origin = origin
	}
	actor, by, follows := cmp.Or(im.Actors[row.Actor], row.Actor), im.by, false
	if t.at != "" {
		h, err := im.at(t.at)
		if err != nil {
			return t, err
		}
		by.Tenant, follows = cmp.Or(by.Tenant, h.about.Tenant), h.effect == ledger.Written && h.row.ContentSHA256 == t.sum
	}
	if c.Effect != ledger.Written {
		var extra struct{ Reason string }
		_ = json.Unmarshal(row.Extra, &extra) // it may give none
		if c.Effect == ledger.Purged && t.at != "" && im.paths[t.at].hasVersions() {
			im.remark("%s was purged in the source; its versions stay here until `steer memory purge %[1]s`", t.at)
		}
		if !follows {
			return t, nil
		}
		if err := checkRemark("reason", extra.Reason); err != nil && !im.SkipRefused {
			return t, refused(err)
		}
		if err := im.delete(by, actor, t.at, secret.Redact(extra.Reason), from); err != nil || c.Effect == ledger.Purged {
			return t, err
		}
		return t, im.carry(row)
	}

	moves := c.Path != row.Path
	target, own := cmp.Or(t.at, c.Path), trail{}
	if moves {
		target = c.Path
	} else {
		own = t
	}
	target, err := im.settle(target, own, row.ContentSHA256)
	switch {
	case err != nil || target == "":
		return trail{skipped: true}, err
	case moves && follows && im.paths[target].effect != ledger.Written && checkTarget(target) == nil && !from.Inert:
		if err := im.move(by, actor, t.at, target, from); err != nil {
			return t, err
		}
		return trail{at: target, sum: t.sum}, im.carry(row)
	case own.at == "" && im.paths[target].effect == ledger.Written && im.paths[target].row.ContentSHA256 == row.ContentSHA256:
		im.out.Known++
	default:
		if stored, err := im.store(row, target, from); !stored || err != nil {
			return t, err
		}
	}
	if moves && follows && t.at != target && !IsConsent(t.at) { // whose deletion would be a withdrawal
		err = im.delete(by, actor, t.at, "moved to "+target, nil)
	}
	return trail{at: target, sum: row.ContentSHA256}, err
}

// settle returns the path at which to write a body, or "" to leave it out. There
// is a conflict where this store has a memory that the trail did not leave there.
func (im *importer) settle(target string, t trail, sum string) (string, error) {
	h, err := im.at(target)
	if err != nil {
		return "", err
	}
	mine, live := h.row.ContentSHA256, h.effect == ledger.Written
	switch {
	case live && (mine == t.sum || mine == sum), !live && t.sum == "", im.OnConflict == "overwrite":
		return target, nil
	case im.OnConflict == "skip":
		im.remark("%s is different here, and stays so", target)
		return "", nil
	}
	ext := path.Ext(target)
	branch := fmt.Sprintf("%s.from-%.8s%s", strings.TrimSuffix(target, ext), im.source.id, ext)
	im.remark("%s is different here, so the source's is at %s", target, branch)
	_, err = im.at(branch)
	return branch, err
}

// store puts the version that a row of the source names.
func (im *importer) store(row ledger.Row, at string, from *foreign) (stored bool, err error) {
	about, body, err := im.source.version(im.ctx, row)
	if absent(err) {
		im.out.NotKept++
		return false, nil
	} else if err != nil {
		return false, err
	}
	if im.bytes += len(body); im.bytes > maxImportBytes {
		return false, fault.Input("one import takes at most 1 GiB of text").Next("take it in parts with --filter, or whole with --verbatim")
	}
	about.Actor, about.Tenant = cmp.Or(im.Actors[about.Actor], about.Actor), cmp.Or(im.by.Tenant, about.Tenant)
	if !slices.Contains(Kinds, about.Kind) {
		about.Kind = ""
	}
	d := Draft{Path: at, Body: body, About: about}
	if from.Inert {
		err = cmp.Or(CheckPath(at), checkRemark("path", at), d.checkContent())
	} else {
		err = d.check()
	}
	if err == nil {
		err = im.put(d, im.by.Name, from)
	}
	switch {
	case err == nil:
		im.out.Versions++
		put, err := Origin(im.ctx, im.source, row)
		if err != nil {
			return true, err
		}
		return true, im.carry(put)
	case fault.KindOf(err) == fault.Broken || errors.Is(err, context.Canceled):
		return false, err
	case !im.SkipRefused:
		return false, refused(err)
	}
	im.remark("row %d, for %s, is left out: %v", row.Seq, at, err)
	return false, nil
}
