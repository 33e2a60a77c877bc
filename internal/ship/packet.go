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
	Stale    error              `json:"-"`                 // the work has changed since its check

	work *work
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

func (d *docket) packet(ctx context.Context, both bool) (*Packet, error) {
	p := &Packet{Card: d.card, Gate: d.gate(), Notes: []string{}, Clauses: []Clause{}, Edges: []task.EdgeCase{}, Files: []git.Change{}}
	p.Both = both && p.Gate == verdict.Review
	if d.card.NeedsDecision {
		p.Gate = verdict.Override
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
	if p.Evidence, err = body[evidence.Evidence](ctx, d.Ledger, d.rec.evidence); err != nil {
		return nil, err
	}
	p.Evidence.Ran = nil
	if p.Evidence.Tree != p.work.Tree {
		return nil, fault.Break("F02: the evidence of %s names another tree than its work", d.id)
	}
	if d.rec.inFlight(d.rec.work) {
		now, err := d.present(ctx, "")
		if err != nil {
			return nil, err
		}
		p.Stale = d.stale(now)
	}
	p.Files, p.Notes = p.work.Files, append(p.Notes, d.notes(p.work)...)
	if err := p.addReview(d.task.Path); err != nil {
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
	if all, _, err := d.tasks(d.home).List(); err == nil && task.Audit(d.task, all).Verdict == rubric.Fail {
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

func (d *docket) addDiffs(ctx context.Context, p *Packet) error {
	const around = 3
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
		// If the old change no longer fits the base, the whole diff is shown.
		if then, conflicts, err := o.Replay(ctx, approved.Base, approved.Tree, w.Base); err == nil && len(conflicts) == 0 {
			since, err := o.Patch(ctx, then, w.Tree, around)
			if err != nil {
				return err
			}
			p.Since = &since
		}
	}
	if p.Gate != verdict.Accept {
		p.TextDiff = string(diff.Diff("before", task.Normalize(before), "now", task.Normalize([]byte(w.Text))))
	}
	return nil
}

// kinds returns the verdicts that an approval of the packet signs.
func (p *Packet) kinds() []verdict.Kind {
	if p.Both {
		return []verdict.Kind{verdict.Review, verdict.Accept}
	}
	return []verdict.Kind{p.Gate}
}
