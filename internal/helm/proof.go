package helm

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"steersman/internal/evidence"
	"steersman/internal/loop"
)

// confirm says whether a command's pass counts: the command has been seen to
// fail, the tests that failed then have now passed, and the maker's edits of it neither fail the work nor pass all.
func (s *sensor) confirm(ctx context.Context, i int, t trial, m mix, seen *sighting) (trial, error) {
	command, passed := s.Contract.Commands[i], names(t.Passed)
	if s.tree != m.held {
		again, err := s.try(ctx, i, s.tree, "")
		if err != nil {
			return t, err
		}
		if again.Result != evidence.Pass {
			again.Cause = "with the verifier's files as they have been edited, " + again.Cause
			return again, nil
		}
		if s.tree == m.retest { // no harness of the maker's has had a hand in it
			passed = append(passed, names(again.Passed)...)
		}
	}
	proof := s.ProofOf(command)
	if proof == nil {
		var err error
		if proof, err = s.prove(ctx, i, m); err != nil {
			return t, err
		}
		if proof == nil {
			t.Result, t.Cause, t.Output = evidence.Inconclusive, s.unproven(command), ""
			seen.unproven++
			return t, nil
		}
		seen.proofs = append(seen.proofs, *proof)
	}
	if lost := slices.DeleteFunc(slices.Clone(proof.Tests), func(name string) bool { return slices.Contains(passed, name) }); len(lost) > 0 {
		t.Result, t.gap, t.Cause = evidence.Fail, float64(len(lost)), "tests that failed before have not run and passed: "+strings.Join(first(lost, fewNames), ", ")
		return t, nil
	}
	why, err := s.blunted(ctx, i, proof, m, seen)
	if why != "" {
		t.Result, t.Cause, t.Output = evidence.Inconclusive, why, ""
	}
	return t, err
}

func (s *sensor) unproven(command string) string {
	switch {
	case s.Contract.Break != "":
		return fmt.Sprintf("`%s` has never been seen to fail: --break must succeed, and leave a copy on which it does", command)
	case s.Contract.Keeps || s.guards:
		return fmt.Sprintf("`%s` has never been seen to fail, not even with the code destroyed; --break CMD says how to break a copy", command)
	}
	return fmt.Sprintf("`%s` has never been seen to fail, so its pass shows nothing; add a test that fails on the code as it was (for work that keeps behaviour there is --refactor)", command)
}

// sabotage runs a command on a copy of tree that is broken on purpose, and says how it was.
func (s *sensor) sabotage(ctx context.Context, i int, tree string) (t trial, how string, err error) {
	breaker, how := s.Contract.Break, "on a copy that was broken by `"+s.Contract.Break+"`"
	if breaker == "" {
		breaker, how = ":", "on a copy whose code was destroyed"
		if tree, err = gutted(ctx, s.o, s.Contract, s.Origin.Pins, tree); err != nil {
			return t, "", err
		}
	}
	t, err = s.try(ctx, i, tree, breaker)
	return t, how, err
}

// prove looks for a sight of a command failing, other than on the work itself.
func (s *sensor) prove(ctx context.Context, i int, m mix) (*loop.Proof, error) {
	if s.Contract.Keeps || s.guards {
		t, how, err := s.sabotage(ctx, i, m.held)
		if err != nil {
			return nil, err
		}
		if t.Result == evidence.Fail {
			proof := s.proof(i, t, how)
			proof.Broken = true
			return &proof, nil
		}
	}
	if m.oldCode == s.Origin.Tree && s.Amended <= 1 {
		return nil, nil
	}
	t, err := s.try(ctx, i, m.oldCode, "")
	if err != nil || t.Result != evidence.Fail {
		return nil, err
	}
	proof := s.proof(i, t, "on the code as it was, with the tests as they are")
	proof.ByMaker = m.oldCode != s.Origin.Tree && s.tree != s.Origin.Pins.Tree
	return &proof, nil
}

// blunted says why a command, with the tests and scripts as the maker would leave
// them, no longer fails as its proof says that it can. Otherwise it returns "".
func (s *sensor) blunted(ctx context.Context, i int, proof *loop.Proof, m mix, seen *sighting) (string, error) {
	command, edited := s.Contract.Commands[i], strings.Join(first(m.ignored, fewNames), ", ")
	if proof.Broken && edited != "" {
		t, how, err := s.sabotage(ctx, i, s.tree)
		if err != nil || t.Result != evidence.Pass {
			return "", err
		}
		return fmt.Sprintf("with the edits of %s, `%s` passes even %s; undo them", edited, command, how), nil
	}
	if proof.Broken || m.asLeft == proof.Tree || edited == "" && !proof.ByMaker && (m.freed || !m.added) {
		return "", nil
	}
	if t, err := s.try(ctx, i, m.asLeft, ""); err != nil || t.Result != evidence.Pass {
		return "", err
	}
	if t, err := s.try(ctx, i, proof.Tree, ""); err != nil || t.Result == evidence.Pass { // then what changed lies outside the files
		return "", err
	}
	switch testsAreTheWork := s.tree == m.asLeft || i == 0 && s.Contract.Target != nil; {
	case edited != "":
		return fmt.Sprintf("with the edits of %s, `%s` passes on the old code too; undo them", edited, command), nil
	case proof.ByMaker || !testsAreTheWork:
		return fmt.Sprintf("with the tests as they are, `%s` passes on the old code too; add a test that fails on the code as it was", command), nil
	}
	t, how, err := s.sabotage(ctx, i, s.tree)
	if err != nil {
		return "", err
	}
	if t.Result != evidence.Fail {
		return fmt.Sprintf("the new tests alone make `%s` pass, even %s; they must test the code", command, how), nil
	}
	seen.proofs = append(seen.proofs, loop.Proof{Command: command, How: how + ", with the new tests", Tree: t.Tree, Broken: true, ByMaker: true})
	return "", nil
}
