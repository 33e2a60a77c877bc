package disk

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// ErrLocked is TryLock's answer when another holder has the lock.
var ErrLocked = errors.New("locked by another process")

// Lock waits for the exclusive lock named by path. It is held until unlock is
// called or the process ends, however that happens.
func Lock(path string) (unlock func(), err error) {
	return lock(path, func(l *flock.Flock) (bool, error) { return true, l.Lock() })
}

// TryLock is Lock without the wait.
func TryLock(path string) (unlock func(), err error) {
	return lock(path, (*flock.Flock).TryLock)
}

func lock(path string, take func(*flock.Flock) (bool, error)) (func(), error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	l := flock.New(path)
	ok, err := take(l)
	if err != nil {
		return nil, err
	}
	if !ok {
		return nil, ErrLocked
	}
	return func() { _ = l.Close() }, nil
}
