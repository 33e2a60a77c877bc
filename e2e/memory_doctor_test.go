package e2e

import (
	"errors"
	"maps"
	"path/filepath"
	"testing"

	"steersman/internal/ledger"
)

// unwell returns the status of each invariant that does not hold, and how many were judged.
func (w *world) unwell(code int) (map[string]string, int) {
	w.t.Helper()
	var health struct {
		Findings []struct{ Name, Status string }
	}
	w.steer("doctor", "--store", usualStore, "--json").exits(code).decode(&health)
	found, judged := map[string]string{}, 0
	for _, f := range health.Findings {
		if invariant, _ := filepath.Match("*-*", f.Name); invariant {
			if judged++; f.Status != "ok" {
				found[f.Name] = f.Status
			}
		}
	}
	return found, judged
}

// appendsElsewhere adds rows as another program would, which steer's own commands might refuse.
func (w *world) appendsElsewhere(entries ...ledger.Entry) {
	w.t.Helper()
	for _, name := range []string{"CONFIG", "STATE", "CACHE"} {
		w.t.Setenv("XDG_"+name+"_HOME", w.t.TempDir())
	}
	store, err := ledger.Open(w.path(usualStore))
	must(w.t, err)
	_, err = store.Append(w.t.Context(), nil, entries...)
	must(w.t, errors.Join(err, store.Close()))
}

func TestDoctorJudgesEveryInvariant(t *testing.T) {
	w := newMemoryRepo(t)
	expect := func(code int, want map[string]string) {
		t.Helper()
		if got, judged := w.unwell(code); !maps.Equal(got, want) || judged != 17 {
			t.Fatalf("of %d invariants, got %v, want %v", judged, got, want)
		}
	}
	w = w.with("TMPDIR=" + filepath.Dir(w.dir))
	expect(0, map[string]string{"layout-no-sandbox-path": "warning"})
	w = w.with("CYBEROS_HOST_MOUNT_PREFIX=" + w.dir)
	expect(0, map[string]string{})

	w.remember("memories/facts/a.md", "a").exits(0)
	w.write(usualStore+"memories/a (conflicted copy).md", "a")
	w.write(usualStore+"audit/current.binlog", w.read(usualStore+"audit/current.binlog")+"torn")
	want := map[string]string{"layout-shard-uniformity": "warning", "layout-no-sync-conflict-siblings": "warning", "ledger-crc-tail": "warning"}
	expect(0, want)

	w.appendsElsewhere(
		ledger.Entry{Actor: "other", Op: "put", Path: "memories/b.md", Body: []byte("---\nclassification: personnel\n---\nb")},
		ledger.Entry{Actor: "other", Op: "dream.proposal_applied", Path: "dreams/a", Extra: map[string]string{"dream_id": "1"}},
		ledger.Entry{Actor: "other", Op: "session.end", Path: "sessions/a", Extra: map[string]string{"session_id": "1"}})
	w.write(usualStore+"stray/file", "")
	w.write(usualStore+"manifest.json", "{}")
	w.flipByte(usualStore+"audit/mmr/peaks.bin", 50)
	delete(want, "ledger-crc-tail")
	for _, name := range []string{"dream-applied-row-has-provenance", "session-lifecycle", "layout-root-canonical"} {
		want[name] = "damaged"
	}
	want["personnel-requires-consent"] = "warning"
	mendable := maps.Clone(want)
	mendable["manifest-validates-against-schema"], mendable["ledger-mmr-cross-check"] = "damaged", "damaged"
	expect(4, mendable)
	w.steer("doctor", "--repair").says("repaired")
	expect(4, want)
	w.remember("memories/c.md", "a broken invariant freezes nothing").exits(0)

	w.flipByte(usualStore+"audit/current.binlog", 40)
	if got, _ := w.unwell(4); got["ledger-hash-invariant"] != "damaged" {
		t.Errorf("an altered row gives %v", got)
	}
}
