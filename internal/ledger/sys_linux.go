package ledger

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// SyncData waits until f's bytes and length are on disk, though not its times.
func SyncData(f *os.File) error { return os.NewSyscallError("fdatasync", unix.Fdatasync(int(f.Fd()))) }

// monotonic reads the clock that leases are timed by.
func monotonic() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // every kernel has it
	return time.Duration(now.Nano())
}

func alive(pid int) bool { return pid > 0 && !errors.Is(unix.Kill(pid, 0), unix.ESRCH) }
