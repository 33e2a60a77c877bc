package ledgertest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"steersman/internal/fault"
	"steersman/internal/ledger"
)

func purge(path, body string) ledger.Entry {
	return about("delete", path, body, map[string]string{"mode": "purge", "reason": "asked for"})
}

// fates says, for each row, what became of its body.
func fates(t *testing.T, l ledger.Ledger) (all []string) {
	for _, row := range collect(l.Scan(t.Context(), "", 0)) {
		switch body, err := l.Body(t.Context(), row); {
		case errors.Is(err, ledger.ErrPurged):
			all = append(all, "purged")
		default:
			all = append(all, string(must(body, err)))
		}
	}
	return all
}

func erasure(t *testing.T, open Opener) {
	ctx, l, reader := t.Context(), open(), open()
	must(l.Append(ctx, nil, put("a", "first"), put("a", "shared"), put("a", "last"), put("twin", "shared"),
		about("move", "a", "last", map[string]string{"to": "b"}), put("a", "another life"), about("delete", "b", "last", nil)))
	before := must(reader.Head(ctx, ledger.Latest))
	same(t, "bodies", fates(t, reader), []string{"first", "shared", "last", "shared", "last", "another life", "last"})
	cached := filepath.Join(ledger.CacheDir(l), "search", "text")
	must(0, os.MkdirAll(filepath.Dir(cached), 0o700))
	must(0, os.WriteFile(cached, []byte("first"), 0o600))

	must(l.Append(ctx, nil, purge("b", "last")))
	_, err := os.Stat(cached)
	same(t, "the cache is cleared", errors.Is(err, os.ErrNotExist), true)
	for _, l := range []ledger.Ledger{l, reader, open()} {
		same(t, "bodies", fates(t, l), []string{"purged", "shared", "purged", "shared", "purged", "another life", "purged", "purged"})
		same(t, "earlier head", must(l.Head(ctx, before.Size)), before)
		same(t, "proof", must(must(l.Prove(ctx, 1)).Check()), must(l.Row(ctx, 1)))
	}
	must(l.Append(ctx, nil, purge("twin", "shared")))
	same(t, "the last that needed it", fates(t, reader)[1], "purged")
	again := must(l.Append(ctx, nil, put("b", "first")))
	same(t, "the same text, put anew", string(must(reader.Body(ctx, again[0]))), "first")
	must(0, l.Close())
}

func consistency(t *testing.T, open Opener) {
	ctx, l := t.Context(), open()
	must(l.Append(ctx, nil, slices.Repeat([]ledger.Entry{step("a")}, 600)...))
	for _, sizes := range [][2]uint64{{1, 1}, {1, 2}, {3, 7}, {256, 512}, {255, 257}, {41, ledger.Latest}, {600, ledger.Latest}} {
		c := must(l.ProveConsistency(ctx, sizes[0], sizes[1]))
		old, head := must(l.Head(ctx, sizes[0])), must(l.Head(ctx, sizes[1]))
		same(t, fmt.Sprint("ends of ", sizes), []any{c.OldSize, c.OldRoot, c.Size, c.Root, c.Check()}, []any{old.Size, old.Root, head.Size, head.Root, nil})
		c.OldRoot = must(l.Head(ctx, 599)).Root
		same(t, "another old root passes", c.Check() == nil, false)
	}
	for _, sizes := range [][2]uint64{{1, 601}, {601, ledger.Latest}} {
		_, err := l.ProveConsistency(ctx, sizes[0], sizes[1])
		same(t, "past the end", errors.Is(err, ledger.ErrNoRow), true)
	}
	for _, sizes := range [][2]uint64{{0, 5}, {6, 5}} {
		_, err := l.ProveConsistency(ctx, sizes[0], sizes[1])
		same(t, "out of order", fault.KindOf(err), fault.Invalid)
	}
}

func fileStore(t *testing.T) *ledger.Store {
	s := must(ledger.Create(t.TempDir()))
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// verbatim copies out of any ledger, and into one that is a Mirror.
func verbatim(t *testing.T, open Opener) {
	ctx, l, source := t.Context(), open(), ledger.Ledger(fileStore(t))
	mirror, mirrors := l.(ledger.Mirror)
	if !mirrors {
		source = l
	}
	alike := func(a, b ledger.Ledger) {
		t.Helper()
		same(t, "head", must(a.Head(ctx, ledger.Latest)), must(b.Head(ctx, ledger.Latest)))
		same(t, "rows", collect(a.Scan(ctx, "", 0)), collect(b.Scan(ctx, "", 0)))
		same(t, "stream", collect(a.Stream(ctx, "c", 0)), collect(b.Stream(ctx, "c", 0)))
		same(t, "bodies", fates(t, a), fates(t, b))
	}
	back := fileStore(t)
	for _, entries := range [][]ledger.Entry{
		{put("a", "gone before the copy"), put("b", "gone after it"), put("empty", ""), step("meta/a.json"), purge("a", "gone before the copy")},
		{about("move", "b", "gone after it", map[string]string{"to": "c"}), put("c", "gone too"), purge("c", "gone too"), put("c", "stays")},
	} {
		must(source.Append(ctx, nil, entries...))
		if mirrors {
			same(t, "rows copied in", must(ledger.Copy(ctx, mirror, source)), uint64(len(entries)))
			alike(open(), source)
		}
		same(t, "rows copied out", must(ledger.Copy(ctx, back, l)), uint64(len(entries)))
		alike(back, source)
	}
	same(t, "findings in the copy", must(back.Verify(ctx)).Err(), nil)
	var zips [2]bytes.Buffer
	for i := range zips {
		_, _, err := ledger.Export(ctx, l, &zips[i])
		must(0, err)
	}
	same(t, "two exports are alike", bytes.Equal(zips[0].Bytes(), zips[1].Bytes()), true)
	if !mirrors {
		return
	}

	must(source.Append(ctx, nil, step("d"), put("e", "body")))
	leaf := func(seq uint64, body []byte) ledger.Leaf {
		return ledger.Leaf{Payload: must(source.Prove(ctx, seq)).Payload, Body: body}
	}
	same(t, "a gap", errors.Is(mirror.Extend(ctx, leaf(11, []byte("body"))), ledger.ErrConflict), true)
	same(t, "another body", fault.KindOf(mirror.Extend(ctx, leaf(10, nil), leaf(11, []byte("forged")))), fault.Invalid)
	altered := ledger.Leaf{Payload: bytes.Replace(leaf(10, nil).Payload, []byte(`"an"`), []byte(`"on"`), 1)}
	same(t, "an altered row", fault.KindOf(mirror.Extend(ctx, altered)), fault.Invalid)
	same(t, "its own next row", must(l.Append(ctx, nil, step("own")))[0].Seq, uint64(10))
	_, err := ledger.Copy(ctx, mirror, source)
	same(t, "two histories", fault.KindOf(err), fault.Refused)
}
