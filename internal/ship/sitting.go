package ship

import (
	"context"
	"errors"
	"slices"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/task"
	"steersman/internal/verdict"
)

// Sit takes the human through the gates of these tasks, with one unlock of
// their key, and returns where that left each.
func (p *Project) Sit(ctx context.Context, ids []string) ([]*Progress, error) {
	defer p.Desk.Sit()()
	results := []*Progress{}
	for _, id := range ids {
		d, err := p.openToChange(ctx, id)
		if err != nil {
			return nil, err
		}
		for decided := true; decided && (d.gate() != "" || d.card.NeedsDecision); {
			if decided, err = d.ask(ctx); errors.Is(err, errNotTheirs) {
				p.Desk.Person.Show(err.Error() + "\n")
				break
			} else if err != nil {
				return nil, err
			}
			decided = decided && d.rec.Flying && d.short == ""
		}
		results = append(results, d.progress(d.decided(), nil))
	}
	return results, nil
}

// decided says where the human has left the task, and what comes next.
func (d *docket) decided() string {
	switch {
	case d.short != "":
		return "Your signature on " + d.id + " is recorded, and " + d.short + "."
	case d.card.Status == task.Done && !d.rec.Flying:
		return d.doneByHand()
	case !d.rec.Flying:
		return d.id + " is " + string(d.card.Status) + "."
	case d.gate() == "":
		return d.id + " has passed both gates. `" + d.onward() + "` completes it."
	case d.gate() == verdict.Accept && d.card.Status == task.ReadyToTest:
		return d.id + " has passed gate 1. `" + d.onward() + "` takes it on to gate 2."
	}
	return d.id + " waits for " + gateName(d.gate()) + "."
}

// ask holds one gate at the terminal, and reports whether the human decided.
func (d *docket) ask(ctx context.Context) (bool, error) {
	packet, err := d.packet(ctx, false)
	if err != nil {
		return false, err
	}
	person := d.Desk.Person
	if packet.Stale != nil {
		person.Show("\n" + packet.Stale.Error() + "; next: " + fault.HintOf(packet.Stale) + "\n")
		return false, nil
	}
	person.Show("\n" + packet.Text())
	question := "Approve? [y]es, [r]eject, [l]ater: "
	switch packet.Gate {
	case verdict.Review:
		question = "Approve? [y]es, [b]oth gates, [r]eject, [l]ater: "
	case verdict.Override:
		question = "Approve another try? [y]es, [r]eject and put it on hold, [l]ater: "
	}
	for {
		answer, err := person.Ask("\n" + question)
		if err != nil {
			return false, err
		}
		switch answer = strings.ToLower(answer); {
		case slices.Contains([]string{"y", "yes", "a", "approve", "approved", "done"}, answer):
			return true, d.approve(ctx, packet, "", "")
		case packet.Gate == verdict.Review && (answer == "b" || answer == "both"):
			// The key may be unlocked already, so the evidence needs an answer of its own.
			packet.Both = true
			person.Show(packet.evidenceText())
			if d.Desk.Unlocked() {
				question = "Approve both gates? [y]es, [r]eject, [l]ater: "
				continue
			}
			return true, d.approve(ctx, packet, "", "")
		case slices.Contains([]string{"r", "reject", "n", "no"}, answer):
			reason, err := person.Ask("What is wrong, in one sentence? ")
			if err != nil {
				return false, err
			}
			if needReason(reason) == nil {
				return true, d.reject(ctx, reason, false)
			}
		case answer == "" || answer == "l" || answer == "later":
			return false, nil
		}
	}
}
