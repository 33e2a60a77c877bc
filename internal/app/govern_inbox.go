package app

import (
	"context"
	"fmt"
	"strings"

	"steersman/internal/exod"
	"steersman/internal/fault"
	"steersman/internal/govern"
	"steersman/internal/ship"
	"steersman/internal/verdict"
)

func runCard(id, principal, perk string) ship.Card {
	return ship.Card{ID: id, Title: perk + " for " + principal, DependsOn: []string{}}
}

// waitingRuns is the inbox's entries for destructive runs.
func waitingRuns(ctx context.Context, p *ship.Project) (flights []ship.Flight, err error) {
	if p.Ledger == nil {
		return nil, nil
	}
	waiting, err := govern.Inbox(ctx, p.Ledger)
	for _, w := range waiting {
		flights = append(flights, ship.Flight{Card: runCard(w.Run, w.Principal, w.Perk), Waiting: verdict.Run, Next: "steer review " + w.Run})
	}
	return flights, err
}

func runRequest(ctx context.Context, p *ship.Project, id string) (*govern.Request, error) {
	if p.Ledger == nil {
		return nil, fault.Input("%w %s", govern.ErrNoRun, id)
	}
	return govern.ReadRequest(ctx, p.Ledger, &exod.Exod{Dir: exodDir()}, id)
}

// decideRun shows a run to the human, and has them sign a decision. With none
// given it asks for one, and returns nil if they leave it for later.
func decideRun(ctx context.Context, p *ship.Project, id string, decision verdict.Decision, reason string) (*ship.Progress, error) {
	q, err := runRequest(ctx, p, id)
	if err != nil {
		return nil, err
	}
	person := p.Desk.Person
	person.Show("\n" + q.Text() + "\n")
	for decision == "" || decision == verdict.Rejected && strings.TrimSpace(reason) == "" {
		if decision != "" {
			if reason, err = person.Ask("What is wrong, in one sentence? "); err != nil {
				return nil, err
			}
			continue
		}
		answer, err := person.Ask("Approve this run? [y]es, [r]eject, [l]ater: ")
		switch strings.ToLower(answer) {
		case "y", "yes":
			if q.Stale == "" {
				decision = verdict.Approved
			}
		case "r", "reject", "n", "no":
			decision = verdict.Rejected
		case "", "l", "later":
			return nil, err
		}
	}
	if err := q.Decide(ctx, p.Policy, p.Desk, decision, reason); err != nil {
		return nil, err
	}
	said := fmt.Sprintf("Run %s is %s.", id, decision)
	if decision == verdict.Approved {
		said += " It starts when its caller repeats the command."
	}
	return &ship.Progress{Card: runCard(id, q.Principal, q.Skill+"/"+q.Perk), Said: said}, nil
}
