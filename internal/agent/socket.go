package agent

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"

	"steersman/internal/fault"
)

// A supervised agent finds the socket by a variable or, since some clients start
// their MCP servers with almost none, by a link in its own home.
const (
	socketVariable = "STEER_SOCKET"
	socketLink     = ".steer-socket"
)

const (
	maxRequest = 96 << 20 // the largest memory, in base64
	maxCalls   = 8        // at once; more wait their turn
)

// Request is one operation that an agent asks of its supervisor.
type Request struct {
	Op    string          `json:"op"`
	Dir   string          `json:"dir"` // where it was asked
	Input json.RawMessage `json:"input"`
}

// Answer is the output of an operation, and the refusal or wait that it stands for, if any.
type Answer struct {
	Output  json.RawMessage
	Outcome error
}

// Handler answers an agent, which may send anything. It is called from several
// goroutines, and ctx ends when the caller hangs up.
type Handler func(ctx context.Context, r Request, remarks io.Writer) (Answer, error)

// reply is one line from the supervisor. All but the last are remarks.
type reply struct {
	Remark  string          `json:"remark,omitempty"`
	Output  json.RawMessage `json:"output,omitempty"`
	Outcome *problem        `json:"outcome,omitempty"`
	Error   *problem        `json:"error,omitempty"`
}

type problem struct {
	Kind    fault.Kind `json:"kind"`
	Message string     `json:"message"`
	Next    string     `json:"next"`
}

func problemOf(err error) *problem {
	if err == nil {
		return nil
	}
	return &problem{fault.KindOf(err), err.Error(), fault.HintOf(err)}
}

func (p *problem) err() error {
	if p == nil {
		return nil
	}
	err := fault.Refuse("%s", p.Message).Next("%s", p.Next)
	err.Kind = p.Kind
	return err
}

// Supervisor returns the socket of the steer that started this process's agent, or "".
func Supervisor() string {
	if socket := os.Getenv(socketVariable); socket != "" {
		return socket
	}
	dir, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	socket, _ := os.Readlink(filepath.Join(dir, socketLink)) // only an agent's home has one
	return socket
}

// Ask sends one request to the supervisor, and passes its remarks on as they come.
func Ask(ctx context.Context, socket string, r Request, remarks io.Writer) (Answer, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if errors.Is(err, os.ErrPermission) {
		return Answer{}, fault.Break("the client's own sandbox keeps this command from steer's supervisor").
			Next("use the MCP tool of the same name, or run the command outside the client's sandbox")
	} else if err != nil {
		return Answer{}, fault.Break("steer's supervisor does not answer: %w", err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = json.NewEncoder(conn).Encode(r) // the reply says why it was not read to its end
	for replies := json.NewDecoder(conn); ; {
		var line reply
		if err := replies.Decode(&line); err != nil {
			return Answer{}, fault.Break("steer's supervisor broke off: %w", err)
		}
		if line.Remark == "" {
			return Answer{line.Output, line.Outcome.err()}, line.Error.err()
		}
		if remarks != nil {
			_, _ = io.WriteString(remarks, line.Remark)
		}
	}
}

// serve answers on a new socket until stop is called, which waits for the calls under way.
func serve(ctx context.Context, socket string, handle Handler) (stop func(), err error) {
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var workers sync.WaitGroup
	for range maxCalls {
		workers.Go(func() {
			for {
				conn, err := listener.Accept()
				if err != nil {
					return
				}
				answer(ctx, conn, handle)
			}
		})
	}
	return func() {
		cancel()
		_ = listener.Close()
		workers.Wait()
	}, nil
}

func answer(ctx context.Context, conn net.Conn, handle Handler) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	out := &replies{encoder: json.NewEncoder(conn)}
	var r Request
	decoder := json.NewDecoder(io.LimitReader(conn, maxRequest))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&r); err != nil {
		out.send(reply{Error: problemOf(fault.Input("the request is malformed, or larger than %d MiB: %w", maxRequest>>20, err))})
		return
	}
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		hangUp()
	}()
	a, err := handle(ctx, r, out)
	out.send(reply{Output: a.Output, Outcome: problemOf(a.Outcome), Error: problemOf(err)})
}

// replies writes to one caller. What is written to it goes out as remarks.
type replies struct {
	mu      sync.Mutex
	encoder *json.Encoder
}

func (r *replies) send(line reply) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.encoder.Encode(line) // it fails only if the caller has gone
}

func (r *replies) Write(p []byte) (int, error) {
	if len(p) > 0 {
		r.send(reply{Remark: string(p)})
	}
	return len(p), nil
}
