package warden

import (
	"golang.org/x/sys/unix"
)

// oldOpen is the older form of openat, which has its flags one place earlier.
const oldOpen = unix.SYS_OPEN

var oldTimeCalls = []int{unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT}

// modern rewrites one of this architecture's older calls as the call that took its place.
func modern(call int, a args) (int, args) {
	switch call {
	case unix.SYS_OPEN:
		return unix.SYS_OPENAT, args{here, a[0], a[1], a[2]}
	case unix.SYS_CREAT:
		return unix.SYS_OPENAT, args{here, a[0], unix.O_CREAT | unix.O_WRONLY | unix.O_TRUNC, a[1]}
	case unix.SYS_MKDIR:
		return unix.SYS_MKDIRAT, args{here, a[0], a[1]}
	case unix.SYS_MKNOD:
		return unix.SYS_MKNODAT, args{here, a[0], a[1], a[2]}
	case unix.SYS_UNLINK:
		return unix.SYS_UNLINKAT, args{here, a[0]}
	case unix.SYS_RMDIR:
		return unix.SYS_UNLINKAT, args{here, a[0], unix.AT_REMOVEDIR}
	case unix.SYS_RENAME:
		return unix.SYS_RENAMEAT2, args{here, a[0], here, a[1]}
	case unix.SYS_RENAMEAT:
		return unix.SYS_RENAMEAT2, args{a[0], a[1], a[2], a[3]}
	case unix.SYS_LINK:
		return unix.SYS_LINKAT, args{here, a[0], here, a[1]}
	case unix.SYS_SYMLINK:
		return unix.SYS_SYMLINKAT, args{a[0], here, a[1]}
	case unix.SYS_CHMOD:
		return unix.SYS_FCHMODAT, args{here, a[0], a[1]}
	case unix.SYS_CHOWN:
		return unix.SYS_FCHOWNAT, args{here, a[0], a[1], a[2]}
	case unix.SYS_LCHOWN:
		return unix.SYS_FCHOWNAT, args{here, a[0], a[1], a[2], unix.AT_SYMLINK_NOFOLLOW}
	}
	return call, a
}
