package warden

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// buildRoot moves this process into a new root that holds only the view. What
// is not mounted cannot be reached, sockets included, on any kernel.
func (w *warden) buildRoot() error {
	view := withMountPoints(w.View)
	if w.Terminal {
		// Programs find their terminal's name by searching /dev.
		if name, err := os.Readlink("/proc/self/fd/1"); err == nil {
			view = view.With(Rule{Path: "/dev/console", Source: name, Access: Write, Kind: Device})
		}
	}
	// The host's files are taken hold of before the old root goes, and put in
	// place after, when no link can lead out any more.
	trees := make([]tree, len(view))
	for i, r := range view {
		var err error
		if trees[i], err = take(r); errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOSYS) {
			return unsupported{fmt.Errorf("mounting: %w", err)}
		} else if err != nil {
			return fmt.Errorf("sharing %s: %w", r.Path, err)
		}
	}
	if err := w.enterEmptyRoot(); err != nil {
		return unsupported{fmt.Errorf("mounting: %w", err)}
	}
	sealed := []string{"/"}
	for i, r := range view {
		if err := w.place(r, trees[i]); err != nil {
			return fmt.Errorf("mounting %s: %w", r.Path, err)
		}
		if r.Access == Hidden && trees[i].folder {
			sealed = append(sealed, r.Path)
		}
	}
	for _, link := range w.Links {
		// Where this fails, the host's own link is already in view.
		if os.MkdirAll(filepath.Dir(link.Name), 0o755) == nil {
			_ = os.Symlink(link.Target, link.Name)
		}
	}
	err := os.MkdirAll(w.Home, 0o700)
	for _, path := range sealed {
		err = errors.Join(err, seal(path))
	}
	return err
}

// withMountPoints adds the rules that make a view hold when it is mounted.
func withMountPoints(v View) View {
	out := slices.Clone(v)
	for _, r := range v {
		above := v.Rule(filepath.Dir(r.Path))
		for dir := filepath.Dir(r.Path); above.Access == Write && dir != above.Path; dir = filepath.Dir(dir) {
			switch {
			case above.Kind == Private && filepath.Dir(dir) == above.Path:
				// A write beside a checkout in /tmp should fail, not vanish.
				out = out.With(Rule{Path: dir, Kind: Private})
			case above.Kind == File && r.Access < Write:
				// A mount point cannot be renamed, so r cannot be moved aside.
				out = out.With(Rule{Path: dir, Source: filepath.Join(cmp.Or(above.Source, above.Path), dir[len(above.Path):]), Access: Write})
			}
		}
	}
	return out
}

// tree is a mount that is not attached yet.
type tree struct {
	fd     int // 0 if the rule shows nothing of the host's
	folder bool
}

func take(r Rule) (tree, error) {
	if r.Kind == Private {
		return tree{folder: true}, nil
	}
	fd, stat, err := openExactly(cmp.Or(r.Source, r.Path))
	if err != nil {
		return tree{}, err
	}
	defer unix.Close(fd)
	t := tree{folder: stat.Mode&unix.S_IFMT == unix.S_IFDIR}
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV, Propagation: unix.MS_PRIVATE}
	const clone = unix.OPEN_TREE_CLONE | unix.OPEN_TREE_CLOEXEC | unix.AT_RECURSIVE | unix.AT_EMPTY_PATH
	switch {
	case r.Access == Hidden && t.folder:
		return t, nil
	case r.Access == Hidden:
		// A device on a mount that forbids devices cannot be opened at all.
		t.fd, err = unix.OpenTree(unix.AT_FDCWD, os.DevNull, clone)
	default:
		t.fd, err = unix.OpenTree(fd, "", clone)
	}
	if err != nil {
		return t, err
	}
	if r.Kind == Device {
		attr.Attr_set &^= unix.MOUNT_ATTR_NODEV
	}
	if r.Access < Write || r.Kind != File {
		attr.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	return t, unix.MountSetattr(t.fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &attr)
}

// openExactly follows no link, so that one which another command has just put
// in a rule's path cannot lend the rule to another file.
func openExactly(path string) (fd int, stat unix.Stat_t, err error) {
	if fd, err = unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0); err != nil {
		return 0, stat, err
	}
	where, err := os.Readlink(fdPath(fd))
	if err == nil && !strings.EqualFold(where, path) {
		err = unix.ELOOP
	}
	if err = cmp.Or(err, unix.Fstat(fd, &stat)); err != nil {
		_ = unix.Close(fd)
	}
	return fd, stat, err
}

const plain = unix.MS_NOSUID | unix.MS_NODEV

func (w *warden) enterEmptyRoot() error {
	// Root, though it has another name here, still owns the kernel's settings.
	procFlags := uintptr(plain | unix.MS_NOEXEC | unix.MS_RDONLY)
	if w.Nesting {
		procFlags &^= unix.MS_RDONLY // a new user namespace is set up through /proc
	}
	const stage = "/dev" // any folder that is sure to exist
	for _, step := range []func() error{
		func() error { return unix.Mount("steer", stage, "tmpfs", plain, "mode=755") },
		func() error { return unix.Chdir(stage) },
		func() error { return errors.Join(unix.Mkdir("proc", 0o755), os.MkdirAll("dev/pts", 0o755)) },
		func() error { return unix.Mount("proc", "proc", "proc", procFlags, "") },
		func() error { return unix.Mount("devpts", "dev/pts", "devpts", unix.MS_NOSUID, "ptmxmode=666") },
		func() error { return unix.PivotRoot(".", ".") },
		func() error { return unix.Unmount(".", unix.MNT_DETACH) },
		w.coverKernelSettings,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return errors.Join(
		unix.Symlink("pts/ptmx", "/dev/ptmx"), unix.Symlink("/proc/self/fd", "/dev/fd"),
		unix.Symlink("fd/0", "/dev/stdin"), unix.Symlink("fd/1", "/dev/stdout"), unix.Symlink("fd/2", "/dev/stderr"))
}

// coverKernelSettings leaves root only the processes' part of a writable /proc.
// The kernel then also refuses it a new /proc, which would be uncovered.
func (w *warden) coverKernelSettings() error {
	if !w.Nesting || os.Geteuid() != nobody {
		return nil
	}
	w.gap("for root, the command's own sandbox cannot mount a new /proc")
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		if path := "/proc/" + entry.Name(); entry.Name() != "1" && entry.Type() != os.ModeSymlink {
			err = errors.Join(err, unix.Mount(path, path, "", unix.MS_BIND, ""), seal(path))
		}
	}
	return err
}

func seal(mount string) error {
	return unix.MountSetattr(unix.AT_FDCWD, mount, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

func (w *warden) place(r Rule, t tree) error {
	var stat unix.Stat_t
	err := unix.Lstat(r.Path, &stat)
	if err != nil && t.folder {
		err = os.MkdirAll(r.Path, 0o755)
	} else if err != nil {
		err = errors.Join(os.MkdirAll(filepath.Dir(r.Path), 0o755), unix.Mknod(r.Path, unix.S_IFREG|0o644, 0))
	}
	if err != nil {
		return err
	}
	if t.fd == 0 {
		return unix.Mount("steer", r.Path, "tmpfs", plain, "mode=1777,size="+strconv.FormatInt(w.Memory, 10))
	}
	defer unix.Close(t.fd)
	if err := unix.MoveMount(t.fd, "", unix.AT_FDCWD, r.Path, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return err
	}
	if r.Kind == Layered && layer(t.fd, r.Path) != nil {
		w.gap(r.Path + " is lent read-only, because the kernel refused an overlay")
	}
	return nil
}

// layer covers the read-only folder lower, mounted at path, with a layer in memory.
func layer(lower int, path string) error {
	dir, err := os.MkdirTemp("/", ".layer")
	if err != nil {
		return err
	}
	if err := unix.Mount("steer", dir, "tmpfs", plain, ""); err != nil {
		return err
	}
	return errors.Join(
		unix.Mkdir(dir+"/upper", 0o755), unix.Mkdir(dir+"/work", 0o755),
		unix.Mount("steer", path, "overlay", plain, fmt.Sprintf("userxattr,lowerdir=%s,upperdir=%s/upper,workdir=%[2]s/work", fdPath(lower), dir)),
		unix.Unmount(dir, unix.MNT_DETACH), os.Remove(dir))
}

func fdPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }
