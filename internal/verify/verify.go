// Package verify checks a range of commits against the receipts in it. It
// needs git alone: no store, and no key.
package verify

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"steersman/internal/check"
	"steersman/internal/evidence"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/policy"
	"steersman/internal/receipt"
	"steersman/internal/task"
	"steersman/internal/text"
	"steersman/internal/verdict"
)

// Options says which range to verify, and how.
type Options struct {
	Base       string   `json:"base"`
	Trust      []string `json:"trust"` // fingerprints of keys that may vouch for themselves
	Rerun      bool     `json:"rerun"`
	Unconfined bool     `json:"unconfined"`
}

// Report is the answer.
type Report struct {
	OK         bool               `json:"ok"`
	Base       string             `json:"base"`
	BaseChoice string             `json:"base_choice"`
	Head       string             `json:"head"`
	Commits    int                `json:"commits"`
	Tasks      []Passed           `json:"tasks"` // that passed a gate in the range
	Failures   []Failure          `json:"failures"`
	Other      []string           `json:"other_changes"` // files whose change no verdict covers
	Notes      []string           `json:"notes"`
	Evidence   *evidence.Evidence `json:"evidence,omitempty"`
}

// Passed is a task and the verdict that backs it.
type Passed struct {
	ID       string       `json:"id"`
	Status   task.Status  `json:"status"`
	Kind     verdict.Kind `json:"kind"`
	Approver string       `json:"approver"`
	Reason   string       `json:"reason"`
}

// Failure is one reason why the range does not hold.
type Failure struct {
	Subject string `json:"subject"` // a task's id, or a file
	Message string `json:"message"`
	Next    string `json:"next,omitempty"`
}

// Outcome refuses a range with any failure.
func (r *Report) Outcome() error {
	if r.OK {
		return nil
	}
	return fault.Refuse("the range does not verify: %s", text.Count(len(r.Failures), "failure")).Next("%s", r.Failures[0].Next)
}

type verifier struct {
	*Report
	o        *git.Objects
	rules    *policy.Policy // that govern the range
	chain    policy.Chain
	since    int             // the index of the base's version
	history  map[string]bool // task → it became history in this range
	base     *revision
	covering []covering
	seen     map[string][]verdict.Verdict // by task, from every version of its receipt in the range
}

// covering is a task whose change is in the range.
type covering struct {
	task      *task.Summary
	statement *verdict.Statement
	change    receipt.Change
	waived    []string
	renewed   []git.Change // the files of the approvals that it renews
	begun     bool         // the base holds an earlier version of the change
}

func (v *verifier) fail(subject, next, format string, args ...any) {
	v.Failures = append(v.Failures, Failure{subject, fmt.Sprintf(format, args...), next})
}

// checkOld is check for a verdict that the base holds, whose approver may have left since.
func (v *verifier) checkOld(signed verdict.Verdict) (verdict.Statement, error) {
	return v.chain.Check(signed, 0)
}

func (v *verifier) check(signed verdict.Verdict) (verdict.Statement, error) {
	return v.chain.Check(signed, v.since)
}

// Run verifies the commits of HEAD since the base. Hidden names what a rerun's tests must not reach.
func Run(ctx context.Context, o *git.Objects, opts Options, hidden []string, progress io.Writer) (*Report, error) {
	repo := o.Repo()
	if _, err := repo.Resolve(ctx, "HEAD"); err != nil {
		return nil, err
	}
	base, err := repo.ChooseBase(ctx, opts.Base)
	if err != nil {
		return nil, err
	}
	// HEAD's own policy must not pass for a trusted one.
	if opts.Base == "" && (base.Named == "" || base.Commit == base.Head && repo.Shallow()) {
		return nil, fault.Input("cannot tell where the range starts: there is no default branch that HEAD parts from").
			Next("steer verify --base REV, after `git fetch --unshallow` in a shallow clone")
	}
	commits, err := repo.Range(ctx, base.Commit, base.Head)
	if err != nil {
		return nil, err
	}
	v := &verifier{o: o, Report: &Report{
		Base: base.Commit, BaseChoice: base.Why, Head: base.Head, Commits: len(commits),
		Tasks: []Passed{}, Failures: []Failure{}, Other: []string{}, Notes: []string{},
	}}
	if err := v.checkPolicy(ctx, base, opts.Trust); err != nil {
		return nil, err
	}
	if v.base, err = readRevision(ctx, o, base.Commit, nil); err != nil {
		return nil, err
	}
	head, err := readRevision(ctx, o, base.Head, v.base)
	if err != nil {
		return nil, err
	}
	history := receipt.History{Start: v.base.tree, End: head.tree, Earlier: v.base.changes()}
	if history.Between, err = o.Touched(ctx, commits); err != nil {
		return nil, err
	}
	if err := v.gather(ctx, history.Between); err != nil {
		return nil, err
	}
	v.checkGates(head)
	if err := v.checkFiles(ctx, history, head); err != nil {
		return nil, err
	}
	if err := v.checkUncommitted(ctx, head); err != nil {
		return nil, err
	}
	learned, err := v.learned(ctx, head)
	if err != nil {
		return nil, err
	}
	if opts.Rerun {
		request := check.Request{Learned: learned, Unconfined: opts.Unconfined, Hidden: hidden, Progress: progress}
		if err := v.rerun(ctx, request, history); err != nil {
			return nil, err
		}
	}
	v.OK = len(v.Failures) == 0
	return v.Report, nil
}

// checkFiles replays the approved changes over the range.
func (v *verifier) checkFiles(ctx context.Context, history receipt.History, head *revision) error {
	slices.SortFunc(v.covering, func(a, b covering) int { return a.statement.Time.Compare(b.statement.Time) })
	// A task's file that has a verdict of its own is covered by that one.
	signed := map[string]bool{}
	for _, passed := range v.Tasks {
		signed[head.tasks[passed.ID].Path] = true
	}
	changes := make([]receipt.Change, len(v.covering))
	for i, c := range v.covering {
		changes[i] = c.change
		changes[i].Files = slices.DeleteFunc(slices.Clone(c.change.Files), func(f git.Change) bool { return signed[f.Path] })
	}
	traced, err := receipt.Trace(ctx, v.o, history, changes)
	if err != nil {
		return err
	}
	for i, files := range traced.Differ {
		// What a renewal leaves out must be back as it was.
		for _, f := range v.covering[i].renewed {
			if slices.Contains(traced.Other, f.Path) && !slices.ContainsFunc(changes[i].Files, func(c git.Change) bool { return c.Path == f.Path }) {
				files = append(files, f.Path)
			}
		}
		if id := v.covering[i].task.ID; len(files) > 0 {
			v.fail(id, fmt.Sprintf("commit them as they were approved, or renew the verdicts with `steer task submit %[1]s` and `steer approve %[1]s`", id),
				"not as it was approved: %s", strings.Join(files, ", "))
			v.Tasks = slices.DeleteFunc(v.Tasks, func(p Passed) bool { return p.ID == id })
		}
	}
	guarded := v.chain.Quorums("", v.since) // the base's: a rule does not reach back to what came before it
	for _, file := range traced.Other {
		if signed[file] {
			continue
		}
		v.Other = append(v.Other, file)
		// Tasks must be written before they can be approved.
		if head.isTask[file] || v.base.isTask[file] || file == task.BacklogPath {
			continue
		}
		if lacks := guarded.For(nil, []string{file}).Lacks(nil); lacks != "" {
			v.fail(file, "ship that change as a task", "no verdict covers this change, and %s", lacks)
		} else if v.rules.Verify.OtherChanges == "fail" {
			v.fail(file, "ship that change as a task", "no verdict covers this change, and the policy asks for one")
		}
	}
	return nil
}

// checkUncommitted fails a status that claims a gate in the checkout, and says if anything else there went unseen.
func (v *verifier) checkUncommitted(ctx context.Context, head *revision) error {
	tree, err := v.o.Snapshot(ctx, v.o.Repo().Root, v.Head)
	if fault.KindOf(err) == fault.Invalid || tree == head.tree {
		return nil // a checkout that cannot be hashed says nothing against the commits
	}
	if err != nil {
		return err
	}
	v.Notes = append(v.Notes, "the checkout has uncommitted changes, which are not in the range")
	now, err := readRevision(ctx, v.o, tree, head)
	if err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(now.tasks)) {
		if t, before := now.tasks[id], head.tasks[id]; before == nil || before.Status != t.Status || before.Digest != t.Digest {
			if _, _, err := v.backing(now, t); err != nil {
				v.fail(id, v.unbackedHint(id), "its uncommitted file says %s, but %v", t.Status, err)
			}
		}
	}
	return nil
}

// rerun makes the evidence again, for the range as a whole.
func (v *verifier) rerun(ctx context.Context, r check.Request, history receipt.History) error {
	r.Objects, r.LendFrom, r.Fresh = v.o, v.o.Repo().Root, true
	r.Commit, r.Base, r.Tree = v.Base, history.Start, history.End
	r.Checks, r.Grants = v.rules.Checks, v.rules.Sandbox
	waived, err := receipt.LooseWaivers(ctx, v.o, history, v.chain, v.since)
	if err != nil {
		return err
	}
	var ids []string
	for _, c := range v.covering {
		ids, waived = append(ids, c.task.ID), append(waived, c.waived...)
		data, err := v.o.File(ctx, history.End, c.task.Path)
		if err != nil {
			return err
		}
		whole, err := task.Parse(c.task.Path, data)
		if err != nil {
			return err
		}
		for _, criterion := range receipt.Criteria(whole) {
			if len(v.covering) > 1 {
				criterion.ID = c.task.ID + " " + criterion.ID
			}
			criterion.Keeps = criterion.Keeps || c.begun
			r.Criteria = append(r.Criteria, criterion)
		}
	}
	r.Task = strings.Join(ids, ", ")
	found, err := check.Run(ctx, r)
	if err != nil {
		return err
	}
	v.Evidence = found.Waive(waived)
	v.Evidence.Ran = nil
	for _, f := range v.Evidence.Refusals() {
		v.fail(f.Key, "steer check --base "+v.Base, "%s", f.Message)
	}
	if v.Evidence.Result == evidence.Inconclusive {
		v.fail("rerun", "steer check --base "+v.Base, "inconclusive: %s", v.Evidence.Cause)
	}
	return nil
}
