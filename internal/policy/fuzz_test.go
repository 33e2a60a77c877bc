package policy

import (
	"bytes"
	"testing"

	"steersman/internal/verdict"
)

// What is read as steer.signed.json is written back the same, and does not count without a signature.
func FuzzChain(f *testing.F) {
	f.Add(Chain{{Text: "repository: r\n", Verdict: verdict.Verdict{Statement: `{"kind": "policy"}`}}}.Marshal())
	f.Add([]byte(`{"schema": "` + chainSchema + `", "versions": [null]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		chain, err := ParseChain(data)
		if err != nil {
			return
		}
		if again, err := ParseChain(chain.Marshal()); err != nil || again.Shared(chain) != len(chain) || !bytes.Equal(again.Marshal(), chain.Marshal()) {
			t.Fatalf("it comes back as %s, %v", again.Marshal(), err)
		}
		if _, err := chain.Verify(0); err == nil && len(chain) > 0 {
			t.Fatal("it counts")
		}
	})
}
