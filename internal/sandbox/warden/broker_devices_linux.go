package warden

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// The whole machine shares /dev/shm and /dev/pts, so the command gets only the
// entries that it made itself.

const sharedMemory = "/dev/shm"

// claim makes an entry of /dev/shm the command's, if it is new.
func (b *broker) claim(path string) {
	if _, err := os.Lstat(path); errors.Is(err, os.ErrNotExist) {
		b.shared.Store(path, true)
	}
}

func (b *broker) removeShared() {
	for path := range b.shared.Range {
		_ = os.Remove(path.(string)) // most are gone already
	}
}

// openTerminal opens a new pseudo-terminal, or the other end of one. That end is
// reached by a handle, which dies with it, since its number is soon used again.
func (r *request) openTerminal(path string, flags int) error {
	handle, own := r.terminals.Load(path)
	if own {
		path = fdPath(int(handle.(*os.File).Fd()))
	} else if path != "/dev/ptmx" {
		return errLeave
	}
	fd, err := unix.Open(path, flags&(unix.O_ACCMODE|unix.O_NONBLOCK)|unix.O_CLOEXEC|unix.O_NOCTTY, 0)
	if err != nil {
		return err
	}
	if number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN); err == nil {
		other := "/dev/pts/" + strconv.Itoa(int(number))
		if handle, err := os.OpenFile(other, unix.O_PATH, 0); err == nil {
			r.terminals.Store(other, handle)
		}
	}
	return r.give(fd, uint32(flags&unix.O_CLOEXEC))
}
