package memory

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/ledger"
)

// IsConsent reports whether consents and grants are kept at path.
func IsConsent(path string) bool { return strings.HasPrefix(strings.ToLower(path)+"/", consentFolder) }

// ConsentChanged reports whether a consent or grant was given or withdrawn after a row.
func ConsentChanged(ctx context.Context, l ledger.Ledger, after uint64) (bool, error) {
	for _, err := range l.Scan(ctx, consentFolder, after) {
		return true, err
	}
	return false, nil
}

// Vet holds entries that were made on another machine to the rules that Write,
// Move and Delete keep, and adds to expect what it has read. A writer must be
// able to see what it replaces, and what it writes. MayPurge rules on the purge
// of a memory, given its last row.
func Vet(ctx context.Context, l ledger.Ledger, by Reader, entries []ledger.Entry, expect ledger.Expect, mayPurge func(path string, last ledger.Row) error) error {
	b := newBatch(ctx, l)
	for _, e := range entries {
		if err := b.vet(by, e, mayPurge); err != nil {
			return err
		}
	}
	if !by.Owner {
		delete(expect, accessStream) // they see only some of its rows
	}
	for stream, version := range b.expect {
		if theirs, ok := expect[stream]; ok && theirs != version {
			return ledger.ErrConflict
		}
		expect[stream] = version
	}
	return nil
}

func (b *batch) vet(by Reader, e ledger.Entry, mayPurge func(string, ledger.Row) error) error {
	extra, err := json.Marshal(e.Extra)
	if err != nil {
		return fault.Input("the details of a %.40q row: %w", e.Op, err)
	}
	row := ledger.Row{Actor: e.Actor, Op: e.Op, Path: e.Path, Extra: extra}
	changes := row.Changes()
	effect := changes[0].Effect
	switch {
	case IsConsent(e.Path) && !by.Owner:
		return fault.Refuse("only the team's owner records consents and grants").Next("ask them to run this")
	case e.Path == accessStream:
		if _, err := readPermit(row); err != nil {
			return fault.Input("that %.40q row is no consent or grant: %w", e.Op, err).Next("steer memory consent --help")
		}
		return nil
	case IsConsent(e.Path) && (effect == ledger.Untouched || effect == ledger.Written):
		return nil
	case e.SameBody != "" && (effect == ledger.Untouched || effect == ledger.Written):
		return fault.Input("a %.40q row must bring its own body", e.Op) // or a hash would open any
	case effect == ledger.Untouched:
		return nil
	}
	for _, c := range changes {
		if err := cmp.Or(CheckPath(c.Path), b.mustSee(by, c.Path)); err != nil {
			return err
		}
	}
	if effect == ledger.Written {
		return b.vetPut(by, row, e.Body)
	}
	h := b.paths[e.Path]
	if h.hasVersions() && (e.Body != nil || e.SameBody != h.row.ContentSHA256) {
		return fault.Refuse("%s: %w", e.Path, ErrChanged)
	}
	switch effect {
	case ledger.MovedAway:
		return cmp.Or(checkTarget(e.Path), checkTarget(changes[1].Path), b.move(by, e.Actor, e.Path, changes[1].Path, nil))
	case ledger.Deleted:
		return b.delete(by, e.Actor, e.Path, "", nil)
	}
	// What is put or moved in beside a purge would be erased with no verdict on it.
	if len(b.entries) > 0 {
		return fault.Input("a purge must come before all other changes of its append")
	}
	if !h.hasVersions() {
		return h.mustBeLive()
	}
	h.effect = ledger.Purged
	return mayPurge(e.Path, h.row)
}

// mustSee refuses one who may not see what a path holds. An owner may change
// what consent no longer lets them read.
func (b *batch) mustSee(by Reader, path string) error {
	h, err := b.open(by, path)
	if err != nil || by.Owner || !h.hasVersions() || h.about.Subject == "" {
		return err
	}
	return cmp.Or(b.permits(), b.access.mustSee(by, path, h.about))
}

func (b *batch) vetPut(by Reader, row ledger.Row, body []byte) error {
	d := Draft{Path: row.Path, Body: body, About: Describe(row, body)}
	if d.Tenant != by.Tenant {
		return fault.Refuse("in a team the token says whose a memory is").Next("unset STEER_TENANT")
	}
	if err := d.check(); err != nil {
		return err
	}
	if err := b.put(d, by.Name, nil); err != nil {
		return err
	}
	if subject := b.paths[d.Path].about.Subject; Describe(row, nil).Subject != subject {
		return fault.Refuse("%s is about a person, and its row must say so", d.Path)
	}
	return b.mustSee(by, d.Path)
}
