// Package team lets the clones of a repository share one ledger. On a node it
// holds each member to what their token allows; on a member's machine it keeps
// the login, and moves a store in and out.
package team

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/ledger/remote"
	"steersman/internal/matter"
	"steersman/internal/memory"
	"steersman/internal/policy"
	"steersman/internal/receipt"
	"steersman/internal/verdict"
)

// Owner is the role that stands to a team's ledger as a person does to their own store.
const Owner = "owner"

// maxSkew leaves room for an append that waits out a node's restart.
const maxSkew = 2 * time.Minute

// nodeFolder holds the streams that a node keeps: principals, credits, runs and the fleet.
const nodeFolder = "audit/"

// A row that a member may not see has this op and path in its place.
const (
	opWithheld   = "withheld"
	withheldPath = "meta/steer/withheld"
)

// Member is the holder of a token, and the ledger of their tenant.
type Member struct {
	Ledger ledger.Ledger
	Name   string
	Tenant string
	Role   string // "member" or Owner; a token with none is not for the ledger
}

// Serve answers one request of an authenticated member. It hands broken each
// error that is the node's own, and sends what that returns.
func Serve(w http.ResponseWriter, r *http.Request, m Member, broken func(error) string) {
	if m.Role == "" {
		remote.Refuse(w, http.StatusForbidden, fault.Refuse("%s is not a member of a team here", m.Name).
			Next("the node's operator makes a member's token with `steer principal add NAME --team member`"))
		return
	}
	v := &view{Ledger: m.Ledger, reader: memory.Reader{Name: m.Name, Owner: m.Role == Owner}}
	remote.Serve(w, r, v, remote.Identity{Name: m.Name, Tenant: m.Tenant, Role: m.Role}, broken)
}

// view is a ledger as one member may read and write it, for one request. The
// same rules run on their machine, where nothing obliges them to.
type view struct {
	ledger.Ledger
	reader memory.Reader
	access *memory.Access // loaded on first need
}

var _ remote.View = (*view)(nil)

func nodeKeeps(path string) bool { return strings.HasPrefix(strings.ToLower(path), nodeFolder) }

func (v *view) sees(ctx context.Context, row ledger.Row) (_ bool, err error) {
	switch {
	case v.reader.Owner || row.Seq == 0:
		return true, nil
	case nodeKeeps(row.Path):
		return false, nil
	case row.EffectOn(row.Path) == ledger.Untouched && !memory.IsConsent(row.Path) && memory.CheckPath(row.Path) != nil:
		return true, nil // steer's own records, which are most of what is read
	case v.access == nil:
		if v.access, err = memory.LoadAccess(ctx, v.Ledger); err != nil {
			return false, err
		}
	}
	return v.access.SeesRow(ctx, v.Ledger, v.reader, row)
}

func (v *view) mustSee(ctx context.Context, row ledger.Row, what string) error {
	if sees, err := v.sees(ctx, row); sees || err != nil {
		return err
	}
	return v.withheld(what)
}

func (v *view) withheld(what string) error {
	return fault.Refuse("the node withholds %s from %s: it is the node's own, or is about a person and takes their consent and a grant", what, v.reader.Name).
		Next("ask the team's owner")
}

// shown returns the row or, if the member may not see it, a stand-in that keeps
// its place in the log. Where it replaces a version that they do see, the stand-in
// is a tombstone, or they would take that version for the live one.
func (v *view) shown(ctx context.Context, row ledger.Row) (ledger.Row, error) {
	sees, err := v.sees(ctx, row)
	if sees && err == nil {
		return row, nil
	}
	standIn := ledger.Row{Seq: row.Seq, Time: row.Time, Actor: "steer", Op: opWithheld, Path: withheldPath, Extra: []byte("{}"), PrevChain: row.PrevChain, Chain: row.Chain}
	if err != nil || row.EffectOn(row.Path) != ledger.Written {
		return standIn, err
	}
	before, err := v.Ledger.Last(ctx, row.Path, row.Seq-1)
	if err != nil || before.Seq == 0 {
		return standIn, err
	}
	if sees, err = v.sees(ctx, before); sees {
		standIn.Op, standIn.Path, standIn.Extra = "delete", row.Path, []byte(`{"mode":"tombstone","reason":"withheld"}`)
	}
	return standIn, err
}

// sift leaves out the rows that the member may not see or, with keepPlaces, puts stand-ins there.
func (v *view) sift(ctx context.Context, rows iter.Seq2[ledger.Row, error], keepPlaces bool) iter.Seq2[ledger.Row, error] {
	return func(yield func(ledger.Row, error) bool) {
		for row, err := range rows {
			if err == nil {
				row, err = v.shown(ctx, row)
			}
			if (row.Op != opWithheld || keepPlaces || err != nil) && (!yield(row, err) || err != nil) {
				return
			}
		}
	}
}

func (v *view) Stream(ctx context.Context, stream string, after uint64) iter.Seq2[ledger.Row, error] {
	return v.sift(ctx, v.Ledger.Stream(ctx, stream, after), false)
}

func (v *view) Scan(ctx context.Context, prefix string, after uint64) iter.Seq2[ledger.Row, error] {
	return v.sift(ctx, v.Ledger.Scan(ctx, prefix, after), prefix == "")
}

func (v *view) Last(ctx context.Context, stream string, upTo uint64) (ledger.Row, error) {
	row, err := v.Ledger.Last(ctx, stream, upTo)
	if err == nil {
		err = v.mustSee(ctx, row, stream)
	}
	if err != nil {
		return ledger.Row{}, err
	}
	return row, nil
}

func (v *view) Row(ctx context.Context, seq uint64) (ledger.Row, error) {
	row, err := v.Ledger.Row(ctx, seq)
	if err != nil {
		return ledger.Row{}, err
	}
	return v.shown(ctx, row)
}

// Body takes a row that Row has returned.
func (v *view) Body(ctx context.Context, row ledger.Row) ([]byte, error) {
	if row.Op == opWithheld {
		return nil, v.withheld("that body")
	}
	body, err := v.Ledger.Body(ctx, row)
	if err == nil && v.access != nil && memory.CheckPath(row.Path) == nil { // Row loads it for a member, and a memory
		if err := v.access.MustSeeBody(ctx, v.Ledger, v.reader, row, body); fault.KindOf(err) == fault.Broken {
			return nil, err
		} else if err != nil { // their steer passes over a body that is not kept
			return nil, fmt.Errorf("%w, so for them %w", err, ledger.ErrNotKept)
		}
	}
	return body, err
}

func (v *view) Prove(ctx context.Context, seq uint64) (ledger.Proof, error) {
	row, err := v.Ledger.Row(ctx, seq)
	if err == nil {
		err = v.mustSee(ctx, row, "that row")
	}
	if err != nil {
		return ledger.Proof{}, err
	}
	return v.Ledger.Prove(ctx, seq)
}

func (v *view) Leaves(ctx context.Context, after uint64) iter.Seq2[[]byte, error] {
	if v.reader.Owner {
		return v.Ledger.Leaves(ctx, after)
	}
	return func(yield func([]byte, error) bool) {
		yield(nil, fault.Refuse("only the team's owner can copy its whole log").Next("ask them to run this"))
	}
}

func (v *view) Outline(ctx context.Context, after uint64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		seq := after
		for leaf, err := range v.Ledger.Leaves(ctx, after) {
			var row ledger.Row
			sees := false
			if seq++; err == nil {
				row, err = ledger.ReadLeaf(seq, leaf)
			}
			if err == nil {
				sees, err = v.sees(ctx, row)
			}
			if !sees {
				hash := tlog.RecordHash(leaf)
				leaf = hash[:]
			}
			if !yield(leaf, err) || err != nil {
				return
			}
		}
	}
}

func (v *view) Narrowed(ctx context.Context, after uint64) (bool, error) {
	for _, err := range v.Ledger.Scan(ctx, matter.Prefix+string(matter.Purge)+"-", after) {
		return true, err
	}
	return memory.ConsentChanged(ctx, v.Ledger, after)
}

// Append vets the entries against the ledger as it is when they go in.
func (v *view) Append(ctx context.Context, theirs ledger.Expect, entries ...ledger.Entry) ([]ledger.Row, error) {
	var before ledger.Expect
	for {
		expect := ledger.Expect{}
		maps.Copy(expect, theirs)
		if err := v.vet(ctx, entries, expect); err != nil {
			return nil, err
		}
		if before != nil && maps.Equal(expect, before) {
			return nil, ledger.ErrConflict // on a stream that the member named
		}
		rows, err := v.Ledger.Append(ctx, expect, entries...)
		if before = expect; !errors.Is(err, ledger.ErrConflict) {
			return rows, err
		}
	}
}

func (v *view) vet(ctx context.Context, entries []ledger.Entry, expect ledger.Expect) error {
	policies := 0
	for _, e := range entries {
		if nodeKeeps(e.Path) || e.Op == opWithheld || strings.HasPrefix(e.Op, "store.") {
			return fault.Refuse("only the node writes %.40q rows for %.80q", e.Op, e.Path)
		}
		if err := timely(e); err != nil {
			return err
		}
		if e.Path != policy.Stream {
			continue
		}
		if policies++; policies > 1 {
			return fault.Input("one append changes the policy once")
		}
		if err := policy.Vet(ctx, v.Ledger, e, v.reader.Owner, expect); err != nil {
			return err
		}
	}
	return memory.Vet(ctx, v.Ledger, v.reader, entries, expect, func(path string, last ledger.Row) error {
		return v.mayPurge(ctx, path, last, entries, expect)
	})
}

// timely refuses a task's verdict from a clock that is off, since verdicts count in the order of their times.
func timely(e ledger.Entry) error {
	var r verdict.Record
	if extra, _ := json.Marshal(e.Extra); e.Op != verdict.Op || json.Unmarshal(extra, &r) != nil || r.Verdict == nil {
		return nil
	}
	s, _ := r.Verdict.Read() // one that is not readable counts for nothing
	if off := time.Since(s.Time).Abs(); s.Subject[receipt.KeyTask] != "" && off > maxSkew {
		return fault.Refuse("that verdict's time is %s from the node's", off.Round(time.Second)).Next("set this machine's clock, and sign again")
	}
	return nil
}

// mayPurge wants an approver's verdict on the memory as it stands, spent in the same append.
func (v *view) mayPurge(ctx context.Context, path string, last ledger.Row, entries []ledger.Entry, expect ledger.Expect) error {
	refusal := fault.Refuse("no approver has signed the purge of %s as it stands", path).Next("steer memory purge %s --reason R", path)
	inForce, err := policy.Pinned(ctx, v.Ledger)
	if err != nil {
		return err
	}
	m, err := matter.Box{Ledger: v.Ledger, Policy: inForce}.Get(ctx, matter.ID(matter.Purge, path))
	if errors.Is(err, matter.ErrUnknown) {
		return refusal
	} else if err != nil {
		return err
	}
	used, version, err := m.Spend(v.reader.Name)
	spent := slices.ContainsFunc(entries, func(e ledger.Entry) bool { return e.Op == used.Op && e.Path == used.Path })
	if err != nil || !spent || m.Subject["path"] != path || m.Subject["last_row"] != last.Chain {
		return refusal
	}
	maps.Copy(expect, version)
	return nil
}
