package cli

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"steersman/internal/app"
	"steersman/internal/matter"
	"steersman/internal/ship"
	"steersman/internal/verdict"
)

func (sh *shell) signerFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&sh.as, "as", "", "sign as this `APPROVER`, where the keys of several are here")
}

func inboxRows(inbox []ship.Flight) [][]string {
	var rows [][]string
	for _, f := range inbox {
		rows = append(rows, []string{"  " + f.ID, cmp.Or(f.Awaits(), matter.Awaits(f.Waiting)), f.Title})
	}
	return rows
}

func (sh *shell) review() *cobra.Command {
	cmd := &cobra.Command{
		Use: "review [ID]", Short: "Show what waits for your verdict", Args: takes(0, 1),
		Long: `Show what waits for your verdict. With no ID, at a terminal, it takes you through
the whole inbox with one unlock of your key; otherwise it only prints.`,
	}
	sh.signerFlag(cmd)
	var to exports
	to.flags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if to != (exports{}) {
			return sh.export(cmd.Context(), optional(args), to)
		}
		if len(args) == 0 && !sh.json && term.IsTerminal(int(os.Stdout.Fd())) && findPerson() != nil {
			return call(sh, cmd, app.Sit, app.None{}, func(p *page, s app.Sitting) {
				if len(s.Decided)+s.Left == 0 {
					p.line("Nothing waits for a verdict.")
				}
				for _, progress := range s.Decided {
					showProgress(p, progress)
				}
				if s.Left > 0 {
					p.line("Left for later: %d.", s.Left)
				}
			})
		}
		return call(sh, cmd, app.Review, app.ID{ID: optional(args)}, func(p *page, r app.Reviewed) {
			switch {
			case r.Page != "":
				if p.block(r.Page); r.Due != "" {
					p.block("\n")
					p.line("next: `steer approve %[1]s`, or `steer reject %[1]s --reason R`", r.Due)
				}
			case len(r.Inbox) == 0:
				p.line("Nothing waits for a verdict.")
			default:
				p.table(inboxRows(app.Flights(r.Inbox)))
				p.line("next: steer review ID")
			}
		})
	}
	return cmd
}

func (sh *shell) approve() *cobra.Command {
	var in app.ApproveInput
	cmd := &cobra.Command{
		Use: "approve [ID]", Short: "Sign a yes to something that waits for a verdict", Args: takes(0, 1),
		Example: "  steer approve TASK-CALC-001 --both\n  steer approve policy",
	}
	cmd.Flags().BoolVar(&in.Both, "both", false, "at gate 1, show and sign gate 2 as well")
	cmd.Flags().StringVar(&in.Reason, "reason", "", "a `SENTENCE` for the record")
	sh.signerFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.ID = optional(args)
		return call(sh, cmd, app.Approve, in, showProgress)
	}
	return cmd
}

func (sh *shell) reject() *cobra.Command {
	var in app.BackInput
	cmd := &cobra.Command{Use: "reject [ID] --reason R", Short: "Sign a no, with its reason; a task is routed back", Args: takes(0, 1)}
	backFlags(cmd, &in)
	sh.signerFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.ID = optional(args)
		return call(sh, cmd, app.Reject, in, showProgress)
	}
	return cmd
}

func (sh *shell) waive() *cobra.Command {
	var in app.WaiveInput
	cmd := &cobra.Command{
		Use: "waive FINDING [ID] --reason R", Short: "Sign that a finding does not stand against one change", Args: takes(1, 2),
		Long: `Sign that a finding of "steer check" does not stand against this one change.
FINDING is its key, or an id such as F04 for all of that kind. An edit of the
change ends the waiver.`,
	}
	cmd.Flags().StringVar(&in.Reason, "reason", "", "why, in a `SENTENCE`")
	_ = cmd.MarkFlagRequired("reason") // the flag exists
	cmd.Flags().StringVar(&in.Base, "base", "", "the `REV` that the change was checked against")
	confinementFlag(cmd, &in.Confinement)
	sh.signerFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.Finding, in.ID = args[0], optional(args[1:])
		return call(sh, cmd, app.Waive, in, func(p *page, w *ship.Waived) {
			for _, f := range w.Findings {
				p.line("Waived %s.", f.Key)
			}
			p.line("next: %s", w.Next)
		})
	}
	return cmd
}

func showApprovers(p *page, list app.Approvers) {
	var rows [][]string
	for _, a := range list.Approvers {
		row := []string{a.Name, a.Fingerprint}
		if a.Here {
			row = append(row, "(key on this machine)")
		}
		rows = append(rows, row)
	}
	if p.table(rows); len(rows) == 0 {
		p.line("No approver yet. `steer approver add NAME` makes one.")
	}
	if list.Said != "" {
		p.line("%s", list.Said)
	}
}

func (sh *shell) approver() *cobra.Command {
	var in app.ApproverInput
	add := &cobra.Command{
		Use: "add NAME", Short: "Make a passphrase-protected key, and add it to the policy (signs a verdict)", Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if in.Name = args[0]; in.Key != "" {
				in.Key = sh.path(in.Key)
			}
			return call(sh, cmd, app.ApproverAdd, in, showApprovers)
		},
	}
	add.Flags().StringVar(&in.Key, "key", "", "use this OpenSSH key `FILE`: one with a passphrase, or a hardware (sk-) key")
	add.Flags().BoolVar(&in.Lost, "lost-key", false, "no approver can sign any more: the new key signs itself in, and verify needs --trust")
	sh.signerFlag(add)

	remove := &cobra.Command{
		Use: "remove NAME", Short: "Take an approver out of the policy (signs a verdict)", Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return call(sh, cmd, app.ApproverRemove, app.ApproverInput{Name: args[0]}, showApprovers)
		},
	}
	sh.signerFlag(remove)

	var signers bool
	list := &cobra.Command{Use: "list", Short: "List the approvers and their keys' fingerprints", Args: takes(0, 0)}
	list.Flags().BoolVar(&signers, "allowed-signers", false, "print them as the file that ssh-keygen -Y verify reads")
	list.RunE = func(cmd *cobra.Command, _ []string) error {
		return call(sh, cmd, app.ApproverList, app.None{}, func(p *page, list app.Approvers) {
			if !signers {
				showApprovers(p, list)
				return
			}
			for _, a := range list.Approvers {
				p.line("%s namespaces=%q %s", a.Name, verdict.Namespace, a.Key)
			}
		})
	}
	return group("approver", "Say who may sign verdicts", add, list, remove)
}
