package ledger

import (
	"encoding/json"
	"testing"
)

func FuzzTheShortCutSpellsAsTheLongWayDoes(f *testing.F) {
	for _, seed := range []string{
		`{}`, `{"a":["x","y"],"b":true,"c":12}`, `{"b":1,"a":2}`, `{"a":1,"a":2}`, `{"_a":1}`, `{"":1}`, `{"a":1e2}`, `{"a":-0}`, `{"a":1.50}`,
		`{"a":"\u0041"}`, `{"a":"<"}`, `{"a":[{"c":1,"b":2}]}`, `{"a":99999999999999999999}`, "{\"a\":\"\xff\"}", `[1]`, `null`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, extra []byte) {
		plain, err := json.Marshal(json.RawMessage(extra))
		if err != nil {
			return
		}
		want, wantErr := respell(plain)
		if got, err := canonicalExtra(json.RawMessage(extra)); string(got) != string(want) || (err == nil) != (wantErr == nil) {
			t.Errorf("%s is spelled %s (%v), and should be %s (%v)", extra, got, err, want, wantErr)
		}
	})
}
