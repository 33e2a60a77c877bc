package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/automation"
)

func (sh *shell) automation() *cobra.Command {
	template := &cobra.Command{
		Use: "template", Short: "Print a whole contract to start from", Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return call(sh, cmd, app.AutomationTemplate, app.None{}, func(p *page, t app.Template) { p.block(t.Contract) })
		},
	}
	var contract app.ContractInput
	try := &cobra.Command{
		Use: "try FILE", Short: "Run a contract's input and verifier once, with no effect", Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if contract.Source, err = sh.readInput(args[0], automation.MaxContract); err != nil {
				return err
			}
			return call(sh, cmd, app.AutomationTry, contract, showTrial)
		},
	}
	confinementFlag(try, &contract.Confinement)
	add := &cobra.Command{
		Use: "add FILE", Short: "Register a whole contract, and ask for its activation", Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if contract.Source, err = sh.readInput(args[0], automation.MaxContract); err != nil {
				return err
			}
			return call(sh, cmd, app.AutomationAdd, contract, func(p *page, a app.Asked) { p.line("%s, for %s, is %s.", a.ID, a.About, a.State) })
		},
	}
	list := &cobra.Command{
		Use: "list", Short: "List the automations", Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return call(sh, cmd, app.AutomationList, app.None{}, showAutomations)
		},
	}
	show := &cobra.Command{
		Use: "show NAME", Short: "Show an automation's contract and its latest activations", Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return call(sh, cmd, app.AutomationShow, app.ID{ID: args[0]}, showAutomation)
		},
	}
	return group("automation", "Run recurring work that a human has activated", template, try, add, list, show, sh.tick(), sh.fire(),
		retire(sh, "End an automation", app.AutomationRetire, func(p *page, a automation.Automation) { p.line("%s is retired: %s", a.Name, a.Retired) }))
}

func (sh *shell) tick() *cobra.Command {
	var in app.TickInput
	cmd := &cobra.Command{
		Use: "tick", Short: "Run what is due; for cron or a systemd timer", Args: takes(0, 0),
		Long: `Run what is due, settle what a crash cut off, and retire what is spent. It prints
nothing if nothing happened, and exits with 1 if a human should look. Any number
may run at once.`,
		Example: "  * * * * * steer -C /srv/project automation tick",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return call(sh, cmd, app.AutomationTick, in, showTicked)
		},
	}
	confinementFlag(cmd, &in.Confinement)
	return cmd
}

func (sh *shell) fire() *cobra.Command {
	var in app.FireInput
	var payload string
	cmd := &cobra.Command{Use: "fire NAME --id ID", Short: "Deliver an event; the same one twice has one effect", Args: takes(1, 1)}
	cmd.Flags().StringVar(&in.ID, "id", "", "the event's own `ID`")
	cmd.Flags().StringVar(&payload, "payload", "", "a `FILE` for the commands to find in $STEER_EVENT, or - for stdin")
	confinementFlag(cmd, &in.Confinement)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if in.Name = args[0]; payload != "" {
			if in.Payload, err = sh.readInput(payload, automation.MaxInput); err != nil {
				return err
			}
		}
		return call(sh, cmd, app.AutomationFire, in, showTicked)
	}
	return cmd
}

func showTicked(p *page, t *app.Ticked) {
	for _, line := range t.Lines() {
		p.line("%s", line)
	}
}

func showTrial(p *page, t automation.Trial) {
	for _, step := range t.Steps {
		p.line("%s", step.Detail)
	}
	if !t.Next.IsZero() {
		p.line("It would first run at %s.", t.Next.Format(time.RFC3339))
	}
	p.line("Nothing was changed or recorded, and the boundary was not granted.")
	var rows [][]string
	for _, problem := range t.Problems {
		rows = append(rows, []string{"  " + problem})
	}
	p.section("Missing or wrong", rows)
}

// prospect says what comes next for an automation.
func prospect(a automation.Automation) string {
	switch {
	case a.Status == automation.Retired:
		return a.Retired
	case a.Status != automation.Active:
		return "steer review " + a.Matter
	case a.Claim != nil:
		return a.Claim.ID + " is running, or the next tick settles it"
	case !a.Next.IsZero():
		return "next at " + a.Next.Format(time.RFC3339)
	}
	return "when " + cmp.Or(a.Contract.Event, "a tick has started it")
}

func showAutomations(p *page, all app.Automations) {
	var rows [][]string
	for _, a := range all.Automations {
		used := fmt.Sprintf("%d of %d", a.Activations, a.Contract.Budget.Activations)
		if n := len(a.Recent); n > 0 {
			used += ", last: " + string(a.Recent[n-1].Result)
		}
		rows = append(rows, []string{a.Name, string(a.Status), used, prospect(a)})
	}
	if p.table(rows); len(rows) == 0 {
		p.line("There is no automation. `steer automation template` prints a contract to start from.")
	}
}

func showAutomation(p *page, a automation.Automation) {
	p.line("%s is %s: %s", a.Name, a.Status, prospect(a))
	if a.Status == automation.Waiting && a.Paused != "" {
		p.line("It was paused: %s", a.Paused)
	}
	p.block("\n" + a.Contract.String())
	var rows [][]string
	for _, r := range a.Recent {
		rows = append(rows, []string{"  " + r.ID, string(r.Result), r.Detail})
	}
	p.section("Latest activations", rows)
}
