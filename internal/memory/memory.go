// Package memory keeps files that people and agents want remembered, with every
// version of each, as rows of a ledger. The rows are those of CyberOS.
package memory

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/ledger"
)

// MaxSize is the most bytes that a memory may have.
const MaxSize = 1 << 20

// Kinds are what a memory can be filed as.
var Kinds = []string{"decision", "fact", "person", "project", "preference", "drift", "refinement", "episode", "unknown"}

// CheckPath refuses a path that is not free for a memory: one of the store's own
// files, or a stream in which steer records its work.
func CheckPath(path string) error {
	if err := ledger.CheckMemoryPath(path); err != nil {
		return err
	}
	names := strings.Split(strings.ToLower(path), "/")
	if names[0] != "meta" {
		return nil
	}
	// Every stream of steer's is a .json under meta/; the folders are kept clear too.
	folders := []string{"workflow", "tasks", "loops", "checks", "waivers", "verdicts", "steer"}
	if len(names) == 1 || slices.Contains(folders, names[1]) || slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, ".json") }) {
		return fault.Input("%s cannot be a memory: steer keeps its own records there", path).Next("use a path under memories/")
	}
	return nil
}

// Put makes body the memory at path, whether or not there was one.
func Put(ctx context.Context, l ledger.Ledger, actor, path, kind string, body []byte) (ledger.Row, error) {
	if kind = cmp.Or(strings.ToLower(kind), "unknown"); !slices.Contains(Kinds, kind) {
		return ledger.Row{}, fault.Input("%q is not a kind of memory", kind).Next("use one of %s", strings.Join(Kinds, ", "))
	}
	if len(body) > MaxSize {
		return ledger.Row{}, fault.Input("a memory holds at most 1 MiB, and this is larger").Next("split it, or remember a summary and where to find the rest")
	}
	if body == nil {
		body = []byte{}
	}
	return change(ctx, l, []string{path}, func(now []state) (ledger.Entry, error) {
		extra := map[string]string{"kind": kind}
		if now[0].effect == ledger.Written || now[0].effect == ledger.Deleted {
			extra["before_sha256"] = now[0].row.ContentSHA256
		}
		return ledger.Entry{Actor: actor, Op: "put", Path: path, Extra: extra, Body: body}, nil
	})
}

// Move gives a live memory a path that no live memory has.
func Move(ctx context.Context, l ledger.Ledger, actor, from, to string) (ledger.Row, error) {
	if from == to {
		return ledger.Row{}, fault.Input("%s cannot be moved onto itself", from)
	}
	return change(ctx, l, []string{from, to}, func(now []state) (ledger.Entry, error) {
		err := now[0].mustBeLive()
		if err == nil && now[1].effect == ledger.Written {
			err = fault.Refuse("there is already a memory at %s", to).Next("choose another path, or first: steer memory delete %s", to)
		}
		return ledger.Entry{Actor: actor, Op: "move", Path: from, Extra: map[string]string{"to": to}, SameBody: now[0].row.ContentSHA256}, err
	})
}

// Delete leaves a tombstone: the memory is no longer live, and its versions stay.
func Delete(ctx context.Context, l ledger.Ledger, actor, path, reason string) (ledger.Row, error) {
	return change(ctx, l, []string{path}, func(now []state) (ledger.Entry, error) {
		extra := map[string]string{"mode": "tombstone", "reason": reason}
		return ledger.Entry{Actor: actor, Op: "delete", Path: path, Extra: extra, SameBody: now[0].row.ContentSHA256}, now[0].mustBeLive()
	})
}

// change appends the row that decide makes of the paths' present states, and
// asks it again if another writer gets in between.
func change(ctx context.Context, l ledger.Ledger, paths []string, decide func([]state) (ledger.Entry, error)) (ledger.Row, error) {
	for {
		now, expect := make([]state, len(paths)), ledger.Expect{}
		for i, path := range paths {
			var err error
			if now[i], err = stateAt(ctx, l, path, ledger.Latest); err != nil {
				return ledger.Row{}, err
			}
			expect[path] = now[i].version
		}
		entry, err := decide(now)
		if err != nil {
			return ledger.Row{}, err
		}
		rows, err := l.Append(ctx, expect, entry)
		if err == nil {
			return rows[0], nil
		}
		if !errors.Is(err, ledger.ErrConflict) {
			return ledger.Row{}, err
		}
	}
}
