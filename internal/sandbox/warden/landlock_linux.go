package warden

import (
	"errors"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock that brought what is used here. The system calls are
// made directly because only one thread is to be bound, not the whole process.
const (
	landlockRenames   = 2
	landlockTruncates = 3
	landlockScopes    = 6
	landlockSockets   = 9
)

const (
	readRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	// fileRights are those that can be given on something that is no folder.
	fileRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	socketRights = unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	allRights    = unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1 | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	writeRights  = allRights &^ (readRights | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK)
)

func landlockVersion() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
}

type ruleset struct {
	fd      uintptr
	handled uint64
	view    View
	err     error
}

// restrictFiles binds the calling thread to the view.
func (w *warden) restrictFiles(abi int, brokered bool) error {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: allRights}
	if abi < landlockTruncates {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if abi < landlockSockets {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	if abi >= landlockScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	} else if w.mode == InPlace {
		w.gap("the command can signal the user's other processes, including the one that ends it")
	}
	if w.Nesting {
		if attr.Handled_access_fs = 0; attr.Scoped == 0 {
			return nil
		}
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(fd))
	set := &ruleset{fd: fd, handled: attr.Handled_access_fs, view: w.View}

	if w.mode == Namespaces {
		set.allow("/", readRights) // nothing else is mounted
		set.allow("/dev", unix.LANDLOCK_ACCESS_FS_WRITE_FILE|unix.LANDLOCK_ACCESS_FS_TRUNCATE)
	} else {
		set.allow("/proc", readRights)
	}
	for _, r := range w.View {
		if r.Access >= Read && w.mode == InPlace {
			set.allowAround(r.Path, Read, readRights)
		}
		switch {
		case r.Kind == Socket:
			set.allow(r.Path, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX)
		case r.Access < Write:
		case w.mode == Namespaces || !w.View.Narrows(r.Path, Write):
			set.allow(r.Path, writeRights)
		case brokered:
			set.allow(r.Path, socketRights) // the broker makes every other change
		default:
			set.allowAround(r.Path, Write, writeRights)
			w.gap("no entry can be added to or removed from the top of " + r.Path)
		}
	}
	// /dev/stdin and /dev/stderr open the file anew.
	set.allowOpened(0, unix.LANDLOCK_ACCESS_FS_READ_FILE, unix.S_IFREG)
	if w.Terminal {
		set.allowOpened(1, fileRights, unix.S_IFCHR)
	}
	if set.err != nil {
		return set.err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// allowAround allows path, except where the view gives less than access.
// Landlock has no rule that takes away, so a folder with such a part is
// allowed entry by entry.
func (s *ruleset) allowAround(path string, access Access, rights uint64) {
	if !s.view.Narrows(path, access) {
		s.allow(path, rights)
		return
	}
	s.allow(path, rights&unix.LANDLOCK_ACCESS_FS_READ_DIR)
	entries, _ := os.ReadDir(path) // what cannot be listed stays closed
	for _, entry := range entries {
		if child := filepath.Join(path, entry.Name()); entry.Type() != os.ModeSymlink && s.view.At(child) >= access {
			s.allowAround(child, access, rights)
		}
	}
}

func (s *ruleset) allow(path string, rights uint64) {
	fd, stat, err := openExactly(path)
	if err != nil {
		return // it has gone or cannot be reached, so there is nothing to allow
	}
	defer unix.Close(fd)
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	}
	s.err = errors.Join(s.err, s.add(fd, rights))
}

func (s *ruleset) allowOpened(fd int, rights uint64, kind uint32) {
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == kind {
		_ = s.add(fd, rights) // a file that has no path needs no rule, and takes none
	}
}

func (s *ruleset) add(fd int, rights uint64) error {
	if rights &= s.handled; rights == 0 {
		return nil
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, s.fd, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
