package cli

import (
	"github.com/spf13/cobra"

	"steersman/internal/app"
)

func (sh *shell) doctor() *cobra.Command {
	var in app.DoctorIn
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check every row, body and checkpoint of the store, and name any damage",
		Args:  takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return call(sh, cmd, app.Doctor, in, func(p *page, h app.Health) { p.diagnoses(h.Findings) })
		},
	}
	cmd.Flags().BoolVar(&in.Repair, "repair", false, "mend what can be mended without loss")
	sh.storeFlag(cmd.Flags())
	return cmd
}

func (p *page) diagnoses(list []app.Diagnosis) {
	var rows [][]string
	for _, d := range list {
		if d.Status == app.DiagnosisNote && d.Next != "" {
			d.Message += "; next: " + d.Next
		}
		rows = append(rows, []string{d.Status, d.Name, d.Message})
	}
	p.table(rows)
}
