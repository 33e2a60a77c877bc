package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func init() { suites["mcp"], suites["import"] = (*bench).mcp, (*bench).importing }

// beadsProject makes a repository with an export of n issues: in families of
// ten, each blocked by the one before, and the first half done.
func (b *bench) beadsProject(name string, n int) string {
	dir := b.folder(name)
	b.run(dir, "git", "init", "-q")
	b.run(dir, b.steer, "install")
	var export strings.Builder
	for i := 1; i <= n; i++ {
		status := map[bool]string{true: "closed", false: "open"}[i <= n/2]
		fmt.Fprintf(&export, `{"id":"bd-%d","title":"Handle case %[1]d","status":%q,"priority":%d,"created_at":"2026-03-01T09:30:00Z",`+
			`"description":"The parser MUST take case %[1]d.","acceptance_criteria":"it parses - test: TestCase%[1]d","notes":%[4]q,`+
			`"comments":[{"author":"kim","text":"Seen again today."}],`+
			`"dependencies":[{"depends_on_id":"bd-%d","type":"blocks"},{"depends_on_id":"bd-%d","type":"parent-child"}]}`+"\n",
			i, status, i%5, strings.Repeat("Some words about `parse`.\n", 40), i-1, i/10*10+10)
	}
	b.write(filepath.Join(dir, ".beads", "issues.jsonl"), export.String())
	return dir
}

// mcp times the server's start, and a call beside the command that does the same.
func (b *bench) mcp() {
	dir := b.beadsProject("mcp", 1000)
	b.run(dir, b.steer, "task", "import")
	ctx := context.Background()
	connect := func() *sdk.ClientSession {
		session, err := sdk.NewClient(&sdk.Implementation{Name: "bench"}, nil).Connect(ctx, &sdk.CommandTransport{Command: b.command(dir, b.steer, "mcp")}, nil)
		must(err)
		return session
	}
	session := connect()
	defer session.Close()
	took := medians(15, func(int) time.Duration {
		start := time.Now()
		fresh := connect()
		defer fresh.Close()
		_, err := fresh.ListTools(ctx, nil)
		must(err)
		return time.Since(start)
	}, func(int) time.Duration {
		return b.run(dir, "node", "-e", "")
	}, func(int) time.Duration {
		start := time.Now()
		result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: "status"})
		if must(err); result.IsError {
			must(fmt.Errorf("status: %v", result.Content[0]))
		}
		return time.Since(start)
	}, func(int) time.Duration {
		return b.run(dir, b.steer, "status")
	})
	b.within("`mcp`, from its start to the list of tools", took[0], "empty Node", took[1], 1)
	b.within("the MCP tool `status`, 1,000 tasks", took[2], "`steer status`", took[3], 1)
}

// importing holds `task import` to linear time, with a fifth to spare.
func (b *bench) importing() {
	var first, again [2]time.Duration
	for i, n := range []int{1000, 10000} {
		var dir string
		first[i] = medians(3, func(round int) time.Duration {
			dir = b.beadsProject(fmt.Sprintf("import-%d-%d", n, round), n)
			return b.run(dir, b.steer, "task", "import")
		})[0]
		again[i] = medians(3, func(int) time.Duration { return b.run(dir, b.steer, "task", "import") })[0]
	}
	b.within("`task import`, 10,000 issues", first[1], "1,000 issues", first[0], 12)
	b.within("the same again, with nothing changed", again[1], "1,000 issues", again[0], 12)
}
