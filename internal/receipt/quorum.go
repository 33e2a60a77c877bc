package receipt

import (
	"fmt"

	"steersman/internal/git"
	"steersman/internal/policy"
	"steersman/internal/verdict"
)

// Demand returns the quorums that a statement is held to. A nil one demands none.
type Demand func(verdict.Statement) policy.Quorums

// Demand holds the verdicts in r, on a task of these modules, to the policy that
// each names or, if that is older, to the chain's version at index since.
func (r *Receipt) Demand(chain policy.Chain, since int, modules ...string) Demand {
	return func(s verdict.Statement) policy.Quorums {
		return chain.Quorums(s.Subject[KeyPolicy], since).For(modules, Paths(r.Changes[s.Subject[KeyChange]]))
	}
}

// Paths lists the files that changes touch, under their old names too.
func Paths(changes []git.Change) (paths []string) {
	for _, c := range changes {
		if paths = append(paths, c.Path); c.From != "" {
			paths = append(paths, c.From)
		}
	}
	return paths
}

// question is what two approvals must have in common in order to add up.
func question(s verdict.Statement) string {
	return fmt.Sprintf("%s %q", s.Kind, []string{s.Subject[KeyText], s.Subject[KeyChange], s.Subject[KeyStatus], s.Subject[KeyFinding]})
}

// Partial returns the approvals of the same thing as s that still lack others.
func (st Standing) Partial(s verdict.Statement) []verdict.Verdict { return st.partial[question(s)] }

// tally takes in a valid verdict, and reports whether it has effect: a rejection
// has, and so has the approval that completes its quorums.
func (st *Standing) tally(v verdict.Verdict, s verdict.Statement, demand Demand) bool {
	if s.Decision != verdict.Approved || demand == nil {
		st.partial, st.Short = nil, nil
		return true
	}
	signed := append(st.Partial(s), v)
	lacks := demand(s).Lacks(signed)
	if lacks == "" {
		if delete(st.partial, question(s)); s.Kind == verdict.Override {
			st.partial = nil // what was begun before it is about another state of things
		}
		if len(st.partial) == 0 {
			st.Short = nil
		}
		return true
	}
	if st.partial == nil {
		st.partial = map[string][]verdict.Verdict{}
	}
	st.partial[question(s)], st.Short = signed, fmt.Errorf("%s signed, and %s", s.Approver, lacks)
	return false
}
