package cli

import (
	"os"

	"github.com/spf13/cobra"

	"steersman/internal/app"
)

// perk is what the scripts of the built-in chip call.
func (sh *shell) perk() *cobra.Command {
	return &cobra.Command{
		Use: "perk TOOL", Short: "Run one step of a built-in perk", Hidden: true, Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			sh.running = true
			return app.RunStep(cmd.Context(), args[0], os.Stdout, escaping{os.Stderr})
		},
	}
}
