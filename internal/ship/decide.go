package ship

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/loop"
	"steersman/internal/receipt"
	"steersman/internal/task"
	"steersman/internal/text"
	"steersman/internal/verdict"
)

// subject is what a verdict on this task says, about w if that is not nil.
func (d *docket) subject(w *work) verdict.Subject {
	subject := verdict.Subject{receipt.KeyTask: d.id, receipt.KeyText: d.task.Digest, receipt.KeyPolicy: d.Policy.Digest()}
	if w != nil {
		subject[receipt.KeyText] = w.textDigest()
		subject[receipt.KeyBase], subject[receipt.KeyTree], subject[receipt.KeyChange] = w.Base, w.Tree, w.Digest()
	}
	return subject
}

// unlock shows the human what they are about to sign, and asks for their key.
func (p *Project) unlock(shown string) (*verdict.Signer, error) {
	if len(p.Policy.Chain) > 0 {
		p.Desk.Person.Show(shown)
	}
	return p.Desk.Unlock(p.Policy.Keys())
}

// signed is a verdict with the move that it makes.
type signed struct {
	verdict.Verdict
	kind verdict.Kind
}

func (d *docket) sign(signer *verdict.Signer, s verdict.Statement) (signed, error) {
	s.Repository = d.Policy.Repository
	v, err := signer.Sign(s)
	return signed{v, s.Kind}, err
}

// noteVerdict queues the row of a verdict that sends the task to a status.
func (d *docket) noteVerdict(v signed, to task.Status, detail detail) {
	d.note(verdict.Op, note{v.Record(d.id, string(d.card.Status), string(to)), detail}, nil)
}

// Approve signs the verdict that the task waits for or, with both, both gates.
func (p *Project) Approve(ctx context.Context, id, reason string, both bool) (*Progress, error) {
	d, err := p.openToChange(ctx, id)
	if err != nil {
		return nil, err
	}
	packet, err := d.packet(ctx, both)
	if err != nil {
		return nil, err
	}
	if packet.Stale != nil {
		return nil, packet.Stale
	}
	if packet.Gate == "" {
		return nil, d.notWaiting()
	}
	if err := d.approve(ctx, packet, packet.Text(), reason); err != nil {
		return nil, err
	}
	return d.progress(d.decided(), nil), nil
}

func (d *docket) notWaiting() error {
	if d.card.Unbacked && !d.rec.Flying {
		return d.unbacked()
	}
	err := fault.Refuse("%s is %s, and waits for no verdict", d.id, d.card.Status)
	if d.rec.Flying {
		return err.Next("%s", d.onward())
	}
	return err
}

// onward is the command that takes the flight further.
func (d *docket) onward() string {
	command := "steer task submit " + d.id
	if d.rec.flight.Shipped {
		command = "steer ship " + d.id
	}
	if d.elsewhere() {
		command += fmt.Sprintf(" # by %s, on %s", d.rec.started.Actor, d.rec.flight.Host)
	}
	return command
}

// approve has the human sign what the packet shows.
func (d *docket) approve(ctx context.Context, packet *Packet, shown, reason string) error {
	if reason = cmp.Or(reason, "approved"); needReason(reason) != nil {
		return needReason(reason)
	}
	if packet.Gate == verdict.Override {
		d.Desk.Person.Show(shown)
		return d.override(ctx, task.ReadyToImplement, reason)
	}
	same := d.unchanged()
	signer, err := d.unlockFor(verdict.Statement{Kind: packet.Gate, Subject: packet.Subject}, shown+packet.signing())
	if err != nil {
		return err
	}
	var verdicts []signed
	for _, kind := range packet.kinds() {
		v, err := d.sign(signer, verdict.Statement{
			Kind: kind, Subject: packet.Subject, Evidence: packet.Evidence.Digest(), Decision: verdict.Approved, Reason: reason,
		})
		if err != nil {
			return err
		}
		verdicts = append(verdicts, v)
	}
	err = d.transact(ctx, func() error {
		if d.gate() != packet.Gate {
			return cmp.Or(same(), d.notWaiting())
		}
		for _, v := range verdicts {
			partial, err := d.notePartial(v)
			if err == nil && !partial {
				err = d.pass(v)
			}
			if err != nil {
				return err
			}
		}
		return same()
	})
	switch {
	case err != nil || d.rec.flight.Shipped || d.elsewhere() || d.short != "" && d.due() == packet.Gate:
		return err
	case d.due() == "":
		return d.finishIfFresh(ctx)
	}
	if err := d.writeReceipt(ctx); err != nil {
		return err
	}
	return d.publish(ctx, "")
}

// finishIfFresh looks once more, as the files may have changed while the human read.
func (d *docket) finishIfFresh(ctx context.Context) error {
	if err := d.readTask(ctx); err != nil {
		return err
	}
	w, err := d.present(ctx, "")
	if err != nil {
		return err
	}
	if err := d.stale(w); err != nil {
		return err
	}
	return d.finishByHand(ctx)
}

// stale refuses work that is not what the evidence is about.
func (d *docket) stale(w *work) error {
	if w.candidate() == d.loop.Candidate {
		return nil
	}
	return fault.Refuse("F02: the files, the text or the rules of %s have changed since they were checked", d.id).Next("%s", d.onward())
}

// pass queues what an approval does.
func (d *docket) pass(v signed) error {
	approve := func(kind verdict.Kind) loop.Event {
		return loop.Event{Kind: loop.Approve, Verdict: string(kind), Candidate: d.loop.Candidate}
	}
	switch status := d.card.Status; {
	case v.kind == verdict.Review && status == task.Reviewing:
		d.noteVerdict(v, task.ReadyToTest, detail{Status: task.ReadyToTest})
		return cmp.Or(task.CheckMove(status, task.ReadyToTest, task.ByVerdict), d.do(approve(v.kind)))
	case v.kind == verdict.Review:
		d.noteVerdict(v, status, detail{})
		return d.do(approve(v.kind))
	case status == task.ReadyToTest:
		if err := d.move(task.Testing, task.ByAgent, "the checks pass"); err != nil {
			return err
		}
	}
	// The task stays where it is until the change has landed.
	d.noteVerdict(v, task.Done, detail{})
	if v.kind == verdict.Renewal {
		return d.do(approve(verdict.Review), approve(verdict.Accept))
	}
	return d.do(approve(v.kind))
}

// Comment is a human's remark on one line of a change.
type Comment struct {
	Path    string `json:"path"`
	Line    int    `json:"line"`
	Removed bool   `json:"removed"` // Line counts in the file as it was
	Text    string `json:"text"`
}

// WithComments returns the reason of a route-back: a sentence, and a line for each comment.
func WithComments(sentence string, comments []Comment) string {
	flat := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	reason := flat(sentence)
	if reason == "" && len(comments) > 0 {
		reason = "see the " + text.Count(len(comments), "comment")
	}
	for _, c := range comments {
		side := ""
		if c.Removed {
			side = " (removed line)"
		}
		reason += fmt.Sprintf("\n%s:%d%s: %s", text.Line(c.Path), c.Line, side, flat(c.Text))
	}
	return reason
}

// Reject signs a refusal at the task's gate, and routes it back with the reason.
func (p *Project) Reject(ctx context.Context, id, reason string, spec bool) (*Progress, error) {
	if err := needReason(reason); err != nil {
		return nil, err
	}
	d, err := p.openToChange(ctx, id)
	if err != nil {
		return nil, err
	}
	if err := d.reject(ctx, reason, spec); err != nil {
		return nil, err
	}
	return d.progress(fmt.Sprintf("%s is %s. Its next brief will carry your reason.", d.id, d.card.Status), nil), nil
}

func (d *docket) reject(ctx context.Context, reason string, spec bool) error {
	if d.card.NeedsDecision {
		return d.override(ctx, task.OnHold, reason)
	}
	if !d.rec.inFlight(d.rec.work) || d.card.Status == task.Implementing {
		return d.notWaiting()
	}
	w, err := body[work](ctx, d.Ledger, d.rec.work)
	if err != nil {
		return err
	}
	same, kind, to := d.unchanged(), cmp.Or(d.due(), verdict.Accept), task.ReadyToImplement
	if spec {
		to = task.Draft
	}
	signer, err := d.unlock(fmt.Sprintf("Rejecting %s at %s: %s\n", d.id, gateName(kind), reason))
	if err != nil {
		return err
	}
	v, err := d.sign(signer, verdict.Statement{Kind: kind, Subject: d.subject(w), Decision: verdict.Rejected, Reason: reason})
	if err != nil {
		return err
	}
	err = d.transact(ctx, func() error {
		d.noteVerdict(v, to, detail{})
		return cmp.Or(same(), d.routeBack(to, reason))
	})
	if err == nil && d.task.ReceiptStamp != "" {
		err = d.writeReceipt(ctx) // or it would go on showing an approval
	}
	if err != nil {
		return err
	}
	return d.publishRouteBack(ctx)
}
