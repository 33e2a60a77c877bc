package cli

import (
	"context"
	"math"
	"os"

	"github.com/spf13/cobra"

	"steersman/internal/agent"
	"steersman/internal/app"
	"steersman/internal/sandbox"
)

func (sh *shell) agent() *cobra.Command {
	cmd := &cobra.Command{
		Use: "agent [--unconfined] -- CMD [ARG...]", Short: "Run your agent client confined to this checkout", Args: takes(1, math.MaxInt),
		Long: `Run your agent client confined to this checkout, and end with its exit code.

It edits, commits and runs steer as usual, but cannot read your keys or home, or
write the store, the policy, git's own folder or the clients' settings. Claude
Code, Codex and Gemini CLI keep their login and reach their model; the agent
section of steer.yaml grants more. Give your verdicts in another terminal.`,
		Example:               "  steer agent -- claude\n  steer agent -- codex resume --last",
		DisableFlagsInUseLine: true,
	}
	cmd.Flags().SetInterspersed(false) // the client's flags are its own
	return sh.hosting(cmd, app.Agent.Call)
}

// hosting makes cmd stand in for the agent that run starts.
func (sh *shell) hosting(cmd *cobra.Command, run func(context.Context, *app.Session, app.AgentInput) (agent.Result, error)) *cobra.Command {
	in := app.AgentInput{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	cmd.Flags().BoolVar(&in.Unconfined, "unconfined", false, "run it, and the checks that it asks for, with no protection at all")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if in.Args = args; sh.json {
			in.Stdout = os.Stderr
		}
		return sh.standIn("the agent", in.Unconfined, func(s *app.Session) (sandbox.Result, string, error) {
			r, err := run(cmd.Context(), s, in)
			return r.Result, r.Explain(), err
		})
	}
	return cmd
}
