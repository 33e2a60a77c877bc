//go:build linux

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func init() { suites["sweep"] = (*bench).sweep }

// sweepScript is one round of work, in order. A line is a way in, the name of its row, and what is sent; # is the
// round, and READY a task that is ready. A name's part in brackets is not sent, and a line for sh is not timed.
const sweepScript = `
cli | status
cli | doctor
cli | install | --check
cli | task list
cli | task next
cli | task show | READY
cli | task new | Add# --module calc --clause It_MUST_add. --criterion Adds
cli | task audit | TASK-CALC-00#
cli | task sync
cli | task start | READY
hook | SessionStart | "source":"startup"
hook | UserPromptSubmit | "prompt":"go on"
hook | PreToolUse | "tool_name":"Edit","tool_input":{"file_path":"sum.c","old_string":"a","new_string":"b#"}
hook | PostToolUse | "tool_name":"Bash","tool_input":{"command":"make t#"},"tool_response":{"stdout":"ok"}
hook | PreCompact | "trigger":"auto"
hook | Stop | "stop_hook_active":false
cli | check
mcp | check | {}
cli | task handback | READY --reason Later
cli | review | TASK-GATE-001
cli | verify | --base HEAD
cli | approver list
cli | loop start | Goal# --verify false
cli | loop check
cli | loop status
mcp | loop | {"action":"status"}
cli | loop list
cli | loop close | --handback --reason Later
cli | learn observe | slip# --in READY --what Slipped
cli | learn
cli | automation list
cli | automation tick
cli | memory put | memories/facts/new#.md test.sh
cli | recall | record source field
cli | memory view | memories/facts/new#.md
cli | memory move | memories/facts/new#.md memories/facts/old#.md
cli | memory history | memories/facts/old#.md
cli | memory delete | memories/facts/old#.md
cli | memory list
cli | memory log
cli | memory prove | 17
cli | memory verify
cli | memory export | ../sweep-SIZE-#.zip
cli | skill list
cli | skill show | threat-model
cli | skill evidence
cli | catalog
cli | run | sys stat
cli | sandbox | -- true
cli | principal list
mcp | status | {}
mcp | tasks | {}
mcp | task_new | {"title":"Subtract #","module":"minus"}
mcp | task_audit | {"id":"TASK-MINUS-00#"}
mcp | memory | {"action":"put","path":"memories/facts/mcp#.md","text":"A note."}
mcp | recall | {"query":"record source field"}
mcp | run | {"skill":"sys","perk":"stat"}
http | GET /health
http | GET /catalog
http | POST /govern | {"skill":"general:sys","perk":"stat","var_keys":[]}
http | POST /v1/memory/recall | {"q":"record source field"}
http | GET /monitor/state
http | GET /metrics`

// sweep times operations through each way in, on a usual project and on one ten times the size.
func (b *bench) sweep() {
	b.play(sweepScript, func(tasks int) string { return b.watched("TASK-GATE-001", tasks, tasks) })
	signing := b.anew()
	signing.play(signedScript, signing.approved)
	b.rows = signing.rows
}

func (b *bench) play(script string, project func(tasks int) (dir string)) {
	lines := strings.Split(strings.TrimSpace(script), "\n")
	var rivals []func(int) time.Duration
	for _, tasks := range []int{200, 2000} {
		send, stop := b.waysIn(project(tasks), tasks)
		defer stop()
		for _, line := range lines {
			rivals = append(rivals, func(round int) time.Duration {
				fill := strings.NewReplacer("#", fmt.Sprint(round+1), "SIZE", fmt.Sprint(tasks), "READY", fmt.Sprintf("TASK-M1-%03d", round*modules+1))
				parts := append(strings.Split(fill.Replace(line), " | "), "")
				name, _, _ := strings.Cut(parts[1], " (")
				start := time.Now()
				if err := send[parts[0]](name, parts[2]); err != nil {
					log.Panicf("%s: %v", line, err)
				}
				return time.Since(start)
			})
		}
	}
	took := medians(5, rivals...)
	for i, line := range lines {
		if parts := strings.Split(line, " | "); parts[0] != "sh" {
			b.within(fmt.Sprintf("%s `%s`", parts[0], parts[1]), took[len(lines)+i], "usual", took[i], 10)
		}
	}
}

// waysIn gives a project ten memories for each task, and returns what sends it a request through each way in.
func (b *bench) waysIn(dir string, tasks int) (send map[string]func(name, input string) error, stop func()) {
	var notes strings.Builder
	for _, n := range inventedNotes(10*tasks, []note{{Text: taskTitle(1), Actor: "agent"}}) {
		must(json.NewEncoder(&notes).Encode(n))
	}
	b.write(dir+".jsonl", notes.String())
	b.run(dir, b.steer, "memory", "ingest", dir+".jsonl")

	const monitor = "a monitor token for the bench alone"
	node := b.command(dir, b.steer, "serve", "--json", "--listen", "127.0.0.1:0")
	node.Env = append(node.Env, "GOVD_MONITOR_TOKEN="+monitor)
	out, err := node.StdoutPipe()
	must(cmp.Or(err, node.Start()))
	var at struct{ URL string }
	must(json.NewDecoder(out).Decode(&at))
	ctx := context.Background()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "bench"}, nil).Connect(ctx, &sdk.CommandTransport{Command: b.command(dir, b.steer, "mcp")}, nil)
	must(err)

	var asked string
	// A refusal or a wait is an answer too; bad input and damage are not.
	steer := func(stdin string, args ...string) error {
		cmd := b.command(dir, b.steer, args...)
		cmd.Stdin = strings.NewReader(stdin)
		if said, err := cmd.CombinedOutput(); err != nil && cmd.ProcessState.ExitCode() != 1 && cmd.ProcessState.ExitCode() != 3 {
			return fmt.Errorf("%w: %s", err, said)
		} else if cmd.ProcessState.ExitCode() == 1 {
			log.Printf("%s, in %s, was refused: %.200q", args[:min(2, len(args))], filepath.Base(dir), said)
		} else if _, after, waits := strings.Cut(string(said), "`steer review "); waits {
			asked, _, _ = strings.Cut(after, "`")
		}
		return nil
	}
	return map[string]func(name, input string) error{
		"cli": func(name, input string) error { return steer("", strings.Fields(name+" "+input)...) },
		"tty": func(name, input string) error {
			return b.agreeing(dir, strings.Fields(name+" "+strings.ReplaceAll(input, "ASKED", asked))...)
		},
		"sh": func(script, _ string) error { return b.command(dir, "sh", "-ec", script).Run() },
		"hook": func(name, input string) error {
			return steer(fmt.Sprintf(`{"session_id":"sweep","cwd":%q,"hook_event_name":%q,%s}`, dir, name, input), "hook")
		},
		"mcp": func(name, input string) error {
			result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(input)})
			if err == nil && result.IsError && !strings.Contains(fmt.Sprint(result.Content[0]), "refused:") {
				err = fmt.Errorf("%v", result.Content[0])
			}
			return err
		},
		"http": func(name, input string) error {
			method, path, _ := strings.Cut(name, " ")
			request, err := http.NewRequest(method, at.URL+path, strings.NewReader(input))
			must(err)
			request.Header = http.Header{"Content-Type": {"application/json"}, "X-Govd-Monitor": {monitor}}
			reply, err := http.DefaultClient.Do(request)
			must(err)
			defer reply.Body.Close()
			if body, err := io.ReadAll(reply.Body); err != nil || reply.StatusCode != http.StatusOK {
				return fmt.Errorf("%s: %s", reply.Status, body)
			}
			return nil
		},
	}, func() { must(cmp.Or(session.Close(), node.Process.Signal(syscall.SIGTERM), node.Wait())) }
}
