//go:build unix

package task

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// stampAt looks at a name in an open folder, without following a final link.
func stampAt(dir *os.File, name string) (s stamp, regular bool, err error) {
	var st unix.Stat_t
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Fstatat(int(dir.Fd()), name, &st, unix.AT_SYMLINK_NOFOLLOW)
	}
	return stamp{st.Size, st.Mtim.Nano(), st.Ctim.Nano(), int64(st.Ino)}, st.Mode&unix.S_IFMT == unix.S_IFREG, err
}
