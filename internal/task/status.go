package task

import (
	"slices"
	"strings"

	"steersman/internal/fault"
)

// Status is where a task stands.
type Status string

// The lifecycle, then the ways off it.
const (
	Draft            Status = "draft"
	ReadyToImplement Status = "ready_to_implement"
	Implementing     Status = "implementing"
	ReadyToReview    Status = "ready_to_review"
	Reviewing        Status = "reviewing"
	ReadyToTest      Status = "ready_to_test"
	Testing          Status = "testing"
	Done             Status = "done"
	OnHold           Status = "on_hold"
	Closed           Status = "closed"

	// Two more ways to be closed, which CyberOS writes.
	CannotReproduce Status = "cannot_reproduce"
	Duplicate       Status = "duplicate"
)

// Statuses lists every status, in the order of the lifecycle.
var Statuses = []Status{
	Draft, ReadyToImplement, Implementing, ReadyToReview, Reviewing, ReadyToTest, Testing, Done,
	OnHold, Closed, CannotReproduce, Duplicate,
}

// ParseStatus reads a status in any letter case, with spaces or hyphens for its
// underscores, or one of the older words for it.
func ParseStatus(s string) (Status, error) {
	if status, ok := statusOf(s); ok {
		return status, nil
	}
	words := make([]string, slices.Index(Statuses, Closed)+1)
	for i := range words {
		words[i] = string(Statuses[i])
	}
	return "", fault.Input("%q is not a status; use one of %s", s, strings.Join(words, ", "))
}

func statusOf(s string) (Status, bool) {
	if slices.Contains(Statuses, Status(s)) {
		return Status(s), true
	}
	word := strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(s)), " ", "_"), "-", "_")
	switch word {
	case "in_review", "audited", "accepted":
		return ReadyToImplement, true
	case "building", "in_progress":
		return Implementing, true
	case "shipped":
		return Done, true
	case "deferred":
		return OnHold, true
	case "rejected", "superseded":
		return Closed, true
	}
	return Status(word), slices.Contains(Statuses, Status(word))
}

// InFlight reports whether work has started and is not yet accepted.
func (s Status) InFlight() bool {
	return s == Implementing || s == ReadyToReview || s == Reviewing || s == ReadyToTest || s == Testing
}

// PastGate reports whether only a human's verdict can have led to s.
func (s Status) PastGate() bool { return s == ReadyToTest || s == Testing || s == Done }

// Mover is the authority on which a status changes.
type Mover int

// The movers.
const (
	ByAudit     Mover = iota // a passed `task audit`
	ByAgent                  // whoever does the work
	ByVerdict                // a human's signed approval at a gate
	ByRouteBack              // a rejection, a failed check, a handback or the breaker
	ByOverride               // a human's signed `task set`
)

// forward is the transition table: the one step ahead from each status, who
// takes it, and how.
var forward = []struct {
	from, to Status
	by       Mover
	route    string
}{
	{Draft, ReadyToImplement, ByAudit, "steer task audit ID"},
	{ReadyToImplement, Implementing, ByAgent, "steer task start ID"},
	{Implementing, ReadyToReview, ByAgent, "steer task submit ID"},
	{ReadyToReview, Reviewing, ByAgent, "steer task submit ID"},
	{Reviewing, ReadyToTest, ByVerdict, "an approver runs `steer review ID`, then `steer approve ID`"},
	{ReadyToTest, Testing, ByAgent, "steer ship ID"},
	{Testing, Done, ByVerdict, "an approver runs `steer review ID`, then `steer approve ID`"},
}

// CheckMove says whether by may move a task between two statuses. Besides the
// steps forward, a task in flight can be routed back to ready_to_implement (or
// to draft, if its text was at fault), and an override goes anywhere.
func CheckMove(from, to Status, by Mover) error {
	for _, s := range []Status{from, to} {
		if !slices.Contains(Statuses, s) {
			return fault.Input("%q is not a status", s)
		}
	}
	if by == ByOverride && from != to || by == ByRouteBack && from.InFlight() && (to == ReadyToImplement || to == Draft) {
		return nil
	}
	refusal := fault.Refuse("a task cannot go from %s to %s without an approver's override", from, to).
		Next("an approver runs `steer task set ID %s --reason R`", to)
	for _, step := range forward {
		switch {
		case step.from != from:
		case step.to == to && step.by == by:
			return nil
		case from == to:
			return fault.Refuse("the task is already %s", to).Next("%s", step.route)
		case step.to == to:
			needs := map[Mover]string{ByAudit: "a passed audit", ByAgent: "the work itself", ByVerdict: "a human's verdict"}
			return fault.Refuse("only %s takes a task from %s to %s", needs[step.by], from, to).Next("%s", step.route)
		case from.InFlight() && (to == ReadyToImplement || to == Draft):
			return fault.Refuse("the task is %s, and returns to %s only by being routed back", from, to).
				Next("steer task handback ID --reason R")
		case slices.Index(Statuses, to) > slices.Index(Statuses, from) && (to.InFlight() || to == Done):
			return fault.Refuse("a task cannot go from %s to %s: %s comes next", from, to, step.to).Next("%s", step.route)
		}
	}
	if from == to {
		return fault.Refuse("the task is already %s", to).Next("steer task list")
	}
	return refusal
}

// OffRamp reports whether s is one of the ways off the lifecycle, which only a human takes.
func (s Status) OffRamp() bool { return slices.Index(Statuses, s) > slices.Index(Statuses, Done) }
