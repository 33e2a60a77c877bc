package helm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"steersman/internal/evidence"
	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/loop"
)

// The defaults of a child.
const (
	childChecks = 10
	childLease  = "1h"
)

// Offspring is a child loop as its parent's lead words it.
type Offspring struct {
	Parent string     `json:"parent"`
	Terms  loop.Terms `json:"terms"`
	Lease  string     `json:"lease"`
}

// lease returns the first that parent would give for that long. It ends no later than the parent's own.
func (r *run) lease(span string) (*loop.Lease, error) {
	d, ok := loop.Span(span)
	if !ok {
		return nil, fault.Input("--lease %q is no length of time; for example: --lease 30m", span)
	}
	lease := &loop.Lease{Parent: r.id, Depth: 1, Number: 1, Revision: r.Revision, Expires: time.Now().Add(d).UTC()}
	if own := r.Lease; own != nil {
		if lease.Depth += own.Depth; own.Expires.Before(lease.Expires) {
			lease.Expires = own.Expires
		}
	}
	return lease, nil
}

// Spawn opens a child loop.
func (h *Helm) Spawn(ctx context.Context, in Offspring) (*Status, error) {
	parent, err := h.open(ctx, in.Parent)
	if err == nil {
		err = parent.notHere(ctx)
	}
	if err == nil {
		err = parent.workable(ctx)
	}
	if err != nil {
		return nil, err
	}
	in.Terms.Boundary = cmp.Or(in.Terms.Boundary, parent.Contract.Boundary)
	in.Terms.Checks = cmp.Or(in.Terms.Checks, strconv.Itoa(min(childChecks, cmp.Or(parent.Contract.Budget.Checks, childChecks))))
	c, err := h.with(loop.Contract{Protect: parent.Contract.Protect, Editable: parent.Contract.Editable}, in.Terms)
	if err != nil {
		return nil, err
	}
	lease, err := parent.lease(cmp.Or(in.Lease, childLease))
	switch lacks := c.Lacks(); {
	case err != nil:
		return nil, err
	case len(lacks) > 0:
		return nil, fault.Input("a child needs a whole contract, and this lacks: %s; for example: %s", strings.Join(c.Missing(), ", "), lacks[0].Example)
	case len(c.Verdicts) > 0 || c.Model == loop.Maintenance:
		return nil, fault.Input("verdicts and upkeep are the parent's").Next("leave out --affects, --judge and --model maintenance")
	}
	child, err := h.vacancy(ctx, c.Objective)
	if err != nil {
		return nil, err
	}
	spawn := loop.Event{Kind: loop.Spawn, Child: &loop.Child{ID: child.id, Owner: c.Owner, Scope: c.Scope, Checks: c.Budget.Checks}}
	if err := parent.would(spawn); err != nil { // before the verifier is run for nothing
		return nil, err
	}
	start, seen, err := h.ready(ctx, parent.checkout(ctx), child.id, c, true)
	if err != nil {
		return nil, err
	}
	if start.Lease = lease; start.Reason != "" {
		return nil, fault.Refuse("the child's verifier is not admissible: %s", start.Reason)
	}
	if err := child.commit(ctx, func(ledger.Expect) error { return cmp.Or(parent.do(spawn), child.begin(start, seen)) }, parent); err != nil {
		return nil, err
	}
	s := child.begun(ctx, start, seen)
	s.Next = fmt.Sprintf("`steer loop work %[1]s -- CMD` runs its worker, held to the scope; or give a helper `steer loop brief %[1]s` and STEER_LOOP=%[1]s", child.id)
	return s, nil
}

func (r *run) parent(ctx context.Context) (*run, error) {
	if r.Lease == nil {
		return nil, fault.Refuse("%s is no child loop", r.id).Next("steer loop list")
	}
	return r.h.load(ctx, r.Lease.Parent)
}

func (r *run) renew(ctx context.Context, span string) error {
	parent, err := r.parent(ctx)
	if err == nil {
		err = parent.workable(ctx)
	}
	if err != nil {
		return err
	}
	return r.commit(ctx, func(ledger.Expect) error {
		lease, err := parent.lease(span)
		if err != nil {
			return err
		}
		lease.Number = r.Lease.Number + 1
		return r.do(loop.Event{Kind: loop.Renew, Lease: lease})
	}, parent)
}

// Posting is what a child's worker is started with.
type Posting struct {
	ID      string
	Scope   []string
	Expires time.Time
}

// Post returns it, if the child may be left to work alone.
func (h *Helm) Post(ctx context.Context, id string) (*Posting, error) {
	r, err := h.open(ctx, id)
	if err != nil {
		return nil, err
	}
	parent, err := r.parent(ctx)
	if err == nil {
		err = r.workable(ctx)
	}
	switch {
	case err != nil:
		return nil, err
	case r.elsewhere(ctx):
		return nil, r.notHere(ctx)
	case r.Origin.Checkout != h.here():
		return nil, fault.Refuse("%s works in %s", r.id, r.checkout(ctx).Root).Next("run it there")
	case r.Report != nil:
		return nil, fault.Refuse("%s has reported on its lease", r.id).Next("`steer loop close %[1]s`, or `steer loop resume %[1]s --lease 1h`", r.id)
	case parent.Contract.Variety.Demanding() && len(r.Contract.Fallbacks) == 0 && r.Contract.Budget.Strategies > 1:
		return nil, fault.Refuse("%s is part of demanding work, and has no fallback for when it stalls alone", r.id).
			Next(`spawn it with --fallback "what to try next", or as a one-path experiment that stops at its cap: --strategies 1`)
	}
	return &Posting{r.id, r.Contract.Scope, r.Lease.Expires}, nil
}

// Account is a child's report as its worker words it.
type Account struct {
	ID        string `json:"id"`
	Summary   string `json:"summary"`
	Conflicts string `json:"conflicts"`
	Lease     int    `json:"lease"` // 0 for the present one
}

// Report files it. Whether the work is done is steer's finding, not the worker's.
func (h *Helm) Report(ctx context.Context, in Account) (*Status, error) {
	if strings.TrimSpace(in.Summary) == "" {
		return nil, fault.Input(`a report needs a summary; for example: --summary "dates are parsed; time zones are not"`)
	}
	r, err := h.open(ctx, in.ID)
	if err = cmp.Or(err, loop.Words("a report", in.Summary, in.Conflicts)); err != nil {
		return nil, err
	}
	parent, err := r.parent(ctx)
	if err != nil {
		return nil, err
	}
	s, err := r.sensor(ctx)
	if err != nil {
		return nil, err
	}
	if fresh := r.Green() && r.Candidate == s.candidate(); !fresh && r.Report == nil && !r.Waiting() && r.workable(ctx) == nil && r.SpentAt(time.Now()) == "" {
		if _, err := r.check(ctx, 0); err != nil {
			return nil, err
		}
	}
	var said string
	var outcome error
	err = r.commit(ctx, func(ledger.Expect) error {
		report := &loop.Report{Lease: cmp.Or(in.Lease, r.Lease.Number), Status: loop.Partial, Summary: in.Summary, Conflicts: in.Conflicts, Candidate: s.candidate()}
		if r.Green() && r.Candidate == report.Candidate && !r.Untouched() {
			report.Status = loop.Done
		}
		switch had := r.Report; {
		case had == nil || had.Lease != report.Lease:
		case had.Summary == report.Summary && had.Conflicts == report.Conflicts && had.Candidate == report.Candidate:
			said = "That report has been taken already."
			return nil
		default:
			outcome = fault.Refuse("another report on lease %d has been taken, so both are quarantined", had.Lease).Next("the parent's lead rules: steer loop close %s --ruling TEXT", r.id)
			return r.do(loop.Event{Kind: loop.Quarantine, Report: report, Reason: "a second report on the same lease says something else: " + report.Summary})
		}
		said = "The report is taken as " + report.Status + "."
		events := []loop.Event{{Kind: loop.Submit, Report: report}}
		if in.Conflicts != "" {
			events = append(events, loop.Event{Kind: loop.Quarantine, Report: report, Reason: "it names a conflict: " + in.Conflicts})
		}
		return r.do(events...)
	}, parent)
	if err != nil {
		return nil, err
	}
	return r.status(ctx, said, outcome), nil
}

// admit settles a child by its report. Done work must hold on the merged files, and leave the parent no worse off.
func (r *run) admit(ctx context.Context, in Closing) (*Status, error) {
	parent, err := r.parent(ctx)
	if err == nil {
		err = parent.workable(ctx)
	}
	switch {
	case err != nil:
		return nil, err
	case r.h.Worker != "" && r.h.Worker != parent.id:
		return nil, fault.Refuse("a child can neither accept its own work nor another's").Next(`steer loop report %s --summary "what you did"`, r.h.Worker)
	case r.Report == nil:
		return nil, fault.Refuse("%s has not reported", r.id).Next(`steer loop report %s --summary "what was done"`, r.id)
	case r.Report.Status != loop.Done:
		return nil, fault.Refuse("the report of %s is partial: %s", r.id, r.Report.Summary).
			Next("`steer loop resume %[1]s --lease 1h` to go on, or `steer loop close %[1]s --handback --reason R`", r.id)
	}
	own, err := r.sensor(ctx)
	if err != nil {
		return nil, err
	}
	if own.candidate() != r.Report.Candidate {
		return nil, fault.Refuse("the report is stale: the scope of %s has changed since", r.id).Next("steer loop resume %s --lease 1h, and report again", r.id)
	}
	whole, err := parent.sensor(ctx)
	if err != nil {
		return nil, err
	}
	own.tree = whole.tree
	merged, err := own.sense(ctx, false)
	if err != nil {
		return nil, err
	}
	seen, err := whole.sense(ctx, true) // the parent's own strategy is not on trial
	if err != nil {
		return nil, err
	}
	if merged.Result != evidence.Pass {
		return r.quarantine(ctx, "on the merged files, "+merged.Cause, "mend the clash and close it again, or `steer loop close "+r.id+" --handback --reason R`")
	}
	if clash := r.clash(parent, seen); clash != "" && strings.TrimSpace(in.Ruling) == "" {
		return r.quarantine(ctx, clash, "`steer loop close "+r.id+" --ruling TEXT` admits it all the same; or `--handback --reason R`")
	}
	in.Summary = cmp.Or(in.Summary, r.Report.Summary)
	ending, err := r.ending(ctx, in, whole.tree, r.Candidate)
	if err != nil {
		return nil, err
	}
	report := *r.Report
	err = r.commit(ctx, func(ledger.Expect) error {
		if r.State == loop.Completed {
			return nil
		}
		if r.Report == nil || *r.Report != report {
			return fault.Refuse("the report of %s changed while it was being weighed", r.id).Next("steer loop close %s", r.id)
		}
		candidate := map[bool]string{false: whole.candidate()}[parent.Waiting()]
		return cmp.Or(whole.current(parent), r.do(ending...), parent.do(loop.Event{Kind: loop.Admit, Child: &loop.Child{ID: r.id}, Reason: in.Ruling}), parent.observe(seen, candidate))
	}, parent)
	if err != nil {
		return nil, err
	}
	return parent.status(ctx, "The report of "+r.id+" is admitted.", nil), nil
}

// clash says why a report needs the parent's ruling, or is "".
func (r *run) clash(parent *run, seen *sighting) string {
	switch before := cmp.Or(parent.Course.Latest(), &loop.Reading{}); {
	case r.Report.Quarantined != "" && !strings.HasPrefix(r.Report.Quarantined, "on the merged files"):
		return r.Report.Quarantined
	case r.Lease.Revision < parent.Amended:
		return fmt.Sprintf("it was made for revision %d of the parent, whose contract has changed since", r.Lease.Revision)
	case before.Gap != nil && !before.Rough && (seen.Gap == nil || *seen.Gap > *before.Gap):
		return fmt.Sprintf("on the merged files, the parent's gap goes from %s to %s", before.Measure(), seen.Measure())
	}
	return ""
}

func (r *run) quarantine(ctx context.Context, why, next string) (*Status, error) {
	if r.Report.Quarantined == "" {
		if err := r.record(ctx, loop.Event{Kind: loop.Quarantine, Report: r.Report, Reason: why}); err != nil {
			return nil, err
		}
	}
	return r.status(ctx, "", fault.Refuse("the report of %s is quarantined: %s", r.id, why).Next("%s", next)), nil
}

// descendants returns the open loops below r, the deepest first.
func (r *run) descendants(ctx context.Context) (all []*run, err error) {
	for _, child := range r.Children {
		below, err := r.h.load(ctx, child.ID)
		if err != nil {
			return nil, err
		}
		deeper, err := below.descendants(ctx)
		if err != nil {
			return nil, err
		}
		all = slices.Concat(all, deeper, []*run{below})
	}
	return all, nil
}
