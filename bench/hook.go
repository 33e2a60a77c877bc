package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func init() { suites["hook"] = (*bench).hook }

// hook times one decision before a tool, with a new store and with a large one.
func (b *bench) hook() {
	project := func(name string, rows int) string {
		dir := b.folder("hook-" + name)
		b.run(dir, "git", "init", "-q")
		if rows > 0 {
			must(os.MkdirAll(filepath.Join(dir, ".cyberos", "memory"), 0o755))
			must(os.Rename(b.fillStore("hook", rows, rows), filepath.Join(dir, ".cyberos", "memory", "store")))
		}
		b.run(dir, b.steer, "install", "--agents", "claude")
		return dir
	}
	empty, large := project("empty", 0), project("large", 1_000_000)
	t := medians(101, b.hookCall(empty), b.hookCall(large), func(int) time.Duration { return b.run(b.root, "node", "-e", "") })
	b.faster("`steer hook` before a tool, new store", t[0], "empty Node", t[2], 3)
	b.faster("`steer hook` before a tool, 1,000,000 rows", t[1], "empty Node", t[2], 3)
}

// hookCall times one decision in a project.
func (b *bench) hookCall(dir string) func(int) time.Duration {
	const tool = `"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"rm -rf build && go test ./... 2>&1 | tail -20 > test.log"}`
	return func(int) time.Duration {
		cmd := b.command(dir, b.steer, "hook")
		cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"session_id":"bench","cwd":%q,%s}`, dir, tool))
		return finish(cmd)
	}
}
