// Package app is the table of operations. Every way in (the command line, and
// any server) calls an entry here, which authorises the caller and hands over
// to the package that does the work.
package app

import (
	"bytes"
	"context"
	"encoding/json"

	"steersman/internal/agent"
	"steersman/internal/fault"
)

// Role says who may call an operation.
type Role int

const (
	// Anyone includes agents.
	Anyone Role = iota
	// Human operations sign verdicts, and need a person to ask.
	Human
)

// Op is an operation with typed input and output.
//
// An output that is itself a "no", such as a failed check, is returned without
// an error and implements Outcome.
type Op[In, Out any] struct {
	name string
	role Role
	run  func(context.Context, *Session, In) (Out, error)
}

// Outcome is implemented by outputs that can stand for a refusal or a wait.
type Outcome interface{ Outcome() error }

// None is the input of an operation that takes none.
type None struct{}

type entry interface {
	callJSON(ctx context.Context, s *Session, input []byte) (any, error)
	caller() Role
}

var table = map[string]entry{}

func define[In, Out any](name string, role Role, run func(context.Context, *Session, In) (Out, error)) *Op[In, Out] {
	op := &Op[In, Out]{name: name, role: role, run: run}
	table[name] = op
	return op
}

// Call runs the operation if the session's caller may. In an agent that steer
// has started, it is the supervisor who decides that, and runs it.
func (op *Op[In, Out]) Call(ctx context.Context, s *Session, in In) (none Out, err error) {
	if socket := agent.Supervisor(); socket != "" && s.guest == nil && offered[op.name] != onTheSpot {
		return forward[Out](ctx, s, socket, op.name, in)
	}
	if op.role == Human && s.Person == nil {
		return none, fault.Wait("`steer %s` needs a person at a terminal", op.name).
			Next("ask an approver to run it in their own terminal")
	}
	if s.guest != nil {
		if err := s.guest.admit(ctx, s, op.name, &in); err != nil {
			return none, err
		}
	}
	return op.run(ctx, s, in)
}

func (op *Op[In, Out]) callJSON(ctx context.Context, s *Session, input []byte) (any, error) {
	var in In
	decoder := json.NewDecoder(bytes.NewReader(input))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&in); err != nil {
		return nil, fault.Input("input of %s: %w", op.name, err)
	}
	return op.Call(ctx, s, in)
}

// Dispatch calls an operation by its name, for callers that speak JSON.
func Dispatch(ctx context.Context, s *Session, name string, input []byte) (any, error) {
	op, ok := table[name]
	if !ok {
		return nil, fault.Input("no operation is named %q", name)
	}
	return op.callJSON(ctx, s, input)
}
