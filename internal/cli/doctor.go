package cli

import (
	"github.com/spf13/cobra"

	"steersman/internal/app"
)

func (sh *shell) doctor() *cobra.Command {
	var in app.DoctorIn
	var restore app.RestoreInput
	var accept bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the store, the policy and the tasks, and name any damage",
		Args:  takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if accept {
				return call(sh, cmd, app.AcceptRestore, restore, func(p *page, r app.Restored) {
					p.line("Row %d records the loss. The store takes writes again.", r.Seq)
				})
			}
			return call(sh, cmd, app.Doctor, in, func(p *page, h app.Health) { p.diagnoses(h.Findings) })
		},
	}
	cmd.Flags().BoolVar(&in.Repair, "repair", false, "mend what can be mended without loss")
	cmd.Flags().BoolVar(&accept, "accept-restore", false, "record what a restored or damaged store has lost, and go on (signs a verdict)")
	cmd.Flags().StringVar(&restore.Reason, "reason", "", "with --accept-restore, what happened, in a `SENTENCE`")
	cmd.MarkFlagsMutuallyExclusive("repair", "accept-restore")
	sh.signerFlag(cmd)
	sh.storeFlag(cmd.Flags())
	return cmd
}

func (p *page) diagnoses(list []app.Diagnosis) {
	var rows [][]string
	for _, d := range list {
		if (d.Status == app.DiagnosisNote || d.Status == app.DiagnosisWarning) && d.Next != "" {
			d.Message += "; next: " + d.Next
		}
		rows = append(rows, []string{d.Status, d.Name, d.Message})
	}
	p.table(rows)
}
