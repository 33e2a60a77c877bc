//go:build !unix

package task

import (
	"os"
	"path/filepath"
)

// stampAt has no time of change to go by here, so its stamps never settle.
func stampAt(dir *os.File, name string) (s stamp, regular bool, err error) {
	info, err := os.Lstat(filepath.Join(dir.Name(), name))
	if err != nil {
		return stamp{}, false, err
	}
	return stamp{size: info.Size(), modified: info.ModTime().UnixNano()}, info.Mode().IsRegular(), nil
}
