package matter

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/policy"
	"steersman/internal/verdict"
)

const (
	// Prefix and a matter's id name its stream.
	Prefix = "meta/steer/matters/"
	// index says which matters wait, so that nobody has to read them all.
	index = "meta/steer/inbox"

	opAsked     = "matter.asked" // its body is the text. A verdict's row is verdict.Op
	opUsed      = "matter.used"
	opWithdrawn = "matter.withdrawn"
	opEntered   = "inbox.entered"
	opSettled   = "inbox.settled"

	// MaxText is the most that is put before a human, in bytes.
	MaxText = 1 << 20
	// maxWaiting is how many matters of one kind may wait.
	maxWaiting = 200
)

// ErrUnknown means that nobody has asked.
var ErrUnknown = errors.New("no such matter")

// Box holds the matters of one repository.
type Box struct {
	Ledger ledger.Ledger // nil where there is no store
	Policy *policy.InForce
}

type asked struct {
	Question
	Expires time.Time `json:"expires,omitzero"`
}

type listed struct {
	ID      string    `json:"id"`
	Expires time.Time `json:"expires,omitzero"`
}

func lapsed(expires, now time.Time) bool { return !expires.IsZero() && now.After(expires) }

// Get returns the latest matter with this id. Its words are the asker's, so act
// only on what Find, Ask or Require return.
func (b Box) Get(ctx context.Context, id string) (*Matter, error) {
	unknown := fault.Input("%w: %s", ErrUnknown, id).Next("steer review")
	if b.Ledger == nil || !IsID(id) {
		return nil, unknown
	}
	var rows []ledger.Row // newest first, back to the one that asked
	for upTo := uint64(ledger.Latest); len(rows) == 0 || rows[len(rows)-1].Op != opAsked; {
		row, err := b.Ledger.Last(ctx, Prefix+id, upTo)
		if err != nil {
			return nil, err
		}
		if row.Seq == 0 {
			return nil, unknown
		}
		rows, upTo = append(rows, row), row.Seq-1
	}
	first := rows[len(rows)-1]
	var a asked
	if !ledger.Details(first, &a) || ID(a.Kind, a.About) != id {
		return nil, unknown
	}
	body, err := b.Ledger.Body(ctx, first)
	if err != nil && !errors.Is(err, ledger.ErrPurged) {
		return nil, err
	}
	a.Text = string(body)
	m := &Matter{
		ID: id, Question: a.Question, State: Waiting, Asker: first.Actor, Asked: time.Unix(0, first.Time).UTC(), Expires: a.Expires,
		asking: first.Chain, version: rows[0].Seq,
	}
	var ended State
	for _, row := range slices.Backward(rows) {
		var r verdict.Record
		switch {
		case row.Op == verdict.Op && json.Unmarshal(row.Extra, &r) == nil && r.Verdict != nil:
			m.weigh(*r.Verdict, b.Policy.Chain)
		case row.Op == opUsed:
			ended = cmp.Or(ended, Used)
		case row.Op == opWithdrawn:
			ended = cmp.Or(ended, Withdrawn)
		}
	}
	if ended == Used && m.State != Approved {
		ended = Withdrawn // so that Used, like Approved, rests on a signature
	}
	if lapsed(m.Expires, time.Now()) {
		ended = cmp.Or(ended, Expired)
	}
	m.State = cmp.Or(ended, m.State)
	return m, nil
}

// Find returns the matter that asks exactly q, in whatever state, or nil. It writes nothing.
func (b Box) Find(ctx context.Context, q Question) (*Matter, error) {
	m, err := b.Get(ctx, ID(q.Kind, q.About))
	if errors.Is(err, ErrUnknown) || err == nil && m.Digest() != q.Digest() {
		return nil, nil
	}
	return m, err
}

// Ask puts q in the inbox, unless it waits there or has an answer that still stands.
func (b Box) Ask(ctx context.Context, actor string, q Question) (*Matter, error) {
	switch {
	case b.Ledger == nil:
		return nil, fault.Input("steer is not set up in this checkout").Next("steer install")
	case len(q.Text) > MaxText:
		return nil, fault.Input("%s takes %d bytes to show, and nobody is asked to read more than %d", q.Title, len(q.Text), MaxText)
	}
	for {
		if m, err := b.ask(ctx, actor, q); !errors.Is(err, ledger.ErrConflict) {
			return m, err
		}
	}
}

func (b Box) ask(ctx context.Context, actor string, q Question) (*Matter, error) {
	id := ID(q.Kind, q.About)
	last, err := b.Ledger.Last(ctx, Prefix+id, ledger.Latest)
	if err != nil {
		return nil, err
	}
	m, err := b.Find(ctx, q)
	if err != nil || m != nil && (m.State == Approved || m.State == Rejected) {
		return m, err
	}
	waiting, err := b.listed(ctx)
	if err != nil {
		return nil, err
	}
	waiting = slices.DeleteFunc(waiting, func(l listed) bool { return !strings.HasPrefix(l.ID, string(q.Kind)+"-") })
	if slices.ContainsFunc(waiting, func(l listed) bool { return l.ID == id }) {
		if m != nil && m.State == Waiting {
			return m, nil
		}
	} else if len(waiting) >= maxWaiting {
		return nil, fault.Refuse("%d matters wait for %s already", maxWaiting, Awaits(q.Kind)).Next("a human runs `steer review`")
	}
	a := asked{Question: q}
	if a.Text = ""; q.Lifetime > 0 {
		a.Expires = time.Now().Add(q.Lifetime).UTC()
	}
	_, err = b.Ledger.Append(ctx, ledger.Expect{Prefix + id: last.Seq},
		ledger.Entry{Actor: actor, Op: opAsked, Path: Prefix + id, Extra: a, Body: []byte(q.Text)},
		ledger.Entry{Actor: actor, Op: opEntered, Path: index, Extra: listed{id, a.Expires}})
	if err != nil {
		return nil, err
	}
	if m, err = b.Find(ctx, q); err == nil && m == nil {
		err = fault.Refuse("another question about %s was asked at the same moment", q.About).Next("run the command again")
	}
	return m, err
}

// Require is Ask for one who is about to act. The error is nil only if q is
// approved and unused; else it is a wait or a refusal that says what comes next.
func (b Box) Require(ctx context.Context, actor string, q Question) (*Matter, error) {
	m, err := b.Ask(ctx, actor, q)
	if err != nil {
		return nil, err
	}
	if m.State == Waiting && len(b.Policy.Chain) == 0 {
		return m, fault.Wait("%w", m.Outcome()).Next("`steer approver add NAME`; then %s", fault.HintOf(m.Outcome()))
	}
	return m, m.Outcome()
}

// Use spends m's approval and appends the effect's own entries, all or nothing.
// It fails with ledger.ErrConflict if m or a stream in expect has moved.
func (b Box) Use(ctx context.Context, actor string, m *Matter, expect ledger.Expect, entries ...ledger.Entry) ([]ledger.Row, error) {
	used, version, err := m.Spend(actor)
	if err != nil {
		return nil, err
	}
	maps.Copy(version, expect)
	rows, err := b.Ledger.Append(ctx, version, append(slices.Clip(entries), used)...)
	if err != nil {
		return nil, err
	}
	m.State, m.version = Used, rows[len(entries)].Seq
	return rows[:len(entries)], nil
}

// Spend is Use for a caller that makes the append itself, with this entry and this expectation.
func (m *Matter) Spend(actor string) (ledger.Entry, ledger.Expect, error) {
	if err := m.Outcome(); err != nil {
		return ledger.Entry{}, nil, err
	}
	used := ledger.Entry{Actor: actor, Op: opUsed, Path: Prefix + m.ID, Extra: map[string]string{"verdict": m.Verdict.Digest()}}
	return used, ledger.Expect{used.Path: m.version}, nil
}

// Withdraw ends the matter with this id, if there is one and it is open.
func (b Box) Withdraw(ctx context.Context, actor, id, reason string) error {
	for {
		m, err := b.Get(ctx, id)
		if errors.Is(err, ErrUnknown) || err == nil && !m.Open() {
			return nil
		}
		if err == nil {
			err = b.settle(ctx, m, ledger.Entry{Actor: actor, Op: opWithdrawn, Path: Prefix + id, Extra: map[string]string{"reason": reason}})
		}
		if !errors.Is(err, ledger.ErrConflict) {
			return err
		}
	}
}

func (b Box) settle(ctx context.Context, m *Matter, entry ledger.Entry) error {
	rows, err := b.Ledger.Append(ctx, ledger.Expect{entry.Path: m.version}, entry,
		ledger.Entry{Actor: entry.Actor, Op: opSettled, Path: index, Extra: listed{ID: m.ID}})
	if err == nil {
		m.version = rows[0].Seq
	}
	return err
}

// Decide has the human at the desk sign a yes or a no to m, which they have been
// shown, and records it. Until an approval is used, a later verdict replaces it.
func (b Box) Decide(ctx context.Context, m *Matter, desk *verdict.Desk, decision verdict.Decision, reason string) error {
	switch {
	case !m.Open():
		return m.Outcome()
	case decision == verdict.Approved && m.Stale != "":
		return fault.Refuse("%s", m.Stale).Next("steer reject %s --reason R", m.ID)
	case decision == verdict.Rejected && strings.TrimSpace(reason) == "":
		return fault.Input("a rejection needs a reason").Next("steer reject %s --reason R", m.ID)
	}
	signer, err := desk.Unlock(b.Policy.Keys())
	if err != nil {
		return err
	}
	v, err := signer.Sign(verdict.Statement{
		Kind: m.Kind, Repository: b.Policy.Repository, Subject: m.subject(b.Policy.Digest()), Decision: decision, Reason: cmp.Or(reason, "approved"),
	})
	if err != nil {
		return err
	}
	before := m.State
	if !m.weigh(v, b.Policy.Chain) {
		return fault.Refuse("%s has a verdict that is dated later than this one", m.ID).Next("check this machine's clock")
	}
	record := struct {
		verdict.Record
		Kind  verdict.Kind `json:"kind"`
		Title string       `json:"title"`
	}{v.Record(m.ID, string(before), string(m.State)), m.Kind, m.Title}
	err = b.settle(ctx, m, ledger.Entry{Actor: record.Actor, Op: verdict.Op, Path: Prefix + m.ID, Extra: record})
	if errors.Is(err, ledger.ErrConflict) {
		return fault.Refuse("%s changed while you were signing", m.ID).Next("steer review %s", m.ID)
	}
	return err
}

func (b Box) listed(ctx context.Context) ([]listed, error) {
	states, err := ledger.Fold(ctx, b.Ledger, "waiting matters 2", index, func(all *[]listed, row ledger.Row) error {
		var l listed
		if !ledger.Details(row, &l) {
			return nil // a malformed row lists nothing
		}
		*all = slices.DeleteFunc(*all, func(other listed) bool { return other.ID == l.ID || lapsed(other.Expires, time.Unix(0, row.Time)) })
		if row.Op == opEntered {
			*all = append(*all, l)
		}
		return nil
	})
	if err != nil || states[index] == nil {
		return nil, err
	}
	return slices.DeleteFunc(*states[index], func(l listed) bool { return lapsed(l.Expires, time.Now()) }), nil
}

// Waiting returns the matters that wait, oldest first.
func (b Box) Waiting(ctx context.Context) (waiting []*Matter, err error) {
	if b.Ledger == nil {
		return nil, nil
	}
	all, err := b.listed(ctx)
	for _, l := range all {
		m, err := b.Get(ctx, l.ID)
		if err != nil && !errors.Is(err, ErrUnknown) {
			return nil, err
		}
		if err == nil && m.State == Waiting {
			waiting = append(waiting, m)
		}
	}
	return waiting, err
}
