package govern

import (
	"crypto/ed25519"
	"fmt"
	"slices"
	"strconv"

	"steersman/internal/chip"
	"steersman/internal/exod"
	"steersman/internal/fault"
	"steersman/internal/policy"
	"steersman/internal/verdict"
)

// Verify checks a run's record with no node and no store: that the key with
// this id signed an ok result for every step of this very plan, all with one
// set of values. A destructive run must also have an approval that holds under
// chain. It returns what it found, as lines for a person.
func (r *Run) Verify(keyID string, chain policy.Chain) (found []string, err error) {
	fail := func(format string, args ...any) ([]string, error) {
		return found, fault.Refuse("run %s is not verified: %s", r.ID, fmt.Sprintf(format, args...))
	}
	plan := chip.Plan{Skill: r.Skill, Perk: r.Perk, Sequence: r.Sequence, Wrapper: r.Wrapper, Snippets: r.Snippets, SkillSHA: r.SkillSHA}
	if r.Decision != Allow || len(r.Sequence) == 0 {
		return fail("its claim was not allowed")
	} else if plan.SHA() != r.PlanSHA {
		return fail("its plan does not have the hash %s", r.PlanSHA)
	}
	var first exod.Result
	for n, tool := range r.Sequence {
		step := strconv.Itoa(n + 1)
		i := slices.IndexFunc(r.Events, func(e Event) bool { return e.Type == StepResult && e.Step == step })
		if i < 0 {
			return fail("step %s has no result", step)
		}
		e := r.Events[i]
		if e.Authority != ByExod {
			return fail("the result of step %s is self-reported, which is no evidence", step)
		} else if signer := exod.KeyID(ed25519.PublicKey(e.Key)); signer != keyID {
			return fail("step %s names the key %s, and %s is the one trusted; --key names another", step, signer, keyID)
		}
		var signed exod.Result
		if err := e.Envelope.Open(e.Key, exod.ResultKind, &signed); err != nil {
			return fail("the result of step %s: %v", step, err)
		}
		if n == 0 {
			first = signed
		}
		switch {
		case signed.Run != r.ID || signed.Principal != r.Principal || signed.PlanSHA != r.PlanSHA || signed.Step != step ||
			signed.Destructive != r.Destructive || signed.ValuesSHA != first.ValuesSHA || signed.ValuesSHA != e.ValuesSHA ||
			signed.Status != e.Status || e.Exit == nil || signed.Exit != *e.Exit:
			return fail("the record of step %s differs from what exod signed", step)
		case signed.Status != "ok":
			return fail("step %s failed with exit code %d, as exod signed", step, signed.Exit)
		}
		found = append(found, fmt.Sprintf("step %s (%s): ok at %s, sandbox %s, signed by %s", step, tool, signed.Time, signed.Sandbox, keyID))
	}
	if !r.Destructive {
		return found, nil
	}
	approval, err := r.approvedBy(first.ValuesSHA, chain)
	if err != nil {
		return fail("its approval does not count: %v", err)
	}
	return append(found, approval), nil
}

func (r *Run) approvedBy(valuesSHA string, chain policy.Chain) (string, error) {
	if decided := r.last(Decided); decided != nil {
		s, err := r.decision(decided.Verdict, valuesSHA, chain, 0)
		if err == nil && s.Decision != verdict.Approved {
			err = fmt.Errorf("%s rejected it", s.Approver)
		}
		return "approved, with these values, by " + s.Approver, err
	}
	for i, version := range chain {
		p, err := version.Policy()
		then := policy.InForce{Policy: p, Chain: chain[:i+1]}
		if granted := r.last(Granted); err == nil && granted != nil && granted.Approval == "policy:"+version.Digest() &&
			then.Preapproves(policy.Preapproval{Principal: r.Principal, Skill: r.Skill, Perk: r.Perk, PlanSHA: r.PlanSHA}) {
			return fmt.Sprintf("approved by version %d of the signed policy", i+1), nil
		}
	}
	return "", fmt.Errorf("no verdict, and no version of the %s here, covers it", policy.SignedFile)
}
