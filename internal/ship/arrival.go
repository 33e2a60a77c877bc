package ship

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"steersman/internal/evidence"
	"steersman/internal/text"
)

// Arrival is what an agent needs to know at the start of a conversation, or when
// its memory of it has been cut short. The most important section comes first.
func (c *Conversation) Arrival(ctx context.Context) (sections []string, err error) {
	var others []string
	for _, d := range c.flights {
		free := !d.rec.flight.Shipped && d.home.Root == c.Repo.Root && d.loop.Owner.Vacant() && d.gate() == ""
		switch {
		case c.owns(d):
			sections = append(d.situation(ctx, d.heading()), sections...)
		case free && len(sections) == 0:
			sections = d.situation(ctx, fmt.Sprintf("steer: %s is in flight in this checkout: %s (%s).\nIf the user wants it continued, %s\n",
				d.id, text.Line(d.task.Title), d.task.Path, d.nextStep()))
		case d.gate() != "":
			others = append(others, fmt.Sprintf("- %s waits for a human at %s: %s\n", d.id, gateName(d.gate()), text.Line(d.task.Title)))
		default:
			others = append(others, fmt.Sprintf("- %s is being worked on elsewhere; leave it unless the user hands it to you: %s\n", d.id, text.Line(d.task.Title)))
		}
	}
	if len(sections) == 0 {
		general := "steer governs this repository's tasks; follow the ship-tasks skill to work on one. This conversation has no task, and other work needs none.\n"
		if next, err := c.Next(ctx); err == nil {
			general += fmt.Sprintf("Next in the backlog: %s, %s.\n", next.ID, text.Line(next.Title))
		}
		sections = []string{general}
	}
	if len(others) > 0 {
		sections = append(sections, "In flight:\n"+strings.Join(others, ""))
	}
	return sections, nil
}

// Reminder is the head of Arrival, for a client that does not say when it compacts.
func (c *Conversation) Reminder() (sections []string) {
	for _, d := range c.flights {
		if c.owns(d) {
			sections = append(sections, d.heading())
		}
	}
	return sections
}

func (d *docket) heading() string {
	head := fmt.Sprintf("steer: your task is %s: %s\nIt is %s; its text is in %s.\n", d.id, text.Line(d.task.Title), d.card.Status, d.task.Path)
	if d.gate() != "" {
		return head + fmt.Sprintf("It waits for a human at %s. Change nothing; the user runs `steer review` in their own terminal.\n", gateName(d.gate()))
	}
	return head + "next: " + d.nextStep() + "\n" + d.wayOut() + "\n"
}

// situation is the task's last failure, its contract, and why it came back.
func (d *docket) situation(ctx context.Context, heading string) []string {
	sections := []string{heading}
	if failure := d.lastFailure(ctx); failure != "" {
		sections = append(sections, "Last failure:\n"+failure)
	}
	contract := d.loop.Contract
	terms := fmt.Sprintf("Contract: only `%s` verifies it, and only a human's signature makes it done.\nBoundary: %s. Failed submissions in a row: %d of %d.\nDone when:\n",
		contract.Verifier, contract.Boundary, d.loop.Failures, contract.Budget.Failures)
	var done strings.Builder
	for _, c := range d.task.Criteria {
		fmt.Fprintf(&done, "- %s: %s (%s)\n", c.ID, text.Line(c.Text), text.Line(cmp.Or(strings.Join(c.Tests, ", "), c.Manual, "no test named")))
	}
	sections = append(sections, terms+"- the project's checks pass\n"+done.String())
	if n := len(d.rec.reasons); n > 0 {
		sections = append(sections, "Why it came back last time: "+text.Line(d.rec.reasons[n-1])+"\n")
	}
	return append(sections, d.recalledOnArrival(ctx)...)
}

// lastFailure prefers the check of the files as they are to that of the last submission.
func (d *docket) lastFailure(ctx context.Context) string {
	if d.gate() != "" {
		return ""
	}
	s, _ := d.look(ctx) // the rest is worth saying without it
	if s.found == nil && d.rec.inFlight(d.rec.evidence) {
		s.found, _ = body[evidence.Evidence](ctx, d.Ledger, d.rec.evidence)
	}
	if s.found != nil && s.found.Result != evidence.Pass {
		return s.found.Summary()
	}
	if len(d.rec.problems) > 0 {
		return "The review was refused: " + text.Line(strings.Join(d.rec.problems, "; ")) + "\n"
	}
	return ""
}

// Decision returns the one command that would sign what the user has just said
// in words, or "" if nothing waits. The conversation's own task comes first.
func (c *Conversation) Decision(approves bool) string {
	var waiting []string
	for _, d := range c.flights {
		if d.gate() != "" && c.owns(d) {
			waiting = []string{d.id}
			break
		} else if d.gate() != "" {
			waiting = append(waiting, d.id)
		}
	}
	switch {
	case len(waiting) == 0 || c.lent():
		return ""
	case len(c.Policy.Chain) == 0:
		return "steer approver add NAME && steer review"
	case len(waiting) > 1:
		return "steer review"
	case approves:
		return "steer approve " + waiting[0]
	}
	return "steer reject " + waiting[0] + ` --reason "…"`
}
