package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"steersman/internal/fault"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(victimVariable); dir != "" {
		appendUntilKilled(dir)
	}
	home := must(os.MkdirTemp("", "steer-ledger-"))
	defer os.RemoveAll(home)
	for _, name := range []string{"CONFIG", "STATE", "CACHE"} {
		check(os.Setenv("XDG_"+name+"_HOME", filepath.Join(home, name)))
	}
	m.Run()
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// fixture is a store that is opened anew for each step, as commands do.
type fixture struct {
	*testing.T
	paths *Store // only for its paths
	now   time.Time
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{T: t, paths: must(Create(t.TempDir())), now: time.Date(2027, 1, 15, 0, 0, 0, 0, time.UTC)}
	check(f.paths.Close())
	return f
}

func (f *fixture) with(do func(*Store)) {
	s := must(Open(f.paths.dir))
	s.now = func() time.Time { return f.now }
	do(s)
	check(s.Close())
}

func put(path, body string) Entry {
	return Entry{Actor: "an", Op: "put", Path: path, Body: []byte(body)}
}

func steps(n int) (entries []Entry) {
	for i := range n {
		entries = append(entries, Entry{Actor: "an", Op: "step", Path: fmt.Sprintf("meta/runs/%d.json", i%7), Body: fmt.Append(nil, "step ", i)})
	}
	return entries
}

func (f *fixture) try(entries ...Entry) (err error) {
	f.with(func(s *Store) { _, err = s.Append(f.Context(), nil, entries...) })
	return err
}

func (f *fixture) append(entries ...Entry) {
	f.Helper()
	if err := f.try(entries...); err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) body(seq uint64) (body string, err error) {
	f.with(func(s *Store) {
		var data []byte
		data, err = s.Body(f.Context(), must(s.Row(f.Context(), seq)))
		body = string(data)
	})
	return body, err
}

func (f *fixture) report() (r Report) {
	f.with(func(s *Store) { r = must(s.Check(f.Context())) })
	return r
}

func (f *fixture) repair() { f.with(func(s *Store) { must(s.Repair(f.Context())) }) }

func (f *fixture) acceptLoss() (loss Loss) {
	f.with(func(s *Store) {
		loss = must(s.Loss(f.Context()))
		must(s.AcceptLoss(f.Context(), loss, "an", "signed"))
	})
	return loss
}

func (f *fixture) sound(rows uint64) {
	f.Helper()
	if r := f.report(); r.Err() != nil || r.Size != rows {
		f.Fatalf("want a sound store of %d rows; it has %d, with %v", rows, r.Size, r.Findings)
	}
}

// finds wants the worst finding to be of a level, and some finding to name a place.
func (f *fixture) finds(level Level, place string) {
	f.Helper()
	if found := f.report().Findings; worst(found).Level != level || !strings.Contains(fmt.Sprint(found), place) {
		f.Fatalf("want a finding of level %d that names %q; got %v", level, place, found)
	}
}

// frozen wants a write to be refused, and to leave every file as it was.
func (f *fixture) frozen() {
	f.Helper()
	before := f.files()
	if err := f.try(put("memories/new.md", "new")); fault.KindOf(err) != fault.Broken {
		f.Fatalf("a write to a damaged store gave %v", err)
	}
	if fmt.Sprint(before) != fmt.Sprint(f.files()) {
		f.Fatal("a refused write changed the store")
	}
}

const witness = "the witness"

func (f *fixture) path(name string) string {
	if name == witness {
		return f.paths.witnessPath()
	}
	return f.paths.path(name)
}

func (f *fixture) read(name string) string { return string(must(os.ReadFile(f.path(name)))) }

func (f *fixture) write(name, content string) {
	check(os.MkdirAll(filepath.Dir(f.path(name)), 0o777))
	check(os.WriteFile(f.path(name), []byte(content), 0o600))
	// Some file systems give the same time to writes a few milliseconds apart.
	check(os.Chtimes(f.path(name), time.Time{}, time.Now()))
}

func (f *fixture) flip(name string, at int) {
	data := []byte(f.read(name))
	data[at] ^= 1
	f.write(name, string(data))
}

func (f *fixture) files() map[string]string {
	files := map[string]string{}
	check(fs.WalkDir(os.DirFS(f.paths.dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			files[name] = f.read(name)
		}
		return err
	}))
	return files
}

func (f *fixture) restore(files map[string]string) {
	check(os.RemoveAll(f.paths.dir))
	for name, content := range files {
		f.write(name, content)
	}
}

func (f *fixture) aside() (contents []string) {
	for name, content := range f.files() {
		if strings.HasPrefix(name, asideDir) {
			contents = append(contents, content)
		}
	}
	return contents
}

// cyberosPut writes as CyberOS does: the file, the row, HEAD and the peaks.
func (f *fixture) cyberosPut(path, body string) {
	var t tip
	f.with(func(s *Store) { t = must(s.current(f.Context())).tip })
	d := must(NewDraft(Entry{Actor: "cyberos", Op: "put", Path: path, SameBody: fmt.Sprintf("%x", sha256.Sum256([]byte(body)))}))
	row, _ := d.frame(&t, f.now.UnixNano(), nil)
	must(t.add(&row))
	f.write(path, body)
	f.write(activeFile, f.read(activeFile)+string(row.raw))
	f.write(headFile, string(binary.LittleEndian.AppendUint64(nil, t.Size)))
	f.write(peaksFile, string(formatPeaks(t.Size, t.peaks())))
}
