package memory

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"steersman/internal/ledger"
)

func turn(n uint64, time int64) []byte {
	be := binary.BigEndian
	return append(be.AppendUint64(be.AppendUint64(be.AppendUint32(nil, 2), n), uint64(time)), "{}"...)
}

func compressed(plain []byte) []byte { return must(zstd.NewWriter(nil)).EncodeAll(plain, nil) }

func TestASessionsTurnsAreReadFromItsTranscript(t *testing.T) {
	store := newStore(t)
	record := func(op string) int64 {
		return must(store.Append(t.Context(), nil, ledger.Entry{Actor: "other", Op: op, Path: "sessions/s", Extra: map[string]string{"session_id": "s"}}))[0].Time
	}
	from, to := record("session.start"), record("session.end")
	judge := func(name string, content []byte, want string) {
		t.Helper()
		name = filepath.Join(store.Dir(), "sessions", "2026-05-08", name)
		check(os.MkdirAll(filepath.Dir(name), 0o700))
		check(os.WriteFile(name, content, 0o600))
		defer os.Remove(name)
		all := must(Inspect(t.Context(), store, false)).Invariants
		v := all[slices.IndexFunc(all, func(v ledger.Invariant) bool { return v.Name == "session-lifecycle" })]
		if v.Holds != (want == "") || !strings.Contains(v.Message, want) {
			t.Errorf("want %q, got %+v", want, v)
		}
	}
	sound := slices.Concat(turn(0, from), turn(1, to))
	judge("s.binlog", append(sound, "torn"...), "")
	judge("s.binlog.zst", compressed(sound), "")
	judge("s.binlog.zst", compressed(slices.Concat(turn(0, from), turn(2, to))), "turn 2, where 1 is due")
	judge("s.binlog", turn(0, to+1), "outside its session")
	judge("other.binlog", sound, "has not started")
	judge("s.binlog.zst", []byte("a tombstone"), "not sound")
	record("session.purged")
	judge("s.binlog.zst", []byte("a tombstone"), "")
}

func FuzzTranscript(f *testing.F) {
	f.Add(slices.Concat(turn(0, 1), turn(1, 2)), false)
	f.Add(compressed(turn(0, 1)), true)
	f.Fuzz(func(t *testing.T, data []byte, packed bool) {
		s := &session{from: 1, to: 2}
		if s.checkTurns(bytes.NewReader(data), packed) == nil && !packed && s.checkTurns(bytes.NewReader(data[:len(data)/2]), false) != nil {
			t.Error("a sound transcript that is cut short must stay sound")
		}
	})
}
