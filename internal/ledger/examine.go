package ledger

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"steersman/internal/disk"
	"steersman/internal/progress"
)

// depth says how much of a store to examine.
type depth int

const (
	toRows     depth = iota // rows, chain, tree, HEAD and checkpoints
	toBodies                // and the pack: all that a writer relies on
	toMemories              // and every memory's last row
	toCopies                // and the files at the memories' paths
)

// Report is the outcome of a check of a whole store.
type Report struct {
	Head            // of the rows before any damage
	Bodies   int    // in the pack
	Memories int    // that are live
	Signer   string // the key of the checkpoint; "" before steer's first write
	Findings []Finding

	// Only Inspect gives these.
	Invariants []Invariant
	Files      []string
}

// Err returns the worst damage in the report, or nil.
func (r Report) Err() error { return damage(r.Findings, Stale) }

// Verify checks every row, the chain, the tree, HEAD and the checkpoints, in
// constant memory. Like Check, it uses no index and changes nothing in the store.
func (s *Store) Verify(ctx context.Context) (Report, error) { return s.report(ctx, toRows, nil) }

// Check is Verify, and also checks every body and every copy.
func (s *Store) Check(ctx context.Context) (Report, error) { return s.report(ctx, toCopies, nil) }

// Inspect is Check, and also judges CyberOS's invariants on the store's files.
// It may start over, and then asks for another inspector.
func (s *Store) Inspect(ctx context.Context, start func() Inspector) (Report, error) {
	return s.report(ctx, toCopies, start)
}

func (s *Store) report(ctx context.Context, d depth, start func() Inspector) (Report, error) {
	look := func() (*exam, error) {
		e, err := s.examine(ctx, d, start)
		if err == nil && start != nil {
			e.exportErr = s.exportsAlike(ctx, e)
		}
		return e, cmp.Or(err, ctx.Err())
	}
	e, err := look()
	if err == nil && (damage(e.found, Stale) != nil || e.exportErr != nil) { // or a writer is at work
		defer s.lockToRead(ctx)()
		if _, err := os.Stat(s.path(copiedFile)); err == nil {
			if unlock, err := disk.Lock(s.path(copiedFile)); err == nil { // else the disk is read-only, and no copier is
				defer unlock()
			}
		}
		e, err = look()
	}
	if err != nil {
		return Report{}, err
	}
	if damage(e.found, Unheld) != nil {
		s.distrust()
	}
	r := Report{Head: e.tip.head(), Bodies: e.bodies, Signer: e.claims.vouching().key, Findings: e.found}
	for _, m := range e.memories {
		if m.effect == Written {
			r.Memories++
		}
	}
	if start != nil {
		r.Invariants, r.Files = s.invariants(e), e.files
	}
	return r, nil
}

// memory is the last row that had an effect on a path.
type memory struct {
	seq    uint64
	sum    digest
	effect Effect
}

// exam is all that was learned by reading a store from its first byte.
type exam struct {
	claims *claims
	log    segments
	tip    tip
	found  []Finding
	bad    *badRow // at which the log could not be followed

	inspector Inspector
	exportErr error
	ieee      int             // rows with the other checksum
	lastTimes map[int64]int64 // of each sealed file's last row, by where the file ends

	lastPurge  uint64
	erasure    *erasure // nil unless there may be something left to erase
	halfErased map[digest]bool

	badTreeHeads []string
	badManifest  bool

	pack        part
	packEnd     int64
	packDamaged bool
	bodies      int
	held        map[digest]holding
	missing     map[digest]Row     // bodies with no record, and the first row to name each
	inCopy      map[digest]string  // bodies that the pack lacks and a copy has, with its path
	unheld      map[string]Finding // live memories whose body is nowhere

	memories   map[string]memory // below toMemories, only those whose body the pack lacks
	badCopies  []string
	pending    int // copies that are still to be written
	files, top []string
}

func (e *exam) add(check string, level Level, format string, args ...any) {
	e.found = append(e.found, Finding{check, level, fmt.Sprintf(format, args...)})
}

func (s *Store) examine(ctx context.Context, d depth, start func() Inspector) (e *exam, err error) {
	copied, copiedErr := s.mark(copiedFile)
	treeHeads := s.readTreeHeads() // before the claims, as they too must not be ahead of HEAD
	e = &exam{
		held: map[digest]holding{}, missing: map[digest]Row{}, inCopy: map[digest]string{},
		unheld: map[string]Finding{}, memories: map[string]memory{}, lastTimes: map[int64]int64{}, halfErased: map[digest]bool{},
	}
	if start != nil {
		e.inspector = start()
	}
	if e.claims, err = s.readClaims(true); err != nil {
		return nil, err
	}
	if e.log, err = openSegments(s.dir, "", nil); err != nil {
		return nil, err
	}
	var packDamage []int64
	if d >= toBodies {
		if packDamage, err = s.examinePack(ctx, e); err != nil {
			return nil, err
		}
	}

	sizes := []uint64{sizeOf(e.claims.signed), sizeOf(e.claims.witness), sizeOf(e.claims.peaks)}
	for _, h := range treeHeads {
		sizes = append(sizes, h.Size)
	}
	slices.Sort(sizes)
	roots := map[uint64]tlog.Hash{}
	meter := progress.Start(ctx, "checking the rows", e.claims.head)
	e.bad, err = e.log.follow(ctx, &e.tip, e.claims.reach(), func(f *frame, _ digest) error {
		if f.seq%spanRows == 0 {
			meter.Add(spanRows)
		}
		for ; len(sizes) > 0 && sizes[0] <= f.seq; sizes = sizes[1:] {
			if sizes[0] == f.seq {
				roots[f.seq] = e.tip.root()
			}
		}
		if d >= toBodies {
			e.note(f, d)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	e.found = e.claims.judge(e.tip.Size, e.bad, func(size uint64) tlog.Hash { return roots[size] })
	if extra := e.log.size() - e.tip.LogEnd; extra > 0 && damage(e.found, Mendable) == nil {
		e.add(checkRows, Note, "%d bytes after row %d were never acknowledged; the next write sets them aside", extra, e.tip.Size)
	}
	e.judgeTreeHeads(treeHeads, roots)
	if done, _ := s.mark(erasedFile); e.lastPurge > 0 && (done != e.lastPurge || e.packDamaged || d >= toMemories) {
		if err := e.planErasure(ctx); err != nil {
			return nil, err
		}
	}
	if d >= toBodies {
		s.judgeBodies(e, packDamage)
	}
	if d >= toCopies {
		if _, err := s.readManifest(); err != nil {
			e.badManifest = true
			e.add(checkManifest, Stale, "%s is missing or damaged: %v", manifestFile, err)
		}
		if copiedErr != nil && e.claims.signed != nil {
			e.add(checkCopies, Stale, "%v", copiedErr)
		}
		err = s.judgeCopies(ctx, e, copied)
	}
	return e, err
}

func (s *Store) examinePack(ctx context.Context, e *exam) (damaged []int64, err error) {
	if e.pack, err = openPart(s.dir, packFile, ""); err != nil {
		return nil, err
	}
	reader := packReader{pack: e.pack, ahead: 256 << 10}
	meter := progress.Start(ctx, "checking the bodies", e.pack.size)
	e.packEnd, damaged, err = reader.walk(0, e.claims.vouching().packEnd, e.claims.reach(), func(r record, body []byte) error {
		meter.Add(recordHeader + len(body))
		if r.holding == kept {
			e.bodies++
			e.show(r.sum, body)
		} else if !blank(body) {
			e.halfErased[r.sum] = true
		}
		if e.held[r.sum] != kept {
			e.held[r.sum] = r.holding
		}
		return ctx.Err()
	})
	e.packDamaged = len(damaged) > 0
	return damaged, err
}

func (e *exam) show(sum digest, body []byte) {
	if e.inspector != nil {
		e.inspector.Body(sum, body)
	}
}

// note takes in what a row says of bodies and memories.
func (e *exam) note(f *frame, d depth) {
	if e.inspector != nil {
		e.inspector.Row(Row{Seq: f.seq, Time: f.time, Actor: unquote(f.actor), Op: unquote(f.op), Path: unquote(f.path), ContentSHA256: string(f.content), Extra: f.extra})
		if p := e.log.holding(f.at); e.tip.LogEnd == p.start+p.size {
			e.lastTimes[e.tip.LogEnd] = f.time
		}
	}
	if f.ieee {
		e.ieee++
	}
	if string(f.op) == "delete" && f.changes()[0].Effect == Purged {
		e.lastPurge = f.seq
	}
	sum, named := parseDigest(f.content)
	held := e.held[sum]
	if named && held == 0 && e.missing[sum].Seq == 0 {
		e.missing[sum] = Row{Seq: f.seq, Path: unquote(f.path)}
	}
	if d < toMemories && held == kept && len(e.memories) == 0 {
		return
	}
	for _, c := range f.changes() {
		switch {
		case c.Effect == Untouched:
		case d < toMemories && held == kept:
			delete(e.memories, c.Path)
		default:
			e.memories[c.Path] = memory{f.seq, sum, c.Effect}
		}
	}
}

func packDamage(at int64, level Level) Finding {
	return Finding{checkBodies, level, fmt.Sprintf("%s is damaged or cut short at byte %d", packFile, at)}
}

func unheld(path string, seq uint64) Finding {
	return Finding{checkBodies, Unheld, fmt.Sprintf("%s is missing or is not what row %d wrote, and the store has no other copy of that body", path, seq)}
}

// judgeBodies wants a record for each body that a signed row names. Rows after
// those are CyberOS's, whose bodies are still only in the copies.
func (s *Store) judgeBodies(e *exam, damaged []int64) {
	whole := damage(e.found, Lost) == nil // else the copies may belong to rows past the damage
	for path, m := range e.memories {
		if e.held[m.sum] != kept && (m.effect == Written || m.effect == Deleted) {
			if body, ok := s.readCopy(path, m.sum); ok {
				e.inCopy[m.sum] = path
				e.show(m.sum, body)
			}
		}
	}
	signed, level := e.claims.vouching().size, Mendable
	for _, sum := range e.missingInOrder() {
		row, rowLevel := e.missing[sum], Mendable
		if row.Seq > signed {
			break
		}
		if e.inCopy[sum] == "" && !e.erasure.dooms(sum) {
			level, rowLevel = Lost, Lost
		}
		e.add(checkBodies, rowLevel, "the body of row %d, for %s, is damaged or missing in %s", row.Seq, row.Path, packFile)
	}
	for _, at := range damaged {
		e.found = append(e.found, packDamage(at, level))
	}

	for path, m := range e.memories {
		// A path that is unfit for a copy was never safe to read a body from.
		if m.effect != Written || e.held[m.sum] == kept || e.inCopy[m.sum] != "" || m.sum == (digest{}) || CheckMemoryPath(path) != nil {
			continue
		}
		e.unheld[path] = unheld(path, m.seq)
	}
	for _, path := range slices.Sorted(maps.Keys(e.unheld)) {
		if first := e.missing[e.memories[path].sum].Seq; whole && (first == 0 || first > signed) {
			e.found = append(e.found, e.unheld[path])
		}
	}
}

func (e *exam) missingInOrder() []digest {
	return slices.SortedFunc(maps.Keys(e.missing), func(a, b digest) int { return cmp.Compare(e.missing[a].Seq, e.missing[b].Seq) })
}
