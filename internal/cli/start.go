package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/policy"
	"steersman/internal/text"
)

func (sh *shell) status() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show what waits, what is in flight, and what comes next", Args: takes(0, 0)}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return call(sh, cmd, app.ReadStatus, app.None{}, showStatus)
	}
	return cmd
}

func showStatus(p *page, s *app.Status) {
	p.line("Tasks: %s", cmp.Or(s.Tally(), "none; `steer task new TITLE` writes one"))
	if s.Team != "" {
		p.line("Team: %s", s.Team)
	}
	showPolicy(p, s)
	var flying, loops, unbacked [][]string
	for _, l := range s.Loops {
		loops = append(loops, []string{"  " + l.ID, string(l.State), l.Next})
	}
	for _, f := range s.InFlight {
		flying = append(flying, []string{"  " + f.ID, string(f.Status), f.Next})
	}
	for _, c := range s.Unbacked {
		unbacked = append(unbacked, []string{"  " + c.ID, c.Note})
	}
	p.section("Waiting for a human (steer review)", inboxRows(s.Inbox))
	p.section("In flight", flying)
	p.section("Open loops", loops)
	p.section("Unbacked", unbacked)
	if s.Next != nil {
		p.section("Next", [][]string{{"  " + s.Next.ID, s.Next.Title}})
	}
	remarkProblems(s.Problems)
}

func showPolicy(p *page, s *app.Status) {
	switch {
	case s.Login != "":
		p.line("The policy names a team, and this clone is not logged in there: steer login %s", s.Login)
	case !s.Installed:
		p.line("Steer is not set up in this checkout: steer install")
	case s.Policy.Version == 0:
		p.line("Policy: not signed, as there is no approver: steer approver add NAME")
	default:
		p.line("Policy: version %d, with %s", s.Policy.Version, text.Count(s.Policy.Approvers, "approver"))
	}
	if s.Policy.Waiting {
		p.line("An unsigned change to %s waits, and has no effect: steer review policy", policy.File)
	}
	if s.Policy.Fault != "" {
		p.line("warning: %s", s.Policy.Fault)
	}
	if root := s.Policy.Replaced; root != nil {
		p.line("warning: %s signed themselves in with key %s, in place of a lost key", root.Name, root.Fingerprint)
	}
}
