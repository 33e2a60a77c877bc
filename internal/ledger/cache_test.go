package ledger

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// answers asks one question of every kind that the cache helps with.
func (f *fixture) answers() (text string) {
	f.with(func(s *Store) {
		ctx := f.Context()
		sums := must(Fold(ctx, s, "sum", "meta/", func(sum *string, row Row) error {
			*sum += row.Chain[:2]
			return nil
		}))
		last := must(s.Last(ctx, "meta/runs/3.json", 500))
		text = fmt.Sprint(*sums["meta/runs/0.json"], last, string(must(s.Body(ctx, last))), must(s.Prove(ctx, 300)), must(s.Head(ctx, 513)))
	})
	return text
}

func (f *fixture) cached() map[string][]byte {
	files := map[string][]byte{}
	check(filepath.WalkDir(f.paths.cache, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			files[path] = must(os.ReadFile(path))
		}
		return err
	}))
	return files
}

func (f *fixture) setCache(files map[string][]byte) {
	check(os.RemoveAll(f.paths.cache))
	for path, data := range files {
		check(os.MkdirAll(filepath.Dir(path), 0o700))
		check(os.WriteFile(path, data, 0o600))
	}
}

func TestNoAnswerDependsOnTheCache(t *testing.T) {
	f := newFixture(t)
	empty, seen := f.files(), f.read(witness)
	f.append(steps(590)...)
	f.answers()
	another := f.cached()

	f.restore(empty)
	f.setCache(nil)
	f.write(witness, seen)
	f.append(steps(450)[1:]...)
	f.append(steps(150)...)
	want, cache := f.answers(), f.cached()
	if len(cache) < 4 {
		t.Fatalf("want two runs, a snapshot and a stamp; there are %d files", len(cache))
	}
	same := func(when string) {
		t.Helper()
		if f.answers() != want {
			t.Fatalf("the answers changed with %s", when)
		}
	}
	f.setCache(nil)
	same("no cache")
	f.setCache(another)
	same("the cache of another history")
	for path, data := range cache {
		for at := 20; at < len(data); at += blockSize {
			data[at] ^= 1
			f.setCache(cache)
			same(fmt.Sprintf("byte %d of %s flipped", at, path))
			data[at] ^= 1
		}
		f.setCache(cache)
		check(os.Truncate(path, int64(len(data)/2)))
		same(path + " cut short")
	}

	// A writer must not take a damaged index for an empty stream.
	for path, data := range cache {
		if filepath.Ext(path) == runSuffix {
			clear(data[blockSize:])
		}
	}
	f.setCache(cache)
	f.with(func(s *Store) {
		must(s.Append(t.Context(), Expect{"meta/runs/0.json": 597}, put("memories/a.md", "a")))
	})

	check(os.RemoveAll(f.paths.cache))
	check(os.WriteFile(f.paths.cache, nil, 0o600)) // no cache can be made
	f.append(steps(200)...)
	f.sound(800)
}
