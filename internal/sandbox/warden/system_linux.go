package warden

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// nobody is who root becomes inside: many programs refuse to run as root, and
// this is the one other id that every system has a name for.
const nobody = 65534

func launch(mode Mode) (string, *syscall.SysProcAttr, error) {
	attr := &syscall.SysProcAttr{}
	if mode == Namespaces {
		uid, gid := os.Geteuid(), os.Getegid()
		attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: cmp.Or(uid, nobody), HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: cmp.Or(gid, nobody), HostID: gid, Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_DAC_OVERRIDE}
	}
	return "/proc/self/exe", attr, nil
}

// prepare does what concerns the whole process, and returns the listeners to
// hand to steer.
func (w *warden) prepare() ([]int, error) {
	// Orphans must come to this process, however they detach.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil || w.mode == Watch {
		return nil, os.NewSyscallError("prctl", err)
	}
	// A descriptor that steer inherited would be a way out.
	if err := unix.CloseRange(controlFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return nil, unsupported{fmt.Errorf("the kernel is too old: close_range: %w", err)}
	}
	if w.mode == InPlace {
		return nil, os.MkdirAll(w.Home, 0o700)
	}
	if err := w.buildRoot(); err != nil {
		return nil, err
	}
	return listenOnLoopback(w.Ports)
}

// confine binds the calling thread, and then tries what must now be refused.
func (w *warden) confine() error {
	if w.mode == Watch {
		return nil
	}
	abi := landlockVersion()
	if w.mode == InPlace && abi < landlockTruncates {
		return unsupported{errors.New("the kernel lacks Landlock, or is older than 6.2")}
	}
	var noCapabilities [2]unix.CapUserData
	if err := errors.Join(
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &noCapabilities[0]),
	); err != nil {
		return unsupported{fmt.Errorf("giving up privileges: %w", err)}
	}
	brokered, err := w.filterCalls(abi)
	if err != nil {
		return unsupported{fmt.Errorf("seccomp: %w", err)}
	}
	if abi < landlockRenames {
		w.gap("the kernel's Landlock is missing or too old, so mounts alone guard the files")
	} else if err := w.restrictFiles(abi, brokered); err != nil {
		return fmt.Errorf("setting up Landlock: %w", err)
	}

	if !w.filesAreGuarded(abi) {
		return unsupported{errors.New("the kernel accepted the file rules but does not enforce them")}
	}
	// Without the filter this is EBADF.
	if err := unix.IoctlSetInt(-1, unix.TIOCSTI, 0); !errors.Is(err, unix.EPERM) {
		return unsupported{errors.New("the kernel accepted the seccomp filter but does not enforce it")}
	}
	// This thread shares the command's domain, and its memory with threads that do not.
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
}

// filesAreGuarded tries harmless calls, each of which only one guard refuses
// with the error that is looked for.
func (w *warden) filesAreGuarded(abi int) bool {
	if w.mode == InPlace {
		_, err := os.ReadDir("/") // which a policy may grant, as an outer sandbox may make /proc read-only
		return errors.Is(err, unix.EACCES) || errors.Is(os.WriteFile("/proc/self/comm", nil, 0), unix.EACCES)
	}
	landlocked := abi >= landlockRenames && !w.Nesting
	return errors.Is(unix.Mkdir("/probe", 0), unix.EROFS) &&
		(!landlocked || errors.Is(unix.Mknod("/dev/shm/probe", unix.S_IFBLK, 1), unix.EACCES))
}

func listenOnLoopback(ports []int) (listeners []int, err error) {
	listen := func(family int, address unix.Sockaddr) error {
		fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err == nil && len(listeners) == 0 {
			lo, _ := unix.NewIfreq("lo") // fails only on a long name
			lo.SetUint16(unix.IFF_UP)
			err = unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, lo)
		}
		if err == nil {
			err = errors.Join(unix.Bind(fd, address), unix.Listen(fd, unix.SOMAXCONN))
		}
		if err == nil {
			listeners = append(listeners, fd)
		}
		return err
	}
	for _, port := range ports {
		if err := listen(unix.AF_INET, &unix.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}); err != nil {
			return nil, unsupported{fmt.Errorf("listening on port %d of a new loopback: %w", port, err)}
		}
		// Some clients try only ::1 for localhost; some machines have no IPv6.
		_ = listen(unix.AF_INET6, &unix.SockaddrInet6{Port: port, Addr: [16]byte{15: 1}})
	}
	return listeners, nil
}

func processes() (all []process) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		// The fields follow a name in brackets, which may hold anything.
		stat, _ := os.ReadFile("/proc/" + name + "/stat")
		if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > 21 {
			parent, _ := strconv.Atoi(fields[1])
			pages, _ := strconv.ParseInt(fields[21], 10, 64)
			all = append(all, process{pid, parent, pages * int64(os.Getpagesize())})
		}
	}
	return all
}

// share is p's part of the memory that no file backs.
func (p process) share() int64 {
	sizes, err := os.ReadFile(procPath(p.pid, "smaps_rollup"))
	if errors.Is(err, os.ErrPermission) {
		return p.resident
	}
	return 1024 * (procField(sizes, "Pss_Anon", 10) + procField(sizes, "Pss_Shmem", 10))
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// procField reads the number from a line such as "Tgid:  12", or returns 0.
func procField(file []byte, name string, base int) int64 {
	_, rest, _ := strings.Cut(string(file), "\n"+name+":")
	for word := range strings.FieldsSeq(rest) {
		n, _ := strconv.ParseInt(word, base, 64)
		return n
	}
	return 0
}

// MachineMemory returns the size of this machine's memory, or 0 if it is unknown.
func MachineMemory() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)
	return int64(info.Totalram) * int64(info.Unit)
}
