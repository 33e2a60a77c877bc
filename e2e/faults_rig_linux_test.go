package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This rig stops a process at each of its file system calls, with seccomp.
// strace counts calls for each thread apart, so it cannot pick a Go program's nth.

// fileCall describes a system call whose first argument is a descriptor.
type fileCall struct {
	name    string
	byName  bool // the second argument is a path, from that descriptor
	changes bool
	grows   bool // a full disk refuses it
}

var fileCalls = map[int32]fileCall{
	unix.SYS_OPENAT: {name: "open", byName: true}, unix.SYS_NEWFSTATAT: {name: "stat", byName: true},
	unix.SYS_READLINKAT: {name: "readlink", byName: true}, unix.SYS_FSTAT: {name: "fstat"},
	unix.SYS_READ: {name: "read"}, unix.SYS_PREAD64: {name: "read"}, unix.SYS_GETDENTS64: {name: "list"}, unix.SYS_FLOCK: {name: "lock"},

	unix.SYS_WRITE: {"write", false, true, true}, unix.SYS_PWRITE64: {"write", false, true, true},
	unix.SYS_FSYNC: {"sync", false, true, true}, unix.SYS_FDATASYNC: {"sync", false, true, true},
	unix.SYS_MKDIRAT: {"mkdir", true, true, true}, unix.SYS_LINKAT: {"link", true, true, true},
	unix.SYS_FTRUNCATE: {"truncate", false, true, false}, unix.SYS_FCHMOD: {"chmod", false, true, false},
	unix.SYS_RENAMEAT: {"rename", true, true, false}, unix.SYS_RENAMEAT2: {"rename", true, true, false},
	unix.SYS_UNLINKAT: {"remove", true, true, false},
}

// stoppedCall is a call on a file of the test's own, about to be made.
type stoppedCall struct {
	fileCall
	path  string
	steer int  // its process
	own   bool // steer itself makes it, and not a child
}

// The test binary, run under the name stopper, hands its calls to the socket on descriptor 3 and becomes steer.
func init() {
	if filepath.Base(os.Args[0]) == "stopper" {
		runtime.LockOSThread()
		fmt.Fprintln(os.Stderr, "stopper:", becomeStopped(os.Args[1:]))
		os.Exit(125)
	}
}

func becomeStopped(command []string) error {
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}}
	for number := range fileCalls {
		filter = append(filter, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: uint32(number), Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW})
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	// Without the second flag, one of Go's signals would have a call made, and counted, twice.
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
		uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})))
	if errno != 0 {
		return errno
	}
	if err := errors.Join(unix.Sendmsg(3, []byte{0}, unix.UnixRights(int(listener)), nil, 0), unix.Close(3)); err != nil {
		return err
	}
	return syscall.Exec(command[0], command, os.Environ())
}

// stopped prepares steer so that decide sees each call on a file of this world, and returns its
// error, or 0 to let it through. After the command, wait waits for its children too.
func (w *world) stopped(decide func(stoppedCall) unix.Errno, args ...string) (cmd *exec.Cmd, wait func()) {
	w.t.Helper()
	self, err := os.Executable()
	must(w.t, err)
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must(w.t, err)
	must(w.t, unix.SetsockoptInt(ends[0], unix.SOL_SOCKET, unix.SO_PASSCRED, 1))
	cmd = w.command(self, append([]string{binary}, args...)...)
	cmd.Args[0], cmd.ExtraFiles = "stopper", []*os.File{os.NewFile(uintptr(ends[1]), "stopper")}
	done := make(chan error)
	go func() { done <- errors.Join(answerCalls(ends[0], filepath.Dir(w.home), decide), unix.Close(ends[0])) }()
	return cmd, func() {
		w.t.Helper()
		must(w.t, errors.Join(cmd.ExtraFiles[0].Close(), <-done))
	}
}

func answerCalls(socket int, under string, decide func(stoppedCall) unix.Errno) error {
	control := make([]byte, 128)
	_, n, _, _, err := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	messages, _ := unix.ParseSocketControlMessage(control[:n])
	if len(messages) != 2 {
		return errors.Join(errors.New("the stopper sent no listener"), err)
	}
	sender, _ := unix.ParseUnixCredentials(&messages[0])
	rights, _ := unix.ParseUnixRights(&messages[1])
	steer, listener := int(sender.Pid), rights[0]
	defer unix.Close(listener)
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); err != nil {
			continue
		} else if ready[0].Revents&unix.POLLIN == 0 {
			return nil // the last process has gone
		}
		var asked struct { // struct seccomp_notif
			id            uint64
			thread, flags uint32
			number        int32
			arch          uint32
			address       uint64
			args          [6]uint64
		}
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&asked))); errno != 0 {
			continue
		}
		answer := struct { // struct seccomp_notif_resp
			id, value uint64
			errno     int32
			flags     uint32
		}{id: asked.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		call := stoppedCall{fileCall: fileCalls[asked.number], steer: steer}
		if call.name == "open" && asked.args[2]&(unix.O_CREAT|unix.O_TRUNC) != 0 {
			call.fileCall = fileCall{"create", true, true, true}
		}
		if call.path = pathOfCall(int(asked.thread), call.byName, asked.args); strings.HasPrefix(call.path, under+"/") {
			call.path, call.own = call.path[len(under)+1:], unix.Tgkill(steer, int(asked.thread), 0) == nil
			if errno := decide(call); errno != 0 {
				answer.errno, answer.flags = -int32(errno), 0
			}
		}
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&answer))) // fails if it was killed
	}
}

func pathOfCall(thread int, byName bool, args [6]uint64) string {
	link := fmt.Sprintf("/proc/%d/fd/%d", thread, int32(args[0]))
	if int32(args[0]) == unix.AT_FDCWD {
		link = fmt.Sprintf("/proc/%d/cwd", thread)
	}
	path, _ := os.Readlink(link)
	if !byName {
		return path
	}
	name := make([]byte, 1024)
	_, _ = unix.ProcessVMReadv(thread, []unix.Iovec{{Base: &name[0], Len: uint64(len(name))}}, []unix.RemoteIovec{{Base: uintptr(args[1]), Len: len(name)}}, 0)
	name, _, _ = bytes.Cut(name, []byte{0})
	if filepath.IsAbs(string(name)) {
		return string(name)
	}
	return filepath.Join(path, string(name))
}
