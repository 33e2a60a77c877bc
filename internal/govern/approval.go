package govern

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"steersman/internal/chip"
	"steersman/internal/exod"
	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/policy"
	"steersman/internal/text"
	"steersman/internal/verdict"
)

const (
	// inboxStream says which runs wait, so that nobody has to read them all.
	inboxStream = prefix + "inbox"
	opSettled   = "inbox.settled"
	// maxWaiting is how many runs of one principal may wait for a human.
	maxWaiting = 50
	// maxShown is how much of a file that a run reads is put before the approver.
	maxShown = 64 << 10
)

// Waiting is a destructive run that needs an approver's signature.
type Waiting struct {
	Run       string `json:"run_id"`
	Principal string `json:"principal"`
	Perk      string `json:"perk"`  // with its skill
	Since     int64  `json:"since"` // the time of its claim, in Unix nanoseconds
}

// Inbox returns the runs that wait, oldest first.
func Inbox(ctx context.Context, l ledger.Ledger) ([]Waiting, error) {
	expired := func(at int64) func(Waiting) bool {
		return func(w Waiting) bool { return time.Duration(at-w.Since) > Lifetime }
	}
	states, err := ledger.Fold(ctx, l, "waiting runs 1", inboxStream, func(all *[]Waiting, row ledger.Row) error {
		var w Waiting
		err := json.Unmarshal(row.Extra, &w)
		*all = slices.DeleteFunc(*all, func(other Waiting) bool { return other.Run == w.Run || expired(row.Time)(other) })
		if row.Op != opSettled {
			*all = append(*all, w)
		}
		return err
	})
	if err != nil || states[inboxStream] == nil {
		return nil, err
	}
	return slices.DeleteFunc(*states[inboxStream], expired(time.Now().UnixNano())), nil
}

func (r *Run) inboxEntry(op string) ledger.Entry {
	return ledger.Entry{Actor: r.Principal, Op: op, Path: inboxStream, Extra: Waiting{r.ID, r.Principal, r.Skill + "/" + r.Perk, r.began.UnixNano()}}
}

// subject is what a verdict on the run says, apart from the policy.
func (r *Run) subject(valuesSHA string) verdict.Subject {
	return verdict.Subject{"run": r.ID, "principal": r.Principal, "perk": r.Skill + "/" + r.Perk, "plan": r.PlanSHA, "values": valuesSHA}
}

// decision returns a human's statement on the run with these values, if it
// holds under the versions of the policy from since on.
func (r *Run) decision(v *verdict.Verdict, valuesSHA string, chain policy.Chain, since int) (verdict.Statement, error) {
	if v == nil {
		return verdict.Statement{}, errors.New("it has no signature")
	}
	s, err := chain.Check(*v, since)
	want := r.subject(valuesSHA)
	if want["policy"] = s.Subject["policy"]; err == nil && (s.Kind != verdict.Run || !maps.Equal(s.Subject, want)) {
		err = errors.New("it is about another run or other values")
	}
	return s, err
}

// approval names what lets a destructive step start. If nothing does, it puts
// the run before the approvers. Step is nil if the caller has shown no values.
func (n *Node) approval(ctx context.Context, r *Run, step *exod.Step, onSocket bool) (string, error) {
	if n.SelfTest {
		return "self-test", nil
	}
	f, err := n.Policy(ctx)
	if err != nil {
		return "", err
	}
	valuesSHA := ""
	if step != nil {
		valuesSHA = step.ValuesSHA
	}
	if decided := r.last(Decided); decided != nil {
		s, err := r.decision(decided.Verdict, valuesSHA, f.Chain, len(f.Chain)-1)
		switch {
		case err != nil:
			return "", refuse("approval_void: the verdict does not count: " + err.Error())
		case s.Decision != verdict.Approved:
			return "", refuse("approval_denied: " + s.Approver + " rejected the run: " + s.Reason)
		}
		return "verdict:" + decided.Verdict.Digest(), nil
	}
	switch asked := r.last(Asked); {
	case f.Preapproves(policy.Preapproval{Principal: r.Principal, Skill: r.Skill, Perk: r.Perk, PlanSHA: r.PlanSHA}):
		if asked != nil && r.last(Granted) == nil {
			err = n.record(ctx, r.inboxEntry(opSettled))
		}
		return "policy:" + f.Digest(), err
	case r.last(Granted) != nil:
		return "", refuse("approval_void: the policy no longer approves this perk")
	case onSocket:
		return "", refuse("approval_required: var_values are never stored, so no approver can see them; hand them to exod, or have the policy approve this perk")
	case asked != nil && asked.ValuesSHA != valuesSHA:
		return "", refuse("values:changed")
	case asked == nil:
		return "", n.ask(ctx, r, step, valuesSHA)
	}
	return "", &refusal{reason: "approval_required: an approver must sign this run with `steer approve " + r.ID + "`", waiting: true}
}

// ask puts a run in the inbox. It then fails with ErrConflict, since the run has changed.
func (n *Node) ask(ctx context.Context, r *Run, step *exod.Step, valuesSHA string) error {
	waiting, err := Inbox(ctx, n.Ledger)
	if err != nil {
		return err
	}
	if others := slices.DeleteFunc(waiting, func(w Waiting) bool { return w.Principal != r.Principal }); len(others) >= maxWaiting {
		return refuse(fmt.Sprintf("approval_required: %d runs of this principal wait already", maxWaiting))
	}
	if step != nil {
		if err := step.Show(); err != nil {
			return err
		}
	}
	return cmp.Or(r.append(ctx, n.Ledger, r.entry(Asked, Event{ValuesSHA: valuesSHA}), r.inboxEntry("inbox.entered")), ledger.ErrConflict)
}

// Request is a waiting run as an approver sees it.
type Request struct {
	*Run
	Values map[string]string `json:"values"` // nil if the caller has shown none
	Files  map[string]string `json:"files"`  // by key, the start of each file that it reads
	Stale  string            `json:"stale,omitempty"`

	// Record puts a verdict where the run is kept.
	Record func(context.Context, verdict.Verdict) error `json:"-"`
}

// ReadRequest returns a run that waits for a verdict, with the values that e has of it. E may be nil.
func ReadRequest(ctx context.Context, l ledger.Ledger, e *exod.Exod, id string) (*Request, error) {
	r, err := ReadRun(ctx, l, id)
	switch {
	case err != nil:
		return nil, err
	case r.last(Asked) == nil || r.last(Decided) != nil || r.last(Granted) != nil || time.Since(r.began) > Lifetime:
		return nil, fault.Refuse("run %s does not wait for a verdict", id).Next("steer run show %s", id)
	}
	q := &Request{Run: r, Files: map[string]string{}, Record: func(ctx context.Context, v verdict.Verdict) error { return record(ctx, l, e, id, v) }}
	if r.valuesSHA() == "" {
		return q, nil
	} else if e == nil {
		q.Stale = "the exod that holds its values cannot be reached"
		return q, nil
	}
	shown, err := e.Shown(id, r.valuesSHA())
	if err != nil {
		q.Stale = err.Error()
		return q, nil
	}
	q.Values = map[string]string{}
	maps.Copy(q.Values, shown.Values)
	for key, sum := range shown.Files {
		if q.Files[key] = excerpt(shown.Path(key), sum); q.Files[key] == "" {
			q.Stale = "the file in " + key + " has changed since the run was put forward"
		}
	}
	return q, nil
}

// excerpt returns a file for a human to read, or "" if it lacks the hash sum.
func excerpt(path, sum string) string {
	if info, err := os.Stat(path); err == nil && info.Size() > maxShown {
		if now, _ := exod.HashFile(path); now == sum {
			return fmt.Sprintf("(%d bytes, too long to show here: read it yourself; its SHA-256 is %s)", info.Size(), sum)
		}
	} else if data, err := os.ReadFile(path); err == nil && chip.Hash(data) == sum {
		return cmp.Or(strings.ReplaceAll(string(data), "\r\n", "\n"), "(empty)")
	}
	return ""
}

// Text is what the approver reads. No value can pass for a line of its own.
func (q *Request) Text() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Run %s: %s wants to run %s/%s, which is destructive.\nClaimed at %s; plan %.12s; steps: %s\n\n",
		q.ID, q.Principal, text.Line(q.Skill), text.Line(q.Perk), q.Time, q.PlanSHA, text.Line(strings.Join(q.Sequence, ", ")))
	for _, key := range slices.Sorted(maps.Keys(q.Values)) {
		fmt.Fprintf(&b, "  %s=%s\n", key, text.Line(q.Values[key]))
		for _, name := range slices.Sorted(maps.Keys(q.Files)) {
			if ending, beside := strings.CutPrefix(name, key+" "); beside {
				fmt.Fprintf(&b, "    and beside it %s\n", text.Line(q.Values[key]+ending))
			} else if name != key {
				continue
			}
			for line := range strings.Lines(q.Files[name]) {
				b.WriteString("    | " + strings.TrimSuffix(line, "\n") + "\n")
			}
		}
	}
	if q.Cargo != "" {
		b.WriteString("  with the node's cargo folder (" + q.Cargo + ")\n")
	}
	switch {
	case q.Stale != "":
		b.WriteString("\nIt cannot be approved: " + q.Stale + ".\n")
	case q.Mode == Cooperative && q.Values == nil:
		b.WriteString("The caller runs it on its own machine, and has not shown its values for " + strings.Join(q.Keys, ", ") + ".\n")
	case q.Mode == Cooperative:
		b.WriteString("\nThe caller runs it on its own machine, so nothing holds it to these values.\n")
	}
	return b.String()
}

// Decide has the human at the desk sign a yes or a no, and records it.
func (q *Request) Decide(ctx context.Context, f *policy.InForce, desk *verdict.Desk, decision verdict.Decision, reason string) error {
	if decision == verdict.Approved && q.Stale != "" {
		return fault.Refuse("%s", q.Stale).Next("steer reject %s --reason R", q.ID)
	}
	if decision == verdict.Rejected && strings.TrimSpace(reason) == "" {
		return fault.Input("a rejection needs a reason").Next("steer reject %s --reason R", q.ID)
	}
	signer, err := desk.Unlock(f.Keys())
	if err != nil {
		return err
	}
	subject := q.subject(q.valuesSHA())
	subject["policy"] = f.Digest()
	v, err := signer.Sign(verdict.Statement{Kind: verdict.Run, Repository: f.Repository, Subject: subject, Decision: decision, Reason: cmp.Or(reason, "approved")})
	if err != nil {
		return err
	}
	return q.Record(ctx, v)
}

func record(ctx context.Context, l ledger.Ledger, e *exod.Exod, id string, v verdict.Verdict) error {
	s, err := v.Read()
	if err != nil {
		return err
	}
	err = again(func() error {
		q, err := ReadRequest(ctx, l, nil, id) // another approver may have been first
		if err != nil {
			return err
		}
		return q.append(ctx, l, v.Record(id, "waiting", string(s.Decision)).Entry(runPrefix+id), q.inboxEntry(opSettled))
	})
	if err == nil && e != nil {
		e.Forget(id) // the client hands them over again
	}
	return err
}

// Settle records a verdict that was signed elsewhere, if it holds for a run that waits.
func (n *Node) Settle(ctx context.Context, id string, v verdict.Verdict) error {
	q, err := ReadRequest(ctx, n.Ledger, nil, id)
	if err != nil {
		return err
	}
	f, err := n.Policy(ctx)
	if err != nil {
		return err
	}
	if len(f.Chain) == 0 {
		return fault.Refuse("the verdict does not count: the node knows no approver")
	}
	if _, err := q.decision(&v, q.valuesSHA(), f.Chain, len(f.Chain)-1); err != nil {
		return fault.Refuse("the verdict does not count: %w", err)
	}
	return record(ctx, n.Ledger, n.Exod, id, v)
}
