package cli

import (
	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/matter"
	"steersman/internal/release"
)

func (sh *shell) release() *cobra.Command {
	var in release.Request
	var payload string
	cmd := &cobra.Command{
		Use: "release [ID] --to URL --payload FILE", Short: "Ask that one payload may leave the machine", Args: takes(0, 1),
		Long: `Ask that one payload may leave the machine. It is scanned for secrets, shown whole
to an approver, and bound by its hash. Until it is approved, the sandbox's proxy and
the http perk send nothing to that host; afterwards they send it once.

Repeat the command to learn the answer: exit code 3 is waiting, 1 rejected, 0 approved.`,
		Example: `  steer loop release --to https://tracker.example.com/reports --payload report.json \
    --purpose "report the crash to the vendor" --exclusions "customer names, and the source" \
    --handling "cut down to the stack trace" --fallback "send nothing, and keep the report here"`,
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&in.Destination, "to", "", "the `URL` that it goes to")
	f.StringVar(&payload, "payload", "", "the `FILE` that is sent, or - for stdin")
	f.StringVar(&in.Purpose, "purpose", "", "why it must go, in a `SENTENCE`")
	f.StringVar(&in.Exclusions, "exclusions", "", "what is left out, in a `SENTENCE`")
	f.StringVar(&in.Handling, "handling", "", "how it was inspected or cleaned, in a `SENTENCE`")
	f.StringVar(&in.Fallback, "fallback", "", "what happens after a no, in a `SENTENCE`")
	f.StringVar(&in.Risk, "risk", "", "the risk that is left, in a `SENTENCE`")
	f.StringVar(&in.Method, "method", "POST", "the HTTP `METHOD`")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if in.Loop = optional(args); payload != "" {
			if in.Payload, err = sh.readInput(payload, release.MaxPayload); err != nil {
				return err
			}
		}
		return call(sh, cmd, app.Release, in, func(p *page, a app.Asked) {
			if p.line("%s is %s.", a.ID, a.State); a.State == matter.Approved {
				p.line("next: send it, once, with `steer run http post`, or through the sandbox's proxy to the same address with http://")
			} else if a.State == matter.Rejected {
				p.line("The fallback: %s", in.Fallback)
			}
		})
	}
	return cmd
}
