package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/install"
	"steersman/internal/text"
)

func (sh *shell) skill() *cobra.Command {
	return group("skill", "Write documents with skills, and audit them by rules that run",
		sh.skillList(), sh.skillShow(), sh.skillAudit(), sh.skillRun(), sh.skillLink(false), sh.skillLink(true),
		sh.skillNew(), sh.skillLint(), sh.skillEvidence())
}

func (sh *shell) skillShow() *cobra.Command {
	var template, example bool
	c := &cobra.Command{
		Use:     "show NAME",
		Short:   "Print a skill and its rules, its blank template or its worked example",
		Example: "  steer skill show threat-model\n  steer skill show threat-model --template > threats.md",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return call(sh, cmd, app.SkillShow, app.SkillShowInput{Name: args[0], Paired: template || example}, func(p *page, out app.SkillShowOutput) {
				switch {
				case template:
					p.block(out.Template)
				case example:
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

func (sh *shell) skillList() *cobra.Command {
	return &cobra.Command{
		Use: "list [PACK]", Short: "List the skills by pack, or those of one pack with what each does", Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return call(sh, cmd, app.SkillList, app.SkillListInput{Pack: optional(args)}, func(p *page, out app.SkillListOutput) {
				slices.SortStableFunc(out.Skills, func(a, b app.ListedSkill) int { return cmp.Compare(a.Pack, b.Pack) })
				var rows [][]string
				for _, s := range out.Skills {
					does, _, _ := strings.Cut(s.Description, ". Use ")
					if len(args) == 0 && len(does) > 70 {
						does = strings.ToValidUTF8(does[:strings.LastIndexByte(does[:70], ' ')+1], "") + "…"
					}
					mark := map[bool]string{true: "linked"}[s.Linked]
					rows = append(rows, []string{s.Pack, s.Name, strings.TrimSpace(map[bool]string{true: "own "}[s.Own] + mark), does})
				}
				p.table(rows)
				p.line("next: `steer skill show NAME`, or `steer skill link PACK` for your agents to see it")
			})
		},
	}
}

func (sh *shell) skillLink(unlink bool) *cobra.Command {
	c := &cobra.Command{
		Use: "link PACK|NAME…", Short: "Put skills where this project's agents find them", Args: cobra.MinimumNArgs(1),
		Example: "  steer skill link finance\n  steer skill link threat-model postmortem\n  steer skill link all",
		RunE: func(cmd *cobra.Command, args []string) error {
			return call(sh, cmd, app.SkillLink, app.SkillLinkInput{Names: args, Unlink: unlink}, func(p *page, r *install.Report) {
				if showChanges(p, r, "Nothing needed to change."); len(r.Changes) > 0 {
					p.line("next: commit these, so that everyone's agents have the same skills")
				}
			})
		},
	}
	if unlink {
		c.Use, c.Short, c.Example = "unlink PACK|NAME…", "Take linked skills out of the agents' sight again", ""
	}
	return c
}

func (sh *shell) skillNew() *cobra.Command {
	var in app.SkillNewInput
	c := &cobra.Command{
		Use: "new NAME", Short: "Start a skill of the project's own, as a working copy of another", Args: takes(1, 1),
		Example: "  steer skill new migration-plan --from implementation-plan",
		RunE: func(cmd *cobra.Command, args []string) error {
			in.Name = args[0]
			return call(sh, cmd, app.SkillNew, in, func(p *page, out app.SkillNewOutput) {
				p.line("%s starts as a copy of %s. Rewrite these for your subject:", out.Name, in.From)
				for _, file := range out.Files {
					p.line("  %s", file)
				}
				p.line("next: `steer skill lint --fix %[1]s`, then `steer skill link %[1]s`", out.Name)
			})
		},
	}
	c.Flags().StringVar(&in.From, "from", "architecture-decision-record", "the `SKILL` to copy")
	return c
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
