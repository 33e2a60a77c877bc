package recall_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"steersman/internal/ledger"
	"steersman/internal/memory"
	"steersman/internal/recall"
)

// shelf is a store in a throw-away home, and a reader of it.
type shelf struct {
	recall.Searcher
	t   testing.TB
	dir string
}

func newShelf(t testing.TB) *shelf {
	home := t.TempDir()
	for _, variable := range []string{"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"} {
		t.Setenv(variable, filepath.Join(home, variable))
	}
	s := &shelf{t: t, dir: filepath.Join(home, "store")}
	store, err := ledger.Create(s.dir)
	s.must(err)
	t.Cleanup(func() { _ = store.Close() }) // some tests damage it
	s.Searcher = recall.Searcher{Ledger: store, Reader: memory.Reader{Name: "agent"}, Open: recall.OpenFiles, Now: time.Now(), Settings: recall.Usual()}
	return s
}

func (s *shelf) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func pathOf(name string) string { return "memories/" + name + ".md" }

func (s *shelf) put(name, text string, about memory.About) {
	s.t.Helper()
	if about.Actor == "" {
		about.Actor = "backend"
	}
	_, err := memory.Write(s.t.Context(), s.Ledger, memory.Draft{Path: pathOf(name), Body: []byte(text), About: about})
	s.must(err)
}

func (s *shelf) append(entries ...ledger.Entry) {
	s.t.Helper()
	_, err := s.Ledger.Append(s.t.Context(), nil, entries...)
	s.must(err)
}

func (s *shelf) purge(name string) {
	s.t.Helper()
	row, _, err := memory.View(s.t.Context(), s.Ledger, pathOf(name), ledger.Latest)
	s.must(err)
	s.append(ledger.Entry{Actor: "owner", Op: "delete", Path: pathOf(name), SameBody: row.ContentSHA256, Extra: map[string]string{"mode": "purge", "reason": "asked for"}})
}

// pad adds rows that are no memories, enough for the index to save a segment.
func (s *shelf) pad() {
	s.t.Helper()
	s.append(slices.Repeat([]ledger.Entry{{Actor: "agent", Op: "run.step", Path: "meta/runs/1.json"}}, 64)...)
}

func (s *shelf) permit(p memory.Permit) {
	s.t.Helper()
	_, err := memory.Record(s.t.Context(), s.Ledger, "owner", p)
	s.must(err)
}

func (s *shelf) indexDir() string { return filepath.Join(ledger.CacheDir(s.Ledger), "recall") }

func (s *shelf) write(path, content string) {
	s.t.Helper()
	s.must(os.MkdirAll(filepath.Dir(path), 0o700))
	s.must(os.WriteFile(path, []byte(content), 0o600))
}

func (s *shelf) ask(r recall.Request) recall.Answer {
	s.t.Helper()
	answer, err := s.Recall(s.t.Context(), r)
	s.must(err)
	return answer
}

func namesIn(hits []recall.Hit) (names []string) {
	for _, hit := range hits {
		names = append(names, strings.TrimSuffix(strings.TrimPrefix(hit.Path, "memories/"), ".md"))
	}
	return names
}

// finds checks the whole of an answer, in any order.
func (s *shelf) finds(r recall.Request, want ...string) {
	s.t.Helper()
	if got := namesIn(s.ask(r).Items); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		s.t.Errorf("%+v found %v, want %v", r, got, want)
	}
}

func (s *shelf) findsFirst(query, want string) {
	s.t.Helper()
	if got := namesIn(s.ask(recall.Request{Query: query}).Items); len(got) == 0 || got[0] != want {
		s.t.Errorf("%q found %v, want %s first", query, got, want)
	}
}
