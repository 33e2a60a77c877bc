package automation

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/ledger"
	"steersman/internal/matter"
	"steersman/internal/secret"
	"steersman/internal/text"
	"steersman/internal/verdict"
)

// Registry is one repository's automations.
type Registry struct {
	matter.Box
	Repo       *git.Repo // the main checkout, in which they run
	Store      string    // its folder, which they must not reach
	Actor      string
	Unconfined bool
	// Loop says whether a loop is open, and why it may have no effect now.
	Loop func(ctx context.Context, id string) (open bool, frozen string, err error)
}

// Status is where an automation stands.
type Status string

// The statuses.
const (
	Waiting  Status = "waiting" // for a verdict
	Active   Status = "active"
	Rejected Status = "rejected"
	Retired  Status = "retired"
)

// Automation is a record, with what follows from its verdict and the clock.
type Automation struct {
	Name   string    `json:"name"`
	Status Status    `json:"status"`
	Matter string    `json:"matter"` // its id in the inbox
	Next   time.Time `json:"next,omitzero"`
	*Record
}

func hash(data ...[]byte) string {
	sum := sha256.New()
	for _, part := range data {
		fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func (g Registry) records(ctx context.Context) (map[string]*Record, error) {
	if g.Ledger == nil {
		return nil, fault.Input("steer is not set up in this checkout").Next("steer install")
	}
	all, err := ledger.Fold(ctx, g.Ledger, "automations 2", prefix, reduce)
	maps.DeleteFunc(all, func(path string, r *Record) bool { return path != prefix+r.Contract.Name })
	return all, err
}

func (g Registry) record(ctx context.Context, name string) (*Record, error) {
	all, err := g.records(ctx)
	if err == nil && all[prefix+name] == nil {
		err = fault.Input("there is no automation %q", name).Next("steer automation list")
	}
	return all[prefix+name], err
}

func (g Registry) entry(r *Record, op string, n note) ledger.Entry {
	return ledger.Entry{Actor: g.Actor, Op: op, Path: prefix + r.Contract.Name, Extra: n}
}

// write appends to r's stream if that is as it was read, and folds the rows into r.
func (g Registry) write(ctx context.Context, r *Record, entries ...ledger.Entry) error {
	stream := entries[0].Path
	rows, err := g.Ledger.Append(context.WithoutCancel(ctx), ledger.Expect{stream: r.Version}, entries...)
	for _, row := range rows {
		if row.Path == stream {
			_ = reduce(r, row) // it has no errors
		}
	}
	return err
}

// question states what an approver is asked about r, from the facts as they are.
func (g Registry) question(r *Record) (matter.Question, error) {
	pins, err := g.pins(r)
	q := matter.Question{
		Kind: matter.Automation, About: r.Contract.Name, Title: "the automation " + r.Contract.Name,
		Subject: verdict.Subject{"round": fmt.Sprint(r.Round)},
		Text:    "Approving lets these commands run unattended, within the boundary.\n\n" + r.Contract.String(),
	}
	if r.Paused != "" {
		q.Text = "It was paused: " + r.Paused + "\n\n" + q.Text
	}
	if len(pins) > 0 {
		q.Text += "\nRead the scripts that are listed below. It stops for a new verdict if one changes.\n"
	}
	for name, sum := range pins {
		q.Subject["script "+name] = sum
	}
	return q, err
}

// Current is the question that is open on an automation.
func (g Registry) Current(ctx context.Context, name string) (matter.Question, error) {
	r, err := g.record(ctx, name)
	if err != nil {
		return matter.Question{}, err
	}
	if r.Retired != "" {
		return matter.Question{}, r.refusal()
	}
	return g.question(r)
}

func (r *Record) refusal() error {
	return fault.Refuse("%s is retired: %s", r.Contract.Name, r.Retired).Next("`steer automation add FILE` asks for it anew")
}

func frozenLoop(id, why string) error {
	return fault.Refuse("its loop %s may have no effect: %s", id, why).Next("steer loop status %s", id)
}

// LoopEnded is the reason for which a loop's automations retire with it.
func LoopEnded(id string) string { return "superseded: its loop " + id + " has ended" }

// ask returns r's matter, and puts it in the inbox if the facts have no verdict.
func (g Registry) ask(ctx context.Context, r *Record) (*matter.Matter, error) {
	q, err := g.question(r)
	if err != nil {
		return nil, err
	}
	return g.Ask(ctx, g.Actor, q)
}

// Add registers a whole contract and asks for its verdict. One of the same name
// stops until that is given.
func (g Registry) Add(ctx context.Context, c Contract) (*matter.Matter, error) {
	all, err := g.records(ctx)
	if err = cmp.Or(err, c.Check(time.Now())); err != nil {
		return nil, err
	}
	if c.Loop != "" {
		if open, frozen, err := g.Loop(ctx, c.Loop); !open {
			return nil, cmp.Or[error](err, fault.Input("loop: %q is not an open loop", c.Loop).Next("steer loop list"))
		} else if frozen != "" {
			return nil, frozenLoop(c.Loop, frozen)
		}
	}
	scripts, err := g.scripts(c)
	if err = cmp.Or(err, g.checkListed(c)); err != nil {
		return nil, err
	}
	r := cmp.Or(all[prefix+c.Name], &Record{Contract: c})
	switch {
	case r.Version > 0 && r.Retired == "" && r.Contract.String() == c.String() && slices.Equal(r.Scripts, scripts):
	case r.Claim != nil:
		return nil, fault.Refuse("an activation of %s has not ended", c.Name).Next("`steer automation tick` settles one that was cut off")
	default:
		if err := g.write(ctx, r, g.entry(r, opAdded, note{Contract: &c, Scripts: scripts})); errors.Is(err, ledger.ErrConflict) {
			return g.Add(ctx, c)
		} else if err != nil {
			return nil, err
		}
	}
	return g.ask(ctx, r)
}

// List returns the automations by name. It writes nothing.
func (g Registry) List(ctx context.Context) ([]Automation, error) {
	records, err := g.records(ctx)
	all := []Automation{}
	for _, stream := range slices.Sorted(maps.Keys(records)) {
		a, err := g.stand(ctx, records[stream])
		if err != nil {
			return nil, err
		}
		all = append(all, a)
	}
	return all, err
}

// Show returns one.
func (g Registry) Show(ctx context.Context, name string) (Automation, error) {
	r, err := g.record(ctx, name)
	if err != nil {
		return Automation{}, err
	}
	return g.stand(ctx, r)
}

func (g Registry) stand(ctx context.Context, r *Record) (Automation, error) {
	a := Automation{Name: r.Contract.Name, Status: Retired, Matter: matter.ID(matter.Automation, r.Contract.Name), Record: r}
	if r.Retired != "" {
		return a, nil
	}
	q, err := g.question(r)
	if err != nil {
		return a, err
	}
	m, err := g.Find(ctx, q)
	switch a.Status = Waiting; {
	case m != nil && m.State == matter.Rejected:
		a.Status = Rejected
	case m != nil && m.State == matter.Approved:
		if a.Status = Active; r.Verdict == m.Verdict.Digest() {
			a.Next = r.Contract.next(r.Last, r.Idle)
		}
	}
	return a, err
}

// Raise puts in the inbox each automation whose scripts have changed since its verdict.
func (g Registry) Raise(ctx context.Context) error {
	all, err := g.records(ctx)
	for _, r := range all {
		if r.Retired == "" {
			_, askErr := g.ask(ctx, r)
			err = errors.Join(err, askErr)
		}
	}
	return err
}

// Retire ends an automation for good. To stop takes no verdict.
func (g Registry) Retire(ctx context.Context, name, reason string) (Automation, error) {
	if blank(reason) {
		return Automation{}, fault.Input("retiring an automation needs a reason").Next("steer automation retire %s --reason R", name)
	}
	for {
		r, err := g.record(ctx, name)
		if err == nil && r.Retired == "" {
			err = g.write(ctx, r, g.entry(r, opRetired, note{Reason: text.Line(secret.Redact(reason))}))
		}
		if err == nil {
			err = g.Withdraw(ctx, g.Actor, matter.ID(matter.Automation, name), r.Retired)
		}
		if err == nil {
			return g.stand(ctx, r)
		} else if !errors.Is(err, ledger.ErrConflict) {
			return Automation{}, err
		}
	}
}
