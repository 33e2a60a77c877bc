package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/policy"
	"steersman/internal/task"
	"steersman/internal/tracker"
)

func (sh *shell) taskImport() *cobra.Command {
	var in app.ImportInput
	cmd := &cobra.Command{
		Use: "import [PATH]", Short: "Import tasks from Backlog.md or beads; safe to repeat", Args: takes(0, 1),
		Long: `Import tasks from Backlog.md or beads. PATH is the tracker's folder, a project
that holds it, or an export of beads; by default it is this repository.

Open items become drafts, unless they pass the audit. What was done there is
listed as history in steer.yaml, which an approver, if there is one, must sign.
A second import updates the tasks that nobody has edited or taken up.`,
		Example: `  steer task import --dry-run
  bd export | steer task import /dev/stdin --module core`,
	}
	cmd.Flags().BoolVar(&in.DryRun, "dry-run", false, "change nothing, and say what would change")
	cmd.Flags().StringVarP(&in.Module, "module", "m", "", "the `NAME` of the folder for new tasks (default: backlog or beads)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.Path = optional(args)
		return call(sh, cmd, app.TaskImport, in, showImport)
	}
	return cmd
}

func showImport(p *page, out *app.ImportOutput) {
	byAction, drafts := map[string][]task.Arrival{}, 0
	for _, t := range out.Tasks {
		if byAction[t.Action] = append(byAction[t.Action], t); t.Action == task.Added && t.Status == task.Draft {
			drafts++
		}
	}
	var counts []string
	for _, action := range []string{task.Added, task.Updated, task.Unchanged, task.Kept, task.Gone} {
		if n := len(byAction[action]); n > 0 || action == task.Added {
			counts = append(counts, fmt.Sprintf("%d %s", n, action))
		}
	}
	if out.DryRun {
		p.line("Dry run: nothing was written.")
	}
	p.line("From %s: %s.", out.Path, strings.Join(counts, ", "))
	p.section("Added", arrivalRows(byAction[task.Added]))
	p.section("Updated", arrivalRows(byAction[task.Updated]))
	p.section("Changed at the source, but kept as they are", arrivalRows(byAction[task.Kept]))
	p.section("Gone from the source, and left here", arrivalRows(byAction[task.Gone]))
	p.section("Skipped", groupRows(out.Skipped))
	p.section("Notes", groupRows(out.Notes))
	if out.PolicyEdited {
		p.block("\n")
		p.line("The history in %s %s what is done at the source.", policy.File, map[bool]string{true: "would list", false: "now lists"}[out.DryRun])
	}
	if drafts > 0 && !out.DryRun {
		p.block("\nnext: `steer task audit ID` says what a draft still needs\n")
	}
}

// arrivalRows shows the first few, and every one that has a note.
func arrivalRows(tasks []task.Arrival) (rows [][]string) {
	const few = 20
	for i, t := range tasks {
		if row := []string{"  " + t.ID, t.SourceID, string(t.Status), t.Title}; t.Note != "" {
			rows = append(rows, append(row[:3], t.Title+" ("+t.Note+")"))
		} else if i < few {
			rows = append(rows, row)
		}
	}
	if more := len(tasks) - len(rows); more > 0 {
		rows = append(rows, []string{fmt.Sprintf("  and %d more; --json lists them", more)})
	}
	return rows
}

func groupRows(groups []tracker.Group) (rows [][]string) {
	const few = 5
	for _, g := range groups {
		which := strings.Join(g.Which[:min(g.Count, few)], ", ")
		if g.Count > few {
			which += ", …"
		}
		rows = append(rows, []string{fmt.Sprintf("  %d", g.Count), g.Reason + ": " + which})
	}
	return rows
}
