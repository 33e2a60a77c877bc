package client

import (
	"context"
	"net/http"

	"steersman/internal/fault"
	"steersman/internal/govern"
	"steersman/internal/verdict"
)

// Over is Dial for a caller who has checked the address, and has a client for it.
func Over(client *http.Client, address, token string) *Remote {
	return &Remote{URL: address, Token: token, http: client}
}

// Waiting returns the node's runs that wait for a verdict, to a member of its team.
func (r *Remote) Waiting(ctx context.Context) (all []govern.Waiting, err error) {
	err = r.Get(ctx, "/approvals", &all)
	return all, err
}

// Request returns one of them, with the values that its exod shows. If that
// exod is gone, it can only be rejected.
func (r *Remote) Request(ctx context.Context, id string) (*govern.Request, error) {
	path, from := "/approvals/"+id, r
	q, whole := new(govern.Request), new(govern.Request)
	if err := r.Get(ctx, path, q); err != nil {
		return nil, err
	}
	if q.Run == nil || q.ID != id {
		return nil, fault.Break("the reply is not about run %s", id)
	}
	address, err := private(q.Claimed.Home)
	if err == nil {
		err = Over(r.http, address, r.Token).Get(ctx, path, whole)
	}
	if err == nil && whole.Run != nil && whole.ID == id {
		q, from = whole, Over(r.http, address, r.Token)
	}
	q.Record = func(ctx context.Context, v verdict.Verdict) error {
		return from.call(ctx, http.MethodPost, from.URL+path, "Authorization", from.bearer(), v, new(struct{}))
	}
	return q, nil
}
