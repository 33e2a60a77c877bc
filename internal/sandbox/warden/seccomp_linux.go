package warden

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// filter is a seccomp program. Its first rule that matches a call decides.
type filter []unix.SockFilter

// test holds if the low half of an argument, under a mask, is the value or,
// when differs is set, is not.
type test struct {
	arg, mask, value uint32
	differs          bool
}

func is(arg int, value uint32) test    { return test{uint32(arg), ^uint32(0), value, false} }
func isNot(arg int, value uint32) test { return test{uint32(arg), ^uint32(0), value, true} }
func hasAny(arg int, bits uint32) test { return test{uint32(arg), bits, 0, true} }

func socketType(kind uint32) test { return test{1, 0xf, kind, false} }

const (
	allow = unix.SECCOMP_RET_ALLOW
	ask   = unix.SECCOMP_RET_USER_NOTIF
)

func fail(errno unix.Errno) uint32 { return unix.SECCOMP_RET_ERRNO | uint32(errno) }

const (
	load    = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
	mask    = unix.BPF_ALU | unix.BPF_AND | unix.BPF_K
	ifEqual = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
	ifAbove = unix.BPF_JMP | unix.BPF_JGT | unix.BPF_K
	decide  = unix.BPF_RET | unix.BPF_K

	// Offsets in struct seccomp_data.
	numberAt, archAt, argsAt = 0, 4, 16
)

// newFilter refuses the calls of other architectures, and those newer than the
// ones considered here; programs fall back from both as on an older kernel.
func newFilter(arch uint32) filter {
	return filter{
		{Code: load, K: archAt},
		{Code: ifEqual, K: arch, Jf: 2},
		{Code: load, K: numberAt},
		{Code: ifAbove, K: unix.SYS_MSEAL, Jf: 1},
		{Code: decide, K: fail(unix.ENOSYS)},
	}
}

// on adds a rule. Each rule finds the call's number loaded, and leaves it so.
func (f *filter) on(call int, action uint32, tests ...test) {
	var body filter
	for i, t := range tests {
		jump := unix.SockFilter{Code: ifEqual, K: t.value, Jf: uint8(3*(len(tests)-1-i) + 1)}
		if t.differs {
			jump.Jt, jump.Jf = jump.Jf, 0
		}
		body = append(body, unix.SockFilter{Code: load, K: argsAt + 8*t.arg}, unix.SockFilter{Code: mask, K: t.mask}, jump)
	}
	body = append(body, unix.SockFilter{Code: decide, K: action})
	if len(tests) > 0 {
		body = append(body, unix.SockFilter{Code: load, K: numberAt})
	}
	*f = append(append(*f, unix.SockFilter{Code: ifEqual, K: uint32(call), Jf: uint8(len(body))}), body...)
}

func (f *filter) onEach(action uint32, calls ...int) {
	for _, call := range calls {
		f.on(call, action)
	}
}

// install binds the calling thread, and returns what the flags ask for.
func (f filter) install(flags uintptr) (int, error) {
	f = append(f, unix.SockFilter{Code: decide, K: allow})
	program := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	// Older kernels would otherwise turn on a slow guard against speculation.
	flags |= unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, errno
	}
	return int(fd), nil
}

// filterCalls binds the calling thread, and reports whether a broker serves it.
func (w *warden) filterCalls(abi int) (brokered bool, err error) {
	arch, ok := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !ok {
		return false, fmt.Errorf("steer has no filter for %s", runtime.GOARCH)
	}
	f := newFilter(arch)
	f.closeKernel()
	if !w.Nesting { // otherwise the kernel locks the view's mounts against the command's namespaces
		f.onEach(fail(unix.EPERM), unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_OPEN_TREE,
			unix.SYS_MOVE_MOUNT, unix.SYS_FSOPEN, unix.SYS_FSPICK, unix.SYS_MOUNT_SETATTR)
	}
	if w.mode == Namespaces {
		_, err := f.install(0)
		return false, err
	}
	f.closeHost(abi)
	w.gap("other processes' command lines and shared memory, and the names and sizes of hidden files, can be seen")
	w.gap("UDP cannot be used, nor /tmp in place of $TMPDIR")

	served := slices.Clone(f)
	served.askBroker(w.View)
	listener, err := served.install(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if err == nil {
		b := newBroker(w, listener)
		w.tidy = b.removeShared
		go b.serve()
		return true, nil
	}
	if !errors.Is(err, unix.EBUSY) {
		return false, err
	}
	// A process can have one broker, and an outer sandbox has taken the place.
	w.gap("there is no network, not even loopback")
	w.gap("only the outer sandbox guards its own checkout against changes, and any file's mode and times")
	f.on(unix.SYS_SOCKET, fail(unix.EACCES), is(0, unix.AF_INET))
	f.on(unix.SYS_SOCKET, fail(unix.EACCES), is(0, unix.AF_INET6))
	f.on(unix.SYS_CONNECT, fail(unix.EACCES))
	_, err = f.install(0)
	return false, err
}

// closeKernel refuses what no namespace or file rule would contain.
func (f *filter) closeKernel() {
	// io_uring makes calls that no filter sees; key rings hold credentials.
	f.onEach(fail(unix.ENOSYS), unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER,
		unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY)
	f.onEach(fail(unix.EPERM), unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG)
	f.on(unix.SYS_IOCTL, fail(unix.EPERM), is(1, unix.TIOCSTI))
	f.on(unix.SYS_IOCTL, fail(unix.EPERM), is(1, unix.TIOCLINUX))
	f.on(unix.SYS_SOCKET, fail(unix.EAFNOSUPPORT), isNot(0, unix.AF_UNIX), isNot(0, unix.AF_INET), isNot(0, unix.AF_INET6), isNot(0, unix.AF_NETLINK))
}

// closeHost refuses the ways to the host that namespaces would have closed,
// and that neither Landlock nor the broker can judge.
func (f *filter) closeHost(abi int) {
	// Only plain TCP is left, for which every peer passes through connect.
	for _, family := range []uint32{unix.AF_INET, unix.AF_INET6} {
		notStream := socketType(unix.SOCK_STREAM)
		notStream.differs = true
		f.on(unix.SYS_SOCKET, fail(unix.EACCES), is(0, family), notStream)
		f.on(unix.SYS_SOCKET, fail(unix.EPROTONOSUPPORT), is(0, family), isNot(2, 0), isNot(2, unix.IPPROTO_TCP))
	}
	f.on(unix.SYS_SOCKET, fail(unix.EPROTONOSUPPORT), is(0, unix.AF_NETLINK), isNot(2, unix.NETLINK_ROUTE))
	f.on(unix.SYS_SENDTO, fail(unix.EOPNOTSUPP), hasAny(3, unix.MSG_FASTOPEN))
	f.on(unix.SYS_SENDMSG, fail(unix.EOPNOTSUPP), hasAny(2, unix.MSG_FASTOPEN))
	f.on(unix.SYS_SENDMMSG, fail(unix.EOPNOTSUPP), hasAny(3, unix.MSG_FASTOPEN))
	if abi < landlockSockets {
		for _, kind := range []uint32{unix.SOCK_DGRAM, unix.SOCK_RAW} {
			f.on(unix.SYS_SOCKET, fail(unix.EACCES), is(0, unix.AF_UNIX), socketType(kind))
			f.on(unix.SYS_SOCKETPAIR, fail(unix.EACCES), socketType(kind))
		}
	}

	f.onEach(fail(unix.EOPNOTSUPP), unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR,
		unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR)
	f.onEach(fail(unix.ENOSYS), oldTimeCalls...)
	const setFileAttributes = 0x401c5820 // FS_IOC_FSSETXATTR
	f.on(unix.SYS_IOCTL, fail(unix.EPERM), is(1, unix.FS_IOC_SETFLAGS))
	f.on(unix.SYS_IOCTL, fail(unix.EPERM), is(1, setFileAttributes))
	f.on(unix.SYS_PRLIMIT64, fail(unix.EPERM), isNot(0, 0))

	// For a moment after the command starts, this thread is in its domain, so
	// Landlock would let a signal through it to the warden.
	for _, call := range []int{unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_PIDFD_OPEN} {
		f.on(call, fail(unix.EPERM), is(0, uint32(unix.Gettid())))
	}
	for _, call := range []int{unix.SYS_TGKILL, unix.SYS_RT_TGSIGQUEUEINFO} {
		f.on(call, fail(unix.EPERM), is(0, uint32(os.Getpid())))
	}
}

const writingFlags = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC

// askBroker hands over the calls that Landlock cannot judge: those on
// addresses, file attributes and the shared parts of /dev and, if a writable
// folder has read-only parts, all changes to files.
func (f *filter) askBroker(view View) {
	calls := []int{unix.SYS_CONNECT, unix.SYS_LISTEN, unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2,
		unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT, unix.SYS_OPENAT, unix.SYS_LINKAT, unix.SYS_UNLINKAT}
	if view.guarded() {
		f.on(unix.SYS_OPENAT2, fail(unix.ENOSYS))
		calls = append(calls, unix.SYS_MKDIRAT, unix.SYS_MKNODAT, unix.SYS_RENAMEAT2, unix.SYS_SYMLINKAT, unix.SYS_TRUNCATE)
	}
	for number := range unix.SYS_MSEAL {
		switch call, _ := modern(number, args{}); {
		case !slices.Contains(calls, call):
		case number == unix.SYS_OPENAT:
			f.on(number, ask, hasAny(2, writingFlags))
		case number == oldOpen:
			f.on(number, ask, hasAny(1, writingFlags))
		default:
			f.on(number, ask)
		}
	}
}
