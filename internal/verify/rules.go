package verify

import (
	"context"

	"steersman/internal/constraint"
	"steersman/internal/learn"
)

// learned returns the rules that hold for the whole range, and fails one that drops a signed rule.
func (v *verifier) learned(ctx context.Context, head *revision) ([]constraint.Rule, error) {
	files, err := v.o.Read(ctx, v.base.tree+":"+constraint.File, head.tree+":"+constraint.File)
	if err != nil {
		return nil, err
	}
	rules, err := learn.Throughout(files[0], files[1], v.chain)
	if err != nil {
		v.fail(constraint.File, "take "+constraint.File+" from the base; only `steer learn retire NAME` lifts a rule", "%v", err)
	}
	return rules, nil
}
