package sandbox

import (
	"os"
	"path/filepath"
	"slices"

	"steersman/internal/disk"
	"steersman/internal/sandbox/warden"
)

// MayShow reports whether a path that was only mentioned, and not granted, is fit
// for c.Readable: it is nothing that the sandbox guards, and no folder as wide as
// the home, the repository or the temporary folder.
func (c Command) MayShow(path string) bool {
	actual := disk.Resolve(path)
	if info, err := os.Stat(actual); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return false
	}
	wide := []string{expand("~"), expand("~/.config"), expand("~/.local/share"), os.TempDir(), "/tmp", "/var/tmp", "/run"}
	closed := []string{"/proc", "/dev", "/run"}
	if c.Repo != nil {
		wide, closed = append(wide, c.Repo.Root), append(closed, c.Repo.Common)
	}
	for _, g := range guards(c) {
		if g.access == warden.Hidden {
			closed = append(closed, g.path)
		}
	}
	return filepath.IsAbs(path) &&
		!slices.ContainsFunc(wide, func(dir string) bool { return warden.Within(disk.Resolve(dir), actual) }) &&
		!slices.ContainsFunc(closed, func(dir string) bool { return warden.Within(actual, disk.Resolve(dir)) })
}
