package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/sandbox"
)

func (sh *shell) sandbox() *cobra.Command {
	in := app.SandboxInput{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	c := &cobra.Command{
		Use:   "sandbox [--unconfined] [-- CMD [ARG...]]",
		Short: "Run a command confined to this checkout",
		Long: `Run a command confined to this checkout, and end with its exit code.

It can write the checkout, a temporary folder and caches of its own. Your home,
variables, keys and network are out of its reach, and git's own folder is
read-only, unless the sandbox section of steer.yaml grants more. When something
is refused, steer prints the lines to add.

With no command, show how well this machine can confine one. With --json, all
the command's output goes to stderr.`,
		Example:               "  steer sandbox -- go test ./...\n  steer sandbox -- sh\n  steer sandbox",
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return call(sh, cmd, app.SandboxLevel, in, showSupport)
			}
			if in.Args = args; sh.json {
				in.Stdout = os.Stderr
			}
			return sh.standIn("that", in.Unconfined, func(s *app.Session) (sandbox.Result, string, error) {
				r, err := app.Sandbox.Call(cmd.Context(), s, in)
				return r, sandbox.Explain(r.Denials), err
			})
		},
	}
	c.Flags().BoolVar(&in.Unconfined, "unconfined", false, "run with no protection at all")
	c.Flags().SetInterspersed(false) // the command's flags are its own
	return c
}

// standIn runs a program for the user, says what it was denied, and ends with
// its exit code. It warns if who ran unconfined, unless a flag asked for that.
func (sh *shell) standIn(who string, unconfined bool, run func(*app.Session) (r sandbox.Result, denied string, err error)) error {
	s, err := sh.session()
	if err != nil {
		return err
	}
	r, denied, err := run(s)
	if err = errors.Join(err, s.Close()); err != nil {
		return err
	}
	if r.Level == sandbox.Unconfined && !unconfined {
		fmt.Fprintf(s.Remarks, "steer: %s ran unconfined, as your settings ask\n", who)
	}
	fmt.Fprint(s.Remarks, denied)
	if err = sh.print(r, func(*page) {}); r.Exit != 0 {
		err = cmp.Or(err, error(exitCode(r.Exit)))
	}
	return err
}

func showSupport(p *page, s sandbox.Support) {
	p.line("level: %s", s.Level)
	for _, gap := range s.Gaps {
		p.line("  - %s", gap)
	}
}
