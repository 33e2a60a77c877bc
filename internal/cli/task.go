package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/fault"
	"steersman/internal/ship"
	"steersman/internal/task"
)

func (sh *shell) task() *cobra.Command {
	return group("task", "Write tasks, and move them through their lifecycle",
		sh.taskNew(), sh.taskList(), sh.taskShow(), sh.taskNext(), sh.taskAudit(),
		sh.taskStart(), sh.taskSubmit(), sh.taskHandback(), sh.taskSet(), sh.taskSync(), sh.taskImport())
}

// cardRow is a task on one line of a table.
func cardRow(c ship.Card) []string {
	status, title := string(c.Status), c.Title
	if c.Unbacked {
		status += " (unbacked)"
	} else if c.NeedsDecision {
		status += " (a human decides)"
	}
	if c.Note != "" && !c.Unbacked && !c.NeedsDecision {
		title += " (" + c.Note + ")"
	}
	if c.Class == task.Improvement {
		title += " (improvement)"
	}
	return []string{c.ID, status, title}
}

func showCard(p *page, c ship.Card) {
	p.table([][]string{cardRow(c)})
	p.line("%s", c.Path)
	if c.Unbacked || c.NeedsDecision {
		p.line("note: %s", c.Note)
	}
}

// remarkProblems names unreadable task files on stderr, where they hide no list.
func remarkProblems(problems []task.Problem) {
	for _, problem := range problems {
		fmt.Fprintf(escaping{os.Stderr}, "steer: unreadable: %s\n", problem)
	}
}

func (sh *shell) taskList() *cobra.Command {
	var in app.TaskFilter
	cmd := &cobra.Command{Use: "list", Short: "List the tasks, in the backlog's order", Args: takes(0, 0)}
	cmd.Flags().StringVar(&in.Status, "status", "", "only those with this `STATUS`")
	cmd.Flags().StringVar(&in.Module, "module", "", "only those of this `MODULE`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return call(sh, cmd, app.TaskList, in, func(p *page, b *ship.Board) {
			rows := make([][]string, len(b.Tasks))
			for i, c := range b.Tasks {
				rows[i] = cardRow(c)
			}
			if p.table(rows); len(rows) == 0 {
				p.line("No tasks. `steer task new TITLE` writes one.")
			}
			remarkProblems(b.Problems)
		})
	}
	return cmd
}

func (sh *shell) taskShow() *cobra.Command {
	cmd := &cobra.Command{Use: "show ID", Short: "Show a task, where it stands, and its history", Args: takes(1, 1)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return call(sh, cmd, app.TaskShow, app.ID{ID: args[0]}, func(p *page, d *ship.Details) {
			showCard(p, d.Card)
			if d.RoutedBackCount > 0 {
				p.line("routed back: %d", d.RoutedBackCount)
			}
			if len(d.DependsOn) > 0 {
				p.line("depends on: %s", strings.Join(d.DependsOn, ", "))
			}
			if d.Waiting != "" {
				p.line("waits for a human: steer review %s", d.ID)
			}
			var clauses, criteria, history [][]string
			for _, c := range d.Clauses {
				clauses = append(clauses, []string{"  " + c.ID, c.Text})
			}
			for _, c := range d.Criteria {
				criteria = append(criteria, []string{"  " + c.ID, strings.TrimSpace(c.Text + "  " + strings.Join(c.Tests, ", ") + c.Manual)})
			}
			for _, e := range d.History {
				history = append(history, []string{"  " + e.Time.Format(time.DateTime), e.Actor, e.To, e.Op, e.Reason})
			}
			p.section("Clauses", clauses)
			p.section("Acceptance criteria", criteria)
			p.section("History (UTC)", history)
		})
	}
	return cmd
}

func (sh *shell) taskNext() *cobra.Command {
	cmd := &cobra.Command{Use: "next", Short: "Show the first task that is ready and whose dependencies are done", Args: takes(0, 0)}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return call(sh, cmd, app.TaskNext, app.None{}, showCard) }
	return cmd
}

func (sh *shell) taskAudit() *cobra.Command {
	cmd := &cobra.Command{Use: "audit ID", Short: "Check a task's text; a draft that passes is ready to implement", Args: takes(1, 1)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return call(sh, cmd, app.TaskAudit, app.ID{ID: args[0]}, func(p *page, a *ship.Audited) {
			for _, issue := range a.Issues {
				p.line("%s:%d: %s: %s (%s)", a.Path, issue.Line, issue.Severity, issue.Message, issue.Rule)
				if issue.Fix != "" {
					p.line("    %s", issue.Fix)
				}
			}
			p.line("Audit: %s. %s is %s.", a.Verdict, a.ID, a.Status)
		})
	}
	return cmd
}

func (sh *shell) taskStart() *cobra.Command {
	cmd := &cobra.Command{Use: "start ID", Short: "Begin a task by hand, in this checkout and branch", Args: takes(1, 1)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return call(sh, cmd, app.TaskStart, app.ID{ID: args[0]}, func(p *page, s *ship.Started) {
			p.line("%s is %s.", s.ID, s.Status)
			p.block("\n" + s.Brief)
		})
	}
	return cmd
}

func (sh *shell) taskSubmit() *cobra.Command {
	var in app.SubmitInput
	var review string
	cmd := &cobra.Command{
		Use: "submit ID", Short: "Check the work, and take it to its next gate", Args: takes(1, 1),
		Long: `Check the work in the checkout, committed or not, and take it to its next gate.
It exits 3 when the task waits there. After an edit, submit again: the human is
shown what changed, and one signature renews their approval.`,
	}
	cmd.Flags().StringVar(&review, "review", "", "the clause review and edge-case matrix, from `FILE` (- for stdin)")
	cmd.Flags().StringVar(&in.Base, "base", "", "measure the change from `REV`, not from where the task began")
	confinementFlag(cmd, &in.Confinement)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		in.ID = args[0]
		if in.Review, err = sh.readReview(review); err != nil {
			return err
		}
		return call(sh, cmd, app.TaskSubmit, in, showProgress)
	}
	return cmd
}

func (sh *shell) readReview(name string) (string, error) {
	if name == "" {
		return "", nil
	}
	file := os.Stdin
	if name != "-" {
		var err error
		if file, err = os.Open(sh.path(name)); err != nil {
			return "", fault.Input("--review: %w", err)
		}
		defer file.Close()
	}
	data, err := io.ReadAll(io.LimitReader(file, task.MaxSize+1))
	return string(data), err
}

func backFlags(cmd *cobra.Command, in *app.BackInput) {
	cmd.Flags().StringVar(&in.Reason, "reason", "", "what is wrong, in a `SENTENCE` that the next brief carries")
	cmd.Flags().BoolVar(&in.Spec, "spec", false, "the task's text is at fault: send it to draft")
	_ = cmd.MarkFlagRequired("reason") // the flag exists
}

func (sh *shell) taskHandback() *cobra.Command {
	var in app.BackInput
	cmd := &cobra.Command{Use: "handback ID --reason R", Short: "Give a task back honestly, with the reason", Args: takes(1, 1)}
	backFlags(cmd, &in)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.ID = args[0]
		return call(sh, cmd, app.TaskHandback, in, showCard)
	}
	return cmd
}

func (sh *shell) taskSet() *cobra.Command {
	var in app.SetInput
	cmd := &cobra.Command{Use: "set ID STATUS --reason R", Short: "Override a task's status (signs a verdict)", Args: takes(2, 2)}
	cmd.Flags().StringVar(&in.Reason, "reason", "", "why, in a `SENTENCE`")
	_ = cmd.MarkFlagRequired("reason") // the flag exists
	sh.signerFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.ID, in.Status = args[0], args[1]
		return call(sh, cmd, app.TaskSet, in, showProgress)
	}
	return cmd
}
