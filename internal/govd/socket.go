package govd

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"steersman/internal/govern"
)

// oversee serves one oversight socket, a frame at a time.
func (s *server) oversee(w http.ResponseWriter, r *http.Request) {
	defer s.sockets.Add(-1)
	if s.sockets.Add(1) > maxSockets {
		complain(w, http.StatusServiceUnavailable, "too many sockets are open")
		return
	}
	if r.Header.Get("Sec-WebSocket-Key") == "" {
		complain(w, http.StatusBadRequest, "this route takes only a WebSocket upgrade")
		return
	}
	s.steps.Add(1)
	defer s.steps.Done()
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // it has answered
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(maxHello)

	var run string // these are set by a good hello
	var t *tenant
	for deadline, open := time.Now().Add(sendTime), true; open; {
		ctx, cancel := context.WithDeadline(s.life, deadline)
		kind, data, err := conn.Read(ctx)
		if cancel(); err != nil {
			return
		}
		if kind != websocket.MessageText {
			continue
		}
		var m, answer govern.Message
		switch bad := decode(data, &m); {
		case bad != nil:
			answer = govern.Message{Type: "error", Reason: bad.Error()}
		case m.Type == "hello":
			if t, answer, err = s.hello(m); err != nil {
				run = ""
			} else {
				run, open = answer.Run, *answer.Authorized
				conn.SetReadLimit(maxBody)
			}
		case run == "":
			answer = govern.Message{Type: "error", Reason: "send a hello first"}
		case m.Type == "step_request":
			answer, err = s.step(t, run, m)
		case m.Type == "step_result":
			answer, err = t.node.Report(s.life, run, m)
		default:
			answer = govern.Message{Type: "error", Reason: "unknown type of frame"}
		}
		if err != nil {
			answer = govern.Message{Type: "error", Reason: s.broken(err)}
		}
		if run != "" {
			deadline = time.Now().Add(quietTime)
		}
		ctx, cancel = context.WithTimeout(context.WithoutCancel(s.life), sendTime)
		err = wsjson.Write(ctx, conn, answer)
		if cancel(); err != nil {
			return
		}
	}
}

// step is not cut short by a caller that hangs up.
func (s *server) step(t *tenant, run string, m govern.Message) (answer govern.Message, err error) {
	if s.Cluster == nil {
		answer, err = t.node.Step(s.life, run, m)
	} else {
		answer, err = s.Cluster.Step(s.life, t.node, run, m)
	}
	if err == nil {
		s.counts.stepped(answer)
	}
	return answer, err
}

func (s *server) hello(m govern.Message) (*tenant, govern.Message, error) {
	ack := govern.Message{Type: "hello_ack", Run: m.Run, Authorized: new(false)}
	t, run, err := s.open(s.life, m.Run, m.Token)
	if errors.Is(err, govern.ErrNoRun) || errors.Is(err, govern.ErrWrongToken) {
		ack.Reason = "unknown run, or wrong session token"
		return nil, ack, nil
	} else if err == nil {
		ack.Authorized, ack.Decision = new(true), run.Decision
	}
	return t, ack, err
}
