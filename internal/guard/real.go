package guard

import (
	"os"
	"path/filepath"
)

// Real returns where a write to an absolute path would land: every link is
// followed, also one whose target does not exist yet.
func Real(path string) string {
	hops := 40 // as the kernel allows
	return follow(filepath.Clean(path), &hops)
}

func follow(path string, hops *int) string {
	if dir := filepath.Dir(path); dir != path {
		path = filepath.Join(follow(dir, hops), filepath.Base(path))
	}
	target, err := os.Readlink(path)
	if err != nil || *hops == 0 {
		return path
	}
	if *hops--; !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(path), target)
	}
	return follow(filepath.Clean(target), hops)
}
