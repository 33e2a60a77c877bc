package ship

import (
	"context"
	"fmt"

	"steersman/internal/disk"
	"steersman/internal/evidence"
	"steersman/internal/fault"
	"steersman/internal/task"
	"steersman/internal/text"
	"steersman/internal/verdict"
)

// Progress is where a command left a task.
type Progress struct {
	Card
	Waiting  verdict.Kind       `json:"waiting,omitempty"` // the verdict that is due
	Evidence *evidence.Evidence `json:"evidence,omitempty"`
	Branch   string             `json:"branch,omitempty"` // where it landed
	Commit   string             `json:"commit,omitempty"`
	Said     string             `json:"message,omitempty"`

	Stopped string `json:"stopped,omitempty"` // why it went no further
	Next    string `json:"next,omitempty"`

	outcome error
	since   int64 // the time of the task's last row
	retry   bool  // it came back from a gate, so another pass may well succeed
}

// Outcome is the refusal or wait that the task ended in, or nil.
func (p *Progress) Outcome() error { return p.outcome }

// SetOutcome restores it after a trip as JSON.
func (p *Progress) SetOutcome(err error) { p.outcome = err }

func (d *docket) progress(said string, outcome error) *Progress {
	p := &Progress{Card: d.card, Waiting: d.gate(), Said: said, outcome: outcome, since: d.rec.Since}
	if outcome != nil {
		p.Stopped, p.Next = outcome.Error(), fault.HintOf(outcome)
	}
	if n := len(d.rec.history); n > 0 {
		last := d.rec.history[n-1]
		p.retry = last.Op == opRoutedBack && last.From != string(task.Implementing)
	}
	if l := d.rec.landing; l != nil && !d.rec.Flying && d.card.Status == task.Done {
		p.Branch, p.Commit = l.Branch, l.Commit
	}
	return p
}

func decodeReview(data []byte) (string, error) {
	if len(data) > task.MaxSize {
		return "", fault.Input("the review is larger than %d MiB", task.MaxSize>>20)
	}
	return text.Decode(data)
}

// Submit checks the work in the task's checkout, and takes it to its next gate.
// Review, if not empty, is the agent's clause review and edge-case matrix.
func (p *Project) Submit(ctx context.Context, id, base string, review []byte) (*Progress, error) {
	d, err := p.openToChange(ctx, id)
	if err != nil {
		return nil, err
	}
	source, err := decodeReview(review)
	if err != nil {
		return nil, err
	}
	if problems := d.reviewProblems(source, func(string) bool { return true }); len(problems) > 0 {
		return nil, refuseReview(d.id, problems)
	}
	switch shipped := d.rec.Flying && d.rec.flight.Shipped; {
	case d.elsewhere():
		return nil, d.notHere()
	case shipped && p.lent():
		if len(review) > 0 {
			err = disk.Write(d.attempt().review(), review, 0o600)
		}
		return d.progress("The work is checked when you exit.", nil), err
	case shipped || p.lent():
		return nil, fault.Refuse("%s is not being worked on by hand here", d.id).Next("steer ship %s", d.id)
	case !d.rec.Flying:
		if err := d.reopen(ctx, base); err != nil {
			return nil, err
		}
	}
	return d.submitByHand(ctx, base, source)
}

func (d *docket) submitByHand(ctx context.Context, base, review string) (*Progress, error) {
	w, err := d.present(ctx, base)
	if err != nil {
		return nil, err
	}
	if review != "" {
		w.Review = review
	} else if w.Review != "" && w.candidate() != d.loop.Candidate {
		w.Notes = append(w.Notes, "The agent's review was written for an earlier version of this change.")
	}
	found, err := d.judge(ctx, w)
	if err != nil {
		return nil, err
	}
	var said string
	outcome := d.judged(found)
	if outcome == nil {
		if err := d.finishByHand(ctx); err != nil {
			return nil, err
		}
		said = d.doneByHand()
	}
	p := d.progress(said, outcome)
	p.Evidence = found
	return p, nil
}

func (d *docket) doneByHand() string {
	return fmt.Sprintf("%s is done. Commit the work together with %s and its receipt.", d.id, d.task.Path)
}

// judged says where a check left the task. Nil means that it has passed both gates.
func (d *docket) judged(found *evidence.Evidence) error {
	switch {
	case !d.rec.Flying:
		return d.routedBack()
	case len(d.rec.problems) > 0:
		return refuseReview(d.id, d.rec.problems)
	case found.Result == evidence.Inconclusive:
		return fault.Refuse("the check of %s is inconclusive: %s", d.id, found.Cause)
	case found.Result != evidence.Pass:
		return fault.Refuse("the check of %s failed (%d of %d in a row)", d.id, d.loop.Failures, failureLimit).
			Next("mend it and submit again, or `steer task handback %s --reason R`", d.id)
	case d.gate() != "":
		return d.waiting()
	}
	return nil
}

// routedBack is the outcome of a flight that has ended short of done.
func (d *docket) routedBack() error {
	reason := d.rec.history[len(d.rec.history)-1].Reason
	if d.card.NeedsDecision {
		return fault.Wait("%w (the last time: %s)", d.undecided(), reason)
	}
	return fault.Refuse("%s is %s again: %s", d.id, d.card.Status, reason).Next("steer task show %s", d.id)
}
