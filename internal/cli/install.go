package cli

import (
	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/install"
)

func (sh *shell) install() *cobra.Command {
	var in app.InstallInput
	cmd := &cobra.Command{Use: "install", Short: "Set this repository up; safe to repeat", Args: takes(0, 0)}
	cmd.Flags().BoolVar(&in.Check, "check", false, "change nothing, and exit 1 if something would change")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return call(sh, cmd, app.Install, in, func(p *page, r *install.Report) {
			verb := map[bool]string{true: "would write", false: "wrote"}[r.Check]
			var rows [][]string
			for _, c := range r.Changes {
				rows = append(rows, []string{verb, c.Path, c.What})
			}
			if p.table(rows); len(rows) == 0 {
				p.line("The install is up to date.")
			} else if !r.Check {
				p.line("next: `steer approver add NAME` if there is no approver yet, then `steer task new TITLE`")
			}
		})
	}
	return cmd
}
