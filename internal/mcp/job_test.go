package mcp

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// connect returns a way to call a tool that run makes, as a client of that name.
func connect(t *testing.T, client string, p pace, run func(*call, struct{}) error) func() (text string, refused bool) {
	s := newServer(t.Context(), Caller{})
	does(run)(s, tool{name: "trial", pace: p})
	near, far := sdk.NewInMemoryTransports()
	if _, err := s.sdk.Connect(t.Context(), far, nil); err != nil {
		t.Fatal(err)
	}
	session, err := sdk.NewClient(&sdk.Implementation{Name: client}, nil).Connect(t.Context(), near, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return func() (string, bool) {
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "trial"})
		if err != nil {
			t.Fatal(err)
		}
		return result.Content[0].(*sdk.TextContent).Text, result.IsError
	}
}

func TestSlowToolAnswersBeforeTheClientGivesUp(t *testing.T) {
	for _, c := range []struct {
		client   string
		pace     pace
		fleeting bool
		answers  []string
	}{
		{"codex-mcp-client", slow, false, []string{"still running after 50s (testing)", "after 1m40s", "run 1\nnote: this is for the files as they were", "run 2"}},
		{"codex-mcp-client", slowAndRepeatable, false, []string{"after 50s", "after 1m40s", "run 2"}},
		{"codex-mcp-client", slowAndRepeatable, true, []string{"after 50s", "after 1m40s", "run 1\nnote:"}},
		{"claude-code", slow, false, []string{"run 1", "run 2"}},
	} {
		synctest.Test(t, func(t *testing.T) {
			var runs atomic.Int32
			ask := connect(t, c.client, c.pace, func(call *call, _ struct{}) error {
				n := runs.Add(1)
				if n == 1 {
					fmt.Fprintln(call.session.Remarks, "building\ntesting")
					time.Sleep(2 * time.Minute)
				}
				call.fleeting = c.fleeting
				call.Line("run %d", n)
				return nil
			})
			for _, want := range c.answers {
				if got, refused := ask(); refused || !strings.Contains(got, want) {
					t.Errorf("%+v: got %q, want %q", c, got, want)
				}
			}
		})
	}
}

func TestPanicEndsOneCallOnly(t *testing.T) {
	ask := connect(t, "any", quick, func(*call, struct{}) error { panic("oops") })
	for range 2 {
		if got, refused := ask(); !refused || !strings.Contains(got, "oops") {
			t.Errorf("got %q", got)
		}
	}
}

func TestLongAnswerKeepsItsEnd(t *testing.T) {
	got := bounded(strings.Repeat("€", maxAnswer) + "next: this")
	if len(got) > maxAnswer+100 || !utf8.ValidString(got) || !strings.HasSuffix(got, "next: this") || !strings.Contains(got, "left out") {
		t.Errorf("got %d bytes that end in %q", len(got), got[len(got)-20:])
	}
}
