package memory

import (
	"slices"
	"strings"
	"testing"

	"steersman/internal/ledger"
)

func TestAMalformedPermitGivesNothingAndEndsWhatItMayMean(t *testing.T) {
	for _, c := range []struct{ op, extra, ends string }{
		{"consent.withdrawn", `{"subject":"finance","given":"no"}`, "/finance/"},
		{"consent.withdrawn", `{"subject":"finance","given":true}`, "/finance/"},
		{"consent.withdrawn", `{"subject":" Finance"}`, "/finance/"},
		{"consent.withdrawn", `{"subject":"finance","tenant":7}`, "/finance/ t/finance/"},
		{"consent.withdrawn", `{"subject":7}`, ""},
		{"consent.given", `{"subject":"legal","given":true,"note":7}`, ""},
		{"consent.given", `{"subject":"*","given":true}`, ""},
		{"grant.given", `{"subject":"legal","reader":7,"given":true}`, ""},
		{"grant.withdrawn", `{"subject":"finance","reader":"ci","given":0}`, "/finance/ci"},
		{"grant.withdrawn", `{"subject":"finance","reader":["ci"]}`, "/finance/builder /finance/ci"},
		{"grant.withdrawn", `{"subject":["finance"],"reader":"ci"}`, "/finance/ci /support/ci"},
		{"remark", `{}`, ""},
	} {
		all, had := permits{}, map[string]bool{}
		for _, name := range strings.Fields("/finance/ t/finance/ /support/ /finance/ci /finance/builder /support/ci") {
			part := strings.Split(name, "/")
			all.set(Permit{Tenant: part[0], Subject: part[1], Reader: part[2], Given: true}, 1)
			had[name] = true
		}
		err := all.reduce(ledger.Row{Seq: 2, Op: c.op, Path: accessStream, Extra: []byte(c.extra)})
		var changed []string
		var version uint64
		for key, p := range all {
			if name := strings.ReplaceAll(key, "\n", "/"); p.Given != had[name] {
				changed = append(changed, name)
			}
			version = max(version, p.Seq)
		}
		if slices.Sort(changed); err != nil || strings.Join(changed, " ") != c.ends || version != 2 {
			t.Errorf("%s %s changed %q, want %q; the stream is at %d: %v", c.op, c.extra, changed, c.ends, version, err)
		}
	}
}
