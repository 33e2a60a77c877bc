package learn

import (
	"bytes"
	"testing"
	"time"

	"steersman/internal/constraint"
)

// A book that is read is written back the same, and nothing in it holds without an approver.
func FuzzParseBook(f *testing.F) {
	rule := constraint.Rule{Name: "no-sleep", Form: constraint.Line, Match: `\bsleep\b`, In: "*.sh"}
	f.Add(Book{{Proposal: Proposal{Rule: rule, Action: Adopt, Stops: []string{"sleep 1"}}}}.Marshal())
	f.Add([]byte("\ufeff" + `{"schema": "steersman.rules@1", "rules": [null, {"proposal": {"form": "path", "match": "[a/**"}}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		book, err := ParseBook(data)
		if err != nil {
			return
		}
		if again, err := ParseBook(book.Marshal()); err != nil || !bytes.Equal(again.Marshal(), book.Marshal()) {
			t.Fatalf("it is read back as %s, %v", again.Marshal(), err)
		}
		if genuine := book.Genuine(nil); len(genuine) > 0 {
			t.Fatalf("with no approver, %v is genuine", genuine)
		}
		for _, s := range book {
			if s.Proposal.Check(time.Time{}) == nil && s.Proposal.Form != constraint.Prose && !Stops(s.Proposal.Rule, s.Proposal.Stops[0]) {
				t.Fatalf("%+v passes its gate, and does not stop its example", s.Proposal)
			}
		}
	})
}
