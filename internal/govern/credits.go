package govern

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"steersman/internal/batch"
	"steersman/internal/chip"
	"steersman/internal/fault"
	"steersman/internal/ledger"
)

// Amount is a number of credits, in ten-thousandths. In JSON it is a string.
type Amount int64

const (
	// Currency names the unit on the wire.
	Currency = "CREDITS"

	oneCredit Amount = 10_000
	maxAmount Amount = 1e12 * oneCredit
)

// ParseAmount reads a number such as 12 or 0.25.
func ParseAmount(s string) (Amount, error) {
	whole, places, _ := strings.Cut(strings.TrimSpace(s), ".")
	n, err := strconv.ParseUint(whole+(places + "0000")[:4], 10, 63)
	if err != nil || whole+places == "" || len(strings.TrimRight(places, "0")) > 4 || Amount(n) > maxAmount {
		return 0, fault.Input("%.40q is not a number of credits: use one such as 100 or 0.25, with up to 4 places and at most 10^12", s)
	}
	return Amount(n), nil
}

func (a Amount) String() string { return fmt.Sprintf("%d.%04d", a/oneCredit, a%oneCredit) }

// MarshalText implements encoding.TextMarshaler.
func (a Amount) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Amount) UnmarshalText(text []byte) (err error) {
	*a, err = ParseAmount(string(text))
	return err
}

// Account is a principal's credits. Every row of its stream holds the running
// totals, so the last row is the whole state.
type Account struct {
	Allowance Amount `json:"allowance"`
	Spent     Amount `json:"spent"`
	Runs      int    `json:"runs"`
}

// Balance is what is left to spend.
func (a Account) Balance() Amount { return a.Allowance - a.Spent }

// debit pays a price, or says why it cannot.
func (a *Account) debit(price Amount) *Problem {
	if price > a.Balance() {
		return &Problem{ID: "insufficient_credits", Detail: map[string]any{"price": price, "balance": a.Balance(), "currency": Currency}}
	}
	a.Spent, a.Runs = a.Spent+price, a.Runs+1
	return nil
}

// movement is one row of an account.
type movement struct {
	Account
	Amount Amount `json:"amount"`
	For    string `json:"for,omitempty"` // the runs that were paid together, a child node or the source of a top-up
}

const (
	opDebit = "credits.debited"
	opTopUp = "credits.added"
)

func accountStream(principal string) string { return prefix + "credits/" + principal }

// ReadAccount returns a principal's credits, and the version of their stream: 0 if it has none.
func ReadAccount(ctx context.Context, l ledger.Ledger, principal string) (a Account, version uint64, err error) {
	row, err := l.Last(ctx, accountStream(principal), ledger.Latest)
	if err == nil && row.Seq > 0 {
		err = json.Unmarshal(row.Extra, &a)
	}
	return a, row.Seq, err
}

// again repeats an append for as long as it loses a race.
func again(attempt func() error) error {
	for {
		if err := attempt(); !errors.Is(err, ledger.ErrConflict) {
			return err
		}
	}
}

// TopUp is credits for a principal.
type TopUp struct {
	Principal string `json:"actor"`
	Credits   Amount `json:"credits"`
	Source    string `json:"source"`
	Ref       string `json:"ref"` // a top-up with the ref of an earlier one adds nothing
}

// Apply adds the credits, and reports whether this call did.
func (t TopUp) Apply(ctx context.Context, l ledger.Ledger, actor string) (a Account, added bool, err error) {
	if t.Credits <= 0 || len(t.Source)+len(t.Ref) > maxName {
		return a, false, fault.Input("a top-up needs more than 0 credits, and a source and ref of at most %d bytes together", maxName)
	}
	p, err := NewRegistry(l).Named(ctx, t.Principal)
	if err != nil {
		return a, false, err
	}
	if !p.Metered {
		return a, false, fault.Refuse("%s is not metered, so it needs no credits", p.Name).Next("steer principal add NAME --credits N")
	}
	stream, refs := accountStream(p.Name), prefix+"refs/"+Digest(p.Name+"\n"+t.Ref)
	err = again(func() error {
		var version uint64
		if a, version, err = ReadAccount(ctx, l, p.Name); err != nil {
			return err
		}
		var entries []ledger.Entry
		if t.Ref != "" {
			seen, err := l.Last(ctx, refs, ledger.Latest)
			if added = false; err != nil || seen.Seq > 0 {
				return err
			}
			entries = append(entries, ledger.Entry{Actor: actor, Op: "credits.ref_used", Path: refs, Extra: t})
		}
		if a.Allowance += t.Credits; a.Allowance > maxAmount {
			return fault.Input("that would take the allowance of %s past %s", p.Name, maxAmount)
		}
		added = true
		_, err := l.Append(ctx, ledger.Expect{stream: version},
			append(entries, ledger.Entry{Actor: actor, Op: opTopUp, Path: stream, Extra: movement{a, t.Credits, t.Source}})...)
		return err
	})
	return a, added, err
}

// till takes the payments of one principal. Those that arrive while others are
// being written go in the next append together, so an account is not held to
// one payment for each sync. The ledger, not the till, is what prevents overspending.
type till struct {
	ledger    ledger.Ledger
	principal string
	queue     batch.Queue[*payment]
}

func newTill(l ledger.Ledger, principal string) *till {
	t := &till{ledger: l, principal: principal}
	t.queue.Serve = t.settle
	return t
}

type payment struct {
	batch.Call
	price Amount
	what  string
	// rows returns what to append with the debit or, given a problem, in its place. It may be called again.
	rows func(*Problem) []ledger.Entry
	err  error
}

// pay returns once the debit and its rows are on disk, or the rows of a refusal.
func (t *till) pay(ctx context.Context, p *payment) error {
	if err := t.queue.Do(ctx, p); err != nil {
		return err
	}
	return p.err
}

// settle appends the payments that wait. No caller can cancel that, since others depend on it.
func (t *till) settle(*payment) {
	batch, began := t.queue.Take(nil), time.Now()
	if len(batch) == 0 {
		return
	}
	ctx, l, principal, stream := context.Background(), t.ledger, t.principal, accountStream(t.principal)
	err := again(func() error {
		account, version, unread := ReadAccount(ctx, l, principal)
		if unread != nil && version == 0 { // the ledger is away, which is no decision on the claim
			return unread
		}
		entries, before := make([]ledger.Entry, 0, len(batch)+1), account.Spent
		var paid []string
		for _, p := range batch {
			problem := &Problem{ID: "budget_unavailable", Detail: map[string]string{"actor": principal}}
			if unread == nil {
				problem = account.debit(p.price)
			}
			if entries = append(entries, p.rows(problem)...); problem == nil {
				paid = append(paid, p.what)
			}
		}
		if paid != nil {
			entries = append(entries, ledger.Entry{Actor: principal, Op: opDebit, Path: stream, Extra: movement{account, account.Spent - before, strings.Join(paid, " ")}})
		}
		expect := ledger.Expect{stream: version}
		if unread != nil {
			expect = nil
		}
		_, err := l.Append(ctx, expect, entries...)
		return err
	})
	for _, p := range batch {
		p.err = err
	}
	if took := time.Since(began); t.queue.Answer(batch) {
		t.queue.Gather(math.MaxInt, took)
	}
}

// Prices maps skill/perk, a skill, a namespace or "_default" to the price of a claim.
type Prices map[string]Amount

// Of returns what a claim of the perk costs.
func (p Prices) Of(perk *chip.Perk) (Amount, error) { return p.of(perk.Skill, perk.ID, perk.Price) }

// of returns a perk's price; own is what the perk itself asks, if anything.
func (p Prices) of(skill, perk, own string) (Amount, error) {
	namespace, bare := chip.Namespace(skill), chip.Name(skill)
	for _, key := range []string{skill + "/" + perk, bare + "/" + perk, skill, bare, namespace} {
		if price, ok := p[key]; ok {
			return price, nil
		}
	}
	if price, ok := p["_default"]; ok && own == "" {
		return price, nil
	}
	return ParseAmount(cmp.Or(own, "1"))
}
