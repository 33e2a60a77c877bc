package memory

import (
	"slices"
	"strings"
	"testing"
	"time"

	"steersman/internal/fault"
	"steersman/internal/ledger"
)

func FuzzIngest(f *testing.F) {
	f.Add([]byte(`{"path":"memories/a.md","text":"one","actor":"Reviewer","time":"8 May 2026","task":7}` + "\r\n\n" + `{"path":"b","text":"","subject":"Lead"}`))
	f.Add([]byte("\xff\xfe{\x00}\x00"))
	f.Add([]byte(`{"path":"memories/a.md","text":null,"time":1778198400.5} x`))
	f.Fuzz(func(t *testing.T, data []byte) {
		drafts, err := parseLines(t.Context(), About{Actor: "me"}, data)
		if err != nil && (fault.KindOf(err) == fault.Broken || !strings.Contains(err.Error(), "line ")) {
			t.Errorf("a refusal must name its line: %v", err)
		}
		for _, d := range drafts {
			if _, err := ledger.NewDraft(ledger.Entry{Actor: d.Actor, Op: "put", Path: d.Path, Extra: d.About, Body: d.Body}); err != nil {
				t.Errorf("line %d passed, and the ledger refuses it: %v", d.line, err)
			}
		}
	})
}

func FuzzParseTime(f *testing.F) {
	for _, seed := range []string{"2026-05-08T13:56:00+07:00", "1:56 pm on 8 May, 2026", "1778198400", "03/04/2026", "2261-12-31"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, spelt string) {
		n, err := ParseTime(spelt)
		if at := time.Unix(0, n).UTC(); err == nil && at.Year() > 1678 && at.Year() < 2262 && must(ParseTime(at.Format(time.RFC3339Nano))) != n {
			t.Errorf("%q is %d, which does not read back", spelt, n)
		}
	})
}

func FuzzStoreYAML(f *testing.F) {
	f.Add([]byte("store_id: company\ndefault_mode: Read\nacl:\n  - {actor: 'bot-[!a]*', mode: deny}\n"), "bot-b")
	f.Add([]byte("\ufeffstore_id: a\r\nacl: &x [*x]\r\n<<: {default_mode: deny}"), "a/b")
	f.Fuzz(func(t *testing.T, data []byte, actor string) {
		if set, err := parseRules(data); err == nil && !slices.Contains([]string{"read", "read-write", "deny"}, set.mode(actor)) {
			t.Errorf("%q gets the mode %q, which nothing enforces", actor, set.mode(actor))
		}
	})
}

func FuzzFrontMatter(f *testing.F) {
	f.Add([]byte("---\n{\"kind\":\"person\",\"extra\":{\"consent\":{\"has_consent\":true,\"consent_event\":\"x\"}}}\n---\nbody"))
	f.Add([]byte("\ufeff---\r\nscope: org/people\r\nextra: &x {extra: *x}\r\n---\r\n"))
	f.Add([]byte("---\nkind: person\nconsent: {has_consent: true, consent_event: ' '}\n---\n"))
	f.Fuzz(func(t *testing.T, body []byte) {
		if frontOf(body).personal() && (About{}).completed("memories/a.md", body).Subject == "" {
			t.Error("it is about a person, and has no subject to guard it")
		}
	})
}

func TestFrontMatterThatIsNotQuiteValidStillGuards(t *testing.T) {
	for _, body := range []string{
		"---\nclassification: personnel\ntitle: Pay: band four\n---\n",
		"---\nclassification: personnel\ntags: [a]\ntags: [b]\n---\n",
		"---\r\nKind: Person\r\n---\r\n",
		"---\n{kind: person}\n---\n",
		"\xff\xfe" + strings.Join(strings.Split("---\nkind: person\n---\n", ""), "\x00") + "\x00",
	} {
		if (About{}).completed("memories/a.md", []byte(body)).Subject != "a" {
			t.Errorf("%q is stored with no consent", body)
		}
	}
}
