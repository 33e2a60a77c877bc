package cli

import (
	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/task"
)

func (sh *shell) taskNew() *cobra.Command {
	var in task.Outline
	c := &cobra.Command{
		Use:   "new TITLE",
		Short: "Write a draft task, and its row in the backlog",
		Long: "Write a draft task under " + task.Dir + `, and its row in the backlog.
What you leave out is a placeholder that shows the form. "steer task audit"
takes the finished draft to ready_to_implement.`,
		Example: `  steer task new "Add two numbers" --module calc
  steer task new "Add two numbers" --module calc \
    --clause "Add MUST return the sum of its arguments." \
    --criterion "2 + 3 gives 5 - test: TestAdd"`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			in.Title = args[0]
			return call(sh, cmd, app.TaskNew, in, func(p *page, t app.NewTask) {
				p.line("%s is a draft: %s", t.ID, t.Path)
				if len(in.Clauses) == 0 || len(in.Criteria) == 0 {
					p.line("next: fill in the file, then run `steer task audit %s`", t.ID)
				} else {
					p.line("next: steer task audit %s", t.ID)
				}
			})
		},
	}
	flags := c.Flags()
	flags.StringVarP(&in.Module, "module", "m", task.DefaultModule, "the `NAME` of its folder and backlog section")
	flags.StringVar(&in.Class, "class", task.Product, "its `CLASS`: product or improvement")
	flags.StringVar(&in.Priority, "priority", "p2", "its `PRIORITY`: p0 (most urgent) to p3")
	flags.StringSliceVar(&in.DependsOn, "depends-on", nil, "the `ID` of a task that must be done first; repeat for more")
	flags.StringArrayVar(&in.Clauses, "clause", nil, "`TEXT` that says what MUST be true; repeat for more")
	flags.StringArrayVar(&in.Criteria, "criterion", nil, "`TEXT` of the form \"outcome - test: TestName\"; repeat for more")
	return c
}

func (sh *shell) taskSync() *cobra.Command {
	var in app.TaskSyncInput
	c := &cobra.Command{
		Use:   "sync",
		Short: "Bring the backlog into step with the task files, and mend ids that clash",
		Long: "Make " + task.BacklogPath + ` agree with the task files: one row for each
task, with its status and title, and no conflict markers. Where two tasks have
one id, as after a merge, the one without a receipt gets a new id. The order of
rows and your own text stay.`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return call(sh, cmd, app.TaskSync, in, showSync) },
	}
	c.Flags().BoolVar(&in.Check, "check", false, "change nothing, and exit 1 if anything is out of step")
	return c
}

func showSync(p *page, out app.TaskSyncOutput) {
	switch {
	case len(out.Changes) > 0 && out.Written:
		p.line("Changes made:")
	case len(out.Changes) > 0:
		p.line("Changes needed:")
	case len(out.Problems) == 0:
		p.line("%s is in step with the task files.", task.BacklogPath)
	}
	for _, c := range out.Changes {
		if c.ID == "" {
			c.ID = "BACKLOG.md"
		}
		p.line("  %s: %s", c.ID, c.Message)
	}
	for _, problem := range out.Problems {
		p.line("%s", problem)
	}
}
