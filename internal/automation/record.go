package automation

import (
	"time"

	"steersman/internal/ledger"
)

const (
	prefix         = "meta/steer/automations/" // and a name
	deliveryPrefix = "meta/steer/deliveries/"  // a name and an event's hash: what was first delivered

	opAdded       = "automation.added"
	opActivated   = "automation.activated"
	opClaimed     = "automation.claimed"
	opFinished    = "automation.finished"
	opPaused      = "automation.paused"
	opRetired     = "automation.retired"
	opDelivered   = "automation.delivered"
	opReturned    = "automation.returned" // the event's run failed, so it may be delivered again
	opQuarantined = "automation.quarantined"

	// eventID starts the id of an event's activation.
	eventID = "event:"
	// maxRecent is how many activations a record shows. The ledger has them all.
	maxRecent = 10
)

// Result is how an activation ended.
type Result string

// The results.
const (
	Passed      Result = "pass"
	Failed      Result = "fail"
	NotYet      Result = "not_yet" // a finite one ran, and its verifier does not pass yet
	NoChange    Result = "no_change"
	AlreadyDone Result = "already_done" // a finite one's verifier passed before it ran
	Unknown     Result = "unknown"      // it was cut off, and nothing says whether it had its effect
	Duplicate   Result = "duplicate"    // the event has been delivered before
	Quarantined Result = "quarantined"  // the same, with another payload
)

// Activation is one firing.
type Activation struct {
	ID        string    `json:"activation_id"` // its slot, or "event:" and the event's id
	Revision  uint64    `json:"revision"`
	EffectKey string    `json:"effect_key,omitempty"`
	Input     string    `json:"input,omitempty"` // its hash
	Event     string    `json:"event,omitempty"` // its payload's
	Started   time.Time `json:"started"`
	Result    Result    `json:"result,omitempty"`
	Detail    string    `json:"detail,omitempty"`
	Recovered bool      `json:"recovered,omitempty"` // a later process finished it
	Retry     bool      `json:"retry,omitempty"`     // its run failed, and its input is still to be acted on

	// While it is claimed.
	Host  string    `json:"host,omitempty"`
	Lease time.Time `json:"lease,omitzero"`
}

// Record is the fold of one automation's stream.
type Record struct {
	Contract Contract `json:"contract"`
	Scripts  []string `json:"scripts"`  // which a verdict pins
	Revision uint64   `json:"revision"` // the seq of the row that added it
	Version  uint64   `json:"version"`

	Round   uint64 `json:"round"`             // the seq of the row that last asked for a verdict
	Paused  string `json:"paused,omitempty"`  // why that did
	Verdict string `json:"verdict,omitempty"` // the digest of the one that it was last activated by
	Retired string `json:"retired,omitempty"` // why

	Activations int          `json:"activations"`
	Failures    int          `json:"failures"` // in a row
	Idle        int          `json:"idle"`     // polls in a row that found no change
	Last        time.Time    `json:"last,omitzero"`
	Acted       string       `json:"acted,omitempty"` // the hash of the input that the last effect was for
	Again       *Activation  `json:"again,omitempty"` // it failed, and the same input keeps its effect key
	Claim       *Activation  `json:"claim,omitempty"`
	Recent      []Activation `json:"recent"`
}

// note is the extra of a row.
type note struct {
	Contract   *Contract   `json:"contract,omitempty"`
	Scripts    []string    `json:"scripts,omitempty"`
	Verdict    string      `json:"verdict,omitempty"`
	Activation *Activation `json:"activation,omitempty"`
	Reason     string      `json:"reason,omitempty"`
	Payload    string      `json:"payload,omitempty"` // its hash
}

func reduce(r *Record, row ledger.Row) error {
	var n note
	whole := ledger.Details(row, &n)
	switch a := n.Activation; {
	case !whole: // a malformed row changes nothing
	case row.Op == opAdded && n.Contract != nil:
		fresh := Record{Contract: *n.Contract, Scripts: append([]string{}, n.Scripts...), Revision: row.Seq, Round: row.Seq, Recent: append([]Activation{}, r.Recent...)}
		if r.Retired == "" { // an amended contract must not act again on the same input
			fresh.Acted = r.Acted
		}
		*r = fresh
	case row.Op == opActivated:
		r.Verdict, r.Failures, r.Idle, r.Last = n.Verdict, 0, 0, time.Unix(0, row.Time).UTC()
	case row.Op == opClaimed && a != nil:
		r.Claim = a
	case row.Op == opFinished && a != nil:
		r.finish(*a)
	case row.Op == opQuarantined && a != nil:
		r.show(*a)
	case row.Op == opPaused:
		r.Round, r.Paused = row.Seq, n.Reason
	case row.Op == opRetired:
		r.Retired, r.Claim = n.Reason, nil
	}
	r.Version = row.Seq
	return nil
}

func (r *Record) finish(a Activation) {
	r.show(a)
	if r.Claim, r.Activations = nil, r.Activations+1; a.Started.After(r.Last) {
		r.Last = a.Started
	}
	switch a.Result {
	case NoChange:
		r.Idle++
	case Failed, Unknown:
		r.Failures, r.Idle = r.Failures+1, 0
	default:
		r.Failures, r.Idle = 0, 0
	}
	switch {
	case a.Retry:
		r.Again = &a
	case a.EffectKey != "":
		r.Acted, r.Again = a.Input, nil
	}
}

func (r *Record) show(a Activation) {
	r.Recent = append(r.Recent[max(0, len(r.Recent)+1-maxRecent):], a)
}
