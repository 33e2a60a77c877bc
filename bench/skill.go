package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"
)

func init() { suites["skill"] = (*bench).skill }

// skill times audits, each with its two rows in the ledger.
func (b *bench) skill() {
	dir := b.folder("skill")
	b.run(dir, "git", "init", "-q")
	b.run(dir, b.steer, "install", "--agents", "claude")
	audit := func(name, file string) func(int) time.Duration {
		return func(int) time.Duration { return b.run(dir, b.steer, "skill", "audit", name, file) }
	}
	// A plan whose tasks form one chain, so that every row is looked up by another.
	plan := func(size int) func(int) time.Duration {
		var rows strings.Builder
		n, after := 0, "-"
		for rows.Len() < size {
			n++
			fmt.Fprintf(&rows, "| T%d | Refund part of an invoice through the API | O1 | %s | 2 | %d |\n", n, after, 2*n)
			after = fmt.Sprint("T", n)
		}
		file := filepath.Join(dir, fmt.Sprint(size, ".md"))
		b.write(file, fmt.Sprintf("---\ndays available: %[1]d\ncritical path: %[1]d\n---\n## Outcomes\n| ID | Outcome | Measure |\n|-|-|-|\n| O1 | Refunds | Tickets |\n"+
			"## Tasks\n| ID | Task | Serves | After | Days | Done by day |\n|-|-|-|-|-|-|\n%s## Left out\nThe rest.\n", 2*n, &rows))
		return audit("plan", file)
	}
	t := medians(11, plan(1_000_000), plan(100_000))
	b.within("`steer skill audit`, 1 MB", t[0], "100 KB", t[1], 12)

	const usual = "thirteen-week-cash-flow"
	t = medians(101, audit(usual, ".cyberos/cuo/skills/"+usual+"-author/references/example.md"), b.hookCall(dir))
	b.within("`steer skill audit`, a 13-week cash flow", t[0], "`steer hook`", t[1], 3)
}
