package app

import (
	"context"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"steersman/internal/chip"
	"steersman/internal/exod"
	"steersman/internal/govern"
	"steersman/internal/govern/client"
	"steersman/internal/home"
	"steersman/internal/ledger"
	"steersman/internal/pipeline"
)

// stepper has exod run single steps, and keeps its signed word on each in the ledger.
func (s *Session) stepper(c Confinement) pipeline.Execute {
	return func(ctx context.Context, b pipeline.Job, n int) (exit int, err error) {
		e, err := s.executor(c)
		if err != nil {
			return 0, err
		}
		store, err := s.nodeStore()
		if err != nil {
			return 0, err
		}
		j := exod.Job{Run: exod.RandomHex(8), Principal: govern.Local, Perk: b.Perk, Keys: slices.Collect(maps.Keys(b.Values)), Limits: b.Limits, Record: b.Record}
		if _, err := e.Hold(j, exod.Values{Values: b.Values}); err != nil {
			return 0, err
		}
		defer func() { err = errors.Join(err, e.Release(j.Run)) }()
		step, err := e.Prepare(j)
		if err != nil {
			return 0, err
		}
		result, signed, err := step.Run(ctx, n)
		if err != nil {
			return 0, err
		}
		out, outErr := e.Output(j.Run, n)
		_, _ = io.WriteString(b.Log, string(out.Stdout)+string(out.Stderr)+out.Remarks) // it is in memory
		_, err = store.Append(context.WithoutCancel(ctx), nil, ledger.Entry{
			Actor: s.Actor, Op: "pipeline_step", Path: "meta/pipeline", Extra: map[string]any{"perk": b.Perk.Name(), "result": signed},
		})
		return result.Exit, errors.Join(err, outErr)
	}
}

// tester returns what runs self-tests, and the session to close after them.
// Their rows go to a store of their own, and not into the user's history.
func (s *Session) tester(c Confinement) (*pipeline.Tester, *Session, error) {
	unconfined, err := c.asked()
	own := &Session{Dir: "/", Store: filepath.Join(home.State(), "self-tests", "store"), Actor: s.Actor, Remarks: s.Remarks}
	claim := func(ctx context.Context, skill *chip.Skill, b pipeline.Job) (exit int, err error) {
		f, err := own.node(ctx, "", c)
		if err != nil {
			return 0, err
		}
		n := f.Node
		n.Chip, n.InProcess, n.SelfTest = chip.Of(skill), true, true
		n.Limits = func(context.Context) (*exod.Limits, error) { return b.Limits, nil }
		caller := client.Client{Link: client.InProcess{Node: n}, Dir: filepath.Dir(own.Store), Registry: n.Chip}
		report, err := caller.Run(ctx, client.Request{Skill: skill.ID, Perk: b.Perk.ID, Values: b.Values, Approve: []string{b.Perk.ID}, RecordStore: b.Record})
		if err != nil {
			return 0, err
		}
		for _, step := range report.Results {
			_, _ = io.WriteString(b.Log, step.Stdout+step.Stderr) // it is in memory
			if step.Status == "error" {
				return *step.Exit, nil
			}
		}
		return 0, report.Outcome()
	}
	return &pipeline.Tester{Claim: claim, Unconfined: unconfined}, own, err
}
