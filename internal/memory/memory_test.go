package memory

import (
	"os"
	"path/filepath"
	"testing"

	"steersman/internal/ledger"
)

func TestMain(m *testing.M) {
	home := must(os.MkdirTemp("", "steer-memory-"))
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

func newStore(t testing.TB) *ledger.Store {
	store := must(ledger.Create(t.TempDir()))
	t.Cleanup(func() { check(store.Close()) })
	return store
}
