package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/disk"
	"steersman/internal/install"
)

func (sh *shell) install() *cobra.Command {
	var in app.InstallInput
	cmd := &cobra.Command{
		Use: "install", Short: "Set this repository and its agents' clients up; safe to repeat", Args: takes(0, 0),
		Long: `Set this repository up: the store, the policy, the delivery skills, a short block in
AGENTS.md and, for each client, hooks and the MCP server. It merges into the files that
are there. The first run sets up the clients that it finds; --agents names them instead,
or adds more later.`,
	}
	cmd.Flags().BoolVar(&in.Check, "check", false, "change nothing, and exit 1 if something would change")
	cmd.Flags().StringSliceVar(&in.Agents, "agents", nil, "set up these `CLIENTS`: "+strings.Join(install.Names(install.Clients), ", ")+", all or none")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return call(sh, cmd, app.Install, in, showInstall) }
	return cmd
}

func showInstall(p *page, r *install.Report) {
	showChanges(p, r, "The install is up to date.")
	if r.Check || len(r.Changes) == 0 {
		return
	}
	var next [][]string
	if paths := r.Committed(); len(paths) > 0 {
		next = append(next, []string{"  commit", "these files, or they become part of the next task's change"})
	}
	for _, c := range install.Clients {
		if c.Trust != "" && slices.Contains(r.Clients, c.Name) {
			next = append(next, []string{"  " + c.Name, c.Trust})
		}
	}
	if len(r.Clients) > 0 && disk.Program("steer") == "" {
		next = append(next, []string{"  PATH", "put steer on it: the hooks do nothing until then"})
	}
	p.section("Next", append(next, []string{"  then", "`steer approver add NAME` if there is no approver yet, and `steer task new TITLE`"}))
}

func showChanges(p *page, r *install.Report, nothing string) {
	var rows [][]string
	for _, c := range r.Brief() {
		verb := string(c.Action) + "d"
		if r.Check {
			verb = "would " + string(c.Action)
		}
		rows = append(rows, []string{verb, c.Path, c.What})
	}
	if p.table(rows); len(rows) == 0 {
		p.line("%s", nothing)
	}
	for _, note := range r.Notes {
		p.line("note: %s", note)
	}
}

func (sh *shell) uninstall() *cobra.Command {
	cmd := &cobra.Command{Use: "uninstall", Short: "Take out what install added; the store, the policy and the tasks stay", Args: takes(0, 0)}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return call(sh, cmd, app.Uninstall, app.None{}, func(p *page, r *install.Report) {
			if showChanges(p, r, "Nothing of steer's is installed here."); len(r.Changes) > 0 {
				p.line("The store in .cyberos/memory/, the policy and the tasks stay.")
			}
		})
	}
	return cmd
}
