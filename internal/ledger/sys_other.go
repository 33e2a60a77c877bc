//go:build !linux

package ledger

import (
	"os"
	"time"
)

// SyncData waits until f's bytes and length are on disk.
func SyncData(f *os.File) error { return f.Sync() }

// monotonic is zero where programs do not share such a clock, and so no lease.
func monotonic() time.Duration { return 0 }

func alive(int) bool { return false }
