package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"steersman/internal/disk"
	"steersman/internal/fault"
)

const (
	lockPatience = 2 * time.Minute
	leaseTime    = 10 * time.Second
)

// lock makes the caller the store's one writer. CyberOS has writers that obey
// only the flock on .lock and writers that obey only a lease written in it, so
// it takes both.
func (s *Store) lock(ctx context.Context) (unlock func(), err error) {
	path := s.path(lockFile)
	release, err := disk.TryLock(path)
	if errors.Is(err, disk.ErrLocked) {
		release, err = waitForLock(ctx, path)
	}
	if err != nil {
		return nil, err
	}
	if monotonic() == 0 {
		return release, nil
	}
	for leased(path) && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err = errors.Join(err, ctx.Err()); err != nil {
		_ = file.Close()
		release()
		return nil, err
	}
	host, _ := os.Hostname()
	now := monotonic()
	lease := fmt.Appendf(nil, `{"expiry_ns":%d,"flock":true,"host":%s,"monotonic_ns":%d,"pid":%d,"version":1}`,
		now+leaseTime, appendString(nil, host), now, os.Getpid())
	// A full disk must not keep out the writer that would say so.
	_, _ = file.Write(lease)
	_ = file.Truncate(int64(len(lease)))
	return func() {
		_, _ = file.Truncate(0), file.Close() // a lease runs out by itself
		release()
	}, nil
}

func waitForLock(ctx context.Context, path string) (func(), error) {
	ctx, cancel := context.WithTimeoutCause(ctx, lockPatience,
		fault.Break("another process has held %s for %v", path, lockPatience).Next("stop it, or try again when it is done"))
	defer cancel()
	type outcome struct {
		release func()
		err     error
	}
	got := make(chan outcome)
	go func() {
		release, err := disk.Lock(path)
		select {
		case got <- outcome{release, err}:
		case <-ctx.Done():
			if err == nil {
				release()
			}
		}
	}()
	select {
	case o := <-got:
		return o.release, o.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// leased reports whether a live writer that takes no flock holds the lease.
func leased(path string) bool {
	var lease struct {
		Expiry time.Duration `json:"expiry_ns"`
		Flock  bool          `json:"flock"`
		PID    int           `json:"pid"`
	}
	if data, _ := os.ReadFile(path); len(data) == 0 || json.Unmarshal(data, &lease) != nil {
		return false
	}
	left := lease.Expiry - monotonic()
	return !lease.Flock && left > 0 && left <= leaseTime && alive(lease.PID)
}

// lockToRead holds writers off if it can. Where it cannot, as on a read-only
// disk, a reader goes on without.
func (s *Store) lockToRead(ctx context.Context) (unlock func()) {
	if _, err := os.Stat(s.dir); err == nil {
		if unlock, err := s.lock(ctx); err == nil {
			return unlock
		}
	}
	return func() {}
}
