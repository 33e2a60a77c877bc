package govern

import (
	"context"
	"errors"
	"testing"

	"steersman/internal/ledger"
)

var errAway = errors.New("away")

// backSoon is a ledger that is away for a read, and back for the write after it.
type backSoon struct{ ledger.Ledger }

func (backSoon) Last(context.Context, string, uint64) (ledger.Row, error) {
	return ledger.Row{}, errAway
}

func (backSoon) Append(context.Context, ledger.Expect, ...ledger.Entry) ([]ledger.Row, error) {
	return nil, nil
}

func TestAnOutageRejectsNoClaim(t *testing.T) {
	err := newTill(backSoon{}, "ci").pay(t.Context(), &payment{price: 1, rows: func(p *Problem) []ledger.Entry {
		t.Errorf("it was decided, with the problem %v", p)
		return nil
	}})
	if !errors.Is(err, errAway) {
		t.Fatal(err)
	}
}
