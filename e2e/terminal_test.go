package e2e

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
)

// atTerminal runs steer on a pseudo-terminal. The dialogue alternates what the
// person waits to see and what they then type.
func (w *world) atTerminal(dialogue []string, args ...string) result {
	w.t.Helper()
	r, left := w.converse(w.command(binary, args...), dialogue)
	if len(left) > 0 {
		r.fatalf("never asked %q", left[0])
	}
	return r
}

// converse also returns the part of the dialogue that was not reached.
func (w *world) converse(cmd *exec.Cmd, dialogue []string) (result, []string) {
	w.t.Helper()
	tty, err := pty.Start(cmd)
	must(w.t, err)
	defer func() { _ = tty.Close() }()
	// Only a hung test gets this far.
	watchdog := time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() })
	defer watchdog.Stop()

	var screen string
	buf := make([]byte, 4096)
	for seen := 0; ; {
		n, err := tty.Read(buf)
		screen += string(buf[:n])
		if len(dialogue) > 0 && strings.Contains(screen[seen:], dialogue[0]) {
			_, err = tty.WriteString(dialogue[1] + "\n")
			dialogue, seen = dialogue[2:], len(screen)
		}
		if err != nil {
			break
		}
	}
	_ = cmd.Wait() // the exit code is in the result
	return result{w.t, cmd.Args, cmd.ProcessState.ExitCode(), strings.ReplaceAll(screen, "\r\n", "\n"), ""}, dialogue
}

func TestHelpAndBadUsage(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.atTerminal(nil, "--help").exits(0).says("Exit codes")
	w.steer("no-such-command").exits(2).says("no-such-command", "steer --help")
}
