// Package disk is the one way that steer replaces a file or holds a lock.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces the file at path, making its folder if need be. A reader sees
// the old bytes or the new, and when Write returns the new ones are on disk.
// A file that exists keeps its permissions; a new one gets perm.
func Write(path string, data []byte, perm fs.FileMode) error {
	return inParent(path, func(root *os.Root, name string) error { return replace(root, name, data, perm, true) })
}

// WriteIn is Write for a name that must not lead out of root.
func WriteIn(root *os.Root, name string, data []byte, perm fs.FileMode) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	return replace(root, name, data, perm, true)
}

// WriteCache is Write without the wait for the disk, for a private file that
// can be rebuilt. After a power cut its reader may find it empty or cut short.
func WriteCache(path string, data []byte) error {
	return inParent(path, func(root *os.Root, name string) error { return replace(root, name, data, 0o600, false) })
}

func inParent(path string, do func(root *os.Root, name string) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(do(root, filepath.Base(path)), root.Close())
}

func replace(root *os.Root, name string, data []byte, perm fs.FileMode, durable bool) error {
	temp := filepath.Join(filepath.Dir(name), tempName())
	f, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if old, statErr := root.Lstat(name); err == nil && statErr == nil && old.Mode().IsRegular() {
		err = f.Chmod(old.Mode().Perm())
	}
	if err == nil && durable {
		err = f.Sync() // or a crash could leave the new name on an empty file
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = root.Rename(temp, name)
	}
	if err != nil {
		return errors.Join(err, root.Remove(temp))
	}
	if !durable {
		return nil
	}
	dir, err := root.Open(filepath.Dir(name))
	if err != nil {
		return err
	}
	sweep(root, dir)
	return errors.Join(dir.Sync(), dir.Close()) // or a crash could undo the rename
}
