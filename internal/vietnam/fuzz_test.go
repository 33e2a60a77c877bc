package vietnam

import (
	"fmt"
	"testing"
)

// What a program makes, its independent audit accepts; and an audit takes any text.
func FuzzPrograms(f *testing.F) {
	for _, seed := range []string{"0100109106", invoiceOf(`{"name":"a","qty":2,"unit_price":1000,"vat_rate":0.1}`), `{"bank":"VCB","account":"0123456789","amount":50000,"memo":"tra tien"}`, "000201010212", "<Invoice><Lines/></Invoice>"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		for _, name := range []string{"mst", "vietqr", "vat-invoice"} {
			p := Program(name)
			p.Audit(s, func(string, int, string, ...any) {})
			if made, err := p.Make(s); err == nil && name != "mst" { // a list of codes may rightly hold bad ones
				p.Audit(made, func(rule string, _ int, format string, args ...any) {
					t.Errorf("%s made %q, which fails %s: %s", name, made, rule, fmt.Sprintf(format, args...))
				})
			}
		}
	})
}
