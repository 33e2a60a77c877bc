package e2e

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// sleepers is a script that leaves three processes behind, each hidden in
// another way, and a function that counts those alive.
func sleepers(t *testing.T) (script string, alive func() int) {
	mark := fmt.Sprintf("600.%d", rand.Uint32())
	pids := func() (found []int) {
		files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, file := range files {
			if line, _ := os.ReadFile(file); string(line) == "sleep\x00"+mark+"\x00" {
				pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
				found = append(found, pid)
			}
		}
		return found
	}
	t.Cleanup(func() {
		for _, pid := range pids() {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	})
	sleep := "sleep " + mark + " >/dev/null 2>&1"
	return "trap '' TERM HUP; " + sleep + " & setsid " + sleep + " & (setsid " + sleep + " &); ", func() int { return len(pids()) }
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatalf("waited a minute for %s", what)
		}
	}
}

// P10
func TestSandboxLeavesNoProcess(t *testing.T) {
	onEveryStage(t, oneFile, func(s *stage) {
		script, alive := sleepers(s.t)
		endings := map[string]syscall.Signal{"the command's exit": 0, "SIGKILL": syscall.SIGKILL}
		if s.uid == 0 {
			endings["SIGINT"] = syscall.SIGINT
		}
		for _, unconfined := range []bool{false, true} {
			for ending, signal := range endings {
				cmd := s.process("steer", "sandbox", fmt.Sprint("--unconfined=", unconfined), "sh", "-c", script+"read line")
				input, err := cmd.StdinPipe()
				must(s.t, err)
				must(s.t, cmd.Start())
				eventually(s.t, "the sleepers to start", func() bool { return alive() == 3 })
				if signal == 0 {
					must(s.t, input.Close())
				} else {
					must(s.t, syscall.Kill(-cmd.Process.Pid, signal)) // the whole group, as a terminal or a CI runner does
				}
				_, _ = cmd.Process.Wait()
				if signal == syscall.SIGKILL {
					eventually(s.t, "the sleepers to die with steer", func() bool { return alive() == 0 })
				} else if alive() > 0 {
					s.t.Fatalf("%d processes outlived %s (unconfined: %v)", alive(), ending, unconfined)
				}
				_ = input.Close()
			}
		}
		s.outside(script).exits(0)
		eventually(s.t, "the sleepers to outlive a bare shell", func() bool { return alive() == 3 })
	})
}

func TestSandboxCannotTouchOtherProcesses(t *testing.T) {
	onEveryStage(t, oneFile, func(s *stage) {
		other := s.process("sh", "-c", "echo ready; exec sleep 600")
		ready, err := other.StdoutPipe()
		must(s.t, err)
		must(s.t, other.Start())
		defer func() { _, _ = other.Process.Kill(), other.Wait() }()
		_, err = bufio.NewReader(ready).ReadString('\n')
		must(s.t, err)
		pid := strconv.Itoa(other.Process.Pid)
		s.refuses("cat /proc/" + pid + "/environ")
		s.refuses("cat /proc/" + pid + "/cwd/a.txt")
		if strings.Contains(s.steer("sandbox").stdout, "can signal") {
			s.t.Skip("this kernel's Landlock cannot hold signals in, and steer says so")
		}
		s.refuses("kill -CONT " + pid)
	})
}

func TestSandboxLimits(t *testing.T) {
	onEveryStage(t, oneFile, func(s *stage) {
		script, alive := sleepers(s.t)
		s.grant("sandbox:\n  limits: {time: 300ms}\n")
		var r struct {
			Exit     int
			TimedOut bool `json:"timed_out"`
			Limit    string
		}
		late := s.steer("sandbox", "--json", "sh", "-c", script+"trap 'exit 0' TERM; wait").says("limit on time (300ms)", "time: 600ms")
		if late.decode(&r); !r.TimedOut || r.Limit != "time" || r.Exit == 0 || late.code != r.Exit || alive() > 0 {
			late.fatalf("want a failure for time with no process left; %d are", alive())
		}

		s.grant("sandbox:\n  limits: {memory: 48MB, processes: 10, output: 4KB, time: 1m}\n")
		const many = "for i in 1 2 3 4 5 6 7 8 9 10 11 12; do sleep $T & done; wait"
		s.inside("actor hold 8 0.15").exits(0)
		s.inside("actor hold 64 600").exits(137).says("limit on memory (48MB)", "memory: 96MB")
		s.inside("T=600; "+many).exits(137).says("limit on processes (10)", "processes: 20")
		s.outside("actor hold 64 0; T=0; " + many).exits(0)
		s.inside("head -c 4096 /dev/zero").exits(0)
		if flood := s.inside("yes").says("limit on output (4KB)"); flood.code == 0 || len(flood.stdout) != 4096 {
			s.t.Errorf("a flood ended with %d after %d bytes", flood.code, len(flood.stdout))
		}
	})
}

func TestSandboxPassesTheTerminalButNotItsInput(t *testing.T) {
	onEveryStage(t, oneFile, func(s *stage) {
		onScreen := func(keys string, args ...string) result {
			cmd := s.process(args...)
			tty, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 31, Cols: 97})
			if os.IsPermission(err) {
				s.t.Skip("an outer sandbox allows no pseudo-terminal")
			}
			must(s.t, err)
			defer tty.Close()
			screen := bufio.NewReader(tty)
			first, _ := screen.ReadString('\n')
			_, _ = tty.WriteString(keys)
			rest, _ := io.ReadAll(screen)
			_ = cmd.Wait()
			return result{s.t, cmd.Args, cmd.ProcessState.ExitCode(), first + string(rest), ""}
		}
		s.write("../beside", "")
		onScreen("Ada\r", "steer", "sandbox", "sh", "-ec",
			`test -t 0 -a -t 1 -a -t 2; stty size; read name </dev/tty; echo "hello $name" >/dev/stderr; cat ../beside`).
			exits(1).says("31 97", "hello Ada", "beside be read")
		onScreen("\x03", "steer", "sandbox", "sh", "-c", `trap 'echo caught; exit 5' INT; echo ready; while :; do sleep 0.05; done`).exits(5).says("caught")

		if bare := onScreen("", "actor", "type"); bare.code != 0 {
			return // the kernel forbids it to this user anyway
		}
		onScreen("", "steer", "sandbox", "actor", "type").exits(1).says("not permitted")
		onScreen("", "sh", "-c", "steer sandbox actor type >/dev/null").exits(1).says("not permitted")
	})
}

func TestSandboxWithinSandbox(t *testing.T) {
	onEveryStage(t, oneFile, func(s *stage) {
		s.steer("memory", "init").exits(0)
		s.grant("sandbox:\n  env: [MODE=test]\n")
		s.inside("steer sandbox").exits(0).says("level: landlock")
		s.inside(`echo outer > "$HOME/note"; cat "$HOME/note"; steer sandbox sh -c 'echo inner >> a.txt'
			if steer sandbox cat "$HOME/note" || steer sandbox cp a.txt "$HOME/note"; then exit 9; fi; cat a.txt`).exits(0).says("outer", "inner", "Permission denied")
		if s.level == "full" {
			s.inside("steer sandbox actor call-self tcp 127.0.0.1:0").exits(0).says("served")
		} else {
			s.inside("steer sandbox").says("there is no network")
		}
	})
}

func TestSandboxWithoutLandlockRestsOnMounts(t *testing.T) {
	t.Parallel()
	s := newStage(t, oneFile, "full", 0)
	s.forbidden = "landlock"
	s.steer("sandbox").exits(0).says("mounts alone")
	s.inside("echo two > new").exits(0)
	s.refuses("echo two > ../beside")
	s.refuses("printf name > /proc/self/comm")
}

func TestNoSandboxIsRefusedUnlessAskedFor(t *testing.T) {
	t.Parallel()
	s := newStage(t, oneFile, "landlock", 0)
	s.forbidden = "namespaces landlock"
	s.steer("sandbox").exits(4)
	s.inside("echo ran").exits(4).says("no sandbox works here", "--unconfined", "user namespaces").neverSays("ran\n")
	s.steer("sandbox", "--unconfined", "--json", "touch", "../beside").exits(0).says(`"level":"unconfined"`)

	settings := filepath.Join(s.home, ".config/steer/settings.yaml")
	s.write(settings, "\ufeff# mine\r\nunconfined: true\r\n")
	s.inside("cat ../beside").exits(0).says("ran unconfined")
	s.write(settings, "unconfined: false\n")
	s.inside("true").exits(4)
	s.write(settings, "unconfind: true\n")
	s.inside("true").exits(2).says(settings, "unconfind")
}
