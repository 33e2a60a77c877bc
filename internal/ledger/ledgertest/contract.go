// Package ledgertest holds any implementation of ledger.Ledger to its contract.
package ledgertest

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/text"
)

// Opener returns one more handle on a test's ledger, as another process would
// get, and closes it when the test ends.
type Opener func() ledger.Ledger

// Run tests the contract. Each call of fresh must start an empty ledger, and
// $XDG_CACHE_HOME must name a folder that the tests may fill.
func Run(t *testing.T, fresh func(*testing.T) Opener) {
	for name, test := range map[string]func(*testing.T, Opener){
		"rows and bodies come back as written":    roundTrip,
		"an append is all or nothing":             atomicity,
		"one of many racing appends wins":         race,
		"reads agree with a plain list of rows":   againstModel,
		"every row is proved under the same root": proofs,
		"live memories do not clash":              clashes,
		"a fold is the same from its snapshot":    folds,
		"a purge erases what nothing else needs":  erasure,
		"a longer log is proved to extend one":    consistency,
		"rows move verbatim":                      verbatim,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, fresh(t))
		})
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func collect(rows iter.Seq2[ledger.Row, error]) (all []ledger.Row) {
	for row, err := range rows {
		all = append(all, must(row, err))
	}
	return all
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %.2000s\nwant %.2000s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func step(path string) ledger.Entry { return ledger.Entry{Actor: "an", Op: "step", Path: path} }

func put(path, body string) ledger.Entry {
	return ledger.Entry{Actor: "an", Op: "put", Path: path, Body: []byte(body)}
}

func about(op, path, body string, extra map[string]string) ledger.Entry {
	return ledger.Entry{Actor: "an", Op: op, Path: path, SameBody: text.SHA256(body), Extra: extra}
}

func roundTrip(t *testing.T, open Opener) {
	ctx, zeros := t.Context(), strings.Repeat("0", 64)
	writer, reader := open(), open()
	same(t, "empty head", must(reader.Head(ctx, ledger.Latest)), ledger.Head{Chain: zeros, Root: zeros})
	bodies := [][]byte{nil, {}, []byte("\x00\xff binary"), []byte(strings.Repeat("large ", 300_000))}
	var entries []ledger.Entry
	for _, body := range bodies {
		extra := struct{ Z, A string }{`","op":"put","path":"x` + strings.Repeat("y", 50_000), "<é>\n"}
		entries = append(entries, ledger.Entry{Actor: `Nguyễn ","chain":"\`, Op: "note", Path: "meta/a.json", Extra: extra, Body: body})
	}
	written := must(writer.Append(ctx, nil, entries...))
	same(t, "rows", collect(reader.Stream(ctx, "meta/a.json", 0)), written)
	for i, row := range written {
		same(t, "seq", row.Seq, uint64(i+1))
		same(t, "previous chain", row.PrevChain, zeros)
		same(t, "body", must(reader.Body(ctx, row)), bodies[i])
		same(t, "sorted extra", strings.HasPrefix(string(row.Extra), `{"A":"<é>\n","Z":`), true)
		zeros = row.Chain
	}
	for _, seq := range []uint64{0, 5} {
		_, rowErr := reader.Row(ctx, seq)
		_, proofErr := reader.Prove(ctx, seq)
		same(t, "no such row", errors.Is(rowErr, ledger.ErrNoRow) && errors.Is(proofErr, ledger.ErrNoRow), true)
	}
}

func atomicity(t *testing.T, open Opener) {
	ctx, l := t.Context(), open()
	must(l.Append(ctx, ledger.Expect{"a": 0}, step("a")))
	for _, expect := range []ledger.Expect{{"a": 0}, {"a": 2}, {"a": 1, "b": 1}} {
		_, err := l.Append(ctx, expect, step("b"))
		same(t, fmt.Sprint("conflict on ", expect), errors.Is(err, ledger.ErrConflict), true)
	}
	for why, bad := range map[string]ledger.Entry{
		"no actor":            {Op: "step", Path: "b"},
		"path leads out":      step("a/../b"),
		"extra is a list":     {Actor: "an", Op: "step", Path: "b", Extra: []int{1}},
		"reserved key":        {Actor: "an", Op: "step", Path: "b", Extra: map[string]int{"_seq": 1}},
		"extra too large":     {Actor: "an", Op: "step", Path: "b", Extra: map[string]string{"k": strings.Repeat("x", ledger.MaxExtra)}},
		"put with no body":    {Actor: "an", Op: "put", Path: "b"},
		"put on an own file":  put("audit/current.binlog", "x"),
		"body that never was": about("delete", "b", "unknown", nil),
	} {
		_, err := l.Append(ctx, nil, put("c", "fine"), bad)
		same(t, why, fault.KindOf(err), fault.Invalid)
	}
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	_, err := l.Append(cancelled, nil, step("b"))
	same(t, "cancelled", errors.Is(err, context.Canceled), true)
	same(t, "next seq", must(open().Append(ctx, ledger.Expect{"a": 1, "b": 0, "c": 0}, step("b")))[0].Seq, uint64(2))
}

func race(t *testing.T, open Opener) {
	ctx, handles := t.Context(), []ledger.Ledger{open(), open(), open()}
	const racers, rounds = 12, 5
	var all sync.WaitGroup
	for n := range racers {
		all.Go(func() {
			for l, won := handles[n%len(handles)], 0; won < rounds; {
				last := must(l.Last(ctx, "counter", ledger.Latest))
				entry := step("counter")
				entry.Extra = map[string]uint64{"after": last.Seq}
				if _, err := l.Append(ctx, ledger.Expect{"counter": last.Seq}, step("twin"), entry); !errors.Is(err, ledger.ErrConflict) {
					won += must(1, err)
				}
				if size := must(l.Head(ctx, ledger.Latest)).Size; size%2 != 0 {
					t.Errorf("half an append was visible: %d rows", size)
				}
			}
		})
	}
	all.Wait()
	rows := collect(open().Stream(ctx, "counter", 0))
	same(t, "wins", len(rows), racers*rounds)
	for i, row := range rows {
		same(t, "what the winner had read", string(row.Extra), fmt.Sprintf(`{"after":%d}`, 2*i))
	}
}

func againstModel(t *testing.T, open Opener) {
	ctx, random := t.Context(), rand.New(rand.NewPCG(1, 2))
	paths := []string{"a", "A", "a/b", "a/B", "a.b", "ab", "b/c/d", "b/c", strings.Repeat("long/", 200) + "end"}
	for i := range 40 {
		paths = append(paths, fmt.Sprint("many/", i))
	}
	var model []ledger.Row
	where := func(keep func(ledger.Row) bool) (rows []ledger.Row) {
		for _, row := range model {
			if keep(row) {
				rows = append(rows, row)
			}
		}
		return rows
	}
	lasting := open()
	for round := range 14 {
		var entries []ledger.Entry
		for i := range 1 + random.IntN(300) {
			entries = append(entries, step(paths[random.IntN(len(paths))]))
			entries[i].Body = fmt.Append(nil, len(model)+i+1)
		}
		writer := open()
		model = append(model, must(writer.Append(ctx, nil, entries...))...)
		must(0, writer.Close())

		l := []ledger.Ledger{lasting, open()}[round%2]
		for _, path := range append(paths[:10:10], "", "many/", "none") {
			seq := uint64(random.IntN(len(model)))
			same(t, "stream "+path, collect(l.Stream(ctx, path, seq)), where(func(r ledger.Row) bool { return r.Path == path && r.Seq > seq }))
			same(t, "scan "+path, collect(l.Scan(ctx, path, seq)), where(func(r ledger.Row) bool { return strings.HasPrefix(r.Path, path) && r.Seq > seq }))
			upTo := append([]ledger.Row{{}}, where(func(r ledger.Row) bool { return r.Path == path && r.Seq <= seq })...)
			same(t, "last of "+path, must(l.Last(ctx, path, seq)), upTo[len(upTo)-1])
			same(t, "row", must(l.Row(ctx, seq+1)), model[seq])
			same(t, "body", string(must(l.Body(ctx, model[seq]))), fmt.Sprint(seq+1))
		}
	}
}

func proofs(t *testing.T, open Opener) {
	ctx, l := t.Context(), open()
	var stored []tlog.Hash // a tree made by tlog alone
	hashes := tlog.HashReaderFunc(func(indexes []int64) (found []tlog.Hash, _ error) {
		for _, i := range indexes {
			found = append(found, stored[i])
		}
		return found, nil
	})
	var rows []ledger.Row
	heads := map[uint64]ledger.Head{}
	for _, size := range []int{1, 2, 3, 7, 8, 41, 256, 257, 600} {
		known := len(rows)
		rows = append(rows, must(l.Append(ctx, nil, slices.Repeat([]ledger.Entry{step("a")}, size-known)...))...)
		var proof ledger.Proof
		for i, row := range rows {
			if i < known && i%37 > 1 {
				continue
			}
			proof = must(l.Prove(ctx, row.Seq))
			same(t, "proven row", must(proof.Check()), row)
			if i >= known {
				stored = append(stored, must(tlog.StoredHashes(int64(i), proof.Payload, hashes))...)
			}
		}
		root := must(tlog.TreeHash(int64(size), hashes))
		heads[uint64(size)] = ledger.Head{Size: uint64(size), Chain: rows[size-1].Chain, Root: hex.EncodeToString(root[:])}
		same(t, "head", must(l.Head(ctx, ledger.Latest)), heads[uint64(size)])
		same(t, "root of the proof", proof.Root, heads[uint64(size)].Root)
	}
	for size, head := range heads {
		same(t, "earlier head", must(open().Head(ctx, size)), head)
	}

	sound := must(l.Prove(ctx, 530))
	forgeries := []func(*ledger.Proof){
		func(p *ledger.Proof) { p.Payload = must(l.Prove(ctx, 531)).Payload },
		func(p *ledger.Proof) { p.Seq++ },
		func(p *ledger.Proof) { p.Seq, p.LeafIndex = p.Seq+1, p.LeafIndex+1 },
		func(p *ledger.Proof) { p.Size = 0 },
		func(p *ledger.Proof) { p.Root = heads[257].Root },
		func(p *ledger.Proof) { p.Path = p.Path[1:] },
		func(p *ledger.Proof) { p.Checkpoint = base64.StdEncoding.EncodeToString(p.Payload) },
	}
	for i := range sound.Path {
		forgeries = append(forgeries, func(p *ledger.Proof) { p.Path[i] = p.Root })
	}
	for i, forge := range forgeries {
		p := sound
		p.Path = slices.Clone(p.Path)
		forge(&p)
		if _, err := p.Check(); err == nil {
			t.Errorf("forgery %d passed", i)
		}
	}
}

func clashes(t *testing.T, open Opener) {
	ctx, l := t.Context(), open()
	move := func(from, to string) ledger.Entry { return about("move", from, "x", map[string]string{"to": to}) }
	must(l.Append(ctx, nil, put("notes/Plan.md", "x"), put("other", "x"), step("notes/Plan.md")))
	for _, entries := range [][]ledger.Entry{
		{put("notes", "x")}, {put("NOTES", "x")}, {put("notes/plan.md", "x")}, {put("Notes/PLAN.md/deeper", "x")},
		{move("other", "notes")}, {move("other", "HEAD")}, {put("new", "x"), put("new/inside", "x")},
	} {
		_, err := l.Append(ctx, nil, entries...)
		same(t, fmt.Sprint(entries), fault.KindOf(err), fault.Invalid)
	}
	for _, entry := range []ledger.Entry{
		put("notes/Plan.md", "x"), put("notes.md", "x"), move("notes/Plan.md", "notes/plan.md"), move("other", "other/inside"),
		about("delete", "notes/plan.md", "x", nil), put("notes", "x"),
	} {
		must(l.Append(ctx, nil, entry))
	}
	moved := collect(l.Stream(ctx, "other/inside", 0))
	same(t, "a move is in its target's stream", len(moved) == 1 && moved[0].Path == "other", true)
	same(t, "and is scanned once", len(collect(l.Scan(ctx, "other", 0))), 2)
}

func folds(t *testing.T, open Opener) {
	ctx, l, reduced := t.Context(), open(), 0
	fold := func(name string) map[string]*[]uint64 {
		reduced = 0
		return must(ledger.Fold(ctx, l, name, "meta/loops/", func(seqs *[]uint64, row ledger.Row) error {
			*seqs, reduced = append(*seqs, row.Seq), reduced+1
			return nil
		}))
	}
	must(l.Append(ctx, nil, slices.Repeat([]ledger.Entry{step("meta/loops/a.json"), step("meta/loops/b.json"), step("meta/other.json")}, 50)...))
	same(t, "streams", len(fold("v1")), 2)
	must(l.Append(ctx, nil, step("meta/loops/b.json"), step("meta/loops/c.json")))
	resumed := fold("v1")
	same(t, "rows reduced after the snapshot", reduced, 2)
	same(t, "states", resumed, fold("v2"))
	same(t, "rows reduced under a new name", reduced, 102)
}
