package cli

import (
	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/rubric"
	"steersman/internal/text"
)

func (sh *shell) skills() []*cobra.Command {
	return []*cobra.Command{group("skill", "Write documents with skills, and audit them by rules that run",
		sh.skillShow(), sh.skillAudit(), sh.skillLint())}
}

func (sh *shell) skillShow() *cobra.Command {
	var template, example bool
	c := &cobra.Command{
		Use:     "show NAME",
		Short:   "Print a skill and its rules, its blank template or its worked example",
		Example: "  steer skill show threat-model\n  steer skill show threat-model --template > threats.md",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return call(sh, cmd, app.SkillShow, app.SkillShowInput{Name: args[0]}, func(p *page, out app.SkillShowOutput) {
				switch {
				case template && out.Template != "":
					p.block(out.Template)
				case example && out.Example != "":
					p.block(out.Example)
				default:
					p.block(out.Guide)
					var rows [][]string
					for _, rule := range out.Rules {
						rows = append(rows, []string{"  " + rule.ID, string(rule.Severity), rule.Says})
					}
					p.section("The audit's rules:", rows)
				}
			})
		},
	}
	c.Flags().BoolVar(&template, "template", false, "print only a blank document")
	c.Flags().BoolVar(&example, "example", false, "print only the worked example")
	c.MarkFlagsMutuallyExclusive("template", "example")
	return c
}

func showIssue(p *page, path string, issue rubric.Issue) {
	p.line("%s:%d: %s %s: %s", path, issue.Line, issue.Severity, issue.Rule, issue.Message)
	p.line("  fix: %s", issue.Fix)
}

func (sh *shell) skillAudit() *cobra.Command {
	return &cobra.Command{
		Use:   "audit NAME FILE",
		Short: "Audit a document by a skill's rubric",
		Args:  takes(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return call(sh, cmd, app.SkillAudit, app.SkillAuditInput{Name: args[0], File: args[1]}, func(p *page, out rubric.Report) {
				for _, issue := range out.Issues {
					showIssue(p, args[1], issue)
				}
				p.line("%s", out.Verdict)
			})
		},
	}
}

func (sh *shell) skillLint() *cobra.Command {
	var in app.SkillLintInput
	c := &cobra.Command{
		Use:   "lint [NAME|FOLDER…]",
		Short: "Check skills against the standard, and prove that their audits work",
		Long: `Check skills against the Agent Skills standard. For a pair, also check that its
worked example passes, that its blank template fails, that each rule fires on
the edit made to break it, and that its text is its own. With no argument, lint
the project's skills/ folder.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			in.Skills = args
			return call(sh, cmd, app.SkillLint, in, func(p *page, out app.SkillLintOutput) {
				for _, problem := range out.Problems {
					showIssue(p, problem.Path, problem.Issue)
				}
				p.line("%s, %s.", text.Count(len(out.Skills), "skill"), text.Count(len(out.Problems), "problem"))
			})
		},
	}
	c.Flags().BoolVar(&in.Fix, "fix", false, "first write the parts that follow from the rubric")
	return c
}
