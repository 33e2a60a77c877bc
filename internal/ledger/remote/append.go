package remote

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"reflect"
	"slices"
	"unicode/utf8"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/text"
)

// Append implements ledger.Ledger, and takes effect once however often it is sent.
//
// Every append expects the version of a stream that it writes, so of its tries
// at most one can succeed. If a reply is lost and the next try is refused, the
// row after that version says whether the first one did.
func (l *Ledger) Append(ctx context.Context, expect ledger.Expect, entries ...ledger.Entry) (rows []ledger.Row, err error) {
	if err := ctx.Err(); err != nil || len(entries) == 0 {
		return nil, err
	}
	q := request{Expect: ledger.Expect{}, Entries: make([]entry, len(entries))}
	for i, e := range entries {
		extra, err := json.Marshal(e.Extra)
		if err != nil || !utf8.ValidString(e.Actor) || !utf8.ValidString(e.Op) { // JSON would mend them unasked
			return nil, fault.Input("a %.40q row for %.80q has an actor or an op that is no text, or details that are no JSON", e.Op, e.Path)
		}
		q.Entries[i] = entry{e.Actor, e.Op, e.Path, extra, e.Body, e.SameBody}
	}
	maps.Copy(q.Expect, expect)
	fence := slices.IndexFunc(entries, func(e ledger.Entry) bool { _, ok := expect[e.Path]; return ok })
	if fence >= 0 {
		rows, err = l.appendOnce(ctx, q, entries[fence].Path)
	} else {
		rows, err = l.appendFenced(ctx, q, entries[0].Path)
	}
	if slices.ContainsFunc(rows, func(r ledger.Row) bool { return r.EffectOn(r.Path) == ledger.Purged }) {
		err = os.RemoveAll(l.witness.cache)
	}
	return rows, err
}

// appendFenced adds an expectation that the caller had no need of, and hides its conflicts.
func (l *Ledger) appendFenced(ctx context.Context, q request, fence string) (rows []ledger.Row, err error) {
	for tried := false; ; tried = true {
		last, lastErr := l.Last(ctx, fence, ledger.Latest)
		if lastErr != nil {
			return nil, lastErr
		}
		if tried && last.Seq == q.Expect[fence] {
			return nil, err // the conflict is the caller's own
		}
		q.Expect[fence] = last.Seq
		if rows, err = l.appendOnce(ctx, q, fence); !errors.Is(err, ledger.ErrConflict) {
			return rows, err
		}
	}
}

func (l *Ledger) appendOnce(ctx context.Context, q request, fence string) ([]ledger.Row, error) {
	a, unsure, err := l.call(ctx, "append", q)
	switch {
	case err == nil && (!q.became(a.Rows) || a.Growth == nil || a.Growth.Size < a.Rows[len(a.Rows)-1].Seq):
		return nil, l.unsound("other rows than were appended, or no checkpoint that covers them")
	case err == nil:
		return a.Rows, nil
	case !unsure || errors.Is(err, ErrRewritten) || ctx.Err() != nil:
		return nil, err
	case errors.Is(err, ErrAway):
		return nil, unknown(err)
	}
	rows, findErr := l.find(ctx, q, fence)
	switch {
	case findErr != nil:
		return nil, unknown(findErr)
	case rows == nil:
		return nil, err
	}
	// The rows count as acknowledged, so a checkpoint must cover them.
	if _, _, err := l.call(ctx, "hello", request{}); err != nil {
		return nil, unknown(err)
	}
	return rows, nil
}

func unknown(err error) error {
	return fault.Break("%w; the last write may or may not be recorded, but not in part", err).
		Next("when the node is back, `steer memory log` shows which; a task goes on from where its rows leave it")
}

// find returns the rows that an earlier try of q added, or nil.
func (l *Ledger) find(ctx context.Context, q request, fence string) ([]ledger.Row, error) {
	for next, err := range l.Stream(ctx, fence, q.Expect[fence]) {
		before := uint64(slices.IndexFunc(q.Entries, func(e entry) bool {
			return slices.ContainsFunc(ledger.Row{Op: e.Op, Path: e.Path, Extra: e.Extra}.Changes(), func(c ledger.Change) bool { return c.Path == fence })
		}))
		if err != nil || next.Seq <= before {
			return nil, err
		}
		var rows []ledger.Row
		for row, err := range l.Scan(ctx, "", next.Seq-before-1) {
			if err != nil {
				return nil, err
			}
			if rows = append(rows, row); len(rows) == len(q.Entries) {
				break
			}
		}
		if q.became(rows) {
			return rows, nil
		}
		break
	}
	return nil, nil
}

// became reports whether the rows say just what q's entries do.
func (q request) became(rows []ledger.Row) bool {
	return slices.EqualFunc(q.Entries, rows, func(e entry, row ledger.Row) bool {
		if e.Body != nil {
			e.SameBody = text.SHA256(e.Body)
		}
		var sent, kept map[string]any // the log spells JSON in its own way
		return e.Actor == row.Actor && e.Op == row.Op && e.Path == row.Path && e.SameBody == row.ContentSHA256 &&
			json.Unmarshal(e.Extra, &sent) == nil && json.Unmarshal(row.Extra, &kept) == nil && (len(sent)+len(kept) == 0 || reflect.DeepEqual(sent, kept))
	})
}
