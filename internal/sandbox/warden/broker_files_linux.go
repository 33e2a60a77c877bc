package warden

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// perform makes a call for the command, if the view allows it. A change to
// files that it does not allow is left to Landlock, which refuses it with the
// error that the kernel would give first.
func (r *request) perform(call int, a args) error {
	if call == unix.SYS_OPENAT || call == unix.SYS_LINKAT || call == unix.SYS_UNLINKAT {
		path, _ := r.text(a[1])
		if call == unix.SYS_OPENAT && (path == "/dev/ptmx" || Within(path, "/dev/pts")) {
			return r.openTerminal(path, int(a[2]))
		}
		if !r.guarded && !Within(path, sharedMemory) {
			return errLeave
		}
	}
	switch call {
	case unix.SYS_CONNECT:
		return r.connect(a)
	case unix.SYS_LISTEN:
		return r.listen(a)
	case unix.SYS_OPENAT:
		return r.open(a[0], a[1], int(a[2]), a[3])
	case unix.SYS_TRUNCATE:
		fd, err := r.fileAt(here, a[0], 0)
		if err != nil || !r.needed {
			return errLeave
		}
		return unix.Truncate(fdPath(fd), int64(a[1]))
	case unix.SYS_MKDIRAT:
		return r.change(a[0], a[1], func(dir int, name string) error { return unix.Mkdirat(dir, name, r.mode(a[2])) })
	case unix.SYS_MKNODAT:
		kind := uint32(a[2]) & unix.S_IFMT
		if kind == unix.S_IFCHR || kind == unix.S_IFBLK {
			return unix.EPERM
		}
		return r.change(a[0], a[1], func(dir int, name string) error { return unix.Mknodat(dir, name, kind|r.mode(a[2]), 0) })
	case unix.SYS_UNLINKAT:
		return r.change(a[0], a[1], func(dir int, name string) error { return unix.Unlinkat(dir, name, int(a[2])) })
	case unix.SYS_SYMLINKAT:
		target, err := r.text(a[0])
		return r.change(a[1], a[2], func(dir int, name string) error {
			if err != nil {
				return err
			}
			return unix.Symlinkat(target, dir, name)
		})
	case unix.SYS_RENAMEAT2:
		from, old, ok := r.entry(a[0], a[1])
		if !ok {
			return errLeave
		}
		return r.change(a[2], a[3], func(to int, name string) error {
			return unix.Renameat2(from, old, to, name, uint(a[4])&^unix.RENAME_WHITEOUT)
		})
	case unix.SYS_LINKAT:
		flags := a[4] & unix.AT_EMPTY_PATH
		if a[4]&unix.AT_SYMLINK_FOLLOW == 0 {
			flags |= unix.AT_SYMLINK_NOFOLLOW
		}
		fd, err := r.fileAt(a[0], a[1], flags)
		if errors.Is(err, unix.EACCES) {
			return unix.EXDEV // on which programs copy instead
		} else if err != nil {
			return errLeave
		}
		return r.change(a[2], a[3], func(dir int, name string) error {
			return unix.Linkat(unix.AT_FDCWD, fdPath(fd), dir, name, unix.AT_SYMLINK_FOLLOW)
		})
	}
	return r.setAttribute(call, a)
}

// setAttribute makes the calls that Landlock does not see, so it leaves none to it.
func (r *request) setAttribute(call int, a args) error {
	dir, path, flags := a[0], a[1], a[3]
	switch call {
	case unix.SYS_FCHMOD, unix.SYS_FCHOWN:
		path, flags, a = 0, unix.AT_EMPTY_PATH, args{2: a[1], 3: a[2]}
	case unix.SYS_FCHMODAT:
		flags = 0
	case unix.SYS_FCHOWNAT:
		flags = a[4]
	case unix.SYS_UTIMENSAT:
		if path == 0 {
			flags = unix.AT_EMPTY_PATH
		}
	}
	fd, err := r.fileAt(dir, path, flags)
	if err != nil {
		return err
	}
	switch call {
	case unix.SYS_FCHOWN, unix.SYS_FCHOWNAT:
		uid, gid := int(int32(a[2])), int(int32(a[3]))
		if uid != -1 && uid != os.Geteuid() {
			return unix.EPERM // root's broker could, but the command could not
		}
		return unix.Fchownat(fd, "", uid, gid, unix.AT_EMPTY_PATH)
	case unix.SYS_UTIMENSAT:
		times := [2]unix.Timespec{{Nsec: unix.UTIME_NOW}, {Nsec: unix.UTIME_NOW}}
		if a[2] != 0 {
			given, err := r.read(a[2], int(unsafe.Sizeof(times)))
			if err != nil {
				return err
			}
			copy(unsafe.Slice((*byte)(unsafe.Pointer(&times)), len(given)), given)
		}
		return unix.UtimesNanoAt(fd, "", times[:], unix.AT_EMPTY_PATH)
	}
	return unix.Chmod(fdPath(fd), uint32(a[2]))
}

func (r *request) open(dir, path uint64, flags int, mode uint64) error {
	if flags&unix.O_PATH != 0 {
		return errLeave
	}
	open := func(dir int, name string, flags int) error {
		var perm uint32
		if flags&unix.O_CREAT != 0 || flags&unix.O_TMPFILE == unix.O_TMPFILE {
			perm = r.mode(mode)
		}
		fd, err := unix.Openat(dir, name, flags|unix.O_CLOEXEC|unix.O_NOCTTY, perm)
		if err != nil {
			return err
		}
		return r.give(fd, uint32(flags&unix.O_CLOEXEC))
	}
	if flags&(unix.O_CREAT|unix.O_EXCL) != unix.O_CREAT|unix.O_EXCL && flags&unix.O_NOFOLLOW == 0 {
		fd, err := r.fileAt(dir, path, 0)
		if err == nil && r.needed {
			return open(unix.AT_FDCWD, fdPath(fd), flags)
		}
		if !errors.Is(err, unix.ENOENT) {
			return errLeave
		}
	}
	return r.change(dir, path, func(dir int, name string) error { return open(dir, name, flags|unix.O_NOFOLLOW) })
}

// mode applies the caller's umask; the broker's own is zero once the command runs.
func (r *request) mode(mode uint64) uint32 {
	return uint32(mode) & 0o7777 &^ uint32(r.status("Umask", 8))
}

// change calls do for an entry that may be changed. What Landlock allows by
// itself is left to it, so that a sandbox inside this one still has its say.
func (r *request) change(dir, address uint64, do func(dir int, name string) error) error {
	fd, name, ok := r.entry(dir, address)
	if !ok || !r.needed {
		return errLeave
	}
	return do(fd, name)
}

// entry returns the folder and name of an entry, if it may be made, replaced or removed.
func (r *request) entry(dir, address uint64) (fd int, name string, ok bool) {
	path, err := r.path(dir, address)
	if err != nil {
		return 0, "", false
	}
	parent, name := filepath.Split(strings.TrimRight(path, "/"))
	fd, where, err := r.resolve(parent, unix.O_DIRECTORY)
	if err != nil || name == ".." {
		return 0, "", false
	}
	entry := filepath.Join(where, name)
	if where == sharedMemory {
		r.claim(entry)
	} else if !r.writable(where) {
		return 0, "", false
	}
	return fd, name, r.writable(entry) && (name == "." || !r.folded.Narrows(strings.ToLower(entry), Write))
}

// fileAt opens, for no access, an existing file that may be changed.
func (r *request) fileAt(dir, address, flags uint64) (int, error) {
	path, err := r.path(dir, address)
	openFlags := 0
	if flags&unix.AT_EMPTY_PATH != 0 && (address == 0 || errors.Is(err, unix.ENOENT)) {
		path, err = r.descriptor(dir), nil
	} else if flags&unix.AT_SYMLINK_NOFOLLOW != 0 {
		openFlags = unix.O_NOFOLLOW
	}
	if err != nil {
		return 0, err
	}
	fd, where, err := r.resolve(path, openFlags)
	if err == nil && !r.writable(where) {
		err = unix.EACCES
	}
	return fd, err
}

// writable judges a path, and notes whether Landlock alone would refuse it.
func (r *request) writable(path string) bool {
	_, shared := r.shared.Load(path)
	rule := r.View.Rule(path)
	r.needed = r.needed || shared || r.View.Narrows(rule.Path, Write)
	return shared || rule.Access == Write && rule.Kind == File && r.folded.At(strings.ToLower(path)) == Write
}

// resolve opens path for no access, and says where it really led.
func (r *request) resolve(path string, flags int) (fd int, where string, err error) {
	if fd, err = r.keep(unix.Open(path, unix.O_PATH|unix.O_CLOEXEC|flags, 0)); err == nil {
		where, err = os.Readlink(fdPath(fd))
	}
	return fd, where, err
}

// path reads a path from the caller, and spells it so that it means the same here.
func (r *request) path(dir, address uint64) (string, error) {
	path, err := r.text(address)
	if err != nil || path == "" {
		return "", cmp.Or(err, error(unix.ENOENT))
	}
	return r.spell(dir, path), nil
}

func (r *request) spell(dir uint64, path string) string {
	if !filepath.IsAbs(path) {
		return r.descriptor(dir) + "/" + path
	}
	for _, alias := range [][2]string{
		{"/proc/self", "."}, {"/proc/thread-self", "."}, {"/dev/fd", "fd"},
		{"/dev/stdin", "fd/0"}, {"/dev/stdout", "fd/1"}, {"/dev/stderr", "fd/2"},
	} {
		if Within(path, alias[0]) {
			return procPath(r.pid, alias[1]) + path[len(alias[0]):]
		}
	}
	return path
}

func (r *request) descriptor(fd uint64) string {
	if int32(fd) == unix.AT_FDCWD {
		return procPath(r.pid, "cwd")
	}
	return procPath(r.pid, "fd/"+strconv.Itoa(int(int32(fd))))
}
