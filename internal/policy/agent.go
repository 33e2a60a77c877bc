package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"steersman/internal/fault"
	"steersman/internal/sandbox"
)

// Agent is the agent section of steer.yaml: what an agent gets beyond what the
// sandbox section gives every command. Checks get none of it.
type Agent struct {
	sandbox.Grants `yaml:",inline"`
	// Turns is the most tool calls in one attempt of a client that steer knows.
	Turns int `yaml:"turns,omitempty"`
	// Patience is how long to wait out a rate limit or an outage.
	Patience string `yaml:"patience,omitempty"`
}

const (
	defaultTurns    = 500
	defaultPatience = 6 * time.Hour // subscriptions' limits run for five
)

// MostTurns returns the budget of turns.
func (a Agent) MostTurns() int { return cmp.Or(a.Turns, defaultTurns) }

// LongestWait returns how long to wait out a rate limit or an outage.
func (a Agent) LongestWait() time.Duration {
	wait, err := time.ParseDuration(strings.ReplaceAll(a.Patience, " ", ""))
	if err != nil { // Validate names a bad one
		return defaultPatience
	}
	return wait
}

// Validate names every entry that cannot be understood.
func (a Agent) Validate() error {
	var problems []error
	if err := a.Grants.Validate(); err != nil {
		problems = append(problems, errors.New(strings.ReplaceAll(err.Error(), "sandbox.", "agent.")))
	}
	if a.Turns < 0 {
		problems = append(problems, fmt.Errorf("agent.turns: %d is below zero", a.Turns))
	}
	if wait, err := time.ParseDuration(strings.ReplaceAll(a.Patience, " ", "")); a.Patience != "" && (err != nil || wait < 0) {
		problems = append(problems, fmt.Errorf("agent.patience: %q is not a time such as 20m or 6h", a.Patience))
	}
	if err := errors.Join(problems...); err != nil {
		return fault.Input("%w", err)
	}
	return nil
}

// With returns a with the grants of b added, and the limits that b sets in place of its own.
func (a Agent) With(b Agent) Agent {
	return Agent{
		Grants: sandbox.Grants{
			Hosts: slices.Concat(a.Hosts, b.Hosts), Services: slices.Concat(a.Services, b.Services), Env: slices.Concat(a.Env, b.Env),
			Read: slices.Concat(a.Read, b.Read), Write: slices.Concat(a.Write, b.Write),
			Limits: sandbox.Limits{
				Time: cmp.Or(b.Limits.Time, a.Limits.Time), Memory: cmp.Or(b.Limits.Memory, a.Limits.Memory),
				Processes: cmp.Or(b.Limits.Processes, a.Limits.Processes), Output: cmp.Or(b.Limits.Output, a.Limits.Output),
			},
		},
		Turns: cmp.Or(b.Turns, a.Turns), Patience: cmp.Or(b.Patience, a.Patience),
	}
}

// ForAgent returns all that the policy gives an agent. The limits of the sandbox
// section are those of one command, and do not bind a whole attempt.
func (p *Policy) ForAgent() Agent {
	shared := p.Sandbox
	shared.Limits = sandbox.Limits{}
	return Agent{Grants: shared}.With(p.Agent)
}
