package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"steersman/internal/disk"
	"steersman/internal/home"
	"steersman/internal/sandbox/warden"
)

// The register lists the checkouts and stores that steer has worked on, so that
// every sandbox guards them, however deep they lie in what it opens. Each entry
// is a letter for its kind, a path with no link in it, and a NUL.
const (
	checkoutEntry = "c"
	storeEntry    = "s"
	// tidyAt is the length from which the register drops the places that are gone.
	tidyAt = 256
)

func registerFile() string { return filepath.Join(home.State(), "governed") }

func readRegister() []string {
	data, _ := os.ReadFile(registerFile()) // at first there is none
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 })
}

// Register has every later sandbox guard a store, and the checkout at root, which may be "".
func Register(root, store string) error {
	entries := []string{storeEntry + store, checkoutEntry + root}
	lacking := func(known []string) []string {
		return slices.DeleteFunc(slices.Clone(entries), func(entry string) bool {
			return entry[1:] == "" || slices.Contains(known, entry) || warden.Within(entry[1:], disk.Resolve(home.State()))
		})
	}
	if len(lacking(readRegister())) == 0 {
		return nil
	}
	if err := os.MkdirAll(home.State(), 0o700); err != nil {
		return err
	}
	unlock, err := disk.Lock(registerFile() + ".lock")
	if err != nil {
		return err
	}
	defer unlock()
	known := readRegister()
	if len(known) >= tidyAt {
		known = slices.DeleteFunc(known, func(entry string) bool {
			_, err := os.Lstat(entry[1:])
			return errors.Is(err, os.ErrNotExist)
		})
	}
	return disk.Write(registerFile(), []byte(strings.Join(append(known, lacking(known)...), "\x00")+"\x00"), 0o600)
}
