package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

func withSteer(t *testing.T, files map[string]string) *world {
	t.Helper()
	w := newRepo(t, files)
	w.steer("install").exits(0)
	w.commit("Install steer")
	return w
}

func TestMCPTakesATaskToGateOne(t *testing.T) {
	t.Parallel()
	w := newProject(t, 0)
	c := w.mcpClient()
	id := arguments{"id": "TASK-CALC-001"}
	c.call("status", nil).exits(0).says("task_new")
	c.call("task_new", arguments{
		"title": "Add two numbers", "module": "calc",
		"clauses": []string{"Add MUST return the sum of its arguments."}, "criteria": []string{"2 + 3 gives 5 - test: add"},
	}).exits(0).says("TASK-CALC-001 is a draft")
	c.call("task_start", id).exits(1).says("refused:", "next: steer task audit TASK-CALC-001")
	c.call("task_audit", id).exits(0).says("ready_to_implement")
	c.call("status", nil).exits(0).says("Next to start: TASK-CALC-001")
	c.call("task_start", id).exits(0).says("Add two numbers", "| Clause |", "task_submit")
	c.call("task_handback", arguments{"id": "TASK-CALC-001", "reason": "no time today"}).exits(0).says("ready_to_implement")
	c.call("task_start", id).exits(0).says("no time today")

	w.write("tests/add.sh", `test "$(sh add.sh 2 3)" = 5`)
	w.write("add.sh", "echo $(($1 - $2))")
	c.call("check", nil).exits(1).says("add fails", "refused:")
	w.replace("add.sh", "-", "+")
	c.call("check", nil).exits(0).says("pass", "2 passed")

	const table = "| Clause | Result | Notes | Tests |\n|---|---|---|---|\n"
	c.call("task_submit", arguments{"id": "TASK-CALC-001", "review": table + "| 1.1 | | | |\n"}).exits(1).says("review", "next:")
	c.call("task_submit", arguments{"id": "TASK-CALC-001", "review": table + "| 1.1 | met | in add.sh | add |\n"}).
		exits(0).says("waits for gate 1", "steer approve TASK-CALC-001")
	c.call("tasks", id).exits(0).says("[reviewing]", "waits for a human", "AC 1", "no time today")
	w.steer("review", "TASK-CALC-001").says("in add.sh")
}

func TestMCPOffersLittleAndNothingOfAHumans(t *testing.T) {
	t.Parallel()
	w := withSteer(t, nil)
	c := w.mcpClient()
	listed, err := c.ListTools(t.Context(), nil)
	must(t, err)
	schema, err := json.Marshal(listed.Tools)
	must(t, err)
	// Tokenizers spend about four bytes of such text on a token; three is on the safe side.
	tokens := (len(schema) + len(c.InitializeResult().Instructions)) / 3
	t.Logf("%d tools, at most %d tokens", len(listed.Tools), tokens)
	if len(listed.Tools) > 12 || tokens > 2500 {
		t.Errorf("%d tools and %d tokens; the limits are 12 and 2,500", len(listed.Tools), tokens)
	}
	if found := regexp.MustCompile(`"type":\[|\$ref|"(anyOf|oneOf|allOf)"`).Find(schema); found != nil {
		t.Errorf("the schema has %s, which not every model's API takes", found)
	}
	for _, tool := range listed.Tools {
		if regexp.MustCompile(`approve|reject|waive|set|ship|sign`).MatchString(tool.Name) {
			t.Errorf("%s is not an agent's to call", tool.Name)
		}
		for _, field := range []string{"unconfined", "store", "dir", "agent_cmd", "actor"} {
			c.call(tool.Name, arguments{field: "x"}).exits(1).says(field)
		}
	}
	if _, err := c.try(t.Context(), "approve", arguments{"id": "TASK-A-001"}); err == nil {
		t.Error("a tool named approve answered")
	}
	c.call("tasks", arguments{"id": 7}).exits(1).says("id", "string")
	c.call("tasks", arguments{"status": "nearly"}).exits(1).says("nearly")
	c.call("task_start", nil).exits(1).says("id")
	c.call("memory", arguments{"action": "purge"}).exits(1).says("purge")
	c.call("memory", arguments{"action": "put", "path": "meta/policy.json", "text": "{}"}).exits(1).says("its own records")
	c.call("check", arguments{"base": "--output=x"}).exits(1).says("invalid:")
}

func TestMCPCallsOverlapAndAnswersAreBounded(t *testing.T) {
	t.Parallel()
	w := withSteer(t, nil)
	for i := 1; i <= 45; i++ {
		w.write(fmt.Sprintf("docs/tasks/a/TASK-A-%03d.md", i), fmt.Sprintf("---\nid: TASK-A-%03d\ntitle: \"Red \\e[31m\"\nstatus: ready_to_implement\n---\n", i))
	}
	c := w.mcpClient()
	c.call("tasks", nil).exits(0).says("Tasks: 45", "TASK-A-040", "offset 40").neverSays("TASK-A-041", "\x1b")
	c.call("tasks", arguments{"offset": 40}).exits(0).says("TASK-A-045").neverSays("TASK-A-040", "offset")

	var wg sync.WaitGroup
	starts, puts := make([]result, 8), make([]result, 8)
	for i := range starts {
		wg.Go(func() { starts[i], _ = c.try(t.Context(), "task_start", arguments{"id": "TASK-A-001"}) })
		wg.Go(func() {
			puts[i], _ = c.try(t.Context(), "memory", arguments{"action": "put", "path": fmt.Sprintf("memories/%d.md", i), "text": "a fact"})
		})
	}
	wg.Wait()
	winners := 0
	for i, r := range starts {
		puts[i].exits(0).says("Recorded")
		if r.code == 0 {
			winners++
			r.says("is implementing.")
		} else {
			r.says("refused:", "already")
		}
	}
	if winners != 1 {
		t.Errorf("%d calls started one task", winners)
	}
	c.call("memory", arguments{"action": "list"}).exits(0).says("Memories: 8")

	c.call("memory", arguments{"action": "put", "path": "memories/0.md", "text": strings.Repeat("€", 4000) + "the end"}).exits(0)
	c.call("memory", arguments{"action": "put", "path": "memories/0.md"}).exits(1).says("needs text")
	c.call("memory", arguments{"action": "move", "path": "memories/0.md", "to": "memories/long.md"}).exits(0)
	c.call("memory", arguments{"action": "view", "path": "memories/long.md"}).exits(0).says("offset 8193").neverSays("the end", `\x`)
	c.call("memory", arguments{"action": "view", "path": "memories/long.md", "offset": 8193}).exits(0).says("€the end").neverSays("offset")
	c.call("memory", arguments{"action": "delete", "path": "memories/long.md", "text": "too long"}).exits(0)
	w.steer("memory", "view", "memories/long.md").says("deleted").neverSays("€")
}

func TestMCPHandshakesOfRealClients(t *testing.T) {
	t.Parallel()
	w := newWorld(t) // a client starts its servers wherever it is, in a repository or not
	meta := `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientInfo":{"name":"claude-code","version":"2"},` +
		`"io.modelcontextprotocol/clientCapabilities":{"elicitation":{"form":{},"url":{}}}}`
	initialize := func(version, client, capabilities string) [][2]string {
		return [][2]string{
			{`"id":0,"method":"initialize","params":{"protocolVersion":"` + version + `","capabilities":` + capabilities + `,"clientInfo":{"name":"` + client + `","version":"1"}}`,
				`"protocolVersion":"` + version + `"`},
			{`"method":"notifications/initialized"`, ""},
			{`"id":1,"method":"tools/list"`, `"task_submit"`},
			{`"id":"two","method":"tools/call","params":{"name":"status"}`, `"isError":true`},
			{`"id":3,"method":"ping"`, `"result":{}`},
		}
	}
	for name, dialogue := range map[string][][2]string{
		"discovery": {
			{`"id":0,"method":"server/discover","params":{` + meta + `}`, `"2026-07-28"`},
			{`"id":1,"method":"tools/list","params":{` + meta + `}`, `"task_submit"`},
			{`"id":2,"method":"tools/call","params":{"name":"status","arguments":{},` + meta + `}`, `"isError":true`},
		},
		"claude": initialize("2025-11-25", "claude-code", `{"roots":{},"elicitation":{"form":{},"url":{}}}`),
		"codex":  initialize("2025-06-18", "codex-mcp-client", `{"elicitation":{"form":{},"url":{}}}`),
		"gemini": initialize("2025-11-25", "gemini-cli-mcp-client", `{"roots":{"listChanged":true}}`),
	} {
		server := w.command(binary, "mcp", "--json")
		in, err := server.StdinPipe()
		must(t, err)
		pipe, err := server.StdoutPipe()
		must(t, err)
		must(t, server.Start())
		out := bufio.NewReader(pipe)
		for i, turn := range dialogue {
			_, err := fmt.Fprintf(in, "{\"jsonrpc\":\"2.0\",%s}\n", turn[0])
			if must(t, err); turn[1] == "" {
				continue
			}
			line, err := out.ReadString('\n')
			must(t, err)
			if !json.Valid([]byte(line)) || !strings.Contains(line, turn[1]) || i == 0 && !strings.Contains(line, `"name":"steer"`) {
				t.Errorf("%s: %s\ngot %s", name, turn[0], line)
			}
		}
		must(t, in.Close())
		if rest, _ := io.ReadAll(out); len(rest) > 0 {
			t.Errorf("%s: stdout also has %q", name, rest)
		}
		must(t, server.Wait())
	}

	garbled := w.command(binary, "mcp", "--json")
	garbled.Stdin = strings.NewReader("hello\n")
	if r := w.run(garbled).exits(2).says("did not speak MCP"); r.stdout != "" {
		r.fatalf("stdout is for the protocol alone")
	}
}

func TestMCPCheckSurvivesATimeOut(t *testing.T) {
	t.Parallel()
	long(t)
	w := newProject(t, 1)
	dir, grants, runs := marks(t)
	w.write("steer.yaml", w.read("steer.yaml")+grants)
	w.commit("Let tests leave marks")
	c := w.mcpClient()
	id := arguments{"id": taskID(1)}
	w.workByHand(1)

	for _, tool := range []string{"check", "task_submit"} {
		// This test counts its runs on the change, and goes on until it is let go.
		w.write("tests/slow.sh", fmt.Sprintf(`[ -e %[1]s.txt ] || exit 0; echo run >>$MARKS/%[1]s; until [ -e $MARKS/%[1]s.go ]; do sleep 0.02; done`, tool))
		w.write(tool+".txt", "")
		ctx, giveUp := context.WithCancel(t.Context())
		go func() {
			for runs(tool) == 0 && ctx.Err() == nil {
				time.Sleep(10 * time.Millisecond)
			}
			giveUp()
		}()
		if r, err := c.try(ctx, tool, id); !errors.Is(err, context.Canceled) {
			r.fatalf("it ended early: %v", err)
		}
		c.call("status", nil).exits(0).says("In flight") // other calls are not held up

		for len(c.progress) > 0 {
			<-c.progress
		}
		go func() {
			<-c.progress // so the second call has joined
			_ = os.WriteFile(filepath.Join(dir, tool+".go"), nil, 0o644)
		}()
		c.call(tool, id).exits(0).says("pass")
		if n := runs(tool); n != 1 {
			t.Errorf("%s: the test ran %d times", tool, n)
		}
	}
	w.isAt(1, "reviewing")
}

func TestCommandThatCannotWriteNamesItsTool(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux's bubblewrap")
	}
	needs(t, "bwrap")
	w := newProject(t, 1)
	w.needsNamespaces()
	// As in Codex's sandbox: the checkout can be written, but not .git or the home.
	inside := func(args ...string) result {
		return w.run(w.command("bwrap", append([]string{"--unshare-user", "--ro-bind", "/", "/", "--dev", "/dev", "--bind", w.dir, w.dir,
			"--ro-bind", w.path(".git"), w.path(".git"), binary}, args...)...))
	}
	inside("status").exits(0)
	inside("task", "new", "Another").exits(4).says(`"task_new"`, "MCP")
	inside("task", "start", taskID(1), "--json").exits(4).says(`\"task_start\"`)
	inside("memory", "put", "memories/a.md", "README.md").exits(4).says(`"memory"`)
	inside("check").exits(4).says(`"check"`)
	inside("task", "start", "TASK-NONE-001").exits(2).neverSays("MCP")
	w.mcpClient().call("task_start", arguments{"id": taskID(1)}).exits(0)
}
