// Package mcp offers an agent's operations as tools of the Model Context
// Protocol. Each tool fills in the input of an operation of package app, calls
// it, and words the result for a model.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"steersman/internal/app"
	"steersman/internal/fault"
)

// Name is the server's name, which clients put before the names of its tools.
const Name = "steer"

const instructions = `Steersman governs the tasks in %s, and every tool works on that checkout.
Begin with status. Then: task_start, implement, check until it passes, task_submit. ` +
	`A human then decides at two gates, in their own terminal; no tool can, and a task is not done until they have. ` +
	`Where an answer names a command such as "steer task start", the tool of that name does the same.`

// Caller is whom the server works for. A client cannot change it.
type Caller struct {
	Dir   string // absolute
	Actor string
}

// server holds what outlasts one call.
type server struct {
	Caller
	sdk     *sdk.Server
	life    context.Context // operations run on this, so that a client's time-out cuts none short
	running sync.WaitGroup

	mu   sync.Mutex
	slow map[string]*job // by tool and input
}

// Serve speaks the protocol on stdin and stdout until the client leaves or ctx
// ends. It returns once every operation has stopped.
func Serve(ctx context.Context, c Caller) error {
	life, stop := context.WithCancel(ctx)
	s := newServer(life, c)
	defer s.running.Wait()
	defer stop()
	err := s.sdk.Run(ctx, &sdk.StdioTransport{})
	if err == nil || ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil
	}
	return fault.Input("the client did not speak MCP: %w", err)
}

func newServer(life context.Context, c Caller) *server {
	version := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		version = cmp.Or(info.Main.Version, version)
	}
	s := &server{Caller: c, life: life, slow: map[string]*job{}}
	s.sdk = sdk.NewServer(&sdk.Implementation{Name: Name, Title: "Steersman", Version: version}, &sdk.ServerOptions{
		Instructions: fmt.Sprintf(instructions, c.Dir),
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	for _, t := range tools() {
		t.add(s, t)
	}
	return s
}

// tool is one entry of the list that clients show their models.
type tool struct {
	name     string
	about    string
	commands []string // the CLI's commands that do the same
	readOnly bool
	pace     pace
	add      func(*server, tool)
}

// does makes a tool of run. The tool's schema is that of In, which takes no other field.
func does[In any](run func(*call, In) error) func(*server, tool) {
	return func(s *server, t tool) {
		listed := &sdk.Tool{Name: t.name, Description: t.about, InputSchema: schemaOf[In](), Annotations: &sdk.ToolAnnotations{
			ReadOnlyHint: t.readOnly, DestructiveHint: new(false), OpenWorldHint: new(false),
		}}
		sdk.AddTool(s.sdk, listed, func(ctx context.Context, request *sdk.CallToolRequest, in In) (*sdk.CallToolResult, any, error) {
			a, err := s.answer(ctx, request, t, fmt.Sprintf("%s %#v", t.name, in), func(c *call) error { return run(c, in) })
			if err != nil {
				return nil, nil, err
			}
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: a.text}}, IsError: a.refused}, nil, nil
		})
	}
}

// call is one use of a tool: a session of its own, and the text of the answer.
type call struct {
	sheet
	ctx     context.Context
	session *app.Session
	// fleeting marks an answer that the operation would not give again without doing all its work again.
	fleeting bool
}

// use runs an operation, words its output with show, and returns its outcome.
func use[In, Out any](c *call, op *app.Op[In, Out], in In, show func(*call, Out)) error {
	out, err := op.Call(c.ctx, c.session, in)
	if err != nil {
		return err
	}
	show(c, out)
	if outcome, ok := any(out).(app.Outcome); ok {
		return outcome.Outcome()
	}
	return nil
}

// perform makes one call, with no person to ask and no store but the checkout's own.
func (s *server) perform(run func(*call) error, remarks io.Writer) (a answer) {
	c := &call{ctx: s.life, session: &app.Session{Dir: s.Dir, Actor: s.Actor, Remarks: remarks}}
	var err error
	defer func() {
		if p := recover(); p != nil { // the client would lose every tool for the rest of its conversation
			err = fault.Break("a fault in steer: %v\n%s", p, debug.Stack())
		}
		if closing := c.session.Close(); closing != nil {
			err = errors.Join(closing, err)
		}
		a = c.conclude(err)
	}()
	err = run(c)
	return a
}

// ToolFor returns the tool that does what a command such as "task start" does, or "".
func ToolFor(command string) string {
	for _, t := range tools() {
		if slices.Contains(t.commands, command) {
			return t.name
		}
	}
	return ""
}
