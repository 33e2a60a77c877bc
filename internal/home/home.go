// Package home names the user's own steer folders, by the XDG base directory
// rules on every system. It also reads the secrets and settings there.
package home

import (
	"os"
	"path/filepath"
)

// Config holds approver and node keys, and the user's settings.
func Config() string { return dir("XDG_CONFIG_HOME", ".config") }

// State holds each store's latest checkpoint and the agents' checkouts.
func State() string { return dir("XDG_STATE_HOME", ".local/state") }

// Cache holds what can be deleted at any time: indexes, results, build caches.
func Cache() string { return dir("XDG_CACHE_HOME", ".cache") }

func dir(variable, fallback string) string {
	if base := os.Getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, "steer")
	}
	base, err := os.UserHomeDir()
	if err != nil {
		// Under a device nothing can be made, so keys never land in the
		// current folder, and the error that follows names the cause.
		base = filepath.Join(os.DevNull, "HOME-is-not-set")
	}
	return filepath.Join(base, fallback, "steer")
}
