package loop

import (
	"errors"
	"slices"
	"time"

	"steersman/internal/fault"
)

// The events of parents and children.
const (
	Spawn      Kind = "loop.spawn"      // Child, in the parent's stream
	Admit      Kind = "loop.admit"      // Child, there too
	Dismiss    Kind = "loop.dismiss"    // Child and Reason, there too
	Renew      Kind = "loop.renew"      // Lease, in the child's stream
	Submit     Kind = "loop.report"     // Report, there too
	Quarantine Kind = "loop.quarantine" // Report and Reason, there too
)

// Limits on delegation.
const (
	FanOut   = 4 // open children of one parent
	MaxDepth = 2
)

// Child is what a parent knows of an open child.
type Child struct {
	ID     string   `json:"id"`
	Owner  string   `json:"owner"`
	Scope  []string `json:"scope"`
	Checks int      `json:"checks"`
}

// Lease is a child's right to change its scope.
type Lease struct {
	Parent   string    `json:"parent"` // to which its report returns
	Depth    int       `json:"depth"`
	Number   int       `json:"number"`
	Revision int       `json:"revision"` // the parent's, when the lease was given
	Expires  time.Time `json:"expires"`
}

// Report is a child's account of one lease.
type Report struct {
	Lease       int    `json:"lease"`
	Status      string `json:"status"` // Done or Partial, by steer's own check
	Summary     string `json:"summary"`
	Conflicts   string `json:"conflicts,omitempty"`
	Candidate   string `json:"candidate"`
	Quarantined string `json:"quarantined,omitempty"` // why it needs the parent's ruling
}

// The statuses of a report.
const (
	Done    = "done"
	Partial = "partial"
)

// ErrRepeat means that this very report has been taken already.
var ErrRepeat = errors.New("that report has been taken already")

// Lapsed says why a child's lease no longer lets it work, or is "".
func (l *Loop) Lapsed(parent *Loop, now time.Time) string {
	switch {
	case !parent.Open():
		return "its parent has ended"
	case l.Lease.Revision < parent.Amended:
		return "its parent's contract has changed since its lease was given"
	case parent.Frozen() != "":
		return "its parent allows no work: " + parent.Frozen()
	case !now.Before(l.Lease.Expires):
		return "its lease has expired"
	}
	return ""
}

// allowsWorker holds a child's worker to the child's own loop, and to its children's.
func (l *Loop) allowsWorker(id string, e Event, now time.Time) error {
	lease := l.Lease
	if e.Kind == Start {
		lease = e.Lease
	}
	switch {
	case e.By == "" || lease != nil && lease.Parent == e.By:
		return nil
	case e.By != id:
		return fault.Refuse("the child loop %s cannot change %s", e.By, id).Next("steer loop report %s --summary \"what the parent should know\"", e.By)
	case !slices.Contains([]Kind{Prove, Offer, Observe, Sense, Steer, Stick, Pause, Resume, Remark, Submit, Quarantine, Spawn, Admit, Dismiss}, e.Kind):
		return fault.Refuse("a child can neither accept its own work nor change its own terms").Next("steer loop report %s --summary \"what you did\"", id)
	case lease != nil && !now.Before(lease.Expires) && !slices.Contains([]Kind{Submit, Quarantine, Remark}, e.Kind):
		return fault.Refuse("the lease of %s has expired", id).Next("steer loop report %s --summary \"how far you got\"", id)
	}
	return nil
}

func (l *Loop) allowsFamily(e Event, now time.Time) error {
	switch {
	case e.Kind == Spawn:
		return l.allowsSpawn(*e.Child, now)
	case e.Kind == Admit || e.Kind == Dismiss:
		if !slices.ContainsFunc(l.Children, func(c Child) bool { return c.ID == e.Child.ID }) {
			return fault.Refuse("%s is no open child of this loop", e.Child.ID)
		}
	case l.Lease == nil:
		return fault.Refuse("it is no child loop").Next("steer loop close")
	case e.Kind != Submit:
	case e.Report.Lease != l.Lease.Number:
		return fault.Refuse("lease %d has been replaced", e.Report.Lease)
	case l.Report != nil:
		return fault.Refuse("%w", ErrRepeat)
	case e.Report.Status == Done && (!l.Green() || e.Report.Candidate != l.Candidate):
		return fault.Refuse("the work as it stands has no passing evidence")
	}
	return nil
}

func (l *Loop) allowsSpawn(child Child, now time.Time) error {
	switch {
	case l.Origin == nil:
		return fault.Refuse("a task has no child loops").Next("split it into tasks, which `steer ship --jobs N` runs side by side")
	case l.Lease != nil && (!l.Contract.Delegate || l.Lease.Depth >= MaxDepth):
		return fault.Refuse("this child may not have children: that takes --delegate from its parent, and ends at depth %d", MaxDepth)
	case l.Lease != nil && child.Checks > l.Contract.Budget.Checks:
		return fault.Refuse("a child cannot give more than its own budget of %d checks", l.Contract.Budget.Checks)
	case l.SpentAt(now) != "":
		return fault.Refuse("the budget of %s is spent", l.SpentAt(now))
	case l.Exhausted(now):
		return fault.Refuse("the budget of %d strategies is spent", l.Contract.Budget.Strategies)
	case len(l.Children) >= FanOut:
		return fault.Refuse("%d children are open already", FanOut).Next("steer loop close %s", l.Children[0].ID)
	case child.Owner == "":
		return fault.Input("a child needs an owner, who works on it; for example: --owner parser-worker")
	case len(child.Scope) == 0:
		return fault.Input("a child needs a scope, which is all that it may change; for example: --scope src/parser")
	}
	for _, path := range child.Scope {
		if IsGlob(path) {
			return fault.Input("a child's scope is files and folders, and %q is a pattern; for example: --scope src/parser", path)
		}
		if !l.Contract.InScope(path) {
			return fault.Refuse("%s is outside the parent's own scope", path)
		}
		for _, other := range l.Children {
			if Covers(other.Scope, path) || slices.ContainsFunc(other.Scope, func(theirs string) bool { return Covers([]string{path}, theirs) }) {
				return fault.Refuse("%s overlaps the scope of %s", path, other.ID).Next("narrow it, or first `steer loop close %s`", other.ID)
			}
		}
	}
	return nil
}

func (l *Loop) applyFamily(e Event) {
	switch e.Kind {
	case Spawn:
		l.Children = append(slices.Clip(l.Children), *e.Child)
	case Admit:
		l.Revision++
		fallthrough
	case Dismiss:
		if l.Children = slices.DeleteFunc(slices.Clone(l.Children), func(c Child) bool { return c.ID == e.Child.ID }); len(l.Children) == 0 {
			l.Children = nil
		}
	case Renew:
		l.Lease, l.Report, l.Last = e.Lease, nil, nil
		l.wake()
	case Submit:
		l.Report = e.Report
		l.State, l.Wait = WaitingEvent, &Wait{State: WaitingEvent, On: "the admission of its report", For: ForAdmission}
	case Quarantine:
		if l.Report != nil {
			report := *l.Report
			report.Quarantined = e.Reason
			l.Report = &report
		}
	}
}
