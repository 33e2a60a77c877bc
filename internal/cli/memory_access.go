package cli

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/fault"
)

func (sh *shell) memoryConsent() *cobra.Command {
	return group("consent", "Record who agrees to be remembered",
		sh.permit("give PERSON", "Record that a person agrees to memories about them (an approver signs)", true),
		sh.permit("withdraw PERSON", "Hide every memory about a person at once, and take no more", false),
		sh.permits())
}

func (sh *shell) memoryGrant() *cobra.Command {
	return group("grant", "Say who may read memories about a person",
		sh.permit("give READER PERSON", "Let READER read about PERSON, or about everyone for '*' (an approver signs)", true),
		sh.permit("withdraw READER PERSON", "Take a grant back", false),
		sh.permits())
}

func (sh *shell) permit(use, short string, given bool) *cobra.Command {
	in, n := app.MemoryPermitIn{Given: given}, strings.Count(use, " ")
	cmd := &cobra.Command{Use: use, Short: short, Args: takes(n, n)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if in.Subject = args[n-1]; n == 2 {
			if in.Reader = args[0]; strings.TrimSpace(in.Reader) == "" { // which would make it a consent
				return fault.Input("the reader is blank").Next("name one; an agent that steer starts is called agent")
			}
		}
		return call(sh, cmd, app.MemoryPermit, in, showSeq)
	}
	cmd.Flags().StringVar(&in.Note, "note", "", "record this `TEXT` with it, such as where they said so")
	return cmd
}

func (sh *shell) permits() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the consents and grants", Args: takes(0, 0)}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return call(sh, cmd, app.MemoryPermits, app.None{}, func(p *page, out app.Permits) {
			var rows [][]string
			for _, permit := range out.Permits {
				what := map[bool]string{true: "consent"}[permit.Reader == ""]
				state := map[bool]string{true: "given", false: "withdrawn"}[permit.Given]
				rows = append(rows, []string{strconv.FormatUint(permit.Seq, 10), permit.Subject, cmp.Or(what, "grant to "+permit.Reader), state, permit.Note})
			}
			if p.table(rows); len(rows) == 0 {
				p.line("There is no consent or grant that you may see.")
			}
		})
	}
	return cmd
}

func (sh *shell) memoryPurge() *cobra.Command {
	var in app.MemoryPurgeIn
	cmd := &cobra.Command{
		Use: "purge PATH --reason R", Short: "Ask for every version of a memory to be erased for good", Args: takes(1, 1),
		Long: "The purge waits in the inbox, and `steer approve` carries it out. The memory's rows stay, so every proof still holds.",
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.Path = args[0]
		return call(sh, cmd, app.MemoryPurge, in, func(p *page, out *app.Purge) {
			if out.Said != "" {
				p.line("%s", out.Said)
			}
		})
	}
	cmd.Flags().StringVar(&in.Reason, "reason", "", "why, in a `SENTENCE` that stays in the log, and so must not quote the memory")
	return cmd
}
