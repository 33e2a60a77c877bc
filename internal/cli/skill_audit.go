package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/fault"
	"steersman/internal/rubric"
	"steersman/internal/skill"
)

func showIssue(p *page, path string, issue rubric.Issue) {
	p.line("%s:%d: %s %s: %s", path, issue.Line, issue.Severity, issue.Rule, issue.Message)
	p.line("  fix: %s", issue.Fix)
}

func showResult(p *page, file string, r skill.Result) {
	for _, issue := range r.Issues {
		showIssue(p, file, issue)
	}
	if p.line("%s: %s", file, r.Verdict); r.Verdict != rubric.Fail {
		p.line("No rule has compared it with %s", r.Against)
	}
}

func (sh *shell) skillAudit() *cobra.Command {
	var in app.SkillAuditInput
	c := &cobra.Command{
		Use: "audit NAME FILE", Short: "Audit a document by a skill's rubric", Args: takes(2, 2),
		Long: `Audit a document, and give a rule, a line and a fix for each issue. FILE may be -
for stdin. It exits 0 for pass, 1 for fail, and 3 for needs_human: some point takes
a reviewer's judgment. The ledger records the document's hash and the verdict.`,
		Example: "  steer skill audit threat-model docs/threats.md",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			in.Name, in.File, sh.running = args[0], sh.path(args[1]), true
			f := os.Stdin
			if args[1] != "-" {
				f, err = os.Open(in.File)
			}
			if err == nil {
				in.Document, err = skill.ReadLimited(f)
			}
			if err != nil {
				return fault.Input("%w", err).Next("steer skill show %s --template > FILE starts one", in.Name)
			}
			return call(sh, cmd, app.SkillAudit, in, func(p *page, r skill.Result) { showResult(p, args[1], r) })
		},
	}
	confinementFlag(c, &in.Confinement)
	return c
}

func (sh *shell) skillRun() *cobra.Command {
	var in app.SkillRunInput
	c := &cobra.Command{
		Use: "run NAME [REQUEST…]", Short: "Have an agent write a document, and mend it until it passes its audit", Args: cobra.MinimumNArgs(1),
		Long: `Have an agent write a document by a skill. Steer audits it, and hands the issues
back until it no longer fails, a round changes nothing, or the rounds are spent.

The agent is confined to a copy of this checkout, and only the document is kept.
CMD is run by sh -c, with the brief on stdin; STEER_OUTPUT names the file to write.
The vietnam skills are programs: they need no agent, and print their result.`,
		Example: `  steer skill run threat-model "the upload service" --agent claude --out docs/threats.md
  steer skill run budget --input actuals.csv --agent codex
  steer skill run vietnam-mst-validate 0100109106`,
		RunE: func(cmd *cobra.Command, args []string) error {
			in.Name, in.Request = args[0], strings.Join(args[1:], " ")
			return call(sh, cmd, app.SkillRun, in, func(p *page, out app.SkillRunOutput) {
				if p.block(out.Text); out.File != "" {
					showResult(p, out.File, out.Result)
				} else if out.Verdict != rubric.Pass { // stdout is the document alone
					var remarks page
					showResult(&remarks, "output", out.Result)
					_, _ = os.Stderr.Write(remarks.buf.Bytes())
				}
				if out.Stalled {
					p.line("Round %d changed nothing, so the agent was not asked again.", out.Rounds)
				}
			})
		},
	}
	c.Flags().StringVar(&in.Agent, "agent", "", "the client to run headless, by `NAME`: claude, codex or gemini")
	c.Flags().StringVar(&in.AgentCmd, "agent-cmd", "", "any other agent's `CMD`")
	c.MarkFlagsMutuallyExclusive("agent", "agent-cmd")
	c.Flags().StringArrayVar(&in.Inputs, "input", nil, "a `FILE` to work from; repeat for more")
	c.Flags().StringVarP(&in.Out, "out", "o", "", "the new `FILE` to write (default NAME.md)")
	c.Flags().IntVar(&in.Rounds, "rounds", 3, fmt.Sprintf("ask the agent at most `N` times, up to %d", skill.MaxRounds))
	c.Flags().BoolVar(&in.Unconfined, "unconfined", false, "run the agent with no sandbox")
	return c
}

func (sh *shell) skillEvidence() *cobra.Command {
	return &cobra.Command{
		Use: "evidence", Short: "Print the ledger's signed approvals as a table, for an evidence pack", Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return call(sh, cmd, app.SkillEvidence, app.None{}, func(p *page, out app.SkillEvidenceOutput) {
				p.block("| Task | Gate | Approver | Date |\n|---|---|---|---|\n")
				for _, a := range out.Approvals {
					p.line("| %s | %s | %s | %s |", a.Task, a.Gate, strings.ReplaceAll(a.Approver, "|", `\|`), a.Date)
				}
			})
		},
	}
}
