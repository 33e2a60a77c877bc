package loop

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"steersman/internal/evidence"
	"steersman/internal/text"
)

// Move is a change of altitude.
type Move string

// The moves.
const (
	Stay  Move = "stay"  // carry on
	Down  Move = "down"  // get closer to the facts
	Up    Move = "up"    // rethink the approach
	Stack Move = "stack" // give independent parts to child loops
	Stop  Move = "stop"  // finish, wait or hand back
)

// Moves lists them.
var Moves = []Move{Stay, Down, Up, Stack, Stop}

// Advice is the governor's answer.
type Advice struct {
	Move   Move   `json:"move"`
	Reason string `json:"reason"`
	Next   string `json:"next"`
}

const newStrategy = `steer loop move up --strategy NAME --expect "what you will see if it is right"`

const untouched = "no file has changed, and the verifier passed at the start too"

// WayOut is the honest end of work that cannot be done.
func (l *Loop) WayOut(id string) string {
	switch {
	case l.Origin == nil:
		return "`steer task handback " + id + " --reason R`"
	case l.Lease != nil:
		return "`steer loop report " + id + " --summary \"what is in the way\"`"
	}
	return "`steer loop close " + id + " --handback --reason R`"
}

// noStay says why the loop may not carry on as it is, or is "".
func (l *Loop) noStay(now time.Time) string {
	switch c := &l.Course; {
	case l.SpentAt(now) != "":
		return fmt.Sprintf("the budget of %s is spent", l.SpentAt(now))
	case l.Capped(now):
		return fmt.Sprintf("the strategy %q has had %s, and its cap is %d (S5)",
			c.Strategy().Name, l.stalled(now), l.Contract.Budget.NoProgressCap())
	case c.Returns >= 2:
		return "the files have twice come back to a state that had already failed (S6)"
	case c.Stuck != nil:
		return c.Stuck.String()
	}
	return ""
}

func (l *Loop) stalled(now time.Time) string {
	switch n := l.Deficient(now); l.Contract.Model {
	case Maintenance:
		return text.Count(n, "window") + " without a healthy check"
	case EventWait:
		return text.Count(n, "check") + " with a dead sensor"
	case Information:
		return text.Count(n, "check") + " that settled nothing"
	default:
		return text.Count(n, "check") + " with no new best"
	}
}

// Paused says why the files should be left alone until the agent has changed course, or is "".
func (l *Loop) Paused(now time.Time) string {
	if l.Origin == nil || l.Green() || l.Contract.Model == Maintenance || !l.Capped(now) && l.SpentAt(now) == "" {
		return ""
	}
	return l.noStay(now)
}

// Health is healthy, watch, unhealthy or, where the gap is not measured, unknown.
func (l *Loop) Health(now time.Time) string {
	switch r := l.Course.Latest(); {
	case r == nil || r.Gap == nil || l.Deficient(now) > l.Course.Strategy().Deficient:
		return "unknown"
	case l.Capped(now):
		return "unhealthy"
	case l.Deficient(now) > 0 || l.Course.Stuck != nil:
		return "watch"
	}
	return "healthy"
}

// Advise chooses the next move from the record. It does not look at the files,
// so it speaks of the work as it was last checked.
func (l *Loop) Advise(id string, now time.Time) Advice {
	if a, settled := l.standstill(id, now); settled {
		return a
	}
	r, check, out := cmp.Or(l.Course.Latest(), &Reading{}), "`steer loop check "+id+"`", l.WayOut(id)
	switch refused := l.noStay(now); {
	case l.SpentAt(now) != "" || l.Exhausted(now):
		next := out
		if l.Origin != nil && l.Lease == nil {
			next += ", or ask the owner for more with `steer loop amend " + id + " --reason R` and the new limit"
		}
		return Advice{Stop, refused + "; that shows neither success nor that it cannot be done", next}
	case len(r.Outside) > 0:
		return Advice{Stop, "files outside the scope have changed (S8): " + strings.Join(r.Outside, ", "),
			"undo that, or ask the owner: `steer loop amend " + id + " --scope PATH --reason R`"}
	case refused != "":
		next := "take another approach, and say so: `" + newStrategy + "`"
		if tried := max(len(l.Course.Strategies), 1); tried <= len(l.Contract.Fallbacks) {
			next += "; the next approved fallback is: " + l.Contract.Fallbacks[tried-1]
		}
		return Advice{Up, refused, next + ". If there is none: " + out}
	case r.Result == evidence.Inconclusive:
		return Advice{Down, "the check settles nothing: " + r.Cause, "mend that first, then " + check}
	case l.Course.Returns > 0 && !r.Good:
		return Advice{Down, "the files are back at a state that had already failed (S6)", "find out why both versions fail before you edit again, then " + check}
	case l.Deficient(now) >= max(l.Contract.Budget.NoProgressCap()-1, 1):
		return Advice{Down, l.stalled(now) + " (S5)", "read the failure and reproduce it in the smallest case before you edit again, then " + check}
	case len(l.Children) > 0:
		return Advice{Stack, text.Count(len(l.Children), "child loop") + " open", "admit each report with `steer loop close " + l.Children[0].ID + "`"}
	case l.Contract.Variety.Demanding() && l.Lease == nil && r.failing() > 1:
		return Advice{Stack, fmt.Sprintf("%d criteria fail, and each has a verifier of its own", r.failing()),
			"if they touch different files: `steer loop spawn GOAL --verify CMD --scope PATH --owner NAME` for each; if not, take them in turn"}
	case l.Contract.Model == EventWait:
		return Advice{Stay, "the sensor is live, and the event has not come", "`steer loop wait " + id + " --for 10m`, then " + check}
	case l.Contract.Model == Maintenance && r.Result == evidence.Pass && l.Deficient(now) == 0:
		return Advice{Stay, "it is within its limits", fmt.Sprintf("%s again within %s", check, l.Contract.Window)}
	}
	return Advice{Stay, l.trend(now), "carry on, then " + check}
}

func (r *Reading) failing() (n int) {
	for _, f := range r.Criteria {
		if f.Result == evidence.Fail {
			n++
		}
	}
	return n
}

func (l *Loop) trend(now time.Time) string {
	switch r := l.Course.Latest(); {
	case r == nil || r.Gap == nil:
		return "the gap has not been measured yet"
	case l.Untouched():
		return untouched
	case r.Baseline:
		return "the gap was " + Number(*r.Gap) + " at the start"
	case r.Good && l.Deficient(now) == 0:
		return "that was progress, and the gap is " + Number(*r.Gap)
	default:
		return "the gap is " + Number(*r.Gap) + ", after " + l.stalled(now)
	}
}

// standstill is the advice for a loop in which there is no work to steer.
func (l *Loop) standstill(id string, now time.Time) (Advice, bool) {
	r := cmp.Or(l.Course.Latest(), &Reading{})
	passed := r.Result == evidence.Pass && (l.Origin == nil || l.Green()) && l.Contract.Model != Maintenance && len(l.Children) == 0 && !l.Untouched()
	var a Advice
	switch {
	case !l.Open():
		a = Advice{Stop, "the loop is " + string(l.State), "nothing"}
	case l.State == Designing:
		a = Advice{Down, l.Frozen(), l.thaw(id)}
	case l.Frozen() != "":
		a = Advice{Stop, l.Frozen(), l.thaw(id)}
	case l.Waiting() && !l.Overdue(now):
		a = Advice{Stop, "the loop waits on " + l.Wait.String(), "end your turn; " + l.awakening(id)}
	case passed && l.Origin == nil:
		a = Advice{Stop, "the checks pass", "steer task submit " + id}
	case passed && l.Lease != nil:
		a = Advice{Stop, "the verifier passes", "steer loop report " + id + ` --summary "what you did"`}
	case passed && len(l.Due()) > 0 && l.Decided != nil && l.Decided.Status == Rejected:
		a = Advice{Up, fmt.Sprintf("the verifier passes, and %s has rejected the work: %s", l.Decided.Approver, l.Decided.Reason),
			"change it, then `steer loop check " + id + "`; or " + l.WayOut(id)}
	case passed && l.Contract.Model != EventWait && slices.Contains(l.Course.Tried, short(r.Tree)):
		a = Advice{Stop, "DONE is verified, but these very files have failed too: unless something outside them has changed, the verifier is flaky", "steer loop close " + id}
	case passed:
		a = Advice{Stop, "DONE is verified", "steer loop close " + id}
	}
	return a, a.Move != ""
}

func (l *Loop) awakening(id string) string {
	switch {
	case l.WaitsFor() == ForVerdict:
		return "the owner runs `steer review` in their own terminal"
	case l.WaitsFor() == ForAdmission:
		return "the parent's lead runs `steer loop close " + id + "`"
	case l.State == WaitingHuman:
		return "the user's next message resumes it, as does `steer loop resume " + id + " --answer TEXT`"
	case l.State == WaitingEvent && l.Wait.Probe == "":
		return "`steer loop resume " + id + " --event NAME` says that it has come"
	}
	return "the next check or prompt finds it over. To be woken then, first run `steer loop resume " + id + " --block` in the background"
}

func (w Wait) String() string {
	if w.Until.IsZero() {
		return w.On
	}
	return w.On + ", until " + w.Until.UTC().Format(time.RFC3339)
}
