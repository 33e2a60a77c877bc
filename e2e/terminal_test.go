package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"steersman/internal/cli"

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
	r := w.answering(cmd, func(unread string) (answer string, ok bool) {
		if ok = len(dialogue) > 0 && strings.Contains(unread, dialogue[0]); ok {
			answer, dialogue = dialogue[1], dialogue[2:]
		}
		return answer, ok
	})
	return r, dialogue
}

// agreeing is a person who says yes to every question, and gives the passphrase.
func (w *world) agreeing(cmd *exec.Cmd) result {
	w.t.Helper()
	return w.answering(cmd, func(unread string) (string, bool) {
		prompt := unread[strings.LastIndex(unread, "\n")+1:]
		if strings.Contains(prompt, "?") {
			return "y", strings.HasSuffix(prompt, "] ") || strings.HasSuffix(prompt, ": ")
		}
		return passphrase, strings.HasSuffix(prompt, ": ") && (strings.Contains(prompt, "assphrase") || strings.Contains(prompt, "again"))
	})
}

// answering runs cmd on a pseudo-terminal, and types what reply makes of the text since its last answer.
func (w *world) answering(cmd *exec.Cmd, reply func(unread string) (string, bool)) result {
	w.t.Helper()
	tty, err := pty.Start(cmd)
	must(w.t, err)
	defer func() { _ = tty.Close() }()
	// Only a hung test gets this far.
	watchdog := time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() })
	defer watchdog.Stop()

	var screen string
	buf := make([]byte, 4096)
	for seen := 0; err == nil; {
		var n int
		n, err = tty.Read(buf)
		screen += string(buf[:n])
		if answer, ok := reply(screen[seen:]); ok {
			_, err = tty.WriteString(answer + "\n")
			seen = len(screen)
		}
	}
	_ = cmd.Wait() // the exit code is in the result
	return result{w.t, cmd.Args, cmd.ProcessState.ExitCode(), strings.ReplaceAll(screen, "\r\n", "\n"), ""}
}

func TestHelpAndBadUsage(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	help := w.atTerminal(nil, "--help").exits(0).says("Exit codes")
	if lines := strings.Split(help.stdout, "\n"); len(lines) > 24 || slices.ContainsFunc(lines, func(l string) bool { return len(l) > 80 }) {
		help.fatalf("does not fit a screen")
	}
	for _, c := range cli.Commands().Commands() {
		if !c.Hidden {
			help.says(" " + c.Name())
			w.steer(c.Name(), "--help").exits(0).says("Usage:\n  steer " + c.Name())
		}
	}
	w.steer("no-such-command").exits(2).says("no-such-command", "steer --help")
}
