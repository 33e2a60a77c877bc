package ledger

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"steersman/internal/fault"
)

// smallExport returns a store of three rows, and its zip.
func smallExport(f *testing.F) (*Store, []byte) {
	s := must(Create(f.TempDir()))
	s.now = func() time.Time { return time.Unix(1_800_000_000, 0) } // each of the fuzzer's processes makes its own
	f.Cleanup(func() { check(s.Close()) })
	must(s.Append(f.Context(), nil, append(steps(1), put("memories/a.md", "one"), put("memories/a.md", "two"))...))
	var out bytes.Buffer
	_, _, err := Export(f.Context(), s, &out)
	check(err)
	return s, out.Bytes()
}

// sameOrRefused wants a source that is taken to have only the rows and bodies of s.
func sameOrRefused(t *testing.T, s *Store, source *Source, err error) {
	if err != nil {
		if fault.KindOf(err) == fault.Broken {
			t.Errorf("a bad source is called this machine's fault: %v", err)
		}
		return
	}
	for row, err := range source.Scan(t.Context(), "", 0) {
		check(err)
		if body, err := source.Body(t.Context(), row); row.Chain != must(s.Row(t.Context(), row.Seq)).Chain || err == nil && !bytes.Equal(body, must(s.Body(t.Context(), row))) {
			t.Errorf("row %d was taken, and is not the store's", row.Seq)
		}
	}
}

func FuzzZip(f *testing.F) {
	s, export := smallExport(f)
	f.Add(export)
	f.Add(export[:len(export)/2])
	f.Add(bytes.ReplaceAll(export, []byte("memories/a.md"), []byte("../../../a.md")))
	f.Fuzz(func(t *testing.T, data []byte) {
		name := filepath.Join(t.TempDir(), "in.zip")
		check(os.WriteFile(name, data, 0o600))
		source, err := OpenSource(t.Context(), name, s)
		if sameOrRefused(t, s, source, err); err == nil {
			check(source.Close())
		}
	})
}

// Few changes to a zip get past its checksums, so this changes the files in it.
func FuzzSourceFiles(f *testing.F) {
	s, export := smallExport(f)
	z := must(zip.NewReader(bytes.NewReader(export), int64(len(export))))
	var names []string
	var contents [][]byte
	for i, entry := range z.File {
		names, contents = append(names, entry.Name), append(contents, must(io.ReadAll(must(entry.Open()))))
		f.Add(uint8(i), contents[i][:len(contents[i])-1])
	}
	names = append(names, headFile, treeHeadDir+"/a.json", january+archiveSuffix)
	f.Add(uint8(len(contents)), []byte("\x03\x00\x00\x00\x00\x00\x00\x00"))
	f.Add(uint8(len(contents)+1), []byte(`{"tree_size":2,"root_hash":"00"}`))
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		files := fstest.MapFS{}
		for i, content := range contents {
			files[names[i]] = &fstest.MapFile{Data: content}
		}
		files[names[int(which)%len(names)]] = &fstest.MapFile{Data: data}
		scratch := must(newScratch(s))
		defer scratch.discard()
		source := &Source{scratch, scratch, map[string]bool{}}
		sameOrRefused(t, s, source, source.take(t.Context(), files))
	})
}

func FuzzManifest(f *testing.F) {
	f.Add([]byte(`{"version":2,"fingerprint":"0123456789abcdef","crypto_mode":"chained","imports":{"a":{"last_imported_seq":1}},"n":1e-7}`))
	f.Add([]byte(`{"version":"2","fingerprint":null} x`))
	s := &Store{dir: f.TempDir()}
	f.Fuzz(func(t *testing.T, data []byte) {
		check(os.WriteFile(s.path(manifestFile), data, 0o600))
		if m, err := s.readManifest(); err == nil && (m.Version < 1 || len(m.Fingerprint) != 16) {
			t.Errorf("%+v passed", m)
		}
		if once := compactJSON(data); !bytes.Equal(once, compactJSON(once)) {
			t.Errorf("an export of an export would differ: %s", once)
		}
	})
}

func FuzzArchive(f *testing.F) {
	var seed bytes.Buffer
	check(writeArchive(&seed, strings.NewReader(strings.Repeat("a row ", 50)), nil))
	f.Add(seed.Bytes())
	f.Add(seed.Bytes()[1:])
	f.Fuzz(func(t *testing.T, data []byte) {
		if a := readTable(bytes.NewReader(data), int64(len(data))); a != nil {
			if _, err := io.Copy(io.Discard, io.NewSectionReader(a, 0, a.size())); err != nil && !errors.Is(err, io.EOF) {
				t.Errorf("damage must read as the end: %v", err)
			}
		}
		var packed bytes.Buffer
		check(writeArchive(&packed, bytes.NewReader(data), nil))
		a := readTable(bytes.NewReader(packed.Bytes()), int64(packed.Len()))
		if !bytes.Equal(must(io.ReadAll(io.NewSectionReader(a, 0, a.size()))), data) {
			t.Error("it does not read back")
		}
	})
}

func TestEveryFileIsExportedTwice(t *testing.T) {
	f := newFixture(t)
	f.append(put("memories/a.md", strings.Repeat("large ", 20_000)))
	f.with(func(s *Store) {
		e := must(s.examine(t.Context(), toCopies, nil))
		for _, name := range e.exported() {
			check(os.Rename(f.path(name), f.path(".away")))
			if s.exportsAlike(t.Context(), e) == nil {
				t.Errorf("%s is not read", name)
			}
			check(os.Rename(f.path(".away"), f.path(name)))
		}
		check(s.exportsAlike(t.Context(), e))
	})
}
