package verdict

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"steersman/internal/disk"
	"steersman/internal/fault"
)

// Keyring is a folder with one folder for each approver on this machine. That
// holds the keys that steer made, and links to those that the user brought.
type Keyring string

// ErrNoKey means that this machine has no key of any of the approvers.
var ErrNoKey = errors.New("no approver's key is on this machine")

// Enrol returns name's key, unlocked: the one in file if that is given, else
// the one that steer made earlier, else a new one. Fresh insists on a new one.
// No key is ever overwritten, since another repository may depend on it.
func (ring Keyring) Enrol(name, file string, fresh bool, person Person) (*Signer, error) {
	dir := filepath.Join(string(ring), name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	own := filepath.Join(dir, "key")
	if file == "" {
		if _, err := os.Stat(own); err != nil {
			return NewKey(own, name, person)
		}
		if fresh {
			return ring.replace(own, name, person)
		}
		person.Show("Using the key in " + own + ".\n")
		file = own
	}
	key, err := OpenKey(file)
	if err != nil {
		return nil, err
	}
	signer, err := key.Unlock(name, person)
	if err != nil || file == own {
		return signer, err
	}
	link := filepath.Join(dir, fileName(key.Public))
	if err := disk.Remove(link); err != nil {
		return nil, err
	}
	return signer, os.Symlink(key.path, link)
}

// replace makes a new key at own, and keeps the old one beside it.
func (ring Keyring) replace(own, name string, person Person) (*Signer, error) {
	old, err := OpenKey(own)
	if err != nil {
		return nil, err
	}
	if err := os.Link(own, own+"-"+fileName(old.Public)); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return NewKey(own, name, person)
}

func fileName(key ssh.PublicKey) string {
	return strings.NewReplacer("SHA256:", "", "/", "_", "+", "-").Replace(ssh.FingerprintSHA256(key))
}

// find returns name's key with that public half, or nil and why one of name's keys was refused.
func (ring Keyring) find(name string, public ssh.PublicKey) (*Key, error) {
	dir := filepath.Join(string(ring), name)
	files, _ := os.ReadDir(dir) // no folder, no keys
	var refused error
	for _, file := range files {
		path, err := filepath.EvalSymlinks(filepath.Join(dir, file.Name()))
		if err != nil {
			continue
		}
		key, err := OpenKey(path)
		if err != nil {
			refused = err
		} else if Same(key.Public, public) {
			return key, nil
		}
	}
	return nil, refused
}

// Has reports whether this machine has that key of name's.
func (ring Keyring) Has(name string, public ssh.PublicKey) bool {
	key, _ := ring.find(name, public)
	return key != nil
}

// Unlock has the person sign in as one of the approvers: as, or the only one
// whose key is here.
func (ring Keyring) Unlock(approvers Approvers, as string, person Person) (*Signer, error) {
	if len(approvers) == 0 {
		return nil, fault.Refuse("this repository has no approver yet").Next("steer approver add NAME")
	}
	if _, ok := approvers[as]; as != "" && !ok {
		return nil, fault.Input("%q is not an approver", as).Next("steer approver list")
	}
	here := map[string]*Key{}
	var refused error
	for name, keys := range approvers {
		if as != "" && name != as {
			continue
		}
		key, err := ring.find(name, keys.SSH)
		if key != nil {
			here[name] = key
		} else if err != nil {
			refused = err
		}
	}
	names := slices.Sorted(maps.Keys(here))
	switch {
	case len(names) == 0 && refused != nil:
		return nil, refused
	case len(names) == 0:
		return nil, fault.Refuse("%w", ErrNoKey).
			Next("ask one of %s, or `steer approver add NAME --key FILE` if yours is elsewhere", strings.Join(slices.Sorted(maps.Keys(approvers)), ", "))
	case len(names) == 1:
		return here[names[0]].Unlock(names[0], person)
	}
	name, err := person.Ask("Sign as which of " + strings.Join(names, ", ") + "? ")
	if err != nil {
		return nil, err
	}
	if here[name] == nil {
		return nil, fault.Input("%q is not one of %s", name, strings.Join(names, ", "))
	}
	return here[name].Unlock(name, person)
}
