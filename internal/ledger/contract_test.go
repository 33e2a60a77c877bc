package ledger_test

import (
	"context"
	"testing"

	"steersman/internal/ledger"
	"steersman/internal/ledger/ledgertest"
)

func TestStoreKeepsTheContract(t *testing.T) {
	t.Parallel()
	ledgertest.Run(t, func(t *testing.T) ledgertest.Opener {
		dir := t.TempDir()
		return func() ledger.Ledger {
			s, err := ledger.Create(dir)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() {
				if err := s.Close(); err != nil {
					t.Error(err)
				}
				if report, err := s.Check(context.WithoutCancel(t.Context())); err != nil || len(report.Findings) > 0 {
					t.Errorf("the store was left with %v, %v", report.Findings, err)
				}
			})
			return s
		}
	})
}
