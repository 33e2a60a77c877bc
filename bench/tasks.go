package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"
)

func init() { suites["tasks"] = (*bench).tasks }

// tasks times the everyday task commands beside Backlog.md on the same tasks,
// and again on ten times as many.
func (b *bench) tasks() {
	const rounds = 5
	backlog := filepath.Join(b.npm("backlog.md@1.52.0"), ".bin", "backlog")
	small, large, theirs := b.steerTasks(1000), b.steerTasks(10_000), b.backlogTasks(1000)
	for _, c := range []struct{ work, ours, theirs string }{
		{"list", "task list", "task list --plain"},
		{"show", "task show TASK-M1-N", "task view N --plain"},
		{"next", "task next", "task list --ready --limit 1 --plain"},
		{"start", "task start TASK-M1-N", "task edit N --status Doing --plain"},
	} {
		rival := func(dir, program, args string) func(int) time.Duration {
			return func(round int) time.Duration { // each round takes another task that is ready
				return b.run(dir, program, strings.Fields(strings.Replace(args, "N", fmt.Sprint(1+modules*round), 1))...)
			}
		}
		took := medians(rounds, rival(small, b.steer, c.ours), rival(theirs, backlog, c.theirs), rival(large, b.steer, c.ours))
		b.faster("`task "+c.work+"`, 1,000 tasks", took[0], "Backlog.md", took[1], 20)
		b.within("`task "+c.work+"`, 10,000 tasks", took[2], "1,000 tasks", took[0], 10)
	}
}

const modules = 10

// taskBody is about 13 kB; 188 specs of CyberOS's own backlog average 11 kB.
func taskBody(n int) string {
	var s strings.Builder
	s.WriteString("\n## Description\n\n")
	for i := 1; i <= 15; i++ {
		fmt.Fprintf(&s, "%d. **MUST** %s\n", i, strings.Repeat(fmt.Sprintf("keep field `f%d` of record %d in step with its source, ", i, n), 7))
	}
	s.WriteString("\n## Acceptance Criteria\n\n")
	for i := 1; i <= 15; i++ {
		fmt.Fprintf(&s, "- [ ] AC %d (traces_to: #%[1]d) - %s- test: `TestField%[1]d`\n", i, strings.Repeat("a change of the source shows in the field ", 4))
	}
	s.WriteString("\n## Notes\n\n" + strings.Repeat("The source may change at any time, and more than once between two reads.\n", 55))
	return s.String()
}

func taskTitle(n int) string {
	return fmt.Sprintf("Keep record %d in step with its source, field by field", n)
}

// stage gives module 1 the tasks that are ready, and makes the others done (0) or drafts (2).
func stage(n int) int {
	if n%modules == 1 {
		return 1
	}
	return n % 2 * 2
}

// steerTasks makes a repository of tasks in the folder form, the slower of the two.
func (b *bench) steerTasks(count int) string {
	dir := b.folder(fmt.Sprint("tasks-", count))
	b.run(dir, "git", "init", "-q")
	for n := 1; n <= count; n++ {
		id, status := fmt.Sprintf("TASK-M%d-%03d", n%modules, n), []string{"done", "ready_to_implement", "draft"}[stage(n)]
		b.write(filepath.Join(dir, "docs", "tasks", fmt.Sprint("m", n%modules), id+"-keep-a-record-in-step", "spec.md"),
			fmt.Sprintf("---\nid: %s\ntitle: %s\nstatus: %s\npriority: p1\ndepends_on: []\n---\n%s", id, taskTitle(n), status, taskBody(n)))
	}
	b.run(dir, b.steer, "task", "sync")
	b.commitTasks(dir)
	b.run(dir, b.steer, "install")
	b.commitTasks(dir)
	return dir
}

// backlogTasks makes the same tasks for Backlog.md, with its look at other branches turned off.
func (b *bench) backlogTasks(count int) string {
	dir := b.folder("tasks-peer")
	b.run(dir, "git", "init", "-q")
	b.write(filepath.Join(dir, "backlog", "config.yml"), "project_name: bench\ndefault_status: Later\n"+
		"statuses: [\"Later\", \"Ready\", \"Doing\", \"Done\"]\nremote_operations: false\ncheck_active_branches: false\n")
	for n := 1; n <= count; n++ {
		b.write(filepath.Join(dir, "backlog", "tasks", fmt.Sprintf("task-%d - Keep-a-record-in-step.md", n)),
			fmt.Sprintf("---\nid: TASK-%d\ntitle: %s\nstatus: %s\npriority: medium\ndependencies: []\n---\n%s",
				n, taskTitle(n), []string{"Done", "Ready", "Later"}[stage(n)], taskBody(n)))
	}
	b.commitTasks(dir)
	return dir
}

func (b *bench) commitTasks(dir string) {
	b.run(dir, "git", "add", "-A")
	b.run(dir, "git", "commit", "-q", "--allow-empty", "-m", "Add tasks")
}
