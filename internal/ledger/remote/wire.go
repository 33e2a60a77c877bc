// Package remote is a ledger on another machine: a client that keeps the
// contract of ledger.Ledger, and the handler that answers it.
//
// The client trusts the node to serve, and not to remember: it keeps the last
// root that it saw, and takes a new one only with proof that it grew from that.
package remote

import (
	"encoding/json"
	"errors"

	"steersman/internal/fault"
	"steersman/internal/ledger"
)

// Route is where a node answers; the name of a call follows it.
const Route = "/team/v1/"

// Limits on one exchange.
const (
	maxMessage = 128 << 20 // room for one body of the greatest size, in base64
	pageRows   = 2000
	pageBytes  = 4 << 20
)

var (
	// ErrAway means that the node did not answer in time.
	ErrAway = errors.New("cannot reach the team's node")
	// ErrRewritten means that the node's log does not start with the rows that this machine has seen.
	ErrRewritten = errors.New("the team's history was rewritten")
)

// Checkpoint is how far a log had come.
type Checkpoint struct {
	Size uint64 `json:"size"`
	Root string `json:"root"`
}

// Identity is whom the node takes a token for.
type Identity struct {
	Name   string `json:"name"`
	Tenant string `json:"tenant,omitempty"`
	Role   string `json:"role"`
}

type entry struct {
	Actor    string          `json:"actor"`
	Op       string          `json:"op"`
	Path     string          `json:"path"`
	Extra    json.RawMessage `json:"extra"`
	Body     []byte          `json:"body_b64"`
	SameBody string          `json:"same_body,omitempty"`
}

// request holds the arguments of any call.
type request struct {
	// Known, if set, asks for proof that the log has grown from it. An append is then refused if it has not.
	Known *Checkpoint `json:"known,omitempty"`

	Path    string        `json:"path,omitempty"` // a stream, or a prefix
	Seq     uint64        `json:"seq,omitempty"`
	Size    uint64        `json:"size,omitempty"`
	Seqs    []uint64      `json:"seqs,omitempty"`
	Expect  ledger.Expect `json:"expect,omitempty"`
	Entries []entry       `json:"entries,omitempty"`
}

// answer holds the results of any call.
type answer struct {
	Problem *problem            `json:"problem,omitempty"`
	Growth  *ledger.Consistency `json:"growth,omitempty"` // from Known; nil while the log is empty
	Forget  bool                `json:"forget,omitempty"` // what was cached as of Known must go

	You         Identity            `json:"you,omitzero"`
	Rows        []ledger.Row        `json:"rows,omitempty"`
	Leaves      [][]byte            `json:"leaves_b64,omitempty"`
	More        bool                `json:"more,omitempty"`
	Bodies      []body              `json:"bodies,omitempty"` // of the first of Seqs, and as many more as fit
	Head        ledger.Head         `json:"head,omitzero"`
	Proof       *ledger.Proof       `json:"proof,omitempty"`
	Consistency *ledger.Consistency `json:"consistency,omitempty"`
}

type body struct {
	Data    []byte   `json:"b64"`
	Problem *problem `json:"problem,omitempty"`
}

// problem is an error on its way from the node to the client.
type problem struct {
	Kind    fault.Kind `json:"kind"`
	Is      string     `json:"is,omitempty"`
	Message string     `json:"message"`
	Next    string     `json:"next,omitempty"`
}

// sentinels are the errors that callers tell apart, by their names on the wire.
func sentinels() map[string]error {
	return map[string]error{
		"conflict": ledger.ErrConflict, "no_row": ledger.ErrNoRow, "not_kept": ledger.ErrNotKept, "purged": ledger.ErrPurged, "rewritten": ErrRewritten,
	}
}

// problemOf returns nil for no error, and for one that is the node's own trouble.
func problemOf(err error) *problem {
	if err == nil {
		return nil
	}
	p := &problem{Kind: fault.KindOf(err), Message: err.Error(), Next: fault.HintOf(err)}
	for name, sentinel := range sentinels() {
		if errors.Is(err, sentinel) {
			p.Is = name
		}
	}
	if p.Is == "" && p.Kind == fault.Broken {
		return nil
	}
	return p
}

func (p *problem) Error() string { return p.Message }
func (p *problem) Unwrap() error { return sentinels()[p.Is] }

func (p *problem) err() error {
	if p == nil {
		return nil
	}
	err := fault.Break("%w", p).Next("%s", p.Next)
	if fault.None < p.Kind && p.Kind < fault.Broken {
		err.Kind = p.Kind
	}
	return err
}
