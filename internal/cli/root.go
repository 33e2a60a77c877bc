package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"steersman/internal/install"

	"github.com/spf13/cobra"
)

// version is set when a release is built.
var version string

// Commands returns the tree of commands, for writing manuals.
func Commands() *cobra.Command { return new(shell).root(nil) }

// wish is something that a person wants to do, with the commands for it.
type wish struct {
	title    string
	commands []builder
}

type builder struct {
	name  string
	build func() *cobra.Command
}

func (sh *shell) wishes() []wish {
	return []wish{
		{"Get started", []builder{{"demo", sh.demo}, {"install", sh.install}, {"status", sh.status}, {"doctor", sh.doctor}, {"uninstall", sh.uninstall}}},
		{"Hand over a task", []builder{{"task", sh.task}, {"ship", sh.ship}}},
		{"See if it is really done", []builder{{"check", sh.check}, {"verify", sh.verify}}},
		{"Decide what waits", []builder{{"review", sh.review}, {"ui", sh.ui}, {"approve", sh.approve}, {"reject", sh.reject}, {"waive", sh.waive}, {"approver", sh.approver}}},
		{"Keep any goal on course", []builder{{"loop", sh.loop}, {"automation", sh.automation}, {"learn", sh.learn}}},
		{"Remember, and ask why", []builder{{"recall", sh.recall}, {"memory", sh.memory}}},
		{"Write an audited document", []builder{{"skill", sh.skill}}},
		{"Confine a program", []builder{{"sandbox", sh.sandbox}, {"agent", sh.agent}}},
		{"Run a reviewed operation", []builder{{"run", sh.run}, {"catalog", sh.catalog}, {"chip", sh.chip}, {"pipeline", sh.pipeline}}},
		{"Work as a team", []builder{{"login", sh.login}, {"logout", sh.logout}, {"team", sh.team}}},
		{"Operate a node", []builder{{"serve", sh.serve}, {"principal", sh.principal}, {"fleet", sh.fleet}}},
		{"Answer an agent's client", []builder{{"hook", sh.hook}, {"mcp", sh.mcp}}},
		{"", []builder{{"perk", sh.perk}}},
	}
}

// root builds only the command that args start with, if they do: every hook waits for it.
func (sh *shell) root(args []string) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := group("steer", `Hand work to coding agents, and trust the word "done".`)
	root.Version = cmp.Or(version, install.Version+"-dev")
	root.Args = cobra.ArbitraryArgs
	root.SilenceErrors, root.SilenceUsage = true, true
	root.CompletionOptions.HiddenDefaultCmd = true
	root.PersistentFlags().StringVarP(&sh.dir, "dir", "C", ".", "run as if started in `DIR`")
	root.PersistentFlags().BoolVar(&sh.json, "json", false, "print one JSON document")

	wishes := sh.wishes()
	for _, w := range wishes {
		if i := slices.IndexFunc(w.commands, func(c builder) bool { return c.name == optional(args) }); i >= 0 {
			root.AddCommand(w.commands[i].build())
			return root
		}
	}
	root.Long = root.Short + "\n\n"
	for _, w := range wishes {
		var names []string
		for _, c := range w.commands {
			root.AddCommand(c.build())
			names = append(names, c.name)
		}
		if w.title != "" {
			root.Long += fmt.Sprintf("  %-27s%s\n", w.title, strings.Join(names, ", "))
		}
	}
	root.Long += `
New here? Try "steer demo", or "steer check" in any git repository.
"steer COMMAND --help" explains one. Each takes -C DIR and --json.

Exit codes: 0 fine, 1 refused or failed its check, 2 bad usage or input,
3 waiting for a human, 4 broken.`
	usual := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if cmd.HasParent() {
			usual(cmd, args)
		} else {
			fmt.Fprintln(cmd.OutOrStdout(), cmd.Long)
		}
	})
	return root
}

// group makes a command that only holds others, and refuses an unknown one.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	c := &cobra.Command{Use: name, Short: short, SuggestionsMinimumDistance: 2}
	c.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			return fmt.Errorf("%s has no command %q; did you mean %s?", cmd.CommandPath(), args[0], strings.Join(near, " or "))
		}
		return fmt.Errorf("%s has no command %q", cmd.CommandPath(), args[0])
	}
	c.AddCommand(commands...)
	return c
}

// takes accepts from least to most arguments, and otherwise shows the usage.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("wrong number of arguments; usage: %s", cmd.UseLine())
		}
		return nil
	}
}

// optional returns the first argument, or "" if there is none.
func optional(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
