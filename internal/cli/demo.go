package cli

import (
	"os"

	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/demo"
	"steersman/internal/fault"
)

func (sh *shell) demo() *cobra.Command {
	d := &demo.Demo{}
	cmd := &cobra.Command{
		Use: "demo [DIR]", Short: "See a task shipped in a temporary repository, with you at the gates", Args: takes(0, 1),
		Long: `See a task shipped in a temporary repository. A scripted agent tries a shortcut,
is refused, and does the work; you hold both gates with a throw-away key.
With DIR, an earlier demo goes on.`,
	}
	cmd.Flags().BoolVar(&d.Unconfined, "unconfined", false, "run the checks with no sandbox")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			d.Dir = sh.path(args[0])
		}
		story := os.Stdout
		if sh.json {
			story = os.Stderr
		}
		d.Narration = escaping{story}
		d.Steer = func(args ...string) fault.Kind {
			stdout := os.Stdout
			defer func() { os.Stdout = stdout }()
			os.Stdout = story
			return fault.Kind(Main(args))
		}
		return call(sh, cmd, app.Demo, d, func(p *page, r *demo.Result) {
			if p.block("\n"); r.Verified {
				p.line("That is all of it. Look around in %s, or delete it.", r.Dir)
				p.line("In a repository of your own, start with `steer install`.")
				return
			}
			p.line("The task waits for a human. To hold the gates, run this in a terminal:")
			p.line("    %s", r.Next)
		})
	}
	return cmd
}
