package app

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"steersman/internal/fault"
	"steersman/internal/govern"
	"steersman/internal/matter"
	"steersman/internal/policy"
	"steersman/internal/ship"
	"steersman/internal/verdict"
)

// A tray is one place where things wait for a verdict. Tasks, the policy and
// runs each have one, as they wait in records of their own; all else is a matter.
type tray interface {
	// open returns what a human needs in order to decide.
	open(ctx context.Context, p *ship.Project, id string) (*Item, error)
	// decide has the human sign. With no decision it asks for one, and returns
	// nil if they leave it for later.
	decide(ctx context.Context, p *ship.Project, id string, r ruling) (*ship.Progress, error)
}

type ruling struct {
	decision   verdict.Decision
	reason     string
	both, spec bool // for a task
}

func trayOf(id string) tray {
	switch {
	case id == policyID:
		return policyTray{}
	case govern.IsRunID(id):
		return runTray{}
	case matter.IsID(id):
		return matterTray{}
	}
	return taskTray{}
}

func pending(id, title string, kind verdict.Kind, since time.Time) Pending {
	return Pending{ship.Flight{Card: ship.Card{ID: id, Title: title, DependsOn: []string{}}, Waiting: kind, Next: "steer review " + id}, since}
}

// settle shows a page to the person and, if r holds no decision yet, asks for one.
func (r *ruling) settle(person verdict.Person, page, noun string, stale bool) (err error) {
	person.Show("\n" + page + "\n")
	if r.decision != "" {
		return nil
	}
	for r.decision == "" {
		answer, err := person.Ask("Approve this " + noun + "? [y]es, [r]eject, [l]ater: ")
		switch strings.ToLower(answer) {
		case "y", "yes":
			if !stale {
				r.decision = verdict.Approved
			}
		case "r", "reject", "n", "no":
			r.decision = verdict.Rejected
		case "", "l", "later":
			return err
		}
	}
	for err == nil && r.decision == verdict.Rejected && strings.TrimSpace(r.reason) == "" {
		r.reason, err = person.Ask("What is wrong, in one sentence? ")
	}
	return err
}

type taskTray struct{}

func (taskTray) open(ctx context.Context, p *ship.Project, id string) (*Item, error) {
	packet, err := p.Packet(ctx, id)
	if err != nil {
		return nil, err
	}
	return taskItem(ctx, p, packet)
}

func taskItem(ctx context.Context, p *ship.Project, packet *ship.Packet) (*Item, error) {
	since, err := p.LastMoved(ctx, packet.ID)
	entry := Pending{ship.Flight{Card: packet.Card, Waiting: packet.Gate, Next: "steer review " + packet.ID}, since}
	return &Item{Pending: entry, Text: packet.Text(), Subject: packet.Subject, Open: packet.Gate != "" && packet.Stale == nil, Packet: packet}, err
}

func (taskTray) decide(ctx context.Context, p *ship.Project, id string, r ruling) (*ship.Progress, error) {
	switch r.decision {
	case verdict.Approved:
		return p.Approve(ctx, id, r.reason, r.both)
	case verdict.Rejected:
		return p.Reject(ctx, id, r.reason, r.spec)
	}
	decided, err := p.Sit(ctx, []string{id})
	if err != nil {
		return nil, err
	}
	return decided[0], nil
}

type policyTray struct{}

func (policyTray) entry(p *ship.Project) Pending {
	entry := Pending{ship.PolicyEdit(policyID), time.Now().UTC()}
	if info, err := os.Lstat(filepath.Join(p.Repo.Root, policy.File)); err == nil {
		entry.Since = info.ModTime().UTC()
	}
	return entry
}

func (t policyTray) open(_ context.Context, p *ship.Project, _ string) (*Item, error) {
	if !p.Policy.Due() {
		return nil, fault.Refuse("no change to the policy waits")
	}
	return &Item{Pending: t.entry(p), Text: p.Policy.Pending(), Subject: p.Policy.Subject(), Open: true}, nil
}

func (policyTray) decide(ctx context.Context, p *ship.Project, _ string, r ruling) (*ship.Progress, error) {
	return amend(p, func(k *policy.Keeper) error {
		switch r.decision {
		case verdict.Approved:
			return k.Approve(ctx, r.reason)
		case verdict.Rejected:
			return k.Reject(ctx, r.reason)
		}
		return k.Ask(ctx)
	})
}

type runTray struct{}

func (runTray) entry(id, principal, perk string, since time.Time) Pending {
	return pending(id, perk+" for "+principal, verdict.Run, since)
}

func (t runTray) open(ctx context.Context, p *ship.Project, id string) (*Item, error) {
	if p.Ledger == nil {
		return nil, fault.Input("%w %s", govern.ErrNoRun, id)
	}
	q, err := waitingRun(ctx, p, id)
	if err != nil {
		return nil, err
	}
	since, _ := time.Parse(time.RFC3339, q.Time) // the node wrote it so
	return &Item{Pending: t.entry(id, q.Principal, q.Skill+"/"+q.Perk, since), Text: q.Text(), Subject: q.Subject(), Open: true, Run: q}, nil
}

func (t runTray) decide(ctx context.Context, p *ship.Project, id string, r ruling) (*ship.Progress, error) {
	item, err := t.open(ctx, p, id)
	if err != nil {
		return nil, err
	}
	if err := r.settle(p.Desk.Person, item.Text, "run", item.Run.Stale != ""); err != nil || r.decision == "" {
		return nil, err
	}
	if err := item.Run.Decide(ctx, p.Policy, p.Desk, r.decision, r.reason); err != nil {
		return nil, err
	}
	said := fmt.Sprintf("Run %s is %s.", id, r.decision)
	if r.decision == verdict.Approved {
		said += " It starts when its caller repeats the command."
	}
	return &ship.Progress{Card: item.Card, Said: said}, nil
}

// matterKind is what a kind of matter adds to the inbox. Both parts may be nil.
type matterKind struct {
	// current states the question anew, from the facts as they are. If it differs
	// from the one that waits, or is refused, that one cannot be approved.
	current func(ctx context.Context, p *ship.Project, m *matter.Matter) (matter.Question, error)
	// effect follows a yes or a no at once, and says what it did. A crash can skip
	// it, so whoever asked must also find the verdict when they ask again.
	effect func(ctx context.Context, p *ship.Project, m *matter.Matter) (said string, err error)
}

var matterKinds = map[verdict.Kind]matterKind{}

// onVerdict registers a kind: var _ = onVerdict(matter.Purge, matterKind{…}).
func onVerdict(kind verdict.Kind, k matterKind) None { //nolint:unparam // a declaration needs a value
	matterKinds[kind] = k
	return None{}
}

func matters(p *ship.Project) matter.Box { return matter.Box{Ledger: p.Ledger, Policy: p.Policy} }

type matterTray struct{}

func (matterTray) entry(m *matter.Matter) Pending { return pending(m.ID, m.Title, m.Kind, m.Asked) }

func (t matterTray) open(ctx context.Context, p *ship.Project, id string) (*Item, error) {
	m, err := matters(p).Get(ctx, id)
	if err == nil {
		err = t.refresh(ctx, p, m)
	}
	if err != nil {
		return nil, err
	}
	return &Item{Pending: t.entry(m), Text: m.Page(), Subject: m.Signed(), Open: m.State == matter.Waiting, Matter: m}, nil
}

// refresh marks m as stale if the facts have moved.
func (matterTray) refresh(ctx context.Context, p *ship.Project, m *matter.Matter) error {
	current := matterKinds[m.Kind].current
	if current == nil || !m.Open() {
		return nil
	}
	switch q, err := current(ctx, p, m); {
	case fault.KindOf(err) == fault.Broken:
		return err
	case err != nil:
		m.Stale = err.Error()
	case q.Digest() != m.Digest():
		m.Stale = "what it is about has changed since it was asked"
	}
	return nil
}

func (t matterTray) decide(ctx context.Context, p *ship.Project, id string, r ruling) (*ship.Progress, error) {
	item, err := t.open(ctx, p, id)
	if err != nil {
		return nil, err
	}
	m := item.Matter
	if err := r.settle(p.Desk.Person, item.Text, string(m.Kind), m.Stale != ""); err != nil || r.decision == "" {
		return nil, err
	}
	if err := matters(p).Decide(ctx, m, p.Desk, r.decision, r.reason); err != nil {
		return nil, err
	}
	said := ""
	if effect := matterKinds[m.Kind].effect; effect != nil {
		// The facts may have moved while the human read.
		if err := t.refresh(ctx, p, m); err != nil {
			return nil, err
		}
		if m.Stale != "" && r.decision == verdict.Approved {
			return nil, fault.Refuse("%s is signed, but has no effect: %s", id, m.Stale).Next("ask for it again")
		}
		if said, err = effect(ctx, p, m); err != nil {
			return nil, err
		}
	}
	if m.Then != "" && r.decision == verdict.Approved {
		said = cmp.Or(said, "`"+m.Then+"` goes on.")
	}
	return &ship.Progress{Card: item.Card, Said: strings.TrimSpace(fmt.Sprintf("%s is %s. %s", id, r.decision, said))}, nil
}
