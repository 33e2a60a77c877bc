package ledger

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"steersman/internal/fault"
)

func TestEveryFlippedByteIsFound(t *testing.T) {
	for name, level := range map[string]Level{
		activeFile: Lost, packFile: Mendable, headFile: Mendable, checkpointFile: Mendable, witness: Mendable,
		peaksFile: Stale, copiedFile: Stale, "memories/a.md": Stale,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.append(put("memories/a.md", "first"))
			firstRow := len(f.read(activeFile))
			f.append(put("memories/b.md", "second"))
			for at := range len(f.read(name)) {
				place := f.path(name)
				if name == activeFile {
					place = fmt.Sprintf("row %d, at byte %d of", min(at/firstRow, 1)+1, min(at/firstRow, 1)*firstRow)
				} else if name != witness {
					place = name
				}
				f.flip(name, at)
				if f.finds(level, place); level >= Mendable && at%7 == 0 {
					f.frozen()
				}
				f.flip(name, at)
			}
			f.append(put("memories/c.md", "writes thaw once the bytes are back"))

			f.flip(name, 1)
			if f.repair(); level == Lost {
				f.frozen()
			} else {
				f.sound(3)
			}
		})
	}
}

func TestALostFileIsFound(t *testing.T) {
	for name, level := range map[string]Level{
		activeFile: Lost, packFile: Mendable, headFile: Mendable, checkpointFile: Mendable,
		copiedFile: Stale, manifestFile: Stale, "memories/a.md": Stale,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.append(put("memories/a.md", "first"))
			check(os.Remove(f.path(name)))
			if f.finds(level, name); level >= Mendable {
				f.frozen()
			}
			if f.repair(); level < Lost {
				f.sound(1)
			}
		})
	}
}

func TestDamageFarBehindTheIndexFreezesWrites(t *testing.T) {
	for _, name := range []string{activeFile, packFile} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.append(steps(1000)...)
			f.flip(name, 55)
			f.frozen()
			f.flip(name, 55)
			f.append(put("memories/a.md", "thawed"))

			// Rot leaves no trace in a file's time, so it takes a read to meet it.
			stamped := must(os.Stat(f.path(name))).ModTime()
			f.flip(name, 55)
			check(os.Chtimes(f.path(name), stamped, stamped))
			f.finds(Lost, name)
			f.frozen()
		})
	}
}

func TestRollbackIsNoticedUntilItIsAccepted(t *testing.T) {
	f := newFixture(t)
	f.append(put("memories/a.md", "old"))
	backup := f.files()
	f.append(steps(300)...)
	f.append(put("memories/a.md", "new"))
	f.restore(backup)

	f.finds(Lost, "rolled back")
	f.frozen()
	f.repair()
	f.with(func(s *Store) {
		if _, err := s.Row(t.Context(), 1); fault.KindOf(err) != fault.Broken {
			t.Errorf("a read of a rolled-back store gave %v", err)
		}
		if s.Salvage(t.Context()) == nil || must(s.Head(t.Context(), Latest)).Size != 1 {
			t.Error("salvage must say what is wrong, and read on")
		}
		if _, err := s.AcceptLoss(t.Context(), Loss{KeepsRows: 1}, "an", nil); fault.KindOf(err) != fault.Refused {
			t.Errorf("accepting another loss than the real one gave %v", err)
		}
	})
	if loss := f.acceptLoss(); loss.HadRows != 302 || loss.KeepsRows != 1 || loss.HadRoot == "" {
		t.Errorf("loss: %+v", loss)
	}
	f.append(steps(1)...)
	f.sound(3)
	if log := f.read(activeFile); !strings.Contains(log, `"had_rows":302`) || !strings.Contains(log, `"verdict":"signed"`) {
		t.Errorf("the loss is not on record: %s", log)
	}
}

func TestRollbackIsNoticedAfterTheLogHasGrownAgain(t *testing.T) {
	f := newFixture(t)
	f.append(put("memories/a.md", "shared"))
	backup := f.files()
	f.append(put("memories/b.md", "inconvenient"))
	seen := f.read(witness)
	f.restore(backup)
	check(os.Remove(f.path(witness))) // as if under another home
	f.append(steps(300)...)
	f.write(witness, seen)
	f.finds(Lost, "rolled back")
	f.frozen()
}

func TestAcceptingADamagedRowKeepsItsBytes(t *testing.T) {
	f := newFixture(t)
	f.append(put("memories/a.md", "first"))
	sound := len(f.read(activeFile))
	f.append(put("memories/a.md", "second"))
	f.now = f.now.AddDate(0, 1, 0)
	f.append(put("memories/b.md", "in the next segment"))
	f.flip("audit/2027-01.binlog", sound+40)
	damaged, later := f.read("audit/2027-01.binlog")[sound:], f.read(activeFile)

	f.acceptLoss()
	f.sound(2)
	if aside := f.aside(); !slices.Contains(aside, damaged) || !slices.Contains(aside, later) || f.read("memories/a.md") != "first" {
		t.Errorf("aside: %q; copy: %q", aside, f.read("memories/a.md"))
	}
}

func TestAcceptingLostBodies(t *testing.T) {
	f := newFixture(t)
	f.append(put("memories/a.md", "old version"), put("memories/a.md", "new version"), put("memories/b.md", "only version"))
	f.flip(packFile, strings.Index(f.read(packFile), "old version"))
	f.flip(packFile, strings.Index(f.read(packFile), "only version")-10)
	check(os.Remove(f.path("memories/b.md")))
	f.finds(Lost, "row 1, for memories/a.md")
	f.finds(Lost, "row 3, for memories/b.md")

	f.acceptLoss()
	f.sound(5) // the record, and a tombstone for b
	_, err := f.body(1)
	if kept := must(f.body(2)); !errors.Is(err, ErrNotKept) || kept != "new version" {
		t.Errorf("bodies: %v, %q", err, kept)
	}
}

func TestAGoneStoreIsNotMadeAgainUnasked(t *testing.T) {
	f := newFixture(t)
	f.append(steps(3)...)
	check(os.RemoveAll(f.paths.dir))
	for _, open := range []func(string) (*Store, error){Open, Create} {
		if _, err := open(f.paths.dir); !errors.Is(err, ErrGone) || errors.Is(err, ErrNoStore) {
			t.Fatalf("got %v", err)
		}
	}
	check(must(CreateAnew(f.paths.dir, "an")).Close())
	if f.sound(1); !strings.Contains(f.read(activeFile), `"had_rows":3`) {
		t.Errorf("the loss is not on record: %s", f.read(activeFile))
	}
}
