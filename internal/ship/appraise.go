package ship

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"steersman/internal/evidence"
	"steersman/internal/rubric"
	"steersman/internal/skill"
	"steersman/internal/verdict"
)

// Reviewing says who reviews the code before gate 1. Unless it says otherwise, a client
// that ships is run again to review; a command is not, since it may know only how to implement.
type Reviewing struct {
	Reviewer    string `json:"reviewer"` // a client that steer knows, or NoReviewer
	ReviewerCmd string `json:"reviewer_cmd"`
}

// NoReviewer turns the review off.
const NoReviewer = "none"

// Appraisal is a code review by an agent run that had no part in the change. It is
// a claim for the human to weigh; its audit says only whether it fits the facts.
type Appraisal struct {
	Reviewer string         `json:"reviewer"`
	Decision string         `json:"decision"`
	Audit    rubric.Verdict `json:"audit"`
	Text     string         `json:"text"`
}

const (
	reviewSkill  = "code-review"
	reviewRounds = 3
	longestPatch = 200_000 // bytes in a brief
)

// methods gives an implementer the workflow skills that its attempt calls for.
func (b briefing) methods() string {
	s := "\n## Skills\n\n`steer skill show NAME` gives the method of repo-context-map, implementation-plan, edge-case-matrix,\n" +
		"mock-contract-test, observability-injection and debugging-cycle. Use those that the task calls for.\n"
	switch {
	case !b.shipped:
		return s
	case b.last == nil || b.last.Result == evidence.Pass:
		return s + "\n" + skill.Method("edge-case-matrix")
	case b.last.Coverage != nil && b.last.Coverage.Percent() < b.last.Coverage.Floor:
		return s + "\n" + skill.Method("coverage-gate")
	}
	return s + "\n" + skill.Method("debugging-cycle")
}

// version names what a review is about. A new base alone does not outdate it.
func (w *work) version() string { return w.Digest() + "/" + w.textDigest() }

// appraise has the work that waits at gate 1 reviewed, once. Whatever comes of that, the gate is the human's.
func (d *docket) appraise(ctx context.Context, opts Options) {
	if opts.ReviewerCmd == "" {
		opts.Reviewer = cmp.Or(opts.Reviewer, opts.Agent, NoReviewer)
	}
	if opts.Reviewer == NoReviewer || d.gate() != verdict.Review || ctx.Err() != nil {
		return
	}
	if err := d.review(ctx, opts); err != nil {
		d.remark("%s: there is no separate code review: %v", d.id, err)
	}
}

func (d *docket) review(ctx context.Context, opts Options) error {
	w, err := body[work](ctx, d.Ledger, d.rec.work)
	if err != nil {
		return err
	}
	// One that failed its audit is tried again by the next command, but not by one that waits.
	last, err := skill.LastRun(ctx, d.Ledger, reviewSkill, d.id, w.version())
	if err != nil || last != nil && (last.Verdict != rubric.Fail || opts.Wait) {
		return err
	}
	// The built-in rubric, since the change under review could have written the project's own.
	found, _ := skill.BuiltIn().Find(reviewSkill)
	auditor, err := found.Auditor()
	if err != nil {
		return err
	}
	o, err := d.Objects(ctx)
	if err != nil {
		return err
	}
	patch, err := o.Patch(ctx, w.Base, w.Tree, around)
	if err != nil {
		return err
	}
	checked, err := body[evidence.Evidence](ctx, d.Ledger, d.rec.evidence)
	if err != nil {
		return err
	}
	d.remark("%s: code review, by a separate run", d.id)
	_, err = d.write(ctx, Writing{
		Auditor: auditor, Client: opts.Reviewer, Command: opts.ReviewerCmd, From: opts.From, Rounds: reviewRounds,
		Request: d.reviewRequest(w, checked, patch), Run: skill.Run{Task: d.id, Work: w.version()}, commit: w.Commit, tree: w.Tree, keep: true,
		Setting: skill.Setting{Facts: d.factsOf(ctx, func() (*work, error) { return w, nil }, func() (*evidence.Evidence, error) { return checked, nil })},
	})
	return err
}

// reviewRequest leaves out the implementer's own account, which would only lead the reviewer.
func (d *docket) reviewRequest(w *work, checked *evidence.Evidence, patch string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Review the change for %s. This checkout has it applied. Steer's own check has passed: %s.\n\nClauses:\n", d.id, checked.Tests)
	for _, c := range d.task.Clauses {
		fmt.Fprintf(&b, "- %s: %s\n", c.ID, c.Text)
	}
	b.WriteString("\nChanged files:\n")
	for _, f := range w.Files {
		fmt.Fprintf(&b, "- %s\n", f.Path)
	}
	if len(patch) > longestPatch {
		patch = "It is too long to give here: use `git diff`, and read the new files.\n"
	}
	fmt.Fprintf(&b, "\n### The task\n\n%s\n\n### The diff\n\n%s", strings.TrimSpace(w.Text), patch)
	return b.String()
}

// addAppraisal finds the review of the packet's work, and puts what it objects to first.
func (d *docket) addAppraisal(ctx context.Context, p *Packet) error {
	run, err := skill.LastRun(ctx, d.Ledger, reviewSkill, d.id, p.work.version())
	if err != nil || run == nil {
		return err
	}
	if len(run.Keep) == 0 {
		p.Notes = append(p.Notes, "A separate run was asked for a code review, and wrote none.")
		return nil
	}
	a := &Appraisal{Reviewer: run.Author, Audit: run.Verdict}
	a.Text, _ = rubric.Text(run.Keep) // if it cannot be read, its audit has failed
	if front, err := rubric.ParseFront(a.Text); err == nil {
		a.Decision = rubric.Name(front.Text("decision"))
	}
	switch rules := strings.Join(slices.Sorted(maps.Keys(run.Fired)), ", "); {
	case a.Audit == rubric.Fail:
		p.Notes = append(p.Notes, "The separate code review fails its audit ("+rules+"), so do not rely on it.")
	case a.Decision != "approve":
		p.Notes = append(p.Notes, "The separate code review asks for changes.")
	case a.Audit == rubric.NeedsHuman:
		p.Notes = append(p.Notes, "The separate code review leaves a point to you ("+rules+").")
	}
	p.Appraisal = a
	return nil
}

func (p *Packet) appraisal(s *sheet) {
	s.heading("Code review, by a run that did not write the code")
	if p.Appraisal == nil {
		s.Line("  There is none of this change. `steer ship %s --reviewer CLIENT` asks for one.", p.ID)
		return
	}
	s.Line("  reviewer: %s; its audit: %s", p.Appraisal.Reviewer, p.Appraisal.Audit)
	for line := range strings.Lines(p.Appraisal.Text) {
		if line = strings.TrimSpace(line); strings.Trim(line, "|-: ") != "" {
			s.Line("    %s", line)
		}
	}
}
