//go:build unix && !linux

package warden

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

func launch(mode Mode) (string, *syscall.SysProcAttr, error) {
	if mode != Watch {
		return "", nil, errors.ErrUnsupported
	}
	self, err := os.Executable()
	return self, &syscall.SysProcAttr{}, err
}

func (w *warden) prepare() ([]int, error) {
	w.gap("a process that leaves its process group and its parent can outlive the command")
	return nil, nil
}

func (w *warden) confine() error { return nil }

func processes() (all []process) {
	ps := exec.Command("/bin/ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "rss=")
	// The loop that reaps the command may reap ps too; its output is whole anyway.
	out, _ := ps.Output()
	for line := range strings.Lines(string(out)) {
		var p process
		if _, err := fmt.Sscan(line, &p.pid, &p.parent, &p.resident); err == nil && p.pid != ps.Process.Pid {
			p.resident *= 1024
			all = append(all, p)
		}
	}
	return all
}

func (p process) share() int64 { return p.resident }

// Listeners would list the sockets that listen on a TCP port; only Linux tells.
func Listeners(int) []uint64 { return nil }
