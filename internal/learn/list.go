package learn

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"steersman/internal/ledger"
	"steersman/internal/matter"
	"steersman/internal/verdict"
)

// Status is a rung of the ladder from one failure to a rule.
type Status string

// The rungs, in the order in which they are listed.
const (
	Proposed Status = "proposed"
	Promoted Status = "promoted"
	Observed Status = "observation"
	Rejected Status = "rejected"
	Retired  Status = "retired"
)

// Learning is all that is known under one name.
type Learning struct {
	Name    string        `json:"name"`
	Status  Status        `json:"status"`
	Seen    []Observation `json:"seen"`
	Rule    *Proposal     `json:"rule,omitempty"`     // in force
	Open    *Proposal     `json:"proposal,omitempty"` // it waits for a verdict
	Matter  string        `json:"matter,omitempty"`   // which is that one's id in the inbox
	History []Decision    `json:"history"`
}

// Decision is a verdict that changed what is in force.
type Decision struct {
	Action   Action           `json:"action"`
	Decision verdict.Decision `json:"decision"`
	Approver string           `json:"approver"`
	Reason   string           `json:"reason"`
	Time     time.Time        `json:"time"`
}

// List returns every learning: what waits first, then what is in force.
func (s School) List(ctx context.Context) ([]*Learning, error) {
	book, dossiers, err := s.book(ctx)
	if err != nil {
		return nil, err
	}
	all, byName := []*Learning{}, map[string]*Learning{}
	at := func(name string, status Status) *Learning {
		if byName[name] == nil {
			byName[name] = &Learning{Name: name, Seen: []Observation{}, History: []Decision{}}
			all = append(all, byName[name])
		}
		byName[name].Status = status
		return byName[name]
	}
	if s.Ledger != nil {
		classes, err := ledger.Fold(ctx, s.Ledger, "sightings 1", classPrefix, reduceSightings)
		if err != nil {
			return nil, err
		}
		for path, seen := range classes {
			l := at(strings.TrimPrefix(path, classPrefix), Observed)
			for _, one := range *seen {
				l.Seen = append(l.Seen, one.Observation)
			}
		}
	}
	for path, d := range dossiers {
		l := at(strings.TrimPrefix(path, rulePrefix), Rejected)
		if l.Open = d.Open; d.Open != nil {
			l.Matter = matter.ID(matter.Rule, l.Name)
		}
	}
	for _, signed := range book {
		v, _ := signed.Verdict.Read() // it is genuine
		l := at(signed.Proposal.Name, Retired)
		l.History = append(l.History, Decision{signed.Proposal.Action, v.Decision, v.Approver, v.Reason, v.Time})
	}
	for _, signed := range book.InForce(s.Policy.Chain) {
		at(signed.Proposal.Name, Promoted).Rule = &signed.Proposal
	}
	order := []Status{Proposed, Promoted, Observed, Rejected, Retired}
	for _, l := range all {
		if l.Open != nil && l.Rule == nil {
			l.Status = Proposed
		}
	}
	slices.SortFunc(all, func(a, b *Learning) int {
		return cmp.Or(slices.Index(order, a.Status)-slices.Index(order, b.Status), strings.Compare(a.Name, b.Name))
	})
	return all, nil
}
