package skill

import (
	"context"
	"encoding/json"

	"steersman/internal/ledger"
	"steersman/internal/rubric"
)

// The two rows of a run: what was made, and whether it was right.
const (
	opAuthored = "skill_authored"
	opAudited  = "skill_audited"
)

// Run says who made a document, and for what.
type Run struct {
	Actor  string `json:"-"`
	Author string `json:"author,omitempty"` // the agent that steer ran, if it ran one
	File   string `json:"file,omitempty"`
	Round  int    `json:"round,omitempty"`
	Task   string `json:"task,omitempty"` // gives the run a stream of its own
	Work   string `json:"work,omitempty"` // the version of the task's change that it is about
	// Keep is the document, if the ledger should hold it. As a rule it holds only the hash
	// and the rules that fired, since documents can be personal and rows are for ever.
	Keep []byte `json:"-"`
}

type authoredRow struct {
	Run
	Skill  string `json:"skill"`
	SHA256 string `json:"document_sha256"`
}

type auditedRow struct {
	Skill   string         `json:"skill"`
	SHA256  string         `json:"document_sha256"`
	Rubric  string         `json:"rubric_sha256"`
	Verdict rubric.Verdict `json:"verdict"`
	Fired   map[string]int `json:"fired"`
}

func stream(skill, task string) string {
	if task != "" {
		skill += "/" + task
	}
	return "meta/skills/" + skill + ".json"
}

// Record appends both rows at once, and notes the verdict's in r.
func (r *Result) Record(ctx context.Context, l ledger.Ledger, run Run) error {
	path, fired := stream(r.Skill, run.Task), map[string]int{}
	for _, issue := range r.Issues {
		fired[issue.Rule]++
	}
	rows, err := l.Append(ctx, nil,
		ledger.Entry{Actor: run.Actor, Op: opAuthored, Path: path, Extra: authoredRow{run, r.Skill, r.SHA256}, Body: run.Keep},
		ledger.Entry{Actor: run.Actor, Op: opAudited, Path: path, Extra: auditedRow{r.Skill, r.SHA256, r.Rubric, r.Verdict, fired}})
	if err == nil {
		r.Seq = rows[1].Seq
	}
	return err
}

// Recorded is a run, as the ledger has it.
type Recorded struct {
	Run
	Verdict rubric.Verdict
	Fired   map[string]int
}

// LastRun returns the latest run of a skill on one version of a task's work, or nil.
func LastRun(ctx context.Context, l ledger.Ledger, skill, task, work string) (last *Recorded, err error) {
	var made, kept ledger.Row
	for row, err := range l.Stream(ctx, stream(skill, task), 0) {
		if err != nil {
			return nil, err
		}
		var authored authoredRow
		var audited auditedRow
		if row.Op == opAuthored {
			made = row
		} else if row.Op == opAudited && json.Unmarshal(made.Extra, &authored) == nil && json.Unmarshal(row.Extra, &audited) == nil && authored.Work == work {
			last, kept = &Recorded{authored.Run, audited.Verdict, audited.Fired}, made
		}
	}
	if kept.ContentSHA256 != "" {
		last.Keep, err = l.Body(ctx, kept)
	}
	return last, err
}
