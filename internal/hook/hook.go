// Package hook speaks each client's dialect of hooks: it reads a payload, calls
// one operation, and words the answer as that client expects.
package hook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"steersman/internal/app"
	"steersman/internal/text"
)

const (
	// MaxPayload is far above a tool's input; a client that sends more is not judged.
	MaxPayload = 16 << 20
	// deadline is shorter than the timeout that install gives the clients.
	deadline = 20 * time.Second
)

// Serve answers one payload. Whatever goes wrong, in the payload or in steer, the
// agent goes on, and the session's remarks say why. It closes the session.
func Serve(ctx context.Context, s *app.Session, in io.Reader, out io.Writer) {
	ctx, cancel := context.WithTimeoutCause(ctx, deadline, fmt.Errorf("no answer within %s", deadline))
	defer cancel()
	type result struct {
		reply any
		err   error
	}
	done := make(chan result, 1)
	go func() {
		var r result
		defer func() {
			if fault := recover(); fault != nil { // a panic exits with 2, which means "refused"
				r = result{err: fmt.Errorf("%v", fault)}
			}
			done <- r
		}()
		r.reply, r.err = answer(ctx, s, in)
	}()
	var r result
	select {
	case r = <-done:
	case <-ctx.Done():
		r.err = context.Cause(ctx)
	}
	if r.err != nil {
		fmt.Fprintf(s.Remarks, "steer hook: %v; the agent goes on unchecked\n", r.err)
	}
	if r.reply != nil {
		_ = text.WriteJSON(out, r.reply, "") // a client that has stopped listening needs no answer
	}
}

// answer returns the reply, which is nil where silence is the way to say "go on".
func answer(ctx context.Context, s *app.Session, in io.Reader) (reply any, err error) {
	data, err := io.ReadAll(io.LimitReader(in, MaxPayload+1))
	if len(data) > MaxPayload {
		_, _ = io.Copy(io.Discard, in) // or the client would see a broken pipe
		return nil, fmt.Errorf("the payload is larger than %d MiB", MaxPayload>>20)
	}
	if err != nil {
		return nil, err
	}
	p, err := parse(data)
	if err != nil {
		return nil, err
	}
	input := p.input()
	var a app.HookAnswer
	// A tool may run outside the project whose client this is.
	root := app.Governed(append([]string{input.Dir, s.Dir, os.Getenv("CLAUDE_PROJECT_DIR")}, p.Roots...)...)
	if input.Moment != "" && root != "" {
		input.Dir, s.Dir = s.Path(input.Dir), root
		if a, err = app.Hook.Call(ctx, s, input); err != nil {
			a = app.HookAnswer{}
			if input.Moment == app.AtStart || input.Moment == app.AtStop {
				a.Notice = "steer's hook could not do its work, and holds nothing up: " + err.Error() + ". See `steer doctor`."
			}
		}
	}
	return render(input.Client, p.event(), input.Moment, a), errors.Join(err, s.Close())
}
