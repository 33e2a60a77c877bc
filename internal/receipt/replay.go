package receipt

import (
	"bytes"
	"context"
	"slices"

	"steersman/internal/git"
)

// maxHunks bounds the search for a lost version, which tries every subset.
const maxHunks = 16

// replayer replays approved steps on versions of one file.
//
// A fresh clone lacks the versions that a rebase or a squash dropped. A receipt
// holds no content, only ids, so they are rebuilt from what landed, and a guess
// counts only if it has the signed id.
type replayer struct {
	o       *git.Objects
	parents map[string][]git.Entry // a blob → the versions that approved steps made it from
	present map[string]bool
}

func newReplayer(o *git.Objects, changes []Change) *replayer {
	r := &replayer{o: o, present: map[string]bool{}, parents: map[string][]git.Entry{}}
	for _, c := range changes {
		for _, f := range c.Files {
			if f.Old.Regular() {
				r.parents[f.New.ID] = append(r.parents[f.New.ID], f.Old)
			}
		}
	}
	return r
}

// findStart returns the index of the first of starts that t's steps turn into end, or -1.
// An index past them means that a renewal covers what came in between.
func (r *replayer) findStart(ctx context.Context, t *track, starts []git.Entry, end git.Entry) (int, error) {
	// What a step began from may be a merge of earlier ones, which no receipt names.
	for i, s := range t.steps {
		if i > 0 && t.steps[0].old.Regular() {
			r.parents[s.old.ID] = append(r.parents[s.old.ID], t.steps[0].old)
		}
	}
	steps := join(t.steps)
	if len(steps) == 1 && len(starts) == 1 && starts[0] == end && end == steps[0].new {
		return 0, nil // it landed before this history began, and is as approved
	}
	for i, start := range starts {
		if ok, err := r.leads(ctx, steps, start, end); ok || err != nil {
			return i, err
		}
	}
	if t.renewed == 0 {
		return -1, nil
	}
	// A renewal vouches for the file as it then was, however it came to be so.
	renewal := t.steps[t.renewed-1]
	if ok, err := r.leads(ctx, join(t.steps[t.renewed:]), renewal.new, end); !ok {
		return -1, err
	}
	if len(starts) > 0 && starts[0] == renewal.old {
		return 0, nil
	}
	return len(starts) + 1, nil
}

// join makes one step of each run of steps that build on one another.
func join(steps []step) []step {
	var joined []step
	for i, s := range steps {
		if at := slices.IndexFunc(joined, func(j step) bool { return j.new == s.old }); at >= 0 {
			joined[at].new = s.new
		} else if !slices.Contains(steps[:i], s) {
			joined = append(joined, s)
		}
	}
	return joined
}

func (r *replayer) leads(ctx context.Context, steps []step, start, end git.Entry) (bool, error) {
	now := start
	for _, s := range steps {
		if now == s.old {
			now = s.new
			continue
		}
		for _, e := range []git.Entry{now, s.old, s.new} {
			if ok, err := r.rebuild(ctx, e, start, end); !ok {
				return false, err
			}
		}
		// Forward alone would let a step through that was there already, with
		// whatever came along with it. Backward, it must give what was approved.
		next, err := r.o.ReplayFile(ctx, s.old, s.new, now)
		if err != nil || next.Absent() {
			return false, err
		}
		if back, err := r.o.ReplayFile(ctx, now, next, s.old); back != s.new {
			return false, err
		}
		now = next
	}
	return now == end, nil
}

// has remembers what is at hand, since objects never go away.
func (r *replayer) has(ctx context.Context, id string) bool {
	r.present[id] = r.present[id] || r.o.Has(ctx, id)
	return r.present[id]
}

// rebuild reports whether want is a file whose content is at hand, or could be
// made from one of its ancestors and what happened between start and end.
func (r *replayer) rebuild(ctx context.Context, want, start, end git.Entry) (bool, error) {
	if !want.Regular() || r.has(ctx, want.ID) {
		return want.Regular(), nil
	}
	if !start.Regular() || !end.Regular() || !r.has(ctx, end.ID) {
		return false, nil
	}
	ancestors := slices.Clone(r.parents[want.ID])
	for i := 0; i < len(ancestors); i++ {
		from := ancestors[i]
		for _, older := range r.parents[from.ID] {
			if !slices.Contains(ancestors, older) {
				ancestors = append(ancestors, older)
			}
		}
		if !r.has(ctx, from.ID) || !r.has(ctx, start.ID) {
			continue
		}
		back, err := r.o.ReplayFile(ctx, start, end, from)
		if err != nil {
			return false, err
		}
		for _, towards := range []git.Entry{back, end, start} {
			if towards.Absent() {
				continue
			}
			if ok, err := r.pick(ctx, want.ID, from.ID, towards.ID); ok || err != nil {
				return ok, err
			}
		}
	}
	return false, nil
}

// pick looks for the blob want among those that take some of the hunks between two others.
func (r *replayer) pick(ctx context.Context, want, from, towards string) (bool, error) {
	if towards == want {
		return true, nil
	}
	hunks, err := r.o.Hunks(ctx, from, towards)
	if err != nil || len(hunks) > maxHunks {
		return false, err
	}
	blobs, err := r.o.Read(ctx, from, towards)
	if err != nil {
		return false, err
	}
	before, after := slices.Collect(bytes.Lines(blobs[0])), slices.Collect(bytes.Lines(blobs[1]))
	var guess []byte
	take := func(lines [][]byte) {
		for _, line := range lines {
			guess = append(guess, line...)
		}
	}
	for subset := 1; subset < 1<<len(hunks) && ctx.Err() == nil; subset++ {
		guess = guess[:0]
		next := 0
		for i, h := range hunks {
			if subset>>i&1 == 1 {
				take(before[next:h.OldStart])
				take(after[h.NewStart:h.NewEnd])
				next = h.OldEnd
			}
		}
		if take(before[next:]); r.o.BlobID(guess) == want {
			_, err := r.o.Write(ctx, guess)
			return err == nil, err
		}
	}
	return false, ctx.Err()
}
