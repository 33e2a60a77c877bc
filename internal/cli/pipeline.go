package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/pipeline"
)

func (sh *shell) pipeline() *cobra.Command {
	var in app.StageInput
	var all bool
	stage := func(op *app.Op[app.StageInput, *pipeline.Report], name, input, short string) *cobra.Command {
		cmd := &cobra.Command{Use: name + " --" + input + " FILE", Short: short, Args: takes(0, 0)}
		cmd.RunE = func(cmd *cobra.Command, _ []string) error {
			if op == app.Executor && all == (in.Step != 0) {
				return errors.New("give either --step N, counted from 1, or --all")
			}
			for _, path := range []*string{&in.Ledger, &in.Script, &in.Out, &in.Rules} {
				if *path != "" {
					*path = sh.path(*path)
				}
			}
			return call(sh, cmd, op, in, showStage)
		}
		if input == "ledger" {
			cmd.Flags().StringVar(&in.Ledger, input, "", "the task-ledger.json `FILE`")
		} else {
			cmd.Flags().StringVar(&in.Script, input, "", "the `FILE` that the compiler wrote")
			cmd.Flags().StringArrayVar(&in.Approve, "approve", nil, "waive the oversight rule with this `ID`; may be repeated")
		}
		_ = cmd.MarkFlagRequired(input) // it has just been defined
		if op != app.Oversight {
			cmd.Flags().StringVar(&in.Chip, "chip", "", chipUsage)
		}
		return cmd
	}
	validator := stage(app.Validator, "validator", "ledger", "Check a task's keys, values and programs, and say what it would reach")
	composer := stage(app.Composer, "composer", "ledger", "Check the skill's blueprint for deadlocks and closed cycles")
	composer.Flags().StringVar(&in.Out, "tla-out", "", "also write the blueprint as a TLA+ module to `FILE`")
	compiler := stage(app.Compiler, "compiler", "ledger", "Write the run's script and diagrams")
	compiler.Flags().StringVarP(&in.Out, "out", "o", "", "write the script to `FILE`, and not to the run's folder")
	oversight := stage(app.Oversight, "oversight", "script", "Look for dangerous commands in the script's values")
	oversight.Flags().StringVar(&in.Rules, "rules", "", "use the rules in `FILE` instead")
	executor := stage(app.Executor, "executor", "script", "Run the script's steps, in the sandbox")
	executor.Flags().IntVar(&in.Step, "step", 0, "run step `N`")
	executor.Flags().BoolVar(&all, "all", false, "run every step")
	executor.Flags().BoolVar(&in.Unconfined, "unconfined", false, "run without the sandbox")
	return group("pipeline", "Take a run through its stages one at a time", validator, composer, compiler, oversight, executor)
}

func showStage(p *page, r *pipeline.Report) {
	p.block(r.Output)
	for _, note := range r.Notes {
		p.line("%s", note)
	}
	for _, path := range r.Wrote {
		p.line("wrote %s", path)
	}
	for _, problem := range r.Problems {
		p.line("refused: %s", problem)
	}
	if r.OK {
		p.line("%s: ok", r.Stage)
	}
}
