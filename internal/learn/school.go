package learn

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"steersman/internal/constraint"
	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/ledger"
	"steersman/internal/matter"
)

const (
	classPrefix = "meta/steer/learn/seen/"  // and a class: its sightings
	rulePrefix  = "meta/steer/learn/rules/" // and a name: its proposals and their verdicts
	cursor      = "meta/steer/learn/cursor" // how far the tasks' rows have been read

	opObserved = "learn.observed"
	opProposed = "learn.proposed"
	opSettled  = "learn.settled"
	opCopied   = "learn.copied" // a verdict came with the file
	opRead     = "learn.read"
)

// School is one repository's observations, proposals and rules.
type School struct {
	matter.Box
	Repo  *git.Repo
	Actor string
	Now   time.Time
}

// dossier is the fold of one rule's stream.
type dossier struct {
	Version uint64
	Open    *Proposal // it has no verdict yet
	Signed  Book
}

// lesson is how recall is told of a rule. Empty text withdraws it.
type lesson struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
}

type ruleRow struct {
	Proposal *Proposal `json:"proposal,omitempty"`
	Signed   *Signed   `json:"signed,omitempty"`
	Lesson   *lesson   `json:"lesson,omitempty"`
}

func (s School) dossiers(ctx context.Context) (map[string]*dossier, error) {
	if s.Ledger == nil {
		return nil, nil
	}
	return ledger.Fold(ctx, s.Ledger, "learned rules 2", rulePrefix, func(d *dossier, row ledger.Row) error {
		var r ruleRow
		if d.Version = row.Seq; !ledger.Details(row, &r) {
			return nil // a malformed row changes nothing
		}
		if d.Open = r.Proposal; r.Signed != nil {
			d.Signed = append(d.Signed, *r.Signed)
		}
		return nil
	})
}

// book joins the verdicts in the checkout's file with those in the ledger.
func (s School) book(ctx context.Context) (Book, map[string]*dossier, error) {
	root, err := os.OpenRoot(s.Repo.Root)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	data, err := root.ReadFile(constraint.File)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fault.Input("%w", err)
	}
	book, err := ParseBook(data)
	if err != nil {
		return nil, nil, err
	}
	dossiers, err := s.dossiers(ctx)
	for _, path := range slices.Sorted(maps.Keys(dossiers)) {
		book = append(book, dossiers[path].Signed...)
	}
	return book.Genuine(s.Policy.Chain), dossiers, err
}

// keep copies to the ledger the verdicts that only the file has, as in a new clone,
// so that an edit of the file lifts nothing there either.
func (s School) keep(ctx context.Context, book Book, dossiers map[string]*dossier) error {
	var entries []ledger.Entry
	expect := ledger.Expect{}
	for _, signed := range book {
		path := rulePrefix + signed.Proposal.Name
		d := cmp.Or(dossiers[path], &dossier{})
		if !slices.ContainsFunc(d.Signed, func(kept Signed) bool {
			return kept.Verdict.Digest() == signed.Verdict.Digest() && kept.Proposal.digest() == signed.Proposal.digest()
		}) {
			entries, expect[path] = append(entries, ledger.Entry{Actor: s.Actor, Op: opCopied, Path: path, Extra: ruleRow{Proposal: d.Open, Signed: &signed}}), d.Version
		}
	}
	if len(entries) == 0 {
		return nil
	}
	_, err := s.Ledger.Append(ctx, expect, entries...)
	return err
}

// InForce returns the rules, and brings the ledger's and the hook's copies of them up to date.
func (s School) InForce(ctx context.Context) ([]constraint.Rule, error) {
	book, dossiers, err := s.book(ctx)
	if err != nil {
		return nil, err
	}
	rules := book.InForce(s.Policy.Chain).Rules()
	if s.Ledger != nil {
		// The checkout may be read-only, and the check holds without either.
		_, _ = s.keep(ctx, book, dossiers), constraint.Publish(s.Repo, rules)
	}
	return rules, nil
}

func (s School) installed() error {
	if s.Ledger == nil {
		return fault.Input("steer is not set up in this checkout").Next("steer install")
	}
	return nil
}

func (s School) entry(seen sighting) ledger.Entry {
	return ledger.Entry{Actor: s.Actor, Op: opObserved, Path: classPrefix + seen.Class, Extra: seen}
}

func (b Book) named(name string) *Signed {
	if i := slices.IndexFunc(b, func(s Signed) bool { return s.Proposal.Name == name }); i >= 0 {
		return &b[i]
	}
	return nil
}

// put records a proposal, and asks for its verdict.
func (s School) put(ctx context.Context, p Proposal, version uint64) (*matter.Matter, error) {
	path := rulePrefix + p.Name
	_, err := s.Ledger.Append(ctx, ledger.Expect{path: version}, ledger.Entry{Actor: s.Actor, Op: opProposed, Path: path, Extra: ruleRow{Proposal: &p}})
	if err != nil {
		return nil, err
	}
	return s.Ask(ctx, s.Actor, p.Question())
}

// Propose puts a rule to the approvers, with what has been observed under its name as evidence.
func (s School) Propose(ctx context.Context, p Proposal) (*matter.Matter, error) {
	if err := cmp.Or(s.installed(), CheckName(p.Name)); err != nil {
		return nil, err
	}
	seen, err := s.sightingsOf(ctx, p.Name)
	if err != nil {
		return nil, err
	}
	p.Action, p.Evidence, p.Ends, p.Reason = Adopt, nil, "", ""
	for _, one := range seen {
		p.Evidence = append(p.Evidence, one.Observation)
	}
	return s.amend(ctx, p.Name, func(standing Book) (Proposal, error) {
		if old := standing.named(p.Name); old != nil {
			if p.Ends = old.Verdict.Digest(); !Recurs(p.Evidence) { // it was learned in another clone
				p.Evidence = old.Proposal.Evidence
			}
		} else if len(standing) >= maxRules {
			return p, fault.Refuse("%d rules are in force already", maxRules).Next("steer learn retire NAME --reason R")
		}
		return p, p.Check(s.Now)
	})
}

// Retire asks the approvers to lift a rule.
func (s School) Retire(ctx context.Context, name, reason string) (*matter.Matter, error) {
	if blank(reason) {
		return nil, fault.Input("retiring a rule needs a reason").Next("steer learn retire %s --reason R", name)
	}
	return s.amend(ctx, name, func(standing Book) (Proposal, error) {
		old := standing.named(name)
		if old == nil {
			return Proposal{}, fault.Input("no rule %q is in force", name).Next("steer learn")
		}
		p := old.Proposal
		p.Action, p.Ends, p.Reason = Retire, old.Verdict.Digest(), short(reason)
		return p, nil
	})
}

func (s School) amend(ctx context.Context, name string, write func(standing Book) (Proposal, error)) (*matter.Matter, error) {
	if err := cmp.Or(s.installed(), CheckName(name)); err != nil {
		return nil, err
	}
	if _, err := s.Settle(ctx); err != nil { // or a verdict that has been signed would be lost
		return nil, err
	}
	book, dossiers, err := s.book(ctx)
	if err != nil {
		return nil, err
	}
	p, err := write(book.InForce(s.Policy.Chain))
	if err != nil {
		return nil, err
	}
	m, err := s.put(ctx, p, cmp.Or(dossiers[rulePrefix+name], &dossier{}).Version)
	if errors.Is(err, ledger.ErrConflict) {
		return s.amend(ctx, name, write)
	}
	return m, err
}

// Current states anew the question that is open on a rule, and runs its validation.
func (s School) Current(ctx context.Context, name string) (matter.Question, error) {
	dossiers, err := s.dossiers(ctx)
	if err != nil {
		return matter.Question{}, err
	}
	d := dossiers[rulePrefix+name]
	if d == nil || d.Open == nil {
		return matter.Question{}, fault.Refuse("no proposal on %s is open", name)
	}
	return d.Open.Question(), cmp.Or(d.Open.Rule.Check(), d.Open.Validate())
}

// Settle gives effect to the verdicts that have been signed, and puts each rule
// whose date has come to the approvers again. It returns those new questions.
func (s School) Settle(ctx context.Context) (reopened []*matter.Matter, err error) {
	book, dossiers, err := s.book(ctx)
	if err != nil || s.Ledger == nil {
		return nil, err
	}
	before := len(book)
	for path, d := range dossiers {
		if d.Open == nil || path != rulePrefix+d.Open.Name {
			continue
		}
		m, err := s.Ask(ctx, s.Actor, d.Open.Question())
		if err == nil && m.Verdict != nil {
			err = s.settle(ctx, d, m, &book)
		}
		if err != nil && !errors.Is(err, ledger.ErrConflict) {
			return nil, err
		}
	}
	standing := book.InForce(s.Policy.Chain)
	for _, old := range standing {
		p, d := old.Proposal, cmp.Or(dossiers[rulePrefix+old.Proposal.Name], &dossier{})
		if d.Open != nil || p.Review > s.Now.Format(time.DateOnly) {
			continue
		}
		p.Action, p.Ends, p.Review = Renew, old.Verdict.Digest(), s.Now.Add(reviewAfter).Format(time.DateOnly)
		if m, err := s.put(ctx, p, d.Version); err == nil {
			reopened = append(reopened, m)
		} else if !errors.Is(err, ledger.ErrConflict) {
			return nil, err
		}
	}
	_ = s.keep(ctx, book[:before], dossiers) // if a stream has moved, the next reading does it
	if err := constraint.Publish(s.Repo, standing.Rules()); err != nil || len(book) == before {
		return reopened, err
	}
	return reopened, s.write(book)
}

// settle closes a dossier's open proposal with m's verdict, and adds to book one that changes what is in force.
func (s School) settle(ctx context.Context, d *dossier, m *matter.Matter, book *Book) error {
	p, row := *d.Open, ruleRow{}
	if m.State == matter.Approved || p.Action == Renew {
		row.Signed, row.Lesson = &Signed{p, *m.Verdict}, &lesson{Kind: "rule"}
	}
	if m.State == matter.Approved && p.Action != Retire {
		row.Lesson.Text = Lesson(p.Rule)
	}
	entries := []ledger.Entry{{Actor: m.Answer.Approver, Op: opSettled, Path: rulePrefix + p.Name, Extra: row}}
	used, expect, rejected := m.Spend(s.Actor)
	if rejected == nil {
		entries = append(entries, used)
	} else {
		expect = ledger.Expect{}
	}
	expect[rulePrefix+p.Name] = d.Version
	rows, err := s.Ledger.Append(ctx, expect, entries...)
	if err != nil {
		return err
	}
	if d.Version, d.Open = rows[0].Seq, nil; row.Signed != nil {
		*book = append(*book, *row.Signed)
	}
	return nil
}

func (s School) write(book Book) error {
	root, err := os.OpenRoot(s.Repo.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	return disk.WriteIn(root, constraint.File, book.Marshal(), 0o666)
}
