package chip

import (
	"io/fs"
	"syscall"
)

// changed returns the time of a file's last change that no program can set.
func changed(info fs.FileInfo) int64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ctim.Nano()
	}
	return 0
}
