package govern

import (
	"strings"
	"testing"

	"github.com/shopspring/decimal"
)

// An amount is the number that was written, to the last place.
func FuzzAmount(f *testing.F) {
	for _, seed := range []string{"100", "0.25", ".5", "1.00000", "1000000000000"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		a, err := ParseAmount(s)
		if err != nil {
			return
		}
		written, err := decimal.NewFromString("0" + strings.TrimSpace(s))
		if err != nil || !written.Equal(decimal.RequireFromString(a.String())) {
			t.Fatalf("it was read as %s (%v)", a, err)
		}
	})
}
