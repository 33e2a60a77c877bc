package ledger

import (
	"fmt"
	"testing"
)

// The hashes that one proof leaves behind must serve the next, also once the log has grown.
func TestATallTreeIsProvedAsItGrows(t *testing.T) {
	s := must(Create(t.TempDir()))
	defer s.Close()
	batch := make([]Entry, 1000)
	for i := range batch {
		batch[i] = Entry{Actor: "tester", Op: "run.step", Path: fmt.Sprintf("meta/runs/%d.json", i%7)}
	}
	for range 10 {
		must(s.Append(t.Context(), nil, batch...))
		head := must(s.Head(t.Context(), Latest))
		for seq := head.Size; seq > 0; seq -= min(seq, 1900) {
			proof := must(s.Prove(t.Context(), seq))
			if row := must(proof.Check()); row.Seq != seq || proof.Root != head.Root {
				t.Fatalf("row %d of %d: proved %d under %s", seq, head.Size, row.Seq, proof.Root)
			}
		}
	}
}
