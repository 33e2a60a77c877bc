package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

const january = "audit/2027-01.binlog"

func purge(f *fixture, path string) Entry {
	var last Row
	f.with(func(s *Store) { last = must(s.Last(f.Context(), path, Latest)) })
	return Entry{Actor: "an", Op: "delete", Path: path, SameBody: last.ContentSHA256, Extra: map[string]string{"mode": "purge"}}
}

// coldFixture has a January of 901 rows, which its last append compressed.
func coldFixture(t *testing.T) (f *fixture, plain string) {
	f = newFixture(t)
	f.append(append([]Entry{put("memories/a.md", "quokkaberry")}, steps(900)...)...)
	plain = f.read(activeFile)
	f.now = f.now.AddDate(0, 7, 0)
	f.append(steps(1)...)
	return f, plain
}

func TestColdMonthsAreCompressedAndStillProved(t *testing.T) {
	f, plain := coldFixture(t)
	packed := f.read(january + archiveSuffix)
	if _, err := os.Stat(f.path(january)); err == nil || len(packed) > len(plain)/2 {
		t.Fatalf("January has %d bytes of %d, and its plain file gives %v", len(packed), len(plain), err)
	}
	if got := must(must(zstd.NewReader(nil)).DecodeAll([]byte(packed), nil)); string(got) != plain {
		t.Error("any Zstandard decoder must give the month back")
	}
	readable := func() {
		f.sound(902)
		f.with(func(s *Store) {
			for _, seq := range []uint64{1, 400, 901, 902} {
				if row := must(must(s.Prove(t.Context(), seq)).Check()); row.Chain != must(s.Row(t.Context(), seq)).Chain {
					t.Errorf("row %d is not the one proved", seq)
				}
			}
			var zip bytes.Buffer
			_, head, err := Export(t.Context(), s, &zip)
			name := t.TempDir() + "/out.zip"
			check(errors.Join(err, os.WriteFile(name, zip.Bytes(), 0o600)))
			source := must(OpenSource(t.Context(), name, s))
			if got := must(source.Head(t.Context(), Latest)); got != head || source.Close() != nil {
				t.Error("the export has other rows")
			}
		})
	}
	readable()
	check(os.RemoveAll(f.paths.cache))
	f.write(january+archiveSuffix, string(must(zstd.NewWriter(nil)).EncodeAll([]byte(plain), nil))) // as CyberOS makes them
	readable()

	f.write(january+archiveSuffix, packed)
	f.append(purge(f, "memories/a.md"))
	if _, err := f.body(1); !errors.Is(err, ErrPurged) || strings.Contains(fmt.Sprint(f.files(), plain), "quokkaberry") {
		t.Errorf("the purged body is still there: %v", err)
	}
	f.sound(903)
}

func TestADamagedArchiveIsNamed(t *testing.T) {
	f, _ := coldFixture(t)
	f.flip(january+archiveSuffix, len(f.read(january+archiveSuffix))*3/4)
	f.finds(Lost, january+archiveSuffix)
	f.frozen()
	loss := f.acceptLoss()
	if f.sound(loss.KeepsRows + 1); must(f.body(1)) != "quokkaberry" {
		t.Error("the rows before the damage must stay")
	}
}

func TestAPurgeThatWasCutShortIsFinishedByTheNextWrite(t *testing.T) {
	f := newFixture(t)
	f.append(put("memories/a.md", "quokkaberry"))
	before := f.files()
	f.append(purge(f, "memories/a.md"))
	for _, name := range []string{packFile, copiedFile, "memories/a.md"} {
		f.write(name, before[name])
	}
	check(os.Remove(f.path(erasedFile)))
	f.finds(Note, "still holds the bytes")
	f.with(func(s *Store) {
		if _, _, err := Export(t.Context(), s, new(bytes.Buffer)); err == nil {
			t.Error("purged bytes were exported")
		}
	})
	f.append(steps(1)...)
	if f.sound(3); strings.Contains(fmt.Sprint(f.files()), "quokkaberry") {
		t.Error("the bytes are still there")
	}
}
