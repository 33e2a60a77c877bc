package warden

import "golang.org/x/sys/unix"

// MachineMemory returns the size of this machine's memory, or 0 if it is unknown.
func MachineMemory() int64 {
	size, _ := unix.SysctlUint64("hw.memsize")
	return int64(size)
}
