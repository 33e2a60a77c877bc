package loop

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// The statuses of a Decision.
const (
	Accepted = "accepted"
	Rejected = "rejected"
)

// Note is one line of a loop's story.
type Note struct {
	At   time.Time `json:"at"`
	Text string    `json:"text"`
}

const keptNotes = 10

// Mode is how much a closeout ends.
type Mode string

// The modes, narrowest first.
const (
	Checkpoint Mode = "checkpoint" // one unit of work; the loop goes on
	Handoff    Mode = "handoff"    // the present lead
	Workstream Mode = "workstream" // one child
	Program    Mode = "program"    // the loop, and all that it began
)

// Closeout is the record of one.
type Closeout struct {
	Mode      Mode      `json:"mode"`
	Tree      string    `json:"tree"`
	Summary   string    `json:"summary,omitempty"`
	Next      string    `json:"next"` // the next activation, or "none"
	Inventory []Retired `json:"retirement_inventory"`
}

// Retired is something that was live before a closeout.
type Retired struct {
	Object string `json:"object"`
	Result string `json:"result"`
}

// Lesson is what recall remembers of a row.
type Lesson struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// Text tells the event in a line, or is "" for one that is only bookkeeping.
func (e Event) Text() string {
	var what string
	switch e.Kind {
	case Start:
		what = "started"
	case Prove:
		what = fmt.Sprintf("`%s` was seen to fail %s", e.Proof.Command, e.Proof.How)
	case Sense:
		if what = "checked: " + string(e.Reading.Result); e.Reading.Gap != nil {
			what += ", gap " + Number(*e.Reading.Gap)
		}
	case Steer:
		if what = "moved " + string(e.Move); e.Strategy != nil {
			what += fmt.Sprintf(" to the strategy %q", e.Strategy.Name)
		}
	case Stick:
		what = e.Alarm.String()
	case Pause:
		what = "began to wait on " + e.Wait.String()
	case Resume:
		what = "resumed"
	case Approve, Amend, Decline:
		if what = "the question to the owner was withdrawn"; e.Decision != nil {
			what = fmt.Sprintf("%s %s %s: %s", e.Decision.Approver, e.Decision.Status,
				map[Cause]string{ForVerdict: "the work", ForAmendment: "the change of the contract"}[e.Decision.On], e.Decision.Reason)
		} else if e.Kind == Approve {
			what = "got the verdict " + e.Verdict
		}
	case Propose:
		what = "proposed a change of the contract: " + e.Amendment.Reason
	case Diverge:
		what = "lost its checkout"
	case Rebind:
		what = "went on in another checkout"
	case Remark:
		return e.Reason
	case CloseOut:
		what = fmt.Sprintf("closeout (%s): %s; next: %s", e.Closeout.Mode, cmp.Or(e.Closeout.Summary, "no summary"), e.Closeout.Next)
	case Succeed:
		what = "a new lead took over"
	case Spawn:
		what = "spawned " + e.Child.ID + " for " + strings.Join(e.Child.Scope, ", ")
	case Admit:
		what = "admitted the report of " + e.Child.ID
	case Dismiss:
		what = "dismissed " + e.Child.ID
	case Renew:
		what = fmt.Sprintf("got lease %d", e.Lease.Number)
	case Submit:
		what = fmt.Sprintf("reported (%s): %s", e.Report.Status, e.Report.Summary)
	case Quarantine:
		what = "its report was quarantined"
	case Unverified:
		what = "the agent stopped unverified (S7)"
	case Block:
		what = "blocked for good"
	case Complete:
		what = "completed"
	case Supersede:
		what = "handed back"
	default:
		return ""
	}
	if e.Reason != "" {
		what += ": " + e.Reason
	}
	return fmt.Sprintf("%.400s", what)
}
