package ship

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/loop"
	"steersman/internal/matter"
	"steersman/internal/policy"
	"steersman/internal/rubric"
	"steersman/internal/task"
	"steersman/internal/verdict"
)

// Details is one task in full.
type Details struct {
	Card
	Waiting  verdict.Kind     `json:"waiting,omitempty"`
	Clauses  []task.Clause    `json:"clauses"`
	Criteria []task.Criterion `json:"criteria"`
	Loop     *loop.Loop       `json:"loop,omitempty"` // while it is in flight
	History  []Event          `json:"history"`
	Text     string           `json:"-"`
}

// Show returns a task with its history.
func (p *Project) Show(ctx context.Context, id string) (*Details, error) {
	d, err := p.open(ctx, id)
	if err != nil {
		return nil, err
	}
	details := &Details{
		Card: d.card, Waiting: d.gate(), Text: d.task.Text, History: append([]Event{}, d.rec.history...),
		Clauses: append([]task.Clause{}, d.task.Clauses...), Criteria: append([]task.Criterion{}, d.task.Criteria...),
	}
	if d.rec.Flying {
		details.Loop = &d.loop
	}
	return details, nil
}

// Audited is a task's audit, and where it left the task.
type Audited struct {
	Card
	rubric.Report
}

// Outcome refuses a task that is not fit.
func (a *Audited) Outcome() error {
	switch a.Verdict {
	case rubric.Pass:
		return nil
	case rubric.NeedsHuman:
		return fault.Wait("the audit of %s needs a human's judgment", a.ID).Next("steer task set %s ready_to_implement --reason R", a.ID)
	}
	return fault.Refuse("%s does not pass its audit", a.ID).Next("edit %s, and run `steer task audit %s` again", a.Path, a.ID)
}

// Audit judges a task's text. A draft that passes is ready to implement.
func (p *Project) Audit(ctx context.Context, id string) (*Audited, error) {
	d, err := p.open(ctx, id)
	if err != nil {
		return nil, err
	}
	all, _, err := p.tasks(d.home).List()
	if err != nil {
		return nil, err
	}
	report := task.Audit(d.task, all)
	if report.Verdict != rubric.Pass || d.card.Status != task.Draft {
		return &Audited{d.card, report}, nil
	}
	if p.Ledger != nil {
		err := d.transact(ctx, func() error { return d.move(task.ReadyToImplement, task.ByAudit, "its audit passed") })
		if err != nil {
			return nil, err
		}
	}
	u := d.update(task.ReadyToImplement)
	if err := p.tasks(d.home).Update(d.id, u); err != nil {
		return nil, err
	}
	err = d.readTask(ctx)
	return &Audited{d.card, report}, err
}

// Flight is a task that has been started and is not over.
type Flight struct {
	Card
	Waiting verdict.Kind `json:"waiting,omitempty"`
	Next    string       `json:"next"`
}

// Overview is what a person or an agent needs to know on arrival.
type Overview struct {
	Counts   map[task.Status]int `json:"counts"`
	Inbox    []Flight            `json:"inbox"`     // what waits for a human, oldest first
	InFlight []Flight            `json:"in_flight"` // the rest of what has been started
	Unbacked []Card              `json:"unbacked"`
	Next     *Card               `json:"next"`
	Problems []task.Problem      `json:"problems"`
}

// Tally writes the counts in the order of the statuses: "2 draft, 1 done".
func (o *Overview) Tally() string {
	var counts []string
	for _, status := range task.Statuses {
		if n := o.Counts[status]; n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, status))
		}
	}
	return strings.Join(counts, ", ")
}

// Overview reads it.
func (p *Project) Overview(ctx context.Context) (*Overview, error) {
	b, err := p.Board(ctx)
	if err != nil {
		return nil, err
	}
	return p.OverviewOf(ctx, b)
}

// OverviewOf is Overview for a caller that has read the board.
func (p *Project) OverviewOf(ctx context.Context, b *Board) (*Overview, error) {
	o := &Overview{Counts: map[task.Status]int{}, Inbox: []Flight{}, InFlight: []Flight{}, Unbacked: []Card{}, Problems: b.Problems}
	for _, id := range b.flying() {
		d, err := p.open(ctx, id)
		switch {
		case fault.KindOf(err) == fault.Broken:
			return nil, err
		case err != nil:
			o.Problems = append(o.Problems, task.Problem{Path: id, Message: "it is in flight, but " + err.Error()})
		case d.gate() != "":
			o.Inbox = append(o.Inbox, Flight{d.card, d.gate(), "steer review " + id})
		default:
			o.InFlight = append(o.InFlight, Flight{Card: d.card, Next: d.onward()})
		}
	}
	for _, c := range b.Tasks {
		o.Counts[c.Status]++
		if c.Unbacked {
			o.Unbacked = append(o.Unbacked, c)
		}
		if c.NeedsDecision {
			o.Inbox = append(o.Inbox, Flight{c, verdict.Override, "steer review " + c.ID})
		}
	}
	if ready := b.ready(); len(ready) > 0 {
		o.Next = &ready[0]
	}
	return o, nil
}

// Awaits says what the flight waits for, in words.
func (f Flight) Awaits() string { return cmp.Or(gateName(f.Waiting), matter.Awaits(f.Waiting)) }

// PolicyEdit is the inbox's entry for an unsigned change to the policy.
func PolicyEdit(id string) Flight {
	return Flight{Card{ID: id, Title: "a change to " + policy.File, Path: policy.File, DependsOn: []string{}}, verdict.Policy, "steer review " + id}
}
