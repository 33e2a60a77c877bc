package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"steersman/internal/evidence"
	"steersman/internal/ledger"
	"steersman/internal/loop"
)

func init() { suites["loop"] = (*bench).loop }

// loop times `loop status` and the hook, in a conversation that leads a loop of 10,000 steps.
func (b *bench) loop() {
	dir := b.folder("loop")
	b.run(dir, "git", "init", "-q")
	b.run(dir, b.steer, "install", "--agents", "claude")
	hook := func(event, command string) time.Duration {
		cmd := b.command(dir, b.steer, "hook")
		cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"session_id":"bench","cwd":%q,"hook_event_name":%q,"tool_name":"Bash","tool_input":{"command":%q},"tool_response":{"stdout":%q}}`,
			dir, event, command, map[bool]string{true: strings.Repeat("ok  example/pkg 0.012s\n", 20)}[event == "PostToolUse"]))
		return finish(cmd)
	}
	hook("PreToolUse", "steer loop start")
	b.run(dir, b.steer, "loop", "start", "count", "--verify", "test -f done", "--checks", "100000")
	hook("PostToolUse", "steer loop start")
	b.steps(dir, "count", 10_000)

	tool := func(event string) func(int) time.Duration {
		return func(round int) time.Duration {
			return hook(event, fmt.Sprintf("rm -rf build && go test ./p%d 2>&1 | tail -20 > test.log", round))
		}
	}
	t := medians(101, tool("PreToolUse"), tool("PostToolUse"),
		func(int) time.Duration { return b.run(dir, b.steer, "loop", "status") },
		func(int) time.Duration { return b.run(b.root, "node", "-e", "") })
	b.within("`loop status` after 10,000 steps", t[2], "`steer hook`", t[0], 1.5)
	b.faster("`steer hook` before a tool, under that loop", t[0], "empty Node", t[3], 3)
	b.faster("`steer hook` after a tool, under that loop", t[1], "empty Node", t[3], 3)
}

// steps records n checks, each a little better than the last.
func (b *bench) steps(dir, id string, n int) {
	defer b.atHome()()
	store, err := ledger.Open(filepath.Join(dir, ledger.UsualDir))
	must(err)
	var l loop.Loop
	for row, err := range store.Stream(context.Background(), loop.Stream(id), 0) {
		must(err)
		must(loop.Reduce(&l, row))
	}
	if l.Owner.Conversation == "" {
		must(fmt.Errorf("no conversation leads %s, so the hook would have nothing to do", id))
	}
	entries := make([]ledger.Entry, n)
	for i := range entries {
		reading := &loop.Reading{Tree: fmt.Sprintf("%012d%028d", i, 0), Result: evidence.Fail, Gap: new(1 / float64(i+2)), Evidence: fmt.Sprintf("%064d", i), Sandbox: "full"}
		entries[i], err = l.Do(id, "bench", time.Now(), loop.Event{Kind: loop.Sense, Reading: reading})
		must(err)
	}
	_, err = store.Append(context.Background(), nil, entries...)
	must(err)
	must(store.Close())
}
