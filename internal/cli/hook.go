package cli

import (
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"steersman/internal/app"
	"steersman/internal/hook"
)

func (sh *shell) hook() *cobra.Command {
	var in app.PauseInput
	pause := &cobra.Command{Use: "pause", Short: "Have the hooks refuse nothing for a while (needs your terminal)", Args: takes(0, 0)}
	pause.Flags().DurationVar(&in.For, "for", time.Hour, "how long, as a `TIME` such as 20m or 8h")
	pause.RunE = func(cmd *cobra.Command, _ []string) error {
		return call(sh, cmd, app.HookPause, in, func(p *page, r app.Paused) {
			p.line("The hooks are paused until %s. `steer hook resume` ends the pause.", r.Until.Format(time.DateTime))
		})
	}
	resume := &cobra.Command{Use: "resume", Short: "End a pause of the hooks", Args: takes(0, 0)}
	resume.RunE = func(cmd *cobra.Command, _ []string) error {
		return call(sh, cmd, app.HookResume, app.None{}, func(p *page, _ app.Paused) { p.line("The hooks are on.") })
	}
	cmd := group("hook", "Answer a client's hook (payload on stdin), or pause the hooks", pause, resume)
	asGroup := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 || term.IsTerminal(int(os.Stdin.Fd())) {
			return asGroup(cmd, args)
		}
		// Clients read any other exit code than 0 as a refusal or a fault.
		if s, err := sh.session(); err == nil {
			hook.Serve(cmd.Context(), s, os.Stdin, os.Stdout)
		}
		return nil
	}
	return cmd
}
