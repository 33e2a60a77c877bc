package ship

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/policy"
	"steersman/internal/receipt"
	"steersman/internal/task"
	"steersman/internal/verdict"
)

// errNotTheirs means that the person at the desk has no key that the verdict still needs.
var errNotTheirs = errors.New("no key here can add to this verdict")

// readTouched notes the files of the flight's work, if the policy has rules that they could meet.
func (d *docket) readTouched(ctx context.Context) error {
	if d.touched = nil; !d.rec.inFlight(d.rec.work) || d.Policy == nil || len(d.Policy.Quorums()) == 0 {
		return nil
	}
	data, err := d.Ledger.Body(ctx, d.rec.work)
	if w := new(work); json.Unmarshal(data, w) == nil { // else nobody can approve it
		d.touched = w.Files
	}
	return err
}

// quorums returns the rules that bind this task when it changes these files.
func (d *docket) quorums(files []git.Change) policy.Quorums {
	return d.Policy.Quorums().For([]string{d.task.Module}, receipt.Paths(files))
}

// weigh folds verdicts that have yet to take effect, on a change of these files.
func (d *docket) weigh(verdicts []verdict.Verdict, files []git.Change) receipt.Standing {
	quorums := d.quorums(files)
	return receipt.Weigh(d.id, verdicts, d.checkCurrent, func(s verdict.Statement) policy.Quorums {
		if s.Kind == verdict.Override { // it covers no code
			return d.quorums(nil)
		}
		return quorums
	})
}

// ballot returns the rules that bind a statement, and the approvals that it has so far.
func (d *docket) ballot(s verdict.Statement) (policy.Quorums, []verdict.Verdict) {
	if s.Kind == verdict.Override {
		return d.quorums(nil), d.weigh(d.rec.verdicts, nil).Partial(s)
	}
	return d.quorums(d.touched), d.standing().Partial(s)
}

// approversOf names those whose approvals make up a gate that has been passed.
func (d *docket) approversOf(gate *verdict.Statement) string {
	var names []string
	for _, v := range d.rec.verdicts[d.rec.current:] {
		s, err := d.checkCurrent(v)
		if err == nil && s.Kind == gate.Kind && s.Subject[receipt.KeyChange] == gate.Subject[receipt.KeyChange] && !slices.Contains(names, s.Approver) {
			names = append(names, s.Approver)
		}
	}
	return strings.Join(names, ", ")
}

// unlockFor is unlock for an approval, and takes only a key that adds to it.
func (d *docket) unlockFor(s verdict.Statement, shown string) (*verdict.Signer, error) {
	quorums, signed := d.ballot(s)
	if len(quorums) == 0 {
		return d.unlock(shown)
	}
	wanted := quorums.Wanted(signed, d.Policy.Keys())
	if _, ok := wanted[d.Desk.As]; ok || d.Desk.As == "" && len(wanted) > 0 {
		d.Desk.Person.Show(shown)
		if signer, err := d.Desk.Unlock(wanted); !errors.Is(err, verdict.ErrNoKey) {
			return signer, err
		}
	}
	return nil, fault.Refuse("%s: %w: %s", d.id, errNotTheirs, quorums.Lacks(signed)).Next("ask them to run the same command")
}

// notePartial queues an approval that moves nothing yet, if v is one, and reports that.
func (d *docket) notePartial(v signed) (bool, error) {
	s, err := v.Read()
	if err != nil {
		return false, err
	}
	quorums, before := d.ballot(s)
	lacks := quorums.Lacks(append(slices.Clip(before), v.Verdict))
	if lacks != "" && lacks == quorums.Lacks(before) {
		return false, fault.Refuse("that signature of %s adds nothing: %s", s.Approver, lacks).
			Next("if the key is new, `steer review policy` shows who must second it")
	}
	if d.short = lacks; lacks != "" {
		d.noteVerdict(v, d.card.Status, detail{Partial: true})
	}
	return lacks != "", nil
}

// overriding is the statement that sets the task's status.
func (d *docket) overriding(to task.Status, reason string) verdict.Statement {
	subject := d.subject(nil)
	subject[receipt.KeyStatus] = string(to)
	return verdict.Statement{Kind: verdict.Override, Subject: subject, Decision: verdict.Approved, Reason: reason}
}

// quorumNotes tells the reader of a packet who has signed it, and who must, and notes the latter in it.
func (d *docket) quorumNotes(p *Packet) (notes []string) {
	s := verdict.Statement{Kind: p.Gate, Subject: p.Subject}
	quorums, signed := d.ballot(s)
	for _, v := range signed {
		by, _ := v.Read() // it has been verified
		notes = append(notes, by.Approver+" has approved it: "+by.Reason)
	}
	if lacks := quorums.Lacks(signed); lacks != "" && p.Gate != "" {
		notes, p.Wanted = append(notes, "At this gate "+lacks+"."), quorums.Wanted(signed, d.Policy.Keys())
	}
	return notes
}
