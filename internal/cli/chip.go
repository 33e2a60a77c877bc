package cli

import (
	"math"
	"strings"

	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/chip"
	"steersman/internal/pipeline"
	"steersman/internal/text"
)

func (sh *shell) chip() *cobra.Command {
	cmd := group("chip", "Index, test and sign the skills that agents may run",
		sh.chipIndex(), sh.chipVerify(), sh.chipTest(), sh.chipTrust(), sh.chipPropose(), sh.chipExport())
	cmd.Long = cmd.Short + `.

These commands work on the repository's own chip, in ` + chip.RepoDir + `/. Where there is
none, or for the name of a built-in skill, they work on the built-in chip.
Start a skill with "steer run cws-create scaffold", and a perk with
"steer run cws-addperk apply".`
	return cmd
}

func onChip(in *app.ChipInput, most int, use, short string, run func(*cobra.Command) error) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: takes(0, most), RunE: func(cmd *cobra.Command, args []string) error {
		named(in, args)
		return run(cmd)
	}}
	cmd.Flags().StringVar(&in.Chip, "chip", "", "work on the chip in `DIR`")
	return cmd
}

func (sh *shell) chipIndex() *cobra.Command {
	var in app.ChipInput
	return onChip(&in, 1, "index [SKILL]", "Hash the files of the skills anew", func(cmd *cobra.Command) error {
		return call(sh, cmd, app.ChipIndex, in, func(p *page, out app.Indexed) {
			for _, id := range out.Resealed {
				p.line("indexed %s", id)
			}
			p.line("%s changed in %s.", text.Count(len(out.Resealed), "skill"), out.Dir)
		})
	})
}

func (sh *shell) chipVerify() *cobra.Command {
	var in app.ChipInput
	return onChip(&in, 1, "verify [SKILL]", "Check skills for drift, deadlocks and missing signatures", func(cmd *cobra.Command) error {
		return call(sh, cmd, app.ChipVerify, in, func(p *page, out app.ChipVerified) {
			var rows [][]string
			for _, s := range out.Skills {
				if len(s.Problems) == 0 {
					rows = append(rows, []string{s.Skill, "verified"})
				}
				for _, problem := range s.Problems {
					rows = append(rows, []string{s.Skill, problem})
				}
			}
			p.table(rows)
		})
	})
}

func (sh *shell) chipTest() *cobra.Command {
	var in app.ChipTestInput
	cmd := onChip(&in.ChipInput, 2, "test [SKILL [PERK]]", "Run the self-tests of perks, in the sandbox", func(cmd *cobra.Command) error {
		return call(sh, cmd, app.ChipTest, in, func(p *page, out app.ChipTested) {
			for _, t := range out.Tests {
				p.line("%-7s  %s/%s", t.Result, t.Skill, t.Perk)
				for line := range strings.Lines(t.Why) {
					p.line("         %s", strings.TrimSuffix(line, "\n"))
				}
			}
			p.line("%d passed, %d failed, %d skipped", out.Counts[pipeline.Passed], out.Counts[pipeline.Failed], out.Counts[pipeline.Skipped])
		})
	})
	cmd.Flags().BoolVar(&in.Strict, "strict", false, "fail if a test is skipped")
	cmd.Flags().BoolVar(&in.Unconfined, "unconfined", false, "run without the sandbox")
	return cmd
}

func (sh *shell) signing(op *app.Op[app.TrustInput, app.Trusted], in *app.TrustInput, use, short string) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: takes(1, 1), RunE: func(cmd *cobra.Command, args []string) error {
		in.Name = args[0]
		return call(sh, cmd, op, *in, func(p *page, out app.Trusted) { p.line("%s", out.Said) })
	}}
	cmd.Flags().StringVar(&in.Reason, "reason", "", "why, for the record")
	sh.signerFlag(cmd)
	return cmd
}

func (sh *shell) chipTrust() *cobra.Command {
	var in app.TrustInput
	cmd := sh.signing(app.ChipTrust, &in, "trust SKILL", "Read a skill of the repository's, and sign its hash")
	cmd.Flags().BoolVar(&in.Revoke, "revoke", false, "sign that it may no longer run")
	return cmd
}

func (sh *shell) chipPropose() *cobra.Command {
	return sh.signing(app.ChipPropose, new(app.TrustInput), "propose BRANCH", "Read and sign the skills of a branch, and open its pull request")
}

func (sh *shell) chipExport() *cobra.Command {
	var in app.ChipExportInput
	cmd := &cobra.Command{
		Use: "export DIR [SKILL...]", Short: "Write the verified skills out as a chip", Args: takes(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			in.To, in.Skills = args[0], args[1:]
			return call(sh, cmd, app.ChipExport, in, func(p *page, out chip.Catalog) { p.line("Wrote %s to %s.", text.Count(out.Count, "skill"), in.To) })
		},
	}
	cmd.Flags().StringVar(&in.Chip, "chip", "", chipUsage)
	return cmd
}
