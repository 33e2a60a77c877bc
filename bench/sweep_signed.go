//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/creack/pty"
)

// signedScript is a round of what signs, starts an agent or administers, in the form of sweepScript.
// ASKED is what the last command left waiting.
const signedScript = `
cli | ship (to gate 1) | TASK-SHIP-00# --agent-cmd ./work
tty | reject | TASK-SHIP-00# --reason Again
cli | ship (again) | TASK-SHIP-00# --agent-cmd ./work
tty | approve | TASK-SHIP-00# --both
cli | ship (landing) | TASK-SHIP-00#
cli | verify (one task) | --base HEAD~1
cli | task start | TASK-HAND-00#
sh | STEER_TASK=TASK-HAND-00# ./work
cli | task submit | TASK-HAND-00#
tty | approve (by hand) | TASK-HAND-00# --both
tty | task set | READY on_hold --reason Later
cli | agent | -- true
cli | loop start | Goal# --verify false
cli | loop move | up --strategy Other#
cli | loop wait | --human Which
cli | loop resume | --answer That
cli | loop brief
cli | loop close | --handback --reason Later
tty | memory consent give | person#
cli | memory consent withdraw | person#
sh | echo '{"path":"memories/facts/read#.md","text":"Note # was read in."}' >../one.jsonl; echo 'Forget #.' >../one.md
cli | memory ingest | ../one.jsonl
cli | memory put | memories/facts/gone#.md ../one.md
cli | memory purge | memories/facts/gone#.md --reason Asked
tty | approve (a purge) | ASKED
cli | memory consistency | 17
cli | memory compact
cli | skill new | plan#
cli | skill lint | plan#
cli | skill link | threat-model
cli | skill unlink | threat-model
cli | chip verify
cli | chip test | sys stat
cli | principal add | caller# --credits 5
cli | principal topup | caller# 5
cli | principal revoke | caller#
sh | git add -A; git commit -qm Round`

// approved makes a project with that many tasks, an approver with a test key, and more tasks for each round to finish.
func (b *bench) approved(tasks int) string {
	dir := b.steerTasks(tasks)
	b.checkWith(dir, `set -- tests/*; echo "1..$#"; for t; do sh "$t" && echo "ok - ${t#*/}" || echo "not ok - ${t#*/}"; done`)
	b.write(filepath.Join(dir, "tests", "old"), "test -f test.sh\n")
	b.write(filepath.Join(dir, "work"), "#!/bin/sh\necho done >$STEER_TASK.txt; echo \"grep -q done $STEER_TASK.txt\" >tests/$STEER_TASK\n")
	must(os.Chmod(filepath.Join(dir, "work"), 0o755))
	for n := range 9 {
		for _, module := range []string{"ship", "hand"} {
			id := fmt.Sprintf("TASK-%s-%03d", strings.ToUpper(module), n+1)
			b.write(filepath.Join(dir, "docs", "tasks", module, id+"-finish.md"), "---\nid: "+id+"\ntitle: Finish\nstatus: ready_to_implement\n---\n\n"+
				"## Requirements\n\n- 1.1 Its file MUST say done.\n\n## Acceptance criteria\n\n- [ ] AC 1 - it says so - test: `"+id+"`\n")
		}
	}
	b.run(dir, b.steer, "task", "sync")
	b.commitTasks(dir)
	must(b.agreeing(dir, "approver", "add", fmt.Sprint("tester", tasks)))
	b.commitTasks(dir)
	return dir
}

// agreeing runs steer at a terminal, where it says yes to each question and gives the test key's passphrase.
func (b *bench) agreeing(dir string, args ...string) error {
	cmd := b.command(dir, b.steer, args...)
	tty, err := pty.Start(cmd)
	if err != nil {
		return err
	}
	defer tty.Close()
	var screen string
	for buf := make([]byte, 64<<10); err == nil; {
		var n int
		n, err = tty.Read(buf)
		screen += string(buf[:n])
		switch prompt := screen[strings.LastIndex(screen, "\n")+1:]; {
		case err != nil || !strings.HasSuffix(prompt, ": ") && !strings.HasSuffix(prompt, "] "):
		case strings.Contains(prompt, "?"):
			_, err = tty.WriteString("y\n")
		default:
			_, err = tty.WriteString("a test key\n")
		}
	}
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("%w: %s", err, screen)
	}
	return nil
}
