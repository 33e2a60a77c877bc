package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/loop"
	"steersman/internal/matter"
	"steersman/internal/secret"
	"steersman/internal/text"
	"steersman/internal/verdict"
)

// mostShown is how much of a change stands in the question itself.
const mostShown = matter.MaxText / 2

func (h *Helm) box() matter.Box { return matter.Box{Ledger: h.Ledger, Policy: h.Policy} }

func about(id string, cause loop.Cause) string { return id + " " + string(cause) }

// Question states anew, from the facts as they are, what m asks an owner.
func (h *Helm) Question(ctx context.Context, m *matter.Matter) (matter.Question, error) {
	id, cause, _ := strings.Cut(m.About, " ")
	r, err := h.find(ctx, id)
	if err != nil {
		return matter.Question{}, err
	}
	if r.elsewhere(ctx) && r.WaitsFor() == loop.Cause(cause) {
		return m.Question, nil // its own clone states it anew before it acts on the answer
	}
	return r.question(ctx, loop.Cause(cause))
}

func (r *run) question(ctx context.Context, cause loop.Cause) (q matter.Question, err error) {
	if r.Origin == nil || r.WaitsFor() != cause || cause != loop.ForVerdict && r.Proposed == nil {
		return q, fault.Refuse("%s no longer asks for this", r.id)
	}
	s, err := r.sensor(ctx)
	if err != nil {
		return q, err
	}
	q = matter.Question{Kind: matter.Owner, About: about(r.id, cause), Subject: verdict.Subject{"loop": r.id, "revision": fmt.Sprint(r.Revision)}}
	var b strings.Builder
	terms := func(mark string, sheet, but [][2]string) {
		for _, term := range sheet {
			if !slices.Contains(but, term) {
				fmt.Fprintf(&b, "%s%s: %s\n", mark, term[0], text.Line(term[1]))
			}
		}
	}
	from, to := r.Origin.Tree, s.tree
	if cause == loop.ForVerdict {
		if s.candidate() != r.Candidate || !r.Green() {
			return q, fault.Refuse("the work of %s has changed since it passed its check", r.id).Next("steer loop check %s", r.id)
		}
		q.Title = "the work of the loop " + r.id
		q.Subject["tree"], q.Subject["evidence"], q.Subject["contract"] = s.tree, r.Last.Evidence, digest(r.Contract)
		terms("", r.Contract.Sheet(), nil)
		fmt.Fprintf(&b, "\nThe verifier passes, which is not your verdict: %s.\nA yes accepts the change below within this scope, and any judged criterion.\n", r.MakerChecker())
	} else {
		a := r.Proposed
		q.Title, q.Subject["contract"] = "a change of the contract of the loop "+r.id, digest(a)
		fmt.Fprintf(&b, "Goal: %s\nWhy: %s\n", text.Line(r.Contract.Objective), text.Line(a.Reason))
		if r.Risk != "" {
			fmt.Fprintf(&b, "New risk: %s\n", text.Line(r.Risk))
		}
		b.WriteString("\n")
		terms("- ", r.Contract.Sheet(), a.Contract.Sheet())
		terms("+ ", a.Contract.Sheet(), r.Contract.Sheet())
		if from, to = r.Origin.Pins.Tree, r.Origin.Pins.Tree; a.Pins != nil {
			fmt.Fprintf(&b, "+ Pinned: %s\n", text.Line(a.Pins.String()))
			to = a.Pins.Tree
		}
	}
	patch, err := s.o.Patch(ctx, from, to, 3)
	if len(patch) > mostShown {
		changes, listErr := edits(ctx, s.o, from, to)
		patch, err = "The change is too long to show here; read it in the checkout. It touches:\n"+fmt.Sprintf("%.*s", mostShown/4, strings.Join(slices.Sorted(maps.Keys(changes)), "\n")), listErr
	}
	q.Text = strings.ToValidUTF8(b.String()+"\n"+secret.Redact(patch), "\uFFFD")
	return q, err
}

// Heed acts on the verdict that m has got, and says what came of it.
func (h *Helm) Heed(ctx context.Context, m *matter.Matter) (string, error) {
	id, _, _ := strings.Cut(m.About, " ")
	r, err := h.find(ctx, id)
	if err == nil {
		err = r.wake(ctx)
	}
	if err != nil {
		return "", err
	}
	if owner := r.Contract.Owner; r.Waiting() && owner != "" && m.Answer.Approver != owner {
		return "", fault.Refuse("%s is not the owner of %s, so that verdict has no effect", m.Answer.Approver, id).Next("%s runs `steer review %s`", owner, m.ID)
	}
	return fmt.Sprintf("The loop %s is %s.", id, r.State), nil
}

// heed sees that the question for which r waits is in the inbox, and acts on its answer if it has one.
func (r *run) heed(ctx context.Context) error {
	cause := r.WaitsFor()
	q, err := r.question(ctx, cause)
	if fault.KindOf(err) == fault.Refused && cause == loop.ForVerdict {
		return r.withdraw(ctx, cause, "the work has changed")
	}
	if err != nil {
		return err
	}
	m, err := r.h.box().Ask(ctx, r.h.Actor, q)
	if err != nil || m.Answer == nil {
		return err
	}
	if owner := r.Contract.Owner; owner != "" && m.Answer.Approver != owner {
		if err = r.h.box().Withdraw(ctx, r.h.Actor, m.ID, "only the verdict of "+owner+" counts"); err == nil {
			_, err = r.h.box().Ask(ctx, r.h.Actor, q)
		}
		return err
	}
	decision := &loop.Decision{On: cause, Status: loop.Accepted, Approver: m.Answer.Approver, Reason: m.Answer.Reason, Matter: m.ID}
	var ending []loop.Event
	if m.State == matter.Approved && cause == loop.ForVerdict {
		if ending, err = r.ending(ctx, Closing{Summary: "accepted by " + decision.Approver}, r.Course.Latest().Tree, r.Candidate); err != nil {
			return err
		}
	}
	asked, tries := digest(r.Proposed, r.Candidate, r.Revision), 0
	return r.commit(ctx, func(expect ledger.Expect) error {
		if tries++; r.WaitsFor() != cause || asked != digest(r.Proposed, r.Candidate, r.Revision) || tries > 1 && r.moved(ctx, m) {
			return nil
		}
		if m.State != matter.Approved {
			decision.Status = loop.Rejected
			return r.rule(loop.Event{Kind: loop.Decline, Decision: decision})
		}
		used, version, err := m.Spend(r.h.Actor)
		if maps.Copy(expect, version); err != nil {
			return err
		}
		r.pending = append(r.pending, used)
		if cause == loop.ForAmendment {
			return r.rule(loop.Event{Kind: loop.Amend, Decision: decision})
		}
		return r.rule(append([]loop.Event{{Kind: loop.Approve, Verdict: loop.OwnerVerdict, Candidate: r.Candidate, Decision: decision}}, ending...)...)
	})
}

// moved reports whether m has had another verdict since it was read.
func (r *run) moved(ctx context.Context, m *matter.Matter) bool {
	now, err := r.h.box().Get(ctx, m.ID)
	return err != nil || now.State != m.State || now.Verdict.Digest() != m.Verdict.Digest()
}

// withdraw takes back the question that r has put to its owner.
func (r *run) withdraw(ctx context.Context, cause loop.Cause, why string) error {
	if err := r.h.box().Withdraw(ctx, r.h.Actor, matter.ID(matter.Owner, about(r.id, cause)), why); err != nil {
		return err
	}
	return r.commit(ctx, func(ledger.Expect) error {
		if r.WaitsFor() != cause {
			return nil
		}
		return r.rule(loop.Event{Kind: loop.Decline, Reason: why})
	})
}

// ask puts r's question in the inbox. Its status then ends in the wait, unless the answer is there already.
func (r *run) ask(ctx context.Context) (*Status, error) {
	cause := r.WaitsFor()
	if err := r.heed(ctx); err != nil {
		return nil, err
	}
	s := r.status(ctx, "", nil)
	switch {
	case r.WaitsFor() == cause:
		q, err := r.question(ctx, cause)
		if err != nil {
			return nil, err
		}
		_, s.outcome = r.h.box().Require(ctx, r.h.Actor, q)
	case r.Decided != nil && r.Decided.Status == loop.Rejected:
		s.outcome = fault.Refuse("%s has rejected this: %s", r.Decided.Approver, r.Decided.Reason).Next("%s", s.Next)
	case r.State != loop.Completed && cause == loop.ForVerdict:
		s.outcome = fault.Refuse("the work has changed since it passed its check").Next("steer loop check %s", r.id)
	}
	return s, nil
}

// Amendment is a change of terms as a caller words it.
type Amendment struct {
	ID       string     `json:"id"`
	Terms    loop.Terms `json:"terms"`
	Repin    bool       `json:"repin"` // the verifier's files are to count as they are now
	Withdraw bool       `json:"withdraw"`
	Reason   string     `json:"reason"`
}

// Amend completes a contract that is being designed. Once work has begun, it asks the owner.
func (h *Helm) Amend(ctx context.Context, in Amendment) (*Status, error) {
	r, err := h.open(ctx, in.ID)
	if err == nil {
		err = errors.Join(r.goal("steer task handback ID --spec --reason R"), loop.Words("--reason", in.Reason))
	}
	if err != nil {
		return nil, err
	}
	c, err := h.with(r.Contract, in.Terms)
	switch {
	case err != nil:
		return nil, err
	case r.Lease != nil:
		return nil, fault.Refuse("a child's terms do not change").Next("its parent's lead runs `steer loop close %s --handback --reason R`, and spawns another", r.id)
	case r.State == loop.Designing:
		return r.design(ctx, c)
	case in.Withdraw && h.Worker == "":
		err := r.withdraw(ctx, loop.ForAmendment, cmp.Or(in.Reason, "by the agent"))
		return r.status(ctx, "", nil), err
	case digest(c) == digest(r.Contract) && !in.Repin:
		return nil, fault.Input("that changes nothing; for example: steer loop amend %s --checks 40 --reason \"the fix spans two packages\"", r.id)
	case strings.TrimSpace(in.Reason) == "":
		return nil, fault.Input(`the owner needs a reason; for example: --reason "the fix spans two packages"`)
	}
	if err := h.knowsOwner(c); err != nil {
		return nil, err
	}
	a := &loop.Amendment{Contract: c, Reason: in.Reason}
	verifier := func(c loop.Contract) string { return digest(c.Commands, c.Target, c.Editable, c.Keeps, c.Break) }
	if in.Repin || verifier(c) != verifier(r.Contract) {
		s, err := r.sensor(ctx)
		if err != nil {
			return nil, err
		}
		pins, _, err := pin(ctx, s.o, c, s.tree)
		if a.Pins = &pins; err != nil {
			return nil, err
		}
	}
	if r.WaitsFor() == loop.ForVerdict && h.Worker == "" {
		if err := r.withdraw(ctx, loop.ForVerdict, "the contract is to change"); err != nil {
			return nil, err
		}
	}
	if err := r.record(ctx, loop.Event{Kind: loop.Propose, Amendment: a}); err != nil {
		return nil, err
	}
	return r.ask(ctx)
}
