package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"steersman/internal/fault"
)

// passing is a failure that another try may not meet.
type passing struct{ error }

// call asks the node, again and again while it is away and patience lasts.
// Unsure says that a try may have reached the ledger with its reply lost.
func (l *Ledger) call(ctx context.Context, name string, q request) (a *answer, unsure bool, err error) {
	witnessed := name == "hello" || name == "append" || l.witness.due()
	if witnessed {
		q.Known = new(l.witness.latest())
	}
	data, err := json.Marshal(q)
	if err != nil {
		return nil, false, err
	}
	if len(data) > maxMessage {
		return nil, false, fault.Input("one write to a team holds at most %d MiB, and this is larger", maxMessage>>20)
	}
	// A node that has answered before is waited for, as work may depend on it.
	patience := l.Patience
	if name == "hello" {
		patience = min(patience, firstPatience)
	}
	for began, pause := time.Now(), 25*time.Millisecond; ; pause = min(2*pause, time.Second) {
		a, err = l.try(ctx, name, data, patience+time.Duration(len(data))*time.Second/slowestLink)
		if _, ok := err.(passing); !ok { //nolint:errorlint // try wraps it in nothing
			break
		}
		if unsure = true; time.Since(began)+pause > patience {
			return nil, true, fault.Break("%w at %s: %w", ErrAway, l.URL, err).Next("run the command again when the node is back")
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, true, ctx.Err()
		}
	}
	if err == nil {
		err = a.Problem.err()
	}
	switch {
	case errors.Is(err, ErrRewritten) && witnessed:
		err = l.witness.rewritten(*q.Known)
	case err == nil && witnessed:
		err = l.witness.advance(*q.Known, a, name == "append")
	}
	return a, unsure, err
}

// try makes one exchange, and gives up on a node that is silent for too long.
func (l *Ledger) try(parent context.Context, name string, data []byte, silence time.Duration) (*answer, error) {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	watch := time.AfterFunc(silence, func() { cancel(fmt.Errorf("it was silent for %s", silence.Round(100*time.Millisecond))) })
	defer watch.Stop()
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, l.URL+Route+name, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Authorization", "Bearer "+l.Token)
	r.Header.Set("Content-Type", "application/json")
	reply, err := l.HTTP.Do(r)
	if err == nil {
		defer reply.Body.Close()
		data, err = io.ReadAll(io.LimitReader(watched{reply.Body, func() { watch.Reset(silence) }}, maxMessage))
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	switch _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); {
	case parent.Err() != nil:
		return nil, parent.Err()
	case untrusted:
		return nil, fault.Refuse("%s: %w", l.URL, err).Next("steer login %s --ca FILE", l.URL)
	case err != nil:
		return nil, passing{cmp.Or(context.Cause(ctx), err)}
	}
	if reply.StatusCode != http.StatusOK {
		return nil, l.refused(reply, data)
	}
	a := new(answer)
	if json.Unmarshal(data, a) != nil || a.You.Name == "" {
		return nil, l.noNode(reply.Status)
	}
	return a, nil
}

type watched struct {
	io.Reader
	progress func()
}

func (w watched) Read(p []byte) (int, error) {
	w.progress()
	return w.Reader.Read(p)
}

func (l *Ledger) refused(reply *http.Response, data []byte) error {
	var r refusal
	_ = json.Unmarshal(data, &r) // a proxy answers in its own way
	said := cmp.Or(r.Error, reply.Status)
	switch status := reply.StatusCode; {
	case status == http.StatusUnauthorized:
		return fault.Refuse("%s does not take the token: %s", l.URL, said).Next("get a new one from the node's operator, and run `steer login %s`", l.URL)
	case status == http.StatusForbidden:
		return fault.Refuse("%s: %s", l.URL, said).Next("%s", r.Next)
	case status == http.StatusRequestEntityTooLarge:
		return fault.Input("%s: %s", l.URL, said)
	case status == http.StatusTooManyRequests, status == http.StatusRequestTimeout, status >= 500 && status != http.StatusNotImplemented:
		return passing{errors.New(said)}
	}
	return l.noNode(said)
}

func (l *Ledger) noNode(said string) error {
	return fault.Break("%s does not answer as a team's node does: %s", l.URL, said).Next("use the first address that `steer serve` prints")
}
