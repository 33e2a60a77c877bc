package team

import (
	"errors"
	"testing"

	"steersman/internal/ledger"
	"steersman/internal/memory"
)

func TestABodyIsWithheldIfOnlyItsFrontMatterIsAPersons(t *testing.T) {
	for _, name := range []string{"CONFIG", "STATE", "CACHE"} {
		t.Setenv("XDG_"+name+"_HOME", t.TempDir())
	}
	store, err := ledger.Create(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = store.Close() }()
	if _, err := store.Append(t.Context(), nil, ledger.Entry{Actor: "other", Op: "put", Path: "memories/pay.md", Body: []byte("---\nclassification: personnel\n---\nBand four.")}); err != nil {
		t.Fatal(err)
	}
	for owner, want := range map[bool]error{true: nil, false: ledger.ErrNotKept} {
		v := &view{Ledger: store, reader: memory.Reader{Name: "builder", Owner: owner}}
		row, err := v.Row(t.Context(), 1)
		if err != nil {
			t.Fatal(err)
		}
		if body, err := v.Body(t.Context(), row); !errors.Is(err, want) || (len(body) > 0) != owner {
			t.Errorf("as an owner (%v), got %q and %v", owner, body, err)
		}
	}
}
