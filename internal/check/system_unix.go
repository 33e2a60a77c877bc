//go:build unix

package check

import (
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

// changeMark rests on the time of the last change, which no process can set.
func changeMark(path string) string {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return ""
	}
	return fmt.Sprint(stat.Ino, stat.Size, stat.Ctim.Nano())
}

// ownSession keeps a process out of the group that a client kills.
func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
