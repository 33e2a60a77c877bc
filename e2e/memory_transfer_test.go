package e2e

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
)

func (w *world) unzip(name string) map[string]string {
	w.t.Helper()
	z, err := zip.OpenReader(w.path(name))
	must(w.t, err)
	defer z.Close()
	entries := map[string]string{}
	for _, f := range z.File {
		r, err := f.Open()
		must(w.t, err)
		data, err := io.ReadAll(r)
		must(w.t, err)
		entries[f.Name] = string(data)
	}
	return entries
}

func zipOf(t *testing.T, entries map[string]string, more func(*zip.Writer)) string {
	t.Helper()
	var out bytes.Buffer
	z := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		f, err := z.CreateHeader(&zip.FileHeader{Name: name})
		must(t, err)
		_, err = io.WriteString(f, entries[name])
		must(t, err)
	}
	if more != nil {
		more(z)
	}
	must(t, z.Close())
	return out.String()
}

// versions lists every text that a memory has had, oldest first.
func (w *world) versions(path string) string {
	w.t.Helper()
	var history struct {
		Rows []struct {
			Seq             json.Number
			Op, Path, Actor string
		}
	}
	w.steer("memory", "history", path, "--json").exits(0).decode(&history)
	var all []string
	for _, row := range history.Rows {
		if all = append(all, row.Op); row.Op == "put" {
			all[len(all)-1] = row.Actor + ":" + w.steer("memory", "view", row.Path, "--at", row.Seq.String()).exits(0).stdout
		}
	}
	return strings.Join(all, " ")
}

func (w *world) hasVersions(path, want string) {
	w.t.Helper()
	if got := w.versions(path); got != want {
		w.t.Fatalf("%s has the versions %q, want %q", path, got, want)
	}
}

func TestExportThenImportLosesNoVersion(t *testing.T) {
	t.Parallel()
	w, other := newMemoryRepo(t), newMemoryRepo(t)
	w.atTerminal(nil, "memory", "consent", "give", "tester").exits(0)
	w.remember("memories/a.md", "one", "--actor", "author").exits(0)
	w.remember("memories/a.md", "two").exits(0)
	w.steer("memory", "move", "memories/a.md", "memories/b.json").exits(0)
	w.remember("memories/b.json", `{"z": 1, "a": 2}`).exits(0)
	w.remember("memories/gone.md", "gone").exits(0)
	w.steer("memory", "delete", "memories/gone.md").exits(0)
	w.remember("memories/people/tester.md", "personal", "--kind", "person").exits(0)
	w.remember("memories/both.md", "theirs").exits(0)
	other.remember("memories/both.md", "ours").exits(0)

	out := w.path("out.zip")
	said := w.steer("memory", "export", out).exits(0).stdout
	w.steer("doctor", "--repair").exits(0)
	if w.steer("memory", "export", "again.zip").exits(0); w.read(out) != w.read("again.zip") || said != fmt.Sprintf("sha256=%x\n", sha256.Sum256([]byte(w.read(out)))) {
		t.Fatalf("two exports differ, or not %s", said)
	}
	w.write("notes.md", "notes")
	w.steer("memory", "export", "notes.md").exits(2)
	w.steer("memory", "export", usualStore+"out.zip").exits(2).says("inside the store")
	w.steer("memory", "import", out).exits(0).says("imported 0 versions")

	other.steer("memory", "import", out, "--dry-run", "--on-conflict", "skip").exits(0).says("would import 5 versions", "stays so")
	other.steer("memory", "import", out, "--dry-run", "--filter", "kind=person").exits(0).says("would import 1 version,")
	other.steer("memory", "import", out, "--filter", "colour=red").exits(2)
	other.steer("memory", "verify").exits(0).says("1 row")
	other.steer("memory", "import", out).exits(0).says("imported 6 versions", "memories/both.from-")
	for _, path := range []string{"memories/b.json", "memories/gone.md", "memories/people/tester.md"} {
		other.hasVersions(path, w.versions(path))
	}
	branch := strings.TrimSpace(other.steer("memory", "list", "memories/both.from-").stdout)

	// The folder is the same source as its zip, and only what is new is taken.
	w.remember("memories/both.md", "theirs again").exits(0)
	w.steer("memory", "delete", "memories/b.json").exits(0)
	w.steer("memory", "consent", "withdraw", "tester").exits(0)
	other.steer("memory", "import", w.dir, "--map-actor", "tester=peer").exits(0).says("imported 1 version, in 3 rows")
	other.hasVersions(branch, "tester:theirs peer:theirs again")
	other.hasVersions("memories/both.md", "tester:ours")
	other.hasVersions("memories/b.json", `author:one tester:two move tester:{"z": 1, "a": 2} delete`)
	other.steer("memory", "view", "memories/people/tester.md").exits(1).says("no consent")
	other.steer("doctor").exits(0)

	third := newMemoryRepo(t)
	third.steer("memory", "import", w.dir).exits(1).says("row 8 of the source", "no consent", "--skip-refused")
	third.steer("memory", "import", out, "--verbatim").exits(0).says("copied 9 rows")
	third.write("proof.json", w.steer("memory", "consistency", "3", "9").exits(0).stdout)
	third.steer("memory", "verify-proof", "proof.json").exits(0).says("start with the 3 rows", "this store's")
	third.steer("memory", "import", w.dir, "--verbatim").exits(3)
	third.steer("doctor").exits(0)
}

func TestAHostileOrDamagedZipImportsNothing(t *testing.T) {
	t.Parallel()
	source, w := newMemoryRepo(t), newMemoryRepo(t).withOwnCache()
	source.remember("memories/a.md", "an earlier version").exits(0)
	source.remember("memories/a.md", "the last version").exits(0)
	source.steer("memory", "export", "out.zip").exits(0)
	sound := source.unzip("out.zip")
	with := func(name, content string) string {
		entries := maps.Clone(sound)
		entries[name] = content
		return zipOf(t, entries, nil)
	}
	beside := func(h zip.FileHeader, mode fs.FileMode) string {
		return zipOf(t, sound, func(z *zip.Writer) {
			h.SetMode(mode)
			_, err := z.CreateRaw(&h)
			must(t, err)
		})
	}
	const log, pack = "audit/current.binlog", "audit/steer/bodies.pack"
	whole := zipOf(t, sound, nil)
	for named, content := range map[string]string{
		`"../escape.md" could lead out`:  with("../escape.md", "x"),
		`"/escape.md" could lead out`:    with("/escape.md", "x"),
		`"memories/link" is a link`:      beside(zip.FileHeader{Name: "memories/link"}, fs.ModeSymlink),
		`"manifest.json" is there twice`: beside(zip.FileHeader{Name: "manifest.json"}, 0o644),
		`"huge" expands too far`:         beside(zip.FileHeader{Name: "huge", Method: zip.Deflate, UncompressedSize64: 1 << 30}, 0o644),
		"not a whole zip":                whole[:len(whole)/2],
		`"` + pack + `" is damaged`:      strings.Replace(whole, "an earlier", "AN EARLIER", 1),
		"no manifest.json":               zipOf(t, map[string]string{"a.md": "x"}, nil),
		"row 1,":                         with(log, strings.Replace(sound[log], "tester", "forger", 1)),
		"cut short or rolled back":       with(log, sound[log][:strings.LastIndex(sound[log], `{"actor"`)-24]),
		"the body of row 1":              with(pack, strings.Replace(sound[pack], "an earlier", "AN EARLIER", 1)),
		"memories/a.md was altered":      with("memories/a.md", "forged"),
	} {
		w.write("in.zip", content)
		if r := w.steer("memory", "import", "in.zip").says(named); r.code != 1 && r.code != 2 {
			r.fatalf("exit code %d", r.code)
		}
	}
	w.write("in.zip", "")
	w.steer("memory", "verify").exits(0).says("0 rows")
	w.holdsNowhere("the last version")
	w.lacks("../escape.md")
	w.write("in.zip", whole)
	w.steer("memory", "import", "in.zip").exits(0).says("2 versions")
}

func TestTheSampleStoreIsExportedAndImported(t *testing.T) {
	t.Parallel()
	w, sample := unpackSample(t)
	var want struct {
		Entries map[string]string `json:"export_entries"`
	}
	must(t, json.Unmarshal([]byte(w.read(outsideData(t, "cyberos-store.expected.json"))), &want))
	w.steer("memory", "export", "out.zip").exits(0)
	got := w.unzip("out.zip")
	for name, content := range got {
		got[name] = fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	}
	if !maps.Equal(got, want.Entries) {
		t.Errorf("the entries are %v", got)
	}
	for _, flags := range [][]string{nil, {"--verbatim"}} {
		other := newMemoryRepo(t)
		other.steer(append([]string{"memory", "import", w.path("out.zip")}, flags...)...).exits(0)
		var list struct {
			Memories []struct {
				Path string
				Hash string `json:"content_sha256"`
			}
		}
		other.steer("memory", "list", "--json").exits(0).decode(&list)
		live := map[string]string{}
		for _, m := range list.Memories {
			live[m.Path] = m.Hash
		}
		if other.steer("doctor").exits(0); !maps.Equal(live, sample.Live) {
			t.Errorf("with %v, the live memories are %v", flags, live)
		}
	}
}

func TestAConsistencyProofShowsThatTheLogOnlyGrew(t *testing.T) {
	t.Parallel()
	w, stranger := newMemoryRepo(t), newWorld(t)
	var old struct{ Root string }
	w.remember("memories/a.md", "a").exits(0)
	w.steer("memory", "verify", "--json").exits(0).decode(&old)
	w.remember("memories/b.md", "b").exits(0)
	stranger.write("proof.json", w.steer("memory", "consistency", "1").exits(0).stdout)
	stranger.steer("memory", "verify-proof", "proof.json", "--root", old.Root).exits(0).says("2 rows", "start with the 1 row")
	stranger.steer("memory", "verify-proof", "proof.json", "--root", strings.Repeat("0", 64)).exits(1)
	stranger.replace("proof.json", old.Root, strings.Repeat("0", 64))
	stranger.steer("memory", "verify-proof", "proof.json").exits(1).says("does not hold")
	w.steer("memory", "consistency", "3").exits(2)
	w.steer("memory", "consistency", "2", "1").exits(2)
}
