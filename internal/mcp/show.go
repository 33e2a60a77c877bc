package mcp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"steersman/internal/app"
	"steersman/internal/evidence"
	"steersman/internal/helm"
	"steersman/internal/ledger"
	"steersman/internal/memory"
	"steersman/internal/policy"
	"steersman/internal/rubric"
	"steersman/internal/ship"
	"steersman/internal/task"
)

func cardLine(c ship.Card) string {
	state := string(c.Status)
	if c.Unbacked {
		state += ", unbacked"
	} else if c.NeedsDecision {
		state += ", a human decides"
	}
	return fmt.Sprintf("%s [%s] %s", c.ID, state, c.Title)
}

func showCard(c *call, card ship.Card) {
	c.Line("%s", cardLine(card))
	c.Line("file: %s", card.Path)
	if card.Note != "" {
		c.Line("note: %s", card.Note)
	}
}

func showProblems(c *call, problems []task.Problem) {
	few(c, "Unreadable", problems, fewItems, task.Problem.String)
}

func showStatus(c *call, s *app.Status) {
	c.Line("Tasks: %s", cmp.Or(s.Tally(), "none; task_new writes one"))
	if s.Login != "" {
		c.Line("This clone is not logged in to its team: ask the user to run `steer login %s`.", s.Login)
	} else if !s.Installed {
		c.Line("Steer is not set up in this checkout: ask the user to run `steer install`.")
	}
	if s.Policy.Waiting {
		c.Line("An unsigned change to %s has no effect until a human approves it.", policy.File)
	}
	if s.Policy.Fault != "" {
		c.Line("warning: %s", s.Policy.Fault)
	}
	few(c, "In flight", s.InFlight, fewItems, func(f ship.Flight) string { return cardLine(f.Card) + "; next: " + f.Next })
	few(c, "Open loops", s.Loops, fewItems, func(l helm.Goal) string { return l.ID + " is " + string(l.State) + ": " + l.Objective })
	few(c, "Waiting for a human", s.Inbox, fewItems, func(f ship.Flight) string { return cardLine(f.Card) + "; awaits " + f.Awaits() })
	few(c, "Unbacked", s.Unbacked, fewItems, func(card ship.Card) string { return card.ID + ": " + card.Note })
	showProblems(c, s.Problems)
	if s.Next != nil {
		c.Line("Next to start: %s", cardLine(*s.Next))
	} else if s.Tally() != "" {
		c.Line("No task is ready to start.")
	}
}

func showDetails(c *call, d *ship.Details) {
	showCard(c, d.Card)
	if len(d.DependsOn) > 0 {
		c.Line("depends on: %s", strings.Join(d.DependsOn, ", "))
	}
	if d.Waiting != "" {
		c.Line("waits for a human: %s", ship.Flight{Waiting: d.Waiting}.Awaits())
	}
	few(c, "Clauses", d.Clauses, pageSize, func(clause task.Clause) string { return clause.ID + " " + clause.Text })
	few(c, "Acceptance criteria", d.Criteria, pageSize, func(a task.Criterion) string {
		return fmt.Sprintf("%s %s (%s)", a.ID, a.Text, cmp.Or(strings.Join(a.Tests, ", "), a.Manual, "names no test"))
	})
	slices.Reverse(d.History)
	few(c, "History, newest first", d.History, fewItems, func(e ship.Event) string {
		return strings.Join(strings.Fields(e.Op+" "+e.To), " ") + ": " + e.Reason
	})
}

func showAudit(c *call, a *ship.Audited) {
	c.Line("Audit: %s. %s is %s.", a.Verdict, a.ID, a.Status)
	few(c, a.Path, a.Issues, 2*fewItems, func(i rubric.Issue) string {
		return strings.TrimSuffix(fmt.Sprintf("line %d: %s: %s; %s", i.Line, i.Severity, i.Message, i.Fix), "; ")
	})
}

func showChecked(c *call, checked *ship.Checked) {
	c.fleeting = checked.Result == evidence.Inconclusive
	c.block(checked.Summary())
	c.Line("compared with %s", checked.BaseChoice)
}

func showProgress(c *call, p *ship.Progress) {
	if p.Evidence != nil {
		c.block(p.Evidence.Summary())
	}
	c.Line("%s", cmp.Or(p.Said, p.ID+" is "+string(p.Status)+"."))
}

func showRow(c *call, row ledger.Row) { c.Line("Recorded as row %d: %s %s", row.Seq, row.Op, row.Path) }

func showMemories(c *call, m app.Memories, offset int) {
	paged(c, "Memories", m.Memories, offset, func(item memory.Item) string { return item.Path })
}

// showMemory writes a part of the body, from the byte at offset.
func showMemory(c *call, m app.Memory, offset int) {
	const part = maxAnswer / 2
	if m.Text == nil {
		c.Line("%s is not text: it has %d bytes.", m.Path, len(m.Body))
		return
	}
	boundary := func(i int) int {
		for i = min(max(i, 0), len(m.Body)); i < len(m.Body) && !utf8.RuneStart(m.Body[i]); {
			i++
		}
		return i
	}
	from := boundary(offset)
	to := boundary(from + part)
	c.block(string(m.Body[from:to]))
	if to < len(m.Body) {
		c.Line("[%d more bytes: call again with offset %d]", len(m.Body)-to, to)
	}
}
