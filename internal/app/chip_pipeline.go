package app

import (
	"context"

	"steersman/internal/pipeline"
)

// StageInput is what the stages of the pipeline take. Paths are absolute.
type StageInput struct {
	Confinement
	pipeline.Order
	Chip   string `json:"-"`
	Ledger string `json:"ledger"` // a task-ledger.json
	Out    string `json:"out"`    // for the TLA+ module, or the script
	Rules  string `json:"rules"`
}

func stage(name string, do func(context.Context, *Session, *pipeline.Run, StageInput) (*pipeline.Report, error)) *Op[StageInput, *pipeline.Report] {
	return define("pipeline "+name, Anyone, func(ctx context.Context, s *Session, in StageInput) (*pipeline.Report, error) {
		if in.Ledger == "" {
			in.Ledger = pipeline.TaskOf(in.Script)
		}
		task, err := pipeline.ReadTask(in.Ledger, s.Dir)
		if err != nil {
			return nil, err
		}
		c, err := s.Chip(ctx, in.Chip)
		if err != nil {
			return nil, err
		}
		run, err := pipeline.Open(c, task, s.Dir)
		if err != nil {
			return nil, err
		}
		return do(ctx, s, run, in)
	})
}

// The stages.
var (
	Validator = stage("validator", func(ctx context.Context, _ *Session, run *pipeline.Run, _ StageInput) (*pipeline.Report, error) {
		return run.Validate(ctx), nil
	})
	Composer = stage("composer", func(_ context.Context, _ *Session, run *pipeline.Run, in StageInput) (*pipeline.Report, error) {
		return run.Compose(in.Out)
	})
	Compiler = stage("compiler", func(_ context.Context, _ *Session, run *pipeline.Run, in StageInput) (*pipeline.Report, error) {
		return run.Compile(in.Out)
	})
	Oversight = define("pipeline oversight", Anyone, func(_ context.Context, _ *Session, in StageInput) (_ *pipeline.Report, err error) {
		rules := pipeline.Rules()
		if in.Rules != "" {
			if rules, err = pipeline.ReadRules(in.Rules); err != nil {
				return nil, err
			}
		}
		return pipeline.Oversee(in.Script, rules, in.Approve)
	})
	Executor = stage("executor", func(ctx context.Context, s *Session, run *pipeline.Run, in StageInput) (*pipeline.Report, error) {
		return run.Execute(ctx, in.Order, s.stepper(in.Confinement))
	})
)
