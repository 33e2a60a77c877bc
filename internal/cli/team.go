package cli

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/ledger"
	"steersman/internal/team"
	"steersman/internal/text"
)

func (sh *shell) team() *cobra.Command {
	status := &cobra.Command{Use: "status", Short: "Show this clone's team, and have the node prove its history", Args: takes(0, 0)}
	status.RunE = func(cmd *cobra.Command, _ []string) error {
		return call(sh, cmd, app.TeamStatus, app.None{}, func(p *page, m app.Membership) {
			p.line("Logged in to %s as %s (%s).", m.URL, m.Name, m.Role)
			p.line("Its %s, under the root %s, continue all that this machine has seen.", text.Count(int(m.Checkpoint.Size), "row"), m.Checkpoint.Root)
		})
	}

	var move app.MoveInInput
	in := &cobra.Command{
		Use: "move-in [STORE]", Short: "Start a team's ledger from a store, with its proofs intact", Args: takes(0, 1),
		Long: `Start a team's ledger from a store, by default this clone's, with its proofs intact.

It is for the node's operator, before the first principal is added. If it is cut
short, or the store has grown since, run it again.`,
		Example: "  steer team move-in --database postgres://… --tenant shop\n  steer team move-in --to /srv/steer/shop",
	}
	in.Flags().StringVar(&move.To, "to", "", "the `DIR` that a node on files will serve with --store")
	in.RunE = func(cmd *cobra.Command, args []string) error {
		move.From = optional(args)
		return call(sh, cmd, app.TeamMoveIn, move, func(p *page, head ledger.Head) {
			p.line("The team's ledger has the store's %s, under the same root, %s.", text.Count(int(head.Size), "row"), head.Root)
			p.line("Next: `steer principal add NAME --team owner` there, and `steer login URL` here.")
		})
	}
	sh.tenantFlags(in).MarkFlagsMutuallyExclusive("to", "database")

	out := &cobra.Command{Use: "move-out", Short: "Copy the team's ledger into a store of this clone's own, and log out", Args: takes(0, 0)}
	out.RunE = func(cmd *cobra.Command, _ []string) error {
		return call(sh, cmd, app.TeamMoveOut, app.None{}, func(p *page, head ledger.Head) {
			p.line("This clone's store has the team's %s, under the same root, %s. The node keeps its own.", text.Count(int(head.Size), "row"), head.Root)
		})
	}

	var restore app.RestoreInput
	accept := &cobra.Command{Use: "accept-restore", Short: "Go on with a node that has lost rows which this machine had seen", Args: takes(0, 0)}
	accept.Flags().StringVar(&restore.Reason, "reason", "", "why it lost them, in one `SENTENCE`")
	accept.RunE = func(cmd *cobra.Command, _ []string) error {
		return call(sh, cmd, app.TeamAcceptRestore, restore, func(p *page, row ledger.Row) { p.line("Row %d records the loss.", row.Seq) })
	}
	return group("team", "Look at a team's ledger, or move a store in or out", status, in, out, accept)
}

func (sh *shell) login() *cobra.Command {
	var in app.LoginInput
	cmd := &cobra.Command{
		Use: "login URL", Short: "Share this clone's tasks, memory and inbox with a team", Args: takes(1, 1),
		Long: `Share this clone's tasks, memory and inbox with a team.

The token comes from --token-file, GOVD_TOKEN or GOVD_TOKEN_FILE, or is asked for
at the terminal. It is kept with your keys, outside the repository.`,
		Example: "  steer login https://steer.example.com:5773",
	}
	cmd.Flags().StringVar(&in.TokenFile, "token-file", "", "read the token from `FILE`; - is standard input")
	cmd.Flags().StringVar(&in.CA, "ca", "", "also trust the certificates in `FILE`")
	cmd.Flags().BoolVar(&in.SetAside, "set-aside", false, "go on though the team lacks rows of this clone's store")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if in.URL = args[0]; in.TokenFile == "-" {
			token, _ := io.ReadAll(io.LimitReader(os.Stdin, 4<<10)) // no token is reported as such
			in.Token, in.TokenFile = string(token)+"\n", ""
		}
		return call(sh, cmd, app.Login, in, func(p *page, j team.Joined) {
			p.line("Logged in to %s as %s (%s). Its ledger has %s.", j.URL, j.Name, j.Role, text.Count(int(j.Rows), "row"))
			if j.Aside != "" {
				p.line("This clone's own store now lies in %s, and is yours to delete.", j.Aside)
			}
		})
	}
	return cmd
}

func (sh *shell) logout() *cobra.Command {
	var in app.LogoutInput
	cmd := &cobra.Command{Use: "logout", Short: "Delete this clone's token, and what is cached of the team's ledger", Args: takes(0, 0)}
	cmd.Flags().BoolVar(&in.Leave, "leave", false, "also go back to the store that this clone had before")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return call(sh, cmd, app.Logout, in, func(p *page, out app.LoggedOut) {
			if out.Left {
				p.line("This clone has left %s, and has its own store again.", out.URL)
			} else {
				p.line("Logged out of %s. Until you log in again, this clone records nothing.", out.URL)
			}
		})
	}
	return cmd
}
