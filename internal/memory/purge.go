package memory

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/ledger"
)

// Erasure is what a purge of one memory would do, as the log stands.
type Erasure struct {
	Path     string
	Last     ledger.Row   // the memory's
	Versions []ledger.Row // that put a body, under whichever path, oldest first
	// Shared lists the other memories and streams that have one of those very
	// bodies. Such a body stays until they are purged too.
	Shared []string

	version, size uint64 // of its stream, and of the log
}

// MayAskPurge refuses one who may not write at path. It takes no grant and no
// consent to ask that something be erased.
func MayAskPurge(ctx context.Context, l ledger.Ledger, by Reader, path, reason string) error {
	if strings.TrimSpace(reason) == "" {
		return fault.Input("a purge needs a reason").Next("steer memory purge %s --reason R", path)
	}
	if err := cmp.Or(CheckPath(path), checkRemark("reason", reason)); err != nil {
		return err
	}
	_, err := newBatch(ctx, l).open(by, path)
	return err
}

// PlanPurge describes the purge of the memory at path, live or deleted.
func PlanPurge(ctx context.Context, l ledger.Ledger, path string) (e Erasure, err error) {
	now, err := stateAt(ctx, l, path, ledger.Latest)
	if err != nil {
		return e, err
	}
	if !now.hasVersions() {
		return e, now.mustBeLive()
	}
	e = Erasure{Path: path, Last: now.row, version: now.version}
	rows, err := History(ctx, l, path)
	if err != nil {
		return e, err
	}
	var lives ledger.Lives
	bodies, shared := map[string]bool{}, map[string]map[string]bool{}
	for _, row := range rows {
		shared[row.ContentSHA256] = map[string]bool{}
	}
	for row, err := range l.Scan(ctx, "", 0) {
		if err != nil {
			return e, err
		}
		e.size = row.Seq
		if lives.Add(row); shared[row.ContentSHA256] != nil && CheckPath(row.Path) != nil {
			shared[row.ContentSHA256][row.Path] = true
		}
	}
	life := lives.At[path]
	if life == nil || life.Steps[len(life.Steps)-1].Seq != now.row.Seq {
		return e, ledger.Conflict(path)
	}
	lives.Purge(path)
	holders := map[string]bool{}
	for _, step := range life.Steps {
		row, err := l.Row(ctx, step.Seq)
		if err != nil {
			return e, err
		}
		if row.Changes()[0].Effect == ledger.Written {
			e.Versions = append(e.Versions, row)
		}
		if bodies[step.SHA256] = lives.Needs(step.SHA256); bodies[step.SHA256] {
			maps.Copy(holders, shared[step.SHA256])
		}
	}
	for at, other := range lives.At {
		if slices.ContainsFunc(other.Steps, func(s ledger.Step) bool { return bodies[s.SHA256] }) {
			holders[at] = true
		}
	}
	slices.SortFunc(e.Versions, func(a, b ledger.Row) int { return cmp.Compare(a.Seq, b.Seq) })
	e.Shared = slices.Sorted(maps.Keys(holders))
	return e, nil
}

// Entry returns the row that carries e out under the verdict with that digest,
// and what its append must expect.
func (e Erasure) Entry(actor, reason, verdict string) (ledger.Expect, ledger.Entry) {
	return ledger.Expect{e.Path: e.version}, ledger.Entry{
		Actor: actor, Op: "delete", Path: e.Path, SameBody: e.Last.ContentSHA256,
		Extra: map[string]any{
			"mode": "purge", "reason": reason, "redacted_sha256": e.Last.ContentSHA256, "verdict": verdict,
			"purge_marker_size": len(ledger.PurgeMarker(e.Last.ContentSHA256, e.size+1)),
		},
	}
}
