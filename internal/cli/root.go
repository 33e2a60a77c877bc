package cli

import (
	"cmp"
	"fmt"
	"strings"

	"steersman/internal/install"

	"github.com/spf13/cobra"
)

// version is set when a release is built.
var version string

// Commands returns the tree of commands, for writing manuals.
func Commands() *cobra.Command { return new(shell).root() }

func (sh *shell) root() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := group("steer", `Hand work to coding agents, and trust the word "done".`)
	root.Long = root.Short + `

Exit codes: 0 fine, 1 refused or failed its check, 2 bad usage or input,
3 waiting for a human, 4 broken.`
	root.Version = cmp.Or(version, install.Version+"-dev")
	root.Args = cobra.ArbitraryArgs
	root.SilenceErrors, root.SilenceUsage = true, true
	root.CompletionOptions.HiddenDefaultCmd = true
	root.PersistentFlags().StringVarP(&sh.dir, "dir", "C", ".", "run as if started in `DIR`")
	root.PersistentFlags().BoolVar(&sh.json, "json", false, "print one JSON document")

	section(root, "Start", sh.demo(), sh.install(), sh.uninstall(), sh.status(), sh.doctor())

	section(root, "Work", sh.task(), sh.ship(), sh.check(), sh.verify())

	section(root, "Decide", append(sh.consoles(), sh.review(), sh.approve(), sh.reject(), sh.waive(), sh.approver())...)

	section(root, "Steer", append(sh.loops(), sh.routines()...)...)

	section(root, "Remember", append(sh.recalls(), sh.memory())...)

	section(root, "Share", sh.teams()...)

	section(root, "Confine", sh.agent(), sh.sandbox())

	section(root, "Govern", sh.run(), sh.serve(), sh.principal(), sh.fleet())

	section(root, "Skills", append(sh.skills(), sh.catalog(), sh.chip(), sh.pipeline())...)

	section(root, "For agent clients", sh.hook(), sh.mcp())

	root.AddCommand(sh.perk())

	return root
}

// section adds commands under one heading of the help.
func section(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, c := range commands {
		c.GroupID = title
	}
	root.AddCommand(commands...)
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
