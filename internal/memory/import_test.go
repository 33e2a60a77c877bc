package memory

import (
	"encoding/json"
	"strings"
	"testing"

	"steersman/internal/ledger"
	"steersman/internal/text"
)

func TestImportKeepsWhatElseARowSays(t *testing.T) {
	ctx, source, here, onward := t.Context(), newStore(t), newStore(t), newStore(t)
	body := []byte("one")
	was := must(source.Append(ctx, nil,
		ledger.Entry{Actor: "other", Op: "put", Path: "memories/a.md", Body: body, Extra: json.RawMessage(`{"importance":0.75,"kind":"lesson","task":7,"tags":["a"]}`)},
		ledger.Entry{Actor: "other", Op: "move", Path: "memories/a.md", SameBody: text.SHA256(body), Extra: json.RawMessage(`{"to":"memories/b.md","dream_id":"d1"}`)},
		ledger.Entry{Actor: "other", Op: "delete", Path: "memories/b.md", SameBody: text.SHA256(body), Extra: json.RawMessage(`{"mode":"tombstone","reason":"old","session_id":"s1"}`)}))
	must(Import(ctx, here, source, Reader{Name: "me"}, ImportOptions{}))
	must(Import(ctx, onward, here, Reader{Name: "me"}, ImportOptions{}))
	for _, l := range []ledger.Ledger{here, onward} {
		rows := must(History(ctx, l, "memories/b.md"))
		for i, parts := range []string{`"importance":0.75 "tags":["a"] "foreign_kind":"lesson" "foreign_task":7`, `"dream_id":"d1"`, `"session_id":"s1" "reason":"old"`} {
			for part := range strings.FieldsSeq(parts) {
				if !strings.Contains(string(rows[i].Extra), part) {
					t.Errorf("%s lacks %s", rows[i].Extra, part)
				}
			}
			if Describe(rows[i], nil).Time != was[i].Time {
				t.Errorf("%s has lost its time", rows[i].Extra)
			}
		}
	}
}

func TestImportScansWhatARowSaysForSecrets(t *testing.T) {
	token := "ghp" + "_" + "Zq7Lm2Xw9Rt4Kb8Nv3Hy6Jc1Fd5Gs0Pa4Ue7"
	for _, key := range []string{"note", "reason"} {
		ctx, source, here := t.Context(), newStore(t), newStore(t)
		put := must(Put(ctx, source, "other", "memories/a.md", "fact", []byte("one")))
		must(source.Append(ctx, nil, ledger.Entry{Actor: "other", Op: "delete", Path: put.Path, SameBody: put.ContentSHA256, Extra: map[string]string{key: token}}))
		if _, err := Import(ctx, here, source, Reader{Name: "me"}, ImportOptions{}); err == nil || must(here.Head(ctx, ledger.Latest)).Size > 0 {
			t.Fatalf("a secret in the %s gave %v", key, err)
		}
		must(Import(ctx, here, source, Reader{Name: "me"}, ImportOptions{SkipRefused: true}))
		if rows := must(History(ctx, here, put.Path)); len(rows) != 2 || strings.Contains(string(rows[1].Extra), token) {
			t.Errorf("with a secret in the %s, the rows are %v", key, rows)
		}
	}
}

func TestAConsentsFileIsImportedAndOverrulesNobody(t *testing.T) {
	ctx, source, fresh, withdrawn := t.Context(), newStore(t), newStore(t), newStore(t)
	const path, signed = consentFolder + "lead.md", "Signed on paper."
	must(source.Append(ctx, nil, ledger.Entry{Actor: "other", Op: "put", Path: path, Body: []byte(signed)}))
	must(Record(ctx, withdrawn, "me", Permit{Subject: "lead", Given: true}))
	must(Record(ctx, withdrawn, "me", Permit{Subject: "lead"}))
	for l, want := range map[ledger.Ledger]bool{fresh: true, withdrawn: false} {
		must(Import(ctx, l, source, Reader{Name: "me"}, ImportOptions{}))
		_, body, err := View(ctx, l, path, ledger.Latest)
		if got := must(LoadAccess(ctx, l)).consented(About{Subject: "lead"}); string(body) != signed || got != want {
			t.Errorf("the file is %q (%v), and the consent %v where %v is due", body, err, got, want)
		}
	}
}
