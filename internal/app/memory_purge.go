package app

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/matter"
	"steersman/internal/memory"
	"steersman/internal/ship"
	"steersman/internal/text"
	"steersman/internal/verdict"
)

// MemoryPurgeIn names a memory whose bytes are to go.
type MemoryPurgeIn struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Purge says where the purge of a memory stands.
type Purge struct {
	Matter  string       `json:"matter"`
	State   matter.State `json:"state"`         // used, once the bytes are gone
	Seq     uint64       `json:"seq,omitempty"` // of the row that did it
	Said    string       `json:"said,omitempty"`
	outcome error
}

// Outcome implements Outcome.
func (p *Purge) Outcome() error { return p.outcome }

// SetOutcome keeps the outcome across an agent's socket.
func (p *Purge) SetOutcome(err error) { p.outcome = err }

// MemoryPurge asks for a purge, and carries it out once it is approved.
var MemoryPurge = offer(anyAgent, define("memory purge", Anyone, memoryPurge))

var _ = onVerdict(matter.Purge, matterKind{
	current: func(ctx context.Context, p *ship.Project, m *matter.Matter) (matter.Question, error) {
		return PurgeQuestion(ctx, p.Ledger, m.About, m.Subject["reason"])
	},
	effect: func(ctx context.Context, p *ship.Project, m *matter.Matter) (string, error) {
		if m.State != matter.Approved {
			return "", nil
		}
		done, err := purge(ctx, p, m)
		return done.Said, err
	},
})

func memoryPurge(ctx context.Context, s *Session, in MemoryPurgeIn) (*Purge, error) {
	l, err := s.Ledger()
	if err != nil {
		return nil, err
	}
	if err := memory.MayAskPurge(ctx, l, s.Reader(), in.Path, in.Reason); err != nil {
		return nil, err
	}
	p, err := s.project(ctx)
	if err != nil {
		return nil, fmt.Errorf("a purge needs the verdict of a repository's approver: %w", err)
	}
	q, err := PurgeQuestion(ctx, l, in.Path, strings.TrimSpace(in.Reason))
	if errors.Is(err, ledger.ErrPurged) {
		said := err.Error()
		_, err = l.Append(ctx, nil) // finishes a purge that was cut short
		return &Purge{Matter: matter.ID(matter.Purge, in.Path), State: matter.Used, Said: said}, err
	} else if err != nil {
		return nil, err
	}
	m, err := matters(p).Require(ctx, s.Reader().Name, q)
	switch {
	case m == nil:
		return nil, err
	case err == nil:
		return purge(ctx, p, m)
	case m.State == matter.Waiting && s.Store != "":
		err = fault.Wait("%w", err).Next("with CYBEROS_STORE set to %s, %s", s.Path(s.Store), fault.HintOf(err))
	}
	return &Purge{Matter: m.ID, State: m.State, outcome: err}, nil
}

// PurgeQuestion states, from the ledger as it is, what an approver must have
// signed for the memory at path to be purged.
func PurgeQuestion(ctx context.Context, l ledger.Ledger, path, reason string) (matter.Question, error) {
	e, err := memory.PlanPurge(ctx, l, path)
	return purgeQuestion(e, reason), err
}

// purgeQuestion quotes nothing of the memory: the question stays in the store.
func purgeQuestion(e memory.Erasure, reason string) matter.Question {
	var b strings.Builder
	fmt.Fprintf(&b, "This erases %s of %s for good. Its rows stay, with their paths and hashes.\n\n", text.Count(len(e.Versions), "version"), e.Path)
	const most = 200
	for _, v := range e.Versions[:min(len(e.Versions), most)] {
		fmt.Fprintf(&b, "%s, by %s: steer memory view %s --at %d\n", time.Unix(0, v.Time).UTC().Format(time.RFC3339), text.Line(v.Actor), v.Path, v.Seq)
	}
	if len(e.Versions) > most {
		fmt.Fprintf(&b, "and %d more\n", len(e.Versions)-most)
	}
	if len(e.Shared) > 0 {
		b.WriteString("\n" + stillShared(e) + "\n")
	}
	return matter.Question{
		Kind: matter.Purge, About: e.Path, Title: "the purge of " + e.Path, Text: b.String(),
		Subject: verdict.Subject{"path": e.Path, "last_row": e.Last.Chain, "reason": reason},
	}
}

func stillShared(e memory.Erasure) string {
	holders := strings.Join(e.Shared[:min(len(e.Shared), 20)], ", ")
	if len(e.Shared) > 20 {
		holders += fmt.Sprintf(" and %d more", len(e.Shared)-20)
	}
	return "The very same text is also held by " + holders + ", and stays there until that is purged too."
}

// purge spends an approval, if the memory is still as the approver was shown it.
func purge(ctx context.Context, p *ship.Project, m *matter.Matter) (*Purge, error) {
	done, reason := &Purge{Matter: m.ID}, m.Subject["reason"]
	e, err := memory.PlanPurge(ctx, p.Ledger, m.About)
	if err != nil {
		return done, err
	}
	if purgeQuestion(e, reason).Digest() != m.Digest() {
		return done, fault.Refuse("%s: %w", e.Path, ledger.ErrConflict).Next("ask for the purge again")
	}
	expect, entry := e.Entry(m.Answer.Approver, reason, m.Verdict.Digest())
	rows, err := matters(p).Use(ctx, m.Answer.Approver, m, expect, entry)
	if err != nil {
		return done, err
	}
	done.State, done.Seq = m.State, rows[0].Seq
	done.Said = fmt.Sprintf("Row %d purged %s of %s. Exports and backups made before now still have the text.", done.Seq, text.Count(len(e.Versions), "version"), e.Path)
	if len(e.Shared) > 0 {
		done.Said += " " + stillShared(e)
	}
	return done, nil
}
