package chip

import (
	"fmt"
	"maps"
	"slices"
)

// Blueprint is a skill's state machine. Its gates and invariants are prose, and are not evaluated.
type Blueprint struct {
	Schema      string           `json:"$schema"`
	ID          string           `json:"id"`
	Name        string           `json:"name"`
	Description string           `json:"description"`
	Entry       string           `json:"entry_state"`
	States      map[string]State `json:"states"`
	Terminals   map[string]State `json:"terminal_states"`
	Transitions []Transition     `json:"transitions"`
}

// State is a state of a blueprint.
type State struct {
	Description string `json:"description,omitempty"`
}

// Transition is a move between two.
type Transition struct {
	From    string `json:"from"`
	To      string `json:"to"`
	Trigger string `json:"trigger"`
}

// Names returns the states: the entry, those that it leads to, nearest first,
// and then the rest.
func (b Blueprint) Names() []string {
	next, _ := b.edges()
	order, seen := spread(next, b.Entry)
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(b.States)), slices.Sorted(maps.Keys(b.Terminals))) {
		if !seen[name] {
			order, seen[name] = append(order, name), true
		}
	}
	return order
}

func (b Blueprint) edges() (next, previous map[string][]string) {
	next, previous = map[string][]string{}, map[string][]string{}
	for _, t := range b.Transitions {
		next[t.From], previous[t.To] = append(next[t.From], t.To), append(previous[t.To], t.From)
	}
	return next, previous
}

// spread returns all that can be reached from starts, breadth first.
func spread(edges map[string][]string, starts ...string) (order []string, seen map[string]bool) {
	seen = map[string]bool{}
	for queue := slices.Clone(starts); len(queue) > 0; queue = queue[1:] {
		if name := queue[0]; !seen[name] {
			order, seen[name], queue = append(order, name), true, append(queue, edges[name]...)
		}
	}
	return order, seen
}

// Deadlock explores every state that can be reached, as TLC does, and returns a
// shortest path to one that is not terminal and has no way out; nil if there is none.
func (b Blueprint) Deadlock() (path []string) {
	next, _ := b.edges()
	order, _ := spread(next, b.Entry)
	before := map[string]string{}
	for _, name := range order {
		if _, terminal := b.Terminals[name]; !terminal && len(next[name]) == 0 {
			for ; name != b.Entry; name = before[name] {
				path = append(path, name)
			}
			path = append(path, b.Entry)
			slices.Reverse(path)
			return path
		}
		for _, to := range next[name] {
			if _, seen := before[to]; !seen {
				before[to] = name
			}
		}
	}
	return nil
}

// Check is the deadlock check. It passes if every state can be reached, and
// a terminal state can be reached from every state.
func (b Blueprint) Check() (findings []string) {
	next, previous := b.edges()
	_, reached := spread(next, b.Entry)
	_, finishes := spread(previous, slices.Collect(maps.Keys(b.Terminals))...)
	say := func(format string, args ...any) { findings = append(findings, fmt.Sprintf(format, args...)) }
	for _, name := range b.Names() {
		_, declared := b.States[name]
		_, terminal := b.Terminals[name]
		switch {
		case !declared && !terminal:
			say("the state %q is not declared", name)
		case !reached[name]:
			say("the state %q cannot be reached from the entry", name)
		case !terminal && len(next[name]) == 0:
			say("deadlock: the state %q is not terminal, and has no way out", name)
		case !finishes[name]:
			say("deadlock: no path from the state %q ends in a terminal state", name)
		}
	}
	return findings
}
