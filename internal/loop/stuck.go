package loop

import (
	"fmt"
	"slices"
	"time"

	"steersman/internal/text"
)

// Step is one use of a tool by the conversation that owns a loop.
type Step struct {
	Call   string `json:"c"` // digest of the tool and its input
	Result string `json:"r"` // digest of its output, without times
	Failed bool   `json:"f,omitempty"`
	Idle   bool   `json:"i,omitempty"` // it polls, or met an outage
	Sleeps bool   `json:"s,omitempty"` // so the next step is a poll too
}

// Alarm is a stuck rule that has fired.
type Alarm struct {
	Rule    string `json:"rule"`
	Says    string `json:"says"`
	Refuses bool   `json:"refuses,omitempty"` // stay is refused, until another move or a good window
}

func (a Alarm) String() string { return a.Says + " (" + a.Rule + ")" }

// Trail is the recent steps under one loop. It is kept outside the ledger, which
// records only its alarms.
type Trail struct {
	Steps []Step `json:"steps,omitempty"`
	// Begun counts the calls that began together and have not ended. Of those only the first to end is a step.
	Begun   int       `json:"begun,omitempty"`
	Ending  bool      `json:"ending,omitempty"`
	Slept   bool      `json:"slept,omitempty"`
	Idling  time.Time `json:"idling,omitzero"`
	Strayed bool      `json:"strayed,omitempty"` // a call that has begun names a file outside the scope
	Tree    string    `json:"tree,omitempty"`    // after the last round of a cycle
}

const (
	trailLength = 20
	// IdleBudget is how long polling goes without remark.
	IdleBudget = 30 * time.Minute
)

// Begin notes that a call is about to run.
func (t *Trail) Begin() {
	if t.Ending {
		t.Begun, t.Ending = 0, false
	}
	t.Begun++
}

// Repeats reports whether a call would go on with a repeat for which stay is refused.
func (t *Trail) Repeats(call string) bool {
	return len(t.Steps) > 0 && t.Steps[len(t.Steps)-1].Call == call && t.rounds(1) >= 5
}

// End takes in a step, and returns the alarm that it sets off, if any. Tree
// hashes the files, and is called only while steps go round in a cycle.
func (t *Trail) End(s Step, now time.Time, tree func() string) *Alarm {
	parallel, idle := t.Ending && t.Begun > 0, s.Idle || s.Sleeps || t.Slept
	t.Begun, t.Ending, t.Slept = max(t.Begun-1, 0), true, s.Sleeps
	switch {
	case parallel:
		return nil
	case !idle:
		t.Steps, t.Idling = last(t.Steps, Step{Call: s.Call, Result: s.Result, Failed: s.Failed}, trailLength), time.Time{}
		return t.alarm(tree)
	case t.Idling.IsZero():
		t.Idling = now
	case now.Sub(t.Idling) >= IdleBudget:
		t.Idling = now
		return &Alarm{Rule: "wait", Says: fmt.Sprintf("nothing but polling for %.0f minutes", IdleBudget.Minutes())}
	}
	return nil
}

// rounds counts how often the last period steps have come in a row.
func (t *Trail) rounds(period int) int { return t.periodic(period) / period }

// periodic returns the length of the longest tail that repeats with that period.
func (t *Trail) periodic(period int) int {
	n := period
	for n < len(t.Steps) && t.Steps[len(t.Steps)-1-n] == t.Steps[len(t.Steps)-1-n+period] {
		n++
	}
	return min(n, len(t.Steps))
}

func (t *Trail) alarm(tree func() string) *Alarm {
	latest, same, failures := t.Steps[len(t.Steps)-1], 0, 0
	for i, s := range slices.Backward(t.Steps) {
		if s == latest {
			same++
		}
		if s.Failed && failures == len(t.Steps)-1-i {
			failures++
		}
	}
	switch inRow := t.rounds(1); {
	case latest.Failed && same >= 3 && (inRow < 3 || same == 4):
		return &Alarm{"S2", fmt.Sprintf("the same call has failed in the same way %d times", same), same >= 4}
	case inRow >= 3:
		return &Alarm{"S1", fmt.Sprintf("the same call has given the same result %d times in a row", inRow), inRow >= 5}
	}
	for period := 2; period <= 4; period++ {
		if n := t.periodic(period); n >= 2*period && n%period == 0 {
			before := t.Tree
			if t.Tree = tree(); n >= 3*period && t.Tree != "" && t.Tree == before {
				return &Alarm{"S3", fmt.Sprintf("the same %d steps have gone round %d times and left the files as they were", period, n/period), n >= 4*period}
			}
			break
		}
	}
	if failures == 5 {
		return &Alarm{Rule: "S4", Says: "5 commands in a row have failed"}
	}
	return nil
}

var noise = text.Pattern(`\d[\d.,]* ?(?:[nµum]?s|sec|seconds?|m|min)\b|\d\d:\d\d:\d\d(?:\.\d+)?|0x[0-9a-f]{6,}|(?:Chunk ID|PGID|pid|duration\w*)"?[:=] ?[\w.]+|/tmp/[\w.-]+`)

// Timeless returns a command's output without what differs from run to run: times, addresses and temporary names.
func Timeless(output string) string {
	const most = 4 << 10
	if len(output) > 2*most {
		output = output[:most] + output[len(output)-most:]
	}
	return noise().ReplaceAllString(output, "")
}
