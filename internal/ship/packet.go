package ship

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"steersman/internal/evidence"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/rubric"
	"steersman/internal/task"
	"steersman/internal/verdict"
)

// Packet is what a human weighs at a gate. What it shows is what is signed.
type Packet struct {
	Card
	Gate     verdict.Kind       `json:"gate"` // "" if no verdict is due
	Both     bool               `json:"-"`    // gate 2 is signed along with gate 1
	Notes    []string           `json:"notes"`
	Clauses  []Clause           `json:"clauses"`
	Edges    []task.EdgeCase    `json:"edge_cases"`
	Reviewed bool               `json:"clause_review_submitted"`
	Files    []git.Change       `json:"files"`
	Diff     string             `json:"diff"`
	Since    *string            `json:"since_approval,omitempty"` // what changed since gate 1 was last signed
	TextDiff string             `json:"task_diff,omitempty"`      // of the task, since it was started or approved
	Evidence *evidence.Evidence `json:"evidence"`
	History  []Event            `json:"history,omitempty"` // where a human decides on trying again
	SentBack *SentBack          `json:"sent_back,omitempty"`
	Criteria []task.Criterion   `json:"-"`       // as the judged text has them
	Waived   []string           `json:"-"`       // keys of the findings that are, also if that was after the check
	Wanted   verdict.Approvers  `json:"-"`       // whose approval it lacks, if a quorum binds it
	Subject  verdict.Subject    `json:"subject"` // of the statement that approves it
	Stale    error              `json:"-"`       // the work has changed since its check

	Appraisal *Appraisal `json:"code_review"` // nil if no separate run has reviewed this work

	work *work
}

// Confined reports whether an agent that steer ran in the full sandbox did the work.
func (p *Packet) Confined() bool { return slices.Contains(p.Notes, confinedNote) }

// Cautions is the notes that a human should read first.
func (p *Packet) Cautions() []string {
	return slices.DeleteFunc(slices.Clone(p.Notes), func(note string) bool { return note == confinedNote })
}

// SentBack is the human's last look at a task, which ended in a route-back.
type SentBack struct {
	Event
	Since *string `json:"since"` // what changed after it; nil if that work no longer fits the base
}

// Clause is a normative clause beside the agent's word on it.
type Clause struct {
	task.Clause
	Review *task.ClauseReview `json:"review"`
}

// Packet returns the packet of a task's last checked work.
func (p *Project) Packet(ctx context.Context, id string) (*Packet, error) {
	d, err := p.open(ctx, id)
	if err != nil {
		return nil, err
	}
	packet, err := d.packet(ctx, false)
	if err != nil {
		return nil, err
	}
	if packet.Stale != nil {
		packet.Notes = slices.Insert(packet.Notes, 0, fmt.Sprintf("%v. This packet is out of date until `%s` has run.", packet.Stale, d.onward()))
	}
	return packet, nil
}

// PacketAsChecked is Packet without a look at the checkout, which takes as long as
// that is large. So it cannot tell whether the files of work by hand have changed.
func (p *Project) PacketAsChecked(ctx context.Context, id string) (*Packet, error) {
	d, err := p.open(ctx, id)
	if err != nil {
		return nil, err
	}
	if d.rec.flight.Shipped {
		return p.Packet(ctx, id)
	}
	return d.assemble(ctx, false, false)
}

func (d *docket) packet(ctx context.Context, both bool) (*Packet, error) {
	return d.assemble(ctx, both, true)
}

func (d *docket) assemble(ctx context.Context, both, look bool) (*Packet, error) {
	p := &Packet{Card: d.card, Gate: d.gate(), Notes: []string{}, Clauses: []Clause{}, Edges: []task.EdgeCase{}, Files: []git.Change{}}
	p.Both = both && p.Gate == verdict.Review
	if d.card.NeedsDecision {
		p.Gate, p.Subject = verdict.Override, d.subject(nil)
		p.History = slices.DeleteFunc(slices.Clone(d.rec.history), func(e Event) bool { return e.Op != opRoutedBack })
		return p, nil
	}
	if d.rec.evidence.Seq == 0 {
		return nil, d.notWaiting()
	}
	var err error
	if p.work, err = body[work](ctx, d.Ledger, d.rec.work); err != nil {
		return nil, err
	}
	origin, err := d.receive(ctx, p.work)
	if err != nil {
		return nil, err
	}
	if p.Evidence, err = body[evidence.Evidence](ctx, d.Ledger, d.rec.evidence); err != nil {
		return nil, err
	}
	p.Evidence.Ran, p.Waived = nil, d.waived(p.work)
	for _, f := range p.Evidence.Findings {
		if f.Waived {
			p.Waived = append(p.Waived, f.Key)
		}
	}
	if p.Evidence.Tree != p.work.Tree {
		return nil, fault.Break("F02: the evidence of %s names another tree than its work", d.id)
	}
	// Gate 2 is about the change that gate 1 passed, wherever it has moved since.
	about := p.work
	if p.Gate == verdict.Accept {
		if about, err = body[work](ctx, d.Ledger, d.rec.approved); err != nil {
			return nil, err
		}
	}
	if p.Subject = d.subject(about); look && d.rec.inFlight(d.rec.work) {
		now, err := d.present(ctx, "")
		if err != nil {
			return nil, err
		}
		p.Stale = d.stale(now)
	}
	p.Files, p.Notes = p.work.Files, append(p.Notes, slices.Concat(d.notes(p.work), origin, d.quorumNotes(p))...)
	if err := p.addReview(d.task.Path); err != nil {
		return nil, err
	}
	if err := d.addAppraisal(ctx, p); err != nil {
		return nil, err
	}
	return p, d.addDiffs(ctx, p)
}

// notes lists what a human should know before they read the diff.
func (d *docket) notes(w *work) []string {
	var notes, settings []string
	for _, f := range w.Files {
		if governs(f.Path) || governs(f.From) {
			settings = append(settings, f.Path)
		}
		if task.IsFile(f.Path) {
			notes = append(notes, "It changes another task: "+f.Path)
		}
		if f.New.Mode == git.ModeLink || f.New.Mode == git.ModeModule {
			notes = append(notes, "It adds or changes a link or submodule: "+f.Path)
		}
	}
	if len(settings) > 0 {
		notes = slices.Insert(notes, 0, "It changes settings of hooks, agents, git or CI: "+strings.Join(settings, ", "))
	}
	if all, err := d.tasks(d.home).Known(); err == nil && task.Audit(d.task, all).Verdict == rubric.Fail {
		notes = append(notes, fmt.Sprintf("The task's text does not pass `steer task audit %s`.", d.id))
	}
	if d.card.Unbacked {
		notes = append(notes, "The task is unbacked: "+d.card.Note+".")
	}
	return append(notes, w.Notes...)
}

// governs reports whether a file decides what runs, or what is seen, beyond the project's own code.
func governs(file string) bool {
	top, _, _ := strings.Cut(file, "/")
	return slices.Contains([]string{
		".github", ".ci", ".circleci", ".buildkite", ".husky", ".githooks", ".claude", ".codex", ".gemini", ".cursor", ".grok", ".agents", ".vscode",
	}, top) || slices.Contains([]string{
		".mcp.json", ".gitlab-ci.yml", "Jenkinsfile", ".pre-commit-config.yaml", "lefthook.yml", ".envrc",
		".gitattributes", ".gitignore", ".gitmodules", "AGENTS.md", "CLAUDE.md", "GEMINI.md",
	}, path.Base(file))
}

// addReview sets each clause of the judged text beside the agent's word on it.
func (p *Packet) addReview(taskPath string) error {
	t, err := task.Parse(taskPath, []byte(p.work.Text))
	if err != nil {
		return err
	}
	review := &task.Review{}
	if parsed, err := task.ParseReview([]byte(p.work.Review)); err == nil {
		review = parsed
	}
	p.Criteria = t.Criteria
	p.Reviewed, p.Edges = len(review.Clauses) > 0, append(p.Edges, review.Edges...)
	for _, c := range t.Clauses {
		clause := Clause{Clause: c}
		if i := slices.IndexFunc(review.Clauses, func(r task.ClauseReview) bool { return r.Clause == c.ID }); i >= 0 {
			clause.Review = &review.Clauses[i]
			if result := clause.Review.Result; result == task.NotMet || result == task.PartlyMet {
				p.Notes = append(p.Notes, fmt.Sprintf("The agent says that clause %s is %s.", c.ID, result))
			}
		}
		p.Clauses = append(p.Clauses, clause)
	}
	if len(t.Criteria) == 0 {
		p.Notes = append(p.Notes, "The task has no acceptance criteria, so no test is tied to it.")
	}
	return nil
}

// around is how many unchanged lines a diff shows on each side of a change.
const around = 3

// since returns what w changes beyond an earlier work, or nil if that no longer fits w's base.
func since(ctx context.Context, o *git.Objects, earlier, w *work) (*string, error) {
	then, conflicts, err := o.Replay(ctx, earlier.Base, earlier.Tree, w.Base)
	if err != nil || len(conflicts) > 0 {
		return nil, nil //nolint:nilerr // the whole diff is shown instead
	}
	patch, err := o.Patch(ctx, then, w.Tree, around)
	return &patch, err
}

// addSentBack recalls why a human refused the work before this, and shows what became of it.
func (d *docket) addSentBack(ctx context.Context, o *git.Objects, p *Packet) error {
	if d.rec.seen.Seq == d.rec.approved.Seq || d.rec.seen.Seq == d.rec.work.Seq {
		return nil
	}
	seen, err := body[work](ctx, d.Ledger, d.rec.seen)
	if err != nil {
		return err
	}
	p.SentBack = &SentBack{Event: d.rec.refusal}
	p.SentBack.Since, err = since(ctx, o, seen, p.work)
	return err
}

func (d *docket) addDiffs(ctx context.Context, p *Packet) error {
	o, err := d.Objects(ctx)
	if err != nil {
		return err
	}
	w := p.work
	if p.Diff, err = o.Patch(ctx, w.Base, w.Tree, around); err != nil {
		return err
	}
	if strings.Contains(p.Diff, "\nBinary files ") {
		p.Notes = append(p.Notes, "It changes binary files, whose content the diff cannot show.")
	}
	before, err := o.File(ctx, w.Commit, d.task.Path)
	if err == nil && before == nil {
		before, err = d.Ledger.Body(ctx, d.rec.started)
	}
	if err != nil {
		return err
	}
	renews := p.Gate == verdict.Renewal || p.Gate == verdict.Review && d.rec.inFlight(d.rec.approved)
	if renews && d.rec.approved.Seq > 0 {
		approved, err := body[work](ctx, d.Ledger, d.rec.approved)
		if err != nil {
			return err
		}
		before = []byte(approved.Text)
		for _, f := range approved.Files {
			if !slices.ContainsFunc(w.Files, func(c git.Change) bool { return c.Path == f.Path }) {
				p.Notes = append(p.Notes, f.Path+" was approved, and is no longer part of the change.")
			}
		}
		if approved.Rules != w.Rules {
			p.Notes = append(p.Notes, "The policy's checks or grants have changed since it was approved.")
		}
		if p.Since, err = since(ctx, o, approved, w); err != nil {
			return err
		}
	}
	if p.Gate != verdict.Accept {
		p.TextDiff = string(diff.Diff("before", task.Normalize(before), "now", task.Normalize([]byte(w.Text))))
	}
	return d.addSentBack(ctx, o, p)
}

// kinds returns the verdicts that an approval of the packet signs.
func (p *Packet) kinds() []verdict.Kind {
	if p.Both {
		return []verdict.Kind{verdict.Review, verdict.Accept}
	}
	return []verdict.Kind{p.Gate}
}
