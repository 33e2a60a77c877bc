package client

import (
	"context"
	"io"

	"steersman/internal/exod"
	"steersman/internal/govern"
)

// Link is a way to a node. After Claim it serves the run of one verdict at a time.
type Link interface {
	Claim(ctx context.Context, c govern.Claim) (*govern.Verdict, error)
	// Ask sends a frame to govd, and returns the answer.
	Ask(ctx context.Context, v *govern.Verdict, m govern.Message) (govern.Message, error)
	// The rest go to exod.
	Hand(ctx context.Context, v *govern.Verdict, values exod.Values) (digest string, err error)
	Output(ctx context.Context, v *govern.Verdict, step int) (exod.Output, error)
	Collect(ctx context.Context, v *govern.Verdict, dir string) (names []string, err error)
	Release(ctx context.Context, v *govern.Verdict) error
}

// InProcess is a node with no server around it. Its caller is govern.Local.
type InProcess struct{ Node *govern.Node }

// Claim implements Link.
func (l InProcess) Claim(ctx context.Context, c govern.Claim) (*govern.Verdict, error) {
	v, err := l.Node.Claim(ctx, govern.Nobody(), c)
	if err == nil && v.Decision == govern.Allow {
		v.Exod = "in-process"
	}
	return v, err
}

// Ask implements Link.
func (l InProcess) Ask(ctx context.Context, v *govern.Verdict, m govern.Message) (govern.Message, error) {
	if m.Type == "step_result" {
		return l.Node.Report(ctx, v.Run, m)
	}
	return l.Node.Step(ctx, v.Run, m)
}

// Hand implements Link.
func (l InProcess) Hand(ctx context.Context, v *govern.Verdict, values exod.Values) (string, error) {
	j, err := l.Node.Gate(ctx, v.Run, v.Token)
	if err != nil {
		return "", err
	}
	return l.Node.Exod.Hold(j, values)
}

// Output implements Link.
func (l InProcess) Output(_ context.Context, v *govern.Verdict, step int) (exod.Output, error) {
	return l.Node.Exod.Output(v.Run, step)
}

// Collect implements Link.
func (l InProcess) Collect(_ context.Context, v *govern.Verdict, dir string) ([]string, error) {
	return collect(l.Node.Exod, v.Run, dir)
}

// Release implements Link.
func (l InProcess) Release(_ context.Context, v *govern.Verdict) error {
	return l.Node.Exod.Release(v.Run)
}

func collect(e *exod.Exod, run, dir string) ([]string, error) {
	r, w := io.Pipe()
	defer r.Close()
	go func() { _ = w.CloseWithError(e.Collect(run, w)) }()
	return exod.Unpack(r, dir)
}
