package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"steersman/internal/exod"
	"steersman/internal/fault"
	"steersman/internal/govern"
)

const (
	// maxReply bounds a JSON reply; the largest holds both streams of a step.
	maxReply = 4 * exod.MaxStream
	// patience is how long a node may take to begin a reply, other than to a step.
	patience = 30 * time.Second
)

// Remote is a node that is reached over HTTP. Close it after use.
type Remote struct {
	URL    string
	Token  string
	Key    ed25519.PrivateKey // if set, signs a new bearer for each request, in place of Token
	Tenant string             // in which a team knows Key; a token names its own

	http   *http.Client
	socket *websocket.Conn
	joined string // the run that socket is for
}

// Dial prepares calls to the node at an address. It sends nothing yet.
func Dial(address, token, ca string) (r *Remote, err error) {
	r = &Remote{Token: token}
	if r.URL, err = private(address); err != nil {
		return nil, err
	}
	r.http, err = HTTP(ca)
	return r, err
}

// Trust names more certificates to trust, in place of those that Dial was given.
func (r *Remote) Trust(pem []byte) (err error) {
	r.http, err = Trusting(pem)
	return err
}

// Close ends the oversight session, if there is one.
func (r *Remote) Close() error {
	if r.socket != nil {
		_ = r.socket.Close(websocket.StatusNormalClosure, "") // every answer has come
		r.socket = nil
	}
	r.http.CloseIdleConnections()
	return nil
}

// send makes a request, and waits out the rate limit for up to ten seconds.
func (r *Remote) send(ctx context.Context, method, address, header, secret string, body any) (*http.Response, error) {
	var data []byte
	if body != nil {
		var err error
		if data, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	for try := 0; ; try++ {
		request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(data))
		if err != nil {
			return nil, fault.Input("%w", err)
		}
		if request.Header.Set("Content-Type", "application/json"); secret != "" {
			request.Header.Set(header, secret)
		}
		reply, err := r.http.Do(request)
		if err != nil {
			return nil, unreachable(err)
		}
		if reply.StatusCode != http.StatusTooManyRequests || try == 10 {
			return reply, nil
		}
		_ = reply.Body.Close()
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
	}
}

// read decodes a reply, or words its complaint.
func read(reply *http.Response, into any) error {
	defer reply.Body.Close()
	data, err := io.ReadAll(io.LimitReader(reply.Body, maxReply))
	if err != nil {
		return unreachable(err)
	}
	var c struct {
		exod.Complaint
		Decision, Reason string
	}
	_ = json.Unmarshal(data, &c) // the status then says it all
	if reply.StatusCode == http.StatusOK || c.Decision != "" {
		if err := json.Unmarshal(data, into); err != nil {
			return fault.Break("the reply is not that of a node: %w", err).Next("check --url")
		}
		return nil
	}
	why := cmp.Or(c.Error, c.Reason, reply.Status)
	switch code := reply.StatusCode; {
	case code == http.StatusUnauthorized:
		return fault.Refuse("the node says: %s", why).Next("set GOVD_TOKEN or --token-file; its operator makes a token with `steer principal add`")
	case code == http.StatusBadRequest || code == http.StatusRequestEntityTooLarge:
		err = fault.Input("%s", why).Next("%s", c.Next)
	case code >= http.StatusInternalServerError:
		return fault.Break("the node says: %s", why)
	default:
		err = fault.Refuse("%s", why).Next("%s", c.Next)
	}
	return &exod.Refusal{Tag: c.Tag, Err: err}
}

func (r *Remote) call(ctx context.Context, method, address, header, secret string, body, into any) error {
	reply, err := r.send(ctx, method, address, header, secret, body)
	if err != nil {
		return err
	}
	return read(reply, into)
}

// TokenSHA is what the node knows the caller by.
func (r *Remote) TokenSHA() string {
	if r.Key != nil {
		return govern.KeyDigest(r.Key.Public().(ed25519.PublicKey))
	}
	return govern.TokenDigest(r.Token)
}

func (r *Remote) bearer() string {
	if r.Key != nil {
		signed, _ := govern.SignBearer(r.Key, time.Now()) // it holds nothing that JSON cannot
		return "Bearer " + govern.Qualify(r.Tenant, signed)
	}
	if r.Token == "" {
		return ""
	}
	return "Bearer " + r.Token
}

// Get reads the JSON at a path of the node.
func (r *Remote) Get(ctx context.Context, path string, into any) error {
	return r.call(ctx, http.MethodGet, r.URL+path, "Authorization", r.bearer(), nil, into)
}

// Record returns a run's record, as the node sends it.
func (r *Remote) Record(ctx context.Context, v *govern.Verdict) (record json.RawMessage, err error) {
	err = r.call(ctx, http.MethodGet, r.URL+"/ledger/"+v.Run, exod.TokenHeader, v.Token, nil, &record)
	return record, err
}

// Claim implements Link.
func (r *Remote) Claim(ctx context.Context, c govern.Claim) (v *govern.Verdict, err error) {
	if err = r.call(ctx, http.MethodPost, r.URL+"/govern", "Authorization", r.bearer(), c, &v); err != nil {
		return nil, err
	}
	if v == nil || !govern.IsRunID(v.Run) {
		return nil, fault.Break("the reply is no verdict").Next("check --url")
	}
	if v.Decision == govern.Allow && v.Mode == "" { // cyberware's own node says it elsewhere
		var health struct {
			Mode govern.Mode `json:"exec_mode"`
		}
		err = r.Get(ctx, "/health", &health)
		v.Mode = cmp.Or(health.Mode, govern.Cooperative)
	}
	return v, err
}

// Ask implements Link.
func (r *Remote) Ask(ctx context.Context, v *govern.Verdict, m govern.Message) (answer govern.Message, err error) {
	if r.joined != v.Run {
		_ = r.Close()
		if r.socket, _, err = websocket.Dial(ctx, r.URL+"/oversight", &websocket.DialOptions{HTTPClient: r.http}); err != nil {
			return answer, unreachable(err)
		}
		r.socket.SetReadLimit(1 << 20)
		r.joined = v.Run
		ack, err := r.Ask(ctx, v, govern.Message{Type: "hello", Run: v.Run, Token: v.Token})
		if err != nil || ack.Authorized == nil || !*ack.Authorized {
			r.joined = ""
			return answer, cmp.Or(err, error(fault.Refuse("the node does not open run %s: %s", v.Run, ack.Reason)))
		}
	}
	if err = wsjson.Write(ctx, r.socket, m); err == nil {
		err = wsjson.Read(ctx, r.socket, &answer)
	}
	if err != nil {
		return answer, fault.Break("the node went away during run %s, so how its step ended is not known: %w", v.Run, err).
			Next("on the node, `steer run show %s`", v.Run)
	}
	return answer, nil
}

func (r *Remote) toExod(ctx context.Context, v *govern.Verdict, method, path string, body any) (*http.Response, error) {
	if v.Exod == "" {
		return nil, fault.Refuse("this node has no channel for values and outputs apart from govd's own")
	}
	base, err := private(v.Exod)
	if err != nil {
		return nil, err
	}
	return r.send(ctx, method, fmt.Sprintf("%s/runs/%s%s", base, v.Run, path), exod.TokenHeader, v.Token, body)
}

func (r *Remote) askExod(ctx context.Context, v *govern.Verdict, method, path string, body, into any) error {
	reply, err := r.toExod(ctx, v, method, path, body)
	if err != nil {
		return err
	}
	return read(reply, into)
}

// Hand implements Link.
func (r *Remote) Hand(ctx context.Context, v *govern.Verdict, values exod.Values) (string, error) {
	var receipt exod.Receipt
	err := r.askExod(ctx, v, http.MethodPut, "/values", values, &receipt)
	return receipt.ValuesSHA, err
}

// Output implements Link.
func (r *Remote) Output(ctx context.Context, v *govern.Verdict, step int) (out exod.Output, err error) {
	err = r.askExod(ctx, v, http.MethodGet, "/steps/"+strconv.Itoa(step), nil, &out)
	return out, err
}

// Collect implements Link.
func (r *Remote) Collect(ctx context.Context, v *govern.Verdict, dir string) ([]string, error) {
	reply, err := r.toExod(ctx, v, http.MethodGet, "/files", nil)
	if err != nil {
		return nil, err
	}
	if reply.StatusCode != http.StatusOK {
		return nil, read(reply, new(struct{}))
	}
	defer reply.Body.Close()
	return exod.Unpack(reply.Body, dir)
}

// Release implements Link.
func (r *Remote) Release(ctx context.Context, v *govern.Verdict) error {
	return r.askExod(ctx, v, http.MethodDelete, "", nil, new(struct{}))
}
