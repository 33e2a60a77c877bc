//go:build unix

package recall

import (
	"os"

	"golang.org/x/sys/unix"
)

// mapFile returns a file's bytes, which last until release; none if it cannot be read.
func mapFile(root *os.Root, name string) (data []byte, release func()) {
	f, err := root.Open(name)
	if err != nil {
		return nil, func() {}
	}
	defer f.Close()
	info, err := f.Stat()
	if err == nil {
		data, err = unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	}
	if err != nil {
		return nil, func() {}
	}
	return data, func() { _ = unix.Munmap(data) }
}
