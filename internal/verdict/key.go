package verdict

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"steersman/internal/disk"
	"steersman/internal/fault"
)

// Key is an approver's key on this machine: one that needs a passphrase, or a
// touch of a hardware device.
type Key struct {
	Public ssh.PublicKey
	path   string
	sealed []byte // nil for a hardware key
}

// NewKey makes a key at path under a passphrase that it asks for, and returns it unlocked.
func NewKey(path, name string, person Person) (*Signer, error) {
	passphrase, err := person.Secret(fmt.Sprintf("New passphrase for %s: ", name))
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(passphrase)) == 0 {
		return nil, fault.Refuse("a key with no passphrase is refused, because an agent could sign with it").
			Next("steer approver add %s", name)
	}
	again, err := person.Secret("The same passphrase again: ")
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(passphrase, again) {
		return nil, fault.Input("the two passphrases differ").Next("steer approver add %s", name)
	}
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	block, err := ssh.MarshalPrivateKeyWithPassphrase(private, "steer approver "+name, passphrase)
	if err != nil {
		return nil, err
	}
	signer, err := ssh.NewSignerFromKey(private)
	if err != nil {
		return nil, err
	}
	return &Signer{Name: name, Key: signer}, disk.Write(path, pem.EncodeToMemory(block), 0o600)
}

// OpenKey reads an OpenSSH key, given by either of its two files, and refuses
// one that could sign with no human present.
func OpenKey(path string) (*Key, error) {
	path = strings.TrimSuffix(path, ".pub")
	if line, err := os.ReadFile(path + ".pub"); err == nil {
		if public, _, _, _, err := ssh.ParseAuthorizedKey(line); err == nil && hardware(public) {
			return &Key{Public: public, path: path}, nil
		}
	}
	sealed, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.Input("reading the private key: %w", err)
	}
	_, err = ssh.ParseRawPrivateKey(sealed)
	locked, ok := errors.AsType[*ssh.PassphraseMissingError](err)
	switch {
	case err == nil:
		return nil, fault.Refuse("%s has no passphrase, so an agent could sign with it", path).
			Next("give it one with `ssh-keygen -p -f %s`, or leave out --key to make a key for this purpose", path)
	case !ok:
		return nil, fault.Input("%s is not an OpenSSH private key: %w", path, err)
	case locked.PublicKey == nil:
		return nil, fault.Input("%s is in the old PEM format", path).Next("rewrite it with `ssh-keygen -p -f %s`", path)
	}
	return &Key{Public: locked.PublicKey, path: path, sealed: sealed}, nil
}

func hardware(key ssh.PublicKey) bool { return strings.HasPrefix(key.Type(), "sk-") }

// Unlock asks the person for what the key needs.
func (k *Key) Unlock(name string, person Person) (*Signer, error) {
	held := inAgent(k.Public)
	switch {
	case k.sealed == nil && held == nil:
		return nil, fault.Input("the hardware key of %s signs through ssh-agent, which does not hold it", name).Next("ssh-add %s", k.path)
	case k.sealed == nil:
		person.Show(fmt.Sprintf("Touch the security key of %s when it asks.\n", name))
		return &Signer{Name: name, Key: held}, nil
	case held != nil:
		return nil, fault.Refuse("ssh-agent holds the key of %s, so an agent could sign with it", name).Next("ssh-add -d %s", k.path)
	}
	const tries = 3
	for try := 1; ; try++ {
		passphrase, err := person.Secret(fmt.Sprintf("Enter the passphrase of %s to sign: ", name))
		if err != nil {
			return nil, err
		}
		if len(passphrase) == 0 {
			return nil, fault.Refuse("no passphrase was given, and nothing was signed")
		}
		signer, err := ssh.ParsePrivateKeyWithPassphrase(k.sealed, passphrase)
		switch {
		case err == nil:
			return &Signer{Name: name, Key: signer}, nil
		case !errors.Is(err, x509.IncorrectPasswordError):
			return nil, fault.Input("unlocking %s: %w", k.path, err)
		case try == tries:
			return nil, fault.Refuse("wrong passphrase; nothing was signed")
		}
		person.Show("That is not it.\n")
	}
}

// inAgent returns ssh-agent's signer for key, or nil. An agent that cannot be
// reached holds nothing. The connection lasts as long as the signer.
func inAgent(key ssh.PublicKey) ssh.Signer {
	conn, err := net.Dial("unix", os.Getenv("SSH_AUTH_SOCK"))
	if err != nil {
		return nil
	}
	signers, _ := agent.NewClient(conn).Signers()
	for _, signer := range signers {
		if Same(signer.PublicKey(), key) {
			return signer
		}
	}
	_ = conn.Close()
	return nil
}

// Same reports whether two keys are one.
func Same(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }
