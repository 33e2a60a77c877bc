package receipt

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"steersman/internal/task"
	"steersman/internal/verdict"
)

// The keys of the subject of a verdict on a task.
const (
	KeyTask    = "task"
	KeyText    = "text"    // task.Digest of the task file
	KeyPolicy  = "policy"  // the version in force
	KeyBase    = "base"    // the tree that the change was made on
	KeyTree    = "tree"    // the approved tree
	KeyChange  = "change"  // Change.Digest
	KeyStatus  = "status"  // what an override sets
	KeyFinding = "finding" // the key of what a waiver waives
)

// Standing is what a task's valid verdicts add up to.
type Standing struct {
	Review, Accept, Override *verdict.Statement
	Renewed                  []*verdict.Statement // the approvals that Accept renews
	Waivers                  []verdict.Statement
	Latest                   time.Time // of the last verdict that moved the task
	Invalid                  error     // why a verdict did not count, if one did not
	Short                    error     // whose signatures the last approval lacks, if any

	partial map[string][]verdict.Verdict // by question
}

// Weigh folds the verdicts on task id in the order in which they were signed.
// Check says who signed one, or why it is not valid.
func Weigh(id string, verdicts []verdict.Verdict, check func(verdict.Verdict) (verdict.Statement, error), demand Demand) Standing {
	var st Standing
	type read struct {
		verdict.Statement
		signed verdict.Verdict
	}
	var valid []read
	for _, v := range verdicts {
		s, err := check(v)
		if err == nil && s.Subject[KeyTask] != id {
			err = fmt.Errorf("it is about %s", cmp.Or(s.Subject[KeyTask], "no task"))
		}
		if err != nil {
			st.Invalid = fmt.Errorf("a verdict in its receipt does not count: %w", err)
			continue
		}
		valid = append(valid, read{s, v})
	}
	slices.SortStableFunc(valid, func(a, b read) int { return a.Time.Compare(b.Time) })
	for _, s := range valid {
		if st.tally(s.signed, s.Statement, demand) {
			st.add(&s.Statement)
		}
	}
	return st
}

func (st *Standing) add(s *verdict.Statement) {
	if s.Kind == verdict.Renewal && s.Decision == verdict.Approved && st.Accept != nil {
		st.Renewed = append(st.Renewed, st.Accept)
	} else if s.Kind != verdict.Waiver {
		st.Renewed = nil
	}
	switch {
	case s.Kind == verdict.Waiver:
		if s.Decision == verdict.Approved {
			st.Waivers = append(st.Waivers, *s)
		}
		return
	case s.Decision != verdict.Approved:
		st.Review, st.Accept, st.Override = nil, nil, nil
	case s.Kind == verdict.Override:
		st.Review, st.Accept, st.Override = nil, nil, s
	case s.Kind == verdict.Review:
		st.Review, st.Accept, st.Override = s, nil, nil
	case s.Kind == verdict.Renewal:
		st.Review, st.Accept, st.Override = s, s, nil
	case s.Kind == verdict.Accept && st.Review != nil &&
		st.Review.Subject[KeyChange] == s.Subject[KeyChange] && st.Review.Subject[KeyText] == s.Subject[KeyText]:
		st.Accept = s
	}
	st.Latest = s.Time
}

// Backs returns the verdict that lets a task with that text stand at a status
// past a gate, or the reason why there is none.
func (st Standing) Backs(status task.Status, textDigest string) (*verdict.Statement, error) {
	s, lacks := st.Review, "gate 1 has no verdict"
	if status == task.Done && s != nil {
		s, lacks = st.Accept, "gate 2 has no verdict"
	}
	if o := st.Override; o != nil {
		if set := task.Status(o.Subject[KeyStatus]); set == status || set.PastGate() && status != task.Done {
			s = o
		}
	}
	switch {
	case s == nil:
		return nil, cmp.Or(st.Invalid, st.Short, errors.New(lacks))
	case s.Subject[KeyText] != textDigest:
		return nil, errors.New("its text was edited after it was approved")
	}
	return s, nil
}

// Waived returns the keys of the findings that are waived for the change with that digest.
func (st Standing) Waived(change string) []string {
	var keys []string
	for _, s := range st.Waivers {
		if s.Subject[KeyChange] == change {
			keys = append(keys, s.Subject[KeyFinding])
		}
	}
	return keys
}

// Held returns the status off the lifecycle, such as on_hold, at which a human has put the task, or "".
func (st Standing) Held() task.Status {
	if st.Override == nil {
		return ""
	}
	status := task.Status(st.Override.Subject[KeyStatus])
	if !status.OffRamp() {
		return ""
	}
	return status
}
