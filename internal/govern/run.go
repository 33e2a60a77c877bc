package govern

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"steersman/internal/chip"
	"steersman/internal/exod"
	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/verdict"
)

// prefix starts the path of every row of this package. No memory can lie below
// audit/, so nobody can write into these streams by putting one.
const (
	prefix    = "audit/govern/"
	runPrefix = prefix + "runs/"
	runOp     = "run." // and then a Decision, or the type of an Event
)

// Lifetime is how long after its claim a run can take steps.
const Lifetime = exod.Keep

// maxRefusals is how many refusals one run may put in the ledger. Then it is closed.
const maxRefusals = 100

// The ways in which a run can fail to open.
var (
	ErrNoRun      = errors.New("unknown run")
	ErrWrongToken = errors.New("wrong session token")
)

// Claimed is what the first row of a run holds. Its keys stand in the ledger's
// order, which spares each claim a second encoding.
type Claimed struct {
	ACLSHA      string    `json:"acl_sha,omitempty"`
	Cargo       string    `json:"cargo,omitempty"`
	Cost        *Amount   `json:"cost,omitempty"`
	Destructive bool      `json:"destructive,omitempty"`
	Mode        Mode      `json:"exec_mode,omitempty"`
	Home        string    `json:"exod_home,omitempty"` // in a team, the exod that takes its values
	Perk        string    `json:"perk"`
	PlanSHA     string    `json:"plan_sha,omitempty"`
	Problems    []Problem `json:"problems,omitempty"`
	Skill       string    `json:"skill"`
	TokenSHA    string    `json:"token_sha,omitempty"` // of the session token
	Traceparent string    `json:"traceparent"`
	Keys        []string  `json:"var_keys"`
}

// The types of event.
const (
	Granted           = "granted"
	StepRefused       = "step_refused"
	DelegationRefused = "step_delegation_refused" // exod did not start the step, so it may be asked for again
	StepResult        = "step_result"
	StepUnknown       = "step_unknown" // its node died under it
	Asked             = "approval_requested"
	Decided           = "verdict"
)

// Unknown is the state of a step after StepUnknown.
const Unknown = "unknown"

// The authorities of a result.
const (
	ByExod       = "exod"
	SelfReported = "self-reported" // never evidence of anything
)

// Event is what each later row holds.
type Event struct {
	Type      string `json:"type,omitempty"` // this and Time come from the row
	Time      string `json:"ts,omitempty"`
	Step      string `json:"step,omitempty"`
	Span      string `json:"span,omitempty"`
	PlanSHA   string `json:"plan_sha,omitempty"`
	Reason    string `json:"reason,omitempty"`
	Status    string `json:"status,omitempty"`
	Exit      *int   `json:"exit,omitempty"`
	Authority string `json:"authority,omitempty"`
	ValuesSHA string `json:"values_sha,omitempty"`
	Home      string `json:"exod_home,omitempty"` // these two say where in a team a step was granted
	Instance  string `json:"instance,omitempty"`
	// Approval, in the grant of a destructive step, is "verdict:" or "policy:" and a digest.
	Approval string           `json:"approval,omitempty"`
	KeyID    string           `json:"exod_keyid,omitempty"`
	Key      []byte           `json:"exod_key,omitempty"`
	Meter    *exod.Meter      `json:"meter,omitempty"`
	Envelope *exod.Envelope   `json:"envelope,omitempty"`
	Verdict  *verdict.Verdict `json:"verdict,omitempty"`
}

// Run is the fold of one run's rows, and the reply of GET /ledger/ID.
type Run struct {
	ID        string   `json:"run_id"`
	Time      string   `json:"ts"`
	Principal string   `json:"principal"`
	Decision  Decision `json:"decision"`
	Claimed
	Approved    bool              `json:"approved"` // by the claimant: see Events for a human's word
	Sequence    []string          `json:"seq"`
	Wrapper     string            `json:"wrapper,omitempty"`
	Snippets    map[string]string `json:"snippet_shas,omitempty"`
	SkillSHA    string            `json:"skill_sha,omitempty"`
	Credentials []string          `json:"credential_ids,omitempty"`
	Events      []Event           `json:"events"`

	version  uint64
	began    time.Time
	tokenSHA string
}

func stamp(row ledger.Row) string { return time.Unix(0, row.Time).UTC().Format(time.RFC3339) }

func (r *Run) reduce(row ledger.Row) (err error) {
	kind := strings.TrimPrefix(row.Op, runOp)
	if r.version == 0 {
		r.ID, r.Time, r.began = strings.TrimPrefix(row.Path, runPrefix), stamp(row), time.Unix(0, row.Time)
		r.Principal, r.Decision, r.Events, r.Sequence = row.Actor, Decision(kind), []Event{}, []string{}
		err = json.Unmarshal(row.Extra, &r.Claimed)
		r.Approved, r.tokenSHA, r.TokenSHA = r.Destructive && r.Decision == Allow, r.TokenSHA, ""
	} else {
		e := Event{Type: kind, Time: stamp(row)}
		if err = json.Unmarshal(row.Extra, &e); row.Op == verdict.Op {
			e.Type = Decided
		}
		r.Events = append(r.Events, e)
	}
	if r.version = row.Seq; err != nil {
		return fmt.Errorf("row %d, for %s: %w", row.Seq, row.Path, err)
	}
	return nil
}

func planStream(sha string) string { return prefix + "plans/" + sha }

// NoRun is the error for an id that names no run.
func NoRun(id string) error { return fault.Input("%w %.40q", ErrNoRun, id) }

// ReadRun returns a run with its plan, or ErrNoRun.
func ReadRun(ctx context.Context, l ledger.Ledger, id string) (*Run, error) {
	r := &Run{}
	if IsRunID(id) {
		for row, err := range l.Stream(ctx, runPrefix+id, 0) {
			if err == nil {
				err = r.reduce(row)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	if r.version == 0 {
		return nil, NoRun(id)
	}
	return r, r.readPlan(ctx, l)
}

func (r *Run) readPlan(ctx context.Context, l ledger.Ledger) error {
	if r.Decision != Allow {
		return nil
	}
	row, err := l.Last(ctx, planStream(r.PlanSHA), ledger.Latest)
	if err != nil {
		return err
	}
	var p chip.Plan
	if err := json.Unmarshal(row.Extra, &p); err != nil {
		return fmt.Errorf("the plan of run %s: %w", r.ID, err)
	}
	r.Sequence, r.Wrapper, r.Snippets, r.SkillSHA, r.Credentials = p.Sequence, p.Wrapper, p.Snippets, p.SkillSHA, p.Credentials
	return nil
}

// opens reports whether token is the run's own. A run that was not allowed has none.
func (r *Run) opens(token string) bool {
	return r.tokenSHA != "" && subtle.ConstantTimeCompare([]byte(Digest(token)), []byte(r.tokenSHA)) == 1
}

func (r *Run) entry(kind string, e Event) ledger.Entry {
	return ledger.Entry{Actor: r.Principal, Op: runOp + kind, Path: runPrefix + r.ID, Extra: e}
}

// append adds rows, if the run is still as it was read.
func (r *Run) append(ctx context.Context, l ledger.Ledger, entries ...ledger.Entry) error {
	_, err := l.Append(ctx, ledger.Expect{runPrefix + r.ID: r.version}, entries...)
	return err
}

// last returns the newest event of a type, or nil.
func (r *Run) last(kind string) *Event {
	for i := len(r.Events) - 1; i >= 0; i-- {
		if r.Events[i].Type == kind {
			return &r.Events[i]
		}
	}
	return nil
}

// valuesSHA names the values to which the run is tied, once it is.
func (r *Run) valuesSHA() string {
	if i := slices.IndexFunc(r.Events, func(e Event) bool { return e.ValuesSHA != "" }); i >= 0 {
		return r.Events[i].ValuesSHA
	}
	return ""
}

// State says where a step stands: pending, granted, ok or error. A step whose
// node died under it stays granted, until another node finds it Unknown.
func (r *Run) State(step int) string {
	state := "pending"
	for _, e := range r.Events {
		switch {
		case e.Step != strconv.Itoa(step):
		case e.Type == Granted:
			state = Granted
		case e.Type == DelegationRefused:
			state = "pending"
		case e.Type == StepResult, e.Type == StepUnknown:
			state = e.Status
		}
	}
	return state
}

// number returns the step of the plan that a message names, or why there is none.
func (r *Run) number(m Message) (step int, refusal string) {
	step, err := strconv.Atoi(m.Step)
	switch {
	case r.Decision != Allow:
		return 0, "the run was not allowed"
	case m.PlanSHA == "":
		return 0, "plan_sha is missing"
	case m.PlanSHA != r.PlanSHA:
		return 0, "plan_sha is not that of the blessed plan"
	case err != nil || step < 1 || strconv.Itoa(step) != m.Step:
		return 0, "a step is a whole number from 1"
	case step > len(r.Sequence):
		return 0, fmt.Sprintf("the plan ends at step %d", len(r.Sequence))
	}
	return step, ""
}

// mayStart says why a step cannot start now, or returns "".
func (r *Run) mayStart(step int, now time.Time) string {
	switch state := r.State(step); {
	case now.Sub(r.began) > Lifetime:
		return "the run has expired; make a new claim"
	case step > 1 && r.State(step-1) != "ok":
		return fmt.Sprintf("step %d has no ok result", step-1)
	case state == Granted:
		return "the step was granted already, and has no result yet"
	case state == Unknown:
		return "the step's node died under it, so it may have run; see what it did, and make a new claim if need be"
	case state != "pending":
		return "the step has run already"
	}
	return ""
}

// closed reports whether the run has used up its refusals.
func (r *Run) closed() bool {
	n := 0
	for _, e := range r.Events {
		if e.Type == StepRefused || e.Type == DelegationRefused {
			n++
		}
	}
	return n >= maxRefusals
}

// mayReport says why a caller's own result cannot be recorded, or returns "".
func (r *Run) mayReport(m Message) string {
	step, refusal := r.number(m)
	switch {
	case r.Mode != Cooperative:
		return "exod runs the steps of this run, and only it reports them"
	case refusal != "":
		return refusal
	case r.State(step) == "pending":
		return "the step was not granted"
	case r.State(step) != Granted:
		return "the step has a result already"
	case m.Exit == nil || *m.Exit < -255 || *m.Exit > 255 || m.Status != exod.Status(*m.Exit):
		return `status must be "ok" with exit 0, or "error" with another exit code from -255 to 255`
	}
	return ""
}
