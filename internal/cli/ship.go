package cli

import (
	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/evidence"
	"steersman/internal/ship"
	"steersman/internal/text"
	"steersman/internal/verify"
)

func confinementFlag(cmd *cobra.Command, c *app.Confinement) {
	cmd.Flags().BoolVar(&c.Unconfined, "unconfined", false, "run the checks with no sandbox, and say so in the evidence")
}

func showProgress(p *page, progress *ship.Progress) {
	if e := progress.Evidence; e != nil && e.Result != evidence.Pass {
		p.block(e.Summary())
	} else if e != nil {
		p.line("The checks pass: %s.", e.Tests)
	}
	if progress.Said != "" {
		p.line("%s", progress.Said)
	}
}

func (sh *shell) ship() *cobra.Command {
	var in app.ShipInput
	cmd := &cobra.Command{
		Use: "ship [ID]", Short: "Take a task through an agent, the checks and both gates, and land it", Args: takes(0, 1),
		Long: `Take the first task that is ready through an agent, the checks and both gates,
and land it on this branch. Nothing is pushed.

At a terminal it asks at each gate. Otherwise it exits 3 there; a human runs
"steer review" and "steer approve", and the next "steer ship" goes on.

The agent is confined to a checkout of its own. CMD is run there by sh -c, with the
brief on stdin, and may read the files and variables that it names. STEER_TASK
names the task, and STEER_REVIEW the file for the agent's review.`,
		Example: `  steer ship --agent claude
  steer ship --all --jobs 4 --agent 'codex --model gpt-5.5'
  steer ship --agent-cmd 'my-agent --prompt "$(cat)"'`,
	}
	cmd.Flags().StringVar(&in.Agent, "agent", "", "the client to run headless, by `NAME`: claude, codex or gemini")
	cmd.Flags().StringVar(&in.AgentCmd, "agent-cmd", "", "any other agent's `CMD`; its exit submits the work")
	cmd.MarkFlagsMutuallyExclusive("agent", "agent-cmd")
	cmd.Flags().StringVar(&in.Reviewer, "reviewer", "", "the `CLIENT` that reviews the code before gate 1, or none (default: a new run of --agent)")
	cmd.Flags().StringVar(&in.ReviewerCmd, "reviewer-cmd", "", "any other reviewer's `CMD`, which writes the file that STEER_OUTPUT names")
	cmd.MarkFlagsMutuallyExclusive("reviewer", "reviewer-cmd")
	cmd.Flags().BoolVar(&in.All, "all", false, "go on to other tasks until nothing more can be done")
	cmd.Flags().IntVar(&in.Jobs, "jobs", 1, "work on up to `N` tasks at once, where their declared files do not overlap")
	cmd.Flags().BoolVar(&in.Wait, "wait", false, "stay until verdicts are given elsewhere, instead of exiting 3")
	cmd.Flags().BoolVar(&in.Branch, "branch", false, "leave the change on a branch steer/ID, for a pull request")
	cmd.Flags().BoolVar(&in.Unconfined, "unconfined", false, "run the agent and the checks with no sandbox, and say so in the packet")
	sh.signerFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.ID, in.From = optional(args), sh.path(".")
		return call(sh, cmd, app.Ship, in, func(p *page, s *ship.Shipment) {
			for _, progress := range s.Tasks {
				if showProgress(p, progress); progress.Said == "" {
					p.table([][]string{cardRow(progress.Card)})
				}
			}
			if s.Said != "" {
				p.line("%s", s.Said)
			}
		})
	}
	return cmd
}

func (sh *shell) verify() *cobra.Command {
	var in verify.Options
	cmd := &cobra.Command{
		Use: "verify", Short: "Check that every gate passed in a range of commits has valid verdicts", Args: takes(0, 0),
		Long: `Check that every task past a gate has valid verdicts, and that the files which
they cover are as they were approved. It works in a fresh clone, with no store.`,
		Example: "  steer verify --base origin/main --rerun",
	}
	cmd.Flags().StringVar(&in.Base, "base", "", "the `REV` where the range starts, whose policy is trusted")
	cmd.Flags().StringArrayVar(&in.Trust, "trust", nil, "the `FINGERPRINT` of a first approver's key, or of one that replaces a lost key")
	cmd.Flags().BoolVar(&in.Rerun, "rerun", false, "also run the checks again")
	cmd.Flags().BoolVar(&in.Unconfined, "unconfined", false, "rerun with no sandbox")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return call(sh, cmd, app.Verify, in, showVerified) }
	return cmd
}

func showVerified(p *page, r *verify.Report) {
	p.line("%s since %s (%.12s).", text.Count(r.Commits, "commit"), r.BaseChoice, r.Base)
	var rows [][]string
	for _, t := range r.Tasks {
		rows = append(rows, []string{"ok", t.ID, string(t.Status) + ", " + string(t.Kind) + " signed by " + t.Approver})
	}
	for _, f := range r.Failures {
		rows = append(rows, []string{"FAIL", f.Subject, f.Message})
	}
	for _, file := range r.Other {
		rows = append(rows, []string{"other", file, "changed with no verdict"})
	}
	p.table(rows)
	for _, note := range r.Notes {
		p.line("note: %s", note)
	}
	if r.Evidence != nil {
		p.block("\n" + r.Evidence.Report())
	}
	if r.OK && r.Commits == 0 {
		p.line("No task is unbacked. The range is empty, so no files were compared: name where it starts with --base.")
	} else if r.OK {
		p.line("Verified: %s passed a gate in this range, with valid verdicts.", text.Count(len(r.Tasks), "task"))
	}
}
