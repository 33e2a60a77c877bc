package web

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"steersman/internal/app"
	"steersman/internal/chip"
	"steersman/internal/fault"
	"steersman/internal/ship"
	"steersman/internal/verdict"
)

const (
	// patience is how long a statement waits for its signature.
	patience      = 5 * time.Minute
	maxCeremonies = 32
)

var errMoved = fault.Refuse("this changed while the page was open, and nothing was signed").Next("reload the page, and read what is new")

// stamp names all that a review page shows of an item, and all that a verdict on it would say.
func stamp(item *app.Item) string {
	shown := []any{item.ID, item.Waiting, item.Open, item.Subject, item.Text}
	if p := item.Packet; p != nil && p.Evidence != nil {
		shown = append(shown, p.Evidence.Digest())
	}
	data, _ := json.Marshal(shown) // holds only strings
	return fmt.Sprintf("%.16x", sha256.Sum256(data))
}

// decision is what the person chose on a review page.
type decision struct {
	ID       string         `json:"id"`
	Seen     string         `json:"seen"`   // the page's stamp
	Action   string         `json:"action"` // approve, both, reject or waive
	As       string         `json:"as"`     // the approver; "" if none has a passkey here
	Reason   string         `json:"reason"`
	Comments []ship.Comment `json:"comments"`
	Spec     bool           `json:"spec"`
	Finding  string         `json:"finding"`
}

// step is the answer to a decision or a signature: the next statement, the outcome, or a command to type.
type step struct {
	Ceremony    string   `json:"ceremony,omitempty"`
	Statement   string   `json:"statement,omitempty"`
	Credentials []string `json:"credentials,omitempty"`
	Said        string   `json:"said,omitempty"`
	Next        string   `json:"next,omitempty"`
	Command     string   `json:"command,omitempty"`

	err error
}

// word quotes s for a shell, unless it needs none.
func word(s string) string {
	if s != "" && !strings.ContainsFunc(s, func(r rune) bool { return r != '-' && (r >= utf8.RuneSelf || !wordByte(byte(r))) }) {
		return s
	}
	return chip.Quote(s)
}

// plan returns the operation that carries d out, and the same as a command.
func (d decision) plan() (run func(context.Context, *app.Session) (step, error), command string, err error) {
	progress := func(p *ship.Progress, err error) (step, error) {
		if err != nil {
			return step{}, err
		}
		return step{Said: cmp.Or(p.Said, "Signed."), Next: p.Next}, nil
	}
	id, reason := word(d.ID), ship.WithComments(d.Reason, d.Comments)
	flag := func(on bool, name string) string { return map[bool]string{true: " " + name}[on] }
	switch both := d.Action == "both"; {
	case both || d.Action == "approve":
		return func(ctx context.Context, s *app.Session) (step, error) {
			return progress(app.Approve.Call(ctx, s, app.ApproveInput{ID: d.ID, Reason: reason, Both: both}))
		}, "steer approve " + id + flag(both, "--both") + flag(reason != "", "--reason "+chip.Quote(reason)), nil
	case reason == "":
		return nil, "", fault.Input("say why, in a sentence")
	case d.Action == "reject":
		return func(ctx context.Context, s *app.Session) (step, error) {
			return progress(app.Reject.Call(ctx, s, app.BackInput{ID: d.ID, Reason: reason, Spec: d.Spec}))
		}, "steer reject " + id + flag(d.Spec, "--spec") + " --reason " + chip.Quote(reason), nil
	case d.Action == "waive":
		return func(ctx context.Context, s *app.Session) (step, error) {
			waived, err := app.Waive.Call(ctx, s, app.WaiveInput{WaiveOptions: ship.WaiveOptions{ID: d.ID, Finding: d.Finding, Reason: reason}})
			if err != nil {
				return step{}, err
			}
			return step{Said: "Waived " + d.Finding + ".", Next: waived.Next}, nil
		}, "steer waive " + word(d.Finding) + " " + id + " --reason " + chip.Quote(reason), nil
	}
	return nil, "", fault.Input("%q is not approve, both, reject or waive", d.Action)
}

// ceremony is one operation that signs, with the browser as its person. The
// operation runs on its own, and stops at each statement until the next request.
type ceremony struct {
	decision
	id, origin string
	item       *app.Item // as the page showed it
	ctx        context.Context
	cancel     context.CancelFunc
	steps      chan step
	signatures chan string
	asked      int
}

// Show does nothing, because the page has shown the same.
func (*ceremony) Show(string) {}

var errNeedsTerminal = fault.Refuse("this cannot be decided from a browser").Next("steer review")

func (*ceremony) Ask(string) (string, error)    { return "", errNeedsTerminal }
func (*ceremony) Secret(string) ([]byte, error) { return nil, errNeedsTerminal }
func (y *ceremony) Origin() string              { return y.origin }

// Assert hands the statement to the browser, if it is about what the page showed.
func (y *ceremony) Assert(statement []byte, passkeys []verdict.Passkey) (string, error) {
	s, err := verdict.Verdict{Statement: string(statement)}.Read()
	if err != nil {
		return "", err
	}
	if y.asked++; !y.covers(s) {
		return "", errMoved
	}
	next := step{Ceremony: y.id, Statement: string(statement)}
	for _, k := range passkeys {
		next.Credentials = append(next.Credentials, k.ID)
	}
	y.steps <- next
	select {
	case signature := <-y.signatures:
		return signature, nil
	case <-y.ctx.Done():
		return "", fault.Refuse("no signature came")
	}
}

// covers holds a yes to the page's subject. The stamp alone would miss a change
// that was made, and undone, between two looks at it.
func (y *ceremony) covers(s verdict.Statement) bool {
	if s.Decision == verdict.Rejected || y.Action == "reject" {
		return true
	}
	waiver := y.Action == "waive"
	for key, shown := range y.item.Subject {
		if signed, ok := s.Subject[key]; signed != shown && (ok || !waiver) {
			return false
		}
	}
	p := y.item.Packet
	return waiver || (y.asked > 1 || s.Kind == y.item.Waiting) && (p == nil || p.Evidence == nil || s.Evidence == p.Evidence.Digest())
}

type ceremonies struct {
	mu      sync.Mutex
	waiting map[string]*ceremony // for a signature
	count   int
	running sync.WaitGroup
}

// Wait returns when every verdict that was being recorded has been. Call it once the console's context has ended.
func (c *Console) Wait() { c.ceremonies.running.Wait() }

// unmoved returns the item, if it is as the page showed it.
func (c *Console) unmoved(ctx context.Context, d decision) (*app.Item, error) {
	item, err := call(ctx, c, app.ReviewOne, app.ID{ID: d.ID})
	if err == nil && stamp(item) != d.Seen {
		return nil, errMoved
	}
	return item, err
}

func (c *Console) decide(r *http.Request, d decision) (any, error) {
	run, command, err := d.plan()
	if err != nil {
		return nil, err
	}
	item, err := c.unmoved(r.Context(), d)
	if err != nil || d.As == "" {
		return step{Command: command}, err
	}
	all := &c.ceremonies
	all.mu.Lock()
	if all.count == maxCeremonies {
		all.mu.Unlock()
		return nil, fault.Refuse("%d statements wait for a signature already", maxCeremonies).Next("try again in a few minutes")
	}
	all.count++
	all.mu.Unlock()
	y := &ceremony{decision: d, id: rand.Text(), origin: r.Header.Get("Origin"), item: item, steps: make(chan step, 2), signatures: make(chan string, 1)}
	y.ctx, y.cancel = context.WithTimeout(c.life, patience)
	all.running.Go(func() {
		defer y.cancel()
		s := c.window.Session(y, d.As)
		last, err := contained(func() (step, error) { return run(context.WithoutCancel(c.life), s) }) // what has been signed is recorded in full
		last.err = errors.Join(err, s.Close())
		all.mu.Lock()
		defer all.mu.Unlock()
		all.count--
		delete(all.waiting, y.id)
		y.steps <- last
	})
	return c.next(y)
}

// next waits for the ceremony's next statement, or its end.
func (c *Console) next(y *ceremony) (step, error) {
	next := <-y.steps
	if all := &c.ceremonies; next.Ceremony != "" {
		all.mu.Lock()
		defer all.mu.Unlock()
		if y.ctx.Err() == nil {
			all.waiting[y.id] = y
		}
	}
	return next, next.err
}

// signature answers a statement. An empty one gives up.
type signature struct {
	Ceremony  string `json:"ceremony"`
	Signature string `json:"signature"`
}

func (c *Console) sign(r *http.Request, in signature) (any, error) {
	all := &c.ceremonies
	all.mu.Lock()
	y := all.waiting[in.Ceremony]
	delete(all.waiting, in.Ceremony)
	all.mu.Unlock()
	if y == nil {
		return nil, fault.Refuse("that statement no longer waits for a signature").Next("decide again")
	}
	if in.Signature == "" {
		y.cancel()
		return step{}, nil
	}
	if _, err := c.unmoved(r.Context(), y.decision); err != nil {
		y.cancel()
		return nil, err
	}
	y.signatures <- in.Signature
	return c.next(y)
}

func (c *Console) proposePasskey(r *http.Request, in app.PasskeyInput) (any, error) {
	in.Passkey.Origin = r.Header.Get("Origin")
	_, err := call(r.Context(), c, app.PasskeyPropose, in)
	return map[string]string{}, err
}
