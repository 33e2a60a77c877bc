package warden

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// broker stands in for namespaces. The kernel stops a call that the filter
// marks; the broker copies its arguments, judges the copy, and makes the call
// itself, so the command cannot change an argument once it is judged.
type broker struct {
	*warden
	listener int
	folded   View     // the view in small letters, for file systems that ignore case
	sockets  sync.Map // the inodes and abstract names of the sockets on which the command listens

	shared    sync.Map // the files that the command made in /dev/shm
	terminals sync.Map // a handle on each pseudo-terminal that it made, by path

	guarded       bool
	copiesSockets bool
}

func newBroker(w *warden, listener int) *broker {
	b := &broker{warden: w, listener: listener, guarded: w.View.guarded(), copiesSockets: canCopySockets()}
	if !b.copiesSockets {
		w.gap("pidfd_getfd is forbidden, so a program that races the check of an address can connect anywhere, and servers can be reached from outside")
	}
	for _, r := range w.View {
		r.Path = strings.ToLower(r.Path)
		b.folded = b.folded.With(r)
	}
	return b
}

// guarded reports whether a writable folder has parts that are not.
func (v View) guarded() bool {
	return slices.ContainsFunc(v, func(r Rule) bool { return r.Access == Write && v.Narrows(r.Path, Write) })
}

type args [6]uint64

// here is AT_FDCWD as an argument.
const here = uint64(1<<32 + unix.AT_FDCWD)

// notification is struct seccomp_notif.
type notification struct {
	id         uint64
	pid, flags uint32
	call       int32
	arch       uint32
	address    uint64
	args       args
}

// request is one stopped call.
type request struct {
	*broker
	id     uint64
	pid    int // of the calling thread
	opened []int
	result int64
	needed bool // only the broker can make the call
}

// errLeave lets the kernel make the call, under Landlock's rules.
var errLeave = errors.New("left to the kernel")

func (b *broker) serve() {
	// Where the kernel can, the caller hands its processor straight over.
	_ = unix.IoctlSetInt(b.listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		var n notification
		switch err := b.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)); {
		case err == nil:
			go b.answer(n) // connecting, or opening a named pipe, may wait for another call
		case errors.Is(err, unix.EINTR):
		default:
			// The caller died while it waited, or was the last.
			state := []unix.PollFd{{Fd: int32(b.listener)}}
			if _, _ = unix.Poll(state, 0); state[0].Revents != 0 {
				return
			}
		}
	}
}

func (b *broker) ioctl(op uint, arg unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(b.listener), uintptr(op), uintptr(arg)); errno != 0 {
		return errno
	}
	return nil
}

func (b *broker) answer(n notification) {
	r := &request{broker: b, id: n.id, pid: int(n.pid)}
	err := r.perform(modern(int(n.call), n.args))
	for _, fd := range r.opened {
		_ = unix.Close(fd)
	}
	response := struct { // struct seccomp_notif_resp
		id    uint64
		value int64
		errno int32
		flags uint32
	}{id: n.id, value: r.result}
	switch errno, isErrno := errors.AsType[unix.Errno](err); {
	case errors.Is(err, errLeave):
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case isErrno:
		response.errno = -int32(errno)
	case err != nil:
		response.errno = -int32(unix.EACCES)
	}
	_ = b.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response)) // fails if the caller has died
}

// give ends the call with fd as its result. The broker's copy is closed before
// the caller goes on, because a file that is open for writing cannot be run.
func (r *request) give(fd int, flags uint32) error {
	add := struct { // struct seccomp_notif_addfd
		id                            uint64
		flags, source, to, fileStatus uint32
	}{id: r.id, source: uint32(fd), fileStatus: flags}
	theirs, errno := uintptr(0), unix.EINTR
	for errno == unix.EINTR {
		theirs, _, errno = unix.Syscall(unix.SYS_IOCTL, uintptr(r.listener), unix.SECCOMP_IOCTL_NOTIF_ADDFD, uintptr(unsafe.Pointer(&add)))
	}
	_ = unix.Close(fd)
	if errno != 0 {
		return errno
	}
	r.result = int64(theirs)
	return nil
}

// keep closes fd when the request is answered.
func (r *request) keep(fd int, err error) (int, error) {
	if err == nil {
		r.opened = append(r.opened, fd)
	}
	return fd, err
}

// read copies up to size bytes of the caller's memory.
func (r *request) read(address uint64, size int) ([]byte, error) {
	buf := make([]byte, size)
	local := []unix.Iovec{{Base: unsafe.SliceData(buf)}}
	local[0].SetLen(size)
	n, err := unix.ProcessVMReadv(r.pid, local, []unix.RemoteIovec{{Base: uintptr(address), Len: size}}, 0)
	if err != nil {
		return nil, err
	}
	// If the caller still waits, its id has not passed to another process.
	return buf[:n], r.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&r.id))
}

func (r *request) text(address uint64) (string, error) {
	buf, err := r.read(address, unix.PathMax)
	s, _, ended := bytes.Cut(buf, []byte{0})
	if err == nil && !ended {
		err = unix.ENAMETOOLONG
	}
	return string(s), err
}

// status reads a number from the caller's status file.
func (r *request) status(name string, base int) int {
	status, _ := os.ReadFile(procPath(r.pid, "status"))
	return int(procField(status, name, base))
}
