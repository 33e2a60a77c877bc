package e2e

import (
	"context"
	"fmt"
	"os"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// mcpClient is the SDK's client, connected to the real `steer mcp`.
type mcpClient struct {
	t *testing.T
	*sdk.ClientSession
	progress chan string
}

type arguments = map[string]any

func (w *world) mcpClient() *mcpClient {
	w.t.Helper()
	c := &mcpClient{t: w.t, progress: make(chan string, 1000)}
	client := sdk.NewClient(&sdk.Implementation{Name: "test"}, &sdk.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *sdk.ProgressNotificationClientRequest) { c.progress <- r.Params.Message },
	})
	server := w.command(binary, "mcp")
	server.Stderr = os.Stderr
	var err error
	c.ClientSession, err = client.Connect(w.t.Context(), &sdk.CommandTransport{Command: server}, nil)
	must(w.t, err)
	w.t.Cleanup(func() {
		if err := c.Close(); err != nil {
			w.t.Errorf("the server did not end cleanly: %v", err)
		}
	})
	return c
}

// try returns a tool's answer as if it were a command's: a tool error has the code 1.
func (c *mcpClient) try(ctx context.Context, tool string, args arguments) (result, error) {
	params := &sdk.CallToolParams{Name: tool, Arguments: args}
	params.SetProgressToken(tool)
	r := result{t: c.t, args: []string{tool, fmt.Sprintf("%.200v", args)}}
	answer, err := c.CallTool(ctx, params)
	if err != nil {
		return r, err
	}
	for _, content := range answer.Content {
		r.stdout += content.(*sdk.TextContent).Text + "\n"
	}
	if answer.IsError {
		r.code = 1
	}
	return r, nil
}

func (c *mcpClient) call(tool string, args arguments) result {
	c.t.Helper()
	r, err := c.try(c.t.Context(), tool, args)
	must(c.t, err)
	return r
}
