package cli

import (
	"github.com/spf13/cobra"

	"steersman/internal/app"
)

func (sh *shell) check() *cobra.Command {
	var (
		in          app.CheckInput
		report, log bool
	)
	cmd := &cobra.Command{
		Use:   "check [ID]",
		Short: "Say whether the change since the base is really green",
		Long: `Build, lint and test your files as they are, uncommitted and untracked ones too,
in a sandbox, and compare the result with the base's: a test that was deleted,
skipped or hidden fails the check. With a task's ID, each criterion needs a test
that failed before and passes now.

It needs no set-up. A check goes on if this command is killed, and asking again
joins it; Ctrl-C stops it. It exits 0 on pass, and 1 on fail or inconclusive.`,
		Example: "  steer check\n  steer check --base v1.2.0 --report\n  steer check --log",
		Args:    takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if log {
				return call(sh, cmd, app.CheckLog, app.CheckLogInput{Name: optional(args)}, func(p *page, out app.CheckLogOutput) { p.block(out.Log) })
			}
			in.ID, in.Outlive = optional(args), true
			return call(sh, cmd, app.Check, in, func(p *page, out app.CheckOutput) {
				if report {
					p.block(out.Report())
				} else {
					p.block(out.Summary())
				}
				p.line("base: %s", out.BaseChoice)
			})
		},
	}
	cmd.Flags().StringVar(&in.Base, "base", "", "compare with `REV`, not the task's base or the merge base with the default branch")
	cmd.Flags().BoolVar(&in.Fresh, "fresh", false, "run everything again, and use no kept result")
	cmd.Flags().BoolVar(&report, "report", false, "show every finding, command, criterion and grant")
	cmd.Flags().BoolVar(&log, "log", false, "print the full output of the latest check, or of the log that is named in place of ID")
	confinementFlag(cmd, &in.Confinement)
	for _, other := range []string{"base", "fresh", "report"} {
		cmd.MarkFlagsMutuallyExclusive("log", other)
	}
	return cmd
}
