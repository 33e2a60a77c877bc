package ship

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"steersman/internal/evidence"
	"steersman/internal/ledger"
	"steersman/internal/task"
	"steersman/internal/text"
	"steersman/internal/verdict"
)

// The kinds of row in a task's stream, beside verdict.Op.
const (
	opStarted    = "workflow_started" // its body is the task's text
	opMoved      = "workflow_phase_complete"
	opSubmitted  = "work_submitted" // its body is a work
	opChecked    = "check_result"   // its body is the evidence
	opRoutedBack = "task_routed_back"
	opLanding    = "landing_intended"
	opDone       = "workflow_complete"
)

const streamPrefix = "meta/workflow/"

func stream(id string) string { return streamPrefix + id + ".json" }

func streamID(path string) string {
	return strings.TrimSuffix(strings.TrimPrefix(path, streamPrefix), ".json")
}

// flight is one pass of a task from start to done or route-back.
type flight struct {
	Shipped  bool   `json:"shipped,omitempty"`   // by steer ship, and not by hand
	Checkout string `json:"checkout"`            // where it began, relative to the main one
	Path     string `json:"path"`                // of the task's file then
	Branch   string `json:"branch,omitempty"`    // where it lands
	ToBranch bool   `json:"to_branch,omitempty"` // leave it on a branch of its own
	Base     string `json:"base"`                // a commit
	Renewal  bool   `json:"renewal,omitempty"`   // the task is done, and was edited since
	Clone    string `json:"clone,omitempty"`     // that it belongs to
	Host     string `json:"host,omitempty"`
}

// landing is a commit that is about to be put on a branch.
type landing struct {
	Branch string `json:"branch"`
	Commit string `json:"commit"`
}

// note is the payload of a row: CyberOS's fields, and ours.
type note struct {
	verdict.Record
	Steer detail `json:"steer"`
}

type detail struct {
	Status     task.Status     `json:"status"` // after this row
	RoutedBack int             `json:"routed_back_count"`
	Flight     *flight         `json:"flight,omitempty"` // one begins
	Ends       bool            `json:"ends,omitempty"`   // the flight is over
	Decided    bool            `json:"decided,omitempty"`
	Partial    bool            `json:"partial,omitempty"` // its verdict awaits another's, and moves nothing
	Result     evidence.Result `json:"result,omitempty"`
	Problems   []string        `json:"problems,omitempty"` // with the agent's review
	Landing    *landing        `json:"landing,omitempty"`
}

// readNote returns nil for a row that counts for nothing: one that another tool
// wrote, or a malformed one. A log only grows, so an error here would be for good.
func readNote(row ledger.Row) *note {
	var n note
	if !strings.Contains(string(row.Extra), `"steer":{`) || json.Unmarshal(row.Extra, &n) != nil {
		return nil
	}
	if n.Verdict != nil { // only under its own op does a node refuse an old one
		if _, err := n.Verdict.Read(); err != nil || row.Op != verdict.Op {
			return nil
		}
	}
	if f := n.Steer.Flight; f != nil && (!task.IsFile(f.Path) || !text.IsHex(f.Base)) {
		return nil
	}
	if at := n.Steer.Landing; at != nil && !text.IsHex(at.Commit) {
		return nil
	}
	return &n
}

// mark is the little that a list needs to know of a task's rows.
type mark struct {
	Status     task.Status `json:"s,omitempty"`
	RoutedBack int         `json:"r,omitempty"`
	Decided    int         `json:"d,omitempty"` // the count at which a human last chose to go on
	Flying     bool        `json:"f,omitempty"`
	Clone      string      `json:"c,omitempty"` // of the last flight
	Since      int64       `json:"t,omitempty"`
	Signed     int64       `json:"v,omitempty"` // when the last verdict that moved it was signed
}

func (m *mark) apply(n *note, when int64) {
	m.Status, m.RoutedBack, m.Since = n.Steer.Status, n.Steer.RoutedBack, when
	m.Flying = n.Steer.Flight != nil || m.Flying && !n.Steer.Ends
	if n.Steer.Flight != nil {
		m.Clone = n.Steer.Flight.Clone
	}
	if n.Verdict != nil && !n.Steer.Partial {
		if s, _ := n.Verdict.Read(); s.Kind != verdict.Waiver { // it was read before it was recorded
			m.Signed = s.Time.UnixNano()
		}
	}
	if n.Steer.Decided {
		m.Decided = m.RoutedBack
	}
}

func reduceMark(m *mark, row ledger.Row) error {
	if n := readNote(row); n != nil {
		m.apply(n, row.Time)
	}
	return nil
}

// record is the whole fold of a task's rows. A Row here stands for its body.
type record struct {
	mark
	version  uint64
	flight   flight // the open one, or the last
	started  ledger.Row
	work     ledger.Row      // last submitted, perhaps in an earlier flight
	evidence ledger.Row      // of that work, if it has been checked
	approved ledger.Row      // the work that gate 1 last passed
	seen     ledger.Row      // the work on which a human last passed or refused a gate
	refusal  Event           // the last rejection
	shared   map[uint64]sent // by the seq of the work
	problems []string
	landing  *landing
	reasons  []string  // of the route-backs, oldest first
	cameBack time.Time // when the last flight ended short of done
	verdicts []verdict.Verdict
	current  int  // verdicts from this index on belong to the flight
	waived   bool // a finding was waived since the work was checked
	history  []Event
}

// Event is one line of a task's history.
type Event struct {
	Seq    uint64    `json:"seq"`
	Time   time.Time `json:"time"`
	Actor  string    `json:"actor"`
	Op     string    `json:"op"`
	From   string    `json:"from"`
	To     string    `json:"to"`
	Reason string    `json:"reason"`
}

func (r *record) reduce(row ledger.Row) error {
	r.version = row.Seq
	var plain verdict.Record
	_ = json.Unmarshal(row.Extra, &plain) // other tools' rows are free in form
	r.history = append(r.history, Event{row.Seq, time.Unix(0, row.Time).UTC(), row.Actor, row.Op, plain.Prior, plain.New, plain.Reason})
	n := readNote(row)
	if n == nil {
		return nil
	}
	r.apply(n, row.Time)
	if f := n.Steer.Flight; f != nil {
		r.waived = r.waived && cmp.Or(r.flight.Clone, f.Clone) == f.Clone // the waived work is in its own clone
		r.flight, r.started, r.landing, r.current = *f, row, nil, len(r.verdicts)
	}
	if n.Steer.Ends && n.Steer.Status != task.Done {
		r.cameBack = time.Unix(0, row.Time)
	}
	switch row.Op {
	case opSubmitted:
		r.work, r.evidence, r.problems, r.waived, r.landing = row, ledger.Row{}, nil, false, nil
	case opChecked:
		r.evidence, r.problems, r.waived = row, n.Steer.Problems, false
	case opShared:
		if r.shared == nil {
			r.shared = map[uint64]sent{}
		}
		r.shared[r.work.Seq] = sent{row, r.flight.Clone, n.Reason}
	case opRoutedBack:
		r.reasons = append(r.reasons, n.Reason)
	case opLanding, opDone:
		r.landing = n.Steer.Landing
	}
	if n.Verdict == nil {
		return nil
	}
	r.verdicts = append(r.verdicts, *n.Verdict)
	s, err := n.Verdict.Read()
	switch {
	case n.Steer.Partial:
	case s.Kind == verdict.Waiver:
		r.waived = true
	case s.Decision == verdict.Rejected:
		r.waived, r.seen, r.refusal = false, r.work, r.history[len(r.history)-1]
	case s.Kind == verdict.Review || s.Kind == verdict.Renewal:
		r.approved, r.seen = r.work, r.work
	}
	return err
}

// inFlight reports whether row belongs to the open flight.
func (r *record) inFlight(row ledger.Row) bool { return r.Flying && row.Seq > r.started.Seq }

// IsCheck reports whether e recorded evidence.
func (e Event) IsCheck() bool { return e.Op == opChecked }
