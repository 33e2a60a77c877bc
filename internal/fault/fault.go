// Package fault gives errors the two things that a caller acts on: which kind
// of "no" this is, and what to run next.
package fault

import (
	"errors"
	"fmt"
)

// Kind classifies an outcome. Its value is the exit code of the command.
type Kind int

// The kinds, which scripts rely on.
const (
	None    Kind = 0 // fine
	Refused Kind = 1 // a rule said no, or a check failed
	Invalid Kind = 2 // bad usage or input
	Waiting Kind = 3 // a human must act first
	Broken  Kind = 4 // the store or the machine is at fault
)

func (k Kind) String() string {
	return [...]string{"ok", "refused", "invalid", "waiting", "broken"}[k]
}

// Error is an error with a kind and, usually, a way forward.
type Error struct {
	Kind Kind
	Hint string // what to run or do next
	err  error
}

func (e *Error) Error() string { return e.err.Error() }
func (e *Error) Unwrap() error { return e.err }

// Next returns a copy of e that says what to run or do next.
func (e *Error) Next(format string, args ...any) *Error {
	return &Error{Kind: e.Kind, Hint: fmt.Sprintf(format, args...), err: e.err}
}

// Refuse reports that a rule or a check said no. Like the other constructors,
// it formats as fmt.Errorf does.
func Refuse(format string, args ...any) *Error { return newError(Refused, format, args...) }

// Input reports bad usage or input.
func Input(format string, args ...any) *Error { return newError(Invalid, format, args...) }

// Wait reports that nothing more can happen until a human acts.
func Wait(format string, args ...any) *Error { return newError(Waiting, format, args...) }

// Break reports a damaged store or a machine that cannot do the job.
func Break(format string, args ...any) *Error { return newError(Broken, format, args...) }

func newError(kind Kind, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Kind: kind, Hint: HintOf(err), err: err}
}

// KindOf classifies err. An error that nobody classified is Broken.
func KindOf(err error) Kind {
	if err == nil {
		return None
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return Broken
}

// HintOf returns what err says to do next, or "".
func HintOf(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Hint
	}
	return ""
}
