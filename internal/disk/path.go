package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Exists reports whether path leads to anything.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Resolve follows the links in as much of path as exists.
func Resolve(path string) string {
	if actual, err := filepath.EvalSymlinks(path); err == nil {
		return actual
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Resolve(parent), filepath.Base(path))
	}
	return path
}

// Remove is os.Remove for a file that may be gone already.
func Remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Program returns where a program is on PATH, or "". Unlike exec.LookPath, it
// looks on past a relative folder, whose content an agent may have written.
func Program(name string) string {
	runs := fs.FileMode(0o111)
	if runtime.GOOS == "windows" {
		name, runs = name+".exe", fs.ModePerm
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		file := filepath.Join(dir, name)
		if info, err := os.Stat(file); err == nil && filepath.IsAbs(dir) && !info.IsDir() && info.Mode()&runs != 0 {
			return file
		}
	}
	return ""
}
