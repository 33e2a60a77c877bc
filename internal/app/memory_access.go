package app

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/matter"
	"steersman/internal/memory"
	"steersman/internal/policy"
	"steersman/internal/ship"
	"steersman/internal/text"
	"steersman/internal/verdict"
)

// MemoryPermitIn is a person's consent or, with a reader, a grant to read about them.
type MemoryPermitIn struct {
	Subject string `json:"subject"`
	Reader  string `json:"reader"`
	Given   bool   `json:"given"` // else it is withdrawn
	Note    string `json:"note"`
}

// MemoryPermit records one. Opening takes an approver's verdict or, where there
// is no approver, a terminal; behind a server, the owner or the person
// themselves. Closing takes neither verdict nor terminal.
var MemoryPermit = define("memory permit", Anyone, func(ctx context.Context, s *Session, in MemoryPermitIn) (none ledger.Row, err error) {
	l, err := s.Ledger()
	if err != nil {
		return none, err
	}
	by := s.Reader()
	permit, err := memory.Permit{Subject: in.Subject, Reader: in.Reader, Tenant: by.Tenant, Given: in.Given, Note: in.Note}.Checked()
	if err != nil {
		return none, err
	}
	if s.Caller != nil && !by.Owner && (permit.Subject == memory.Everyone || memory.Name(by.Name) != permit.Subject) {
		return none, fault.Refuse("only %q or the store's owner has a say in that", in.Subject).Next("ask one of them")
	}
	if s.Caller == nil && in.Given {
		switch signed, err := s.hasApprovers(ctx, l); {
		case err != nil:
			return none, err
		case signed:
			return s.askPermit(ctx, permit)
		case !by.Owner:
			return none, fault.Wait("only a person at a terminal records a consent or a grant").Next("ask the user to run it in their own terminal")
		}
	}
	return memory.Record(ctx, l, by.Name, permit)
})

// hasApprovers asks the store, which remembers them wherever it is opened from.
func (s *Session) hasApprovers(ctx context.Context, l ledger.Ledger) (bool, error) {
	if _, err := s.Repo(); err == nil && s.Store == "" {
		if _, err := s.policy(ctx); err != nil { // which tells a new store of them
			return false, err
		}
	}
	pinned, err := policy.Pinned(ctx, l)
	return err == nil && len(pinned.Chain) > 0, err
}

// require has a question answered by the store's approvers: at once, if one of
// them is at the terminal, and else in the inbox.
func (s *Session) require(ctx context.Context, q matter.Question) (*ship.Project, *matter.Matter, error) {
	p, err := s.project(ctx)
	if err != nil {
		return nil, nil, fault.Refuse("%s needs the verdict of the store's approvers: %w", q.Title, err).Next("run it in their repository")
	}
	m, err := matters(p).Require(ctx, s.Reader().Name, q)
	if m == nil || m.State != matter.Waiting || p.Desk == nil {
		return p, m, err
	}
	s.Person.Show("\n" + m.Page() + "\n")
	if err := matters(p).Decide(ctx, m, p.Desk, verdict.Approved, ""); err != nil {
		return p, m, fault.Wait("%w: %w", m.Outcome(), err).Next("%s", fault.HintOf(m.Outcome()))
	}
	return p, m, nil
}

func (s *Session) askPermit(ctx context.Context, permit memory.Permit) (ledger.Row, error) {
	p, m, err := s.require(ctx, permitQuestion(permit))
	if err != nil {
		return ledger.Row{}, err
	}
	return usePermit(ctx, p, m, permit)
}

// permitQuestion names the person in its text alone, since anyone may list the rows of a matter.
func permitQuestion(p memory.Permit) matter.Question {
	title, said := "a consent", fmt.Sprintf("%q agrees that memories about them are stored.", p.Subject)
	if p.Reader != "" {
		title, said = "a grant", fmt.Sprintf("%q may read the memories about %q.", p.Reader, p.Subject)
	}
	if p.Subject == memory.Everyone {
		said = fmt.Sprintf("%q may read the memories about every person.", p.Reader)
	}
	exact, _ := json.Marshal(p) // strings and a flag
	sum := text.SHA256(exact)
	return matter.Question{Kind: matter.Access, About: sum, Title: title, Subject: verdict.Subject{"permit": sum}, Text: said + "\n\n" + string(exact)}
}

func permitOf(m *matter.Matter) (p memory.Permit, err error) {
	if _, exact, _ := strings.Cut(m.Text, "\n\n"); json.Unmarshal([]byte(exact), &p) != nil || !p.Given {
		return p, fault.Refuse("it names no consent or grant")
	}
	return p.Checked()
}

func usePermit(ctx context.Context, p *ship.Project, m *matter.Matter, permit memory.Permit) (ledger.Row, error) {
	rows, err := matters(p).Use(ctx, m.Answer.Approver, m, nil, permit.Entry(m.Answer.Approver))
	if err != nil {
		return ledger.Row{}, err
	}
	return rows[0], nil
}

var _ = onVerdict(matter.Access, matterKind{
	current: func(_ context.Context, _ *ship.Project, m *matter.Matter) (matter.Question, error) {
		permit, err := permitOf(m)
		return permitQuestion(permit), err
	},
	effect: func(ctx context.Context, p *ship.Project, m *matter.Matter) (string, error) {
		permit, err := permitOf(m)
		if err != nil || m.State != matter.Approved {
			return "", nil
		}
		row, err := usePermit(ctx, p, m, permit)
		return fmt.Sprintf("Row %d records it.", row.Seq), err
	},
})

// consentApproval returns how an import has the consents that it brings approved,
// or nil if the store has no approvers. Anyone can make a store that says that a
// person agreed.
func (s *Session) consentApproval(ctx context.Context, l ledger.Ledger, source string) (func([]memory.Permit) (ledger.Entry, ledger.Expect, error), error) {
	if signed, err := s.hasApprovers(ctx, l); !signed {
		return nil, err
	}
	return func(given []memory.Permit) (ledger.Entry, ledger.Expect, error) {
		said := "The source says that these people agree that memories about them are stored.\n"
		var people []string
		for _, p := range given {
			people = append(people, fmt.Sprintf("%q, of the tenant %q: %q", p.Subject, p.Tenant, p.Note))
		}
		said += strings.Join(people, "\n")
		sum := text.SHA256(said)
		_, m, err := s.require(ctx, matter.Question{
			Kind: matter.Import, About: sum, Title: "the import of " + text.Count(len(given), "consent"), Subject: verdict.Subject{"consents": sum},
			Text: said, Then: "steer memory import " + text.Line(source),
		})
		if err != nil {
			return ledger.Entry{}, nil, err
		}
		return m.Spend(m.Answer.Approver)
	}, nil
}

// Permits lists consents and grants, withdrawn ones too.
type Permits struct {
	Permits []memory.Permit `json:"permits"`
}

// MemoryPermits returns those that the caller may know of.
var MemoryPermits = offer(anyAgent, define("memory permits", Anyone, func(ctx context.Context, s *Session, _ None) (Permits, error) {
	l, err := s.Ledger()
	if err != nil {
		return Permits{}, err
	}
	access, err := memory.LoadAccess(ctx, l)
	return Permits{access.Permits(s.Reader())}, err
}))
