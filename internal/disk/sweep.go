package disk

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

func tempName() string { return fmt.Sprintf(".steer-%d-%s.tmp", os.Getpid(), rand.Text()[:10]) }

// swept holds the folders that this process has swept, so that many writes to a large one list it once.
var swept sync.Map

// sweep removes the temporary files that killed writers left in a folder.
func sweep(root *os.Root, dir *os.File) {
	if _, again := swept.LoadOrStore(dir.Name(), true); again {
		return
	}
	folder, _ := filepath.Rel(root.Name(), dir.Name())
	names, _ := dir.Readdirnames(0) // what is missed now is swept by a later write
	for _, name := range names {
		var pid int
		if filepath.Ext(name) != ".tmp" {
			continue
		}
		if _, err := fmt.Sscanf(name, ".steer-%d-", &pid); err == nil && pid > 0 && ended(pid) {
			_ = root.Remove(filepath.Join(folder, name))
		}
	}
}

func ended(pid int) bool {
	p, err := os.FindProcess(pid)
	if err != nil {
		return true
	}
	defer func() { _ = p.Release() }()
	return errors.Is(p.Signal(syscall.Signal(0)), os.ErrProcessDone)
}
