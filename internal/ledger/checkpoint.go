package ledger

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"steersman/internal/fault"
	"steersman/internal/home"
)

const checkpointOrigin = "steer ledger v1"

// checkpoint is a node's signed word on how far a store had come.
type checkpoint struct {
	size    uint64
	root    tlog.Hash
	packEnd int64
	key     string // the verifier key of the node that signed
	note    []byte
}

func (c *checkpoint) text() string {
	return fmt.Sprintf("%s\n%d\n%s\npack %016x\nkey %s\n", checkpointOrigin, c.size, c.root, c.packEnd, c.key)
}

// parseCheckpoint reads a checkpoint and checks it against the key that it
// names. That shows it to be whole, whichever node signed it.
func parseCheckpoint(data []byte) (*checkpoint, error) {
	c, err := skimCheckpoint(data)
	if err != nil {
		return nil, err
	}
	verifier, err := note.NewVerifier(c.key)
	if err != nil {
		return nil, errors.New("its key is malformed")
	}
	n, err := note.Open(data, note.VerifierList(verifier))
	if err == nil {
		_, err = base64.StdEncoding.Strict().DecodeString(n.Sigs[0].Base64) // note lets spare bits pass
	}
	if err != nil {
		return nil, errors.New("its signature does not match")
	}
	return c, nil
}

// skimCheckpoint is parseCheckpoint without the signature.
func skimCheckpoint(data []byte) (*checkpoint, error) {
	c := &checkpoint{note: data}
	if lines := strings.SplitN(string(data), "\n", 6); len(lines) == 6 {
		// Whatever fails to parse is printed differently below.
		c.size, _ = strconv.ParseUint(lines[1], 10, 63)
		c.root, _ = tlog.ParseHash(lines[2])
		c.packEnd, _ = strconv.ParseInt(strings.TrimPrefix(lines[3], "pack "), 16, 64)
		c.key = strings.TrimPrefix(lines[4], "key ")
	}
	if !bytes.HasPrefix(data, []byte(c.text())) {
		return nil, errors.New("it is not laid out as a checkpoint")
	}
	return c, nil
}

// nodeKey signs this user's checkpoints. It has no passphrase: it says which
// machine wrote a store, and nothing about what a human decided.
type nodeKey struct {
	signer note.Signer
	public string
}

func (k *nodeKey) sign(t *tip, packEnd int64) (c *checkpoint, err error) {
	c = &checkpoint{size: t.Size, root: t.root(), packEnd: packEnd, key: k.public}
	c.note, err = note.Sign(&note.Note{Text: c.text()}, k.signer)
	return c, err
}

// loadNodeKey makes the key the first time that it is needed.
func loadNodeKey() (*nodeKey, error) {
	path := filepath.Join(home.Config(), "node.key")
	data, err := home.Secret(path, func() (string, error) {
		private, public, err := note.GenerateKey(rand.Reader, "steer-node")
		return private + "\n" + public + "\n", err
	})
	if err != nil {
		return nil, fault.Break("the key that signs the store's checkpoints: %w", err).Next("set XDG_CONFIG_HOME to a folder that you can write")
	}
	private, public, _ := strings.Cut(strings.TrimSpace(string(data)), "\n")
	signer, signerErr := note.NewSigner(strings.TrimSpace(private))
	verifier, err := note.NewVerifier(public)
	if signerErr != nil || err != nil || verifier.KeyHash() != signer.KeyHash() {
		return nil, fault.Break("%s is damaged", path).Next("delete it; steer makes a new node key, and the stores stay valid")
	}
	return &nodeKey{signer, public}, nil
}
