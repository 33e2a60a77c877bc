package receipt

import (
	"context"
	"strings"

	"steersman/internal/git"
	"steersman/internal/policy"
	"steersman/internal/verdict"
)

// LooseWaivers returns the keys of the findings that were waived, with no task,
// for the change that a history holds. Only receipts that it adds count.
func LooseWaivers(ctx context.Context, o *git.Objects, h History, chain policy.Chain, since int) ([]string, error) {
	check := func(v verdict.Verdict) (verdict.Statement, error) { return chain.Check(v, since) }
	now, left, err := Measure(ctx, o, h.Start, h.End, nil)
	if err != nil {
		return nil, err
	}
	var keys []string
	for _, c := range left {
		if !strings.HasPrefix(c.Path, WaiverDir+"/") || c.New.Absent() {
			continue
		}
		blobs, err := o.Read(ctx, c.New.ID)
		if err != nil {
			return nil, err
		}
		r, err := Parse(blobs[0])
		if err != nil {
			return nil, err
		}
		for _, s := range Weigh("", r.Verdicts, check, r.Demand(chain, since)).Waivers {
			waived, listed := r.Change(&s)
			holds, err := Holds(ctx, o, waived, now)
			if err != nil {
				return nil, err
			}
			if listed && holds {
				keys = append(keys, s.Subject[KeyFinding])
			}
		}
	}
	return keys, nil
}
