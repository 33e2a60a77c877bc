package govern

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"time"

	"steersman/internal/chip"
	"steersman/internal/exod"
	"steersman/internal/fault"
	"steersman/internal/text"
)

// Limits on a claim, far above any perk's needs.
const (
	maxName = 256
	maxKeys = 128
)

// Problem is a reason to reject a claim.
type Problem = chip.Problem

// Claim is the body of POST /govern: names and keys, and no value.
type Claim struct {
	Skill       string             `json:"skill"`
	Perk        string             `json:"perk"`
	Keys        []string           `json:"var_keys"`
	Vars        map[string]dropped `json:"vars,omitempty"` // stands in for Keys
	Approve     []string           `json:"approve,omitempty"`
	Traceparent string             `json:"traceparent,omitempty"`
	Cargo       string             `json:"cargo,omitempty"`
	Binds       *dropped           `json:"binds,omitempty"`
}

// dropped takes any JSON value, and keeps none of it.
type dropped struct{}

func (*dropped) UnmarshalJSON([]byte) error { return nil }

// normalize sorts the keys, and refuses a claim that is too large to record.
func (c *Claim) normalize() error {
	for key := range c.Vars {
		c.Keys = append(c.Keys, key)
	}
	c.Keys = slices.Clone(c.Keys)
	slices.Sort(c.Keys)
	c.Keys = slices.Compact(c.Keys)
	long := func(s string) bool { return len(s) > maxName }
	if len(c.Keys) > maxKeys || slices.ContainsFunc(c.Keys, long) || long(c.Skill) || long(c.Perk) || long(c.Cargo) {
		return fault.Input("a claim holds at most %d keys, and no name longer than %d bytes", maxKeys, maxName)
	}
	if !validTrace(c.Traceparent) {
		ids := exod.RandomHex(24)
		c.Traceparent = "00-" + ids[:32] + "-" + ids[32:] + "-01"
	}
	return nil
}

func isHex(s string, length int) bool {
	return len(s) == length && text.IsHex(s)
}

// validTrace reports whether s is a traceparent of W3C Trace Context, version 00.
func validTrace(s string) bool {
	p := strings.Split(s, "-")
	return len(p) == 4 && p[0] == "00" && isHex(p[1], 32) && isHex(p[2], 16) && isHex(p[3], 2) &&
		strings.Trim(p[1], "0") != "" && strings.Trim(p[2], "0") != ""
}

// newRunID starts the runs of one moment alike, so that they lie together in
// an index, and a commit reads and rewrites few of its pages.
func newRunID() string {
	var id [8]byte
	binary.BigEndian.PutUint16(id[:], uint16(time.Now().UnixMilli()>>6))
	_, _ = rand.Read(id[2:]) // never fails
	return hex.EncodeToString(id[:])
}

// IsRunID reports whether id has the form of a run's id.
func IsRunID(id string) bool { return isHex(id, 16) }

// Decision is govd's answer to a claim.
type Decision string

// The decisions.
const (
	Allow    Decision = "allow"
	PushBack Decision = "push_back"
	Reject   Decision = "reject"
)

// Verdict is the reply to a claim. It is the node's, and no human's.
type Verdict struct {
	Run          string     `json:"run_id"`
	Decision     Decision   `json:"decision"`
	Problems     []Problem  `json:"problems"`
	Destructive  bool       `json:"destructive"`
	NeedsApprove []string   `json:"needs_approve"`
	PlanSHA      *string    `json:"plan_sha"`
	Deadlock     *string    `json:"tlc"`
	Socket       string     `json:"ws"`
	Traceparent  string     `json:"traceparent"`
	Plan         *chip.Plan `json:"plan,omitempty"`
	Token        string     `json:"session_token,omitempty"`
	Mode         Mode       `json:"exec_mode,omitempty"`
	Exod         string     `json:"exod,omitempty"` // the address of the channel for values and outputs
	// AnyExod says that the run needs no values, and goes to whichever node of a team is free.
	AnyExod bool `json:"any_exod,omitempty"`

	home string
	perk *chip.Perk // whose plan it has
}

// Send writes it as a line of JSON. Most of that is the plan, which is encoded
// once for all of a perk's claims.
func (v *Verdict) Send(w io.Writer) error {
	line := text.Borrow()
	defer line.Return()
	err := text.WriteJSON(line, struct {
		*Verdict
		Plan *chip.Plan `json:"plan,omitempty"` // hides the verdict's
	}{Verdict: v}, "")
	if err != nil {
		return err
	}
	if v.Plan != nil {
		line.Truncate(line.Len() - len("}\n"))
		for _, part := range [...]string{`,"plan":`, v.perk.PlanJSON(), "}\n"} {
			line.WriteString(part)
		}
	}
	_, err = line.WriteTo(w)
	return err
}

// Message is one frame on the oversight socket, in either direction.
type Message struct {
	Type       string   `json:"type"`
	Run        string   `json:"run_id,omitempty"`
	Token      string   `json:"token,omitempty"`
	Authorized *bool    `json:"authorized,omitempty"`
	Decision   Decision `json:"decision,omitempty"`
	Step       string   `json:"step,omitempty"`
	PlanSHA    string   `json:"plan_sha,omitempty"`
	Status     string   `json:"status,omitempty"`
	Exit       *int     `json:"exit,omitempty"`
	Authority  string   `json:"authority,omitempty"`
	Reason     string   `json:"reason,omitempty"`
	Index      int      `json:"index,omitempty"`
	Wrapper    string   `json:"plan_wrapper,omitempty"`
	Diff       string   `json:"diff,omitempty"`
	Exod       string   `json:"exod,omitempty"` // where a team keeps the output of an executed step
	// Waiting, in a refusal, means that the same request will pass once an approver has signed.
	Waiting bool `json:"waiting,omitempty"`

	Values      json.RawMessage `json:"var_values,omitempty"`
	Attestation *exod.Envelope  `json:"attestation,omitempty"`
	TokenProof  *exod.Envelope  `json:"token_proof,omitempty"`
	Envelope    *exod.Envelope  `json:"envelope,omitempty"`
	Key         []byte          `json:"exod_key,omitempty"`
}
